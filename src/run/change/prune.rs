//! What becomes of an object that a change takes out of the repository, as Flux, Argo CD and Helm decide it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::pair::Pair;
use crate::checks::update::is_marked;
use crate::common::model::is_template_origin;
use crate::common::model::{HELM_HOOK, Identity, Object, Owner, Plan, Recipe, ScopeKey, Target};
use crate::render::Renderer;
use crate::text::yaml::Node;

const KEPT: &[(&str, &str)] = &[
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
    ("kustomize.toolkit.fluxcd.io/ssa", "ignore"),
    ("fluxcd.controlplane.io/prune", "disabled"),
];

const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const HELM_KEEPS: (&str, &str) = ("helm.sh/resource-policy", "keep");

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

#[derive(Clone)]
pub struct Loss {
    pub fate: Fate,
    /// The outermost deployer whose removal takes it away.
    pub through: Option<Identity>,
    /// The earlier target whose files the change edits to remove it.
    pub edited: Arc<Target>,
    /// Its own deployer is deleted, rather than pruning it.
    is_cascade: bool,
}

impl Loss {
    /// Narrows the loss of a target to one of its objects.
    pub fn of_object(&self, object: &Object, target: &Target) -> Self {
        let by_argo = [(ARGO_OPTIONS, if self.is_cascade { "delete=false" } else { "prune=false" })];
        let is_release = matches!(target.recipe, Recipe::Helm(_));
        let is_kept = if target.is_synced_by_argo() {
            is_marked(object, &by_argo) || (self.is_cascade && is_marked(object, &[HELM_KEEPS]))
        } else if is_release {
            // helm deletes neither a hook nor a CRD of its `crds` folder.
            is_marked(object, &[HELM_KEEPS, (HELM_HOOK, "")]) || !object.origin().is_some_and(is_template_origin)
        } else {
            is_marked(object, KEPT) || (target.owner.is_none() && is_marked(object, &[HELM_KEEPS, by_argo[0]]))
        };
        Self { fate: if is_kept { self.fate.min(Fate::Stays) } else { self.fate }, ..self.clone() }
    }

    /// For an object that another target has now. A controller does not prune what another has taken over, but may be first.
    pub fn on_move(self, from: &Pair, to: &Pair) -> Option<Self> {
        let [old, new] =
            [&from.before, &to.after].map(|target| Some(target.as_ref()?.owner.as_ref()?.object.identity()));
        if Pruning::reinstalls(from) {
            return Some(self);
        }
        (old.is_some() && new.is_some() && old != new).then(|| Self { fate: self.fate.min(Fate::IfPruned), ..self })
    }
}

pub struct Pruning<'a> {
    today: BTreeMap<&'a str, &'a Arc<Target>>,
    /// The clusters that are there both before and after the change.
    lasting: BTreeSet<&'a ScopeKey>,
    renderer: &'a Renderer,
}

fn spec<'a>(object: &'a Object, keys: &[&str]) -> Option<Node<'a>> {
    object.root().get("spec")?.dig(keys).filter(|value| !value.is_null())
}

fn is_on(object: &Object, keys: &[&str]) -> bool {
    spec(object, keys).and_then(Node::as_bool) == Some(true)
}

fn text<'a>(object: &'a Object, keys: &[&str]) -> &'a str {
    spec(object, keys).and_then(Node::as_str).unwrap_or_default()
}

