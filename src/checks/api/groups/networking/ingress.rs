//! Ingress and IngressClass.

use crate::checks::Cursor;
use crate::checks::api::formats::{
    DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, DOMAIN_PREFIXED_PATH, Format, PATH_SEGMENT, PORT_NAME, PORTS,
};
use crate::checks::api::{CONFLICT, INVALID, NAME, REQUIRED};
use crate::syntax::names::{self, shape};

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
            if name.is_zero() && number.is_zero() {
                port.lacks_one_of(&["number", "name"]);
            }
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
