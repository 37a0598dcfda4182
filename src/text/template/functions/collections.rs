//! Functions on lists and maps.

use super::call::{Call, integer};
use crate::text::trace::{Data, Value};

pub fn apply(call: &Call<'_>) -> Option<Value> {
    maps(call).or_else(|| lists(call))
}

fn maps(call: &Call<'_>) -> Option<Value> {
    Some(match (call.name, call.arguments) {
        ("dict", all) => Value::map(all.chunks(2).map(|pair| {
            let value = pair.get(1).cloned().unwrap_or_else(|| "".into());
            (pair[0].as_str(), value.under(pair[0].whole()))
        })),
        ("get", [map, key]) => map.get(key.as_str()).unwrap_or_else(|| "".into()),
        ("hasKey", [map, key]) => map.get(key.as_str()).is_some().into(),
        ("set", [map, key, value]) => {
            map.set(key.as_str(), value.clone().under(key.whole()));
            map.clone()
        }
        ("unset", [map, key]) => {
            map.remove(key.as_str());
            map.clone()
        }
        ("index", [start, keys @ ..]) if !matches!(start.data, Data::Unknown) => {
            let step =
                |value: Value, key: &Value| value.get(key.as_str()).or_else(|| value.item(integer(key) as usize));
            keys.iter().try_fold(start.clone(), step).unwrap_or_default()
        }
        ("dig", [keys @ .., fallback, map]) => {
            keys.iter().try_fold(map.clone(), |map, key| map.get(key.as_str())).unwrap_or_else(|| fallback.clone())
        }
        ("keys", all) => {
            Value::list(all.iter().flat_map(Value::entries).map(|(key, value)| value.key_text(key).into()))
        }
        ("values", [map]) => Value::list(map.children()),
        ("pluck", [key, all @ ..]) => Value::list(all.iter().filter_map(|map| map.get(key.as_str()))),
        ("pick" | "omit", [map, keys @ ..]) => {
            call.pay_for_pairs(map.len(), keys.len())?;
            let is_listed = |key: &str| keys.iter().any(|listed| listed.as_str() == key);
            Value::map(map.entries().into_iter().filter(|(key, _)| is_listed(key) == (call.name == "pick")))
        }
        ("deepCopy", [value]) => value.deep_copy(),
        ("merge" | "mergeOverwrite", [first, others @ ..]) => {
            let merged = if first.is_map() { first.clone() } else { Value::empty_map() };
            // The copy keeps a map that is merged into its own child from growing without end.
            for other in others {
                merge(&merged, &other.deep_copy(), if call.name == "merge" { Winner::Old } else { Winner::New });
            }
            merged
        }
        _ => return None,
    })
}

/// Which value a merge keeps where both maps have one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Winner {
    Old,
    New,
}

fn merge(into: &Value, from: &Value, winner: Winner) {
    for (key, new) in from.entries() {
        match into.get(&key) {
            Some(old) if old.is_map() && new.is_map() => merge(&old, &new, winner),
            Some(old) if old.is_true() && winner == Winner::Old => {}
            _ => into.set(&key, new),
        }
    }
}

fn lists(call: &Call<'_>) -> Option<Value> {
    let numbers = |start: i64, end: i64, step: i64| {
        let step = usize::try_from(step).ok().filter(|step| *step > 0)?;
        call.allow_size(end.saturating_sub(start).max(0) as usize / step, 8)?;
        Some(Value::list((start..end).step_by(step).map(|number| Data::Int(number).into())))
    };
    Some(match (call.name, call.arguments) {
        ("list" | "tuple", all) => Value::list(all.to_vec()),
        ("len", [value]) => call.computed(Data::Int(value.len() as i64)),
        ("until", [end]) => numbers(0, integer(end), 1)?,
        ("untilStep", [start, end, step]) => numbers(integer(start), integer(end), integer(step))?,
        (_, [.., last]) if matches!(last.data, Data::Unknown) && !matches!(call.name, "append" | "prepend") => {
            return None;
        }
        ("first", [list]) => list.item(0).unwrap_or_default(),
        ("last", [list]) => list.items().pop().unwrap_or_default(),
        ("rest", [list]) => Value::list(list.items().into_iter().skip(1)),
        ("initial", [list]) => Value::list(list.items().into_iter().take(list.len().saturating_sub(1))),
        ("reverse", [list]) => Value::list(list.items().into_iter().rev()),
        ("append" | "push", [list, item]) => Value::list(list.items().into_iter().chain([item.clone()])),
        ("prepend", [list, item]) => Value::list([item.clone()].into_iter().chain(list.items())),
        ("concat", all) => Value::list(all.iter().flat_map(Value::items)),
        ("compact", [list]) => Value::list(list.items().into_iter().filter(Value::is_true)),
        ("without", [list, unwanted @ ..]) => {
            call.pay_for_pairs(list.len(), unwanted.len())?;
            Value::list(list.items().into_iter().filter(|item| !unwanted.contains(item)))
        }
        ("has", [item, list]) => list.items().contains(item).into(),
        ("toStrings", [list]) => Value::list(list.items().iter().map(|item| call.text(item).into())),
        ("slice", [list, bounds @ ..]) if list.is_list() => {
            let bound = |index: usize, otherwise| bounds.get(index).map_or(otherwise, |bound| integer(bound) as usize);
            Value::list(list.items().get(bound(0, 0)..bound(1, list.len()))?.to_vec())
        }
        ("sortAlpha", [list]) => {
            let mut items = list.items();
            items.sort_by_cached_key(|item| call.text(item).as_str().to_owned());
            Value::list(items)
        }
        ("uniq", [list]) => {
            let mut seen = std::collections::BTreeSet::new();
            Value::list(list.items().into_iter().filter(|item| seen.insert(call.text(item).as_str().to_owned())))
        }
        _ => return None,
    })
}
