//! The git generator of an ApplicationSet: a set of parameters for each folder, or for each map in a file.

use std::cell::RefCell;
use std::path::PathBuf;

use globset::GlobMatcher;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use super::clusters::STAND_IN_VARIABLE;
use super::functions::normalize;
use super::parameters::{Basis, Shaper};
use super::template::{Syntax, merge};
use crate::common::downloads::Remote;
use crate::common::files;
use crate::plan::deployers::gitops::checkout::{self, Checkout, SourceMatch, Tree};
use crate::plan::deployers::gitops::draft::Followed;
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::rules::SPEC;
use crate::plan::deployers::gitops::templates;
use crate::text::syntax::glob;
use crate::text::yaml;

/// What it costs to compile a glob or to open a file.
const STEPS_PER_PATH: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    Folders,
    Files,
}

pub struct GitGenerator<'a> {
    shaper: Shaper<'a>,
    checkout: &'a Checkout<'a>,
    /// The paths in each source, and whether each is a folder. A matrix asks for them many times.
    listings: RefCell<FxHashMap<PathBuf, Vec<(String, bool)>>>,
}

impl<'a> GitGenerator<'a> {
    pub fn new(shaper: Shaper<'a>, checkout: &'a Checkout<'a>) -> Self {
        Self { shaper, checkout, listings: RefCell::default() }
    }

    pub fn parameters(&self, git: &Field<'_>) -> Followed<Vec<Value>> {
        let remote = Remote::git_of_argo(git.at("repoURL").text(), git.at("revision").scalar(), "");
        let tree = self.checkout.tree_at(&remote, first_folder(git), &git.at("revision"))?;
        let wanted = if git.at("directories").items().is_empty() { Wanted::Files } else { Wanted::Folders };
        let mut all = Vec::new();
        for path in self.matching(&tree, git, wanted)? {
            let (folder, file, contents) = match wanted {
                Wanted::Folders => (path.as_str(), None, vec![json!({})]),
                Wanted::Files => {
                    let (folder, file) = path.rsplit_once('/').unwrap_or((".", &path));
                    (folder, Some(file), self.contents(&tree, &path, git)?)
                }
            };
            for content in contents {
                let mut parameters = self.shaper.shaped(content, git)?;
                merge(&mut parameters, self.path_parameters(folder, file, git)?);
                all.push(self.shaper.with_values(parameters, Basis::Known, git)?);
            }
        }
        // The set is counted as unchecked anyway if a stand-in cluster names the repository.
        let is_of_stand_in = STAND_IN_VARIABLE.is_match(git.at("repoURL").text());
        if all.is_empty() && !is_of_stand_in && matches!(tree.matches, SourceMatch::SameName | SourceMatch::Possible) {
            return Err(checkout::elsewhere(&tree.name));
        }
        Ok(all)
    }

    /// Folders are matched a segment at a time. Files are matched as git does, where `*` crosses slashes.
    fn matching(&self, tree: &Tree, git: &Field<'_>, wanted: Wanted) -> Followed<Vec<String>> {
        let wants_folders = wanted == Wanted::Folders;
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for item in git.at(if wants_folders { "directories" } else { "files" }).items() {
            let pattern = item.at("path").text().replace("**", "*");
            templates::spend(STEPS_PER_PATH + 8 * pattern.len(), git, self.shaper.budget)?;
            let globs = if item.at("exclude").is_true() { &mut excluded } else { &mut included };
            globs.extend(if wants_folders {
                glob::by_segment(&pattern)
            } else {
                glob::across_slashes(pattern.trim_start_matches("./"))
            });
        }
        let mut listings = self.listings.borrow_mut();
        let listing = listings.entry(tree.root.clone()).or_insert_with(|| {
            let paths = self.checkout.committed(tree, &tree.root).into_iter();
            let paths = paths.map(|(path, is_folder)| (files::relative(&path, &tree.root), is_folder));
            paths.filter(|(path, is_folder)| !is_folder || !path.split('/').any(|step| step.starts_with('.'))).collect()
        });
        templates::spend(listing.len() * (included.len() + excluded.len()) / 8, git, self.shaper.budget)?;
        let is_in = |globs: &[GlobMatcher], path: &str| globs.iter().any(|glob| glob.is_match(path));
        let paths = listing.iter().filter(|(_, is_folder)| *is_folder == wants_folders).map(|(path, _)| path);
        Ok(paths.filter(|path| is_in(&included, path) && !is_in(&excluded, path)).cloned().collect())
    }

    /// The maps in a file: one, or a list of them.
    fn contents(&self, tree: &Tree, path: &str, git: &Field<'_>) -> Followed<Vec<Value>> {
        let file = &tree.root.join(path);
        let unusable = |cause: &dyn std::fmt::Display| {
            git.at("files").fault(&SPEC, format!("{} gives no parameters: {cause}", tree.files.display(file)))
        };
        let source = tree.boundary().read(file).map_err(|error| unusable(&error))?;
        templates::spend(STEPS_PER_PATH + source.text().len() / 16, git, self.shaper.budget)?;
        match yaml::parse(&source).map_err(|error| unusable(&error))?.root().to_json() {
            Value::Null => Ok(vec![json!({})]),
            Value::Array(maps) if maps.iter().all(Value::is_object) => Ok(maps),
            map @ Value::Object(_) => Ok(vec![map]),
            _ => Err(unusable(&"it is neither a map nor a list of maps").into()),
        }
    }

    fn path_parameters(&self, folder: &str, file: Option<&str>, git: &Field<'_>) -> Followed<Value> {
        let segments: Vec<_> = folder.split('/').collect();
        let mut path = Map::new();
        for (key, name) in [("basename", segments.last().copied()), ("filename", file)] {
            path.extend(name.map(|name| (key.into(), name.into())));
            path.extend(name.map(|name| (format!("{key}Normalized"), normalize(name).into())));
        }
        let mut parameters = json!({"path": path});
        if self.shaper.syntax == Syntax::Flat {
            parameters = self.shaper.flattened(&parameters, git)?;
            parameters["path"] = folder.into();
            for (index, &segment) in segments.iter().enumerate() {
                parameters[format!("path[{index}]")] = segment.into();
            }
        } else {
            merge(&mut parameters, json!({"path": {"path": folder, "segments": segments}}));
        }
        if let Some(prefix) = git.at("pathParamPrefix").given() {
            parameters = json!({prefix: parameters});
        }
        self.shaper.shaped(parameters, git)
    }
}

/// The folder above the first wildcard of its first pattern, unless that is the root.
fn first_folder<'a>(git: &Field<'a>) -> Option<&'a str> {
    let first = ["directories", "files"].iter().flat_map(|key| git.at(key).items()).next();
    let pattern = first.map_or("", |item| item.at("path").text());
    match pattern.split_once(['*', '?', '[', '{']) {
        Some((fixed, _)) => fixed.rsplit_once('/').map(|(folder, _)| folder),
        None => Some(pattern),
    }
}
