//! Chooses which deployers to follow next.
//!
//! A deployer reads sources, ConfigMaps and Secrets that another deployer may bring. One that is
//! followed too early is rendered without them.

use rustc_hash::FxHashSet;

use super::argo;
use super::deployer::{Deployer, DeployerKind};
use super::inventory::Reference;

/// What sorts first is followed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Root,
    Ready,
    /// It lacks objects. The fields compare in this order, and `false` comes before `true`.
    Lacking {
        /// A Kustomization often brings what a release lacks, and seldom the reverse.
        is_release: bool,
        /// What it depends on may bring them.
        depends_on_queued: bool,
        missing: usize,
    },
    /// Any other deployer may still bring the Secret of a cluster.
    Last,
}

/// A deployer that has not been followed yet, with what each wave asks about it.
pub struct Queued {
    pub deployer: Deployer,
    /// The objects that it still lacks.
    pub missing: Vec<Reference>,
    /// It seems to deploy the entry point that it is in.
    pub deploys_entry: bool,
    needs_clusters: bool,
    label: String,
    dependencies: Vec<String>,
}

impl Queued {
    pub fn new(deployer: Deployer, missing: Vec<Reference>, deploys_entry: bool) -> Self {
        let dependencies = deployer.dependencies().into_iter().map(|(label, _)| label).collect();
        let (label, needs_clusters) = (deployer.label(), argo::needs_clusters(&deployer));
        Self { deployer, missing, deploys_entry, needs_clusters, label, dependencies }
    }
}

/// Whether each deployer of the queue is in the next wave.
/// A wave is never empty, since what is lacking may not be in the repository at all.
pub fn next_wave(queue: &[Queued]) -> Vec<bool> {
    let queued: FxHashSet<_> = queue.iter().map(|it| &it.label).collect();
    let mut turns = Vec::new();
    for Queued { deployer, missing, deploys_entry, needs_clusters, dependencies, .. } in queue {
        if *deploys_entry && missing.iter().all(|it| matches!(&*it.kind, "ConfigMap" | "Secret")) {
            turns.push(Turn::Root);
        } else if *needs_clusters {
            turns.push(Turn::Last);
        } else if missing.is_empty() {
            turns.push(Turn::Ready);
        } else {
            let depends_on_queued = dependencies.iter().any(|label| queued.contains(label));
            let is_release = deployer.kind == DeployerKind::HelmRelease;
            turns.push(Turn::Lacking { is_release, depends_on_queued, missing: missing.len() });
        }
    }
    let first = turns.iter().min();
    turns.iter().map(|turn| Some(turn) == first).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::model::Object;
    use crate::text::source::Source;

    fn deployer(kind: &str, name: &str, depends_on: &str) -> Deployer {
        let group = if kind == "HelmRelease" { "helm" } else { "kustomize" };
        let text = format!(
            "{{apiVersion: {group}.toolkit.fluxcd.io/v1, kind: {kind}, metadata: {{name: {name}}}, \
            spec: {{dependsOn: [{{name: {depends_on}}}]}}}}"
        );
        let object = Object::read_all(&Source::generated(text)).remove(0);
        Deployer { kind: DeployerKind::of(&object).unwrap(), object, namespace: "flux-system".into(), holder: 0 }
    }

    fn lacking(deployers: &[Deployer], counts: &[usize]) -> Vec<Queued> {
        let absent = Reference { kind: "Secret".into(), namespace: "a".into(), name: "a".into() };
        let queued = deployers
            .iter()
            .zip(counts)
            .map(|(it, &count)| Queued::new(it.clone(), vec![absent.clone(); count], false));
        queued.collect()
    }

    #[test]
    fn all_that_lack_nothing_go_first_whatever_they_depend_on() {
        let queue = [
            deployer("Kustomization", "a", "x"),
            deployer("Kustomization", "b", "a"),
            deployer("HelmRelease", "c", "x"),
        ];
        assert_eq!(next_wave(&lacking(&queue, &[1, 0, 0])), [false, true, true]);
    }

    #[test]
    fn a_release_that_lacks_something_goes_after_every_kustomization() {
        let queue = [deployer("HelmRelease", "a", "x"), deployer("Kustomization", "b", "x")];
        assert_eq!(next_wave(&lacking(&queue, &[1, 3])), [false, true]);
    }

    #[test]
    fn what_is_depended_on_goes_first_though_it_lacks_more() {
        let queue = [deployer("Kustomization", "apps", "base"), deployer("Kustomization", "base", "x")];
        assert_eq!(next_wave(&lacking(&queue, &[1, 2])), [false, true]);
    }

    #[test]
    fn a_circle_does_not_stop_the_queue() {
        let queue = [deployer("Kustomization", "a", "b"), deployer("Kustomization", "b", "a")];
        assert_eq!(next_wave(&lacking(&queue, &[2, 1])), [false, true]);
        assert_eq!(next_wave(&lacking(&queue, &[1, 1])), [true, true]);
    }
}
