//! The request to create an object, as a policy sees it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::OnceLock;

use serde_json::{Value as Json, json};

use super::set::Set;
use crate::checks::{Cursor, Scope, custom};
use crate::common::model::{Identity, Object};
use crate::kubernetes::schema::builtin;
use crate::kubernetes::schema::catalog::Distance;
use crate::kubernetes::schema::cel::{Error, Value};
use crate::kubernetes::schema::crd::Definition;
use crate::kubernetes::{defaults, pod};
use crate::text::yaml::Node;

const SET_BY_SERVER: Error = Error::unknown("it reads a field that the server sets");
const NO_NAMESPACE: Error = Error::unknown("it reads the namespace, which is chosen when the object is applied");

/// What is known of an object without loading it.
pub struct Resource<'a> {
    pub identity: &'a Identity,
    pub plural: Cow<'a, str>,
    pub is_namespaced: bool,
}

impl<'a> Resource<'a> {
    pub fn new(identity: &'a Identity, definition: Option<&'a Definition>) -> Self {
        let (plural, is_namespaced) = match (builtin::find(identity.api_version(), identity.kind()), definition) {
            (Some(kind), _) => (kind.plural.into(), kind.namespaced),
            (_, Some(definition)) => (definition.plural().into(), definition.is_namespaced()),
            _ => (guessed_plural(identity.kind()).into(), !identity.kind().starts_with("Cluster")),
        };
        Self { identity, plural, is_namespaced }
    }

    pub fn version(&self) -> &'a str {
        self.identity.api_version().rsplit('/').next().unwrap_or_default()
    }

    pub fn is_namespace(&self) -> bool {
        self.identity.api_version() == "v1" && self.identity.kind() == "Namespace"
    }

    /// Empty for a cluster-scoped object, and where the namespace is chosen when it is applied.
    pub fn namespace(&self) -> &'a str {
        if self.is_namespaced { self.identity.namespace() } else { "" }
    }

    pub fn namespace_or_self(&self) -> &'a str {
        if self.is_namespace() { self.identity.name() } else { self.namespace() }
    }

    /// No policy can stand in the way of changing the policies.
    pub fn is_exempt(&self) -> bool {
        self.identity.group() == "admissionregistration.k8s.io" && self.identity.kind().contains("AdmissionPolicy")
    }
}

fn guessed_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with(['s', 'x']) || kind.ends_with("ch") || kind.ends_with("sh") => kind + "es",
        None => kind + "s",
    }
}

/// The objects that are in the cluster beside the one under admission.
pub struct Inventory<'a> {
    pub scope: &'a Scope<'a>,
    pub given: &'a Set,
    /// Made when a policy first asks for it.
    pub for_rego: OnceLock<regorus::Value>,
}

/// The creation of one object.
pub struct Request<'a> {
    /// Where the object is written: for a pod of a workload, the template.
    pub written: Cursor<'a>,
    pub object: &'a Object,
    pub resource: &'a Resource<'a>,
    /// The Namespace that holds it, if that was rendered.
    pub namespace: Option<&'a Object>,
    pub inventory: &'a Inventory<'a>,
    /// What the server fills into this kind is known, so an absent field is absent there too.
    pub has_defaults: bool,
    /// The object with its defaults. Where the server makes up the name, this has a sample.
    pub admitted_object: Json,
    pub admitted_namespace: Option<Json>,
    /// The fields of the AdmissionRequest, without the objects and the user.
    pub attributes: Json,
    /// The whole AdmissionRequest as the values of each language, made once for all policies.
    pub for_rego: OnceCell<regorus::Value>,
    pub for_jmespath: OnceCell<jmespath::Rcvar>,
}

