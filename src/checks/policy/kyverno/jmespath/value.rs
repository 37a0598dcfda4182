//! The values of JMESPath, and the ways in which an expression has none.

use std::borrow::Cow;

use jmespath::ast::Ast;
use jmespath::{Rcvar, Variable};
use serde::Serialize;

use crate::text::budget::{Budget, Exceeded};

/// Messages never quote data, which may be a Secret's.
#[derive(Clone, Debug)]
pub enum Stop {
    /// A map lacks this key. That is an error only for a plain path: `||` and the like read it as null.
    Absent(String),
    /// It fails in the cluster too.
    Failed(Cow<'static, str>),
    /// Only the cluster can tell.
    Unknown(Cow<'static, str>),
}

impl From<Exceeded> for Stop {
    fn from(_: Exceeded) -> Self {
        Self::Unknown("it takes more work than the budget of a policy allows".into())
    }
}

pub type Outcome = Result<Rcvar, Stop>;

/// Stands in an object for a value that only the cluster knows. No document holds an expression, so that form is free.
pub fn unknown(reason: &str) -> Rcvar {
    Variable::Expref(Ast::Field { offset: 0, name: reason.into() }).into()
}

/// Fails on a value that [`unknown`] has made.
pub fn known(value: &Variable) -> Result<(), Stop> {
    match value {
        Variable::Expref(Ast::Field { name, .. }) => Err(Stop::Unknown(name.clone().into())),
        _ => Ok(()),
    }
}

pub fn value_of(data: &impl Serialize) -> Rcvar {
    Variable::from_serializable(data).unwrap_or(Variable::Null).into()
}

/// A whole number is written without a fraction, as Go writes it.
pub fn number(value: f64) -> Outcome {
    if value.fract() == 0.0 && value.abs() < 1e18 {
        return Ok(Variable::Number((value as i64).into()).into());
    }
    let number = serde_json::Number::from_f64(value).ok_or(Stop::Failed("a number is not finite".into()))?;
    Ok(Variable::Number(number).into())
}

/// The value under a key, unless it is null.
pub fn at<'a>(value: &'a Variable, key: &str) -> Option<&'a Variable> {
    value.as_object()?.get(key).map(|it| &**it).filter(|it| !it.is_null())
}

pub fn text_at<'a>(value: &'a Variable, key: &str) -> &'a str {
    at(value, key).and_then(Variable::as_string).map_or("", String::as_str)
}

pub fn items_at<'a>(value: &'a Variable, key: &str) -> impl Iterator<Item = &'a Variable> + use<'a> {
    at(value, key).and_then(Variable::as_array).into_iter().flatten().map(|it| &**it)
}

/// A string as it is, and anything else as JSON.
pub fn to_text(value: &Variable) -> String {
    value.as_string().cloned().unwrap_or_else(|| value.to_string())
}

/// Pays for a walk over all of a value, and gives that price. Success also proves that it is safe to recurse into.
pub fn pay_for_walk(value: &Variable, budget: &Budget) -> Result<usize, Exceeded> {
    let _level = budget.descend()?;
    let keys: usize = value.as_object().into_iter().flat_map(|it| it.keys()).map(String::len).sum();
    let own = 1 + (keys + value.as_string().map_or(0, String::len)) / 16;
    budget.spend(own)?;
    let mut children =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    children.try_fold(own, |total, child| Ok(total + pay_for_walk(child, budget)?))
}
