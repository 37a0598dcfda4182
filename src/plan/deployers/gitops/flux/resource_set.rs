//! A ResourceSet of the Flux Operator: templates of objects, filled in with each set of inputs.

use rustc_hash::FxHashSet;
use serde_json::{Value as Json, json};

use super::object::FluxObject;
use crate::common::model::{Gap, Generated, Object, Recipe};
use crate::kubernetes::selector;
use crate::plan::deployers::gitops::draft::{Followed, TargetDraft};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::inventory::{InventoryItem, Reference};
use crate::plan::deployers::gitops::rules::SPEC;
use crate::plan::deployers::gitops::templates::{self, template_value};
use crate::text::budget::Budget;
use crate::text::source::Source;
use crate::text::syntax::digest;
use crate::text::template::{self, Delimiters, Host, MissingKey};
use crate::text::trace::{Layer, Origin, Value};
use crate::text::yaml;

const PROVIDER: &str = "ResourceSetInputProvider";
const COPY_FROM: &str = "fluxcd.controlplane.io/copyFrom";

pub fn describe(flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<()> {
    let (spec, budget) = (&flux.spec, &Budget::new(templates::BOUNDS));
    let all_inputs = inputs(flux, budget, out)?;
    let (mut objects, mut seen) = (Vec::new(), FxHashSet::default());
    for (field, text) in all_templates(spec) {
        for inputs in &all_inputs {
            templates::spend(text.len() / 4, &field, budget)?;
            let functions = Functions { inputs: template_value(inputs) };
            let filled = template::evaluate(&text, &Value::default(), &functions, MissingKey::Error, budget);
            let filled = Source::generated(filled.map_err(|failure| templates::stop(&field, failure))?);
            templates::spend(filled.text().len() / 4, &field, budget)?;
            if let Some(error) = yaml::documents(&filled).find_map(Result::err) {
                return Err(field.fault(&SPEC, format!("the template does not give YAML: {error}")).into());
            }
            for object in Object::read_all(&filled) {
                let is_wanted = object.annotation("fluxcd.controlplane.io/reconcile") != Some("disabled");
                let name = [object.group(), object.kind(), object.namespace(), object.name()].map(String::from);
                if is_wanted && seen.insert(name) {
                    objects.extend(
                        completed(&object, flux, out).map(|yaml| Generated { yaml, written: field.path.clone() }),
                    );
                }
            }
        }
    }
    out.recipe = Recipe::Generated(objects);
    Ok(())
}

/// The providers that it names, and the ConfigMaps that it copies.
pub fn references(spec: &Field<'_>, namespace: &str) -> Vec<Reference> {
    let named = spec.at("inputsFrom").items().into_iter().filter(|provider| provider.at("name").is_set());
    let mut all: Vec<_> =
        named.map(|it| Reference { kind: PROVIDER.into(), ..Reference::new(&it, namespace) }).collect();
    for resource in spec.at("resources").items().iter().filter(|resource| resource.at("kind").text() == "ConfigMap") {
        all.extend(original(resource.at("metadata").at("annotations").at(COPY_FROM).text()));
    }
    all
}

fn original(annotation: &str) -> Option<Reference> {
    let (namespace, name) = annotation.split_once('/')?;
    Some(Reference { kind: "ConfigMap".into(), namespace: namespace.into(), name: name.into() })
}

/// The operator writes each resource as YAML and fills in that text, so a template may give a number.
fn all_templates<'a>(spec: &Field<'a>) -> Vec<(Field<'a>, String)> {
    let mut all = Vec::new();
    for step in std::iter::once(spec.clone()).chain(spec.at("steps").items()) {
        for resource in step.at("resources").items() {
            let text = resource.node.map(|node| template::to_yaml(&Value::read(node, Layer::Base)));
            all.push((resource, text.unwrap_or_default().as_str().to_owned() + "\n"));
        }
        let text = step.at("resourcesTemplate");
        all.extend(text.given().map(|written| (text.clone(), written.into())));
    }
    all
}

/// Every set of inputs that is known without a cluster.
fn inputs(flux: &FluxObject<'_>, budget: &Budget, out: &mut TargetDraft) -> Followed<Vec<Json>> {
    let spec = &flux.spec;
    let tagged = |mut inputs: Json, kind: &str, name: &str| {
        let provider =
            json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": kind, "name": name, "namespace": flux.namespace});
        inputs.as_object_mut()?.insert("provider".into(), provider);
        Some(inputs)
    };
    let own =
        spec.at("inputs").items().into_iter().filter_map(|inputs| tagged(inputs.json(), "ResourceSet", flux.name));
    let mut by_provider = vec![(flux.name, own.collect::<Vec<_>>())];
    let (providers, are_all) = static_providers(flux);
    for provider in providers {
        let mut inputs = Some(provider.spec().at("defaultValues").json()).filter(Json::is_object).unwrap_or(json!({}));
        inputs["id"] = digest::adler32(provider.name.as_bytes()).to_string().into();
        by_provider.push((&provider.name, Vec::from_iter(tagged(inputs, PROVIDER, &provider.name))));
    }
    by_provider.retain(|(_, inputs)| !inputs.is_empty());
    if !are_all {
        let remedy = "pipe `flux-operator build resourceset` into `kubevet -`";
        out.remarks.gaps.push(Gap::new("a ResourceSet has inputs that only the cluster knows", remedy));
    }
    match spec.at("inputStrategy").at("name").text() {
        _ if by_provider.is_empty() && !spec.at("inputsFrom").is_set() => Ok(vec![json!({})]),
        "Permute" if are_all && !by_provider.is_empty() => {
            permutations(&by_provider, &spec.at("inputStrategy"), budget)
        }
        "Permute" => Ok(Vec::new()),
        _ => Ok(by_provider.into_iter().flat_map(|(_, inputs)| inputs).collect()),
    }
}

