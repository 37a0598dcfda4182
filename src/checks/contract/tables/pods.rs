//! Keys about pods: Prometheus, Pod Security, the cluster autoscaler and Multus.

use serde_json::Value;

use super::super::site::{LABELS, POD, ReadAt};
use super::super::terms::{Controller, known, term};
use super::super::types::ValueRule::{Code, Word};
use super::super::types::{BadValue, Checked, decode_json, each_item, require, require_form};
use crate::checks::policy::pod_security;
use crate::kubernetes::schema::formats::is_mac;
use crate::text::syntax::go_json::GoType::{self, Any, List, Map, Struct, Text};
use crate::text::syntax::{go_json, names};

const SCRAPED: ReadAt =
    ReadAt { is_home: |site| site.is_pod() || site.is(&["Service"]), home: "the pod template or a Service", ..POD };

pub static PROMETHEUS: Controller = Controller {
    rule: &rule!(
        "contract/prometheus",
        Warning,
        "A `prometheus.io` annotation has a value that the usual scrape config does not match.",
        "These annotations are a convention: relabelling rules compare them as text. The rules of the Prometheus \
        chart keep only `true`, take only digits as a port, and know only `http` and `https`. They read pods and \
        Services, not workloads.",
        annotated!(Pod, "prometheus.io/scrape"),
        "\"True\"",
        "\"true\""
    ),
    domains: &["prometheus.io"],
    terms: &[
        term("scrape", &SCRAPED, Word(&["true", "false"]), "the usual scrape config skips the target"),
        term("port", &SCRAPED, Code(port), "the usual scrape config keeps the port that it discovered"),
        term("scheme", &SCRAPED, Word(&["http", "https"]), "the usual scrape config keeps its own scheme"),
        known("path probe scrape-slow scrape_slow"),
    ],
    across: None,
};

fn port(text: &str) -> Checked {
    let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    require_form(is_number, text, "a port number", "write the number of one port")
}

const REFUSED: &str = "the Namespace is refused";
const NAMESPACE: ReadAt = ReadAt {
    maps: LABELS,
    is_home: |site| site.is(&["Namespace"]),
    is_trap: |site| site.is_pod() || site.is_workload(),
    home: "the Namespace",
    has_no_other_keys: true,
};

pub static POD_SECURITY: Controller = Controller {
    rule: &rule!(
        "contract/pod-security",
        Error,
        "A Pod Security label on a Namespace names no level or version.",
        "The built-in admission plugin refuses the Namespace. A level is `privileged`, `baseline` or `restricted`; \
        a version is `latest` or of the form `v1.34`. A misspelt key is admitted, and nothing is enforced.",
        "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n  labels:\n    pod-security.kubernetes.io/enforce: ",
        "strict",
        "restricted"
    ),
    domains: &["pod-security.kubernetes.io"],
    terms: &[
        term("enforce audit warn", &NAMESPACE, Word(&["privileged", "baseline", "restricted"]), REFUSED),
        term("enforce-version audit-version warn-version", &NAMESPACE, Code(version), REFUSED),
    ],
    across: None,
};

fn version(text: &str) -> Checked {
    require_form(pod_security::minor_of(text).is_some(), text, "a policy version", "write `latest`, or such as `v1.34`")
}

pub static CLUSTER_AUTOSCALER: Controller = Controller {
    rule: &rule!(
        "contract/cluster-autoscaler",
        Error,
        "The cluster autoscaler cannot read `safe-to-evict`.",
        "It compares the value with exactly `true` and `false`, on the pod. With anything else the pod is evicted, \
        or holds its node, as if the annotation were not there.",
        annotated!(Pod, "cluster-autoscaler.kubernetes.io/safe-to-evict"),
        "\"False\"",
        "\"false\""
    ),
    domains: &["cluster-autoscaler.kubernetes.io"],
    terms: &[term("safe-to-evict", &POD, Word(&["true", "false"]), "the autoscaler ignores the annotation")],
    across: None,
};

pub static MULTUS: Controller = Controller {
    rule: &rule!(
        "contract/multus",
        Error,
        "Multus cannot read a pod's list of networks.",
        "The list is a JSON array of objects, or items of the form `[namespace/]name[@interface]` with commas \
        between them. With anything else the CNI plugin fails and the pod never starts.",
        annotated!(Pod, "k8s.v1.cni.cncf.io/networks"),
        "'{\"name\": \"storage\"}'",
        "'[{\"name\": \"storage\"}]'"
    ),
    domains: &["k8s.v1.cni.cncf.io"],
    terms: &[term("networks", &POD, Code(networks), "Multus fails, and the pod never starts")],
    across: None,
};

const NETWORKS: GoType = List(&Struct(&[
    ("name", Text),
    ("namespace", Text),
    ("interface", Text),
    ("mac", Text),
    ("ips", List(&Text)),
    ("default-route", List(&Text)),
    ("cni-args", Map(&Any)),
    ("portMappings", List(&Map(&Any))),
]));

fn networks(text: &str) -> Checked {
    match text {
        "" => Ok(()),
        _ if text.contains(['[', '{', '"']) => {
            go_json::items(&decode_json(text, &NETWORKS)?).iter().try_for_each(addresses)
        }
        _ => each_item(text, |item| short_network(item.trim())),
    }
}

fn addresses(network: &Value) -> Checked {
    let texts = |name: &str| go_json::items(&network[name]).iter().filter_map(Value::as_str);
    for ip in texts("ips") {
        require(names::parse_ip(ip).is_some() || names::parse_cidr(ip).is_some(), || {
            BadValue::not(ip, "an IP address or range")
        })?;
    }
    for gateway in texts("default-route").filter(|gateway| !gateway.is_empty()) {
        require(names::parse_ip(gateway).is_some(), || BadValue::not(gateway, "an IP address"))?;
    }
    let mac = go_json::text(&network["mac"]);
    require(mac.is_empty() || is_mac(mac), || BadValue::not(mac, "a MAC address"))
}

fn short_network(item: &str) -> Checked {
    let (namespace, rest) = item.split_once('/').unwrap_or(("", item));
    let (name, interface) = rest.split_once('@').unwrap_or((rest, ""));
    let is_name = |name: &str| {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        name.starts_with(is_plain) && name.ends_with(is_plain) && name.chars().all(|c| c == '-' || is_plain(c))
    };
    let (namespace, interface) = (namespace.trim(), interface.trim());
    let is_interface = interface.len() <= 15 && !interface.contains(|c: char| c.is_whitespace() || "/@".contains(c));
    require((namespace.is_empty() || is_name(namespace)) && is_name(name.trim()) && is_interface, || {
        BadValue::not(item, "of the form [namespace/]name[@interface]")
            .help("names take lower-case letters, digits and inner dashes; an interface has at most 15 characters")
    })
}
