//! A row of the table of functions, and what its function is given.

use crate::kubernetes::schema::cel::value::{Error, Kind, Outcome, Value};
use crate::text::budget::Budget;

type Run = for<'a> fn(&Arguments<'a, '_>) -> Outcome<'a>;

#[derive(Debug)]
pub struct Overload {
    pub name: &'static str,
    pub is_method: bool,
    /// A method's receiver comes first.
    pub parameters: &'static [Kind],
    pub returns: Returns,
    /// The first minor version whose server accepts it in a new expression. That is one release
    /// after it was added, so that a cluster can be rolled back.
    pub since: u8,
    pub run: Run,
}

#[derive(Clone, Copy, Debug)]
pub enum Returns {
    Is(Kind),
    ListOf(Kind),
    /// The type of the first argument.
    Same,
    /// The type of what the first argument holds.
    Element,
    OptionalOfSame,
    OptionalOfElement,
}

pub const fn function(name: &'static str, parameters: &'static [Kind], returns: Returns, run: Run) -> Overload {
    Overload { name, is_method: false, parameters, returns, since: 0, run }
}

pub const fn method(name: &'static str, parameters: &'static [Kind], returns: Returns, run: Run) -> Overload {
    Overload { is_method: true, ..function(name, parameters, returns, run) }
}

pub const TEXT: Kind = Kind::String;
pub const BOOL: Returns = Returns::Is(Kind::Bool);
pub const INT: Returns = Returns::Is(Kind::Int);
pub const STRING: Returns = Returns::Is(Kind::String);

impl Overload {
    pub const fn since(self, minor: u8) -> Self {
        Self { since: minor, ..self }
    }

    pub fn accepts(&self, kinds: impl Iterator<Item = Kind>) -> bool {
        kinds.zip(self.parameters).all(|(given, &wanted)| given == wanted || given == Kind::Dyn || wanted == Kind::Dyn)
    }
}

/// The values of one call. Their direct size is already paid for; deeper work is the function's to pay.
pub struct Arguments<'a, 'r> {
    pub values: &'r [Value<'a>],
    pub budget: &'r Budget,
    /// The second argument as the expression writes it, if it is a string literal.
    pub literal: Option<&'a str>,
}

impl<'a> Arguments<'a, '_> {
    pub fn text(&self, position: usize) -> Result<&str, Error> {
        self.values[position].to_str()
    }

    /// An integer argument, which the overload may lack.
    pub fn int(&self, position: usize) -> Option<i64> {
        if let Some(Value::Int(number)) = self.values.get(position) { Some(*number) } else { None }
    }

    /// An argument that is a position up to and including `end`.
    pub fn position(&self, position: usize, end: usize) -> Result<Option<usize>, Error> {
        let within = |number| usize::try_from(number).ok().filter(|&number| number <= end).ok_or(Error::OUT_OF_RANGE);
        self.int(position).map(within).transpose()
    }

    pub fn list(&self, position: usize) -> Result<&[Value<'a>], Error> {
        let Value::List(items, _) = &self.values[position] else { return Err(Error::WRONG_TYPE) };
        self.budget.spend(items.len())?;
        Ok(items)
    }
}
