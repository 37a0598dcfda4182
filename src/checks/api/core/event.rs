//! Events of the core group.

use crate::checks::Cursor;
use crate::checks::api::CONFLICT;
use crate::checks::api::formats::QUALIFIED_NAME;

pub fn check(root: Cursor<'_>) {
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
        root.at("reportingComponent").required().format(&QUALIFIED_NAME);
        for field in ["reportingInstance", "action", "reason"] {
            root.at(field).required().max_length(128);
        }
        root.at("message").optional().max_length(1024);
    }
}
