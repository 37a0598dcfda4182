//! What the Prometheus operator refuses of a PrometheusRule, which is what Prometheus refuses of a rule file.

use rustc_hash::FxHashSet;

use super::super::spec::{Spec, fields};
use super::super::types::ValueRule::{Code, Or};
use super::super::types::{BadValue, Checked, ValueRule, require, require_form};
use crate::checks::Cursor;
use crate::common::model::{Gap, Rule, Severity};
use crate::common::model::{Help, Suggestion};
use crate::text::syntax::promql::{self, Flaw};
use crate::text::syntax::suggest::nearest;
use crate::text::template::{self, Undefined};

macro_rules! example {
    ($expression:literal) => {
        concat!(
            "apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nmetadata:\n  name: queues\nspec:\n  groups:\n",
            "    - name: queues\n      rules:\n        - alert: Backlog\n          expr: ",
            $expression,
            "\n"
        )
    };
}

pub static RULE: Rule = Rule {
    id: "contract/prometheus-operator",
    severity: Severity::Error,
    summary: "The Prometheus operator refuses a PrometheusRule, or ignores a monitor.",
    explanation: "One bad expression, template or duration, or a repeated group, and none of the object's rules is \
        loaded. A monitor with a bad relabelling, or a timeout above its interval, is not scraped. What a newer \
        Prometheus, Thanos, Loki or VictoriaMetrics may know, such as another function, is a warning.",
    failing: example!("queue_depth{queue~!\"scratch.*\"} > 100"),
    passing: example!("queue_depth{queue!~\"scratch.*\"} > 100"),
};

pub const DURATION: ValueRule = Or("", &Code(duration));

pub static SPEC: Spec = Spec {
    group: "monitoring.coreos.com",
    kinds: &["PrometheusRule"],
    rule: &RULE,
    consequence: "none of these rules is loaded",
    fields: &[
        ("spec.groups[].interval", DURATION),
        ("spec.groups[].query_offset", DURATION),
        ("spec.groups[].rules[].for", DURATION),
        ("spec.groups[].rules[].keep_firing_for", DURATION),
        ("spec.groups[].rules[].record", Or("", &Code(metric_name))),
    ],
    across: groups,
};

const VARIABLES: &[&str] = &["labels", "externalLabels", "externalURL", "value"];

/// Those that vmalert adds.
const OTHER_VARIABLES: &[&str] = &["activeAt", "alertID", "groupID", "expr", "for", "isPartial", "type"];

const FUNCTIONS: &str = "and call html index slice js len not or print printf println urlquery eq ge gt le lt ne \
    args externalURL first graphLink humanize humanize1024 humanizeDuration humanizePercentage humanizeTimestamp label \
    match now parseDuration pathPrefix query reReplaceAll safeHtml sortByLabel stripDomain stripPort strvalue tableLink \
    title tmpl toDuration toLower toTime toUpper urlQueryEscape value";

fn duration(text: &str) -> Checked {
    let help = "write whole numbers with the units y, w, d, h, m, s and ms, the largest first, such as 1h30m";
    require_form(promql::duration(text).is_some(), text, "a duration of Prometheus", help)
}

fn metric_name(text: &str) -> Checked {
    require_form(
        !text.contains(['{', '}']),
        text,
        "a metric's name",
        "labels go under `labels`, and a query under `expr`",
    )?;
    older_name(text, |letter| letter == ':')
}

/// Before version 3, Prometheus takes only letters, digits and underscores.
pub fn older_name(text: &str, is_also_allowed: fn(char) -> bool) -> Checked {
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_' || is_also_allowed(it));
    require(is_plain && !text.starts_with(|it: char| it.is_ascii_digit()), || {
        let flaw = BadValue::not(text, "a name for Prometheus 2").warning().help("use letters, digits and _");
        flaw.so("the operator refuses it unless it is set up for the UTF-8 names of Prometheus 3")
    })
}

