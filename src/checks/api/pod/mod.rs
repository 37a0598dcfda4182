//! Pods, and the pod templates of every workload.

mod annotations;
mod container;
mod env;
mod files;
mod mounts;
mod network;
mod platform;
mod probe;
mod resources;
mod scheduling;
mod security;
mod subject;
mod volume;

pub use resources::overhead;
pub use scheduling::{TAINT_EFFECTS, taint, tolerations};
pub use subject::container_names;

use super::formats::{DNS_LABEL, DNS_SUBDOMAIN, QUALIFIED_NAME};
use super::metadata;
use super::seen::Seen;
use crate::checks::Cursor;
use subject::{Holder, Pod};

pub fn pod(root: Cursor<'_>) {
    let pod = Pod::new(root, Holder::Instance);
    check(pod);
    let is_gated = pod.spec.at("schedulingGates").len() > 0;
    pod.spec.at("nodeName").optional().forbidden_if(is_gated, "while the pod has scheduling gates");
}

pub fn template(template: Cursor<'_>) {
    metadata::template(template.at("metadata"));
    check(Pod::new(template, Holder::Template));
}

pub fn stateful_set_template<'a>(template: Cursor<'a>, claim_templates: Cursor<'a>) {
    metadata::template(template.at("metadata"));
    let pod = Pod::new(template, Holder::StatefulSet { claim_templates });
    // Older servers admit any pod spec here, and fail only when the controller creates a pod.
    if template.since(34) { check(pod) } else { annotations::check(pod) }
}

fn check(pod: Pod<'_>) {
    let spec = pod.spec;
    annotations::check(pod);
    annotations::profiles_match_fields(pod);
    container::check_all(pod);
    network::check(pod);
    platform::check(pod);
    resources::of_pod(pod);
    scheduling::check(pod);
    security::of_pod(pod);

    spec.at("ephemeralContainers").optional().forbidden("in a manifest, only added to a running pod");
    // Each workload narrows the choice of restart policies, and checks it itself.
    let is_free_to_stop = matches!(spec.object().kind(), "Pod" | "PodTemplate");
    spec.at("restartPolicy").optional().when(is_free_to_stop).one_of(&["Always", "OnFailure", "Never"]);
    spec.at("activeDeadlineSeconds").if_set().range(1..=i32::MAX.into());
    let account = spec.at("serviceAccountName");
    let account = if account.is_zero() { spec.at("serviceAccount") } else { account };
    for name in [account, spec.at("nodeName"), spec.at("priorityClassName")] {
        name.optional().format(&DNS_SUBDOMAIN);
    }
    spec.at("runtimeClassName").if_set().format(&DNS_SUBDOMAIN);
    spec.at("preemptionPolicy").if_set().one_of(&["PreemptLowerPriority", "Never"]);
    if !matches!(pod.holder, Holder::StatefulSet { .. }) {
        spec.at("hostname").optional().format(&DNS_LABEL);
        spec.at("subdomain").optional().format(&DNS_LABEL);
    }
    spec.at("readinessGates").optional().each(|gate| _ = gate.at("conditionType").required().format(&QUALIFIED_NAME));
    let mut names = Seen::new();
    for gate in spec.at("schedulingGates").items() {
        gate.at("name").required().format(&QUALIFIED_NAME).unique(&mut names);
    }
}
