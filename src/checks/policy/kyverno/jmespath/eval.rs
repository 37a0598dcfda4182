//! Evaluation of an expression, within a budget.

use std::collections::BTreeMap;

use jmespath::ast::Ast;
use jmespath::{Rcvar, Variable};

use super::functions;
use super::value::{Outcome, Stop, known, pay_for_walk};
use crate::checks::policy::engine::Flaw;
use crate::text::budget::Budget;

/// The parser recurses, so it only gets what a thread's stack can take.
const MAX_BYTES: usize = 16 << 10;
const MAX_BRACKETS: usize = 500;

/// The tree, and the text that its offsets are in.
fn parse(source: &str) -> Result<(Ast, String), Stop> {
    if source.len() > MAX_BYTES || source.matches(['(', '[', '{', '!', '&', '*']).count() > MAX_BRACKETS {
        return Err(Stop::Unknown("an expression is too long".into()));
    }
    let mut text = source.to_owned();
    for _ in 0..MAX_BRACKETS {
        let offset = match jmespath::parse(&text) {
            Ok(parsed) => return Ok((parsed, text)),
            Err(error) => error.offset,
        };
        // Go's parser needs no comma between the entries of `{a: b c: d}`.
        let (before, after) = text.split_at_checked(offset).unwrap_or_default();
        let key = after.split_once(':').map_or("", |(key, _)| key.trim_end().trim_matches('"'));
        let is_key = !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || "_-./".contains(it));
        if !is_key || !before.ends_with(char::is_whitespace) || before.trim_end().ends_with(',') {
            return Err(Stop::Failed(format!("it does not parse at character {}", offset + 1).into()));
        }
        text.insert(offset, ',');
    }
    Err(Stop::Unknown("an expression is too long".into()))
}

/// What keeps an expression from ever giving a value.
pub fn flaws(source: &str) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    let parsed = match parse(source) {
        Ok((parsed, _)) => parsed,
        Err(Stop::Failed(reason)) => return vec![Flaw { text: Some(source.into()), ..Flaw::certain(reason.into()) }],
        Err(_) => return flaws,
    };
    let mut pending = vec![&parsed];
    while let Some(node) = pending.pop() {
        match node {
            Ast::Function { name, args, .. } => {
                flaws.extend(functions::flaw(name, args.len()));
                pending.extend(args);
            }
            Ast::MultiList { elements, .. } => pending.extend(elements),
            Ast::MultiHash { elements, .. } => pending.extend(elements.iter().map(|pair| &pair.value)),
            Ast::Comparison { lhs, rhs, .. }
            | Ast::Condition { predicate: lhs, then: rhs, .. }
            | Ast::Projection { lhs, rhs, .. }
            | Ast::And { lhs, rhs, .. }
            | Ast::Or { lhs, rhs, .. }
            | Ast::Subexpr { lhs, rhs, .. } => pending.extend([&**rhs, &**lhs]),
            Ast::Expref { ast: node, .. }
            | Ast::Flatten { node, .. }
            | Ast::Not { node, .. }
            | Ast::ObjectValues { node, .. } => {
                pending.push(node);
            }
            Ast::Identity { .. } | Ast::Field { .. } | Ast::Index { .. } | Ast::Literal { .. } | Ast::Slice { .. } => {}
        }
    }
    flaws
}

/// The variables at the root of an expression. A later one hides an earlier one.
pub struct Scope<'a> {
    variables: Vec<(String, Outcome)>,
    pub budget: &'a Budget,
}

impl<'a> Scope<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { variables: Vec::new(), budget }
    }

    pub fn push(&mut self, name: &str, value: Outcome) {
        self.variables.push((name.into(), value));
    }

    pub fn len(&self) -> usize {
        self.variables.len()
    }

    pub fn truncate(&mut self, length: usize) {
        self.variables.truncate(length);
    }

    pub fn query(&self, source: &str) -> Outcome {
        self.run(source, None)
    }

    pub fn query_in(&self, source: &str, value: &Rcvar) -> Outcome {
        self.run(source, Some(value))
    }

    fn run(&self, source: &str, current: Option<&Rcvar>) -> Outcome {
        self.budget.spend_bytes(source.len())?;
        // The policy has a finding of its own then, and says nothing of an object.
        let (parsed, source) = parse(source).map_err(|_| Stop::Unknown("an expression does not parse".into()))?;
        Evaluator { scope: self, source: &source }.eval(&parsed, current)
    }
}