impl<'a> Pruning<'a> {
    pub fn new(earlier: &'a Plan, plan: &'a Plan, renderer: &'a Renderer) -> Self {
        let clusters = |plan: &'a Plan| -> BTreeSet<_> {
            plan.targets()
                .iter()
                .map(|target| &target.scope)
                .filter(|scope| matches!(scope, ScopeKey::Cluster(_)))
                .collect()
        };
        let today = plan.targets().iter().map(|target| (&*target.name, target)).collect();
        Self { today, lasting: &clusters(earlier) & &clusters(plan), renderer }
    }

    pub fn is_lasting_cluster(&self, scope: &ScopeKey) -> bool {
        self.lasting.contains(scope)
    }

    /// Flux uninstalls a release whose name or namespace changes, and installs another.
    pub fn reinstalls(pair: &Pair) -> bool {
        let release = |target: &Option<Arc<Target>>| {
            let owner = &target.as_ref()?.owner.as_ref().filter(|owner| owner.object.kind() == "HelmRelease")?.object;
            let given = |key| Some(text(owner, &[key])).filter(|text| !text.is_empty());
            let by_default =
                given("targetNamespace").map_or(owner.name().into(), |it| format!("{it}-{}", owner.name()));
            let [target, storage] =
                ["targetNamespace", "storageNamespace"].map(|key| given(key).unwrap_or(owner.namespace()));
            Some([given("releaseName").unwrap_or(&by_default), target, storage].map(String::from))
        };
        release(&pair.before).zip(release(&pair.after)).is_some_and(|(before, after)| before != after)
    }

    /// Whether deleting a deployer deletes what it has deployed.
    pub fn deletes_with_it(deployer: &Object) -> bool {
        let has_finalizer = |metadata: Option<Node<'_>>| {
            let mut all = metadata.into_iter().flat_map(|metadata| metadata.items_at("finalizers"));
            all.any(|finalizer| finalizer.spelling().starts_with("resources-finalizer.argocd.argoproj.io"))
        };
        match (deployer.group(), deployer.kind()) {
            (_, "Kustomization" | "HelmRelease") if is_on(deployer, &["suspend"]) => false,
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => match text(deployer, &["deletionPolicy"]) {
                "" | "MirrorPrune" => is_on(deployer, &["prune"]),
                policy => policy != "Orphan",
            },
            ("helm.toolkit.fluxcd.io", "HelmRelease") | ("fluxcd.controlplane.io", "ResourceSet") => true,
            ("argoproj.io", "Application") => has_finalizer(deployer.root().get("metadata")),
            ("argoproj.io", "ApplicationSet") => {
                has_finalizer(spec(deployer, &["template", "metadata"]))
                    || !is_on(deployer, &["syncPolicy", "preserveResourcesOnDeletion"])
            }
            _ => false,
        }
    }

    /// What a deployer does with an object that its source no longer has.
    fn pruning_by(deployer: &Object) -> Fate {
        let prunes = match deployer.kind() {
            "Kustomization" => return if is_on(deployer, &["prune"]) { Fate::Deleted } else { Fate::Stays },
            "Application" => is_on(deployer, &["syncPolicy", "automated", "prune"]),
            "ApplicationSet" => is_on(deployer, &["template", "spec", "syncPolicy", "automated", "prune"]),
            _ => true,
        };
        if prunes { Fate::Deleted } else { Fate::IfPruned }
    }

    /// What becomes of the objects that an earlier target had, and that it does not have now.
    pub fn of_target(&self, before: &Arc<Target>, is_reinstalled: bool) -> Loss {
        let loss = |fate, is_cascade| Loss { fate, through: None, edited: before.clone(), is_cascade };
        let Some(Owner { target: holder, object: deployer }) = &before.owner else {
            // Nothing reads the folder of a cluster that is removed whole.
            let is_gone_cluster =
                matches!(before.scope, ScopeKey::Cluster(_)) && !self.is_lasting_cluster(&before.scope);
            return loss(if is_gone_cluster { Fate::Unknown } else { Fate::IfPruned }, false);
        };
        if let Some(Owner { object: now, .. }) = self.today.get(&*before.name).and_then(|it| it.owner.as_ref()) {
            return Loss {
                edited: if is_reinstalled { holder } else { before }.clone(),
                ..loss(Self::pruning_by(now), false)
            };
        }
        let cascade = if Self::deletes_with_it(deployer) { Fate::Deleted } else { Fate::Stays };
        let is_same = |object: &Object| {
            [object.group(), object.kind(), object.name()] == [deployer.group(), deployer.kind(), deployer.name()]
                && object.namespace() == deployer.namespace()
        };
        if let Some(render) = self.today.get(&*holder.name).and_then(|holder| self.renderer.render(holder).ok()) {
            if let Some(now) = render.objects().find(is_same) {
                return self.without_its_target(before, &now, cascade);
            }
            if render.has_errors() || render.sources.is_empty() {
                return loss(Fate::Unknown, false);
            }
        }
        // Another target may have the deployer now, under another name.
        let mut owners = self.today.values().filter(|it| it.scope == before.scope).filter_map(|it| it.owner.as_ref());
        if let Some(now) = owners.find(|owner| is_same(&owner.object)) {
            return self.without_its_target(before, &now.object, cascade);
        }
        let of_deployer = self.of_target(holder, false).of_object(deployer, holder);
        let through = of_deployer.through.or_else(|| Some(deployer.identity()));
        Loss { fate: of_deployer.fate.min(cascade), through, edited: of_deployer.edited, is_cascade: true }
    }

    /// The deployer is still there, but it has lost a source or an Application, or cannot be followed.
    fn without_its_target(&self, before: &Arc<Target>, now: &Object, cascade: Fate) -> Loss {
        let siblings = self
            .today
            .values()
            .filter(|it| it.owner.as_ref().is_some_and(|owner| owner.object.identity() == now.identity()));
        // A deployer that is not followed is one target that renders nothing.
        let is_followed =
            !matches!(siblings.collect::<Vec<_>>()[..], [only] if matches!(only.recipe, Recipe::Nothing(_)));
        let is_set = now.kind() == "ApplicationSet";
        let fate = match is_followed {
            false => Fate::Unknown,
            true if is_set
                && matches!(text(now, &["syncPolicy", "applicationsSync"]), "create-only" | "create-update") =>
            {
                Fate::Stays
            }
            true if is_set => cascade,
            true => Self::pruning_by(now),
        };
        let edited = before.owner.as_ref().map_or(before, |owner| &owner.target).clone();
        Loss { fate, through: None, edited, is_cascade: is_set }
    }
}
