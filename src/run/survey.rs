//! One target, rendered and read. It keeps an index of its objects, not their trees.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::guard::guarded;
use super::plan::{Part, Role};
use super::vars;
use crate::checks::{self, Context, Cursor, Entry, Verdict};
use crate::config::Settings;
use crate::model::{Bundle, Fatal, Fault, Identity, Object, Problem, Recipe, Subject, Target};
use crate::render::Renderer;
use crate::schema::builtin;
use crate::schema::catalog::{Catalog, Site};
use crate::source::{Source, Span};
use crate::yaml::{self, Piece};

/// A plain file up to this size is read again when needed, rather than held for the whole run.
const REREAD_BYTES: usize = 64 << 10;

/// Fewer documents than this are not worth handing to another thread.
const DOCUMENTS_PER_TASK: usize = 16;

pub struct Survey<'a> {
    pub position: usize,
    pub part: &'a Part,
    pub target: &'a Target,
    pub entries: Vec<Entry>,
    /// What checks said, with the position in `entries`. An object may have several.
    pub verdicts: Mutex<Vec<(usize, Verdict)>>,
    pub text_faults: Vec<TextFault>,
    pub check_time: Duration,
    addresses: Vec<Address>,
    bundle: Arc<Bundle>,
    /// The length of the one file whose text was let go.
    released: Option<usize>,
    renderer: &'a Renderer<'a>,
    settings: &'a Settings,
}

/// A fault in text that did not become an object.
pub struct TextFault {
    pub source: usize,
    pub document: Span,
    pub span: Span,
    pub fault: Fault,
}

enum Address {
    Document {
        source: u32,
        piece: Piece,
    },
    /// Definitions, and the items of a List, which could only be parsed again all together.
    Kept(Object),
}

/// What reading some documents gave.
#[derive(Default)]
struct Reading {
    entries: Vec<Entry>,
    addresses: Vec<Address>,
    verdicts: Vec<(usize, Verdict)>,
    text_faults: Vec<TextFault>,
}

impl<'a> Survey<'a> {
    pub fn take(
        position: usize,
        part: &'a Part,
        renderer: &'a Renderer<'a>,
        settings: &'a Settings,
    ) -> Result<Self, Fatal> {
        let target = &*part.target;
        let mut bundle = guarded(|| renderer.render(target)).unwrap_or_else(|fault| {
            let problem = Problem { fault: *fault, subject: Subject::Failure(String::new()) };
            Ok(Arc::new(Bundle { problems: vec![problem], ..Bundle::default() }))
        })?;
        let started = Instant::now();
        let Reading { mut entries, mut addresses, mut verdicts, text_faults } =
            read(Context { settings, target, bundle: &bundle });
        if part.role != Role::Selected {
            verdicts.iter_mut().for_each(|(_, verdict)| {
                *verdict = Verdict { muted: std::mem::take(&mut verdict.muted), ..Verdict::default() }
            });
        }
        entries.shrink_to_fit();
        addresses.shrink_to_fit();

        let mut released = None;
        if let (Recipe::Files(_), Some(bundle)) = (&target.recipe, Arc::get_mut(&mut bundle))
            && let [file] = &bundle.sources[..]
            && file.text().len() <= REREAD_BYTES
            && file.path().is_some_and(|path| path.is_file())
        {
            released = Some(file.text().len());
            bundle.sources = Vec::new();
        }
        let (verdicts, check_time) = (Mutex::new(verdicts), started.elapsed());
        Ok(Self {
            position,
            part,
            target,
            entries,
            verdicts,
            text_faults,
            check_time,
            addresses,
            bundle,
            released,
            renderer,
            settings,
        })
    }

