//! A rolling update over a claim that only one node can mount.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::rules::ROLLING_UPDATE;
use crate::checks::cluster::Cluster;
use crate::checks::facts::{Fact, hash};
use crate::checks::links::Kind;
use crate::checks::{Cursor, Verdicts};
use crate::common::model::{Fault, ObjectId, Standing};
use crate::kubernetes::pod;
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

/// Words in the names of drivers and classes whose volumes are on one node, or are shared over the network.
const NEVER_ATTACHED: [&str; 9] =
    ["local", "hostpath", "host-path", "no-provisioner", "lvm", "nfs", "smb", "efs", "cephfs"];

pub fn check(cluster: &Cluster<'_>) -> Verdicts {
    let index = &cluster.index;
    let (mut verdicts, folders) = (Vec::new(), LazyCell::new(|| Folders::of(cluster)));
    for &id in index.scope.ids.iter().filter(|&&id| index.identity(id).kind() == "Deployment") {
        let mut claims = index.facts(id).iter().filter_map(|fact| {
            let Fact::Wants { kind: Kind::Claim, name, .. } = fact else { return None };
            let own = index.find(Kind::Claim, hash(index.namespace(id)), name).next().map(|row| row.object);
            own.or(cluster.in_file(id, Kind::Claim, name))
        });
        if let Some(claim) = claims.find(|&claim| index.facts(claim).has(Fact::MountsOnce)) {
            verdicts.extend(cluster.store.inspect(id, |root| rolls_over(cluster, root, claim, &folders)));
        }
    }
    verdicts
}

fn rolls_over(cluster: &Cluster<'_>, root: Cursor<'_>, id: ObjectId, folders: &Folders) {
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
        && (is_for_one_pod || !(is_on_one_node || folders.serve(spec)))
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

fn names_no_disk(name: &str) -> bool {
    NEVER_ATTACHED.iter().any(|word| name.contains(word))
}

/// The storage of a scope that no node has to attach: the scheduler keeps a pod on the node that has its local
/// volume, and any node can mount a shared folder.
#[derive(Default)]
struct Folders {
    classes: FxHashSet<String>,
    volumes: FxHashSet<String>,
    has_default_class: bool,
}

impl Folders {
    fn of(cluster: &Cluster<'_>) -> Self {
        let (index, mut folders) = (&cluster.index, Self::default());
        let is_storage = |id: &&ObjectId| matches!(index.identity(**id).kind(), "StorageClass" | "PersistentVolume");
        for object in index.scope.ids.iter().filter(is_storage).filter_map(|&id| cluster.store.load(id)) {
            if names_no_disk(object.root().str_at("provisioner")) {
                folders.classes.insert(object.name().into());
                folders.has_default_class |=
                    object.annotation("storageclass.kubernetes.io/is-default-class") == Some("true");
            } else if let Some(spec) = object.root().get("spec")
                && ["hostPath", "local", "nfs"].iter().any(|source| spec.get(source).is_some())
            {
                folders.volumes.insert(object.name().into());
                folders.classes.extend(spec.get("storageClassName").map(|class| class.spelling().into()));
            }
        }
        folders
    }

    fn serve(&self, claim: Node<'_>) -> bool {
        match (claim.get("volumeName"), claim.get("storageClassName")) {
            (Some(volume), _) if self.volumes.contains(volume.spelling()) => true,
            (_, Some(class)) => names_no_disk(class.spelling()) || self.classes.contains(class.spelling()),
            (_, None) => self.has_default_class,
        }
    }
}
