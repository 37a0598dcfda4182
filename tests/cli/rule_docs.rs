//! The rule reference is current, and its examples do what it says.

use rayon::prelude::*;

use crate::support::{Project, Report};

fn reference() -> String {
    Project::new(&[]).run(&["explain", "--reference"]).stdout
}

/// An example is one manifest, or files that each start with `# file: PATH`. Before those may stand a
/// `# flags:` line and the `# committed: PATH` files of an earlier commit.
fn check(example: &str) -> Report {
    let Some(start) = example.find("# file: ") else { return crate::support::check_manifest(example, &[]) };
    let (preamble, files) = example.split_at(start);
    let named = |text, mark| str::split(text, mark).skip(1).filter_map(|file| file.split_once('\n'));
    let project = Project::new(&named(preamble, "# committed: ").collect::<Vec<_>>());
    project.commit();
    named(files, "# file: ").for_each(|(path, content)| project.write(path, content));
    project.check(&named(preamble, "# flags: ").flat_map(|(flags, _)| flags.split(' ')).collect::<Vec<_>>())
}

fn example<'a>(section: &'a str, title: &str) -> Option<&'a str> {
    section.split_once(&format!("\n{title}:\n\n```yaml\n"))?.1.split_once("```").map(|(example, _)| example)
}

#[test]
fn the_reference_is_current() {
    let is_current = reference() == include_str!("../../docs/rules.md");
    assert!(is_current, "run: cargo run -q -- explain --reference > docs/rules.md");
}

#[test]
fn explain_prints_the_reference_of_each_listed_rule() {
    let (project, reference) = (Project::new(&[]), reference());
    let list = project.run(&["explain"]).stdout;
    let ids: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(ids.len() > 20 && ids.is_sorted_by(|a, b| a < b), "each id is used once: {ids:?}");
    for id in ids {
        let text = project.run(&["explain", id]).stdout;
        assert!(text.starts_with(&format!("## {id}\n")) && reference.contains(&text), "{id}");
    }
}

#[test]
fn each_failing_example_draws_its_rule_and_each_passing_one_nothing() {
    let reference = reference();
    let sections = reference.split("\n## ").skip(1).filter_map(|section| section.split_once('\n'));
    let with_examples: Vec<_> = sections.filter(|(_, section)| example(section, "Fails").is_some()).collect();
    assert!(with_examples.len() > 20);
    let wrong = with_examples.par_iter().filter_map(|(id, section)| {
        let [failing, passing] = ["Fails", "Passes"].map(|title| check(example(section, title).expect(id)));
        let is_right = failing.findings().iter().any(|finding| finding["rule"] == *id) && passing.findings().is_empty();
        (!is_right).then(|| format!("{id}: fails with {:?}, passes with {:?}", failing.faults(), passing.faults()))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
