//! Counts what seems not to be meant for a cluster, once it is known that none deploys it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::common::model::{Gap, PassedOver, Purpose, Recipe, ScopeKey, Target};
use crate::render::Renderer;
use crate::render::kustomize::kustomization_in;

pub fn set_aside(targets: &mut Vec<Arc<Target>>, skipped: &mut Vec<(PathBuf, PassedOver)>, renderer: &Renderer) {
    hand_on_warnings(targets, skipped, renderer);
    for target in targets.iter_mut().filter(|target| is_chart_for_argo(target)).map(Arc::make_mut) {
        target.completeness.lacks_values = true;
        target.remarks.notes.push("its Application is not here, so its faults are warnings".into());
    }
    for target in targets.iter_mut().filter(|target| target.purpose() != Purpose::Unknown).map(Arc::make_mut) {
        if target.purpose() != Purpose::Unlisted {
            target.remarks.problems.clear();
        }
        let (reason, gap) = match target.purpose() {
            Purpose::Unlisted => {
                let remedy = "list the file under `resources`, or name it to check it alone";
                (PassedOver::Unlisted.reason(), Gap::new("files that no kustomization names", remedy))
            }
            Purpose::Doubtful => {
                let remedy = "name the file to see what it lacks, or exclude it";
                ("a part of an object", Gap::new("files with only a part of an object's head", remedy))
            }
            Purpose::Archive => ("archived", Gap::new("files in an archive folder", "name the folder to check it")),
            Purpose::ToolFile => ("another tool's file", Gap::of_other_tool()),
            Purpose::TestData if !is_cluster_template(target, renderer) => ("test data", Gap::of_other_tool()),
            _ => {
                target.completeness.is_fragment = true;
                continue;
            }
        };
        (target.reason, target.recipe) = (reason.into(), Recipe::Nothing(target.recipe.kind()));
        target.remarks.notes.clear();
        target.remarks.gaps = Vec::from_iter(target.remarks.problems.is_empty().then_some(gap));
    }
}

/// A chart in a folder such as `argocd-apps` gets values from an Application, and is not installed as helm would.
fn is_chart_for_argo(target: &Target) -> bool {
    let Recipe::Helm(release) = &target.recipe else { return false };
    let above = release.chart.parent().and_then(|folder| folder.strip_prefix(target.repository.root()).ok());
    let mut names = above.into_iter().flatten().map(|name| name.to_string_lossy().to_lowercase().replace('-', ""));
    target.undeployed.is_some()
        && !matches!(target.scope, ScopeKey::Cluster(_))
        && names.any(|name| name.starts_with("argocd"))
}

/// The warning of a file that its kustomization forgets goes to the targets that build that kustomization.
fn hand_on_warnings(targets: &mut Vec<Arc<Target>>, skipped: &mut Vec<(PathBuf, PassedOver)>, renderer: &Renderer) {
    let list_of = |target: &Target| {
        let is_forgotten = target.purpose() == Purpose::Unlisted && !target.remarks.problems.is_empty();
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
    for target in targets.iter_mut().filter(|target| target.purpose() == Purpose::Unknown) {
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

/// The end-to-end tests of a Cluster API provider deploy these.
fn is_cluster_template(target: &Target, renderer: &Renderer) -> bool {
    let has_variable = |input: &Path| target.repository.read(input).is_ok_and(|source| source.text().contains("${"));
    target.undeployed.as_ref().is_some_and(|it| it.scripts.are_for_clusterctl())
        && renderer.inputs(target).iter().any(|input| has_variable(input))
}
