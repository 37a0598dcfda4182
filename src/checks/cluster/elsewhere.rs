//! Objects that the repository makes outside a scope: with a `kubectl create` command, or in another target.
//!
//! Both are read from the files and not from renders, so that a shard or a small change gives the same answer.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checks::facts::{Hash, hash};
use crate::common::files::{Repository, Skip, has_extension};
use crate::common::model::{Identity, Object, Plan, Recipe, ScopeKey, Standing, Target};
use crate::text::memo::Memo;
use crate::text::yaml::Node;

/// A larger file is a release of a product, and not the few objects that others rely on.
const MAX_MANIFEST_BYTES: usize = 32 << 10;

/// The kind in lower case and the name, with the namespace of each command. It is empty where a command gives none.
type Commands = FxHashMap<(String, String), Vec<String>>;

#[derive(Default)]
pub struct Elsewhere {
    commands: Memo<PathBuf, Arc<Commands>>,
    manifests: OnceLock<Manifests>,
}

/// The objects of the targets that deploy their files as they are written.
#[derive(Default)]
struct Manifests {
    /// Positions in the plan, by kind, namespace and name.
    targets: FxHashMap<Hash, Vec<usize>>,
    /// By scope, kind and name.
    in_scope: FxHashSet<Hash>,
}

impl Elsewhere {
    /// Whether a script, a pipeline or a page of instructions creates the object.
    pub fn has_command(&self, repository: &Repository, [kind, namespace, name]: [&str; 3]) -> bool {
        if !matches!(kind, "Secret" | "ConfigMap" | "ServiceAccount") {
            return false;
        }
        let commands = self.commands.get(repository.root().to_owned(), || read_commands(repository).into());
        let mut namespaces = commands.get(&(kind.to_lowercase(), name.into())).into_iter().flatten();
        namespaces.any(|it| it.is_empty() || it == namespace)
    }

    /// Whether a target of another scope has the object. A scope that also has `dependent` is an alternative to `own`.
    pub fn has_target(&self, plan: &Plan, own: &Target, dependent: &Identity, wanted: [&str; 3]) -> bool {
        if plan.targets().iter().all(|it| it.scope == own.scope) {
            return false;
        }
        let manifests = self.manifests.get_or_init(|| read_manifests(plan));
        let positions = manifests.targets.get(&hash(wanted)).into_iter().flatten();
        positions.map(|&position| &plan.targets()[position]).any(|other| {
            other.scope != own.scope
                && may_share_cluster(own, other)
                && !manifests.in_scope.contains(&hash((&other.scope, dependent.kind(), dependent.name())))
        })
    }
}

/// Each entry point of Flux is a cluster of its own, while Argo CD names the cluster of each Application.
fn may_share_cluster(own: &Target, other: &Target) -> bool {
    let destination = |target: &Target| {
        let destination = target.deployer()?.root().dig(&["spec", "destination"])?;
        Some(["server", "name"].map(|key| destination.str_at(key).to_owned()))
    };
    match (&own.scope, &other.scope) {
        (ScopeKey::Cluster(_), ScopeKey::Cluster(_)) => {
            destination(own).is_some() && destination(own) == destination(other)
        }
        // A file that the cluster's controller does not reach has most likely been forgotten.
        (ScopeKey::Cluster(_), _) => other.step.is_some(),
        _ => true,
    }
}

fn read_manifests(plan: &Plan) -> Manifests {
    let mut manifests = Manifests::default();
    let contested = contested_deployers(plan);
    for (position, target) in plan.targets().iter().enumerate() {
        if target.is_synced_by_argo() && target.deployer().is_some_and(|it| contested.contains(it.name())) {
            continue;
        }
        let Some((files, namespace)) = own_files(target) else { continue };
        let sources = files.iter().filter_map(|file| target.repository.read_input(file).ok());
        for source in sources.filter(|source| source.text().len() <= MAX_MANIFEST_BYTES) {
            for object in Object::read_all(&source) {
                let namespaces = [&namespace, object.namespace(), target.namespace.as_deref().unwrap_or_default()];
                let namespace = namespaces.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
                let key = hash([object.kind(), namespace, object.name()]);
                manifests.targets.entry(key).or_default().push(position);
                manifests.in_scope.insert(hash((&target.scope, object.kind(), object.name())));
            }
        }
    }
    manifests
}

