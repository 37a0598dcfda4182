//! The repository as it was before a change: an overlay with the earlier form of what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::common::config::{self, Settings};
use crate::common::files::{Files, Replacement, Repository};
use crate::common::git::{Before, ChangedPath, Git};
use crate::common::model::Fatal;

/// Ignored files are taken as they are today, such as a chart's downloaded dependencies.
pub fn files(git: &Git<'_>, today: &Repository, changed: &[ChangedPath]) -> Result<Files, Fatal> {
    let mut replacements = BTreeMap::from_iter(earlier_forms(git, today.root(), changed)?);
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
    Ok(today.files.with_overlay(replacements))
}

/// git has listed `changed` in `folder`.
fn earlier_forms(git: &Git<'_>, folder: &Path, changed: &[ChangedPath]) -> Result<Vec<(PathBuf, Replacement)>, Fatal> {
    let of_one = |ChangedPath { path, before }: &ChangedPath| {
        let path = folder.join(path);
        let earlier = match before {
            Before::File(blob) => Replacement::File(git.blob(blob)?.into()),
            Before::Link(blob) => Replacement::Link(String::from_utf8_lossy(&git.blob(blob)?).as_ref().into()),
            Before::Absent => Replacement::Absent,
            Before::Submodule(commit) => match git.inside(&path).map(|git| (git.changed_paths(commit), git)) {
                Some((Ok(changed), git)) => return earlier_forms(&git, &path, &changed),
                // What uses the submodule then does not render, and is marked as not compared.
                _ => Replacement::Absent,
            },
        };
        Ok(vec![(path, earlier)])
    };
    Ok(changed.par_iter().map(of_one).collect::<Result<Vec<_>, Fatal>>()?.into_iter().flatten().collect())
}

/// Today's settings, without the paths that the earlier commit lacks.
pub fn settings(today: &Settings, files: &Files) -> Settings {
    let mut earlier = Settings { files: files.clone(), ..today.clone() };
    earlier.targets.retain(|target| target.chart.files().chain([&target.path]).all(|path| files.exists(path)));
    earlier.chart.values.retain(|values| values.file().is_none_or(|file| files.exists(file)));
    earlier.crds.retain(|place| config::is_url(place) || files.exists(place.as_ref()));
    earlier.policies.retain(|path| files.exists(path));
    earlier
}
