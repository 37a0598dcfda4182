//! One call of a function, and what all functions need of it.

use crate::text::budget::Budget;
use crate::text::template::print;
use crate::text::trace::{Data, Origin, Text, Value};

pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: &'a [Value],
    /// Where the function's name is written.
    pub at: Origin,
    pub budget: &'a Budget,
}

impl Call<'_> {
    /// The origin of a result that is computed from all the arguments.
    pub fn origin(&self) -> Origin {
        let origins = self.arguments.iter().map(Value::whole).filter(|origin| origin.written.is_some());
        origins.max_by_key(|origin| origin.layer).unwrap_or_else(|| self.at.clone())
    }

    pub(super) fn computed(&self, data: Data) -> Value {
        Value::new(data, self.origin())
    }

    pub(super) fn text(&self, value: &Value) -> Text {
        print::display(value, &self.at)
    }

    /// Refuses too large a result before it is made.
    pub(super) fn allow_size(&self, count: usize, bytes_each: usize) -> Option<()> {
        self.budget.allow_size(count.saturating_mul(bytes_each.max(1))).ok()
    }

    /// Pays for comparing each of some things with each of some others.
    pub(super) fn pay_for_pairs(&self, some: usize, others: usize) -> Option<()> {
        self.budget.spend(some.saturating_mul(others) / 16).ok()
    }
}

/// Sprig's loose reading of a whole number.
pub fn integer(value: &Value) -> i64 {
    match &value.data {
        Data::Int(number) => *number,
        Data::Float(number) => *number as i64,
        Data::Bool(flag) => (*flag).into(),
        _ => value.as_str().parse().unwrap_or_default(),
    }
}
