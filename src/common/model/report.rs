//! The outcome of a run, which every output format is written from.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Finding, Gap, Identity, Lack, Review, Severity, Standing, TargetKind};

#[derive(Debug, Default)]
pub struct Report {
    pub targets: Vec<TargetReport>,
    /// Sorted by place.
    pub findings: Vec<Finding>,
    /// Of each chart that is checked by itself.
    pub reach: Vec<Reach>,
    /// Of a change.
    pub review: Option<Review>,
    /// The targets of the plan that the run was not asked about, by their names at the root.
    pub other_targets: Vec<String>,
    /// The entries of the baseline that a whole run has no finding for.
    pub stale: Vec<BaselineEntry>,
    /// The wall time of each stage of the run.
    pub stages: Vec<(&'static str, Duration)>,
}

/// A finding that a team has accepted for now. It names no line and holds no message, so no value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BaselineEntry {
    /// Relative to the repository's root.
    pub file: String,
    pub rule: String,
    /// Each object that the finding shows in, as `Kind namespace/name`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub field: String,
    /// Format 1 has neither this nor the targets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
}

#[derive(Debug)]
pub struct TargetReport {
    pub name: String,
    pub name_at_root: String,
    pub kind: TargetKind,
    pub standing: Standing,
    pub objects: Vec<Identity>,
    /// What was not checked, with the position in `objects` that it concerns, if one.
    pub gaps: Vec<(Option<usize>, Gap)>,
    /// How it was rendered, where that is not the usual way.
    pub notes: Vec<String>,
    /// A hash of each fault that an object's own annotation has silenced. Several targets may have the same.
    pub silenced: Vec<u64>,
    pub render_time: Duration,
    pub check_time: Duration,
    /// The render came from the cache.
    pub cached: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Passed,
    Failed,
    /// Nothing failed, but something was not checked.
    Partial,
    /// It gave no object to check.
    Unchecked,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Partial => "partial",
            Self::Unchecked => "unchecked",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Summary {
    pub targets: usize,
    pub objects: usize,
    pub errors: usize,
    pub warnings: usize,
    pub unchecked: usize,
}

/// How much of what is deployed was checked.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Coverage {
    /// The objects that had a schema.
    pub objects: Share,
    /// The Helm targets that were rendered.
    pub releases: Share,
    /// The same of kustomizations and manifests.
    pub others: Share,
    /// What closes most of the gap.
    pub command: Option<&'static str>,
}

/// How much of a chart's own templates was rendered.
#[derive(Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reach {
    pub chart: String,
    pub templates: Share,
    /// `None` if it was not explored.
    pub branches: Option<Share>,
    /// Those that exploring took.
    pub renders: usize,
    pub unreached_templates: Vec<Unreached>,
    pub unreached_branches: Vec<Unreached>,
    /// Those with templates. Exploring renders them as the chart's values leave them.
    pub unexplored_subcharts: Vec<String>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Unreached {
    pub file: String,
    pub line: usize,
    pub condition: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Share {
    pub checked: usize,
    pub total: usize,
}

/// Everything that went unchecked for one reason.
#[derive(Debug)]
pub struct Unchecked<'a> {
    pub gap: &'a Gap,
    pub count: usize,
    /// Positions in the report's targets.
    pub targets: Vec<usize>,
}

impl TargetReport {
    /// An object counts once, however many of its parts were not checked.
    pub fn unchecked(&self) -> usize {
        let mut objects: Vec<_> = self.gaps.iter().filter_map(|(object, _)| *object).collect();
        let others = self.gaps.len() - objects.len();
        objects.sort_unstable();
        objects.dedup();
        others + objects.len()
    }
}

impl Report {
    pub fn summary(&self) -> Summary {
        let errors = self.findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        Summary {
            targets: self.targets.len(),
            objects: self.targets.iter().map(|target| target.objects.len()).sum(),
            errors,
            warnings: self.findings.len() - errors,
            unchecked: self.targets.iter().map(TargetReport::unchecked).sum(),
        }
    }

