//! A `Jenkinsfile`: its `sh` steps in order, with `dir` blocks and the variables that are set once.

use std::sync::LazyLock;

use regex::Regex;

use crate::plan::deployers::scripts::explore::Explorer;
use crate::plan::deployers::scripts::machine::{Entry, Machine, ROOT, Script};
use crate::plan::deployers::scripts::step_file::StepFile;
use crate::plan::deployers::scripts::unknown::Line;

/// A comment, a brace, or a string with what stands before it: `sh`, `dir(` or `NAME =`.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let strings = r#"'''(?s:.*?)'''|"""(?s:.*?)"""|'(?:\\.|[^'\n])*'|"(?:\\(?s:.)|\$\{[^}\n]*\}|[^"\n])*""#;
    let before = r"(?-u:\b)(?:(sh)[ (]*(?:label: *[^,]*, *)?(?:script: *)?|(dir) *\(|([A-Za-z0-9_]+) *= *)";
    Regex::new(&format!(r"//.*|/\*(?s:.*?)\*/|[{{}}]|(?:{before})?({strings})")).expect("the pattern is valid")
});

pub(super) fn read(explorer: &mut Explorer<'_>, file: &StepFile) {
    let text = file.source.text();
    let entry = Entry {
        line: Line::first(&file.source),
        tool: "a Jenkinsfile",
        label: String::new(),
        is_started_by_hand: false,
        is_direct: true,
    };
    let tokens: Vec<_> = TOKEN.captures_iter(text).collect();
    let mut assigned = rustc_hash::FxHashMap::<_, usize>::default();
    tokens.iter().filter_map(|token| token.get(3)).for_each(|name| *assigned.entry(name.as_str()).or_default() += 1);
    explorer.explore(&entry, &|machine| {
        machine.export("WORKSPACE", ROOT);
        // Groovy itself may edit files.
        if ["writeFile", "writeYaml", "contentReplace"].iter().any(|word| text.contains(word)) {
            machine.touch(ROOT);
        }
        let (mut blocks, mut entered) = (Vec::new(), None::<String>);
        for token in &tokens {
            let Some(string) = token.get(4) else {
                match &token[0] {
                    "{" => {
                        blocks.push(machine.state.shell.folders.clone());
                        machine.enter(&entered.take().unwrap_or_default());
                    }
                    "}" => machine.state.shell.folders = blocks.pop().unwrap_or_else(|| vec![ROOT.into()]),
                    _ => {}
                }
                continue;
            };
            machine.line.number = file.source.line_of(string.start() as u32);
            let value = machine.groovy_string(string.as_str());
            let is_whole = !text[string.end()..].trim_start().starts_with(['+', '.']);
            match token.get(3).map(|name| name.as_str()) {
                Some(name) if assigned[name] == 1 && is_whole => machine.export(name, value),
                None if token.get(2).is_some() => entered = Some(value),
                None if token.get(1).is_some() && is_whole => {
                    let script = Script { start: machine.line.clone(), keeps_lines: true };
                    machine.subshell(|machine| machine.run(&value, script));
                }
                None if token.get(1).is_some() => machine.touch(ROOT),
                _ => {}
            }
        }
    });
}

impl Machine<'_> {
    fn groovy_string(&mut self, written: &str) -> String {
        let quotes =
            if written.len() >= 6 && (written.starts_with("'''") || written.starts_with("\"\"\"")) { 3 } else { 1 };
        let inner = written[quotes..written.len() - quotes].replace("\\\\", "\u{1}").replace("\\$", "\u{2}");
        let mut text = inner.replace("\\\"", "\"").replace("\\'", "'");
        if written.starts_with('"') {
            text = crate::text::shell::references::replace(&text.replace("$env.", "$"), |it| {
                Some(format!("${{{}}}", it.name))
            });
            text = self.interpolate(&text, ("${", "}"), &mut |machine, name| {
                let name = name.trim_start_matches("env.").trim_start_matches("params.");
                Some(machine.value(name).unwrap_or_else(|| machine.named(name)))
            });
        }
        text.replace('\u{1}', "\\").replace('\u{2}', "$")
    }
}
