//! Admits the pods and claims of each namespace that has a LimitRange or a ResourceQuota.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::quota;
use super::rules::LIMIT_RANGE;
use super::shares::Member;
use super::template::refusals;
use crate::checks::Verdicts;
use crate::checks::cluster::Cluster;
use crate::checks::links::Kind;
use crate::common::model::{Fault, Object, ObjectId, Severity};
use crate::kubernetes::limit_range::{self, Violation};
use crate::kubernetes::pod;
use crate::kubernetes::resources::{self, amount};
use crate::kubernetes::workload::containers;
use crate::text::path::FieldPath;
use crate::text::syntax::quantity::Quantity;
use crate::text::yaml::Node;

pub fn check(cluster: &Cluster<'_>) -> Verdicts {
    let index = &cluster.index;
    let all = index.scope.ids.iter().chain(cluster.recorded.iter().flat_map(|recorded| &recorded.scope.ids));
    let limits = all.filter(|&&id| {
        matches!(index.identity(id).kind(), "LimitRange" | "ResourceQuota") && index.identity(id).group().is_empty()
    });
    let mut namespaces: BTreeMap<_, _> = limits.map(|&id| (index.namespace(id), Vec::new())).collect();
    if namespaces.is_empty() {
        return Vec::new();
    }
    // An object that is deployed twice is there once.
    let mut seen = FxHashSet::default();
    for &id in &index.scope.ids {
        if let Some(ids) = namespaces.get_mut(index.namespace(id)) {
            let identity = index.identity(id);
            if identity.name().is_empty() || seen.insert((identity.kind(), index.namespace(id), identity.name())) {
                ids.push(id);
            }
        }
    }
    namespaces.into_par_iter().flat_map_iter(|(_, ids)| check_namespace(cluster, &ids)).collect()
}

fn check_namespace(cluster: &Cluster<'_>, ids: &[ObjectId]) -> Verdicts {
    let Some(&first) = ids.iter().find(|&&id| cluster.is_placed(id)).or(ids.first()) else { return Vec::new() };
    let (ranges, quotas) = (cluster.all_of(first, Kind::LimitRange), cluster.all_of(first, Kind::ResourceQuota));
    let (mut members, mut verdicts) = (Vec::new(), Vec::new());
    for &id in ids {
        let Some(object) = cluster.store.load(id) else { continue };
        let (pod, has_defaults) = cluster.pod_of(id, &object, &ranges).unzip();
        let member = Member { id, object, pod };
        let mut faults = Vec::new();
        if has_defaults == Some(true) {
            faults = spoilt_by_defaults(cluster, &member, &ranges);
        }
        for range in ranges.iter() {
            faults.extend(out_of_range(&member, range));
        }
        // Which of several defaults a container gets is left to chance.
        let defaulting = ranges.iter().filter(|(_, range)| limit_range::items(range, "Container").next().is_some());
        let is_certain = cluster.is_sure_to_run(id)
            && (has_defaults != Some(true) || defaulting.count() == 1)
            && ranges.iter().all(|(range, _)| cluster.are_together(id, *range));
        for fault in faults {
            verdicts.push((id, if is_certain { fault } else { fault.severity(Severity::Warning) }.into()));
        }
        members.push(member);
    }
    verdicts.extend(quota::check(cluster, &quotas, &members));
    verdicts
}

/// What the server refuses in a pod only once it has the defaults, such as a limit below the request.
fn spoilt_by_defaults(cluster: &Cluster<'_>, member: &Member, ranges: &[(ObjectId, Object)]) -> Vec<Fault> {
    let context = cluster.store.around(member.id).context();
    let mut faults = member.pod.as_ref().map(|pod| refusals(pod, context)).unwrap_or_default();
    if !faults.is_empty()
        && let Some((bare, _)) = cluster.pod_of(member.id, &member.object, &[])
    {
        let before = refusals(&bare, context);
        faults.retain(|fault| before.iter().all(|known| known.field != fault.field));
    }
    let range = ranges.iter().find(|(_, range)| limit_range::items(range, "Container").next().is_some());
    let blame = |fault: Fault| {
        let message = format!("with the defaults of the namespace's LimitRange, {}", fault.message);
        let fault = Fault::new(&LIMIT_RANGE, message).at(member.in_template(&fault.field)).omission();
        let fault = fault.help(
            "state both the request and the limit, or change the defaults\nno pod would be created (FailedCreate)",
        );
        fault.related("the defaults are here", range.map(|it| it.0), FieldPath::of(&["spec", "limits"]))
    };
    faults.into_iter().map(blame).collect()
}

fn out_of_range(member: &Member, (id, range): &(ObjectId, Object)) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut report = |subject: &str, holder: FieldPath, symptom: &str, violation: Violation<'_>| {
        let field = if subject == "the pod" {
            holder
        } else {
            holder.key("resources").key(violation.list).key(violation.resource)
        };
        let fault =
            Fault::new(&LIMIT_RANGE, format!("{subject} {} in {}", violation.message, range.identity())).at(field);
        let fault = fault.help(format!("change it, or the LimitRange\n{symptom}")).omission();
        faults.push(fault.related("the bound is here", Some(*id), violation.bound.path_from(range.root())));
    };
    let stated = |holder: Node<'_>, list: &str, resource: &str| {
        holder.dig(&["resources", list, resource]).map(|it| amount(it).map(Quantity::millis))
    };
    // A variable in place of an amount may turn out to be anything.
    let is_readable =
        |holder: Node<'_>| holder.get("resources").is_none_or(|it| !it.to_json().to_string().contains('$'));
    if let Some(pod) = member.pod.as_ref().map(Object::root).filter(|&pod| containers(pod).all(is_readable)) {
        let symptom = "no pod would be created (FailedCreate)";
        for item in limit_range::items(range, "Container") {
            for container in containers(pod) {
                let subject = format!("the container {:.63}", container.str_at("name"));
                for violation in limit_range::violations(item, |list, resource| stated(container, list, resource)?) {
                    report(&subject, member.in_template(&container.path_from(pod)), symptom, violation);
                }
            }
        }
        for item in limit_range::items(range, "Pod") {
            for violation in
                limit_range::violations(item, |list, resource| resources::of_pod(pod.get("spec")?, list, resource))
            {
                report("the pod", member.in_template(&FieldPath::of(&["spec", "containers"])), symptom, violation);
            }
        }
    }
    for item in limit_range::items(range, "PersistentVolumeClaim") {
        for spec in member.claims().into_iter().filter(|spec| is_readable(*spec)) {
            let symptom = if pod::template(&member.object).is_some() {
                "its claims would not be created (FailedCreate)"
            } else {
                "the server would refuse it"
            };
            for violation in limit_range::violations(item, |list, resource| stated(spec, list, resource)?) {
                report("the claim", spec.path_from(member.object.root()), symptom, violation);
            }
        }
    }
    faults
}