    /// Whether something that a cluster may get was not rendered.
    pub fn is_incomplete(&self) -> bool {
        self.targets.iter().any(|it| it.standing.must_render() && it.objects.is_empty() && !it.gaps.is_empty())
    }

    pub fn coverage(&self) -> Coverage {
        let (mut coverage, mut fetchable, mut undefined) = (Coverage::default(), 0, 0);
        for (target, status) in self.targets.iter().zip(self.statuses(Severity::Error)) {
            let lacking = |lack| target.gaps.iter().filter(|(_, gap)| gap.lack == lack).count();
            fetchable += lacking(Lack::Download) + lacking(Lack::SchemaDownload);
            undefined += lacking(Lack::Schema);
            coverage.objects.total += target.objects.len();
            coverage.objects.checked += target.objects.len() - lacking(Lack::Schema) - lacking(Lack::SchemaDownload);
            let share = if target.kind == TargetKind::Helm { &mut coverage.releases } else { &mut coverage.others };
            share.total += 1;
            share.checked += usize::from(!target.objects.is_empty() || status == Status::Passed);
        }
        let command =
            if fetchable > 0 { Some("kubevet fetch") } else { (undefined > 0).then_some("kubevet crds pull") };
        Coverage { command, ..coverage }
    }

    /// The status of each target, where findings of the severity `failing` and above fail it.
    pub fn statuses(&self, failing: Severity) -> Vec<Status> {
        let unless_failed = |target: &TargetReport| match (target.gaps.is_empty(), target.objects.is_empty()) {
            (true, _) => Status::Passed,
            (false, false) => Status::Partial,
            (false, true) => Status::Unchecked,
        };
        let mut statuses: Vec<_> = self.targets.iter().map(unless_failed).collect();
        for finding in self.findings.iter().filter(|finding| finding.severity >= failing) {
            finding.occurrences.iter().for_each(|occurrence| statuses[occurrence.target] = Status::Failed);
        }
        statuses
    }

    /// Sorted by remedy, so that the reasons that share one stand together.
    pub fn unchecked(&self) -> Vec<Unchecked<'_>> {
        let mut groups = BTreeMap::new();
        for (position, target) in self.targets.iter().enumerate() {
            for (_, gap) in &target.gaps {
                let empty = Unchecked { gap, count: 0, targets: Vec::new() };
                let group = groups.entry((&gap.remedy, &gap.reason)).or_insert(empty);
                group.count += 1;
                if group.targets.last() != Some(&position) {
                    group.targets.push(position);
                }
            }
        }
        groups.into_values().collect()
    }

    /// The names of the targets that a finding shows in, each once.
    pub fn targets_of<'a>(&'a self, finding: &'a Finding) -> impl Iterator<Item = &'a str> {
        let by_target = finding.occurrences.chunk_by(|a, b| a.target == b.target);
        by_target.map(|occurrences| self.targets[occurrences[0].target].name.as_str())
    }
}

/// What fails the run. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    /// Errors
    #[default]
    Error,
    /// Errors and warnings
    Warning,
    /// Errors, warnings and anything that was not checked
    Unchecked,
}

impl FailOn {
    pub fn severity(self) -> Severity {
        if self == Self::Error { Severity::Error } else { Severity::Warning }
    }

    pub fn is_reached(self, summary: &Summary) -> bool {
        summary.errors > 0
            || (self != Self::Error && summary.warnings > 0)
            || (self == Self::Unchecked && summary.unchecked > 0)
    }
}

/// How many findings were left out of a report.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct SetAside {
    /// By an ignore in `kubevet.yaml`, or by an object's annotation.
    pub ignored: usize,
    pub baselined: usize,
    /// By `--only-new`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<usize>,
    /// The deletions that a person has accepted, in the check of a change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<usize>,
}
