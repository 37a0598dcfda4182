//! The files that a setting names. Each one that is looked for becomes an input of the deployment.

use std::path::{Path, PathBuf};

use regex::Regex;

use super::{Evaluated, Evaluation};
use crate::common::files::{normalize, relative};
use crate::text::syntax::glob;
use crate::text::trace::{Layer, Origin, Text};

/// What opening a file costs, besides its bytes.
const STEPS_PER_FILE: usize = 500;

/// Whether not even the file's keys can be read.
pub fn is_encrypted(file: &Text) -> bool {
    const STARTS: [&str; 4] = ["\0GITCRYPT", "$ANSIBLE_VAULT", "-----BEGIN PGP MESSAGE", "-----BEGIN AGE ENCRYPTED"];
    STARTS.iter().any(|start| file.as_str().starts_with(start))
}

impl Evaluation<'_> {
    pub fn depends_on(&self, path: &Path) {
        self.inputs.borrow_mut().push(normalize(path));
    }

    /// `named` is where its name is written.
    pub fn read(&self, file: &Path, named: &Origin) -> Evaluated<Text> {
        self.depends_on(file);
        let source = self.repository.read_input(file).map_err(|error| self.unreadable(file, &error, named))?;
        self.spend(STEPS_PER_FILE)?;
        self.budget.spend_bytes(source.text().len()).map_err(|bound| self.over_limit(bound))?;
        Ok(Text::of_source(&source, Layer::Override))
    }

    /// The exact text of a file, or a sample if that cannot be known.
    pub fn content(&self, folder: &Path, written: &Text, named: &Origin) -> Evaluated<Text> {
        let file = normalize(&folder.join(written.as_str()));
        if self.is_unknown_path(folder, written.as_str()) || self.is_supplied_later(&file) {
            return Ok(self.sample("file", named));
        }
        let text = self.read(&file, named)?;
        if is_encrypted(&text) {
            return Ok(self.sample("file", named));
        }
        // Reading adds a last line feed.
        let last = self.repository.open(&file).and_then(|mut file| {
            let mut byte = [0];
            file.seek(std::io::SeekFrom::End(-1))?;
            file.read_exact(&mut byte).map(|()| byte[0])
        });
        Ok(if last.is_ok_and(|byte| byte == b'\n') { text } else { text.part(0..text.len() - 1) })
    }

    /// What exists at a path or matches it as a glob of Go, in order of name.
    pub fn matches(&self, folder: &Path, written: &str) -> Vec<PathBuf> {
        let whole = normalize(&folder.join(written));
        let Some(first) = written.find(['*', '?', '[']).filter(|_| !self.repository.files.exists(&whole)) else {
            self.depends_on(&whole);
            return Vec::from_iter(self.repository.files.exists(&whole).then_some(whole));
        };
        let (fixed, rest) = written.split_at(written[..first].rfind('/').map_or(0, |slash| slash + 1));
        let mut found = vec![normalize(&folder.join(fixed))];
        for step in rest.split('/').filter(|step| !step.is_empty()) {
            let Some(pattern) = glob::across_slashes(&step.replace('{', "\\{").replace('}', "\\}")) else {
                return Vec::new();
            };
            let mut entries: Vec<_> = found.iter().flat_map(|it| self.repository.entries(it)).flatten().collect();
            if self.spend(STEPS_PER_FILE + 10 * entries.len()).is_err() {
                return Vec::new();
            }
            entries.retain(|(path, _)| path.file_name().is_some_and(|name| pattern.is_match(name)));
            found = entries.into_iter().map(|(path, _)| path).collect();
        }
        found.iter().for_each(|path| self.depends_on(path));
        found
    }

    /// Whether a path is absent, and meant to be: git ignores it, or it is in a home folder or another machine's.
    pub fn is_supplied_later(&self, path: &Path) -> bool {
        let path = normalize(path);
        if !path.starts_with(self.repository.root()) || path.iter().any(|step| step == "~") {
            return true;
        }
        !self.repository.files.exists(&path) && self.repository.ignores(&path)
    }

    /// Whether a path holds a sample. If that is a variable's, each file that fits offers a value for the variable.
    pub fn is_unknown_path(&self, folder: &Path, written: &str) -> bool {
        let Some(sample) = self.sample_in(written) else { return false };
        let glob = written.replace(&sample.word, "*");
        let is_only_the_variable = glob.split('.').next().is_some_and(|start| start == "*");
        if let Some(variable) = sample.variable.filter(|_| !is_only_the_variable && !self.holds_sample(&glob)) {
            let whole = regex::escape(&relative(&normalize(&folder.join(written)), folder));
            let pattern = whole.replace(&regex::escape(&sample.word), r"([\w-]+)").replace(r"\*", "[^/]*");
            let (pattern, inputs) = (Regex::new(&format!("^{pattern}$")), self.inputs.borrow().len());
            for file in self.matches(folder, &glob) {
                let name = relative(&file, folder);
                if let Some(found) = pattern.as_ref().ok().and_then(|pattern| pattern.captures(&name)?.get(1)) {
                    self.choices.borrow_mut().guess(&variable, found.as_str(), file);
                }
            }
            self.inputs.borrow_mut().truncate(inputs);
        }
        true
    }
}
