//! HorizontalPodAutoscaler, in autoscaling/v1 and v2.

mod annotations;

use super::{not_negative, tagged};
use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_LABEL, PATH_SEGMENT};
use crate::checks::api::resources::{CONTAINER_RESOURCE, quantity};
use crate::checks::api::{CONFLICT, INVALID, REQUIRED};
use crate::model::group_of;
use crate::syntax::quantity::Quantity;

const SOURCES: &[(&str, &str)] = &[
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

pub fn autoscaler(root: Cursor<'_>) {
    let spec = root.at("spec");
    scale_target(spec.at("scaleTargetRef"));
    let can_start_from_zero = if root.object().api_version() == "autoscaling/v1" {
        spec.at("targetCPUUtilizationPercentage").if_set().at_least(1);
        annotations::check(root.at("metadata").at("annotations"))
    } else {
        behavior(spec.at("behavior"), true);
        metrics(spec.at("metrics"))
    };
    replicas(spec, can_start_from_zero);
}

fn replicas(spec: Cursor<'_>, can_start_from_zero: bool) {
    let (least, most) = (spec.at("minReplicas"), spec.at("maxReplicas"));
    match least.int() {
        Some(0) if !spec.since(37) => {
            let help = "use 1 or more; before 1.37, zero needs the feature gate HPAScaleToZero";
            least.refuse(&INVALID, "minReplicas cannot be 0", help);
        }
        Some(0) if !can_start_from_zero => {
            let help = "add an Object or External metric, or use 1 or more";
            least.refuse(&CONFLICT, "minReplicas is 0, but every metric needs running pods", help);
        }
        _ => _ = least.optional().at_least(1),
    }
    if let Some((most_count, least_count)) = most.required().at_least(1).passed().and_then(Cursor::int).zip(least.int())
        && most_count < least_count
    {
        let message = format!("maxReplicas is {most_count}, below the minReplicas of {least_count}");
        most.refuse(&CONFLICT, message, "raise maxReplicas, or lower minReplicas");
    }
}

fn scale_target(target: Cursor<'_>) {
    reference(target);
    let version = target.at("apiVersion");
    if target.since(34) && group_of(version.text()).is_empty() && target.at("kind").text() != "ReplicationController" {
        version.refuse(&REQUIRED, "the target's apiVersion names no group", "write it like apps/v1");
    }
}

fn reference(reference: Cursor<'_>) {
    reference.at("kind").required().format(&PATH_SEGMENT);
    reference.at("name").required().format(&PATH_SEGMENT);
    let has_one_slash = |version: Cursor<'_>| version.text().matches('/').count() < 2;
    let version = reference.at("apiVersion").optional().when(reference.since(34));
    version.must(has_one_slash, "must be a group and a version", "write it like apps/v1");
}

/// Returns whether any metric can be read while there are no pods.
fn metrics(metrics: Cursor<'_>) -> bool {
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

/// `has_defaults`: whether the server fills in the policies of a direction that has none.
fn behavior(behavior: Cursor<'_>, has_defaults: bool) {
    for rules in ["scaleUp", "scaleDown"].into_iter().filter_map(|direction| behavior.at(direction).present()) {
        rules.at("stabilizationWindowSeconds").if_set().range(0..=3600);
        rules.at("selectPolicy").if_set().one_of(&["Max", "Min", "Disabled"]);
        if rules.since(35) {
            not_negative(rules.at("tolerance"));
        }
        if rules.at("policies").is_set() || !has_defaults {
            rules.at("policies").required().each(|policy| {
                policy.at("type").required().one_of(&["Pods", "Percent"]);
                policy.at("value").required().at_least(1);
                policy.at("periodSeconds").required().range(1..=1800);
            });
        }
    }
}
