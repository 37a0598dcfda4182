//! Replays `kustomize build`.

mod failure;
mod fields;
mod generate;
mod patch;
mod replace;
mod resource;
mod transform;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::discover;
use crate::model::{Bundle, Fault, Kustomize, Object, Overlay, Recipe};
use crate::path::Step;
use crate::source::{Source, Span};
use crate::trace::follow::{agrees, follow};
use crate::trace::inputs::Inputs;
use crate::trace::query::{Query, origin_above};
use crate::trace::text::{Layer, Origin, Spot, Text};
use crate::trace::value::Value;
use crate::trace::variables;
use crate::yaml::{self, Node};
use resource::Resource;
use walk::{Pile, Walk};

/// `-` and the hash that a generator adds to a name.
const HASH_LENGTH: usize = 11;

pub struct Build {
    pile: Pile,
    notes: Notes,
}

/// What a replay noticed on its way.
#[derive(Default)]
struct Notes {
    idle: Vec<(Fault, Origin)>,
    /// What kustomize would have failed at, each with words that its error then holds.
    snags: Vec<(Origin, String)>,
    /// The kustomizations, and the files of settings that they name.
    settings: Vec<Value>,
    /// Every `namespace` that was applied, the innermost first.
    namespaces: Vec<Text>,
}

impl Build {
    pub fn new(inputs: &Inputs<'_>, recipe: &Kustomize, has_definitions: bool) -> Self {
        Self::replay(Walk::new(inputs, has_definitions), recipe)
    }

    /// A replay in which the rendered objects that this one lacks stand in for what it could not
    /// read, such as a remote base. What later layers set in them can then be traced.
    pub fn completed(&self, inputs: &Inputs<'_>, recipe: &Kustomize, bundle: &Bundle) -> Self {
        let objects = bundle.sources.iter().flat_map(Object::read_all);
        let mut walk = Walk::new(inputs, true);
        walk.strangers = objects.filter(|object| self.lacks(inputs, object.root())).collect();
        Self::replay(walk, recipe)
    }

    pub fn lacks(&self, inputs: &Inputs<'_>, object: Node<'_>) -> bool {
        self.pile.is_partial && self.counterpart(inputs, object, None).is_none()
    }

    fn replay(mut walk: Walk<'_>, recipe: &Kustomize) -> Self {
        let mut pile = Pile::default();
        match &recipe.generated {
            Some(paths) => paths.iter().for_each(|path| walk.gather(path, &Value::default(), &mut pile)),
            None => walk.gather(&recipe.folder, &Value::default(), &mut pile),
        }
        recipe.overlay.iter().for_each(|overlay| walk.overlay(overlay, &recipe.folder, &mut pile));
        walk.check_vars(&pile);
        Self { pile, notes: walk.notes }
    }

    /// Objects that are rendered already, under the overlays of a release's post-renderers.
    pub fn over(inputs: &Inputs<'_>, objects: Vec<Value>, overlays: &[Overlay]) -> Self {
        let mut walk = Walk::new(inputs, true);
        let resources = objects.into_iter().map(|root| Resource::new(root, PathBuf::new())).collect();
        let mut pile = Pile { resources, ..Pile::default() };
        overlays.iter().for_each(|overlay| walk.overlay(overlay, inputs.target.repository.root(), &mut pile));
        Self { pile, notes: walk.notes }
    }

    pub fn idle(&self) -> Vec<(Fault, Origin)> {
        self.notes.idle.clone()
    }

    pub fn field(&self, inputs: &Inputs<'_>, query: &Query<'_>) -> Origin {
        let file = origin_of(inputs, query.root.document().source(), query.root.span());
        let path = file.as_ref().and_then(|file| file.path());
        let Some((resource, is_certain)) = self.counterpart(inputs, query.root, path) else {
            return file.map(|file| Origin::at(Spot::line(&file, 1), Layer::Base).approximate()).unwrap_or_default();
        };
        let origin = follow(&resource.root, query, &|text, rendered| self.rework(inputs, query, text, rendered));
        if is_certain { origin } else { origin.approximate() }
    }

    /// The replayed object that a rendered one is, and whether no other could be meant.
    fn counterpart(&self, inputs: &Inputs<'_>, object: Node<'_>, file: Option<&Path>) -> Option<(&Resource, bool)> {
        let metadata = |key| object.dig(&["metadata", key]).map_or("", |node| node.spelling());
        let likeness = |resource: &Resource| {
            let fits = |key| {
                let written = resource.root.dig(&["metadata", key]);
                written.spelling().as_ref().map_or("", Text::as_str) == metadata(key)
                    || (resource.is_generated && is_hashed(written.as_str(), metadata(key)))
                    || written.as_text().is_some_and(|text| self.filled(inputs, text).as_str() == metadata(key))
            };
            (fits("name"), Some(resource.file.as_path()) == file, fits("namespace"))
        };
        let kind = object.get("kind")?;
        let of_kind = self.pile.resources.iter().filter(|resource| agrees(&resource.root.at("kind"), kind));
        let rated: Vec<_> = of_kind.map(|resource| (likeness(resource), resource)).collect();
        let best = rated.iter().map(|(likeness, _)| *likeness).max()?;
        let mut tied: Vec<_> =
            rated.iter().filter(|(likeness, _)| *likeness == best).map(|(_, resource)| *resource).collect();
        if tied.len() > 1 {
            let score = |resource: &Resource| agreement(&resource.root, object);
            let top = tied.iter().map(|resource| score(resource)).max()?;
            tied.retain(|resource| score(resource) == top);
        }
        (best.0 || (!self.pile.is_partial && (best.1 || file.is_none()))).then(|| (tied[0], tied.len() == 1))
    }

