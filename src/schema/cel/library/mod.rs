//! The functions that Kubernetes offers to expressions: one table row for each overload, which
//! serves both the type checker and the evaluator.

mod conversions;
mod kubernetes;
mod lists;
mod network;
mod printf;
mod strings;
mod time;

pub(super) use lists::sorted_by_key;

use super::value::{Budget, Error, Kind, Outcome, Value};

type Run = for<'a> fn(&Arguments<'a, '_>) -> Outcome<'a>;

#[derive(Debug)]
pub(super) struct Overload {
    name: &'static str,
    is_method: bool,
    /// A method's receiver comes first.
    parameters: &'static [Kind],
    pub returns: Returns,
    /// The first minor version whose server accepts it in a new expression. That is one release
    /// after it was added, so that a cluster can be rolled back.
    pub since: u8,
    pub run: Run,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Returns {
    Is(Kind),
    ListOf(Kind),
    /// The type of the first argument.
    Same,
    /// The type of what the first argument holds.
    Element,
    OptionalOfSame,
    OptionalOfElement,
}

const fn function(name: &'static str, parameters: &'static [Kind], returns: Returns, run: Run) -> Overload {
    Overload { name, is_method: false, parameters, returns, since: 0, run }
}

const fn method(name: &'static str, parameters: &'static [Kind], returns: Returns, run: Run) -> Overload {
    Overload { is_method: true, ..function(name, parameters, returns, run) }
}

const BOOL: Returns = Returns::Is(Kind::Bool);
const INT: Returns = Returns::Is(Kind::Int);
const STRING: Returns = Returns::Is(Kind::String);

impl Overload {
    const fn since(self, minor: u8) -> Self {
        Self { since: minor, ..self }
    }

    pub(super) fn accepts(&self, kinds: impl Iterator<Item = Kind>) -> bool {
        kinds.zip(self.parameters).all(|(given, &wanted)| given == wanted || given == Kind::Dyn || wanted == Kind::Dyn)
    }
}

fn every_overload() -> impl Iterator<Item = &'static Overload> {
    [conversions::ALL, strings::ALL, lists::ALL, time::ALL, network::ALL, kubernetes::ALL].into_iter().flatten()
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    every_overload().map(|overload| overload.name)
}

/// Whether `space.name` is one function's name, as `sets.contains` is.
pub(super) fn has_qualified(space: &str, name: &str) -> bool {
    names().any(|known| known.strip_prefix(space).and_then(|rest| rest.strip_prefix('.')) == Some(name))
}

pub(super) fn overloads(name: &str, is_method: bool, arguments: usize) -> Vec<&'static Overload> {
    let fits = |overload: &&Overload| overload.is_method == is_method && overload.parameters.len() == arguments;
    every_overload().filter(|overload| overload.name == name).filter(fits).collect()
}

/// The values of one call. Their direct size is already paid for; deeper work is the function's to pay.
pub(super) struct Arguments<'a, 'r> {
    pub values: &'r [Value<'a>],
    pub budget: &'r Budget,
}

impl<'a> Arguments<'a, '_> {
    fn text(&self, position: usize) -> Result<&str, Error> {
        self.values[position].to_str()
    }

    /// An integer argument, which the overload may lack.
    fn int(&self, position: usize) -> Option<i64> {
        if let Some(Value::Int(number)) = self.values.get(position) { Some(*number) } else { None }
    }

    /// An argument that is a position up to and including `end`.
    fn position(&self, position: usize, end: usize) -> Result<Option<usize>, Error> {
        let within = |number| usize::try_from(number).ok().filter(|&number| number <= end).ok_or(Error::OUT_OF_RANGE);
        self.int(position).map(within).transpose()
    }

    fn list(&self, position: usize) -> Result<&[Value<'a>], Error> {
        let Value::List(items, _) = &self.values[position] else { return Err(Error::WRONG_TYPE) };
        self.budget.spend(items.len())?;
        Ok(items)
    }
}
