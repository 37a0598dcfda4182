//! The built-in functions that regorus lacks here or has in another way than OPA. A function that gets the wrong type
//! is undefined, as in Gatekeeper.

use std::collections::BTreeSet;
use std::net::IpAddr;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use ipnet::IpNet;
use regex::Regex;
use regorus::unstable::BUILTINS;
use regorus::{Engine, Value};

use super::meter;
use super::prices::{self, original, text};
use crate::text::syntax::go_regex::{self, Pattern};
use crate::text::syntax::{digest, go};
use crate::text::yaml;

/// kubevet puts a call of this function before each statement that reads the user.
pub const READ_USER: &str = "kubevet.read_user";
pub const READS_USER: &str = "it reads the user who applies the object";

/// The name, the number of arguments and the function.
type Function = (&'static str, u8, fn(&[Value]) -> Option<Value>);

const FUNCTIONS: &[Function] = &[
    (READ_USER, 0, |_| meter::stop(READS_USER)),
    ("all", 1, |a| Some(items(&a[0])?.iter().all(|it| **it == Value::Bool(true)).into())),
    ("any", 1, |a| Some(items(&a[0])?.contains(&&Value::Bool(true)).into())),
    ("base64.decode", 1, |a| Some(String::from_utf8_lossy(&go::decode_base64(text(&a[0])?)?).as_ref().into())),
    ("base64.encode", 1, |a| Some(STANDARD.encode(text(&a[0])?).into())),
    ("base64.is_valid", 1, |a| Some(text(&a[0]).and_then(go::decode_base64).is_some().into())),
    ("cast_array", 1, |a| Some(Vec::from_iter(items(&a[0])?.into_iter().cloned()).into())),
    ("cast_set", 1, |a| Some(BTreeSet::from_iter(items(&a[0])?.into_iter().cloned()).into())),
    ("crypto.sha256", 1, |a| Some(digest::sha256(text(&a[0])?.as_bytes()).into())),
    ("net.cidr_contains", 2, |a| {
        let inner = network(&a[1]).or_else(|| Some(text(&a[1])?.parse::<IpAddr>().ok()?.into()))?;
        Some(network(&a[0])?.contains(&inner).into())
    }),
    ("net.cidr_intersects", 2, |a| {
        let (one, other) = (network(&a[0])?, network(&a[1])?);
        Some((one.contains(&other) || other.contains(&one)).into())
    }),
    ("net.cidr_is_valid", 1, |a| Some(network(&a[0]).is_some().into())),
    ("numbers.range", 2, |a| range(&a[0], &a[1], 1)),
    ("numbers.range_step", 3, |a| range(&a[0], &a[1], a[2].as_u64().ok().filter(|step| *step > 0)?)),
    ("re_match", 2, regex_match),
    ("regex.find_all_string_submatch_n", 3, |a| {
        search(&a[0], &a[1], |regex, text| {
            let groups =
                |found: regex::Captures<'_>| list(found.iter().map(|group| group.map_or("", |it| it.as_str())));
            Some(Vec::from_iter(regex.captures_iter(text).take(limit(&a[2])?).map(groups)).into())
        })
    }),
    ("regex.find_n", 3, |a| {
        search(&a[0], &a[1], |regex, text| Some(list(regex.find_iter(text).take(limit(&a[2])?).map(|it| it.as_str()))))
    }),
    ("regex.is_valid", 1, |a| Some(text(&a[0]).is_some_and(|it| go_regex::check(it).is_ok()).into())),
    ("regex.match", 2, regex_match),
    ("regex.replace", 3, |a| {
        let replacement = text(&a[2])?;
        search(&a[1], &a[0], |regex, text| {
            meter::pay(|budget| budget.allow_size((text.len() + 1).saturating_mul(replacement.len())));
            Some(regex.replace_all(text, replacement).as_ref().into())
        })
    }),
    ("regex.split", 2, |a| search(&a[0], &a[1], |regex, text| Some(list(regex.split(text))))),
    ("set_diff", 2, |a| Some(BTreeSet::from_iter(a[0].as_set().ok()?.difference(a[1].as_set().ok()?).cloned()).into())),
    ("sprintf", 2, sprintf),
    ("strings.count", 2, |a| Some(text(&a[0])?.matches(text(&a[1])?).count().into())),
    ("strings.replace_n", 2, replace_n),
    ("to_number", 1, |a| match text(&a[0]) {
        Some(text) => {
            go::int(text).map(Value::from).or_else(|| go::float(text).filter(|it| it.is_finite()).map(Value::from))
        }
        None => original("to_number", a),
    }),
    ("yaml.is_valid", 1, |a| Some(text(&a[0]).is_some_and(|it| yaml::parse_str(it).is_ok()).into())),
    ("yaml.unmarshal", 1, |a| Some(yaml::parse_str(text(&a[0])?).ok()?.root().to_json().into())),
];

/// regorus has these, but their work has no bound that the size of their arguments would show.
const UNBOUNDED: [&str; 2] = ["graph.reachable_paths", "json.marshal_with_options"];

/// The rest of OPA's functions, and Gatekeeper's `external_data`. They read the network or the clock, or are too rare
/// in an admission policy to be worth their code.
const NOT_EVALUATED: &str = "and array.flatten assign base64url.decode base64url.encode base64url.encode_no_pad \
    cast_boolean cast_null cast_object cast_string crypto.hmac.equal crypto.hmac.md5 crypto.hmac.sha1 crypto.hmac.sha256 \
    crypto.hmac.sha512 crypto.md5 crypto.parse_private_keys crypto.sha1 crypto.x509.parse_and_verify_certificates \
    crypto.x509.parse_and_verify_certificates_with_options crypto.x509.parse_certificate_request \
    crypto.x509.parse_certificates crypto.x509.parse_keypair crypto.x509.parse_rsa_private_key div eq equal external_data \
    graphql.is_valid graphql.parse graphql.parse_and_verify graphql.parse_query graphql.parse_schema \
    graphql.schema_is_valid gt gte hex.decode hex.encode http.send io.jwt.decode io.jwt.decode_verify io.jwt.encode_sign \
    io.jwt.encode_sign_raw io.jwt.verify_eddsa io.jwt.verify_es256 io.jwt.verify_es384 io.jwt.verify_es512 \
    io.jwt.verify_hs256 io.jwt.verify_hs384 io.jwt.verify_hs512 io.jwt.verify_ps256 io.jwt.verify_ps384 \
    io.jwt.verify_ps512 io.jwt.verify_rs256 io.jwt.verify_rs384 io.jwt.verify_rs512 json.match_schema json.patch \
    json.verify_schema lt lte minus mul neq net.cidr_contains_matches net.cidr_expand net.cidr_merge \
    net.cidr_overlap net.lookup_ip_addr opa.runtime or plus providers.aws.sign_req rand.intn regex.globs_match \
    regex.template_match rego.metadata.chain rego.metadata.rule rego.parse_module rem strings.render_template \
    time.add_date time.clock time.date time.diff time.format time.now_ns time.parse_duration_ns time.parse_ns \
    time.parse_rfc3339_ns time.weekday uri.is_valid uri.parse urlquery.decode urlquery.decode_object urlquery.encode \
    urlquery.encode_object uuid.parse uuid.rfc4122 yaml.marshal";

pub fn not_evaluated() -> impl Iterator<Item = &'static str> {
    NOT_EVALUATED.split_whitespace().chain(UNBOUNDED)
}

