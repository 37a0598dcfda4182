//! Counts what seems not to be meant for a cluster, once it is known that none deploys it.

use std::path::Path;

use crate::model::{Gap, Plan, Purpose, Recipe, Target};
use crate::render::Renderer;

pub fn set_aside(plan: &mut Plan, renderer: &Renderer) {
    for position in 0..plan.targets().len() {
        if plan.targets()[position].purpose() == Purpose::Unknown {
            continue;
        }
        let target = plan.target_mut(position);
        let (reason, gap) = match target.purpose() {
            Purpose::Unlisted => (
                "a file that no kustomization names",
                Gap::new(
                    "files that no kustomization names",
                    "list the file under `resources`, or name it to check it alone",
                ),
            ),
            Purpose::Doubtful => (
                "a part of an object",
                Gap::new(
                    "files with only a part of an object's head",
                    "name the file to see what it lacks, or exclude it",
                ),
            ),
            Purpose::ToolFile => ("another tool's file", Gap::of_other_tool()),
            Purpose::TestData if !is_cluster_template(target, renderer) => ("test data", Gap::of_other_tool()),
            _ => {
                target.completeness.is_fragment = true;
                target.remarks.problems.clear();
                continue;
            }
        };
        if target.purpose() != Purpose::Unlisted {
            target.remarks.problems.clear();
        }
        target.reason = reason.into();
        (target.recipe, target.remarks.gaps, target.remarks.notes) =
            (Recipe::Nothing(target.recipe.kind()), vec![gap], Vec::new());
    }
}

/// The end-to-end tests of a Cluster API provider deploy these.
fn is_cluster_template(target: &Target, renderer: &Renderer) -> bool {
    let has_variable = |input: &Path| target.repository.read(input).is_ok_and(|source| source.text().contains("${"));
    target.undeployed.as_ref().is_some_and(|it| it.scripts.are_for_clusterctl())
        && renderer.inputs(target).iter().map(|input| input.as_path()).any(has_variable)
}
