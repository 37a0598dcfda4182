//! What an unquoted scalar means to kubectl: YAML 1.1, without its base-60 numbers and dates.

use super::tree::Value;

#[inline]
pub fn resolve(text: &str) -> Value<'_> {
    match text.as_bytes().first() {
        None => Value::Null,
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => number(text).unwrap_or(Value::Str(text)),
        Some(_) if text.len() > 5 => Value::Str(text),
        Some(_) => word(text),
    }
}

fn word(text: &str) -> Value<'_> {
    match text {
        "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Value::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Value::Bool(false),
        _ => Value::Str(text),
    }
}

fn number(text: &str) -> Option<Value<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") {
        return Some(Value::Float(if text.starts_with('-') { f64::NEG_INFINITY } else { f64::INFINITY }));
    }
    if matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Some(Value::Float(f64::NAN));
    }
    if !text.bytes().all(|byte| byte.is_ascii_hexdigit() || b"+-._xXoO".contains(&byte)) {
        return None;
    }
    if text.contains('_') && !text.starts_with('.') {
        let digits = text.replace('_', "");
        return integer(&digits).or_else(|| float(&digits));
    }
    integer(text).or_else(|| float(text))
}

fn integer(text: &str) -> Option<Value<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') { -size } else { size };
    Some(i64::try_from(value).map_or(Value::Float(value as f64), Value::Int))
}

fn float(text: &str) -> Option<Value<'static>> {
    text.parse().ok().filter(|value: &f64| value.is_finite()).map(from_float)
}

/// JSON writes a whole number without a fraction, so `1.0` and `1e3` fit an integer field.
pub fn from_float(value: f64) -> Value<'static> {
    if value.fract() == 0.0 && value.abs() < i64::MAX as f64 { Value::Int(value as i64) } else { Value::Float(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_words_are_those_of_kubectl() {
        for (text, value) in [
            ("0755", 493),
            ("0o755", 493),
            ("1_000", 1000),
            ("0x1F", 31),
            ("0b101", 5),
            ("+7", 7),
            ("089", 89),
            ("1e3", 1000),
            ("1.0", 1),
            ("-0", 0),
            ("2024_01", 202_401),
            ("1.", 1),
        ] {
            assert_eq!(resolve(text), Value::Int(value), "{text}");
        }
        assert_eq!(resolve("1.10"), Value::Float(1.1));
        assert_eq!(resolve("9223372036854775808"), Value::Float(2f64.powi(63)));
        assert_eq!([resolve("y"), resolve("Off"), resolve("~")], [Value::Bool(true), Value::Bool(false), Value::Null]);
        for text in ["yEs", "12:30", "2024-01-02", "1.2.3", "=", "0x", "1e", "inf", "1e999", "_1", "-", ".", "0x+1"] {
            assert_eq!(resolve(text), Value::Str(text));
        }
    }
}
