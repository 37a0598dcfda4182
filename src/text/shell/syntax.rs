//! The commands of a script. Words stay as they are written, and lines count from 0.

use std::rc::Rc;

use rable::{ListOperator, Node, NodeKind};

use super::word;

/// The parser recurses once for each command of a list.
const MAX_SEPARATORS: usize = 20_000;

#[derive(Debug)]
pub enum Command {
    Simple(Simple),
    Pipe(Vec<Command>),
    List(Vec<Command>),
    /// Each later command runs if the status so far is the given one: `true` after `&&`, and `false` after `||`.
    Chain {
        first: Box<Command>,
        rest: Vec<(bool, Command)>,
    },
    Not(Box<Command>),
    /// Each condition with its commands, and then those of `else`.
    If {
        arms: Vec<(Command, Command)>,
        otherwise: Option<Box<Command>>,
    },
    Case {
        line: usize,
        word: String,
        arms: Vec<Arm>,
    },
    While {
        condition: Box<Command>,
        body: Box<Command>,
    },
    For {
        name: String,
        words: Vec<String>,
        body: Box<Command>,
    },
    Function {
        name: String,
        body: Rc<Command>,
    },
    Subshell(Box<Command>),
    Redirected(Box<Command>, Vec<Redirect>),
    /// One test of `[[ ]]`, with its operator among the words.
    Test(Vec<String>),
    /// Arithmetic, and whatever else has a status that is not worked out.
    Other,
}

#[derive(Debug)]
pub struct Simple {
    pub line: usize,
    pub assignments: Vec<String>,
    pub words: Vec<String>,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub struct Arm {
    pub patterns: Vec<String>,
    pub body: Command,
}

/// One of standard input or standard output.
#[derive(Debug)]
pub enum Redirect {
    Read(String),
    Write {
        word: String,
        appends: bool,
    },
    /// `line` is that of the document's first line.
    Document {
        text: String,
        expands: bool,
        line: usize,
    },
    /// `<<< word`
    Word(String),
}

/// The error says what is wrong with the script, and quotes nothing of it.
pub fn parse(script: &str) -> Result<Command, String> {
    if script.bytes().filter(|byte| b"\n;&|".contains(byte)).count() > MAX_SEPARATORS {
        return Err(format!("has more than the limit of {MAX_SEPARATORS} lines and commands"));
    }
    if word::nests_too_deep(script) {
        return Err(format!("nests `$(` deeper than the limit of {} levels", word::MAX_NESTING));
    }
    let nodes = rable::parse(script, true).map_err(|_| "is not a shell script that kubevet can parse")?;
    let line_ends = script.chars().enumerate().filter(|(_, letter)| *letter == '\n').map(|(at, _)| at);
    let lines = Lines(line_ends.collect());
    Ok(Command::List(nodes.iter().map(|node| lines.command(node)).collect()))
}

impl Command {
    pub fn visit(&self, visit: &mut dyn FnMut(&Simple)) {
        let inner: Vec<&Self> = match self {
            Self::Simple(simple) => return visit(simple),
            Self::Pipe(all) | Self::List(all) => all.iter().collect(),
            Self::Chain { first, rest } => [&**first].into_iter().chain(rest.iter().map(|it| &it.1)).collect(),
            Self::If { arms, otherwise } => {
                arms.iter().flat_map(|(condition, body)| [condition, body]).chain(otherwise.as_deref()).collect()
            }
            Self::Case { arms, .. } => arms.iter().map(|arm| &arm.body).collect(),
            Self::While { condition, body } => vec![condition, body],
            Self::Not(body) | Self::For { body, .. } | Self::Subshell(body) | Self::Redirected(body, _) => vec![body],
            Self::Function { body, .. } => vec![body],
            Self::Test(_) | Self::Other => Vec::new(),
        };
        inner.into_iter().for_each(|command| command.visit(visit));
    }
}

/// Where each line ends, in characters, as the parser counts.
struct Lines(Vec<usize>);

impl Lines {
    fn line(&self, node: &Node) -> usize {
        self.0.partition_point(|end| *end < node.span.start)
    }

    fn boxed(&self, node: &Node) -> Box<Command> {
        Box::new(self.command(node))
    }

