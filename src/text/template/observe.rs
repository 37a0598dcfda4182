//! What a replay notes on its way, for those who ask which values decide what a template does.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::syntax::{self, Item, Keyword, Term};
use crate::text::source::Source;
use crate::text::trace::{Data, Layer, Origin, Text, Value, ValuePath};

/// A byte of a source. It holds as long as the source is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    source: usize,
    pub offset: u32,
}

impl Site {
    pub fn new(source: &Arc<Source>, offset: u32) -> Self {
        Self { source: Arc::as_ptr(source) as usize, offset }
    }

    pub fn of(origin: &Origin) -> Self {
        origin.written.as_ref().map(|spot| Self::new(&spot.source, spot.span.start)).unwrap_or_default()
    }

    /// How many bytes lie between two sites of one source.
    pub fn distance(self, other: Self) -> Option<u32> {
        (self.source == other.source).then(|| self.offset.abs_diff(other.offset))
    }

    pub fn is_in(self, source: &Arc<Source>) -> bool {
        self == Self::new(source, self.offset)
    }
}

/// One side of an `if`, a `with` or a `range`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Branch {
    pub condition: Site,
    pub is_else: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub site: Site,
    pub path: ValuePath,
    pub how: How,
    pub is_empty: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum How {
    Read,
    Tested,
    /// With this string or number.
    Compared(String),
    /// Within a line.
    Printed,
    /// As YAML or JSON, or indented.
    Dumped,
    /// As a list, or with a variable for the key of a map.
    Ranged {
        has_key: bool,
    },
}

/// Where Go would stop. A replay goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mistake {
    NilPointer(Site),
    WrongType(Site),
    /// It reads `.Values` or the like where a `with` or a `range` has made the dot one of the values.
    LostRoot(Site),
}

#[derive(Default)]
pub struct Observations {
    pub branches: FxHashSet<Branch>,
    /// Of values that have a path; each once, in the order of the replay.
    pub uses: Vec<Use>,
    pub mistakes: Vec<Mistake>,
    pub has_looked_up: bool,
    /// It has made a random text.
    pub is_random: bool,
    /// A `range` was passed over, since its items are not known.
    pub has_skipped_range: bool,
    known: FxHashSet<Use>,
}

const COMPARING: &[&str] =
    &["eq", "ne", "gt", "ge", "lt", "le", "has", "mustHas", "contains", "hasPrefix", "hasSuffix"];
const DUMPING: &[&str] = &["toYaml", "mustToYaml", "toJson", "mustToJson", "toPrettyJson", "indent", "nindent", "join"];
const PRINTING: &[&str] = &["quote", "squote", "tpl", "printf", "print", "b64enc", "required"];

/// These take a string as their last argument, and nothing else.
const OF_TEXT: &[&str] = &[
    "b64enc",
    "indent",
    "nindent",
    "upper",
    "lower",
    "trim",
    "trimSuffix",
    "trunc",
    "replace",
    "contains",
    "splitList",
];

/// What these give still stands for their last argument.
const PASSING: &[&str] = &["default", "lower", "upper", "trim", "toString", "int", "int64", "float64"];

pub const ROOT_FIELDS: &str = "Values Release Chart Capabilities Template Files Subcharts";

/// Whether only the root of a chart's template has a field of this name.
pub fn is_of_root(field: &str) -> bool {
    ROOT_FIELDS.split(' ').any(|own| own == field)
}

impl Observations {
    pub(super) fn field_of_dot(&mut self, site: Site, dot: &Value, field: &str, goes_deeper: bool) {
        let is_absent = is_of_root(field) && dot.path.is_some() && !dot.is_nil() && dot.get(field).is_none();
        if is_absent && (goes_deeper || !dot.is_map()) {
            self.mistakes.push(Mistake::LostRoot(site));
        }
    }

    pub(super) fn used(&mut self, site: Site, value: &Value, how: How) {
        let Some(path) = value.path.clone() else { return };
        let new = Use { site, path, how, is_empty: value.is_unset() };
        if self.known.insert(new.clone()) {
            self.uses.push(new);
        }
    }

    /// `is_chained` says that `parent` is itself a field of a map, in the same operand.
    pub(super) fn field(&mut self, site: Site, parent: &Value, is_chained: bool) {
        match parent.data {
            Data::Nil if is_chained && parent.path.is_some() => self.mistakes.push(Mistake::NilPointer(site)),
            Data::Nil | Data::Map(_) | Data::Unknown => {}
            _ => self.mistakes.push(Mistake::WrongType(site)),
        }
    }

    pub(super) fn ranged(&mut self, site: Site, collection: &Value, variables: &[String]) {
        let is_index = |name: &str| matches!(name, "i" | "j" | "n" | "_") || name.to_lowercase().contains("idx");
        let has_key = matches!(variables, [key, _] if !is_index(key) && !key.to_lowercase().contains("index"));
        self.used(site, collection, How::Ranged { has_key });
        self.has_skipped_range |= matches!(collection.data, Data::Unknown);
        if matches!(collection.data, Data::Str(_) | Data::Bool(_) | Data::Float(_)) {
            self.mistakes.push(Mistake::WrongType(site));
        }
    }

