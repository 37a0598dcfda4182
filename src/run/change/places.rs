//! The edit that removes something, which is no longer written anywhere.

use std::path::PathBuf;

use crate::common::config::Settings;
use crate::common::files::{PathSet, Repository};
use crate::common::model::{Place, Target};
use crate::render::Renderer;
use crate::render::locate::main_file;

pub struct Places<'a> {
    /// The changed files, and whether each is new.
    pub files: &'a [(PathBuf, bool)],
    pub today: &'a Settings,
    pub earlier: &'a Renderer,
}

impl Places<'_> {
    /// The first changed line in the files of an earlier target, or of its owners. One that held `name` comes first.
    pub fn edit(&self, before: &Target, name: &str) -> Place {
        let mut holders = std::iter::successors(Some(before), |target| Some(&*target.owner.as_ref()?.target));
        let found = holders.find_map(|target| self.in_inputs(target, name)).or_else(|| main_file(before));
        found.unwrap_or_else(|| Place::target(before.name.clone()))
    }

    fn in_inputs(&self, before: &Target, name: &str) -> Option<Place> {
        let inputs: PathSet = self.earlier.inputs(before).iter().cloned().collect();
        let text = |repository: &Repository, path: &PathBuf| {
            repository.read(path).map(|it| it.text().to_owned()).unwrap_or_default()
        };
        let today = self.today.files.repository(before.repository.root());
        let (mut changed, mut names) = (Vec::new(), vec![name]);
        for (file, _) in self.files.iter().filter(|(file, is_new)| !is_new && inputs.touches(file)) {
            let (old, new) = (text(&before.repository, file), text(&today, file));
            // The line that listed a deleted file stands for what that file held.
            if new.is_empty() && old.contains(name) {
                names.extend(file.file_name().and_then(|it| it.to_str()));
            }
            changed.push((file, old, new));
        }
        let mut edits = Vec::new();
        for (file, old, new) in changed {
            let diff = similar::TextDiff::from_lines(&old, &new);
            for operation in diff.ops().iter().filter(|operation| operation.tag() != similar::DiffTag::Equal) {
                let mut lines = old.lines().skip(operation.old_range().start).take(operation.old_range().len());
                let holds_name = lines.any(|line| names.iter().any(|name| line.contains(name)));
                let line = (operation.new_range().start + 1).min(new.lines().count().max(1));
                // A comment cannot be put on a file that is deleted.
                edits.push((!holds_name, new.is_empty(), file, line));
            }
        }
        let (_, _, file, line) = edits.into_iter().min()?;
        Some(Place { line, ..Place::file(today.files.name(file)) })
    }
}
