//! ResourceQuotas.

use crate::checks::Cursor;
use crate::checks::api::CONFLICT;
use crate::checks::api::resources::{QUOTA_RESOURCE, amounts, is_standard_in_quotas};
use crate::checks::api::seen::Seen;
use crate::checks::api::selector::{OPERATORS, operator_and_values};

const SCOPES: &[&str] = &[
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "CrossNamespacePodAffinity",
    "PriorityClass",
    "VolumeAttributesClass",
];

pub fn check(spec: Cursor<'_>) {
    let hard = spec.at("hard");
    hard.keys_are(&QUOTA_RESOURCE);
    for (name, amount) in amounts(hard) {
        amount.check(name);
    }
    scopes(spec.at("scopes").items(), hard);
    let expressions = spec.at("scopeSelector").at("matchExpressions").items();
    scopes(expressions.clone().map(|expression| expression.at("scopeName")), hard);
    for expression in expressions {
        let takes_values = expression.at("scopeName").text().ends_with("Class");
        operator_and_values(expression, if takes_values { OPERATORS } else { &["Exists"] });
    }
}

fn scopes<'a>(scopes: impl Iterator<Item = Cursor<'a>>, hard: Cursor<'a>) {
    let known = if hard.since(33) { SCOPES } else { &SCOPES[..SCOPES.len() - 1] };
    let (mut seen, mut subjects) = (Seen::new(), Seen::new());
    for field in scopes.filter_map(|scope| scope.required().one_of(known).passed()) {
        let scope = field.text();
        if !seen.insert(scope) {
            continue;
        }
        if !subjects.insert(scope.trim_start_matches("Not")) {
            field.refuse(&CONFLICT, format!("the scope {scope} is listed with its opposite"), "keep one of the two");
        }
        if let Some((name, _)) = hard.entries().find(|(name, _)| is_standard_in_quotas(name) && !can_limit(scope, name))
        {
            let message = format!("the scope {scope} does not apply to {name}");
            field.refuse(&CONFLICT, message, "move that resource to a quota of its own");
        }
    }
}

fn can_limit(scope: &str, resource: &str) -> bool {
    match scope {
        "BestEffort" => resource == "pods",
        "VolumeAttributesClass" => matches!(resource, "persistentvolumeclaims" | "requests.storage"),
        _ => matches!(resource.rsplit('.').next(), Some("pods" | "cpu" | "memory")),
    }
}
