//! The totals and sentences that the formats share.

use std::collections::BTreeMap;

use crate::common::config::Workspace;
use crate::common::model::{
    Coverage, FailOn, Finding, Place, Reach, Report, SetAside, Severity, Share, Status, Summary, Unchecked, Unreached,
};
use crate::common::model::{Occurrence, Standing};
use crate::common::show::text::{count, some_of};

pub struct Outcome<'a> {
    pub(super) report: &'a Report,
    pub(super) workspace: &'a Workspace,
    pub(super) fail_on: FailOn,
    pub(super) set_aside: SetAside,
    pub(super) summary: Summary,
    pub(super) coverage: Coverage,
    pub(super) statuses: Vec<Status>,
    pub(super) unchecked: Vec<Unchecked<'a>>,
    /// The URL that a file's path follows in a link.
    pub link_base: Option<String>,
    /// The versions of helm and kustomize, for the JSON report.
    pub renderers: BTreeMap<&'static str, String>,
}

/// One line of what was not checked.
pub(super) struct Row<'a> {
    pub count: usize,
    pub reason: String,
    pub remedy: &'a str,
    /// Empty in a row that stands for several reasons.
    pub targets: &'a [usize],
}

impl<'a> Row<'a> {
    pub fn of(Unchecked { gap, count, targets }: &'a Unchecked<'a>) -> Self {
        Self { count: *count, reason: gap.reason.clone(), remedy: &gap.remedy, targets }
    }
}

impl<'a> Outcome<'a> {
    pub fn new(report: &'a Report, workspace: &'a Workspace, fail_on: FailOn, set_aside: SetAside) -> Self {
        let (summary, statuses, unchecked) =
            (report.summary(), report.statuses(fail_on.severity()), report.unchecked());
        Self {
            report,
            workspace,
            fail_on,
            set_aside,
            summary,
            coverage: report.coverage(),
            statuses,
            unchecked,
            link_base: None,
            renderers: BTreeMap::new(),
        }
    }

    pub fn fails(&self) -> bool {
        self.fail_on.is_reached(&self.summary)
    }

