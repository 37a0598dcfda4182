//! JUnit XML: a suite for each target, and a case for each finding, gap and clean object.

use std::io::{self, Write};

use junit_report::{Duration, OffsetDateTime, TestCase, TestResult, TestSuite};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Outcome;
use crate::common::model::{FailOn, Finding, Gap, Identity, TargetReport};
use crate::common::show::text::printable;

pub fn write(outcome: &Outcome<'_>, out: &mut dyn Write) -> io::Result<()> {
    let report = outcome.report;
    let mut by_target = vec![Vec::new(); report.targets.len()];
    let mut general = Suite::new("kubevet");
    for finding in &report.findings {
        if finding.occurrences.is_empty() {
            general.add_finding(outcome, finding, None);
        }
        for occurrence in &finding.occurrences {
            by_target[occurrence.target].push((finding, occurrence.object.as_ref()));
        }
    }
    // Jenkins fails a report without tests.
    if report.targets.is_empty() {
        general.add("no target was selected", TestResult::Success);
    }

    let mut suites: Vec<_> =
        report.targets.iter().zip(by_target).map(|(target, found)| suite(outcome, target, &found)).collect();
    suites.extend(Some(general.suite).filter(|suite| suite.tests() > 0));
    suites[0].system_out = Some(format!("checked: {}", outcome.share_checked()));
    let mut junit = junit_report::Report::new();
    junit.add_testsuites(suites);
    // The writer writes a few bytes at a time, which is slow through a `dyn Write`.
    let mut out = io::BufWriter::new(out);
    junit.write_xml(&mut out).map_err(io::Error::other)?;
    writeln!(out)?;
    out.flush()
}

fn suite(outcome: &Outcome<'_>, target: &TargetReport, findings: &[(&Finding, Option<&Identity>)]) -> TestSuite {
    let mut suite = Suite::new(&target.name);
    let mut mentioned = FxHashSet::default();
    for &(finding, object) in findings {
        suite.add_finding(outcome, finding, object);
        mentioned.extend(object);
    }
    for (position, gap) in &target.gaps {
        let object = position.map(|position| &target.objects[position]);
        suite.add_gap(outcome, gap, object);
        mentioned.extend(object);
    }
    for object in target.objects.iter().filter(|object| !mentioned.contains(object)) {
        suite.add(&object.to_string(), TestResult::Success);
    }
    if suite.suite.tests() == 0 {
        suite.add("has no objects", TestResult::Success);
    }
    suite.suite
}

/// junit-report leaves control characters and `]]>` as they are, so all text enters through here.
struct Suite {
    suite: TestSuite,
    class: String,
    names: FxHashMap<String, usize>,
}

impl Suite {
    fn new(name: &str) -> Self {
        let name = printable(name);
        let mut suite = TestSuite::new(&name);
        // With no real times, the same input gives the same bytes.
        suite.timestamp = OffsetDateTime::UNIX_EPOCH;
        // Jenkins takes what stands before the last dot for a package.
        Self { suite, class: format!("kubevet.{}", name.replace('.', "_")), names: FxHashMap::default() }
    }

    /// A name that is taken gets a number, since GitLab drops a second case of one name.
    fn add(&mut self, name: &str, result: TestResult) -> &mut TestCase {
        let name = printable(name);
        let uses = self.names.entry(name.to_string()).and_modify(|uses| *uses += 1).or_insert(1);
        let name = if *uses == 1 { name } else { format!("{name} ({uses})").into() };
        let classname = Some(self.class.clone());
        self.suite.testcases.push_mut(TestCase { result, classname, ..TestCase::success(&name, Duration::ZERO) })
    }

    fn add_finding(&mut self, outcome: &Outcome<'_>, finding: &Finding, object: Option<&Identity>) {
        let Finding { rule, severity, place, field, .. } = finding;
        let name = format!("{}{} {field}", prefix(object), rule.id);
        let heading = format!("{}:{}:{}: {}[{}]", place.file, place.line, place.column, severity.name(), rule.id);
        let body = character_data(std::iter::once(heading).chain(outcome.description(finding)));
        let message = printable(finding.message.lines().next().unwrap_or_default()).into();
        let (result, output) = if *severity < outcome.fail_on.severity() {
            (TestResult::Success, Some(body))
        } else if matches!(rule.family(), "render" | "internal") {
            (TestResult::Error { type_: rule.id.into(), message, cause: Some(body) }, None)
        } else {
            (TestResult::Failure { type_: rule.id.into(), message, cause: Some(body) }, None)
        };
        let case = self.add(name.trim_end(), result);
        case.filepath = Some(printable(&outcome.workspace.in_repository(&place.file)).into());
        case.system_out = output;
    }

    fn add_gap(&mut self, outcome: &Outcome<'_>, gap: &Gap, object: Option<&Identity>) {
        let (type_, message) = ("unchecked".into(), printable(&gap.reason).into());
        let cause = Some(character_data([gap.reason.clone(), format!("help: {}", gap.remedy)]));
        let result = match outcome.fail_on {
            FailOn::Unchecked => TestResult::Failure { type_, message, cause },
            _ => TestResult::SkippedWithCause { type_, message, cause },
        };
        self.add(&format!("{}not checked", prefix(object)), result);
    }
}

fn prefix(object: Option<&Identity>) -> String {
    object.map(|object| format!("{object}: ")).unwrap_or_default()
}

/// Lines for a CDATA section. A `]]>` in them is spread over two sections.
fn character_data(lines: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<_> = lines.into_iter().map(|line| printable(&line).replace("]]>", "]]]]><![CDATA[>")).collect();
    lines.join("\n")
}
