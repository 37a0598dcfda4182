//! The functions that Kyverno adds to JMESPath, and the standard ones that it defines otherwise.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, FixedOffset, SecondsFormat, TimeDelta};
use jmespath::{Context, DEFAULT_RUNTIME, Rcvar, Variable};
use semver::Version;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::arithmetic::{self, Operator};
use super::value::{Outcome, Stop, number, pay_for_walk, to_text, value_of};
use crate::checks::policy::engine::Flaw;
use crate::text::budget::Budget;
use crate::text::syntax::glob::matches_wildcards;
use crate::text::syntax::go_regex::{self, Pattern};
use crate::text::syntax::{digest, go, image};
use crate::text::yaml;

/// The name, the number of arguments and the function.
type Function = (&'static str, usize, fn(&Call<'_>) -> Outcome);

const FUNCTIONS: &[Function] = &[
    ("add", 2, |c| arithmetic::apply(Operator::Add, &c.values[0], &c.values[1])),
    ("base64_decode", 1, |c| give(String::from_utf8_lossy(&c.need(go::decode_base64(c.text(0)?))?))),
    ("base64_encode", 1, |c| give(STANDARD.encode(c.text(0)?))),
    ("compare", 2, |c| give(c.text(0)?.cmp(c.text(1)?) as i8)),
    ("divide", 2, |c| arithmetic::apply(Operator::Divide, &c.values[0], &c.values[1])),
    ("equal_fold", 2, |c| give(c.text(0)?.to_lowercase() == c.text(1)?.to_lowercase())),
    ("image_normalize", 1, |c| give(&image_parts(c.text(0)?)["reference"])),
    ("items", 3, items),
    ("label_match", 2, |c| {
        let (wanted, labels) = c.need(c.values[0].as_object().zip(c.values[1].as_object()))?;
        give(wanted.iter().all(|(key, value)| labels.get(key) == Some(value)))
    }),
    ("lookup", 2, |c| match &*c.values[0] {
        Variable::Array(_) if c.number(1)? < 0.0 => give(()),
        Variable::Array(_) => Ok(c.values[0].get_index(c.number(1)? as usize)),
        other => c.need(other.as_object()).and(Ok(other.get_field(c.text(1)?))),
    }),
    ("modulo", 2, |c| arithmetic::apply(Operator::Modulo, &c.values[0], &c.values[1])),
    ("multiply", 2, |c| arithmetic::apply(Operator::Multiply, &c.values[0], &c.values[1])),
    ("object_from_lists", 2, |c| {
        let entries = c.list(0)?.iter().enumerate().map(|(index, key)| (to_text(key), c.values[1].get_index(index)));
        Ok(Variable::Object(entries.collect()).into())
    }),
    ("parse_json", 1, |c| Ok(c.need(Variable::from_json(c.text(0)?).ok())?.into())),
    ("parse_yaml", 1, |c| give(c.need(yaml::parse_str(c.text(0)?).ok())?.root())),
    ("path_canonicalize", 1, |c| give(clean_path(c.text(0)?))),
    ("pattern_match", 2, |c| give(matches_wildcards(c.text(0)?, &c.scalar(1)?))),
    ("regex_match", 2, |c| c.search(|regex, text| give(regex.is_match(text)))),
    ("regex_replace_all", 3, |c| c.search(|regex, text| give(regex.replace_all(text, c.replacement(1, 2)?)))),
    ("regex_replace_all_literal", 3, |c| {
        c.search(|regex, text| give(regex.replace_all(text, regex::NoExpand(&c.replacement(1, 2)?))))
    }),
    ("replace", 4, |c| {
        let count = if c.number(3)? < 0.0 { usize::MAX } else { c.number(3)? as usize };
        give(c.text(0)?.replacen(c.text(1)?, &c.replacement(0, 2)?, count))
    }),
    ("replace_all", 3, |c| give(c.text(0)?.replace(c.text(1)?, &c.replacement(0, 2)?))),
    ("round", 2, |c| {
        let shift = 10_f64.powf(c.number(1)?);
        number((c.number(0)? * shift).round() / shift)
    }),
    ("semver_compare", 2, semver_compare),
    ("sha256", 1, |c| give(digest::sha256(c.text(0)?.as_bytes()))),
    ("split", 2, |c| {
        c.budget.spend(c.text(0)?.matches(c.text(1)?).count())?;
        match c.text(1)? {
            "" => give(Vec::from_iter(c.text(0)?.chars().map(String::from))),
            separator => give(Vec::from_iter(c.text(0)?.split(separator))),
        }
    }),
    ("subtract", 2, |c| arithmetic::apply(Operator::Subtract, &c.values[0], &c.values[1])),
    ("sum", 1, |c| {
        let (first, rest) = c.need(c.list(0)?.split_first())?;
        rest.iter().try_fold(first.clone(), |total, item| arithmetic::apply(Operator::Add, &total, item))
    }),
    ("time_add", 2, |c| {
        let later = c.time(0)?.checked_add_signed(TimeDelta::nanoseconds(c.need(go::duration(c.text(1)?))?));
        give(c.need(later)?.to_rfc3339_opts(SecondsFormat::Secs, true))
    }),
    ("time_after", 2, |c| give(c.time(0)? > c.time(1)?)),
    ("time_before", 2, |c| give(c.time(0)? < c.time(1)?)),
    ("time_between", 3, |c| give(c.time(1)? < c.time(0)? && c.time(0)? < c.time(2)?)),
    ("time_diff", 2, |c| give(format!("{}s", (c.time(1)? - c.time(0)?).num_seconds()))),
    ("time_since", 3, |c| match (c.text(0)?, c.text(2)?) {
        (_, "") => Err(Stop::Unknown("it reads the clock".into())),
        ("", _) => give(format!("{}s", (c.time(2)? - c.time(1)?).num_seconds())),
        _ => Err(Stop::Unknown("it gives time_since a layout".into())),
    }),
    ("time_utc", 1, |c| give(c.time(0)?.to_utc().to_rfc3339_opts(SecondsFormat::Secs, true))),
    ("to_boolean", 1, |c| give(c.need(c.text(0)?.to_lowercase().parse::<bool>().ok())?)),
    ("to_lower", 1, |c| give(c.text(0)?.to_lowercase())),
    ("to_number", 1, |c| {
        let found = c.values[0].as_number().or_else(|| go::float(c.values[0].as_string()?));
        found.map_or_else(|| give(()), number)
    }),
    ("to_upper", 1, |c| give(c.text(0)?.to_uppercase())),
    ("trim", 2, |c| {
        let cut = c.text(1)?;
        give(c.text(0)?.trim_matches(|it| cut.contains(it)))
    }),
    ("trim_prefix", 2, |c| give(c.text(0)?.strip_prefix(c.text(1)?).unwrap_or(c.text(0)?))),
    ("truncate", 2, |c| give(String::from_iter(c.text(0)?.chars().take(c.number(1)? as usize)))),
];

