//! What `kubectl create` admits, and client-side or server-side apply refuses.

use rustc_hash::FxHashSet;

use super::rules::APPLY_MODE;
use crate::checks::Cursor;
use crate::common::config::ApplyMode::{self, Client, Server};
use crate::common::model::{Applier, Fault, Gap, Help, Severity, Standing};
use crate::kubernetes::schema::builtin::Identity;
use crate::text::yaml::{Node, Value};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const ANNOTATIONS_LIMIT: usize = 256 * 1024;

/// Reports what only `modes` refuse: an error under one of them, and a warning if it may be one of them.
#[cold]
pub fn refused_by(at: Cursor<'_>, modes: &[ApplyMode], message: &str, help: impl Into<Help>) {
    let severity = match at.applier() {
        Applier::Unknown => Severity::Warning,
        Applier::Helm if modes.contains(&Server) => Severity::Warning,
        Applier::ClientSide if modes.contains(&Client) => Severity::Error,
        Applier::ServerSide if modes.contains(&Server) => Severity::Error,
        _ => return,
    };
    let refuser = match modes {
        [Client] => "client-side apply",
        [Server] => "server-side apply",
        _ => "apply",
    };
    let fault = Fault::new(&APPLY_MODE, format!("{message}, which {refuser} refuses")).severity(severity).help(help);
    at.report(if at.is_set() { fault } else { fault.on_key() });
}

pub fn check(root: Cursor<'_>) {
    let metadata = root.at("metadata");
    let annotations = metadata.at("annotations");
    let generate_name = metadata.at("generateName");
    let is_alternative = || root.applier() == Applier::Unknown && root.context().target.is_alternative();
    // Hooks are created, not applied. So may be a file that nothing is known to apply.
    if !generate_name.text().is_empty()
        && !is_alternative()
        && metadata.at("name").text().is_empty()
        && ["argocd.argoproj.io/hook", "helm.sh/hook"].iter().all(|hook| annotations.entry(hook).is_none())
    {
        let help = "set metadata.name, unless the object is only ever given to `kubectl create`";
        refused_by(generate_name, &[Client, Server], "the object has a generateName but no name", help);
    }
    for (field, is_written) in
        [("uid", !metadata.at("uid").text().is_empty()), ("managedFields", metadata.at("managedFields").len() > 0)]
    {
        if is_written && !is_dump(root) {
            let help = "remove it: it was copied from a live object, and the server sets its own";
            refused_by(metadata.at(field), &[Server], &format!("the new object has its own {field}"), help);
        }
    }
    if root.object().group() == "apps" {
        null_selector_labels(root.at("spec"));
    }
    if may_be_large(root) {
        last_applied_size(root, annotations);
    }
}

/// The output of `kubectl get`, which is kept as a record: nothing is known to apply it.
fn is_dump(root: Cursor<'_>) -> bool {
    let metadata = root.at("metadata");
    !root.context().target.standing.is_certain()
        && metadata.at("resourceVersion").is_set()
        && metadata.at("creationTimestamp").is_set()
}

fn null_selector_labels(spec: Cursor<'_>) {
    let selector = spec.at("selector");
    let labels = selector.at("matchLabels");
    if labels.len() > 0
        && labels.entries().all(|(_, value)| !value.is_set())
        && selector.at("matchExpressions").len() == 0
    {
        let message = "the selector is empty once its labels without a value are dropped";
        refused_by(selector, &[Client], message, "give the labels a value");
    }
}

/// Escapes make text at most six times as long, and only an alias can make more of it.
fn may_be_large(root: Cursor<'_>) -> bool {
    let text = root.object().document().text();
    text.len() > ANNOTATIONS_LIMIT / 7 || (text.contains('&') && text.contains('*'))
}

