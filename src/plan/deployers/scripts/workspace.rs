//! The files as a step sees them: the repository at [`ROOT`], and over it what earlier commands have written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::machine::{Machine, ROOT, Variable, Written};
use super::stream::{self, Part, Stream, Text};
use super::unknown::{Line, has_mark};
use crate::common::files::relative;
use crate::text::source::Source;
use crate::text::syntax::envsubst::is_name;

/// Where another repository is checked out.
pub const ELSEWHERE: &str = "/elsewhere";

/// The files below this folder take `NAME=value` lines for later steps.
pub const PASSED: &str = "/runner/passed";

/// A larger file is deployed only as it is.
const MAX_FILE_BYTES: u64 = 4 << 20;

pub fn join(folder: &str, word: &str) -> String {
    let mut steps = Vec::new();
    for step in (if word.starts_with(['/', '~']) { "" } else { folder }).split('/').chain(word.split('/')) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    format!("/{}", steps.join("/"))
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

/// The rest of a path that is at or below a folder: nothing, or a slash and more.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}

impl Machine<'_> {
    /// The absolute path that a word names. If the working directory is not known, the one of which most exists.
    pub fn path(&self, word: &str) -> String {
        let mut paths = self.state.shell.folders.iter().map(|folder| self.with_assumed(&join(folder, word)));
        let missing_steps = |path: &String| {
            let above = std::iter::successors(Some(path.as_str()), |it| Some(parent(it)).filter(|it| !it.is_empty()));
            let missing = above.take_while(|it| !self.exists(it)).count();
            (missing, !self.is_in_repository(path) && !self.exists(path))
        };
        let best = if self.state.shell.folders.len() > 1 { paths.min_by_key(missing_steps) } else { paths.next() };
        best.unwrap_or_default()
    }

    /// The path behind every folder that stands for another.
    pub fn unmounted(&self, path: &str) -> String {
        let mounted =
            self.state.mounts.iter().find_map(|(folder, real)| Some(format!("{real}{}", below(path, folder)?)));
        mounted.unwrap_or_else(|| path.into())
    }

    pub fn mount(&mut self, folder: &str, real: &str) {
        let real = self.unmounted(real);
        self.state.mounts.truncate(64);
        self.state.mounts.insert(0, (folder.into(), real));
    }

    pub fn is_in_repository(&self, path: &str) -> bool {
        below(&self.unmounted(path), ROOT).is_some()
    }

    /// Where a path is for the renderers. What a step writes outside the repository gets a place within it.
    pub fn real(&self, path: &str) -> PathBuf {
        let (path, root) = (self.unmounted(path), self.repository.root());
        match below(&path, ROOT) {
            Some("") => root.into(),
            Some(rest) => root.join(&rest[1..]),
            None => root.join(".outside").join(path.trim_start_matches('/')),
        }
    }

    pub fn seen_as(&self, real: &Path) -> String {
        join(ROOT, &relative(real, self.repository.root()))
    }

    pub fn written(&self, path: &str) -> Option<&Written> {
        self.state.written.get(&self.unmounted(path))
    }

    /// What was written or removed below a folder, by the rest of its path.
    pub fn written_below(&self, folder: &str) -> impl Iterator<Item = (&str, &Written)> {
        let start = self.unmounted(folder).trim_end_matches('/').to_owned() + "/";
        let later = self.state.written.range(start.clone()..);
        later.map_while(move |(path, file)| Some((path.strip_prefix(&start)?, file)))
    }

    /// A link that leads out of the repository leads nowhere.
    pub fn on_disk(&self, path: &str) -> Option<PathBuf> {
        self.budget.spend(1).ok()?;
        let resolve = || self.is_in_repository(path).then(|| self.repository.resolve(&self.real(path)).ok()).flatten();
        self.disk.paths.borrow_mut().entry(self.unmounted(path)).or_insert_with(resolve).clone()
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.written_below(path).any(|(_, file)| file.content.is_some())
            || self.on_disk(path).is_some_and(|real| self.repository.files.is_dir(&real))
    }

    pub fn exists(&self, path: &str) -> bool {
        match self.written(path) {
            Some(file) => file.content.is_some(),
            None => self.on_disk(path).is_some() || self.is_folder(path),
        }
    }

    /// A file of the repository as it is committed, unless it is large, binary or encrypted.
    pub fn source_at(&self, path: &str) -> Option<Arc<Source>> {
        let real = self.on_disk(path).filter(|real| self.repository.files.size(real) <= MAX_FILE_BYTES)?;
        // An ignored `.env` holds one person's secrets, and no pipeline has it.
        let is_settings = file_name(path).split('.').any(|part| part.starts_with("env")) && !is_yaml(path);
        if is_settings && self.repository.ignores(&real) {
            return None;
        }
        let source = self.repository.read_input(&real).ok()?;
        self.budget.spend(source.text().len() / 1024).ok()?;
        memchr::memchr(0, source.text().as_bytes()).is_none().then_some(source)
    }

    /// The content, without noting that the step depends on it.
    pub fn peek(&self, path: &str) -> Option<Stream> {
        match self.written(path) {
            Some(file) => file.content.as_deref().cloned(),
            None => self.source_at(path).map(|source| vec![Part::Text(Text::of_file(&source))]),
        }
    }

    pub fn read(&mut self, path: &str) -> Stream {
        if let Some(file) = self.written(path).cloned() {
            self.consult(&file.forks);
        }
        let is_foreign = below(&self.unmounted(path), ELSEWHERE).is_some();
        let content = self.peek(path).unwrap_or_else(|| vec![if is_foreign { Part::Foreign } else { Part::Unknown }]);
        // A manifest is an input only of what is made from it.
        let is_manifest = matches!(&content[..], [Part::Text(text)] if text.text.starts_with("apiVersion") || text.text.contains("\napiVersion"));
        if !is_manifest && self.written(path).is_none() && self.is_in_repository(path) && !has_mark(path) {
            self.reading.inputs.insert(self.real(path));
        }
        match self.toucher(path) {
            Some(line) => content.into_iter().map(|part| part.edited(&line)).collect(),
            None => content,
        }
    }

    /// The file that a word names, or standard input.
    pub fn read_word(&mut self, word: &str) -> Stream {
        if matches!(word, "-" | "/dev/stdin") {
            return self.take_input();
        }
        let path = self.locate(word, |machine, path| !machine.is_folder(path)).unwrap_or_else(|| self.path(word));
        self.read(&path)
    }

    pub fn write(&mut self, path: &str, mut content: Stream, appends: bool) {
        if below(path, PASSED).is_some() {
            return self.pass_on(path, &content);
        } else if path.starts_with("/dev/") && !path.starts_with("/dev/fd/") {
            return;
        }
        if appends && self.exists(path) {
            content.splice(..0, self.read(path));
        }
        if self
            .budget
            .spend(1 + stream::size(&content) / 1024)
            .and(self.budget.allow_size(stream::size(&content)))
            .is_ok()
        {
            self.note_written_renders(path, &content);
            self.replace(path, Some(content.into()));
        }
    }

    fn replace(&mut self, path: &str, content: Option<Rc<Stream>>) {
        let path = self.unmounted(path);
        Rc::make_mut(&mut self.state.written).insert(path, Written { content, forks: self.consulted.clone() });
    }

    pub fn remove(&mut self, path: &str) {
        self.state.mounts.retain(|(folder, _)| below(folder, path).is_none());
        if self.is_folder(path) {
            let folder = self.unmounted(path);
            Rc::make_mut(&mut self.state.written).retain(|path, _| below(path, &folder).is_none());
        } else if self.exists(path) {
            self.replace(path, None);
        }
    }

    fn pass_on(&mut self, path: &str, content: &[Part]) {
        let text = stream::exact(content);
        self.is_environment_known &= text.is_some();
        for line in text.as_deref().unwrap_or_default().lines() {
            let (name, value) = match line.split_once('=').or(line.split_once("<<")) {
                Some((name, value)) if line.contains('=') => (name, value.into()),
                Some((name, _)) => (name, self.named(name)),
                None => continue,
            };
            if is_name(&name.replace('-', "_")) {
                self.pass_value(path, name, value);
            }
        }
    }

    pub fn pass_value(&mut self, path: &str, name: &str, value: String) {
        self.unknowns.name_output(&value, name);
        let variable = Variable { values: vec![value], is_exported: true, forks: self.consulted.clone() };
        Rc::make_mut(&mut self.state.passed).insert(format!("{path}/{name}").into(), variable.into());
    }

    pub fn passed(&mut self, key: &str) -> Option<String> {
        let variable = self.state.passed.get(key)?.clone();
        self.consult(&variable.forks);
        variable.values.first().map(|value| self.with_assumed(value))
    }

    /// Sets the variables that earlier steps have written to a file.
    pub fn take_passed(&mut self, path: &str) {
        for (key, variable) in self.state.passed.clone().iter() {
            if let Some(name) = below(key, path).and_then(|rest| rest.get(1..)) {
                // A way that has not written it leaves the earlier value.
                let earlier = self.state.shell.variables.get(name).filter(|_| variable.values.is_empty());
                let values = earlier.unwrap_or(variable).values.clone();
                self.restore(name, Some(Variable { values, is_exported: true, forks: variable.forks.clone() }.into()));
            }
        }
    }

    /// Notes that the command at hand may change a file, or any file in a folder.
    pub fn touch(&mut self, path: &str) {
        let path = self.unmounted(path);
        if self.touched.len() < 256 && self.touched.iter().all(|(known, _)| *known != path) {
            self.touched.push((path, self.line.clone()));
        }
    }

    /// A command that may have changed the path or something below it.
    pub fn toucher(&self, path: &str) -> Option<Line> {
        let path = self.unmounted(path);
        let overlaps = |touched: &str| below(&path, touched).or(below(touched, &path)).is_some();
        self.touched.iter().find(|(touched, _)| overlaps(touched)).map(|(_, line)| line.clone())
    }

    /// The files below a folder that steps have written, for a renderer. The second is a command that wrote one whose
    /// content is not known.
    pub fn prepared_below(&mut self, folder: &str) -> (BTreeMap<PathBuf, Text>, Option<Line>) {
        let (mut prepared, mut unknown) = (BTreeMap::new(), None);
        let files: Vec<_> = self.written_below(folder).map(|(rest, file)| (join(folder, rest), file.clone())).collect();
        for (path, Written { content, forks }) in files {
            let Some(content) = content.filter(|_| !has_mark(&path)) else { continue };
            self.consult(&forks);
            let text = stream::joined(&content).unwrap_or_else(|| {
                unknown = unknown.take().or(is_yaml(&path).then(|| self.line.clone()));
                self.source_at(&path).map(|source| Text::of_file(&source)).unwrap_or_default()
            });
            prepared.insert(self.real(&path), text);
        }
        (prepared, unknown)
    }
}