    /// Also gives the result its path, if it stands for a value that has one.
    pub(super) fn call(&mut self, site: Site, name: &str, arguments: &[Value], result: &mut Value) {
        self.has_looked_up |= name == "lookup";
        self.is_random |= name.starts_with("rand") || name == "uuidv4";
        let text = if name == "tpl" { arguments.first() } else { arguments.last().filter(|_| OF_TEXT.contains(&name)) };
        if text.is_some_and(|text| !matches!(text.data, Data::Str(_) | Data::Unknown)) {
            self.mistakes.push(Mistake::WrongType(site));
        }
        for argument in arguments.iter().filter(|argument| argument.path.is_some()) {
            if COMPARING.contains(&name) {
                let others = arguments.iter().filter(|other| other.path.is_none());
                for literal in
                    others.flat_map(|other| if other.is_list() { other.items() } else { vec![other.clone()] })
                {
                    literal.spelling().inspect(|text| self.used(site, argument, How::Compared(text.as_str().into())));
                }
            } else if DUMPING.contains(&name) {
                self.used(site, argument, How::Dumped);
            } else if PRINTING.contains(&name) {
                self.used(site, argument, How::Printed);
            } else if matches!(name, "not" | "empty") {
                self.used(site, argument, How::Tested);
            }
        }
        let below = |map: &Value, keys: &[Value]| {
            keys.iter().fold(map.clone(), |map, key| map.below(key.spelling().unwrap_or_default().as_str()))
        };
        let found = match (name, arguments) {
            ("index" | "get" | "hasKey", [map, keys @ ..]) | ("dig", [keys @ .., _, map]) => below(map, keys),
            ("Has", _) => result.clone(),
            (_, [.., last]) if PASSING.contains(&name) => last.clone(),
            _ => return,
        };
        self.used(site, &found, How::Read);
        if result.path.is_none() {
            result.path = found.path.clone();
        }
    }
}

/// A branch as it is written.
pub struct WrittenBranch {
    pub branch: Branch,
    /// Such as `if .Values.ingress.enabled`.
    pub condition: String,
    /// Bytes, from its condition to its last item.
    pub range: Range<usize>,
    /// Within it, the dot is a value.
    pub moves_dot: bool,
}

/// Those of a file and its `define`s that do something other than `fail`.
pub fn branches(source: &Arc<Source>) -> Vec<WrittenBranch> {
    let mut found = Vec::new();
    if let Some(parsed) = syntax::parse(Rc::new(Text::of_source(source, Layer::Base)), syntax::BRACES) {
        for template in parsed.defines.iter().map(|(_, template)| template).chain([&parsed.main]) {
            gather(source, &template.items, &mut found);
        }
    }
    found.sort_by_key(|written| (written.range.start, written.branch.is_else));
    found
}

pub fn parses(source: &Arc<Source>) -> bool {
    syntax::parse(Rc::new(Text::of_source(source, Layer::Base)), syntax::BRACES).is_some()
}

/// Whether a file has anything but `define`s and white space.
pub fn prints(source: &Arc<Source>) -> bool {
    let is_blank = |item: &Item| matches!(item, Item::Text(range) if source.text()[range.clone()].trim().is_empty());
    let parsed = syntax::parse(Rc::new(Text::of_source(source, Layer::Base)), syntax::BRACES);
    parsed.is_none_or(|parsed| !parsed.main.items.iter().all(is_blank))
}

/// Gives the end of the last item.
fn gather(source: &Arc<Source>, items: &[Item], found: &mut Vec<WrittenBranch>) -> Option<usize> {
    let is_fail = |item: &Item| {
        let Item::Print(pipeline) = item else { return false };
        pipeline.commands.iter().flatten().any(|it| matches!(&it.term, Term::Function(name) if name == "fail"))
    };
    let mut end = None;
    for item in items {
        match item {
            Item::Text(range) => end = Some(range.end),
            Item::Print(pipeline) => end = Some(pipeline.range.end),
            Item::Block { keyword, head, body, otherwise } => {
                let word = match keyword {
                    Keyword::If => "if",
                    Keyword::With => "with",
                    Keyword::Range => "range",
                };
                let condition = source.text()[head.range.clone()].split_whitespace().collect::<Vec<_>>().join(" ");
                end = Some(head.range.end);
                for (items, is_else) in [(body, false), (otherwise, true)] {
                    let start = end.unwrap_or_default();
                    let Some(last) = gather(source, items, found) else { continue };
                    end = Some(last);
                    if !items.iter().any(is_fail) {
                        found.push(WrittenBranch {
                            branch: Branch { condition: Site::new(source, head.range.start as u32), is_else },
                            condition: format!("{}{word} {condition}", if is_else { "else of " } else { "" }),
                            range: start..last,
                            moves_dot: !is_else && *keyword != Keyword::If,
                        });
                    }
                }
            }
            Item::Break | Item::Continue => {}
        }
    }
    end
}