    /// The steps that kustomize and Flux take last: variables, and references to renamed objects.
    fn rework(&self, inputs: &Inputs<'_>, query: &Query<'_>, text: Option<&Text>, rendered: &str) -> Option<Text> {
        let filled = text.map(|text| self.filled(inputs, text));
        let renamed = || {
            let old = text?.as_str();
            let mut named = self.pile.resources.iter().filter(|resource| resource.names().any(|name| name == old));
            named.find_map(|resource| {
                let name = self.filled(inputs, resource.root.dig(&["metadata", "name"]).as_text()?);
                (name.as_str() == rendered || (resource.is_generated && is_hashed(name.as_str(), rendered)))
                    .then_some(name)
            })
        };
        let moved = || {
            let namespace = self.notes.namespaces.iter().rfind(|namespace| namespace.as_str() == rendered).cloned();
            namespace.filter(|_| matches!(query.steps.last(), Some(Step::Key(key)) if key == "namespace"))
        };
        let unfilled = || text.filter(|text| variables::may_become(text.as_str(), rendered)).cloned();
        filled.filter(|filled| filled.as_str() == rendered).or_else(renamed).or_else(moved).or_else(unfilled)
    }

    fn filled(&self, inputs: &Inputs<'_>, text: &Text) -> Text {
        variables::filled(text, inputs, |name| replace::var(&self.pile, name))
    }
}

fn is_hashed(name: &str, rendered: &str) -> bool {
    rendered.strip_prefix(name).is_some_and(|hash| hash.len() == HASH_LENGTH && hash.starts_with('-'))
}

/// How many scalars two trees share.
fn agreement(value: &Value, node: Node<'_>) -> usize {
    let entries = node.entries().map(|(key, child)| agreement(&value.at(key), child));
    let items = node.items().enumerate().filter_map(|(index, item)| Some(agreement(&value.item(index)?, item)));
    entries.chain(items).sum::<usize>() + usize::from(!node.is_map() && !node.is_list() && agrees(value, node))
}

/// The file that kustomize says the object at a span of its output came from.
fn origin_of(inputs: &Inputs<'_>, output: &Source, span: Span) -> Option<Arc<Source>> {
    let origin = origin_above(output, span).filter(|_| matches!(inputs.target.recipe, Recipe::Kustomize(_)))?;
    inputs.read(&inputs.target.repository.root().join(origin))
}

/// A span of output that cannot be read, as happens when a variable's value breaks the YAML around it.
pub fn output(inputs: &Inputs<'_>, source: &Source, span: Span) -> Origin {
    let Some(file) = origin_of(inputs, source, span) else { return Origin::default() };
    let rendered = source.text()[source.line_span(source.line_of(span.start)).range()].trim();
    let became_it = |line: &&str| variables::may_become(&line.trim().replace('"', ""), &rendered.replace('"', ""));
    let line = file.text().lines().position(|line| became_it(&line)).map_or(1, |index| index + 1);
    Origin::at(Spot::line(&file, line), Layer::Base).approximate()
}

pub fn kustomization_in(inputs: &Inputs<'_>, folder: &Path) -> Option<Arc<Source>> {
    inputs.read(&discover::kustomization_in(folder)?)
}

/// Whether any kustomization has what can be idle. Most have not, and are spared the replay.
pub fn may_idle(inputs: &Inputs<'_>, recipe: &Kustomize) -> bool {
    let mut folders = recipe.generated.clone().unwrap_or_else(|| vec![recipe.folder.clone()]);
    let mut seen = FxHashSet::default();
    while let Some(folder) = folders.pop() {
        let source = Some(&folder).filter(|folder| folder.is_dir()).and_then(|folder| kustomization_in(inputs, folder));
        let new = source.filter(|source| seen.insert(source.path().map(Path::to_owned)));
        let Some(document) = new.and_then(|source| yaml::parse(&source).ok()) else { continue };
        let entries = |key| document.root().get(key).into_iter().flat_map(Node::items);
        let mut patches = entries("patches").chain(entries("patchesJson6902"));
        if entries("images").next().is_some() || patches.any(|patch| patch.get("target").is_some()) {
            return true;
        }
        folders.extend(
            entries("resources").chain(entries("bases")).filter_map(Node::as_str).map(|entry| folder.join(entry)),
        );
    }
    false
}
