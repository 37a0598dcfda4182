//! References by label. Pods may come from an operator or live elsewhere, so a finding needs a near miss.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::parts;
use super::rules::SELECTOR;
use crate::checks::Cursor;
use crate::checks::cluster::Cluster;
use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::index::{Collection, Index, run_of};
use crate::checks::links::{self, Kind, Part, Selection};
use crate::common::model::{Fault, Object, ObjectId};
use crate::kubernetes::selector;
use crate::text::memo::Memo;
use crate::text::syntax::suggest::nearest;
use crate::text::yaml::Node;

/// How many of the likeliest objects are read again to find a near miss.
const MAX_READ: usize = 8;
/// Where more objects than this may miss a selector by one label, the search starts from the nearest names.
const MANY: usize = 64;

pub struct Labels<'a> {
    cluster: &'a Cluster<'a>,
    index: &'a Index<'a>,
    /// Those that some selector looks at.
    collections: FxHashSet<Collection>,
    /// Sorted: who has which label in them.
    bearers: Vec<((Collection, Hash, Hash), ObjectId)>,
    by_name: Memo<Collection, Arc<[ObjectId]>>,
}

impl<'a> Labels<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        let index = &cluster.index;
        let collections: FxHashSet<_> =
            index.scope.ids.iter().filter_map(|&object| collection_of(index, object)).collect();
        let rows: Vec<_> = collections.iter().flat_map(|&collection| index.rows_in(collection)).collect();
        let all = rows.iter().flat_map(|row| {
            index.facts(row.object).iter().filter_map(|fact| match fact {
                Fact::Label(key, value) => Some(((row.collection, key, value), row.object)),
                _ => None,
            })
        });
        // Growing step by step would take twice the memory, at the peak of the run.
        let mut bearers = Vec::with_capacity(all.clone().count());
        bearers.extend(all);
        bearers.sort_unstable();
        Self { cluster, index, collections, bearers, by_name: Memo::default() }
    }

    fn pairs(&self, object: ObjectId) -> impl Iterator<Item = (Hash, Hash)> + Clone {
        self.index
            .facts(object)
            .iter()
            .filter_map(|fact| if let Fact::Selects(key, value) = fact { Some((key, value)) } else { None })
    }

    fn misses(&self, object: ObjectId, other: ObjectId) -> usize {
        self.pairs(object).filter(|&(key, value)| !self.index.facts(other).has(Fact::Label(key, value))).count()
    }

    fn bearers_of(
        &self,
        collection: Collection,
        (key, value): (Hash, Hash),
    ) -> &[((Collection, Hash, Hash), ObjectId)] {
        run_of(&self.bearers, |bearer| bearer.0, (collection, key, value))
    }

    /// At least the objects of a collection that a `LabelSelector` selects.
    pub fn candidates(&self, collection: Collection, label_selector: Node<'_>) -> Vec<ObjectId> {
        let bearers = |(key, values): (&str, Vec<&str>)| {
            Vec::from_iter(values.iter().map(|value| self.bearers_of(collection, (hash(key), hash(value)))))
        };
        let demands = selector::demands(label_selector).map(bearers);
        let mut ids: Vec<_> = match demands.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>()) {
            Some(lists) if self.collections.contains(&collection) => lists.concat().iter().map(|it| it.1).collect(),
            _ => self.index.rows_in(collection).iter().map(|row| row.object).collect(),
        };
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    fn selected(&self, object: ObjectId, collection: Collection) -> impl Iterator<Item = ObjectId> + Clone {
        let by_label = self.pairs(object).map(|label| self.bearers_of(collection, label));
        let rarest = by_label.min_by_key(|bearers| bearers.len()).unwrap_or_default();
        rarest.iter().map(|bearer| bearer.1).filter(move |&other| self.misses(object, other) == 0)
    }

    /// What has all the labels that an object's selector asks for outright. `None` if it asks for none.
    pub fn bearers_for(&self, object: ObjectId) -> Option<Vec<ObjectId>> {
        self.pairs(object).next()?;
        let collection = collection_of(self.index, object)?;
        Some(self.selected(object, collection).collect())
    }

    fn has_port(&self, mut selected: impl Iterator<Item = ObjectId>, port: Hash) -> bool {
        // Knative adds a container, with ports, to the pods that it makes.
        selected.any(|other| {
            self.index.facts(other).has(Fact::Offers(port))
                || self.index.identity(other).group().ends_with("knative.dev")
        })
    }

    pub fn is_suspect(&self, object: ObjectId) -> bool {
        let Some(collection) = collection_of(self.index, object).filter(|_| self.pairs(object).next().is_some()) else {
            return false;
        };
        let selected = self.selected(object, collection);
        if selected.clone().next().is_none() {
            return self.may_lack_endpoints(object) || !self.rivals(object, collection).is_empty();
        }
        self.index
            .facts(object)
            .iter()
            .any(|fact| matches!(fact, Fact::NeedsPort(port) if !self.has_port(selected.clone(), port)))
    }

    pub fn check(&self, object: ObjectId, root: Cursor<'_>) {
        let Some((collection, selection)) = collection_of(self.index, object).zip(Selection::of(root.object())) else {
            return;
        };
        let selected = self.selected(object, collection);
        let Some(first) = selected.clone().next() else {
            let near_miss = self.near_miss(object, collection, selection);
            if let Some(fault) = near_miss.or_else(|| self.without_endpoints(object)) {
                root.to(selection.labels).report(fault);
            }
            return;
        };
        let ports = selection.named_ports();
        let is_there =
            |port: Part<'_>| self.has_port(selected.clone(), hash(port)) || is_of_a_sidecar(&port.to_string());
        let (found, absent): (Vec<_>, Vec<_>) = ports.partition(|(_, port)| is_there(*port));
        // A headless Service is there for its DNS names, and charts list on it every port that a pod might have.
        if root.at("spec").at("clusterIP").text() == "None" && !found.is_empty() {
            return;
        }
        let subject = format!("the selected {}", self.index.identity(first));
        let Some(workload) = self.index.scope.store.load(first) else { return };
        let mut offered = Vec::new();
        links::parts(&workload, |part| offered.push(part));
        for (field, port) in absent {
            root.to(field).report(parts::lacks(&workload, first, &subject, port, &offered));
        }
    }

    /// The pods of the control plane are in no repository.
    fn may_lack_endpoints(&self, object: ObjectId) -> bool {
        self.index.identity(object).kind() == "Service"
            && self.index.namespace(object) != "kube-system"
            && self.cluster.may_be_sure(object, Kind::Pod)
    }

    fn without_endpoints(&self, object: ObjectId) -> Option<Fault> {
        let absence = self.may_lack_endpoints(object).then(|| self.cluster.absence(object, Kind::Pod, ""))?;
        // Where an operator or a program may make pods, a Service without any is the usual thing.
        if absence.severity().is_none() || self.cluster.doubt(object, Kind::Pod, "").is_some() {
            return None;
        }
        let help = "nothing that is deployed to its namespace has these labels, so the Service would have no endpoints";
        Some(Fault::new(&SELECTOR, "the selector matches no pod here").help(help))
    }

    /// What a selector may have been meant for. Where a part is out of sight, that is only a namesake in the same target.
    fn rivals(&self, object: ObjectId, collection: Collection) -> Vec<ObjectId> {
        let (index, name) = (self.index, self.index.identity(object).name());
        let mut rivals: Vec<_> = index.named(collection, hash(name)).iter().map(|row| row.object).collect();
        rivals.retain(|&other| index.identity(other).name() == name);
        if !index.scope.is_complete {
            rivals.retain(|other| other.target == object.target && index.scope.store.around(object).is_whole());
            return rivals;
        }
        let misses_one = |other: &ObjectId| self.misses(object, *other) == 1;
        let mut by_label: Vec<_> = self.pairs(object).map(|label| self.bearers_of(collection, label)).collect();
        by_label.sort_by_key(|bearers| bearers.len());
        match by_label[..] {
            // What lacks one label has one of any two.
            [rarest, next, ..] if next.len() <= MANY => {
                rivals.extend(rarest.iter().chain(next).map(|bearer| bearer.1).filter(misses_one));
            }
            _ => {
                let sorted = self.by_name.get(collection, || {
                    let mut ids: Vec<_> = index.rows_in(collection).iter().map(|row| row.object).collect();
                    ids.sort_by_key(|&id| (index.identity(id).name(), id));
                    ids.into()
                });
                let (before, after) = sorted.split_at(sorted.partition_point(|&id| index.identity(id).name() < name));
                rivals.extend(before.iter().rev().copied().filter(misses_one).take(MANY));
                rivals.extend(after.iter().copied().filter(misses_one).take(MANY));
            }
        }
        rivals.sort_unstable();
        rivals.dedup();
        rivals
    }

    fn near_miss(&self, object: ObjectId, collection: Collection, selection: Selection<'_>) -> Option<Fault> {
        let name = self.index.identity(object).name();
        let name_of = |other| self.index.identity(other).name();
        let mut candidates: Vec<_> =
            self.rivals(object, collection).into_iter().map(|other| (other, self.misses(object, other))).collect();
        let shared_start = |other| name.bytes().zip(name_of(other).bytes()).take_while(|(a, b)| a == b).count();
        candidates.sort_by_cached_key(|&(other, misses)| {
            (name_of(other) != name, misses, Reverse(shared_start(other)), other)
        });
        candidates.into_iter().take(MAX_READ).find_map(|(other, _)| {
            let candidate = self.index.scope.store.load(other)?;
            difference(selection, &candidate, other, name_of(other) == name)
        })
    }
}

