//! What Rego sees: `input.review` and `data.inventory`.

use regorus::Value;
use serde_json::{Value as Json, json};

use crate::checks::policy::engine::{Inventory, Request, Resource};
use crate::common::model::Object;
use crate::kubernetes::defaults;

/// Rego has no unknown values, and a message that quotes an absent namespace would hide its violation.
pub const SAMPLE_NAMESPACE: &str = "default";

pub fn of(request: &Request<'_>) -> Value {
    let make = || {
        let mut review = request.attributes.clone();
        review["object"] = request.admitted_object.clone();
        review["oldObject"] = Json::Null;
        if request.lacks_namespace() {
            review["namespace"] = SAMPLE_NAMESPACE.into();
            place(&mut review["object"], SAMPLE_NAMESPACE);
        }
        if let Some(namespace) = &request.admitted_namespace {
            review["namespaceObject"] = namespace.clone();
        }
        Value::from(review)
    };
    request.for_rego.get_or_init(make).clone()
}

fn place(object: &mut Json, namespace: &str) {
    if let Some(metadata) = object.get_mut("metadata").and_then(Json::as_object_mut) {
        metadata.insert("namespace".into(), namespace.into());
    }
}

/// The document `data`, with the objects of the scope and of `--policies`. Secrets come without their values.
pub fn data<'a>(inventory: &'a Inventory<'_>, minor: u8) -> &'a Value {
    inventory.for_rego.get_or_init(|| {
        let mut all = json!({"cluster": {}, "namespace": {}});
        let mut add = |object: &Object, namespace: &str| {
            let mut json = defaults::applied(object, minor);
            if let Some(fields) = json.as_object_mut()
                && object.kind() == "Secret"
            {
                fields.remove("data");
            }
            let holder = if Resource::new(&object.identity(), None).is_namespaced {
                let namespace = if namespace.is_empty() { SAMPLE_NAMESPACE } else { namespace };
                place(&mut json, namespace);
                &mut all["namespace"][namespace]
            } else {
                &mut all["cluster"]
            };
            holder[object.api_version()][object.kind()][object.name()] = json;
        };
        for member in inventory.given.members() {
            add(&member.object, &member.namespace);
        }
        let store = inventory.scope.store;
        for &id in &inventory.scope.ids {
            if let Some(object) = store.load(id) {
                add(&object, store.namespace(id).unwrap_or_default());
            }
        }
        Value::from(json!({"inventory": all}))
    })
}
