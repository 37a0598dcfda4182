//! Reads `kubevet.yaml`. Every complaint names its line.

mod content;
mod targets;

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Component, Path, PathBuf};

pub use content::{Content, Ignore, Level, ObjectPattern};

use super::cluster::Knowledge;
use super::file_schemas::FileSchema;
use super::{Exclude, Settings, Workspace};
use crate::common::files::Repository;
use crate::common::model::Doubt;
use crate::common::model::{Fatal, Place};
use crate::text::path::FieldPath;
use crate::text::syntax::suggest::nearest;
use crate::text::yaml::{self, Document};

const FORMAT_VERSION: i64 = 1;

pub struct SettingsFile {
    pub content: Content,
    /// What its paths are relative to: its own folder, or the repository's root if it stands outside.
    pub folder: PathBuf,
    document: Document,
    repository: Repository,
}

impl SettingsFile {
    /// Reads the file that the user named, or else the nearest one.
    pub fn find(named: Option<&Path>, workspace: &Workspace) -> Result<Option<Self>, Fatal> {
        let repository = workspace.repository.clone();
        let (path, source) = match (named, workspace.nearest_settings()) {
            (Some(path), _) => {
                let real = workspace.named("--config", path)?;
                (real.clone(), repository.files.read_named(Some(&real)))
            }
            (None, Some(path)) => (path.clone(), repository.read(&path)),
            (None, None) => return Ok(None),
        };
        let source =
            source.map_err(|error| Fatal(format!("cannot read {}: {error}", repository.files.display(&path))))?;
        let unreadable = |error: yaml::Error| complain(&Place::new(&source, error.span), error);
        let documents = yaml::documents(&source).collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
        if let Some(second) = documents.iter().filter(|document| !document.root().is_null()).nth(1) {
            return Err(complain(&Place::new(&source, second.root().span()), "the settings must be one document"));
        }
        let document = yaml::parse(&source).map_err(unreadable)?;
        let folder = path.parent().filter(|folder| folder.starts_with(repository.root())).unwrap_or(repository.root());
        Ok(Some(Self { content: read_content(&document)?, folder: folder.into(), document, repository }))
    }

    pub fn place(&self, field: &FieldPath) -> Place {
        Place::new(self.document.source(), self.document.root().nearest(field.steps()).0.span())
    }

    pub fn fault(&self, field: &FieldPath, message: impl Display) -> Fatal {
        complain(&self.place(field), message)
    }

    pub fn baseline(&self) -> Result<Option<PathBuf>, Fatal> {
        self.content.baseline.as_ref().map(|path| self.resolve(path, &FieldPath::of(&["baseline"]))).transpose()
    }

    pub fn lay_over(&self, settings: &mut Settings) -> Result<(), Fatal> {
        let content = &self.content;
        let at = |key| FieldPath::of(&[key]);
        if let Some(seconds) = content.timeout {
            settings.timeout = super::timeout(seconds).map_err(|fault| self.fault(&at("timeout"), fault))?;
        }
        settings.file = self.document.source().path().map(Into::into);
        settings.explores = content.explore;
        settings.apply_mode = content.apply_mode;
        settings.producers = content.producers.iter().cloned().map(Into::into).collect();
        if content.references.len() > super::references::MAX_WRITTEN {
            let limit = super::references::MAX_WRITTEN;
            return Err(self.fault(&at("references"), format!("there may be at most {limit} references")));
        }
        settings.references = content.references.iter().cloned().map(Into::into).collect();
        settings.file_schemas = each(&content.file_schemas, at("fileSchemas"), |written, field| {
            Ok(FileSchema {
                written: written.clone(),
                schema: self.schema(&written.schema, &field.key("schema"))?.into(),
            })
        })?;
        settings.argo_clusters = content.argo_clusters.clone();
        settings.vars = content.vars.clone();
        for (position, name) in content.unknown_vars.iter().enumerate() {
            let (doubt, word) = Doubt::sample(name, &self.place(&at("unknownVars").index(position)));
            settings.vars.entry(name.clone()).or_insert(word);
            settings.doubts.add(doubt);
        }
        settings.contracts = content.contracts.clone();
        settings.placeholders = content.placeholders.clone();
        settings.excludes = each(&content.exclude, at("exclude"), |pattern, field| {
            let exclude = Exclude::new(&self.folder, pattern);
            exclude.matcher().map(|_| exclude).map_err(|error| self.fault(&field, error))
        })?;
        settings.policies = each(&content.policies, at("policies"), |path, field| self.resolve(path, &field))?;
        settings.crds = each(&content.crds, at("crds"), |place, field| self.url_or_path(place, &field))?;
        if !content.catalogs.is_empty() {
            let catalogs = each(&content.catalogs, at("catalogs"), |place, field| {
                (place != super::NO_CATALOG).then(|| self.url_or_path(place, &field)).transpose()
            })?;
            settings.catalogs = catalogs.into_iter().flatten().collect();
        }
        settings.schema_locations =
            each(&content.schema_locations, at("schemaLocations"), |template, field| self.template(template, &field))?;
        settings.sources = each(&content.sources, at("sources"), |written, field| {
            let mut source = written.clone();
            source.path = self.resolve(&written.path, &field.key("path"))?;
            Ok(source)
        })?;
        settings.api_versions = each(&content.api_versions, at("apiVersions"), |api, field| {
            super::api_version(api).map_err(|fault| self.fault(&field, fault))
        })?;
        settings.targets = targets::declared(content, &self.folder, &self.repository)
            .map_err(|(field, message)| self.fault(&field, message))?;
        Ok(())
    }

