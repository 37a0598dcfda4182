//! What the fields of Flux's and Argo CD's objects say about deleting.

use crate::common::model::Object;
use crate::text::yaml::Node;

const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";

fn spec<'a>(object: &'a Object, keys: &[&str]) -> Option<Node<'a>> {
    object.root().get("spec")?.dig(keys).filter(|value| !value.is_null())
}

fn switch(object: &Object, keys: &[&str]) -> Option<bool> {
    spec(object, keys).and_then(Node::as_bool)
}

fn is_on(object: &Object, keys: &[&str]) -> bool {
    switch(object, keys) == Some(true)
}

pub fn spec_text<'a>(object: &'a Object, keys: &[&str]) -> &'a str {
    spec(object, keys).and_then(Node::as_str).unwrap_or_default()
}

/// Whether a deployer deletes an object that its source no longer has. `None` if a person decides when.
pub fn prunes(deployer: &Object) -> Option<bool> {
    match deployer.kind() {
        "Kustomization" if !is_on(deployer, &["prune"]) => Some(false),
        "Application" if !syncs_itself(deployer) || !is_on(deployer, &["syncPolicy", "automated", "prune"]) => None,
        "ApplicationSet" => None,
        _ if is_on(deployer, &["suspend"]) => None,
        _ => Some(true),
    }
}

pub fn syncs_itself(application: &Object) -> bool {
    spec(application, &["syncPolicy", "automated"]).is_some()
        && switch(application, &["syncPolicy", "automated", "enabled"]) != Some(false)
}

/// Without this, Argo CD does not start a sync that would prune every object of an Application.
pub fn allows_empty(application: &Object) -> bool {
    is_on(application, &["syncPolicy", "automated", "allowEmpty"])
}

/// Whether deleting a deployer deletes what it has deployed.
pub fn deletes_with_it(deployer: &Object) -> bool {
    match (deployer.group(), deployer.kind()) {
        (_, "Kustomization" | "HelmRelease") if is_on(deployer, &["suspend"]) => false,
        ("kustomize.toolkit.fluxcd.io", "Kustomization") => match spec_text(deployer, &["deletionPolicy"]) {
            "" | "MirrorPrune" => is_on(deployer, &["prune"]),
            policy => policy != "Orphan",
        },
        ("helm.toolkit.fluxcd.io", "HelmRelease") | ("fluxcd.controlplane.io", "ResourceSet") => true,
        ("argoproj.io", "Application") => has_finalizer(deployer.root().get("metadata"), None),
        ("argoproj.io", "ApplicationSet") => has_finalizer(spec(deployer, &["template", "metadata"]), Some(deployer)),
        _ => false,
    }
}

/// Whether an Application has the finalizer that deletes its objects. Its set adds that only if it has no other.
pub fn has_finalizer(metadata: Option<Node<'_>>, set: Option<&Object>) -> bool {
    let written: Vec<_> = metadata.into_iter().flat_map(|metadata| metadata.items_at("finalizers")).collect();
    if written.is_empty() {
        return set.is_some_and(|set| !is_on(set, &["syncPolicy", "preserveResourcesOnDeletion"]));
    }
    written.iter().any(|finalizer| finalizer.spelling().starts_with("resources-finalizer.argocd.argoproj.io"))
}

/// The value of a sync option such as `Prune`. The object's own annotation comes before its Application's default.
pub fn sync_option<'a>(name: &str, object: &'a Object, application: Option<&'a Object>) -> Option<&'a str> {
    let own = object.annotation(ARGO_OPTIONS).unwrap_or_default().split(',');
    let defaults = application.and_then(|application| spec(application, &["syncPolicy", "syncOptions"]));
    let mut all = own.chain(defaults.into_iter().flat_map(Node::items).map(Node::spelling));
    all.find_map(|option| option.trim().strip_prefix(name)?.strip_prefix('='))
}

/// The name of a HelmRelease's release, its namespace, and the namespace of helm's record.
pub fn release_address(release: &Object) -> [String; 3] {
    let given = |key| Some(spec_text(release, &[key])).filter(|text| !text.is_empty());
    let by_default = given("targetNamespace").map_or(release.name().into(), |it| format!("{it}-{}", release.name()));
    let [target, storage] =
        ["targetNamespace", "storageNamespace"].map(|key| given(key).unwrap_or(release.namespace()));
    [given("releaseName").unwrap_or(&by_default), target, storage].map(String::from)
}

/// The name of a HelmRelease's chart, if the HelmRelease itself tells it.
pub fn chart_name(release: &Object) -> Option<&str> {
    let is_named = spec_text(release, &["chart", "spec", "sourceRef", "kind"]) == "HelmRepository";
    if is_named { spec_text(release, &["chart", "spec", "chart"]).rsplit('/').next() } else { None }
}

pub fn updates_renamed_chart(release: &Object) -> bool {
    spec_text(release, &["upgrade", "chartNameChangeStrategy"]) == "InPlaceUpdate"
}
