//! A PodDisruptionBudget that stops every eviction, and so every drain of a node.

use std::collections::BTreeMap;

use super::listed::pod_selector;
use super::neighbours::{Budgeted, Neighbour, Neighbours};
use super::rules::DISRUPTION;
use super::scaling;
use crate::checks::Cursor;
use crate::common::model::{Fault, ObjectId};
use crate::kubernetes::pod;
use crate::text::yaml::Node;

const SYMPTOM: &str = "no pod could be evicted, so draining its node would hang";

pub fn check(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let Some(label_selector) = root.at("spec").at("selector").node() else { return };
    let workloads = near.workloads(id, label_selector);
    let budgeted = workloads.budgeted.get_or_init(|| budgeted(near, near.namespace(id), &workloads.ids));
    overlap(near, id, root, &budgeted.budgets);
    if let Some((workload, pods)) = budgeted.first.zip(budgeted.pods) {
        slack(near, root.at("spec"), workload, pods);
    }
}

fn budgeted(near: &Neighbours<'_>, namespace: &str, ids: &[ObjectId]) -> Budgeted {
    let running = ids.iter().filter(|&&id| near.cluster.is_sure_to_run(id));
    let mut workloads: Vec<_> = running.filter_map(|&id| near.load(id)).collect();
    // Jobs end, and a drain passes over the pods of a DaemonSet.
    workloads.retain(|(_, workload)| !matches!(workload.kind(), "Job" | "CronJob" | "DaemonSet"));
    let most = |(id, workload): &Neighbour| match near.autoscalers_of(*id).first() {
        Some(&autoscaler) => Some(scaling::bounds(&near.load(autoscaler)?.1)?.1),
        None => Some(pod::replicas(workload)).filter(|_| workload.group() == "apps"),
    };
    let pods = workloads.iter().map(most).try_fold(0, |sum: i64, most| sum.checked_add(most?));
    let (all, mut budgets) = (near.all("PodDisruptionBudget", namespace), BTreeMap::new());
    for (id, workload) in &workloads {
        for group in all.selecting(workload) {
            let (first, budget) = &all.all[group[0]];
            if pod_selector(budget).is_some_and(Node::is_map) && !budgets.contains_key(first) {
                budgets.extend(group.iter().map(|&position| (all.all[position].0, *id)));
            }
        }
    }
    Budgeted { first: workloads.first().map(|(id, _)| *id), pods, budgets: budgets.into_iter().collect() }
}

/// The API server evicts no pod that has two budgets. The later one gets the finding.
fn overlap(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>, budgets: &[(ObjectId, ObjectId)]) {
    let index = &near.cluster.index;
    for &(other, workload) in budgets.iter().take_while(|(other, _)| *other < id) {
        if index.identity(other).name() != root.object().name() && near.are_certain(id, other) {
            let message = format!("the pods of {} are also under {}", index.identity(workload), index.identity(other));
            let fault = Fault::new(&DISRUPTION, message).help(format!("keep one budget for each pod\n{SYMPTOM}"));
            return root.at("spec").at("selector").report(index.point_at(other, fault));
        }
    }
}

fn slack(near: &Neighbours<'_>, spec: Cursor<'_>, workload: ObjectId, pods: i64) {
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
    let index = &near.cluster.index;
    let message = format!("{} of {} keeps every pod of {}", field.name(), field.shown(), index.identity(workload));
    let help = format!("it has at most {pods}; run more, or write `maxUnavailable: 1`\n{SYMPTOM}");
    field.report(index.point_at(workload, Fault::new(&DISRUPTION, message).help(help)));
}
