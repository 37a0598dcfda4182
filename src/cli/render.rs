//! `kubevet render`.

use std::io::{self, Write};
use std::sync::Arc;

use rayon::prelude::*;
use serde_yaml::Value;

use super::arguments::{Render, Rules};
use super::{Ending, output, settings};
use crate::model::{Fatal, Object, Severity};
use crate::path::FieldPath;
use crate::render::Renderer;
use crate::report::text::printable;
use crate::secrets::Secrets;
use crate::source::Source;
use crate::{run, yaml};

const MASK: &str = "***";

/// `kubectl apply` keeps a copy of the whole object in this annotation.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub fn run(Render { targets, show_secrets }: &Render) -> Result<Ending, Fatal> {
    let settings = settings::load(&targets.inputs, &Rules::default())?.settings;
    let renderer = Renderer::new(&settings);
    let plan = run::plan(&targets.inputs.paths, &targets.selection(), &renderer, &settings)?;
    let bundles = plan.targets.par_iter().map(|target| renderer.render(target)).collect::<Result<Vec<_>, _>>()?;

    let (mut ending, mut is_masked) = (Ending::Passed, false);
    for (target, bundle) in plan.targets.iter().zip(bundles) {
        let name = printable(&target.name);
        let objects =
            bundle.sources.iter().filter(|source| source.text().contains("Secret")).flat_map(Object::read_all);
        let secrets = Secrets::of(objects, target.secrets.clone());
        output::print(|out| {
            for source in &bundle.sources {
                is_masked |= write_documents(&name, source, (!show_secrets).then_some(&secrets), out)?;
            }
            Ok(())
        })?;
        for fault in bundle.problems.iter().map(|problem| &problem.fault) {
            let help = fault.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
            let label = format!("{}[{}]", fault.severity.name(), fault.rule.id);
            output::tell(&label, &format!("{name}: {}", masked(&format!("{}{help}", fault.message), &secrets)));
            if fault.severity == Severity::Error {
                ending = Ending::Failed;
            }
        }
        for gap in &bundle.gaps {
            output::tell("not rendered", &format!("{name}: {}\nhelp: {}", gap.reason, gap.remedy));
        }
    }
    if is_masked {
        output::tell("note", "the values of Secrets are masked; --show-secrets prints them");
    }
    Ok(ending)
}

/// Returns whether anything was masked.
fn write_documents(
    target: &str,
    source: &Arc<Source>,
    secrets: Option<&Secrets>,
    out: &mut dyn Write,
) -> io::Result<bool> {
    let mut is_masked = false;
    for piece in yaml::split(source.text()) {
        let text = &source.text()[piece.span.range()];
        let rewritten = match secrets.map(|secrets| (secrets, piece.parse(source))) {
            Some((secrets, Ok(document))) => rewrite(&Arc::new(document), secrets).map_err(io::Error::other)?,
            Some((secrets, Err(_))) if text.contains("Secret") || masked(text, secrets) != text => {
                Some("# left out: it cannot be read, and may hold the values of a Secret".into())
            }
            _ => None,
        };
        is_masked |= rewritten.is_some();
        let text = rewritten.as_deref().unwrap_or(text);
        if !text.trim().is_empty() {
            writeln!(out, "---\n# Target: {target}\n{}", text.strip_suffix('\n').unwrap_or(text))?;
        }
    }
    Ok(is_masked)
}

/// A document with secret values is written afresh, since its comments and repeated keys may hold them too.
fn rewrite(document: &Arc<yaml::Document>, secrets: &Secrets) -> Result<Option<String>, serde_yaml::Error> {
    let is_secret = |object: &Object| object.is_secret(&FieldPath::default());
    let objects: Vec<_> = Object::all_in(document).collect();
    if !objects.iter().any(is_secret) && masked(document.text(), secrets) == document.text() {
        return Ok(None);
    }
    let mut root = serde_yaml::to_value(document.root())?;
    mask_copies(&mut root, secrets);
    for (position, object) in objects.iter().enumerate().filter(|(_, object)| is_secret(object)) {
        let secret = if object.root().parent().is_some() { &mut root["items"][position] } else { &mut root };
        mask_data(object, secret);
    }
    let origin = objects.first().and_then(Object::origin).map(|origin| format!("# Source: {origin}\n"));
    Ok(Some(origin.unwrap_or_default() + &serde_yaml::to_string(&root)?))
}

fn masked(text: &str, secrets: &Secrets) -> String {
    let mut text = text.to_owned();
    secrets.mask(&mut text);
    text
}

fn mask_copies(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::Mapping(entries) => entries.values_mut().for_each(|value| mask_copies(value, secrets)),
        Value::Sequence(items) => items.iter_mut().for_each(|item| mask_copies(item, secrets)),
        Value::String(text) => secrets.mask(text),
        Value::Number(number) if masked(&number.to_string(), secrets).contains(MASK) => *value = MASK.into(),
        _ => {}
    }
}

fn mask_data(object: &Object, secret: &mut Value) {
    for (key, value) in secret.as_mapping_mut().into_iter().flatten() {
        if object.is_secret(&FieldPath::of(&[key.as_str().unwrap_or_default()])) {
            mask(value);
        }
        // Misindented, the data stands in the metadata.
        for field in ["data", "stringData"] {
            value.get_mut(field).into_iter().for_each(mask);
        }
        value.get_mut("annotations").and_then(|all| all.get_mut(LAST_APPLIED)).into_iter().for_each(mask);
    }
}

fn mask(value: &mut Value) {
    match value {
        Value::Mapping(entries) => entries.values_mut().for_each(mask),
        Value::Null => {}
        _ => *value = MASK.into(),
    }
}