struct Evaluator<'a> {
    scope: &'a Scope<'a>,
    source: &'a str,
}

fn null() -> Outcome {
    Ok(Variable::Null.into())
}

impl Evaluator<'_> {
    /// Reads an absent key as null.
    fn lenient(&self, node: &Ast, current: Option<&Rcvar>) -> Outcome {
        match self.eval(node, current) {
            Err(Stop::Absent(_)) => null(),
            result => result,
        }
    }

    /// Reads every failure as null.
    fn forgiving(&self, node: &Ast, current: Option<&Rcvar>) -> Outcome {
        match self.eval(node, current) {
            Err(Stop::Absent(_) | Stop::Failed(_)) => null(),
            result => result,
        }
    }

    /// A value that holds others may hold one many times, so its whole size is paid for.
    fn built(&self, value: Variable) -> Outcome {
        pay_for_walk(&value, self.scope.budget)?;
        Ok(value.into())
    }

    /// `current` is `None` at the root.
    fn eval(&self, node: &Ast, current: Option<&Rcvar>) -> Outcome {
        let _level = self.scope.budget.descend()?;
        self.scope.budget.spend(1)?;
        let value = || current.ok_or(Stop::Unknown("it reads all its variables at once".into()));
        match node {
            Ast::Identity { .. } => value().cloned(),
            Ast::Literal { value, .. } => Ok(value.clone()),
            Ast::Field { name, .. } => self.field(name, current),
            Ast::Index { idx, .. } if *idx < 0 => Ok(value()?.get_negative_index(idx.unsigned_abs() as usize)),
            Ast::Index { idx, .. } => Ok(value()?.get_index(*idx as usize)),
            Ast::Slice { step: 0, .. } => Err(Stop::Failed("a slice has the step 0".into())),
            Ast::Slice { start, stop, step, .. } => {
                value()?.slice(*start, *stop, *step).map_or_else(null, |items| self.built(Variable::Array(items)))
            }
            // The parser makes the same node of `a | b` and `a.b`.
            Ast::Subexpr { lhs, rhs, offset } if self.source.as_bytes().get(*offset) == Some(&b'|') => {
                self.lenient(rhs, Some(&self.lenient(lhs, current)?))
            }
            Ast::Subexpr { lhs, rhs, .. } => self.eval(rhs, Some(&self.eval(lhs, current)?)),
            Ast::Or { lhs, rhs, .. } => {
                let left = self.lenient(lhs, current)?;
                if left.is_truthy() { Ok(left) } else { self.lenient(rhs, current) }
            }
            Ast::And { lhs, rhs, .. } => {
                let left = self.lenient(lhs, current)?;
                if left.is_truthy() { self.eval(rhs, current) } else { Ok(left) }
            }
            Ast::Not { node, .. } => Ok(Variable::Bool(!self.lenient(node, current)?.is_truthy()).into()),
            Ast::Comparison { comparator, lhs, rhs, .. } => {
                let (left, right) = (self.lenient(lhs, current)?, self.lenient(rhs, current)?);
                pay_for_walk(&left, self.scope.budget)?;
                Ok(left.compare(comparator, &right).map_or(Variable::Null, Variable::Bool).into())
            }
            Ast::Condition { predicate, then, .. } => {
                if self.lenient(predicate, current)?.is_truthy() {
                    self.eval(then, current)
                } else {
                    null()
                }
            }
            Ast::Projection { lhs, rhs, .. } => {
                let is_filter = matches!(**rhs, Ast::Condition { .. });
                let list = if is_filter { self.forgiving(lhs, current) } else { self.lenient(lhs, current) }?;
                let Some(items) = list.as_array() else { return null() };
                let mut projected = self.each(rhs, items)?;
                projected.retain(|item| !item.is_null());
                self.built(Variable::Array(projected))
            }
            Ast::Flatten { node, .. } => {
                let list = self.forgiving(node, current)?;
                let Some(items) = list.as_array() else { return null() };
                self.scope.budget.spend(items.iter().map(|item| item.as_array().map_or(1, Vec::len)).sum())?;
                let flat =
                    items.iter().flat_map(|item| item.as_array().map_or(std::slice::from_ref(item), Vec::as_slice));
                Ok(Variable::Array(flat.cloned().collect()).into())
            }
            Ast::ObjectValues { node, .. } => {
                let map = self.forgiving(node, current)?;
                self.scope.budget.spend(map.as_object().map_or(0, BTreeMap::len))?;
                map.as_object()
                    .map_or_else(null, |entries| Ok(Variable::Array(entries.values().cloned().collect()).into()))
            }
            Ast::MultiList { .. } | Ast::MultiHash { .. } if current.is_some_and(|value| value.is_null()) => null(),
            Ast::MultiList { elements, .. } => self
                .built(Variable::Array(elements.iter().map(|it| self.lenient(it, current)).collect::<Result<_, _>>()?)),
            Ast::MultiHash { elements, .. } => {
                let mut entries = BTreeMap::new();
                for pair in elements {
                    entries.insert(pair.key.clone(), self.lenient(&pair.value, current)?);
                }
                self.built(Variable::Object(entries))
            }
            Ast::Function { name, args, .. } => self.call(name, args, current),
            Ast::Expref { .. } => Err(Stop::Failed("an expression with & stands where a value is needed".into())),
        }
    }

    fn field(&self, name: &str, current: Option<&Rcvar>) -> Outcome {
        let found = match current.map(|value| value.as_object()) {
            None => self
                .scope
                .variables
                .iter()
                .rev()
                .find(|(known, _)| known == name)
                .map(|(_, value)| value.clone())
                .transpose()?,
            Some(Some(entries)) => entries.get(name).cloned(),
            Some(None) => return null(),
        };
        let value = found.ok_or_else(|| Stop::Absent(name.into()))?;
        known(&value)?;
        Ok(value)
    }

    fn each(&self, node: &Ast, items: &[Rcvar]) -> Result<Vec<Rcvar>, Stop> {
        items.iter().map(|item| self.lenient(node, Some(item))).collect()
    }

    fn call(&self, name: &str, arguments: &[Ast], current: Option<&Rcvar>) -> Outcome {
        let (list, key) = match (name, arguments) {
            ("map", [Ast::Expref { ast, .. }, list]) => (list, ast),
            ("sort_by" | "min_by" | "max_by", [list, Ast::Expref { ast, .. }]) => (list, ast),
            _ => {
                let values = arguments.iter().map(|it| self.lenient(it, current)).collect::<Result<Vec<_>, _>>()?;
                return functions::call(name, &values, self.scope.budget);
            }
        };
        let list = self.lenient(list, current)?;
        let items = list.as_array().ok_or_else(|| functions::wrong_type(name))?;
        let keys = self.each(key, items)?;
        if name == "map" {
            return self.built(Variable::Array(keys));
        }
        for key in &keys {
            pay_for_walk(key, self.scope.budget)?;
        }
        if !keys.iter().all(|key| key.is_number()) && !keys.iter().all(|key| key.is_string()) {
            return Err(functions::wrong_type(name));
        }
        let mut rows: Vec<_> = keys.iter().zip(items).collect();
        rows.sort_by_key(|(key, _)| *key);
        let mut sorted = rows.into_iter().map(|(_, item)| item.clone());
        match name {
            "min_by" => sorted.next().map_or_else(null, Ok),
            "max_by" => sorted.next_back().map_or_else(null, Ok),
            _ => Ok(Variable::Array(sorted.collect()).into()),
        }
    }
}
