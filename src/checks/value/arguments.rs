//! The `command` and `args` of a container, where they are split otherwise than their author meant.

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
    summary: "One item of `command` or `args` holds several words, or a shell's script is spread over several items.",
    explanation: "No shell splits the items of `command` and `args`. The program gets `--port 80` as the name of one flag, \
        and `--port=80 --debug` as one flag with a wrong value. Write one item for each word. The opposite holds for \
        `sh -c`: it runs only the next item, and the items after that become `$0`, `$1` and so on.",
    failing: example!("--port 80"),
    passing: example!("--port=80"),
};

/// These programs split their arguments again.
const SPLITTING: &[&str] = &["redis", "valkey", "keydb", "envoy", "proxyv2"];

const SHELLS: &[&str] = &["sh", "bash", "ash", "dash", "zsh"];

/// A flag with one of these in its name takes the flags of another program.
const PASSING_ON: &[&str] = &["arg", "opt", "flag", "param", "command", "cmd", "exec"];

pub fn check<'a>(root: Cursor<'a>, container: Node<'a>) {
    let words = container.items_at("command").chain(container.items_at("args"));
    if let Some(program) = container.items_at("command").next() {
        let name = program.spelling();
        if SHELLS.contains(&name.rsplit('/').next().unwrap_or(name)) {
            return shell(root, words.skip(1));
        }
        // A path of Windows may have a space.
        if has_several_words(name) && !name.contains('\\') && !name.contains("{{") {
            let fault = Fault::new(&RULE, "the whole line is taken for the name of the program");
            let help = "write one item for each word, or put `sh` and `-c` before it\nthe container would not start (RunContainerError)";
            return root.to(program).report(fault.help(help));
        }
    }
    let Some(field) = words.clone().find(|word| is_joined(word.spelling())) else { return };
    let splits =
        |word: Node<'_>| word.spelling().ends_with("sh") || SPLITTING.iter().any(|it| word.spelling().contains(it));
    if !words.chain(container.get("image")).any(splits) {
        let fault = Fault::new(&RULE, "the flag and what follows it are one argument");
        root.to(field).report(fault.help("write `--flag=value`, or one item for each word: no shell splits them"));
    }
}

fn has_several_words(text: &str) -> bool {
    text.split_whitespace().nth(1).is_some()
}

/// `--port 80`, or `--port=80 --debug`.
fn is_joined(word: &str) -> bool {
    let Some((first, rest)) = word.strip_prefix("--").and_then(|flag| flag.trim_end().split_once(' ')) else {
        return false;
    };
    let Some((name, value)) = first.split_once('=') else { return !first.is_empty() };
    rest.trim_start().starts_with("--")
        && !value.starts_with(['-', '"', '\''])
        && !PASSING_ON.iter().any(|it| name.contains(it))
}

/// `words` are those after the name of the shell.
fn shell<'a>(root: Cursor<'a>, mut words: impl Iterator<Item = Node<'a>>) {
    let mut takes_script = false;
    let operand = loop {
        let Some(word) = words.next() else { return };
        let text = word.spelling();
        if !text.starts_with(['-', '+']) || has_several_words(text) {
            break word;
        }
        if !text.starts_with("--") {
            takes_script |= text.contains('c');
            // `-o` takes the name of an option, such as `pipefail`.
            if text.contains(['o', 'O']) {
                words.next();
            }
        }
    };
    let script = operand.spelling();
    if !takes_script && has_several_words(script) {
        let fault = Fault::new(&RULE, "the shell takes the whole line for the name of a file or an option");
        root.to(operand)
            .report(fault.help("put `-c` before it, as an item of its own\nthe container would exit at once"));
    } else if takes_script
        && !reads_parameters(script)
        && let Some(ignored) = words.find(|word| !matches!(word.spelling().trim(), "" | "--"))
    {
        let fault = Fault::new(&RULE, "the shell runs only the item after `-c`, and ignores this one");
        let fault =
            fault.help("write the whole script as one item").related("the script", None, root.to(operand).path());
        root.to(ignored).report(fault);
    }
}

/// Whether a script uses `$1`, `$@` or the like, or loads another that may.
fn reads_parameters(script: &str) -> bool {
    let is_parameter =
        |rest: &str| rest.trim_start_matches('{').starts_with(|it: char| it.is_ascii_digit() || "@*#".contains(it));
    script.split('$').skip(1).any(is_parameter)
        || script.split_whitespace().any(|word| matches!(word, "." | "source" | "getopts"))
}
