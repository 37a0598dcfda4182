//! What is deployed, and how to render it. All paths are absolute.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::{Doubts, Object, Prepared, Remarks, Rewrite, Severity, Standing, Step, Unknown, Values};
use crate::common::files::{self, Repository, SourceIgnore};
use crate::text::path::FieldPath;

/// Tells targets apart. Threads draw these numbers in any order, so nothing may be sorted by them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetId(u32);

/// Once it is in a plan, it does not change. The `Renderer` keeps a render under the id and the recipe.
#[derive(Clone, Debug)]
pub struct Target {
    pub id: TargetId,
    /// Unique in a run.
    pub name: String,
    pub naming: Naming,
    /// Why it is a target, for `kubevet list`.
    pub reason: String,
    pub repository: Repository,
    pub recipe: Recipe,
    pub scope: ScopeKey,
    /// The Flux or Argo CD object that deploys it.
    pub owner: Option<Owner>,
    /// The Application that its owner, an ApplicationSet, generates for it.
    pub application: Option<Object>,
    /// The command or the file that deploys it, where no object does.
    pub step: Option<Step>,
    /// What that step writes before the render. `repository` has these files.
    pub prepared: BTreeMap<PathBuf, Prepared>,
    pub standing: Standing,
    /// Where the objects land that name no namespace, if that is known.
    pub namespace: Option<String>,
    /// The newest version that its chart supports, where the user has chosen none.
    pub kubernetes_minor: Option<u8>,
    pub applier: Applier,
    /// The AppProject that Argo CD holds its objects to.
    pub project: Option<Project>,
    /// Flux's `postBuild`.
    pub substitution: Option<Substitution>,
    /// What its deploy step does to the render, in order.
    pub rewrites: Vec<Rewrite>,
    /// Values that its owner takes from Secrets, which no output may show.
    pub secrets: Vec<String>,
    /// What planning found. Every render of the target includes these.
    pub remarks: Remarks,
    pub doubts: Doubts,
    /// Other targets that are deployed with it were left out of the run.
    pub lacks_neighbours: bool,
}

impl Target {
    /// One that is deployed alone, by hand.
    pub fn new(name: String, reason: String, recipe: Recipe, repository: &Repository) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        Self {
            id: TargetId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            scope: ScopeKey::Target(name.clone()),
            name,
            naming: Naming::Given,
            reason,
            repository: repository.clone(),
            recipe,
            owner: None,
            application: None,
            step: None,
            prepared: BTreeMap::new(),
            standing: Standing::Named,
            namespace: None,
            kubernetes_minor: None,
            applier: Applier::Unknown,
            project: None,
            substitution: None,
            rewrites: Vec::new(),
            secrets: Vec::new(),
            remarks: Remarks::default(),
            doubts: Doubts::default(),
            lacks_neighbours: false,
        }
    }

    /// Another release in this one's place, which is deployed alone.
    pub fn with_release(&self, release: Helm) -> Self {
        let other = Self::new(self.name.clone(), self.reason.clone(), Recipe::Helm(release), &self.repository);
        Self {
            naming: self.naming.clone(),
            kubernetes_minor: self.kubernetes_minor,
            step: self.step.clone(),
            prepared: self.prepared.clone(),
            rewrites: self.rewrites.clone(),
            standing: self.standing,
            doubts: self.doubts.clone(),
            ..other
        }
    }

    /// The target that takes this one's place in a plan once it is known that the cluster serves more APIs.
    pub fn told_of(&self, api_versions: impl IntoIterator<Item = String>) -> Self {
        let mut recipe = self.recipe.clone();
        if let Recipe::Helm(Helm { capabilities, .. }) | Recipe::Kustomize(Kustomize { capabilities, .. }) = &mut recipe
        {
            capabilities.api_versions.extend(api_versions);
        }
        Self { recipe, ..self.clone() }
    }

    /// Whether it is a plain file that is not known to be applied with the files beside it.
    pub fn is_alternative(&self) -> bool {
        matches!(self.scope, ScopeKey::Folder(_)) && self.doubts.has(&Unknown::LaterSteps)
    }

    /// Its name as it is when the run starts at the repository's root.
    pub fn name_at_root(&self) -> String {
        match (&self.naming, self.recipe.location()) {
            (Naming::AfterLocation { suffix }, Some(place)) => files::relative(place, self.repository.root()) + suffix,
            _ => self.name.clone(),
        }
    }

    /// Its name without that of its entry point.
    pub fn label(&self) -> &str {
        if let Naming::AfterOwner { label, .. } = &self.naming { label } else { &self.name }
    }

    /// Adds to the end of its name.
    pub fn extend_name(&mut self, more: &str) {
        self.name += more;
        if let Naming::AfterLocation { suffix: end } | Naming::AfterOwner { label: end, .. } = &mut self.naming {
            *end += more;
        }
    }

    /// The object that deploys it, which may be a generated one.
    pub fn deployer(&self) -> Option<&Object> {
        self.application.as_ref().or(self.owner.as_ref().map(|owner| &owner.object))
    }

    pub fn is_synced_by_argo(&self) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.object.group() == "argoproj.io")
    }

    /// Flux applies its objects itself, not through helm.
    pub fn is_applied_by_flux(&self) -> bool {
        self.owner
            .as_ref()
            .is_some_and(|owner| owner.object.group().contains("fluxcd.") && owner.object.kind() != "HelmRelease")
    }
}

