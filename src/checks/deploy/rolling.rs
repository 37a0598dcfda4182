//! A rolling update over a claim that only one node can mount.

use super::rules::ROLLING_UPDATE;
use crate::checks::cluster::Cluster;
use crate::checks::facts::{Fact, hash};
use crate::checks::links::Kind;
use crate::checks::{Cursor, Verdicts};
use crate::common::model::{Fault, Object, ObjectId, Standing};
use crate::kubernetes::pod;
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

/// Words in the names of drivers and classes whose volumes are on one node, or are shared over the network.
const NEVER_ATTACHED: [&str; 9] =
    ["local", "hostpath", "host-path", "no-provisioner", "lvm", "nfs", "smb", "efs", "cephfs"];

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
    // The author of a chart who writes the strategy has left the choice to its users.
    if !is_for_one_pod
        && root.context().target.standing == Standing::Published
        && root.at("spec").at("strategy").at("type").is_set()
    {
        return;
    }
    let pod = root.at("spec").at("template").at("spec");
    let affinity = pod.at("affinity").at("podAffinity").at("requiredDuringSchedulingIgnoredDuringExecution");
    let is_on_one_node = pod.at("nodeName").is_set()
        || pod.at("nodeSelector").entry("kubernetes.io/hostname").is_some()
        || affinity.len() > 0;
    if pod::must_surge(root.object(), pod::replicas(root.object()))
        && (is_for_one_pod || !(is_on_one_node || is_never_attached(cluster, id, spec)))
    {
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

/// The scheduler keeps a pod on the node that has its local volume, and any node can mount a shared folder.
fn is_never_attached(cluster: &Cluster<'_>, id: ObjectId, claim: Node<'_>) -> bool {
    let (class, volume) = (claim.str_at("storageClassName"), claim.str_at("volumeName"));
    let has_word = |name: &str| NEVER_ATTACHED.iter().any(|word| name.contains(word));
    let is_its_class = |it: &Object| match claim.get("storageClassName") {
        Some(_) => it.name() == class,
        None => it.annotation("storageclass.kubernetes.io/is-default-class") == Some("true"),
    };
    let is_its_folder = |it: Object| {
        let Some(spec) = it.root().get("spec") else { return false };
        let is_its = it.name() == volume || (!class.is_empty() && spec.str_at("storageClassName") == class);
        is_its && ["hostPath", "local", "nfs"].iter().any(|source| spec.get(source).is_some())
    };
    let classes = cluster.all_of(id, Kind::StorageClass);
    let volumes = cluster.index.scope.ids.iter().filter(|&&id| cluster.index.identity(id).kind() == "PersistentVolume");
    has_word(class)
        || classes.iter().any(|(_, it)| is_its_class(it) && has_word(it.root().str_at("provisioner")))
        || (!(class.is_empty() && volume.is_empty())
            && volumes.filter_map(|&id| cluster.store.load(id)).any(is_its_folder))
}
