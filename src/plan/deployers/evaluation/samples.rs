//! Words that are rendered in place of values which cannot be known.

use super::context::{Evaluation, Sample};
use crate::common::model::{Doubt, SAMPLE_PREFIX};
use crate::text::trace::{Origin, Text};

impl Evaluation<'_> {
    pub fn sample(&self, name: &str, at: &Origin) -> Text {
        self.add_sample(name, at, None, false)
    }

    pub fn variable(&self, name: &str, at: &Origin) -> Text {
        self.known_text(name, at).unwrap_or_else(|| self.add_sample(name, at, Some(name.into()), false))
    }

    /// One that may be unset.
    pub fn optional_variable(&self, name: &str, at: &Origin) -> Text {
        self.known_text(name, at).unwrap_or_else(|| self.add_sample(name, at, Some(name.into()), true))
    }

    fn known_text(&self, name: &str, at: &Origin) -> Option<Text> {
        Some(Text::new(self.known(name)?, at.derived()))
    }

    fn add_sample(&self, name: &str, at: &Origin, variable: Option<String>, is_optional: bool) -> Text {
        // Later steps search the samples, so a loop may not make many.
        self.budget.spend(200).ok();
        let (doubt, word) = Doubt::sample(name.trim_start_matches("HELMFILE_"), &self.place(at));
        self.samples.borrow_mut().push(Sample { word: word.clone(), doubt, variable, is_optional });
        Text::new(word, at.derived())
    }

    pub fn holds_sample(&self, text: &str) -> bool {
        self.sample_in(text).is_some()
    }

    /// The longest, since one word may start with another.
    pub(super) fn sample_in(&self, text: &str) -> Option<Sample> {
        if !text.contains(SAMPLE_PREFIX) {
            return None;
        }
        let samples = self.samples.borrow();
        self.budget.spend(samples.len() * (1 + text.len() / 256)).ok()?;
        samples.iter().filter(|sample| text.contains(&sample.word)).max_by_key(|sample| sample.word.len()).cloned()
    }

    pub(super) fn is_optional_sample(&self, text: &str) -> bool {
        self.sample_in(text).is_some_and(|sample| sample.is_optional && sample.word == text)
    }

    /// A text without the lines that hold only a sample, if it has any.
    pub fn without_sample_lines(&self, text: &Text) -> Option<Text> {
        let mut rest = Text::default();
        for line in text.as_str().split_inclusive('\n') {
            if self.sample_in(line).is_none_or(|sample| sample.word != line.trim()) {
                rest.append(&text.part_at(line));
            }
        }
        (rest.len() < text.len()).then_some(rest)
    }
}
