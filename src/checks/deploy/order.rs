//! Whether an object is there in time for the one that needs it, on a first install.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::rules::ORDER;
use super::timing::{Applier, Phase, Timing, waits_for};
use crate::checks::cluster::Cluster;
use crate::checks::facts::Fact;
use crate::checks::links::Kind;
use crate::common::model::is_template_origin;
use crate::common::model::{Fault, HELM_HOOK, Object, ObjectId, Severity, Target, TargetId};
use crate::text::memo::Memo;

pub struct Order<'a> {
    cluster: &'a Cluster<'a>,
    earlier: Memo<TargetId, Arc<Earlier>>,
}

/// The targets that must come before another.
#[derive(Default)]
struct Earlier {
    applied: FxHashSet<TargetId>,
    ready: FxHashSet<TargetId>,
}

/// Why a provider is too late.
struct Delay {
    /// It follows "is needed here, but".
    cause: String,
    remedy: &'static str,
    certainty: Certainty,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    /// Trying again, or another way of installing, gets past it.
    Possible,
    /// A cluster that has the object from an earlier deployment gets past it.
    OnNewCluster,
    Always,
}

type Side<'o> = (ObjectId, &'o Object);

fn delay(cause: String, remedy: &'static str, certainty: Certainty) -> Option<Delay> {
    Some(Delay { cause, remedy, certainty })
}

