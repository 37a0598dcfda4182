//! The list, git and matrix generators of an ApplicationSet.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use super::template::{self, Syntax};
use super::{glob, merge};
use crate::gitops::checkout::{self, Checkout, Standing, Tree};
use crate::gitops::deployment::Stop;
use crate::gitops::field::Field;
use crate::gitops::rules::{FAN_OUT, SPEC};
use crate::gitops::walk::MAX_DEPLOYMENTS;
use crate::repository;
use crate::syntax::selector;
use crate::yaml;

/// Argo CD takes a matrix in a matrix, and no deeper.
const MAX_MATRIX_DEPTH: usize = 2;

/// Gives parameters as maps: nested for Go templates, else of dotted names and strings.
pub struct Generators<'a> {
    syntax: Syntax,
    checkout: &'a Checkout<'a>,
    /// The paths in each source, and whether each is a folder. A matrix asks for them many times.
    listings: RefCell<FxHashMap<PathBuf, Vec<(String, bool)>>>,
}

impl<'a> Generators<'a> {
    pub fn new(syntax: Syntax, checkout: &'a Checkout<'a>) -> Self {
        Self { syntax, checkout, listings: RefCell::default() }
    }

    pub fn parameters(&self, generator: &Field<'_>) -> Result<Vec<Value>, Stop> {
        self.selected(generator, 0)
    }

    fn selected(&self, generator: &Field<'_>, depth: usize) -> Result<Vec<Value>, Stop> {
        let mut all = match generator.entries().into_iter().find(|(kind, _)| *kind != "selector") {
            Some(("list", list)) => self.list(&list)?,
            Some(("git", git)) => self.git(&git)?,
            Some(("matrix", matrix)) if depth < MAX_MATRIX_DEPTH => self.matrix(&matrix, depth)?,
            other => {
                let kind = other.map_or("empty", |(kind, _)| kind);
                return Err(Stop::gap(
                    format!("an ApplicationSet's {kind} generator is not expanded"),
                    "only list, git and matrix generators are; the folders that it deploys are checked on their own",
                ));
            }
        };
        if let Some(selector) = generator.at("selector").node {
            all.retain(|parameters| {
                let labels = flattened(parameters);
                selector::matches_with(selector, |key| labels.get(key)?.as_str())
            });
        }
        within_limit(all.len(), generator)?;
        Ok(all)
    }

    fn shaped(&self, parameters: Value) -> Value {
        if self.syntax == Syntax::Flat { flattened(&parameters) } else { parameters }
    }

    fn list(&self, list: &Field<'_>) -> Result<Vec<Value>, Stop> {
        let mut elements = Vec::new();
        for element in list.at("elements").items() {
            let entries = element.entries().into_iter();
            let mut values =
                entries.flat_map(|entry| if entry.0 == "values" { entry.1.entries() } else { vec![entry] });
            let is_text = |value: &Field<'_>| value.node.and_then(yaml::Node::as_str).is_some();
            if let Some((_, value)) = values.find(|(_, value)| self.syntax == Syntax::Flat && !is_text(value)) {
                let fault = value.fault(&SPEC, "without goTemplate, the values of a list's element must be strings");
                return Err(fault.help("put it in quotes").into());
            }
            elements.push(self.shaped(element.json()));
        }
        let text = list.at("elementsYaml");
        let more =
            yaml::parse_str(text.text()).map_err(|error| text.fault(&SPEC, format!("it is not YAML: {error}")))?;
        elements.extend(more.root().items().map(yaml::Node::to_json));
        Ok(elements)
    }

    fn matrix(&self, matrix: &Field<'_>, depth: usize) -> Result<Vec<Value>, Stop> {
        let [first, second] = &matrix.at("generators").items()[..] else {
            let fault = matrix.at("generators").fault(&SPEC, "a matrix must have exactly two generators");
            return Err(fault.help("to combine three, make one of the two a matrix").into());
        };
        let mut pairs = Vec::new();
        for outer in self.selected(first, depth + 1)? {
            // The second may use the parameters of the first, and its `values` also its own, which come later.
            let mut filled = second.json();
            for (kind, settings) in second.entries() {
                for (key, setting) in settings.entries().into_iter().filter(|(key, _)| *key != "values") {
                    filled[kind][key] = template::fill(&setting, &outer, self.syntax)?;
                }
                for (key, value) in settings.at("values").entries() {
                    let early = template::fill(&value, &outer, self.syntax.strict());
                    filled[kind]["values"][key] = early.unwrap_or_else(|_| value.json());
                }
            }
            let filled = yaml::parse_str(&filled.to_string()).map_err(|error| second.fault(&SPEC, error.message))?;
            for mut inner in self.selected(&Field { node: Some(filled.root()), ..second.clone() }, depth + 1)? {
                merge(&mut inner, outer.clone());
                pairs.push(inner);
            }
            within_limit(pairs.len(), matrix)?;
        }
        Ok(pairs)
    }

