//! Equality, order, membership and arithmetic.

use std::cmp::Ordering;

use cel::common::ast::operators as names;
use chrono::TimeDelta;

use super::value::{Error, Order, Outcome, Value};
use crate::text::budget::Budget;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

const OPERATORS: [(Operator, &str); 12] = [
    (Operator::Equal, names::EQUALS),
    (Operator::NotEqual, names::NOT_EQUALS),
    (Operator::Less, names::LESS),
    (Operator::LessOrEqual, names::LESS_EQUALS),
    (Operator::Greater, names::GREATER),
    (Operator::GreaterOrEqual, names::GREATER_EQUALS),
    (Operator::In, names::IN),
    (Operator::Add, names::ADD),
    (Operator::Subtract, names::SUBSTRACT),
    (Operator::Multiply, names::MULTIPLY),
    (Operator::Divide, names::DIVIDE),
    (Operator::Remainder, names::MODULO),
];

impl Operator {
    /// The operator that the parser calls by this name.
    pub(super) fn named(name: &str) -> Option<Self> {
        OPERATORS.iter().find(|(_, known)| *known == name).map(|(operator, _)| *operator)
    }

    pub(super) fn symbol(self) -> &'static str {
        OPERATORS[self as usize].1.trim_matches(['_', '@'])
    }

    pub(super) fn apply<'a>(self, left: &Value<'a>, right: &Value<'a>, budget: &Budget) -> Outcome<'a> {
        let ordered = |test: fn(Ordering) -> bool| Ok(test(compare(left, right, budget)?).into());
        match self {
            Self::Equal => Ok(equal(left, right, budget)?.into()),
            Self::NotEqual => Ok((!equal(left, right, budget)?).into()),
            Self::Less => ordered(Ordering::is_lt),
            Self::LessOrEqual => ordered(Ordering::is_le),
            Self::Greater => ordered(Ordering::is_gt),
            Self::GreaterOrEqual => ordered(Ordering::is_ge),
            Self::In => match right {
                Value::List(items, _) => Ok(contains(items, left, budget)?.into()),
                Value::Map(entries) | Value::Object(entries) => match left.to_key(budget) {
                    Err(Error::Failed(_)) => Ok(false.into()),
                    key => Ok(entries.contains_key(&key?).into()),
                },
                _ => Err(Error::WRONG_TYPE),
            },
            _ => self.calculate(left, right, budget),
        }
    }

    fn calculate<'a>(self, left: &Value<'a>, right: &Value<'a>, budget: &Budget) -> Outcome<'a> {
        use Value::{Bytes, Double, Duration, Int, List, String, Timestamp, Uint};
        let whole = |a: i64, b: i64| self.on_integers(a.into(), b.into())?.try_into().map_err(|_| Error::OVERFLOW);
        match (self, left, right) {
            (_, Int(a), Int(b)) => whole(*a, *b).map(Int),
            (_, Uint(a), Uint(b)) => {
                self.on_integers((*a).into(), (*b).into())?.try_into().map(Uint).map_err(|_| Error::OVERFLOW)
            }
            (Self::Add, Double(a), Double(b)) => Ok(Double(a + b)),
            (Self::Subtract, Double(a), Double(b)) => Ok(Double(a - b)),
            (Self::Multiply, Double(a), Double(b)) => Ok(Double(a * b)),
            (Self::Divide, Double(a), Double(b)) => Ok(Double(a / b)),
            (Self::Add, String(a), String(b)) => {
                budget.spend_bytes(a.len() + b.len())?;
                Ok(Value::computed(&[&**a, &**b].concat()))
            }
            (Self::Add, Bytes(a), Bytes(b)) => {
                budget.spend_bytes(a.len() + b.len())?;
                Ok(Bytes([&**a, &**b].concat().into()))
            }
            (Self::Add, List(a, order), List(b, _)) => concatenate(a, b, *order, budget),
            (Self::Add | Self::Subtract, Duration(a), Duration(b)) => whole(*a, *b).map(Duration),
            (Self::Add, Timestamp(time), Duration(span)) | (Self::Add, Duration(span), Timestamp(time)) => {
                time.checked_add_signed(TimeDelta::nanoseconds(*span)).map(Timestamp).ok_or(Error::OVERFLOW)
            }
            (Self::Subtract, Timestamp(time), Duration(span)) => {
                time.checked_sub_signed(TimeDelta::nanoseconds(*span)).map(Timestamp).ok_or(Error::OVERFLOW)
            }
            (Self::Subtract, Timestamp(a), Timestamp(b)) => {
                (*a - *b).num_nanoseconds().map(Duration).ok_or(Error::OVERFLOW)
            }
            _ => Err(Error::WRONG_TYPE),
        }
    }

    fn on_integers(self, a: i128, b: i128) -> Result<i128, Error> {
        const BY_ZERO: Error = Error::failed("it divides by zero");
        match self {
            Self::Add => Ok(a + b),
            Self::Subtract => Ok(a - b),
            Self::Multiply => a.checked_mul(b).ok_or(Error::OVERFLOW),
            Self::Divide => a.checked_div(b).ok_or(BY_ZERO),
            _ => a.checked_rem(b).ok_or(BY_ZERO),
        }
    }
}

