//! The annotations in which `autoscaling/v1` carries the fields of later HorizontalPodAutoscalers.

use super::super::site::{Metadata, OBJECT, ReadAt};
use super::super::terms::{Controller, term};
use super::super::types::ValueRule::Json;
use super::super::types::{BadValue, decode_json};
use crate::kubernetes::autoscaler::{BEHAVIOR, CONDITIONS, CURRENT_METRICS, METRICS};

const AUTOSCALER: ReadAt = ReadAt {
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
    across: Some(discarded),
};

/// Only `autoscaling/v1` turns these two into fields of the spec, where the `api/` rules judge them.
fn discarded(site: Metadata<'_>) {
    for (key, of_type) in
        [("autoscaling.alpha.kubernetes.io/metrics", &METRICS), ("autoscaling.alpha.kubernetes.io/behavior", &BEHAVIOR)]
    {
        if let Some(annotation) = site.annotation(key)
            && (AUTOSCALER.is_home)(site)
            && annotation.object().api_version() != "autoscaling/v1"
            && decode_json(annotation.text(), of_type).is_ok()
        {
            let flaw = BadValue::new("only autoscaling/v1 reads this annotation")
                .help("use `spec.metrics` and `spec.behavior`");
            annotation.report(flaw.warning().into_fault(HPA.rule, "the API server discards it"));
        }
    }
}
