//! Functions on lists, and on lists taken as sets.

use std::cmp::Ordering;

use super::overload::Returns::{Element, Is, ListOf, OptionalOfElement, Same};
use super::overload::{Arguments, BOOL, INT, Overload, function, method};
use crate::kubernetes::schema::cel::operators::{Operator, all, compare, contains, equal, order};
use crate::kubernetes::schema::cel::value::Kind::{Dyn, Int, List};
use crate::kubernetes::schema::cel::value::{Error, Outcome, Value};
use crate::text::budget::Budget;

pub(super) const ALL: &[Overload] = &[
    method("isSorted", &[List], BOOL, |a| {
        all(a.list(0)?.windows(2), |pair| Ok(compare(&pair[0], &pair[1], a.budget)?.is_le())).map(Value::Bool)
    }),
    method("sum", &[List], Element, sum),
    method("min", &[List], Element, |a| extreme(a, Ordering::Less)),
    method("max", &[List], Element, |a| extreme(a, Ordering::Greater)),
    method("indexOf", &[List, Dyn], INT, |a| position(a, a.list(0)?.iter().enumerate())),
    method("lastIndexOf", &[List, Dyn], INT, |a| position(a, a.list(0)?.iter().enumerate().rev())),
    function("sets.contains", &[List, List], BOOL, |a| Ok(is_superset(a, 0, 1)?.into())).since(30),
    function("sets.equivalent", &[List, List], BOOL, |a| Ok((is_superset(a, 0, 1)? && is_superset(a, 1, 0)?).into()))
        .since(30),
    function("sets.intersects", &[List, List], BOOL, |a| {
        let left = a.list(0)?;
        Ok((!all(a.list(1)?, |item| Ok(!contains(left, item, a.budget)?))?).into())
    })
    .since(30),
    method("first", &[List], OptionalOfElement, |a| Ok(Value::optional(a.list(0)?.first().cloned()))).since(33),
    method("last", &[List], OptionalOfElement, |a| Ok(Value::optional(a.list(0)?.last().cloned()))).since(33),
    function("optional.unwrap", &[List], Is(List), unwrap).since(33),
    method("unwrapOpt", &[List], Is(List), unwrap).since(33),
    method("slice", &[List, Int, Int], Same, slice).since(35),
    method("flatten", &[List], Is(List), flatten).since(35),
    method("flatten", &[List, Int], Is(List), flatten).since(35),
    method("distinct", &[List], Same, distinct).since(35),
    method("reverse", &[List], Same, |a| Ok(Value::list(a.list(0)?.iter().rev().cloned()))).since(35),
    method("sort", &[List], Same, |a| {
        sorted_by_key(a.list(0)?.iter().map(|item| (item.clone(), item.clone())).collect(), a.budget)
    })
    .since(35),
    function("lists.range", &[Int], ListOf(Int), range).since(35),
];

fn sum<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let Some((first, rest)) = arguments.list(0)?.split_first() else { return Ok(Value::Int(0)) };
    rest.iter().try_fold(first.clone(), |total, item| Operator::Add.apply(&total, item, arguments.budget))
}

fn extreme<'a>(arguments: &Arguments<'a, '_>, better: Ordering) -> Outcome<'a> {
    let items = arguments.list(0)?;
    let mut best = items.first().ok_or(Error::failed("an empty list has no minimum or maximum"))?;
    for item in items {
        if compare(item, best, arguments.budget)? == better {
            best = item;
        }
    }
    best.read()
}

fn position<'a: 'i, 'i>(
    arguments: &Arguments<'a, '_>,
    items: impl Iterator<Item = (usize, &'i Value<'a>)>,
) -> Outcome<'a> {
    for (index, item) in items {
        if equal(item, &arguments.values[1], arguments.budget)? {
            return Ok(Value::count(index));
        }
    }
    Ok(Value::Int(-1))
}

fn is_superset(arguments: &Arguments, larger: usize, smaller: usize) -> Result<bool, Error> {
    let larger = arguments.list(larger)?;
    all(arguments.list(smaller)?, |item| contains(larger, item, arguments.budget))
}

fn unwrap<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    Ok(Value::list(arguments.list(0)?.iter().filter_map(|item| match item {
        Value::Optional(inner) => inner.as_deref().cloned(),
        _ => None,
    })))
}

fn slice<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let items = arguments.list(0)?;
    let end = arguments.position(2, items.len())?.unwrap_or(0);
    let start = arguments.position(1, end)?.unwrap_or(0);
    Ok(Value::list(items[start..end].iter().cloned()))
}

fn flatten<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    fn add<'a>(items: &[Value<'a>], depth: usize, flat: &mut Vec<Value<'a>>, budget: &Budget) -> Result<(), Error> {
        budget.spend(items.len())?;
        for item in items {
            match item {
                Value::List(inner, _) if depth > 0 => add(inner, depth - 1, flat, budget)?,
                _ => flat.push(item.clone()),
            }
        }
        Ok(())
    }
    let mut flat = Vec::new();
    add(arguments.list(0)?, arguments.position(1, usize::MAX)?.unwrap_or(1), &mut flat, arguments.budget)?;
    Ok(Value::list(flat))
}

fn distinct<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let mut kept = Vec::new();
    for item in arguments.list(0)? {
        if !contains(&kept, item, arguments.budget)? {
            kept.push(item.clone());
        }
    }
    Ok(Value::list(kept))
}

fn range<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let end = arguments.int(0).and_then(|end| usize::try_from(end).ok()).unwrap_or(0);
    arguments.budget.spend(end)?;
    Ok(Value::list((0..end).map(Value::count)))
}

/// The second of each pair, in the order of the first.
pub fn sorted_by_key<'a>(mut rows: Vec<(Value<'a>, Value<'a>)>, budget: &Budget) -> Outcome<'a> {
    // Sorting needs a total order: one type throughout, and no NaN.
    if !all(&rows, |(key, _)| Ok(key.kind() == rows[0].0.kind() && compare(key, key, budget)?.is_eq()))? {
        return Err(Error::WRONG_TYPE);
    }
    rows.sort_by(|(a, _), (b, _)| order(a, b).unwrap_or(Ordering::Equal));
    Ok(Value::list(rows.into_iter().map(|(_, item)| item)))
}
