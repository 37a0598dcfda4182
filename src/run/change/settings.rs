//! What a change does to `kubevet.yaml` and the baseline.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::common::config::Settings;
use crate::common::model::Severity;
use crate::common::show::text::count;
use crate::run::rules;
use crate::text::yaml::{Document, Node};

/// The lists in which one more entry means fewer findings.
const EXCUSING: [&[&str]; 5] = [&["ignore"], &["exclude"], &["provided"], &["producers"], &["placeholders", "allow"]];

/// The keys and lists without which there are fewer findings.
const DEMANDING: [&[&str]; 10] = [
    &["cluster"],
    &["applyMode"],
    &["explore"],
    &["policies"],
    &["crds"],
    &["schemaLocations"],
    &["contracts"],
    &["references"],
    &["placeholders", "patterns"],
    &["targets"],
];

/// Each pair is what was before the change, and what is now.
#[derive(Default)]
pub struct SettingsChange {
    /// As reports name it.
    pub file: String,
    documents: [Option<Document>; 2],
    baselines: [Option<Document>; 2],
}

impl SettingsChange {
    pub fn new(sides: [&Settings; 2]) -> Self {
        let read = |settings: &Settings, path: &Option<PathBuf>| {
            path.as_ref().and_then(|path| settings.files.only(path).parse(path))
        };
        let file = sides.iter().rev().find_map(|it| Some(it.files.display(it.file.as_ref().or(it.baseline.as_ref())?)));
        let is_same_baseline = sides[0].baseline == sides[1].baseline
            && sides[0].baseline.as_ref().is_none_or(|path| !sides[0].files.is_overlaid(path));
        Self {
            file: file.unwrap_or_default(),
            documents: sides.map(|it| read(it, &it.file)),
            baselines: if is_same_baseline { [None, None] } else { sides.map(|it| read(it, &it.baseline)) },
        }
    }

    fn at(&self, keys: &[&str]) -> [Option<Node<'_>>; 2] {
        self.documents.each_ref().map(|document| document.as_ref()?.root().dig(keys).filter(|node| !node.is_null()))
    }

    pub fn edits(&self, key: &str) -> bool {
        let [before, after] = self.at(&[key]);
        before != after
    }

    /// Each way in which kubevet reports less than before, in words.
    pub fn weakenings(&self) -> Vec<String> {
        let mut found = Vec::new();
        for keys in EXCUSING {
            let [before, after] = self.at(keys).map(entries);
            found.extend(after.difference(&before).map(|entry| format!("{} gains {entry}", keys.join("."))));
        }
        for keys in DEMANDING {
            let [before, after] = self.at(keys).map(entries);
            found.extend(before.difference(&after).map(|entry| format!("{} loses {entry}", keys.join("."))));
        }
        let [before, after] = self.at(&["clusters"]).map(|all| {
            let known = all.into_iter().flat_map(Node::items).filter(|entry| entry.get("cluster").is_some());
            BTreeSet::from_iter(known.map(|entry| entry.str_at("name")))
        });
        found.extend(before.difference(&after).map(|name| format!("the cluster {name} is no longer described")));

        let strictness = |node: Option<Node<'_>>| {
            ["warning", "unchecked"].iter().position(|level| node.map(Node::spelling) == Some(level))
        };
        let [before, after] = self.at(&["failOn"]);
        if strictness(after) < strictness(before) {
            found.push(format!("failOn is lowered to {}", after.map_or("error", Node::spelling)));
        }
        for (key, value) in [("onlyNew", "true"), ("catalogs", "none")] {
            let [before, after] = self.at(&[key]).map(|node| entries(node).contains(value));
            found.extend((after && !before).then(|| format!("{key} is set to {value}")));
        }
        found.extend(self.lowered_rules());
        let [before, after] =
            self.baselines.each_ref().map(|it| entries(it.as_ref().and_then(|it| it.root().get("findings"))));
        let recorded = after.difference(&before).count();
        found.extend((recorded > 0).then(|| format!("the baseline gains {}", count(recorded, "finding"))));
        found
    }

    /// By the name that the settings use for them now, or else used before.
    fn lowered_rules(&self) -> BTreeSet<String> {
        let mut lowered = BTreeSet::new();
        for rule in rules::all() {
            let [before, after] = self.at(&["rules"]).map(|levels| {
                let named = levels.into_iter().flat_map(Node::entries).filter(|(name, _)| rule.is_named(name));
                named.map(|(name, level)| (name, level.spelling())).max()
            });
            let level = |set: Option<(&str, &str)>| match set.map(|(_, level)| level) {
                None => Some(rule.severity),
                Some("error") => Some(Severity::Error),
                Some("warning") => Some(Severity::Warning),
                Some(_) => None,
            };
            if let Some((name, _)) = after.or(before).filter(|_| level(after) < level(before)) {
                lowered.insert(format!("{name} is lowered to {}", level(after).map_or("off", Severity::name)));
            }
        }
        lowered
    }
}

/// The items of a list, or a single value, each as a short text.
fn entries(node: Option<Node<'_>>) -> BTreeSet<String> {
    let Some(node) = node.filter(|node| node.as_bool() != Some(false)) else { return BTreeSet::new() };
    let describe = |item: Node<'_>| match item.get("path") {
        // A target's values may change freely.
        Some(path) if node.key().is_some_and(|key| key.spelling() == "targets") => path.spelling().to_owned(),
        _ if item.is_map() => item.to_json().to_string(),
        _ => item.spelling().to_owned(),
    };
    if node.is_list() { node.items().map(describe).collect() } else { BTreeSet::from([describe(node)]) }
}
