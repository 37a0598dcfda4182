//! Findings that a team has accepted for now.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use crate::common::config::Workspace;
use crate::common::files::Files;
use crate::common::model::{BaselineEntry as Entry, Fatal, Finding, Report};

const FORMAT_VERSION: u64 = 2;

#[derive(Deserialize)]
pub struct Baseline {
    findings: Vec<Entry>,
}

/// How closely a finding resembles an entry of the same rule and file.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Same,
    /// The same but for positions in lists.
    Moved,
    /// In an object whose name has another generated end, while the recorded object is gone.
    Renamed,
}

fn entry_of(finding: &Finding, report: &Report, workspace: &Workspace) -> Entry {
    let objects = finding.occurrences.iter().filter_map(|occurrence| occurrence.object.as_ref());
    let targets = finding.occurrences.iter().map(|occurrence| report.targets[occurrence.target].name_at_root.clone());
    Entry {
        file: workspace.in_repository(&finding.place.file),
        rule: finding.rule.id.into(),
        objects: Vec::from_iter(objects.map(ToString::to_string).collect::<BTreeSet<_>>()),
        field: finding.field.to_string(),
        severity: Some(finding.severity),
        targets: Vec::from_iter(targets.collect::<BTreeSet<_>>()),
    }
}

/// A finding in one object is like an entry if they have the same key.
fn key(entry: &Entry, object: &str, likeness: Likeness) -> [String; 4] {
    let field = match likeness {
        Likeness::Same => entry.field.clone(),
        // A baseline may have recorded this rule without a field.
        _ if entry.rule == "render/unused-value" => String::new(),
        _ => without_positions(&entry.field),
    };
    let object = match object.rsplit_once('-') {
        Some((stem, end)) if likeness == Likeness::Renamed && end.len() >= 5 => format!("{stem} {}", end.len()),
        _ => object.into(),
    };
    [entry.file.clone(), entry.rule.clone(), object, field]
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
        let mut findings: Vec<_> = report.findings.iter().map(|finding| entry_of(finding, report, workspace)).collect();
        findings.sort_unstable();
        Self { findings }
    }

    pub fn read(path: &Path, files: &Files) -> Result<Self, Fatal> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        let shown = files.display(path);
        let source = files
            .read_named(Some(path))
            .map_err(|error| Fatal(format!("cannot read the baseline {shown}: {error}")))?;
        // serde's own message may quote the file, which could be anything.
        let damaged = |error: serde_json::Error| {
            let (line, column) = (error.line(), error.column());
            Fatal(format!("{shown}:{line}:{column}: this is not a baseline; make one with --write-baseline"))
        };
        match serde_json::from_str::<Header>(source.text()).map_err(damaged)?.version {
            1..=FORMAT_VERSION => serde_json::from_str(source.text()).map_err(damaged),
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

    /// Takes what it records out of the findings, and returns how many are gone whole. Only a whole run can tell that
    /// an entry is stale.
    pub fn apply(&self, report: &mut Report, workspace: &Workspace, is_whole_run: bool) -> usize {
        let (excused, used) = self.pair(report, workspace);
        if is_whole_run {
            let unused = self.findings.iter().enumerate().filter(|(position, _)| !used.contains(position));
            report.stale = unused.map(|(_, entry)| entry.clone()).collect();
        }
        let before = report.findings.len();
        for (mut finding, excused) in std::mem::take(&mut report.findings).into_iter().zip(excused) {
            let is_gone = !excused.contains(&false);
            let mut excused = excused.into_iter();
            let dropped: Vec<_> = finding.occurrences.extract_if(.., |_| excused.next() == Some(true)).collect();
            super::leave_gaps(&finding, &dropped, &mut report.targets);
            if !is_gone {
                report.findings.push(finding);
            }
        }
        before - report.findings.len()
    }

    /// Which occurrences of each finding are recorded, and which entries that took. An entry excuses each of its objects
    /// once in each of its targets, so no target depends on what another one finds, and shards agree with a whole run.
    fn pair(&self, report: &Report, workspace: &Workspace) -> (Vec<Vec<bool>>, FxHashSet<usize>) {
        let names = report.targets.iter().map(|target| &target.name_at_root);
        let planned: FxHashSet<_> = names.chain(&report.other_targets).collect();
        // Its targets may have been renamed, or the run may have been given a file by itself.
        let is_for_any: Vec<_> =
            self.findings.iter().map(|it| !it.targets.iter().any(|it| planned.contains(it))).collect();
        let mut findings: Vec<_> = report.findings.iter().enumerate().collect();
        findings.sort_by_key(|(_, finding)| Reverse(finding.severity));
        let mut excused: Vec<_> = report.findings.iter().map(|it| vec![false; it.occurrences.len().max(1)]).collect();
        let (mut spent, mut present) = (FxHashSet::default(), FxHashMap::<usize, FxHashSet<String>>::default());
        for likeness in [Likeness::Same, Likeness::Moved, Likeness::Renamed] {
            let mut recorded = FxHashMap::<_, Vec<(usize, &str)>>::default();
            for (number, entry) in self.findings.iter().enumerate() {
                for object in entry.objects.iter().map(String::as_str).chain(entry.objects.is_empty().then_some("")) {
                    recorded.entry(key(entry, object, likeness)).or_default().push((number, object));
                }
            }
            for &(position, finding) in &findings {
                let found = entry_of(finding, report, workspace);
                for (index, is_excused) in excused[position].iter_mut().enumerate().filter(|(_, it)| !**it) {
                    let occurrence = finding.occurrences.get(index);
                    let target = occurrence.map(|it| it.target);
                    let object =
                        occurrence.and_then(|it| it.object.as_ref()).map(ToString::to_string).unwrap_or_default();
                    let mut alike = recorded.get(&key(&found, &object, likeness)).into_iter().flatten();
                    *is_excused = alike.any(|&(number, object)| {
                        let entry = &self.findings[number];
                        let is_its_target =
                            |it: usize| is_for_any[number] || entry.targets.contains(&report.targets[it].name_at_root);
                        let is_still_there = |it: usize| {
                            let objects = || report.targets[it].objects.iter().map(ToString::to_string).collect();
                            present.entry(it).or_insert_with(objects).contains(object)
                        };
                        entry.severity.is_none_or(|severity| severity >= finding.severity)
                            && target.is_none_or(is_its_target)
                            && !(likeness == Likeness::Renamed && target.is_some_and(is_still_there))
                            && spent.insert((number, object, target))
                    });
                }
            }
        }
        (excused, spent.into_iter().map(|(number, ..)| number).collect())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_list_positions_are_dropped() {
        assert_eq!(super::without_positions("spec.ports[12].labels[1a][0]"), "spec.ports[].labels[1a][]");
    }
}
