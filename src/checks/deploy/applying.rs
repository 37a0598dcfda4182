//! What the server needs before it takes an object at all: its Namespace, and its kind.

use rustc_hash::FxHashSet;

use super::order::Order;
use super::rules::MISSING;
use crate::checks::cluster::{Absence, Cluster};
use crate::checks::facts::{Fact, hash};
use crate::checks::index::Collection;
use crate::checks::links::Kind;
use crate::checks::store::is_custom;
use crate::checks::{Cursor, Verdicts, api};
use crate::model::{Fault, ObjectId, Severity};
use crate::path::FieldPath;
use crate::schema::builtin;
use crate::schema::catalog::Distance;
use crate::syntax::suggest::nearest;

/// Each absent Namespace is compared with every one that is there, so that is given up past this many.
const MAX_COMPARED: usize = 64;

const ADMIN_ACCESS: &str = "resource.kubernetes.io/admin-access";

/// The fault of needing an object that is not there, without its help.
pub fn absent(kind: Kind, name: &str, cluster: &Cluster<'_>) -> Fault {
    let subject = if kind == Kind::Definition { "a CRD for" } else { kind.name() };
    let place =
        if cluster.recorded.is_some() { "neither the repository nor the cluster has" } else { "nothing deploys" };
    Fault::new(&MISSING, format!("{place} {subject} {name:.120}")).omission()
}

pub fn check(cluster: &Cluster<'_>, order: &Order<'_>) -> Verdicts {
    let (index, store) = (&cluster.index, cluster.store);
    let mut applying = Applying { cluster, order, verdicts: Vec::new(), absent: FxHashSet::default() };
    let is_known = cluster.settings.cluster.is_some();
    let has_namespaces = !index.rows_in(Collection::of(Kind::Namespace, hash(""))).is_empty();
    // The first object of a target stands for the others, but for those that are applied at another time.
    let (mut namespaces, mut kinds) = (FxHashSet::default(), FxHashSet::default());
    for &id in &index.scope.ids {
        let identity = index.identity(id);
        let turn = index.facts(id).has(Fact::HasOwnTurn).then_some(id);
        if (is_known || has_namespaces)
            && let Some(namespace) = store.namespace(id).filter(|namespace| !namespace.is_empty())
            && applying.is_namespaced(id)
            && namespaces.insert((id.target, namespace, turn))
        {
            applying.need(id, Kind::Namespace, namespace);
        }
        if (is_known || is_custom(identity)) && kinds.insert((id.target, identity.api_version(), identity.kind(), turn))
        {
            applying.kind(id);
        }
        if identity.kind().starts_with("ResourceClaim") && identity.group() == "resource.k8s.io" {
            applying.verdicts.extend(store.inspect(id, |root| admin_access(cluster, id, root)));
        }
    }
    applying.verdicts
}

struct Applying<'a> {
    cluster: &'a Cluster<'a>,
    order: &'a Order<'a>,
    verdicts: Verdicts,
    /// What has been judged already, since one absent object is one finding.
    absent: FxHashSet<(Kind, String)>,
}

