//! An Application's AppProject: whether there is one, and whether it allows the source and the destination.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::clusters::Clusters;
use crate::checks::deploy::project::{FORBIDDEN, allows_destination, allows_source};
use crate::common::config::Settings;
use crate::common::config::cluster::Knowledge;
use crate::common::model::{Fault, Object, Project, Severity};
use crate::common::model::{Help, Suggestion};
use crate::common::show::text::without_credentials;
use crate::plan::deployers::gitops::draft::ProjectRequest;
use crate::plan::deployers::gitops::inventory::{CLUSTER_LABEL, Inventory, InventoryItem};
use crate::plan::deployers::gitops::rules::WIRING;
use crate::plan::deployers::gitops::scan::Scan;
use crate::plan::deployers::gitops::tree::EntryTree;
use crate::text::syntax::excerpt::quoted;
use crate::text::syntax::suggest::nearest;
use crate::text::yaml::Node;

const KIND: &str = "AppProject";

/// Also gives each target its project, which the checks hold the objects to.
pub fn check(cluster: &mut EntryTree, scan: &Scan, settings: &Settings) {
    let (mut faults, mut projects, has_all) = (Vec::new(), Vec::new(), cluster.has_all_deployers());
    let (mut known, mut unjudged) = (BTreeMap::new(), Vec::new());
    for (position, deployer) in cluster.deployers() {
        let Some(request) = &cluster.nodes[position].request else { continue };
        let holder = &cluster.nodes[deployer.holder].target;
        let (inventory, name) = (&cluster.inventories[&holder.scope], &request.project.0);
        let (clusters, has_global, has_scoped) = known.entry(&holder.scope).or_insert_with(|| {
            (
                Clusters::known(inventory, scan, settings),
                has_global_project(inventory, scan),
                has_scoped_secret(inventory),
            )
        });
        let rendered = inventory.all(KIND).filter(|item| item.name == *name).last().map(|item| &item.object);
        let written = || scan.only(KIND, name).filter(|object| !is_unfilled(object.document().text()));
        match rendered.or_else(written) {
            Some(_) if *has_global => unjudged.push(position),
            Some(object) => {
                let is_certain = rendered.is_some() && !*has_scoped && !may_be_selected(object, inventory);
                let severity = if is_certain { Severity::Error } else { Severity::Warning };
                let (server, cluster_name) =
                    clusters.identify(request.server.trim_end_matches('/'), &request.cluster_name);
                let project = Project { object: object.clone(), server, cluster_name, severity };
                let refused = refusals(request, &project);
                // Argo CD does not get to the objects of an Application that is refused.
                projects.extend(refused.is_empty().then_some((position, project)));
                faults.extend(refused.into_iter().map(|fault| (position, fault.severity(severity))));
            }
            None => {
                faults.extend(absent(request, inventory, scan, settings.of(holder), has_all).map(|it| (position, it)))
            }
        }
    }
    for (position, project) in projects {
        Arc::make_mut(&mut cluster.nodes[position].target).project = Some(project);
    }
    for position in unjudged {
        let note = "its AppProject is not checked, since a global project may allow more";
        Arc::make_mut(&mut cluster.nodes[position].target).remarks.notes.push(note.into());
    }
    cluster.report(faults);
}

fn argo_settings(inventory: &Inventory) -> Option<&InventoryItem> {
    inventory.all("ConfigMap").filter(|item| item.name == "argocd-cm").last()
}

/// Other projects inherit what a global one allows. Where Argo CD's settings are not at hand, the name must tell.
fn has_global_project(inventory: &Inventory, scan: &Scan) -> bool {
    let mut names = inventory.all(KIND).map(|item| item.name.as_str()).chain(scan.all(KIND).map(Object::name));
    argo_settings(inventory)
        .map_or_else(|| names.any(|name| name.contains("global")), |it| it.data().contains_key("globalProjects"))
}

/// A global project chooses its heirs by their labels.
fn may_be_selected(project: &Object, inventory: &Inventory) -> bool {
    let mut labels = project.root().dig(&["metadata", "labels"]).into_iter().flat_map(Node::entries);
    let is_of_a_tool =
        |key: &str| ["app.kubernetes.io/", "helm.sh/", "argocd.argoproj.io/"].iter().any(|it| key.starts_with(it));
    argo_settings(inventory).is_none() && labels.any(|(key, _)| !is_of_a_tool(key))
}

/// The Secret of a repository or a cluster can add that to a project.
fn has_scoped_secret(inventory: &Inventory) -> bool {
    let is_of_argo = |item: &&InventoryItem| item.object.document().text().contains(CLUSTER_LABEL);
    inventory.all("Secret").filter(is_of_argo).any(|item| item.data().contains_key("project"))
}

fn is_unfilled(text: &str) -> bool {
    text.contains("${") || text.contains("{{")
}

fn refusals(request: &ProjectRequest, project: &Project) -> Vec<Fault> {
    let name = project.object.name();
    let mut faults = Vec::new();
    for (url, field) in request.repositories.iter().filter(|(url, _)| !is_unfilled(url) && !allows_source(project, url))
    {
        let message = format!("the AppProject {name} does not allow the source {}", quoted(&without_credentials(url)));
        faults.push(Fault::new(&FORBIDDEN, message).help("add it to the project's `sourceRepos`").at(field.clone()));
    }
    if !is_unfilled(&request.namespace) && !allows_destination(project, &request.namespace) {
        let elsewhere = Project { server: None, cluster_name: None, ..project.clone() };
        let (key, what) = match (allows_destination(&elsewhere, &request.namespace), request.server.is_empty()) {
            (false, _) => ("namespace", format!("the namespace {}", quoted(&request.namespace))),
            (true, has_name) => (if has_name { "name" } else { "server" }, "this cluster and namespace".into()),
        };
        let fault = Fault::new(&FORBIDDEN, format!("the AppProject {name} does not allow {what}"));
        faults.push(fault.help("add it to the project's `destinations`").at(request.destination.clone().key(key)));
    }
    faults
}

fn absent(
    request: &ProjectRequest,
    inventory: &Inventory,
    scan: &Scan,
    settings: &Settings,
    has_all: bool,
) -> Option<Fault> {
    let (name, field) = &request.project;
    let deployed = inventory.all(KIND).map(|item| item.name.as_str());
    let names: Vec<_> = deployed.clone().chain(scan.all(KIND).map(|object| object.name())).chain(["default"]).collect();
    let is_provided = settings.provided.iter().any(|provided| provided.kind == KIND && provided.name.matches(name));
    if name.is_empty()
        || is_unfilled(name)
        || is_provided
        || names.iter().any(|other| other == name || is_unfilled(other))
    {
        return None;
    }
    let similar = nearest(name, names);
    let severity = match settings.cluster {
        Knowledge::New if has_all => Severity::Error,
        _ if similar.is_some() || (has_all && deployed.count() > 0) => Severity::Warning,
        _ => return None,
    };
    let usual = "deploy it, or list it under `provided` in kubevet.yaml";
    let fault =
        Fault::new(&WIRING, format!("nothing deploys AppProject {name:.120}, and Argo CD syncs nothing without it"));
    Some(fault.help(Help::either(similar.map(Suggestion::refer_to), usual)).severity(severity).at(field.clone()))
}
