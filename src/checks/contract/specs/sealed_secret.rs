//! A SealedSecret can be opened only under the name and in the namespace that it was sealed for.

use super::super::spec::Spec;
use crate::checks::Cursor;
use crate::common::model::{Rule, Severity};

macro_rules! example {
    ($name:literal) => {
        concat!(
            "apiVersion: bitnami.com/v1alpha1\nkind: SealedSecret\nmetadata: {name: ",
            $name,
            "}\nspec:\n  encryptedData: {token: AgBy3i4O}\n  template:\n    metadata: {name: login}\n"
        )
    };
}

pub static RULE: Rule = Rule {
    id: "contract/sealed-secrets",
    severity: Severity::Warning,
    summary: "A SealedSecret has another name or namespace than the one that it was sealed for.",
    explanation: "kubeseal binds the data to both, and notes them in `spec.template.metadata`. If a `namePrefix` or a \
        `namespace` changes them later, no Secret is made. Seal it again, or seal it with a wider `--scope`.",
    failing: example!("prod-login"),
    passing: example!("login"),
};

pub static SPEC: Spec = Spec {
    group: "bitnami.com",
    kinds: &["SealedSecret"],
    rule: &RULE,
    consequence: "the controller cannot decrypt it",
    fields: &[],
    across,
};

fn across(spec: Cursor<'_>) {
    let (own, sealed) = (spec.root().at("metadata"), spec.at("template").at("metadata"));
    let has_scope = |key| [own, sealed].iter().any(|it| it.at("annotations").at(key).text() == "true");
    let bound: &[_] = if has_scope("sealedsecrets.bitnami.com/cluster-wide") {
        &[]
    } else if has_scope("sealedsecrets.bitnami.com/namespace-wide") {
        &["namespace"]
    } else {
        &["name", "namespace"]
    };
    for &key in bound {
        let (now, then) = (own.at(key), sealed.at(key));
        if !now.is_zero() && !then.is_zero() && now.text() != then.text() && !now.text().contains('$') {
            let problem = format!("it seems to be sealed for the {key} {}, but has {}", then.shown(), now.shown());
            return SPEC.refuse(then, problem, "seal it again, or keep the name and the namespace that it had");
        }
    }
}
