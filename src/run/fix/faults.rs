//! What a check found, in a form that can be compared before and after an edit.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::model::{Finding, Report, Severity};

/// An edit adds no line, so the line of a fault stays. Its column and the path of its field may change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FaultKey {
    pub file: String,
    pub line: usize,
    pub rule: &'static str,
    pub message: String,
    severity: Severity,
}

impl FaultKey {
    pub fn of(Finding { place, rule, message, severity, .. }: &Finding) -> Self {
        Self {
            file: place.file.clone(),
            line: place.line,
            rule: rule.id,
            message: message.clone(),
            severity: *severity,
        }
    }
}

#[derive(Default)]
pub struct Faults {
    /// How many findings there are of each key, in each target.
    counts: BTreeMap<(FaultKey, String), usize>,
    /// Of each target, how many objects it has and how many things in it were not checked.
    sizes: BTreeMap<String, (usize, usize)>,
}

impl Faults {
    pub fn of(report: &Report) -> Self {
        let mut counts = BTreeMap::new();
        for finding in &report.findings {
            for target in BTreeSet::from_iter(report.targets_of(finding)) {
                *counts.entry((FaultKey::of(finding), target.to_owned())).or_default() += 1;
            }
        }
        let sizes = report.targets.iter().map(|it| (it.name.clone(), (it.objects.len(), it.unchecked())));
        Self { counts, sizes: sizes.collect() }
    }

    pub fn added_since(&self, earlier: &Self) -> BTreeSet<FaultKey> {
        let added = self.counts.iter().filter(|(key, count)| earlier.counts.get(key).is_none_or(|old| old < count));
        added.map(|((key, _), _)| key.clone()).collect()
    }

    pub fn count(&self, key: &FaultKey) -> usize {
        let from_key = self.counts.range((key.clone(), String::new())..);
        from_key.take_while(|((other, _), _)| other == key).map(|(_, count)| count).sum()
    }

    /// A target that has lost an object, or of which less is checked. A fault can hide there.
    pub fn shrunk_since<'a>(&self, earlier: &'a Self) -> Option<&'a str> {
        let has_shrunk = |name: &String, (objects, unchecked): (usize, usize)| match self.sizes.get(name) {
            Some(&(now, unchecked_now)) => now < objects || (now == objects && unchecked_now > unchecked),
            // Of a change, a report has only the targets that it reaches. An edit may undo the change.
            None => false,
        };
        earlier.sizes.iter().find(|(name, size)| has_shrunk(name, **size)).map(|(name, _)| name.as_str())
    }
}
