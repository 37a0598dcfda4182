//! The AWS Load Balancer Controller.

use serde_json::Value;

use super::super::site::{INGRESS, Metadata, ReadAt};
use super::super::terms::{Controller, known, term};
use super::super::types::ValueRule::{Code, Word};
use super::super::types::{BadValue, Checked, decode_json, one_of, require};
use crate::checks::links::ingress_services;
use crate::text::syntax::go_json;
use crate::text::syntax::go_json::GoType::{self, Bool, Int32, IntOrText, List, Map, Struct, Text};
use crate::text::yaml::Node;

const FAILS: &str = "the controller cannot build the load balancer";
const TARGET: ReadAt = ReadAt { is_home: |site| site.is(&["Ingress", "Service"]), ..INGRESS };

pub static ALB: Controller = Controller {
    rule: &rule!(
        "contract/aws-load-balancer",
        Error,
        "The AWS Load Balancer Controller cannot read an annotation.",
        "One bad value fails the model of the whole load balancer, so no Ingress of its group is updated. Listener \
        ports are JSON numbers; status codes and redirect ports are JSON strings.",
        annotated!(Ingress, "alb.ingress.kubernetes.io/listen-ports"),
        "'[{\"HTTPS\": \"443\"}]'",
        "'[{\"HTTPS\": 443}]'"
    ),
    domains: &["alb.ingress.kubernetes.io"],
    terms: &[
        term("listen-ports", &INGRESS, Code(listen_ports), FAILS),
        term("scheme", &INGRESS, Word(&["internal", "internet-facing"]), FAILS),
        term("target-type", &TARGET, Word(&["instance", "ip"]), FAILS),
        known(
            "certificate-arn group.name group.order healthcheck-path healthcheck-port ssl-redirect ssl-policy subnets",
        ),
    ],
    across: Some(actions),
};

fn listen_ports(text: &str) -> Checked {
    let listeners = decode_json(text, &List(&Map(&Int32)))?;
    require(!go_json::items(&listeners).is_empty(), || {
        BadValue::new("the list of listeners is empty").help("write such as [{\"HTTP\": 80}]")
    })?;
    go_json::items(&listeners).iter().filter_map(Value::as_object).flatten().try_for_each(|(protocol, port)| {
        one_of(protocol, &["HTTP", "HTTPS"])?;
        let is_port = port.as_i64().is_some_and(|port| (1..=65535).contains(&port));
        require(is_port, || BadValue::new(format!("{port} is not a port")).help("write 1 to 65535"))
    })
}

const ACTION: GoType = Struct(&[
    ("type", Text),
    ("targetGroupARN", Text),
    ("targetGroupName", Text),
    ("fixedResponseConfig", Struct(&[("contentType", Text), ("messageBody", Text), ("statusCode", Text)])),
    (
        "redirectConfig",
        Struct(&[
            ("host", Text),
            ("path", Text),
            ("port", Text),
            ("protocol", Text),
            ("query", Text),
            ("statusCode", Text),
        ]),
    ),
    ("forwardConfig", FORWARD),
]);

const FORWARD: GoType = Struct(&[
    (
        "targetGroups",
        List(&Struct(&[
            ("targetGroupARN", Text),
            ("targetGroupName", Text),
            ("serviceName", Text),
            ("servicePort", IntOrText),
            ("weight", Int32),
        ])),
    ),
    ("targetGroupStickinessConfig", Struct(&[("enabled", Bool), ("durationSeconds", Int32)])),
]);

/// An action is read only if a backend names it.
fn actions(site: Metadata<'_>) {
    let (true, Some(spec)) = (site.is(&["Ingress"]), site.metadata.root().at("spec").node()) else { return };
    let is_action =
        |service: &Node<'_>| service.get("port").is_some_and(|port| port.str_at("name") == "use-annotation");
    let mut used: Vec<_> = ingress_services(spec).filter(is_action).map(|service| service.str_at("name")).collect();
    used.sort_unstable();
    for (key, value) in site.annotations().entries() {
        let is_used = key
            .strip_prefix("alb.ingress.kubernetes.io/actions.")
            .is_some_and(|name| used.binary_search(&name).is_ok());
        if is_used && let Some(Err(flaw)) = value.str().map(action) {
            value.report(flaw.into_fault(ALB.rule, FAILS));
        }
    }
}

fn action(text: &str) -> Checked {
    let action = decode_json(text, &ACTION)?;
    let kind = go_json::text(&action["type"]);
    one_of(kind, &["redirect", "fixed-response", "forward"])?;
    if kind != "forward" {
        let config = if kind == "redirect" { "redirectConfig" } else { "fixedResponseConfig" };
        let has_code = !go_json::text(&action[config]["statusCode"]).is_empty();
        return require(has_code, || {
            BadValue::new(format!("a {kind} action has no status code")).help(format!("set `{config}.statusCode`"))
        });
    }
    let config = &action["forwardConfig"];
    require(names_group(&action) == config.is_null(), || {
        BadValue::new("a forward action must name its target once")
            .help("set one of `targetGroupARN`, `targetGroupName` and `forwardConfig`")
    })?;
    let groups = go_json::items(&config["targetGroups"]);
    groups.iter().try_for_each(|group| {
        let has = |name: &str| !group[name].is_null();
        require(names_group(group) != has("serviceName") && (!has("serviceName") || has("servicePort")), || {
            BadValue::new("a target group must name its target once")
                .help("set `serviceName` with `servicePort`, or an ARN or a name")
        })?;
        require(groups.len() == 1 || has("weight"), || {
            BadValue::new("one of several target groups has no weight").help("give each a `weight`")
        })
    })
}

fn names_group(value: &Value) -> bool {
    !value["targetGroupARN"].is_null() || !value["targetGroupName"].is_null()
}
