//! The annotations in which `autoscaling/v1` carries the fields of later HorizontalPodAutoscalers.

use serde_json::Value;

use super::super::json::Shape::{Int32, List, Map, Quantity, Struct, Text, Time};
use super::super::json::{self, Shape, field};
use super::super::site::{OBJECT, Place, Site};
use super::super::types::Type::Json;
use super::super::types::{Checked, Flaw, one_of, require};
use super::super::{Controller, term};

const AUTOSCALER: Place = Place {
    is_home: |site| site.is(&["HorizontalPodAutoscaler"]),
    is_trap: |site| site.is_workload(),
    home: "a HorizontalPodAutoscaler",
    ..OBJECT
};

const BREAKS: &str = "the API server drops it, and one from before 2020 then fails to list any autoscaler";

pub static HPA: Controller = Controller {
    rule: &rule!(
        "contract/hpa",
        Error,
        "A JSON annotation of a HorizontalPodAutoscaler does not decode.",
        "The API server admits the object and drops the annotation whole, so a bad `metrics` leaves the default of \
        80% CPU. Servers before 1.19 could store it, and then failed every list of autoscalers. `autoscaling/v2` \
        discards these annotations: use `spec.metrics` and `spec.behavior`.",
        annotated!(
            "apiVersion: autoscaling/v1\nkind: HorizontalPodAutoscaler\nspec:\n  maxReplicas: 3\n  \
            scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}\n",
            "autoscaling.alpha.kubernetes.io/conditions"
        ),
        "\"\"",
        "\"[]\""
    ),
    domains: &["autoscaling.alpha.kubernetes.io"],
    terms: &[
        term("conditions", &AUTOSCALER, Json(&CONDITIONS), BREAKS),
        term("current-metrics", &AUTOSCALER, Json(&CURRENT_METRICS), BREAKS),
        term("metrics", &AUTOSCALER, Json(&METRICS), "the API server drops it, which can leave the default of 80% CPU"),
        term("behavior", &AUTOSCALER, Json(&BEHAVIOR), "the API server drops it"),
    ],
    across: Some(as_spec),
};

const CONDITIONS: Shape = List(&Struct(&[
    ("type", Text),
    ("status", Text),
    ("reason", Text),
    ("message", Text),
    ("lastTransitionTime", Time),
]));

const SELECTOR: Shape = Struct(&[
    ("matchLabels", Map(&Text)),
    ("matchExpressions", List(&Struct(&[("key", Text), ("operator", Text), ("values", List(&Text))]))),
]);

macro_rules! metrics {
    ($utilization:literal, $average:literal, $value:literal) => {
        List(&Struct(&[
            ("type", Text),
            ("resource", Struct(&[("name", Text), ($utilization, Int32), ($average, Quantity)])),
            (
                "containerResource",
                Struct(&[("name", Text), ("container", Text), ($utilization, Int32), ($average, Quantity)]),
            ),
            ("pods", Struct(&[("metricName", Text), ($average, Quantity), ("selector", SELECTOR)])),
            (
                "object",
                Struct(&[
                    ("target", Struct(&[("kind", Text), ("name", Text), ("apiVersion", Text)])),
                    ("metricName", Text),
                    ($value, Quantity),
                    ("averageValue", Quantity),
                    ("selector", SELECTOR),
                ]),
            ),
            (
                "external",
                Struct(&[("metricName", Text), ("metricSelector", SELECTOR), ($value, Quantity), ($average, Quantity)]),
            ),
        ]))
    };
}

const METRICS: Shape = metrics!("targetAverageUtilization", "targetAverageValue", "targetValue");
const CURRENT_METRICS: Shape = metrics!("currentAverageUtilization", "currentAverageValue", "currentValue");

const RULES: Shape = Struct(&[
    ("stabilizationWindowSeconds", Int32),
    ("selectPolicy", Text),
    ("policies", List(&Struct(&[("type", Text), ("value", Int32), ("periodSeconds", Int32)]))),
    ("tolerance", Quantity),
]);
const BEHAVIOR: Shape = Struct(&[("scaleUp", RULES), ("scaleDown", RULES)]);