/// The parts of a target's name.
#[derive(Clone, Debug)]
pub enum Naming {
    Given,
    /// Its location as reports show it, and then a suffix such as `[values-prod.yaml]`.
    AfterLocation {
        suffix: String,
    },
    /// `entry: label`, as in `clusters/prod: Kustomization flux-system/apps`.
    AfterOwner {
        entry: String,
        label: String,
    },
}

/// How objects are sent to the API server. Each way refuses a few that the others admit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Applier {
    #[default]
    Unknown,
    ClientSide,
    ServerSide,
    /// They are created and replaced, not applied.
    Create,
    /// Helm 4 applies server-side, and Helm 3 creates.
    Helm,
}

#[derive(Clone, Debug)]
pub struct Project {
    pub object: Object,
    /// The cluster that the Application names, as far as it is known by both.
    pub server: Option<String>,
    pub cluster_name: Option<String>,
    /// A warning where something else may widen the project.
    pub severity: Severity,
    pub creation: Option<NamespaceCreation>,
}

/// An Application's `CreateNamespace=true`.
#[derive(Clone, Debug)]
pub struct NamespaceCreation {
    /// The field of the owner that says so.
    pub option: FieldPath,
    /// Argo CD applies the Namespace even if it exists.
    pub is_managed: bool,
}

