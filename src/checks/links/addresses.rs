//! The objects that strings name: the host of a Service, or a `namespace/name` pair.

use std::cell::LazyCell;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::kind::Kind;
use super::release::release_namespace;
use crate::common::model::Object;
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::kubernetes::workload::{containers, pod_of};
use crate::text::syntax::address::{self, Host};
use crate::text::syntax::names;
use crate::text::yaml::Node;

/// Fields of custom resources whose hosts are not called: names to serve or to certify, and prose.
const PASSIVE_FIELDS: &[&str] = &[
    "dnsNames",
    "commonName",
    "hosts",
    "hostnames",
    "description",
    "annotations",
    "image",
    "expr",
    "issuer",
    "audience",
    "audiences",
];

/// The last word of a flag or an annotation that takes `namespace/name`, and the kind that it names.
const PAIRS: &[(&str, Kind)] = &[
    ("secret", Kind::Secret),
    ("certificate", Kind::Secret),
    ("configmap", Kind::ConfigMap),
    ("headers", Kind::ConfigMap),
    ("service", Kind::Service),
];

#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub kind: Kind,
    /// The string that holds it.
    pub field: Node<'a>,
    /// For a pair, `service` is the name of the object.
    pub host: Host<'a>,
}

pub fn addresses<'a>(object: &'a Object, visit: &mut dyn FnMut(Address<'a>)) {
    let root = object.root();
    let mut finder = Finder { visit, home: release_namespace(object) };
    for (key, field) in root.dig(&["metadata", "annotations"]).into_iter().flat_map(Node::entries) {
        // kubectl keeps a whole earlier object there, and the paths of Vault look like pairs.
        if !key.starts_with("kubectl.") && !key.contains("vault") {
            // Other URLs are links for people.
            if field.spelling().contains(".svc") {
                finder.text(field);
            }
            finder.pair(key, field, 0);
        }
    }
    match (object.group(), object.kind(), root.get("spec")) {
        ("", "ConfigMap", _) => {
            let Some(data) = root.get("data") else { return };
            finder.variables(data.entries());
        }
        ("", "Service", Some(spec)) => spec.get("externalName").into_iter().for_each(|field| finder.text(field)),
        (group, _, Some(spec)) if !is_builtin_group(group) => {
            let written = spec.written().as_bytes();
            if memmem::find(written, b"://").is_some() || memmem::find(written, b".svc").is_some() {
                finder.below(spec);
            }
        }
        _ => {
            for container in pod_of(object).into_iter().flat_map(containers) {
                let entries = container.items_at("env");
                finder.variables(entries.filter_map(|entry| Some((entry.str_at("name"), entry.get("value")?))));
                container.items_at("command").chain(container.items_at("args")).for_each(|word| finder.argument(word));
            }
        }
    }
}

struct Finder<'v, 'a> {
    visit: &'v mut dyn FnMut(Address<'a>),
    /// Where a short name is looked up, if that is not the object's own namespace.
    home: Option<&'a str>,
}

impl<'a> Finder<'_, 'a> {
    fn host(&mut self, field: Node<'a>, host: Host<'a>) {
        if host.service != "kubernetes" && host.namespace != Some("kube-system") {
            let host = Host { namespace: host.namespace.or(self.home), ..host };
            (self.visit)(Address { kind: Kind::Service, field, host });
        }
    }

    fn text(&mut self, field: Node<'a>) {
        let Some(text) = field.as_str() else { return };
        let has_upstream = LazyCell::new(|| text.contains("upstream "));
        for host in address::hosts(text) {
            // In nginx's files, a URL may name a group of servers.
            let is_upstream =
                host.is_default_port && *has_upstream && text.contains(&format!("upstream {}", host.written));
            if !is_upstream {
                self.host(field, host);
            }
        }
    }

    /// `DB_HOST` holds a host even without a scheme or a port, and `DB_PORT` holds its port.
    fn variables(&mut self, all: impl Iterator<Item = (&'a str, Node<'a>)> + Clone) {
        let ports = LazyCell::new(|| {
            FxHashMap::from_iter(all.clone().filter_map(|(name, field)| Some((name.strip_suffix("PORT")?, field))))
        });
        for (name, field) in all.clone() {
            match name.strip_suffix("HOST").and_then(|stem| Some((stem, address::whole_host(field.as_str()?)?))) {
                Some((stem, host)) if !stem.is_empty() => {
                    let port = ports.get(stem).and_then(|port| port.spelling().parse().ok());
                    let is_of_one_pod = !host.written.starts_with(&format!("{}.", host.service)) && host.is_qualified;
                    self.host(field, if is_of_one_pod { host } else { Host { port, ..host } });
                }
                _ => self.text(field),
            }
        }
    }

    fn argument(&mut self, field: Node<'a>) {
        self.text(field);
        if let Some((flag, _)) = field.as_str().and_then(|word| word.split_once('='))
            && flag.starts_with('-')
        {
            self.pair(flag, field, flag.len() + 1);
        }
    }

    fn pair(&mut self, key: &str, field: Node<'a>, start: usize) {
        let Some(&(_, kind)) = PAIRS.iter().find(|(word, _)| key.ends_with(word)) else { return };
        let Some(written) = field.as_str().map(|text| &text[start..]) else { return };
        if let Some((namespace, service)) = written.split_once('/')
            && names::dns_label(namespace).is_ok()
            && names::dns_subdomain(service).is_ok()
        {
            let namespace = Some(namespace);
            let host =
                Host { start, written, service, namespace, is_qualified: true, port: None, is_default_port: false };
            (self.visit)(Address { kind, field, host });
        }
    }

    fn below(&mut self, node: Node<'a>) {
        self.text(node);
        node.items().for_each(|item| self.below(item));
        for (key, child) in node.entries() {
            // Istio's hosts are in the table of references.
            if !PASSIVE_FIELDS.contains(&key) && (key != "host" || !is_istio(child)) {
                self.below(child);
            }
        }
    }
}

fn is_istio(node: Node<'_>) -> bool {
    node.document().root().str_at("apiVersion").starts_with("networking.istio.io/")
}
