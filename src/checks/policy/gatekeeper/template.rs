//! A ConstraintTemplate: which of its code Gatekeeper runs, and the defaults of its parameters.

use serde_json::Value as Json;

use super::rego::{Program, Refusal};
use crate::checks::policy::engine::{Flaw, Sets, Validations, set};
use crate::common::model::Object;
use crate::text::yaml::Node;

pub enum Code<'a> {
    Cel(Validations<'a>),
    Rego(Program),
    /// With the reason.
    Unusable(String),
}

/// The template that defines a kind of constraint. Outside a known cluster, it is often a target of its own.
pub fn find<'a>(kind: &str, sets: Sets<'a, '_>) -> Option<&'a Object> {
    let templates = sets.with_far().into_iter().flat_map(|sets| sets.all(set::TEMPLATES, "ConstraintTemplate"));
    let mut objects = templates.map(|member| &member.object);
    objects.find(|it| it.root().dig(&["spec", "crd", "spec", "names"]).is_some_and(|it| it.str_at("kind") == kind))
}

fn target(template: &Object) -> Option<Node<'_>> {
    template.root().dig(&["spec", "targets"])?.item(0)
}

fn source<'a>(template: &'a Object, engine: &str) -> Option<Node<'a>> {
    target(template)?.items_at("code").find(|code| code.str_at("engine") == engine)?.get("source")
}

/// The main module and then the libraries, and whether they are in Rego v1. The older field counts before `code`.
fn rego_modules(template: &Object) -> Option<(Vec<Node<'_>>, bool)> {
    let part = target(template).filter(|it| !it.str_at("rego").is_empty()).or_else(|| source(template, "Rego"))?;
    Some((part.get("rego").into_iter().chain(part.items_at("libs")).collect(), part.str_at("version") == "v1"))
}

fn compile_rego(modules: &[Node<'_>], is_v1: bool) -> Result<Program, Refusal> {
    Program::shared(&Vec::from_iter(modules.iter().map(|module| module.spelling())), is_v1)
}

/// Where a template has both, Gatekeeper runs the CEL.
pub fn code_of(template: &Object) -> Code<'_> {
    if let Some(source) = source(template, "K8sNativeValidation") {
        return Code::Cel(Validations::of(source, template, &str::to_owned));
    }
    match rego_modules(template).map(|(modules, is_v1)| compile_rego(&modules, is_v1)) {
        Some(Ok(program)) => Code::Rego(program),
        Some(Err(Refusal::Flawed(_, flaw))) => Code::Unusable(format!("its Rego does not compile: {}", flaw.message)),
        Some(Err(Refusal::Unsupported(reason))) => Code::Unusable(reason),
        None => Code::Unusable("its template has neither Rego nor CEL".into()),
    }
}

/// The first flaw, with the module that has it.
pub fn flaw_in_rego(template: &Object) -> Option<(Node<'_>, Flaw)> {
    let (modules, is_v1) = rego_modules(template)?;
    // Another tool has yet to fill it in.
    if modules.iter().any(|module| module.spelling().contains("${")) {
        return None;
    }
    match compile_rego(&modules, is_v1) {
        Err(Refusal::Flawed(position, flaw)) => {
            // The first releases of Gatekeeper, which had only this version, asked other things of a template.
            let is_certain = flaw.is_certain && !template.api_version().ends_with("/v1alpha1");
            Some((*modules.get(position)?, Flaw { is_certain, ..flaw }))
        }
        _ => None,
    }
}

/// A constraint's parameters, with the defaults of the template's schema.
pub fn parameters(written: Option<Node<'_>>, template: &Object) -> Json {
    let mut parameters = written.map_or(Json::Null, Node::to_json);
    if let Some(schema) = template.root().dig(&["spec", "crd", "spec", "validation", "openAPIV3Schema"]) {
        let is_absent = parameters.is_null();
        if is_absent {
            parameters = schema.get("default").map_or(Json::Object(Default::default()), Node::to_json);
        }
        add_defaults(&mut parameters, schema);
        if is_absent && parameters.as_object().is_some_and(|entries| entries.is_empty()) {
            return Json::Null;
        }
    }
    parameters
}

fn add_defaults(value: &mut Json, schema: Node<'_>) {
    match (value, schema.get("items")) {
        (Json::Array(items), Some(schema)) => items.iter_mut().for_each(|item| add_defaults(item, schema)),
        (Json::Object(entries), _) => {
            for (name, schema) in schema.get("properties").into_iter().flat_map(Node::entries) {
                if let Some(default) = schema.get("default") {
                    entries.entry(name).or_insert_with(|| default.to_json());
                }
                if let Some(entry) = entries.get_mut(name) {
                    add_defaults(entry, schema);
                }
            }
        }
        _ => {}
    }
}
