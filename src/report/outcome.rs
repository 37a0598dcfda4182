//! The totals and sentences that the formats share.

use crate::config::Workspace;
use crate::model::{FailOn, Finding, Place, Report, SetAside, Severity, Status, Summary, Unchecked};
use crate::show::text::{count, some_of};

pub struct Outcome<'a> {
    pub(super) report: &'a Report,
    pub(super) workspace: &'a Workspace,
    pub(super) fail_on: FailOn,
    pub(super) set_aside: SetAside,
    pub(super) summary: Summary,
    pub(super) statuses: Vec<Status>,
    pub(super) unchecked: Vec<Unchecked<'a>>,
}

impl<'a> Outcome<'a> {
    pub fn new(report: &'a Report, workspace: &'a Workspace, fail_on: FailOn, set_aside: SetAside) -> Self {
        let (summary, statuses, unchecked) =
            (report.summary(), report.statuses(fail_on.severity()), report.unchecked());
        Self { report, workspace, fail_on, set_aside, summary, statuses, unchecked }
    }

    pub fn fails(&self) -> bool {
        self.fail_on.is_reached(&self.summary)
    }

    pub(super) fn status(&self) -> &'static str {
        if self.fails() { "failed" } else { "passed" }
    }

    /// `1 error, 0 warnings, 0 unchecked in 31 objects of 2 targets (1 passed, 1 failed)`.
    pub(super) fn totals(&self) -> String {
        let Summary { targets, objects, errors, warnings, unchecked } = self.summary;
        let mut line = format!("{}, {}, {unchecked} unchecked", count(errors, "error"), count(warnings, "warning"));
        if targets == 0 {
            return line + "; no target was selected";
        }
        let by_status = [Status::Passed, Status::Failed, Status::Partial, Status::Unchecked].map(|status| {
            let number = self.statuses.iter().filter(|other| **other == status).count();
            (number > 0).then(|| format!("{number} {}", status.name()))
        });
        let by_status = by_status.into_iter().flatten().collect::<Vec<_>>().join(", ");
        line += &format!(" in {} of {} ({by_status})", count(objects, "object"), count(targets, "target"));
        for (number, how) in [(self.set_aside.ignored, "ignored"), (self.set_aside.baselined, "in the baseline")] {
            if number > 0 {
                line += &format!("; {} {how}", count(number, "finding"));
            }
        }
        line
    }

    /// What is said of a finding besides its message and places, a sentence each.
    pub(super) fn context(&self, finding: &Finding) -> Vec<String> {
        let mut lines = Vec::from_iter(finding.place.label.clone());
        if let Some(object) = finding.object() {
            let has_field = !finding.field.steps().is_empty();
            lines.push(if has_field { format!("in {object}, {}", finding.field) } else { format!("in {object}") });
        }
        let targets: Vec<_> = self.report.targets_of(finding).collect();
        if targets.iter().any(|target| *target != finding.place.file) {
            lines.push(format!("rendered by {}", some_of(targets.into_iter())));
        }
        if finding.place.approximate && finding.object().is_some() {
            lines.push("the line is the nearest that is known".into());
        }
        lines.extend(finding.help.iter().flat_map(|help| help.lines()).map(|help| format!("help: {help}")));
        lines
    }

    /// The message, the related places and the context, for formats that show no source.
    pub(super) fn description(&self, finding: &Finding) -> Vec<String> {
        let message = finding.message.lines().map(String::from);
        message.chain(finding.related.iter().map(mention)).chain(self.context(finding)).collect()
    }

    /// For readers that show only the first few.
    pub(super) fn errors_first(&self) -> impl Iterator<Item = &Finding> {
        let of = |severity| self.report.findings.iter().filter(move |finding| finding.severity == severity);
        of(Severity::Error).chain(of(Severity::Warning))
    }

    pub(super) fn describe_unchecked(&self, group: &Unchecked<'_>) -> String {
        let Unchecked { gap, count, targets } = group;
        format!("{count} not checked: {} (in {}); {}", gap.reason, some_of(self.names(targets)), gap.remedy)
    }

    pub(super) fn names<'b>(&'b self, targets: &'b [usize]) -> impl ExactSizeIterator<Item = &'b str> {
        targets.iter().map(|&target| self.report.targets[target].name.as_str())
    }
}

/// A related place in words: `values.yaml:3: the value comes from here`.
pub(super) fn mention(place: &Place) -> String {
    format!("{}:{}: {}", place.file, place.line, place.label.as_deref().unwrap_or("see also"))
}
