//! Answers for a kustomization from the objects of its replay, which runs only as far as each question needs.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::replace;
use super::replayer::{Built, Notes, Replayer};
use super::resource::ReplayedObject;
use crate::common::model::{Kustomize, Object, OwnerEdits, Render, TargetKind, UnusedInput};
use crate::render::kustomize::Kustomizations;
use crate::render::replay::variables::may_become;
use crate::render::replay::{Query, ReplayInputs, Schemas, Tracer, agrees, follow, source_comment_above, variables};
use crate::text::path::Step;
use crate::text::source::{Source, Span};
use crate::text::trace::{Origin, Text, Value};
use crate::text::yaml::Node;

/// `-` and the hash that a generator adds to a name.
const HASH_LENGTH: usize = 11;

/// The objects that a replay gave, and which of them a rendered one is.
pub struct ReplayedObjects<'a> {
    inputs: &'a ReplayInputs<'a>,
    built: Built,
    notes: Notes,
    /// Positions in `built`, by the name as it is written and as it is with variables filled in.
    by_name: OnceCell<FxHashMap<String, Vec<usize>>>,
}

impl<'a> ReplayedObjects<'a> {
    /// `unreplayed` are rendered objects, to be added where something cannot be replayed.
    pub fn of_build(
        Kustomize { folder, generated, overlay, .. }: &Kustomize,
        inputs: &'a ReplayInputs<'a>,
        files: &Kustomizations,
        schemas: Schemas,
        unreplayed: Vec<Object>,
    ) -> Self {
        let (mut replayer, mut built) = (Replayer::new(inputs, files, schemas), Built::default());
        replayer.unreplayed = unreplayed;
        for path in generated.as_deref().unwrap_or(std::slice::from_ref(folder)) {
            replayer.gather(path, &Value::default(), &mut built);
        }
        if let Some(overlay) = overlay {
            replayer.overlay(overlay, folder, &mut built);
        }
        replayer.check_vars(&built);
        Self { inputs, built, notes: replayer.notes, by_name: OnceCell::new() }
    }

    /// Objects that are rendered already, under the overlays of a release's post-renderers.
    pub fn post_rendered(
        objects: Vec<Value>,
        overlays: &[OwnerEdits],
        inputs: &'a ReplayInputs<'a>,
        files: &Kustomizations,
    ) -> Self {
        let mut replayer = Replayer::new(inputs, files, Schemas::Read);
        let resources = objects.into_iter().map(|root| ReplayedObject::new(root, PathBuf::new())).collect();
        let mut built = Built { resources, ..Built::default() };
        for overlay in overlays {
            replayer.overlay(overlay, inputs.target.repository.root(), &mut built);
        }
        Self { inputs, built, notes: replayer.notes, by_name: OnceCell::new() }
    }

    /// The file that a rendered object was read from, or the kustomization that generated it.
    pub fn file_of(&self, object: Node<'_>) -> Option<&Path> {
        let (resource, is_certain) = self.counterpart(object, None)?;
        is_certain.then_some(&resource.file)
    }

    pub fn has_unused_inputs(&self) -> bool {
        !self.notes.unused.is_empty()
    }

    /// Whether a rendered object comes from something that could not be replayed.
    fn lacks(&self, object: Node<'_>) -> bool {
        self.built.is_partial && self.counterpart(object, None).is_none()
    }

    pub fn field(&self, query: &Query<'_>) -> Origin {
        let file = origin_of(self.inputs, query.root.document().source(), query.root.span());
        let path = file.as_ref().and_then(|file| file.path());
        let Some((resource, is_certain)) = self.counterpart(query.root, path) else {
            return file.map(|file| Origin::near(&file, 1)).unwrap_or_default();
        };
        let origin = follow(&resource.root, query, &|text, rendered| self.rework(query, text, rendered));
        if is_certain { origin } else { origin.approximate() }
    }

    /// The replayed object that a rendered one is, and whether no other could be meant.
    fn counterpart(&self, object: Node<'_>, file: Option<&Path>) -> Option<(&ReplayedObject, bool)> {
        let metadata = |key| object.dig(&["metadata", key]).map_or("", |node| node.spelling());
        let likeness = |resource: &ReplayedObject| {
            let fits = |key| {
                let written = resource.root.dig(&["metadata", key]);
                written.spelling().as_ref().map_or("", Text::as_str) == metadata(key)
                    || (resource.is_generated && is_hashed(written.as_str(), metadata(key)))
                    || written.as_text().is_some_and(|text| self.filled(text).as_str() == metadata(key))
            };
            (fits("name"), Some(resource.file.as_path()) == file, fits("namespace"))
        };
        let kind = object.get("kind")?;
        let rate = |resource| Some((likeness(resource), resource)).filter(|_| agrees(&resource.root.at("kind"), kind));
        let mut rated: Vec<_> = self.namesakes(metadata("name")).filter_map(rate).collect();
        if !rated.iter().any(|((has_name, ..), _)| *has_name) {
            rated = self.built.resources.iter().filter_map(rate).collect();
        }
        let best @ (has_name, has_file, _) = rated.iter().map(|(likeness, _)| *likeness).max()?;
        let mut tied: Vec<_> =
            rated.iter().filter(|(likeness, _)| *likeness == best).map(|(_, resource)| *resource).collect();
        if tied.len() > 1 {
            let score = |resource: &ReplayedObject| agreement(&resource.root, object);
            let top = tied.iter().map(|resource| score(resource)).max()?;
            tied.retain(|resource| score(resource) == top);
        }
        (has_name || (!self.built.is_partial && (has_file || file.is_none()))).then(|| (tied[0], tied.len() == 1))
    }

