//! Files that kustomize passes over, though they seem to be meant for it.

use std::path::Path;

use super::roots::Graph;
use crate::kustomize::{FILE_NAMES, kustomization_in};
use crate::model::{Fault, Object, Place, Problem, Subject};
use crate::repository::{self, Repository};
use crate::syntax::suggest::nearest;
use crate::tool::rules::UNLISTED;

fn about(file: &Path, fault: Fault) -> Problem {
    fault.about(Subject::Place(Place::file(repository::display(file))))
}

/// A manifest that the kustomization in its folder does not name, unless it may be a patch or is left out on purpose.
pub fn forgotten(file: &Path, graph: &Graph, repository: &Repository) -> Option<Problem> {
    let folder = file.parent()?;
    let list = kustomization_in(folder)?;
    let name = file.file_name()?.to_string_lossy();
    let is_aside = ["patch", "example", "sample", "template"].iter().any(|word| name.to_lowercase().contains(word));
    if is_aside || repository.read(&list).ok()?.text().contains(&*name) {
        return None;
    }
    let objects = Object::read_all(&repository.read(file).ok()?);
    let built: Vec<_> = graph.files_below(folder)?.filter_map(|file| repository.read(file).ok()).collect();
    let is_new = |object: &Object| {
        let [kind, name] = [("kind", object.kind()), ("name", object.name())].map(|(key, it)| format!("{key}: {it}"));
        let is_built = built.iter().any(|source| source.text().contains(&name) && source.text().contains(&kind));
        !is_built && !object.name().is_empty() && object.annotation("config.kubernetes.io/local-config").is_none()
    };
    let object = objects.first().filter(|_| objects.iter().all(is_new))?;
    let fault =
        Fault::new(&UNLISTED, format!("no kustomization lists this file, so its {} is not deployed", object.kind()));
    Some(about(file, fault.help(format!("add it to `resources` in {}, or remove it", repository::display(&list)))))
}

/// A kustomization under a name that kustomize does not look for.
pub fn misnamed(file: &Path, repository: &Repository) -> Option<Problem> {
    let name = file.file_name()?.to_str()?;
    if !name.starts_with(['k', 'K']) || kustomization_in(file.parent()?).is_some() {
        return None;
    }
    nearest(name, FILE_NAMES).or((name == "kustomize.yaml").then_some(name))?;
    let source = repository.read(file).ok()?;
    source.text().lines().find(|line| line.starts_with("resources:") || line.contains("kustomize.config.k8s.io"))?;
    let fault = Fault::new(&UNLISTED, "kustomize does not read a file of this name, so the folder is not built");
    Some(about(file, fault.help("rename it to kustomization.yaml")))
}
