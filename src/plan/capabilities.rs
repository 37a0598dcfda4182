//! What helm is told of a cluster that the user has not described: a version that the chart supports, and the known APIs.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use semver::Version;

use crate::common::model::{Helm, Recipe, Target, group_of};
use crate::render::Renderer;
use crate::text::syntax::versions;

/// No release of Kubernetes has had more patch versions.
const LAST_PATCH: u64 = 20;

fn release_of(target: &Target) -> Option<&Helm> {
    if let Recipe::Helm(release) = &target.recipe { Some(release) } else { None }
}

/// Gives each chart the newest version within its `kubeVersion`. Of a chosen version, only the patch number is free.
pub fn with_fitting_versions(targets: Vec<Arc<Target>>, renderer: &Renderer) -> Vec<Arc<Target>> {
    let fitting = |target: &Target| {
        let release = release_of(target).filter(|release| release.capabilities.kube_version.is_none())?;
        let range = renderer.charts.kube_version(&release.chart, &target.repository);
        let settings = renderer.settings().of(target);
        let minors = [settings].into_iter().chain(&settings.older).map(|settings| settings.kubernetes_minor);
        let mut all = minors.flat_map(|minor| (0..=LAST_PATCH).map(move |patch| (minor, patch)));
        let admits = |(minor, patch): &(u8, u64)| versions::admits(&range, &Version::new(1, (*minor).into(), *patch));
        all.find(|version| admits(version) == Some(true)).filter(|found| *found != (settings.kubernetes_minor, 0))
    };
    let fit = |target: Arc<Target>| {
        let Some((minor, patch)) = fitting(&target) else { return target };
        let mut fitted = Target { kubernetes_minor: Some(minor), ..Target::clone(&target) };
        fitted
            .remarks
            .notes
            .push(format!("it is checked for Kubernetes 1.{minor}.{patch}, to stay within its kubeVersion"));
        if let Recipe::Helm(release) = &mut fitted.recipe {
            release.capabilities.kube_version = Some(format!("1.{minor}.{patch}"));
        }
        Arc::new(fitted)
    };
    targets.into_par_iter().map(fit).collect()
}

/// A chart hears of the CRDs in its `crds` folder, which helm installs first, and of those of `--crds`. One that is in
/// no cluster hears of those of all other targets too. It hears only of the groups that its templates mention.
pub fn with_known_apis(mut targets: Vec<Arc<Target>>, renderer: &Renderer) -> Vec<Arc<Target>> {
    let groups_of = |target: &Target| {
        let release = release_of(target).filter(|release| !release.capabilities.are_all)?;
        Some(renderer.charts.api_groups(&release.chart, &target.repository)).filter(|groups| !groups.is_empty())
    };
    let asked: Vec<_> = targets.par_iter().map(|target| groups_of(target)).collect();
    let is_in_no_cluster =
        |target: &Target| target.owner.is_none() && !renderer.settings().of(target).cluster.is_some();
    let open = targets.iter().zip(&asked).filter(|(target, _)| is_in_no_cluster(target));
    let wanted: BTreeSet<_> = open.flat_map(|(_, groups)| groups.iter().flat_map(|groups| groups.iter())).collect();
    let definers = if wanted.is_empty() { &[][..] } else { &targets[..] };
    let apis_of = |it: &Arc<Target>| {
        (it.recipe.location().map(Box::<Path>::from), renderer.defined_apis(it, &renderer.inputs(it), &wanted))
    };
    let defined = renderer.map_targets(definers, |target| target, apis_of);

    for (target, groups) in targets.iter_mut().zip(&asked) {
        let (Some(groups), Some(release)) = (groups, release_of(target)) else { continue };
        let mut apis = BTreeSet::from_iter(renderer.toolbox.supplied_api_versions().iter().cloned());
        // Argo CD renders a chart before it applies any of it.
        if !release.skip_crds && !target.is_synced_by_argo() {
            apis.extend(renderer.charts.installed_apis(&release.chart, &target.repository));
        }
        if is_in_no_cluster(target) {
            let of_others = defined.iter().filter(|(location, _)| location.as_deref() != Some(&release.chart));
            apis.extend(of_others.flat_map(|(_, apis)| apis).cloned());
        }
        apis.retain(|api| groups.contains(group_of(api)) && !release.capabilities.api_versions.contains(api));
        if !apis.is_empty() {
            *target = Arc::new(target.told_of(apis));
        }
    }
    targets
}
