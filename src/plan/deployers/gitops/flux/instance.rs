//! The source and the Kustomization that the Flux Operator makes of a FluxInstance's `sync`.

use serde_json::json;

use super::kustomization;
use super::object::FluxObject;
use super::source::Artifact;
use crate::common::downloads::Remote;
use crate::common::model::{HookRendering, Object, OwnerEdits};
use crate::common::show::Mask;
use crate::plan::deployers::gitops::checkout::SourceMatch;
use crate::plan::deployers::gitops::deployer::sync_name;
use crate::plan::deployers::gitops::draft::{Followed, NotFollowed, TargetDraft};
use crate::plan::deployers::gitops::field::Field;
use crate::render::kustomize::post_render;
use crate::text::source::Source;

pub fn source(instance: &Object, namespace: &str) -> Option<Object> {
    let spec = Field::root(instance.root()).at("spec");
    let sync = Some(spec.at("sync")).filter(|sync| instance.kind() == "FluxInstance" && sync.is_set())?;
    let key = if sync.at("kind").text() == "GitRepository" { "name" } else { "tag" };
    Object::from_json(&json!({
        "apiVersion": "source.toolkit.fluxcd.io/v1",
        "kind": sync.at("kind").text(),
        "metadata": {"name": sync_name(&spec, namespace), "namespace": namespace},
        "spec": {"url": sync.at("url").text(), "ref": {key: sync.at("ref").scalar()}},
    }))
}

pub fn describe(flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<()> {
    let sync = flux.spec.at("sync");
    let artifact = match sync.at("kind").text() {
        "GitRepository" => {
            let remote = Remote::git(sync.at("url").text(), sync.at("ref").text());
            Artifact::new(flux.checkout.tree_at(&remote, Some(sync.at("path").text()), &sync.at("ref"))?, "", flux)
        }
        _ => Artifact::new(flux.checkout.tree("of the FluxInstance", SourceMatch::Possible), "", flux),
    };
    let made = patched_kustomization(flux)?;
    let spec = Field { node: made.root().get("spec"), ..sync };
    kustomization::build(&artifact, &flux.with_spec(spec), out)
}

fn patched_kustomization(flux: &FluxObject<'_>) -> Followed<Object> {
    let mut text = json!({
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": sync_name(&flux.spec, flux.namespace), "namespace": flux.namespace},
        "spec": {"path": flux.spec.at("sync").at("path").text(), "interval": "10m0s", "prune": true, "sourceRef": {}},
    })
    .to_string();
    let unpatched = || NotFollowed::gap("the patches of a FluxInstance cannot be applied", "try them with kustomize");
    let all = flux.spec.at("kustomize").at("patches").items();
    let patches: Vec<_> =
        all.iter().filter(|it| it.at("target").at("kind").text() == "Kustomization").map(Field::json).collect();
    if !patches.is_empty() {
        let overlay =
            OwnerEdits { fields: [("patches".into(), patches.into())].into_iter().collect(), ..OwnerEdits::default() };
        let (toolbox, repository) = (&flux.checkout.renderer.toolbox, &flux.checkout.repository);
        let release = format!("# Source: flux/templates/sync.yaml\n{text}\n");
        text = post_render::apply(toolbox, repository, &release, &overlay, HookRendering::Never, Mask::default)
            .map_err(|_| unpatched())?;
    }
    Object::read_all(&Source::generated(text)).pop().ok_or_else(unpatched)
}
