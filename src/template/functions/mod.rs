//! The functions of Go, Sprig and helm that decide what templates print.

mod call;
mod collections;
mod exact;
mod logic;
mod strings;

pub use call::Call;

use crate::trace::Value;

/// Nothing if the function, or its meaning for these arguments, is not known.
pub fn apply(call: &Call<'_>) -> Option<Value> {
    let name = without_must(call.name);
    let call = &Call { name: &name, at: call.at.clone(), ..*call };
    [logic::apply, strings::apply, strings::apply_regex, collections::apply].iter().find_map(|apply| apply(call))
}

/// Like [`apply`], but also nothing where the result might differ from Go's.
pub fn apply_exactly(call: &Call<'_>) -> Option<Value> {
    let result = apply(call)?;
    exact::is_exact(&without_must(call.name), call.arguments, &result).then_some(result)
}

/// `mustMerge` is `merge` but for its errors.
fn without_must(name: &str) -> String {
    match name.strip_prefix("must").and_then(|rest| rest.split_at_checked(1)) {
        Some((initial, rest)) => initial.to_lowercase() + rest,
        None => name.into(),
    }
}

/// Whether a function never looks inside the collections in its arguments, which may be all of `$`.
pub fn is_shallow(name: &str) -> bool {
    const NAMES: &[&str] = &[
        "include", "tpl", "required", "dict", "list", "tuple", "get", "set", "unset", "hasKey", "index", "dig", "keys",
        "first", "last", "append", "pick", "omit", "len", "default", "coalesce", "ternary", "empty", "and", "or",
        "not", "kindIs", "kindOf", "typeIs", "typeOf",
    ];
    NAMES.contains(&name)
}
