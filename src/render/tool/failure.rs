//! Makes a finding of what a renderer printed when it failed.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::rules::FAILED;
use crate::common::model::{Fault, Problem, Subject};
use crate::common::show::Mask;
use crate::common::show::text::without_credentials;

const MAX_MESSAGE_BYTES: usize = 600;

/// How much of a complaint is looked at.
const MAX_COMPLAINT_BYTES: usize = 1 << 20;

/// What follows the warnings.
pub fn error_of(complaint: &str) -> &str {
    let complaint = &complaint[..complaint.floor_char_boundary(MAX_COMPLAINT_BYTES)];
    let starts = std::iter::once(0).chain(complaint.match_indices('\n').map(|(feed, _)| feed + 1));
    let mut lines = starts.map(|start| &complaint[start..]);
    lines.find_map(|rest| rest.strip_prefix("Error: ").or(rest.strip_prefix("error: "))).unwrap_or(complaint)
}

/// The first of `remedies` whose words stand in the cause gives the help.
pub fn problem(tool: &str, cause: &str, complaint: &str, mask: &Mask, remedies: &[(&str, &str)]) -> Problem {
    let help = remedies.iter().find(|(sign, _)| cause.contains(sign)).map_or("", |(_, help)| help);
    let fault = Fault::new(&FAILED, format!("{tool} failed: {}", presentable(cause, mask))).help(help);
    fault.about(Subject::Failure(complaint.into()))
}

/// One short line, free of secrets.
fn presentable(cause: &str, mask: &Mask) -> String {
    let cause = mask_around_paths(&without_quoted_input(&without_credentials(cause)), mask);
    let words = cause.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut cause = words.collect::<Vec<_>>().join(" ");
    if let Some(here) = dunce::canonicalize(".").ok().filter(|here| here.parent().is_some()) {
        cause = cause.replace(&format!("{}/", here.display()), "").replace(&format!("in {}: ", here.display()), "");
    }
    if cause.len() > MAX_MESSAGE_BYTES {
        let half = MAX_MESSAGE_BYTES / 2;
        cause.replace_range(cause.floor_char_boundary(half)..cause.ceil_char_boundary(cause.len() - half), " … ");
    }
    cause
}

/// Renderers quote whole objects, patches and lists of literals, in Go's syntax or as JSON.
fn without_quoted_input(cause: &str) -> Cow<'_, str> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r#"\{\{\S* \S*\} \{.*"#,
            r#"map\[.*[\]}](?:\(nil\))?"#,
            r#"\{["\\].*\}"#,
            r#"\[(?:patch:|\{|- |apiVersion|kind).*"#,
            r#"\bliteral sources? .*"#,
            r#"\[\d+(?: \d+){3,}\]"#,
            r#""(?:[^"\\]|\\.)*\\n(?:[^"\\]|\\.)*""#,
            r#"!!\w+ `[^`]*`"#,
            r#"\banchor '[^']*'"#,
        ];
        pattern(&format!("(?s){}", forms.join("|")))
    });
    QUOTED.replace_all(cause, |quoted: &regex::Captures<'_>| match &quoted[0] {
        text if text.starts_with("literal") => "a literal is not KEY=VALUE, or repeats a key",
        text if text.starts_with("anchor") => "anchor (quote a value that starts with *)",
        _ => "…",
    })
}

/// A value such as the chart's name also stands in the paths of templates, where it gives nothing away.
fn mask_around_paths(cause: &str, mask: &Mask) -> String {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w./-]+/templates/[\w./-]+|<\$?\.Values\.[\w.]+>"));
    let (mut masked, mut done) = (String::new(), 0);
    for place in PLACE.find_iter(cause) {
        masked.extend([&*mask.value(&cause[done..place.start()]), place.as_str()]);
        done = place.end();
    }
    masked + &mask.value(&cause[done..])
}

pub fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the tests compile every pattern")
}
