//! PromQL, through the crate `promql-parser`, with Go's regular expressions in place of Rust's.

use std::sync::LazyLock;

use promql_parser::{parser, util};
use regex::{Captures, Regex};

use super::excerpt::shortened;
use super::go_regex;
use super::suggest::nearest;

/// The parser's work grows with the square of the length.
const MAX_BYTES: usize = 16 << 10;

/// The parser words most faults of syntax so.
const NO_REASON: &str = "invalid promql query";

/// Those that a slip is likely to be for.
const COMMON_FUNCTIONS: &str = "abs absent absent_over_time avg_over_time ceil changes clamp_max clamp_min count_over_time \
    delta deriv floor histogram_quantile increase irate label_join label_replace last_over_time max_over_time min_over_time \
    predict_linear quantile_over_time rate resets round scalar sum_over_time time timestamp vector sum avg count min max topk";

#[derive(Debug, PartialEq)]
pub enum Flaw {
    Invalid(String),
    /// Another dialect, or a later version, may have it.
    Foreign(String),
    Unchecked(&'static str),
}

/// A comment, a string with the operator before it if that takes a pattern, a range, or a function of Prometheus 2 only.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    let string = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"#;
    Regex::new(&format!(r"#[^\n]*|(?:(=~|!~)\s*)?({string})|\bholt_winters\b")).expect("the pattern is valid")
});

/// Arithmetic on durations and the modifiers of ranges, which are experiments of Prometheus 3.
static EXPERIMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[[^\]\[{}=]*[\w)]\s*[-+*/%^(]|\[\s*\(|\boffset\s+[-+]?\s*\w*\(|[\w}\]]\s+(?:anchored|smoothed)\b")
        .expect("the pattern is valid")
});

/// The filters and stages that follow a selector in Loki's language, whose rules are also kept in PrometheusRules.
static LOGQL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\}\s*(?:\|[=~>]|![=~>]\s*["`]|\|\s*[a-z])"#).expect("the pattern is valid"));

pub fn check(expression: &str) -> Result<(), Flaw> {
    if expression.len() > MAX_BYTES {
        return Err(Flaw::Unchecked("it is longer than 16 KiB"));
    }
    let mut bad_pattern = None;
    let plain = PART.replace_all(expression, |part: &Captures<'_>| {
        let Some(string) = part.get(2) else {
            return if part[0].starts_with('#') { String::new() } else { "double_exponential_smoothing".into() };
        };
        let Some((operator, pattern)) = part.get(1).zip(util::unquote_string(string.as_str()).ok()) else {
            return part[0].into();
        };
        if let Err(go_regex::Error::Invalid(reason)) = go_regex::check(&pattern) {
            bad_pattern = Some(format!("{} is no regular expression: {reason}", shortened(string.as_str(), 80)));
        }
        // Only whether it matches an absent label matters to the parser.
        let matches_absent = operator.as_str() == "=~" && matches!(&*pattern, "" | ".*");
        if matches_absent { r#"="""# } else { r#"="x""# }.into()
    });
    let Err(reason) = parser::parse(&plain) else { return bad_pattern.map_or(Ok(()), |it| Err(Flaw::Invalid(it))) };
    if LOGQL.is_match(expression) {
        return Err(Flaw::Unchecked("it seems to be LogQL"));
    }
    let code = PART.replace_all(expression, "\"\"");
    let is_balanced =
        [['(', ')'], ['[', ']']].iter().all(|&[open, close]| code.matches(open).count() == code.matches(close).count());
    if is_balanced && EXPERIMENT.is_match(&code) {
        return Err(Flaw::Unchecked("it uses experimental syntax"));
    }
    if let Some(name) = reason.strip_prefix("unknown function with name '").and_then(|rest| rest.strip_suffix('\'')) {
        return Err(match nearest(name, COMMON_FUNCTIONS.split(' ')) {
            Some(similar) => Flaw::Invalid(format!("there is no function {name:.80}, but there is {similar}")),
            None => Flaw::Foreign(format!("there is no function {name:.80}")),
        });
    }
    Err(Flaw::Invalid(if reason == NO_REASON { "it does not parse".into() } else { shortened(&reason, 200) }))
}

/// In milliseconds. Each unit may come once, the largest first.
pub fn duration(text: &str) -> Option<u64> {
    const UNITS: [(&str, u64); 7] = [
        ("y", 31_536_000_000),
        ("w", 604_800_000),
        ("d", 86_400_000),
        ("h", 3_600_000),
        ("m", 60_000),
        ("s", 1000),
        ("ms", 1),
    ];
    if text == "0" {
        return Some(0);
    }
    let (mut rest, mut units, mut total) = (text, UNITS.iter(), 0_u64);
    loop {
        let (number, after) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
        let (unit, after) = after.split_at(after.find(|it: char| it.is_ascii_digit()).unwrap_or(after.len()));
        let (_, length) = units.find(|(name, _)| *name == unit)?;
        total = total.checked_add(number.parse::<u64>().ok()?.checked_mul(*length)?)?;
        if after.is_empty() {
            return Some(total);
        }
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_any_prometheus_takes_is_not_invalid() {
        let expressions = [
            r#"sum by (job) (rate(requests{path=~"/a/{id}|\\Q.\\E", code!~`5\d\d`}[5m])) # "=~ ("#,
            r#"holt_winters(load[1h], 0.5, 0.5) > 0 and {"my.metric", "a.b"="c"}"#,
            r#"{job!~""} offset 1d"#,
            "rate(requests[5m * 2] smoothed) + rate(requests[step()]) + up offset (1m + 1m)",
            r#"sum(rate({app="web"} |= "error" [5m]))"#,
            "1",
        ];
        for expression in expressions {
            assert!(
                matches!(check(expression), Ok(()) | Err(Flaw::Unchecked(_))),
                "{expression}: {:?}",
                check(expression)
            );
        }
        assert!(matches!(check("median_over_time(up[1h])"), Err(Flaw::Foreign(_))));
    }

    #[test]
    fn faults_of_syntax_of_type_and_of_pattern_are_invalid() {
        for expression in [
            "",
            "sum(rate(up[5m)) without(a)",
            "up{a~!\"b\"}",
            "rate(up)",
            "rtae(up[1m])",
            r#"up{a=~"*"}"#,
            r#"up{a=~"a\.b"}"#,
            r#"{a=~".*"}"#,
        ] {
            assert!(matches!(check(expression), Err(Flaw::Invalid(_))), "{expression}: {:?}", check(expression));
        }
    }

    #[test]
    fn durations_have_their_units_in_order() {
        assert_eq!(["1h30m", "0", "15ms"].map(duration), [Some(5_400_000), Some(0), Some(15)]);
        assert_eq!(["30m1h", "1.5h", "60", "", "5 m", "5M"].map(duration), [None; 6]);
    }
}
