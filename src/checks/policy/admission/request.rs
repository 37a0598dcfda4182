//! The variables that a policy's expressions see.

use serde_json::{Value as Json, json};

use super::defaults;
use super::matching::Resource;
use crate::checks::custom;
use crate::config::Settings;
use crate::model::Object;
use crate::schema::catalog::Distance;
use crate::schema::cel::{Error, Value};
use crate::schema::crd::Definition;

const SET_BY_SERVER: Error = Error::unknown("it reads a field that the server sets");
const NO_NAMESPACE: Error = Error::unknown("it reads the namespace, which is chosen when the object is applied");

/// The creation of one object.
pub(super) struct Request<'a> {
    pub object: &'a Object,
    pub resource: &'a Resource<'a>,
    /// The Namespace that holds it, if that was rendered.
    pub namespace: Option<&'a Object>,
    /// What the server fills into this kind is known, so an absent field is absent there too.
    pub has_defaults: bool,
    admitted_object: Json,
    admitted_namespace: Option<Json>,
    attributes: Json,
}

impl<'a> Request<'a> {
    pub fn new(
        object: &'a Object,
        resource: &'a Resource<'a>,
        definitions: &[(Distance, &Definition)],
        namespace: Option<&'a Object>,
        settings: &Settings,
    ) -> Self {
        let minor = settings.kubernetes_minor;
        let (admitted_object, has_defaults) = custom::with_defaults(object, definitions)
            .map_or_else(|| defaults::applied(object, minor), |json| (json, true));
        let (group, version) = (object.group(), resource.version());
        let kind = json!({"group": group, "version": version, "kind": object.kind()});
        let plural = json!({"group": group, "version": version, "resource": resource.plural});
        let mut attributes = json!({
            "operation": "CREATE", "dryRun": false, "name": object.name(),
            "kind": kind, "requestKind": kind, "resource": plural, "requestResource": plural,
            "options": {"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"},
        });
        if resource.is_namespaced || resource.is_namespace() {
            attributes["namespace"] = if resource.is_namespace() { object.name() } else { object.namespace() }.into();
        }
        let admitted_namespace = namespace.map(|namespace| defaults::applied(namespace, minor).0);
        Self { object, resource, namespace, has_defaults, admitted_object, admitted_namespace, attributes }
    }

    /// All but `params` and `variables`.
    pub fn variables(&self) -> Vec<(&'static str, Value<'_>)> {
        let (mut object, mut request) = (Value::from(&self.admitted_object), Value::from(&self.attributes));
        for field in ["uid", "creationTimestamp", "generation", "managedFields"] {
            object.set(&["metadata", field], SET_BY_SERVER.into());
        }
        object.set(&["status"], SET_BY_SERVER.into());
        request.set(&["userInfo"], Error::unknown("it reads the user who applies the object").into());
        if self.object.name().is_empty() {
            object.set(&["metadata", "name"], SET_BY_SERVER.into());
            request.set(&["name"], SET_BY_SERVER.into());
        }
        if self.resource.is_namespaced && self.resource.namespace().is_empty() {
            object.set(&["metadata", "namespace"], NO_NAMESPACE.into());
            request.set(&["namespace"], NO_NAMESPACE.into());
        }
        vec![
            ("object", object),
            ("oldObject", Value::Null),
            ("request", request),
            ("namespaceObject", self.namespace_object()),
            ("authorizer", Error::unknown("it asks the authorizer").into()),
        ]
    }

    fn namespace_object(&self) -> Value<'_> {
        let unrendered = || Value::from(Error::unknown("it reads a Namespace that was not rendered"));
        match (&self.admitted_namespace, self.resource.namespace()) {
            (Some(namespace), _) => namespace.into(),
            _ if !self.resource.is_namespaced => Value::Null,
            (None, "") => NO_NAMESPACE.into(),
            (None, name) => {
                let metadata =
                    Value::map([("name", name.into()), ("labels", unrendered()), ("annotations", unrendered())]);
                Value::map([("metadata", metadata), ("spec", unrendered()), ("status", unrendered())])
            }
        }
    }
}
