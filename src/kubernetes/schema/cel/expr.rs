//! The syntax tree. The `cel` crate parses; its tree is then reduced to one in which macros are
//! loops again and functions are already looked up.

use std::collections::BTreeSet;

use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr as Parsed, IdedExpr, LiteralValue, SelectExpr, operators as names,
};
use cel::parser::PrattParser;
use cel::parser::pratt_parser::{Lexer, TokenKind};

use super::library::{self, Overload};
use super::operators::Operator;
use super::value::{Error, Kind};
use crate::text::path::FieldPath;

/// The server's limit on the length of an expression, in characters.
const MAX_LENGTH: usize = 100_000;
/// Deep enough for any rule that people write, and shallow enough for a thread's stack.
const MAX_DEPTH: u16 = 100;
/// The parser puts no bound on chains such as `a.b.c` or `1 + 2 + 3`, which make as deep a tree.
const MAX_OPERATORS: usize = 1_000;

#[derive(Debug)]
pub(super) enum Expr {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Box<str>),
    Bytes(Box<[u8]>),
    Name(Box<str>),
    Select(Box<Expr>, FieldName, Access),
    Index(Box<[Expr; 2]>, Access),
    List(Vec<Item>),
    Map(Vec<(Expr, Item)>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Logic(Connective, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    Binary(Operator, Box<[Expr; 2]>),
    Call(Call),
    Loop(Box<Loop>),
}

/// A value in a list or map that is written out. An optional one, `[?a]`, is left out if it is empty.
#[derive(Debug)]
pub(super) struct Item {
    pub value: Expr,
    pub is_optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Connective {
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    /// `a.b`
    Plain,
    /// `a.?b`
    Optional,
    /// `has(a.b)`
    Presence,
}

#[derive(Debug)]
pub(super) struct FieldName {
    pub written: Box<str>,
    /// The property that the name means in an object with a schema: `a__dash__b` is `a-b`.
    pub property: Box<str>,
}

#[derive(Debug)]
pub(super) struct Call {
    pub name: Box<str>,
    pub is_method: bool,
    /// The overloads with this name and number of arguments.
    pub overloads: Vec<&'static Overload>,
    /// A method's receiver comes first.
    pub arguments: Vec<Expr>,
}

#[derive(Debug)]
pub(super) struct Loop {
    pub kind: LoopKind,
    pub range: Expr,
    /// The index or key, in a loop with two variables.
    pub key: Option<Box<str>>,
    pub item: Box<str>,
    pub filter: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LoopKind {
    All,
    Exists,
    ExistsOne,
    ToList,
    ToMap,
    ToEntries,
    SortBy,
    OptMap,
    OptFlatMap,
}

pub(super) fn parse(source: &str) -> Result<Expr, Error> {
    reduce(parse_unreduced(source)?)
}

/// The functions that an expression calls, without a prefix such as `math.`, or why it does not parse. Unlike
/// [`parse`], this also takes the object literals of mutating policies.
pub(crate) fn called_functions(source: &str) -> Result<BTreeSet<String>, String> {
    let mut pending = match parse_unreduced(source) {
        Ok(parsed) => vec![parsed],
        Err(Error::Failed(reason)) => return Err(reason.into()),
        Err(Error::Unknown(_)) => Vec::new(),
    };
    let mut names = BTreeSet::new();
    while let Some(part) = pending.pop() {
        let mut entries = Vec::new();
        match part.expr {
            Parsed::Call(call) => {
                pending.extend(call.args.into_iter().chain(call.target.map(|target| *target)));
                // Operators have names such as `_+_` and `@in`.
                if call.func_name.starts_with(char::is_alphabetic) {
                    names.insert(call.func_name);
                }
            }
            Parsed::Comprehension(fold) => pending.extend([fold.iter_range, fold.loop_step]),
            Parsed::List(list) => pending.extend(list.elements),
            Parsed::Select(select) => pending.push(*select.operand),
            Parsed::Map(map) => entries = map.entries,
            Parsed::Struct(object) => entries = object.entries,
            Parsed::Ident(_) | Parsed::Literal(_) | Parsed::Unspecified => {}
        }
        for entry in entries {
            match entry.expr {
                EntryExpr::MapEntry(entry) => pending.extend([entry.key, entry.value]),
                EntryExpr::StructField(field) => pending.push(field.value),
            }
        }
    }
    Ok(names)
}

fn parse_unreduced(source: &str) -> Result<IdedExpr, Error> {
    if source.chars().count() > MAX_LENGTH {
        return Err(Error::Failed(format!("it is longer than {MAX_LENGTH} characters").into()));
    }
    if source.len() > MAX_OPERATORS && operators_in(source) > MAX_OPERATORS {
        return Err(Error::Unknown(format!("it has more than {MAX_OPERATORS} operators").into()));
    }
    let parser =
        PrattParser::new().enable_optional_syntax(true).enable_ident_escape_syntax(true).max_recursion_depth(MAX_DEPTH);
    match parser.parse(source) {
        Ok(parsed) => Ok(parsed),
        Err(refusal) => Err(match refusal.errors.first() {
            Some(error) if !error.msg.contains("recursion") => {
                let message = error.msg.trim_start_matches("Syntax error: ");
                Error::Failed(format!("{message}, at line {}, column {}", error.pos.0, error.pos.1).into())
            }
            _ => Error::unknown("it is nested too deeply"),
        }),
    }
}

/// The tokens that may each add a level to the tree.
fn operators_in(source: &str) -> usize {
    use TokenKind::{TokComma, TokEnd, TokError, TokIdent, TokInt, TokRightParen, TokString, TokWhitespace};
    let mut lexer = Lexer::new(source);
    let kinds = std::iter::repeat_with(|| lexer.lex().kind).take_while(|kind| !matches!(kind, TokEnd | TokError));
    kinds
        .filter(|kind| !matches!(kind, TokWhitespace | TokIdent | TokString | TokInt | TokComma | TokRightParen))
        .count()
}

const MALFORMED: Error = Error::unknown("it uses syntax that kubevet does not evaluate");

fn reduce(parsed: IdedExpr) -> Result<Expr, Error> {
    Ok(match parsed.expr {
        Parsed::Literal(literal) => match literal {
            LiteralValue::Null => Expr::Null,
            LiteralValue::Boolean(value) => Expr::Bool(*value),
            LiteralValue::Int(value) => Expr::Int(*value),
            LiteralValue::UInt(value) => Expr::Uint(*value),
            LiteralValue::Double(value) => Expr::Double(*value),
            LiteralValue::String(value) => Expr::String(value.inner().into()),
            LiteralValue::Bytes(value) => Expr::Bytes(value.inner().into()),
        },
        Parsed::Ident(name) => Expr::Name(name.trim_start_matches('.').into()),
        Parsed::Select(select) => reduce_select(select)?,
        Parsed::List(list) => {
            let mut items = Vec::new();
            for (index, item) in list.elements.into_iter().enumerate() {
                items.push(Item { value: reduce(item)?, is_optional: list.optional_indices.contains(&index) });
            }
            Expr::List(items)
        }
        Parsed::Map(map) => {
            let mut entries = Vec::new();
            for entry in map.entries {
                let EntryExpr::MapEntry(entry) = entry.expr else { return Err(MALFORMED) };
                entries.push((reduce(entry.key)?, Item { value: reduce(entry.value)?, is_optional: entry.optional }));
            }
            Expr::Map(entries)
        }
        Parsed::Call(call) => reduce_call(call)?,
        Parsed::Comprehension(expansion) => reduce_expansion(*expansion)?,
        Parsed::Struct(_) | Parsed::Unspecified => return Err(MALFORMED),
    })
}

fn reduce_select(select: SelectExpr) -> Result<Expr, Error> {
    let operand = reduce(*select.operand)?;
    // `google.protobuf.Duration` and `net.IP` are single names.
    if let Expr::Name(prefix) = &operand {
        let name = format!("{prefix}.{}", select.field);
        if name == "google.protobuf" || Kind::named(&name).is_some() {
            return Ok(Expr::Name(name.into()));
        }
    }
    let access = if select.test { Access::Presence } else { Access::Plain };
    Ok(Expr::Select(Box::new(operand), FieldName::new(&select.field), access))
}

fn exactly<const N: usize>(arguments: Vec<Expr>) -> Result<[Expr; N], Error> {
    arguments.try_into().map_err(|_| MALFORMED)
}

fn reduce_call(call: CallExpr) -> Result<Expr, Error> {
    let mut name = call.func_name;
    let mut arguments = call.args.into_iter().map(reduce).collect::<Result<Vec<_>, _>>()?;
    let receiver = match call.target.map(|target| reduce(*target)).transpose()? {
        Some(Expr::Name(space)) if library::has_qualified(&space, &name) => {
            name = format!("{space}.{name}");
            None
        }
        receiver => receiver,
    };
    let is_method = receiver.is_some();
    if let Some(receiver) = receiver {
        if let Some((kind, variables)) = unexpanded_macro(&name, arguments.len()) {
            return reduce_macro(kind, variables, receiver, arguments);
        }
        arguments.insert(0, receiver);
    }
    if let Some(operator) = Operator::named(&name) {
        return Ok(Expr::Binary(operator, exactly(arguments)?.into()));
    }
    Ok(match name.as_str() {
        names::LOGICAL_OR => Expr::Logic(Connective::Or, exactly(arguments)?.into()),
        names::LOGICAL_AND => Expr::Logic(Connective::And, exactly(arguments)?.into()),
        names::CONDITIONAL => Expr::Conditional(exactly(arguments)?.into()),
        names::LOGICAL_NOT => Expr::Not(arguments.pop().ok_or(MALFORMED)?.into()),
        names::NEGATE => Expr::Negate(arguments.pop().ok_or(MALFORMED)?.into()),
        names::INDEX => Expr::Index(exactly(arguments)?.into(), Access::Plain),
        names::OPT_INDEX => Expr::Index(exactly(arguments)?.into(), Access::Optional),
        names::OPT_SELECT => match exactly(arguments)? {
            [operand, Expr::String(field)] => Expr::Select(operand.into(), FieldName::new(&field), Access::Optional),
            _ => return Err(MALFORMED),
        },
        _ => {
            let fits =
                |it: &&Overload| it.name == name && it.is_method == is_method && it.parameters.len() == arguments.len();
            let overloads = library::overloads().filter(fits).collect();
            Expr::Call(Call { name: name.into(), is_method, overloads, arguments })
        }
    })
}

/// The macros that the parser leaves as calls, each with its number of variables.
fn unexpanded_macro(name: &str, arguments: usize) -> Option<(LoopKind, usize)> {
    Some(match (name, arguments) {
        ("all", 3) => (LoopKind::All, 2),
        ("exists", 3) => (LoopKind::Exists, 2),
        ("existsOne" | "exists_one", 3) => (LoopKind::ExistsOne, 2),
        ("transformList", 3 | 4) => (LoopKind::ToList, 2),
        ("transformMap", 3 | 4) => (LoopKind::ToMap, 2),
        ("transformMapEntry", 3 | 4) => (LoopKind::ToEntries, 2),
        ("sortBy", 2) => (LoopKind::SortBy, 1),
        ("optMap", 2) => (LoopKind::OptMap, 1),
        ("optFlatMap", 2) => (LoopKind::OptFlatMap, 1),
        _ => return None,
    })
}

fn reduce_macro(kind: LoopKind, variables: usize, range: Expr, mut arguments: Vec<Expr>) -> Result<Expr, Error> {
    let body = arguments.pop().ok_or(MALFORMED)?;
    let filter = if arguments.len() > variables { arguments.pop() } else { None };
    let mut variable = || match arguments.pop() {
        Some(Expr::Name(name)) => Ok(name),
        _ => Err(Error::failed("a loop variable must be a simple name")),
    };
    let item = variable()?;
    let key = (variables == 2).then(variable).transpose()?;
    Ok(Expr::Loop(Box::new(Loop { kind, range, key, item, filter, body })))
}

/// Recovers `all`, `exists`, `exists_one`, `map` and `filter` from the folds that the parser makes
/// of them. Run as a fold, `map` would copy its list at every step.
fn reduce_expansion(fold: ComprehensionExpr) -> Result<Expr, Error> {
    let appended = |step: Expr| match step {
        Expr::Binary(Operator::Add, operands) => match *operands {
            [_, Expr::List(mut items)] => items.pop().map(|item| item.value).ok_or(MALFORMED),
            _ => Err(MALFORMED),
        },
        _ => Err(MALFORMED),
    };
    let (kind, filter, body) = match (reduce(fold.accu_init)?, reduce(fold.loop_step)?) {
        (_, Expr::Logic(connective, operands)) => {
            let [_, body] = *operands;
            (if connective == Connective::Or { LoopKind::Exists } else { LoopKind::All }, None, body)
        }
        (start, Expr::Conditional(parts)) => match (start, *parts) {
            (Expr::Int(_), [test, ..]) => (LoopKind::ExistsOne, None, test),
            (_, [filter, step, _]) => (LoopKind::ToList, Some(filter), appended(step)?),
        },
        (_, step) => (LoopKind::ToList, None, appended(step)?),
    };
    let range = reduce(fold.iter_range)?;
    Ok(Expr::Loop(Box::new(Loop { kind, range, key: None, item: fold.iter_var.into(), filter, body })))
}

/// Whether the language keeps the word for itself, so that nothing can be named by it.
pub(crate) fn is_reserved(word: &str) -> bool {
    const RESERVED: &str = "true false null in as break const continue else for function if import let loop package \
        namespace return var void while";
    RESERVED.split(' ').any(|reserved| reserved == word)
}

impl FieldName {
    fn new(written: &str) -> Self {
        const ESCAPES: [(&str, &str); 4] =
            [("__dot__", "."), ("__dash__", "-"), ("__slash__", "/"), ("__underscores__", "__")];
        let keyword = written.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
        let mut rest = keyword.filter(|word| is_reserved(word)).unwrap_or(written);
        let mut property = String::new();
        while let Some(next) = rest.chars().next() {
            let escape = ESCAPES.iter().find(|(escaped, _)| rest.starts_with(escaped));
            let plain = &rest[..next.len_utf8()];
            let (read, meant) = escape.copied().unwrap_or((plain, plain));
            property.push_str(meant);
            rest = &rest[read.len()..];
        }
        Self { written: written.into(), property: property.into() }
    }
}

impl Expr {
    /// Calls `see` on the expression and on every part of it, in the order in which they are written.
    pub(super) fn visit(&self, see: &mut impl FnMut(&Self)) {
        see(self);
        let parts: Vec<&Self> = match self {
            Self::Select(operand, ..) | Self::Not(operand) | Self::Negate(operand) => vec![&**operand],
            Self::Index(pair, _) | Self::Logic(_, pair) | Self::Binary(_, pair) => pair.iter().collect(),
            Self::Conditional(parts) => parts.iter().collect(),
            Self::Call(call) => call.arguments.iter().collect(),
            Self::List(items) => items.iter().map(|item| &item.value).collect(),
            Self::Map(entries) => entries.iter().flat_map(|(key, item)| [key, &item.value]).collect(),
            Self::Loop(each) => [&each.range].into_iter().chain(&each.filter).chain([&each.body]).collect(),
            _ => Vec::new(),
        };
        for part in parts {
            part.visit(see);
        }
    }

    /// The field that the expression is, if it only selects from the variable by fixed names.
    pub(super) fn path_from(&self, variable: &str) -> Option<FieldPath> {
        match self {
            Self::Name(name) => (&**name == variable).then(FieldPath::default),
            Self::Select(operand, field, _) => Some(operand.path_from(variable)?.key(&*field.written)),
            Self::Index(operands, _) => match &operands[1] {
                Self::String(key) => Some(operands[0].path_from(variable)?.key(&**key)),
                Self::Int(index) => Some(operands[0].path_from(variable)?.index((*index).try_into().ok()?)),
                _ => None,
            },
            _ => None,
        }
    }
}
