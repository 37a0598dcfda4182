//! What the server needs before it takes an object at all: its Namespace, and its kind.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::order::Order;
use super::rules::{MISSING, NO_NAMESPACE};
use crate::checks::Verdicts;
use crate::checks::cluster::{Absence, Cluster};
use crate::checks::facts::{Fact, hash};
use crate::checks::index::{Collection, Row};
use crate::checks::links::Kind;
use crate::checks::similar::SimilarNames;
use crate::checks::store::is_custom;
use crate::common::model::Suggestion;
use crate::common::model::{Fault, ObjectId, Severity};
use crate::kubernetes::schema::builtin;
use crate::kubernetes::schema::catalog::Distance;
use crate::text::path::FieldPath;
use crate::text::syntax::likeness::without_digits;
use crate::text::syntax::suggest::{may_be_within, nearest};

/// The fault of needing an object that is not there, with the usual remedy.
pub fn absent(kind: Kind, name: &str, cluster: &Cluster<'_>) -> Fault {
    let subject = if kind == Kind::Definition { "a CRD for" } else { kind.name() };
    let place =
        if cluster.recorded.is_some() { "neither the repository nor the cluster has" } else { "nothing deploys" };
    Fault::new(&MISSING, format!("{place} {subject} {name:.120}"))
        .help("deploy it, or list it under `provided` in kubevet.yaml")
        .omission()
}

pub fn check(cluster: &Cluster<'_>, order: &Order<'_>) -> Verdicts {
    let (index, store) = (&cluster.index, cluster.store);
    let mut applying = Applying {
        cluster,
        order,
        verdicts: Vec::new(),
        judged: FxHashSet::default(),
        namespaces: OnceCell::new(),
        families: OnceCell::new(),
    };
    let is_known = cluster.settings.cluster.is_some();
    let has_namespaces = !index.rows_in(Collection::of(Kind::Namespace, hash(""))).is_empty();
    for ids in index.scope.ids.chunk_by(|a, b| a.target == b.target) {
        // The first object of a target stands for the others, but for those that are applied at another time.
        let (mut namespaces, mut kinds) = (FxHashSet::default(), FxHashSet::default());
        for &id in ids {
            let identity = index.identity(id);
            let has_own_turn = index.facts(id).has(Fact::HasOwnTurn);
            // Without knowledge of the cluster, a Namespace can only be late, or be a slip for one that is there.
            if (is_known || has_namespaces)
                && let Some(namespace) = store.namespace(id).filter(|namespace| !namespace.is_empty())
                // kustomize also gives a namespace to custom resources that have none in the cluster.
                && cluster.is_namespaced(id) == Some(true)
                && (has_own_turn || namespaces.insert(namespace))
            {
                applying.need(id, Kind::Namespace, namespace);
            }
            if store.namespace(id).is_none() {
                applying.verdicts.extend(without_namespace(id, cluster).map(|fault| (id, fault.into())));
            }
            if (is_known || is_custom(identity))
                && (has_own_turn || kinds.insert((identity.api_version(), identity.kind())))
            {
                applying.kind(id);
            }
        }
    }
    applying.verdicts
}

