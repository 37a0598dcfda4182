//! Several words in one argument of a container.

use crate::checks::Cursor;
use crate::common::model::{Fault, Rule, Severity};
use crate::text::yaml::Node;

macro_rules! example {
    ($args:literal) => {
        concat!(
            "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n    - name: web\n",
            "      image: example.com/web:1.0\n      args:\n        - ",
            $args,
            "\n"
        )
    };
}

pub static RULE: Rule = Rule {
    id: "value/argument",
    severity: Severity::Warning,
    summary: "One argument holds a flag, a space and more.",
    explanation: "No shell splits the items of `command` and `args`. The program gets `--port 80` as the name of one flag, \
        and refuses it. Write `--port=80`, or two items. There is no finding where a shell or a script gets the words.",
    failing: example!("--port 80"),
    passing: example!("--port=80"),
};

/// These programs split their arguments again.
const SPLITTING: &[&str] = &["redis", "valkey", "keydb", "envoy", "proxyv2"];

pub fn check<'a>(root: Cursor<'a>, container: Node<'a>) {
    let words = container.items_at("command").chain(container.items_at("args"));
    let is_joined = |word: &Node<'_>| {
        let flag = word.spelling().strip_prefix("--").and_then(|flag| flag.trim_end().split_once(' '));
        flag.is_some_and(|(name, _)| !name.is_empty() && !name.contains('='))
    };
    let Some(field) = words.clone().find(is_joined) else { return };
    let splits =
        |word: Node<'_>| word.spelling().ends_with("sh") || SPLITTING.iter().any(|it| word.spelling().contains(it));
    if !words.chain(container.get("image")).any(splits) {
        let fault = Fault::new(&RULE, "the flag and what follows it are one argument");
        root.to(field).report(fault.help("write `--flag=value`, or one item for each word: no shell splits them"));
    }
}