    /// The objects that may be rendered under a name, in the order of the build.
    fn namesakes(&self, name: &str) -> impl Iterator<Item = &ReplayedObject> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = FxHashMap::<_, Vec<_>>::default();
            for (position, resource) in self.built.resources.iter().enumerate() {
                let written = resource.root.dig(&["metadata", "name"]);
                for form in written.spelling().into_iter().chain(written.as_text().map(|text| self.filled(text))) {
                    by_name.entry(form.as_str().to_owned()).or_default().push(position);
                }
            }
            by_name
        });
        let unhashed = name.get(..name.len().saturating_sub(HASH_LENGTH));
        let found = [Some(name), unhashed].into_iter().flatten().filter_map(|name| by_name.get(name)).flatten();
        BTreeSet::from_iter(found).into_iter().map(|&position| &self.built.resources[position])
    }

    /// The steps that kustomize and Flux take last: variables, and references to renamed objects.
    fn rework(&self, query: &Query<'_>, text: Option<&Text>, rendered: &str) -> Option<Text> {
        let filled = text.map(|text| self.filled(text));
        let renamed = || {
            let old = text?.as_str();
            let mut named = self.built.resources.iter().filter(|resource| resource.names().any(|name| name == old));
            named.find_map(|resource| {
                let name = self.filled(resource.root.dig(&["metadata", "name"]).as_text()?);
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

    fn filled(&self, text: &Text) -> Text {
        variables::filled(text, self.inputs, |name| replace::var(&self.built, name))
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
fn origin_of(inputs: &ReplayInputs<'_>, output: &Source, span: Span) -> Option<Arc<Source>> {
    if inputs.target.recipe.kind() != TargetKind::Kustomize {
        return None;
    }
    inputs.read(&inputs.target.repository.root().join(source_comment_above(output, span)?))
}

pub struct KustomizeTracer<'a> {
    inputs: &'a ReplayInputs<'a>,
    files: &'a Kustomizations,
    recipe: &'a Kustomize,
    render: &'a Render,
    /// One for each value of `Schemas`.
    replays: [OnceCell<ReplayedObjects<'a>>; 2],
    /// With rendered objects in place of what cannot be replayed, such as a remote base.
    /// What later layers set in those can then be traced.
    completed: [OnceCell<ReplayedObjects<'a>>; 2],
}

impl<'a> KustomizeTracer<'a> {
    pub fn new(
        inputs: &'a ReplayInputs<'a>,
        files: &'a Kustomizations,
        recipe: &'a Kustomize,
        render: &'a Render,
    ) -> Self {
        Self { inputs, files, recipe, render, replays: Default::default(), completed: Default::default() }
    }

    fn objects(&self, schemas: Schemas) -> &ReplayedObjects<'a> {
        self.replays[schemas as usize].get_or_init(|| self.replay(schemas, Vec::new()))
    }

    fn replay(&self, schemas: Schemas, unreplayed: Vec<Object>) -> ReplayedObjects<'a> {
        ReplayedObjects::of_build(self.recipe, self.inputs, self.files, schemas, unreplayed)
    }
}

impl Tracer for KustomizeTracer<'_> {
    fn field(&self, query: &Query<'_>) -> Origin {
        let mut objects = self.objects(query.schemas());
        if objects.lacks(query.root) {
            let schemas = query.schemas();
            let lacking = || schemas.objects(self.render).filter(|object| objects.lacks(object.root())).collect();
            objects = self.completed[schemas as usize].get_or_init(|| self.replay(schemas, lacking()));
        }
        objects.field(query)
    }

    /// This happens where a variable's value breaks the YAML around it.
    fn output(&self, source: &Source, span: Span) -> Origin {
        let Some(file) = origin_of(self.inputs, source, span) else { return Origin::default() };
        let rendered = source.text()[source.line_span(source.line_of(span.start)).range()].trim().replace('"', "");
        let line = file.text().lines().position(|line| may_become(&line.trim().replace('"', ""), &rendered));
        Origin::near(&file, line.unwrap_or(0) + 1)
    }

    fn failure(&self, complaint: &str) -> Origin {
        self.objects(Schemas::Read).notes.failure(complaint)
    }

    fn may_have_unused_inputs(&self) -> bool {
        self.files.inputs(self.inputs.target, self.recipe).may_have_unused
    }

    fn unused_inputs(&self) -> Vec<(UnusedInput, Origin)> {
        let unused = || &self.objects(Schemas::Skipped).notes.unused;
        let inputs = self.files.inputs(self.inputs.target, self.recipe);
        if *inputs.shared.has_unused.get_or_init(|| !unused().is_empty()) { unused().clone() } else { Vec::new() }
    }
}
