//! What a pod and its containers ask of a node.

use super::subject::{Pod, all_containers};
use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_LABEL, DNS_SUBDOMAIN, Format};
use crate::checks::api::resources::{self, Amount, Amounts, CONTAINER_RESOURCE, HUGE_PAGES, amounts};
use crate::checks::api::seen::Seen;
use crate::checks::api::{CONFLICT, NAME};
use crate::kubernetes::resources::{Demand, total};
use crate::text::syntax::names::{self, shape};
use crate::text::syntax::quantity::Quantity;

static POD_RESOURCE: Format = Format {
    rule: &NAME,
    what: "a resource of whole pods",
    help: "set it on a container instead",
    check: |name| {
        names::qualified_name(name)?;
        shape(is_pod_level(name), "only cpu, memory and huge pages are")
    },
};

fn is_pod_level(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || name.starts_with(HUGE_PAGES)
}

fn names_in<'a>(resources: Cursor<'a>) -> impl Iterator<Item = &'a str> + Clone {
    resources.at("limits").entries().chain(resources.at("requests").entries()).map(|(name, _)| name)
}

/// Checks the pod's resource claims, and returns their names.
pub fn pod_claims<'a>(spec: Cursor<'a>) -> Seen<&'a str> {
    let mut names = Seen::new();
    spec.at("resourceClaims").optional().when(spec.since(34)).each(|claim| {
        claim.at("name").required().unique(&mut names).format(&DNS_LABEL);
        if let Some((_, source)) = claim.exactly_one_of(&["resourceClaimName", "resourceClaimTemplateName"]) {
            source.if_set().format(&DNS_SUBDOMAIN);
        }
    });
    names
}

pub fn of_container<'a>(container: Cursor<'a>, pod_claims: &Seen<&'a str>, pod: Pod<'a>) {
    container.at("resources").if_set().then(|wanted| {
        resources::requirements(wanted, &CONTAINER_RESOURCE);
        resources::huge_pages_need_cpu_or_memory(wanted, names_in(wanted));
        wanted.at("claims").optional().when(wanted.since(34)).then(|claims| claim_references(claims, pod_claims, pod));
    });
    container.at("resizePolicy").optional().when(container.since(33)).then(|policies| {
        let mut names = Seen::new();
        let can_restart = pod.spec.at("restartPolicy").text() != "Never";
        for policy in policies.items() {
            policy.at("resourceName").required().one_of(&["cpu", "memory"]).unique(&mut names);
            let restart = policy.at("restartPolicy").required().one_of(&["NotRequired", "RestartContainer"]);
            let is_possible = |restart: Cursor| can_restart || restart.text() == "NotRequired";
            restart.must(is_possible, "the pod never restarts its containers", "use NotRequired");
        }
    });
}

/// Each entry uses a whole claim or one of its requests, and no two may overlap.
fn claim_references<'a>(claims: Cursor<'a>, pod_claims: &Seen<&'a str>, pod: Pod<'a>) {
    let (mut used, mut parts) = (Seen::new(), Seen::new());
    for claim in claims.items() {
        let (name, request) = (claim.at("name"), claim.at("request"));
        request.optional().format(&DNS_LABEL);
        let is_first = used.insert(name.text());
        let overlaps = (request.is_zero() && !is_first) || parts.contains((name.text(), ""));
        let is_new = parts.insert((name.text(), request.text())) && !overlaps;
        if name.required().distinct(|_| is_new).passed().is_some() && !pod_claims.contains(name.text()) {
            let declared = pod.spec.at("resourceClaims").items().map(|claim| claim.at("name").text());
            name.refers_to_nothing("resource claim", declared);
        }
    }
}

/// What a runtime class adds to a pod.
pub fn overhead(list: Cursor<'_>) {
    resources::compute_list(list, &CONTAINER_RESOURCE);
    resources::huge_pages_need_cpu_or_memory(list, list.entries().map(|(name, _)| name));
}

pub fn of_pod(pod: Pod<'_>) {
    pod.spec.at("overhead").if_set().then(overhead);
    let Some(shared) = pod.spec.at("resources").if_set().when(pod.spec.since(34)).passed() else { return };
    shared.at("claims").if_set().forbidden("for the pod as a whole");
    resources::requirements(shared, &POD_RESOURCE);

    // A Pod with limits takes the requests that it lacks from its containers.
    let takes_requests = pod.is_instance() && shared.at("limits").len() > 0;
    let mut named: Vec<_> = names_in(shared).collect();
    if takes_requests {
        named.extend(all_containers(pod.spec).flat_map(|container| names_in(container.at("resources"))));
    }
    resources::huge_pages_need_cpu_or_memory(shared, named.into_iter());

    let requested = if pod.is_instance() { Demand::RequestsOrLimits } else { Demand::Requests };
    let requests: Amounts<'_> = amounts(shared.at("requests")).collect();
    let limits: Amounts<'_> = amounts(shared.at("limits")).collect();
    for (name, request) in amounts(shared.at("requests")).filter(|(name, _)| is_pod_level(name)) {
        covers(request, name, pod, requested);
    }
    for (name, limit) in amounts(shared.at("limits")).filter(|(name, _)| is_pod_level(name)) {
        if name.starts_with(HUGE_PAGES) {
            covers(limit, name, pod, Demand::Limits);
        } else if takes_requests && !requests.contains(name) {
            covers(limit, name, pod, requested);
        }
    }
    for container in pod.spec.at("containers").items() {
        for (name, own) in amounts(container.at("resources").at("limits")) {
            if let Some(limit) = limits.get(name).filter(|limit| own.value > limit.value) {
                let help = "lower it, or raise the pod's";
                own.clashes(&format!("the {name} limit"), "is above the pod's limit", limit, help);
            }
        }
    }
}

/// The pod's own amount has to cover what its containers ask for together.
fn covers(shared: Amount<'_>, name: &str, pod: Pod<'_>, demand: Demand) {
    let needed = pod.spec.node().map_or(Quantity::ZERO, |spec| total(spec, name, demand));
    if needed > shared.value && shared.value >= Quantity::ZERO {
        let message =
            format!("the pod gets {} of {name}, less than its containers ask for together", shared.field.shown());
        shared.field.refuse(&CONFLICT, message, "raise it, or lower what the containers ask for");
    }
}
