//! Services and Endpoints.

use crate::checks::Cursor;
use crate::checks::api::formats::{
    self, DNS_LABEL, DNS_SUBDOMAIN, Format, PORTS, PROTOCOLS, QUALIFIED_NAME, ROUTABLE_IP,
};
use crate::checks::api::seen::Seen;
use crate::checks::api::{CONFLICT, NODE_PORT, REQUIRED, metadata};
use crate::text::syntax::names;

const ONLY_LOAD_BALANCERS: &str = "unless the type is LoadBalancer";
const TRAFFIC_POLICIES: &[&str] = &["Cluster", "Local"];
const DEFAULT_NODE_PORTS: std::ops::RangeInclusive<i64> = 30000..=32767;

static HOST_NAME: Format = Format {
    what: "a host name",
    help: "write only the name, in lower case and without a scheme or port",
    check: |name| names::dns_subdomain(name.strip_suffix('.').unwrap_or(name)),
    ..DNS_SUBDOMAIN
};

pub fn check(root: Cursor<'_>) {
    let (spec, annotations) = (root.at("spec"), root.at("metadata").at("annotations"));
    spec.at("type").optional().one_of(&["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]);
    let kind = spec.at("type").text_or("ClusterIP");
    metadata::labels(spec.at("selector"));
    ports(spec, kind);
    traffic(spec, kind, annotations);
    load_balancer(spec, kind, annotations);
    if kind == "ExternalName" {
        spec.at("externalName").required().format(&HOST_NAME);
        for field in ["clusterIP", "clusterIPs", "ipFamilies"] {
            spec.at(field).optional().forbidden("on an ExternalName Service");
        }
        spec.at("ipFamilyPolicy").if_set().forbidden("on an ExternalName Service");
    } else {
        cluster_addresses(spec, kind);
        families(spec);
    }
}

fn is_headless(spec: Cursor<'_>) -> bool {
    spec.at("clusterIP").text() == "None"
}

/// What the ports of Services and of Endpoints have in common.
fn named_port(port: Cursor<'_>, count: usize) {
    let name = port.at("name");
    if count > 1 && name.is_zero() {
        name.refuse(&REQUIRED, "the port has no name", "with more than one port, name each");
    }
    name.optional().format(&DNS_LABEL);
    formats::port(port.at("port"));
    port.at("protocol").optional().one_of(PROTOCOLS);
    port.at("appProtocol").if_set().format(&QUALIFIED_NAME);
}

fn ports(spec: Cursor<'_>, kind: &str) {
    let ports = spec.at("ports");
    if !is_headless(spec) && kind != "ExternalName" {
        ports.required();
    }
    let (mut names, mut numbers, mut node_ports) = (Seen::new(), Seen::new(), Seen::new());
    for port in ports.items() {
        let protocol = port.at("protocol").text_or("TCP");
        named_port(port, ports.len());
        port.at("name").optional().unique(&mut names);
        port.at("port").optional().distinct(|number| numbers.insert((protocol, number.int())));
        port.at("targetPort").optional().then(formats::port_or_name);
        port.at("nodePort")
            .optional()
            .forbidden_if(kind == "ClusterIP", "unless the type is NodePort or LoadBalancer")
            .distinct(|number| node_ports.insert((protocol, number.int())))
            .when(kind != "ExternalName")
            .then(node_port);
    }
}

fn node_port(field: Cursor<'_>) {
    if let Some(number) = field.int().filter(|number| !DEFAULT_NODE_PORTS.contains(number)) {
        let help = "use a port from 30000 to 32767, or remove the field to have one assigned";
        field.refuse(&NODE_PORT, format!("{number} is outside the default range of node ports"), help);
    }
}

fn traffic(spec: Cursor<'_>, kind: &str, annotations: Cursor<'_>) {
    let external_ips = spec.at("externalIPs");
    external_ips.optional().each(|address| _ = address.required().format(formats::ip(spec)).format(&ROUTABLE_IP));
    let is_internal = kind == "ExternalName" || (kind == "ClusterIP" && external_ips.is_zero());
    let external_policy = spec.at("externalTrafficPolicy");
    external_policy
        .optional()
        .forbidden_if(is_internal, "on a Service that takes no external traffic")
        .one_of(TRAFFIC_POLICIES);
    spec.at("internalTrafficPolicy").if_set().one_of(TRAFFIC_POLICIES);
    spec.at("healthCheckNodePort")
        .optional()
        .forbidden_if(kind != "LoadBalancer", ONLY_LOAD_BALANCERS)
        .forbidden_if(external_policy.text() != "Local", "unless externalTrafficPolicy is Local")
        .range(PORTS)
        .then(node_port);

    let distributions = &["PreferClose", "PreferSameZone", "PreferSameNode"][..if spec.since(34) { 3 } else { 1 }];
    spec.at("trafficDistribution").if_set().when(spec.since(31)).one_of(distributions);
    if let Some(mode) = annotations.entry("service.kubernetes.io/topology-mode")
        && annotations.entry("service.kubernetes.io/topology-aware-hints").is_some_and(|old| old.text() != mode.text())
    {
        mode.refuse(&CONFLICT, "topology-mode differs from the topology-aware-hints annotation", "remove the latter");
    }

    // With any other affinity, the server drops the settings.
    spec.at("sessionAffinity").optional().one_of(&["None", "ClientIP"]);
    if spec.at("sessionAffinity").text() == "ClientIP" {
        spec.at("sessionAffinityConfig").at("clientIP").at("timeoutSeconds").if_set().range(1..=86400);
    }
}

fn load_balancer(spec: Cursor<'_>, kind: &str, annotations: Cursor<'_>) {
    let ranges = spec.at("loadBalancerSourceRanges");
    let annotation = annotations.at("service.beta.kubernetes.io/load-balancer-source-ranges");
    let [ranges, annotation, class, _] = [
        ranges.optional(),
        annotation.if_set().when(ranges.is_zero()),
        spec.at("loadBalancerClass").if_set(),
        spec.at("allocateLoadBalancerNodePorts").if_set(),
    ]
    .map(|rule| rule.forbidden_if(kind != "LoadBalancer", ONLY_LOAD_BALANCERS));
    ranges.each(|range| source_range(range, range.text()));
    if let Some(list) = annotation.passed()
        && !list.text().trim().is_empty()
    {
        for range in list.text().split(',') {
            source_range(list, range);
        }
    }
    class.format(&QUALIFIED_NAME);
}

/// White space may surround a range.
fn source_range(field: Cursor<'_>, range: &str) {
    if let Some(fault) = formats::cidr(field).fault(range.trim()) {
        field.report(fault);
    }
}

fn cluster_addresses(spec: Cursor<'_>, kind: &str) {
    let (first, list) = (spec.at("clusterIP"), spec.at("clusterIPs"));
    if is_headless(spec) && matches!(kind, "NodePort" | "LoadBalancer") {
        let message = format!("a {kind} Service cannot be headless");
        first.refuse(&CONFLICT, message, "remove clusterIP: None, or use the type ClusterIP");
    }
    let Some(list) = list.optional().forbidden_if(first.is_zero(), "without clusterIP").max_items(2).passed() else {
        return addresses_suit_families(first.optional().passed().into_iter(), spec);
    };
    if let Some(head) = list.items().next().filter(|head| head.text() != first.text()) {
        return head.refuse(&CONFLICT, "the first of clusterIPs differs from clusterIP", "make the two equal");
    }
    addresses_suit_families(list.items(), spec);
}

fn addresses_suit_families<'a>(addresses: impl Iterator<Item = Cursor<'a>>, spec: Cursor<'a>) {
    let (mut declared, mut used) = (spec.at("ipFamilies").items().map(Cursor::text), Seen::new());
    for (position, address) in addresses.enumerate() {
        if is_headless(spec) {
            address.if_set().when(position > 0).must(|_| false, "the Service is headless", "list only None");
            continue;
        }
        let is_ipv4 = names::parse_ip(address.text()).is_some_and(|address| address.is_ipv4());
        let is_other_family = declared.next() == Some(if is_ipv4 { "IPv6" } else { "IPv4" });
        address
            .required()
            .format(formats::ip(spec))
            .must(|_| used.insert(is_ipv4), "its IP family already has an address", "give one address for each family")
            .must(|_| !is_other_family, "ipFamilies names the other family", "list both in the same order");
    }
}

fn families(spec: Cursor<'_>) {
    let (families, policy) = (spec.at("ipFamilies"), spec.at("ipFamilyPolicy"));
    policy.if_set().one_of(&["SingleStack", "PreferDualStack", "RequireDualStack"]);
    let mut seen = Seen::new();
    families.optional().each(|family| _ = family.required().one_of(&["IPv4", "IPv6"]).unique(&mut seen));

    let default = if is_headless(spec) && spec.at("selector").len() == 0 { "RequireDualStack" } else { "SingleStack" };
    let wants_both =
        (seen.contains("IPv4") && seen.contains("IPv6")) || (spec.at("clusterIPs").len() == 2 && !is_headless(spec));
    if wants_both && policy.text_or(default) == "SingleStack" {
        let help = "set ipFamilyPolicy to PreferDualStack or RequireDualStack";
        policy.refuse(&CONFLICT, "the Service has two IP families but is single-stack", help);
    }
}

pub fn endpoints(root: Cursor<'_>) {
    for subset in root.at("subsets").items() {
        let (ready, not_ready, ports) = (subset.at("addresses"), subset.at("notReadyAddresses"), subset.at("ports"));
        subset.needs_one_of(&["addresses", "notReadyAddresses"]);
        for address in ready.items().chain(not_ready.items()) {
            address.at("ip").required().format(formats::ip(root)).format(&ROUTABLE_IP);
            address.at("hostname").optional().format(&DNS_LABEL);
            address.at("nodeName").if_set().format(&DNS_SUBDOMAIN);
        }
        for port in ports.items() {
            named_port(port, ports.len());
        }
    }
}
