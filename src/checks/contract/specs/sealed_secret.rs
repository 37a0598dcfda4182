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
    summary: "A SealedSecret is not sealed, or was sealed for another name or namespace.",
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
    for (_, field) in spec.at("encryptedData").entries() {
        let is_base64 =
            |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(&byte));
        if field.str().is_some_and(|text| !is_base64(text) && !text.contains(['$', '{'])) {
            return SPEC.refuse(
                field,
                "the value is not base64, so kubeseal did not write it",
                "seal the value with kubeseal",
            );
        }
    }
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
