//! The list, git and matrix generators of an ApplicationSet.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use super::directory::{glob, segment_glob};
use super::template::{self, Filler, Syntax, merge};
use crate::budget::{Budget, Exceeded};
use crate::gitops::checkout::{self, Checkout, SourceMatch, Tree};
use crate::gitops::draft::{Followed, NotFollowed};
use crate::gitops::field::Field;
use crate::gitops::rules::{FAN_OUT, MAX_DEPLOYMENTS, SPEC};
use crate::kubernetes::selector;
use crate::repository::{self, Skip};
use crate::template::MissingKey;
use crate::yaml;

/// Argo CD takes a matrix in a matrix, and no deeper.
const MAX_MATRIX_DEPTH: usize = 2;

/// What it costs to compile a glob or to open a file.
const STEPS_PER_PATH: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    Folders,
    Files,
}

/// Gives parameters as maps: nested for Go templates, else of dotted names and strings.
pub struct Generators<'a> {
    syntax: Syntax,
    checkout: &'a Checkout<'a>,
    budget: &'a Budget,
    /// The paths in each source, and whether each is a folder. A matrix asks for them many times.
    listings: RefCell<FxHashMap<PathBuf, Vec<(String, bool)>>>,
}

impl<'a> Generators<'a> {
    pub fn new(syntax: Syntax, checkout: &'a Checkout<'a>, budget: &'a Budget) -> Self {
        Self { syntax, checkout, budget, listings: RefCell::default() }
    }

    pub fn parameters(&self, generator: &Field<'_>) -> Followed<Vec<Value>> {
        self.selected(generator, 0)
    }

    fn selected(&self, generator: &Field<'_>, depth: usize) -> Followed<Vec<Value>> {
        let mut all = match generator.entries().into_iter().find(|(kind, _)| *kind != "selector") {
            Some(("list", list)) => self.list(&list)?,
            Some(("git", git)) => self.git(&git)?,
            Some(("matrix", matrix)) if depth < MAX_MATRIX_DEPTH => self.matrix(&matrix, depth)?,
            other => {
                let kind = other.map_or("empty", |(kind, _)| kind);
                return Err(NotFollowed::gap(
                    format!("an ApplicationSet's {kind} generator is not expanded"),
                    "only list, git and matrix generators are; the folders that it deploys are checked on their own",
                ));
            }
        };
        if let Some(selector) = generator.at("selector").node {
            let selector_steps = selector.written().len() / 8;
            template::spend(all.len() * selector_steps, generator, self.budget)?;
            let mut chosen = Vec::new();
            for parameters in all {
                let labels = self.flattened(&parameters, generator)?;
                if selector::matches_with(selector, |key| labels.get(key)?.as_str()) {
                    chosen.push(parameters);
                }
            }
            all = chosen;
        }
        within_limit(all.len(), generator)?;
        Ok(all)
    }

    /// Parameters in the form that the set's syntax reads, paid for.
    fn shaped(&self, parameters: Value, generator: &Field<'_>) -> Followed<Value> {
        match self.syntax {
            Syntax::Flat => self.flattened(&parameters, generator),
            Syntax::Go(_) => template::paid_for(parameters, generator, self.budget),
        }
    }

    /// A map of each single value, as text, under its dotted path.
    fn flattened(&self, parameters: &Value, generator: &Field<'_>) -> Followed<Value> {
        let mut flat = Map::new();
        flatten(String::new(), parameters, &mut flat, self.budget)
            .map_err(|bound| template::over_budget(generator, bound))?;
        Ok(flat.into())
    }

