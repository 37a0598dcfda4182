//! The workloads that keep pods running.

use super::formats::{DNS_LABEL, count_or_percent, share};
use super::selector::{Labels, workload_selector};
use super::{CONFLICT, INVALID, REQUIRED, metadata, pod, storage};
use crate::checks::Cursor;
use crate::kubernetes::defaults::PROGRESS_DEADLINE_SECONDS;

pub fn check(root: Cursor<'_>) {
    let spec = root.at("spec");
    match root.object().kind() {
        "Deployment" => deployment(spec),
        "StatefulSet" => stateful_set(spec),
        "DaemonSet" => daemon_set(spec),
        "ReplicaSet" => workload(spec, pod::template),
        "ControllerRevision" => {
            root.at("revision").optional().at_least(0);
            let help = "write the revision's state as a map";
            root.at("data").required().when(root.since(34)).must(Cursor::is_map, "must be a map", help);
        }
        _ => {}
    }
}

fn workload<'a>(spec: Cursor<'a>, check_template: impl FnOnce(Cursor<'a>)) {
    workload_selector(spec.at("selector"), spec.at("template"));
    check_template(spec.at("template"));
    keeps_running(spec);
}

fn keeps_running(spec: Cursor<'_>) {
    for field in ["replicas", "minReadySeconds"] {
        spec.at(field).optional().at_least(0);
    }
    let pod = spec.at("template").at("spec");
    pod.at("restartPolicy").optional().one_of(&["Always"]);
    pod.at("activeDeadlineSeconds").if_set().forbidden("on pods that are kept running");
}

/// Its selector is a plain map, and defaults to the template's labels.
pub fn replication_controller(spec: Cursor<'_>) {
    let Some(template) = spec.at("template").required().passed() else { return };
    let selector = spec.at("selector");
    if selector.len() + template.at("metadata").at("labels").len() == 0 {
        let message = "there is no selector, and no label to make one from";
        selector.refuse(&REQUIRED, message, "give the pod template labels");
    }
    metadata::labels(selector);
    Labels::of(template).include(selector);
    pod::template(template);
    keeps_running(spec);
}

/// Checks a strategy's type, and returns its `rollingUpdate` if that applies.
fn rolling_update<'a>(strategy: Cursor<'a>, other_type: &str) -> Option<Cursor<'a>> {
    let (kind, settings) = (strategy.at("type"), strategy.at("rollingUpdate"));
    kind.optional().one_of(&["RollingUpdate", other_type]);
    // Only in a DaemonSet does the server pass over settings that the type does not use.
    let is_leftover = kind.text() == other_type && strategy.object().kind() != "DaemonSet";
    settings.if_set().forbidden_if(is_leftover, "unless the type is RollingUpdate");
    settings.if_set().when(kind.text_or("RollingUpdate") == "RollingUpdate").passed()
}

#[cold]
fn cannot_progress(settings: Cursor<'_>) {
    let message = "maxUnavailable and maxSurge are both zero, so no pod could ever be replaced";
    settings.at("maxUnavailable").refuse(&CONFLICT, message, "raise one of them");
}

fn deployment(spec: Cursor<'_>) {
    workload(spec, pod::template);
    spec.at("revisionHistoryLimit").optional().at_least(0);
    if let Some(settings) = rolling_update(spec.at("strategy"), "Recreate")
        && let (Some(0), Some(0)) = (share(settings.at("maxUnavailable")), count_or_percent(settings.at("maxSurge")))
    {
        cannot_progress(settings);
    }
    let (deadline, ready) = (spec.at("progressDeadlineSeconds"), spec.at("minReadySeconds"));
    let (allowed, needed) = (deadline.int().unwrap_or(PROGRESS_DEADLINE_SECONDS), ready.int().unwrap_or_default());
    if allowed <= needed.max(0) {
        let message =
            format!("the rollout's deadline of {allowed} seconds is not above minReadySeconds, which is {needed}");
        deadline.present().unwrap_or(ready).refuse(&CONFLICT, message, "raise progressDeadlineSeconds");
    }
}

fn daemon_set(spec: Cursor<'_>) {
    workload(spec, pod::template);
    spec.at("revisionHistoryLimit").optional().at_least(0);
    let Some(settings) = rolling_update(spec.at("updateStrategy"), "OnDelete") else { return };
    let amount = |field: Cursor<'_>, default| if field.is_set() { share(field) } else { Some(default) };
    match (amount(settings.at("maxUnavailable"), 1), amount(settings.at("maxSurge"), 0)) {
        (Some(0), Some(0)) => cannot_progress(settings),
        (Some(1..), Some(1..)) => {
            let message = "a DaemonSet cannot both surge and leave pods unavailable";
            settings.at("maxSurge").refuse(&CONFLICT, message, "set maxUnavailable: 0, since it defaults to 1");
        }
        _ => {}
    }
}

fn stateful_set(spec: Cursor<'_>) {
    let claims = spec.at("volumeClaimTemplates");
    workload(spec, |template| pod::stateful_set_template(template, claims));
    claims.optional().when(spec.since(34)).each(|claim| storage::claim_template_spec(claim.at("spec")));
    spec.at("serviceName").optional().when(spec.since(33)).format(&DNS_LABEL);
    spec.at("podManagementPolicy").optional().one_of(&["OrderedReady", "Parallel"]);
    spec.at("ordinals").at("start").optional().at_least(0);
    for field in ["whenDeleted", "whenScaled"] {
        spec.at("persistentVolumeClaimRetentionPolicy").at(field).optional().one_of(&["Retain", "Delete"]);
    }
    if let Some(settings) = rolling_update(spec.at("updateStrategy"), "OnDelete") {
        settings.at("partition").optional().at_least(0);
        let unavailable = settings.at("maxUnavailable");
        if spec.since(37) && share(unavailable) == Some(0) {
            unavailable.refuse(&INVALID, "maxUnavailable is zero, so no pod could ever be replaced", "use 1 or more");
        }
    }
}
