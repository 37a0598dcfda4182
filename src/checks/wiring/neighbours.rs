//! Reads the other objects of a scope.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::bindings::Bindings;
use crate::checks::cluster::Cluster;
use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::index::Collection;
use crate::checks::links::{self, Kind};
use crate::checks::refs::Labels;
use crate::checks::store::is_custom;
use crate::common::model::{Object, ObjectId};
use crate::kubernetes::selector;
use crate::text::memo::Memo;
use crate::text::yaml::Node;

pub const GATEWAY_API: &str = "gateway.networking.k8s.io";

pub type Neighbour = (ObjectId, Object);

pub struct Neighbours<'a> {
    pub cluster: &'a Cluster<'a>,
    pub labels: &'a Labels<'a>,
    pub bindings: Bindings,
    /// Many routes read one Gateway.
    custom_resources: Memo<ObjectId, Option<Object>>,
    autoscalers: OnceLock<FxHashMap<(Collection, Hash), Vec<ObjectId>>>,
    selectors: OnceLock<FxHashMap<ObjectId, Vec<ObjectId>>>,
    destination_rules: OnceLock<Vec<Neighbour>>,
    middlewares: OnceLock<Vec<(ObjectId, String)>>,
}

impl<'a> Neighbours<'a> {
    pub fn new(cluster: &'a Cluster<'a>, labels: &'a Labels<'a>) -> Self {
        Self {
            cluster,
            labels,
            bindings: Bindings::default(),
            custom_resources: Memo::default(),
            autoscalers: OnceLock::new(),
            selectors: OnceLock::new(),
            destination_rules: OnceLock::new(),
            middlewares: OnceLock::new(),
        }
    }

    pub fn namespace(&self, id: ObjectId) -> &'a str {
        self.cluster.index.namespace(id)
    }

    pub fn load(&self, id: ObjectId) -> Option<Neighbour> {
        let load = || self.cluster.store.load(id);
        let is_shared = is_custom(self.cluster.index.identity(id));
        Some((id, if is_shared { self.custom_resources.get(id, load) } else { load() }?))
    }

    pub fn named(&self, (group, kind): (&str, &str), namespace: &str, name: &str) -> Vec<Neighbour> {
        let index = &self.cluster.index;
        let rows = index.named(Collection::named(kind, hash(namespace)), hash(name)).iter().map(|row| row.object);
        let is_meant = |&id: &ObjectId| index.identity(id).group() == group && index.identity(id).name() == name;
        rows.filter(is_meant).filter_map(|id| self.load(id)).collect()
    }

    /// `None` if there are too many to read.
    pub fn all(&self, kind: &str, namespace: &str) -> Option<Vec<Neighbour>> {
        let (index, collection) = (&self.cluster.index, Collection::named(kind, hash(namespace)));
        let rows = index.candidates(collection);
        (rows.len() == index.rows_in(collection).len())
            .then(|| rows.iter().filter_map(|row| self.load(row.object)).collect())
    }

    /// The workloads in the namespace of `id` whose pods a label selector selects.
    pub fn workloads(&self, id: ObjectId, label_selector: Node<'_>) -> Vec<Neighbour> {
        let index = &self.cluster.index;
        let labels = label_selector.get("matchLabels").into_iter().flat_map(Node::entries);
        let wanted: Vec<_> = labels.map(|(key, value)| Fact::Label(hash(key), hash(value.spelling()))).collect();
        let is_own = label_selector.parent().and_then(Node::key).is_some_and(|key| key.spelling() == "spec");
        let mut ids = self.labels.bearers_for(id).filter(|_| is_own).unwrap_or_else(|| {
            index.candidates(index.collection_for(id, Kind::Pod, None)).iter().map(|row| row.object).collect()
        });
        ids.retain(|&other| {
            wanted.iter().all(|label| index.facts(other).has(*label)) && self.cluster.are_together(id, other)
        });
        let mut found: Vec<_> = ids.into_iter().filter_map(|other| self.load(other)).collect();
        found.retain(|(_, workload)| selector::matches(label_selector, links::labels(workload).and_then(|it| it.1)));
        found
    }

    /// The objects of a kind that have the labels of a workload's pods in their selector.
    pub fn selectors_of(&self, workload: ObjectId, kind: &str) -> Vec<Neighbour> {
        let index = &self.cluster.index;
        let all = self.selectors.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for &id in &index.scope.ids {
                for selected in self.labels.bearers_for(id).into_iter().flatten() {
                    all.entry(selected).or_default().push(id);
                }
            }
            all
        });
        let ids = all.get(&workload).into_iter().flatten().copied();
        let is_meant = |&id: &ObjectId| index.identity(id).kind() == kind && self.cluster.are_together(workload, id);
        ids.filter(is_meant).take(MAX_SELECTORS).filter_map(|id| self.load(id)).collect()
    }

    pub fn autoscalers_of(&self, workload: ObjectId) -> Vec<ObjectId> {
        let index = &self.cluster.index;
        let all = self.autoscalers.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for &id in &index.scope.ids {
                if matches!(index.identity(id).kind(), "HorizontalPodAutoscaler" | "ScaledObject") {
                    for fact in index.facts(id).iter() {
                        if let Fact::Wants { kind, name, .. } = fact {
                            all.entry((index.collection_for(id, kind, None), name)).or_default().push(id);
                        }
                    }
                }
            }
            all
        });
        let identity = index.identity(workload);
        let key = (Collection::named(identity.kind(), hash(index.namespace(workload))), hash(identity.name()));
        all.get(&key).into_iter().flatten().copied().filter(|&id| self.cluster.are_together(workload, id)).collect()
    }

    pub fn destination_rules(&self) -> &[Neighbour] {
        let index = &self.cluster.index;
        let ids = index.scope.ids.iter().filter(|&&id| index.identity(id).kind() == "DestinationRule");
        self.destination_rules.get_or_init(|| ids.filter_map(|&id| self.load(id)).collect())
    }

    /// Each as `NAMESPACE-NAME`. It is empty if there are too many to compare.
    pub fn middlewares(&self) -> &[(ObjectId, String)] {
        const MAX_COMPARED: usize = 512;
        let index = &self.cluster.index;
        let ids = index.scope.ids.iter().filter(|&&id| index.identity(id).kind() == "Middleware");
        let named = ids.map(|&id| (id, format!("{}-{}", index.namespace(id), index.identity(id).name())));
        let all = self.middlewares.get_or_init(|| named.collect());
        if all.len() > MAX_COMPARED { &[] } else { all }
    }

    /// Whether the scope is a cluster that has the namespace, and all that it deploys there is rendered.
    pub fn is_wholly_known(&self, namespace: &str) -> bool {
        let index = &self.cluster.index;
        let is_there =
            namespace == "default" || index.find(Kind::Namespace, hash(""), hash(namespace)).next().is_some();
        index.scope.is_cluster() && is_there && !self.cluster.hidden_parts().may_hold_anything_in(namespace)
    }

    /// Whether both are deployed together, and as they are rendered here.
    pub fn are_certain(&self, one: ObjectId, other: ObjectId) -> bool {
        self.cluster.are_together(one, other)
            && [one, other].iter().all(|&id| !self.cluster.store.around(id).render.may_differ())
    }
}

/// How many of the objects that select one workload are read.
const MAX_SELECTORS: usize = 32;
