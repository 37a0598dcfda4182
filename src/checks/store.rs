//! The objects of a run, by id. It keeps an identity and a few facts of each, and parses one again when asked.

use std::ops::Index;
use std::sync::Arc;

use rayon::prelude::*;

use super::cursor::{self, Context, Cursor, Verdict};
use super::facts::Facts;
use super::recent::RecentTexts;
use super::update::Edits;
use super::vars;
use crate::common::config::Settings;
use crate::common::files::{SECTION_BYTES, Section, SectionedText};
use crate::common::guard::guarded;
use crate::common::model::{Fault, Identity, Object, ObjectId, Recipe, Render, Target};
use crate::common::show::Secrets;
use crate::kubernetes::schema::builtin;
use crate::text::source::{Source, Span};
use crate::text::yaml::{self, Piece};

/// What checks said. An object may come up several times.
pub type Verdicts = Vec<(ObjectId, Verdict)>;

pub struct Store<'a> {
    /// The `target` of an id is a position in this list.
    pub targets: Vec<TargetObjects<'a>>,
}

/// What one target rendered.
pub struct TargetObjects<'a> {
    pub target: &'a Target,
    /// Plain text may not be in it; [`Self::source`] has that.
    pub render: Render,
    pub text_faults: Vec<TextFault>,
    /// The numbers of the sources that may hold Secrets.
    pub(super) secret_sources: Vec<usize>,
    pub(super) objects: Arc<Vec<StoredObject>>,
    pub settings: &'a Settings,
    /// Only in the check of a change.
    pub edits: Option<&'a Edits>,
    pub(super) text: Text,
}

/// Where the text of a target is.
#[derive(Clone)]
pub(super) enum Text {
    Rendered,
    /// In its one file, which has this length.
    File(usize, Arc<RecentTexts>),
    Sections(Arc<SectionedText>, Vec<Section>, Arc<RecentTexts>),
}

pub struct StoredObject {
    pub identity: Identity,
    pub facts: Facts,
    is_cluster_scoped: bool,
    address: Address,
}

impl StoredObject {
    pub(super) fn new(object: &Object, address: Address, settings: &Settings) -> Self {
        let is_cluster_scoped = builtin::is_namespaced(object.group(), object.kind()) == Some(false);
        Self { identity: object.identity(), facts: Facts::of(object, settings), is_cluster_scoped, address }
    }
}

pub(super) enum Address {
    Document {
        source: u32,
        piece: Piece,
    },
    /// CRDs, and the items of a List, which could only be parsed again all together.
    Kept(Box<Object>),
}

/// A fault in text that did not become an object.
#[derive(Clone)]
pub struct TextFault {
    /// The number of its source.
    pub source: usize,
    pub document: Span,
    pub span: Span,
    pub fault: Fault,
}

impl Index<ObjectId> for Store<'_> {
    type Output = StoredObject;

    fn index(&self, id: ObjectId) -> &StoredObject {
        &self.around(id).objects[id.object as usize]
    }
}

impl<'a> Store<'a> {
    /// The objects of the target that renders this one.
    pub fn around(&self, id: ObjectId) -> &TargetObjects<'a> {
        &self.targets[id.target as usize]
    }

    pub fn ids_of(&self, target: usize) -> impl Iterator<Item = ObjectId> + use<> {
        (0..self.targets[target].objects.len()).map(move |object| ObjectId::new(target, object))
    }

    /// Where an object is known to land; `None` if that is up to whoever applies it.
    pub fn namespace(&self, id: ObjectId) -> Option<&str> {
        let (identity, target) = (&self[id].identity, self.around(id).target);
        match &target.recipe {
            _ if self[id].is_cluster_scoped => Some(""),
            _ if !identity.namespace().is_empty() => Some(identity.namespace()),
            Recipe::Helm(release) => target.namespace.as_deref().or(release.namespace.as_deref()),
            _ => target.namespace.as_deref(),
        }
    }

    /// Parses an object again. `None` if its file has changed under the run.
    pub fn load(&self, id: ObjectId) -> Option<Object> {
        self.around(id).load(id)
    }

    /// Parses an object again and runs a check on it. Call it only for objects that the facts make suspect.
    pub fn inspect(&self, id: ObjectId, check: impl FnOnce(Cursor<'_>)) -> Option<(ObjectId, Verdict)> {
        Some((id, inspect(&self.load(id)?, self.around(id).context(), check)?))
    }
}

