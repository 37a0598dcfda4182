//! From paths to the plan: every target, and what deploys it. `discover` searches the folders, and `deployers` reads
//! how the repository deploys them.
//!
//! May use: `text`, `common`, `kubernetes`, `render`, `checks`.

mod aside;
mod capabilities;
pub mod deployers;
pub mod discover;
pub mod image_builds;
mod standing;
mod steps;

use std::path::PathBuf;

use crate::common::model::{Fatal, Plan};
use crate::render::Renderer;
use deployers::gitops;
pub use deployers::gitops::Skipping;

/// Renders the targets that may hold Flux or Argo CD objects, since those say what else is deployed.
pub fn make(paths: &[PathBuf], renderer: &Renderer) -> Result<Plan, Fatal> {
    make_without(paths, renderer, &Skipping::new(&|_| false))
}

/// The same plan, but for some HelmReleases.
pub fn make_without(paths: &[PathBuf], renderer: &Renderer, skipping: &Skipping<'_>) -> Result<Plan, Fatal> {
    let excludes = &discover::Excludes::new(renderer.settings())?;
    let (found, surveyed) =
        rayon::join(|| discover::discover(paths, &renderer.kustomizations), || steps::read(paths, excludes, renderer));
    let mut found = found?;
    let mut skipped = std::mem::take(&mut found.skipped);
    let doubts = std::mem::take(&mut found.doubts);
    let mut steps = steps::follow(surveyed, &mut found, excludes, renderer);
    let (mut targets, mut waits) = gitops::follow(found, renderer, skipping)?;
    waits.append(&mut steps.waits);
    standing::decide(&mut targets, &steps, &doubts);
    aside::set_aside(&mut targets, &mut skipped, renderer);
    let targets = capabilities::with_known_apis(capabilities::with_fitting_versions(targets, renderer), renderer);
    Ok(Plan::new(targets, &waits, skipped))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::config::{DEFAULT_TIMEOUT, Settings};
    use crate::common::model::{ScopeKey, Target};

    const ACCOUNT: &str = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}";

    fn kustomization(name: &str, depends_on: &str) -> String {
        format!(
            "
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: {name}, namespace: flux-system}}
spec:
  sourceRef: {{kind: GitRepository, name: flux-system}}
  path: ./{name}
  dependsOn: [{depends_on}]
---
"
        )
    }

    fn plan_of(files: &[(&str, &str)]) -> Plan {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = folder.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let settings = Settings { kubernetes_minor: 34, timeout: DEFAULT_TIMEOUT, ..Settings::default() };
        make(&[folder.path().into()], &Renderer::new(settings)).unwrap()
    }

    /// Each target by the name of the object that deploys it.
    fn names<'a>(targets: impl IntoIterator<Item = &'a Target>) -> Vec<&'a str> {
        targets.into_iter().map(|target| target.owner.as_ref().map_or("entry", |owner| owner.object.name())).collect()
    }

    #[test]
    fn a_target_comes_after_its_owner_and_what_it_waits_for() {
        let cluster = kustomization("apps", "{name: base}") + &kustomization("base", "");
        let plan = plan_of(&[
            ("clusters/prod/all.yaml", &cluster),
            ("apps/shop.yaml", &kustomization("shop", "{name: base}")),
            ("base/a.yaml", ACCOUNT),
            ("shop/a.yaml", ACCOUNT),
        ]);
        let ordered = plan.in_order();
        assert_eq!(names(ordered.iter().copied()), ["entry", "base", "apps", "shop"]);
        assert_eq!(names(plan.awaited_by(ordered[3])), ["base"]);
        assert_eq!(ordered[3].owner.as_ref().unwrap().target.id, ordered[2].id);
        assert!(ordered.iter().all(|target| target.scope == ScopeKey::Cluster("clusters/prod".into())));
    }

    #[test]
    fn a_circle_of_waits_is_a_problem_and_loses_no_target() {
        let cluster = kustomization("a", "{name: b}") + &kustomization("b", "{name: a}");
        let plan = plan_of(&[("clusters/prod/all.yaml", &cluster), ("a/a.yaml", ACCOUNT), ("b/a.yaml", ACCOUNT)]);
        assert_eq!(plan.in_order().len(), 3);
        assert!(plan.targets().iter().any(|target| !target.remarks.problems.is_empty()));
    }

    #[test]
    fn a_folder_is_planned_once_for_each_cluster_and_not_by_itself() {
        let apps = kustomization("apps", "");
        let plan = plan_of(&[
            ("clusters/prod/apps.yaml", &apps),
            ("clusters/test/apps.yaml", &apps),
            ("apps/a.yaml", ACCOUNT),
            ("other/a.yaml", ACCOUNT),
        ]);
        let in_clusters = plan.targets().iter().filter(|target| matches!(target.scope, ScopeKey::Cluster(_)));
        assert_eq!(names(in_clusters.map(|target| &**target)), ["entry", "apps", "entry", "apps"]);
        assert_eq!(plan.targets().len(), 5);
    }
}
