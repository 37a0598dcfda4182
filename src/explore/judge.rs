//! Tells a fault of the chart from a fault of a trial.

use super::setting::{Setting, Sort};
use crate::helm::Complaint;
use crate::model::{Finding, Severity};

/// What a finding says of its template.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nature {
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
}

fn nature(finding: &Finding) -> Option<Nature> {
    let place = &finding.place;
    let line = place.snippet.as_ref().map_or("", |snippet| snippet.text.trim());
    let is_constant =
        !place.approximate && place.file.contains("templates/") && !line.contains("{{") && !line.ends_with(':');
    Some(match finding.rule.id {
        "render/failed" => match Complaint::of(&finding.message) {
            Complaint::Crash => Nature::Crash,
            Complaint::NotYaml => Nature::Syntax,
            Complaint::WrongType => Nature::Meaning,
            _ => return None,
        },
        "schema/unknown-field" | "schema/type" if place.prints_given => Nature::Misplaced,
        _ if place.prints_given => return None,
        "yaml/syntax" | "yaml/duplicate-key" | "yaml/dropped-text" => Nature::Syntax,
        "schema/unknown-field" | "schema/unknown-kind" => Nature::Text,
        "schema/type" | "schema/constraint" | "api/name" | "api/label" | "api/invalid" if is_constant => Nature::Text,
        "schema/type" | "placeholder/missing-value" => Nature::Misplaced,
        // A chart may keep a switch for old clusters, and a template for APIs that few have.
        "schema/removed-api" | "schema/deprecated-api" | "schema/optional-api" | "schema/unserved" => return None,
        _ if matches!(finding.rule.family(), "render" | "internal") => return None,
        _ => Nature::Meaning,
    })
}

/// Whether a finding is worth the renders that narrow it down.
pub fn may_count(finding: &Finding) -> bool {
    nature(finding).is_some()
}

/// `settings` are the least that show it. `None` if they are more likely at fault than the chart.
pub fn severity(finding: &Finding, settings: &[Setting]) -> Option<Severity> {
    let sort = settings.iter().map(|setting| setting.sort).max()?;
    let is_given = finding.place.prints_given;
    match (nature(finding)?, sort) {
        (Nature::Misplaced, Sort::Field) => Some(Severity::Warning),
        (Nature::Misplaced, _) if is_given => None,
        (Nature::Crash | Nature::Syntax | Nature::Text | Nature::Misplaced, Sort::Switch | Sort::Choice) => {
            Some(finding.severity)
        }
        (Nature::Meaning, Sort::Switch) => Some(finding.severity),
        (Nature::Text, _) | (_, Sort::Circumstance) => Some(Severity::Warning),
        (Nature::Crash | Nature::Syntax, Sort::Word | Sort::Field) => Some(Severity::Warning),
        _ => None,
    }
}
