//! Which requests a webhook or a policy applies to.

use crate::checks::api::CONFLICT;
use crate::checks::api::formats::{PATH_SEGMENT, QUALIFIED_NAME};
use crate::checks::api::groups::cel::{Declared, expression};
use crate::checks::api::groups::choices::{has_wildcard, wildcard_or_items};
use crate::checks::api::seen::Seen;
use crate::checks::api::selector::label_selector;
use crate::checks::{Cursor, quoted};
use crate::kubernetes::schema::cel::Kind;

pub fn selectors(matcher: Cursor<'_>) {
    matcher.at("matchPolicy").if_set().one_of(&["Equivalent", "Exact"]);
    label_selector(matcher.at("namespaceSelector"));
    label_selector(matcher.at("objectSelector"));
}

/// The `matchConstraints` of a policy, or the `matchResources` of its binding.
pub fn resources(matcher: Cursor<'_>) {
    selectors(matcher);
    for named_rule in matcher.at("resourceRules").items().chain(matcher.at("excludeResourceRules").items()) {
        rule(named_rule);
        let mut seen = Seen::new();
        for name in named_rule.at("resourceNames").items() {
            name.optional().format(&PATH_SEGMENT).unique(&mut seen);
        }
    }
}

pub fn rule(rule: Cursor<'_>) {
    for field in ["operations", "apiGroups", "apiVersions", "resources"] {
        rule.at(field).required();
    }
    for operation in wildcard_or_items(rule.at("operations")) {
        operation.required().one_of(&["CREATE", "UPDATE", "DELETE", "CONNECT", "*"]);
    }
    _ = wildcard_or_items(rule.at("apiGroups"));
    for version in wildcard_or_items(rule.at("apiVersions")) {
        version.required();
    }
    overlaps(rule.at("resources"));
    rule.at("scope").if_set().one_of(&["Cluster", "Namespaced", "*"]);
}

/// The server refuses a resource that a wildcard covers, but finds only some: a subresource after
/// its wildcard, and beside `*` only the last plain resource.
fn overlaps(resources: Cursor<'_>) {
    let covered = |resource: Cursor<'_>, wildcard: &str| {
        let message = format!("{} is covered by {}", resource.shown(), quoted(wildcard));
        resource.refuse(&CONFLICT, message, "remove one of the two");
    };
    let everything = resources.items().position(|resource| resource.text() == "*/*");
    let (mut whole_resources, mut whole_subresources, mut last_plain) = (Seen::new(), Seen::new(), None);
    for (position, item) in resources.items().enumerate() {
        let Some(item) = item.required().passed() else { continue };
        match item.text().split_once('/') {
            _ if everything.is_some_and(|wildcard| wildcard != position) => covered(item, "*/*"),
            None => last_plain = Some(item),
            Some((resource, _)) if whole_resources.contains(resource) => covered(item, &format!("{resource}/*")),
            Some((_, part)) if whole_subresources.contains(part) => covered(item, &format!("*/{part}")),
            Some((resource, "*")) => _ = whole_resources.insert(resource),
            Some(("*", part)) => _ = whole_subresources.insert(part),
            Some(_) => {}
        }
    }
    if let Some(resource) = last_plain.filter(|resource| resource.text() != "*" && has_wildcard(resources)) {
        covered(resource, "*");
    }
}

/// The `matchConditions` of a webhook, or of a policy's `spec`.
pub fn conditions(owner: Cursor<'_>) {
    let scope = Declared { has_params: owner.at("paramKind").is_set(), has_authorizer: true, variables: &[] };
    let mut names = Seen::new();
    owner.at("matchConditions").if_set().max_items(64).each(|condition| {
        condition.at("name").required().format(&QUALIFIED_NAME).unique(&mut names);
        expression(condition.at("expression"), scope, &[Kind::Bool]);
    });
}
