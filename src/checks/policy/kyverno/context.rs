//! The variables that a rule of a ClusterPolicy can read.

use jmespath::{Rcvar, Variable};
use serde_json::{Map, Value as Json, json};

use super::jmespath::{Scope, Stop, at, image_parts, items_at, number, text_at, unknown, value_of};
use super::variables;
use crate::checks::policy::engine::{Member, Request};
use crate::kubernetes::pod;
use crate::text::budget::Budget;

const USER: &str = "it reads the user who applies the object";
const NO_NAMESPACE: &str = "it reads the namespace, which is chosen when the object is applied";

pub struct Context<'a> {
    pub scope: Scope<'a>,
    /// `request.object`.
    pub object: Rcvar,
    config_maps: &'a [&'a Member],
}

impl<'a> Context<'a> {
    pub fn new(request: &Request<'_>, config_maps: &'a [&'a Member], budget: &'a Budget) -> Self {
        let value = request.for_jmespath.get_or_init(|| admission_request(request));
        let mut scope = Scope::new(budget);
        scope.push("request", Ok(value.clone()));
        for name in ["serviceAccountName", "serviceAccountNamespace"] {
            scope.push(name, Err(Stop::Unknown(USER.into())));
        }
        Self { scope, object: value.get_field("object"), config_maps }
    }

    /// Adds `images`: the parts of each container's image, by the list and the name of the container.
    pub fn add_images(&mut self, request: &Request<'_>, has_extractors: bool) {
        if has_extractors {
            return self.scope.push("images", Err(Stop::Unknown("it has `imageExtractors`".into())));
        }
        let Some(template) = pod::template(request.object) else { return };
        let path = template.path_from(request.object.root()).key("spec").to_string().replace('.', "/");
        let mut lists = Map::new();
        for list in ["initContainers", "containers", "ephemeralContainers"] {
            let containers = request.admitted_object.pointer(&format!("/{path}/{list}")).and_then(Json::as_array);
            for (index, container) in containers.into_iter().flatten().enumerate() {
                if let Some((name, image)) = container["name"].as_str().zip(container["image"].as_str()) {
                    let mut parts = image_parts(image);
                    parts["jsonPointer"] = format!("/{path}/{list}/{index}/image").into();
                    lists.entry(list).or_insert(json!({}))[name] = parts;
                }
            }
        }
        self.scope.push("images", Ok(value_of(&lists)));
    }

    pub fn add_element(&mut self, element: &Rcvar, index: usize, nesting: usize) {
        for suffix in [String::new(), nesting.to_string()] {
            self.scope.push(&format!("element{suffix}"), Ok(element.clone()));
            self.scope.push(&format!("elementIndex{suffix}"), number(index as f64));
        }
    }

    /// Adds the entries of a `context`. One that has no value matters only to what reads it.
    pub fn load(&mut self, owner: &Variable) {
        for entry in items_at(owner, "context") {
            let name = text_at(entry, "name");
            let value = if name.contains('.') {
                Err(Stop::Unknown("the name of a variable has a dot".into()))
            } else if let Some(variable) = at(entry, "variable") {
                self.variable(variable)
            } else if let Some(reference) = at(entry, "configMap") {
                self.config_map(reference)
            } else if at(entry, "imageRegistry").is_some() {
                Err(Stop::Unknown("it looks an image up in its registry".into()))
            } else {
                Err(Stop::Unknown("it calls an API".into()))
            };
            self.scope.push(name.split('.').next().unwrap_or(name), value);
        }
    }

    fn text(&self, owner: &Variable, key: &str) -> Result<String, Stop> {
        let filled = variables::in_text(text_at(owner, key), &self.scope)?;
        filled.as_string().cloned().ok_or(Stop::Failed("a variable gives no text where text is needed".into()))
    }

    fn variable(&self, variable: &Variable) -> Result<Rcvar, Stop> {
        let filled = |key| at(variable, key).map(|it| variables::substitute(it, &self.scope)).transpose();
        let (path, default) = (self.text(variable, "jmesPath")?, filled("default")?);
        let found = match (filled("value")?, path.as_str()) {
            (Some(value), "") => Ok(value),
            (Some(value), path) => self.scope.query_in(path, &value),
            (None, "") => Ok(Variable::Null.into()),
            (None, path) => self.scope.query(path),
        };
        match (found, default) {
            (Ok(value), _) if !value.is_null() => Ok(value),
            (Err(stop @ Stop::Unknown(_)), _) => Err(stop),
            (_, Some(default)) => Ok(default),
            // Unlike an absent key, this is not mended by `||`.
            (_, None) => Err(Stop::Failed("an entry of `context` has no value".into())),
        }
    }

    fn config_map(&self, reference: &Variable) -> Result<Rcvar, Stop> {
        let (name, namespace) = (self.text(reference, "name")?, self.text(reference, "namespace")?);
        let namespace = if namespace.is_empty() { "default" } else { &namespace };
        let found = self.config_maps.iter().find(|it| it.object.name() == name && it.namespace == namespace);
        let found = found.ok_or(Stop::Unknown("it reads a ConfigMap that was not rendered".into()))?;
        if found.object.root().written().contains("ENC[") {
            return Err(Stop::Unknown("it reads a ConfigMap that is encrypted".into()));
        }
        Ok(value_of(&found.object.root()))
    }
}

fn admission_request(request: &Request<'_>) -> Rcvar {
    let entries = |json: &Json| value_of(json).as_object().cloned().unwrap_or_default();
    let (mut all, mut object) = (entries(&request.attributes), entries(&request.admitted_object));
    let mut metadata = entries(&request.admitted_object["metadata"]);
    for key in ["uid", "creationTimestamp"] {
        metadata.insert(key.into(), unknown("it reads a field that the server sets"));
    }
    if request.lacks_namespace() {
        metadata.insert("namespace".into(), unknown(NO_NAMESPACE));
        all.insert("namespace".into(), unknown(NO_NAMESPACE));
    }
    object.insert("metadata".into(), Variable::Object(metadata).into());
    all.extend(["userInfo", "roles", "clusterRoles"].map(|key| (key.into(), unknown(USER))));
    all.insert("object".into(), Variable::Object(object).into());
    all.insert("oldObject".into(), Variable::Null.into());
    Variable::Object(all).into()
}
