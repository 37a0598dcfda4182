//! Reads a render into objects, and runs every check that needs nothing but the object.

use std::io;
use std::sync::Arc;

use rayon::prelude::*;

use super::recent::RecentTexts;
use super::store::{self, Address, StoredObject, TargetObjects, Text, TextFault};
use super::{
    Context, Cursor, Verdict, api, contract, custom, deploy, document, embedded, placeholder, policy, schema, sops,
    value, versioned, wiring,
};
use crate::common::config::Settings;
use crate::common::config::cluster::ClusterFile;
use crate::common::files::SectionedText;
use crate::common::guard::guarded;
use crate::common::model::{Object, Render, Target};
use crate::common::show::Secrets;
use crate::text::source::{Source, Span};
use crate::text::yaml::{self, Piece};

/// Fewer documents than this are not worth handing to another thread.
pub(super) const DOCUMENTS_PER_TASK: usize = 16;

/// What reading some documents gave.
#[derive(Default)]
struct Reading {
    objects: Vec<StoredObject>,
    verdicts: Vec<(usize, Verdict)>,
    text_faults: Vec<TextFault>,
    secret_sources: Vec<usize>,
}

/// Each verdict comes with the position of its object in the target.
pub type Read<'a> = (TargetObjects<'a>, Vec<(usize, Verdict)>);

pub(super) fn read<'a>(
    target: &'a Target,
    render: Render,
    settings: &'a Settings,
    recent: &Arc<RecentTexts>,
) -> Read<'a> {
    let context = Context { settings, target, render: &render };
    let mut pieces = Vec::new();
    for (number, source) in render.sources.iter().enumerate() {
        pieces.extend(yaml::split(source.text()).into_iter().map(|piece| (number, piece)));
    }
    let add = |reading: Reading, (number, piece)| reading.with(number, &render.sources[number], piece, context);
    let readings = pieces.into_par_iter().with_min_len(DOCUMENTS_PER_TASK).fold(Reading::default, add).collect();
    let (mut objects, verdicts) = Reading::join(readings).finish(target, render, settings);
    objects.release_text(recent);
    (objects, verdicts)
}

/// The same, with only a few sections in memory at a time.
pub(super) fn read_sections<'a>(
    target: &'a Target,
    render: Render,
    text: Arc<SectionedText>,
    settings: &'a Settings,
    recent: &Arc<RecentTexts>,
) -> io::Result<Read<'a>> {
    let context = Context { settings, target, render: &render };
    let read_one = |(number, next): (usize, io::Result<_>)| {
        let (section, bytes) = next?;
        let source = text.decode(section, bytes);
        let pieces = yaml::split(source.text()).into_iter();
        let mut reading =
            pieces.fold(Reading::default(), |reading, piece| reading.with(number, &source, piece, context));
        reading.objects.shrink_to_fit();
        Ok((number, (section, reading)))
    };
    let mut all = text.sections().enumerate().par_bridge().map(read_one).collect::<io::Result<Vec<_>>>()?;
    all.sort_unstable_by_key(|(number, _)| *number);
    let (sections, readings) = all.into_iter().map(|(_, read)| read).unzip();
    let (objects, verdicts) = Reading::join(readings).finish(target, render, settings);
    Ok((TargetObjects { text: Text::Sections(text, sections, recent.clone()), ..objects }, verdicts))
}

/// The objects of a cluster file, which are known to the checks but not checked.
pub fn read_recorded<'a>(target: &'a Target, file: &ClusterFile, settings: &'a Settings) -> TargetObjects<'a> {
    let stored = |object: Object| StoredObject::new(&object, Address::Kept(object.clone().into()), settings);
    Reading { objects: file.objects().map(stored).collect(), ..Reading::default() }
        .finish(target, Render::default(), settings)
        .0
}

/// `settle` decides which of their faults hide others.
fn check_object(root: Cursor<'_>) {
    if !document::check(root) || !sops::check(root) {
        return;
    }
    placeholder::check(root);
    if schema::check(root) {
        api::check(root, custom::check_default);
        deploy::check_object(root);
        versioned::check(root);
    }
    value::check(root);
    contract::check(root);
    wiring::tls_hosts(root);
    policy::compile::check(root);
    embedded::check_object(root);
    deploy::images_of_custom_resource(root);
    policy::count_unevaluated(root);
}

impl Reading {
    fn with(mut self, source: usize, text: &Arc<Source>, piece: Piece, context: Context<'_>) -> Self {
        if let Err(crash) = guarded(|| self.add(source, text, piece, context)) {
            let span = Span { end: piece.span.start, ..piece.span };
            self.text_faults.push(TextFault { source, document: piece.span, span, fault: *crash });
        }
        self
    }

    fn add(&mut self, source: usize, text: &Arc<Source>, piece: Piece, context: Context<'_>) {
        let mut report = |span, fault| self.text_faults.push(TextFault { source, document: piece.span, span, fault });
        let document = match store::parse(piece, text, context) {
            Ok(document) => document,
            Err(error) => return report(error.span, document::unreadable(&error)),
        };
        if let Some(span) = document.dropped_text() {
            report(span, document::dropped_text());
        }
        for object in Object::all_in(&document) {
            if let Some(verdict) = store::inspect(&object, context, check_object) {
                self.verdicts.push((self.objects.len(), verdict));
            }
            self.secret_sources.extend(Secrets::may_be_in(&object).then_some(source));
            let is_kept = object.root().parent().is_some() || object.defined_kind().is_some();
            let address = if is_kept {
                Address::Kept(object.clone().into())
            } else {
                Address::Document { source: source as u32, piece }
            };
            self.objects.push(StoredObject::new(&object, address, context.settings));
        }
    }

    fn join(readings: Vec<Self>) -> Self {
        let objects = Vec::with_capacity(readings.iter().map(|reading| reading.objects.len()).sum());
        let mut all = Self { objects, ..Self::default() };
        for mut next in readings {
            let before = all.objects.len();
            all.verdicts.extend(next.verdicts.into_iter().map(|(position, verdict)| (before + position, verdict)));
            all.objects.append(&mut next.objects);
            all.text_faults.append(&mut next.text_faults);
            all.secret_sources.append(&mut next.secret_sources);
        }
        all
    }

    fn finish<'a>(self, target: &'a Target, render: Render, settings: &'a Settings) -> Read<'a> {
        let Self { objects, verdicts, text_faults, mut secret_sources } = self;
        secret_sources.extend(text_faults.iter().map(|fault| fault.source));
        secret_sources.sort_unstable();
        secret_sources.dedup();
        let (text, objects) = (Text::Rendered, Arc::new(objects));
        (TargetObjects { target, render, text_faults, secret_sources, objects, settings, edits: None, text }, verdicts)
    }
}
