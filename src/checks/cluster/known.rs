//! Whether an object that the scope does not deploy is in the cluster all the same.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::hidden::{HiddenParts, namespaces_of};
use super::makers::Makers;
use super::run::Surroundings;
use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::index::{Collection, Index};
use crate::checks::links::{Kind, Right};
use crate::checks::store::is_custom;
use crate::checks::{Scope, Store};
use crate::common::config::Settings;
use crate::common::config::cluster::{Knowledge, Provided};
use crate::common::model::DEFAULT_RELEASE_NAME;
use crate::common::model::{Gap, Object, ObjectId, Recipe, ScopeKey, Severity, Target};
use crate::kubernetes::{limit_range, pod};
use crate::text::memo::Memo;
use crate::text::syntax::likeness::without_hash;
use crate::text::yaml::Node;

const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

/// Someone installs the controller by hand before it deploys anything.
const CONTROLLER_NAMESPACES: [&str; 2] = ["flux-system", "argocd"];

/// Istio and OpenShift put these ConfigMaps in every namespace.
const MADE_EVERYWHERE: [&str; 2] = ["istio-ca-root-cert", "openshift-service-ca.crt"];

pub struct Cluster<'a> {
    pub index: Index<'a>,
    pub store: &'a Store<'a>,
    pub settings: &'a Settings,
    pub recorded: Option<&'a Index<'a>>,
    pub surroundings: &'a Surroundings<'a>,
    /// The namespace of each target that was not wholly rendered; `None` where it is not known.
    hidden: FxHashSet<Option<&'a str>>,
    /// Those that Helm or Argo CD makes without an object for it.
    made_namespaces: FxHashSet<&'a str>,
    /// The names of its Namespace objects, but for those that every cluster has anyway.
    created_namespaces: FxHashSet<&'a str>,
    makers: Makers,
    hidden_parts: HiddenParts<'a>,
    namesakes: OnceLock<FxHashMap<Hash, Vec<ObjectId>>>,
    /// By whether the cluster file counts too.
    loaded: Memo<(Collection, bool), Loaded>,
    shared: Memo<ObjectId, Option<Object>>,
    /// The targets with an object whose namespace is not known.
    unplaced: OnceLock<FxHashSet<u32>>,
}

type Loaded = Arc<[(ObjectId, Object)]>;

pub enum Absence {
    /// It is there, or most likely is.
    Unlikely,
    /// Nothing is known either way.
    Unknown,
    /// A part that was not rendered may have it, or a program seems to make it.
    Unchecked(Gap),
    /// With how it could be there all the same, to follow "unless".
    Likely(String),
    Certain,
}

impl Absence {
    pub fn severity(&self) -> Option<Severity> {
        match self {
            Self::Certain => Some(Severity::Error),
            Self::Likely(_) => Some(Severity::Warning),
            _ => None,
        }
    }

    /// A consequence, with the doubt if there is one.
    pub fn qualify(&self, consequence: &str) -> String {
        if let Self::Likely(doubt) = self { format!("{consequence}, unless {doubt}") } else { consequence.into() }
    }
}

impl<'a> Cluster<'a> {
    pub fn new(scope: &'a Scope<'a>, surroundings: &'a Surroundings<'a>) -> Self {
        let (store, settings) = (scope.store, scope.store.around(scope.ids[0]).settings);
        let targets = || scope.targets.iter().map(|&position| &store.targets[position]);
        let mut hidden = FxHashSet::default();
        for objects in targets().filter(|objects| !objects.is_whole()) {
            if objects.render.lacks_neighbours {
                hidden.insert(None);
            }
            hidden.extend(namespaces_of(objects));
        }
        let mut made_namespaces: FxHashSet<_> =
            targets().filter_map(|objects| made_namespace(objects.target)).collect();
        made_namespaces.extend(BUILT_IN_NAMESPACES);
        if scope.is_cluster() {
            made_namespaces.extend(CONTROLLER_NAMESPACES);
        }
        let (index, recorded) = (Index::new(scope), surroundings.recorded(settings));
        let namespaces = index
            .rows_in(Collection::of(Kind::Namespace, hash("")))
            .iter()
            .map(|row| store[row.object].identity.name());
        let created_namespaces = namespaces
            .filter(|name| !BUILT_IN_NAMESPACES.contains(name) && !CONTROLLER_NAMESPACES.contains(name))
            .collect();
        Self {
            index,
            store,
            settings,
            recorded,
            surroundings,
            hidden,
            made_namespaces,
            created_namespaces,
            makers: Makers::default(),
            hidden_parts: HiddenParts::new(scope),
            namesakes: OnceLock::new(),
            loaded: Memo::default(),
            shared: Memo::default(),
            unplaced: OnceLock::new(),
        }
    }