/// These read the clock or the network, or are too rare in a validation to be worth their code.
const NOT_EVALUATED: &[&str] = &[
    "is_external_url",
    "md5",
    "random",
    "sha1",
    "time_now",
    "time_now_utc",
    "time_parse",
    "time_to_cron",
    "time_truncate",
    "x509_decode",
];

/// What is wrong with a call, whatever its arguments are.
pub fn flaw(name: &str, arguments: usize) -> Option<Flaw> {
    let names = || FUNCTIONS.iter().map(|function| function.0).chain(NOT_EVALUATED.iter().copied());
    match FUNCTIONS.iter().find(|function| function.0 == name) {
        Some((_, wanted, _)) if *wanted == arguments => None,
        Some((_, wanted, _)) => {
            let message = format!("{name} takes {wanted} arguments, and gets {arguments}");
            Some(Flaw { message, text: Some(name.into()), meant: None, is_certain: false })
        }
        None if NOT_EVALUATED.contains(&name) || DEFAULT_RUNTIME.get_function(name).is_some() => None,
        None => Some(Flaw::of_function(name, names())),
    }
}

pub fn call(name: &str, values: &[Rcvar], budget: &Budget) -> Outcome {
    let sizes = values.iter().map(|value| pay_for_walk(value, budget)).collect::<Result<Vec<_>, _>>()?;
    // These go through their other arguments once for each part of the first.
    if let ("items" | "pattern_match" | "trim", [first, rest @ ..]) = (name, &sizes[..]) {
        budget.spend(first.saturating_mul(rest.iter().sum()))?;
    }
    let result = match FUNCTIONS.iter().find(|function| function.0 == name) {
        Some((_, wanted, run)) if *wanted == values.len() => run(&Call { name, values, budget })?,
        Some(_) => return Err(wrong_type(name)),
        None => {
            let standard = DEFAULT_RUNTIME.get_function(name);
            let standard =
                standard.ok_or_else(|| Stop::Unknown(format!("kubevet does not have the function {name}").into()))?;
            if let ("join", [separator, list]) = (name, values) {
                budget.allow_size(to_text(separator).len().saturating_mul(list.as_array().map_or(0, Vec::len)))?;
            }
            let result =
                standard.evaluate(values, &mut Context::new("", &DEFAULT_RUNTIME)).map_err(|_| wrong_type(name))?;
            result.as_number().map_or(Ok(result), number)?
        }
    };
    pay_for_walk(&result, budget)?;
    Ok(result)
}

pub fn wrong_type(name: &str) -> Stop {
    Stop::Failed(format!("{name} cannot take the arguments that it gets").into())
}

fn give(result: impl Serialize) -> Outcome {
    Ok(value_of(&result))
}

struct Call<'a> {
    name: &'a str,
    values: &'a [Rcvar],
    budget: &'a Budget,
}

