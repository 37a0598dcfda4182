//! Objects that name each other rightly, and still do not fit: routes, policies, certificates, autoscalers and budgets.

mod accounts;
mod bindings;
mod certificates;
mod disruption;
mod dns;
mod files;
mod grants;
mod hosts;
mod ingresses;
mod istio;
mod kubectl;
mod listed;
mod middlewares;
mod monitors;
mod neighbours;
mod network_policy;
mod peers;
mod ports;
mod rights;
mod routes;
mod rules;
mod scaling;
mod volumes;

pub use certificates::of_ingress_rules as tls_hosts;
use rayon::prelude::*;
pub use rules::RULES;

use super::cluster::Cluster;
use super::facts::Fact;
use super::refs::Labels;
use super::{Cursor, Verdicts};
use crate::common::model::ObjectId;
use neighbours::{GATEWAY_API, Neighbours};

/// Fewer objects than this are not worth handing to another thread.
const OBJECTS_PER_TASK: usize = 256;

type Check = fn(&Neighbours<'_>, ObjectId, Cursor<'_>);

const BY_FACT: &[(Fact, Check)] = &[
    (Fact::ProbesOtherPort, ports::probes),
    (Fact::MayCallApi, rights::check),
    (Fact::NamesMountedFile, files::check),
    (Fact::NamesMiddleware, middlewares::check),
];

pub fn check(cluster: &Cluster<'_>, labels: &Labels<'_>) -> Verdicts {
    let near = Neighbours::new(cluster, labels);
    let ids = cluster.index.scope.ids.par_iter().with_min_len(OBJECTS_PER_TASK);
    let of_object = |&id: &ObjectId| {
        let by_fact = BY_FACT.iter().filter(|(fact, _)| cluster.index.facts(id).has(*fact)).map(|(_, check)| *check);
        let of_account = accounts::forgotten(&near, id).map(|_| accounts::check as Check);
        let mut checks = checks_for(&near, id).iter().copied().chain(by_fact).chain(of_account).peekable();
        checks.peek()?;
        cluster.store.inspect(id, |root| checks.for_each(|check| check(&near, id, root)))
    };
    let mut verdicts: Verdicts = ids.filter_map(of_object).collect();
    verdicts.extend([dns::check, ingresses::check, monitors::check].into_iter().flat_map(|check| check(&near)));
    verdicts
}

fn checks_for(near: &Neighbours<'_>, id: ObjectId) -> &'static [Check] {
    let identity = near.cluster.index.identity(id);
    match (identity.group(), identity.kind()) {
        (GATEWAY_API, "Gateway" | "ListenerSet") => &[grants::of_listeners, certificates::of_listeners],
        (GATEWAY_API, kind) if kind.ends_with("Route") => &[routes::check, grants::of_route],
        ("networking.istio.io", "VirtualService") => &[istio::hosts_are_served, istio::subsets_exist],
        ("networking.k8s.io", "NetworkPolicy") => &[network_policy::check, peers::namespace_labels, peers::port_names],
        ("networking.k8s.io", "Ingress") if certificates::is_named_by(near, id) => &[certificates::of_ingress],
        ("admissionregistration.k8s.io" | "apiextensions.k8s.io" | "apiregistration.k8s.io", _)
            if certificates::is_named_by(near, id) =>
        {
            &[certificates::of_webhooks]
        }
        ("autoscaling", "HorizontalPodAutoscaler") | ("keda.sh", "ScaledObject") => &[scaling::requests],
        ("apps", "Deployment" | "StatefulSet") if !near.autoscalers_of(id).is_empty() => &[scaling::fixed_replicas],
        ("", "Service") if ports::has_other_target(near, id) => &[ports::targets],
        ("", "PersistentVolumeClaim") if volumes::is_named_by(near, id) => &[volumes::check],
        ("policy", "PodDisruptionBudget") => &[disruption::check],
        _ => &[],
    }
}
