//! The server admits a resource claim with `adminAccess` only in a Namespace that has a label for it.

use crate::checks::cluster::Cluster;
use crate::checks::facts::hash;
use crate::checks::links::Kind;
use crate::checks::{Cursor, Verdicts, api};
use crate::common::model::{Fault, ObjectId, Severity};

const LABEL: &str = "resource.kubernetes.io/admin-access";

pub fn check(cluster: &Cluster<'_>) -> Verdicts {
    let mut verdicts = Vec::new();
    for &id in &cluster.index.scope.ids {
        let identity = cluster.index.identity(id);
        if identity.kind().starts_with("ResourceClaim") && identity.group() == "resource.k8s.io" {
            verdicts.extend(cluster.store.inspect(id, |root| claim(cluster, id, root)));
        }
    }
    verdicts
}

fn claim(cluster: &Cluster<'_>, id: ObjectId, root: Cursor<'_>) {
    let name = hash(cluster.index.namespace(id));
    let own = cluster.index.find(Kind::Namespace, name, name).next().map(|row| row.object);
    let namespace = if cluster.is_placed(id) { own.or(cluster.in_file(id, Kind::Namespace, name)) } else { None };
    let label = |namespace| {
        Some(cluster.store.load(namespace)?.root().dig(&["metadata", "labels", LABEL])?.spelling() == "true")
    };
    if !root.since(34) || namespace.and_then(label) == Some(true) {
        return;
    }
    let fault = Fault::new(&api::INVALID, "adminAccess is refused unless the namespace allows it");
    let fault = fault.help(format!("label the namespace {LABEL}=true"));
    let fault = match namespace {
        Some(namespace) => cluster.index.point_at(namespace, fault),
        None => fault.severity(Severity::Warning),
    };
    let spec = if root.object().kind() == "ResourceClaim" { root.at("spec") } else { root.at("spec").at("spec") };
    for request in spec.at("devices").at("requests").items() {
        for access in [request.at("adminAccess"), request.at("exactly").at("adminAccess")] {
            if access.bool() == Some(true) {
                access.report(fault.clone());
            }
        }
    }
}
