//! `pattern` and `anyPattern`: an overlay on the object, with anchors in its keys and operators in its values.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use jmespath::{Rcvar, Variable};

use super::jmespath::{Stop, known};
use crate::text::budget::Budget;
use crate::text::path::{FieldPath, Step};
use crate::text::syntax::glob::matches_wildcards;
use crate::text::syntax::go;
use crate::text::syntax::quantity::Quantity;

pub enum Miss {
    /// A condition does not hold. A direct one skips its whole map; one from deeper down only where no other
    /// anchor of the map applies.
    Skipped {
        is_direct: bool,
    },
    Failed {
        field: FieldPath,
        is_set: bool,
    },
    Stopped(Stop),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Anchor {
    /// `(key)`: the rest of the map applies only if this matches.
    Condition,
    /// `<(key)`: the same, but an absent key counts as a match.
    Global,
    /// `=(key)`: it must match if it is there.
    IfPresent,
    /// `^(key)`: one item of the list must match.
    Exists,
    /// `X(key)`: it must be absent.
    Absent,
}

fn anchor_of(key: &str) -> (Option<Anchor>, &str) {
    let Some((mark, name)) = key.trim().strip_suffix(')').and_then(|rest| rest.split_once('(')) else {
        return (None, key);
    };
    let anchor = match mark {
        "" => Anchor::Condition,
        "<" => Anchor::Global,
        "=" => Anchor::IfPresent,
        "^" => Anchor::Exists,
        "X" => Anchor::Absent,
        _ => return (None, key),
    };
    (Some(anchor), name)
}

fn has_anchors(pattern: &Variable) -> bool {
    match pattern {
        Variable::Object(entries) => entries.iter().any(|(key, it)| anchor_of(key).0.is_some() || has_anchors(it)),
        Variable::Array(items) => items.iter().any(|item| has_anchors(item)),
        _ => false,
    }
}

type Checked = Result<(), Miss>;
type Entries = BTreeMap<String, Rcvar>;

pub fn check(value: &Variable, pattern: &Variable, budget: &Budget) -> Checked {
    Walk { path: Vec::new(), budget }.value(value, pattern)
}

struct Walk<'a> {
    path: Vec<Step>,
    budget: &'a Budget,
}

