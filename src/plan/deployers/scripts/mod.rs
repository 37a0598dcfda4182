//! The deploy steps of pipelines, Makefiles and shell scripts. They are read, and never run.
//!
//! A reader in `pipelines` or `make` hands the text of each step to a `Machine`, which follows its commands (`shell`,
//! `programs`) on the files as the step sees them (`workspace`). `explore` reads a job again for each value that an
//! unknown in a path may have, and `found` makes the deployments.

mod callers;
mod chart_templates;
mod explore;
mod found;
mod guess;
mod listing;
mod machine;
mod make;
mod pipelines;
mod plugin;
mod programs;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod shell;
mod step_file;
mod stream;
mod unknown;
mod workspace;

use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Deployment, Survey};
use crate::common::files::{has_extension, relative};
use crate::common::model::Recipe;
use callers::{Callers, has_deploy_command};
use explore::{Explorer, address};
use machine::{Entry, Found, Machine, ROOT};
pub use plugin::Plugin;
use step_file::{StepFile, is_makefile};
use unknown::{Kind, Line};

const MAX_SCRIPT_BYTES: u64 = 512 << 10;

/// How many arguments a script is taken to get from whoever starts it.
const UNKNOWN_ARGUMENTS: usize = 6;

/// What the repository's steps deploy, with a gap for each step that is not understood.
pub fn read(survey: &Survey<'_>) -> Vec<Deployment> {
    let mut found = steps(survey);
    // Whoever declares targets has answered for the steps that kubevet does not understand.
    if !survey.renderer.settings().targets.is_empty() {
        found.retain(|found| found.declaration.is_none());
    }
    found.into_iter().map(|found| found.deployment).collect()
}

/// For each step that is not understood, where it stands and its entry for `targets` in kubevet.yaml.
pub fn declarations(survey: &Survey<'_>) -> Vec<(String, String)> {
    let declared = |found: Found| Some((format!("{}:{}", address(&found).0, address(&found).1), found.declaration?));
    steps(survey).into_iter().filter_map(declared).collect()
}

/// Whether a path from the root is that of a pipeline, a Makefile or a shell script.
pub fn holds_steps(name: &str) -> bool {
    pipelines::is_pipeline(name)
        || is_makefile(workspace::file_name(name))
        || has_extension(Path::new(name), &["sh", "bash", "mk"])
}

fn steps(survey: &Survey<'_>) -> Vec<Found> {
    let files: Vec<_> = survey.files.par_iter().filter_map(|path| read_file(survey, path)).collect();
    let callers = Callers::among(&files);
    let mut explorer = Explorer::new(survey);
    // The files that a pipeline includes may have any name.
    let is_telling = |text: &str| {
        callers.may_deploy(text)
            || ["\ninclude:", "template:", "/workflows/", "-dispatch"]
                .iter()
                .any(|word| text.contains(word) || text.starts_with(word.trim()))
    };
    for file in files.iter().filter(|file| is_telling(file.source.text())) {
        pipelines::read(&mut explorer, file, &callers);
    }
    let reached: FxHashSet<_> = explorer.found.iter().map(|(_, found)| address(found).0.to_owned()).collect();
    for file in &files {
        if file.is_shell()
            && callers.is_read(file)
            && file.source.name().is_some_and(|name| !reached.contains(&name.shown))
        {
            read_script(&mut explorer, file);
        }
    }
    files.iter().for_each(|file| make::read(&mut explorer, file, &callers));
    chart_templates::read(&mut explorer);
    most_telling(explorer.found)
}

/// Reads a script as somebody starts it: from its own folder or one above, with any arguments.
fn read_script(explorer: &mut Explorer<'_>, file: &StepFile) {
    let (line, label) = (Line::first(&file.source), workspace::file_name(&file.name).into());
    let path = workspace::join(ROOT, &file.name);
    explorer.explore(
        &Entry {
            line,
            tool: "a script",
            label,
            is_started_by_hand: true,
            is_direct: has_deploy_command(file.source.text()),
        },
        &|machine: &mut Machine<'_>| {
            let above = Path::new(&path).ancestors().skip(1).take_while(|folder| folder.starts_with(ROOT));
            machine.state.shell.folders = above.map(|folder| folder.to_string_lossy().into()).collect();
            let argument =
                |number| machine.unknown(&format!("${number}"), &format!("argument {number}"), Kind::Argument);
            let arguments = [path.clone()].into_iter().chain((1..=UNKNOWN_ARGUMENTS).map(argument)).collect();
            machine.start(file.source.text(), Some(Line::first(&file.source)), arguments);
        },
    );
}

/// Drops what a better reading of the same command, or a surer deployment of the same files, makes needless.
fn most_telling(all: Vec<(Entry, Found)>) -> Vec<Found> {
    let rank = |(entry, found): &(Entry, Found)| {
        let is_own = entry.line.source.path() == found.deployment.step.place.path.as_deref();
        let is_followed = !matches!(found.deployment.recipe, Recipe::Nothing(_));
        (found.declaration.is_some() || !is_followed, entry.is_started_by_hand, entry.is_started_by_hand && is_own)
    };
    let mut best = rustc_hash::FxHashMap::default();
    let mut surest = rustc_hash::FxHashMap::default();
    let doubt = |found: &Found| (found.is_only_written, found.is_unlikely);
    for pair in &all {
        let known = best.entry(address(&pair.1)).or_insert(rank(pair));
        *known = rank(pair).min(*known);
        let known = surest.entry(pair.1.deployment.recipe.location()).or_insert(doubt(&pair.1));
        *known = doubt(&pair.1).min(*known);
    }
    let (mut seen, mut kept) = (FxHashSet::default(), Vec::new());
    for pair @ (_, found) in &all {
        let Deployment { recipe, namespace, applier, prepared, rewrites, remarks, .. } = &found.deployment;
        let place = recipe.location().is_none().then(|| (address(found), &remarks.gaps));
        let likeness = std::hash::BuildHasher::hash_one(
            &rustc_hash::FxBuildHasher,
            (recipe, namespace, applier, prepared, rewrites, place),
        );
        let is_best =
            best[&address(found)] == rank(pair) || (!remarks.problems.is_empty() && !pair.0.is_started_by_hand);
        if is_best && surest[&recipe.location()] == doubt(found) && seen.insert(likeness) {
            kept.push(found.clone());
        }
    }
    kept
}

/// `None` unless it is a pipeline, a Makefile, a script or a package.json.
fn read_file(survey: &Survey<'_>, path: &Path) -> Option<StepFile> {
    let is_named = has_extension(path, &["sh", "bash", "mk"])
        || path.file_stem().is_some_and(|it| it == "Jenkinsfile")
        || path.ends_with("package.json");
    let is_pipeline = has_extension(path, &["yaml", "yml"]);
    if !is_named && !is_pipeline && path.extension().is_some() {
        return None;
    }
    let name = relative(path, survey.repository.root());
    if (is_pipeline && !pipelines::is_pipeline(&name)) || survey.repository.files.size(path) > MAX_SCRIPT_BYTES {
        return None;
    }
    let file = StepFile { name, source: survey.repository.read(path).ok()? };
    let is_known = is_makefile(workspace::file_name(&file.name)) || pipelines::is_pipeline(&file.name);
    (is_known || file.is_shell() || path.ends_with("package.json")).then_some(file)
}
