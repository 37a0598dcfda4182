//! Chooses which deployers to follow next.
//!
//! A deployer reads sources, ConfigMaps and Secrets that another deployer may bring. One that is
//! followed too early is rendered without them.

use rustc_hash::FxHashSet;

use super::deployer::{Deployer, DeployerKind};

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

#[derive(Default)]
pub struct Needs {
    /// How many objects it still lacks.
    pub missing: usize,
    /// It deploys the entry point.
    pub is_root: bool,
    pub needs_clusters: bool,
}

/// Whether each deployer of the queue is in the next wave.
/// A wave is never empty, since what is lacking may not be in the repository at all.
pub fn next_wave(queue: &[Deployer], needs: &[Needs]) -> Vec<bool> {
    let queued: FxHashSet<_> = queue.iter().map(Deployer::label).collect();
    let mut turns = Vec::new();
    for (deployer, &Needs { missing, is_root, needs_clusters }) in queue.iter().zip(needs) {
        if is_root {
            turns.push(Turn::Root);
        } else if needs_clusters {
            turns.push(Turn::Last);
        } else if missing == 0 {
            turns.push(Turn::Ready);
        } else {
            let depends_on_queued = deployer.dependencies().iter().any(|(label, _)| queued.contains(label));
            let is_release = deployer.kind == DeployerKind::HelmRelease;
            turns.push(Turn::Lacking { is_release, depends_on_queued, missing });
        }
    }
    let first = turns.iter().min();
    turns.iter().map(|turn| Some(turn) == first).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Object;
    use crate::source::Source;

    fn deployer(kind: &str, name: &str, depends_on: &str) -> Deployer {
        let group = if kind == "HelmRelease" { "helm" } else { "kustomize" };
        let text = format!(
            "{{apiVersion: {group}.toolkit.fluxcd.io/v1, kind: {kind}, metadata: {{name: {name}}}, \
            spec: {{dependsOn: [{{name: {depends_on}}}]}}}}"
        );
        let object = Object::read_all(&Source::generated(text)).remove(0);
        Deployer { kind: DeployerKind::of(&object).unwrap(), object, namespace: "flux-system".into(), holder: 0 }
    }

    fn lacking<const N: usize>(counts: [usize; N]) -> [Needs; N] {
        counts.map(|missing| Needs { missing, ..Needs::default() })
    }

    #[test]
    fn all_that_lack_nothing_go_first_whatever_they_depend_on() {
        let queue = [
            deployer("Kustomization", "a", "x"),
            deployer("Kustomization", "b", "a"),
            deployer("HelmRelease", "c", "x"),
        ];
        assert_eq!(next_wave(&queue, &lacking([1, 0, 0])), [false, true, true]);
    }

    #[test]
    fn a_release_that_lacks_something_goes_after_every_kustomization() {
        let queue = [deployer("HelmRelease", "a", "x"), deployer("Kustomization", "b", "x")];
        assert_eq!(next_wave(&queue, &lacking([1, 3])), [false, true]);
    }

    #[test]
    fn what_is_depended_on_goes_first_though_it_lacks_more() {
        let queue = [deployer("Kustomization", "apps", "base"), deployer("Kustomization", "base", "x")];
        assert_eq!(next_wave(&queue, &lacking([1, 2])), [false, true]);
    }

    #[test]
    fn a_circle_does_not_stop_the_queue() {
        let queue = [deployer("Kustomization", "a", "b"), deployer("Kustomization", "b", "a")];
        assert_eq!(next_wave(&queue, &lacking([2, 1])), [false, true]);
        assert_eq!(next_wave(&queue, &lacking([1, 1])), [true, true]);
    }
}
