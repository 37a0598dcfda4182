//! HorizontalPodAutoscaler, in autoscaling/v1 and v2.

mod annotations;
mod spec;

use crate::checks::Cursor;
use crate::checks::api::{CONFLICT, INVALID, REQUIRED};
use crate::common::model::group_of;
use spec::{behavior, metrics, reference};

pub fn autoscaler(root: Cursor<'_>) {
    let spec = root.at("spec");
    scale_target(spec.at("scaleTargetRef"));
    let can_start_from_zero = if root.object().api_version() == "autoscaling/v1" {
        spec.at("targetCPUUtilizationPercentage").if_set().at_least(1);
        annotations::check(root.at("metadata").at("annotations"))
    } else {
        behavior(spec.at("behavior"));
        metrics(spec.at("metrics"))
    };
    let (least, most) = (spec.at("minReplicas"), spec.at("maxReplicas"));
    match least.int() {
        Some(0) if !spec.has_feature("HPAScaleToZero", 37) => {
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
