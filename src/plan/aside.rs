//! Counts what seems not to be meant for a cluster, once it is known that none deploys it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use crate::common::model::{Apart, Gap, PassedOver, Recipe, ScopeKey, Standing, Target};
use crate::render::Renderer;
use crate::render::kustomize::kustomization_in;

const MAX_FORGOTTEN: usize = 2;

pub fn set_aside(targets: &mut Vec<Arc<Target>>, skipped: &mut Vec<(PathBuf, PassedOver)>, renderer: &Renderer) {
    hand_on_warnings(targets, skipped, renderer);
    for target in targets.iter_mut() {
        let Standing::Apart(apart) = target.standing else { continue };
        let (reason, what, remedy) = match apart {
            Apart::Unlisted => (
                PassedOver::Unlisted.reason(),
                "files that no kustomization lists",
                "add the file to `resources`, or check it alone with `kubevet FILE`",
            ),
            Apart::PartOfObject => (
                "a part of an object",
                "files that have only some of apiVersion, kind and metadata",
                "run `kubevet FILE` to see what is missing, or exclude the file",
            ),
            Apart::ToolFile => {
                ("another tool's file", "other tools' files", "to check such a file, run `kubevet FILE`")
            }
            Apart::TestData => ("test data", "test data", "to check test data, run `kubevet FOLDER`"),
        };
        let target = Arc::make_mut(target);
        if apart != Apart::Unlisted {
            target.remarks.problems.clear();
        }
        (target.reason, target.recipe) = (reason.into(), Recipe::Nothing(target.recipe.kind()));
        target.remarks.notes.clear();
        target.remarks.gaps = Vec::from_iter(target.remarks.problems.is_empty().then(|| Gap::new(what, remedy)));
    }
}

/// The warning of a file that its kustomization forgets goes to the targets that build that kustomization.
/// A file whose warning no target takes is counted.
fn hand_on_warnings(targets: &mut Vec<Arc<Target>>, skipped: &mut Vec<(PathBuf, PassedOver)>, renderer: &Renderer) {
    let mut forgotten = BTreeMap::<PathBuf, Vec<_>>::new();
    for target in targets.iter_mut().filter(|it| it.standing == Standing::Apart(Apart::Unlisted)) {
        if !target.remarks.problems.is_empty()
            && let Some(file) = target.recipe.location().map(PathBuf::from)
            && let Some(list) = file.parent().and_then(|folder| kustomization_in(folder, &target.repository.files))
        {
            let problems = std::mem::take(&mut Arc::make_mut(target).remarks.problems);
            forgotten.entry(list).or_default().extend(problems.into_iter().map(|problem| (file.clone(), problem)));
        }
    }
    // A folder with many such files is where they are kept for later, or for other uses.
    forgotten.retain(|_, problems| problems.len() <= MAX_FORGOTTEN);
    if forgotten.is_empty() {
        return;
    }
    let mut taken = BTreeSet::new();
    for target in targets.iter_mut().filter(|target| target.standing.must_render()) {
        let Recipe::Kustomize(build) = &target.recipe else { continue };
        // A cluster runs without the file already, so only one that the build asks for is likely to be missed.
        let is_in_use = matches!(target.standing, Standing::Deployed | Standing::Sibling)
            || matches!(target.scope, ScopeKey::Cluster(_));
        let inputs = renderer.kustomizations.inputs(target, build);
        for (file, problem) in inputs.folders.values().filter_map(|list| forgotten.get(list)).flatten() {
            if problem.fault.is_omission || !is_in_use {
                Arc::make_mut(target).remarks.problems.push(problem.clone());
                taken.insert(file.as_path());
            }
        }
    }
    targets.retain(|target| {
        target.standing != Standing::Apart(Apart::Unlisted)
            || !target.recipe.location().is_some_and(|file| taken.contains(file))
    });
    skipped.extend(taken.into_iter().map(|file| (file.to_owned(), PassedOver::Unlisted)));
    skipped.sort();
}
