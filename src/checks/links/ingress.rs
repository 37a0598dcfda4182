//! What an Ingress asks of its controller.

use crate::common::model::{Object, SAMPLE_PREFIX};
use crate::text::yaml::Node;

/// The annotation that lists the Middlewares of Traefik for an Ingress.
pub const MIDDLEWARES: &str = "traefik.ingress.kubernetes.io/router.middlewares";

#[derive(Clone, Copy)]
pub struct IngressPath<'a> {
    /// The class, the host, the path, and whether that must match exactly.
    pub key: (&'a str, &'a str, &'a str, bool),
    pub rule: Node<'a>,
    pub entry: Node<'a>,
}

/// The paths of the rules that name a host.
pub fn ingress_paths(ingress: &Object) -> impl Iterator<Item = IngressPath<'_>> {
    let spec = ingress.root().get("spec");
    let class = ingress.annotation("kubernetes.io/ingress.class");
    let class = class.or(spec.map(|spec| spec.str_at("ingressClassName"))).unwrap_or_default();
    let rules = spec.into_iter().flat_map(|spec| spec.items_at("rules"));
    // Hosts that are still to be filled in may all be written alike.
    let is_real = |host: &str| {
        host.contains('.') && !host.ends_with(".local") && !host.starts_with("ENC[") && !host.contains(SAMPLE_PREFIX)
    };
    rules.filter(move |rule| is_real(rule.str_at("host"))).flat_map(move |rule| {
        rule.get("http").into_iter().flat_map(|http| http.items_at("paths")).map(move |entry| {
            let path = if entry.str_at("path").is_empty() { "/" } else { entry.str_at("path") };
            IngressPath { key: (class, rule.str_at("host"), path, entry.str_at("pathType") == "Exact"), rule, entry }
        })
    })
}

pub fn is_snippet(annotation: &str) -> bool {
    annotation.starts_with("nginx.ingress.kubernetes.io/") && annotation.ends_with("-snippet")
}
