//! autoscaling/v1 carries the fields of v2 in JSON annotations. The server turns them back into
//! fields and validates those; an annotation that it cannot decode is dropped, which is a matter
//! for the `contract/` rules.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::checks::{Cursor, inspect};
use crate::model::{Fault, Object};
use crate::path::FieldPath;
use crate::source::Source;

/// Returns whether any metric can be read while there are no pods.
pub fn check(annotations: Cursor<'_>) -> bool {
    let mut can_start_from_zero = false;
    if let Some((annotation, metrics)) = decode::<Vec<Metric>>(annotations, "autoscaling.alpha.kubernetes.io/metrics") {
        let metrics: Vec<_> = metrics.into_iter().map(Metric::into_v2).collect();
        let check = |spec: Cursor<'_>| can_start_from_zero = super::metrics(spec.at("metrics"));
        check_as(annotation, &json!({"metrics": metrics}), check);
    }
    if let Some((annotation, behavior)) = decode::<Behavior>(annotations, "autoscaling.alpha.kubernetes.io/behavior") {
        let [up, down] = [behavior.scaleup, behavior.scaledown].map(|rules| rules.map(Rules::into_v2));
        let spec = json!({"behavior": {"scaleUp": up, "scaleDown": down}});
        check_as(annotation, &spec, |spec| super::behavior(spec.at("behavior"), false));
    }
    can_start_from_zero
}

fn decode<'a, T: DeserializeOwned>(annotations: Cursor<'a>, key: &str) -> Option<(Cursor<'a>, T)> {
    let annotation = annotations.entry(key)?;
    let json = as_go_reads(serde_json::from_str(annotation.str()?).ok()?);
    Some((annotation, serde_json::from_value(json).ok()?))
}

/// Go matches keys in any case, and takes null as unset.
fn as_go_reads(json: Value) -> Value {
    match json {
        Value::Array(items) => items.into_iter().map(as_go_reads).collect(),
        Value::Object(entries) => {
            let set = entries.into_iter().filter(|(_, value)| !value.is_null());
            set.map(|(key, value)| (key.to_lowercase(), as_go_reads(value))).collect()
        }
        scalar => scalar,
    }
}

/// Runs a check on the `spec` that an annotation stands for, and reports its faults at the annotation.
fn check_as(annotation: Cursor<'_>, spec: &Value, check: impl FnOnce(Cursor<'_>)) {
    let Some(object) = Object::read_all(&Source::generated(spec.to_string())).pop() else { return };
    for fault in inspect(&object, annotation.context(), check).faults {
        let message = format!("this becomes spec.{} of autoscaling/v2, where {}", fault.field, fault.message);
        annotation.report(Fault { message, field: FieldPath::default(), ..fault }.on_key());
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metric {
    r#type: String,
    resource: Option<MetricSource>,
    containerresource: Option<MetricSource>,
    pods: Option<MetricSource>,
    object: Option<MetricSource>,
    external: Option<MetricSource>,
}

/// The fields of all five sources. A quantity is a string or a number.
#[derive(Default, Deserialize)]
#[serde(default)]
struct MetricSource {
    name: String,
    container: String,
    metricname: String,
    target: Value,
    targetaverageutilization: Option<i32>,
    targetaveragevalue: Option<Value>,
    targetvalue: Option<Value>,
    averagevalue: Option<Value>,
}

impl Metric {
    fn into_v2(self) -> Value {
        let convert = |source: Option<MetricSource>| source.map(MetricSource::into_v2);
        // These two are not optional in v1, so a missing one is zero.
        let pods = self.pods.map(|pods| MetricSource {
            targetaveragevalue: pods.targetaveragevalue.clone().or(Some(0.into())),
            ..pods
        });
        let object = self.object.map(|object| MetricSource {
            targetvalue: object.targetvalue.clone().or(Some(0.into())),
            targetaveragevalue: object.averagevalue.clone(),
            ..object
        });
        json!({
            "type": self.r#type,
            "resource": convert(self.resource),
            "containerResource": convert(self.containerresource),
            "pods": convert(pods),
            "object": convert(object),
            "external": convert(self.external),
        })
    }
}

impl MetricSource {
    fn into_v2(self) -> Value {
        let described = |key| &self.target[key];
        json!({
            "name": self.name,
            "container": self.container,
            "metric": {"name": self.metricname},
            "describedObject": {"apiVersion": described("apiversion"), "kind": described("kind"), "name": described("name")},
            "target": {
                // The server derives the type, so it is always a valid one.
                "type": "Value",
                "averageUtilization": self.targetaverageutilization,
                "averageValue": self.targetaveragevalue,
                "value": self.targetvalue,
            },
        })
    }
}

#[derive(Deserialize)]
struct Behavior {
    scaleup: Option<Rules>,
    scaledown: Option<Rules>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rules {
    stabilizationwindowseconds: Option<i32>,
    selectpolicy: Option<String>,
    policies: Vec<Policy>,
    tolerance: Option<Value>,
}

#[derive(Deserialize)]
struct Policy {
    r#type: Option<String>,
    value: Option<i32>,
    periodseconds: Option<i32>,
}

impl Rules {
    fn into_v2(self) -> Value {
        let convert = |policy: Policy| json!({"type": policy.r#type, "value": policy.value, "periodSeconds": policy.periodseconds});
        json!({
            "stabilizationWindowSeconds": self.stabilizationwindowseconds,
            "selectPolicy": self.selectpolicy,
            "policies": self.policies.into_iter().map(convert).collect::<Vec<_>>(),
            "tolerance": self.tolerance,
        })
    }
}
