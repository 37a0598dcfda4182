//! What a report may say of findings and targets.

use std::borrow::Cow;

use super::mask::Mask;
use super::structure::is_in_line;
use crate::common::model::{Finding, Help, Identity, LineOf, Place, Reach, Snippet, TargetReport};
use crate::text::path::Step;

impl Mask {
    pub fn finding(&self, finding: &mut Finding) {
        for sentence in
            finding.help.iter_mut().flat_map(Help::texts_mut).chain([&mut finding.message]).chain(&mut finding.settings)
        {
            self.sentence(sentence);
        }
        for step in &mut finding.field.0 {
            if let Step::Key(key) = step {
                self.sentence(key);
            }
        }
        for object in finding.occurrences.iter_mut().filter_map(|occurrence| occurrence.object.as_mut()) {
            self.identity(object);
        }
        for place in finding.related.iter_mut().chain([&mut finding.place]) {
            self.place(place);
        }
    }

    pub fn target(&self, target: &mut TargetReport) {
        let gaps = target.gaps.iter_mut().flat_map(|(_, gap)| [&mut gap.reason, &mut gap.remedy]);
        for sentence in gaps.chain(&mut target.notes).chain([&mut target.name, &mut target.name_at_root]) {
            self.sentence(sentence);
        }
        for object in &mut target.objects {
            self.identity(object);
        }
    }

    pub fn reach(&self, reach: &mut Reach) {
        for unreached in reach.unreached_templates.iter_mut().chain(&mut reach.unreached_branches) {
            unreached.condition.iter_mut().for_each(|condition| self.sentence(condition));
        }
    }

    fn sentence(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.message(text) {
            *text = masked;
        }
    }

    pub fn identity(&self, object: &mut Identity) {
        if self.finds(object.namespace()) || self.finds(object.name()) {
            let [namespace, name] = [object.namespace(), object.name()].map(|part| self.value(part));
            *object = Identity::new([object.api_version(), object.kind(), &namespace, &name]);
        }
    }

    /// The one place that decides whether a line of the repository is quoted.
    fn place(&self, place: &mut Place) {
        if let Some(label) = &mut place.label {
            self.sentence(label);
        }
        let Some(Snippet { text, start, end }) = &mut place.snippet else { return };
        let is_safe = match place.line_of {
            LineOf::Object => true,
            LineOf::SecretData => false,
            // In flow style, one line has both the metadata and the data.
            LineOf::SecretMetadata => !text.to_lowercase().replace("metadata", "").contains("data"),
            // It may also have the literals of a Secret generator, or an inline patch of a Secret.
            LineOf::FileList => !text.contains(['{', '=']),
            LineOf::FailedRender => holds_no_data(text),
            // A value that the chart ignores is in no Secret, yet it may be a password.
            LineOf::Values => {
                text.truncate(*end);
                text[..*start].trim().is_empty()
            }
        };
        if !is_safe || self.finds(text) || is_in_line(text) {
            place.snippet = None;
        }
    }
}

/// Whether a line is no more than a file's name, or a key and an action without literal values.
fn holds_no_data(line: &str) -> bool {
    let content = line.trim_start_matches([' ', '-']).trim_end();
    let content = content.strip_prefix("path: ").unwrap_or(content);
    let is_path = content.chars().all(|letter| letter.is_ascii_alphanumeric() || "./-_".contains(letter))
        && (content.starts_with('.') || [".yaml", ".yml", ".json", ".env"].iter().any(|end| content.ends_with(end)));
    let is_action = content.split_once("{{").is_some_and(|(key, action)| {
        let has_message = action.contains("required ") || action.contains("fail ");
        (key.is_empty() || key.trim_end_matches([' ', '"']).ends_with(':'))
            && action.trim_end_matches('"').ends_with("}}")
            && action.trim_end_matches('"').matches(['"', '`']).count() <= if has_message { 2 } else { 0 }
    });
    is_path || is_action
}
