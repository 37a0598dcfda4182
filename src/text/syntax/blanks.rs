//! The marks that template engines, `sed` and documentation leave in a manifest.

use std::sync::LazyLock;

use regex::Regex;

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// An action of Go's templates or of Jinja, or a tag of ERB.
static ACTION: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?s)\$?\{\{.*?\}\}|\{%.*?%\}|<%.*?%>"));

pub fn actions(text: &str) -> impl Iterator<Item = &str> {
    ACTION.find_iter(text).map(|found| found.as_str())
}

/// Whether text has anything that a tool or a reader may replace.
pub fn has_mark(text: &str) -> bool {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r"^_[A-Za-z]+_$|\$\{|\$[A-Z][A-Z0-9_]+|#\{[^}]+\}#?|(?-u:\b)[A-Z][A-Z0-9]*_[A-Z0-9_]+(?-u:\b)|(?:^|[/:\[-])[A-Z]{3,}(?:$|[/:\]-])",
        )
    });
    VARIABLE.is_match(text) || ACTION.is_match(text) || blank(text).is_some()
}

/// Whether text is a sentence, such as one that tells the reader what to put in its place.
pub fn is_prose(text: &str) -> bool {
    text.split(' ').filter(|word| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphabetic())).count() >= 3
}

/// `${NAME:=}` is how a template for envsubst says that it needs a value.
pub fn asks_for_a_value(text: &str) -> bool {
    text.split("${")
        .skip(1)
        .any(|rest| rest.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '_').starts_with(":="))
}

/// `#{Name}` is a variable of Octopus Deploy, or of a pipeline's task that replaces tokens.
pub fn has_token(text: &str) -> bool {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| compiled(r"#\{[A-Za-z][A-Za-z0-9_.\[\]-]*\}"));
    TOKEN.is_match(text)
}

/// `<path:PATH#KEY>` is how argocd-vault-plugin names a secret.
pub fn has_vault_path(text: &str) -> bool {
    text.split("<path:").skip(1).any(|rest| rest.split_once('>').is_some_and(|(inside, _)| inside.contains('#')))
}

/// Outside a chart, such an action is more likely pasted from one than meant for another engine.
pub fn is_helm_action(action: &str) -> bool {
    [".Values.", ".Release.", ".Chart."].iter().any(|name| action.contains(name))
}

/// Kyverno writes its own variables between the same braces as templates do.
pub fn reads_kyverno_variable(text: &str) -> bool {
    actions(text).any(|action| ["request.", "element.", "images."].iter().any(|name| action.contains(name)))
}

/// Whether a line starts with a condition or a loop, which no manifest has by accident.
pub fn has_control_line(text: &str) -> bool {
    static CONTROL: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"(?m)^[ \t]*(?:\{\{-?\s*(?:(?:if|range|with|define)\s|[#/])|\{%|<%[^=]|%\{)"));
    CONTROL.is_match(text)
}

/// Text that asks to be replaced: `<your-host>`, `__NAME__`, `{NAME}`, `((NAME))`, `...text...`, `YOUR_TOKEN`.
pub fn blank(text: &str) -> Option<&str> {
    static BLANK: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r"<(?:\*\.)?[A-Za-z][A-Za-z0-9_ ./:'-]*>|__[A-Za-z][A-Za-z0-9_]*__|@@?[A-Z][A-Z0-9_]+@@?|%%?[A-Z][A-Z0-9_]+%%?",
            r"|\(\([A-Za-z][A-Za-z0-9_.-]*\)\)",
            r"|[/:.=-]\{[A-Za-z][A-Za-z0-9_ -]*\}|(?:^| )\{[A-Za-z][A-Za-z0-9_ -]*\}[/:.-]|^\{[a-z][a-z0-9_-]*\}$",
            r"|(?:^|[^$])\{[A-Z][A-Z0-9_]+\}|^\.\.\.(?:.*\.\.\.)?$|YOUR|PLACEHOLDER|REPLACE|CHANGE_?ME",
            r"|FILL(?:ED)?[ _-]?(?:BY|IN|ME)|TO[ _-]BE[ _-]|^(?:TODO|TBD|FIXME)$",
        ))
    });
    let is_printed_by_go = |found: &&str| matches!(*found, "<nil>" | "<no value>");
    BLANK.find_iter(text).map(|found| found.as_str()).find(|found| !is_printed_by_go(found))
}

/// Whether a line is nothing but a blank, which stands for some keys or items.
pub fn is_whole_line(line: &str) -> bool {
    blank(line.trim()) == Some(line.trim()) && line.trim_start().starts_with(['<', '_', '@', '%'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_are_told_from_mistakes() {
        for text in [
            "<your host>.example.com",
            "a-__NAME__",
            "{PROJECT}/web",
            "...base64...",
            "YOUR_TOKEN",
            "@TAG@",
            "a.io/{Team name}/web",
            "{team}.a.io",
            "{team}",
            "FILLED BY THE OPERATOR",
            "TO_BE_SET",
            "TODO",
            "{volume-id}",
            "image: {user_name}/web",
            "<*.your_domain>",
            "a-((NAME))",
        ] {
            assert!(blank(text).is_some(), "{text}");
        }
        for text in
            ["Bad_Name", "<no value>", "%!s(<nil>)", "${NAME}", "$(NAME)", "a...b", "HTTP", "{app web}", "a-{{name}}"]
        {
            assert_eq!(blank(text), None, "{text}");
        }
    }
}
