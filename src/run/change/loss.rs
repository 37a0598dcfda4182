//! How sure it is that the cluster loses an object, and why.

use std::sync::Arc;

use super::pair::Pair;
use crate::checks::update::is_marked;
use crate::checks::update::pruning::sync_option;
use crate::common::model::{ARGO_HOOK, HELM_HOOK, Identity, Object, Recipe, Target, is_template_origin};

const KEPT_BY_FLUX: &[(&str, &str)] = &[
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
    ("kustomize.toolkit.fluxcd.io/ssa", "ignore"),
    ("fluxcd.controlplane.io/prune", "disabled"),
];

const KEPT_BY_HELM: (&str, &str) = ("helm.sh/resource-policy", "keep");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// It may not be removed at all: what deployed it does not render now.
    Unknown,
    /// It stays in the cluster, and nothing manages it.
    Stays,
    /// It depends on how the change is applied.
    IfPruned,
    Deleted,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// Its deployer is still there, and no longer has it.
    Pruned,
    DeployerDeleted,
    /// Flux uninstalls its release, and installs another.
    Reinstalled,
}

#[derive(Clone)]
pub struct Loss {
    pub fate: Fate,
    pub cause: Cause,
    /// The outermost deployer whose removal takes it away.
    pub through: Option<Identity>,
    /// The earlier target whose files the change edits to remove it.
    pub edited: Arc<Target>,
    /// What deletes it, as that is at the time.
    pub deployer: Option<Object>,
    /// A person has said that the deletion is meant.
    pub is_accepted: bool,
}

impl Loss {
    pub fn new(fate: Fate, cause: Cause, edited: &Arc<Target>) -> Self {
        Self { fate, cause, through: None, edited: edited.clone(), deployer: None, is_accepted: false }
    }

    /// Narrows the loss of a target to one of its objects.
    pub fn of_object(&self, object: &Object, target: &Target) -> Self {
        let is_kept = if target.is_synced_by_argo() {
            return Self { fate: self.fate.min(self.by_argo(object)), ..self.clone() };
        } else if matches!(target.recipe, Recipe::Helm(_)) {
            // helm deletes neither a hook nor a CRD of its `crds` folder.
            is_marked(object, &[KEPT_BY_HELM, (HELM_HOOK, "")]) || !object.origin().is_some_and(is_template_origin)
        } else {
            let is_kept_by_others = is_marked(object, &[KEPT_BY_HELM]) || self.by_argo(object) == Fate::Stays;
            is_marked(object, KEPT_BY_FLUX) || (target.owner.is_none() && is_kept_by_others)
        };
        Self { fate: if is_kept { self.fate.min(Fate::Stays) } else { self.fate }, ..self.clone() }
    }

    /// The most that Argo CD does to the object.
    fn by_argo(&self, object: &Object) -> Fate {
        let (option, is_spared) = if self.cause == Cause::DeployerDeleted {
            ("Delete", object.defined_kind().is_some() || is_marked(object, &[KEPT_BY_HELM]))
        } else {
            ("Prune", is_marked(object, &[(ARGO_HOOK, ""), (HELM_HOOK, "")]))
        };
        match sync_option(option, object, self.deployer.as_ref()) {
            _ if is_spared => Fate::Stays,
            Some("false") => Fate::Stays,
            Some("confirm") => Fate::IfPruned,
            _ => Fate::Deleted,
        }
    }

    /// For an object that another target has now. `None` if it is not at risk.
    pub fn on_move(self, from: &Pair, to: &Pair) -> Option<Self> {
        if self.cause == Cause::Reinstalled {
            return Some(self);
        }
        let (old, new) = (from.before.as_ref()?.deployer()?, to.after.as_ref()?.deployer()?);
        if (old.kind(), old.namespace(), old.name()) == (new.kind(), new.namespace(), new.name()) {
            return None;
        }
        // These two delete at once. Pruning spares what another owner has taken over by then.
        let is_at_once = self.cause == Cause::DeployerDeleted && matches!(old.kind(), "Application" | "HelmRelease");
        Some(if is_at_once { self } else { Self { fate: self.fate.min(Fate::IfPruned), ..self } })
    }
}