impl Applying<'_> {
    /// kustomize also gives a namespace to custom resources that have none in the cluster.
    fn is_namespaced(&self, id: ObjectId) -> bool {
        let (identity, target) = (self.cluster.index.identity(id), self.cluster.store.around(id).target);
        let definitions = || self.cluster.surroundings.catalog.definitions(identity.group(), identity.kind(), target);
        !is_custom(identity) || definitions().first().is_some_and(|(_, definition)| definition.is_namespaced())
    }

    fn kind(&mut self, id: ObjectId) {
        let (cluster, identity) = (self.cluster, self.cluster.index.identity(id));
        let is_served =
            cluster.settings.cluster.file().map(|file| file.apis().any(|api| api == identity.api_version()));
        if !is_custom(identity) {
            let is_built_in = builtin::find(identity.api_version(), identity.kind()).is_some();
            if is_built_in
                && is_served == Some(false)
                && self.absent.insert((Kind::Definition, identity.api_version().into()))
            {
                let fault = Fault::new(&MISSING, format!("the cluster does not serve {}", identity.api_version()));
                let fault = fault.help("use a version that it serves; the cluster file lists them under `apis`");
                self.verdicts.push((id, fault.at(FieldPath::of(&["apiVersion"])).into()));
            }
            return;
        }
        let definitions = cluster.surroundings.catalog.definitions(
            identity.group(),
            identity.kind(),
            cluster.store.around(id).target,
        );
        let is_provided = |name: &str| cluster.provided(Kind::Definition, "", name).is_some();
        let plural =
            definitions.first().map_or(format!("{}s", identity.kind().to_lowercase()), |(_, it)| it.plural().into());
        let is_of_controller = cluster.index.scope.is_cluster()
            && (identity.group().contains("fluxcd.")
                || matches!(identity.kind(), "Application" | "ApplicationSet" | "AppProject"));
        // A group that is served without any CRD belongs to an aggregated API server.
        let is_in_group = |id: ObjectId| cluster.store[id].identity.name().ends_with(&format!(".{}", identity.group()));
        let is_aggregated = is_served == Some(true)
            && !cluster
                .recorded
                .iter()
                .flat_map(|it| it.rows_in(Collection::of(Kind::Definition, hash(""))))
                .map(|row| row.object)
                .any(is_in_group);
        let api_service =
            format!("{}.{}", identity.api_version().rsplit('/').next().unwrap_or_default(), identity.group());
        let is_given = is_of_controller
            || is_aggregated
            || !cluster.index.named(Collection::named("APIService", hash("")), hash(&*api_service)).is_empty()
            || is_provided(identity.group())
            || is_provided(&format!("{plural}.{}", identity.group()))
            || definitions.iter().any(|(distance, _)| *distance == Distance::Supplied);
        if !is_given {
            self.need(id, Kind::Definition, &format!("{}.{}", identity.kind(), identity.group()));
        }
    }

    fn need(&mut self, id: ObjectId, kind: Kind, name: &str) {
        let (cluster, index) = (self.cluster, &self.cluster.index);
        if cluster.is_given(id, kind, name) {
            return;
        }
        let field = FieldPath::of(if kind == Kind::Namespace { &["metadata", "namespace"] } else { &["kind"] });
        let providers = index.named(Collection::of(kind, hash("")), hash(name)).iter().map(|row| row.object);
        if providers.len() > 0 {
            let is_suspect = |other: ObjectId| {
                kind == Kind::Definition
                    || self.order.may_be_late(id, other)
                    || (other.target == id.target && id < other)
            };
            if providers.clone().all(is_suspect)
                && !self.absent.contains(&(kind, format!("{name} {}", id.target)))
                && let Some(object) = cluster.store.load(id)
                && let Some(fault) = self.order.check((id, &object), kind, name, providers)
            {
                self.absent.insert((kind, format!("{name} {}", id.target)));
                self.verdicts.push((id, fault.at(field).into()));
            }
            return;
        }
        let is_known = cluster.knows_all(id, kind);
        if (!is_known && (kind == Kind::Definition || self.absent.len() >= MAX_COMPARED))
            || index.facts(id).has(Fact::IsIdle) && index.facts(id).has(Fact::HasOwnTurn)
            || !self.absent.insert((kind, name.into()))
        {
            return;
        }
        let similar = if kind == Kind::Namespace { self.similar_namespace(name) } else { None };
        let absence = cluster.absence(id, kind, name);
        let severity = match (&absence, absence.severity()) {
            (Absence::Unlikely, _) => return,
            (_, Some(severity)) => severity,
            _ if similar.is_some() => Severity::Warning,
            (Absence::Unchecked(gap), _) => return self.verdicts.push((id, gap.clone().into())),
            _ => return,
        };
        let mut fault = absent(kind, name, cluster).severity(severity).at(field);
        let mut remedy = "deploy it, or list it under `provided` in kubevet.yaml".to_owned();
        if let Some(other) = similar {
            remedy = format!("did you mean `{}`?", index.identity(other).name());
            fault = fault.related(
                format!("{} is here", index.identity(other)),
                Some(other),
                FieldPath::of(&["metadata", "name"]),
            );
        }
        let symptom = if kind == Kind::Namespace {
            "the server would refuse every object in it (NotFound)"
        } else {
            "the cluster would not know the kind"
        };
        self.verdicts.push((id, fault.help(format!("{remedy}\n{}", absence.qualify(symptom))).into()));
    }

    /// Names that differ only in their digits, or in a short word such as `eu` and `us`, are siblings and not slips.
    fn similar_namespace(&self, name: &str) -> Option<ObjectId> {
        let index = &self.cluster.index;
        let rows = index.candidates(Collection::of(Kind::Namespace, hash("")));
        let similar = nearest(name, rows.iter().map(|row| index.identity(row.object).name()))?;
        let stem = |name: &'_ str| {
            name.split('-')
                .map(|word| word.replace(|it: char| it.is_ascii_digit(), ""))
                .filter(|word| word.len() > 3)
                .collect::<Vec<_>>()
        };
        let is_slip = stem(similar) != stem(name);
        rows.iter().map(|row| row.object).find(|&other| is_slip && index.identity(other).name() == similar)
    }
}

/// The server admits a claim with `adminAccess` only in a Namespace that has a label for it.
fn admin_access(cluster: &Cluster<'_>, id: ObjectId, root: Cursor<'_>) {
    let spec = if root.object().kind() == "ResourceClaim" { root.at("spec") } else { root.at("spec").at("spec") };
    let name = hash(cluster.index.namespace(id));
    let own = cluster.index.named(Collection::of(Kind::Namespace, hash("")), name).first().map(|row| row.object);
    let namespace = own.or(cluster.in_file(id, Kind::Namespace, name)).filter(|_| cluster.is_placed(id));
    let is_labelled = |namespace| {
        cluster.store.load(namespace).is_none_or(|it| {
            it.root().dig(&["metadata", "labels", ADMIN_ACCESS]).is_some_and(|it| it.spelling() == "true")
        })
    };
    if !root.since(34) || namespace.is_some_and(is_labelled) {
        return;
    }
    for request in spec.at("devices").at("requests").items() {
        for access in [request.at("adminAccess"), request.at("exactly").at("adminAccess")]
            .into_iter()
            .filter(|it| it.bool() == Some(true))
        {
            let fault = Fault::new(&api::INVALID, "adminAccess is refused unless the namespace allows it")
                .help(format!("label the namespace {ADMIN_ACCESS}=true"));
            access.report(match namespace {
                Some(_) => fault.related("the Namespace is here", namespace, FieldPath::of(&["metadata", "name"])),
                None => fault.severity(Severity::Warning),
            });
        }
    }
}
