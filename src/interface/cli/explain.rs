//! `kubevet explain`, and the reference page that is made from the same texts.

use std::io::{self, Write};

use super::output;
use crate::common::model::{Fatal, Rule};
use crate::run::rules;

pub fn run(name: Option<&str>, as_reference: bool) -> Result<(), Fatal> {
    let mut chosen: Vec<_> = match name {
        Some(name) => {
            rules::named(name).map_err(|fault| Fatal(format!("{fault}\n`kubevet explain` lists them all")))?
        }
        None => rules::all().collect(),
    };
    chosen.sort_by_key(|rule| rule.id);
    output::print(|out| match name {
        _ if as_reference => write_reference(&chosen, out),
        Some(_) => chosen.iter().try_for_each(|rule| write_rule(rule, out)),
        None => {
            let width = chosen.iter().map(|rule| rule.id.len()).max().unwrap_or_default();
            let line = |rule: &&Rule| writeln!(out, "{:width$}  {:7}  {}", rule.id, rule.severity.name(), rule.summary);
            chosen.iter().try_for_each(line)
        }
    })
}

fn write_reference(rules: &[&Rule], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# Rules\n")?;
    writeln!(out, "<!-- Generated from the rules: cargo run -q -- explain --reference > docs/rules.md -->\n")?;
    writeln!(
        out,
        "`kubevet explain RULE` prints the same text. A rule with the severity error gives a warning when kubevet\n\
         is not certain. You can [change a severity, or hide a finding](findings.md#hide-a-finding).\n"
    )?;
    writeln!(out, "| Rule | Severity | Summary |\n|---|---|---|")?;
    for Rule { id, severity, summary, .. } in rules {
        let (anchor, summary) = (id.replace('/', ""), summary.replace('|', "\\|"));
        writeln!(out, "| [{id}](#{anchor}) | {} | {summary} |", severity.name())?;
    }
    rules.iter().try_for_each(|rule| writeln!(out).and_then(|()| write_rule(rule, out)))
}

fn write_rule(rule: &Rule, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "## {}\n\n{}\n\nSeverity: {}.\n", rule.id, rule.summary, rule.severity.name())?;
    writeln!(out, "{}", rule.explanation.trim())?;
    for (title, example) in [("Fails", rule.failing), ("Passes", rule.passing)] {
        if !example.is_empty() {
            writeln!(out, "\n{title}:\n\n```yaml\n{}\n```", example.trim_matches('\n'))?;
        }
    }
    Ok(())
}
