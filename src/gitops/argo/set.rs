//! An ApplicationSet: its template, filled in with each set of parameters.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::generators::Generators;
use super::template::{self, Syntax};
use super::{Application, merge};
use crate::gitops::checkout::Checkout;
use crate::gitops::deployment::{Deployment, Stop};
use crate::gitops::field::Field;
use crate::gitops::rules::SPEC;
use crate::gitops::walk::Pending;
use crate::syntax::excerpt::quoted;
use crate::yaml::{self, Document};

/// A generator that cannot be followed is one deployment, which says why.
pub fn describe(spec: &Field<'_>, pending: &Pending, checkout: &Checkout<'_>) -> Vec<Deployment> {
    let is_strict = spec.at("goTemplateOptions").items().iter().any(|option| option.text() == "missingkey=error");
    let syntax = if spec.at("goTemplate").is_true() { Syntax::Go { is_strict } } else { Syntax::Flat };
    let generators = Generators::new(syntax, checkout);
    let (mut deployments, mut names) = (Vec::new(), FxHashSet::default());
    for generator in spec.at("generators").items() {
        let mut follow = || {
            for parameters in generators.parameters(&generator)? {
                let document = generate(spec, &generator, &parameters, syntax)?;
                let root = Field { node: Some(document.root()), ..spec.at("template") };
                let name = root.at("metadata").at("name");
                if !names.insert(name.text().to_owned()) {
                    let fault = name.fault(&SPEC, format!("two Applications get the name {}", quoted(name.text())));
                    return Err(fault.help("put a parameter in the name that tells them apart").into());
                }
                let application = Application { spec: root.at("spec"), name: name.text(), checkout };
                deployments.extend(application.deployments(&pending.namespace));
            }
            Ok(())
        };
        if let Err(stop) = follow() {
            deployments.push(Deployment::stopped(pending.label(), stop));
        }
    }
    deployments
}

fn generate(spec: &Field<'_>, generator: &Field<'_>, parameters: &Value, syntax: Syntax) -> Result<Document, Stop> {
    let mut application = template::fill(&spec.at("template"), parameters, syntax)?;
    for own in generator.entries().iter().map(|(_, settings)| settings.at("template")).filter(Field::is_set) {
        merge(&mut application, without_blanks(template::fill(&own, parameters, syntax)?));
    }
    let patch = spec.at("templatePatch");
    let unreadable =
        |field: &Field<'_>, error: yaml::Error| field.fault(&SPEC, format!("it does not give YAML: {error}"));
    if let Value::String(text) = template::fill(&patch, parameters, syntax)? {
        let patch = yaml::parse_str(&text).map_err(|error| unreadable(&patch, error))?;
        if patch.root().is_map() {
            merge(&mut application, patch.root().to_json());
        }
    }
    Ok(yaml::parse_str(&application.to_string()).map_err(|error| unreadable(&spec.at("template"), error))?)
}

/// A generator's own template must write some fields, and leaves them empty to keep the set's.
fn without_blanks(mut value: Value) -> Value {
    if let Value::Object(map) = &mut value {
        map.values_mut().for_each(|child| *child = without_blanks(child.take()));
        map.retain(|_, child| !template::is_empty(child));
    }
    value
}
