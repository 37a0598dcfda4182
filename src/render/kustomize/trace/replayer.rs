//! Reads kustomizations and their resources, from the innermost outwards, in kustomize's order.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::fields::FieldSpec;
use super::lost::Edit;
use super::resource::{ReplayedObject, missing_identity};
use crate::common::model::{Object, OwnerEdits, UnusedInput};
use crate::render::kustomize::Kustomizations;
use crate::render::kustomize::file::{Unreadable, kustomization_in};
use crate::render::replay::{ReplayInputs, Schemas};
use crate::text::source::Source;
use crate::text::trace::{Layer, Origin, Spot, Text, Value};
use crate::text::yaml::{self, Document};

/// A base that is reached by many ways is read as often; this many readings end the replay.
const MAX_KUSTOMIZATIONS: usize = 5000;
const MAX_DEPTH: usize = 100;

/// What has been built so far.
#[derive(Default)]
pub struct Built {
    pub resources: Vec<ReplayedObject>,
    pub vars: Vec<Value>,
    /// What `configurations` add, with the name of the transformer that each is for.
    pub specs: Vec<(String, FieldSpec)>,
    /// The images that entries of `images` have pinned.
    pub pinned: Vec<Edit>,
    /// What the patches of the current kustomization have changed.
    pub patched: Vec<Edit>,
    /// Something was not replayed, so there may be other objects.
    pub is_partial: bool,
}

/// What a replay noticed on its way.
#[derive(Default)]
pub struct Notes {
    pub unused: Vec<(UnusedInput, Origin)>,
    /// Where kustomize may have failed, each with words that its error would then hold.
    pub failures: Vec<(Origin, String)>,
    /// The kustomizations, and the files of settings that they name.
    pub settings: Vec<Value>,
    /// Every `namespace` that was applied, the innermost first.
    pub namespaces: Vec<Text>,
}

pub struct Replayer<'a> {
    files: &'a Kustomizations,
    pub inputs: &'a ReplayInputs<'a>,
    pub notes: Notes,
    /// Rendered objects, to be added where something cannot be replayed.
    pub unreplayed: Vec<Object>,
    schemas: Schemas,
    /// The kustomizations that are being read.
    open: Vec<PathBuf>,
}

/// The kustomization that is being applied.
#[derive(Clone, Copy)]
pub struct Current<'a> {
    pub folder: &'a Path,
    /// It serves many builds, so what is unused in one may be needed in another.
    pub is_shared: bool,
}

impl<'a> Replayer<'a> {
    pub fn new(inputs: &'a ReplayInputs<'a>, files: &'a Kustomizations, schemas: Schemas) -> Self {
        Self { inputs, notes: Notes::default(), unreplayed: Vec::new(), files, schemas, open: Vec::new() }
    }

