//! The variables that a policy's expressions see.

use std::borrow::Cow;

use serde_json::{Value as Json, json};

use crate::checks::custom;
use crate::common::config::Settings;
use crate::common::model::{Identity, Object};
use crate::kubernetes::schema::builtin;
use crate::kubernetes::schema::catalog::Distance;
use crate::kubernetes::schema::cel::{Error, Value};
use crate::kubernetes::schema::crd::Definition;
use crate::kubernetes::{defaults, pod};

const SET_BY_SERVER: Error = Error::unknown("it reads a field that the server sets");
const NO_NAMESPACE: Error = Error::unknown("it reads the namespace, which is chosen when the object is applied");

/// What is known of an object without loading it.
pub(super) struct Resource<'a> {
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
        let admitted_namespace = namespace.map(|namespace| defaults::applied(namespace, minor));
        Self { object, resource, namespace, has_defaults, admitted_object, admitted_namespace, attributes }
    }

    /// All but `params` and `variables`.
    pub fn variables(&self) -> Vec<(&'static str, Value<'_>)> {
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
