//! When an object is applied within its target.

use crate::common::model::{ARGO_HOOK, ARGO_WAVE, HELM_HOOK, Object, Recipe, Target};
use crate::text::yaml::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Applier {
    /// Someone, or Flux's helm-controller.
    Helm,
    ArgoCd,
    /// Flux's kustomize-controller.
    Flux,
    Kubectl,
}

impl Applier {
    pub fn of(target: &Target) -> Self {
        match (&target.owner, &target.recipe) {
            _ if target.is_synced_by_argo() => Self::ArgoCd,
            (_, Recipe::Helm(_)) => Self::Helm,
            (Some(_), _) => Self::Flux,
            (None, _) => Self::Kubectl,
        }
    }
}

/// Whether Flux calls a target ready only once this workload is.
pub fn waits_for(target: &Target, workload: &Object) -> bool {
    let Some(spec) = target.owner.as_ref().and_then(|owner| owner.object.root().get("spec")) else { return false };
    let is_on = |path: &[&str]| spec.dig(path).and_then(Node::as_bool) == Some(true);
    let kind = workload.kind();
    let is_checked = |check: Node<'_>| (check.str_at("kind"), check.str_at("name")) == (kind, workload.name());
    match Applier::of(target) {
        _ if kind == "CronJob" => false,
        Applier::Helm if kind == "Job" && is_on(&["install", "disableWaitForJobs"]) => false,
        Applier::Helm => !is_on(&["install", "disableWait"]),
        Applier::Flux => is_on(&["wait"]) || spec.items_at("healthChecks").any(is_checked),
        Applier::ArgoCd | Applier::Kubectl => false,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Before,
    Main,
    After,
}

/// On a first install.
pub struct Timing {
    /// Sorted. Empty for a hook of other events, such as a test.
    pub phases: Vec<Phase>,
    /// Helm's hook weight, or Argo CD's wave.
    pub weight: i64,
    pub is_hook: bool,
    /// Helm deletes it as soon as the hooks of its phase have succeeded.
    pub is_deleted: bool,
}

impl Timing {
    pub fn of(object: &Object, applier: Applier) -> Self {
        let is_argo = applier == Applier::ArgoCd;
        let argo = |key| if is_argo { object.annotation(key) } else { None };
        let words = |text: &str| Vec::from_iter(text.split(',').map(|word| word.trim().to_lowercase()));
        let hook =
            argo(ARGO_HOOK).or(object.annotation(HELM_HOOK).filter(|&events| !(is_argo && events == "crd-install")));
        let phase_of = |event: String| match &*event {
            "pre-install" | "presync" => Some(Phase::Before),
            "sync" => Some(Phase::Main),
            "post-install" | "postsync" => Some(Phase::After),
            // To Argo CD, every sync is both an install and an upgrade.
            "pre-upgrade" if is_argo => Some(Phase::Before),
            "post-upgrade" if is_argo => Some(Phase::After),
            _ => None,
        };
        let mut phases: Vec<_> =
            hook.map_or(vec![Phase::Main], |events| words(events).into_iter().filter_map(phase_of).collect());
        phases.sort();
        let weight =
            [argo(ARGO_WAVE), object.annotation("helm.sh/hook-weight")].into_iter().find_map(|text| text?.parse().ok());
        let policies = words(object.annotation("helm.sh/hook-delete-policy").unwrap_or_default());
        let is_deleted = !is_argo && hook.is_some() && policies.iter().any(|policy| policy == "hook-succeeded");
        Self { phases, weight: weight.unwrap_or(0), is_hook: hook.is_some(), is_deleted }
    }

    pub fn describe(&self, phase: Phase, applier: Applier) -> String {
        match (applier, phase) {
            (Applier::ArgoCd, Phase::Before) => format!("in wave {} of PreSync", self.weight),
            (Applier::ArgoCd, Phase::Main) => format!("in wave {} of Sync", self.weight),
            (Applier::ArgoCd, Phase::After) => format!("in wave {} of PostSync", self.weight),
            (_, Phase::Before) => format!("as a pre-install hook of weight {}", self.weight),
            (_, Phase::Main) => "with the release's ordinary objects".into(),
            (_, Phase::After) => format!("as a post-install hook of weight {}", self.weight),
        }
    }
}
