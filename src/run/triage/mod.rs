//! Which findings count: severities and ignores from the settings, and the baseline.

mod baseline;
mod ignore;

use std::path::Path;

pub use baseline::Baseline;
use rustc_hash::FxHashMap;

use crate::common::config::Workspace;
use crate::common::config::file::{self, Level, SettingsFile};
use crate::common::model::{Fatal, Finding, Gap, Object, Occurrence, Report, Rule, Severity, TargetReport};
use crate::text::path::FieldPath;
use ignore::{Ignore, RulesNamed};

pub static RULES: &[&Rule] = &[&ignore::UNUSED];

/// Its value lists the rules that are not reported for the object, with commas between them.
pub const SILENCING_ANNOTATION: &str = "kubevet/ignore";

/// Whether the object's own annotation silences a rule.
pub fn is_silenced(object: &Object, rule: &Rule) -> bool {
    let names = object.root().dig(&["metadata", "annotations", SILENCING_ANNOTATION]).and_then(|names| names.as_str());
    names.is_some_and(|names| names.split([',', ' ', '\n']).any(|name| rule.is_named(name)))
}

/// The `rules` and `ignore` of a settings file.
pub struct Triage<'a> {
    levels: FxHashMap<&'static str, Level>,
    ignores: Vec<Ignore<'a>>,
    file: &'a SettingsFile,
    workspace: &'a Workspace,
}

impl<'a> Triage<'a> {
    pub fn new(file: &'a SettingsFile, workspace: &'a Workspace, rules_named: RulesNamed) -> Result<Self, Fatal> {
        let mut levels = FxHashMap::default();
        // A family sorts before its rules, which therefore override it.
        for (name, level) in &file.content.rules {
            let named = rules_named(name).map_err(|fault| file.fault(&FieldPath::of(&["rules", name]), fault))?;
            levels.extend(named.iter().map(|rule| (rule.id, *level)));
        }
        let compile = |written, field| Ignore::new(written, field, file, rules_named);
        let ignores = file::each(&file.content.ignore, FieldPath::of(&["ignore"]), compile)?;
        Ok(Self { levels, ignores, file, workspace })
    }

    pub fn folder(&self) -> &Path {
        &self.file.folder
    }

    /// Returns how many findings it left out. Only a whole run can tell that an ignore is unused.
    pub fn apply(&self, report: &mut Report, is_whole_run: bool) -> usize {
        let Report { targets, findings, .. } = report;
        let mut is_used = vec![false; self.ignores.len()];
        let before = findings.len();
        findings.retain_mut(|finding| {
            let is_kept = self.apply_ignores(finding, &mut is_used, targets);
            is_kept && self.apply_level(finding, targets)
        });
        let left_out = before - findings.len();
        if is_whole_run {
            for (ignore, _) in self.ignores.iter().zip(is_used).filter(|(_, is_used)| !is_used) {
                let mut finding = ignore.unused(self.file);
                if self.apply_level(&mut finding, targets) {
                    findings.insert(findings.partition_point(|other| other.place < finding.place), finding);
                }
            }
        }
        left_out
    }

    /// Drops the ignored occurrences, and returns whether any is left.
    fn apply_ignores(&self, finding: &mut Finding, is_used: &mut [bool], targets: &mut [TargetReport]) -> bool {
        let file = self.workspace.absolute(&finding.place.file);
        let mut occurrences = std::mem::take(&mut finding.occurrences);
        let mut ignored = vec![false; occurrences.len()];
        for (ignore, is_used) in self
            .ignores
            .iter()
            .zip(is_used)
            .filter(|(ignore, _)| ignore.covers(finding, &file, &self.workspace.repository.files))
        {
            for (occurrence, is_ignored) in occurrences.iter().zip(&mut ignored) {
                if ignore.covers_object(occurrence.object.as_ref()) {
                    (*is_used, *is_ignored) = (true, true);
                }
            }
        }
        let mut ignored = ignored.into_iter();
        let dropped: Vec<_> = occurrences.extract_if(.., |_| ignored.next() == Some(true)).collect();
        finding.occurrences = occurrences;
        leave_gaps(finding, &dropped, targets);
        !finding.occurrences.is_empty()
    }

    /// The severity that [`Self::apply`] will give.
    pub fn severity_of(&self, finding: &Finding) -> Severity {
        match self.levels.get(finding.rule.id) {
            None => finding.severity,
            Some(Level::Error) => Severity::Error,
            Some(_) => Severity::Warning,
        }
    }

    /// Returns whether the finding is still reported.
    fn apply_level(&self, finding: &mut Finding, targets: &mut [TargetReport]) -> bool {
        let Some(&level) = self.levels.get(finding.rule.id) else { return true };
        if level != Level::Error {
            leave_gaps(finding, &finding.occurrences, targets);
        }
        finding.severity = self.severity_of(finding);
        level != Level::Off
    }
}

/// Whether a finding is an error that kept objects from being checked at all.
pub fn hides_objects(finding: &Finding, occurrence: &Occurrence) -> bool {
    finding.severity == Severity::Error
        && match finding.rule.family() {
            "render" | "internal" => true,
            "yaml" => occurrence.object.is_none(),
            _ => false,
        }
}

/// Such an error does not become a pass by being set aside.
fn leave_gaps(finding: &Finding, set_aside: &[Occurrence], targets: &mut [TargetReport]) {
    for occurrence in set_aside.iter().filter(|occurrence| hides_objects(finding, occurrence)) {
        let reason = format!("objects that were not checked because of an ignored {} error", finding.rule.id);
        let gap = (None, Gap::new(reason, "fix that error, so that the objects can be checked"));
        let gaps = &mut targets[occurrence.target].gaps;
        if gaps.last() != Some(&gap) {
            gaps.push(gap);
        }
    }
}

/// Leaves out the findings that were there before the change, and returns how many.
pub fn drop_old(Report { findings, targets, .. }: &mut Report) -> usize {
    let old = findings.extract_if(.., |finding| finding.is_new == Some(false));
    old.inspect(|finding| leave_gaps(finding, &finding.occurrences, targets)).count()
}
