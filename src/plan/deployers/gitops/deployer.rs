//! The objects of Flux and Argo CD that deploy others.

use std::path::PathBuf;

use super::field::Field;
use crate::common::files::{Repository, normalize};
use crate::common::model::Object;

/// The kinds of object that deploy others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeployerKind {
    Kustomization,
    HelmRelease,
    FluxInstance,
    ResourceSet,
    Application,
    ApplicationSet,
}

impl DeployerKind {
    pub fn of(object: &Object) -> Option<Self> {
        Some(match (object.group(), object.kind()) {
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Self::Kustomization,
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Self::HelmRelease,
            ("fluxcd.controlplane.io", "FluxInstance") => Self::FluxInstance,
            ("fluxcd.controlplane.io", "ResourceSet") => Self::ResourceSet,
            ("argoproj.io", "Application") => Self::Application,
            ("argoproj.io", "ApplicationSet") => Self::ApplicationSet,
            _ => return None,
        })
    }

    pub fn is_flux(self) -> bool {
        !matches!(self, Self::Application | Self::ApplicationSet)
    }
}

#[derive(Clone)]
pub struct Deployer {
    pub kind: DeployerKind,
    pub object: Object,
    /// Its own, or the one that it is applied to.
    pub namespace: String,
    /// The position, in its cluster, of the node that renders it.
    pub holder: usize,
}

impl Deployer {
    /// `Kustomization flux-system/apps`.
    pub fn label(&self) -> String {
        label(self.object.kind(), &self.namespace, self.object.name())
    }

    /// The label that a `dependsOn` names it by. A FluxInstance makes a Kustomization.
    pub fn awaited_as(&self) -> String {
        match self.kind {
            DeployerKind::FluxInstance => {
                label("Kustomization", &self.namespace, sync_name(&self.spec(), &self.namespace))
            }
            _ => self.label(),
        }
    }

    pub fn spec(&self) -> Field<'_> {
        Field::root(self.object.root()).at("spec")
    }

    /// The label of each object in its `dependsOn`, with the field that names it.
    pub fn dependencies(&self) -> Vec<(String, Field<'_>)> {
        let mut dependencies = Vec::new();
        // A ResourceSet has `dependsOn` too, but for objects of any kind.
        if matches!(self.kind, DeployerKind::Kustomization | DeployerKind::HelmRelease) {
            for entry in self.spec().at("dependsOn").items() {
                let namespace = entry.at("namespace").given().unwrap_or(&self.namespace);
                dependencies.push((label(self.object.kind(), namespace, entry.at("name").text()), entry.at("name")));
            }
        }
        dependencies
    }
}

pub fn label(kind: &str, namespace: &str, name: &str) -> String {
    if namespace.is_empty() { format!("{kind} {name}") } else { format!("{kind} {namespace}/{name}") }
}

/// The name of the source and of the Kustomization that a FluxInstance makes.
pub fn sync_name<'a>(spec: &Field<'a>, namespace: &'a str) -> &'a str {
    spec.at("sync").at("name").given().unwrap_or(namespace)
}

/// The folders that a deployer names, supposing that its source is this repository.
pub fn claims(object: &Object, repository: &Repository) -> Vec<PathBuf> {
    let spec = Field::root(object.root()).at("spec");
    let holders = [spec.clone(), spec.at("sync"), spec.at("source")].into_iter().chain(spec.at("sources").items());
    let paths = holders.filter_map(|holder| holder.at("path").given());
    paths.map(|path| from_root(path, repository)).collect()
}

/// The folders that an ApplicationSet names without a parameter, and gives values or patches to.
pub fn altered_folders(set: &Deployer, repository: &Repository) -> Vec<PathBuf> {
    let spec = set.spec().at("template").at("spec");
    let mut folders = Vec::new();
    for source in spec.at("sources").items().into_iter().chain([spec.at("source")]) {
        if ["helm", "kustomize", "plugin"].iter().any(|tool| source.at(tool).is_set()) {
            folders.extend(source.at("path").given().map(|path| from_root(path, repository)));
        }
    }
    folders
}

pub fn from_root(path: &str, repository: &Repository) -> PathBuf {
    normalize(&repository.root().join(within_root(path)))
}

/// To Flux, the folder above a source's root is the root again.
pub fn within_root(path: &str) -> &str {
    let mut path = path.trim_start_matches('/');
    while let Some(rest) = path.trim_start_matches("./").strip_prefix("../") {
        path = rest.trim_start_matches('/');
    }
    path
}

/// The file that a plain or a kustomized object is written in.
pub fn file_of(object: &Object, repository: &Repository) -> Option<PathBuf> {
    let plain = object.document().source().path().map(PathBuf::from);
    plain.or_else(|| Some(repository.root().join(object.origin()?)))
}
