//! Counts what seems not to be meant for a cluster, once it is known that none deploys it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::common::model::{Apart, Gap, PassedOver, Recipe, Standing, Target};
use crate::render::Renderer;
use crate::render::kustomize::kustomization_in;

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
fn hand_on_warnings(targets: &mut Vec<Arc<Target>>, skipped: &mut Vec<(PathBuf, PassedOver)>, renderer: &Renderer) {
    let list_of = |target: &Target| {
        let is_forgotten = target.standing == Standing::Apart(Apart::Unlisted) && !target.remarks.problems.is_empty();
        kustomization_in(target.recipe.location().filter(|_| is_forgotten)?.parent()?, &target.repository.files)
    };
    let mut forgotten = BTreeMap::<PathBuf, (Vec<_>, bool)>::new();
    for target in targets.iter() {
        if let Some(list) = list_of(target) {
            forgotten.entry(list).or_default().0.extend_from_slice(&target.remarks.problems);
        }
    }
    if forgotten.is_empty() {
        return;
    }
    for target in targets.iter_mut().filter(|target| !matches!(target.standing, Standing::Apart(_))) {
        let Recipe::Kustomize(build) = &target.recipe else { continue };
        for list in renderer.kustomizations.inputs(target, build).folders.values() {
            if let Some((problems, is_taken)) = forgotten.get_mut(list) {
                Arc::make_mut(target).remarks.problems.extend_from_slice(problems);
                *is_taken = true;
            }
        }
    }
    let taken = targets.extract_if(.., |target| list_of(target).is_some_and(|list| forgotten[&list].1));
    skipped.extend(taken.filter_map(|target| Some((target.recipe.location()?.to_owned(), PassedOver::Unlisted))));
    skipped.sort();
}