    pub fn may_fail(&mut self, at: Origin, clue: &str) {
        self.notes.failures.push((at, clue.into()));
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
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            self.may_fail(entry.whole(), name);
        }
    }

    fn pass_over(&mut self, entry: &Value, built: &mut Built) {
        built.is_partial = true;
        for object in self.unreplayed.drain(..) {
            let text = Text::new(object.root().to_json().to_string(), entry.whole().approximate());
            built.resources.extend(Value::parse(&text).pop().map(ReplayedObject::from_output));
        }
    }

    /// The documents of a file, with the items of a List in its place.
    pub fn documents(&mut self, source: &Arc<Source>, layer: Layer) -> Vec<Value> {
        let mut documents = Vec::new();
        for piece in yaml::split(source.text()) {
            let parsed = self.schemas.cut(piece, source).parse(source);
            documents.extend(self.value_of(parsed.as_ref(), source, layer).objects());
        }
        documents.retain(|document| !document.is_nil());
        documents
    }

    fn value_of(&mut self, parsed: Result<&Document, &yaml::Error>, source: &Arc<Source>, layer: Layer) -> Value {
        match parsed {
            Ok(document) => {
                if let Some(key) = document.repeated_keys().next() {
                    self.may_fail(Origin::at(Spot::of(key), layer), "already defined");
                }
                Value::read(document.root(), layer)
            }
            Err(error) => {
                self.may_fail(Origin::at(Spot { source: source.clone(), span: error.span }, layer), "yaml: ");
                Value::default()
            }
        }
    }

    /// Adds the objects of a file or a folder, which `entry` names.
    pub fn gather(&mut self, path: &Path, entry: &Value, built: &mut Built) {
        let mut inner = Built::default();
        match self.inputs.read(path) {
            Some(source) => {
                let file = source.path().unwrap_or(path);
                let failures = self.notes.failures.len();
                let roots = self.documents(&source, Layer::Base);
                inner.is_partial = self.notes.failures.len() > failures;
                inner.resources = roots.into_iter().map(|root| ReplayedObject::new(root, file.into())).collect();
                for (at, clue) in inner.resources.iter().filter_map(|resource| missing_identity(&resource.root)) {
                    self.may_fail(at, clue);
                }
            }
            None => self.enter(path, entry, &mut inner),
        }
        built.resources.extend(inner.resources);
        built.vars.extend(inner.vars);
        built.pinned.extend(inner.pinned);
        built.specs.extend(inner.specs);
        built.is_partial |= inner.is_partial;
    }

    /// Applies the kustomization of a folder to what has been built, which is empty unless it is a component.
    fn enter(&mut self, folder: &Path, entry: &Value, built: &mut Built) {
        let repository = &self.inputs.toolbox.boundary(folder, &self.inputs.target.repository);
        let has_room = self.open.len() < MAX_DEPTH && self.notes.settings.len() < MAX_KUSTOMIZATIONS;
        let file = repository.resolve(folder).ok().and_then(|real| kustomization_in(&real, &repository.files));
        let file = file.filter(|file| has_room && !self.open.contains(file));
        let read = file.as_ref().map(|file| self.files.get(file, repository));
        let (source, parsed) = match read.as_deref() {
            Some(Ok(own)) => (own.document.source(), Ok(&own.document)),
            Some(Err(Unreadable::Syntax(error, source))) => (source, Err(error)),
            _ => {
                self.pass_over(entry, built);
                return self.missing(entry);
            }
        };
        let kustomization = self.value_of(parsed, source, Layer::Override);
        self.notes.settings.push(kustomization.clone());
        self.check_type(&kustomization);
        let current = Current { folder, is_shared: kustomization.at("kind").as_str() == "Component" };
        self.open.extend(file);
        self.accumulate(&kustomization, current, source.path().unwrap_or(folder), built);
        self.transform(&kustomization, current, built);
        self.open.pop();
    }

    fn check_type(&mut self, kustomization: &Value) {
        let (kind, version) = (kustomization.at("kind"), kustomization.at("apiVersion"));
        let expected = if kind.as_str() == "Component" { "v1alpha1" } else { "v1beta1" };
        if kind.is_true() && !matches!(kind.as_str(), "Kustomization" | "Component") {
            self.may_fail(kind.whole(), "kind should be");
        } else if version.is_true() && version.as_str().strip_prefix("kustomize.config.k8s.io/") != Some(expected) {
            self.may_fail(version.whole(), "apiVersion for ");
        }
    }

    /// The file of settings that an entry names.
    pub fn settings(&mut self, folder: &Path, entry: &Value) -> Value {
        let settings = self.open(folder, entry).map(|source| Value::load(&source, Layer::Override)).unwrap_or_default();
        self.notes.settings.push(settings.clone());
        settings
    }

    fn accumulate(&mut self, kustomization: &Value, current: Current<'_>, file: &Path, built: &mut Built) {
        let entries = |key| kustomization.at(key).items();
        for entry in [entries("resources"), entries("bases")].concat() {
            let known = built.resources.len();
            self.gather(&current.folder.join(entry.as_str()), &entry, built);
            if self.schemas == Schemas::Read {
                self.check_repeats(&entry, built, known);
            }
        }
        for entry in entries("configurations") {
            for (transformer, specs) in self.settings(current.folder, &entry).entries() {
                built.specs.extend(specs.items().iter().map(|spec| (transformer.clone(), FieldSpec::read(spec))));
            }
        }
        for (key, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            for entry in entries(key) {
                self.generate(kind, &entry, &kustomization.at("generatorOptions"), file, built);
            }
        }
        for plugin in self.plugins(&kustomization.at("generators"), current) {
            match plugin.at("kind").as_str().strip_suffix("Generator") {
                Some(kind @ ("ConfigMap" | "Secret")) => self.generate(kind, &plugin, &Value::default(), file, built),
                _ => self.pass_over(&plugin, built),
            }
        }
        for charts in ["helmCharts", "helmChartInflationGenerator"].map(|key| kustomization.at(key)) {
            if charts.is_true() {
                self.pass_over(&charts, built);
            }
        }
        for entry in entries("components") {
            self.enter(&current.folder.join(entry.as_str()), &entry, built);
        }
        built.vars.extend(entries("vars"));
    }

    /// Notes an object that an entry adds for the second time.
    fn check_repeats(&mut self, entry: &Value, built: &Built, known: usize) {
        let mut seen = rustc_hash::FxHashMap::default();
        for (position, resource) in built.resources.iter().enumerate() {
            let first = seen.insert((resource.string(&["apiVersion"]), resource.kind(), resource.id()), &resource.file);
            if let Some(first) = first
                && position >= known
            {
                let name = resource.root.dig(&["metadata", "name"]);
                let is_listed_twice =
                    *first == resource.file && built.resources[..known].iter().any(|old| old.file == *first);
                return self
                    .may_fail(if is_listed_twice { entry.whole() } else { name.whole() }, "already registered id");
            }
        }
    }

    /// The configurations that `generators` or `transformers` list, in files, folders or inline.
    pub fn plugins(&mut self, entries: &Value, current: Current<'_>) -> Vec<Value> {
        let mut plugins = Vec::new();
        for entry in entries.items() {
            if let Some(text) = entry.as_text().filter(|text| text.as_str().contains('\n')) {
                plugins.extend(Value::parse(text));
            } else if let Some(source) = self.inputs.read(&current.folder.join(entry.as_str())) {
                plugins.extend(self.documents(&source, Layer::Override));
            } else {
                let mut built = Built::default();
                self.enter(&current.folder.join(entry.as_str()), &entry, &mut built);
                plugins.extend(built.resources.into_iter().map(|resource| resource.root));
            }
        }
        plugins
    }

    pub fn overlay(&mut self, overlay: &OwnerEdits, folder: &Path, built: &mut Built) {
        for component in &overlay.components {
            self.enter(component, &Value::default(), built);
        }
        self.transform(&self.inputs.overlay(overlay), Current { folder, is_shared: true }, built);
    }
}
