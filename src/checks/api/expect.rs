//! The words that rules are written in: `port.at("name").optional().format(&PORT_NAME)`.

use std::ops::RangeInclusive;

use super::formats::Format;
use super::seen::Seen;
use super::{CONFLICT, DUPLICATE, INVALID, REFERENCE, REQUIRED};
use crate::checks::Cursor;
use crate::common::model::{Fault, Rule};
use crate::common::model::{Help, Suggestion};
use crate::text::syntax::suggest;
use crate::text::yaml::{Node, Value};

impl<'a> Cursor<'a> {
    /// Starts a rule on a field that must not be null, `""` or `[]`.
    pub fn required(self) -> Expect<'a> {
        let state = match self.node().map(|node| node.value()) {
            None => "missing",
            Some(Value::Str("")) => "empty",
            Some(Value::List) if self.len() == 0 => "empty",
            _ => return Expect(Some(self)),
        };
        self.refuse(&REQUIRED, format!("{} is {state}", self.name()), "the API server requires a value here");
        Expect(None)
    }

    /// Starts a rule on a field for which the server takes `""`, 0, false or `[]` as unset.
    pub fn optional(self) -> Expect<'a> {
        Expect((!self.is_zero()).then_some(self))
    }

    /// Starts a rule on a field that is unset only when null: a pointer in Go.
    pub fn if_set(self) -> Expect<'a> {
        Expect(self.present())
    }

    /// Whether the field has Go's zero value. A map never has: `{}` sets a struct.
    pub fn is_zero(self) -> bool {
        match self.node().map(|node| node.value()) {
            None | Some(Value::Str("") | Value::Int(0) | Value::Bool(false)) => true,
            Some(Value::List) => self.len() == 0,
            _ => false,
        }
    }

    pub fn is_true(self) -> bool {
        self.bool() == Some(true)
    }

    pub fn is_map(self) -> bool {
        self.node().is_some_and(Node::is_map)
    }

    /// The string, or the default that the server gives to an empty one.
    pub fn text_or(self, default: &'a str) -> &'a str {
        self.str().filter(|text| !text.is_empty()).unwrap_or(default)
    }

    #[cold]
    pub fn refuse(self, rule: &'static Rule, message: impl Into<String>, help: impl Into<Help>) {
        self.report(Fault::new(rule, message).help(help));
    }

    /// Checks a list of names that may not repeat, and returns them.
    pub fn unique_items(self, format: &Format) -> Seen<&'a str> {
        let mut seen = Seen::new();
        for item in self.items() {
            item.required().format(format).unique(&mut seen);
        }
        seen
    }

    /// Checks the keys of a map.
    pub fn keys_are(self, format: &Format) {
        for (key, value) in self.entries() {
            value.key_is(key, format);
        }
    }

    /// Checks the key of this map entry, and returns whether it is well formed.
    pub fn key_is(self, key: &str, format: &Format) -> bool {
        format.fault(key).map(|fault| self.report(fault.on_key())).is_none()
    }

    /// The first of `fields` that is set. Any further one is a fault.
    pub fn at_most_one_of(self, fields: &[&str]) -> Option<(&'a str, Self)> {
        self.sole(|field| fields.contains(&field))
    }

    /// The same, and it is a fault if none is set.
    pub fn exactly_one_of(self, fields: &[&str]) -> Option<(&'a str, Self)> {
        let chosen = self.at_most_one_of(fields);
        if chosen.is_none() {
            self.lacks_one_of(fields);
        }
        chosen
    }

    /// The first field that is set and `is_choice`. Any further one is a fault.
    pub fn sole(self, is_choice: impl Fn(&str) -> bool) -> Option<(&'a str, Self)> {
        let mut chosen = self.entries().filter(|(field, value)| value.is_set() && is_choice(field));
        let first = chosen.next()?;
        for (field, value) in chosen {
            let fault = Fault::new(&CONFLICT, format!("{} and {field} are both set", first.0))
                .help("keep one; a patch or a values file removes an inherited field by setting it to null");
            value.report(fault.on_key());
        }
        Some(first)
    }

    /// It is a fault if all of `fields` have Go's zero value.
    pub fn needs_one_of(self, fields: &[&'static str]) {
        if fields.iter().all(|field| self.at(field).is_zero()) {
            self.lacks_one_of(fields);
        }
    }

    #[cold]
    pub fn lacks_one_of(self, fields: &[&str]) {
        let message = format!("{} sets none of {}", self.name(), fields.join(", "));
        self.refuse(&REQUIRED, message, "set one of them");
    }

    /// Reports that this field names something that is not among `known`.
    #[cold]
    pub fn refers_to_nothing(self, what: &str, known: impl Iterator<Item = &'a str>) {
        let help = Help::either(
            suggest::nearest(self.text(), known).map(Suggestion::refer_to),
            format!("declare the {what}, or remove this reference"),
        );
        self.refuse(&REFERENCE, format!("there is no {what} named {}", self.shown()), help);
    }
}

