//! Containers and init containers.

use super::subject::Pod;
use super::{env, mounts, probe, resources, security, volume};
use crate::checks::Cursor;
use crate::checks::api::formats::{self, DNS_LABEL, PORT_NAME, PORTS, PROTOCOLS};
use crate::checks::api::seen::Seen;

const RESTART_POLICIES: &[&str] = &["Always", "OnFailure", "Never"];

/// Protocol, address and port.
type HostPorts<'a> = Seen<(&'a str, &'a str, i64)>;

pub fn check_all(pod: Pod<'_>) {
    let volumes = volume::check_all(pod);
    let claims = resources::pod_claims(pod.spec);
    let mut names = Seen::new();
    let mut check = |container| {
        common(container, pod);
        container.at("name").required().format(&DNS_LABEL).unique(&mut names);
        env::check(container, &volumes, pod);
        mounts::check(container, &volumes, pod);
        resources::of_container(container, &claims, pod);
    };
    let mut host_ports = HostPorts::new();
    pod.spec.at("containers").required().each(|container| {
        check(container);
        regular(container, pod);
        ports(container, &mut host_ports, pod);
    });
    for container in pod.spec.at("initContainers").items() {
        check(container);
        init(container, pod);
        // Init containers run one at a time, so their ports cannot collide with another's.
        ports(container, &mut HostPorts::new(), pod);
    }
}

fn common(container: Cursor<'_>, pod: Pod<'_>) {
    let is_trimmed = |image: Cursor<'_>| image.text().trim() == image.text();
    let image = container.at("image").required().when(pod.is_instance());
    image.must(is_trimmed, "cannot start or end with white space", "remove the white space");
    container.at("imagePullPolicy").optional().one_of(&["Always", "IfNotPresent", "Never"]);
    container.at("terminationMessagePolicy").optional().one_of(&["File", "FallbackToLogsOnError"]);

    security::of_container(container.at("securityContext"), pod);
    if container.since(35) {
        container.at("restartPolicy").if_set().one_of(RESTART_POLICIES);
        container.at("restartPolicyRules").optional().max_items(20).then(|rules| restart_rules(rules, container));
    }
}

fn regular(container: Cursor<'_>, pod: Pod<'_>) {
    probe::check_all(container, pod);
    if !container.since(34) {
        container.at("restartPolicy").if_set().forbidden("on a container that is not an init container");
    }
}

fn init(container: Cursor<'_>, pod: Pod<'_>) {
    let policy = container.at("restartPolicy");
    policy.if_set().when(!container.since(34)).one_of(&["Always"]);
    if policy.text() == "Always" {
        return probe::check_all(container, pod);
    }
    for field in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
        container.at(field).if_set().forbidden("on an init container without restartPolicy: Always");
    }
    let resize_policies = container.at("resizePolicy").optional().when(container.since(37));
    resize_policies.each(|policy| _ = policy.at("restartPolicy").optional().one_of(&["NotRequired"]));
}

fn restart_rules(rules: Cursor<'_>, container: Cursor<'_>) {
    container.at("restartPolicy").required();
    for rule in rules.items() {
        rule.at("action").required().one_of(&["Restart", "RestartAllContainers"][..if rule.since(36) { 2 } else { 1 }]);
        rule.at("exitCodes").required().then(|codes| {
            codes.at("operator").required().one_of(&["In", "NotIn"]);
            codes.at("values").optional().max_items(255);
        });
    }
}

fn ports<'a>(container: Cursor<'a>, host_ports: &mut HostPorts<'a>, pod: Pod<'a>) {
    let must_match_host = pod.spec.at("hostNetwork").is_true() && container.name() == "containers";
    let mut names = Seen::new();
    for port in container.at("ports").items() {
        let (inside, outside) = (port.at("containerPort"), port.at("hostPort"));
        port.at("name").optional().format(&PORT_NAME).unique(&mut names);
        port.at("protocol").optional().one_of(PROTOCOLS);
        formats::port(inside);
        let matches = |outside: Cursor<'_>| !must_match_host || outside.int() == inside.int();
        let help = "remove hostPort: on the host's network the container's port is the host's";
        let mut bound =
            outside.optional().range(PORTS).must(matches, "must equal containerPort with hostNetwork", help);
        if outside.is_zero() && pod.is_instance() && pod.spec.at("hostNetwork").is_true() {
            bound = inside.optional();
        }
        let address = |number| (port.at("protocol").text_or("TCP"), port.at("hostIP").text(), number);
        bound.distinct(|field| field.int().is_none_or(|number| host_ports.insert(address(number))));
    }
}
