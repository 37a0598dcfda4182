//! The templates of a helmfile: what they are given, and the functions that helmfile adds to Sprig's.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::secrets;
use crate::common::files::normalize;
use crate::plan::deployers::evaluation::{Evaluated, Evaluation, Stop, text_of};
use crate::text::template::{self, Defines, Host};
use crate::text::trace::{Origin, Text, Value};

const FUNCTIONS: &[&str] = &[
    "env",
    "expandenv",
    "requiredEnv",
    "getHostByName",
    "exec",
    "envExec",
    "fetchSecretValue",
    "expandSecretRefs",
    "isFile",
    "isDir",
    "readFile",
    "readDir",
    "readDirEntries",
    "toYaml",
    "fromYaml",
    "setValueAtPath",
    "get",
    "getOrNil",
    "sprigGet",
    "tpl",
    "include",
    "required",
];

/// A key that a template reads or requires, and that has no value. A sample has taken its place.
pub struct AbsentKey {
    /// From the top of what the template is given, as in `Values`, `image`, `tag`. `None` if that is not known.
    pub path: Option<Vec<String>>,
    pub key: String,
    pub siblings: Vec<String>,
    pub at: Origin,
}

/// Runs the templates of one environment.
pub struct Templates<'a> {
    pub evaluation: &'a Evaluation<'a>,
    pub absent_keys: RefCell<Vec<AbsentKey>>,
    /// The `define`s of each folder's `_*.tpl` files, with those files.
    helpers: RefCell<FxHashMap<PathBuf, Rc<Helpers>>>,
}

impl<'a> Templates<'a> {
    pub fn new(evaluation: &'a Evaluation<'a>) -> Self {
        Self { evaluation, absent_keys: RefCell::default(), helpers: RefCell::default() }
    }

    /// `folder` is where the paths of `readFile` start.
    pub fn render(&self, template: &Text, dot: &Value, folder: &Path) -> Evaluated<Text> {
        if !template.as_str().contains("{{") {
            return Ok(template.clone());
        }
        let helpers = self.helpers_in(folder)?;
        let host = Functions { templates: self, folder, at: template.origin(), stop: RefCell::default() };
        let output = self.evaluation.run(template, dot, &helpers.0, &host);
        host.stop.take().map_or(output, Err)
    }

    /// Notes that a map lacks a key, and gives a sample for it.
    pub fn absent(&self, parent: &Value, key: &str, at: &Origin) -> Value {
        if !self.evaluation.holds_sample(parent.as_str()) {
            let path = parent.path.as_ref().map(|above| [&above[..], &[key.to_owned()]].concat());
            let siblings = parent.entries().into_iter().map(|(key, _)| key).collect();
            self.absent_keys.borrow_mut().push(AbsentKey { path, key: key.into(), siblings, at: at.clone() });
        }
        self.evaluation.sample(key, at).into()
    }

    fn helpers_in(&self, folder: &Path) -> Evaluated<Rc<(Defines, Vec<PathBuf>)>> {
        if let Some(known) = self.helpers.borrow().get(folder) {
            known.1.iter().for_each(|file| self.evaluation.depends_on(file));
            return Ok(known.clone());
        }
        let (mut defines, files) = (Defines::default(), self.evaluation.matches(folder, "_*.tpl"));
        for file in &files {
            defines.add(self.evaluation.read(file, &Origin::default())?);
        }
        let helpers = Rc::new((defines, files));
        self.helpers.borrow_mut().insert(folder.into(), helpers.clone());
        Ok(helpers)
    }
}

struct Functions<'a> {
    templates: &'a Templates<'a>,
    folder: &'a Path,
    /// Stands in for the place of a call whose arguments have none.
    at: Origin,
    /// Why a function has failed.
    stop: RefCell<Option<Stop>>,
}

impl Host for Functions<'_> {
    fn functions(&self) -> &[&str] {
        FUNCTIONS
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        self.apply(name, arguments).unwrap_or_else(|stop| {
            self.stop.borrow_mut().get_or_insert(stop);
            None
        })
    }

    fn absent_key(&self, parent: &Value, key: &str, at: &Origin) -> Option<Value> {
        let evaluation = self.templates.evaluation;
        if key == "Namespace" && parent.get("Environment").is_some() {
            return Some(evaluation.optional_variable("HELMFILE_NAMESPACE", at).into());
        }
        Some(self.templates.absent(parent, key, at))
    }
}

