//! What a change lets a program do that it could not do before: by RBAC, or on its node.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::model::Object;
use crate::common::show::text::some_of;
use crate::text::yaml::Node;

/// Whether the objects of an API group judge or change other objects on admission.
pub fn is_policy(group: &str) -> bool {
    ["admissionregistration.k8s.io", "kyverno.io", "gatekeeper.sh", "kubewarden.io"]
        .iter()
        .any(|it| group.ends_with(it))
}

/// A role with more combinations than this is flagged without a comparison.
const MAX_RIGHTS: usize = 20_000;

/// A verb, an API group, a resource or a URL, and a name or `*`.
type Right<'a> = [&'a str; 4];

/// The rights that a role or a binding gains, in words. Of a new role, only those that lead to more rights.
pub fn wider_access(before: Option<&Object>, after: &Object) -> Option<String> {
    if after.group() != "rbac.authorization.k8s.io" {
        return None;
    }
    if let Some(role) = after.root().get("roleRef") {
        let same_role = before.filter(|before| before.root().dig(&["roleRef", "name"]) == role.get("name"));
        let earlier = same_role.map(subjects).unwrap_or_default();
        let new: Vec<_> = subjects(after).difference(&earlier).cloned().collect();
        let (kind, name) = (role.str_at("kind"), role.str_at("name"));
        let text = format!("grants the {kind} {name} to {}", some_of(new.iter().map(String::as_str)));
        return (!new.is_empty()).then_some(text);
    }
    let earlier = before.map(rights).unwrap_or_default();
    let mut new = rights(after);
    if new.len() > MAX_RIGHTS {
        return Some("has too many rights to compare, and may allow more".into());
    }
    new.retain(|right| !is_covered(right, &earlier) && (before.is_some() || is_powerful(right)));
    let mut by_resource = BTreeMap::<_, BTreeSet<_>>::new();
    for [verb, _, resource, _] in new {
        by_resource.entry(resource).or_default().insert(verb);
    }
    let mut by_verbs = BTreeMap::<_, Vec<_>>::new();
    for (resource, verbs) in by_resource {
        by_verbs.entry(Vec::from_iter(verbs).join("/")).or_default().push(resource);
    }
    let texts: Vec<_> =
        by_verbs.into_iter().map(|(verbs, all)| format!("{verbs} on {}", some_of(all.into_iter()))).collect();
    (!texts.is_empty()).then(|| format!("allows {}", texts.join("; ")))
}

fn subjects(binding: &Object) -> BTreeSet<String> {
    let describe = |subject: Node<'_>| match subject.str_at("namespace") {
        "" => format!("{} {}", subject.str_at("kind"), subject.str_at("name")),
        namespace => format!("{} {namespace}/{}", subject.str_at("kind"), subject.str_at("name")),
    };
    binding.root().items_at("subjects").map(describe).collect()
}

fn rights(role: &Object) -> BTreeSet<Right<'_>> {
    let mut all = BTreeSet::new();
    for rule in role.root().items_at("rules") {
        let listed = |key| Vec::from_iter(rule.items_at(key).map(Node::spelling));
        let or_any = |key| Some(listed(key)).filter(|all| !all.is_empty()).unwrap_or(vec!["*"]);
        let (groups, names) = (or_any("apiGroups"), or_any("resourceNames"));
        let resources = [listed("resources"), listed("nonResourceURLs")].concat();
        for verb in listed("verbs") {
            for group in &groups {
                for resource in &resources {
                    all.extend(names.iter().map(|name| [verb, group, resource, name]));
                    if all.len() > MAX_RIGHTS {
                        return all;
                    }
                }
            }
        }
    }
    all
}

/// Whether one of `rights` is the same, or has `*` in place of some parts.
fn is_covered(right: &Right<'_>, rights: &BTreeSet<Right<'_>>) -> bool {
    (0..16).any(|stars: usize| {
        rights.contains(&std::array::from_fn(|part| if stars >> part & 1 == 1 { "*" } else { right[part] }))
    })
}

fn is_powerful([verb, _, resource, _]: &Right<'_>) -> bool {
    matches!(*verb, "*" | "escalate" | "bind" | "impersonate")
        || matches!(*resource, "*" | "secrets" | "pods/exec" | "nodes/proxy" | "serviceaccounts/token")
}

/// The privileges that an object gains, in words. The values of a release count, since its chart may not be at hand.
pub fn new_privileges(before: Option<&Object>, after: &Object) -> Option<String> {
    let earlier = before.map(privileges).unwrap_or_default();
    let mut new: Vec<_> = privileges(after).difference(&earlier).cloned().collect();
    let level = |object: &Object| {
        let level = object.root().dig(&["metadata", "labels", "pod-security.kubernetes.io/enforce"])?.spelling();
        ["privileged", "baseline", "restricted"].into_iter().enumerate().find(|(_, name)| *name == level)
    };
    match (before.and_then(level), level(after)) {
        (Some((was, _)), Some((is, name))) if is < was => new.push(format!("the Pod Security level {name}")),
        (None, Some((0, name))) => new.push(format!("the Pod Security level {name}")),
        (Some((1.., _)), None) => new.push("no Pod Security level".into()),
        _ => {}
    }
    (!new.is_empty()).then(|| format!("gets {}", some_of(new.iter().map(String::as_str))))
}

fn privileges(object: &Object) -> BTreeSet<String> {
    fn gather(node: Node<'_>, container: &str, found: &mut BTreeSet<String>) {
        let container = if node.get("image").is_some() { node.str_at("name") } else { container };
        for (key, value) in node.entries() {
            let privileges = match key {
                "privileged" | "allowPrivilegeEscalation" | "hostNetwork" | "hostPID" | "hostIPC" | "hostProcess"
                    if value.as_bool() == Some(true) =>
                {
                    vec![key.into()]
                }
                "runAsNonRoot" | "readOnlyRootFilesystem" if value.as_bool() == Some(false) => {
                    vec![format!("{key}: false")]
                }
                "runAsUser" if value.as_int() == Some(0) => vec!["the user root".into()],
                "procMount" if value.spelling() == "Unmasked" => vec!["an unmasked /proc".into()],
                "seccompProfile" | "appArmorProfile" if value.str_at("type") == "Unconfined" => {
                    vec![format!("an unconfined {key}")]
                }
                "hostPath" if value.is_map() => vec![format!("the host's {}", value.str_at("path"))],
                "hostPath" if value.spelling().starts_with('/') => vec![format!("the host's {}", value.spelling())],
                "hostPort" if value.as_int() > Some(0) => vec![format!("the host's port {}", value.spelling())],
                "capabilities" => value.items_at("add").map(|it| format!("the capability {}", it.spelling())).collect(),
                _ => Vec::new(),
            };
            let place = |text| if container.is_empty() { text } else { format!("{text} in {container}") };
            found.extend(privileges.into_iter().map(place));
            gather(value, container, found);
        }
        node.items().for_each(|item| gather(item, container, found));
    }
    let mut found = BTreeSet::new();
    // A policy or a schema names privileges, and has none.
    if !is_policy(object.group()) && object.defined_kind().is_none() {
        object.root().get("spec").inspect(|spec| gather(*spec, "", &mut found));
    }
    found
}
