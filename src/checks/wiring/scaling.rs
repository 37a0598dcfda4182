//! An autoscaler against the workload that it scales.

use super::neighbours::Neighbours;
use super::rules::SCALING;
use crate::checks::Cursor;
use crate::checks::links::Kind;
use crate::common::model::{Fault, Object, ObjectId};
use crate::kubernetes::pod;
use crate::text::yaml::Node;

/// The least and the most pods that an autoscaler asks for, if those are numbers.
pub fn bounds(autoscaler: &Object) -> Option<(i64, i64)> {
    let spec = autoscaler.root().get("spec")?;
    let number = |key, default| spec.get(key).filter(|it| !it.is_null()).map_or(Some(default), Node::as_int);
    match autoscaler.kind() {
        "ScaledObject" => number("minReplicaCount", 0).zip(number("maxReplicaCount", 100)),
        _ => number("minReplicas", 1).zip(number("maxReplicas", 1)),
    }
}

/// Each field that asks for a share of a request, with the resource and the container, which is empty for all.
fn utilisation_targets(spec: Cursor<'_>) -> Vec<(Cursor<'_>, &str, &str)> {
    let mut targets =
        Vec::from_iter(spec.at("targetCPUUtilizationPercentage").present().map(|field| (field, "cpu", "")));
    for metric in spec.at("metrics").items().flat_map(|it| [it.at("resource"), it.at("containerResource")]) {
        if let Some(field) = metric.at("target").at("averageUtilization").present() {
            targets.push((field, metric.at("name").text(), metric.at("container").text()));
        }
    }
    for trigger in spec.at("triggers").items().filter(|it| matches!(it.at("type").text(), "cpu" | "memory")) {
        let metadata = trigger.at("metadata");
        if trigger.at("metricType").text_or(metadata.at("type").text()) == "Utilization" {
            targets.push((trigger.at("type"), trigger.at("type").text(), metadata.at("containerName").text()));
        }
    }
    targets
}

pub fn requests(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let (targets, scaled) = (utilisation_targets(root.at("spec")), root.at("spec").at("scaleTargetRef"));
    let (kind, namespace) = (("apps", scaled.at("kind").text_or("Deployment")), near.namespace(id));
    let workloads = if targets.is_empty() { Vec::new() } else { near.named(kind, namespace, scaled.at("name").text()) };
    let [(other, workload)] = &workloads[..] else { return };
    let Some(spec) = pod::template(workload).and_then(|pod| pod.get("spec")) else { return };
    // A LimitRange may give the request.
    if !near.are_certain(id, *other) || !near.cluster.all_of(id, Kind::LimitRange).is_empty() {
        return;
    }
    for (field, resource, only) in targets {
        // A limit stands for a request that is left out.
        let asks = |holder: Node<'_>| {
            ["requests", "limits"].iter().any(|map| holder.dig(&["resources", map, resource]).is_some())
        };
        let sidecars = spec.items_at("initContainers").filter(|it| it.str_at("restartPolicy") == "Always");
        let mut measured =
            spec.items_at("containers").chain(sidecars).filter(|it| only.is_empty() || it.str_at("name") == only);
        if let Some(container) = measured.find(|it| !asks(*it))
            && !(only.is_empty() && asks(spec))
        {
            let message = format!(
                "the target is a share of the {resource:.40} request, but the container {:.80} of {} has none",
                container.str_at("name"),
                workload.identity()
            );
            let help = "give it a request, or use an `AverageValue`\nthe autoscaler would not scale on this (FailedGetResourceMetric)";
            let place = container.path_from(workload.root()).key("name");
            return field.report(Fault::new(&SCALING, message).help(help).related(
                "the container",
                Some(*other),
                place,
            ));
        }
    }
}

pub fn fixed_replicas(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let field = root.at("spec").at("replicas");
    let Some((other, autoscaler)) = near.autoscalers_of(id).first().and_then(|&other| near.load(other)) else { return };
    // An autoscaler leaves a workload of zero pods alone.
    let Some((replicas, (least, most))) = field.int().filter(|replicas| *replicas > 0).zip(bounds(&autoscaler)) else {
        return;
    };
    let owner = root.context().target.owner.as_ref().and_then(|owner| owner.object.root().get("spec"));
    let ignored =
        owner.and_then(|spec| spec.get("ignoreDifferences").or(spec.get("ignore")).or(spec.get("driftDetection")));
    // kubectl and helm set the number back once in a deployment, and from its least the autoscaler soon recovers.
    let is_harmless = least == replicas && (most == replicas || root.context().target.owner.is_none());
    if is_harmless || ignored.is_some_and(|it| it.to_json().to_string().contains("replicas")) {
        return;
    }
    let message =
        format!("replicas is fixed at {replicas}, but {} scales from {least} to {most}", autoscaler.identity());
    let fault = Fault::new(&SCALING, message)
        .help(format!("remove it: each deployment would set the number back to {replicas}"));
    field.report(near.cluster.index.point_at(other, fault));
}
