//! networking.k8s.io.

use ipnet::IpNet;

use crate::checks::Cursor;
use crate::checks::api::formats::{
    DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, DOMAIN_PREFIXED_PATH, Format, PATH_SEGMENT, PORT_NAME, PORTS, PROTOCOLS,
    STRICT_CIDR, STRICT_IP, cidr,
};
use crate::checks::api::seen::Seen;
use crate::checks::api::selector::label_selector;
use crate::checks::api::{CONFLICT, INVALID, NAME, REQUIRED};
use crate::text::syntax::names::{self, Checked, parse_cidr, parse_ip, shape};

static HOST: Format = Format {
    rule: &NAME,
    what: "a valid host name",
    help: "write a lower-case name such as shop.example.com or *.example.com, with no scheme, port or path",
    check: |host| names::at_most(host, 253).and(names::dns_subdomain(host.strip_prefix("*.").unwrap_or(host))),
};

static ABSOLUTE_PATH: Format = Format {
    rule: &INVALID,
    what: "a valid path",
    help: "start it with '/'",
    check: |path| shape(path.starts_with('/'), "it is not absolute"),
};

static PLAIN_PATH: Format = Format {
    help: "write the path in its plain form, or use pathType ImplementationSpecific",
    check: |path| {
        shape(!path.contains("//"), "it has '//'")?;
        shape(!path.split('/').any(|segment| matches!(segment, "." | "..")), "it has a '.' or '..' segment")?;
        shape(!path.contains("%2f") && !path.contains("%2F"), "it has an escaped '/'")
    },
    ..ABSOLUTE_PATH
};

/// IPAddress and ServiceCIDR take addresses in their one canonical spelling.
pub static CANONICAL_IP: Format = Format { check: |text| (STRICT_IP.check)(text).and(canonical(text)), ..STRICT_IP };

static CANONICAL_CIDR: Format = Format { check: |text| (STRICT_CIDR.check)(text).and(canonical(text)), ..STRICT_CIDR };

pub fn ingress(root: Cursor<'_>) {
    let spec = root.at("spec");
    if spec.at("rules").is_zero() && !spec.at("defaultBackend").is_set() {
        spec.lacks_one_of(&["rules", "defaultBackend"]);
    }
    spec.at("defaultBackend").if_set().then(backend);
    for rule in spec.at("rules").items() {
        let is_name = |host: Cursor<'_>| names::parse_ip(host.text()).is_none();
        let help = "leave host out to match any";
        rule.at("host").optional().must(is_name, "must be a name, not an address", help).format(&HOST);
        rule.at("http").if_set().then(|http| http.at("paths").required().each(path));
    }
    for tls in spec.at("tls").items() {
        tls.at("hosts").items().for_each(|host| _ = host.required().format(&HOST));
        tls.at("secretName").optional().format(&DNS_SUBDOMAIN);
    }
    if let Some(class) = spec.at("ingressClassName").if_set().format(&DNS_SUBDOMAIN).passed()
        && let Some(annotation) = root.at("metadata").at("annotations").entry("kubernetes.io/ingress.class")
        && annotation.str().is_some_and(|other| other != class.text())
    {
        let message = format!("the class is {} here and {} in ingressClassName", annotation.shown(), class.shown());
        annotation.refuse(&CONFLICT, message, "remove this annotation: ingressClassName replaces it");
    }
}

fn path(rule: Cursor<'_>) {
    let (path, path_type) = (rule.at("path"), rule.at("pathType"));
    if !path_type.is_set() {
        path_type.refuse(&REQUIRED, "pathType is missing", "set it to Prefix, Exact or ImplementationSpecific");
    }
    match path_type.if_set().one_of(&["Prefix", "Exact", "ImplementationSpecific"]).passed().map(Cursor::text) {
        Some("Prefix" | "Exact") => path.required().format(&ABSOLUTE_PATH).format(&PLAIN_PATH),
        _ => path.optional().format(&ABSOLUTE_PATH),
    };
    backend(rule.at("backend"));
}

fn backend(backend: Cursor<'_>) {
    match backend.exactly_one_of(&["service", "resource"]) {
        Some(("resource", resource)) => reference(resource),
        Some((_, service)) => {
            service.at("name").required().format(if service.since(36) { &DNS_LABEL } else { &DNS_1035_LABEL });
            let port = service.at("port");
            let (name, number) = (port.at("name"), port.at("number"));
            port.needs_one_of(&["number", "name"]);
            name.optional().forbidden_if(!number.is_zero(), "together with number").format(&PORT_NAME);
            number.optional().range(PORTS);
        }
        None => {}
    }
}