impl<'a> TargetObjects<'a> {
    /// The same objects, as those of a target that renders the same text.
    pub(super) fn for_other(&self, target: &'a Target, render: Render) -> Self {
        let (text_faults, secret_sources) = (self.text_faults.clone(), self.secret_sources.clone());
        Self {
            target,
            render,
            text_faults,
            secret_sources,
            objects: self.objects.clone(),
            text: self.text.clone(),
            ..*self
        }
    }

    /// Whether all that it deploys, and is deployed with, could be read.
    pub fn is_whole(&self) -> bool {
        self.render.is_whole() && self.text_faults.is_empty()
    }

    pub fn identities(&self) -> impl Iterator<Item = &Identity> {
        self.objects.iter().map(|object| &object.identity)
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter_map(|stored| match &stored.address {
            Address::Kept(object) if object.defined_kind().is_some() => Some(&**object),
            _ => None,
        })
    }

    /// The groups and kinds of its custom resources that it does not define itself.
    pub fn undefined_kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        let defined: Vec<_> = self.definitions().filter_map(Object::defined_kind).collect();
        let custom = self.identities().filter(|identity| is_custom(identity));
        custom.map(|identity| (identity.group(), identity.kind())).filter(move |kind| !defined.contains(kind))
    }

    /// One of the texts that its objects are read from, unless the file has changed under the run.
    pub fn source(&self, number: usize) -> Option<Arc<Source>> {
        match &self.text {
            Text::Rendered => self.render.sources.get(number).cloned(),
            Text::File(length, recent) => recent.get((self.target.id, number), || {
                self.target.repository.read(self.target.recipe.location()?).ok().filter(|it| it.text().len() == *length)
            }),
            Text::Sections(text, sections, recent) => {
                recent.get((self.target.id, number), || text.read(sections[number]).ok())
            }
        }
    }

    pub fn secrets(&self) -> Secrets {
        let of_source = |&number| {
            let mut secrets = Secrets::default();
            self.source(number).inspect(|source| secrets.add_manifests(source));
            secrets
        };
        self.secret_sources
            .par_iter()
            .map(of_source)
            .reduce(Secrets::default, Secrets::join)
            .join(Secrets::of(self.target))
    }

    pub fn load(&self, id: ObjectId) -> Option<Object> {
        match &self.objects[id.object as usize].address {
            Address::Kept(object) => Some(Object::clone(object)),
            Address::Document { source, piece } => {
                let source = self.source(*source as usize).filter(|it| it.text().get(piece.span.range()).is_some())?;
                Object::all_in(&parse(*piece, &source, self.context()).ok()?).next()
            }
        }
    }

    pub(super) fn context(&self) -> Context<'_> {
        Context { settings: self.settings, target: self.target, render: &self.render }
    }

    /// A small plain file is read again when needed, rather than held for the whole run.
    pub(super) fn release_text(&mut self, recent: &Arc<RecentTexts>) {
        if let (Recipe::Files(files), [source]) = (&self.target.recipe, &self.render.sources[..])
            && files.len() == 1
            && self.target.rewrites.is_empty()
            && self.settings.vars.is_empty()
            && source.text().len() as u64 <= SECTION_BYTES
        {
            self.text = Text::File(source.text().len(), recent.clone());
            self.render.sources = Vec::new();
        }
    }
}

pub(super) fn is_custom(identity: &Identity) -> bool {
    !identity.kind().is_empty() && !identity.api_version().is_empty() && !builtin::is_builtin_group(identity.group())
}

pub(super) fn parse(
    piece: Piece,
    source: &Arc<Source>,
    context: Context<'_>,
) -> Result<Arc<yaml::Document>, yaml::Error> {
    let mut document = piece.parse(source)?;
    vars::fill(&mut document, context.target);
    Ok(Arc::new(document))
}

/// The verdict, if there is anything to say.
pub(super) fn inspect(object: &Object, context: Context<'_>, check: impl FnOnce(Cursor<'_>)) -> Option<Verdict> {
    let mut verdict = guarded(|| cursor::inspect(object, context, check)).unwrap_or_else(|crash| (*crash).into());
    let excused = verdict.faults.iter().filter(|fault| vars::excuses(fault, object.root()));
    verdict.muted.extend(excused.map(|fault| fault.field.clone()));
    verdict.faults.shrink_to_fit();
    (verdict.faults.len() + verdict.gaps.len() + verdict.muted.len() > 0).then_some(verdict)
}
