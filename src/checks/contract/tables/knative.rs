//! Knative Serving's autoscaling annotations, as its webhook validates them.

use super::super::site::{ANNOTATIONS, Metadata, ReadAt};
use super::super::terms::{Controller, Term, term};
use super::super::types::ValueRule::{All, Any, Code, Duration, Float, Int, Or};
use super::super::types::{BadValue, Checked, ValueRule, one_of, require};
use crate::checks::Cursor;
use crate::common::model::{Fault, Rule, Severity};
use crate::text::syntax::go::{self, HOUR, SECOND};

const DOMAIN: &str = "autoscaling.knative.dev";
const KPA: &str = "kpa.autoscaling.knative.dev";
const HPA: &str = "hpa.autoscaling.knative.dev";
const REFUSES: &str = "Knative's webhook refuses the object";
const INT32: i64 = i32::MAX as i64;

const REVISION: ReadAt = ReadAt {
    maps: ANNOTATIONS,
    is_home: is_revision,
    is_trap: |site| site.group == "serving.knative.dev" && site.is(&["DomainMapping"]),
    home: "the template of a Knative Service",
    has_no_other_keys: true,
};

const ROUTED: ReadAt = ReadAt {
    is_home: |site| site.group == "serving.knative.dev" && site.is(&["Service", "Route"]),
    is_trap: |site| site.group == "serving.knative.dev" && site.is_template,
    home: "the Service's own metadata",
    has_no_other_keys: false,
    ..REVISION
};

const fn row(names: &'static str, value: ValueRule) -> Term {
    term(names, &REVISION, value, REFUSES)
}

pub static KNATIVE: Controller = Controller {
    rule: &RULE,
    domains: &[DOMAIN],
    terms: &[
        row("class", Code(class)),
        row("min-scale|minScale max-scale|maxScale", Int(0, INT32)),
        row("initial-scale|initialScale", All(&[Int(0, i64::MAX), Code(not_zero)])),
        row("activation-scale", Int(2, INT32)),
        row("target", Float(0.01, f64::INFINITY)),
        row("target-utilization-percentage|targetUtilizationPercentage", Float(1.0, 100.0)),
        row("target-burst-capacity|targetBurstCapacity", Code(burst_capacity)),
        row("panic-window-percentage|panicWindowPercentage", Float(1.0, 100.0)),
        row("panic-threshold-percentage|panicThresholdPercentage", Float(110.0, 1000.0)),
        row("window", All(&[Duration(6 * SECOND, HOUR), Code(whole_seconds)])),
        row("scale-down-delay|scaleDownDelay", All(&[Duration(0, HOUR), Code(whole_seconds)])),
        row("scale-to-zero-pod-retention-period|scaleToZeroPodRetentionPeriod", Duration(0, HOUR)),
        row("metric metric-aggregation-algorithm|metricAggregationAlgorithm", Any),
    ],
    across: Some(across),
};

const PERIOD: ValueRule = Or("", &All(&[Duration(0, i64::MAX), Code(whole_seconds)]));

pub static SERVING: Controller = Controller {
    rule: &RULE,
    domains: &["serving.knative.dev"],
    terms: &[
        term("rollout-duration|rolloutDuration", &ROUTED, PERIOD, REFUSES),
        term("progress-deadline", &ReadAt { has_no_other_keys: false, ..REVISION }, PERIOD, REFUSES),
    ],
    across: None,
};

macro_rules! service {
    ($own:literal, $template:literal) => {
        concat!(
            "apiVersion: serving.knative.dev/v1\nkind: Service\nmetadata:\n  name: web\n",
            $own,
            "spec:\n  template:\n",
            $template,
            "    spec:\n      containers:\n        - image: example.com/web:1.0\n"
        )
    };
}

static RULE: Rule = Rule {
    id: "contract/knative",
    severity: Severity::Error,
    summary: "Knative refuses an autoscaling annotation, or its place.",
    explanation: "The `autoscaling.knative.dev` keys belong in `spec.template.metadata.annotations`. The webhook \
        refuses a Service, Configuration or Route that has one in its own metadata, which is where kustomize's \
        `commonAnnotations` puts them: use a patch instead. It also refuses values out of range.",
    failing: service!("  annotations:\n    autoscaling.knative.dev/min-scale: \"1\"\n", ""),
    passing: service!("", "    metadata:\n      annotations:\n        autoscaling.knative.dev/min-scale: \"1\"\n"),
};

fn is_revision(site: Metadata<'_>) -> bool {
    site.group.ends_with(".knative.dev") && (site.is_template || site.is(&["Revision", "PodAutoscaler", "Metric"]))
}