/// kubectl and helm fall back on a namespace, but Flux and Argo CD do not.
fn without_namespace(id: ObjectId, cluster: &Cluster<'_>) -> Option<Fault> {
    let target = cluster.store.around(id).target;
    let (controller, field) = match target.owner.as_ref()?.object.kind() {
        "Kustomization" => ("Flux", ", or `targetNamespace` in the Kustomization"),
        "FluxInstance" | "ResourceSet" => ("Flux", ""),
        _ if target.is_synced_by_argo() && !cluster.is_test(id) => {
            ("Argo CD", ", or `destination.namespace` in the Application")
        }
        _ => return None,
    };
    let fault = Fault::new(&NO_NAMESPACE, format!("the object has no namespace, and {controller} gives it none"));
    let fault = fault.help(format!("set `metadata.namespace`{field}")).at(FieldPath::of(&["metadata", "namespace"]));
    if !cluster.is_namespaced(id)? {
        return None;
    }
    // What `helmCharts` renders has the kustomization as its origin, as a generated ConfigMap or Secret has.
    let object = cluster.store.load(id)?;
    let is_generated = object.origin().is_some_and(|file| file.to_lowercase().contains("kustomization"));
    if is_generated && target.is_synced_by_argo() && !matches!(object.kind(), "ConfigMap" | "Secret") {
        let doubt = "this is not certain: before 5.8, kustomize applies `namespace` to the objects of `helmCharts`";
        return Some(fault.severity(Severity::Warning).more_help(doubt));
    }
    Some(fault)
}

struct Applying<'a> {
    cluster: &'a Cluster<'a>,
    order: &'a Order<'a>,
    verdicts: Verdicts,
    namespaces: OnceCell<SimilarNames>,
    /// Their names without digits.
    families: OnceCell<(Vec<String>, SimilarNames)>,
    /// An absent object is one finding, and a late one is one for each target.
    judged: FxHashSet<(Kind, String, Option<u32>)>,
}

