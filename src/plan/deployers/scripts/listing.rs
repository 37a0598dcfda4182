//! What the folders hold, as a step sees them.

use std::path::PathBuf;

use super::machine::{Listing, Machine};
use super::workspace::join;
use crate::text::shell::pattern;

impl Machine<'_> {
    fn listing(&self, folder: &str) -> Listing {
        let read = |real: &PathBuf| {
            let entries = self.repository.entries(real).unwrap_or_default();
            let named =
                entries.iter().filter_map(|(path, kind)| Some((path.file_name()?.to_str()?, path, kind.is_dir())));
            let shown = named.filter(|(name, ..)| *name != ".git");
            shown
                .map(|(name, path, is_dir)| (name.into(), is_dir && !self.repository.ignores(&path.join("_"))))
                .collect()
        };
        let on_disk = self
            .on_disk(folder)
            .map(|real| self.disk.listings.borrow_mut().entry(real).or_insert_with_key(read).clone());
        let mut names = on_disk.unwrap_or_default();
        for (rest, file) in self.written_below(folder) {
            if file.content.is_some() {
                names.insert(rest.split('/').next().unwrap_or(rest).into(), rest.contains('/'));
            } else {
                names.remove(rest);
            }
        }
        self.budget.spend(names.len() / 2).map_or(Listing::new(), |()| names)
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        self.listing(folder).into_keys().collect()
    }

    /// Each file and folder below a folder, down to a depth, as the rest of its path.
    pub fn descendants(&self, folder: &str, depth: usize) -> Vec<String> {
        let mut all = Vec::new();
        for (name, is_entered) in self.listing(folder) {
            let inner =
                if is_entered && depth > 1 { self.descendants(&join(folder, &name), depth - 1) } else { Vec::new() };
            all.push(name.clone());
            all.extend(inner.into_iter().map(|rest| format!("{name}/{rest}")));
        }
        all
    }

    /// The words that a pattern stands for.
    pub fn glob(&mut self, shape: &str) -> Vec<String> {
        let mut words = vec![String::new()];
        for step in shape.split_inclusive('/') {
            let (name, slash) = step.split_at(step.trim_end_matches('/').len());
            if !pattern::has_wildcard(name) {
                words.iter_mut().for_each(|word| *word += &step.replace('\\', ""));
                continue;
            }
            for word in std::mem::take(&mut words) {
                let Some(folder) = self.locate(&format!("{word}."), Self::is_folder) else { continue };
                let fits = |it: &String| pattern::matches(name, it) && (name.starts_with('.') || !it.starts_with('.'));
                words.extend(self.list(&folder).into_iter().filter(fits).map(|name| format!("{word}{name}{slash}")));
            }
        }
        words.retain(|word| {
            if word.ends_with('/') { self.is_folder(&self.path(word)) } else { self.exists(&self.path(word)) }
        });
        words
    }
}