pub fn evaluated() -> impl Iterator<Item = &'static str> {
    BUILTINS.keys().copied().chain(FUNCTIONS.iter().map(|function| function.0)).chain(["print"])
}

/// An extension counts before a built-in function of the same name.
pub fn add_to(engine: &mut Engine) {
    for &(name, arguments, run) in FUNCTIONS {
        let function = move |values: Vec<Value>| {
            values.iter().for_each(|value| _ = prices::read(value));
            Ok(run(&values).map_or(Value::Undefined, prices::made))
        };
        _ = engine.add_extension(name.into(), arguments, Box::new(function));
    }
    // `with` can still name them.
    for name in UNBOUNDED {
        _ = engine.add_extension(name.into(), 2, Box::new(|_: Vec<Value>| meter::stop(meter::OVER_BUDGET)));
    }
}

fn range(first: &Value, last: &Value, step: u64) -> Option<Value> {
    let bound = |value: &Value| match value.as_number().ok()? {
        number if number.is_integer() => Some(number.as_i64().unwrap_or_else(|| meter::stop(meter::OVER_BUDGET))),
        _ => None,
    };
    let (first, last) = (bound(first)?, bound(last)?);
    let steps = first.abs_diff(last) / step;
    meter::pay(|budget| budget.allow_size((steps as usize).saturating_mul(size_of::<Value>())));
    let stride = if first <= last { i128::from(step) } else { -i128::from(step) };
    let item = |position| Value::from((i128::from(first) + i128::from(position) * stride) as i64);
    Some(Vec::from_iter((0..=steps).map(item)).into())
}

