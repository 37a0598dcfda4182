//! The types of values that contracts share, parsed as Go parses them.

use std::fmt::Display;

use crate::common::model::{Fault, Rule, Severity};
use crate::common::model::{Help, Suggestion};
use crate::text::syntax::excerpt::{quoted, shortened};
use crate::text::syntax::go_json::{self, GoType, Mismatch};
use crate::text::syntax::quantity::Quantity;
use crate::text::syntax::suggest::nearest;
use crate::text::syntax::{go, selector};

pub enum ValueRule {
    Any,
    Bool,
    /// Bounds are inclusive. The type's own extremes stand for none.
    Int(i64, i64),
    Float(f64, f64),
    /// In nanoseconds.
    Duration(i64, i64),
    Quantity,
    Selector,
    /// Exactly one of the words.
    Word(&'static [&'static str]),
    WordInAnyCase(&'static [&'static str]),
    Json(&'static GoType),
    /// Items with commas between them. Nothing is trimmed.
    List(&'static ValueRule),
    /// The same, but items are trimmed, and empty ones are passed over.
    Options(&'static ValueRule),
    Trimmed(&'static ValueRule),
    /// This very text, or else the type.
    Or(&'static str, &'static ValueRule),
    /// Each of the types, so that later ones may count on earlier ones.
    All(&'static [ValueRule]),
    Code(fn(&str) -> Checked),
}

pub const INT: ValueRule = ValueRule::Int(i64::MIN, i64::MAX);

pub type Checked = Result<(), BadValue>;

/// What is wrong with a value.
pub struct BadValue {
    problem: String,
    help: Option<Box<Help>>,
    /// Where they differ from those of the contract's row.
    severity: Option<Severity>,
    consequence: Option<&'static str>,
}

impl BadValue {
    pub fn new(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), help: None, severity: None, consequence: None }
    }

    pub fn not(text: &str, what: impl Display) -> Self {
        Self::new(format!("{} is not {what}", quoted(text)))
    }

    pub fn help(self, help: impl Into<Help>) -> Self {
        Self { help: Some(Box::new(help.into())), ..self }
    }

    pub fn so(self, consequence: &'static str) -> Self {
        Self { consequence: Some(consequence), ..self }
    }

    pub fn warning(self) -> Self {
        self.severity(Severity::Warning)
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity: Some(severity), ..self }
    }

    pub fn into_fault(self, rule: &'static Rule, consequence: &str) -> Fault {
        let message = match self.consequence.unwrap_or(consequence) {
            "" => self.problem,
            consequence => format!("{}; {consequence}", self.problem),
        };
        Fault {
            help: self.help.map(|help| *help),
            ..Fault::new(rule, message).severity(self.severity.unwrap_or(rule.severity))
        }
    }
}

pub fn require(holds: bool, flaw: impl FnOnce() -> BadValue) -> Checked {
    if holds { Ok(()) } else { Err(flaw()) }
}

/// [`require`] for the usual flaw: the text is not `what`.
pub fn require_form(holds: bool, text: &str, what: &str, help: &str) -> Checked {
    require(holds, || BadValue::not(text, what).help(help))
}

impl ValueRule {
    pub fn check(&self, text: &str) -> Checked {
        match *self {
            Self::Any => Ok(()),
            Self::Bool => require_form(go::boolean(text).is_some(), text, "a boolean", "write \"true\" or \"false\""),
            Self::Int(min, max) => {
                let value = go::int(text)
                    .ok_or_else(|| BadValue::not(text, "an integer").help("write digits only, with no unit"))?;
                within(text, value, (min, max), |bound| bound.to_string())
            }
            Self::Float(min, max) => {
                let value = go::float(text)
                    .ok_or_else(|| BadValue::not(text, "a number").help("write a number with no unit"))?;
                require(!value.is_nan(), || {
                    BadValue::not(text, "a number").warning().so("it passes every range check")
                })?;
                within(text, value, (min, max), |bound| bound.to_string())
            }
            Self::Duration(min, max) => {
                let help = "write a number and one of the units ms, s, m and h, such as 90s or 720h; there is no d";
                let value = go::duration(text).ok_or_else(|| BadValue::not(text, "a duration").help(help))?;
                within(text, value, (min, max), shown_duration)
            }
            Self::Quantity => require(Quantity::parse(text).is_some(), || {
                BadValue::not(text, "a quantity").help("write it as in a container's resources, such as 100m or 256Mi")
            }),
            Self::Selector => selector::check(text).map_err(|flaw| {
                let help =
                    "a selector has no wildcards; write `key=value`, `key in (a,b)` or `!key`, with commas between";
                BadValue::not(text, format_args!("a label selector: {flaw}")).help(help)
            }),
            Self::Word(words) => one_of(text, words),
            Self::WordInAnyCase(words) if words.iter().any(|word| word.eq_ignore_ascii_case(text)) => Ok(()),
            Self::WordInAnyCase(words) => one_of(text, words),
            Self::Json(of_type) => decode_json(text, of_type).map(drop),
            Self::List(item) => each_item(text, |text| item.check(text)),
            Self::Options(item) => each_item(text, |text| Self::Or("", item).check(text.trim())),
            Self::Trimmed(inner) => inner.check(text.trim()),
            Self::Or(literal, _) if text == literal => Ok(()),
            Self::Or(_, inner) => inner.check(text),
            Self::All(types) => types.iter().try_for_each(|each| each.check(text)),
            Self::Code(check) => check(text),
        }
    }
}

/// The flaw of the first item that is an error, else of the first that is a warning.
pub fn each_item(list: &str, check: impl Fn(&str) -> Checked) -> Checked {
    let flaws = list.split(',').filter_map(|item| match check(item) {
        Err(flaw) if item.trim().is_empty() && list.contains(',') => Some(BadValue {
            problem: "the list has an empty item".into(),
            help: Some(Box::new("remove the stray comma".into())),
            ..flaw
        }),
        checked => checked.err(),
    });
    flaws.min_by_key(|flaw| flaw.severity == Some(Severity::Warning)).map_or(Ok(()), Err)
}

pub fn one_of(text: &str, words: &[impl AsRef<str>]) -> Checked {
    let words = words.iter().map(AsRef::as_ref);
    require(words.clone().any(|word| word == text), || {
        let suggestion = nearest(text, words.clone()).map(|similar| Suggestion::replace_word(text, similar));
        let help = Help::either(suggestion, format!("write one of: {}", words.collect::<Vec<_>>().join(", ")));
        BadValue::not(text, "a known value").help(help)
    })
}

fn within<T: PartialOrd + Copy>(text: &str, value: T, (min, max): (T, T), show: fn(T) -> String) -> Checked {
    let beyond = |side, bound, help| {
        let bound = show(bound);
        BadValue::new(format!("{} is {side} {bound}", shortened(text, 80))).help(format!("write {bound} or {help}"))
    };
    require(value >= min, || beyond("below", min, "more"))?;
    require(value <= max, || beyond("above", max, "less"))
}

fn shown_duration(nanoseconds: i64) -> String {
    let units = [(go::HOUR, "h"), (go::MINUTE, "m"), (go::SECOND, "s"), (1_000_000, "ms")];
    let fitting = units.into_iter().find(|(length, _)| nanoseconds % length == 0);
    let (length, unit) = fitting.unwrap_or((1, "ns"));
    if nanoseconds == 0 { "0s".into() } else { format!("{}{unit}", nanoseconds / length) }
}

/// The JSON in a value, as a Go program with that type reads it.
pub fn decode_json(text: &str, of_type: &GoType) -> Result<serde_json::Value, BadValue> {
    let value = serde_json::from_str(text).map_err(|error| match text.trim() {
        "" => BadValue::new("an empty value is not JSON").help("remove the key"),
        _ => BadValue::new(format!("the value is not JSON: {error}"))
            .help("JSON takes double quotes, and no comma before a bracket"),
    })?;
    go_json::decode(&value, of_type).map_err(|Mismatch { path, expected }| {
        let subject = match path.as_str() {
            "" => "the JSON".into(),
            _ => format!("`{}` in the JSON", shortened(path.trim_start_matches('.'), 120)),
        };
        BadValue::new(format!("{subject} is not {expected}")).help(format!("write {expected} there"))
    })
}