impl Functions<'_> {
    fn apply(&self, name: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
        let evaluation = self.templates.evaluation;
        let at = arguments.iter().map(Value::whole).find(|origin| origin.written.is_some());
        let at = at.unwrap_or_else(|| self.at.clone());
        let path = |written: &Value| normalize(&self.folder.join(written.as_str()));
        let files = &evaluation.repository.files;
        let is_inside = |path: &Path| {
            evaluation.depends_on(path);
            evaluation.repository.resolve(path).is_ok()
        };
        Ok(Some(match (name, arguments) {
            ("requiredEnv", [name]) => evaluation.variable(name.as_str(), &at).into(),
            ("env", [name]) => evaluation.optional_variable(name.as_str(), &at).into(),
            ("expandenv", [text]) if !text.as_str().contains('$') => text.clone(),
            ("exec" | "envExec" | "expandenv" | "getHostByName" | "fetchSecretValue", _) => {
                evaluation.sample(name, &at).into()
            }
            ("expandSecretRefs", [values]) => secrets::without_references(values, evaluation),
            ("isFile", [file]) => (is_inside(&path(file)) && files.is_file(&path(file))).into(),
            ("isDir", [folder]) => (is_inside(&path(folder)) && files.is_dir(&path(folder))).into(),
            ("readFile", [file]) => evaluation.content(self.folder, &text_of(file), &at)?.into(),
            ("readDir" | "readDirEntries", [folder]) => self.read_folder(name, folder, &at)?,
            ("toYaml", [value]) => {
                let mut text = template::to_yaml(value);
                text.push_filler("\n");
                text.into()
            }
            ("fromYaml", [text]) => match text.as_text() {
                Some(text) => evaluation.documents(text)?.into_iter().next().unwrap_or_default(),
                None => return Ok(None),
            },
            ("setValueAtPath", [keys, value, map]) => {
                let (way, last) = keys.as_str().rsplit_once('.').unwrap_or(("", keys.as_str()));
                let Some(parent) = find(map, way).filter(Value::is_map) else { return Ok(None) };
                parent.set(last, value.clone().under(keys.whole()));
                map.clone()
            }
            ("get", [keys, map]) if keys.as_text().is_some() => {
                let step = |parent: Value, key| parent.get(key).or_else(|| self.absent_key(&parent, key, &at));
                return Ok(keys.as_str().split_terminator('.').try_fold(map.clone(), step));
            }
            ("get", [keys, fallback, map]) => find(map, keys.as_str()).unwrap_or_else(|| fallback.clone()),
            ("getOrNil", [keys, map]) => find(map, keys.as_str()).unwrap_or_default(),
            ("sprigGet", [map, key]) => map.get(key.as_str()).unwrap_or_else(|| "".into()),
            ("tpl", [text, dot]) => {
                let Some(text) = text.as_text() else { return Ok(None) };
                let _level = evaluation.budget.descend().map_err(|bound| evaluation.over_limit(bound))?;
                self.templates.render(text, dot, self.folder)?.into()
            }
            ("required", [_, value]) if value.is_nil() || *value == "".into() => {
                let path = value.path.as_ref().map(|path| path.to_vec());
                let key = path.iter().flatten().last().map_or("value", String::as_str).to_owned();
                let sample = evaluation.sample(&key, &at);
                // Without a path it is still a value that the command line may give.
                let path = path.or_else(|| Some(vec!["Values".into()]));
                self.templates.absent_keys.borrow_mut().push(AbsentKey { path, key, siblings: Vec::new(), at });
                sample.into()
            }
            ("required", [_, value]) => value.clone(),
            _ => return Ok(evaluation.call_on_samples(name, arguments, &at)),
        }))
    }

    fn read_folder(&self, function: &str, written: &Value, at: &Origin) -> Evaluated<Value> {
        let evaluation = self.templates.evaluation;
        let folder = normalize(&self.folder.join(written.as_str()));
        evaluation.depends_on(&folder);
        let entries =
            evaluation.repository.entries(&folder).map_err(|error| evaluation.unreadable(&folder, &error, at))?;
        let mut items = Vec::new();
        for (path, kind) in entries {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if function == "readDirEntries" {
                items.push(Value::map([("Name", Value::from(&*name)), ("IsDir", kind.is_dir().into())]));
            } else if !kind.is_dir() {
                items.push(Value::from(&*normalize(&Path::new(written.as_str()).join(&*name)).to_string_lossy()));
            }
        }
        Ok(Value::list(items))
    }
}

/// The value under keys such as `image.tag`.
fn find(map: &Value, keys: &str) -> Option<Value> {
    keys.split_terminator('.').try_fold(map.clone(), |parent, key| parent.get(key))
}

/// The templates that the helper files of a folder define, and those files.
type Helpers = (Defines, Vec<PathBuf>);
