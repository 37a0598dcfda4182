//! What has changed since a commit: the targets that it reaches, and what it does to their objects.

mod compare;
mod objects;
mod paths;
mod snapshot;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

pub use compare::{Comparison, Edit, ObjectChange};

use crate::config::Settings;
use crate::git::Git;
use crate::model::{Fatal, Recipe, ScopeKey, Target};
use crate::render::Renderer;
use crate::repository;
use crate::{discover, gitops};
use paths::PathSet;
use snapshot::Snapshot;

/// A target that the change reaches: one side is missing if the change adds or deletes it.
pub struct Pair {
    pub before: Option<Arc<Target>>,
    pub after: Option<Arc<Target>>,
    /// As today's targets name it.
    pub scope: ScopeKey,
}

impl Pair {
    pub fn is_one_sided(&self) -> bool {
        self.before.is_none() || self.after.is_none()
    }

    pub fn target(&self) -> &Arc<Target> {
        self.after.as_ref().or(self.before.as_ref()).expect("a pair has a side")
    }
}

pub struct Change {
    pub pairs: Vec<Pair>,
    /// The settings that the earlier targets are rendered with.
    pub earlier_settings: Settings,
    /// Holds the files of the earlier targets.
    _snapshot: Option<Snapshot>,
}

impl Change {
    /// `targets` is all that `paths` holds today.
    pub fn since(
        reference: &str,
        paths: &[PathBuf],
        targets: &[Arc<Target>],
        renderer: &Renderer<'_>,
    ) -> Result<Self, Fatal> {
        let settings = renderer.settings();
        let root = only_root(paths, targets)?;
        let git = Git::new(&root, settings)?;
        let changed = git.changed_paths(&git.fork_point(reference)?)?;
        if changed.is_empty() {
            return Ok(Self { pairs: Vec::new(), earlier_settings: settings.clone(), _snapshot: None });
        }
        let inputs: Vec<_> = targets.par_iter().map(|target| renderer.inputs(target)).collect();
        let snapshot = Snapshot::take(&git, &root, &changed, &inputs.iter().flatten().cloned().collect())?;
        let earlier_settings = snapshot.settings(settings);
        let earlier = earlier_targets(paths, &snapshot, &earlier_settings)?;
        let mut earlier: BTreeMap<_, _> = earlier.into_iter().map(|target| (target.name.clone(), target)).collect();

        let changed: PathSet = changed.iter().map(|change| root.join(&change.path)).collect();
        let reaches_all = shared_inputs(settings).any(|path| changed.touches(&path));
        let mut pairs = Vec::new();
        for (target, inputs) in targets.iter().zip(&inputs) {
            let before = earlier.remove(&target.name);
            // Another file can change how a target is built, or make a base a root, without being its input.
            let is_built_alike = |before: &Target| outline(before, snapshot.root()) == outline(target, &root);
            if reaches_all
                || inputs.iter().any(|input| changed.touches(input))
                || !before.as_deref().is_some_and(is_built_alike)
            {
                pairs.push(Pair { before, after: Some(target.clone()), scope: target.scope.clone() });
            }
        }
        for deleted in earlier.into_values() {
            let scope = match &deleted.scope {
                ScopeKey::Folder(folder) => {
                    ScopeKey::Folder(root.join(folder.strip_prefix(snapshot.root()).unwrap_or(folder)))
                }
                scope => scope.clone(),
            };
            pairs.push(Pair { before: Some(deleted), after: None, scope });
        }
        Ok(Self { pairs, earlier_settings, _snapshot: Some(snapshot) })
    }
}

fn only_root(paths: &[PathBuf], targets: &[Arc<Target>]) -> Result<PathBuf, Fatal> {
    if targets.iter().any(|target| matches!(target.recipe, Recipe::Stdin)) {
        return Err(Fatal("standard input has no earlier commit to be compared with".into()));
    }
    let Some(first) = targets.first() else {
        let folder = paths.first().and_then(|path| dunce::canonicalize(path).ok()).unwrap_or_default();
        return Ok(repository::Repository::around(&folder).root().into());
    };
    if targets.iter().any(|target| target.repository != first.repository) {
        return Err(Fatal("the paths lie in several repositories; compare one at a time".into()));
    }
    Ok(first.repository.root().into())
}

fn earlier_targets(paths: &[PathBuf], snapshot: &Snapshot, settings: &Settings) -> Result<Vec<Arc<Target>>, Fatal> {
    let paths = paths.iter().filter_map(|path| dunce::canonicalize(path).ok());
    let paths: Vec<_> = paths.map(|path| snapshot.counterpart(&path)).filter(|path| path.exists()).collect();
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    gitops::plan(discover::discover(&paths, settings)?, &Renderer::new(settings), settings)
}

/// What every target is checked with.
fn shared_inputs(settings: &Settings) -> impl Iterator<Item = PathBuf> {
    // Of a template, the folder before its first variable.
    let folder = |template: &String| match template.split_once("{{") {
        Some((start, _)) => Path::new(&format!("{start}_")).parent().map(PathBuf::from),
        None => Some(template.into()),
    };
    let schemas = settings.crds.iter().chain(&settings.schema_locations).filter_map(folder);
    let all = schemas.chain(settings.policies.iter().chain(&settings.file).cloned());
    all.filter_map(|path| dunce::canonicalize(&path).or_else(|_| std::path::absolute(&path)).ok())
}

/// All that planning decided about a target, without the place of its repository.
fn outline(target: &Target, root: &Path) -> String {
    let Target { recipe, scope, substitution, planned, owner, rendered, .. } = target;
    let owner = owner.as_ref().map(|owner| owner.object.root());
    let problems = rendered.get().into_iter().flat_map(|bundle| &bundle.problems);
    let problems: Vec<_> = problems.map(|problem| &problem.fault.message).collect();
    let root = format!("{root:?}");
    format!("{recipe:?} {scope:?} {substitution:?} {planned:?} {owner:?} {problems:?}")
        .replace(root.trim_matches('"'), "")
}
