//! Loads a helmfile for one environment: its parts, its `bases`, and the helmfiles that it includes.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::fields;
use super::functions::Templates;
use super::values::may_lack_files;
use crate::common::files::{has_extension, normalize};
use crate::common::model::Gap;
use crate::plan::deployers::evaluation::{
    DEFAULT_ENVIRONMENT, Evaluated, MAX_NESTING, Merge, Stop, flag, merged, text_of,
};
use crate::text::trace::{Origin, Text, Value};

/// One helmfile with its bases, as it is in one environment.
pub struct State {
    pub file: PathBuf,
    pub spec: Value,
    pub environment: Environment,
    /// Of the `helmfiles` entry that includes it. A release must match one, unless there is none.
    pub selectors: Vec<Value>,
}

impl State {
    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }
}

/// How a helmfile is reached.
#[derive(Clone)]
struct Inclusion {
    environment: Environment,
    /// It is given values, and so need not declare the environment.
    is_given_values: bool,
    selectors: Vec<Value>,
    /// The settings that it inherits.
    inherited: Value,
    named: Origin,
    depth: usize,
}

pub struct Loader<'a> {
    templates: &'a Templates<'a>,
    /// The keys of every `environments` that was met.
    pub declared: RefCell<BTreeSet<String>>,
    /// In the order in which helmfile deploys them. A file that cannot be loaded has its reason here.
    pub states: Vec<Result<State, (PathBuf, Stop)>>,
}

impl<'a> Loader<'a> {
    pub fn load(root: &Path, environment: Text, templates: &'a Templates<'a>) -> Self {
        let mut loader = Self { templates, declared: RefCell::default(), states: Vec::new() };
        let inclusion = Inclusion {
            environment: Environment::new(environment),
            is_given_values: false,
            selectors: Vec::new(),
            inherited: Value::empty_map(),
            named: Origin::default(),
            depth: 0,
        };
        loader.visit(root, &inclusion);
        // helmfile adds a repository to helm's own list, where the other files find it too.
        let repositories = loader.states.iter().flatten().flat_map(|state| state.spec.at("repositories").items());
        let all: BTreeMap<_, _> = repositories.map(|it| (it.at("name").as_str().to_owned(), it)).collect();
        for state in loader.states.iter().flatten() {
            let own = state.spec.at("repositories").items();
            state.spec.set("repositories", Value::list(all.values().cloned().chain(own)));
        }
        loader
    }

    /// A file, or each file of a folder.
    fn visit(&mut self, path: &Path, inclusion: &Inclusion) {
        let evaluation = self.templates.evaluation;
        let mut files = vec![path.to_owned()];
        if evaluation.repository.files.is_dir(path) {
            files = ["*.y*ml", "*.y*ml.gotmpl"].iter().flat_map(|names| evaluation.matches(path, names)).collect();
            files.sort();
        }
        for file in files {
            if evaluation.is_over_limit() {
                return;
            }
            if let Err(stop) = self.visit_file(&file, inclusion) {
                self.states.push(Err((file, stop)));
            }
        }
    }

    fn visit_file(&mut self, file: &Path, inclusion: &Inclusion) -> Evaluated<()> {
        let folder = file.parent().unwrap_or(file);
        let Some((spec, environment)) = self.file(file, folder, inclusion, false)? else { return Ok(()) };
        let is_default = environment.name.as_str() == DEFAULT_ENVIRONMENT;
        let is_deployed = is_default || spec.at("environments").is_true() || inclusion.is_given_values;
        if !is_deployed {
            return Ok(());
        }
        let spec = merged(&inclusion.inherited, &spec, Merge::Append);
        let state = State { file: file.into(), spec, environment, selectors: inclusion.selectors.clone() };
        for entry in state.spec.at("helmfiles").items() {
            if let Err(stop) = self.include(&entry, &state, inclusion.depth + 1) {
                self.states.push(Err((file.into(), stop)));
            }
        }
        self.states.push(Ok(state));
        Ok(())
    }

    fn include(&mut self, entry: &Value, parent: &State, depth: usize) -> Evaluated<()> {
        let (evaluation, folder) = (self.templates.evaluation, parent.folder());
        let written = text_of(&entry.get("path").unwrap_or_else(|| entry.clone()));
        self.check_local(&written, folder)?;
        let paths = evaluation.matches(folder, written.as_str());
        if paths.is_empty() && !may_lack_files(&[&parent.spec]) {
            return Err(evaluation.missing(&folder.join(written.as_str()), &written.origin()));
        }
        let inherits = entry.at("inherits").items();
        let keeps_selectors = entry.at("selectors").is_nil() || flag(&entry.at("selectorsInherited")) == Some(true);
        let inherited = inherits.iter().map(Value::as_str).filter(|key| *key != "environments");
        let inclusion = Inclusion {
            environment: parent.environment.for_nested(entry, folder, self.templates)?,
            is_given_values: entry.at("values").is_true() || inherits.contains(&"environments".into()),
            selectors: if keeps_selectors { parent.selectors.clone() } else { entry.at("selectors").items() },
            inherited: Value::map(inherited.map(|key| (key, parent.spec.at(key)))),
            named: written.origin(),
            depth,
        };
        for path in paths {
            self.visit(&path, &inclusion);
        }
        Ok(())
    }

