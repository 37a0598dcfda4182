//! A rolling update over a claim that only one node can mount.

use super::rules::ROLLING_UPDATE;
use crate::checks::cluster::Cluster;
use crate::checks::facts::{Fact, hash};
use crate::checks::links::Kind;
use crate::checks::{Cursor, Verdicts};
use crate::common::model::{Fault, ObjectId};
use crate::kubernetes::pod;
use crate::text::path::FieldPath;

pub fn check(cluster: &Cluster<'_>) -> Verdicts {
    let index = &cluster.index;
    let mut verdicts = Vec::new();
    for &id in index.scope.ids.iter().filter(|&&id| index.identity(id).kind() == "Deployment") {
        let mut claims = index.facts(id).iter().filter_map(|fact| {
            let Fact::Wants { kind: Kind::Claim, name, .. } = fact else { return None };
            let own = index.find(Kind::Claim, hash(index.namespace(id)), name).next().map(|row| row.object);
            own.or(cluster.in_file(id, Kind::Claim, name))
        });
        if let Some(claim) = claims.find(|&claim| index.facts(claim).has(Fact::MountsOnce)) {
            verdicts.extend(cluster.store.inspect(id, |root| rolls_over(cluster, root, claim)));
        }
    }
    verdicts
}

fn rolls_over(cluster: &Cluster<'_>, root: Cursor<'_>, id: ObjectId) {
    let Some(claim) = cluster.store.load(id) else { return };
    let Some(spec) = claim.root().get("spec") else { return };
    let is_for_one_pod = spec.items_at("accessModes").any(|mode| mode.spelling() == "ReadWriteOncePod");
    let pod = root.at("spec").at("template").at("spec");
    let affinity = pod.at("affinity").at("podAffinity").at("requiredDuringSchedulingIgnoredDuringExecution");
    // The scheduler keeps a pod on the node that has its local volume.
    let is_on_one_node = pod.at("nodeName").is_set()
        || pod.at("nodeSelector").entry("kubernetes.io/hostname").is_some()
        || affinity.len() > 0
        || ["local", "hostpath", "host-path"].iter().any(|word| spec.str_at("storageClassName").contains(word));
    if pod::must_surge(root.object(), pod::replicas(root.object())) && (is_for_one_pod || !is_on_one_node) {
        let message = format!("an update starts the new pod while the old one still holds the claim {}", claim.name());
        let symptom = if is_for_one_pod {
            "it would stay Pending (FailedScheduling)"
        } else {
            "on another node it would never start (FailedAttachVolume)"
        };
        let fault = Fault::new(&ROLLING_UPDATE, message).help(format!("set `strategy: {{type: Recreate}}`\n{symptom}"));
        root.at("spec").at("strategy").report(fault.related(
            "the claim's access mode",
            Some(id),
            FieldPath::of(&["spec", "accessModes"]),
        ));
    }
}
