//! The functions of Go, Sprig and helm that decide what templates print.

mod call;
mod collections;
mod exact;
mod logic;
mod names;
mod strings;
mod words;

pub use call::Call;
pub use names::{all_names, exists, without_must};
pub use words::slug;

use crate::text::trace::Value;

/// Nothing if the function, or its meaning for these arguments, is not known.
pub fn apply(call: &Call<'_>) -> Option<Value> {
    let name = without_must(call.name);
    let call = &Call { name: &name, at: call.at.clone(), ..*call };
    [logic::apply, strings::apply, strings::apply_regex, words::apply, collections::apply]
        .iter()
        .find_map(|apply| apply(call))
}

/// Like [`apply`], but also nothing where the result might differ from Go's.
pub fn apply_exactly(call: &Call<'_>) -> Option<Value> {
    let result = apply(call)?;
    exact::is_exact(&without_must(call.name), call.arguments, &result).then_some(result)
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
