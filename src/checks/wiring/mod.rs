//! Objects that name each other rightly, and still do not fit: routes, policies, certificates, autoscalers and budgets.

mod certificates;
mod disruption;
mod grants;
mod hosts;
mod istio;
mod neighbours;
mod network_policy;
mod routes;
mod rules;
mod scaling;

use rayon::prelude::*;
pub use rules::RULES;

use super::cluster::Cluster;
use super::refs::Labels;
use super::{Cursor, Verdicts};
use crate::common::model::ObjectId;
use neighbours::{GATEWAY_API, Neighbours};

/// Fewer objects than this are not worth handing to another thread.
const OBJECTS_PER_TASK: usize = 256;

type Check = fn(&Neighbours<'_>, ObjectId, Cursor<'_>);

pub fn check(cluster: &Cluster<'_>, labels: &Labels<'_>) -> Verdicts {
    let near = Neighbours::new(cluster, labels);
    let ids = cluster.index.scope.ids.par_iter().with_min_len(OBJECTS_PER_TASK);
    ids.filter_map(|&id| {
        let checks = checks_for(&near, id);
        if checks.is_empty() {
            return None;
        }
        cluster.store.inspect(id, |root| checks.iter().for_each(|check| check(&near, id, root)))
    })
    .collect()
}

fn checks_for(near: &Neighbours<'_>, id: ObjectId) -> &'static [Check] {
    let identity = near.cluster.index.identity(id);
    match (identity.group(), identity.kind()) {
        (GATEWAY_API, "Gateway" | "ListenerSet") => &[grants::of_listeners, certificates::of_listeners],
        (GATEWAY_API, kind) if kind.ends_with("Route") => &[routes::check, grants::of_route],
        ("networking.istio.io", "VirtualService") => &[istio::hosts_are_served, istio::subsets_exist],
        ("networking.k8s.io", "NetworkPolicy") => &[network_policy::check],
        ("networking.k8s.io", "Ingress") if certificates::is_named_by(near, id) => &[certificates::of_ingress],
        ("admissionregistration.k8s.io" | "apiextensions.k8s.io" | "apiregistration.k8s.io", _)
            if certificates::is_named_by(near, id) =>
        {
            &[certificates::of_webhooks]
        }
        ("autoscaling", "HorizontalPodAutoscaler") | ("keda.sh", "ScaledObject") => &[scaling::requests],
        ("apps", "Deployment" | "StatefulSet") if !near.autoscalers_of(id).is_empty() => &[scaling::fixed_replicas],
        ("policy", "PodDisruptionBudget") => &[disruption::check],
        _ => &[],
    }
}
