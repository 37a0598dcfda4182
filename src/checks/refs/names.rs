//! References by name. An absent object may live elsewhere, so a finding needs evidence, or knowledge of the cluster.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::Judge;
use super::rules::MISSING;
use super::wanted::{Sign, Wanted, Way};
use super::{parts, unwired};
use crate::checks::Cursor;
use crate::checks::cluster::{Absence, Cluster};
use crate::checks::deploy::{self, Order};
use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::index::Collection;
use crate::checks::links::{self, Kind, Need, Part, ROOT_CA, Reference};
use crate::common::model::{Fault, Gap, ObjectId, Severity};
use crate::common::show::text::some_of;

pub struct Names<'a> {
    cluster: &'a Cluster<'a>,
    order: &'a Order<'a>,
    judge: &'a Judge<'a>,
    /// What the scope lacks, where it may be sure that the cluster lacks it too.
    lacking: FxHashMap<(Collection, Hash), Lacking>,
    /// How many names each collection lacks.
    counts: FxHashMap<Collection, usize>,
}

#[derive(Default)]
struct Lacking {
    /// The first gets the finding.
    dependents: Vec<(Need, ObjectId)>,
    absence: OnceLock<Absence>,
}

impl<'a> Names<'a> {
    pub fn new(cluster: &'a Cluster<'a>, order: &'a Order<'a>, judge: &'a Judge<'a>) -> Self {
        let index = &cluster.index;
        let mut lacking = FxHashMap::<_, Lacking>::default();
        for &object in &index.scope.ids {
            for fact in index.facts(object).iter() {
                if let Fact::Wants { kind, namespace: None, name, need, .. } = fact
                    && is_judged_by_cluster(cluster, object, kind, need)
                    && index.find(kind, hash(index.namespace(object)), name).next().is_none()
                {
                    lacking
                        .entry((index.collection_for(object, kind, None), name))
                        .or_default()
                        .dependents
                        .push((need, object));
                }
            }
        }
        for Lacking { dependents, .. } in lacking.values_mut() {
            dependents
                .sort_by_key(|&(need, object)| (!need.stops_pods(), index.facts(object).has(Fact::IsIdle), object));
        }
        let mut counts = FxHashMap::default();
        for (collection, _) in lacking.keys() {
            *counts.entry(*collection).or_default() += 1;
        }
        Self { cluster, order, judge, lacking, counts }
    }

    pub fn is_suspect(&self, object: ObjectId) -> bool {
        let index = &self.cluster.index;
        index.facts(object).iter().any(|fact| {
            let Fact::Wants { kind, namespace, name, part, need } = fact else { return false };
            let found = index.find(kind, namespace.unwrap_or_else(|| hash(index.namespace(object))), name);
            if found.clone().next().is_none() {
                return self.lacking.contains_key(&(index.collection_for(object, kind, namespace), name))
                    || (part.is_some() && (name == hash(ROOT_CA) || !self.cluster.settings.provided.is_empty()))
                    || self.may_have_evidence(object, kind, namespace, name);
            }
            part.is_some_and(|part| !parts::is_offered(index, found.clone(), part))
                || (need.stops_pods() && found.clone().all(|row| self.order.may_be_late(object, row.object)))
        })
    }

    pub fn check(&self, object: ObjectId, root: Cursor<'_>) {
        let index = &self.cluster.index;
        let mut references = Vec::new();
        links::references(root.object(), self.cluster.settings, &mut |reference| references.push(reference));
        references.sort_by_key(|reference| !reference.need.stops_pods());
        // An object is judged once, however many fields name it; a slip in its name once for each field.
        let (mut judged, mut fields) = (FxHashSet::default(), FxHashSet::default());
        for reference in references {
            let Reference { kind, name, need, .. } = reference;
            let namespace = reference.namespace.unwrap_or(index.namespace(object));
            let rows: Vec<_> = index.find(kind, hash(namespace), hash(name)).copied().collect();
            let is_first = judged.insert((kind, namespace, name));
            let is_given = match reference.namespace {
                None => name == ROOT_CA || self.cluster.is_given(object, kind, name),
                Some(namespace) => {
                    name == ROOT_CA
                        || (reference.row.is_some() && self.cluster.provided(kind, namespace, name).is_some())
                }
            };
            if !rows.is_empty() || is_given {
                parts::check(self.cluster, object, root, reference, &rows);
                let providers = rows.iter().map(|row| row.object);
                if is_first
                    && !is_given
                    && need.stops_pods()
                    && let Some(fault) = self.order.check((object, root.object()), kind, name, providers)
                {
                    root.to(reference.field).report(fault);
                }
            } else if let Some(Lacking { dependents, absence }) =
                self.lacking.get(&(Collection::of(kind, hash(namespace)), hash(name)))
                && let absence = absence.get_or_init(|| self.cluster.absence(dependents[0].1, kind, name))
                && !matches!(absence, Absence::Unknown)
            {
                if is_first && dependents[0].1 == object {
                    self.absent(object, root.to(reference.field), reference, absence, dependents);
                }
            } else if !(need == Need::Build && index.scope.is_cluster() && root.object().group().contains("fluxcd."))
                && fields.insert(reference.field.id())
                && let Some((fault, sign)) = self
                    .slip(object, reference)
                    .or_else(|| Some((unwired::check(self.cluster, object, reference)?, None)))
            {
                // kustomize was meant to rename this reference, whatever else has the old name.
                if !matches!(sign, Some(Sign::Hashed | Sign::Renamed))
                    && let Some(gap) = self.cluster.made_elsewhere(object, kind, namespace, name)
                {
                    root.unchecked(gap);
                    continue;
                }
                // Where the name is right, the namespace beside it is the field to edit.
                let namespace = reference.field.parent().and_then(|holder| holder.get("namespace"));
                let field = if sign == Some(Sign::OtherNamespace) { namespace } else { None };
                root.to(field.unwrap_or(reference.field)).report(fault);
            }
        }
    }