impl Call<'_> {
    fn need<T>(&self, found: Option<T>) -> Result<T, Stop> {
        found.ok_or_else(|| wrong_type(self.name))
    }

    fn text(&self, position: usize) -> Result<&str, Stop> {
        self.need(self.values[position].as_string().map(String::as_str))
    }

    /// A string, or a number as text.
    fn scalar(&self, position: usize) -> Result<String, Stop> {
        let value = &self.values[position];
        self.need((value.is_string() || value.is_number()).then(|| to_text(value)))
    }

    fn number(&self, position: usize) -> Result<f64, Stop> {
        self.need(self.values[position].as_number())
    }

    fn list(&self, position: usize) -> Result<&[Rcvar], Stop> {
        self.need(self.values[position].as_array().map(Vec::as_slice))
    }

    fn time(&self, position: usize) -> Result<DateTime<FixedOffset>, Stop> {
        self.need(DateTime::parse_from_rfc3339(self.text(position)?).ok())
    }

    /// The text to put in, which may go between any two characters of the subject.
    fn replacement(&self, subject: usize, position: usize) -> Result<String, Stop> {
        let replacement = self.scalar(position)?;
        self.budget.allow_size((self.scalar(subject)?.len() + 1).saturating_mul(replacement.len()))?;
        Ok(replacement)
    }

    /// The first argument is a pattern, and the second is the text.
    fn search(&self, run: impl FnOnce(&regex::Regex, &str) -> Outcome) -> Outcome {
        let (pattern, text) = (Pattern::literal(self.text(0)?, self.budget)?, self.scalar(1)?);
        pattern.pay_for_search(&text, self.budget)?;
        match pattern.regex() {
            Ok(regex) => run(regex, &text),
            Err(go_regex::Error::Invalid(_)) => Err(Stop::Failed("a pattern is invalid".into())),
            Err(error) => Err(Stop::Unknown(error.to_string().into())),
        }
    }
}

fn items(call: &Call<'_>) -> Outcome {
    let names = [call.text(1)?, call.text(2)?].map(String::from);
    let entry = |key: Rcvar, value: &Rcvar| {
        Variable::Object(names.clone().into_iter().zip([key, value.clone()]).collect()).into()
    };
    let entries = match call.values[0].as_object() {
        Some(map) => map.iter().map(|(key, value)| entry(value_of(key), value)).collect(),
        None => call.list(0)?.iter().enumerate().map(|(index, value)| entry(value_of(&index), value)).collect(),
    };
    Ok(Variable::Array(entries).into())
}

/// A range is alternatives between `||`, each a list of comparisons. A malformed version counts as 0.0.0.
fn semver_compare(call: &Call<'_>) -> Outcome {
    let version = Version::parse(call.text(0)?).unwrap_or(Version::new(0, 0, 0));
    let mut is_in_range = false;
    for alternative in call.text(1)?.split("||") {
        let (mut holds, mut operator) = (true, "");
        for word in alternative.split_whitespace() {
            let bound = word.trim_start_matches(['<', '>', '=', '!']);
            if bound.len() < word.len() {
                operator = &word[..word.len() - bound.len()];
            }
            if bound.is_empty() {
                continue;
            }
            let bound = Version::parse(bound)
                .map_err(|_| Stop::Unknown("a range of versions has a form that kubevet does not read".into()))?;
            let order = version.cmp_precedence(&bound);
            holds &= match std::mem::take(&mut operator) {
                "<" => order.is_lt(),
                "<=" => order.is_le(),
                ">" => order.is_gt(),
                ">=" => order.is_ge(),
                "!" | "!=" => order.is_ne(),
                _ => order.is_eq(),
            };
        }
        is_in_range |= holds;
    }
    give(is_in_range)
}

/// Go's `filepath.Join` of one path.
fn clean_path(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else if part != ".." || root.is_empty() {
            parts.push(part);
        }
    }
    if parts.is_empty() && root.is_empty() && !path.is_empty() {
        ".".into()
    } else {
        format!("{root}{}", parts.join("/"))
    }
}

/// An image as the variable `images` describes it. The default registry is docker.io.
pub fn image_parts(reference: &str) -> Json {
    let [name, tag, digest] = image::split(reference);
    let is_host =
        |first: &str| first.contains(['.', ':']) || first == "localhost" || first.contains(char::is_uppercase);
    let (registry, path) = name.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or(("docker.io", name));
    let tag = if tag.is_empty() && digest.is_empty() { "latest" } else { tag.trim_start_matches(':') };
    let with_tag = format!("{registry}/{path}:{tag}");
    let reference = if digest.is_empty() { with_tag.clone() } else { format!("{registry}/{path}{digest}") };
    let name = path.rsplit('/').next();
    let mut parts =
        json!({"registry": registry, "path": path, "name": name, "reference": reference, "referenceWithTag": with_tag});
    for (key, value) in [("tag", tag), ("digest", digest.trim_start_matches('@'))] {
        if !value.is_empty() {
            parts[key] = value.into();
        }
    }
    parts
}
