//! Makes many findings readable: those of one cause together, and a table of where the rest are.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::common::model::{Finding, Severity};
use crate::common::show::text::some_of;

/// Fewer findings than this are shown one by one.
const MANY: usize = 3;

/// Findings of one rule that stand at one place or say the same, in the order of their first.
pub fn by_cause<'a>(findings: &[&'a Finding]) -> Vec<Vec<&'a Finding>> {
    let alone = findings.iter().map(|&finding| vec![finding]).collect();
    let by_place =
        join(alone, |it| (!it.place.approximate).then_some((&it.place.file, it.place.line, it.place.column)));
    join(by_place, |finding| Some(&finding.message))
}

fn join<'a, K: Hash + Eq>(
    groups: Vec<Vec<&'a Finding>>,
    key: impl Fn(&'a Finding) -> Option<K>,
) -> Vec<Vec<&'a Finding>> {
    let key = |finding: &'a Finding| Some((finding.rule.id, finding.is_new, key(finding)?));
    let mut counts = FxHashMap::<_, usize>::default();
    for key in groups.iter().filter_map(|group| key(group[0])) {
        *counts.entry(key).or_default() += 1;
    }
    let (mut joined, mut positions) = (Vec::<Vec<_>>::new(), FxHashMap::default());
    for group in groups {
        let shared = key(group[0]).filter(|key| counts[key] >= MANY);
        let position = shared.map_or(joined.len(), |key| *positions.entry(key).or_insert(joined.len()));
        match joined.get_mut(position) {
            Some(earlier) => earlier.extend(group),
            None => joined.push(group),
        }
    }
    joined
}

/// What is said of the findings of a cause besides its first.
pub fn others(cause: &[&Finding]) -> Option<String> {
    let (first, others) = cause.split_first().filter(|(_, others)| !others.is_empty())?;
    let place = |finding: &Finding| format!("{}:{}", finding.place.file, finding.place.line);
    let mut places: Vec<_> = others.iter().map(|other| place(other)).filter(|other| *other != place(first)).collect();
    places.dedup();
    let at = if places.is_empty() { "this line".into() } else { some_of(places.iter().map(String::as_str)) };
    Some(format!("{} more like this, at {at}", others.len()))
}

/// A row for each rule, errors last: how many findings it has, and in which folders most are.
pub fn table(findings: &[&Finding]) -> Vec<(usize, Severity, &'static str, String)> {
    let mut rules = BTreeMap::<_, BTreeMap<&str, usize>>::new();
    for finding in findings {
        let file = &finding.place.file;
        let folder = file.match_indices('/').take(2).last().map_or(".", |(end, _)| &file[..end]);
        *rules.entry((finding.severity, finding.rule.id)).or_default().entry(folder).or_default() += 1;
    }
    let mut rows = Vec::new();
    for ((severity, rule), folders) in rules {
        let mut folders = Vec::from_iter(folders);
        folders.sort_by_key(|(_, count)| Reverse(*count));
        let named: Vec<_> = folders.iter().map(|(folder, count)| format!("{folder} ({count})")).collect();
        rows.push((
            folders.iter().map(|(_, count)| count).sum(),
            severity,
            rule,
            some_of(named.iter().map(String::as_str)),
        ));
    }
    rows
}
