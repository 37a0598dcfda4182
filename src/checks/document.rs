//! What kubectl needs before it sends an object anywhere.

use super::{Cursor, quoted};
use crate::common::model::{Fault, Rule, Severity};
use crate::text::yaml::{self, Node};

pub static RULES: &[&Rule] = &[&SYNTAX, &LIMIT, &NOT_AN_OBJECT, &DUPLICATE_KEY, &DROPPED_TEXT];

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  mode: fast\n";

pub static SYNTAX: Rule = Rule {
    id: "yaml/syntax",
    severity: Severity::Error,
    summary: "kubectl cannot read the document.",
    explanation: "The text is neither JSON nor YAML as kubectl reads it. The usual causes are a tab in the \
        indentation, a missing colon or quote, and a `{{ }}` that no template engine replaced. \
        The other documents of the file are still checked.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  mode: \"fast\n",
    passing: SETTINGS,
};

static LIMIT: Rule = Rule {
    id: "yaml/limit",
    severity: Severity::Error,
    summary: "The document is too large, too deep or too full of aliases to be read.",
    explanation: "kubevet bounds the size and the nesting of a document and what its aliases expand to, so that \
        no input can exhaust a CI runner. The bounds lie far above what the API server stores. \
        Split the document, or write the repeated parts out.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n\
        a: &a [x, x, x, x, x, x, x, x, x, x, x, x]\n\
        b: &b [*a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a]\n\
        c: &c [*b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b, *b]\n\
        d: &d [*c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c, *c]\n",
    passing: SETTINGS,
};

static NOT_AN_OBJECT: Rule = Rule {
    id: "yaml/not-an-object",
    severity: Severity::Error,
    summary: "The document is not a map with an `apiVersion` and a `kind`.",
    explanation: "kubectl stops at a document whose type it cannot tell: stray text, a bare list, a List inside \
        a List, or a map that lacks `apiVersion` or `kind`. Empty documents and comments are fine.",
    failing: "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n---\nkind: ConfigMap\nmetadata:\n  name: settings\n",
    passing: SETTINGS,
};

pub static DUPLICATE_KEY: Rule = Rule {
    id: "yaml/duplicate-key",
    severity: Severity::Warning,
    summary: "A map has the same key twice.",
    explanation: "kubectl and helm keep the last value, and silently drop the first. Kustomize and Flux refuse the \
        file. Remove one of the two.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  mode: safe\n  mode: fast\n",
    passing: SETTINGS,
};

pub static DROPPED_TEXT: Rule = Rule {
    id: "yaml/dropped-text",
    severity: Severity::Warning,
    summary: "kubectl ignores text that follows the end of a document.",
    explanation: "kubectl cuts a file at lines that start with `---` and reads only the first document of each \
        piece. What follows `...`, or is to the left of an indented first line, is never applied.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n...\ndata:\n  mode: fast\n",
    passing: SETTINGS,
};

pub fn unreadable(error: &yaml::Error) -> Fault {
    Fault::new(if error.is_limit { &LIMIT } else { &SYNTAX }, &error.message)
}

pub fn dropped_text() -> Fault {
    Fault::new(&DROPPED_TEXT, "kubectl ignores everything from here to the next `---`")
        .help("start a new document with a `---` line, or indent this like the lines above")
}

/// Returns whether the object's type is known, so that other checks can run.
pub fn check(root: Cursor<'_>) -> bool {
    let object = root.object();
    if !object.root().is_map() {
        let found = if object.root().is_list() { "a list" } else { "a single value" };
        root.report(
            Fault::new(&NOT_AN_OBJECT, format!("the document is {found}, not a Kubernetes object"))
                .help("each document is a map with apiVersion, kind and metadata; separate them with `---`"),
        );
        return false;
    }
    repeated_keys(root);
    if object.root().get("items").is_some_and(Node::is_list) {
        let fault = Fault::new(&NOT_AN_OBJECT, "kubectl does not read a list inside a list");
        root.at("items").report(fault.help("move these items into the outer list").on_key());
        return false;
    }
    if object.group() == "kustomize.config.k8s.io" && root.context().target.is_synced_by_argo() {
        let fault =
            Fault::new(&NOT_AN_OBJECT, "Argo CD applies this kustomization as an object, which no cluster serves");
        root.at("kind").report(fault.help("give its folder an Application, or name the file in `directory.exclude`"));
        return false;
    }
    let mut is_typed = true;
    for (field, value) in [("apiVersion", object.api_version()), ("kind", object.kind())] {
        if value.is_empty() {
            is_typed = false;
            let fault = Fault::new(&NOT_AN_OBJECT, format!("the object has no {field}"));
            root.at(field).report(match root.entries().find(|(key, _)| key.eq_ignore_ascii_case(field)) {
                Some((key, _)) if key != field => fault.help(format!("write `{field}`, not `{key}`")),
                _ => fault.help(format!("give it `{field}` as a string")),
            });
        }
    }
    is_typed
}

fn repeated_keys(root: Cursor<'_>) {
    let object = root.object();
    for key in object.document().repeated_keys() {
        let mut ancestry = std::iter::successors(Some(key), |node| node.parent());
        if ancestry.any(|node| node.id() == object.root().id()) {
            let message = format!("the key {} is written twice", quoted(key.as_str().unwrap_or_default()));
            let help = "only this last one counts, and kustomize and Flux refuse the file; remove one";
            root.to(key).report(Fault::new(&DUPLICATE_KEY, message).help(help).on_key());
        }
    }
}
