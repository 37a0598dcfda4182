//! What makes the Prometheus operator pass over a ServiceMonitor, a PodMonitor, a Probe or a ScrapeConfig.

use super::super::spec::{Spec, fields};
use super::super::types::{BadValue, Checked};
use super::prometheus_rule::{DURATION, RULE};
use crate::checks::Cursor;
use crate::text::syntax::{go_regex, promql};

pub static SPEC: Spec = Spec {
    group: "monitoring.coreos.com",
    kinds: &["ServiceMonitor", "PodMonitor", "Probe", "ScrapeConfig"],
    rule: &RULE,
    consequence: "the operator ignores the object, and nothing is scraped",
    fields: &[
        ("spec.endpoints[].interval", DURATION),
        ("spec.endpoints[].scrapeTimeout", DURATION),
        ("spec.podMetricsEndpoints[].interval", DURATION),
        ("spec.podMetricsEndpoints[].scrapeTimeout", DURATION),
        ("spec.interval", DURATION),
        ("spec.scrapeInterval", DURATION),
        ("spec.scrapeTimeout", DURATION),
    ],
    across,
};

const RELABELLINGS: [&str; 4] = [
    "relabelings[]",
    "metricRelabelings[]",
    "targets.staticConfig.relabelingConfigs[]",
    "targets.ingress.relabelingConfigs[]",
];

/// The value that each field of a relabelling has when it is left out, in the order of their names.
const DEFAULTS: [&str; 6] = ["", "", "(.*)", "0", ";", "$1"];

fn across(spec: Cursor<'_>) {
    for scrape in spec.at("endpoints").items().chain(spec.at("podMetricsEndpoints").items()).chain([spec]) {
        let (timeout, interval) =
            (scrape.at("scrapeTimeout"), scrape.at("interval").text_or(scrape.at("scrapeInterval").text()));
        if promql::duration(timeout.text())
            .zip(promql::duration(interval))
            .is_some_and(|(one, other)| one > other && other > 0)
        {
            let problem = format!("the timeout {} is above the interval {interval}", timeout.shown());
            SPEC.refuse(timeout, problem, "shorten it, or scrape less often");
        }
        RELABELLINGS.iter().flat_map(|path| fields(scrape, path)).filter(|it| it.is_map()).for_each(relabelling);
    }
}

fn relabelling(entry: Cursor<'_>) {
    SPEC.judge(entry.at("regex"), pattern);
    let names = ["sourceLabels", "targetLabel", "regex", "modulus", "separator", "replacement"];
    relabelling_faults(entry, names, |field, problem, help| SPEC.refuse(field, problem, help));
}

/// The fields that the action of a relabelling needs or refuses. The operator and Prometheus spell their names differently.
pub fn relabelling_faults<'a>(entry: Cursor<'a>, names: [&'static str; 6], refuse: impl Fn(Cursor<'a>, String, &str)) {
    let [sources, target, regex, modulus, separator, replacement] = names;
    let action = entry.at("action").text_or("replace").to_lowercase();
    let (needed, refused): (&[_], &[_]) = match &*action {
        "replace" => (&[target], &[]),
        "hashmod" => (&[target, modulus], &[]),
        "lowercase" | "uppercase" => (&[target], &[replacement]),
        "keepequal" | "dropequal" => (&[target], &[regex, modulus, separator, replacement]),
        "labeldrop" | "labelkeep" => (&[], &[sources, target, modulus, separator, replacement]),
        _ => return,
    };
    for (name, default) in names.into_iter().zip(DEFAULTS) {
        let field = entry.at(name);
        let is_default =
            field.is_zero() || field.node().is_some_and(|node| !node.is_list() && node.spelling() == default);
        if is_default && needed.contains(&name) {
            let help =
                if entry.at("action").is_zero() { "set it, or an `action`: the default is replace" } else { "set it" };
            refuse(field, format!("the action {action} needs `{name}`"), help);
        } else if !is_default && refused.contains(&name) {
            refuse(field, format!("the action {action} takes no `{name}`"), "remove it, or choose another action");
        }
    }
}

fn pattern(text: &str) -> Checked {
    match go_regex::check(&format!("^(?s:{text})$")) {
        Err(go_regex::Error::Invalid(reason)) => {
            Err(BadValue::not(text, format_args!("a regular expression: {reason}"))
                .help("Go's have no look-around; any text is `.*`"))
        }
        _ => Ok(()),
    }
}
