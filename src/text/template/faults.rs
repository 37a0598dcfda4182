//! Every fault that keeps Go from parsing a template. Go itself stops at the first.

use std::ops::Range;
use std::rc::Rc;

use super::syntax::{self, Operand, Pipeline, Term};
use crate::text::trace::{Origin, Text};

#[derive(Debug, PartialEq, Eq)]
pub enum ParseFault {
    /// A block that starts with this keyword has no `end`.
    Unclosed(String),
    /// An `end` or an `else` belongs to no block.
    Stray(String),
    Malformed,
    UnknownFunction(String),
    UnknownVariable(String),
}

/// What a file holds, read one action at a time. Each range is in bytes.
#[derive(Default)]
pub struct Outline {
    pub faults: Vec<(ParseFault, Range<usize>)>,
    pub defined: Vec<String>,
    /// The helpers that it calls by a constant name.
    pub included: Vec<(String, Range<usize>)>,
}

#[derive(Clone)]
struct Block {
    keyword: String,
    at: Range<usize>,
    /// `None` unless the action starts its line.
    indent: Option<usize>,
    /// The first of the variables that it declares.
    variables: usize,
}

struct Reader<'a> {
    text: &'a str,
    is_function: &'a dyn Fn(&str) -> bool,
    blocks: Vec<Block>,
    /// The first block whose `end` is indented as that of a block around it.
    suspect: Option<Block>,
    variables: Vec<String>,
    outline: Outline,
}

pub fn outline(text: &str, is_function: &dyn Fn(&str) -> bool) -> Outline {
    let shared = Rc::new(Text::new(text, Origin::default()));
    let (blocks, variables) = (Vec::new(), Vec::new());
    let mut reader = Reader { text, is_function, blocks, suspect: None, variables, outline: Outline::default() };
    let mut done = 0;
    while let Some(length) = text[done..].find("{{") {
        done = reader.action(&shared, done + length);
    }
    reader.close_all();
    reader.outline.faults.sort_by_key(|(_, at)| at.start);
    reader.outline
}

impl Reader<'_> {
    /// The word at an offset, after any white space.
    fn word(&self, at: usize) -> Range<usize> {
        let rest = self.text[at..].trim_start();
        let start = self.text.len() - rest.len();
        start..start + rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len())
    }

    /// Reads the action at `start`, and gives the offset after it.
    fn action(&mut self, shared: &Rc<Text>, start: usize) -> usize {
        let text = self.text;
        let is_trimming = text[start + 2..].strip_prefix('-').is_some_and(|it| it.starts_with(char::is_whitespace));
        let first = self.word(start + 2 + usize::from(is_trimming));
        if text[first.start..].starts_with("/*") {
            let end = text[first.start + 2..].find("*/").map(|length| first.start + length + 4);
            if end.is_none() {
                self.outline.faults.push((ParseFault::Malformed, start..first.start + 2));
            }
            return end.unwrap_or(text.len());
        }
        let (keyword, second) = (&text[first.clone()], self.word(first.end));
        let head = match keyword {
            "else" if matches!(&text[second.clone()], "if" | "with") => second.end,
            "if" | "with" | "range" | "define" | "block" | "template" | "else" | "end" | "break" | "continue" => {
                first.end
            }
            _ => first.start,
        };
        let parsed = syntax::pipeline_at(shared, head);
        let before = text[..start].trim_end_matches(' ');
        let indent = (before.is_empty() || before.ends_with('\n')).then_some(start - before.len());
        let at = first.start..parsed.as_ref().map_or(first.end, |(pipeline, _)| pipeline.range.end.max(first.end));
        self.nest(Block { keyword: keyword.into(), at, indent, variables: self.variables.len() });
        let Some((pipeline, end)) = parsed else {
            let line = &text[start..start + text[start..].find('\n').unwrap_or(text.len() - start)];
            let end = start + line.find("}}").map_or(line.len(), |length| length + 2);
            self.outline.faults.push((ParseFault::Malformed, start..end));
            // What it declares is meant to exist.
            let declared = line.split_once(":=").map_or("", |(left, _)| left).split('$').skip(1);
            self.variables.extend(declared.map(|name| name.trim_end_matches([',', ' ']).to_owned()));
            return end;
        };
        if let Some(Operand { term: Term::Str(name), range, .. }) = pipeline.commands.iter().flatten().next() {
            match keyword {
                "define" | "block" => self.outline.defined.push(name.clone()),
                "template" => self.outline.included.push((name.clone(), range.clone())),
                _ => {}
            }
        }
        self.names(&pipeline);
        end
    }

    fn nest(&mut self, block: Block) {
        match &*block.keyword {
            "define" => {
                self.close_all();
                self.blocks.push(block);
            }
            "if" | "with" | "range" | "block" => self.blocks.push(block),
            "else" | "end" if self.blocks.is_empty() => {
                self.outline.faults.push((ParseFault::Stray(block.keyword), block.at));
            }
            "end" => {
                let Some(inner) = self.blocks.pop() else { return };
                let is_of_outer = block.indent.is_some_and(|indent| inner.indent.is_some_and(|own| own > indent))
                    && self.blocks.iter().any(|outer| outer.indent == block.indent);
                self.variables.truncate(inner.variables);
                if self.blocks.is_empty() {
                    self.suspect = None;
                } else if is_of_outer {
                    self.suspect.get_or_insert(inner);
                }
            }
            _ => {}
        }
    }

    /// At the end of the file, and at a `define`, which no block may hold.
    fn close_all(&mut self) {
        if let Some((suspect, innermost)) = self.suspect.take().zip(self.blocks.last_mut()) {
            *innermost = suspect;
        }
        self.outline.faults.extend(self.blocks.drain(..).map(|it| (ParseFault::Unclosed(it.keyword), it.at)));
    }

    fn names(&mut self, pipeline: &Pipeline) {
        self.variables.extend(pipeline.variables.iter().cloned());
        for command in &pipeline.commands {
            if let [Operand { term: Term::Function(function), .. }, Operand { term: Term::Str(name), range, .. }, ..] =
                &command[..]
                && function == "include"
            {
                self.outline.included.push((name.clone(), range.clone()));
            }
            for Operand { term, range, .. } in command {
                match term {
                    Term::Function(name) if !(self.is_function)(name) => {
                        self.outline.faults.push((ParseFault::UnknownFunction(name.clone()), range.clone()));
                    }
                    Term::Variable(name) if !name.is_empty() && !self.variables.contains(name) => {
                        self.outline.faults.push((ParseFault::UnknownVariable(name.clone()), range.clone()));
                    }
                    Term::Group(inner) => self.names(inner),
                    _ => {}
                }
            }
        }
    }
}
