//! Which builds a shard need not render in the clusters of other shards.
//!
//! What any cluster deploys decides how the rest of the repository is checked, so every shard follows every cluster.
//! But a HelmRelease whose chart kubevet cannot get deploys nothing that is known, and matters only in its own cluster.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use super::deployer::DeployerKind;
use super::scan::{self, Scan};
use crate::common::model::{Recipe, ScopeKey, Target};

/// With one of these, a build may deploy to another cluster, or give a source or a chart to something else.
const FAR_REACHING: &[&str] = &["kubeConfig", "extensions.fluxcd.io", "fluxcd.controlplane.io", "helmCharts"];
/// With one of these, a HelmRelease may take its chart from the repository.
const LOCAL_SOURCES: &[&str] = &["GitRepository", "HelmChart", "ExternalArtifact", "Bucket"];

/// The scopes whose HelmReleases may be left out of the plan.
pub struct Skipping<'a> {
    is_of_other_shard: &'a (dyn Fn(&ScopeKey) -> bool + Sync),
    has_charts: AtomicBool,
    has_skipped: AtomicBool,
}

impl<'a> Skipping<'a> {
    /// The caller must be sure that the run gets no chart from outside the repository.
    pub fn new(is_of_other_shard: &'a (dyn Fn(&ScopeKey) -> bool + Sync)) -> Self {
        Self { is_of_other_shard, has_charts: AtomicBool::new(false), has_skipped: AtomicBool::new(false) }
    }

    pub fn has_skipped(&self) -> bool {
        self.has_skipped.load(Ordering::Relaxed)
    }

    pub(super) fn note_charts(&self, found: &[Target]) {
        self.has_charts.fetch_or(found.iter().any(|it| matches!(it.recipe, Recipe::Helm(_))), Ordering::Relaxed);
    }

    /// Whether planning can do without the render of a deployed target.
    pub(super) fn skips(&self, target: &Target, inputs: &[PathBuf], scan: &Scan) -> bool {
        let (Some(owner), Recipe::Kustomize(_)) = (&target.owner, &target.recipe) else { return false };
        if !(self.is_of_other_shard)(&target.scope) {
            return false;
        }
        let local_sources = if self.has_charts.load(Ordering::Relaxed) { LOCAL_SOURCES } else { &[] };
        let reaches_far = |text: &str| FAR_REACHING.iter().chain(local_sources).any(|word| text.contains(word));
        let spec = owner.object.root().get("spec").into_iter().flat_map(|spec| spec.entries());
        let mut edits = spec.filter(|(key, _)| *key != "sourceRef").map(|(_, value)| value.to_json().to_string());
        let is_skipped = scan.among(inputs).next().is_some()
            && scan.among(inputs).all(|file| {
                file.deployers.iter().all(|(kind, ..)| *kind == DeployerKind::HelmRelease)
                    && file.given.iter().all(|object| object.kind() == "HelmRepository")
            })
            && !edits.any(|text| reaches_far(&text))
            && !scan::any_input(inputs, &target.repository, reaches_far);
        if is_skipped {
            log::debug!("{}: not rendered in planning, since its HelmReleases are for another shard", target.name);
            self.has_skipped.store(true, Ordering::Relaxed);
        }
        is_skipped
    }
}
