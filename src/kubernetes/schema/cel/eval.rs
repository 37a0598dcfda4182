//! Evaluation of a syntax tree, within a budget.

use std::rc::Rc;

use super::expr::{Access, Call, Connective, Expr, FieldName, Item, Loop, LoopKind};
use super::library::{self, Arguments};
use super::value::{Entries, Error, Key, Kind, Outcome, Value};
use crate::text::budget::Budget;

pub(super) struct Evaluator<'a, 'r> {
    globals: &'r [(&'r str, Value<'a>)],
    /// Loop variables, innermost last.
    locals: Vec<(&'a str, Value<'a>)>,
    budget: &'r Budget,
}

impl<'a, 'r> Evaluator<'a, 'r> {
    pub(super) fn new(globals: &'r [(&'r str, Value<'a>)], budget: &'r Budget) -> Self {
        Self { globals, locals: Vec::new(), budget }
    }

    pub(super) fn eval(&mut self, expr: &'a Expr) -> Outcome<'a> {
        let name_bytes = match expr {
            Expr::Name(name) | Expr::Call(Call { name, .. }) => name.len(),
            Expr::Select(_, field, _) => field.written.len(),
            _ => 0,
        };
        self.budget.spend(1 + name_bytes / 16)?;
        match expr {
            Expr::Null => Ok(Value::Null),
            Expr::Bool(value) => Ok(Value::Bool(*value)),
            Expr::Int(value) => Ok(Value::Int(*value)),
            Expr::Uint(value) => Ok(Value::Uint(*value)),
            Expr::Double(value) => Ok(Value::Double(*value)),
            Expr::String(text) => Ok(Value::from(&**text)),
            Expr::Bytes(bytes) => {
                self.budget.spend_bytes(bytes.len())?;
                Ok(Value::Bytes(Rc::from(&**bytes)))
            }
            Expr::Name(name) => self.variable(name),
            Expr::Select(operand, field, access) => select(&self.eval(operand)?, field, *access),
            Expr::Index(operands, access) => {
                index(&self.eval(&operands[0])?, &self.eval(&operands[1])?, *access, self.budget)
            }
            Expr::List(items) => self.list(items),
            Expr::Map(entries) => self.map(entries),
            Expr::Not(operand) => Ok((!self.test(operand)?).into()),
            Expr::Negate(operand) => match self.eval(operand)? {
                Value::Int(number) => number.checked_neg().map(Value::Int).ok_or(Error::OVERFLOW),
                Value::Double(number) => Ok(Value::Double(-number)),
                _ => Err(Error::WRONG_TYPE),
            },
            Expr::Logic(connective, operands) => {
                connect(*connective, self.budget, operands.iter().map(|operand| self.test(operand)))
            }
            Expr::Conditional(parts) => {
                let chosen = if self.test(&parts[0])? { &parts[1] } else { &parts[2] };
                self.eval(chosen)
            }
            Expr::Binary(operator, operands) => {
                operator.apply(&self.eval(&operands[0])?, &self.eval(&operands[1])?, self.budget)
            }
            Expr::Call(call) => self.call(call),
            Expr::Loop(each) => self.run_loop(each),
        }
    }

    fn test(&mut self, expr: &'a Expr) -> Result<bool, Error> {
        self.eval(expr)?.to_bool()
    }

    fn variable(&self, name: &str) -> Outcome<'a> {
        match self.locals.iter().rev().chain(self.globals).find(|(known, _)| *known == name) {
            Some((_, value)) => value.read(),
            None => Kind::named(name)
                .map(Value::Type)
                .ok_or_else(|| Error::Unknown(format!("{name} is not declared").into())),
        }
    }

