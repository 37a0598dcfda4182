//! The API server stores any words in a role. A wrong one grants nothing.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::checks::{Cursor, quoted};
use crate::common::model::{Fault, Rule, Severity};
use crate::common::model::{Help, Suggestion};
use crate::kubernetes::schema::builtin::{self, is_builtin_group};
use crate::text::syntax::suggest::nearest;
use crate::text::yaml::Node;

macro_rules! example {
    ($group:literal) => {
        concat!(
            "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: election\nrules:\n",
            "  - apiGroups: [",
            $group,
            "]\n    resources: [leases]\n    verbs: [get, create, update]\n"
        )
    };
}

pub static RULE: Rule = Rule {
    id: "value/rbac",
    severity: Severity::Warning,
    summary: "A role names a resource or a verb that Kubernetes does not have.",
    explanation: "The API server stores the rule, but the rule grants nothing. Write the resource in the plural and \
        in lower case, under its own API group. For example, `ingresses` are in `networking.k8s.io`. A resource that \
        another rule of the role grants is not reported, and custom resources are not checked.",
    failing: example!("\"\""),
    passing: example!("coordination.k8s.io"),
};

const VERBS: &[&str] = &["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];

/// Kubernetes and OpenShift ask the authorizer for these, which are no requests.
const OTHER_VERBS: &[&str] =
    &["*", "use", "bind", "escalate", "impersonate", "approve", "sign", "attest", "proxy", "admin"];

/// The groups that serve each resource.
static GROUPS: LazyLock<FxHashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let mut groups = FxHashMap::<_, Vec<_>>::default();
    for kind in builtin::kinds() {
        let of_resource = groups.entry(kind.plural).or_default();
        if !of_resource.contains(&kind.group()) {
            of_resource.push(kind.group());
        }
    }
    groups
});

pub fn check(root: Cursor<'_>) {
    let Some(rules) = root.at("rules").node() else { return };
    for rule in rules.items() {
        let mut groups = rule.items_at("apiGroups").map(Node::spelling).peekable();
        if groups.peek().is_none() || !groups.all(|group| is_own(group.split('/').next().unwrap_or(group))) {
            continue;
        }
        // One finding says what is wrong with a rule's groups.
        if let Some((field, fault)) =
            rule.items_at("resources").find_map(|it| Some((it, resource(rules, rule, it.as_str()?)?)))
        {
            root.to(field).report(fault);
        }
        for field in rule.items_at("verbs") {
            verb(rule, field.spelling()).into_iter().for_each(|fault| root.to(field).report(fault));
        }
    }
}

fn is_own(group: &str) -> bool {
    is_builtin_group(group) && !group.contains(['*', '$'])
}

fn lists(rule: Node<'_>, field: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
    rule.items_at(field).map(Node::spelling).any(|it| it == "*" || is_wanted(it))
}

fn resource(rules: Node<'_>, rule: Node<'_>, written: &str) -> Option<Fault> {
    let (name, part) = written.split_at(written.find('/').unwrap_or(written.len()));
    let is_granted = |plural: &str, by: Node<'_>| {
        lists(by, "apiGroups", |group| GROUPS[plural].contains(&group))
            && lists(by, "resources", |it| it.strip_suffix(part) == Some(plural))
    };
    if let Some(groups) = GROUPS.get(name) {
        if is_granted(name, rule) || rules.items().any(|other| is_granted(name, other)) {
            return None;
        }
        let listed: Vec<_> = rule.items_at("apiGroups").map(|group| quoted(group.spelling())).take(5).collect();
        let message = format!("the API group {} has no {name}", listed.join(" or "));
        return Some(
            Fault::new(&RULE, message).help(format!("they are in {}, so this grants nothing", quoted(groups[0]))),
        );
    }
    let in_groups = GROUPS.iter().filter(|(_, groups)| lists(rule, "apiGroups", |group| groups.contains(&group)));
    let meant = nearest(name, in_groups.map(|(plural, _)| *plural))?;
    let fault = Fault::new(&RULE, format!("there is no resource {}", quoted(name)));
    (!rules.items().any(|other| is_granted(meant, other))).then(|| fault.help(Suggestion::set_value(meant)))
}

fn verb(rule: Node<'_>, written: &str) -> Option<Fault> {
    // Features add verbs such as `impersonate-on:…` and `unsafe-delete-…`.
    if VERBS.contains(&written) || OTHER_VERBS.contains(&written) || written.contains([':', '-', '$']) {
        return None;
    }
    let meant = match &*written.to_lowercase() {
        "post" | "exec" => Some("create"),
        "put" | "edit" | "write" => Some("update"),
        "read" | "view" | "describe" | "logs" => Some("get"),
        _ => nearest(written, VERBS.iter().copied()),
    };
    let is_built_in = lists(rule, "resources", |it| GROUPS.contains_key(it.split('/').next().unwrap_or(it)));
    if !is_built_in || lists(rule, "verbs", |it| Some(it) == meant) {
        return None;
    }
    let help = Help::either(meant.map(Suggestion::set_value), format!("the verbs are {}", VERBS.join(", ")));
    Some(Fault::new(&RULE, format!("no request has the verb {}", quoted(written))).help(help))
}