fn class(text: &str) -> Checked {
    if text.ends_with(".knative.dev") { one_of(text, &[KPA, HPA]) } else { Ok(()) }
}

fn not_zero(text: &str) -> Checked {
    require(go::int(text) != Some(0), || {
        BadValue::new("the initial scale is 0")
            .warning()
            .so("Knative refuses that unless the cluster sets allow-zero-initial-scale")
    })
}

fn burst_capacity(text: &str) -> Checked {
    if go::float(text) == Some(-1.0) { Ok(()) } else { Float(0.0, f64::INFINITY).check(text) }
}

fn whole_seconds(text: &str) -> Checked {
    require(go::duration(text).is_some_and(|length| length % SECOND == 0), || {
        BadValue::not(text, "a whole number of seconds")
    })
}

fn across(site: Metadata<'_>) {
    if is_revision(site) {
        scales(site);
        class_settings(site);
    } else if site.group == "serving.knative.dev" && site.is(&["Service", "Configuration", "Route"]) {
        at_top_level(site);
    }
}

fn at_top_level(site: Metadata<'_>) {
    let offending = site.annotations().entries().filter(|(key, _)| key.starts_with(DOMAIN));
    let Some((_, first)) = offending.clone().next() else { return };
    let keys = offending.clone().map(|(key, _)| key).collect::<Vec<_>>().join(", ");
    let help = match site.kind {
        "Route" => "autoscaling keys belong in `spec.template.metadata.annotations` of the Configuration",
        _ => "autoscaling keys belong in `spec.template.metadata.annotations`; use a patch, not `commonAnnotations`",
    };
    let fault = Fault::new(&RULE, format!("{keys} are not allowed in the {}'s own annotations; {REFUSES}", site.kind));
    let mut fault = fault.help(help).on_key();
    for (_, field) in offending.skip(1) {
        fault = fault.related("refused too", None, field.path());
    }
    first.report(fault);
}

/// The annotation that Knative reads for a setting, in either spelling.
fn setting<'a>(site: Metadata<'a>, name: &str) -> Option<Cursor<'a>> {
    let named = |name: &str| {
        let mut annotations = site.annotations().entries();
        annotations.find(|(key, _)| key.split_once('/') == Some((DOMAIN, name))).map(|(_, field)| field)
    };
    named(name).or_else(|| named(KNATIVE.terms.iter().flat_map(Term::aliases).find(|(dashed, _)| *dashed == name)?.1))
}

fn scales(site: Metadata<'_>) {
    let scale = |name| {
        setting(site, name).and_then(|field| Some((name, go::int(field.text()).filter(|scale| *scale > 0)?, field)))
    };
    let [min, activation, max] = ["min-scale", "activation-scale", "max-scale"].map(scale);
    let pairs = [min.zip(max), min.zip(activation), activation.zip(max)];
    for ((low_name, low, low_field), (name, high, field)) in pairs.into_iter().flatten() {
        if low > high {
            let flaw = BadValue::new(format!("{name} {high} is below {low_name} {low}"))
                .help(format!("raise {name}, or lower {low_name}"));
            field.report(flaw.into_fault(&RULE, REFUSES).related(low_name, None, low_field.path()));
        }
    }
}

/// Without a class the cluster's default decides, which is KPA unless it was changed.
fn class_settings(site: Metadata<'_>) {
    let class = setting(site, "class").map(Cursor::text);
    let judge = |name, check: &dyn Fn(&str) -> Checked, by_default| {
        if let Some(field) = setting(site, name).filter(|field| field.str().is_some())
            && let Err(flaw) = check(field.text())
        {
            field.report(if class.is_some() { flaw } else { flaw.warning().so(by_default) }.into_fault(&RULE, REFUSES));
        }
    };
    match class {
        None | Some(KPA) => {
            let metric = |text: &str| {
                let help = format!("the KPA class knows concurrency and rps; for others set `{DOMAIN}/class: {HPA}`");
                one_of(text, &["concurrency", "rps"]).map_err(|flaw| flaw.help(help))
            };
            judge("metric", &metric, "Knative refuses it unless the cluster's default class is HPA");
            let algorithm = Or("", &ValueRule::Word(&["linear", "weighted-exponential", "weightedExponential"]));
            judge("metric-aggregation-algorithm", &|text| algorithm.check(text), "Knative acts as with linear");
        }
        Some(HPA) => judge("metric", &|text| require(!text.is_empty(), || BadValue::new("the metric is empty")), ""),
        Some(_) => {}
    }
}