    fn list(&self, list: &Field<'_>) -> Followed<Vec<Value>> {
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
            elements.push(self.shaped(element.json(), list)?);
        }
        let text = list.at("elementsYaml");
        let more =
            yaml::parse_str(text.text()).map_err(|error| text.fault(&SPEC, format!("it is not YAML: {error}")))?;
        for element in more.root().items() {
            elements.push(template::paid_for(element.to_json(), &text, self.budget)?);
        }
        Ok(elements)
    }

    fn matrix(&self, matrix: &Field<'_>, depth: usize) -> Followed<Vec<Value>> {
        let [first, second] = &matrix.at("generators").items()[..] else {
            let fault = matrix.at("generators").fault(&SPEC, "a matrix must have exactly two generators");
            return Err(fault.help("to combine three, make one of the two a matrix").into());
        };
        let mut pairs = Vec::new();
        for outer in self.selected(first, depth + 1)? {
            // The second may use the parameters of the first, and its `values` also its own, which come later.
            let mut filled = template::paid_for(second.json(), second, self.budget)?;
            let filler = Filler::new(&outer, self.syntax, self.budget);
            let strict = if self.syntax == Syntax::Flat { Syntax::Flat } else { Syntax::Go(MissingKey::Error) };
            let strict_filler = Filler::new(&outer, strict, self.budget);
            for (kind, settings) in second.entries() {
                for (key, setting) in settings.entries().into_iter().filter(|(key, _)| *key != "values") {
                    filled[kind][key] = filler.fill(&setting)?;
                }
                for (key, value) in settings.at("values").entries() {
                    filled[kind]["values"][key] = strict_filler.fill(&value).unwrap_or_else(|_| value.json());
                }
            }
            let filled = template::paid_for(filled, second, self.budget)?;
            let filled = yaml::parse_str(&filled.to_string()).map_err(|error| second.fault(&SPEC, error.message))?;
            for mut inner in self.selected(&Field { node: Some(filled.root()), ..second.clone() }, depth + 1)? {
                merge(&mut inner, template::paid_for(outer.clone(), matrix, self.budget)?);
                pairs.push(inner);
            }
            within_limit(pairs.len(), matrix)?;
        }
        Ok(pairs)
    }

    fn git(&self, git: &Field<'_>) -> Followed<Vec<Value>> {
        let tree = self.checkout.tree_at(git.at("repoURL").text(), git.at("revision").scalar())?;
        let wanted = if git.at("directories").items().is_empty() { Wanted::Files } else { Wanted::Folders };
        let mut all = Vec::new();
        for path in self.matching(&tree, git, wanted)? {
            let (folder, file, contents) = match wanted {
                Wanted::Folders => (path.as_str(), None, vec![json!({})]),
                Wanted::Files => {
                    let (folder, file) = path.rsplit_once('/').unwrap_or((".", &path));
                    (folder, Some(file), self.contents(&tree.root.join(&path), git)?)
                }
            };
            for content in contents {
                let mut parameters = self.shaped(content, git)?;
                merge(&mut parameters, self.path_parameters(folder, file, git)?);
                if git.at("values").is_set() {
                    let values = Filler::new(&parameters, self.syntax, self.budget).fill(&git.at("values"))?;
                    merge(&mut parameters, self.shaped(json!({"values": values}), git)?);
                }
                all.push(parameters);
            }
        }
        if all.is_empty() && matches!(tree.matches, SourceMatch::SameName | SourceMatch::Possible) {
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
            template::spend(STEPS_PER_PATH + 8 * pattern.len(), git, self.budget)?;
            let globs = if item.at("exclude").is_true() { &mut excluded } else { &mut included };
            globs.extend(if wants_folders { segment_glob(&pattern) } else { glob(pattern.trim_start_matches("./")) });
        }
        let mut listings = self.listings.borrow_mut();
        let listing = listings.entry(tree.root.clone()).or_insert_with(|| {
            let paths = tree.files().descendants(&tree.root, Skip::Ignored).into_iter();
            let paths = paths.map(|(path, kind)| (repository::relative(&path, &tree.root), kind.is_dir()));
            paths.filter(|(path, is_folder)| !is_folder || !path.split('/').any(|step| step.starts_with('.'))).collect()
        });
        template::spend(listing.len() * (included.len() + excluded.len()) / 8, git, self.budget)?;
        let is_in = |globs: &[GlobMatcher], path: &str| globs.iter().any(|glob| glob.is_match(path));
        let paths = listing.iter().filter(|(_, is_folder)| *is_folder == wants_folders).map(|(path, _)| path);
        Ok(paths.filter(|path| is_in(&included, path) && !is_in(&excluded, path)).cloned().collect())
    }

    /// The maps in a file: one, or a list of them.
    fn contents(&self, file: &Path, git: &Field<'_>) -> Followed<Vec<Value>> {
        let unusable = |cause: &dyn std::fmt::Display| {
            git.at("files").fault(&SPEC, format!("{} gives no parameters: {cause}", repository::display(file)))
        };
        let source = self.checkout.repository.read(file).map_err(|error| unusable(&error))?;
        template::spend(STEPS_PER_PATH + source.text().len() / 16, git, self.budget)?;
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
            path.extend(name.map(|name| (format!("{key}Normalized"), template::normalize(name).into())));
        }
        let mut parameters = json!({"path": path});
        if self.syntax == Syntax::Flat {
            parameters = self.flattened(&parameters, git)?;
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
        self.shaped(parameters, git)
    }
}

pub fn within_limit(count: usize, generator: &Field<'_>) -> Followed<()> {
    let message = || format!("the ApplicationSet gives more than the limit of {MAX_DEPLOYMENTS} Applications");
    if count > MAX_DEPLOYMENTS { Err(generator.fault(&FAN_OUT, message()).into()) } else { Ok(()) }
}

fn flatten(path: String, value: &Value, flat: &mut Map<String, Value>, budget: &Budget) -> Result<(), Exceeded> {
    budget.spend(4 + (path.len() + value.as_str().map_or(0, str::len)) / 8)?;
    let below = |key: &str| if path.is_empty() { key.into() } else { format!("{path}.{key}") };
    let text = match value {
        Value::Object(map) => return map.iter().try_for_each(|(key, child)| flatten(below(key), child, flat, budget)),
        Value::Array(items) => {
            return (0..).zip(items).try_for_each(|(at, item)| flatten(below(&at.to_string()), item, flat, budget));
        }
        Value::Null => "<nil>".into(),
        Value::String(text) => text.clone(),
        single => single.to_string(),
    };
    flat.insert(path, text.into());
    Ok(())
}