/// Targets with equal keys are deployed together, so their objects may refer to each other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ScopeKey {
    /// Deployed alone; this is the target's name.
    Target(String),
    /// Plain manifests that a search found in one folder. They may also be alternatives to each other.
    Folder(PathBuf),
    /// What Flux or Argo CD deploys to one cluster.
    Cluster(String),
    /// What a cluster file records. No plan has it.
    ClusterFile(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Recipe {
    /// Manifests that are applied as they are.
    Files(Vec<PathBuf>),
    /// A pipe, which can be read only once; without a path, standard input.
    Stream(Option<PathBuf>),
    Kustomize(Kustomize),
    Helm(Helm),
    /// Objects that planning has made from the templates of the owner.
    Generated(Vec<Generated>),
    /// There is nothing to render. The target's remarks say why.
    Nothing(TargetKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetKind {
    Kustomize,
    Helm,
    Plain,
}

impl Recipe {
    pub fn kind(&self) -> TargetKind {
        match self {
            Self::Files(_) | Self::Stream(_) | Self::Generated(_) => TargetKind::Plain,
            Self::Kustomize(_) => TargetKind::Kustomize,
            Self::Helm(_) => TargetKind::Helm,
            Self::Nothing(kind) => *kind,
        }
    }

    /// The folder that it builds, or its first file.
    pub fn location(&self) -> Option<&Path> {
        match self {
            Self::Files(files) => files.first().map(PathBuf::as_path),
            Self::Kustomize(Kustomize { folder, .. }) | Self::Helm(Helm { chart: folder, .. }) => Some(folder),
            Self::Stream(_) | Self::Generated(_) | Self::Nothing(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Kustomize {
    pub folder: PathBuf,
    /// The files and folders to build where the folder has no kustomization of its own.
    pub generated: Option<Vec<PathBuf>>,
    pub overlay: Option<OwnerEdits>,
    /// What Flux leaves out of the source, if that is known.
    pub artifact: Option<Arc<SourceIgnore>>,
    /// For `helmCharts`.
    pub capabilities: Capabilities,
}

/// One document.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Generated {
    pub yaml: String,
    /// The field of the owner that holds its template.
    pub written: FieldPath,
}

/// What helm is told of the cluster, besides what the settings say.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Capabilities {
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    /// The owner lists the API versions in place of the cluster's.
    pub are_all: bool,
}

/// Whether a release's hooks go through its post-renderers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HookRendering {
    /// It depends on the release of Flux.
    #[default]
    Unknown,
    Always,
    Never,
}

/// Kustomization fields that the owner lays over a build.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct OwnerEdits {
    /// `namespace`, `patches`, `images` and so on, as a kustomization writes them.
    pub fields: serde_json::Map<String, serde_json::Value>,
    pub components: Vec<PathBuf>,
    /// For each of `fields`, the field of the owner that it was taken from.
    pub written: BTreeMap<String, FieldPath>,
    /// `commonAnnotations` go on each object's own metadata only, as Flux's `commonMetadata` does.
    pub spares_pod_templates: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Helm {
    /// The chart's folder, in the repository or pulled into the cache, or its package.
    pub chart: PathBuf,
    pub release_name: Option<String>,
    pub namespace: Option<String>,
    /// Lowest precedence first.
    pub values: Vec<Values>,
    /// Files whose values go to other charts too, so a key that this chart does not read is no fault.
    pub shared_values: Vec<PathBuf>,
    pub post_renderers: Vec<OwnerEdits>,
    pub hook_rendering: HookRendering,
    pub is_upgrade: bool,
    pub skip_crds: bool,
    pub skip_tests: bool,
    pub skip_schema_validation: bool,
    pub capabilities: Capabilities,
    /// What Flux adds to the chart's version, after a `+`.
    pub version_metadata: Option<String>,
    /// On the target for a chart's defaults, the values files of its other targets.
    pub variants: Vec<PathBuf>,
    /// Whoever installs the chart has yet to fill in its blank defaults, so they take samples where it insists on them.
    pub takes_samples: bool,
}

pub const DEFAULT_RELEASE_NAME: &str = "release-name";

impl Helm {
    /// Whether it has a values file from the chart's `ci` folder, where chart-testing looks for them.
    pub fn has_test_values(&self) -> bool {
        self.values_files().any(|file| file.starts_with(self.chart.join("ci")))
    }

    pub fn release_name(&self) -> &str {
        self.release_name.as_deref().unwrap_or(DEFAULT_RELEASE_NAME)
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    /// A chart that has a values file for each installation is not installed without one.
    pub fn has_installations(&self) -> bool {
        self.values.is_empty() && self.variants.iter().any(|file| file.parent() == Some(&self.chart))
    }

    pub fn values_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.values.iter().filter_map(Values::file)
    }
}

/// An object in the output of another target.
#[derive(Clone, Debug)]
pub struct Owner {
    pub target: Arc<Target>,
    pub object: Object,
}

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Substitution {
    /// `None` is a variable whose value cannot be known, such as an encrypted one.
    pub variables: BTreeMap<String, Option<String>>,
    /// A source of variables is not in the repository, so any name may be defined.
    pub may_have_more: bool,
    /// The variables that come from Secrets.
    pub secret_names: Vec<String>,
    /// This Flux is known to empty an undefined variable, rather than stop.
    pub is_lenient: bool,
}
