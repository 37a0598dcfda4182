//! A PodDisruptionBudget that stops every eviction, and so every drain of a node.

use super::neighbours::{Neighbour, Neighbours};
use super::rules::DISRUPTION;
use super::scaling;
use crate::checks::{Cursor, links};
use crate::common::model::{Fault, ObjectId};
use crate::kubernetes::{pod, selector};
use crate::text::yaml::Node;

const SYMPTOM: &str = "no pod could be evicted, so draining its node would hang";

pub fn check(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let Some(label_selector) = root.at("spec").at("selector").node() else { return };
    let mut workloads = near.workloads(id, label_selector);
    // Jobs end, and a drain passes over the pods of a DaemonSet.
    workloads.retain(|(_, workload)| !matches!(workload.kind(), "Job" | "CronJob" | "DaemonSet"));
    workloads.retain(|(other, _)| near.cluster.is_sure_to_run(*other));
    if !workloads.is_empty() {
        overlap(near, id, root, &workloads);
        slack(near, root.at("spec"), &workloads);
    }
}

/// The API server evicts no pod that has two budgets. The later one gets the finding.
fn overlap(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>, workloads: &[Neighbour]) {
    let Some(budgets) = near.all("PodDisruptionBudget", near.namespace(id)) else { return };
    for (other, budget) in budgets.iter().filter(|(other, budget)| *other < id && budget.name() != root.object().name())
    {
        let Some(label_selector) = budget.root().dig(&["spec", "selector"]).filter(|it| it.is_map()) else { continue };
        let is_selected =
            |(_, it): &&Neighbour| selector::matches(label_selector, links::labels(it).and_then(|it| it.1));
        if let Some((_, workload)) = workloads.iter().find(is_selected)
            && near.are_certain(id, *other)
        {
            let message = format!("the pods of {} are also under {}", workload.identity(), budget.identity());
            let fault = Fault::new(&DISRUPTION, message).help(format!("keep one budget for each pod\n{SYMPTOM}"));
            return root.at("spec").at("selector").report(near.cluster.index.point_at(*other, fault));
        }
    }
}

fn slack(near: &Neighbours<'_>, spec: Cursor<'_>, workloads: &[Neighbour]) {
    let most = |(id, workload): &Neighbour| match near.autoscalers_of(*id).first() {
        Some(&autoscaler) => Some(scaling::bounds(&near.load(autoscaler)?.1)?.1),
        None => Some(pod::replicas(workload)).filter(|_| workload.group() == "apps"),
    };
    let Some(pods) = workloads.iter().map(most).try_fold(0, |sum: i64, most| sum.checked_add(most?)) else { return };
    // The controller rounds a percentage up.
    let amount = |node: Node<'_>| match node.spelling().strip_suffix('%') {
        Some(percent) => Some(percent.parse::<i64>().ok()?.checked_mul(pods)?.checked_add(99)? / 100),
        None => node.as_int(),
    };
    let (least, unavailable) = (spec.at("minAvailable"), spec.at("maxUnavailable"));
    let field = match (least.node().and_then(amount), unavailable.node().and_then(amount)) {
        (Some(least_pods), None) if least_pods >= pods => least,
        (None, Some(0)) => unavailable,
        _ => return,
    };
    let (id, workload) = &workloads[0];
    let message = format!("{} of {} keeps every pod of {}", field.name(), field.shown(), workload.identity());
    let help = format!("it has at most {pods}; run more, or write `maxUnavailable: 1`\n{SYMPTOM}");
    field.report(near.cluster.index.point_at(*id, Fault::new(&DISRUPTION, message).help(help)));
}
