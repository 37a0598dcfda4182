//! When a Job counts as failed, and when as done.

use crate::checks::Cursor;
use crate::checks::api::formats::QUALIFIED_NAME;
use crate::checks::api::{INVALID, pod};

const MOST_RULES: usize = 20;

/// Whether a Job's spec is the template in a CronJob. That gets no defaults, and keeps the fields that a Job loses
/// while their feature is off.
pub fn is_template(spec: Cursor<'_>) -> bool {
    spec.object().kind() == "CronJob"
}

pub fn failure(policy: Cursor<'_>, spec: Cursor<'_>) {
    policy.at("rules").optional().max_items(MOST_RULES).each(|rule| {
        let action = rule.at("action").required().one_of(&["FailJob", "FailIndex", "Ignore", "Count"]);
        let is_possible = |action: Cursor| action.text() != "FailIndex" || spec.at("backoffLimitPerIndex").is_set();
        action.must(is_possible, "the Job has no backoffLimitPerIndex", "set backoffLimitPerIndex, or use FailJob");
        let conditions = rule.at("onPodConditions");
        match rule.sole(|field| field == "onExitCodes" || (field == "onPodConditions" && !conditions.is_zero())) {
            Some(("onExitCodes", codes)) => exit_codes(codes, spec.at("template").at("spec")),
            Some(_) => conditions.optional().max_items(MOST_RULES).each(|condition| {
                condition.at("type").required().format(&QUALIFIED_NAME);
                // Before 1.34 only a Job, not the template of one, gets the default.
                let status = condition.at("status");
                let has_default = !is_template(spec) || status.since(34);
                if has_default { status.optional() } else { status.required() }.one_of(&["True", "False", "Unknown"]);
            }),
            None => rule.lacks_one_of(&["onExitCodes", "onPodConditions"]),
        }
    });
}

fn exit_codes(codes: Cursor<'_>, pod: Cursor<'_>) {
    let (container, operator) = (codes.at("containerName"), codes.at("operator"));
    if container.str().is_some_and(|name| !pod::container_names(pod).any(|known| known == name)) {
        container.refers_to_nothing("container", pod::container_names(pod));
    }
    operator.required().one_of(&["In", "NotIn"]);
    let mut previous = None;
    codes.at("values").required().max_items(255).each(|code| {
        let (is_failure, is_rising) = (code.int() != Some(0) || operator.text() != "In", code.int() > previous);
        code.if_set().must(|_| is_failure, "a zero exit code is no failure", "remove it").must(
            |_| is_rising,
            "must be above the code before it",
            "list each code once, in rising order",
        );
        previous = code.int();
    });
}

pub fn success(policy: Cursor<'_>, completions: Option<i64>) {
    let Some(completions) = completions else { return };
    policy.at("rules").required().max_items(MOST_RULES).each(|rule| {
        let (count, indexes) = (rule.at("succeededCount"), rule.at("succeededIndexes"));
        if !count.is_set() && !indexes.is_set() {
            rule.lacks_one_of(&["succeededCount", "succeededIndexes"]);
        }
        let listed = indexes.if_set().max_length(64 << 10).passed().and_then(|indexes| {
            let listed = count_indexes(indexes.str()?, completions);
            if listed.is_none() {
                let message = format!("{} is not a list of the Job's indexes", indexes.shown());
                let help = format!("list rising numbers and ranges below {completions}, as in 0,2-4");
                indexes.refuse(&INVALID, message, help);
            }
            listed
        });
        count.if_set().range(0..=listed.unwrap_or(completions));
    });
}

/// How many indexes a list such as `0,2-4` holds, if it rises and stays below `completions`.
fn count_indexes(list: &str, completions: i64) -> Option<i64> {
    if list.is_empty() {
        return Some(0);
    }
    let (mut count, mut previous) = (0, -1);
    for interval in list.split(',') {
        let (first, last): (i64, i64) = match interval.split_once('-') {
            Some((first, last)) => {
                Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first < last)?
            }
            None => interval.parse().ok().map(|index| (index, index))?,
        };
        if first <= previous || last >= completions {
            return None;
        }
        count += last - first + 1;
        previous = last;
    }
    Some(count)
}