    fn item(&mut self, item: &'a Item) -> Result<Option<Value<'a>>, Error> {
        match self.eval(&item.value)? {
            Value::Optional(inner) if item.is_optional => Ok(inner.as_deref().cloned()),
            value => Ok(Some(value)),
        }
    }

    fn list(&mut self, items: &'a [Item]) -> Outcome<'a> {
        let items = items.iter().filter_map(|item| self.item(item).transpose());
        items.collect::<Result<Vec<_>, _>>().map(Value::list)
    }

    fn map(&mut self, written: &'a [(Expr, Item)]) -> Outcome<'a> {
        let mut entries = Entries::new();
        for (key, item) in written {
            let key = self.eval(key)?.to_key(self.budget)?;
            entries.extend(self.item(item)?.map(|value| (key, value)));
        }
        Ok(Value::Map(Rc::new(entries)))
    }

    fn call(&mut self, call: &'a Call) -> Outcome<'a> {
        let mut values = Vec::with_capacity(call.arguments.len());
        for argument in &call.arguments {
            // The fallback of an optional is evaluated only when it is needed.
            match (&*call.name, values.as_slice()) {
                ("or", [present @ Value::Optional(Some(_))]) => return Ok(present.clone()),
                ("orValue", [Value::Optional(Some(present))]) => return present.read(),
                // Only the type checker refuses this, and it cannot where the operand's type is not known.
                ("or" | "orValue", [plain]) if !matches!(plain, Value::Optional(_)) => return Ok(plain.clone()),
                _ => values.push(self.eval(argument)?),
            }
        }
        if call.overloads.is_empty() {
            return Err(Error::Unknown(format!("kubevet does not have the function {}", call.name).into()));
        }
        let overload = call.overloads.iter().find(|overload| overload.accepts(values.iter().map(Value::kind)));
        self.budget.spend_bytes(values.iter().map(Value::extent).sum())?;
        let literal = if let Some(Expr::String(text)) = call.arguments.get(1) { Some(&**text) } else { None };
        (overload.ok_or(Error::WRONG_TYPE)?.run)(&Arguments { values: &values, budget: self.budget, literal })
    }

    fn run_loop(&mut self, each: &'a Loop) -> Outcome<'a> {
        let range = self.eval(&each.range)?;
        match (each.kind, &range) {
            (LoopKind::OptMap | LoopKind::OptFlatMap, Value::Optional(None)) => Ok(range),
            (LoopKind::OptMap | LoopKind::OptFlatMap, Value::Optional(Some(inner))) => {
                let result = self.step(each, Value::Null, (**inner).clone())?;
                if each.kind == LoopKind::OptMap {
                    Ok(Value::optional(result))
                } else {
                    result.ok_or(Error::WRONG_TYPE)
                }
            }
            (LoopKind::OptMap | LoopKind::OptFlatMap, _) => Err(Error::WRONG_TYPE),
            (_, Value::List(items, _)) => {
                self.fold(each, &mut items.iter().enumerate().map(|(index, item)| (Value::count(index), item.clone())))
            }
            (_, Value::Map(entries) | Value::Object(entries)) => {
                // With one variable, a loop over a map goes over its keys.
                let item = |key, value: &Value<'a>| if each.key.is_some() { value.clone() } else { Value::from(key) };
                self.fold(each, &mut entries.iter().map(|(key, value)| (key.into(), item(key, value))))
            }
            _ => Err(Error::WRONG_TYPE),
        }
    }

    /// The body's value for one item, unless the filter leaves that out.
    fn step(&mut self, each: &'a Loop, key: Value<'a>, item: Value<'a>) -> Result<Option<Value<'a>>, Error> {
        let outer = self.locals.len();
        self.locals.extend(each.key.as_deref().map(|name| (name, key)));
        self.locals.push((&each.item, item));
        let is_kept = each.filter.as_ref().map_or(Ok(true), |filter| self.test(filter));
        let result = is_kept.and_then(|is_kept| is_kept.then(|| self.eval(&each.body)).transpose());
        self.locals.truncate(outer);
        result
    }

    fn fold(&mut self, each: &'a Loop, range: &mut dyn Iterator<Item = (Value<'a>, Value<'a>)>) -> Outcome<'a> {
        if matches!(each.kind, LoopKind::All | LoopKind::Exists) {
            let connective = if each.kind == LoopKind::All { Connective::And } else { Connective::Or };
            let budget = self.budget;
            let answers = range.map(|(key, item)| self.step(each, key, item)?.ok_or(Error::WRONG_TYPE)?.to_bool());
            return connect(connective, budget, answers);
        }
        let mut rows = Vec::new();
        for (key, item) in range {
            let carried = if each.kind == LoopKind::SortBy { item.clone() } else { key.clone() };
            rows.extend(self.step(each, key, item)?.map(|body| (body, carried)));
        }
        match each.kind {
            LoopKind::ExistsOne => {
                let hits = rows.iter().map(|(body, _)| body.to_bool().map(usize::from));
                Ok((hits.sum::<Result<usize, _>>()? == 1).into())
            }
            LoopKind::SortBy => library::sorted_by_key(rows, self.budget),
            LoopKind::ToMap => {
                let entries = rows.into_iter().map(|(body, key)| Ok((key.to_key(self.budget)?, body)));
                Ok(Value::Map(Rc::new(entries.collect::<Result<_, Error>>()?)))
            }
            LoopKind::ToEntries => self.merge(rows.into_iter().map(|(body, _)| body)),
            _ => Ok(Value::list(rows.into_iter().map(|(body, _)| body))),
        }
    }

    fn merge(&self, maps: impl Iterator<Item = Value<'a>>) -> Outcome<'a> {
        let mut merged = Entries::new();
        for map in maps {
            let Value::Map(entries) = map else { return Err(Error::WRONG_TYPE) };
            self.budget.spend(entries.keys().map(|key| 1 + Value::from(key).extent() / 16).sum())?;
            if entries.iter().any(|(key, value)| merged.insert(key.clone(), value.clone()).is_some()) {
                return Err(Error::failed("two entries have the same key"));
            }
        }
        Ok(Value::Map(Rc::new(merged)))
    }
}

/// `&&`, `||`, `all` and `exists`. An answer that decides the result outweighs errors, wherever they stand.
fn connect<'a>(
    connective: Connective,
    budget: &Budget,
    answers: impl Iterator<Item = Result<bool, Error>>,
) -> Outcome<'a> {
    let decisive = connective == Connective::Or;
    let mut error = None;
    for answer in answers {
        match answer {
            Ok(answer) if answer == decisive => return Ok(decisive.into()),
            Ok(_) => {}
            // What is unknown here might have been decisive on the server.
            Err(unknown @ Error::Unknown(_)) => error = Some(unknown),
            Err(failure) => error = error.or(Some(failure)),
        }
        budget.spend(1)?;
    }
    error.map_or(Ok((!decisive).into()), Err)
}

fn select<'a>(operand: &Value<'a>, field: &'a FieldName, access: Access) -> Outcome<'a> {
    let found = match operand {
        Value::Object(entries) => entries.get(&Key::from(&*field.property)),
        Value::Map(entries) => entries.get(&Key::from(&*field.written)),
        Value::Optional(Some(inner)) if access == Access::Presence => return select(inner, field, access),
        Value::Optional(Some(inner)) => return select(inner, field, Access::Optional),
        Value::Optional(None) if access == Access::Plain => return Ok(operand.clone()),
        _ => None,
    };
    deliver(found, access, || Error::Failed(format!("{} is not set", field.written).into()))
}

fn index<'a>(operand: &Value<'a>, key: &Value<'a>, access: Access, budget: &Budget) -> Outcome<'a> {
    match operand {
        Value::List(items, _) => {
            let position = usize::try_from(key.whole().ok_or(Error::WRONG_TYPE)?).ok();
            deliver(position.and_then(|position| items.get(position)), access, || Error::OUT_OF_RANGE)
        }
        Value::Map(entries) | Value::Object(entries) => {
            deliver(entries.get(&key.to_key(budget)?), access, || Error::failed("a map lacks the key that it reads"))
        }
        Value::Optional(Some(inner)) => index(inner, key, Access::Optional, budget),
        Value::Optional(None) => Ok(operand.clone()),
        _ => deliver(None, access, || Error::WRONG_TYPE),
    }
}

fn deliver<'a>(found: Option<&Value<'a>>, access: Access, missing: impl FnOnce() -> Error) -> Outcome<'a> {
    let found = found.map(Value::read).transpose()?;
    match access {
        Access::Plain => found.ok_or_else(missing),
        Access::Optional => Ok(Value::optional(found)),
        Access::Presence => Ok(found.is_some().into()),
    }
}
