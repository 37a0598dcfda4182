//! Tells a fault of the chart from a fault of a trial.

use std::path::Path;

use super::fields;
use super::setting::{Setting, Sort};
use crate::checks::chart::UNMOUNTED;
use crate::checks::{api, custom, document, placeholder, refs, schema, update, value};
use crate::common::model::{Complaint, Finding, Form, Place, Rule, Severity};
use crate::render::tool::rules::FAILED;
use crate::run::chart_checks::move_to;
use crate::text::path::Step;

/// What a finding says of its template.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nature {
    /// Every value that enters the block crashes it.
    LostRoot,
    /// No value mends it: a nil pointer, or a template that does not exist.
    Crash,
    /// The output is not YAML, or has a key twice.
    Syntax,
    /// A key or a constant of the template's own text is wrong.
    Text,
    /// A value is printed where it does not belong, or with another type.
    Misplaced,
    /// The object is refused, or does not work, as a whole.
    Meaning,
    /// The same, at a value that the trial has set.
    Given,
    /// An object or a mount is gone, and what needs it stays.
    Unwired,
    /// The server refuses the upgrade from the last release.
    Upgrade,
    /// The API is gone or going. A chart may keep a switch for older clusters.
    Dated,
}

fn last_key(steps: &[Step]) -> &str {
    steps.iter().rev().find_map(|step| if let Step::Key(key) = step { Some(&**key) } else { None }).unwrap_or_default()
}

fn nature(finding: &Finding) -> Option<Nature> {
    let (place, rule) = (&finding.place, finding.rule);
    let is = |rules: &[&Rule]| rules.contains(&rule);
    let is_written_here = !place.approximate && !matches!(place.form, Form::ValueAction | Form::BlockAction);
    let is_in_template = place.path.as_ref().is_some_and(|path| path.iter().any(|step| step == "templates"));
    let is_constant = !place.approximate && is_in_template && matches!(place.form, Form::Literal | Form::Blank);
    let (unknown_field, wrong_type) = (&schema::UNKNOWN_FIELD, &schema::WRONG_TYPE);
    Some(match finding.complaint {
        // The text that `tpl` runs is a value, which the user may be meant to replace.
        Some(Complaint::CrashInValue | Complaint::WrongType) => Nature::Meaning,
        Some(Complaint::LostRoot) => Nature::LostRoot,
        Some(Complaint::Crash) => Nature::Crash,
        Some(Complaint::NotYaml) => Nature::Syntax,
        _ if rule == &FAILED => return None,
        _ if update::RULES.contains(&rule) => Nature::Upgrade,
        _ if matches!(rule.family(), "render" | "internal") => return None,
        _ if place.prints_given && is(&[unknown_field, wrong_type]) => Nature::Misplaced,
        _ if place.prints_given => Nature::Given,
        // Where a value holds the name, the user names an object of their own.
        _ if rule == &refs::MISSING && !is_in_template && place.path.is_some() => return None,
        _ if is(&[&refs::MISSING, &UNMOUNTED]) => Nature::Unwired,
        _ if is(&[&document::SYNTAX, &document::DUPLICATE_KEY, &document::DROPPED_TEXT]) => Nature::Syntax,
        _ if rule == unknown_field && !is_written_here => Nature::Misplaced,
        _ if is(&[unknown_field, &schema::UNKNOWN_KIND]) => Nature::Text,
        _ if is_constant && is(&[wrong_type, &custom::CONSTRAINT, &api::NAME, &api::LABEL, &api::INVALID]) => {
            Nature::Text
        }
        _ if is(&[wrong_type, &placeholder::MISSING_VALUE]) => Nature::Misplaced,
        _ if is(&[&schema::REMOVED_API, &schema::DEPRECATED_API]) => Nature::Dated,
        // A chart may have a template for APIs that few clusters serve.
        _ if is(&[&schema::OPTIONAL_API, &custom::UNSERVED]) => return None,
        // A default certificate is there to be replaced.
        _ if rule == &value::pem::RULE => return None,
        _ => Nature::Meaning,
    })
}

/// Whether a finding is worth the renders that narrow it down, if one of these sorts is behind it.
pub fn may_count(finding: &Finding, sorts: &[Sort]) -> bool {
    sorts.iter().any(|sort| severity(finding, *sort).is_some())
}