    /// Whether all the objects of a kind are known that `dependent` could get from outside the repository.
    pub fn knows_all(&self, dependent: ObjectId, kind: Kind) -> bool {
        match &self.settings.cluster {
            Knowledge::None => false,
            Knowledge::New => true,
            Knowledge::Recorded(file) => {
                let is_recorded = match kind {
                    Kind::Pod | Kind::Deployment | Kind::StatefulSet | Kind::Rollout => false,
                    Kind::Service | Kind::Role | Kind::ClusterRole => false,
                    Kind::Other(_) => kind.name() == "IngressClass",
                    _ => true,
                };
                is_recorded && !file.is_unknown(kind.name()) && (!kind.is_namespaced() || self.is_placed(dependent))
            }
        }
    }

    /// Whether the cluster file says that the objects of a kind could not be listed.
    pub fn lists_as_unknown(&self, kind: Kind) -> bool {
        self.settings.cluster.file().is_some_and(|file| file.is_unknown(kind.name()))
    }

    /// Whether its namespace is the user's, and neither a variable nor the `default` that kubevet assumes.
    pub fn is_placed(&self, id: ObjectId) -> bool {
        let target = self.store.around(id).target;
        let is_guess = matches!(&target.recipe, Recipe::Helm(release) if release.namespace.is_none());
        self.store
            .namespace(id)
            .is_some_and(|namespace| !(namespace.contains('$') || is_guess && namespace == "default"))
    }

    /// Whether [`Self::absence`] can be more than `Unknown`. It reads no object.
    /// A namespace that the scope creates is unlikely to hold much else.
    pub fn may_be_sure(&self, dependent: ObjectId, kind: Kind) -> bool {
        self.knows_all(dependent, kind)
            || match kind {
                // A deployment that brings classes of its own is unlikely to rely on others.
                Kind::PriorityClass | Kind::RuntimeClass => {
                    !self.index.rows_in(Collection::of(kind, hash(""))).is_empty()
                }
                _ => kind.is_namespaced() && self.created_namespaces.contains(self.index.namespace(dependent)),
            }
    }

    /// `None` for a custom resource whose CRD is not at hand.
    pub fn is_namespaced(&self, id: ObjectId) -> Option<bool> {
        let (identity, target) = (self.index.identity(id), self.store.around(id).target);
        self.surroundings.catalog.is_namespaced(identity.group(), identity.kind(), target)
    }

    /// A hook that only `helm test` runs.
    pub fn is_test(&self, id: ObjectId) -> bool {
        self.index.facts(id).has(Fact::IsIdle) && self.index.facts(id).has(Fact::HasOwnTurn)
    }

    pub fn is_partly_hidden(&self, namespace: &str) -> bool {
        self.hidden.contains(&None) || self.hidden.contains(&Some(namespace))
    }

