//! Users' own contracts and placeholder patterns, as `kubevet.yaml` writes them.

use std::borrow::Cow;
use std::fmt;

use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, de};

use crate::common::model::Severity;
use crate::text::syntax::go;

/// What a label, an annotation or a field must hold.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Contract {
    /// The key. A `*` in it stands for any text.
    pub key: Wildcard,
    /// The kinds that it applies to. By default, all.
    #[serde(default)]
    pub kinds: Vec<String>,
    /// Where the key is read. By default, in the object's own annotations.
    #[serde(default)]
    pub place: Place,
    /// The type of the value.
    #[serde(deserialize_with = "serde_yaml::with::singleton_map_recursive::deserialize")]
    pub value: ValueType,
    /// By default, error.
    pub severity: Option<Severity>,
    /// What happens with a bad value. It ends the finding's message.
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Place {
    #[default]
    Annotation,
    Label,
    PodAnnotation,
    PodLabel,
    /// The key is the path of a field, in which `[]` stands for each item of a list.
    Field,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ValueType {
    /// Go's spellings of true and false.
    Boolean,
    /// A Kubernetes quantity, such as 500Mi.
    Quantity,
    /// A label selector, as `kubectl -l` takes it.
    Selector,
    /// Any JSON document.
    Json,
    /// A URL with a scheme and a host.
    Url,
    /// Exactly one of these words.
    Enum(Vec<String>),
    /// Text that this regular expression matches from start to end.
    Pattern(WholePattern),
    /// A whole number.
    Integer(Bounds<i64>),
    /// A number that may have a fraction.
    Number(Bounds<f64>),
    /// A Go duration, such as 1h30m.
    Duration(Bounds<Duration>),
    /// Items of this type with commas between them. Spaces around an item do not count.
    List(Box<ValueType>),
}

/// Inclusive bounds. Write `{}` for none.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bounds<T> {
    pub min: Option<T>,
    pub max: Option<T>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Placeholders {
    /// Regular expressions for your own placeholders. A match in any key or value is an error.
    #[serde(default)]
    pub patterns: Vec<Pattern>,
    /// Names of variables, or whole placeholders, that may survive rendering. A `*` stands for any text.
    #[serde(default)]
    pub allow: Vec<Wildcard>,
}

#[derive(Clone, Debug)]
pub struct Pattern(pub Regex);

#[derive(Clone, Debug)]
pub struct WholePattern {
    pub written: String,
    pub regex: Regex,
}

#[derive(Clone, Debug)]
pub struct Wildcard {
    pub written: String,
    regex: Regex,
}

/// In nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Duration(pub i64);

impl Wildcard {
    pub fn matches(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }
}

fn compile(pattern: &str) -> Result<Regex, String> {
    // The last line of the crate's message is the reason; the lines above draw the pattern.
    Regex::new(pattern).map_err(|error| {
        let error = error.to_string();
        format!("not a regular expression: {}", error.lines().last().unwrap_or_default().trim_start_matches("error: "))
    })
}

fn parse_pattern(text: &str) -> Result<Pattern, String> {
    let regex = compile(text)?;
    if regex.is_match("") {
        Err("the pattern matches empty text, and so every value".into())
    } else {
        Ok(Pattern(regex))
    }
}

fn parse_whole_pattern(text: &str) -> Result<WholePattern, String> {
    // Alone first, since the group around it could balance a stray parenthesis.
    compile(text)?;
    Ok(WholePattern { written: text.into(), regex: compile(&format!("^(?:{text})$"))? })
}

fn parse_wildcard(text: &str) -> Result<Wildcard, String> {
    if text.is_empty() {
        return Err("it is empty".into());
    }
    let parts: Vec<_> = text.split('*').map(regex::escape).collect();
    Ok(Wildcard { written: text.into(), regex: compile(&format!("^{}$", parts.join(".*")))? })
}

fn parse_duration(text: &str) -> Result<Duration, String> {
    go::duration(text).map(Duration).ok_or_else(|| "not a duration such as 90s or 1h30m".into())
}

/// Parses inside the visitor, which is where the YAML reader gives an error its line.
struct Parsing<T>(fn(&str) -> Result<T, String>);

impl<T> de::Visitor<'_> for Parsing<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }
}

macro_rules! written_as_strings {
    ($($name:ident: $parse:ident),*) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(Parsing($parse))
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                String::json_schema(generator)
            }
        }
    )*};
}

written_as_strings!(Pattern: parse_pattern, WholePattern: parse_whole_pattern, Wildcard: parse_wildcard, Duration: parse_duration);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_contract_is_refused_at_its_line() {
        let values = [
            ("pattern: '[a'", "unclosed character class"),
            ("pattern: 'a)(b'", "unopened group"),
            ("duration: {max: 1d}", "not a duration"),
            ("integer: {least: 1}", "unknown field"),
            ("colour: red", "unknown variant"),
        ];
        for (value, reason) in values {
            #[expect(clippy::disallowed_methods)]
            let error = serde_yaml::from_str::<Contract>(&format!("key: a\nvalue:\n  {value}\n")).unwrap_err();
            assert!(error.to_string().contains(reason), "{error}");
            assert_eq!(error.location().map(|place| place.line()), Some(3), "{error}");
        }
    }

    #[test]
    fn only_a_star_is_special_in_a_wildcard() {
        let wildcard = parse_wildcard("a.io/*-port").unwrap();
        assert_eq!(
            ["a.io/x-port", "abio/x-port", "a.io/x-ports"].map(|key| wildcard.matches(key)),
            [true, false, false]
        );
    }
}
