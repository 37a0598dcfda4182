//! An ApplicationSet: its template, filled in with each set of parameters.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::application::Application;
use super::generators::{self, Generators};
use super::source;
use super::template::{self, Filler, Syntax, merge};
use crate::budget::{Bounds, Budget};
use crate::gitops::checkout::Checkout;
use crate::gitops::deployer::Deployer;
use crate::gitops::draft::{Followed, TargetDraft};
use crate::gitops::field::Field;
use crate::gitops::rules::SPEC;
use crate::syntax::excerpt::quoted;
use crate::template::MissingKey;
use crate::yaml::{self, Document};

/// What all the generators and templates of one set may use together.
const BOUNDS: Bounds = Bounds { steps: 5_000_000, bytes: 1 << 20, depth: 200 };

/// A generator that cannot be followed is one deployment, which says why. So is a whole set that runs into a limit.
pub fn describe(spec: &Field<'_>, deployer: &Deployer, checkout: &Checkout<'_>) -> Vec<TargetDraft> {
    let stopped = |stop| TargetDraft::not_followed(deployer.label(), stop);
    let is_strict = spec.at("goTemplateOptions").items().iter().any(|option| option.text() == "missingkey=error");
    let missing_key = if is_strict { MissingKey::Error } else { MissingKey::NoValue };
    let syntax = if spec.at("goTemplate").is_true() { Syntax::Go(missing_key) } else { Syntax::Flat };
    let budget = Budget::new(BOUNDS);

    // Applications are counted before any is made.
    let generators = Generators::new(syntax, checkout, &budget);
    let (mut generated, mut count) = (Vec::new(), 0);
    for generator in spec.at("generators").items() {
        let all = generators.parameters(&generator);
        count += all.as_ref().map_or(0, Vec::len);
        match (all, generators::within_limit(count, &spec.at("generators"))) {
            (Err(stop), _) if budget.check().is_err() => return vec![stopped(stop)],
            (_, Err(stop)) => return vec![stopped(stop)],
            (all, Ok(())) => generated.push((generator, all)),
        }
    }

    let (mut deployments, mut names) = (Vec::new(), FxHashSet::default());
    for (generator, all) in generated {
        let followed = all.and_then(|all| {
            for parameters in all {
                let document = generate(spec, &generator, &Filler::new(&parameters, syntax, &budget))?;
                let root = Field { node: Some(document.root()), ..spec.at("template") };
                let name = root.at("metadata").at("name");
                if !names.insert(name.text().to_owned()) {
                    let fault = name.fault(&SPEC, format!("two Applications get the name {}", quoted(name.text())));
                    return Err(fault.help("put a parameter in the name that tells them apart").into());
                }
                let application = Application { spec: root.at("spec"), name: name.text(), checkout };
                deployments.extend(source::deployments(&application, &deployer.namespace));
            }
            Ok(())
        });
        match followed {
            Err(stop) if budget.check().is_err() => return vec![stopped(stop)],
            Err(stop) => deployments.push(stopped(stop)),
            Ok(()) => {}
        }
    }
    deployments
}

fn generate(spec: &Field<'_>, generator: &Field<'_>, filler: &Filler<'_>) -> Followed<Document> {
    let mut application = filler.fill(&spec.at("template"))?;
    for own in generator.entries().iter().map(|(_, settings)| settings.at("template")).filter(Field::is_set) {
        merge(&mut application, without_blanks(filler.fill(&own)?));
    }
    let patch = spec.at("templatePatch");
    let unreadable =
        |field: &Field<'_>, error: yaml::Error| field.fault(&SPEC, format!("it does not give YAML: {error}"));
    if let Value::String(text) = filler.fill(&patch)? {
        let document = yaml::parse_str(&text).map_err(|error| unreadable(&patch, error))?;
        if document.root().is_map() {
            merge(&mut application, template::paid_for(document.root().to_json(), &patch, filler.budget)?);
        }
    }
    Ok(yaml::parse_str(&application.to_string()).map_err(|error| unreadable(&spec.at("template"), error))?)
}

/// A generator's own template must write some fields, and leaves them empty to keep the set's.
fn without_blanks(mut value: Value) -> Value {
    if let Value::Object(map) = &mut value {
        map.retain(|_, child| {
            *child = without_blanks(child.take());
            !template::is_empty(child)
        });
    }
    value
}
