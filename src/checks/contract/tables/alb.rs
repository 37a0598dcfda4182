//! The AWS Load Balancer Controller.

use serde_json::Value;

use super::super::json::{self, Shape, field};
use super::super::site::{INGRESS, Place, Site};
use super::super::types::Type::{Code, Word};
use super::super::types::{Checked, Flaw, one_of, require};
use super::super::{Controller, known, term};
use crate::checks::refs::ingress_services;
use crate::yaml::Node;

const FAILS: &str = "the controller cannot build the load balancer";
const TARGET: Place = Place { is_home: |site| site.is(&["Ingress", "Service"]), ..INGRESS };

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
    let listeners = json::decode(text, &Shape::List(&Shape::Map(&Shape::Int32)))?;
    require(!json::items(&listeners).is_empty(), || {
        Flaw::new("the list of listeners is empty").help("write such as [{\"HTTP\": 80}]")
    })?;
    json::items(&listeners).iter().filter_map(Value::as_object).flatten().try_for_each(|(protocol, port)| {
        one_of(protocol, &["HTTP", "HTTPS"])?;
        let is_port = port.as_i64().is_some_and(|port| (1..=65535).contains(&port));
        require(is_port, || Flaw::new(format!("{port} is not a port")).help("write 1 to 65535"))
    })
}

const ACTION: Shape = Shape::Struct(&[
    ("type", Shape::Text),
    ("targetGroupARN", Shape::Text),
    ("targetGroupName", Shape::Text),
    (
        "fixedResponseConfig",
        Shape::Struct(&[("contentType", Shape::Text), ("messageBody", Shape::Text), ("statusCode", Shape::Text)]),
    ),
    (
        "redirectConfig",
        Shape::Struct(&[
            ("host", Shape::Text),
            ("path", Shape::Text),
            ("port", Shape::Text),
            ("protocol", Shape::Text),
            ("query", Shape::Text),
            ("statusCode", Shape::Text),
        ]),
    ),
    ("forwardConfig", FORWARD),
]);

const FORWARD: Shape = Shape::Struct(&[
    (
        "targetGroups",
        Shape::List(&Shape::Struct(&[
            ("targetGroupARN", Shape::Text),
            ("targetGroupName", Shape::Text),
            ("serviceName", Shape::Text),
            ("servicePort", Shape::IntOrText),
            ("weight", Shape::Int32),
        ])),
    ),
    ("targetGroupStickinessConfig", Shape::Struct(&[("enabled", Shape::Bool), ("durationSeconds", Shape::Int32)])),
]);

/// An action is read only if a backend names it.
fn actions(site: Site<'_>) {
    let Some(spec) = site.metadata.object().root().get("spec").filter(|_| site.is(&["Ingress"])) else { return };
    let is_action =
        |service: &Node<'_>| service.get("port").is_some_and(|port| port.str_at("name") == "use-annotation");
    let mut used: Vec<_> = ingress_services(spec).filter(is_action).map(|service| service.str_at("name")).collect();
    used.sort_unstable();
    for (key, value) in site.annotations().entries() {
        let is_used = key
            .strip_prefix("alb.ingress.kubernetes.io/actions.")
            .is_some_and(|name| used.binary_search(&name).is_ok());
        if let Some(Err(flaw)) = value.str().filter(|_| is_used).map(action) {
            value.report(flaw.into_fault(ALB.rule, FAILS));
        }
    }
}

fn action(text: &str) -> Checked {
    let action = json::decode(text, &ACTION)?;
    let kind = json::text(&action, "type");
    one_of(kind, &["redirect", "fixed-response", "forward"])?;
    if kind != "forward" {
        let config = if kind == "redirect" { "redirectConfig" } else { "fixedResponseConfig" };
        let has_code = !json::text(field(&action, config), "statusCode").is_empty();
        return require(has_code, || {
            Flaw::new(format!("a {kind} action has no status code")).help(format!("set `{config}.statusCode`"))
        });
    }
    let config = field(&action, "forwardConfig");
    require(names_group(&action) == config.is_null(), || {
        Flaw::new("a forward action must name its target once")
            .help("set one of `targetGroupARN`, `targetGroupName` and `forwardConfig`")
    })?;
    let groups = json::items(field(config, "targetGroups"));
    groups.iter().try_for_each(|group| {
        let has = |name| !field(group, name).is_null();
        require(names_group(group) != has("serviceName") && (!has("serviceName") || has("servicePort")), || {
            Flaw::new("a target group must name its target once")
                .help("set `serviceName` with `servicePort`, or an ARN or a name")
        })?;
        require(groups.len() == 1 || has("weight"), || {
            Flaw::new("one of several target groups has no weight").help("give each a `weight`")
        })
    })
}

fn names_group(value: &Value) -> bool {
    !field(value, "targetGroupARN").is_null() || !field(value, "targetGroupName").is_null()
}
