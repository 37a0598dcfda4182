//! Reads a render into objects, and runs every check that needs nothing but the object.

use rayon::prelude::*;

use super::store::{self, Address, StoredObject, TargetObjects, TextFault};
use super::{
    Context, Cursor, Verdict, api, contract, custom, deploy, document, other_tools, placeholder, policy, schema, sops,
    value, versioned,
};
use crate::config::Settings;
use crate::config::cluster::ClusterFile;
use crate::guard::guarded;
use crate::model::{Gap, Object, Render, Target};
use crate::show::Secrets;
use crate::source::Span;
use crate::yaml::{self, Piece};

/// Fewer documents than this are not worth handing to another thread.
pub(super) const DOCUMENTS_PER_TASK: usize = 16;

/// What reading some documents gave.
#[derive(Default)]
struct Reading {
    objects: Vec<StoredObject>,
    verdicts: Vec<(usize, Verdict)>,
    text_faults: Vec<TextFault>,
    has_secrets: bool,
    has_templates: bool,
}

/// Each verdict comes with the position of its object in the target.
pub fn read<'a>(
    target: &'a Target,
    mut render: Render,
    settings: &'a Settings,
) -> (TargetObjects<'a>, Vec<(usize, Verdict)>) {
    let context = Context { settings, target, render: &render };
    let mut pieces = Vec::new();
    for (number, source) in render.sources.iter().enumerate() {
        pieces.extend(yaml::split(source.text()).into_iter().map(|piece| (number, piece)));
    }
    let readings = pieces.into_par_iter().with_min_len(DOCUMENTS_PER_TASK).fold(
        Reading::default,
        |mut reading, (source, piece)| {
            if let Err(crash) = guarded(|| reading.add(source, piece, context)) {
                let span = Span { end: piece.span.start, ..piece.span };
                reading.text_faults.push(TextFault { source, document: piece.span, span, fault: *crash });
            }
            reading
        },
    );
    let Reading { mut objects, verdicts, text_faults, has_secrets, has_templates } =
        readings.reduce_with(Reading::append).unwrap_or_default();
    objects.shrink_to_fit();
    render.remarks.gaps.extend(has_templates.then(Gap::of_other_tool));
    let may_hold_secrets = has_secrets || has_templates || !text_faults.is_empty() || !target.secrets.is_empty();
    let mut all =
        TargetObjects { target, render, text_faults, may_hold_secrets, objects, settings, edits: None, released: None };
    all.release_text();
    (all, verdicts)
}

/// The objects of a cluster file, which are known to the checks but not checked.
pub fn read_recorded<'a>(target: &'a Target, file: &ClusterFile, settings: &'a Settings) -> TargetObjects<'a> {
    let stored = |object: Object| StoredObject::new(&object, Address::Kept(object.clone().into()), settings);
    let (render, text_faults, objects) = (Render::default(), Vec::new(), file.objects().map(stored).collect());
    TargetObjects {
        target,
        render,
        text_faults,
        may_hold_secrets: false,
        objects,
        settings,
        edits: None,
        released: None,
    }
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
    policy::count_unevaluated(root);
}

impl Reading {
    fn add(&mut self, source: usize, piece: Piece, context: Context<'_>) {
        let mut report = |span, fault| self.text_faults.push(TextFault { source, document: piece.span, span, fault });
        let text = &context.render.sources[source];
        let document = match store::parse(piece, text, context) {
            Ok(document) => document,
            Err(error) if !error.is_limit && other_tools::is_template(text, piece.span, error.span, context.target) => {
                self.has_templates = true;
                return;
            }
            Err(error) => return report(error.span, document::unreadable(&error)),
        };
        if let Some(span) = document.dropped_text() {
            report(span, document::dropped_text());
        }
        for object in Object::all_in(&document) {
            if let Some(verdict) = store::inspect(&object, context, check_object) {
                self.verdicts.push((self.objects.len(), verdict));
            }
            self.has_secrets |= Secrets::may_be_in(&object);
            let is_kept = object.root().parent().is_some() || object.defined_kind().is_some();
            let address = if is_kept {
                Address::Kept(object.clone().into())
            } else {
                Address::Document { source: source as u32, piece }
            };
            self.objects.push(StoredObject::new(&object, address, context.settings));
        }
    }

    fn append(mut self, mut later: Self) -> Self {
        let before = self.objects.len();
        self.verdicts.extend(later.verdicts.into_iter().map(|(position, verdict)| (before + position, verdict)));
        self.objects.append(&mut later.objects);
        self.text_faults.append(&mut later.text_faults);
        self.has_secrets |= later.has_secrets;
        self.has_templates |= later.has_templates;
        self
    }
}