/// In order of name, and whether `inputsFrom` has no others.
fn static_providers<'a>(flux: &FluxObject<'a>) -> (Vec<&'a InventoryItem>, bool) {
    let (mut providers, mut are_all) = (Vec::<&InventoryItem>::new(), true);
    for wanted in flux.spec.at("inputsFrom").items() {
        let is_wanted = |item: &&InventoryItem| match wanted.at("selector").node {
            Some(labels) => selector::matches(labels, item.object.root().dig(&["metadata", "labels"])),
            None => item.name == wanted.at("name").text(),
        };
        let found = flux.inventory.all(PROVIDER).filter(|item| item.namespace == flux.namespace).filter(is_wanted);
        let (fixed, others): (Vec<_>, Vec<_>) = found.partition(|item| item.spec().at("type").text() == "Static");
        are_all &= others.is_empty() && !fixed.is_empty();
        providers.extend(fixed);
    }
    // Of two with one name, the later is the one that Flux has rendered.
    providers.reverse();
    providers.sort_by_key(|provider| &provider.name);
    providers.dedup_by_key(|provider| &provider.name);
    (providers, are_all)
}

/// Each has one set of inputs of every provider, under the provider's name.
fn permutations(by_provider: &[(&str, Vec<Json>)], field: &Field<'_>, budget: &Budget) -> Followed<Vec<Json>> {
    let mut all = vec![(json!({}), Vec::new())];
    for (name, choices) in by_provider {
        let words = name.split(['-', '.', '_']).filter(|word| !word.is_empty());
        let key = words.collect::<Vec<_>>().join("_");
        for (inputs, id) in std::mem::take(&mut all) {
            for (position, choice) in choices.iter().enumerate() {
                let mut inputs = inputs.clone();
                inputs[&key] = choice.clone();
                all.push((
                    templates::paid_for(inputs, field, budget)?,
                    [&id[..], &[format!("{key}={position}")]].concat(),
                ));
            }
        }
    }
    let with_id = |(mut inputs, id): (Json, Vec<String>)| {
        inputs["id"] = digest::adler32(id.join("/").as_bytes()).to_string().into();
        inputs
    };
    Ok(all.into_iter().map(with_id).collect())
}

/// An object with the set's `commonMetadata`, and with the data that it asks for. `None` if that is not known.
fn completed(object: &Object, flux: &FluxObject<'_>, out: &mut TargetDraft) -> Option<String> {
    let root = Value::read(object.root(), Layer::Base);
    if let Some(annotation) =
        object.annotation(COPY_FROM).or(object.annotation("fluxcd.controlplane.io/convertKubeConfigFrom"))
    {
        let is_copy = object.kind() == "ConfigMap" && object.annotation(COPY_FROM).is_some();
        let original = original(annotation).filter(|_| is_copy).and_then(|it| flux.inventory.get(&it));
        let Some(original) = original.filter(|item| item.data().values().all(Option::is_some)) else {
            let reason = "a ResourceSet copies a Secret, or a ConfigMap that is not in the repository";
            out.remarks.gaps.push(Gap::new(reason, "only the cluster has its content"));
            return None;
        };
        root.set(
            "data",
            original.object.root().get("data").map_or_else(Value::empty_map, |it| Value::read(it, Layer::Base)),
        );
    }
    for map in ["labels", "annotations"] {
        for (key, value) in flux.spec.at("commonMetadata").at(map).entries() {
            root.ensure(&["metadata", map], &Origin::default()).set(key, value.scalar().into());
        }
    }
    Some(template::to_yaml(&root).as_str().to_owned() + "\n")
}

struct Functions {
    inputs: Value,
}

impl Host for Functions {
    fn delimiters(&self) -> Delimiters {
        ["<<", ">>"]
    }

    fn functions(&self) -> &[&str] {
        &["inputs", "slugify", "toYaml", "mustToYaml"]
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        match (name, arguments) {
            ("inputs", []) => Some(self.inputs.clone()),
            ("slugify", [text]) => Some(template::slug(text.as_text()?.as_str(), 63, true)?.as_str().into()),
            // Unlike helm's, it keeps the last line break.
            ("toYaml" | "mustToYaml", [value]) => {
                Some(format!("{}\n", template::to_yaml(value).as_str()).as_str().into())
            }
            _ => None,
        }
    }
}
