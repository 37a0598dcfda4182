//! Visits what lies below a folder, without following links.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::gate::Repository;
use super::lookup::FileKind;

/// What a walk passes over, besides `.git`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Skip {
    Nothing,
    /// What `.gitignore` files name. No setting of the user's own counts.
    Ignored,
    IgnoredAndHidden,
}

struct Walk<'a> {
    repository: &'a Repository,
    skip: Skip,
    visit: &'a mut dyn FnMut(&Path, FileKind) -> bool,
    unreadable: Vec<PathBuf>,
}

impl Repository {
    /// Visits in order of name, and enters the folders for which `visit` returns true.
    /// Returns the folders that cannot be listed.
    pub fn walk(&self, folder: &Path, skip: Skip, mut visit: impl FnMut(&Path, FileKind) -> bool) -> Vec<PathBuf> {
        let mut walk = Walk { repository: self, skip, visit: &mut visit, unreadable: Vec::new() };
        let mut rules = Vec::new();
        if self.is_checkout() {
            let above: Vec<_> = folder.ancestors().skip(1).take_while(|above| above.starts_with(self.root())).collect();
            for above in above.into_iter().rev() {
                rules = walk.rules_in(above, &rules, |name| self.files.exists(&above.join(name)));
            }
        }
        walk.descend(folder, &rules);
        walk.unreadable
    }

    /// Whether a `.gitignore` file names a path, which need not exist.
    pub fn ignores(&self, path: &Path) -> bool {
        let folders = path.ancestors().skip(1).take_while(|above| above.starts_with(self.root()));
        let rules = folders.filter_map(|folder| self.gitignore_in(folder));
        let mut verdicts = rules.map(|rules| rules.matched_path_or_any_parents(path, false).map(drop));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// Compiling the patterns takes longer than most walks, so it is done once.
    fn gitignore_in(&self, folder: &Path) -> Option<Arc<Gitignore>> {
        let path = folder.join(".gitignore");
        let keeper = if self.files.is_overlaid(&path) { &self.files } else { self.files.on_disk() };
        let read = || Some(ignore_rules(folder, self.read_input(&path).ok()?.text()).into());
        keeper.0.gitignores.get(folder.to_owned(), read)
    }

    pub fn descendants(&self, folder: &Path, skip: Skip) -> Vec<(PathBuf, FileKind)> {
        let mut all = Vec::new();
        self.walk(folder, skip, |path, kind| {
            all.push((path.to_owned(), kind));
            true
        });
        all
    }
}

impl Walk<'_> {
    /// The `.gitignore` files that apply in a folder, the innermost first. A submodule has only its own.
    fn rules_in(&self, folder: &Path, outer: &[Arc<Gitignore>], has: impl Fn(&str) -> bool) -> Vec<Arc<Gitignore>> {
        let mut rules = Vec::new();
        if self.skip != Skip::Nothing {
            if has(".gitignore") {
                rules.extend(self.repository.gitignore_in(folder));
            }
            if !outer.is_empty() && !has(".git") {
                rules.extend_from_slice(outer);
            }
        }
        rules
    }

    fn descend(&mut self, folder: &Path, outer: &[Arc<Gitignore>]) {
        let Ok(entries) = self.repository.entries(folder) else { return self.unreadable.push(folder.to_owned()) };
        let has = |name: &str| entries.iter().any(|(path, _)| path.file_name().is_some_and(|found| found == name));
        let rules = self.rules_in(folder, outer, has);
        for (path, kind) in entries {
            let name = path.file_name().unwrap_or_default();
            let is_skipped = match rules.iter().map(|file| file.matched(&path, kind.is_dir())).find(|it| !it.is_none())
            {
                Some(pattern) => pattern.is_ignore(),
                None => self.skip == Skip::IgnoredAndHidden && name.as_encoded_bytes().starts_with(b"."),
            };
            if !is_skipped && name != ".git" && (self.visit)(&path, kind) && kind.is_dir() {
                self.descend(&path, &rules);
            }
        }
    }
}

/// Patterns in `.gitignore` syntax. As in git, a line that is no pattern matches nothing.
pub fn ignore_rules(folder: &Path, text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in text.lines() {
        builder.add_line(None, line).ok();
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
