//! What flows through a pipe, or lies in a file that a step has written.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::unknown::Line;
use crate::common::model::{Recipe, Rewrite, Slip};
use crate::text::source::Source;

pub type Stream = Vec<Part>;

#[derive(Clone)]
pub enum Part {
    Text(Text),
    /// What helm or kustomize will print.
    Rendering(Rc<Rendering>),
    /// What a program printed that kubevet does not know.
    Unknown,
    /// What comes from outside the repository, such as a download.
    Foreign,
}

#[derive(Clone, Default)]
pub struct Text {
    pub text: Rc<str>,
    /// Where it starts, in the file or the here-document that it was made from.
    pub from: Option<Line>,
    /// A command that has changed it in a way that kubevet cannot follow.
    pub edited_by: Option<Line>,
    pub slips: Vec<Slip>,
}

/// All that is needed to render something. Its texts may hold marks.
#[derive(Clone)]
pub struct Rendering {
    pub line: Line,
    pub recipe: Recipe,
    pub namespace: Option<String>,
    pub prepared: BTreeMap<PathBuf, Text>,
    pub rewrites: Vec<Rewrite>,
    pub edited_by: Option<Line>,
    /// The release also gets values that are not at hand.
    pub lacks_values: bool,
}

impl Rendering {
    pub fn new(recipe: Recipe, line: &Line) -> Self {
        let (prepared, rewrites) = (BTreeMap::new(), Vec::new());
        Self { line: line.clone(), recipe, namespace: None, prepared, rewrites, edited_by: None, lacks_values: false }
    }
}

impl Text {
    pub fn of_file(source: &Arc<Source>) -> Self {
        Self { text: source.text().into(), from: Some(Line::first(source)), ..Self::default() }
    }

    pub fn with(&self, text: impl Into<Rc<str>>) -> Self {
        Self { text: text.into(), ..self.clone() }
    }

    pub fn append(&mut self, more: &Self) {
        self.text = [&*self.text, &*more.text].concat().into();
        self.from = self.from.take().or(more.from.clone());
        self.edited_by = self.edited_by.take().or(more.edited_by.clone());
        self.slips.extend_from_slice(&more.slips);
    }
}

impl Part {
    pub fn text(text: impl Into<Rc<str>>) -> Self {
        Self::Text(Text { text: text.into(), ..Text::default() })
    }

    /// The same after a command that may have changed it.
    pub fn edited(self, line: &Line) -> Self {
        match self {
            Self::Text(text) if text.from.is_none() => Self::Unknown,
            Self::Text(text) => Self::Text(Text { edited_by: Some(line.clone()), ..text }),
            Self::Rendering(it) => Self::Rendering(Rendering { edited_by: Some(line.clone()), ..(*it).clone() }.into()),
            other => other,
        }
    }
}

/// The stream as one text, if all of it is text.
pub fn joined(stream: &[Part]) -> Option<Text> {
    let (mut all, mut whole) = (Text::default(), String::new());
    for part in stream {
        let Part::Text(text) = part else { return None };
        all.append(&text.with(""));
        whole += &text.text;
    }
    Some(all.with(whole))
}

/// The text of a stream of which every letter is known, but for its marks.
pub fn exact(stream: &[Part]) -> Option<Rc<str>> {
    joined(stream).filter(|text| text.edited_by.is_none()).map(|text| text.text)
}

pub fn size(stream: &[Part]) -> usize {
    stream.iter().map(|part| if let Part::Text(text) = part { 16 + text.text.len() } else { 256 }).sum()
}
