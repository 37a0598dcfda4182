//! Variables and templates that survived rendering.

mod container;
mod judge;
mod owners;
mod rules;
mod scan;

pub use rules::{CUSTOM, MISSING_VALUE, RULES};

use super::Cursor;
use crate::kubernetes::workload::written_text;
use crate::text::syntax::go::decode_base64_text;
use crate::text::yaml::Node;
use container::{Container, Spot, Zone, runs_shell};
use judge::{Judge, MayDefine};

/// Reports every placeholder but those that an `envFrom` source may define, and mutes their fields.
pub fn check(root: Cursor<'_>) {
    let object = root.object();
    let has_patterns = !root.context().settings.placeholders.patterns.is_empty();
    if has_patterns || object.kind() == "Secret" || written_text(object).is_none_or(scan::may_hold_any) {
        walk(&judge::Judge::new(root, None));
    }
}

/// Reports what [`check`] left open, now that the sources are known.
pub fn check_with_sources(root: Cursor<'_>, may_define: MayDefine<'_>) {
    walk(&judge::Judge::new(root, Some(may_define)));
}

/// Visits every string of an object, knowing who reads it.
fn walk(judge: &Judge<'_, '_>) {
    visit(judge, Spot { node: judge.root.object().root(), zone: Zone::Field, container: None });
}

fn visit<'a>(judge: &Judge<'a, '_>, spot: Spot<'_, 'a>) {
    if let Some(text) = spot.node.as_str() {
        return judge.string(spot, text);
    }
    spot.node.items().for_each(|node| visit(judge, Spot { node, ..spot }));

    let own = if spot.zone == Zone::Field { Container::of(spot.node, spot.container.is_some()) } else { None };
    let container = own.as_ref().or(spot.container);
    for (key, node) in spot.node.entries() {
        // Schemas describe placeholders, and kubectl's copy of the object repeats them.
        if matches!(key, "openAPIV3Schema" | "kubectl.kubernetes.io/last-applied-configuration" | "managedFields") {
            continue;
        }
        let child = Spot { node, container, ..spot };
        judge.string(child, key);
        match key {
            _ if spot.zone != Zone::Field => visit(judge, child),
            "env" if node.is_list() => visit_env(judge, child),
            "data" if judge.kind == "Secret" => visit_encoded(judge, Spot { zone: Zone::Data, ..child }),
            _ => visit(judge, Spot { zone: zone_of(judge.kind, spot.node, key), ..child }),
        }
    }
}

fn zone_of(kind: &str, parent: Node<'_>, key: &str) -> Zone {
    match key {
        _ if owners::is_rendered_later(kind, key) => Zone::Later,
        "command" | "args" => Zone::Expanded { visible: usize::MAX, is_script: runs_shell(parent) },
        "subPathExpr" | "env" => Zone::Expanded { visible: usize::MAX, is_script: false },
        "script" => Zone::Expanded { visible: usize::MAX, is_script: true },
        "data" | "stringData" | "binaryData" => Zone::Data,
        "annotations" | "parameters" | "volumeAttributes" | "options" | "description" | "message" | "expression"
        | "messageExpression" | "valueExpression" => Zone::FreeText,
        _ => Zone::Field,
    }
}

fn visit_env<'a>(judge: &Judge<'a, '_>, env: Spot<'_, 'a>) {
    for (visible, entry) in env.node.items().enumerate() {
        for (key, node) in entry.entries() {
            let zone = if key == "value" { Zone::Expanded { visible, is_script: false } } else { Zone::Field };
            visit(judge, Spot { node, zone, ..env });
        }
    }
}

fn visit_encoded<'a>(judge: &Judge<'a, '_>, data: Spot<'_, 'a>) {
    for (key, node) in data.node.entries() {
        judge.string(Spot { node, ..data }, key);
        if let Some(text) = node.as_str() {
            judge.string(Spot { node, ..data }, decode_base64_text(text).as_deref().unwrap_or(text));
        }
    }
}