fn reference(reference: Cursor<'_>) {
    reference.at("apiGroup").if_set().format(&DNS_SUBDOMAIN);
    reference.at("kind").required().format(&PATH_SEGMENT);
    reference.at("name").required().format(&PATH_SEGMENT);
}

pub fn ingress_class(spec: Cursor<'_>) {
    spec.at("controller").required().max_length(250).format(&DOMAIN_PREFIXED_PATH);
    let Some(parameters) = spec.at("parameters").present() else { return };
    reference(parameters);
    let (scope, namespace) = (parameters.at("scope"), parameters.at("namespace"));
    scope.if_set().one_of(&["Cluster", "Namespace"]);
    match scope.str().unwrap_or("Cluster") {
        "Cluster" => namespace.if_set().forbidden("unless scope is Namespace"),
        "Namespace" => _ = namespace.required().format(&DNS_LABEL),
        _ => {}
    }
}

pub fn network_policy(spec: Cursor<'_>) {
    label_selector(spec.at("podSelector"));
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.at(direction).items() {
            rule.at("ports").items().for_each(port);
            rule.at(peers).items().for_each(peer);
        }
    }
    spec.at("policyTypes").if_set().max_items(2).each(|kind| _ = kind.required().one_of(&["Ingress", "Egress"]));
}

fn port(port: Cursor<'_>) {
    port.at("protocol").if_set().one_of(PROTOCOLS);
    let (start, end) = (port.at("port"), port.at("endPort").if_set());
    start.if_set().range(PORTS).format(&PORT_NAME);
    match start.int() {
        Some(first) => _ = end.range(PORTS).range(first.min(*PORTS.end())..=*PORTS.end()),
        None => end.forbidden("unless port is a number"),
    }
}

fn peer(peer: Cursor<'_>) {
    let block = peer.at("ipBlock");
    let selectors = [peer.at("podSelector"), peer.at("namespaceSelector")];
    for selector in selectors {
        selector.if_set().forbidden_if(block.is_set(), "in a peer with an ipBlock").then(label_selector);
    }
    if block.is_set() {
        ip_block(block);
    } else if !selectors.into_iter().any(Cursor::is_set) {
        peer.lacks_one_of(&["podSelector", "namespaceSelector", "ipBlock"]);
    }
}

fn ip_block(block: Cursor<'_>) {
    let format = cidr(block);
    let range = |field: Cursor<'_>| parse_cidr(field.text()).and_then(|(start, length)| IpNet::new(start, length).ok());
    let Some(whole) = block.at("cidr").required().format(format).passed().and_then(range) else { return };
    let is_inside = |field: Cursor<'_>| {
        range(field).is_none_or(|part| whole.contains(&part) && part.prefix_len() > whole.prefix_len())
    };
    for exception in block.at("except").items() {
        let exception = exception.required().format(format);
        exception.must(is_inside, "must be a smaller range inside cidr", "remove it, or widen cidr");
    }
}

fn canonical(text: &str) -> Checked {
    let address = text.split_once('/').map_or(text, |(address, _)| address);
    let is_canonical = parse_ip(address).is_some_and(|parsed| parsed.to_string() == address);
    shape(is_canonical, "it is not in its shortest, lower-case form")
}

pub fn ip_address(root: Cursor<'_>) {
    let metadata = root.at("metadata");
    metadata.at("name").optional().format(&CANONICAL_IP);
    metadata.at("generateName").optional().format(&CANONICAL_IP);
    root.at("spec").at("parentRef").required().then(|parent| {
        parent.at("group").optional().format(&DNS_SUBDOMAIN);
        parent.at("resource").required().format(&PATH_SEGMENT);
        parent.at("namespace").optional().format(&PATH_SEGMENT);
        parent.at("name").required().format(&PATH_SEGMENT);
    });
}

pub fn service_cidr(spec: Cursor<'_>) {
    let mut families = Seen::new();
    spec.at("cidrs").required().max_items(2).each(|range| {
        let is_first_of_family = |range: Cursor<'_>| families.insert(range.text().contains(':'));
        let help = "give one IPv4 range, one IPv6 range, or one of each";
        range.required().format(&CANONICAL_CIDR).must(is_first_of_family, "must be of the other family", help);
    });
}