    /// The value of a `kubernetesVersion` in the map at `parent`.
    pub fn minor(&self, version: &str, parent: &FieldPath, built_in: RangeInclusive<u8>) -> Result<u8, Fatal> {
        let minor = super::kubernetes_minor(version.trim(), built_in);
        minor.map_err(|fault| self.fault(&parent.clone().key("kubernetesVersion"), fault))
    }

    /// The value of a `cluster` in the map at `parent`.
    pub fn knowledge(&self, name: Option<&PathBuf>, parent: &FieldPath) -> Result<Option<Knowledge>, Fatal> {
        name.map(|name| {
            Knowledge::named(name, &self.repository.files, || self.resolve(name, &parent.clone().key("cluster")))
        })
        .transpose()
    }

    fn resolve(&self, path: &Path, field: &FieldPath) -> Result<PathBuf, Fatal> {
        let real = self.repository.resolve(&self.folder.join(path));
        real.map_err(|error| self.fault(field, format!("cannot read {}: {error}", path.display())))
    }

    fn schema(&self, path: &Path, field: &FieldPath) -> Result<Document, Fatal> {
        let unusable = |reason: &dyn Display| self.fault(field, format!("cannot use {}: {reason}", path.display()));
        let source = self.repository.read(&self.resolve(path, field)?).map_err(|error| unusable(&error))?;
        let document = yaml::parse(&source).map_err(|error| unusable(&error))?;
        if document.root().is_map() { Ok(document) } else { Err(unusable(&"it is not a JSON Schema")) }
    }

    fn url_or_path(&self, place: &str, field: &FieldPath) -> Result<String, Fatal> {
        if super::is_url(place) {
            return Ok(place.into());
        }
        self.resolve(place.as_ref(), field).map(|path| path.display().to_string())
    }

    /// A schema location whose fixed part is resolved, and whose other part cannot climb.
    fn template(&self, template: &str, field: &FieldPath) -> Result<String, Fatal> {
        if super::is_url(template) || template == "default" {
            return Ok(template.into());
        }
        let Some(first_action) = template.find("{{") else {
            return self.resolve(template.as_ref(), field).map(|path| path.display().to_string());
        };
        let (fixed, rest) = template.split_at(template[..first_action].rfind('/').map_or(0, |slash| slash + 1));
        if Path::new(rest).components().any(|step| step == Component::ParentDir) {
            return Err(self.fault(field, "`..` may not follow a `{{ }}`"));
        }
        Ok(self.resolve(fixed.as_ref(), field)?.join(rest).display().to_string())
    }
}

/// Converts the items of the list at `field`, each with its own field.
pub fn each<'a, T, U>(
    items: &'a [T],
    field: FieldPath,
    mut convert: impl FnMut(&'a T, FieldPath) -> Result<U, Fatal>,
) -> Result<Vec<U>, Fatal> {
    items.iter().enumerate().map(|(index, item)| convert(item, field.clone().index(index))).collect()
}

fn complain(place: &Place, message: impl Display) -> Fatal {
    Fatal(format!("{}:{}:{}: {message}", place.file, place.line, place.column))
}

fn read_content(document: &Document) -> Result<Content, Fatal> {
    let (source, root) = (document.source(), document.root());
    if root.is_null() {
        return Ok(Content::default());
    }
    if !root.is_map() {
        return Err(complain(&Place::new(source, root.span()), "the settings must be a map of keys and values"));
    }
    // A later format has other keys, and its version is the better complaint.
    if let Some(version) = root.get("version").filter(|version| version.as_int() != Some(FORMAT_VERSION)) {
        let message = format!("the version must be the number {FORMAT_VERSION}; a later one needs a newer kubevet");
        return Err(complain(&Place::new(source, version.span()), message));
    }
    if let Some(key) = document.repeated_keys().next() {
        return Err(complain(&Place::new(source, key.span()), format!("the key `{}` is written twice", key.written())));
    }
    #[expect(clippy::disallowed_methods, reason = "the document has passed the limits on YAML")]
    serde_yaml::from_str(document.text()).map_err(|error| {
        let mut place = Place::new(source, root.span());
        let mut message = error.to_string();
        if let Some(location) = error.location() {
            let offset = source.text().find(document.text()).unwrap_or_default();
            (place.line, place.column) = (source.line_of(offset as u32) - 1 + location.line(), location.column());
            message = message.replace(&format!(" at line {} column {}", location.line(), location.column()), "");
        }
        let message = with_suggestion(&message).unwrap_or(message);
        complain(&place, message.replace(" field `", " key `").replace(" variant `", " value `"))
    })
}

/// Rewords serde's ``unknown field `a`, expected one of `b`, `c` `` where one of those is close.
fn with_suggestion(message: &str) -> Option<String> {
    let (complaint, expected) = message.split_once("`, expected ")?;
    let (_, written) = complaint.split_once("unknown ")?.1.split_once('`')?;
    let candidates = expected.split('`').skip(1).step_by(2);
    let in_camel_case = written.replace(['-', '_'], "");
    let guess = candidates.clone().find(|candidate| candidate.eq_ignore_ascii_case(&in_camel_case));
    let guess = guess.or_else(|| nearest(written, candidates))?;
    Some(format!("{complaint}`; did you mean `{guess}`?"))
}
