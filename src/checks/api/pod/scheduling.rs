//! Where a pod may run: node selectors, affinity, tolerations and spreading.

use super::subject::Pod;
use crate::checks::api::formats::{DNS_LABEL, LABEL_KEY, LABEL_VALUE};
use crate::checks::api::seen::Seen;
use crate::checks::api::selector::{label_selector, node_selector, node_term};
use crate::checks::api::{CONFLICT, DUPLICATE, metadata};
use crate::checks::{Cursor, quoted};

pub const TAINT_EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];
const REQUIRED_TERMS: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED_TERMS: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn check(pod: Pod<'_>) {
    metadata::labels(pod.spec.at("nodeSelector"));
    tolerations(pod.spec.at("tolerations"));
    pod.spec.at("topologySpreadConstraints").optional().then(|constraints| spread(constraints, pod));
    let Some(affinity) = pod.spec.at("affinity").present() else { return };
    affinity.at("nodeAffinity").if_set().then(|nodes| {
        nodes.at(REQUIRED_TERMS).if_set().then(node_selector);
        preferences(nodes, |term| node_term(term.at("preference")));
    });
    for pods in [affinity.at("podAffinity"), affinity.at("podAntiAffinity")] {
        pods.at(REQUIRED_TERMS).optional().each(|term| pod_term(term, pod));
        preferences(pods, |term| pod_term(term.at("podAffinityTerm"), pod));
    }
}

fn preferences<'a>(affinity: Cursor<'a>, check: impl Fn(Cursor<'a>)) {
    for term in affinity.at(PREFERRED_TERMS).items() {
        term.at("weight").required().range(1..=100);
        check(term);
    }
}

fn pod_term<'a>(term: Cursor<'a>, pod: Pod<'a>) {
    term.at("topologyKey").required().format(&LABEL_KEY);
    label_selector(term.at("labelSelector"));
    label_selector(term.at("namespaceSelector"));
    term.at("namespaces").optional().each(|name| _ = name.required().format(&DNS_LABEL));
    if !term.since(31) {
        return;
    }
    let opposite = label_keys(term, "mismatchLabelKeys");
    if let Some(keys) = label_keys(term, "matchLabelKeys") {
        merged_keys_are_new(keys, term.at("labelSelector"), pod);
        let opposite = Seen::of(opposite.into_iter().flat_map(Cursor::items).map(Cursor::text));
        for key in keys.items().filter(|key| opposite.contains(key.text())) {
            let message = format!("{} is also in mismatchLabelKeys", key.shown());
            key.refuse(&CONFLICT, message, "keep it in one of the lists");
        }
    }
}

/// Checks a list of the pod's own label keys, and returns it if it applies.
fn label_keys<'a>(term: Cursor<'a>, field: &'static str) -> Option<Cursor<'a>> {
    let keys = term.at(field).optional().forbidden_if(!term.at("labelSelector").is_set(), "without a labelSelector");
    keys.each(|key| _ = key.required().format(&LABEL_KEY));
    keys.passed()
}

fn selector_keys<'a>(selector: Cursor<'a>) -> impl Iterator<Item = &'a str> {
    let expressions = selector.at("matchExpressions").items().map(|expression| expression.at("key").text());
    selector.at("matchLabels").entries().map(|(key, _)| key).chain(expressions)
}

/// The server adds a Pod's value for each key to the selector, and then no such key may be in it twice.
fn merged_keys_are_new<'a>(keys: Cursor<'a>, selector: Cursor<'a>, pod: Pod<'a>) {
    let labels = Seen::of(pod.metadata.at("labels").entries().map(|(key, _)| key));
    let merged = keys.items().map(Cursor::text).filter(|key| pod.is_instance() && labels.contains(key));
    let mut once = Seen::new();
    let twice = Seen::of(selector_keys(selector).chain(merged).filter(|key| !once.insert(*key)));
    keys_are_not_in(keys, &twice);
}

fn keys_are_not_in<'a>(keys: Cursor<'a>, selected: &Seen<&'a str>) {
    for key in keys.items().filter(|key| selected.contains(key.text())) {
        key.refuse(&CONFLICT, format!("the selector already constrains {}", key.shown()), "name the key only once");
    }
}

fn spread<'a>(constraints: Cursor<'a>, pod: Pod<'a>) {
    let mut seen = Seen::new();
    for constraint in constraints.items() {
        let (key, action) = (constraint.at("topologyKey"), constraint.at("whenUnsatisfiable"));
        constraint.at("maxSkew").required().at_least(1);
        action.required().one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        if key.required().passed().is_some() && !seen.insert((key.text(), action.text())) {
            let message = format!("two constraints spread over {} in the same way", quoted(key.text()));
            key.refuse(&DUPLICATE, message, "keep one for each topologyKey and whenUnsatisfiable");
        }
        let min_domains = constraint.at("minDomains").if_set().at_least(1);
        min_domains.forbidden_if(action.text() == "ScheduleAnyway", "with ScheduleAnyway");
        for field in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
            constraint.at(field).if_set().one_of(&["Honor", "Ignore"]);
        }
        let selector = constraint.at("labelSelector");
        label_selector(selector);
        match label_keys(constraint, "matchLabelKeys") {
            Some(keys) if keys.since(34) => merged_keys_are_new(keys, selector, pod),
            Some(keys) => keys_are_not_in(keys, &Seen::of(selector_keys(selector))),
            None => {}
        }
    }
}

/// A taint of a node or of a device.
pub fn taint(taint: Cursor<'_>, effects: &[&str]) {
    taint.at("key").required().format(&LABEL_KEY);
    taint.at("value").optional().format(&LABEL_VALUE);
    taint.at("effect").required().one_of(effects);
}

pub fn tolerations(tolerations: Cursor<'_>) {
    for toleration in tolerations.items() {
        let (key, operator, effect) = (toleration.at("key"), toleration.at("operator"), toleration.at("effect"));
        key.optional().format(&LABEL_KEY);
        operator.optional().one_of(&["Equal", "Exists"]);
        match operator.text_or("Equal") {
            "Exists" => toleration.at("value").optional().forbidden("when the operator is Exists"),
            "Equal" if key.is_zero() => {
                let help = "name a key, or set operator: Exists to tolerate every taint";
                operator.refuse(&CONFLICT, "a toleration without a key needs the operator Exists", help);
            }
            _ => _ = toleration.at("value").optional().format(&LABEL_VALUE),
        }
        if toleration.at("tolerationSeconds").is_set() && effect.text() != "NoExecute" {
            let help = "set effect: NoExecute, or remove tolerationSeconds";
            effect.refuse(&CONFLICT, "tolerationSeconds applies only to the effect NoExecute", help);
        } else {
            effect.optional().one_of(TAINT_EFFECTS);
        }
    }
}
