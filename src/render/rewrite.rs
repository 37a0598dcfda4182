//! The filters between a renderer and the cluster. They work on the text, so a value may change its type.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use super::substitute::UNDEFINED;
use crate::common::model::{Fault, Gap, Help, Object, Problem, Render, Rewrite, Severity, Slip, Subject, Suggestion};
use crate::text::shell::references;
use crate::text::source::Source;
use crate::text::syntax::envsubst::{self, Variable};
use crate::text::yaml::Node;

/// Once replacing has added this much to a text, further references stay.
const MAX_GROWTH_BYTES: usize = 16 << 20;

pub fn apply(rewrites: &[Rewrite], render: &mut Render) {
    for rewrite in rewrites {
        for source in &mut render.sources {
            let text = match rewrite {
                Rewrite::Sed(sed) => sed.apply(source.text()),
                Rewrite::Variables(values) => Some(substitute(source.text(), values)),
                Rewrite::Image { object, container, image } => Some(set_image(source, object, container, image)),
                Rewrite::Slip(slip) => {
                    for object in Object::read_all(source) {
                        report(slip, object.root(), &object, &mut render.remarks.problems);
                    }
                    continue;
                }
            };
            match text {
                Some(text) => replace(source, text),
                None => render.remarks.gaps.push(Gap::new(
                    "the output of `sed` is larger than the limit of 16 MiB, so it was left out",
                    "pipe the step's output to `kubevet -`",
                )),
            }
        }
    }
}

/// A file keeps its name, so that findings point at its lines.
fn replace(source: &mut Arc<Source>, text: String) {
    if text != source.text() {
        *source = Source::new(source.name().cloned(), text);
    }
}

pub fn substitute(text: &str, values: &BTreeMap<String, String>) -> String {
    let mut added = 0;
    references::replace(text, |reference| {
        let value = values.get(reference.name)?;
        added += value.len();
        let default = reference.default.filter(|_| value.is_empty());
        (added <= MAX_GROWTH_BYTES).then(|| default.unwrap_or(value).into())
    })
}

/// Fills in the values of `--var`, in every form that a later step may replace.
pub fn fill_vars(vars: &BTreeMap<String, String>, render: &mut Render) {
    // `$$` comes first so that an escaped reference is passed over.
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\$\$|\$\(([\w.-]+)\)|\$\{#?([\w.-]+)(?u:[:=,^/#%](?:[^{}\n]|\{[^{}\n]*\})*)?\}|\$(\w+)")
            .expect("the pattern is valid")
    });
    let lookup = |name: &str| vars.get(name).map_or(Variable::Unset, |value| Variable::Set(value));
    let value_of = |reference: &Captures<'_>| {
        let name = reference.iter().skip(1).flatten().next()?.as_str();
        let value = vars.get(name)?;
        if reference.get(2).is_none() || !envsubst::is_name(name) {
            return Some(value.clone());
        }
        let expansion = envsubst::expand(&reference[0], &lookup);
        (expansion.remaining.is_empty() && expansion.malformed.is_empty()).then_some(expansion.text)
    };
    for source in render.sources.iter_mut().filter(|source| source.text().contains('$')) {
        let text =
            REFERENCE.replace_all(source.text(), |it: &Captures<'_>| value_of(it).unwrap_or_else(|| it[0].into()));
        replace(source, text.into_owned());
    }
}

fn set_image(source: &Arc<Source>, name: &str, container: &str, image: &str) -> String {
    let (mut spans, fits) = (Vec::new(), |wanted: &str, name: &str| wanted == "*" || wanted == name);
    for object in Object::read_all(source).iter().filter(|object| fits(name, object.name())) {
        let template = object.root().dig(&["spec", "jobTemplate"]).unwrap_or(object.root());
        let Some(pod) = template.dig(&["spec", "template", "spec"]).or(template.get("spec")) else { continue };
        let containers = pod.items_at("initContainers").chain(pod.items_at("containers"));
        let is_meant = |it: &Node<'_>| {
            if container.is_empty() {
                last_name(it.str_at("image")) == last_name(image)
            } else {
                fits(container, it.str_at("name"))
            }
        };
        let images = containers.filter(is_meant).filter_map(|it| it.get("image"));
        spans.extend(images.filter(|it| !it.spelling().is_empty() && !it.is_null()).map(Node::span));
    }
    spans.sort();
    spans.dedup();
    let mut text = source.text().to_owned();
    for span in spans.into_iter().rev() {
        text.replace_range(span.range(), &serde_json::Value::from(image).to_string());
    }
    text
}

fn last_name(image: &str) -> Option<&str> {
    image.rsplit('/').next()?.split([':', '@']).next()
}

fn report(slip: &Slip, node: Node<'_>, object: &Object, problems: &mut Vec<Problem>) {
    node.items().chain(node.entries().map(|(_, value)| value)).for_each(|child| report(slip, child, object, problems));
    let written = format!("${{{}}}", slip.name);
    if !node.as_str().is_some_and(|text| text.contains(&written)) {
        return;
    }
    let field = node.path_from(object.root());
    let shown = if object.is_secret(&field) { "a variable" } else { &written };
    let (cause, help): (_, Help) = match &slip.meant {
        Some(meant) => ("does not set", Suggestion::replace_word(&slip.name, meant).into()),
        None => ("sets but does not export", "export the variable before `envsubst` runs".into()),
    };
    let is_needed = !slip.uses_both || node.key().is_some_and(|key| key.spelling() == "image");
    let is_certain = slip.is_surely_unset && slip.meant.is_some() && is_needed;
    let fault = Fault::new(&UNDEFINED, format!("the deploy step {cause} {shown}, so `envsubst` empties it"));
    let fault = fault.severity(if is_certain { Severity::Error } else { Severity::Warning }).help(help);
    problems.push(fault.at(field).on_text(written).about(Subject::Object(object.clone())));
}
