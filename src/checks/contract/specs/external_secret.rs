//! The templates of an ExternalSecret, against the keys that it fetches.

use super::super::spec::Spec;
use super::super::types::BadValue;
use crate::checks::{Cursor, quoted};
use crate::common::model::{Help, Rule, Severity, Suggestion};
use crate::text::syntax::suggest::nearest;
use crate::text::template;

macro_rules! example {
    ($key:literal) => {
        concat!(
            "apiVersion: external-secrets.io/v1\nkind: ExternalSecret\nmetadata: {name: login}\nspec:\n",
            "  secretStoreRef: {name: vault}\n  data: [{secretKey: password, remoteRef: {key: shop}}]\n",
            "  target:\n    template:\n      data: {url: 'postgres://shop:{{ .",
            $key,
            " }}@db.example.com'}\n"
        )
    };
}

pub static RULE: Rule = Rule {
    id: "contract/external-secrets",
    severity: Severity::Warning,
    summary: "The template of an ExternalSecret does not parse, or reads a key that is not fetched.",
    explanation: "A template gets the `secretKey` of each item of `data`. With any other key the operator makes no Secret, \
        and its old releases write `<no value>`. With `dataFrom` the keys are not known, so only the syntax is checked.",
    failing: example!("token"),
    passing: example!("password"),
};

pub static SPEC: Spec = Spec {
    group: "external-secrets.io",
    kinds: &["ExternalSecret"],
    rule: &RULE,
    consequence: "the Secret would not be made",
    fields: &[],
    across,
};

fn across(spec: Cursor<'_>) {
    let keys: Vec<_> = spec.at("data").items().map(|item| item.at("secretKey").text()).collect();
    let are_keys_known = spec.at("dataFrom").is_zero() && !keys.iter().any(|key| key.contains(['$', '{']));
    for (_, field) in spec.at("target").at("template").at("data").entries() {
        let text = field.text();
        if !text.contains("{{") {
            continue;
        }
        let Some(read) = template::keys_read(text) else {
            if !text.contains("${") {
                let help = "look for an action that is not closed; a key with a dash is `index . \"a-b\"`";
                SPEC.refuse(field, "the text is no Go template", help);
            }
            continue;
        };
        let is_escaped = |key: &&&str| text.contains(&format!("`{{{{ .{key} }}}}`"));
        if read.is_empty()
            && let Some(key) = keys.iter().find(is_escaped)
        {
            let problem = format!("the action for {} is quoted for helm, which did not render it", quoted(key));
            let flaw = BadValue::new(problem).so("the Secret would hold the action as text");
            field.report(flaw.help("remove the outer action and its quotes").into_fault(&RULE, SPEC.consequence));
        }
        if are_keys_known && let Some(key) = read.iter().find(|key| !keys.contains(&key.as_str())) {
            let meant = nearest(key, keys.iter().copied()).map(Suggestion::refer_to);
            let flaw = BadValue::new(format!("no item of `data` has the secretKey {}", quoted(key)))
                .help(Help::either(meant, "add an item for it, or correct the name"));
            field.report(flaw.into_fault(&RULE, SPEC.consequence).on_text(format!(".{key}")).omission());
        }
    }
}
