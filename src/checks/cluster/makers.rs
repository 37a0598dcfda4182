//! What may make objects that kubevet cannot foresee: operators, and programs with the right to.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::checks::facts::{Fact, hash};
use crate::checks::index::{Collection, Index};
use crate::checks::links::{self, Kind, Right};
use crate::checks::lookup::Texts;
use crate::checks::store::is_custom;
use crate::common::config::Settings;
use crate::common::model::{Identity, ObjectId};
use crate::text::memo::Memo;

/// The ends of API groups whose resources lead to no pod, and to nothing that a pod needs.
const PASSIVE_GROUPS: &[&str] = &[
    "fluxcd.io",
    "istio.io",
    "cilium.io",
    "traefik.io",
    "traefik.containo.us",
    "autoscaling.k8s.io",
    "keda.sh",
    "cert-manager.io",
    "external-secrets.io",
    "externaldns.k8s.io",
    "metallb.io",
    "route.openshift.io",
    "networking.gke.io",
    "cloud.google.com",
];

const PASSIVE_KINDS: &[&str] = &[
    "ServiceMonitor",
    "PodMonitor",
    "PrometheusRule",
    "Probe",
    "ScrapeConfig",
    "AlertmanagerConfig",
    "Application",
    "ApplicationSet",
    "AppProject",
    "ReferenceGrant",
    "HTTPRoute",
    "GRPCRoute",
    "TLSRoute",
    "TCPRoute",
    "UDPRoute",
    "GrafanaDashboard",
];

#[derive(Default)]
pub struct Makers {
    /// By namespace; empty where none is written.
    custom_resources: OnceLock<FxHashMap<String, Vec<ObjectId>>>,
    /// The names of those, by namespace.
    names: Memo<String, Arc<FxHashSet<String>>>,
    resources: Memo<String, Arc<Specs>>,
    /// The Roles and Jobs of each namespace.
    programs: Memo<String, Arc<Specs>>,
    /// The bindings of a collection that give a right.
    writers: Memo<(Collection, Kind, Right), Arc<[ObjectId]>>,
}

/// The `spec` or the `rules` of some objects.
struct Specs {
    ids: Vec<ObjectId>,
    texts: Texts,
}

impl Specs {
    fn read(index: &Index<'_>, ids: impl Iterator<Item = ObjectId>) -> Arc<Self> {
        let text_of = |id| {
            let object = index.scope.store.load(id)?;
            Some((id, object.root().get("spec").or(object.root().get("rules"))?.to_json().to_string()))
        };
        let (ids, texts) = ids.filter_map(text_of).unzip();
        Arc::new(Self { ids, texts: Texts::new(texts) })
    }

    fn with(&self, name: &str) -> impl Iterator<Item = ObjectId> {
        self.texts.with(name).map(|position| self.ids[position])
    }
}