/// `sort` is that of the least sure setting that it needs. `None` if that is more likely at fault than the chart.
pub fn severity(finding: &Finding, sort: Sort) -> Option<Severity> {
    let is_given = finding.place.prints_given;
    let is_refused = finding.severity == Severity::Error;
    match (nature(finding)?, sort) {
        (Nature::LostRoot, _) | (Nature::Upgrade, Sort::Switch | Sort::Choice) => Some(finding.severity),
        (Nature::Upgrade, _) | (Nature::Dated, Sort::Switch | Sort::Choice) => Some(Severity::Warning),
        (Nature::Unwired, _) if sort <= Sort::Field => Some(Severity::Warning),
        (Nature::Given | Nature::Misplaced, Sort::Shape) if is_refused && is_given => Some(Severity::Warning),
        (Nature::Meaning, Sort::Shape) if finding.rule == &FAILED => Some(Severity::Warning),
        (Nature::Given | Nature::Misplaced | Nature::Meaning, Sort::Switch) => Some(finding.severity),
        (Nature::Meaning, Sort::Choice) => Some(Severity::Warning),
        (Nature::Given, Sort::Choice) if is_refused => Some(Severity::Warning),
        (Nature::Meaning, Sort::Word) if is_refused && is_of_structure(finding) => Some(Severity::Warning),
        (Nature::Misplaced, Sort::Field) => Some(Severity::Warning),
        (Nature::Given | Nature::Misplaced, _) if is_given => None,
        (Nature::Crash | Nature::Syntax | Nature::Text | Nature::Misplaced, Sort::Switch | Sort::Choice) => {
            Some(finding.severity)
        }
        (Nature::Text, _) | (_, Sort::Circumstance) => Some(Severity::Warning),
        (Nature::Crash | Nature::Syntax, Sort::Word | Sort::Field | Sort::Shape) => Some(Severity::Warning),
        (Nature::Crash, Sort::Guess) if !is_given => Some(Severity::Warning),
        _ => None,
    }
}

/// Whether it is about the template's own parts, so that a sample has only led into their branch.
fn is_of_structure(finding: &Finding) -> bool {
    let is_of_parts = [&api::REFERENCE, &api::SELECTOR].contains(&finding.rule)
        || matches!(finding.rule.family(), "deploy" | "ref" | "placeholder");
    is_of_parts
        || (finding.rule == &api::REQUIRED && !matches!(finding.place.form, Form::ValueAction | Form::BlockAction))
}

/// Whether a value that the user is meant to fill in may be all that is missing.
pub fn may_lack_a_companion(finding: &Finding) -> bool {
    let is_of_meaning = matches!(nature(finding), Some(Nature::Meaning | Nature::Given | Nature::Unwired));
    is_of_meaning || (nature(finding) == Some(Nature::Misplaced) && !finding.place.prints_given)
}

pub fn is_unwired(finding: &Finding) -> bool {
    nature(finding) == Some(Nature::Unwired)
}

/// Whether the setting, and not the chart, is at fault.
pub fn is_of_setting(finding: &Finding, setting: &Setting) -> bool {
    let name = setting.path.last().map_or("", String::as_str);
    if setting.sort <= Sort::Choice {
        // Who sets `create: false` makes the object themselves.
        return finding.rule == &refs::MISSING && (name.starts_with("create") || name.ends_with("Create"));
    }
    // A sample that is refused in the very field that its value is named after is wrong itself.
    let steps = finding.field.steps();
    let holder = if finding.rule == &schema::UNKNOWN_FIELD { &steps[..steps.len().saturating_sub(1)] } else { steps };
    finding.place.prints_given
        && nature(finding) != Some(Nature::Upgrade)
        && fields::is_named_after(name, last_key(holder))
}

/// Whether a place is in the chart itself, and not in a dependency.
fn is_own(place: &Place, chart: &Path) -> bool {
    ["templates", "values.yaml"].iter().any(|name| place.is_at_or_below(&chart.join(name)))
}

/// A library's helper prints the values of many templates, so the line that calls it stands for it.
pub fn leave_libraries(findings: &mut [Finding], chart: &Path) {
    for finding in findings.iter_mut().filter(|it| it.place.prints_given && !is_own(&it.place, chart)) {
        if let Some(own) = finding.related.iter().find(|place| is_own(place, chart)) {
            finding.place = Place { label: None, prints_given: true, ..own.clone() };
            finding.related.clear();
        }
    }
}

/// Where several keys of one `include` are out of place, the fault is its indentation, and is reported there.
pub fn blame_includes(findings: &mut [Finding]) {
    let include = |finding: &Finding| {
        let via = finding
            .related
            .first()
            .filter(|_| finding.rule == &schema::UNKNOWN_FIELD && !finding.place.prints_given)?;
        Some((via.file.clone(), via.line))
    };
    let includes: Vec<_> = findings.iter().map(include).collect();
    for (finding, own) in findings.iter_mut().zip(&includes) {
        if own.is_some() && includes.iter().filter(|other| *other == own).count() > 1 {
            move_to(finding, 0);
            finding.help = Some("check the indentation of what this line prints".into());
        }
    }
}