/// The Applications that two entry points define with different paths. It is not known which of them runs.
fn contested_deployers(plan: &Plan) -> FxHashSet<&str> {
    let (mut first, mut contested) = (FxHashMap::default(), FxHashSet::default());
    for target in plan.targets().iter().filter(|target| target.is_synced_by_argo()) {
        let Some(name) = target.deployer().map(Object::name) else { continue };
        let other = *first.entry(name).or_insert(target);
        if other.scope != target.scope && other.recipe.location() != target.recipe.location() {
            contested.insert(name);
        }
    }
    contested
}

/// The manifests of a target that has no base and renames nothing, and the namespace that its kustomization sets.
fn own_files(target: &Target) -> Option<(Vec<PathBuf>, String)> {
    let repository = &target.repository;
    match &target.recipe {
        _ if matches!(target.standing, Standing::Apart(_)) => None,
        Recipe::Files(files) => Some((files.clone(), String::new())),
        Recipe::Kustomize(build) => {
            let names = ["kustomization.yaml", "kustomization.yml"];
            let list = names.into_iter().find_map(|name| repository.parse(&build.folder.join(name)))?;
            let entries = list.root().items_at("resources").map(Node::spelling);
            let files: Vec<_> = entries.map(|entry| build.folder.join(entry)).collect();
            let is_plain = ["bases", "namePrefix", "nameSuffix"].iter().all(|key| list.root().get(key).is_none())
                && files.iter().all(|file| repository.files.is_file(file));
            is_plain.then(|| (files, list.root().str_at("namespace").into()))
        }
        _ => None,
    }
}

fn read_commands(repository: &Repository) -> Commands {
    let mut commands = Commands::default();
    repository.walk(repository.root(), Skip::Ignored, |path, kind| {
        if kind.is_file()
            && may_hold_commands(path)
            && let Ok(source) = repository.read(path)
        {
            add_commands(source.text(), &mut commands);
        }
        kind.is_dir()
    });
    commands
}

fn may_hold_commands(path: &Path) -> bool {
    has_extension(path, &["md", "sh", "bash", "ps1", "mk"])
        || ["Makefile", "justfile", "Taskfile.yml", "Taskfile.yaml", ".gitlab-ci.yml"]
            .iter()
            .any(|it| path.ends_with(it))
        || path.parent().is_some_and(|folder| folder.ends_with(".github/workflows"))
}

fn add_commands(text: &str, commands: &mut Commands) {
    static COMMAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u:\b)(?:kubectl|oc) (?:\\\r?\n|[^\n|;&`])*").expect("it is valid"));
    if !text.contains(" create ") {
        return;
    }
    for command in COMMAND.find_iter(text) {
        let words = command.as_str().split(|it: char| it.is_whitespace() || "\\\"'".contains(it));
        let mut words = words.filter(|word| !word.is_empty()).skip(1);
        let (mut operands, mut namespace) = (Vec::new(), "");
        while let Some(word) = words.next() {
            match word {
                "-n" | "--namespace" => namespace = words.next().unwrap_or_default(),
                "--context" | "--kubeconfig" => _ = words.next(),
                _ if let Some(value) = word.strip_prefix("--namespace=") => namespace = value,
                _ if !word.starts_with('-') => operands.push(word),
                _ => {}
            }
        }
        let (kind, name) = match operands[..] {
            ["create", "secret", _, name, ..] => ("secret", name),
            ["create", "configmap" | "cm", name, ..] => ("configmap", name),
            ["create", "serviceaccount" | "sa", name, ..] => ("serviceaccount", name),
            _ => continue,
        };
        let is_open = namespace.contains(['$', '<', '{']);
        commands.entry((kind.into(), name.into())).or_default().push(if is_open { "" } else { namespace }.into());
    }
}