impl Makers {
    fn custom_resources(&self, index: &Index<'_>, namespace: &str, settings: &Settings) -> &[ObjectId] {
        let by_namespace = self.custom_resources.get_or_init(|| {
            let mut found = FxHashMap::<_, Vec<_>>::default();
            for &id in index.scope.ids.iter().filter(|&&id| is_for_an_operator(index.identity(id), settings)) {
                found.entry(index.namespace(id).to_owned()).or_default().push(id);
                if index.identity(id).namespace().is_empty() {
                    found.entry(String::new()).or_default().push(id);
                }
            }
            found
        });
        by_namespace.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// A custom resource in the namespace, for which an operator may make anything.
    pub fn operator(&self, index: &Index<'_>, namespace: &str, settings: &Settings) -> Option<ObjectId> {
        self.custom_resources(index, namespace, settings).first().copied()
    }

    /// Operators name what they make after its resource, as in `db-app` for `db`.
    pub fn has_namesake(&self, index: &Index<'_>, namespace: &str, name: &str, settings: &Settings) -> bool {
        let resources = self.custom_resources(index, namespace, settings);
        if resources.is_empty() {
            return false;
        }
        let names = || Arc::new(resources.iter().map(|&id| index.identity(id).name().into()).collect());
        let names = self.names.get(namespace.into(), names);
        runs_of_words(name).any(|part| names.contains(part))
    }

    /// Whether a custom resource, a Job or a role gives a sign of making an object of that name.
    pub fn mention(
        &self,
        index: &Index<'_>,
        dependent: ObjectId,
        (kind, namespace, name): (Kind, &str, &str),
        settings: &Settings,
    ) -> bool {
        // What has no namespace itself is made for resources that have none either, such as a tenant.
        let namespace = match kind {
            Kind::Definition => return false,
            _ if kind.is_namespaced() => namespace,
            _ => "",
        };
        // A Gateway leads to no Secret that the table of producers lacks, but it does lead to a Service.
        let gateways = Collection::named("Gateway", hash(namespace));
        let is_of_gateway =
            kind == Kind::Service && runs_of_words(name).any(|part| !index.named(gateways, hash(part)).is_empty());
        if is_of_gateway || self.has_namesake(index, namespace, name, settings) {
            return true;
        }
        let is_in_resources = [namespace, ""].into_iter().any(|namespace| {
            let resources = self.custom_resources(index, namespace, settings);
            let read = || Specs::read(index, resources.iter().copied());
            !resources.is_empty() && self.resources.get(namespace.into(), read).with(name).next().is_some()
        });
        if is_in_resources || self.writer(index, dependent, (kind, Right::Create), namespace).is_none() {
            return is_in_resources;
        }
        let rows = ["Role", "Job", "CronJob"].map(|kind| index.rows_in(Collection::named(kind, hash(namespace))));
        let only_reads = |id| {
            index.facts(id).iter().any(|fact| matches!(fact, Fact::Wants { name: wanted, .. } if wanted == hash(name)))
        };
        let ids = rows.into_iter().flatten().map(|row| row.object);
        self.programs.get(namespace.into(), || Specs::read(index, ids)).with(name).any(|id| !only_reads(id))
    }

    /// A binding that lets a program write objects of a kind in a namespace.
    ///
    /// Flux, Argo CD and many operators may write everywhere, but do so only when an object asks them to. So for a
    /// namespaced kind, a ClusterRoleBinding counts only if it is deployed with the object that has the need.
    pub fn writer(
        &self,
        index: &Index<'_>,
        dependent: ObjectId,
        (kind, right): (Kind, Right),
        namespace: &str,
    ) -> Option<ObjectId> {
        let granting = |bindings: &str, namespace: &str| {
            let grants = |binding: &ObjectId| {
                index.facts(*binding).iter().any(|fact| match fact {
                    Fact::Writes(..) => fact == Fact::Writes(kind, right),
                    Fact::Wants { kind: role @ (Kind::Role | Kind::ClusterRole), name, .. } => index
                        .find(role, hash(namespace), name)
                        .any(|role| index.facts(role.object).has(Fact::Writes(kind, right))),
                    _ => false,
                })
            };
            let collection = Collection::named(bindings, hash(namespace));
            let ids = index.rows_in(collection).iter().map(|row| row.object);
            if ids.len() == 0 {
                return Arc::default();
            }
            self.writers.get((collection, kind, right), || ids.filter(grants).collect())
        };
        let local = if kind.is_namespaced() { granting("RoleBinding", namespace).first().copied() } else { None };
        let is_near =
            |id: &ObjectId| id.target == dependent.target || kind == Kind::Definition || !index.scope.is_cluster();
        local.or_else(|| granting("ClusterRoleBinding", "").iter().copied().find(is_near))
    }
}

fn is_for_an_operator(identity: &Identity, settings: &Settings) -> bool {
    is_custom(identity)
        && !PASSIVE_GROUPS.iter().any(|group| identity.group().ends_with(group))
        && !PASSIVE_KINDS.contains(&identity.kind())
        && !links::has_producer(identity.group(), identity.kind(), settings)
}

/// `a`, `a-b` and `b` for `a-b`.
fn runs_of_words(name: &str) -> impl Iterator<Item = &str> {
    let gaps = || name.match_indices(|it: char| !it.is_ascii_alphanumeric());
    let starts = gaps().map(|(at, gap)| at + gap.len()).chain([0]);
    starts.flat_map(move |start| {
        let ends = gaps().map(|(at, _)| at).chain([name.len()]);
        ends.filter(move |&end| end > start).map(move |end| &name[start..end])
    })
}
