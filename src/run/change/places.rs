//! The edit that removes something, which is no longer written anywhere.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::pair::values_files;
use crate::checks::lookup::Texts;
use crate::common::config::Settings;
use crate::common::files::PathSet;
use crate::common::model::{Place, Target, TargetId};
use crate::render::Renderer;
use crate::render::locate::main_file;
use crate::text::memo::Memo;

pub struct Places<'a> {
    /// The changed files, and whether each is new.
    pub files: &'a [(PathBuf, bool)],
    pub today: &'a Settings,
    earlier: &'a Renderer,
    /// A change may remove thousands of objects from one target.
    hunks: Memo<TargetId, Arc<Hunks<'a>>>,
}

struct Hunks<'a> {
    all: Vec<Hunk<'a>>,
    /// What each takes out.
    removed: Texts,
}

/// Lines that follow each other, and that the change edits.
struct Hunk<'a> {
    file: &'a Path,
    /// In today's file.
    line: usize,
    is_file_deleted: bool,
}

impl<'a> Places<'a> {
    pub fn new(files: &'a [(PathBuf, bool)], today: &'a Settings, earlier: &'a Renderer) -> Self {
        Self { files, today, earlier, hunks: Memo::default() }
    }

    /// The text of a changed file before the change, and now. A link has none.
    pub fn texts(&self, file: &Path) -> [String; 2] {
        [self.earlier.settings(), self.today].map(|Settings { files, .. }| {
            let source =
                if files.kind(file).is_ok_and(|it| it.is_file()) { files.only(file).read(file).ok() } else { None };
            source.map(|source| source.text().to_owned()).unwrap_or_default()
        })
    }

    /// The first changed line in the files of an earlier target, or of its owners. One that held `name` comes first.
    pub fn edit(&self, before: &Target, name: &str) -> Place {
        let mut holders = std::iter::successors(Some(before), |target| Some(&*target.owner.as_ref()?.target));
        let found = holders.find_map(|target| self.in_inputs(target, name)).or_else(|| main_file(before));
        found.unwrap_or_else(|| Place::target(before.name.clone()))
    }

    fn in_inputs(&self, before: &Target, name: &str) -> Option<Place> {
        let hunks = self.hunks.get(before.id, || self.hunks_of(before));
        // The line that listed a deleted file stands for what that file held.
        let holders = hunks.removed.with(name).map(|position| &hunks.all[position]).filter(|it| it.is_file_deleted);
        let names = holders.filter_map(|hunk| hunk.file.file_name()?.to_str()).chain([name]);
        let hunk = hunks.all.get(names.filter_map(|name| hunks.removed.with(name).next()).min().unwrap_or(0))?;
        Some(Place {
            line: hunk.line,
            approximate: hunk.is_file_deleted,
            ..Place::file(self.today.files.name(hunk.file))
        })
    }

    /// Those of deleted files come last, since a comment cannot be put on them.
    fn hunks_of(&self, before: &Target) -> Arc<Hunks<'a>> {
        let inputs: PathSet = self.earlier.inputs(before).iter().cloned().chain(values_files(before)).collect();
        let mut hunks = Vec::new();
        for (file, _) in self.files.iter().filter(|(file, is_new)| !is_new && inputs.touches(file)) {
            let [old, new] = self.texts(file);
            let (old_lines, last_line) = (Vec::from_iter(old.lines()), new.lines().count().max(1));
            let operations =
                similar::capture_diff_slices(similar::Algorithm::Myers, &old_lines, &Vec::from_iter(new.lines()));
            for operation in operations.iter().filter(|operation| operation.tag() != similar::DiffTag::Equal) {
                let line = last_line.min(operation.new_range().start + 1);
                let removed = old_lines[operation.old_range()].join("\n");
                hunks.push((Hunk { file, line, is_file_deleted: new.is_empty() }, removed));
            }
        }
        hunks.sort_by_key(|(hunk, _)| (hunk.is_file_deleted, hunk.file, hunk.line));
        let (all, removed) = hunks.into_iter().unzip();
        Arc::new(Hunks { all, removed: Texts::new(removed) })
    }
}
