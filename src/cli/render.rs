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
        output::print(|out| {
            for source in &bundle.sources {
                is_masked |= write_documents(&name, source, *show_secrets, out)?;
            }
            Ok(())
        })?;
        for fault in bundle.problems.iter().map(|problem| &problem.fault) {
            let help = fault.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
            let label = format!("{}[{}]", fault.severity.name(), fault.rule.id);
            output::tell(&label, &format!("{name}: {}{help}", fault.message));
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
fn write_documents(target: &str, source: &Arc<Source>, show_secrets: bool, out: &mut dyn Write) -> io::Result<bool> {
    let mut is_masked = false;
    for piece in yaml::split(source.text()) {
        let text = &source.text()[piece.span.range()];
        let masked = match (!show_secrets).then(|| piece.parse(source)) {
            Some(Ok(document)) => mask_secrets(&Arc::new(document)).map_err(io::Error::other)?,
            Some(Err(_)) if text.contains("Secret") => {
                Some("# left out: it cannot be read, and may be a Secret".into())
            }
            _ => None,
        };
        is_masked |= masked.is_some();
        let text = masked.as_deref().unwrap_or(text);
        if !text.trim().is_empty() {
            writeln!(out, "---\n# Target: {target}\n{}", text.strip_suffix('\n').unwrap_or(text))?;
        }
    }
    Ok(is_masked)
}

/// A document with a Secret is written afresh, since its comments and repeated keys may hold values too.
fn mask_secrets(document: &Arc<yaml::Document>) -> Result<Option<String>, serde_yaml::Error> {
    let is_secret = |object: &Object| object.is_secret(&FieldPath::default());
    let objects: Vec<_> = Object::all_in(document).collect();
    if !objects.iter().any(is_secret) {
        return Ok(None);
    }
    let mut root = serde_yaml::to_value(document.root())?;
    for (position, object) in objects.iter().enumerate().filter(|(_, object)| is_secret(object)) {
        let secret = if object.root().parent().is_some() { &mut root["items"][position] } else { &mut root };
        for (key, value) in secret.as_mapping_mut().into_iter().flatten() {
            if object.is_secret(&FieldPath::of(&[key.as_str().unwrap_or_default()])) {
                mask(value);
            } else if let Some(copy) = value.get_mut("annotations").and_then(|all| all.get_mut(LAST_APPLIED)) {
                mask(copy);
            }
        }
    }
    let origin = objects[0].origin().map(|origin| format!("# Source: {origin}\n")).unwrap_or_default();
    Ok(Some(origin + &serde_yaml::to_string(&root)?))
}

fn mask(value: &mut Value) {
    match value {
        Value::Mapping(entries) => entries.values_mut().for_each(mask),
        Value::Null => {}
        _ => *value = MASK.into(),
    }
}