    pub fn site(&self) -> Site<'_> {
        Site { target: self.position, scope: &self.target.scope }
    }

    /// The bundle, perhaps without its text.
    pub fn summary(&self) -> &Bundle {
        &self.bundle
    }

    /// The bundle with its text, unless the file has changed under the run.
    pub fn bundle(&self) -> Arc<Bundle> {
        let reread = self.released.and_then(|length| {
            let bundle = self.renderer.render(self.target).ok()?;
            matches!(&bundle.sources[..], [file] if file.text().len() == length).then_some(bundle)
        });
        reread.unwrap_or_else(|| self.bundle.clone())
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Object> {
        self.addresses.iter().filter_map(|address| match address {
            Address::Kept(object) if object.defined_kind().is_some() => Some(object),
            _ => None,
        })
    }

    /// The groups and kinds of its custom resources that it does not define itself.
    pub fn undefined_kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        let defined: Vec<_> = self.definitions().filter_map(Object::defined_kind).collect();
        let custom = self.entries.iter().map(|entry| &entry.identity).filter(|identity| is_custom(identity));
        custom.map(|identity| (identity.group(), identity.kind())).filter(move |kind| !defined.contains(kind))
    }

    pub fn load(&self, bundle: &Bundle, object: usize) -> Option<Object> {
        match &self.addresses[object] {
            Address::Kept(object) => Some(object.clone()),
            Address::Document { source, piece } => {
                let document = parse(*piece, bundle.sources.get(*source as usize)?, self.settings).ok()?;
                Object::all_in(&document).next()
            }
        }
    }

    pub fn inspect(&self, bundle: &Bundle, position: usize, check: impl FnOnce(Cursor<'_>)) {
        let context = Context { settings: self.settings, target: self.target, bundle };
        let verdict = self.load(bundle, position).and_then(|object| inspect(&object, context, check));
        if let Some(verdict) = verdict {
            self.record(position, verdict);
        }
    }

    pub fn record(&self, position: usize, verdict: Verdict) {
        self.verdicts.lock().expect("no check runs under the lock").push((position, verdict));
    }

    pub fn check_custom_resources(&self, catalog: &Catalog) {
        let custom: Vec<_> =
            (0..self.entries.len()).filter(|&position| is_custom(&self.entries[position].identity)).collect();
        if !custom.is_empty() {
            let bundle = self.bundle();
            custom.into_par_iter().with_min_len(DOCUMENTS_PER_TASK).for_each(|position| {
                self.inspect(&bundle, position, |root| checks::custom::check(root, catalog, self.site()));
            });
        }
    }
}

fn is_custom(identity: &Identity) -> bool {
    !identity.kind().is_empty() && !identity.api_version().is_empty() && !builtin::is_builtin_group(identity.group())
}

fn parse(piece: Piece, source: &Arc<Source>, settings: &Settings) -> Result<Arc<yaml::Document>, yaml::Error> {
    let mut document = piece.parse(source)?;
    vars::fill(&mut document, &settings.vars);
    Ok(Arc::new(document))
}

/// The verdict, if there is anything to say.
fn inspect(object: &Object, context: Context<'_>, check: impl FnOnce(Cursor<'_>)) -> Option<Verdict> {
    let mut verdict = guarded(|| checks::inspect(object, context, check))
        .unwrap_or_else(|fault| Verdict { faults: vec![*fault], ..Verdict::default() });
    if !context.settings.vars.is_empty() {
        verdict.muted.extend(
            verdict.faults.iter().filter(|fault| vars::excuses(fault, object.root())).map(|fault| fault.field.clone()),
        );
    }
    (verdict.faults.len() + verdict.gaps.len() + verdict.muted.len() > 0).then_some(verdict)
}

fn read(context: Context<'_>) -> Reading {
    let sources = context.bundle.sources.iter().enumerate();
    let pieces: Vec<_> = sources
        .flat_map(|(number, source)| yaml::split(source.text()).into_iter().map(move |piece| (number, piece)))
        .collect();
    pieces
        .into_par_iter()
        .with_min_len(DOCUMENTS_PER_TASK)
        .fold(Reading::default, |mut reading, (source, piece)| {
            if let Err(fault) = guarded(|| reading.add(source, piece, context)) {
                let span = Span { end: piece.span.start, ..piece.span };
                reading.text_faults.push(TextFault { source, document: piece.span, span, fault: *fault });
            }
            reading
        })
        .reduce_with(Reading::append)
        .unwrap_or_default()
}

impl Reading {
    fn add(&mut self, source: usize, piece: Piece, context: Context<'_>) {
        let mut report = |span, fault| self.text_faults.push(TextFault { source, document: piece.span, span, fault });
        let document = match parse(piece, &context.bundle.sources[source], context.settings) {
            Ok(document) => document,
            Err(error) => return report(error.span, checks::document::unreadable(&error)),
        };
        if let Some(span) = document.dropped_text() {
            report(span, checks::document::dropped_text());
        }
        for object in Object::all_in(&document) {
            let entry = Entry { identity: object.identity(), facts: checks::refs::Facts::of(&object) };
            if let Some(verdict) = inspect(&object, context, checks::check_object) {
                self.verdicts.push((self.entries.len(), verdict));
            }
            self.entries.push(entry);
            let is_kept = object.root().parent().is_some() || object.defined_kind().is_some();
            self.addresses.push(if is_kept {
                Address::Kept(object)
            } else {
                Address::Document { source: source as u32, piece }
            });
        }
    }

    fn append(mut self, mut later: Self) -> Self {
        let before = self.entries.len();
        self.verdicts.extend(later.verdicts.into_iter().map(|(position, verdict)| (before + position, verdict)));
        self.entries.append(&mut later.entries);
        self.addresses.append(&mut later.addresses);
        self.text_faults.append(&mut later.text_faults);
        self
    }
}