/// A rule under way on one field. It ends when the field is unset or at its first fault, so one
/// mistake gives one finding.
#[derive(Clone, Copy)]
pub struct Expect<'a>(Option<Cursor<'a>>);

impl<'a> Expect<'a> {
    /// The field, if it is set and has passed so far.
    pub fn passed(self) -> Option<Cursor<'a>> {
        self.0
    }

    /// Goes on only if the condition holds.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self(None) }
    }

    pub fn then(self, check: impl FnOnce(Cursor<'a>)) {
        if let Some(field) = self.0 {
            check(field);
        }
    }

    pub fn each(self, check: impl FnMut(Cursor<'a>)) {
        self.then(|list| list.items().for_each(check));
    }

    /// Ends the rule with the fault that `find` returns, if any.
    pub fn test(self, find: impl FnOnce(Cursor<'a>) -> Option<Fault>) -> Self {
        Self(self.0.filter(|field| find(*field).map(|fault| field.report(fault)).is_none()))
    }

    /// `demand` continues a sentence about the value, as in "must be an absolute path".
    pub fn must(self, holds: impl FnOnce(Cursor<'a>) -> bool, demand: &str, help: &str) -> Self {
        self.test(|field| {
            let message = || format!("{} is {} but {demand}", field.name(), field.shown());
            (!holds(field)).then(|| Fault::new(&INVALID, message()).help(help))
        })
    }

    pub fn format(self, format: &Format) -> Self {
        self.test(|field| format.fault(field.str()?))
    }

    pub fn one_of(self, choices: &[&str]) -> Self {
        self.test(|field| {
            let text = field.str().filter(|text| !choices.contains(text))?;
            let help = match (Suggestion::among(text, choices.iter().copied(), Suggestion::set_value), choices) {
                (Some(choice), _) => Help::from(choice),
                (None, [only]) => format!("use {only}").into(),
                (None, _) => format!("use one of {}", choices.join(", ")).into(),
            };
            let fault = Fault::new(&INVALID, format!("{} cannot be {}", field.name(), field.shown())).help(help);
            Some(Fault { is_of_choice: true, ..fault })
        })
    }

    pub fn range(self, range: RangeInclusive<i64>) -> Self {
        self.test(|field| {
            let value = field.int().filter(|value| !range.contains(value))?;
            let help = match range.into_inner() {
                (least, i64::MAX) => format!("use {least} or more"),
                (least, most) if least == most => format!("use {least}"),
                (least, most) => format!("use a number from {least} to {most}"),
            };
            Some(Fault::new(&INVALID, format!("{} cannot be {value}", field.name())).help(help))
        })
    }

    pub fn at_least(self, least: i64) -> Self {
        self.range(least..=i64::MAX)
    }

    pub fn max_items(self, limit: usize) -> Self {
        self.max_size(Cursor::len, limit, "entries")
    }

    pub fn max_length(self, limit: usize) -> Self {
        self.max_size(|field| field.text().len(), limit, "characters")
    }

    fn max_size(self, measure: impl FnOnce(Cursor<'a>) -> usize, limit: usize, unit: &str) -> Self {
        self.test(|field| {
            let size = Some(measure(field)).filter(|size| *size > limit)?;
            let message = format!("{} has {size} {unit}", field.name());
            Some(Fault::new(&INVALID, message).help(format!("use at most {limit}")))
        })
    }

    /// The text must not be in `seen`, and is added to it.
    pub fn unique(self, seen: &mut Seen<&'a str>) -> Self {
        self.distinct(|field| field.str().is_none_or(|text| seen.insert(text)))
    }

    /// Reports a repeated value unless `is_new`.
    pub fn distinct(self, is_new: impl FnOnce(Cursor<'a>) -> bool) -> Self {
        self.test(|field| {
            let message = || format!("{} {} is used twice", field.name(), field.shown());
            (!is_new(field)).then(|| Fault::new(&DUPLICATE, message()).help("change or remove one of the two"))
        })
    }

    /// The field must not be set. `circumstance` reads like "on a Windows pod".
    pub fn forbidden(self, circumstance: &str) {
        self.forbidden_if(true, circumstance);
    }

    pub fn forbidden_if(self, condition: bool, circumstance: &str) -> Self {
        self.test(|field| {
            let name = || field.name();
            let fault = || Fault::new(&CONFLICT, format!("{} cannot be set {circumstance}", name()));
            condition.then(|| fault().help(format!("remove {}, or set it to null in a patch", name())).on_key())
        })
    }
}
