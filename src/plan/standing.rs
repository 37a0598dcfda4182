//! Decides how each target that only a search has found is judged, once it is known what the repository deploys.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::steps::Steps;
use crate::common::model::{Doubt, Doubts, Helm, Recipe, ScopeKey, Standing, Target, Unknown};
use crate::render::hologit;

/// `shared` are the doubts that a file raises about the whole repository.
pub fn decide(targets: &mut [Arc<Target>], steps: &Steps, shared: &Doubts) {
    // For each folder that holds an overlay which a controller deploys, whether the controller changes what it builds.
    let mut overlay_folders = FxHashMap::<PathBuf, bool>::default();
    for target in targets.iter().filter(|target| target.owner.is_some() && target.standing == Standing::Deployed) {
        if let Recipe::Kustomize(build) = &target.recipe {
            let is_changed =
                target.substitution.is_some() || build.overlay.as_ref().is_some_and(|it| !it.fields.is_empty());
            *overlay_folders.entry(build.folder.with_file_name("")).or_default() |= is_changed;
        }
    }
    let has_controller = targets.iter().any(|target| target.owner.is_some() && target.standing == Standing::Deployed);
    for target in targets {
        if target.standing == Standing::Found {
            let (standing, doubt) = match &target.recipe {
                Recipe::Helm(release) => of_chart(release, target, steps),
                // A step may apply the first objects of a cluster in a way that is not understood.
                _ if matches!(target.scope, ScopeKey::Cluster(_)) => {
                    (Standing::Found, steps.any.then(|| Doubt::not_deployed(Unknown::Templating)))
                }
                Recipe::Kustomize(build)
                    if let Some(&is_changed) = overlay_folders.get(&build.folder.with_file_name("")) =>
                {
                    let cause = "no cluster deploys it, so it lacks what the overlays beside it get";
                    (Standing::Sibling, is_changed.then(|| Doubt::new(Unknown::LaterSteps, cause)))
                }
                _ if has_controller || steps.any => {
                    (Standing::Leftover, Some(Doubt::not_deployed(Unknown::LaterSteps)))
                }
                _ => (Standing::Found, None),
            };
            let target = Arc::make_mut(target);
            target.standing = standing;
            target.doubts.extend(doubt);
        }
        let applies = |doubt: &&Doubt| {
            matches!(doubt.unknown, Unknown::NginxValidation | Unknown::OptionalApis | Unknown::NodePorts(..))
                || (doubt.unknown == Unknown::VaultPaths && !target.is_applied_by_flux())
                || (target.owner.is_none() && target.standing != Standing::Named)
        };
        let doubts: Vec<_> = shared.iter().filter(applies).cloned().collect();
        if !doubts.is_empty() {
            Arc::make_mut(target).doubts.extend(doubts);
        }
    }
}

fn of_chart(release: &Helm, target: &Target, steps: &Steps) -> (Standing, Option<Doubt>) {
    let lacks_values = |cause: &str| Some(Doubt::new(Unknown::Values, cause));
    let is_for_tests = release.has_test_values();
    if steps.charts.contains(&release.chart) && release.values_files().next().is_some() && !is_for_tests {
        return (Standing::Sibling, lacks_values("the chart's deploy step gives more values"));
    }
    let doubt = if release.has_installations() {
        lacks_values("the chart is installed with one of its values files")
    } else if let Some(program) = values_program(&release.chart, target) {
        lacks_values(&format!("a tool makes the chart's values from {program}"))
    } else if is_for_tests {
        None
    } else if hologit::gives_values(&release.chart, &target.repository) {
        lacks_values("hologit gives the chart more values")
    } else {
        steps.unread_release.clone().map(|place| Doubt::of_unread_release().at(place))
    };
    (Standing::Published, doubt)
}

/// The name of a file such as `values.jsonnet` or `values.yaml.j2`.
fn values_program(chart: &Path, target: &Target) -> Option<String> {
    let entries = target.repository.entries(chart).ok()?;
    let mut names = entries.iter().filter_map(|(path, _)| path.file_name()?.to_str());
    let is_data = |name: &str| [".yaml", ".yml", ".json", ".md"].iter().any(|end| name.ends_with(end));
    names.find(|name| name.starts_with("values.") && !is_data(name)).map(String::from)
}
