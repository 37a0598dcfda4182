//! The `targets` of `kubevet.yaml`, with their globs expanded.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::content::{Content, Target};
use crate::common::config::{ChartOptions, DeclaredTarget};
use crate::common::files::{self, Repository, Skip, normalize};
use crate::common::model::{Doubt, Doubts, Unknown, Values, sample_word};
use crate::text::path::FieldPath;
use crate::text::syntax::glob;

/// Two globs in one entry multiply.
const MAX_TARGETS_OF_AN_ENTRY: usize = 1000;

/// The field at fault, and what is wrong with it.
type Complaint = (FieldPath, String);

pub fn declared(content: &Content, folder: &Path, repository: &Repository) -> Result<Vec<DeclaredTarget>, Complaint> {
    let (mut all, mut names) = (Vec::new(), BTreeSet::new());
    for (index, target) in content.targets.iter().enumerate() {
        let field = FieldPath::of(&["targets"]).index(index);
        if let Some(name) = target.name.as_ref().filter(|name| !names.insert(*name)) {
            return Err((field.key("name"), format!("two targets are named `{name}`")));
        }
        all.extend(expand(target, &field, folder, repository)?);
    }
    Ok(all)
}

fn expand(
    target: &Target,
    field: &FieldPath,
    folder: &Path,
    repository: &Repository,
) -> Result<Vec<DeclaredTarget>, Complaint> {
    let at = |key: &str| field.clone().key(key);
    let resolve = |path: &Path, field: FieldPath| {
        let real = repository.resolve(&folder.join(path));
        real.map_err(|error| (field, format!("cannot read {}: {error}", path.display())))
    };
    let path = resolve(&target.path, at("path"))?;

    // Each with its values, and the names of the files among them that a glob chose.
    let mut variants = vec![(Vec::new(), Vec::new())];
    for (index, written) in target.values.iter().enumerate() {
        let field = at("values").index(index);
        if !is_glob(written) || repository.files.exists(&folder.join(written)) {
            let file = resolve(written, field)?;
            variants.iter_mut().for_each(|(values, _)| values.push(Values::File(file.clone())));
            continue;
        }
        let files = matching(written, folder, repository).map_err(|message| (field.clone(), message))?;
        if variants.len() * files.len() > MAX_TARGETS_OF_AN_ENTRY {
            return Err((field, format!("the globs give more than the limit of {MAX_TARGETS_OF_AN_ENTRY} targets")));
        }
        for (values, names) in std::mem::take(&mut variants) {
            for file in &files {
                let (mut values, mut names) = (values.clone(), names.clone());
                values.push(Values::File(resolve(file, field.clone())?));
                names.push(files::relative(file, if file.starts_with(&path) { &path } else { folder }));
                variants.push((values, names));
            }
        }
    }
    for (key, assignments, as_string) in [("set", &target.set, false), ("setString", &target.set_string, true)] {
        for (index, assignment) in assignments.iter().enumerate() {
            if !assignment.contains('=') {
                return Err((at(key).index(index), "write it as KEY=VALUE".into()));
            }
            variants.iter_mut().for_each(|(values, _)| values.push(Values::set(assignment.clone(), as_string)));
        }
    }
    let mut doubts = Doubts::default();
    for key in &target.unknown_values {
        let word = sample_word(key);
        variants.iter_mut().for_each(|(values, _)| values.push(Values::set(format!("{key}={word}"), true)));
        doubts.add(Doubt::of_value(Unknown::Sample(word), key));
    }
    let declare = |(values, names): (Vec<Values>, Vec<String>)| {
        let variant = if names.is_empty() { None } else { Some(names.join(",")) };
        let chart =
            ChartOptions { values, release_name: target.release_name.clone(), namespace: target.namespace.clone() };
        DeclaredTarget { name: target.name.clone(), variant, path: path.clone(), chart, doubts: doubts.clone() }
    };
    Ok(variants.into_iter().map(declare).collect())
}

fn is_glob(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '[', '{'])
}

/// In order of name.
fn matching(pattern: &Path, folder: &Path, repository: &Repository) -> Result<Vec<PathBuf>, String> {
    let fixed: PathBuf = pattern.iter().take_while(|step| !is_glob(step.as_ref())).collect();
    let rest: Vec<_> = pattern.iter().skip(fixed.iter().count()).map(|step| step.to_string_lossy()).collect();
    let glob = glob::by_segment(&rest.join("/")).ok_or_else(|| format!("{} is not a valid glob", pattern.display()))?;
    let start = normalize(&folder.join(fixed));
    let below = repository.descendants(&start, Skip::Nothing).into_iter().map(|(path, _)| path);
    let files: Vec<_> =
        below.filter(|path| glob.is_match(files::relative(path, &start)) && repository.files.is_file(path)).collect();
    if files.is_empty() { Err(format!("no file matches {}", pattern.display())) } else { Ok(files) }
}