    fn check_local(&self, written: &Text, folder: &Path) -> Evaluated<()> {
        let evaluation = self.templates.evaluation;
        let reason = if written.as_str().contains("://") {
            "a helmfile includes a remote helmfile, which is not read"
        } else if evaluation.is_unknown_path(folder, written.as_str()) {
            "a helmfile includes a file whose name is not known"
        } else if evaluation.is_supplied_later(&folder.join(written.as_str())) {
            "a helmfile includes a file that git ignores"
        } else {
            return Ok(());
        };
        Err(Gap::new(reason, "pipe `helmfile template` to `kubevet -`").into())
    }

    /// `None` if it declares environments, but not this one. The paths in a base start at `folder` too.
    fn file(
        &self,
        file: &Path,
        folder: &Path,
        inclusion: &Inclusion,
        is_base: bool,
    ) -> Evaluated<Option<(Value, Environment)>> {
        let evaluation = self.templates.evaluation;
        if inclusion.depth > MAX_NESTING {
            return Err(evaluation.too_deep(&inclusion.named));
        }
        let text = evaluation.read(file, &inclusion.named)?;
        let (spec, mut inclusion) = (Value::empty_map(), inclusion.clone());
        for written in parts(&text) {
            let printed = self.print(&written, has_extension(file, &["gotmpl"]), folder, &inclusion)?;
            let part = self.with_bases(&printed, folder, &inclusion)?;
            // A later part replaces the lists of an earlier one.
            for (key, value) in part.entries().into_iter().filter(|(_, value)| !value.is_unset()) {
                let entries = spec.at(&key).entries().into_iter().chain(value.entries());
                spec.set(&key, if value.is_map() { Value::map(entries) } else { value });
            }
            let (declared, name) = (spec.at("environments"), inclusion.environment.name.as_str());
            self.declared.borrow_mut().extend(declared.entries().into_iter().map(|(name, _)| name));
            let is_left_out = if name == DEFAULT_ENVIRONMENT {
                // helmfile also runs without `-e`. Beside other environments, that is meant only if `default` has values.
                let has_others = declared.len() > usize::from(declared.get(name).is_some());
                has_others && inclusion.depth == 0 && !declared.dig(&[name, "values"]).is_true()
            } else {
                declared.is_true() && declared.get(name).is_none()
            };
            if is_left_out && !is_base {
                return Ok(None);
            }
            inclusion.environment = inclusion.environment.with_part(&part, folder, self.templates)?;
        }
        Ok(Some((spec, inclusion.environment)))
    }

    /// Before version 1, helmfile took every file for a template, and let a part read the values that it declares.
    fn print(&self, part: &Text, is_template: bool, folder: &Path, inclusion: &Inclusion) -> Evaluated<Text> {
        if !part.as_str().contains("{{") {
            return Ok(part.clone());
        }
        let (templates, absent_before) = (self.templates, self.templates.absent_keys.borrow().len());
        let forget_absent_keys = || templates.absent_keys.borrow_mut().truncate(absent_before);
        let mut environment = inclusion.environment.clone();
        let has_key = |key: &str| part.as_str().lines().any(|line| line.starts_with(key));
        if !is_template || (has_key("environments:") && has_key("releases:")) {
            let early = templates.render(&declarations(part), &environment.dot(), folder);
            let early = early.and_then(|printed| self.with_bases(&printed, folder, inclusion));
            if let Ok(early) = early {
                self.declared.borrow_mut().extend(early.at("environments").entries().into_iter().map(|(name, _)| name));
                environment = environment.with_part(&early, folder, templates).unwrap_or(environment);
            }
            forget_absent_keys();
        }
        let printed = templates.render(part, &environment.dot(), folder);
        let is_sound = printed.is_ok() && templates.absent_keys.borrow().len() == absent_before;
        // Since version 1, the `{{ }}` in the strings of such a file are left for its releases and their charts.
        if !is_template && !is_sound && templates.evaluation.documents(part).is_ok() {
            forget_absent_keys();
            return Ok(part.clone());
        }
        printed
    }

    fn with_bases(&self, printed: &Text, folder: &Path, inclusion: &Inclusion) -> Evaluated<Value> {
        let evaluation = self.templates.evaluation;
        let mut part = Value::empty_map();
        for document in evaluation.settings_documents(printed)? {
            fields::check_state(&document, evaluation)?;
            part = merged(&part, &document, Merge::Append);
        }
        let mut bases = Value::empty_map();
        for written in part.at("bases").items().iter().map(text_of) {
            self.check_local(&written, folder)?;
            let inner = Inclusion { named: written.origin(), depth: inclusion.depth + 1, ..inclusion.clone() };
            if let Some((base, _)) = self.file(&normalize(&folder.join(written.as_str())), folder, &inner, true)? {
                bases = merged(&bases, &base, Merge::Append);
            }
        }
        Ok(merged(&bases, &part, Merge::Append))
    }
}

/// Each part is a template of its own, which sees the values of those before it.
fn parts(text: &Text) -> Vec<Text> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, separator) in text.as_str().match_indices("\n---\n") {
        parts.push(text.part(start..at + 1));
        start = at + separator.len();
    }
    parts.push(text.part(start..text.len()));
    parts
}

/// The lines of a part that may declare values.
fn declarations(part: &Text) -> Text {
    let (mut kept, mut is_wanted) = (Text::default(), false);
    for line in part.as_str().split_inclusive('\n') {
        if line.starts_with(char::is_alphabetic) {
            is_wanted = ["environments:", "bases:", "values:"].iter().any(|key| line.starts_with(key));
        }
        if is_wanted {
            kept.append(&part.part_at(line));
        }
    }
    kept
}
