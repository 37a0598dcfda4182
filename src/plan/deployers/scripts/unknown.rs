//! Values that only a real run knows. Each stands in text as one private-use character, its mark. So it passes through
//! variables, `sed` and files as any letter does, and becomes a sample only when something is deployed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::common::model::Place;
use crate::text::source::{Source, Span};

const FIRST_MARK: u32 = 0x10_0000;
const MAX_UNKNOWNS: usize = 0xfff0;

/// What CI services count with.
const NUMBERS: [&str; 13] = [
    "GITHUB_RUN_NUMBER",
    "GITHUB_RUN_ID",
    "GITHUB_RUN_ATTEMPT",
    "github.run_number",
    "github.run_id",
    "github.run_attempt",
    "CI_PIPELINE_ID",
    "CI_PIPELINE_IID",
    "CI_JOB_ID",
    "CIRCLE_BUILD_NUM",
    "pipeline.number",
    "BITBUCKET_BUILD_NUMBER",
    "Build.BuildId",
];

/// A line of a file, from 1.
#[derive(Clone, Debug)]
pub struct Line {
    pub source: Arc<Source>,
    pub number: usize,
}

impl Line {
    pub fn first(source: &Arc<Source>) -> Self {
        Self { source: source.clone(), number: 1 }
    }

    pub fn place(&self) -> Place {
        let span = self.source.line_span(self.number);
        let text = &self.source.text()[span.range()];
        let indent = text.len() - text.trim_start().len();
        Place::new(&self.source, Span { start: span.start + indent as u32, ..span })
    }
}

pub struct Unknown {
    pub name: String,
    pub line: Line,
    pub kind: Kind,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Named,
    Number,
    /// What a program printed. It takes the name of the first variable that holds it.
    Output,
    /// An argument of a script that nothing calls. It may be absent.
    Argument,
    /// An input of a pipeline, with the values that it allows.
    OneOf(Vec<String>),
}

/// Those of one job or script. They keep their marks from one reading of it to the next.
#[derive(Default)]
pub struct Unknowns {
    all: Vec<Unknown>,
    marks: FxHashMap<String, char>,
}

impl Unknowns {
    /// Equal keys stand for the same value.
    pub fn mark(&mut self, key: &str, name: &str, kind: Kind, line: &Line) -> char {
        if let Some(mark) = self.marks.get(key) {
            return *mark;
        }
        if self.all.len() < MAX_UNKNOWNS {
            let kind = if NUMBERS.contains(&name) { Kind::Number } else { kind };
            self.all.push(Unknown { name: name.into(), line: line.clone(), kind });
        }
        let mark = char::from_u32(FIRST_MARK + self.all.len() as u32 - 1).expect("the last plane has room");
        self.marks.insert(key.into(), mark);
        mark
    }

    pub fn get(&self, mark: char) -> Option<&Unknown> {
        self.all.get((mark as u32).checked_sub(FIRST_MARK)? as usize)
    }

    /// Whether somebody gives it by its name, and no program prints it.
    pub fn is_given(&self, mark: char) -> bool {
        self.get(mark).is_some_and(|unknown| self.marks.get(&unknown.name) == Some(&mark))
    }

    pub fn name_output(&mut self, value: &str, name: &str) {
        let unknown = lone_mark(value).and_then(|mark| self.all.get_mut((mark as u32 - FIRST_MARK) as usize));
        if let Some(unknown) = unknown.filter(|unknown| unknown.kind == Kind::Output) {
            (unknown.name, unknown.kind) = (name.into(), Kind::Named);
        }
    }
}

pub fn is_mark(letter: char) -> bool {
    letter as u32 >= FIRST_MARK
}

pub fn has_mark(text: &str) -> bool {
    !text.is_ascii() && text.contains(is_mark)
}

/// The mark that is the whole text.
pub fn lone_mark(text: &str) -> Option<char> {
    text.chars().next().filter(|first| is_mark(*first) && first.len_utf8() == text.len())
}

/// Replaces the marks for which there is a value.
pub fn fill(text: &str, mut value_of: impl FnMut(char) -> Option<String>) -> String {
    if !has_mark(text) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for letter in text.chars() {
        match is_mark(letter).then(|| value_of(letter)).flatten() {
            Some(value) => out += &value,
            None => out.push(letter),
        }
    }
    out
}