impl Applying<'_> {
    fn kind(&mut self, id: ObjectId) {
        let identity = self.cluster.index.identity(id);
        let api_version = identity.api_version();
        let is_served = self.cluster.settings.cluster.file().map(|file| file.apis().any(|api| api == api_version));
        if is_custom(identity) {
            if !self.is_kind_given(id, is_served == Some(true)) {
                self.need(id, Kind::Definition, &format!("{}.{}", identity.kind(), identity.group()));
            }
        } else if is_served == Some(false)
            && builtin::find(api_version, identity.kind()).is_some()
            && self.judged.insert((Kind::Definition, api_version.into(), None))
        {
            let fault = Fault::new(&MISSING, format!("the cluster does not serve {api_version}"));
            let fault = fault.help("use a version that it serves; the cluster file lists them under `apis`");
            self.verdicts.push((id, fault.at(FieldPath::of(&["apiVersion"])).into()));
        }
    }

    /// Whether the cluster knows the kind of a custom resource without a CRD from the repository or the cluster file.
    fn is_kind_given(&self, id: ObjectId, is_served: bool) -> bool {
        let (cluster, identity) = (self.cluster, self.cluster.index.identity(id));
        let (group, kind) = (identity.group(), identity.kind());
        // Someone installs Flux or Argo CD by hand before it deploys anything.
        let is_of_controller =
            group.contains("fluxcd.") || matches!(kind, "Application" | "ApplicationSet" | "AppProject");
        if is_of_controller && cluster.index.scope.is_cluster() {
            return true;
        }
        // An aggregated API server needs no CRD.
        let api_service = format!("{}.{group}", identity.api_version().rsplit('/').next().unwrap_or_default());
        let mut recorded =
            cluster.recorded.iter().flat_map(|it| it.rows_in(Collection::of(Kind::Definition, hash(""))));
        let is_in_group = |row: &Row| cluster.index.identity(row.object).name().ends_with(&format!(".{group}"));
        if !cluster.index.named(Collection::named("APIService", hash("")), hash(&*api_service)).is_empty()
            || (is_served && !recorded.any(is_in_group))
        {
            return true;
        }
        let definitions = cluster.surroundings.catalog.definitions(group, kind, cluster.store.around(id).target);
        let plural =
            definitions.first().map_or(kind.to_lowercase() + "s", |(_, definition)| definition.plural().into());
        [group, &format!("{plural}.{group}")].iter().any(|name| cluster.provided(Kind::Definition, "", name).is_some())
            || definitions.iter().any(|(distance, _)| *distance == Distance::Supplied)
    }

    fn need(&mut self, id: ObjectId, kind: Kind, name: &str) {
        if self.cluster.is_given(id, kind, name) {
            return;
        }
        let providers = self.cluster.index.named(Collection::of(kind, hash("")), hash(name));
        let fault =
            if providers.is_empty() { self.absent(id, kind, name) } else { self.late(id, kind, name, providers) };
        let field = FieldPath::of(if kind == Kind::Namespace { &["metadata", "namespace"] } else { &["kind"] });
        self.verdicts.extend(fault.map(|fault| (id, fault.at(field).into())));
    }

    fn late(&mut self, id: ObjectId, kind: Kind, name: &str, providers: &[Row]) -> Option<Fault> {
        let providers = providers.iter().map(|row| row.object);
        let is_below = |other: ObjectId| other.target == id.target && id < other;
        let is_suspect = |other| kind == Kind::Definition || is_below(other) || self.order.may_be_late(id, other);
        if !providers.clone().all(is_suspect) {
            return None;
        }
        let fault = self.order.check((id, &self.cluster.store.load(id)?), kind, name, providers)?;
        self.judged.insert((kind, name.into(), Some(id.target))).then_some(fault)
    }

    fn absent(&mut self, id: ObjectId, kind: Kind, name: &str) -> Option<Fault> {
        let (cluster, is_test) = (self.cluster, self.cluster.is_test(id));
        let may_be_slip = kind == Kind::Namespace;
        if is_test || !(may_be_slip || cluster.knows_all(id, kind)) || !self.judged.insert((kind, name.into(), None)) {
            return None;
        }
        let similar = if may_be_slip { self.similar_namespace(name) } else { None };
        let absence = cluster.absence(id, kind, name);
        let severity = match &absence {
            Absence::Unknown | Absence::Unchecked(_) if similar.is_some() => Severity::Warning,
            Absence::Unchecked(gap) => {
                self.verdicts.push((id, gap.clone().into()));
                return None;
            }
            _ => absence.severity()?,
        };
        let mut fault = absent(kind, name, cluster).severity(severity);
        if let Some(other) = similar {
            fault =
                cluster.index.point_at(other, fault.help(Suggestion::refer_to(cluster.index.identity(other).name())));
        }
        let symptom = match kind {
            Kind::Namespace => "the server would refuse every object in it (NotFound)",
            _ => "the cluster would not know the kind",
        };
        Some(fault.more_help(&absence.qualify(symptom)))
    }

    /// Names that differ only in their digits, or in a short word such as `eu` and `us`, are siblings and not slips.
    fn similar_namespace(&self, name: &str) -> Option<ObjectId> {
        let index = &self.cluster.index;
        let all = index.rows_in(Collection::of(Kind::Namespace, hash("")));
        let written = || all.iter().map(|row| index.identity(row.object).name());
        // Numbered namespaces are all near each other. Without their digits they are one name, which is compared once.
        let (families, similar) = self.families.get_or_init(|| {
            let families = Vec::from_iter(BTreeSet::from_iter(written().map(without_digits)));
            let similar = SimilarNames::new(families.iter().map(String::as_str));
            (families, similar)
        });
        let own = without_digits(name);
        let is_near = |position: usize| families[position] != own && may_be_within(2, &families[position], &own);
        if families.len() < all.len() && !similar.like(&own, []).into_iter().any(is_near) {
            return None;
        }
        let names = self.namespaces.get_or_init(|| SimilarNames::new(written()));
        let rows: Vec<_> = names.like(name, []).into_iter().map(|position| all[position]).collect();
        let similar = nearest(name, rows.iter().map(|row| index.identity(row.object).name()))?;
        let stem =
            |name: &'_ str| name.split('-').map(without_digits).filter(|word| word.len() > 3).collect::<Vec<_>>();
        let is_slip = stem(similar) != stem(name);
        rows.iter().map(|row| row.object).find(|&other| is_slip && index.identity(other).name() == similar)
    }
}
