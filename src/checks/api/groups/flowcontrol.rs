//! flowcontrol.apiserver.k8s.io.

use super::choices::{tagged, wildcard_or_items};
use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_LABEL, DNS_SUBDOMAIN, Format};
use crate::checks::api::{CONFLICT, INVALID};
use crate::text::syntax::names::shape;

const VERBS: &[&str] = &["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "proxy"];

static URL_PATTERN: Format = Format {
    rule: &INVALID,
    what: "a valid URL pattern",
    help: "write a path such as /healthz or /healthz/*",
    check: |path| {
        shape(path.starts_with('/'), "it does not start with '/'")?;
        shape(!path.contains(' ') && !path.contains("//"), "it has a space or '//'")?;
        shape(!path.strip_suffix("/*").unwrap_or(path).contains('*'), "'*' may only be its last segment")
    },
};

pub fn flow_schema(root: Cursor<'_>) {
    let spec = root.at("spec");
    let first = if root.object().name() == "exempt" { 1 } else { 2 };
    spec.at("matchingPrecedence").optional().range(first..=10_000);
    spec.at("priorityLevelConfiguration").at("name").required().format(&DNS_SUBDOMAIN);
    if let Some(method) = spec.at("distinguisherMethod").present() {
        method.at("type").required().one_of(&["ByUser", "ByNamespace"]);
    }
    for rule in spec.at("rules").items() {
        rule.at("subjects").required().each(subject);
        rule.needs_one_of(&["resourceRules", "nonResourceRules"]);
        rule.at("resourceRules").items().for_each(resource_rule);
        for url_rule in rule.at("nonResourceRules").items() {
            verbs(url_rule.at("verbs"));
            for url in required_items(url_rule.at("nonResourceURLs")) {
                url.required().format(&URL_PATTERN);
            }
        }
    }
}

fn required_items(list: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    list.required();
    wildcard_or_items(list)
}

fn verbs(verbs: Cursor<'_>) {
    for verb in required_items(verbs) {
        verb.required().one_of(VERBS);
    }
}

fn subject(subject: Cursor<'_>) {
    let kinds = [("User", "user"), ("Group", "group"), ("ServiceAccount", "serviceAccount")];
    let Some(member) = tagged(subject, "kind", &kinds) else { return };
    let name = member.at("name").required();
    if subject.at("kind").text() == "ServiceAccount" {
        name.when(member.at("name").text() != "*").format(&DNS_SUBDOMAIN);
        member.at("namespace").required().format(&DNS_LABEL);
    }
}

fn resource_rule(rule: Cursor<'_>) {
    verbs(rule.at("verbs"));
    _ = required_items(rule.at("apiGroups"));
    _ = required_items(rule.at("resources"));
    let namespaces = rule.at("namespaces");
    if namespaces.is_zero() && !rule.at("clusterScope").is_true() {
        rule.lacks_one_of(&["namespaces", "clusterScope"]);
    }
    for namespace in wildcard_or_items(namespaces) {
        namespace.required().format(&DNS_LABEL);
    }
}

pub fn priority_level(root: Cursor<'_>) {
    let spec = root.at("spec");
    let is_exempt = root.object().name() == "exempt";
    let goes_with_name = |kind: Cursor<'_>| (kind.text() == "Exempt") == is_exempt;
    let help = "use Limited for every other level";
    let kind = spec.at("type").required().one_of(&["Limited", "Exempt"]);
    match kind.must(goes_with_name, "must be Exempt for the level named exempt, and only there", help).passed() {
        Some(_) if is_exempt => {
            spec.at("limited").if_set().forbidden("when type is Exempt");
            shares(spec.at("exempt"), 0);
        }
        Some(_) => {
            spec.at("exempt").if_set().forbidden("when type is Limited");
            spec.at("limited").required().then(limited);
        }
        None => {}
    }
}

fn shares(level: Cursor<'_>, least: i64) {
    level.at("nominalConcurrencyShares").if_set().at_least(least);
    level.at("lendablePercent").if_set().range(0..=100);
}

fn limited(level: Cursor<'_>) {
    // In v1beta3 zero stands for the default.
    let allows_zero = level.since(30) || level.object().api_version().ends_with("v1beta3");
    shares(level, i64::from(!allows_zero));
    level.at("borrowingLimitPercent").if_set().at_least(0);
    let response = level.at("limitResponse");
    match response.at("type").required().one_of(&["Queue", "Reject"]).passed().map(Cursor::text) {
        Some("Queue") => response.at("queuing").required().then(queuing),
        Some(_) => response.at("queuing").if_set().forbidden("when type is Reject"),
        None => {}
    }
}

fn queuing(queuing: Cursor<'_>) {
    const MOST_QUEUES: i64 = 10_000_000;
    const HASH_BITS: f64 = 60.0;
    let (queues, hand) = (queuing.at("queues"), queuing.at("handSize"));
    queuing.at("queueLengthLimit").optional().at_least(1);
    queues.optional().range(1..=MOST_QUEUES);
    hand.optional().at_least(1);
    let or_default = |field: Cursor<'_>, default| field.int().filter(|value| *value != 0).unwrap_or(default);
    let (count, size) = (or_default(queues, 64), or_default(hand, 8));
    if !(1..=MOST_QUEUES).contains(&count) {
        return;
    }
    if size > count {
        hand.refuse(&CONFLICT, format!("a hand of {size} is more than the {count} queues"), "lower handSize");
    } else if (count as f64).log2() * size as f64 > HASH_BITS {
        let message = format!("dealing {size} of {count} queues takes more than the {HASH_BITS} bits of a flow's hash");
        hand.refuse(&CONFLICT, message, "lower handSize or queues");
    }
}
