//! Findings that a team has accepted for now. An entry names no line and holds no message, so no value.

use std::io::{self, Write};
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::config::Workspace;
use crate::model::{Fatal, Finding, Report};
use crate::repository;

const FORMAT_VERSION: u64 = 1;

#[derive(Deserialize)]
pub struct Baseline {
    findings: Vec<Entry>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// Relative to the repository's root.
    file: String,
    rule: String,
    /// Each object that the finding shows in, as `Kind namespace/name`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    objects: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    field: String,
}

/// How closely a finding resembles an entry of the same rule and file.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Same,
    /// The same but for positions in lists.
    Moved,
    /// In another object of the same kind, while the entry's objects are gone: a generated name has changed.
    Renamed,
}

impl Entry {
    fn of(finding: &Finding, workspace: &Workspace) -> Self {
        let objects = finding.occurrences.iter().filter_map(|occurrence| occurrence.object.as_ref());
        let mut objects: Vec<_> = objects.map(ToString::to_string).collect();
        objects.sort_unstable();
        objects.dedup();
        let file = workspace.in_repository(&finding.place.file);
        Self { file, rule: finding.rule.id.into(), objects, field: finding.field.to_string() }
    }

    /// Two entries are alike if they share a key.
    fn keys(&self, likeness: Likeness) -> impl Iterator<Item = (&str, &str, &str, String)> {
        let field = match likeness {
            Likeness::Same => self.field.clone(),
            // A baseline may have recorded this rule without a field.
            _ if self.rule == "render/unused-value" => String::new(),
            _ => without_positions(&self.field),
        };
        let objects = self.objects.iter().map(String::as_str).chain(self.objects.is_empty().then_some(""));
        objects.map(move |object| {
            let kind = object.split(' ').next().unwrap_or(object);
            (&*self.file, &*self.rule, if likeness == Likeness::Renamed { kind } else { object }, field.clone())
        })
    }
}

fn without_positions(field: &str) -> String {
    let steps = field.split('[').map(|step| {
        let rest = step.trim_start_matches(|character: char| character.is_ascii_digit());
        if rest.starts_with(']') { rest } else { step }
    });
    steps.collect::<Vec<_>>().join("[")
}

impl Baseline {
    pub fn of(report: &Report, workspace: &Workspace) -> Self {
        let mut findings: Vec<_> = report.findings.iter().map(|finding| Entry::of(finding, workspace)).collect();
        findings.sort_unstable();
        Self { findings }
    }

    pub fn read(path: &Path) -> Result<Self, Fatal> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        let shown = repository::display(path);
        let source = repository::read_stream(Some(path))
            .map_err(|error| Fatal(format!("cannot read the baseline {shown}: {error}")))?;
        // serde's own message may quote the file, which could be anything.
        let damaged = |error: serde_json::Error| {
            let (line, column) = (error.line(), error.column());
            Fatal(format!("{shown}:{line}:{column}: this is not a baseline; make one with --write-baseline"))
        };
        match serde_json::from_str::<Header>(source.text()).map_err(damaged)?.version {
            FORMAT_VERSION => serde_json::from_str(source.text()).map_err(damaged),
            other => Err(Fatal(format!("{shown} is a baseline of version {other}, which needs a newer kubevet"))),
        }
    }

    /// One finding a line, so that a change to it reads well in a review.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{{\n  \"version\": {FORMAT_VERSION},\n  \"findings\": [")?;
        for (position, entry) in self.findings.iter().enumerate() {
            write!(out, "{}\n    {}", if position == 0 { "" } else { "," }, serde_json::to_string(entry)?)?;
        }
        writeln!(out, "\n  ]\n}}")
    }

    /// Removes one finding for each entry at most, the closest matches first, and returns how many it removed.
    pub fn apply(&self, report: &mut Report, workspace: &Workspace) -> usize {
        let found = report.findings.iter().map(|finding| Entry::of(finding, workspace));
        let mut new: Vec<_> = found.enumerate().collect();
        let mut is_spent = vec![false; self.findings.len()];
        for likeness in [Likeness::Same, Likeness::Moved, Likeness::Renamed] {
            if new.is_empty() || is_spent.iter().all(|is_spent| *is_spent) {
                break;
            }
            if likeness == Likeness::Renamed {
                let objects = report.targets.iter().flat_map(|target| &target.objects);
                let present: FxHashSet<_> = objects.map(ToString::to_string).collect();
                for (entry, is_spent) in self.findings.iter().zip(&mut is_spent) {
                    *is_spent |= entry.objects.iter().any(|object| present.contains(object));
                }
            }
            let matched = self.pair(&new, likeness, &mut is_spent);
            let mut matched = matched.into_iter();
            new.retain(|_| matched.next() == Some(false));
        }

        let before = report.findings.len();
        let mut new = new.into_iter().map(|(position, _)| position).peekable();
        for (position, finding) in std::mem::take(&mut report.findings).into_iter().enumerate() {
            match new.next_if_eq(&position) {
                Some(_) => report.findings.push(finding),
                None => super::leave_gaps(&finding, &finding.occurrences, &mut report.targets),
            }
        }
        before - report.findings.len()
    }

    /// Spends an entry on each finding that has one like it, and returns which findings did.
    fn pair(&self, findings: &[(usize, Entry)], likeness: Likeness, is_spent: &mut [bool]) -> Vec<bool> {
        let mut by_key = FxHashMap::<_, Vec<usize>>::default();
        for (position, entry) in self.findings.iter().enumerate().filter(|(position, _)| !is_spent[*position]) {
            entry.keys(likeness).for_each(|key| by_key.entry(key).or_default().push(position));
        }
        let pairs = findings.iter().map(|(_, finding)| {
            finding.keys(likeness).any(|key| {
                let Some(entries) = by_key.get_mut(&key) else { return false };
                std::iter::from_fn(|| entries.pop()).any(|entry| !std::mem::replace(&mut is_spent[entry], true))
            })
        });
        pairs.collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_list_positions_are_dropped() {
        assert_eq!(super::without_positions("spec.ports[12].labels[1a][0]"), "spec.ports[].labels[1a][]");
    }
}
