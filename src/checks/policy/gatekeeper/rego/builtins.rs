//! The built-in functions that regorus lacks here or has in another way than OPA, and the price of those that can
//! make a large value. A function that gets the wrong type is undefined, as in Gatekeeper.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use ipnet::IpNet;
use regex::Regex;
use regorus::unstable::{BUILTINS, Expr, Ref, Span};
use regorus::{Engine, Source, Value};

use super::meter;
use crate::text::budget::{Budget, Exceeded};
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
    ("base64.encode", 1, |a| Some(sized(STANDARD.encode(text(&a[0])?).into()))),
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
            Some(sized(regex.replace_all(text, replacement).as_ref().into()))
        })
    }),
    ("regex.split", 2, |a| search(&a[0], &a[1], |regex, text| Some(list(regex.split(text))))),
    ("set_diff", 2, |a| Some(BTreeSet::from_iter(a[0].as_set().ok()?.difference(a[1].as_set().ok()?).cloned()).into())),
    ("sprintf", 2, sprintf),
    ("to_number", 1, |a| match text(&a[0]) {
        Some(text) => {
            go::int(text).map(Value::from).or_else(|| go::float(text).filter(|it| it.is_finite()).map(Value::from))
        }
        None => original("to_number", a),
    }),
    ("yaml.is_valid", 1, |a| Some(text(&a[0]).is_some_and(|it| yaml::parse_str(it).is_ok()).into())),
    ("yaml.unmarshal", 1, |a| Some(sized(yaml::parse_str(text(&a[0])?).ok()?.root().to_json().into()))),
];

/// Functions of regorus, each with a bound on the size of its result, in bytes or items.
type Growing = (&'static str, fn(&[Value]) -> Option<usize>);

const GROWING: &[Growing] = &[
    ("array.concat", |_| None),
    ("bits.lsh", |a| Some(a[1].as_f64().ok()? as usize)),
    ("concat", |a| text(&a[0])?.len().checked_mul(items(&a[1])?.len())),
    ("json.marshal", |_| None),
    ("json.marshal_with_options", |_| None),
    ("numbers.range", range_size),
    ("numbers.range_step", range_size),
    ("replace", |a| (text(&a[0])?.matches(text(&a[1])?).count()).checked_mul(text(&a[2])?.len())),
    ("strings.replace_n", |a| {
        let mut lengths = a[0].as_object().ok()?.values().filter_map(text).map(str::len);
        Some(
            lengths
                .try_fold(text(&a[1])?.len() + 1, |size, length| size.checked_add(size.checked_mul(length)? / 16))
                .unwrap_or(usize::MAX),
        )
    }),
    ("walk", |_| None),
];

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
    NOT_EVALUATED.split_whitespace()
}

pub fn evaluated() -> impl Iterator<Item = &'static str> {
    BUILTINS.keys().copied().chain(FUNCTIONS.iter().map(|function| function.0)).chain(["print"])
}

/// An extension counts before a built-in function of the same name.
pub fn add_to(engine: &mut Engine) {
    for &(name, arguments, run) in FUNCTIONS {
        let function = move |values: Vec<Value>| Ok(run(&values).unwrap_or(Value::Undefined));
        _ = engine.add_extension(name.into(), arguments, Box::new(function));
    }
    for &(name, size) in GROWING {
        let Some(&(_, arguments)) = BUILTINS.get(name) else { continue };
        let function = move |values: Vec<Value>| {
            meter::pay(|budget| {
                values.iter().try_for_each(|value| pay_for_walk(value, budget))?;
                budget.allow_size(size(&values).unwrap_or(0))
            });
            Ok(original(name, &values).map_or(Value::Undefined, sized))
        };
        _ = engine.add_extension(name.into(), arguments, Box::new(function));
    }
}

/// Calls regorus' own function. It wants the expressions of the arguments, but only to word an error.
fn original(name: &str, values: &[Value]) -> Option<Value> {
    static NOWHERE: LazyLock<Option<(Span, Vec<Ref<Expr>>)>> = LazyLock::new(|| {
        let source = Source::from_contents(String::new(), "null".into()).ok()?;
        let span = Span { source, line: 1, col: 1, start: 0, end: 4 };
        Some((span.clone(), vec![Ref::new(Expr::Null { span, value: Value::Null, eidx: 0 }); 3]))
    });
    let (span, expressions) = NOWHERE.as_ref()?;
    BUILTINS.get(name)?.0(span, expressions.get(..values.len())?, values, false).ok()
}

fn pay_for_walk(value: &Value, budget: &Budget) -> Result<(), Exceeded> {
    let _level = budget.descend()?;
    budget.spend_bytes(text(value).map_or(0, str::len))?;
    match value {
        Value::Object(entries) => {
            entries.iter().flat_map(|(key, value)| [key, value]).try_for_each(|it| pay_for_walk(it, budget))
        }
        _ => items(value).into_iter().flatten().try_for_each(|item| pay_for_walk(item, budget)),
    }
}

/// Pays for a result.
fn sized(value: Value) -> Value {
    meter::pay(|budget| pay_for_walk(&value, budget));
    value
}

fn range_size(bounds: &[Value]) -> Option<usize> {
    Some(((bounds[0].as_f64().ok()? - bounds[1].as_f64().ok()?).abs() as usize).saturating_mul(size_of::<Value>()))
}

fn text(value: &Value) -> Option<&str> {
    if let Value::String(text) = value { Some(text) } else { None }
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
    sized(Vec::from_iter(texts.map(Value::from)).into())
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
    meter::pay(|budget| pay_for_walk(&arguments[1], budget));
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
            result.push_str(text(&printed.or_else(|| print("v"))?)?);
        }
    }
    Some(sized((result + rest).into()))
}