    fn command(&self, node: &Node) -> Command {
        let line = self.line(node);
        let (command, redirects) = match &node.kind {
            NodeKind::Command { assignments, words, redirects } => {
                let (assignments, words) = (texts(assignments), texts(words));
                return Command::Simple(Simple { line, assignments, words, redirects: self.redirects(redirects) });
            }
            NodeKind::Pipeline { commands, .. } => {
                let commands = commands.iter().filter(|it| !matches!(it.kind, NodeKind::Redirect { .. }));
                return Command::Pipe(commands.map(|it| self.command(it)).collect());
            }
            NodeKind::List { .. } => return self.list(node),
            NodeKind::Negation { pipeline: inner } | NodeKind::CondNot { operand: inner } => {
                return Command::Not(self.boxed(inner));
            }
            NodeKind::Time { pipeline: inner, .. } | NodeKind::CondParen { inner } => return self.command(inner),
            NodeKind::Function { name, body } => {
                return Command::Function { name: name.clone(), body: Rc::new(self.command(body)) };
            }
            NodeKind::CondAnd { left, right } | NodeKind::CondOr { left, right } => {
                let rest = vec![(matches!(node.kind, NodeKind::CondAnd { .. }), self.command(right))];
                return Command::Chain { first: self.boxed(left), rest };
            }
            NodeKind::UnaryTest { op, operand } => return Command::Test(vec![op.clone(), text(operand)]),
            NodeKind::BinaryTest { op, left, right } => {
                return Command::Test(vec![text(left), op.clone(), text(right)]);
            }
            NodeKind::Empty | NodeKind::Comment { .. } => return Command::List(Vec::new()),
            NodeKind::If { redirects, .. } => (self.conditional(node), redirects),
            NodeKind::While { condition, body, redirects } => {
                (Command::While { condition: self.boxed(condition), body: self.boxed(body) }, redirects)
            }
            NodeKind::Until { condition, body, redirects } => {
                let condition = Box::new(Command::Not(self.boxed(condition)));
                (Command::While { condition, body: self.boxed(body) }, redirects)
            }
            NodeKind::ForArith { body, redirects, .. } | NodeKind::Select { body, redirects, .. } => {
                (Command::While { condition: Box::new(Command::Other), body: self.boxed(body) }, redirects)
            }
            NodeKind::For { var, words, body, redirects } => {
                let words = words.as_deref().map_or_else(|| vec!["\"$@\"".into()], texts);
                (Command::For { name: var.clone(), words, body: self.boxed(body) }, redirects)
            }
            NodeKind::Case { word, patterns, redirects } => {
                let arm = |arm: &rable::CasePattern| Arm {
                    patterns: texts(&arm.patterns),
                    body: Command::List(arm.body.iter().map(|body| self.command(body)).collect()),
                };
                (Command::Case { line, word: text(word), arms: patterns.iter().map(arm).collect() }, redirects)
            }
            NodeKind::Subshell { body, redirects } => (Command::Subshell(self.boxed(body)), redirects),
            NodeKind::BraceGroup { body, redirects } | NodeKind::ConditionalExpr { body, redirects } => {
                (self.command(body), redirects)
            }
            _ => return Command::Other,
        };
        if redirects.is_empty() { command } else { Command::Redirected(Box::new(command), self.redirects(redirects)) }
    }

    /// The parser nests a list to the left, two commands at a time.
    fn list(&self, node: &Node) -> Command {
        let joins = |operator| matches!(operator, Some(ListOperator::And | ListOperator::Or));
        let (mut first, mut rest, mut is_chain) = (node, Vec::new(), None);
        while let NodeKind::List { items } = &first.kind
            && let Some(head) = items.first()
            && *is_chain.get_or_insert(joins(head.operator)) == joins(head.operator)
        {
            for pair in items.windows(2).rev() {
                rest.push((pair[0].operator == Some(ListOperator::And), self.command(&pair[1].command)));
            }
            first = &head.command;
        }
        rest.reverse();
        match is_chain {
            Some(true) => Command::Chain { first: self.boxed(first), rest },
            Some(false) => {
                Command::List([self.command(first)].into_iter().chain(rest.into_iter().map(|it| it.1)).collect())
            }
            None => Command::List(Vec::new()),
        }
    }

    fn conditional(&self, node: &Node) -> Command {
        let (mut arms, mut next) = (Vec::new(), Some(node));
        while let Some(NodeKind::If { condition, then_body, else_body, redirects }) = next.map(|it| &it.kind)
            && (arms.is_empty() || redirects.is_empty())
        {
            arms.push((self.command(condition), self.command(then_body)));
            next = else_body.as_deref();
        }
        Command::If { arms, otherwise: next.map(|it| self.boxed(it)) }
    }

    fn redirects(&self, nodes: &[Node]) -> Vec<Redirect> {
        let redirect = |node: &Node| match &node.kind {
            NodeKind::HereDoc { content, quoted, .. } => {
                Some(Redirect::Document { text: content.clone(), expands: !quoted, line: self.line(node) + 1 })
            }
            NodeKind::Redirect { op, target, fd: ..=1, .. } => match op.as_str() {
                "<" => Some(Redirect::Read(text(target))),
                "<<<" => Some(Redirect::Word(text(target))),
                ">" | ">|" | "&>" => Some(Redirect::Write { word: text(target), appends: false }),
                ">>" | "&>>" => Some(Redirect::Write { word: text(target), appends: true }),
                ">&" => Some(Redirect::Write { word: "/dev/null".into(), appends: false }),
                _ => None,
            },
            _ => None,
        };
        nodes.iter().filter_map(redirect).collect()
    }
}

fn text(node: &Node) -> String {
    match &node.kind {
        NodeKind::Word { value, .. } | NodeKind::CondTerm { value, .. } => value.clone(),
        _ => String::new(),
    }
}

fn texts(nodes: &[Node]) -> Vec<String> {
    nodes.iter().map(text).collect()
}
