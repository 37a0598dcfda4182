//! What values cost, and the functions of regorus, which pay for their arguments and their results.

use std::sync::LazyLock;

use regorus::unstable::{BUILTINS, Expr, Ref, Span};
use regorus::{Engine, Source, Value};

use super::meter;

/// The toll for the result of a literal, a comprehension or an operator.
pub const MADE: &str = "kubevet.made";
/// The toll for the key or value of a rule, which becomes part of a larger value that no expression makes.
pub const KEPT: &str = "kubevet.kept";
/// The toll for an operand that is searched or put in order.
pub const READ: &str = "kubevet.read";

/// The size of a value apart from its text and its items.
const VALUE_BYTES: usize = 16;
const MAX_DEPTH: usize = 256;
const MAX_NUMBER_BITS: u64 = 4096;
/// The steps of regorus pay for a literal with this many items.
const FREE_ITEMS: usize = 16;

/// These take the same time for any argument.
const FREE: &str = "is_array is_boolean is_null is_number is_object is_set is_string type_name";
/// These do not look into the items of their first argument, or return one of them.
const SHALLOW: [&str; 2] = ["count", "object.get"];
/// These may compare each part of one argument with each part of the other.
const PAIRWISE: &str = "indexof indexof_n json.filter json.remove object.subset strings.any_prefix_match \
    strings.any_suffix_match trim trim_left trim_right";

/// The steps that a function may take, where its arguments and its result do not show them.
fn extra_steps(name: &str, arguments: &[Value], sizes: &[usize]) -> Option<usize> {
    let length = |position: usize| text(&arguments[position]).map(str::len);
    let count = |position: usize| arguments[position].as_array().map_or(sizes[position] / VALUE_BYTES, Vec::len);
    Some(match name {
        "bits.lsh" => arguments[1].as_u64().map_or(0, |bits| bits as usize),
        "concat" => length(0)?.saturating_mul(count(1)) / VALUE_BYTES,
        "glob.match" => length(0)?.saturating_mul(16 + length(2)? / 16).saturating_add(sizes[2] * count(1)),
        "object.union_n" | "product" => count(0).saturating_mul(sizes[0] / 256),
        "replace" => text(&arguments[0])?.matches(text(&arguments[1])?).count().saturating_mul(length(2)?) / 16,
        "split" => length(0)? / 4,
        "units.parse" | "units.parse_bytes" if is_huge_number(text(&arguments[0])?) => usize::MAX,
        _ => 0,
    })
}

/// regorus would compute all the digits of `1e999999999`.
pub fn is_huge_number(text: &str) -> bool {
    let exponent = text.split_once(['e', 'E']).map_or("", |(_, exponent)| exponent);
    text.len() > 1000 || exponent.bytes().filter(u8::is_ascii_digit).count() > 3
}

/// An extension counts before a built-in function of the same name, and before a later extension.
pub fn add_to(engine: &mut Engine) {
    let mut add_toll = |name: &str, pay: fn(&Value)| {
        let function = move |mut values: Vec<Value>| Ok(values.pop().inspect(pay).unwrap_or(Value::Undefined));
        _ = engine.add_extension(name.into(), 1, Box::new(function));
    };
    add_toll(MADE, |value| meter::note_size(pay_for_items(value)));
    add_toll(KEPT, |value| meter::note_kept(pay_for_items(value)));
    // Every set has been made by the policy, and so has raised the price of a step if it is large.
    add_toll(READ, |value| {
        if !matches!(value, Value::Set(_)) {
            read(value);
        }
    });
    let is_in = |list: &str, name| list.split_whitespace().any(|it| it == name);
    for (&name, &(_, arguments)) in BUILTINS.iter().filter(|(name, _)| !is_in(FREE, **name)) {
        let (is_shallow, is_pairwise) = (SHALLOW.contains(&name), is_in(PAIRWISE, name));
        let function = move |values: Vec<Value>| {
            if is_shallow {
                meter::pay_for_reading(text(&values[0]).map_or(0, str::len));
                return Ok(original(name, &values).unwrap_or(Value::Undefined));
            }
            let sizes = Vec::from_iter(values.iter().map(read));
            if is_pairwise {
                meter::pay_for_reading(sizes[0].saturating_mul(sizes[1]) / VALUE_BYTES);
            }
            meter::pay(|budget| budget.spend(extra_steps(name, &values, &sizes).unwrap_or(0)));
            Ok(original(name, &values).map_or(Value::Undefined, made))
        };
        _ = engine.add_extension(name.into(), arguments, Box::new(function));
    }
}

/// Calls regorus' own function. It wants the expressions of the arguments, but only to word an error.
pub fn original(name: &str, values: &[Value]) -> Option<Value> {
    static NOWHERE: LazyLock<Option<(Span, Vec<Ref<Expr>>)>> = LazyLock::new(|| {
        let source = Source::from_contents(String::new(), "null".into()).ok()?;
        let span = Span { source, line: 1, col: 1, start: 0, end: 4 };
        Some((span.clone(), vec![Ref::new(Expr::Null { span, value: Value::Null, eidx: 0 }); 3]))
    });
    let (span, expressions) = NOWHERE.as_ref()?;
    BUILTINS.get(name)?.0(span, expressions.get(..values.len())?, values, false).ok()
}

pub fn text(value: &Value) -> Option<&str> {
    if let Value::String(text) = value { Some(text) } else { None }
}

/// Pays for a walk over a value, and gives its size in bytes.
pub fn read(value: &Value) -> usize {
    let limit = meter::max_size();
    let mut room = limit;
    if take_room(value, &mut room, 0).is_none() {
        meter::stop(meter::OVER_BUDGET);
    }
    meter::pay_for_reading(limit - room);
    limit - room
}

/// Pays for the result of a function.
pub fn made(value: Value) -> Value {
    let size = pay_for_items(&value);
    meter::pay(|budget| budget.spend_bytes(text(&value).map_or(0, str::len)));
    meter::note_size(size);
    value
}

/// Pays for a value whose items are in new memory, and gives its size.
fn pay_for_items(value: &Value) -> usize {
    let items = match value {
        Value::Array(items) => items.len(),
        Value::Set(items) => items.len(),
        Value::Object(entries) => entries.len(),
        _ => 0,
    };
    meter::pay(|budget| budget.spend(items.saturating_sub(FREE_ITEMS)));
    read(value)
}

/// A part that a value holds twice counts twice. `None` if the value is too large or too deep.
fn take_room(value: &Value, room: &mut usize, depth: usize) -> Option<()> {
    *room = room.checked_sub(VALUE_BYTES + text(value).map_or(0, str::len))?;
    if depth > MAX_DEPTH {
        return None;
    }
    let mut take = |part| take_room(part, room, depth + 1);
    match value {
        Value::Number(number) if number.as_i64().is_none() => {
            number.as_big().is_none_or(|big| big.bits() <= MAX_NUMBER_BITS).then_some(())
        }
        Value::Array(items) => items.iter().try_for_each(take),
        Value::Set(items) => items.iter().try_for_each(take),
        Value::Object(entries) => entries.iter().try_for_each(|(key, value)| {
            // JSON has only strings as keys, so each level of such a key doubles the backslashes.
            if text(key).is_none() {
                take(key)?;
            }
            take(key)?;
            take(value)
        }),
        _ => Some(()),
    }
}