    pub fn hidden_parts(&self) -> &HiddenParts<'a> {
        &self.hidden_parts
    }

    /// Whether a name in a field is looked up in the namespace of the object. That is not so in an object that has
    /// none, nor in the template for other objects.
    pub fn reads_in_own_namespace(&self, id: ObjectId, field: Node<'_>) -> bool {
        let kind = self.index.identity(id).kind();
        let is_cluster_wide = kind.strip_prefix("Cluster").is_some_and(|rest| !rest.is_empty());
        let mut around =
            std::iter::successors(field.parent(), |node| node.parent()).filter(|node| node.parent().is_some());
        !is_cluster_wide
            && !matches!(kind, "ApplicationSet" | "ResourceSet" | "Application")
            && self.is_namespaced(id) != Some(false)
            && !around.any(|node| node.get("apiVersion").is_some() && node.get("metadata").is_some())
    }

    /// Whether an operator or a Job gives a sign of making an object of that name.
    pub fn seems_made(&self, needer: ObjectId, kind: Kind, namespace: &str, name: &str) -> bool {
        // A custom resource has the name in its own text, which is no sign.
        if is_custom(self.index.identity(needer)) {
            return self.makers.has_namesake(&self.index, namespace, name, self.settings);
        }
        MADE_EVERYWHERE.contains(&name)
            || self.makers.mention(&self.index, needer, (kind, namespace, name), self.settings)
    }

    /// Whether two objects of the scope are sure to meet. Files side by side may be examples, above all if they name no namespace.
    pub fn are_together(&self, one: ObjectId, other: ObjectId) -> bool {
        one.target == other.target
            || !matches!(self.index.scope.key, ScopeKey::Folder(_))
            || self.settings.cluster.is_some()
            || self.is_placed(one) && self.is_placed(other) && !self.store.around(one).target.is_alternative()
    }

    /// Objects of one namespace that have the same company [meet](Self::are_together) the same others there.
    pub fn company(&self, id: ObjectId) -> Option<u32> {
        let unplaced = || self.index.scope.ids.iter().filter(|&&it| !self.is_placed(it)).map(|it| it.target).collect();
        let is_of_all = !matches!(self.index.scope.key, ScopeKey::Folder(_))
            || self.settings.cluster.is_some()
            || !(self.unplaced.get_or_init(unplaced).contains(&id.target)
                || self.store.around(id).target.is_alternative());
        (!is_of_all).then_some(id.target)
    }

    /// Whether it is sure to be deployed as it is rendered here, and to run its pods then.
    pub fn is_sure_to_run(&self, id: ObjectId) -> bool {
        !self.store.around(id).render.may_differ() && !self.index.facts(id).has(Fact::IsIdle)
    }

    pub fn provided(&self, kind: Kind, namespace: &str, name: &str) -> Option<&'a Provided> {
        self.settings.provided.iter().find(|provided| provided.is(kind.name(), namespace, name))
    }

    /// Whether a namespace is there before anything of the scope is deployed.
    pub fn has_namespace_at_start(&self, name: &str) -> bool {
        BUILT_IN_NAMESPACES.contains(&name)
            || CONTROLLER_NAMESPACES.contains(&name)
            || self.provided(Kind::Namespace, "", name).is_some()
            || self.recorded.is_some_and(|file| file.find(Kind::Namespace, hash(""), hash(name)).next().is_some())
    }

    /// The cluster file, unless it is not known in which namespace `dependent` looks.
    fn recorded_for(&self, dependent: ObjectId, kind: Kind) -> Option<&'a Index<'a>> {
        if kind.is_namespaced() && !self.is_placed(dependent) { None } else { self.recorded }
    }

    /// What the cluster file has of that name.
    pub fn in_file(&self, dependent: ObjectId, kind: Kind, name: Hash) -> Option<ObjectId> {
        let recorded = self.recorded_for(dependent, kind)?;
        recorded.find(kind, hash(self.index.namespace(dependent)), name).next().map(|row| row.object)
    }

    /// Whether it is there before the scope is deployed.
    pub fn is_given(&self, dependent: ObjectId, kind: Kind, name: &str) -> bool {
        (kind == Kind::Namespace && self.made_namespaces.contains(name))
            || self.provided(kind, self.index.namespace(dependent), name).is_some()
            || self.in_file(dependent, kind, hash(name)).is_some()
    }

    /// An object that many others may name. It is parsed once, and then kept.
    pub fn load_shared(&self, id: ObjectId) -> Option<Object> {
        self.shared.get(id, || self.store.load(id))
    }

    /// The objects of a kind that are where `dependent` is: the scope's, and the cluster file's others.
    pub fn all_of(&self, dependent: ObjectId, kind: Kind) -> Loaded {
        let collection = self.index.collection_for(dependent, kind, None);
        let recorded = self.recorded_for(dependent, kind);
        self.loaded.get((collection, recorded.is_some()), || {
            let mut rows = self.index.rows_in(collection).to_vec();
            rows.extend(recorded.into_iter().flat_map(|recorded| recorded.rows_in(collection)));
            rows.sort_by_key(|row| row.name);
            rows.dedup_by_key(|row| row.name);
            rows.sort_by_key(|row| row.object);
            rows.iter().filter_map(|row| Some((row.object, self.store.load(row.object)?))).collect()
        })
    }

    /// The pod of a workload with the defaults of these LimitRanges, and whether it took any.
    pub fn pod_of(&self, id: ObjectId, workload: &Object, ranges: &[(ObjectId, Object)]) -> Option<(Object, bool)> {
        let mut pod =
            pod::made_by(workload, self.store.namespace(id).unwrap_or_default(), self.settings.kubernetes_minor)?;
        let mut has_defaults = false;
        for (_, range) in ranges {
            has_defaults |= limit_range::add_defaults(range, &mut pod);
        }
        Some((Object::from_json(&pod)?, has_defaults))
    }

    /// The objects of that kind and name in any namespace, with or without a generator's hash.
    pub fn namesakes(&self, kind: Kind, name: &str) -> Vec<ObjectId> {
        let all = self.namesakes.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for &id in &self.index.scope.ids {
                let identity = self.index.identity(id);
                all.entry(hash((identity.kind(), without_hash(identity.name()).unwrap_or(identity.name()))))
                    .or_default()
                    .push(id);
            }
            all
        });
        let found = all.get(&hash((kind.name(), name))).into_iter().flatten();
        found.copied().filter(|&id| self.index.identity(id).name().starts_with(name)).collect()
    }

    /// How sure it is that `dependent` will not find an object that the scope lacks. Pods have no `name`.
    pub fn absence(&self, dependent: ObjectId, kind: Kind, name: &str) -> Absence {
        let (namespace, knows_all) = (self.index.namespace(dependent), self.knows_all(dependent, kind));
        if self.is_given(dependent, kind, name) || (knows_all && self.is_deployed_apart(dependent, kind, name)) {
            return Absence::Unlikely;
        }
        let unknown = || {
            if !self.lists_as_unknown(kind) {
                return Absence::Unknown;
            }
            let reason = format!("a {} is needed, and the cluster file lists that kind as unknown", kind.name());
            let remedy = "pull the cluster file with the right to list that kind, or list the object under `provided`";
            Absence::Unchecked(Gap::new(reason, remedy))
        };
        if !self.may_be_sure(dependent, kind) {
            return unknown();
        }
        let is_mentioned =
            |(makers, index): (&Makers, _)| makers.mention(index, dependent, (kind, namespace, name), self.settings);
        if MADE_EVERYWHERE.contains(&name) || self.makers().any(is_mentioned) {
            let reason = format!("a {} that is needed seems to be made by an operator or a Job", kind.name());
            let gap =
                Gap::new(reason, "list the object under `provided` in kubevet.yaml, or its maker under `producers`");
            return if knows_all { Absence::Unchecked(gap) } else { Absence::Unlikely };
        }
        let is_hidden = if kind.is_namespaced() || kind == Kind::Namespace {
            self.is_partly_hidden(if kind == Kind::Namespace { name } else { namespace })
        } else {
            !self.hidden.is_empty()
        };
        match (knows_all, is_hidden) {
            (true, true) => {
                let reason = format!("a {} that is needed may come from a part that was not rendered", kind.name());
                Absence::Unchecked(Gap::new(
                    reason,
                    "render that part, or list the object under `provided` in kubevet.yaml",
                ))
            }
            (true, false) => self.doubt(dependent, kind, name).map_or(Absence::Certain, Absence::Likely),
            (false, false) if self.doubt(dependent, kind, name).is_none() => {
                Absence::Likely("it is made by hand".into())
            }
            (false, _) => unknown(),
        }
    }

    /// What to count in place of a warning, if the repository makes an absent object outside the scope.
    pub fn made_elsewhere(&self, dependent: ObjectId, kind: Kind, namespace: &str, name: &str) -> Option<Gap> {
        if self.knows_all(dependent, kind) {
            return None;
        }
        let (target, Surroundings { plan, elsewhere, .. }) = (self.store.around(dependent).target, self.surroundings);
        let wanted = [kind.name(), if kind.is_namespaced() { namespace } else { "" }, name];
        let reason = if elsewhere.has_command(&target.repository, wanted) {
            "objects that a `kubectl create` command in the repository makes"
        } else if elsewhere.has_target(plan, target, self.index.identity(dependent), wanted) {
            "objects that another part of the repository deploys"
        } else {
            return None;
        };
        Some(Gap::new(reason, "list them under `provided` in kubevet.yaml, or pass --cluster"))
    }

    /// Whether a custom resource in the namespace may lead to any object there.
    pub fn has_operator(&self, namespace: &str) -> bool {
        self.makers.operator(&self.index, namespace, self.settings).is_some()
    }

    /// A binding that lets a program write this kind where `dependent` is, in words.
    pub fn writer(&self, dependent: ObjectId, kind: Kind, right: Right) -> Option<String> {
        let binding = self.makers.writer(&self.index, dependent, (kind, right), self.index.namespace(dependent))?;
        Some(format!("a program writes it, as {} allows", self.index.identity(binding)))
    }

    /// How an object could get there after all, to follow "unless".
    pub fn doubt(&self, dependent: ObjectId, kind: Kind, name: &str) -> Option<String> {
        let namespace = self.index.namespace(dependent);
        let operator = self.makers().find_map(|(makers, index)| makers.operator(index, namespace, self.settings));
        if kind.is_namespaced()
            && let Some(resource) = operator
        {
            return Some(format!("an operator makes it, such as that of {}", self.index.identity(resource)));
        }
        if let Some(writer) = self.writer(dependent, kind, Right::Create) {
            return Some(writer);
        }
        let is_unplaced = |&other: &ObjectId| {
            self.index.identity(other).name() == name && !(self.is_placed(dependent) && self.is_placed(other))
        };
        if kind.is_namespaced() && self.namesakes(kind, name).iter().any(is_unplaced) {
            return Some("both are applied to one namespace".into());
        }
        let release =
            if let Recipe::Helm(release) = &self.store.around(dependent).target.recipe { Some(release) } else { None };
        let is_guess = release.is_some_and(|release| release.release_name.is_none());
        if is_guess && self.recorded.is_some() && name.contains(DEFAULT_RELEASE_NAME) {
            return Some("it is there under the release's real name (`--release-name`)".into());
        }
        for row in self.index.unsettled_in(self.index.collection_for(dependent, kind, None)) {
            let other = self.index.identity(row.object).name();
            if other.contains('$') || other.starts_with("ENC[") {
                return Some("an object whose name is not known here is meant".into());
            }
            if let Some((_, rest)) = other.split_once(DEFAULT_RELEASE_NAME)
                && is_guess
                && (name.ends_with(rest) || other.ends_with(name))
            {
                return Some(format!("the release's real name (`--release-name`) turns {other} into it"));
            }
        }
        // A chart seldom puts objects in other namespaces than its own, but it can.
        let elsewhere = &self.surroundings.hidden;
        let is_near = if kind.is_namespaced() { elsewhere.contains(&Some(namespace)) } else { !elsewhere.is_empty() };
        let may_be_hidden =
            (!self.hidden.is_empty() || (is_near && !self.index.scope.is_cluster())) && self.knows_all(dependent, kind);
        may_be_hidden.then(|| "a part that was not rendered has it".into())
    }

    /// The scope's own; and where it may share a known cluster with the other scopes, theirs.
    fn makers(&self) -> impl Iterator<Item = (&Makers, &Index<'a>)> {
        let may_share = self.settings.cluster.is_some() && !self.index.scope.is_cluster();
        let of_all = if may_share { self.surroundings.all.as_ref() } else { None };
        [(&self.makers, &self.index)].into_iter().chain(of_all.map(|all| (&self.surroundings.makers, all)))
    }

    /// Whether another scope has it. One that also has `dependent` is an alternative to this one, and does not count.
    fn is_deployed_apart(&self, dependent: ObjectId, kind: Kind, name: &str) -> bool {
        let Some(all) = &self.surroundings.all else { return false };
        let namespace = hash(self.index.namespace(dependent));
        let scope_of = |id| &self.store.around(id).target.scope;
        let identity = self.index.identity(dependent);
        let twins = all.named(Collection::named(identity.kind(), namespace), hash(identity.name()));
        let alternatives: FxHashSet<_> = twins.iter().map(|twin| scope_of(twin.object)).collect();
        all.find(kind, namespace, hash(name)).any(|row| !alternatives.contains(scope_of(row.object)))
    }
}

/// The namespace that is made for a target, or must be there before anyone could install it.
pub fn made_namespace(target: &Target) -> Option<&str> {
    let Some(owner) = &target.owner else {
        return if let Recipe::Helm(release) = &target.recipe { release.namespace.as_deref() } else { None };
    };
    let (namespace, spec) = (target.namespace.as_deref()?, owner.object.root().get("spec")?);
    let is_made = spec.dig(&["install", "createNamespace"]).and_then(Node::as_bool) == Some(true)
        || spec.to_json().to_string().contains("CreateNamespace=true");
    is_made.then_some(namespace)
}
