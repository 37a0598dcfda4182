//! `kubevet render`.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::arguments::Render;
use super::output::{self, Ending};
use crate::common::model::{self, Fatal, Object, Recipe, Severity, Target};
use crate::common::show::Mask;
use crate::kubernetes::schema::builtin;
use crate::render::{Renderer, namespaces};
use crate::run::request::Checks;
use crate::run::{Selection, Session};
use crate::text::source::Source;
use crate::text::yaml;

pub fn run(Render { targets, show_secrets }: &Render, session: &Session) -> Result<Ending, Fatal> {
    let renderer = Renderer::new(session.settings(&targets.inputs, &Checks::default())?);
    let selection = Selection::new(targets, &renderer)?;
    let selected: Vec<_> = selection.selected().collect();
    let renders = selected.par_iter().map(|target| renderer.render(target)).collect::<Result<Vec<_>, _>>()?;
    let identities: Vec<_> =
        renders.par_iter().flat_map_iter(|it| it.objects().map(|object| object.identity())).collect();
    let names = identities.iter().flat_map(|identity| [identity.namespace(), identity.name()]);
    let mask = renderer.secrets(selection.all()).into_mask(names.chain(selection.all().map(|target| &*target.name)));
    let scopes: FxHashMap<_, _> =
        renders.par_iter().flat_map_iter(|it| it.objects().filter_map(defined_scope)).collect();
    let is_namespaced = |object: &Object| {
        let defined = scopes.get(&(object.group().to_owned(), object.kind().to_owned())).copied();
        defined.unwrap_or_else(|| builtin::seems_namespaced(object.group(), object.kind()))
    };

    let text_of = |(target, render): (&&Target, &model::Render)| {
        let (name, mut text, mut is_masked) = (mask.line(&target.name), String::new(), false);
        let of_release = if let Recipe::Helm(release) = &target.recipe { release.namespace.as_deref() } else { None };
        let namespace = target.namespace.as_deref().or(of_release);
        for source in &render.sources {
            let source = namespace.map_or(source.clone(), |it| namespaces::with_namespace(source, it, is_namespaced));
            is_masked |= add_documents(&name, &source, (!show_secrets).then_some(&mask), &mut text);
        }
        (text, is_masked)
    };
    let texts: Vec<_> = selected.par_iter().zip(&renders).with_max_len(1).map(text_of).collect();

    let (mut ending, is_masked) = (Ending::Passed, texts.iter().any(|(_, is_masked)| *is_masked));
    for ((target, render), (text, _)) in selected.iter().zip(renders).zip(texts) {
        let name = mask.line(&target.name);
        output::print(|out| out.write_all(text.as_bytes()))?;
        for fault in render.remarks.problems.iter().map(|problem| &problem.fault) {
            let help = fault.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
            let label = format!("{}[{}]", fault.severity.name(), fault.rule.id);
            output::tell(&label, &mask.message(&format!("{name}: {}{help}", fault.message)));
            if fault.severity == Severity::Error && target.standing.must_render() {
                ending = Ending::Failed;
            }
        }
        for gap in &render.remarks.gaps {
            output::tell("not rendered", &mask.message(&format!("{name}: {}\nhelp: {}", gap.reason, gap.remedy)));
        }
    }
    if is_masked {
        output::tell("note", "the values of Secrets are masked; --show-secrets prints them");
    }
    Ok(ending)
}

/// The group and the kind that a CRD defines, and whether its objects have a namespace.
fn defined_scope(object: Object) -> Option<((String, String), bool)> {
    let (group, kind) = object.defined_kind()?;
    Some(((group.into(), kind.into()), object.root().get("spec")?.str_at("scope") != "Cluster"))
}

/// Returns whether anything was masked.
fn add_documents(target: &str, source: &Arc<Source>, mask: Option<&Mask>, out: &mut String) -> bool {
    let mut is_masked = false;
    for piece in yaml::split(source.text()) {
        let rewritten = mask.and_then(|mask| mask.document(piece, source));
        is_masked |= rewritten.is_some();
        let text = rewritten.as_deref().unwrap_or(&source.text()[piece.span.range()]);
        if !text.trim().is_empty() {
            out.extend(["---\n# Target: ", target, "\n", text.strip_suffix('\n').unwrap_or(text), "\n"]);
        }
    }
    is_masked
}
