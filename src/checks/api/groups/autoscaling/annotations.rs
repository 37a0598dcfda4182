//! autoscaling/v1 carries the fields of v2 in JSON annotations. The server turns them back into
//! fields and validates those; an annotation that it cannot decode is dropped, which is a matter
//! for the `contract/` rules.

use serde_json::{Value, json};

use super::spec;
use crate::checks::{Cursor, inspect};
use crate::common::model::{Fault, Object};
use crate::kubernetes::autoscaler::{BEHAVIOR, METRICS};
use crate::text::path::FieldPath;
use crate::text::source::Source;
use crate::text::syntax::go_json::{self, GoType};

/// Returns whether any metric can be read while there are no pods.
pub fn check(annotations: Cursor<'_>) -> bool {
    let mut can_start_from_zero = false;
    if let Some((annotation, metrics)) = decode(annotations, "autoscaling.alpha.kubernetes.io/metrics", &METRICS) {
        let metrics: Vec<_> = go_json::items(&metrics).iter().map(metric_in_v2).collect();
        let check = |root: Cursor<'_>| can_start_from_zero = spec::metrics(root.at("metrics"));
        check_as(annotation, &json!({"metrics": metrics}), check);
    }
    if let Some((annotation, mut behavior)) = decode(annotations, "autoscaling.alpha.kubernetes.io/behavior", &BEHAVIOR)
    {
        // Unlike v2, v1 gives a direction no default policies.
        for direction in ["scaleUp", "scaleDown"] {
            if behavior[direction].is_object() {
                behavior[direction]["policies"] = go_json::items(&behavior[direction]["policies"]).into();
            }
        }
        check_as(annotation, &json!({"behavior": behavior}), |root| spec::behavior(root.at("behavior")));
    }
    can_start_from_zero
}

fn decode<'a>(annotations: Cursor<'a>, key: &str, of_type: &GoType) -> Option<(Cursor<'a>, Value)> {
    let annotation = annotations.entry(key)?;
    let written = serde_json::from_str(annotation.str()?).ok()?;
    Some((annotation, go_json::decode(&written, of_type).ok()?))
}

/// Runs a check on the `spec` that an annotation stands for, and reports its faults at the annotation.
fn check_as(annotation: Cursor<'_>, spec: &Value, check: impl FnOnce(Cursor<'_>)) {
    let Some(object) = Object::read_all(&Source::generated(spec.to_string())).pop() else { return };
    for fault in inspect(&object, annotation.context(), check).faults {
        let message = format!("this becomes spec.{} of autoscaling/v2, where {}", fault.field, fault.message);
        annotation.report(Fault { message, field: FieldPath::default(), ..fault }.on_key());
    }
}

fn metric_in_v2(metric: &Value) -> Value {
    let mut converted = json!({"type": go_json::text(&metric["type"])});
    for name in ["resource", "containerResource", "pods", "object", "external"] {
        let source = &metric[name];
        if source.is_null() {
            continue;
        }
        // Two amounts are not optional in v1, so a missing one is zero.
        let or_zero = |key| if source[key].is_null() { json!(0) } else { source[key].clone() };
        let (value, average) = match name {
            "pods" => (Value::Null, or_zero("targetAverageValue")),
            "object" => (or_zero("targetValue"), source["averageValue"].clone()),
            _ => (source["targetValue"].clone(), source["targetAverageValue"].clone()),
        };
        let text = |key| go_json::text(&source[key]);
        converted[name] = json!({
            "name": text("name"),
            "container": text("container"),
            "metric": {"name": text("metricName")},
            "describedObject": source["target"],
            // The server derives the type, so it is always a valid one.
            "target": {
                "type": "Value", "value": value, "averageValue": average,
                "averageUtilization": source["targetAverageUtilization"],
            },
        });
    }
    converted
}
