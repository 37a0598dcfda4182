//! Picks from a change what a reviewer wants to know: deletions, new versions, restarts, and the diff without its noise.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::lines::{mask, object_lines, shown, totals};
use crate::checks::update::data_in;
use crate::common::model::{Deletion, FieldChange, Object, Plan, Repeated, Review, VersionChange};
use crate::common::show::Mask;
use crate::render::Renderer;
use crate::run::change::{Change, Comparison, Edit, Fate, ObjectChange};
use crate::text::path::{FieldPath, Step};

/// Labels that hold a chart's version, and so change on every object of a release.
const VERSION_LABELS: [&str; 3] = ["helm.sh/chart", "app.kubernetes.io/version", "chart"];

pub fn review(change: &Change, comparisons: &[Comparison], plan: &Plan, renderer: &Renderer) -> Review {
    let mask = &mask(change, comparisons, plan, renderer);
    let mut deleted = grouped(comparisons, mask, |it| {
        it.objects.iter().filter_map(|change| deletion(change, mask)).chain(unseen_deletion(it, mask)).collect()
    });
    deleted.sort_by_key(|row| row.what.data.is_none());
    Review {
        deleted,
        versions: grouped(comparisons, mask, |it| {
            it.objects.iter().flat_map(|change| versions(change, mask)).collect()
        }),
        restarts: grouped(comparisons, mask, |it| {
            it.objects.iter().filter(|it| restarts(it)).map(|it| name(it, mask)).collect()
        }),
        diffs: grouped(comparisons, mask, |it| it.objects.iter().filter_map(|change| diff(change, mask)).collect()),
        unseen: grouped(comparisons, mask, |it| it.gap.iter().map(|gap| shown(&gap.reason, mask)).collect()),
        totals: totals(comparisons),
    }
}

/// In the order in which each is first met.
fn grouped<T: Clone + Eq + Hash>(
    comparisons: &[Comparison],
    mask: &Mask,
    pick: impl Fn(&Comparison) -> Vec<T>,
) -> Vec<Repeated<T>> {
    let (mut rows, mut positions) = (Vec::<Repeated<T>>::new(), FxHashMap::default());
    for comparison in comparisons {
        for what in pick(comparison) {
            let position = *positions.entry(what.clone()).or_insert(rows.len());
            if position == rows.len() {
                rows.push(Repeated { what, targets: Vec::new() });
            }
            rows[position].targets.push(shown(&comparison.target, mask));
            rows[position].targets.dedup();
        }
    }
    rows
}

fn name(change: &ObjectChange, mask: &Mask) -> String {
    shown(&change.object.identity().to_string(), mask)
}

fn deletion(change: &ObjectChange, mask: &Mask) -> Option<Deletion> {
    let fate = change.loss.as_ref()?.fate;
    let is_deleted = fate == Fate::Deleted || (fate == Fate::IfPruned && matches!(change.edit, Edit::Removed));
    is_deleted.then(|| Deletion {
        object: name(change, mask),
        data: data_in(&change.object),
        is_certain: fate == Fate::Deleted,
    })
}

fn unseen_deletion(comparison: &Comparison, mask: &Mask) -> Option<Deletion> {
    let is_certain = comparison.unseen_loss.as_ref()?.fate == Fate::Deleted;
    Some(Deletion {
        object: format!("all of {}", shown(comparison.target.rsplit(": ").next().unwrap_or_default(), mask)),
        data: Some("not known, since it could not be rendered"),
        is_certain,
    })
}

fn keys(field: &FieldPath) -> Vec<&str> {
    field.steps().iter().filter_map(|step| if let Step::Key(key) = step { Some(&**key) } else { None }).collect()
}

fn changed_fields(change: &ObjectChange) -> impl Iterator<Item = (&Object, &FieldChange)> {
    let changed = if let Edit::Changed { before, fields } = &change.edit { Some((before, fields)) } else { None };
    changed.into_iter().flat_map(|(before, fields)| fields.iter().map(move |field| (before, field)))
}

/// Those of images, and of the charts and sources that deployers name.
fn versions(change: &ObjectChange, mask: &Mask) -> Vec<VersionChange> {
    let mut found = Vec::new();
    for (before, field) in changed_fields(change).filter(|(before, field)| !before.is_secret(&field.field)) {
        let is_version = matches!(
            keys(&field.field)[..],
            [.., "image" | "imageName" | "targetRevision"]
                | [.., "image" | "ref", "tag" | "semver"]
                | ["spec", "chart", "spec", "version"]
        );
        if let (true, [Some(from), Some(to)]) = (is_version, field.values(before, &change.object))
            && !from.is_map()
            && !to.is_map()
        {
            // The digest adds nothing where the tag says that it changed.
            let [from, to] = [from, to].map(|value| value.spelling());
            let [short_from, short_to] =
                [from, to].map(|text| text.split_once("@sha256:").map_or(text, |(tag, _)| tag));
            let [from, to] = if short_from == short_to { [from, to] } else { [short_from, short_to] };
            found.push(VersionChange {
                object: name(change, mask),
                from: shown(&mask.value(from), mask),
                to: shown(&mask.value(to), mask),
            });
        }
    }
    found
}

fn restarts(change: &ObjectChange) -> bool {
    let object = &change.object;
    let strategy = object.root().dig(&["spec", "updateStrategy", "type"]).and_then(|it| it.as_str());
    let rolls =
        matches!(object.kind(), "Deployment" | "StatefulSet" | "DaemonSet" | "Rollout") && strategy != Some("OnDelete");
    rolls && changed_fields(change).any(|(_, field)| keys(&field.field).starts_with(&["spec", "template"]))
}

fn is_noise(field: &FieldChange) -> bool {
    match keys(&field.field)[..] {
        [.., "metadata", "labels", key] => VERSION_LABELS.contains(&key),
        [.., "metadata", "annotations", key] => key.contains("checksum"),
        _ => false,
    }
}

fn diff(change: &ObjectChange, mask: &Mask) -> Option<Vec<String>> {
    let lines = object_lines(change, |field| !is_noise(field), mask);
    (lines.len() > 1 || !matches!(change.edit, Edit::Changed { .. })).then_some(lines)
}
