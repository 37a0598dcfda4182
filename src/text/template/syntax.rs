//! The grammar of Go's templates.

use std::ops::Range;
use std::rc::Rc;

use crate::text::trace::{Data, Text};

/// Blocks and parentheses may nest this deep.
const MAX_NESTING: usize = 100;

/// What opens and what closes an action, in two bytes each.
pub type Delimiters = [&'static str; 2];

pub const BRACES: Delimiters = ["{{", "}}"];

/// The body of a file or of a `define`. Its ranges are bytes of `text`.
pub struct Template {
    pub text: Rc<Text>,
    pub items: Vec<Item>,
}

pub enum Item {
    Text(Range<usize>),
    Print(Pipeline),
    Block { keyword: Keyword, head: Pipeline, body: Vec<Item>, otherwise: Vec<Item> },
    Break,
    Continue,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keyword {
    If,
    With,
    Range,
}

pub struct Pipeline {
    pub variables: Vec<String>,
    /// `:=` rather than `=`.
    pub declares: bool,
    /// None is empty.
    pub commands: Vec<Vec<Operand>>,
    pub range: Range<usize>,
}

pub struct Operand {
    pub term: Term,
    pub fields: Vec<String>,
    pub range: Range<usize>,
}

pub enum Term {
    Dot,
    Variable(String),
    Function(String),
    Str(String),
    Constant(Data),
    Group(Pipeline),
}

pub struct Parsed {
    pub main: Template,
    pub defines: Vec<(String, Template)>,
}

/// Gives nothing for text that Go refuses too; helm has then named the line.
pub fn parse(text: Rc<Text>, delimiters: Delimiters) -> Option<Parsed> {
    let mut parser = Parser { delimiters, shared: &text, text: text.as_str(), at: 0, nesting: 0, defines: Vec::new() };
    let items = parser.items_until(Ending::Input)?;
    let defines = parser.defines;
    Some(Parsed { main: Template { text, items }, defines })
}

/// The pipeline that starts at an offset within an action, and the offset after that action.
pub fn pipeline_at(text: &Rc<Text>, at: usize) -> Option<(Pipeline, usize)> {
    let mut parser =
        Parser { delimiters: BRACES, shared: text, text: text.as_str(), at, nesting: 0, defines: Vec::new() };
    let pipeline = parser.pipeline()?;
    parser.close().map(|()| (pipeline, parser.at))
}

#[derive(PartialEq, Eq)]
enum Ending {
    Input,
    End,
    Else,
}

struct Parser<'t> {
    delimiters: Delimiters,
    shared: &'t Rc<Text>,
    text: &'t str,
    at: usize,
    nesting: usize,
    defines: Vec<(String, Template)>,
}

fn is_space(letter: char) -> bool {
    letter.is_ascii_whitespace()
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl<'t> Parser<'t> {
    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_there = self.rest().starts_with(token);
        self.at += if is_there { token.len() } else { 0 };
        is_there
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'t str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|letter| !keep(letter)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.nesting += 1;
        let parsed = if self.nesting > MAX_NESTING { None } else { parse(self) };
        self.nesting -= 1;
        parsed
    }

    fn close(&mut self) -> Option<()> {
        self.take_while(is_space);
        let trims = self.eat("-");
        self.eat(self.delimiters[1]).then_some(())?;
        if trims {
            self.take_while(is_space);
        }
        Some(())
    }

    fn items_until(&mut self, wanted: Ending) -> Option<Vec<Item>> {
        let (items, ending) = self.nested(Self::items)?;
        (ending == wanted).then_some(items)
    }

    /// Stops after a whole `{{ end }}`, or after the word `else`.
    fn items(&mut self) -> Option<(Vec<Item>, Ending)> {
        let mut items = Vec::new();
        loop {
            let start = self.at;
            let Some(length) = self.rest().find(self.delimiters[0]) else {
                items.push(Item::Text(start..self.text.len()));
                return Some((items, Ending::Input));
            };
            self.at += length + 2;
            let trims = self.rest().strip_prefix('-').is_some_and(|rest| rest.starts_with(is_space)) && self.eat("-");
            let literal = &self.text[start..start + length];
            let length = if trims { literal.trim_end_matches(is_space).len() } else { length };
            items.extend((length > 0).then_some(Item::Text(start..start + length)));
            self.take_while(is_space);
            if self.eat("/*") {
                self.at += self.rest().find("*/")? + 2;
                self.close()?;
                continue;
            }
            let action = self.at;
            match self.take_while(is_word) {
                "end" => return self.close().map(|()| (items, Ending::End)),
                "else" => return Some((items, Ending::Else)),
                "define" => self.define()?,
                word => items.push(self.action(word, action)?),
            }
        }
    }

    fn action(&mut self, word: &str, start: usize) -> Option<Item> {
        match word {
            "if" => self.block(Keyword::If),
            "with" => self.block(Keyword::With),
            "range" => self.block(Keyword::Range),
            "break" => self.close().map(|()| Item::Break),
            "continue" => self.close().map(|()| Item::Continue),
            "template" | "block" => {
                let function =
                    Operand { term: Term::Function("include".into()), fields: vec![], range: start..self.at };
                self.take_while(is_space);
                let (name, mut call) = (self.operand()?, self.pipeline()?);
                let range = start..call.range.end.max(name.range.end);
                self.close()?;
                if let ("block", Term::Str(name)) = (word, &name.term) {
                    self.definition(name.clone())?;
                }
                call.variables.clear();
                let argument = Operand { range: call.range.clone(), term: Term::Group(call), fields: vec![] };
                let commands = vec![vec![function, name, argument]];
                Some(Item::Print(Pipeline { variables: vec![], declares: false, commands, range }))
            }
            _ => {
                self.at = start;
                let pipeline = self.pipeline()?;
                self.close().map(|()| Item::Print(pipeline))
            }
        }
    }

    fn define(&mut self) -> Option<()> {
        self.take_while(is_space);
        let name = self.string()?;
        self.close()?;
        self.definition(name)
    }

    fn definition(&mut self, name: String) -> Option<()> {
        let items = self.items_until(Ending::End)?;
        self.defines.push((name, Template { text: self.shared.clone(), items }));
        Some(())
    }

    fn block(&mut self, keyword: Keyword) -> Option<Item> {
        let head = self.pipeline()?;
        self.close()?;
        let (body, ending) = self.nested(Self::items)?;
        let otherwise = match ending {
            Ending::Input => return None,
            Ending::End => Vec::new(),
            Ending::Else => {
                self.take_while(is_space);
                match self.take_while(is_word) {
                    "if" => vec![self.nested(|parser| parser.block(Keyword::If))?],
                    "with" => vec![self.nested(|parser| parser.block(Keyword::With))?],
                    _ => self.close().and_then(|()| self.items_until(Ending::End))?,
                }
            }
        };
        Some(Item::Block { keyword, head, body, otherwise })
    }

    fn pipeline(&mut self) -> Option<Pipeline> {
        self.take_while(is_space);
        let mut range = self.at..self.at;
        let (variables, declares) = self.declaration().unwrap_or_else(|| {
            self.at = range.start;
            (Vec::new(), false)
        });
        let mut commands = vec![Vec::new()];
        loop {
            self.take_while(is_space);
            if self.rest().starts_with(')') || self.rest().trim_start_matches('-').starts_with(self.delimiters[1]) {
                commands.retain(|command| !command.is_empty());
                return Some(Pipeline { variables, declares, commands, range });
            } else if self.eat("|") {
                commands.last().filter(|command| !command.is_empty())?;
                commands.push(Vec::new());
            } else {
                commands.last_mut()?.push(self.operand()?);
                let is_ended = self.rest().starts_with(|next| is_space(next) || next == '|' || next == ')');
                (is_ended || self.rest().starts_with(self.delimiters[1])).then_some(())?;
                range.end = self.at;
            }
        }
    }

    fn declaration(&mut self) -> Option<(Vec<String>, bool)> {
        let mut variables = Vec::new();
        while self.eat("$") {
            variables.push(self.take_while(is_word).to_owned());
            self.take_while(is_space);
            let declares = self.eat(":=");
            if declares || self.eat("=") {
                return Some((variables, declares));
            }
            self.eat(",").then(|| self.take_while(is_space))?;
        }
        None
    }

    fn operand(&mut self) -> Option<Operand> {
        let start = self.at;
        let term = match self.rest().chars().next()? {
            '.' if self.rest()[1..].starts_with(is_word) => Term::Dot,
            '.' => self.eat(".").then_some(Term::Dot)?,
            '"' | '`' => Term::Str(self.string()?),
            '\'' => Term::Constant(Data::Int(u32::from(self.string()?.chars().next()?).into())),
            '$' => self.eat("$").then(|| Term::Variable(self.take_while(is_word).into()))?,
            '(' => {
                self.at += 1;
                let group = self.nested(Self::pipeline)?;
                self.eat(")").then_some(Term::Group(group))?
            }
            '0'..='9' | '-' | '+' => Term::Constant(self.number()?),
            _ => match self.take_while(is_word) {
                "" => return None,
                "nil" => Term::Constant(Data::Nil),
                word @ ("true" | "false") => Term::Constant(Data::Bool(word == "true")),
                name => Term::Function(name.into()),
            },
        };
        let mut fields = Vec::new();
        while self.eat(".") {
            fields.push(self.take_while(is_word).to_owned());
        }
        Some(Operand { term, fields, range: start..self.at })
    }

    fn number(&mut self) -> Option<Data> {
        let digits = self.take_while(|letter| is_word(letter) || "+-.".contains(letter)).replace('_', "");
        let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)].into_iter();
        let mut whole =
            prefixed.filter_map(|(prefix, radix)| i64::from_str_radix(digits.strip_prefix(prefix)?, radix).ok());
        whole.next().map(Data::Int).or_else(|| digits.parse().ok().map(Data::Float))
    }

    fn string(&mut self) -> Option<String> {
        let quote = self.rest().chars().next().filter(|quote| "\"'`".contains(*quote))?;
        let mut letters = self.rest()[1..].chars();
        let mut string = String::new();
        loop {
            string.push(match letters.next()? {
                letter if letter == quote => break,
                '\\' if quote != '`' => unescape(&mut letters)?,
                letter => letter,
            });
        }
        self.at = self.text.len() - letters.as_str().len();
        Some(string)
    }
}

fn unescape(letters: &mut std::str::Chars<'_>) -> Option<char> {
    let (digits, radix) = match letters.clone().next()? {
        '0'..='7' => (3, 8),
        _ => match letters.next()? {
            'x' => (2, 16),
            'u' => (4, 16),
            'U' => (8, 16),
            letter => return r#"abfnrtv\"'"#.find(letter).and_then(|at| "\x07\x08\x0c\n\r\t\x0b\\\"'".chars().nth(at)),
        },
    };
    char::from_u32(u32::from_str_radix(&letters.take(digits).collect::<String>(), radix).ok()?)
}
