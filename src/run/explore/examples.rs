//! The example that a comment in `values.yaml` gives for a value.

use serde_json::Value as Json;

use crate::text::yaml;

/// `line` is that of the key, from 0. An example follows it, or stands above it with the key repeated.
pub fn at(text: &str, line: usize, key: &str) -> Option<Json> {
    let lines: Vec<_> = text.lines().collect();
    let is_comment = |line: &&&str| line.trim_start().starts_with('#');
    let indent = |line: &str| line.len() - line.trim_start().len();
    let uncommented = |line: &&str| line.replacen("##", "#", 1).replacen("# ", "", 1);

    let below: Vec<_> = lines.get(line + 1..)?.iter().take_while(is_comment).map(uncommented).collect();
    let is_its_own = |first: &String| indent(first) > indent(lines[line]) || first.trim_start().starts_with("- ");
    if below.first().is_some_and(is_its_own) {
        return longest_collection(&below);
    }
    let mut around: Vec<_> = lines[..line].iter().rev().take_while(is_comment).map(uncommented).collect();
    around.reverse();
    around.push(String::new());
    around.extend(below);
    let start = around.iter().position(|line| line.trim() == format!("{key}:"))?;
    longest_collection(around[start + 1..].split(String::is_empty).next()?)
}

/// Prose may follow the example.
fn longest_collection(lines: &[String]) -> Option<Json> {
    const MAX_LINES: usize = 40;
    (1..=lines.len().min(MAX_LINES)).rev().find_map(|count| {
        let document = yaml::parse_str(&lines[..count].join("\n")).ok()?;
        let root = document.root();
        (root.is_list() || (root.is_map() && root.entries().all(|(key, _)| !key.contains(' ')))).then(|| root.to_json())
    })
}

#[test]
fn an_example_stands_below_or_above_its_key() {
    let example = Some(serde_json::json!([{"a": 1}]));
    assert_eq!(at("rules: []\n  # - a: 1\n  # See the manual.\nnext: 1\n", 0, "rules"), example);
    assert_eq!(at("## For example:\n## rules:\n##   - a: 1\n##\nrules: []\n", 4, "rules"), example);
    assert_eq!(at("rules: []\n# ref: the next value\nnext: 1\n", 0, "rules"), None);
}