/// `+` on lists. A set takes only the items that it lacks.
fn concatenate<'a>(left: &[Value<'a>], right: &[Value<'a>], order: Order, budget: &Budget) -> Outcome<'a> {
    budget.spend(left.len() + right.len())?;
    let mut items = left.to_vec();
    for item in right {
        if order == Order::Significant || !contains(&items, item, budget)? {
            items.push(item.clone());
        }
    }
    Ok(Value::List(items.into(), order))
}

pub(super) fn contains<'a>(items: &[Value<'a>], wanted: &Value<'a>, budget: &Budget) -> Result<bool, Error> {
    all(items, |item| Ok(!equal(item, wanted, budget)?)).map(|absent| !absent)
}

/// `Iterator::all` for a test that can fail.
pub(super) fn all<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool, Error>,
) -> Result<bool, Error> {
    for item in items {
        if !test(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn equal<'a>(left: &Value<'a>, right: &Value<'a>, budget: &Budget) -> Result<bool, Error> {
    use Value::{Cidr, Format, Ip, List, Map, Null, Object, Optional, Quantity, Semver, Type, Url};
    budget.spend(1 + left.extent().min(right.extent()) / 16)?;
    Ok(match (left, right) {
        (Value::Error(error), _) | (_, Value::Error(error)) => return Err((**error).clone()),
        (List(a, _), List(b, _)) if a.len() != b.len() => false,
        (List(a, Order::Ignored), List(b, _)) => all(b.iter(), |item| contains(a, item, budget))?,
        (List(a, _), List(b, _)) => all(a.iter().zip(b.iter()), |(a, b)| equal(a, b, budget))?,
        (Map(a) | Object(a), Map(b) | Object(b)) => {
            a.len() == b.len()
                && all(a.keys().zip(b.keys()), |(a, b)| equal(&a.into(), &b.into(), budget))?
                && all(a.values().zip(b.values()), |(a, b)| equal(a, b, budget))?
        }
        (Optional(Some(a)), Optional(Some(b))) => equal(a, b, budget)?,
        (Null, Null) | (Optional(None), Optional(None)) => true,
        (Type(a), Type(b)) => a == b,
        (Url(a), Url(b)) => a == b,
        (Quantity(a), Quantity(b)) => a == b,
        (Ip(a), Ip(b)) => a == b,
        (Cidr(a), Cidr(b)) => a == b,
        (Semver(a), Semver(b)) => a.cmp_precedence(b).is_eq(),
        (Format(a), Format(b)) => a == b,
        _ => order(left, right) == Some(Ordering::Equal),
    })
}

pub(super) fn compare(left: &Value, right: &Value, budget: &Budget) -> Result<Ordering, Error> {
    budget.spend_bytes(left.extent().min(right.extent()))?;
    order(left, right).ok_or(Error::WRONG_TYPE)
}

/// The order of two values, if they have one. Numbers compare across their three types.
pub(super) fn order(left: &Value, right: &Value) -> Option<Ordering> {
    use Value::{Bool, Bytes, Double, Duration, Int, String, Timestamp, Uint};
    match (left, right) {
        (Bool(a), Bool(b)) => Some(a.cmp(b)),
        (String(a), String(b)) => Some((**a).cmp(&**b)),
        (Bytes(a), Bytes(b)) => Some(a.cmp(b)),
        (Duration(a), Duration(b)) => Some(a.cmp(b)),
        (Timestamp(a), Timestamp(b)) => Some(a.cmp(b)),
        (Int(_) | Uint(_), Int(_) | Uint(_)) => Some(left.whole().cmp(&right.whole())),
        (Double(a), Double(b)) => a.partial_cmp(b),
        (Double(a), whole) => a.partial_cmp(&(whole.whole()? as f64)),
        (whole, Double(b)) => (whole.whole()? as f64).partial_cmp(b),
        _ => None,
    }
}
