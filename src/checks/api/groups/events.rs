//! events.k8s.io, which is stricter than the core group's Event.

use crate::checks::Cursor;
use crate::checks::api::formats::QUALIFIED_NAME;

pub fn event(root: Cursor<'_>) {
    root.at("eventTime").required();
    root.at("type").required().one_of(&["Normal", "Warning"]);
    root.at("reportingController").required().format(&QUALIFIED_NAME);
    root.at("reportingInstance").required().max_length(128);
    root.at("action").required().max_length(128);
    root.at("reason").required().max_length(128);
    root.at("note").optional().max_length(1024);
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
