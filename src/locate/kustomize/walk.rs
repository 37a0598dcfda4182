//! Reads kustomizations and their resources, from the innermost outwards, in kustomize's order.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::failure::missing_identity;
use super::fields::FieldSpec;
use super::resource::Resource;
use super::{Notes, kustomization_in};
use crate::model::{Object, Overlay};
use crate::source::Source;
use crate::trace::inputs::Inputs;
use crate::trace::query::without_schema;
use crate::trace::text::{Layer, Origin, Spot, Text};
use crate::trace::value::Value;
use crate::yaml;

/// A base that is reached by many ways is read as often; this many readings end the replay.
const MAX_KUSTOMIZATIONS: usize = 5000;
const MAX_DEPTH: usize = 100;

/// What has been built so far.
#[derive(Default)]
pub struct Pile {
    pub resources: Vec<Resource>,
    pub vars: Vec<Value>,
    /// What `configurations` add, with the name of the transformer that each is for.
    pub specs: Vec<(String, FieldSpec)>,
    /// Something was not replayed, so there may be other objects.
    pub is_partial: bool,
}

pub struct Walk<'a> {
    pub inputs: &'a Inputs<'a>,
    pub notes: Notes,
    /// Rendered objects, to be added where something cannot be replayed.
    pub strangers: Vec<Object>,
    has_definitions: bool,
    /// The kustomizations that are being read.
    open: Vec<PathBuf>,
}

/// The kustomization that is being applied.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub folder: &'a Path,
    /// It serves many builds, so what is idle in one may be needed in another.
    pub is_shared: bool,
}

impl<'a> Walk<'a> {
    pub fn new(inputs: &'a Inputs<'a>, has_definitions: bool) -> Self {
        Self { inputs, notes: Notes::default(), strangers: Vec::new(), has_definitions, open: Vec::new() }
    }

    pub fn snag(&mut self, at: Origin, clue: &str) {
        self.notes.snags.push((at, clue.into()));
    }

    /// The file that an entry of a kustomization names.
    pub fn open(&mut self, folder: &Path, entry: &Value) -> Option<Arc<Source>> {
        let source = self.inputs.read(&folder.join(entry.as_str()));
        if source.is_none() {
            self.missing(entry);
        }
        source
    }

    fn missing(&mut self, entry: &Value) {
        let name = entry.as_str().trim_end_matches('/').rsplit('/').next();
        name.filter(|name| !name.is_empty()).into_iter().for_each(|name| self.snag(entry.whole(), name));
    }

    fn pass_over(&mut self, entry: &Value, pile: &mut Pile) {
        pile.is_partial = true;
        for object in self.strangers.drain(..) {
            let text = Text::new(object.root().to_json().to_string(), entry.whole().approximate());
            pile.resources.extend(Value::parse(&text).pop().map(Resource::stranger));
        }
    }

    /// The documents of a file, with the items of a List in its place.
    pub fn documents(&mut self, source: &Arc<Source>, layer: Layer) -> Vec<Value> {
        let mut documents = Vec::new();
        for piece in yaml::split(source.text()) {
            match if self.has_definitions { piece } else { without_schema(piece, source) }.parse(source) {
                Ok(document) => {
                    if let Some(key) = document.repeated_keys().next() {
                        self.snag(Origin::at(Spot::of(key), layer), "already defined");
                    }
                    documents.extend(Value::read(document.root(), layer).objects());
                }
                Err(error) => self.snag(Origin::at(Spot { source: source.clone(), span: error.span }, layer), "yaml: "),
            }
        }
        documents.retain(|document| !document.is_nil());
        documents
    }

    /// Adds the objects of a file or a folder, which `entry` names.
    pub fn gather(&mut self, path: &Path, entry: &Value, pile: &mut Pile) {
        let mut inner = Pile::default();
        match self.inputs.read(path) {
            Some(source) => {
                let file = source.path().unwrap_or(path);
                let snags = self.notes.snags.len();
                let roots = self.documents(&source, Layer::Base);
                inner.is_partial = self.notes.snags.len() > snags;
                inner.resources = roots.into_iter().map(|root| Resource::new(root, file.into())).collect();
                for (at, clue) in inner.resources.iter().filter_map(|resource| missing_identity(&resource.root)) {
                    self.snag(at, clue);
                }
            }
            None => self.enter(path, entry, &mut inner),
        }
        pile.resources.extend(inner.resources);
        pile.vars.extend(inner.vars);
        pile.specs.extend(inner.specs);
        pile.is_partial |= inner.is_partial;
    }

