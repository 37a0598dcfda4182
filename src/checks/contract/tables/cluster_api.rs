//! Cluster API's contract labels, which say which versions of a provider's CRD follow a contract.

use super::super::site::Metadata;
use super::super::terms::Controller;
use super::super::types::BadValue;
use crate::checks::{Cursor, quoted};

pub static CLUSTER_API: Controller = Controller {
    rule: &rule!(
        "contract/cluster-api",
        Error,
        "A Cluster API contract label names a version that its CRD does not serve.",
        "The label `cluster.x-k8s.io/<contract>` lists versions of the CRD, joined by `_`. Controllers point every \
        reference at the highest one, wherever it is in the list, and fail if it cannot be fetched.",
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  group: example.com\n  scope: Namespaced\n  \
        names: {kind: Oven, plural: ovens}\n  versions:\n    - name: v1beta1\n      served: true\n      storage: true\n      \
        schema:\n        openAPIV3Schema: {type: object}\nmetadata:\n  name: ovens.example.com\n  labels:\n    cluster.x-k8s.io/v1beta1: ",
        "v1beta1_v1beta2",
        "v1beta1"
    ),
    domains: &["cluster.x-k8s.io"],
    terms: &[],
    across: Some(labels),
};

const UNFETCHABLE: &str = "Cluster API points references at a version that cannot be fetched";

fn labels(site: Metadata<'_>) {
    if !site.is(&["CustomResourceDefinition"]) {
        return;
    }
    let contracts = site.metadata.at("labels").entries().filter_map(|(key, field)| {
        field.str()?;
        let (stage, ..) = rank(key.strip_prefix("cluster.x-k8s.io/")?)?;
        Some((stage, field))
    });
    let has_current = contracts.clone().any(|(stage, field)| stage > Maturity::Alpha && !field.text().is_empty());
    for (stage, field) in contracts {
        // Controllers no longer read the label of an alpha contract beside a newer one.
        let is_read = !has_current || stage > Maturity::Alpha;
        let unserved = if is_read { unserved_version(field) } else { None };
        if let Some(flaw) = wrong_separator(field).or(unserved) {
            field.report(flaw.into_fault(CLUSTER_API.rule, UNFETCHABLE));
        }
    }
}

/// The item of the CRD's `spec.versions` that has this name.
fn version<'a>(label: Cursor<'a>, name: &str) -> Option<Cursor<'a>> {
    label.root().at("spec").at("versions").items().find(|version| version.at("name").text() == name)
}

/// Whether the CRD's kind is named as those are that Cluster API's own objects refer to.
fn has_role(label: Cursor<'_>) -> bool {
    let kind = label.root().at("spec").at("names").at("kind").text();
    let roles = ["Cluster", "Config", "ControlPlane", "Machine", "MachinePool", "Remediation", "Template"];
    roles.iter().any(|role| kind.ends_with(role))
}

fn wrong_separator(field: Cursor<'_>) -> Option<BadValue> {
    let joined = field.text().split('_').find(|item| item.contains(['-', '.']) && version(field, item).is_none())?;
    Some(BadValue::new(format!("{} is read as one version", quoted(joined))).help("join versions with `_`"))
}

fn unserved_version(field: Cursor<'_>) -> Option<BadValue> {
    if field.text().is_empty() {
        let flaw = BadValue::new("the label is empty").warning().so("it counts as no label");
        return Some(flaw.help("list the CRD's versions, joined by `_`"));
    }
    let mut items = field.text().split('_');
    let highest = items.clone().max_by_key(|item| (rank(item), std::cmp::Reverse(*item)))?;
    let help = "list only versions that are in `spec.versions` and are served";
    let lacks = |name| BadValue::new(format!("the CRD has no version {}", quoted(name))).help(help);
    match version(field, highest).map(|version| version.at("served").bool()) {
        // A kustomization labels all of a provider's CRDs alike, also those that only the provider reads.
        None if !has_role(field) && items.clone().all(|item| version(field, item).is_none()) => Some(
            lacks(highest).warning().so("that breaks the contract, though Cluster API may never refer to this kind"),
        ),
        None => Some(lacks(highest)),
        Some(Some(false)) => Some(BadValue::new(format!("the version {highest} is not served")).help(help)),
        Some(_) => items.find(|item| version(field, item).is_none()).map(|absent| {
            lacks(absent).warning().so("that breaks the contract, though controllers use only the highest")
        }),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Maturity {
    Alpha,
    Beta,
    Stable,
}

/// Orders versions as Kubernetes does. `None`, for text of another form, is the lowest.
fn rank(version: &str) -> Option<(Maturity, u32, u32)> {
    let numbers = version.strip_prefix('v')?;
    let (stage, (major, minor)) = match (numbers.split_once("alpha"), numbers.split_once("beta")) {
        (Some(parts), _) => (Maturity::Alpha, parts),
        (_, Some(parts)) => (Maturity::Beta, parts),
        _ => (Maturity::Stable, (numbers, "0")),
    };
    Some((stage, major.parse().ok()?, minor.parse().ok()?))
}
