//! The repository as it was before a change: an overlay with the earlier form of what has changed, and its own settings.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::common::config::{self, Settings};
use crate::common::files::{Files, Replacement, Repository};
use crate::common::git::{Before, ChangedPath, Git};
use crate::common::model::Fatal;
use crate::run::request::{Checks, Inputs};
use crate::run::settings::{self, Setup};

/// The earlier form of each file in `folder` that is not what it was at `commit`.
pub fn forms(
    git: &Git<'_>,
    commit: &str,
    folder: &Path,
    today: &Repository,
) -> Result<Vec<(PathBuf, Replacement)>, Fatal> {
    let of_one = |ChangedPath { path: name, before }: &ChangedPath| {
        let path = folder.join(name);
        let earlier = match before {
            Before::File(blob) => match git.checked_out(commit, name, blob)? {
                content if has_content(&path, &content, today) => return Ok(Vec::new()),
                content => Replacement::File(content.into()),
            },
            Before::Link(blob) => Replacement::Link(git.link(blob)?),
            Before::Absent => Replacement::Absent,
            Before::Submodule(commit) => match git.inside(&path).map(|git| forms(&git, commit, &path, today)) {
                Some(Ok(forms)) => return Ok(forms),
                // What uses the submodule then does not render, and is marked as not compared.
                _ => Replacement::Absent,
            },
        };
        Ok(vec![(path, earlier)])
    };
    let all = git.changed_paths(commit)?.par_iter().map(of_one).collect::<Result<Vec<_>, Fatal>>()?;
    Ok(all.into_iter().flatten().collect())
}

fn has_content(path: &Path, content: &[u8], today: &Repository) -> bool {
    let mut now = Vec::new();
    today.files.kind(path).is_ok_and(|kind| kind.is_file())
        && today.files.size(path) == content.len() as u64
        && today.open(path).and_then(|mut file| file.read_to_end(&mut now)).is_ok()
        && now == content
}

/// Ignored files are taken as they are today, such as a chart's downloaded dependencies.
pub fn files(forms: Vec<(PathBuf, Replacement)>, today: &Repository) -> Files {
    let mut replacements = BTreeMap::from_iter(forms);
    let folders_above = |path: &PathBuf| {
        let folders = path.ancestors().skip(1).take_while(|folder| *folder != today.root());
        folders.map(PathBuf::from).collect::<Vec<_>>()
    };
    let (mut had_files, mut may_be_new) = (BTreeSet::new(), BTreeSet::new());
    for (path, replacement) in &replacements {
        let folders = if matches!(replacement, Replacement::Absent) { &mut may_be_new } else { &mut had_files };
        folders.extend(folders_above(path));
    }
    // A folder is new if all that it holds is new, so the inner folders come first.
    for folder in Vec::from_iter(may_be_new.difference(&had_files)).into_iter().rev() {
        if today.entries(folder).unwrap_or_default().iter().all(|(path, _)| replacements.contains_key(path)) {
            replacements.entry(folder.clone()).or_insert(Replacement::Absent);
        }
    }
    today.files.with_overlay(replacements)
}

/// What the same command would have loaded at the earlier commit, without the flags that name what the change adds.
/// Of several Kubernetes versions, its `settings` are for today's one if it had that.
pub fn setup(inputs: &Inputs, checks: &Checks, today: &Settings, files: &Files) -> Result<Setup, Fatal> {
    let (mut inputs, mut checks) = (inputs.clone(), checks.clone());
    let is_added = |path: &Path| !files.exists(path) && files.on_disk().exists(path);
    for paths in [&mut inputs.paths, &mut inputs.values, &mut checks.policies] {
        paths.retain(|path| !is_added(path));
    }
    for path in [&mut inputs.config, &mut inputs.cluster, &mut checks.baseline] {
        path.take_if(|path| is_added(path));
    }
    for places in [&mut checks.schemas.crds, &mut checks.schemas.catalog] {
        places.retain(|place| !is_added(place.as_ref()));
    }
    let base = Settings { files: files.clone(), cache_folder: today.cache_folder.clone(), ..Settings::default() };
    let mut setup = settings::load(&inputs, &checks, &base)?;
    if let Some(same) = setup.other_versions.iter().position(|it| it.kubernetes_minor == today.kubernetes_minor) {
        setup.settings = setup.other_versions.swap_remove(same);
    }
    setup.settings.network = today.network.clone();
    setup.settings.baseline = setup.baseline(&checks)?;
    Ok(setup)
}

/// For an earlier commit whose own settings cannot be used: today's, without the paths that it lacks.
pub fn substitute_settings(today: &Settings, files: &Files) -> Settings {
    let mut earlier = Settings { files: files.clone(), ..today.clone() };
    earlier.targets.retain(|target| target.chart.files().chain([&target.path]).all(|path| files.exists(path)));
    earlier.chart.values.retain(|values| values.file().is_none_or(|file| files.exists(file)));
    earlier.crds.retain(|place| config::is_url(place) || files.exists(place.as_ref()));
    earlier
}