impl<'a> Order<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        Self { cluster, earlier: Memo::default() }
    }

    /// Whether [`Self::check`] may find fault with what a pod needs. It reads no object.
    pub fn may_be_late(&self, dependent: ObjectId, provider: ObjectId) -> bool {
        let index = &self.cluster.index;
        if dependent.target != provider.target {
            return index.scope.is_cluster()
                && self.earlier(self.target(provider)).applied.contains(&self.target(dependent).id);
        }
        index.facts(dependent).has(Fact::HasOwnTurn)
            || index.facts(provider).has(Fact::HasOwnTurn)
            || (index.identity(dependent).kind() == "Pod" && dependent < provider)
    }

    /// A fault if each of the objects that provide what is needed comes too late.
    pub fn check(
        &self,
        dependent: Side<'_>,
        kind: Kind,
        name: &str,
        providers: impl Iterator<Item = ObjectId>,
    ) -> Option<Fault> {
        let mut delays = Vec::new();
        for provider in providers {
            delays.push((provider, self.delay(dependent, kind, provider)?));
        }
        let (provider, Delay { cause, remedy, certainty }) =
            delays.into_iter().min_by_key(|(_, delay)| delay.certainty)?;
        let is_known = self.is_added(provider) || self.cluster.knows_all(dependent.0, kind);
        let is_certain = (certainty == Certainty::Always || (certainty == Certainty::OnNewCluster && is_known))
            && !self.cluster.store.around(provider).render.may_differ();
        let mut help = remedy.to_owned();
        if certainty == Certainty::OnNewCluster && !is_known {
            help += "\nonly a cluster that has it from an earlier deployment gets past this";
        }
        let subject = if kind == Kind::Definition {
            format!("the CRD of {}", dependent.1.kind())
        } else {
            format!("{} {name:.120}", kind.name())
        };
        let fault = Fault::new(&ORDER, format!("{subject} is needed here, but {cause}")).help(help).omission();
        let fault = self.cluster.index.point_at(provider, fault);
        Some(fault.severity(if is_certain { Severity::Error } else { Severity::Warning }))
    }

    fn target(&self, id: ObjectId) -> &'a Target {
        self.cluster.store.around(id).target
    }

    /// Whether the change that is checked brings it, so that the cluster has no earlier copy.
    fn is_added(&self, id: ObjectId) -> bool {
        self.cluster.store.around(id).edits.is_some_and(|edits| edits.added.contains(self.cluster.index.identity(id)))
    }

    fn on_upgrade(&self, dependent: &Object, provider: Side<'_>) -> Option<Delay> {
        let is_upgraded = self.cluster.store.around(provider.0).edits?.was_deployed;
        let runs_first =
            dependent.annotation(HELM_HOOK)?.contains("pre-upgrade") && matches!(dependent.kind(), "Job" | "Pod");
        (is_upgraded && runs_first && self.is_added(provider.0) && provider.1.annotation(HELM_HOOK).is_none()).then(|| Delay {
            cause: "the change adds it, and this pre-upgrade hook runs before the release's ordinary objects are applied".into(),
            remedy: "make it a pre-upgrade hook of a lower weight, or add it in an earlier change",
            certainty: Certainty::OnNewCluster,
        })
    }

    fn delay(&self, dependent: Side<'_>, kind: Kind, provider: ObjectId) -> Option<Delay> {
        // Without these the server refuses the object itself. For the rest, a controller or the kubelet tries again.
        let is_refused = matches!(kind, Kind::Namespace | Kind::Definition)
            || (dependent.1.kind() == "Pod"
                && matches!(kind, Kind::ServiceAccount | Kind::PriorityClass | Kind::RuntimeClass));
        if !is_refused && self.cluster.index.facts(dependent.0).has(Fact::IsIdle) {
            return None;
        }
        let target = self.target(dependent.0);
        if dependent.0.target != provider.target {
            return self.between_targets(dependent, is_refused, self.target(provider));
        }
        let provider = (provider, &self.cluster.store.load(provider)?);
        match Applier::of(target) {
            Applier::Helm => in_release(dependent, provider, kind, is_refused, target)
                .or_else(|| self.on_upgrade(dependent.1, provider)),
            Applier::ArgoCd => in_sync(dependent.1, provider.1, kind, is_refused),
            // Flux applies CRDs and Namespaces first, and a Pod after what it needs. A cluster's own folder is Flux's too.
            Applier::Flux => None,
            Applier::Kubectl if !is_refused || self.cluster.index.scope.is_cluster() => None,
            // Nearly every bundle of an operator has both, and its readers know to apply it twice.
            Applier::Kubectl if kind == Kind::Definition => (self.cluster.settings.cluster.is_some()).then(|| Delay {
                cause: "kubectl looks up every kind before it applies any object".into(),
                remedy: "apply the CRD first, or apply twice",
                certainty: Certainty::Possible,
            }),
            Applier::Kubectl if dependent.0 < provider.0 => delay(
                "kubectl applies it only later".into(),
                "move it above this object, or apply twice",
                Certainty::Possible,
            ),
            Applier::Kubectl => None,
        }
    }

    /// Flux tries again and again, so another target is too late only if it waits for this one.
    fn between_targets(&self, (id, dependent): Side<'_>, is_refused: bool, provider: &Target) -> Option<Delay> {
        let target = self.target(id);
        if !matches!(Applier::of(target), Applier::Flux | Applier::Helm) || target.owner.is_none() {
            return None;
        }
        let earlier = self.earlier(provider);
        let is_hook = Applier::of(target) == Applier::Helm
            && Timing::of(dependent, Applier::Helm).is_hook
            && matches!(dependent.kind(), "Job" | "Pod");
        let mut is_stuck = is_refused && earlier.applied.contains(&target.id);
        // A target that does not become ready holds up the owners that wait for it too.
        let mut unready = if is_refused || is_hook || waits_for(target, dependent) { Some(target) } else { None };
        while let Some(target) = unready {
            is_stuck |= earlier.ready.contains(&target.id);
            let holder = target.owner.as_ref().map(|owner| (&*owner.target, &owner.object));
            unready = holder.filter(|(holder, object)| waits_for(holder, object)).map(|(holder, _)| holder);
        }
        let name_of = |target: &Target| Some(target.owner.as_ref()?.object.identity());
        let cause = format!("{} deploys it only after {} is done", name_of(provider)?, name_of(target)?);
        is_stuck.then_some(Delay {
            cause,
            remedy: "move this object to a Kustomization that depends on that one",
            certainty: Certainty::OnNewCluster,
        })
    }

    fn earlier(&self, target: &Target) -> Arc<Earlier> {
        self.earlier.get(target.id, || {
            let mut earlier = Earlier::default();
            let mut pending = vec![target];
            while let Some(target) = pending.pop() {
                let awaited = || self.cluster.surroundings.plan.awaited_by(target);
                earlier.ready.extend(awaited().map(|awaited| awaited.id));
                let before = awaited().chain(target.owner.as_ref().map(|owner| &*owner.target));
                pending.extend(before.filter(|before| earlier.applied.insert(before.id)));
            }
            Arc::new(earlier)
        })
    }
}

