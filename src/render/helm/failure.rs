//! Makes a finding of what helm printed when it failed.

use super::chart::Subchart;
use crate::common::model::{Complaint, Problem};
use crate::common::show::Mask;
use crate::render::tool::failure::{self, error_of};
use crate::text::template;

const REMEDIES: &[(&str, &str)] = &[
    ("execution error at", "set the value in values.yaml, in a ci/*.yaml file, or with --values or --set"),
    ("specifications of the schema", "change the value, or values.schema.json"),
    ("nil pointer", "give the parent of that value a default in values.yaml, or guard it with `with`"),
    ("YAML parse error", "the line is one of the rendered text, which `helm template --debug` prints"),
    ("requires kubeVersion", "choose a version that the chart supports with --kubernetes-version"),
    ("missing in charts/", "run `helm dependency build`"),
    ("cannot load ", "fix the YAML of the file that is named"),
    ("unknown flag", "update helm to 3.16 or later"),
    ("", "run `helm template` on the chart to see the whole message"),
];

pub fn problem(complaint: &str, mask: &Mask) -> Problem {
    let cause = error_of(complaint).split("Use --debug flag").next().unwrap_or_default();
    let mut problem = failure::problem("helm", cause, complaint, mask, REMEDIES);
    problem.fault.complaint = Some(sort_of(cause));
    if problem.fault.complaint == Some(Complaint::LostRoot) {
        problem.fault.help = Some("within `with` and `range` the dot is the value; write `$` for the root".into());
    }
    problem
}

/// Whether the chart itself refuses its values, as it does where one is required.
fn is_missing_value(complaint: &str) -> bool {
    is_refusal(complaint) || is_of_schema(complaint)
}

pub fn is_of_schema(complaint: &str) -> bool {
    complaint.contains("specifications of the schema")
}

/// Whether it wants a value that is absent, rather than refusing one that is there.
pub fn asks_for_a_value(complaint: &str) -> bool {
    // How helm 3 and helm 4 say that a value is missing or empty.
    let signs = [
        "missing propert",
        "is required",
        "minLength",
        "minItems",
        "got null",
        "given: null",
        "String length",
        "at least",
    ];
    let mut faults = complaint.lines().filter(|line| line.starts_with("- "));
    is_refusal(complaint)
        || (is_missing_value(complaint) && faults.all(|it| signs.iter().any(|sign| it.contains(sign))))
}

/// Whether a template has called `fail` or `required`.
pub fn is_refusal(complaint: &str) -> bool {
    complaint.contains("execution error at")
}

/// Whether other values might mend it.
pub fn may_lack_a_value(complaint: &str) -> bool {
    is_missing_value(complaint) || complaint.contains(" executing ")
}

/// `include` and `template` each have their own words for it.
pub fn lacks_a_helper(complaint: &str) -> bool {
    complaint.contains("no template \"") || (complaint.contains("<{{template \"") && complaint.contains("not defined"))
}

/// Whether the real dependency might not fail as its stand-in did.
pub fn may_be_the_cause(subchart: &Subchart, complaint: &str) -> bool {
    let key = subchart.key();
    let signs = [".Subcharts", &format!("/charts/{key}/"), &format!("\n{key}:\n")].map(String::from);
    // The dependency's defaults are missing, its own and the global ones.
    let lacks_defaults = complaint.contains("nil pointer") && (complaint.contains(key) || complaint.contains("global"));
    subchart.is_doubtful()
        && (lacks_defaults || lacks_a_helper(complaint) || signs.iter().any(|sign| complaint.contains(sign)))
}

/// Whether helm found no `.Values` or the like in the dot.
pub fn has_lost_root(output: &str) -> bool {
    let mut fields = failed_expression(output).and_then(|it| it.strip_prefix('.')).unwrap_or_default().split('.');
    let root = fields.next().unwrap_or_default();
    // In `.Values.a.a`, the nil may as well be `.Values.a`.
    let is_nil = fields.next().is_some_and(|next| {
        output.lines().any(|line| line.trim_end().ends_with(&format!("evaluating interface {{}}.{next}")))
            && fields.all(|later| later != next)
    });
    template::is_of_root(root)
        && !output.contains("error calling tpl")
        && (is_nil || output.contains(&format!("can't evaluate field {root} ")))
}

/// The expression that Go quotes last, as in `at <eq .Values.a 1>: `.
pub fn failed_expression(output: &str) -> Option<&str> {
    Some(output.rsplit_once(" at <")?.1.split_once(">:")?.0)
}

fn sort_of(cause: &str) -> Complaint {
    let has = |signs: &[&str]| signs.iter().any(|sign| cause.contains(sign));
    if is_missing_value(cause) {
        Complaint::Refusal
    } else if has(&["parse error at"]) && !has(&["error calling tpl"]) {
        Complaint::Unparsed
    } else if has_lost_root(cause) {
        Complaint::LostRoot
    } else if has(&["nil pointer", "can't evaluate field", "no template ", "not defined", "wrong number of args"]) {
        if has(&["error calling tpl"]) { Complaint::CrashInValue } else { Complaint::Crash }
    } else if has(&["is not a method but has arguments", "can't give argument to non-function"]) {
        Complaint::Crash
    } else if has(&["YAML parse error", "error parsing"]) {
        Complaint::NotYaml
    } else if has(&["invalid value", "out of range", "untyped nil", "got interface {}"]) {
        Complaint::Empty
    } else if has(&[" executing "]) {
        Complaint::WrongType
    } else {
        Complaint::Other
    }
}
