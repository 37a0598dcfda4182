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
mod volume;

pub use resources::overhead;
pub use scheduling::{TAINT_EFFECTS, node_selector, tolerations};

use super::formats::{DNS_LABEL, DNS_SUBDOMAIN, QUALIFIED_NAME};
use super::metadata;
use super::seen::Seen;
use crate::checks::Cursor;

/// A Pod or a pod template.
#[derive(Clone, Copy)]
struct Pod<'a> {
    metadata: Cursor<'a>,
    spec: Cursor<'a>,
    role: Role<'a>,
}

#[derive(Clone, Copy)]
enum Role<'a> {
    /// A Pod object, which gets defaults that templates do not.
    Instance,
    Template,
    /// Its controller sets the host name, and adds a volume for each claim template.
    StatefulSet {
        claim_templates: Cursor<'a>,
    },
}

pub fn pod(root: Cursor<'_>) {
    let pod = Pod::new(root, Role::Instance);
    pod.check();
    let is_gated = pod.spec.at("schedulingGates").len() > 0;
    pod.spec.at("nodeName").optional().forbidden_if(is_gated, "while the pod has scheduling gates");
}

pub fn template(template: Cursor<'_>) {
    metadata::template(template.at("metadata"));
    Pod::new(template, Role::Template).check();
}

pub fn stateful_set_template<'a>(template: Cursor<'a>, claim_templates: Cursor<'a>) {
    metadata::template(template.at("metadata"));
    let pod = Pod::new(template, Role::StatefulSet { claim_templates });
    // Older servers admit any pod spec here, and fail only when the controller creates a pod.
    if template.since(34) { pod.check() } else { annotations::check(pod) }
}

/// The names of the containers in a pod spec.
pub fn container_names<'a>(spec: Cursor<'a>) -> impl Iterator<Item = &'a str> + Clone {
    all_containers(spec).map(|container| container.at("name").text())
}

fn all_containers<'a>(spec: Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> + Clone {
    spec.at("containers").items().chain(spec.at("initContainers").items())
}

impl<'a> Pod<'a> {
    fn new(parent: Cursor<'a>, role: Role<'a>) -> Self {
        Self { metadata: parent.at("metadata"), spec: parent.at("spec"), role }
    }

    fn is_instance(self) -> bool {
        matches!(self.role, Role::Instance)
    }

    /// False if the pod has a user namespace of its own.
    fn has_host_users(self) -> bool {
        !self.spec.since(33) || self.spec.at("hostUsers").bool() != Some(false)
    }

    fn check(self) {
        let spec = self.spec;
        annotations::check(self);
        annotations::profiles_match_fields(self);
        container::check_all(self);
        network::check(self);
        platform::check(self);
        resources::of_pod(self);
        scheduling::check(self);
        security::of_pod(self);

        spec.at("ephemeralContainers").optional().forbidden("in a manifest, only added to a running pod");
        spec.at("restartPolicy").optional().when(self.is_free_to_stop()).one_of(&["Always", "OnFailure", "Never"]);
        spec.at("activeDeadlineSeconds").if_set().range(1..=i32::MAX.into());
        let account = spec.at("serviceAccountName");
        let account = if account.is_zero() { spec.at("serviceAccount") } else { account };
        for name in [account, spec.at("nodeName"), spec.at("priorityClassName")] {
            name.optional().format(&DNS_SUBDOMAIN);
        }
        spec.at("runtimeClassName").if_set().format(&DNS_SUBDOMAIN);
        spec.at("preemptionPolicy").if_set().one_of(&["PreemptLowerPriority", "Never"]);
        if !matches!(self.role, Role::StatefulSet { .. }) {
            spec.at("hostname").optional().format(&DNS_LABEL);
            spec.at("subdomain").optional().format(&DNS_LABEL);
        }
        spec.at("readinessGates")
            .optional()
            .each(|gate| _ = gate.at("conditionType").required().format(&QUALIFIED_NAME));
        spec.at("schedulingGates").optional().then(|gates| {
            let mut names = Seen::new();
            for gate in gates.items() {
                gate.at("name").required().format(&QUALIFIED_NAME).unique(&mut names);
            }
        });
    }

    /// Whether any restart policy will do. Each workload narrows the choice, and checks it itself.
    fn is_free_to_stop(self) -> bool {
        matches!(self.spec.object().kind(), "Pod" | "PodTemplate")
    }
}
