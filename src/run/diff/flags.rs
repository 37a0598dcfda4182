//! What a reviewer must not miss in the change of one object.

use crate::checks::update::privileges::{new_privileges, wider_access};
use crate::checks::update::{Bump, is_marked, pruning};
use crate::common::model::{Concern, Flag, Object};
use crate::common::show::text::some_of;
use crate::run::change::{Edit, ObjectChange};
use crate::run::triage::SILENCING_ANNOTATION;
use crate::text::yaml::Node;

/// The annotations that make a controller leave an object alone.
const HALTING: &[(&str, &str)] = &[
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
    ("fluxcd.controlplane.io/reconcile", "disabled"),
    ("argocd.argoproj.io/skip-reconcile", "true"),
];

/// Their details are not masked yet.
pub fn of(change: &ObjectChange) -> Vec<Flag> {
    let (before, after) = (change.before(), &change.object);
    let mut flags = Vec::new();
    if matches!(change.edit, Edit::Removed) {
        return flags;
    }
    let mut flag = |concern, detail: Option<String>| flags.extend(detail.map(|detail| Flag { concern, detail }));
    let is_admin = after.root().dig(&["roleRef", "name"]).is_some_and(|name| name.spelling() == "cluster-admin");
    flag(if is_admin { Concern::ClusterAdmin } else { Concern::WiderAccess }, wider_access(before, after));
    flag(Concern::NewPrivilege, new_privileges(before, after));
    flag(Concern::Suspended, before.and_then(|before| suspension(before, after)).map(String::from));
    let silenced = after.annotation(SILENCING_ANNOTATION);
    if silenced != before.and_then(|before| before.annotation(SILENCING_ANNOTATION)) {
        flag(Concern::WeakerChecks, silenced.map(|rules| format!("{SILENCING_ANNOTATION} is set to {rules}")));
    }
    for bump in change.fields().iter().filter_map(|field| Bump::of(field, change.earlier(), after)) {
        let detail = format!("{} {} to {}", bump.to.name, bump.from.tag, bump.to.tag).trim_start().to_owned();
        if bump.is_downgrade() {
            flag(Concern::Downgrade, Some(detail));
        } else if bump.is_major() {
            flag(Concern::MajorVersion, Some(detail));
        }
    }
    if !change.not_restarted.is_empty() {
        let names: Vec<_> = change.not_restarted.iter().map(ToString::to_string).collect();
        let readers = some_of(names.iter().map(String::as_str));
        flag(Concern::NoRestart, Some(format!("{readers} must reload the mounted files by itself")));
    }
    flags
}

fn suspension(before: &Object, after: &Object) -> Option<&'static str> {
    let becomes = |is_so: &dyn Fn(&Object) -> bool| is_so(after) && !is_so(before);
    let is_on = |object: &Object, key| object.root().dig(&["spec", key]).and_then(Node::as_bool) == Some(true);
    if becomes(&|object| is_on(object, "suspend")) {
        Some("spec.suspend is switched on")
    } else if becomes(&|object| is_on(object, "paused")) {
        Some("spec.paused is switched on")
    } else if becomes(&|object| is_marked(object, HALTING)) {
        Some("an annotation stops its controller from reconciling it")
    } else if becomes(&|object| object.kind() == "Application" && !pruning::syncs_itself(object)) {
        Some("automated sync is switched off")
    } else {
        None
    }
}
