//! The Common Expression Language as Kubernetes has it, in CRDs and admission policies.

mod check;
mod cost;
mod eval;
mod expr;
mod library;
mod operators;
#[cfg(test)]
mod tests;
mod types;
mod value;

use std::sync::{Arc, OnceLock};

pub(crate) use expr::{called_functions, is_reserved};
pub(crate) use types::Type;
pub(crate) use value::{Entries, Error, Kind, Order, Outcome, Value, budget};

use crate::text::budget::Budget;
use crate::text::path::FieldPath;
use crate::text::syntax::excerpt::shortened;
use crate::text::syntax::interner::Interner;
use expr::Expr;

/// An expression that is parsed on first use.
#[derive(Debug)]
pub(crate) struct Program {
    source: Box<str>,
    parsed: OnceLock<Result<Expr, Error>>,
}

impl Program {
    /// The process's one `Program` for this text.
    pub(crate) fn shared(source: &str) -> Arc<Self> {
        static PROGRAMS: Interner<Program> = Interner::new();
        PROGRAMS.get(source, || Self { source: source.into(), parsed: OnceLock::new() })
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    fn expr(&self) -> Result<&Expr, &Error> {
        self.parsed.get_or_init(|| expr::parse(&self.source)).as_ref()
    }

    pub(crate) fn mentions(&self, variable: &str) -> bool {
        self.source.contains(variable) && self.deepest_field(variable).is_some()
    }

    /// The longest path that it reads from a variable; of equally long ones, the last.
    pub(crate) fn deepest_field(&self, variable: &str) -> Option<FieldPath> {
        let mut paths = Vec::new();
        self.expr().ok()?.visit(&mut |part| paths.extend(part.path_from(variable)));
        paths.into_iter().max_by_key(|path| path.steps().len())
    }

    pub(crate) fn eval<'a>(&'a self, variables: &[(&str, Value<'a>)], budget: &Budget) -> Outcome<'a> {
        // The server would not have stored it, so what fails to parse says nothing of an object.
        let expr = self.expr().map_err(|error| match error {
            Error::Failed(_) => Error::unknown("it does not parse"),
            unknown => unknown.clone(),
        })?;
        let result = eval::Evaluator::new(variables, budget).eval(expr)?;
        // A policy's next variable may wrap this result, and so on without end.
        result.pay_for_walk(budget)?;
        Ok(result)
    }

    /// The result of a `messageExpression`, if the server would use it.
    pub(crate) fn message<'a>(&'a self, variables: &[(&str, Value<'a>)], budget: &Budget) -> Option<String> {
        const MAX_BYTES: usize = 5 << 10;
        let result = self.eval(variables, budget).ok()?;
        let message = result.to_str().ok()?.trim();
        (!message.is_empty() && message.len() <= MAX_BYTES && !message.contains('\n')).then(|| message.to_owned())
    }

    /// The source on one line and cut short, for a message.
    pub(crate) fn summary(&self) -> String {
        const SHOWN_BYTES: usize = 200;
        shortened(&self.source.split_whitespace().collect::<Vec<_>>().join(" "), SHOWN_BYTES)
    }

    /// Compiles the expression as the server of Kubernetes 1.`minor` does. It gives why that fails,
    /// or a lower bound on the cost that the server estimates.
    pub(crate) fn check(&self, variables: Vec<(&str, Type<'_>)>, result: Kind, minor: u8) -> Result<u64, String> {
        match self.expr() {
            Ok(expr) => {
                let mut checker = check::Checker::new(variables, minor);
                checker.expect(expr, result, "the result")?;
                Ok(checker.cost)
            }
            Err(Error::Failed(reason)) => Err(reason.to_string()),
            Err(Error::Unknown(_)) => Ok(0),
        }
    }
}

/// Why the server cannot parse an expression.
pub(crate) fn check_syntax(source: &str) -> Result<(), String> {
    match Program::shared(source).expr() {
        Err(Error::Failed(reason)) => Err(reason.to_string()),
        _ => Ok(()),
    }
}

/// The functions and macros of Kubernetes, each by the last part of its name.
pub(crate) fn function_names() -> impl Iterator<Item = &'static str> {
    const MACROS: &str = "all exists existsOne exists_one filter map optFlatMap optMap sortBy transformList transformMap \
        transformMapEntry";
    let functions = library::names().map(|name| name.rsplit('.').next().unwrap_or(name));
    functions.chain(check::AUTHORIZER_METHODS).chain(MACROS.split(' '))
}
