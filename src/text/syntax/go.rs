//! Go's integers, floats, booleans and durations. Nothing is trimmed.

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose};

pub const SECOND: i64 = 1_000_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;

/// What `strconv.Atoi` takes: an optional sign and decimal digits.
pub fn int(text: &str) -> Option<i64> {
    text.parse().ok()
}

/// What `strconv.ParseBool` takes.
pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// What `strconv.ParseFloat` takes, `Inf`, `NaN` and hexadecimal included. Overflow is an error.
pub fn float(text: &str) -> Option<f64> {
    let (is_negative, unsigned) = split_sign(text);
    if let Some(digits) = unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X")) {
        return hex_float(digits).map(|value| if is_negative { -value } else { value });
    }
    let value: f64 = text.parse().ok()?;
    let is_overflow = value.is_infinite() && !unsigned.starts_with(['i', 'I']);
    let is_signed_nan = value.is_nan() && unsigned.len() < text.len();
    (!is_overflow && !is_signed_nan).then_some(value)
}

fn hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut digits = whole.chars().chain(fraction.chars());
    let value = digits.try_fold(0.0, |value, digit| Some(value * 16.0 + f64::from(digit.to_digit(16)?)))?;
    let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    Some(value * exponent.exp2()).filter(|value| value.is_finite())
}

/// Go's `%g`: the shortest digits, with an exponent for very small numbers and from `10^limit` on.
pub fn shortest_float(number: f64, limit: i32) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..limit).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
    }
}

/// What `time.ParseDuration` takes, in nanoseconds.
pub fn duration(text: &str) -> Option<i64> {
    let (is_negative, mut rest) = split_sign(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total: u64 = 0;
    loop {
        let (whole, after) = split_digits(rest);
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let (unit, after) = after.split_at(after.find(|c: char| c == '.' || c.is_ascii_digit()).unwrap_or(after.len()));
        let unit = nanoseconds_in(unit)? as u64;
        let whole = if whole.is_empty() { 0 } else { whole.parse::<u64>().ok()? };
        // Further digits are below a nanosecond even of an hour.
        let fraction = &fraction[..fraction.len().min(18)];
        let part = fraction.parse::<u64>().unwrap_or(0) as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
        total = total.checked_add(whole.checked_mul(unit)?)?.checked_add(part as u64)?;
        rest = after;
        if rest.is_empty() {
            return if is_negative { 0i64.checked_sub_unsigned(total) } else { total.try_into().ok() };
        }
    }
}

fn nanoseconds_in(unit: &str) -> Option<i64> {
    Some(match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return None,
    })
}

/// Whether the text starts with a minus, and what follows its sign.
pub(super) fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

pub(super) fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The decoder passes over line breaks and stray trailing bits, but wants its padding.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const DECODER: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, general_purpose::PAD.with_decode_allow_trailing_bits(true));
    if text.contains(['\r', '\n']) { DECODER.decode(text.replace(['\r', '\n'], "")) } else { DECODER.decode(text) }.ok()
}

/// The text in a base64 value, unless it is malformed or binary.
pub fn decode_base64_text(value: &str) -> Option<String> {
    String::from_utf8(decode_base64(value)?).ok()
}

/// RFC 3339 as Go reads it: capital letters only, and no leap second.
pub fn is_time(text: &str) -> bool {
    let is_strict = !text.contains(['t', 'z', ' ']) && text.get(17..19) != Some("60");
    is_strict && chrono::DateTime::parse_from_rfc3339(text).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_take_a_sign_and_leading_zeros() {
        assert_eq!(["+7", "-007"].map(int), [Some(7), Some(-7)]);
        for text in ["", " 1", "1.0", "1e3", "0x1", "1_000", "+-1", "9223372036854775808"] {
            assert_eq!(int(text), None, "{text}");
        }
    }

    #[test]
    fn booleans_have_twelve_spellings() {
        assert_eq!(["T", "False", "yes", "tRUE"].map(boolean), [Some(true), Some(false), None, None]);
    }

    #[test]
    fn floats_follow_go() {
        for (text, value) in [("1e3", 1000.0), (".5", 0.5), ("5.", 5.0), ("-0x1.8p1", -3.0), ("+Inf", f64::INFINITY)] {
            assert_eq!(float(text), Some(value), "{text}");
        }
        assert!(float("nan").is_some_and(f64::is_nan));
        for text in ["", ".", "1e", "1e999", "-NaN", "0x1", "0xp1", "1_0", "1 ", "70%"] {
            assert_eq!(float(text), None, "{text}");
        }
    }

    #[test]
    fn durations_follow_go() {
        let valid = [
            ("0", 0),
            ("-0", 0),
            ("1.5h", 90 * MINUTE),
            ("1m30s", 90 * SECOND),
            ("-.5s", -SECOND / 2),
            ("1.s", SECOND),
            ("3µs", 3000),
            ("-9223372036854775808ns", i64::MIN),
        ];
        for (text, value) in valid {
            assert_eq!(duration(text), Some(value), "{text}");
        }
        for text in ["", "-", "5", "00", "1d", "1H", "h", ".s", "1h 5m", "1h-5m", "1..5s", "2562048h"] {
            assert_eq!(duration(text), None, "{text}");
        }
    }
}