impl Walk<'_> {
    fn require(&self, holds: bool, value: &Variable) -> Checked {
        if holds { Ok(()) } else { Err(Miss::Failed { field: FieldPath(self.path.clone()), is_set: !value.is_null() }) }
    }

    fn below(&mut self, step: Step, check: impl FnOnce(&mut Self) -> Checked) -> Checked {
        self.path.push(step);
        let result = check(self);
        self.path.pop();
        result
    }

    fn value(&mut self, value: &Variable, pattern: &Variable) -> Checked {
        let bytes = |it: &Variable| it.as_string().map_or(0, String::len);
        let cost = 1 + bytes(value).saturating_mul(bytes(pattern)) / 256;
        self.budget.spend(cost).map_err(Stop::from).and(known(value)).map_err(Miss::Stopped)?;
        match (pattern, value) {
            (Variable::Object(pattern), Variable::Object(entries)) => self.map(entries, pattern),
            (Variable::Array(patterns), Variable::Array(items)) => match patterns.first().map(|it| &**it) {
                Some(first @ Variable::Object(_)) => self.items(items.iter().map(|item| (&**item, first))),
                Some(Variable::Array(_)) => {
                    self.require(items.len() >= patterns.len(), value)?;
                    self.items(items.iter().zip(patterns).map(|(item, pattern)| (&**item, &**pattern)))
                }
                Some(scalar) => self.value(value, scalar),
                None => self.require(false, value),
            },
            (Variable::Object(_) | Variable::Array(_), _) => self.require(false, value),
            (_, Variable::Array(items)) => items.iter().enumerate().try_for_each(|(index, item)| {
                self.below(Step::Index(index), |walk| walk.require(matches_scalar(item, pattern), item))
            }),
            _ => self.require(matches_scalar(value, pattern), value),
        }
    }

    /// A list is skipped if all its items are.
    fn items<'v>(&mut self, pairs: impl Iterator<Item = (&'v Variable, &'v Variable)>) -> Checked {
        let (mut is_applied, mut is_skipped) = (false, false);
        for (index, (item, pattern)) in pairs.enumerate() {
            match self.below(Step::Index(index), |walk| walk.value(item, pattern)) {
                Ok(()) => is_applied = true,
                Err(Miss::Skipped { .. }) => is_skipped = true,
                miss => return miss,
            }
        }
        if is_skipped && !is_applied { Err(Miss::Skipped { is_direct: false }) } else { Ok(()) }
    }

    /// The order of the keys decides between a failure and a skip: anchors, then what holds anchors, then the rest.
    fn map(&mut self, entries: &Entries, pattern: &Entries) -> Checked {
        let (mut is_applied, mut is_skipped, mut is_skipped_directly) = (false, false, false);
        let (mut nested, mut plain) = (Vec::new(), Vec::new());
        for (key, pattern) in pattern {
            match anchor_of(key).0 {
                Some(Anchor::Global) => nested.push((key, pattern)),
                None if has_anchors(pattern) => nested.push((key, pattern)),
                None => plain.push((key, pattern)),
                Some(_) => match self.entry(entries, key, pattern) {
                    Ok(()) => is_applied = true,
                    Err(Miss::Skipped { is_direct }) => {
                        is_skipped = true;
                        is_skipped_directly |= is_direct;
                    }
                    Err(Miss::Failed { .. }) if is_skipped_directly => {}
                    miss => return miss,
                },
            }
        }
        if is_skipped_directly || (is_skipped && !is_applied) {
            return Err(Miss::Skipped { is_direct: false });
        }
        nested.into_iter().rev().chain(plain).try_for_each(|(key, pattern)| self.entry(entries, key, pattern))
    }

    /// In labels and annotations, a key may have wildcards. Kyverno takes any one key that fits.
    fn entry(&mut self, entries: &Entries, key: &str, pattern: &Variable) -> Checked {
        let (anchor, name) = anchor_of(key);
        let is_metadata = matches!(&self.path[..], [.., Step::Key(parent), Step::Key(map)]
            if parent == "metadata" && (map == "labels" || map == "annotations"));
        if is_metadata && !pattern.is_string() {
            return Ok(());
        }
        let mut first_miss = None;
        if is_metadata && name.contains(['*', '?']) {
            for fitting in entries.keys().filter(|it| matches_wildcards(name, it)) {
                match self.field(entries, anchor, fitting, pattern) {
                    Ok(()) => return Ok(()),
                    miss => first_miss = first_miss.or(Some(miss)),
                }
            }
        }
        first_miss.unwrap_or_else(|| self.field(entries, anchor, name, pattern))
    }

    fn field(&mut self, entries: &Entries, anchor: Option<Anchor>, name: &str, pattern: &Variable) -> Checked {
        let found = entries.get(name).map(|it| &**it);
        self.below(Step::Key(name.into()), |walk| match (anchor, found) {
            (None, _) => {
                let value = found.unwrap_or(&Variable::Null);
                let is_any = pattern.as_string().is_some_and(|text| text == "*");
                if is_any { walk.require(!value.is_null(), value) } else { walk.value(value, pattern) }
            }
            (Some(Anchor::Condition), None) => Err(Miss::Skipped { is_direct: true }),
            (Some(_), None) => Ok(()),
            (Some(Anchor::Absent), Some(value)) => walk.require(false, value),
            (Some(Anchor::IfPresent), Some(value)) => walk.value(value, pattern),
            (Some(Anchor::Exists), Some(value)) => walk.exists(value, pattern),
            (Some(Anchor::Condition | Anchor::Global), Some(value)) => match walk.value(value, pattern) {
                Err(Miss::Failed { .. } | Miss::Skipped { .. }) => Err(Miss::Skipped { is_direct: true }),
                other => other,
            },
        })
    }

    fn exists(&mut self, value: &Variable, patterns: &Variable) -> Checked {
        let Some((items, patterns)) = value.as_array().zip(patterns.as_array()) else {
            return self.require(false, value);
        };
        for pattern in patterns {
            let mut is_found = false;
            for item in items {
                match self.value(item, pattern) {
                    stopped @ Err(Miss::Stopped(_)) => return stopped,
                    result => is_found |= result.is_ok(),
                }
            }
            self.require(is_found, value)?;
        }
        Ok(())
    }
}