/// Client-side apply copies the object, as JSON, into one of its annotations.
fn last_applied_size(root: Cursor<'_>, annotations: Cursor<'_>) {
    let (mut others, mut previous) = (0, 0);
    for (key, value) in annotations.entries() {
        match key {
            LAST_APPLIED => previous = value.node().map_or(0, json_size),
            _ => others += key.len() + value.text().len(),
        }
    }
    // The copy ends in a line break, and has an `annotations` field in any case.
    let added = 1 + if annotations.is_set() { 0 } else { r#""annotations":{},"#.len() };
    let total = others + LAST_APPLIED.len() + json_size(root.object().root()) + added - previous;
    let options = annotations.entry("argocd.argoproj.io/sync-options").map_or("", Cursor::text);
    let is_exempt = options.contains("ServerSideApply=true") || options.contains("Replace=true");
    if others <= ANNOTATIONS_LIMIT && total > ANNOTATIONS_LIMIT && !is_exempt {
        // A large CRD is generated, and is meant for Helm or for server-side apply.
        if root.applier() == Applier::Unknown && root.object().kind() == "CustomResourceDefinition" {
            let reason = "how CRDs that are too large for client-side apply are applied";
            return root.unchecked(Gap::new(reason, "pass --apply-mode"));
        }
        if root.applier() == Applier::Unknown && root.context().target.standing == Standing::Published {
            let reason = "a chart with an object that helm can install, but that is too large for client-side apply";
            return root.unchecked(Gap::new(reason, "pass --apply-mode"));
        }
        let message = format!("the object takes {} KiB in its last-applied annotation, over 256", total.div_ceil(1024));
        let help = "apply it server-side (in Argo CD, the sync option ServerSideApply=true), or split it";
        refused_by(root.at("metadata").at("name"), &[Client], &message, help);
    }
}

/// The length of the JSON that Go writes.
fn json_size(node: Node<'_>) -> usize {
    let escape_size = |byte: u8| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 1,
        b'<' | b'>' | b'&' | 0..0x20 => 5,
        _ => 0,
    };
    let text_size = |text: &str| 2 + text.len() + text.bytes().map(escape_size).sum::<usize>();
    let punctuation = 1 + node.len().max(1);
    match node.value() {
        Value::Null | Value::Bool(true) => 4,
        Value::Bool(false) => 5,
        Value::Int(number) => {
            usize::from(number < 0) + 1 + number.unsigned_abs().checked_ilog10().unwrap_or(0) as usize
        }
        Value::Float(number) => number.to_string().len(),
        Value::Str(text) => text_size(text),
        Value::List => punctuation + node.items().map(json_size).sum::<usize>(),
        Value::Map => {
            punctuation + node.entries().map(|(key, value)| text_size(key) + 1 + json_size(value)).sum::<usize>()
        }
    }
}

/// Whether validation lets the items of a list repeat. In other lists a repeat is an `api/` error already.
fn validation_admits_repeats(list: Cursor<'_>, keys: &[&str]) -> bool {
    keys.first() == Some(&"containerPort")
        || matches!(
            list.name(),
            "env"
                | "imagePullSecrets"
                | "hostAliases"
                | "secrets"
                | "ownerReferences"
                | "finalizers"
                | "variables"
                | "conditions"
                | "x-kubernetes-validations"
        )
}

/// A `-` with nothing after it, in a list whose items need no field to be valid.
#[cold]
pub fn null_item(item: Cursor<'_>) {
    if matches!(item.name(), "imagePullSecrets" | "secrets") {
        refused_by(item, &[Server], &format!("an item of {} is empty", item.name()), "remove its `-`");
    }
}

pub fn repeated_items(list: Cursor<'_>, identity: Identity) {
    let keys = match identity {
        Identity::Position => return,
        Identity::Value => &[],
        Identity::Keys(keys) => keys,
    };
    if !validation_admits_repeats(list, keys) {
        return;
    }
    let mut seen = FxHashSet::with_capacity_and_hasher(list.len(), Default::default());
    for item in list.items() {
        let field = keys.first().map_or(item, |key| item.at(key));
        // The only second key in these lists is a port's protocol.
        let protocol = keys.get(1).map(|key| item.at(key).str().unwrap_or("TCP"));
        if field.is_set() && !seen.insert((field.str(), field.int(), protocol)) {
            let message = format!("{} is in {} twice", field.shown(), list.name());
            refused_by(if protocol.is_some() { item } else { field }, &[Server], &message, "remove one of the two");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::json_size;
    use crate::text::yaml::parse_str;

    #[test]
    fn sizes_are_those_of_go_json() {
        let document = parse_str("{a: [], b: {}, c: [1, -20, 0, 1.5, true, false, null], d: \"x\\n<é\"}").unwrap();
        let json = r#"{"a":[],"b":{},"c":[1,-20,0,1.5,true,false,null],"d":"x\n\u003cé"}"#;
        assert_eq!(json_size(document.root()), json.len());
    }
}