    /// It reads no object.
    fn may_have_evidence(&self, object: ObjectId, kind: Kind, namespace: Option<Hash>, name: Hash) -> bool {
        let index = &self.cluster.index;
        let has_sibling = |&other: &Kind| !index.named(index.collection_for(object, other, namespace), name).is_empty();
        let place =
            if kind.is_namespaced() { namespace.unwrap_or_else(|| hash(index.namespace(object))) } else { hash("") };
        matches!(kind, Kind::Other(_))
            || kind.family().iter().any(has_sibling)
            || self.judge.is_possible(hash(kind.name()), place, name)
    }

    fn slip(&self, object: ObjectId, reference: Reference<'_>) -> Option<(Fault, Option<Sign>)> {
        let (cluster, Reference { kind, name, need, field, .. }) = (self.cluster, reference);
        let home = reference.namespace.unwrap_or(cluster.index.namespace(object));
        let siblings = match reference.row {
            Some(row) if !row.or_cluster_kind.is_empty() => &Vec::from_iter(
                [Kind::named(row.to, true), Kind::named(row.or_cluster_kind, false)].into_iter().flatten(),
            ),
            _ => kind.family(),
        };
        let wanted = Wanted {
            home,
            siblings,
            part: reference.part.and_then(Part::of).map(hash),
            is_placed: reference.namespace.is_some()
                || (cluster.is_placed(object) && cluster.reads_in_own_namespace(object, field)),
            is_needed: need >= Need::Work,
            ..Wanted::new(object, Way::Field, kind.name(), if kind.is_namespaced() { home } else { "" }, name)
        };
        let evidence = self.judge.evidence(&wanted)?;
        let fault = evidence.fault(&MISSING, &wanted, &cluster.index);
        Some((
            if reference.row.is_some() && need == Need::Work { fault.more_help(reference.symptom()) } else { fault },
            Some(evidence.sign),
        ))
    }

    /// Whether the Secrets of a namespace are made by hand: the repository has none of them, or lacks many.
    fn has_secrets_by_hand(&self, object: ObjectId) -> bool {
        const MANY: usize = 3;
        let secrets = self.cluster.index.collection_for(object, Kind::Secret, None);
        !self.cluster.knows_all(object, Kind::Secret)
            && (self.cluster.index.rows_in(secrets).is_empty() || self.counts.get(&secrets) >= Some(&MANY))
    }

    fn absent(
        &self,
        object: ObjectId,
        field: Cursor<'_>,
        reference: Reference<'_>,
        absence: &Absence,
        dependents: &[(Need, ObjectId)],
    ) {
        let (index, kind, name) = (&self.cluster.index, reference.kind, reference.name);
        let (slip, sign) = self.slip(object, reference).unzip();
        if matches!(absence, Absence::Likely(_))
            && !matches!(sign.flatten(), Some(Sign::Hashed | Sign::Renamed))
            && let Some(gap) = self.cluster.made_elsewhere(object, kind, index.namespace(object), name)
        {
            return field.unchecked(gap);
        }
        let is_running = reference.need.stops_pods() && !index.facts(object).has(Fact::IsIdle);
        let severity = match (absence, absence.severity()) {
            (Absence::Unchecked(gap), _) if slip.is_none() && is_running => return field.unchecked(gap.clone()),
            (Absence::Unlikely, _) => return,
            (_, Some(Severity::Error)) if is_running => Severity::Error,
            _ if let Some(slip) = slip => return field.report(slip),
            (_, None) => return,
            _ if kind == Kind::Secret && self.has_secrets_by_hand(object) => {
                let remedy = "list them under `provided` in kubevet.yaml, or pass --cluster";
                return field.unchecked(Gap::new("Secrets that seem to be made by hand", remedy));
            }
            _ => Severity::Warning,
        };
        let mut fault = deploy::absent(kind, name, self.cluster).severity(severity);
        let namesake = self.cluster.namesakes(kind, name).into_iter().find(|other| other.target == object.target);
        if let Some(slip) = slip {
            (fault.help, fault.related) = (slip.help, slip.related);
        } else if let Some(other) = namesake {
            let cause =
                if index.identity(other).name() == name { "" } else { ", so kustomize did not add its hash here" };
            fault = index
                .point_at(other, fault.help(format!("{} is not in the same namespace{cause}", index.identity(other))));
        }
        fault = fault.more_help(&absence.qualify(reference.symptom()));
        let mut others: Vec<_> = dependents.iter().map(|&(_, id)| id).filter(|&id| id != object).collect();
        others.sort_unstable();
        others.dedup();
        if !others.is_empty() {
            let others: Vec<_> = others.iter().map(|&id| index.identity(id).to_string()).collect();
            fault = fault.more_help(&format!("it is also needed by {}", some_of(others.iter().map(String::as_str))));
        }
        field.report(fault);
    }
}

/// Logins for registries and TLS keys are nearly always made by hand, so only a cluster that is known can lack one.
fn is_judged_by_cluster(cluster: &Cluster<'_>, object: ObjectId, kind: Kind, need: Need) -> bool {
    match (need, kind) {
        (Need::Loose | Need::Build, _) | (Need::Work, Kind::ConfigMap) => false,
        _ if cluster.lists_as_unknown(kind) => true,
        (Need::Work, Kind::Secret) => cluster.knows_all(object, kind),
        _ => cluster.may_be_sure(object, kind),
    }
}