/// Goes through the text once, as OPA does, so no replacement is replaced again. The first key that fits counts.
fn replace_n(arguments: &[Value]) -> Option<Value> {
    let pairs = arguments[0].as_object().ok()?.iter().map(|(old, new)| text(old).zip(text(new)));
    let (pairs, mut rest) = (pairs.collect::<Option<Vec<_>>>()?, text(&arguments[1])?);
    meter::pay_for_reading(rest.len().saturating_mul(prices::read(&arguments[0])) / 16);
    // An empty key fits once at each position.
    let (mut result, mut may_be_empty) = (String::new(), true);
    loop {
        match pairs.iter().find(|(old, _)| rest.starts_with(old) && (may_be_empty || !old.is_empty())) {
            Some((old, new)) => {
                meter::pay(|budget| budget.allow_size(result.len() + new.len()));
                result.push_str(new);
                (rest, may_be_empty) = (&rest[old.len()..], !old.is_empty());
            }
            None => {
                let Some(next) = rest.chars().next() else { return Some(result.into()) };
                result.push(next);
                (rest, may_be_empty) = (&rest[next.len_utf8()..], true);
            }
        }
    }
}

fn network(value: &Value) -> Option<IpNet> {
    text(value)?.parse().ok()
}

fn items(value: &Value) -> Option<Vec<&Value>> {
    match value {
        Value::Array(items) => Some(items.iter().collect()),
        Value::Set(items) => Some(items.iter().collect()),
        _ => None,
    }
}

fn list<'a>(texts: impl Iterator<Item = &'a str>) -> Value {
    let paid = |text: &str| {
        meter::pay(|budget| budget.spend_bytes(text.len()));
        Value::from(text)
    };
    Vec::from_iter(texts.map(paid)).into()
}

/// A negative count means all.
fn limit(count: &Value) -> Option<usize> {
    Some(usize::try_from(count.as_i64().ok()?).unwrap_or(usize::MAX))
}

/// OPA's patterns are Go's.
fn search(pattern: &Value, subject: &Value, run: impl FnOnce(&Regex, &str) -> Option<Value>) -> Option<Value> {
    let (source, subject) = (text(pattern)?, text(subject)?);
    let pattern = meter::pay(|budget| Pattern::literal(source, budget));
    meter::pay(|budget| pattern.pay_for_search(subject, budget));
    match pattern.regex() {
        Ok(regex) => run(regex, subject),
        Err(go_regex::Error::Invalid(_)) => None,
        Err(go_regex::Error::Unsupported) => meter::stop("a pattern is too large to run"),
    }
}

fn regex_match(arguments: &[Value]) -> Option<Value> {
    search(&arguments[0], &arguments[1], |regex, text| Some(regex.is_match(text).into()))
}

/// Go never fails on a format, but regorus does, and an undefined message would hide its violation. So each verb is
/// tried by itself, and one that regorus refuses prints the plain value.
fn sprintf(arguments: &[Value]) -> Option<Value> {
    /// Room for a flag, a width of three digits and a precision.
    const MAX_VERB_BYTES: usize = 5;
    let (mut rest, mut values) = (text(&arguments[0])?, arguments[1].as_array().ok()?.iter());
    let mut result = String::new();
    while let Some((before, after)) = rest.split_once('%') {
        result.push_str(before);
        let end = after.find(|it: char| it.is_ascii_alphabetic() || it == '%').map_or(after.len(), |end| end + 1);
        let verb = &after[..end];
        rest = &after[end..];
        if verb.ends_with('%') {
            result.push('%');
        } else if let Some(value) = values.next() {
            let print = |verb: &str| original("sprintf", &[format!("%{verb}").into(), vec![value.clone()].into()]);
            let printed = match text(value) {
                Some(_) if verb == "v" => Some(value.clone()),
                Some(text) if verb == "q" => Some(format!("{text:?}").into()),
                _ if verb.len() > MAX_VERB_BYTES || !verb.is_ascii() => None,
                _ => print(verb),
            };
            meter::pay(|budget| budget.allow_size(result.len()));
            result.push_str(text(&printed.or_else(|| print("v"))?)?);
        }
    }
    Some((result + rest).into())
}