    /// Applies the kustomization of a folder to a pile, which is empty unless it is a component.
    fn enter(&mut self, folder: &Path, entry: &Value, pile: &mut Pile) {
        let source = kustomization_in(self.inputs, folder).filter(|source| {
            let is_cycle = self.open.iter().any(|open| Some(open.as_path()) == source.path());
            !is_cycle && self.open.len() < MAX_DEPTH && self.notes.settings.len() < MAX_KUSTOMIZATIONS
        });
        let Some(source) = source else {
            self.pass_over(entry, pile);
            return self.missing(entry);
        };
        let kustomization = self.documents(&source, Layer::Override).into_iter().next().unwrap_or_default();
        self.notes.settings.push(kustomization.clone());
        self.check_type(&kustomization);
        let site = Site { folder, is_shared: kustomization.at("kind").as_str() == "Component" };
        let file = source.path().unwrap_or(folder);
        self.open.push(file.into());
        self.accumulate(&kustomization, site, file, pile);
        self.transform(&kustomization, site, pile);
        self.open.pop();
    }

    fn check_type(&mut self, kustomization: &Value) {
        let (kind, version) = (kustomization.at("kind"), kustomization.at("apiVersion"));
        let expected = if kind.as_str() == "Component" { "v1alpha1" } else { "v1beta1" };
        if kind.is_true() && !matches!(kind.as_str(), "Kustomization" | "Component") {
            self.snag(kind.whole(), "kind should be");
        } else if version.is_true() && version.as_str().strip_prefix("kustomize.config.k8s.io/") != Some(expected) {
            self.snag(version.whole(), "apiVersion for ");
        }
    }

    /// The file of settings that an entry names.
    pub fn settings(&mut self, folder: &Path, entry: &Value) -> Value {
        let settings = self.open(folder, entry).map(|source| Value::load(&source, Layer::Override)).unwrap_or_default();
        self.notes.settings.push(settings.clone());
        settings
    }

    fn accumulate(&mut self, kustomization: &Value, site: Site<'_>, file: &Path, pile: &mut Pile) {
        let entries = |key| kustomization.at(key).items();
        for entry in [entries("resources"), entries("bases")].concat() {
            let known = pile.resources.len();
            self.gather(&site.folder.join(entry.as_str()), &entry, pile);
            if self.has_definitions {
                self.check_repeats(&entry, pile, known);
            }
        }
        for entry in entries("configurations") {
            for (transformer, specs) in self.settings(site.folder, &entry).entries() {
                pile.specs.extend(specs.items().iter().map(|spec| (transformer.clone(), FieldSpec::read(spec))));
            }
        }
        for (key, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            for entry in entries(key) {
                self.generate(kind, &entry, &kustomization.at("generatorOptions"), file, pile);
            }
        }
        for plugin in self.plugins(&kustomization.at("generators"), site) {
            match plugin.at("kind").as_str().strip_suffix("Generator") {
                Some(kind @ ("ConfigMap" | "Secret")) => self.generate(kind, &plugin, &Value::default(), file, pile),
                _ => self.pass_over(&plugin, pile),
            }
        }
        for charts in ["helmCharts", "helmChartInflationGenerator"].map(|key| kustomization.at(key)) {
            if charts.is_true() {
                self.pass_over(&charts, pile);
            }
        }
        entries("components").iter().for_each(|entry| self.enter(&site.folder.join(entry.as_str()), entry, pile));
        pile.vars.extend(entries("vars"));
    }

    /// Notes an object that an entry adds for the second time.
    fn check_repeats(&mut self, entry: &Value, pile: &Pile, known: usize) {
        let mut seen = rustc_hash::FxHashMap::default();
        for (position, resource) in pile.resources.iter().enumerate() {
            let first = seen.insert((resource.string(&["apiVersion"]), resource.kind(), resource.id()), &resource.file);
            if let Some(first) = first.filter(|_| position >= known) {
                let name = resource.root.dig(&["metadata", "name"]);
                let is_listed_twice =
                    *first == resource.file && pile.resources[..known].iter().any(|old| old.file == *first);
                return self.snag(if is_listed_twice { entry.whole() } else { name.whole() }, "already registered id");
            }
        }
    }

    /// The configurations that `generators` or `transformers` list, in files, folders or inline.
    pub fn plugins(&mut self, entries: &Value, site: Site<'_>) -> Vec<Value> {
        let mut plugins = Vec::new();
        for entry in entries.items() {
            if let Some(text) = entry.as_text().filter(|text| text.as_str().contains('\n')) {
                plugins.extend(Value::parse(text));
            } else if let Some(source) = self.inputs.read(&site.folder.join(entry.as_str())) {
                plugins.extend(self.documents(&source, Layer::Override));
            } else {
                let mut pile = Pile::default();
                self.enter(&site.folder.join(entry.as_str()), &entry, &mut pile);
                plugins.extend(pile.resources.into_iter().map(|resource| resource.root));
            }
        }
        plugins
    }

    pub fn overlay(&mut self, overlay: &Overlay, folder: &Path, pile: &mut Pile) {
        overlay.components.iter().for_each(|component| self.enter(component, &Value::default(), pile));
        self.transform(&self.inputs.overlay(overlay), Site { folder, is_shared: true }, pile);
    }
}
