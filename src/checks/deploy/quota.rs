//! The objects, pods and claims of a namespace against its ResourceQuotas.

use rustc_hash::FxHashMap;

use super::rules::QUOTA;
use super::shares::{Autoscalers, Member, Share, Stay, share_of};
use crate::checks::Verdicts;
use crate::checks::cluster::Cluster;
use crate::checks::links::Kind;
use crate::common::model::{Fault, Object, ObjectId, Severity};
use crate::kubernetes::pod;
use crate::kubernetes::quota::{self, ONE};
use crate::kubernetes::resources::{amount, written};
use crate::text::path::FieldPath;
use crate::text::syntax::quantity::Quantity;
use crate::text::yaml::Node;

/// What the members use of the keys of a quota. It is the same for all quotas with those keys and scopes.
struct Usage<'a> {
    shares: Vec<Share<'a>>,
    /// The members whose pods do not state all that is counted.
    unstated: Vec<&'a Member>,
    /// For each key, an amount that suffices in every case.
    ample: Vec<i128>,
}

impl<'a> Usage<'a> {
    fn of(cluster: &Cluster<'_>, quota: &Object, spec: Node<'_>, keys: &[&str], members: &'a [Member]) -> Self {
        let mut autoscalers = Autoscalers::default();
        for member in members.iter().filter(|it| it.object.kind() == "HorizontalPodAutoscaler") {
            if let Some(spec) = member.object.root().get("spec")
                && let Some(target) = spec.get("scaleTargetRef")
            {
                autoscalers.entry((target.str_at("kind"), target.str_at("name"))).or_insert(spec);
            }
        }
        let mut usage = Self { shares: Vec::new(), unstated: Vec::new(), ample: vec![ONE; keys.len()] };
        for member in members {
            let (share, is_pod_counted) = share_of(cluster, member, spec, keys, &autoscalers);
            if is_pod_counted && unstated(cluster, member, quota, keys).is_some() {
                usage.unstated.push(member);
            }
            for (ample, &(once, each)) in usage.ample.iter_mut().zip(&share.usage) {
                let most = once.max(0).saturating_add(each.max(0).saturating_mul(i128::from(share.most) + 1));
                *ample = ample.saturating_add(most);
            }
            usage.shares.push(share);
        }
        usage
    }
}

pub fn check(cluster: &Cluster<'_>, quotas: &[(ObjectId, Object)], members: &[Member]) -> Verdicts {
    let mut usages = FxHashMap::default();
    quotas.iter().flat_map(|quota| check_one(cluster, quota, members, &mut usages)).collect()
}

fn check_one<'a>(
    cluster: &Cluster<'_>,
    &(quota_id, ref quota): &(ObjectId, Object),
    members: &'a [Member],
    usages: &mut FxHashMap<String, Usage<'a>>,
) -> Verdicts {
    let Some(spec) = quota.root().get("spec") else { return Vec::new() };
    let hard = spec.get("hard").into_iter().flat_map(Node::entries);
    let hard: Vec<_> =
        hard.filter_map(|(key, bound)| Some((key, bound, amount(bound).map(Quantity::millis)?))).collect();
    let keys: Vec<_> = hard.iter().map(|(key, ..)| *key).collect();
    let mut verdicts = Vec::new();
    let mut report = |id: ObjectId, fault: Fault, bound: Node<'_>| {
        let is_certain = cluster.are_together(id, quota_id) && cluster.is_sure_to_run(id);
        let fault = fault.related("the quota is here", Some(quota_id), bound.path_from(quota.root()));
        verdicts.push((id, if is_certain { fault } else { fault.severity(Severity::Warning) }.into()));
    };
    let scopes = ["scopes", "scopeSelector"].map(|key| spec.get(key).map(Node::to_json));
    let usage = usages.entry(serde_json::json!([keys, scopes]).to_string());
    let usage = usage.or_insert_with(|| Usage::of(cluster, quota, spec, &keys, members));
    for member in &usage.unstated {
        if let Some((fault, key)) = unstated(cluster, member, quota, &keys) {
            report(member.id, fault, hard[key].1);
        }
    }

    // One cause often passes several keys, so a member is blamed once.
    let mut blamed = Vec::new();
    for (position, &(key, bound, allowed)) in hard.iter().enumerate() {
        if allowed >= usage.ample[position] {
            continue;
        }
        let Some(excess) = excess(&usage.shares, position, key, allowed)
            .filter(|it| !blamed.contains(&(it.share.member.id, it.severity)))
        else {
            continue;
        };
        let Excess { share, needed, when, field, severity } = excess;
        blamed.push((share.member.id, severity));
        let message = format!(
            "{when} the namespace needs {key} of {}, and {} allows {}",
            written(needed, key),
            quota.identity(),
            written(allowed, key)
        );
        let symptom = match severity {
            _ if share.usage[position].1 == 0 && share.member.object.kind() != "CronJob" => {
                "the server would refuse it"
            }
            Severity::Error => "not all of its pods would be created (FailedCreate)",
            Severity::Warning => "its next pod would wait for room (FailedCreate)",
        };
        let fault =
            Fault::new(&QUOTA, message).help(format!("ask for less, or raise the quota\n{symptom}")).severity(severity);
        report(share.member.id, fault.at(field).omission(), bound);
    }
    verdicts
}