    pub(super) fn status(&self) -> &'static str {
        if self.fails() {
            "failed"
        } else if self.report.is_incomplete() {
            "incomplete"
        } else {
            "passed"
        }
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
        line += &self.findings_set_aside();
        if let Some(old) = self.set_aside.old.filter(|old| *old > 0) {
            line += &format!("; {} from before the change", count(old, "finding"));
        }
        match self.report.stale.len() {
            0 => line,
            1 => line + "; 1 stale entry in the baseline",
            stale => format!("{line}; {stale} stale entries in the baseline"),
        }
    }

    /// What the settings, annotations and people have taken out of the findings, each after a semicolon.
    pub(super) fn findings_set_aside(&self) -> String {
        let SetAside { ignored, baselined, accepted, .. } = self.set_aside;
        let counts = [
            (ignored, "finding", "ignored"),
            (baselined, "finding", "in the baseline"),
            (accepted.unwrap_or(0), "deletion", "accepted"),
        ];
        let counts = counts.into_iter().filter(|(number, ..)| *number > 0);
        counts.map(|(number, noun, how)| format!("; {} {how}", count(number, noun))).collect()
    }

    /// `412 of 528 objects, 10 of 79 releases`, and how to check more.
    pub(super) fn share_checked(&self) -> String {
        let Coverage { objects, releases, others, command } = self.coverage;
        let of = |Share { checked, total }, noun| format!("{checked} of {}", count(total, noun));
        let mut line = of(objects, "object");
        if releases.total > 0 {
            line += &format!(", {}", of(releases, "release"));
        }
        if others.checked < others.total {
            line += &format!(", {}", of(others, if releases.total > 0 { "other target" } else { "target" }));
        }
        line + &command.map(|command| format!("; to check more, run `{command}`")).unwrap_or_default()
    }

    /// How much of the charts' templates was rendered. `None` if that is all, without exploring.
    pub(super) fn share_reached(&self) -> Option<String> {
        let all = &self.report.reach;
        let sum = |share: fn(&Reach) -> Option<Share>| {
            all.iter().filter_map(share).fold((0, 0), |(checked, total), it| (checked + it.checked, total + it.total))
        };
        let ((templates, all_templates), (branches, all_branches)) =
            (sum(|it| Some(it.templates)), sum(|it| it.branches));
        let of_all = count(all_templates, "template");
        if all.iter().all(|reach| reach.branches.is_none()) {
            let silent = all_templates - templates;
            return (silent > 0).then(|| {
                format!("{silent} of {of_all} rendered nothing; to try other values, run `kubevet --explore`")
            });
        }
        let renders = count(all.iter().map(|reach| reach.renders).sum(), "render");
        let noun = if all_branches == 1 { "branch" } else { "branches" };
        let mut line = format!("reached {templates} of {of_all} and {branches} of {all_branches} {noun}, in {renders}");
        let subcharts: Vec<_> = all.iter().flat_map(|reach| &reach.unexplored_subcharts).map(String::as_str).collect();
        if !subcharts.is_empty() {
            line += &format!(
                "; subcharts were not explored: {}",
                crate::common::show::text::some_of(subcharts.into_iter())
            );
        }
        Some(line)
    }

    /// What exploring never reached, whole templates first: `templates/a.yaml:3: if .Values.a`.
    pub(super) fn unreached(&self) -> Vec<String> {
        let explored = self.report.reach.iter().filter(|reach| reach.branches.is_some());
        let templates: Vec<_> = explored.clone().flat_map(|reach| &reach.unreached_templates).collect();
        let branches = explored.flat_map(|reach| &reach.unreached_branches);
        let branches = branches.filter(|branch| templates.iter().all(|template| template.file != branch.file));
        let line = |Unreached { file, line, condition }: &Unreached| {
            format!("{file}:{line}: {:.120}", condition.as_deref().unwrap_or("the template prints nothing"))
        };
        templates.iter().copied().chain(branches).map(line).collect()
    }

    /// What went unchecked, for a reader: the kinds that lack a schema for one cause are one row.
    pub(super) fn folded(&self) -> Vec<Row<'_>> {
        let mut rows = Vec::new();
        for groups in
            self.unchecked.chunk_by(|a, b| a.gap.remedy == b.gap.remedy && a.gap.is_of_schema() && b.gap.is_of_schema())
        {
            let mut row = Row::of(&groups[0]);
            if groups.len() > 1 {
                let mut kinds = Vec::from_iter(groups);
                kinds.sort_by_key(|group| std::cmp::Reverse(group.count));
                // The reason ends in the kind.
                let named = |group: &&Unchecked<'_>| {
                    format!("{} ({})", group.gap.reason.rsplit(' ').next().unwrap_or_default(), group.count)
                };
                let kinds: Vec<_> = kinds.iter().map(named).collect();
                row.reason =
                    format!("no schema for {} kinds: {}", kinds.len(), some_of(kinds.iter().map(String::as_str)));
                (row.count, row.targets) = (groups.iter().map(|group| group.count).sum(), &[]);
            }
            rows.push(row);
        }
        rows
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
        let is_undeployed =
            |it: &Occurrence| matches!(self.report.targets[it.target].standing, Standing::Sibling | Standing::Leftover);
        if !finding.occurrences.is_empty() && finding.occurrences.iter().all(is_undeployed) {
            lines.push(
                "kubevet found nothing that deploys this file; if the file is unused, add it to `exclude`".into(),
            );
        }
        lines.extend(finding.settings.iter().map(|settings| format!("the finding appears {settings}")));
        lines.extend((finding.is_new == Some(false)).then(|| "this finding existed before the change".into()));
        if !finding.versions.is_empty() {
            lines.push(format!("on Kubernetes {}", finding.version_names().join(", ")));
        }
        if finding.place.approximate && finding.object().is_some() {
            lines.push("the exact line is not known; this is the nearest one".into());
        }
        let help = finding.help.as_ref().map(ToString::to_string).unwrap_or_default();
        lines.extend(help.lines().map(|line| format!("help: {line}")));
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

    pub(super) fn describe_unchecked(&self, row: &Row<'_>) -> String {
        format!("{} not checked: {}; {}", row.count, self.reason_and_targets(row), row.remedy)
    }

    pub(super) fn reason_and_targets(&self, Row { reason, targets, .. }: &Row<'_>) -> String {
        if targets.is_empty() { reason.clone() } else { format!("{reason} (in {})", some_of(self.names(targets))) }
    }

    pub(super) fn names<'b>(&'b self, targets: &'b [usize]) -> impl ExactSizeIterator<Item = &'b str> {
        targets.iter().map(|&target| self.report.targets[target].name.as_str())
    }
}

/// A related place in words: `values.yaml:3: the value comes from here`.
pub(super) fn mention(place: &Place) -> String {
    format!("{}:{}: {}", place.file, place.line, place.label.as_deref().unwrap_or("see also"))
}
