//! The calls for which the functions here give what Go and Sprig give.
//!
//! The functions are loose: they take arguments of any type and cut corners, which does no harm in a replay. A function
//! that is not listed here, such as one that only helm has, is never trusted for output that is used as it is.

use super::call::integer;
use crate::text::trace::Data::{Bool, Float, Int, List, Map, Str};
use crate::text::trace::Value;

pub fn is_exact(name: &str, arguments: &[Value], result: &Value) -> bool {
    let is_text = |value: &Value| value.as_text().is_some();
    let is_number = |value: &Value| value.as_number().is_some() || integer(value).to_string() == value.as_str();
    let types: Vec<_> = arguments.iter().map(|value| &value.data).collect();
    match (name, &types[..]) {
        ("and" | "or" | "not" | "empty" | "all" | "any" | "coalesce" | "eq" | "ne" | "list" | "tuple", _)
        | ("print" | "println" | "cat" | "quote" | "squote" | "toYaml" | "toJson" | "toRawJson" | "deepCopy", _)
        | ("regexMatch" | "regexFind" | "regexFindAll" | "regexReplaceAll" | "regexReplaceAllLiteral", _)
        | ("sha256sum" | "adler32sum" | "kebabcase" | "snakecase" | "camelcase" | "title" | "ext" | "splitn", _)
        | ("deepEqual", [Str(_), Str(_)])
        | ("toString" | "toPrettyJson", [_])
        | ("default", [_] | [_, _])
        | ("ternary", [_, _, Bool(_)])
        | ("lt" | "le" | "gt" | "ge", [Int(_), Int(_)] | [Float(_), Float(_)] | [Str(_), Str(_)])
        | ("len", [Str(_) | List(_) | Map(_)])
        | ("until", [Int(0..)])
        | ("untilStep", [Int(_), Int(_), Int(_)])
        | ("indent" | "nindent" | "repeat", [Int(_) | Float(_), Str(_)])
        | ("join", [Str(_), _])
        | ("semverCompare", [Str(_), Str(_)])
        | ("has", [_, List(_)])
        | ("first" | "last" | "rest" | "initial" | "reverse" | "compact", [List(_)])
        | ("append" | "push" | "prepend" | "without" | "slice", [List(_), ..])
        | ("get" | "hasKey" | "set" | "unset" | "pick" | "omit", [Map(_), Str(_), ..])
        | ("dig", [Str(_), .., Map(_)])
        | ("pluck", [Str(_), Map(_), ..]) => true,
        ("trim" | "trimAll" | "trimPrefix" | "trimSuffix" | "upper" | "lower" | "nospace" | "replace", _)
        | ("contains" | "hasPrefix" | "hasSuffix" | "b64enc" | "b64dec", _) => arguments.iter().all(is_text),
        ("int" | "int64" | "atoi" | "float64" | "add" | "add1" | "sub" | "mul" | "div" | "mod" | "max" | "min", _) => {
            arguments.iter().all(is_number)
        }
        ("keys" | "values" | "merge" | "mergeOverwrite", _) => arguments.iter().all(Value::is_map),
        ("concat", _) => arguments.iter().all(Value::is_list),
        ("dict", _) => arguments.iter().step_by(2).all(is_text),
        ("sortAlpha" | "uniq" | "toStrings", [List(items)]) => items.borrow().iter().all(is_text),
        // Go has several types of whole number, and these have one.
        ("kindOf" | "kindIs", [.., last]) => !matches!(last, Int(_)),
        ("index", [_, ..]) => arguments[1..].iter().try_fold(arguments[0].clone(), indexed).is_some(),
        ("split" | "splitList", [Str(separator), Str(_)]) => separator.len() > 0,
        ("regexSplit", [Str(pattern), Str(text), Int(_)]) => {
            // Go and Rust differ where a pattern matches the empty text.
            text.len() > 0 && !pattern.as_str().is_empty() && !pattern.as_str().contains(['*', '?', '|', '{', '^', '$'])
        }
        ("trunc" | "substr", [Int(_) | Float(_), .., Str(text)]) => text.as_str().is_ascii(),
        ("base", [Str(_)]) => result.is_true(),
        // Go also tidies the path.
        ("dir", [Str(path)]) => result.is_true() && !path.as_str().contains("//") && !path.as_str().contains("./"),
        ("fromYaml" | "fromYamlArray", _) => result.is_true(),
        ("fromJson", [Str(text)]) => serde_json::from_str::<serde_json::Map<_, _>>(text.as_str()).is_ok(),
        // A verb that is not known here prints `%!`, or prints a collection as `%v` does.
        ("printf", [Str(format), values @ ..]) => {
            let is_plain = format.as_str().split('%').skip(1).all(|verb| verb.starts_with(['s', 'v']));
            (is_plain || !values.iter().any(|value| matches!(value, List(_) | Map(_))))
                && !result.as_str().contains("%!")
                && result.as_text().is_some_and(|text| text.is_known())
        }
        _ => false,
    }
}

/// One step of `index`, unless Go fails at it.
fn indexed(collection: Value, key: &Value) -> Option<Value> {
    match (&collection.data, &key.data) {
        (Map(_), Str(_)) => Some(collection.at(key.as_str())),
        (List(_), Int(_) | Float(_)) => collection.item(integer(key) as usize),
        _ => None,
    }
}
