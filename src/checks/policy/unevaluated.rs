//! Policies in languages that kubevet does not run. They are counted, since they may deny what it passes.

use crate::checks::{Cursor, links};
use crate::common::model::{Gap, Lack, Object};

/// The API group, the kinds, a path that shows that it validates, and its name in a report.
const FOREIGN: &[(&str, &[&str], &str, &str)] = &[
    ("kyverno.io", &["ClusterPolicy", "Policy"], "spec.rules[].verifyImages", "a rule of Kyverno that verifies images"),
    (
        "policies.kyverno.io",
        &["ImageValidatingPolicy", "NamespacedImageValidatingPolicy"],
        "spec",
        "an image policy of Kyverno",
    ),
    ("policies.kubewarden.io", &["AdmissionPolicy", "ClusterAdmissionPolicy"], "spec", "a policy of Kubewarden"),
];

pub fn gap_of(object: &Object) -> Option<Gap> {
    let (.., name) = FOREIGN.iter().find(|(group, kinds, path, _)| {
        *group == object.group() && kinds.contains(&object.kind()) && !links::follow(object.root(), path).is_empty()
    })?;
    Some(
        Gap::new(format!("{name} was not evaluated"), "pipe `kubevet render` into that engine's own test tool")
            .of(Lack::Policy),
    )
}

pub fn count_unevaluated(root: Cursor<'_>) {
    if let Some(gap) = gap_of(root.object()) {
        root.unchecked(gap);
    }
}
