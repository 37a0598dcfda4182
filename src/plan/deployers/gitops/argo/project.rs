//! An Application's AppProject: whether there is one, and whether it allows the source and the destination.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::clusters::Clusters;
use crate::checks::deploy::project::{FORBIDDEN, allows_destination, allows_source, comparable};
use crate::common::config::Settings;
use crate::common::config::cluster::Knowledge;
use crate::common::model::{Fault, Object, Project, Severity};
use crate::common::model::{Help, Suggestion};
use crate::common::show::text::without_credentials;
use crate::plan::deployers::gitops::checkout::Checkout;
use crate::plan::deployers::gitops::draft::ProjectRequest;
use crate::plan::deployers::gitops::inventory::{CLUSTER_LABEL, Inventory, InventoryItem};
use crate::plan::deployers::gitops::rules::WIRING;
use crate::plan::deployers::gitops::scan::Scan;
use crate::plan::deployers::gitops::tree::EntryTree;
use crate::text::syntax::excerpt::quoted;
use crate::text::syntax::suggest::nearest;

const KIND: &str = "AppProject";

/// Also gives each target its project, which the checks hold the objects to.
pub fn check(cluster: &mut EntryTree, scan: &Scan, checkout: &Checkout<'_>) {
    let (mut faults, mut projects, has_all) = (Vec::new(), Vec::new(), cluster.has_all_deployers());
    let (mut known, mut unjudged, settings) = (BTreeMap::new(), Vec::new(), checkout.settings);
    for (position, deployer) in cluster.deployers() {
        let Some(request) = &cluster.nodes[position].request else { continue };
        let holder = &cluster.nodes[deployer.holder].target;
        let (inventory, name) = (&cluster.inventories[&holder.scope], &request.project.0);
        let (clusters, scoped) = known
            .entry(&holder.scope)
            .or_insert_with(|| (Clusters::known(inventory, scan, settings), scoped_secrets(inventory)));
        let rendered = inventory.all(KIND).filter(|item| item.name == *name).last().map(|item| &item.object);
        let written = || scan.only(KIND, name).filter(|object| !is_unfilled(object.document().text()));
        match rendered.or_else(written) {
            Some(_) if checkout.widening().has_global_projects => unjudged.push(position),
            Some(object) => {
                let is_certain = (rendered.is_some() || !checkout.widening().has_patches)
                    && !scoped.iter().any(|secret| secret.may_be_of(name))
                    && !may_inherit(object, inventory, scan);
                let severity = if is_certain { Severity::Error } else { Severity::Warning };
                let (server, cluster_name) =
                    clusters.identify(request.server.trim_end_matches('/'), &request.cluster_name);
                let project = Project {
                    object: object.clone(),
                    server,
                    cluster_name,
                    severity,
                    creation: request.creation.clone(),
                };
                let refused = refusals(request, &project, scoped);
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

/// Argo CD's settings are not in the repository, but a project is named as a global one, and this one has labels for it to select.
fn may_inherit(project: &Object, inventory: &Inventory, scan: &Scan) -> bool {
    let mut names = inventory.all(KIND).map(|item| item.name.as_str()).chain(scan.all(KIND).map(Object::name));
    inventory.all("ConfigMap").all(|item| item.name != "argocd-cm")
        && project.root().dig(&["metadata", "labels"]).is_some()
        && names.any(|name| name.contains("global"))
}

/// The Secret of a repository or a cluster that adds it to a project. `None` is an encrypted or absent value.
struct ScopedSecret {
    project: Option<String>,
    url: Option<String>,
}

impl ScopedSecret {
    fn may_be_of(&self, project: &str) -> bool {
        self.project.as_ref().is_none_or(|own| own == project)
    }

    fn adds_source(&self, project: &str, url: &str) -> bool {
        self.may_be_of(project) && self.url.as_ref().is_some_and(|own| comparable(own) == comparable(url))
    }
}

fn scoped_secrets(inventory: &Inventory) -> Vec<ScopedSecret> {
    let is_of_argo = |item: &&InventoryItem| item.object.document().text().contains(CLUSTER_LABEL);
    let read = |item: &InventoryItem| {
        let mut data = item.data();
        Some(ScopedSecret { project: data.remove("project")?, url: data.remove("url").flatten() })
    };
    inventory.all("Secret").filter(is_of_argo).filter_map(read).collect()
}

fn is_unfilled(text: &str) -> bool {
    text.contains("${") || text.contains("{{")
}

fn refusals(request: &ProjectRequest, project: &Project, scoped: &[ScopedSecret]) -> Vec<Fault> {
    let name = project.object.name();
    let mut faults = Vec::new();
    let is_allowed = |url: &str| allows_source(project, url) || scoped.iter().any(|it| it.adds_source(name, url));
    for (url, field) in request.repositories.iter().filter(|(url, _)| !is_unfilled(url) && !is_allowed(url)) {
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
    let names: Vec<_> = deployed.chain(scan.all(KIND).map(|object| object.name())).chain(["default"]).collect();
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
        _ if similar.is_some() => Severity::Warning,
        _ => return None,
    };
    let usual = "deploy it, or list it under `provided` in kubevet.yaml";
    let fault =
        Fault::new(&WIRING, format!("nothing deploys AppProject {name:.120}, and Argo CD syncs nothing without it"));
    Some(fault.help(Help::either(similar.map(Suggestion::refer_to), usual)).severity(severity).at(field.clone()))
}