fn matches_scalar(value: &Variable, pattern: &Variable) -> bool {
    match (pattern, value) {
        (Variable::String(pattern), _) => {
            value.as_string() == Some(pattern)
                || pattern
                    .split('|')
                    .any(|choice| choice.split('&').all(|term| matches_term(value, term.trim_matches(' '))))
        }
        (Variable::Number(_), Variable::String(text)) => go::float(text) == pattern.as_number(),
        (Variable::Null, Variable::Number(_)) => value.as_number() == Some(0.0),
        (Variable::Null, Variable::String(text)) => text.is_empty(),
        (Variable::Null, Variable::Bool(set)) => !set,
        _ => value == pattern,
    }
}

/// The bounds in `1-10` or `1Gi!-2Gi`, and whether a value must be between them.
pub fn range_of(term: &str) -> Option<(&str, &str, bool)> {
    let is_bound = |text: &str| {
        let digits =
            text.strip_prefix(['-', '+']).unwrap_or(text).trim_end_matches(|it: char| it.is_ascii_alphabetic());
        digits.splitn(2, '.').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let dash = 1 + term.get(1..)?.find('-')?;
    let (low, high) = (&term[..dash], &term[dash + 1..]);
    let (low, is_inside) = low.strip_suffix('!').map_or((low, true), |low| (low, false));
    (is_bound(low) && is_bound(high)).then_some((low, high, is_inside))
}

pub fn matches_term(value: &Variable, term: &str) -> bool {
    let is = |operand: &str, test: fn(Ordering) -> bool| order(value, operand).is_some_and(test);
    match range_of(term) {
        Some((low, high, true)) => return is(low, Ordering::is_ge) && is(high, Ordering::is_le),
        Some((low, high, false)) => return is(low, Ordering::is_lt) || is(high, Ordering::is_gt),
        None => {}
    }
    let operator = [">=", "<=", ">", "<", "!"].into_iter().find(|it| term.len() > 1 && term.starts_with(it));
    let operand = term[operator.map_or(0, str::len)..].trim();
    let is_equal = || match (order(value, operand), value) {
        (Some(order), _) => Some(order.is_eq()),
        (_, Variable::String(text)) => Some(matches_wildcards(operand, text)),
        (_, Variable::Number(_) | Variable::Bool(_)) => Some(matches_wildcards(operand, &value.to_string())),
        _ => None,
    };
    match operator {
        Some(">=") => is(operand, Ordering::is_ge),
        Some("<=") => is(operand, Ordering::is_le),
        Some(">") => is(operand, Ordering::is_gt),
        Some("<") => is(operand, Ordering::is_lt),
        Some(_) => is_equal() == Some(false),
        None => is_equal() == Some(true),
    }
}

/// Compares as durations, or else as quantities. An absent value is zero.
fn order(value: &Variable, operand: &str) -> Option<Ordering> {
    let text = match value {
        Variable::String(text) => text.clone(),
        Variable::Number(number) => number.to_string(),
        Variable::Null => "0".into(),
        _ => return None,
    };
    let as_durations = go::duration(&text).zip(go::duration(operand)).map(|(left, right)| left.cmp(&right));
    as_durations.or_else(|| Some(Quantity::parse(&text)?.cmp(&Quantity::parse(operand)?)))
}
