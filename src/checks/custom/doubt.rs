//! A schema from a catalogue, or a built-in one, may be of another release than the cluster's.
//! What only it objects to is a warning, unless no release would admit that.

use super::report;
use super::violation::{Outcome, Problem, Violation};
use crate::checks::Cursor;
use crate::common::model::Severity;
use crate::kubernetes::schema::catalog::Provenance;
use crate::kubernetes::schema::crd::Schema;
use crate::text::syntax::suggest::nearest;

pub(super) fn report<'a>(
    root: Cursor<'a>,
    mut outcome: Outcome<'a>,
    mut server_side: Option<Outcome<'a>>,
    provenance: Provenance,
) {
    let take_certain = |outcome: &mut Outcome<'a>| Outcome {
        violations: outcome.violations.extract_if(.., |violation| is_certain(root, violation, provenance)).collect(),
        ..Outcome::default()
    };
    report::outcome(root, take_certain(&mut outcome), server_side.as_mut().map(take_certain));
    let doubt = match provenance {
        Provenance::BuiltIn => {
            "only kubevet's own schema says so; the cluster's release may differ, and --crds overrides it"
        }
        _ => "only a catalogue's schema says so; the operator may be older or newer, and --crds overrides it",
    };
    root.amending(
        |fault| fault.severity(Severity::Warning).more_help(doubt),
        || report::outcome(root, outcome, server_side),
    );
}

fn is_certain(root: Cursor<'_>, violation: &Violation<'_>, provenance: Provenance) -> bool {
    let is_built_in = provenance == Provenance::BuiltIn;
    match &violation.problem {
        Problem::WrongType(_) => true,
        Problem::UnknownField(map) => is_slip(root, violation, map, is_built_in),
        Problem::Choice { is_slip, .. } => *is_slip && is_built_in,
        // A file that no controller is known to apply may be a patch.
        Problem::Missing => is_built_in && root.context().target.owner.is_some(),
        Problem::Null | Problem::Constraint { .. } => is_built_in,
        Problem::Rule { .. } => false,
    }
}

/// A newer release often adds a field that is like an older one: `mtls`, `secretRefs`, `ipv6`.
fn is_slip(root: Cursor<'_>, violation: &Violation<'_>, map: &Schema, is_built_in: bool) -> bool {
    let written = violation.name();
    let Some(meant) = nearest(written, map.field_names()) else { return false };
    let (field, _) = root.object().root().nearest(violation.path.steps());
    let has_both = field.parent().is_some_and(|parent| parent.get(meant).is_some());
    let (written, meant) = (written.to_lowercase(), meant.to_lowercase());
    let letters = |name: &str| name.replace(|letter: char| letter.is_ascii_digit(), "");
    let sorted = |name: &str| name.chars().collect::<std::collections::BTreeSet<_>>();
    let is_garbled = written.len() <= meant.len() && sorted(&written) == sorted(&meant);
    let is_relative = written.starts_with(&meant)
        || written.ends_with(&meant)
        || letters(&written) == letters(&meant)
        || written.len() <= 4
        || strsim::osa_distance(&written, &meant) > 1;
    !has_both && (is_built_in || is_garbled || !is_relative)
}