    fn git(&self, git: &Field<'_>) -> Result<Vec<Value>, Stop> {
        let tree = self.checkout.tree_at(git.at("repoURL").text(), git.at("revision").scalar())?;
        let wants_folders = !git.at("directories").items().is_empty();
        let mut all = Vec::new();
        for path in self.matching(&tree, &git.at(if wants_folders { "directories" } else { "files" }), wants_folders) {
            let (folder, file) = match wants_folders {
                true => (path.as_str(), None),
                false => path.rsplit_once('/').map_or((".", Some(&*path)), |(folder, file)| (folder, Some(file))),
            };
            let contents = if wants_folders { vec![json!({})] } else { self.contents(&tree.root.join(&path), git)? };
            for content in contents {
                let mut parameters = self.shaped(content);
                merge(&mut parameters, self.path_parameters(folder, file, git.at("pathParamPrefix").given()));
                if git.at("values").is_set() {
                    let values = template::fill(&git.at("values"), &parameters, self.syntax)?;
                    merge(&mut parameters, self.shaped(json!({"values": values})));
                }
                all.push(parameters);
            }
        }
        if all.is_empty() && matches!(tree.standing, Standing::Namesake | Standing::Possible) {
            return Err(checkout::elsewhere(&tree.name));
        }
        Ok(all)
    }

    /// Folders are matched a segment at a time. Files are matched as git does, where `*` crosses slashes.
    fn matching(&self, tree: &Tree, patterns: &Field<'_>, wants_folders: bool) -> Vec<String> {
        let compile = |is_exclusion: bool| -> Vec<GlobMatcher> {
            let patterns = patterns.items().into_iter().filter(|item| item.at("exclude").is_true() == is_exclusion);
            let patterns = patterns.map(|item| item.at("path").text().replace("**", "*"));
            patterns
                .filter_map(|it| glob(if wants_folders { &it } else { it.trim_start_matches("./") }, wants_folders))
                .collect()
        };
        let (included, excluded) = (compile(false), compile(true));
        let mut listings = self.listings.borrow_mut();
        let listing = listings.entry(tree.root.clone()).or_insert_with(|| {
            let paths = checkout::descendants(&tree.root);
            let paths = paths.map(|(path, is_folder)| (repository::relative(&path, &tree.root), is_folder));
            paths.filter(|(path, is_folder)| !is_folder || !path.split('/').any(|step| step.starts_with('.'))).collect()
        });
        let is_in = |globs: &[GlobMatcher], path: &str| globs.iter().any(|glob| glob.is_match(path));
        let paths = listing.iter().filter(|(_, is_folder)| *is_folder == wants_folders).map(|(path, _)| path);
        paths.filter(|path| is_in(&included, path) && !is_in(&excluded, path)).cloned().collect()
    }

    /// The maps in a file: one, or a list of them.
    fn contents(&self, file: &Path, git: &Field<'_>) -> Result<Vec<Value>, Stop> {
        let unusable = |cause: &dyn std::fmt::Display| {
            git.at("files").fault(&SPEC, format!("{} gives no parameters: {cause}", repository::display(file)))
        };
        let source = self.checkout.repository.read(file).map_err(|error| unusable(&error))?;
        match yaml::parse(&source).map_err(|error| unusable(&error))?.root().to_json() {
            Value::Null => Ok(vec![json!({})]),
            Value::Array(maps) if maps.iter().all(Value::is_object) => Ok(maps),
            map @ Value::Object(_) => Ok(vec![map]),
            _ => Err(unusable(&"it is neither a map nor a list of maps").into()),
        }
    }

    fn path_parameters(&self, folder: &str, file: Option<&str>, prefix: Option<&str>) -> Value {
        let segments: Vec<_> = folder.split('/').collect();
        let mut path = Map::new();
        for (key, name) in [("basename", segments.last().copied()), ("filename", file)] {
            path.extend(name.map(|name| (key.into(), name.into())));
            path.extend(name.map(|name| (format!("{key}Normalized"), template::normalize(name).into())));
        }
        let mut parameters = json!({"path": path});
        if self.syntax == Syntax::Flat {
            parameters = flattened(&parameters);
            parameters["path"] = folder.into();
            segments.iter().enumerate().for_each(|(index, &step)| parameters[format!("path[{index}]")] = step.into());
        } else {
            merge(&mut parameters, json!({"path": {"path": folder, "segments": segments}}));
        }
        self.shaped(prefix.map_or_else(|| parameters.clone(), |prefix| json!({prefix: parameters})))
    }
}

fn within_limit(count: usize, generator: &Field<'_>) -> Result<(), Stop> {
    let message = || format!("the generator gives more than the limit of {MAX_DEPLOYMENTS} Applications");
    if count > MAX_DEPLOYMENTS { Err(generator.fault(&FAN_OUT, message()).into()) } else { Ok(()) }
}

/// A map of each single value, as text, under its dotted path.
fn flattened(value: &Value) -> Value {
    fn add(flat: &mut Map<String, Value>, path: String, value: &Value) {
        let below = |key: &str| if path.is_empty() { key.into() } else { format!("{path}.{key}") };
        match value {
            Value::Object(map) => map.iter().for_each(|(key, child)| add(flat, below(key), child)),
            Value::Array(items) => {
                (0..).zip(items).for_each(|(index, item)| add(flat, below(&index.to_string()), item))
            }
            single => drop(flat.insert(path, template::print(single).into())),
        }
    }
    let mut flat = Map::new();
    add(&mut flat, String::new(), value);
    flat.into()
}
