//! Files that kustomize passes over, though they seem to be meant for it.

use std::path::{Path, PathBuf};

use super::roots::Graph;
use crate::common::files::{self, Files, Repository};
use crate::common::model::{Fault, Object, Place, Problem, Subject};
use crate::render::kustomize::{FILE_NAMES, kustomization_in};
use crate::render::tool::rules;
use crate::text::syntax::suggest::nearest;

fn about(file: &Path, fault: Fault, files: &Files) -> Problem {
    fault.about(Subject::Place(Place::file(files.name(file))))
}

/// The file of the nearest kustomization above it.
pub fn list_above(file: &Path, repository: &Repository) -> Option<PathBuf> {
    file.ancestors().skip(1).find_map(|folder| kustomization_in(folder, &repository.files))
}

fn is_named_as_patch(path: &str) -> bool {
    path.to_lowercase().replace("dispatch", "").contains("patch")
}

/// Whether it is a patch by its name, or a comment in the kustomization `list` names it.
pub fn is_switched_off(file: &Path, list: &Path, repository: &Repository) -> bool {
    let inner = files::relative(file, list.parent().unwrap_or(list));
    let names_it = |text: &str| {
        text.split(|it: char| it.is_whitespace() || "#'\"".contains(it))
            .any(|word| word.trim_start_matches("./") == inner)
    };
    is_named_as_patch(&inner) || repository.read(list).is_ok_and(|source| names_it(source.text()))
}

/// A manifest that the kustomization in its folder does not name, unless it may be a patch, an example, or applied by hand.
/// The fault is an omission if the build names one of its objects, or creates their namespace.
pub fn forgotten(file: &Path, graph: &Graph, repository: &Repository) -> Option<Problem> {
    let folder = file.parent()?;
    let list = kustomization_in(folder, &repository.files)?;
    let name = file.file_name()?.to_string_lossy().to_lowercase();
    // kubebuilder writes these roles for an operator's users.
    if ["example", "sample", "template", "_admin_role.", "_editor_role.", "_viewer_role."]
        .iter()
        .any(|word| name.contains(word))
    {
        return None;
    }
    let source = repository.read(file).ok()?;
    let objects = Object::read_all(&source);
    let runs_once = objects.iter().any(|object| matches!(object.kind(), "Job" | "Pod"));
    let has_instructions = source.text().lines().any(|line| line.starts_with('#') && line.contains("kubectl "));
    if runs_once || has_instructions || is_in_readme(file, repository) {
        return None;
    }
    let built: Vec<_> = graph.files_below(folder)?.filter_map(|file| repository.read_input(file).ok()).collect();
    let sets_namespace = repository.parse(&list).is_some_and(|it| it.root().get("namespace").is_some());
    let is_new = |object: &Object| {
        let [kind, name] = [("kind", object.kind()), ("name", object.name())].map(|(key, it)| format!("{key}: {it}"));
        // The `namespace` of a kustomization renames the Namespace that it builds.
        let is_renamed = object.kind() == "Namespace" && sets_namespace;
        let has_it = |text: &str| text.contains(&kind) && (is_renamed || text.contains(&name));
        let is_built = built.iter().any(|source| has_it(source.text()));
        // What deploys the folder cannot be listed in it.
        let paths = [&["spec", "path"][..], &["spec", "source", "path"]].map(|path| object.root().dig(path));
        let deploys_it =
            paths.into_iter().flatten().any(|path| folder.ends_with(path.spelling().trim_start_matches("./")));
        !is_built && !deploys_it && is_whole(object) && object.annotation("config.kubernetes.io/local-config").is_none()
    };
    if objects.is_empty() || !objects.iter().all(is_new) {
        return None;
    }
    let is_named = |word: &str| objects.iter().any(|object| object.name() == word);
    let is_boundary = |it: char| it.is_whitespace() || "\"':,[]{}".contains(it);
    let mut problem = not_listed(file, "file", &list, &repository.files);
    // These have no effect until something names them.
    let is_data = |own: &Object| matches!(own.kind(), "ConfigMap" | "Secret" | "SealedSecret");
    let is_their_namespace = |it: &Object| {
        it.kind() == "Namespace" && objects.iter().any(|own| own.namespace() == it.name() && !is_data(own))
    };
    problem.fault.is_omission = built.iter().any(|source| {
        source.text().split(is_boundary).any(is_named)
            || (source.text().contains("Namespace") && Object::read_all(source).iter().any(is_their_namespace))
    });
    Some(problem)
}

/// Whether a README in its folder or above tells how to apply it.
fn is_in_readme(file: &Path, repository: &Repository) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let applies_it = |line: &str| line.contains("kubectl ") && line.split([' ', '/', '`']).any(|word| word == name);
    let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(repository.root()));
    folders
        .filter_map(|folder| repository.read(&folder.join("README.md")).ok())
        .any(|it| it.text().lines().any(applies_it))
}

/// A patch seldom repeats what these kinds cannot do without.
fn is_whole(object: &Object) -> bool {
    let has = |field| object.root().dig(&["spec", field]).is_some();
    !object.name().is_empty()
        && match object.kind() {
            "Deployment" | "StatefulSet" | "DaemonSet" => has("selector"),
            "CronJob" => has("schedule") && has("jobTemplate"),
            "HelmRelease" => has("interval") && (has("chart") || has("chartRef")),
            _ => true,
        }
}

/// `what` is a file or a folder, and `list` the kustomization that should name it.
pub fn not_listed(file: &Path, what: &str, list: &Path, files: &Files) -> Problem {
    let fault = Fault::new(&rules::UNLISTED, format!("no kustomization lists this {what}, so it is not deployed"));
    about(file, fault.help(format!("add it to {}, or remove it", files.display(list))), files)
}

/// A kustomization under a name that kustomize does not look for.
pub fn misnamed(file: &Path, repository: &Repository) -> Option<Problem> {
    let name = file.file_name()?.to_str()?;
    if !name.starts_with(['k', 'K']) || kustomization_in(file.parent()?, &repository.files).is_some() {
        return None;
    }
    nearest(name, FILE_NAMES).or((name == "kustomize.yaml").then_some(name))?;
    let source = repository.read(file).ok()?;
    source.text().lines().find(|line| line.starts_with("resources:") || line.contains("kustomize.config.k8s.io"))?;
    let fault = Fault::new(&rules::UNLISTED, "kustomize does not read a file of this name, so the folder is not built");
    Some(about(file, fault.help("rename it to kustomization.yaml"), &repository.files))
}
