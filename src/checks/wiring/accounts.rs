//! A workload that forgets to name the ServiceAccount that was written for it.

use super::neighbours::Neighbours;
use super::rules::RIGHTS;
use crate::checks::Cursor;
use crate::checks::facts::{Fact, hash};
use crate::checks::links::Kind;
use crate::common::model::{Fault, ObjectId};
use crate::kubernetes::pod;
use crate::text::yaml::Node;

/// The account that has the workload's name and some role, if no pod runs as it.
pub fn forgotten(near: &Neighbours<'_>, workload: ObjectId) -> Option<ObjectId> {
    let cluster = near.cluster;
    let (index, identity) = (&cluster.index, cluster.index.identity(workload));
    let names_account = |fact| matches!(fact, Fact::Wants { kind: Kind::ServiceAccount, .. });
    if !pod::is_workload(identity.group(), identity.kind()) || index.facts(workload).iter().any(names_account) {
        return None;
    }
    let row = index.find(Kind::ServiceAccount, hash(index.namespace(workload)), hash(identity.name())).next()?;
    let is_meant = cluster.are_together(workload, row.object)
        && near.usage.is_named(row, true)
        && !near.usage.is_named(row, false);
    is_meant.then_some(row.object)
}

pub fn check(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let Some(account) = forgotten(near, id) else { return };
    let Some(spec) = pod::template(root.object()).and_then(|pod| pod.get("spec")) else { return };
    let field = root.to(spec).at("serviceAccountName");
    if !field.is_set() && spec.get("automountServiceAccountToken").and_then(Node::as_bool) != Some(false) {
        let name = root.object().name();
        let message = format!("the pods run as `default`, and no pod uses the roles of the ServiceAccount {name:.120}");
        let fault = Fault::new(&RIGHTS, message).help(format!("add `serviceAccountName: {name:.120}`")).omission();
        field.report(near.cluster.index.point_at(account, fault));
    }
}
