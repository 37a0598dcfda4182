//! The parts of a spec that autoscaling/v2 has as fields and v1 as annotations.

use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_LABEL, PATH_SEGMENT};
use crate::checks::api::groups::choices::tagged;
use crate::checks::api::resources::{CONTAINER_RESOURCE, not_negative, quantity};
use crate::text::syntax::quantity::Quantity;

const SOURCES: &[(&str, &str)] = &[
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

pub fn reference(reference: Cursor<'_>) {
    reference.at("kind").required().format(&PATH_SEGMENT);
    reference.at("name").required().format(&PATH_SEGMENT);
    let has_one_slash = |version: Cursor<'_>| version.text().matches('/').count() < 2;
    let version = reference.at("apiVersion").optional().when(reference.since(34));
    version.must(has_one_slash, "must be a group and a version", "write it like apps/v1");
}

/// Returns whether any metric can be read while there are no pods.
pub fn metrics(metrics: Cursor<'_>) -> bool {
    metrics.items().for_each(metric);
    metrics.items().any(|metric| matches!(metric.at("type").text(), "Object" | "External"))
}

fn metric(metric: Cursor<'_>) {
    let Some(source) = tagged(metric, "type", SOURCES) else { return };
    let target = source.at("target");
    target.at("type").required().one_of(&["Utilization", "Value", "AverageValue"]);
    target.at("averageUtilization").if_set().at_least(1);
    for field in ["value", "averageValue"] {
        let is_positive = |field| quantity(field).is_none_or(|amount| amount > Quantity::ZERO);
        target.at(field).if_set().must(is_positive, "must be above zero", "give the level to scale towards");
    }
    let kind = metric.at("type").text();
    match kind {
        "Resource" => _ = source.at("name").required(),
        "ContainerResource" => {
            source.at("name").required().format(&CONTAINER_RESOURCE);
            source.at("container").required().format(&DNS_LABEL);
        }
        _ => _ = source.at("metric").at("name").required().format(&PATH_SEGMENT),
    }
    match kind {
        "Pods" => _ = target.at("averageValue").required(),
        "External" => _ = target.exactly_one_of(&["value", "averageValue"]),
        "Object" => {
            reference(source.at("describedObject"));
            if !target.at("value").is_set() && !target.at("averageValue").is_set() {
                target.lacks_one_of(&["value", "averageValue"]);
            }
        }
        _ => _ = target.exactly_one_of(&["averageUtilization", "averageValue"]),
    }
}

pub fn behavior(behavior: Cursor<'_>) {
    for rules in ["scaleUp", "scaleDown"].into_iter().filter_map(|direction| behavior.at(direction).present()) {
        rules.at("stabilizationWindowSeconds").if_set().range(0..=3600);
        rules.at("selectPolicy").if_set().one_of(&["Max", "Min", "Disabled"]);
        if rules.since(35) {
            not_negative(rules.at("tolerance"));
        }
        // The server fills in the policies of a direction that has none.
        if rules.at("policies").is_set() {
            rules.at("policies").required().each(|policy| {
                policy.at("type").required().one_of(&["Pods", "Percent"]);
                policy.at("value").required().at_least(1);
                policy.at("periodSeconds").required().range(1..=1800);
            });
        }
    }
}
