//! Reads the other objects of a scope.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::bindings::Bindings;
use super::listed::Listed;
pub use super::listed::Neighbour;
use crate::checks::cluster::Cluster;
use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::index::Collection;
use crate::checks::links::{self, Kind};
use crate::checks::lookup::Lookup;
use crate::checks::refs::{Labels, Usage};
use crate::checks::similar::SimilarNames;
use crate::checks::store::is_custom;
use crate::common::model::ObjectId;
use crate::kubernetes::selector;
use crate::text::memo::Memo;
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

pub const GATEWAY_API: &str = "gateway.networking.k8s.io";

/// A selector of pods with what it can reach: the key of work that is the same for all objects that have it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Selecting(Collection, Option<u32>, String);

/// The workloads that a selector selects, with what checks have worked out about them.
#[derive(Default)]
pub struct Workloads {
    pub ids: Vec<ObjectId>,
    pub ports: OnceLock<Ports>,
    pub budgeted: OnceLock<Budgeted>,
}

/// The ports of some workloads.
#[derive(Default)]
pub struct Ports {
    /// By the port of a Service.
    pub mappings: FxHashMap<i64, Mapping>,
    /// Those that a container declares, or a Service leads to.
    pub in_use: FxHashSet<i64>,
}

/// A port of a Service that leads to a workload.
pub struct Mapping {
    pub workload: ObjectId,
    pub service: ObjectId,
    pub field: FieldPath,
    pub target: i64,
}

/// What a PodDisruptionBudget for some workloads is about.
pub struct Budgeted {
    /// The first that a drain evicts.
    pub first: Option<ObjectId>,
    /// The most that they have, if that is known.
    pub pods: Option<i64>,
    /// Sorted: the budgets that select any of them, each with one such workload.
    pub budgets: Vec<(ObjectId, ObjectId)>,
}

/// Those of Traefik.
pub struct Middlewares {
    /// Each as `NAMESPACE-NAME`.
    pub all: Vec<(ObjectId, String)>,
    pub are_placed: bool,
    /// With and without the namespace.
    pub by_name: Lookup,
    pub similar: SimilarNames,
}

pub struct Neighbours<'a> {
    pub cluster: &'a Cluster<'a>,
    pub labels: &'a Labels<'a>,
    pub usage: Usage<'a>,
    pub bindings: Bindings,
    /// Whether a NetworkPolicy lets traffic in at a port of a workload.
    pub open_ports: Memo<(ObjectId, i64), bool>,
    autoscalers: OnceLock<FxHashMap<(Collection, Hash), Vec<ObjectId>>>,
    services: OnceLock<FxHashMap<ObjectId, Vec<ObjectId>>>,
    listed: Memo<Collection, Arc<Listed>>,
    workloads: Memo<Selecting, Arc<Workloads>>,
    destination_rules: OnceLock<Listed>,
    middlewares: OnceLock<Middlewares>,
}

impl<'a> Neighbours<'a> {
    pub fn new(cluster: &'a Cluster<'a>, labels: &'a Labels<'a>) -> Self {
        Self {
            cluster,
            labels,
            usage: Usage::new(cluster),
            bindings: Bindings::default(),
            open_ports: Memo::default(),
            autoscalers: OnceLock::new(),
            services: OnceLock::new(),
            listed: Memo::default(),
            workloads: Memo::default(),
            destination_rules: OnceLock::new(),
            middlewares: OnceLock::new(),
        }
    }

    pub fn namespace(&self, id: ObjectId) -> &'a str {
        self.cluster.index.namespace(id)
    }

    pub fn load(&self, id: ObjectId) -> Option<Neighbour> {
        // Many routes read one Gateway.
        let is_shared = is_custom(self.cluster.index.identity(id));
        Some((id, if is_shared { self.cluster.load_shared(id) } else { self.cluster.store.load(id) }?))
    }

    pub fn named(&self, (group, kind): (&str, &str), namespace: &str, name: &str) -> Vec<Neighbour> {
        let index = &self.cluster.index;
        let rows = index.named(Collection::named(kind, hash(namespace)), hash(name)).iter().map(|row| row.object);
        let is_meant = |&id: &ObjectId| index.identity(id).group() == group && index.identity(id).name() == name;
        rows.filter(is_meant).filter_map(|id| self.load(id)).collect()
    }

    /// Sorted.
    pub fn all(&self, kind: &str, namespace: &str) -> Arc<Listed> {
        let collection = Collection::named(kind, hash(namespace));
        self.listed.get(collection, || {
            let mut ids: Vec<_> = self.cluster.index.rows_in(collection).iter().map(|row| row.object).collect();
            ids.sort_unstable();
            Arc::new(Listed::new(ids.into_iter().filter_map(|id| self.load(id)).collect()))
        })
    }

    /// The workloads in the namespace of `id` whose pods a label selector selects.
    pub fn workloads(&self, id: ObjectId, label_selector: Node<'_>) -> Arc<Workloads> {
        let (cluster, collection) = (self.cluster, self.cluster.index.collection_for(id, Kind::Pod, None));
        let is_selected = |&other: &ObjectId| {
            let has_label =
                |label: (&str, &str)| cluster.index.facts(other).has(Fact::Label(hash(label.0), hash(label.1)));
            let matches = |(_, workload): Neighbour| {
                selector::matches(label_selector, links::labels(&workload).and_then(|it| it.1))
            };
            cluster.are_together(id, other)
                && selector::pairs(label_selector.get("matchLabels")).all(has_label)
                && (label_selector.get("matchExpressions").is_none() || self.load(other).is_some_and(matches))
        };
        self.workloads.get(Selecting(collection, cluster.company(id), label_selector.to_json().to_string()), || {
            let mut ids = self.labels.candidates(collection, label_selector);
            ids.retain(is_selected);
            Arc::new(Workloads { ids, ..Workloads::default() })
        })
    }

    /// The Services that have the labels of a workload's pods in their selector.
    pub fn services_of(&self, workload: ObjectId) -> Vec<Neighbour> {
        let index = &self.cluster.index;
        let all = self.services.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for &id in index.scope.ids.iter().filter(|&&id| index.identity(id).kind() == "Service") {
                for selected in self.labels.bearers_for(id).into_iter().flatten() {
                    all.entry(selected).or_default().push(id);
                }
            }
            all
        });
        let ids = all.get(&workload).into_iter().flatten().copied();
        ids.filter(|&id| self.cluster.are_together(workload, id)).filter_map(|id| self.load(id)).collect()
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

    pub fn destination_rules(&self) -> &Listed {
        let index = &self.cluster.index;
        let ids = index.scope.ids.iter().filter(|&&id| index.identity(id).kind() == "DestinationRule");
        self.destination_rules.get_or_init(|| Listed::new(ids.filter_map(|&id| self.load(id)).collect()))
    }

    pub fn middlewares(&self) -> &Middlewares {
        let index = &self.cluster.index;
        self.middlewares.get_or_init(|| {
            let ids = index.scope.ids.iter().filter(|&&id| index.identity(id).kind() == "Middleware");
            let all: Vec<_> =
                ids.map(|&id| (id, format!("{}-{}", index.namespace(id), index.identity(id).name()))).collect();
            Middlewares {
                are_placed: all.iter().all(|(id, _)| self.cluster.is_placed(*id)),
                by_name: Lookup::new(all.iter().map(|(id, full)| [full, index.identity(*id).name()].map(hash))),
                similar: SimilarNames::new(all.iter().map(|(_, full)| full.as_str())),
                all,
            }
        })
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
