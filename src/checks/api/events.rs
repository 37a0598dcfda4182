//! Events, of the core group and of events.k8s.io.

use super::CONFLICT;
use super::formats::QUALIFIED_NAME;
use crate::checks::Cursor;

pub fn core_event(root: Cursor<'_>) {
    let is_timed = root.at("eventTime").is_set();
    let subject = root.at("involvedObject").at("namespace");
    let is_in_place = match (root.object().namespace(), subject.text()) {
        // Its namespace is chosen when it is applied.
        ("", _) | ("default", "") => true,
        (own, "") => is_timed && own == "kube-system",
        (own, other) => is_timed || own == other,
    };
    if !is_in_place {
        let help = "put the Event in its object's namespace, or in default if that has none";
        subject.refuse(&CONFLICT, "the Event is in another namespace than its object", help);
    }
    if is_timed {
        timed_event(root, "reportingComponent", "message");
    }
}

/// events.k8s.io is stricter than the core group.
pub fn event(root: Cursor<'_>) {
    root.at("eventTime").required();
    root.at("type").required().one_of(&["Normal", "Warning"]);
    timed_event(root, "reportingController", "note");
    // Only these namespaces take events about objects that have none.
    if !matches!(root.object().namespace(), "" | "default" | "kube-system") {
        root.at("regarding").at("namespace").required();
    }
    root.at("series").if_set().then(|series| {
        series.at("count").required().at_least(2);
        series.at("lastObservedTime").required();
    });
    let source = root.at("deprecatedSource");
    let old_fields = ["deprecatedCount", "deprecatedFirstTimestamp", "deprecatedLastTimestamp"].map(|old| root.at(old));
    for old in old_fields.into_iter().chain([source.at("component"), source.at("host")]) {
        old.optional().forbidden("on a new Event");
    }
}

/// What an Event with an `eventTime` needs. The groups have different names for two of the fields.
fn timed_event(root: Cursor<'_>, reporter: &'static str, text: &'static str) {
    root.at(reporter).required().format(&QUALIFIED_NAME);
    for field in ["reportingInstance", "action", "reason"] {
        root.at(field).required().max_length(128);
    }
    root.at(text).optional().max_length(1024);
}