fn collection_of(index: &Index<'_>, object: ObjectId) -> Option<Collection> {
    index.facts(object).iter().find_map(|fact| match fact {
        Fact::Selector { kind, namespace } => Some(index.collection_for(object, kind, namespace)),
        _ => None,
    })
}

/// Service meshes inject the containers that have these ports.
fn is_of_a_sidecar(port: &str) -> bool {
    port.starts_with("linkerd-") || port.contains("envoy") || port.starts_with("dapr-")
}

/// The fault of a selector that just misses an object. One label alone must at least look like the object's.
fn difference(selection: Selection<'_>, candidate: &Object, number: ObjectId, is_namesake: bool) -> Option<Fault> {
    let labels = links::labels(candidate)?.1?;
    let value_of = |key| labels.get(key).and_then(Node::as_str);
    let (key, wanted) = selection.pairs().find(|(key, wanted)| value_of(key) != Some(wanted))?;
    let misplaced =
        labels.entries().find(|(other, value)| value.as_str() == Some(wanted) && selection.labels.get(other).is_none());
    let is_alike = |found: &str| found.contains(wanted) || wanted.contains(found) || nearest(wanted, [found]).is_some();
    if !(is_namesake || selection.pairs().count() > 1 || misplaced.is_some() || value_of(key).is_some_and(is_alike)) {
        return None;
    }
    let (noun, owner) = match selection.kind {
        Kind::Pod if candidate.kind() != "Pod" => ("pod", format!("the pod template of {}", candidate.identity())),
        Kind::Pod => ("pod", candidate.identity().to_string()),
        _ => ("Service", candidate.identity().to_string()),
    };
    let help = match (value_of(key), misplaced) {
        (Some(found), _) => format!("{owner} has `{key}: {found}`, not `{wanted}`"),
        (None, Some((other, _))) => format!("{owner} has `{wanted}` under `{other}`, not under `{key}`"),
        (None, None) => format!("{owner} has no label `{key}`"),
    };
    let place = labels.get(key).unwrap_or(labels).path_from(candidate.root());
    Some(Fault::new(&SELECTOR, format!("the selector matches no {noun} here")).help(help).related(
        "the nearest labels",
        Some(number),
        place,
    ))
}
