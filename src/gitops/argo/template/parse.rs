//! The syntax of Go's text/template, without named templates.

use serde_json::Value;

use super::Failure;

const MAX_NESTING: usize = 32;

pub enum Part<'a> {
    Text(&'a str),
    Action(Pipeline<'a>),
    /// `if`, `with` or `range`.
    Block {
        keyword: &'a str,
        subject: Pipeline<'a>,
        body: Vec<Part<'a>>,
        otherwise: Vec<Part<'a>>,
    },
}

#[derive(Default)]
pub struct Pipeline<'a> {
    /// The variables before `:=` or `=`.
    pub variables: Vec<&'a str>,
    pub is_declaration: bool,
    /// Each has a first term, and gets the value of the one before as its last argument.
    pub commands: Vec<Vec<Term<'a>>>,
}

pub enum Term<'a> {
    Literal(Value),
    Function(&'a str),
    Dot,
    Variable(&'a str),
    Group(Pipeline<'a>),
    /// The keys are joined by dots.
    Keys(Box<Term<'a>>, &'a str),
}

/// `None` is text that this parser does not know, which may yet be valid.
struct Parser<'a> {
    rest: &'a str,
}

pub fn template(text: &str) -> Result<Vec<Part<'_>>, Failure> {
    match (Parser { rest: text }).parts(0) {
        Some((parts, "")) => Ok(parts),
        _ => Failure::unsupported("unknown syntax"),
    }
}

impl<'a> Parser<'a> {
    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let is_part = |c: char| c.is_alphanumeric() || "_.$".contains(c);
        let sign = usize::from(self.rest.starts_with('-'));
        let (word, rest) = self.rest.split_at(self.rest.len() - self.rest[sign..].trim_start_matches(is_part).len());
        self.rest = rest;
        word
    }

    fn keyword(&mut self, keywords: &[&str]) -> Option<&'a str> {
        let mut ahead = Parser { rest: self.rest.trim_start() };
        let word = Some(ahead.word()).filter(|word| keywords.contains(word))?;
        self.rest = ahead.rest;
        Some(word)
    }

    fn close(&mut self) -> Option<()> {
        if self.take("-}}") {
            self.rest = self.rest.trim_start();
            return Some(());
        }
        self.take("}}").then_some(())
    }

    /// Up to the end of the text, or to the `else` or `end` that is also returned.
    fn parts(&mut self, depth: usize) -> Option<(Vec<Part<'a>>, &'a str)> {
        let mut parts = Vec::new();
        while let Some((text, action)) = self.rest.split_once("{{") {
            let trimmed = action.strip_prefix('-').filter(|rest| rest.starts_with(char::is_whitespace));
            parts.push(Part::Text(if trimmed.is_some() { text.trim_end() } else { text }));
            self.rest = trimmed.unwrap_or(action);
            if self.take("/*") {
                self.rest = self.rest.split_once("*/")?.1;
            } else if let Some(end) = self.keyword(&["else", "end"]) {
                return Some((parts, end));
            } else if let Some(keyword) = self.keyword(&["if", "with", "range"]) {
                parts.push(self.block(keyword, depth + 1)?);
            } else {
                parts.push(Part::Action(self.pipeline(depth)?));
            }
            self.close()?;
        }
        parts.push(Part::Text(self.rest));
        Some((parts, ""))
    }

    /// From after its keyword to after the word `end`.
    fn block(&mut self, keyword: &'a str, depth: usize) -> Option<Part<'a>> {
        let subject = self.pipeline(depth)?;
        self.close()?;
        let (body, end) = self.parts(depth)?;
        let otherwise = match end {
            "end" => Vec::new(),
            "else" => match self.keyword(&["if", "with"]) {
                Some(chained) => vec![self.block(chained, depth + 1)?],
                None => self.close().and_then(|()| self.parts(depth)).filter(|(_, end)| *end == "end")?.0,
            },
            _ => return None,
        };
        Some(Part::Block { keyword, subject, body, otherwise })
    }

    fn pipeline(&mut self, depth: usize) -> Option<Pipeline<'a>> {
        if depth > MAX_NESTING {
            return None;
        }
        let mut pipeline = self.assignment().unwrap_or_default();
        loop {
            let mut command = Vec::new();
            while !["|", ")", "}}", "-}}"].iter().any(|end| self.rest.trim_start().starts_with(end)) {
                command.push(self.term(depth)?);
            }
            pipeline.commands.push(Some(command).filter(|command| !command.is_empty())?);
            if !self.take("|") {
                return Some(pipeline);
            }
        }
    }

    fn assignment(&mut self) -> Option<Pipeline<'a>> {
        let mut ahead = Parser { rest: self.rest };
        let mut variables = Vec::new();
        while variables.is_empty() || ahead.take(",") {
            ahead.rest = ahead.rest.trim_start();
            variables.push(Some(ahead.word()).filter(|word| word.starts_with('$'))?);
        }
        let is_declaration = ahead.take(":=");
        (is_declaration || ahead.take("=")).then(|| {
            self.rest = ahead.rest;
            Pipeline { variables, is_declaration, commands: Vec::new() }
        })
    }

    fn term(&mut self, depth: usize) -> Option<Term<'a>> {
        if self.take("`") {
            let (text, rest) = self.rest.split_once('`')?;
            self.rest = rest;
            return Some(Term::Literal(text.into()));
        }
        if self.rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
            let text = strings.next()?.ok()?;
            self.rest = &self.rest[strings.byte_offset()..];
            return Some(Term::Literal(text.into()));
        }
        let (base, keys) = if self.take("(") {
            let group = self.pipeline(depth + 1).filter(|_| self.take(")"))?;
            (Term::Group(group), if self.rest.starts_with('.') { &self.word()[1..] } else { "" })
        } else {
            let word = self.word();
            match word.split_once('.').unwrap_or((word, "")) {
                _ if word.is_empty() => return None,
                ("nil", "") => (Term::Literal(Value::Null), ""),
                _ if let Ok(literal) = serde_json::from_str(word) => (Term::Literal(literal), ""),
                ("", keys) => (Term::Dot, keys),
                (name, keys) if name.starts_with('$') => (Term::Variable(name), keys),
                _ => (Term::Function(word), ""),
            }
        };
        Some(if keys.is_empty() { base } else { Term::Keys(Box::new(base), keys) })
    }
}