/// `spec` holds the `groups`.
pub fn groups(spec: Cursor<'_>) {
    let mut names = FxHashSet::default();
    for name in fields(spec, "groups[].name") {
        if name.str().is_some_and(|name| !names.insert(name)) {
            SPEC.refuse(name, format!("a second group is called {}", name.shown()), "rename it, or join the two");
        }
    }
    for rule in fields(spec, "groups[].rules[]").filter(|rule| rule.is_map()) {
        let (record, alert) = (rule.at("record"), rule.at("alert"));
        match (record.is_zero(), alert.is_zero()) {
            (true, true) => SPEC.refuse(rule, "the rule has neither `alert` nor `record`", "set one of them"),
            (false, false) => SPEC.refuse(record, "the rule has both `alert` and `record`", "remove one of them"),
            (false, true) => {
                let is_idle = |field: &Cursor<'_>| field.is_zero() || promql::duration(field.text()) == Some(0);
                for field in ["annotations", "for", "keep_firing_for"].map(|it| rule.at(it)) {
                    if field.len() > 0 || !(field.is_map() || is_idle(&field)) {
                        SPEC.refuse(field, format!("a recording rule takes no `{}`", field.name()), "remove it");
                    }
                }
            }
            (true, false) => {}
        }
        expression(rule.at("expr"));
        for (name, field) in rule.at("labels").entries().chain(rule.at("annotations").entries()) {
            if let Err(flaw) = older_name(name, |_| false) {
                field.report(flaw.into_fault(&RULE, "").on_key());
            } else if record.is_zero() {
                SPEC.judge(field, alert_template);
            }
        }
        if let Some(field) = rule.at("labels").entry("__name__") {
            SPEC.refuse(field, "a rule cannot set the label __name__", "use `record` for the name");
        }
    }
}

fn expression(field: Cursor<'_>) {
    let help = "try it with `promtool check rules`";
    SPEC.judge(field, |text| match promql::check(text) {
        Ok(()) => Ok(()),
        Err(Flaw::Invalid(reason)) => Err(BadValue::new(format!("the expression is not PromQL: {reason}")).help(help)),
        Err(Flaw::Foreign(reason)) => {
            let flaw = BadValue::new(format!("the expression is not PromQL as kubevet knows it: {reason}"));
            Err(flaw.warning().help(help).so("unless something else reads it, the operator refuses all the rules"))
        }
        Err(Flaw::Unchecked(reason)) => {
            field.unchecked(Gap::new(format!("a PromQL expression was not parsed: {reason}"), help));
            Ok(())
        }
    });
}

fn alert_template(text: &str) -> Checked {
    let functions = || FUNCTIONS.split(' ');
    let (what, name, similar, is_certain) =
        match template::check(text, VARIABLES, |it| functions().any(|known| known == it)) {
            Ok(()) => return Ok(()),
            Err(Undefined::Syntax) => {
                let help = "look for an action that is not closed; a label with a dash is `index $labels \"a-b\"`";
                return Err(BadValue::new("the text is no Go template").help(help));
            }
            Err(Undefined::Variable(name)) => {
                let similar = nearest(&name, VARIABLES.iter().copied());
                let is_certain = !OTHER_VARIABLES.contains(&&*name);
                ("variable $", name, similar, is_certain)
            }
            Err(Undefined::Function(name)) => {
                let similar = nearest(&name, functions());
                let is_certain = similar.is_some() || template::is_of_sprig(&name) || VARIABLES.contains(&&*name);
                ("function ", name, similar, is_certain)
            }
        };
    let suggestion = similar.map(|similar| Suggestion::replace_word(&name, similar));
    let help = Help::either(suggestion, "an alert's template has $labels and $value, and none of helm's functions");
    let flaw = BadValue::new(format!("Prometheus has no template {what}{name:.80}")).help(help);
    Err(if is_certain { flaw } else { flaw.warning() })
}