fn in_release(dependent: Side<'_>, provider: Side<'_>, kind: Kind, is_refused: bool, target: &Target) -> Option<Delay> {
    let (own, other) = (Timing::of(dependent.1, Applier::Helm), Timing::of(provider.1, Applier::Helm));
    let phase = *own.phases.first()?;
    // Helm installs a chart's crds folder before all else.
    if kind == Kind::Definition && !provider.1.origin().is_some_and(is_template_origin) {
        return None;
    }
    if kind == Kind::Definition && phase == Phase::Main {
        let cause = "Helm looks up the kinds of a release before it installs any of its templates".into();
        // Helm refuses to take over an ordinary object that exists, but replaces a hook.
        let certainty = if other.is_hook { Certainty::OnNewCluster } else { Certainty::Always };
        return delay(
            cause,
            "move the CRD to the chart's crds folder, or make this object a post-install hook",
            certainty,
        );
    }
    // Helm waits for a hook that is a Job or a Pod. By hand, it waits for the ordinary objects only with `--wait`.
    let blocking = match phase {
        _ if is_refused => Some(Certainty::Always),
        Phase::Main if dependent.1.kind() == "CronJob" => None,
        Phase::Main if target.owner.is_none() => Some(Certainty::Possible),
        Phase::Main => waits_for(target, dependent.1).then_some(Certainty::Always),
        _ => matches!(dependent.1.kind(), "Job" | "Pod").then_some(Certainty::Always),
    };
    // Hooks of one weight go by name, and then in the order of kinds, as helm prints them.
    let is_earlier = |at: Phase| match at.cmp(&phase).is_eq() {
        true if phase == Phase::Main => !is_refused || provider.0 < dependent.0,
        true => (other.weight, provider.1.name(), provider.0) < (own.weight, dependent.1.name(), dependent.0),
        false => at < phase && !other.is_deleted,
    };
    if other.phases.iter().any(|&at| is_earlier(at)) {
        return None;
    }
    let Some(&at) = other.phases.last() else {
        return delay(
            "it is a hook that an install does not run".into(),
            "add pre-install to its events",
            Certainty::OnNewCluster,
        );
    };
    if at < phase {
        let cause = "Helm has deleted it by then, since its delete policy is hook-succeeded".into();
        return delay(cause, "make it an ordinary object, or use the policy before-hook-creation", Certainty::Always);
    }
    let cause = format!(
        "Helm creates it {}, after this object, which it creates {}",
        other.describe(at, Applier::Helm),
        own.describe(phase, Applier::Helm)
    );
    let remedy = match blocking? {
        Certainty::Possible => "make it an ordinary object; as it is, `helm install --wait` times out",
        _ if phase == Phase::Main => "make it a pre-install hook, or run this object in a post-install hook",
        _ => {
            "make it a hook of the same event with a lower helm.sh/hook-weight\nthe install would wait for this hook until it times out"
        }
    };
    delay(cause, remedy, blocking?)
}

fn in_sync(dependent: &Object, provider: &Object, kind: Kind, is_refused: bool) -> Option<Delay> {
    let (own, other) = (Timing::of(dependent, Applier::ArgoCd), Timing::of(provider, Applier::ArgoCd));
    let (phase, at) = (*own.phases.first()?, *other.phases.first()?);
    // Argo CD moves a Namespace ahead of what is in it, and takes a CronJob for healthy at once.
    if (at, other.weight) <= (phase, own.weight)
        || kind == Kind::Namespace
        || (dependent.kind() == "CronJob" && !is_refused)
    {
        return None;
    }
    let cause = format!(
        "it is synced {}, and this object {}",
        other.describe(at, Applier::ArgoCd),
        own.describe(phase, Applier::ArgoCd)
    );
    if kind == Kind::Definition {
        return delay(
            cause,
            "give the CRD the earlier wave; Argo CD moves it there anyway, ahead of what it was meant to follow",
            Certainty::Possible,
        );
    }
    delay(
        cause,
        "give it the same phase and an earlier or equal wave\nthe sync would wait for this object to become healthy",
        Certainty::OnNewCluster,
    )
}
