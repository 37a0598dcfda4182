//! Moves a finding from a value that is right to the template that prints it wrongly.

use crate::checks::schema::UNKNOWN_FIELD;
use crate::common::files::Repository;
use crate::common::model::{Finding, Form, Help, Place, Suggestion};
use crate::render::helm::CHART_FILE;
use crate::text::path::Step;
use crate::text::template::PRINTED_HERE;
use crate::text::yaml::{self, Value};

/// `findings` are those of one release.
pub fn point_at_templates(findings: &mut Vec<Finding>, repository: &Repository) {
    let mut reindented = Vec::new();
    findings.retain_mut(|finding| {
        if finding.rule == &UNKNOWN_FIELD && reindent(finding, repository) {
            // Each key that the action prints is out of place.
            let action = (finding.place.path.clone(), finding.place.line, finding.object().cloned());
            let is_first = !reindented.contains(&action);
            reindented.push(action);
            return is_first;
        }
        quote(finding, repository);
        leave_chart_file(finding, repository);
        true
    });
}

/// The positions among its related places of the actions that print it, the innermost first.
fn printers(finding: &Finding) -> Vec<usize> {
    let is_printer = |position: &usize| finding.related[*position].label.as_deref() == Some(PRINTED_HERE);
    (0..finding.related.len()).filter(is_printer).collect()
}

fn is_editable(place: &Place, repository: &Repository) -> bool {
    place.path.as_ref().is_some_and(|path| repository.resolve(path).is_ok())
}

pub fn move_to(finding: &mut Finding, related: usize) {
    let action = Place { label: None, prints_given: finding.place.prints_given, ..finding.related[related].clone() };
    finding.related[related] = std::mem::replace(&mut finding.place, action).labelled("written here");
}

/// The chart's name is a part of most names, and is not why an object is missing or comes too late.
fn leave_chart_file(finding: &mut Finding, repository: &Repository) {
    if matches!(finding.rule.family(), "deploy" | "ref" | "update")
        && finding.place.path.as_ref().is_some_and(|path| path.ends_with(CHART_FILE))
        && let Some(&outermost) = printers(finding).last()
        && is_editable(&finding.related[outermost], repository)
    {
        move_to(finding, outermost);
        finding.related.remove(outermost);
        finding.place.approximate = false;
    }
}

/// Quotes in a values file do not reach the output through `{{ .Values.a }}`.
fn quote(finding: &mut Finding, repository: &Repository) {
    let Some(Suggestion::Quote(text)) = finding.help.as_ref().and_then(|help| help.suggestion.clone()) else { return };
    let drops_quotes = |position: &usize| {
        let action = &finding.related[*position];
        action.form == Form::ValueAction && action.snippet.as_ref().is_none_or(|line| !line.text.contains("Json"))
    };
    let is_value = finding.place.path.as_ref().is_some_and(|path| path.iter().all(|step| step != "templates"));
    let last = printers(finding).into_iter().take_while(drops_quotes).last();
    let (Some(action), true) = (last, is_value) else { return };
    let line =
        finding.related[action].snippet.as_ref().map_or("", |line| line.text.split(" #").next().unwrap_or_default());
    let is_whole_value = line.split_once("{{").is_some_and(|(before, rest)| {
        before.trim_end().ends_with([':', '-']) && !rest.contains("{{") && rest.trim_end().ends_with("}}")
    });
    if is_editable(&finding.related[action], repository) {
        // Where helm rewords the value, `| quote` would keep the wrong text. Then the value needs its quotes first.
        let marked = finding.place.snippet.as_ref().map_or("", |it| &it.text[it.start..it.end]);
        if is_reworded(marked) {
            finding.help =
                Some(Suggestion::Quote(text.and(Some(marked.into()))).because("and add `| quote` in the template"));
            return;
        }
        move_to(finding, action);
        let advice = "put quotes around the whole value in the template";
        finding.help = Some(Help::either(is_whole_value.then_some(Suggestion::QuoteInTemplate), advice));
    } else if is_whole_value {
        let text = text.as_deref().unwrap_or("...");
        finding.help = Some(format!("the chart prints it without quotes, so quote it twice: \"'{text}'\"").into());
    }
}

/// Whether helm prints a plain value as other text: `1.10` as `1.1`, `1000000` as `1e+06`, `yes` as `true`.
fn is_reworded(written: &str) -> bool {
    match yaml::resolve(written) {
        Value::Bool(value) => value.to_string() != written,
        Value::Int(_) | Value::Float(_) => {
            !written.parse::<f64>().is_ok_and(|it| it.abs() < 1e6 && it.to_string() == written)
        }
        _ => false,
    }
}

/// Whether an action that prints the key indents it too little. The finding is then moved there.
fn reindent(finding: &mut Finding, repository: &Repository) -> bool {
    let edit_at = |position: Option<usize>| {
        let place = position.map_or(&finding.place, |position| &finding.related[position]);
        let (Some(path), Form::BlockAction) = (&place.path, place.form) else { return None };
        Some((position, deeper_indent(repository.read(path).ok()?.text(), place.line, finding.field.steps())?))
    };
    let edit = printers(finding).into_iter().rev().map(Some).chain([None]).find_map(edit_at);
    let Some((position, suggestion)) = edit else { return false };
    if let Some(position) = position {
        move_to(finding, position);
    }
    finding.help = Some(suggestion.into());
    true
}

/// The edit that puts what an action prints below the key above it, if the field at fault has missed that key.
fn deeper_indent(template: &str, line: usize, field: &[Step]) -> Option<Suggestion> {
    let lines: Vec<_> = template.lines().take(line).collect();
    let (action, above) = lines.split_last()?;
    let (before, after) = action.rsplit_once("indent ")?;
    let written: usize = after.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()?;
    let column = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    // The action is on the line of its key, or below that key and its other entries.
    let is_own_line = action.trim_start().starts_with("{{");
    let mut texts =
        above.iter().rev().copied().filter(|it| !it.trim_start().starts_with(['{', '#']) && !it.trim().is_empty());
    let mut holder = if is_own_line { texts.next()? } else { action.split("{{").next()? };
    if is_own_line && !holder.trim_end().ends_with(':') && column(holder) == column(action) {
        holder = texts.find(|text| column(text) < column(action))?;
    }
    let key = holder.trim_start_matches([' ', '-']).trim_end().strip_suffix(':')?;
    let has_missed_key = !field.split_last()?.1.iter().any(|step| matches!(step, Step::Key(own) if **own == *key));
    let function = if before.ends_with('n') { "nindent" } else { "indent" };
    let edit =
        Suggestion::replace_word(&format!("{function} {written}"), &format!("{function} {}", column(holder) + 2));
    (written <= column(holder) && has_missed_key).then_some(edit)
}
