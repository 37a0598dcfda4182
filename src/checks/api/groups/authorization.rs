//! authorization.k8s.io: questions to the server, which it answers and does not store.

use crate::checks::Cursor;
use crate::checks::api::formats::LABEL_KEY;
use crate::checks::api::selector::{OPERATORS, label_values, operator_and_values};

pub fn access_review(root: Cursor<'_>) {
    let (spec, kind) = (root.at("spec"), root.object().kind());
    let is_local = kind == "LocalSubjectAccessReview";
    for (field, value) in root.at("metadata").entries() {
        // The server clears the namespace of the other two.
        let is_allowed = field == "namespace" || (value.is_map() && value.len() == 0);
        value.optional().forbidden_if(!is_allowed, "on a review");
    }
    spec.exactly_one_of(&["resourceAttributes", "nonResourceAttributes"]);
    spec.at("nonResourceAttributes").if_set().forbidden_if(is_local, "on a LocalSubjectAccessReview");
    if kind != "SelfSubjectAccessReview" {
        spec.needs_one_of(&["user", "groups"]);
    }
    if root.since(32) {
        let attributes = spec.at("resourceAttributes");
        for requirement in requirements(attributes.at("fieldSelector")) {
            requirement.at("key").required();
        }
        for requirement in requirements(attributes.at("labelSelector")) {
            requirement.at("key").required().format(&LABEL_KEY);
            label_values(requirement.at("values"));
        }
    }
}

/// Checks what field and label selectors have in common, and returns their requirements.
fn requirements(selector: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    let (raw, list) = (selector.at("rawSelector"), selector.at("requirements"));
    raw.optional().forbidden_if(!list.is_zero(), "together with requirements");
    if selector.is_set() {
        selector.needs_one_of(&["rawSelector", "requirements"]);
    }
    // Unknown operators are admitted, for the sake of newer clients.
    for requirement in list.items().filter(|requirement| OPERATORS.contains(&requirement.at("operator").text())) {
        operator_and_values(requirement, OPERATORS);
    }
    list.items()
}
