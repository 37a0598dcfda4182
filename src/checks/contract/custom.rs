//! The contracts that users declare in `kubevet.yaml`.

use super::site::{self, Key, LABELS, ReadAt};
use super::spec;
use super::types::{BadValue, Checked, ValueRule, each_item, one_of, require, require_form};
use crate::checks::Cursor;
use crate::common::config::contracts::{self, Bounds, Contract, ValueType};
use crate::common::model::{Rule, Severity};
use crate::text::syntax::go_json::GoType;
use crate::text::syntax::suggest::nearest;
use crate::text::syntax::url::Url;

macro_rules! example {
    ($tier:literal) => {
        concat!(
            "# file: kubevet.yaml\ncontracts:\n  - key: example.com/tier\n    value: {enum: [gold, silver]}\n",
            "    message: the backup job skips it\n# file: shop.yaml\n",
            "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n  annotations:\n    example.com/tier: ",
            $tier,
            "\n"
        )
    };
}

pub static RULE: Rule = Rule {
    id: "contract/custom",
    severity: Severity::Error,
    summary: "A label, an annotation or a field breaks a contract in `kubevet.yaml`.",
    explanation: "Declare what your own controllers accept under `contracts`: the key, its place, the type of \
        its value, and what happens otherwise. The key in another place, or misspelt, is a warning.",
    failing: example!("bronze"),
    passing: example!("gold"),
};

const LABEL: ReadAt = ReadAt { maps: LABELS, ..site::OBJECT };
const POD_LABEL: ReadAt = ReadAt { maps: LABELS, ..site::POD };

pub(super) fn check(key: Key<'_>) {
    let all = &key.field.context().settings.contracts;
    if all.is_empty() {
        return;
    }
    let applying =
        all.iter().filter(|contract| contract.place != contracts::Place::Field && is_for(contract, key.site.kind));
    let mut matching = applying.clone().filter(|contract| contract.key.matches(key.text));
    let mut is_read = false;
    for contract in matching.clone().filter(|contract| place(contract.place).reads(key)) {
        is_read = true;
        let severity = contract.severity.unwrap_or(RULE.severity);
        let consequence = contract.message.as_deref().unwrap_or_default();
        key.judge(&RULE, consequence, |text| value(&contract.value, text).map_err(|flaw| flaw.severity(severity)));
    }
    match matching.next() {
        Some(_) if is_read => {}
        Some(contract) => key.report_if_misplaced(&RULE, place(contract.place)),
        None => {
            let readable = applying.filter(|contract| place(contract.place).reads(key));
            let mut declared = readable.map(|contract| contract.key.written.as_str());
            if let Some(meant) = declared.find(|declared| !declared.contains('*') && is_slip(key.text, declared)) {
                key.report_unknown(&RULE, Some(meant.into()));
            }
        }
    }
}

pub(super) fn check_fields(root: Cursor<'_>) {
    for contract in &root.context().settings.contracts {
        if contract.place == contracts::Place::Field && is_for(contract, root.object().kind()) {
            let severity = contract.severity.unwrap_or(RULE.severity);
            let consequence = contract.message.as_deref().unwrap_or_default();
            for field in spec::fields(root, &contract.key.written) {
                let check = |text: &str| value(&contract.value, text).map_err(|flaw| flaw.severity(severity));
                spec::judge(field, &RULE, consequence, check);
            }
        }
    }
}

fn is_for(contract: &Contract, kind: &str) -> bool {
    contract.kinds.is_empty() || contract.kinds.iter().any(|it| it == kind)
}

/// Judges the two parts apart, so that a long shared domain does not make short names look alike.
fn is_slip(written: &str, declared: &str) -> bool {
    let [(domain, name), (known_domain, known_name)] =
        [written, declared].map(|key| key.split_once('/').unwrap_or(("", key)));
    (domain == known_domain && nearest(name, [known_name]).is_some())
        || (name == known_name && nearest(domain, [known_domain]).is_some())
}

fn place(place: contracts::Place) -> &'static ReadAt {
    match place {
        contracts::Place::Annotation | contracts::Place::Field => &site::OBJECT,
        contracts::Place::Label => &LABEL,
        contracts::Place::PodAnnotation => &site::POD,
        contracts::Place::PodLabel => &POD_LABEL,
    }
}

fn value(declared: &ValueType, text: &str) -> Checked {
    let shared = match declared {
        ValueType::Boolean => ValueRule::Bool,
        ValueType::Quantity => ValueRule::Quantity,
        ValueType::Selector => ValueRule::Selector,
        ValueType::Json => ValueRule::Json(&GoType::Any),
        ValueType::Integer(Bounds { min, max }) => ValueRule::Int(min.unwrap_or(i64::MIN), max.unwrap_or(i64::MAX)),
        ValueType::Number(Bounds { min, max }) => {
            ValueRule::Float(min.unwrap_or(f64::NEG_INFINITY), max.unwrap_or(f64::INFINITY))
        }
        ValueType::Duration(Bounds { min, max }) => {
            ValueRule::Duration(min.map_or(i64::MIN, |min| min.0), max.map_or(i64::MAX, |max| max.0))
        }
        ValueType::Url => ValueRule::Code(url),
        ValueType::Enum(words) => return one_of(text, words),
        ValueType::List(item) => return each_item(text, |text| value(item, text.trim())),
        ValueType::Pattern(pattern) => {
            return require(pattern.regex.is_match(text), || {
                BadValue::not(text, format_args!("of the form `{}`", pattern.written))
            });
        }
    };
    shared.check(text)
}

fn url(text: &str) -> Checked {
    let is_url = Url::parse(text).is_some_and(|url| !url.scheme.is_empty() && !url.hostname().is_empty());
    require_form(is_url, text, "a URL", "write it with a scheme and a host, such as https://example.com/page")
}