struct Excess<'a> {
    share: &'a Share<'a>,
    needed: i128,
    when: &'static str,
    field: FieldPath,
    severity: Severity,
}

/// The gravest way in which one key of the quota is passed.
fn excess<'a>(shares: &'a [Share<'a>], position: usize, key: &str, allowed: i128) -> Option<Excess<'a>> {
    let using = || shares.iter().filter(|share| share.total(position) > 0);
    let lasting = || using().filter(|share| share.stay(position) == Stay::Lasting);
    let found =
        |share, needed, when, severity| Some(Excess { share, needed, when, field: Share::field(share, key), severity });
    // Every namespace is given the ConfigMap kube-root-ca.crt.
    let given = if matches!(key, "configmaps" | "count/configmaps") { ONE } else { 0 };
    let steady = lasting().fold(given, |sum, share| sum.saturating_add(share.total(position)));
    if steady > allowed
        && let Some(largest) = lasting().max_by_key(|share| share.total(position))
    {
        return found(largest, steady, "with this,", Severity::Error);
    }
    let ending = || using().filter(|share| share.stay(position) != Stay::Lasting);
    let needed_by = |share: &Share<'_>| {
        share.total(position).saturating_add(if share.stay(position) == Stay::Later { steady } else { 0 })
    };
    if let Some(share) = ending().find(|share| needed_by(share) > allowed) {
        return found(share, needed_by(share), "while this runs,", Severity::Error);
    }
    if let Some(share) = ending().find(|share| steady.saturating_add(share.total(position)) > allowed) {
        return found(
            share,
            steady.saturating_add(share.total(position)),
            "if this runs beside the rest,",
            Severity::Warning,
        );
    }
    let one_more = |share: &Share<'_>| steady.saturating_add(share.usage[position].1);
    if let Some(share) =
        lasting().find(|share| pod::must_surge(&share.member.object, share.replicas) && one_more(share) > allowed)
    {
        let excess = found(share, one_more(share), "for the extra pod of an update,", Severity::Warning)?;
        return Some(Excess { field: FieldPath::of(&["spec", "strategy"]), ..excess });
    }
    let growth = |share: &Share<'_>| share.usage[position].1.saturating_mul((share.most - share.replicas).into());
    let share = lasting().find(|share| steady.saturating_add(growth(share)) > allowed)?;
    found(share, steady.saturating_add(growth(share)), "at this workload's maxReplicas,", Severity::Warning)
}

/// A quota on CPU or memory refuses a container that does not state it. Gives the position of the key too.
fn unstated(cluster: &Cluster<'_>, member: &Member, quota: &Object, keys: &[&str]) -> Option<(Fault, usize)> {
    let pod = member.pod.as_ref()?.root();
    let lacking: Vec<_> = keys.iter().map(|key| quota::containers_without(pod, key)).collect();
    let (position, container) =
        lacking.iter().enumerate().find_map(|(position, all)| Some((position, *all.first()?)))?;
    let mut lacked: Vec<_> = keys
        .iter()
        .zip(&lacking)
        .filter(|(_, all)| all.iter().any(|it| it.id() == container.id()))
        .filter_map(|(key, _)| quota::pod_resource(key))
        .map(|(list, resource)| format!("{list}.{resource}"))
        .collect();
    lacked.sort();
    lacked.dedup();
    let message = format!(
        "the container {:.63} states no {}, which {} counts",
        container.str_at("name"),
        lacked.join(" and no "),
        quota.identity()
    );
    let namespace = cluster.index.namespace(member.id);
    let is_certain = cluster.may_be_sure(member.id, Kind::LimitRange)
        && !cluster.is_partly_hidden(namespace)
        && !cluster
            .settings
            .provided
            .iter()
            .any(|it| it.kind == "LimitRange" && it.namespace.as_ref().is_none_or(|it| it.matches(namespace)));
    let doubt = if is_certain { "" } else { ", unless the namespace has a LimitRange that is not deployed here" };
    let help = format!(
        "state it in every container, or give the namespace a LimitRange with defaults\nno pod would be created (FailedCreate){doubt}"
    );
    let fault = Fault::new(&QUOTA, message)
        .help(help)
        .at(member.in_template(&container.path_from(pod).key("resources")))
        .omission();
    Some((if is_certain { fault } else { fault.severity(Severity::Warning) }, position))
}