impl<'a> Request<'a> {
    pub fn new(
        written: Cursor<'a>,
        object: &'a Object,
        resource: &'a Resource<'a>,
        definitions: &[(Distance, &Definition)],
        namespace: Option<&'a Object>,
        inventory: &'a Inventory<'a>,
    ) -> Self {
        let minor = written.context().settings.kubernetes_minor;
        let (mut admitted_object, has_defaults) = custom::with_defaults(object, definitions)
            .map_or_else(|| (defaults::applied(object, minor), defaults::are_complete(object)), |json| (json, true));
        if object.kind() == "Pod" {
            pod::add_admitted(&mut admitted_object);
        }
        // Go's type for a role writes its rules out even if there are none.
        if matches!(object.kind(), "Role" | "ClusterRole")
            && let Some(fields) = admitted_object.as_object_mut()
            && builtin::is_builtin_group(object.group())
        {
            fields.entry("rules").or_insert(Json::Null);
        }
        let name =
            if object.name().is_empty() { generated_name(object, written.object()) } else { object.name().into() };
        if let Some(metadata) = admitted_object.get_mut("metadata").and_then(Json::as_object_mut) {
            metadata.insert("name".into(), name.as_str().into());
            if !resource.namespace().is_empty() {
                metadata.insert("namespace".into(), resource.namespace().into());
            }
        }
        let (group, version) = (object.group(), resource.version());
        let kind = json!({"group": group, "version": version, "kind": object.kind()});
        let plural = json!({"group": group, "version": version, "resource": resource.plural});
        let mut attributes = json!({
            "operation": "CREATE", "dryRun": false, "name": name,
            "kind": kind, "requestKind": kind, "resource": plural, "requestResource": plural,
            "options": {"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"},
        });
        if resource.is_namespaced || resource.is_namespace() {
            attributes["namespace"] = resource.namespace_or_self().into();
        }
        let admitted_namespace = namespace.map(|namespace| defaults::applied(namespace, minor));
        Self {
            written,
            object,
            resource,
            namespace,
            inventory,
            has_defaults,
            admitted_object,
            admitted_namespace,
            attributes,
            for_rego: OnceCell::new(),
            for_jmespath: OnceCell::new(),
        }
    }

    /// The same request with other content. It matches the same policies, since matching reads `object`.
    pub fn with_content(&self, admitted_object: Json) -> Self {
        Self {
            admitted_object,
            admitted_namespace: self.admitted_namespace.clone(),
            attributes: self.attributes.clone(),
            for_rego: OnceCell::new(),
            for_jmespath: OnceCell::new(),
            ..*self
        }
    }

    pub fn is_of_workloads_pod(&self) -> bool {
        self.written.object().kind() != self.object.kind()
    }

    /// A computed message could quote the data of a Secret.
    pub fn may_quote(&self) -> bool {
        self.object.kind() != "Secret"
    }

    pub fn name(&self) -> &str {
        self.attributes["name"].as_str().unwrap_or_default()
    }

    pub fn lacks_namespace(&self) -> bool {
        self.resource.is_namespaced && self.resource.namespace().is_empty()
    }

    pub fn labels(&self) -> Option<Node<'a>> {
        self.object.root().dig(&["metadata", "labels"])
    }

    pub fn namespace_or_self(&self) -> Option<&'a Object> {
        if self.resource.is_namespace() { Some(self.object) } else { self.namespace }
    }

    /// The variables of CEL, without `params` and `variables`. A generated name is unknown in them.
    pub fn variables(&self) -> Vec<(&'static str, Value<'_>)> {
        let mut variables = self.variables_with_sample_name();
        if self.object.name().is_empty() {
            variables[0].1.set(&["metadata", "name"], SET_BY_SERVER.into());
            variables[1].1.set(&["name"], SET_BY_SERVER.into());
        }
        variables
    }

    /// The first is `object`, and the second is `request`.
    pub fn variables_with_sample_name(&self) -> Vec<(&'static str, Value<'_>)> {
        let (mut object, mut request) = (Value::from(&self.admitted_object), Value::from(&self.attributes));
        for field in ["uid", "creationTimestamp", "generation", "managedFields"] {
            object.set(&["metadata", field], SET_BY_SERVER.into());
        }
        if self.object.kind() == "Pod" {
            for field in ["priority", "preemptionPolicy"] {
                if self.admitted_object["spec"][field].is_null() {
                    object.set(&["spec", field], SET_BY_SERVER.into());
                }
            }
        }
        object.set(&["status"], SET_BY_SERVER.into());
        request.set(&["userInfo"], Error::unknown("it reads the user who applies the object").into());
        if self.lacks_namespace() {
            object.set(&["metadata", "namespace"], NO_NAMESPACE.into());
            request.set(&["namespace"], NO_NAMESPACE.into());
        }
        vec![
            ("object", object),
            ("request", request),
            ("oldObject", Value::Null),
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

/// A name of the form that the server or a controller gives an object with `generateName`.
fn generated_name(object: &Object, owner: &Object) -> String {
    let prefix = object.root().get("metadata").map_or("", |metadata| metadata.str_at("generateName"));
    let suffix = match owner.kind() {
        "Deployment" => "xxxxxxxxxx-xxxxx",
        "CronJob" => "00000000-xxxxx",
        "StatefulSet" => "0",
        _ => "xxxxx",
    };
    format!("{prefix}{suffix}")
}