/// On `autoscaling/v1`, what decodes becomes a part of the spec and is validated as such, without defaults.
fn as_spec(site: Site<'_>) {
    let judge = |key: &'static str, shape, validate: fn(&Value) -> Checked| {
        let annotation = site.annotation(key).filter(|_| (AUTOSCALER.is_home)(site))?;
        let value = json::decode(annotation.text(), shape).ok()?;
        let flaw = match annotation.object().api_version() {
            "autoscaling/v1" => validate(&value).err()?,
            _ => Flaw::new("only autoscaling/v1 reads this annotation")
                .warning()
                .so("the API server discards it")
                .help("use `spec.metrics` and `spec.behavior`"),
        };
        annotation.report(flaw.into_fault(HPA.rule, "the API server refuses the autoscaler"));
        Some(())
    };
    judge("autoscaling.alpha.kubernetes.io/metrics", &METRICS, |metrics| {
        json::items(metrics).iter().try_for_each(metric)
    });
    judge("autoscaling.alpha.kubernetes.io/behavior", &BEHAVIOR, |behavior| {
        ["scaleUp", "scaleDown"]
            .into_iter()
            .try_for_each(|direction| scaling_rules(direction, field(behavior, direction)))
    });
}

/// The type, the field of its source, the names that the source needs, and the targets of which it needs one.
const SOURCES: [(&str, &str, &[&str], &[&str]); 5] = [
    ("Resource", "resource", &["name"], &["targetAverageUtilization", "targetAverageValue"]),
    (
        "ContainerResource",
        "containerResource",
        &["name", "container"],
        &["targetAverageUtilization", "targetAverageValue"],
    ),
    ("Pods", "pods", &["metricName"], &["targetAverageValue"]),
    ("Object", "object", &["metricName"], &["targetValue", "averageValue"]),
    ("External", "external", &["metricName"], &["targetValue", "targetAverageValue"]),
];

fn metric(metric: &Value) -> Checked {
    let kind = json::text(metric, "type");
    let Some((_, name, needed, targets)) = SOURCES.into_iter().find(|source| source.0 == kind) else {
        return one_of(kind, &SOURCES.map(|source| source.0));
    };
    let lacks = |what: &str| {
        Flaw::new(format!("a metric of type {kind} needs {what}"))
            .help("the annotation takes the field names of autoscaling/v1, not of v2")
    };
    let is_alone = SOURCES.iter().all(|other| field(metric, other.1).is_null() != (other.1 == name));
    require(is_alone, || lacks(&format!("`{name}` and no other source")))?;
    let source = field(metric, name);
    needed
        .iter()
        .try_for_each(|key| require(!json::text(source, key).is_empty(), || lacks(&format!("`{name}.{key}`"))))?;
    let is_described = ["kind", "name"].iter().all(|key| !json::text(field(source, "target"), key).is_empty());
    require(kind != "Object" || is_described, || lacks("`object.target` with a kind and a name"))?;
    let amounts: Vec<_> = targets.iter().filter_map(|key| json::quantity(field(source, key))).collect();
    let is_set_once = amounts.len() == 1 || (kind == "Object" && !amounts.is_empty());
    require(is_set_once && amounts.iter().any(|amount| amount.as_float() > 0.0), || {
        lacks(&format!("one positive `{}`", targets.join("` or `")))
    })
}

fn scaling_rules(direction: &str, rules: &Value) -> Checked {
    if rules.is_null() {
        return Ok(());
    }
    let within = |holder: &Value, key: &str, min: i64, max: i64| {
        let number = field(holder, key).as_i64().unwrap_or(0);
        require((min..=max).contains(&number), || {
            Flaw::new(format!("{key} of {direction} is {number}")).help(format!("write {min} to {max}"))
        })
    };
    within(rules, "stabilizationWindowSeconds", 0, 3600)?;
    field(rules, "selectPolicy").as_str().map_or(Ok(()), |policy| one_of(policy, &["Max", "Min", "Disabled"]))?;
    let policies = json::items(field(rules, "policies"));
    require(!policies.is_empty(), || {
        Flaw::new(format!("{direction} has no policies")).help("autoscaling/v1 adds no default ones; list one")
    })?;
    policies.iter().try_for_each(|policy| {
        one_of(json::text(policy, "type"), &["Pods", "Percent"])?;
        within(policy, "value", 1, i32::MAX.into())?;
        within(policy, "periodSeconds", 1, 1800)
    })
}
