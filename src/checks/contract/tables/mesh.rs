//! The sidecar injectors of Istio and Linkerd.

use super::super::site::{BOTH, POD, ReadAt};
use super::super::terms::{Controller, known, term};
use super::super::types::ValueRule::{Code, Int, List, Or, Quantity, Trimmed, Word};
use super::super::types::{BadValue, Checked, ValueRule, one_of, require_form};
use crate::text::syntax::names;
use crate::text::yaml;

const FAILS: &str = "sidecar injection fails, and no pod is created";
const EITHER: ReadAt = ReadAt { maps: BOTH, ..POD };
const PORTS: ValueRule = Trimmed(&Or("", &List(&Trimmed(&Int(0, 65535)))));
const RANGES: ValueRule = Or("", &List(&Code(range)));

pub static ISTIO: Controller = Controller {
    rule: &rule!(
        "contract/istio",
        Error,
        "Istio's injector cannot read a label or annotation of a pod.",
        "A bad resource, port list, address range or proxy config makes injection fail, so the pod is not created. \
        The injector sees only the pod: the same key on the Deployment does nothing.",
        annotated!(Pod, "sidecar.istio.io/proxyMemory"),
        "256MB",
        "256Mi"
    ),
    domains: &["sidecar.istio.io", "traffic.sidecar.istio.io", "proxy.istio.io"],
    terms: &[
        term("inject", &EITHER, Or("", &Code(switch)), "what it means depends on the version of Istio"),
        term("proxyCPU proxyCPULimit proxyMemory proxyMemoryLimit", &POD, Quantity, FAILS),
        term("interceptionMode", &POD, Word(&["REDIRECT", "TPROXY", "NONE"]), FAILS),
        term("config", &POD, Code(proxy_config), FAILS),
        term("includeInboundPorts", &POD, Or("*", &PORTS), FAILS),
        term("excludeInboundPorts excludeOutboundPorts", &POD, PORTS, FAILS),
        term("includeOutboundIPRanges", &POD, Or("*", &RANGES), FAILS),
        term("excludeOutboundIPRanges", &POD, RANGES, FAILS),
        known(
            "includeOutboundPorts excludeInterfaces logLevel proxyImage rewriteAppHTTPProbers userVolume userVolumeMount",
        ),
    ],
    across: None,
};

fn switch(text: &str) -> Checked {
    one_of(text, &["true", "false"]).map_err(BadValue::warning)
}

fn range(text: &str) -> Checked {
    let help = "write such as 10.0.0.1/32, with no space after a comma";
    require_form(names::parse_cidr(text).is_some(), text, "an address range", help)
}

fn proxy_config(text: &str) -> Checked {
    let help = "write the fields of a ProxyConfig, such as `concurrency: 2`";
    let config =
        yaml::parse_str(text).map_err(|error| BadValue::new(format!("the value is not YAML: {error}")).help(help))?;
    require_form(config.root().is_map() || config.root().is_null(), text, "a YAML or JSON map", help)
}

const MESHED: ReadAt = ReadAt {
    is_home: |site| site.is_pod() || site.is(&["Namespace"]),
    home: "the pod template or the Namespace",
    ..POD
};

pub static LINKERD: Controller = Controller {
    rule: &rule!(
        "contract/linkerd",
        Error,
        "Linkerd's injector cannot read `linkerd.io/inject`.",
        "It takes `enabled`, `disabled` or `ingress`, as an annotation of the pod or its Namespace. With anything \
        else no proxy is injected, and a bad value on the Namespace overrides a good one on the pod.",
        annotated!(Pod, "linkerd.io/inject"),
        "\"true\"",
        "enabled"
    ),
    domains: &["linkerd.io"],
    terms: &[term("inject", &MESHED, Or("", &Word(&["enabled", "disabled", "ingress"])), "Linkerd injects no proxy")],
    across: None,
};
