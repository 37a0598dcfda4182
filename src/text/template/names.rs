//! What Go finds wrong with a template before it runs it.

use std::rc::Rc;

use super::syntax::{self, BRACES, Item, Pipeline, Term};
use crate::text::trace::{Origin, Text};

pub enum Undefined {
    Syntax,
    Variable(String),
    Function(String),
}

struct Names<F> {
    variables: Vec<String>,
    is_function: F,
}

/// `variables` are defined before the text, and have no `$`.
pub fn check(text: &str, variables: &[&str], is_function: impl Fn(&str) -> bool) -> Result<(), Undefined> {
    if !text.contains(BRACES[0]) {
        return Ok(());
    }
    let parsed = syntax::parse(Rc::new(Text::new(text, Origin::given())), BRACES).ok_or(Undefined::Syntax)?;
    let variables = variables.iter().chain(&[""]).map(|name| name.to_string()).collect();
    Names { variables, is_function }.items(&parsed.main.items)
}

/// The keys that a template always reads from its input, as `.key`. `None` if Go would not parse it.
pub fn keys_read(text: &str) -> Option<Vec<String>> {
    let parsed = syntax::parse(Rc::new(Text::new(text, Origin::given())), BRACES)?;
    let mut keys = Vec::new();
    keys_in_items(&parsed.main.items, &mut keys);
    Some(keys)
}

fn keys_in_items(items: &[Item], keys: &mut Vec<String>) {
    for item in items {
        match item {
            Item::Print(pipeline) => keys_in_pipeline(pipeline, keys),
            // A branch may be guarded by a test for its key.
            Item::Block { head, .. } => keys_in_pipeline(head, keys),
            Item::Text(_) | Item::Break | Item::Continue => {}
        }
    }
}

fn keys_in_pipeline(pipeline: &Pipeline, keys: &mut Vec<String>) {
    for operand in pipeline.commands.iter().flatten() {
        match &operand.term {
            Term::Dot => keys.extend(operand.fields.first().cloned()),
            Term::Group(inner) => keys_in_pipeline(inner, keys),
            _ => {}
        }
    }
}

impl<F: Fn(&str) -> bool> Names<F> {
    fn items(&mut self, items: &[Item]) -> Result<(), Undefined> {
        for item in items {
            match item {
                Item::Print(pipeline) => self.pipeline(pipeline)?,
                Item::Block { head, body, otherwise, .. } => {
                    let outer = self.variables.len();
                    self.pipeline(head)?;
                    self.items(body)?;
                    self.items(otherwise)?;
                    self.variables.truncate(outer);
                }
                Item::Text(_) | Item::Break | Item::Continue => {}
            }
        }
        Ok(())
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Result<(), Undefined> {
        self.variables.extend(pipeline.variables.iter().cloned());
        // The parser gives `template` the form of helm's `include`.
        if pipeline
            .commands
            .iter()
            .flatten()
            .any(|it| matches!(&it.term, Term::Function(name) if name == "include" && it.range.len() != name.len()))
        {
            return Ok(());
        }
        let is_constant = |term: &Term| matches!(term, Term::Str(_) | Term::Constant(_));
        if pipeline.commands.is_empty() || pipeline.commands[1..].iter().any(|command| is_constant(&command[0].term)) {
            return Err(Undefined::Syntax);
        }
        for operand in pipeline.commands.iter().flatten() {
            match &operand.term {
                _ if operand.fields.iter().any(|it| !it.starts_with(|first: char| !first.is_ascii_digit())) => {
                    return Err(Undefined::Syntax);
                }
                Term::Variable(name) if !self.variables.contains(name) => {
                    return Err(Undefined::Variable(name.clone()));
                }
                Term::Function(name) if !(self.is_function)(name) => return Err(Undefined::Function(name.clone())),
                Term::Group(inner) => self.pipeline(inner)?,
                _ => {}
            }
        }
        Ok(())
    }
}
