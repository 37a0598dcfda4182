//! Picks from a change what a reviewer wants to know: deletions, flags, new versions, and the diff without its noise.

use std::borrow::Cow;
use std::hash::Hash;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{flags, is_left_behind, mask, whole, worth_showing};
use crate::checks::update::{Bump, Version, data_in};
use crate::common::model::{
    Concern, Deletion, FieldChange, FieldDiff, Flag, Lack, Naming, NotChecked, ObjectDiff, Plan, Repeated, Report,
    Review, Target, VersionChange,
};
use crate::common::show::Mask;
use crate::common::show::text::{count, printable};
use crate::render::Renderer;
use crate::run::change::{Change, Comparison, Edit, Fate, ObjectChange};
use crate::text::syntax::excerpt::shortened;

/// Labels that hold a chart's version, and so change on every object of a release.
const VERSION_LABELS: [&str; 3] = ["helm.sh/chart", "app.kubernetes.io/version", "chart"];

/// A changed value and an added object are cut after this many lines, and a line after this many bytes.
const VALUE_LINES: usize = 60;
const OBJECT_LINES: usize = 400;
const LINE_BYTES: usize = 300;

/// `report` is the run's, after the settings have been applied to it.
pub fn review(
    change: &Change,
    comparisons: &[Comparison],
    report: &Report,
    plan: &Plan,
    renderer: &Renderer,
) -> Review {
    let shown = worth_showing(comparisons);
    let mask = &mask(change, &shown, plan, renderer);
    let diff = whole(&shown, mask);
    let mut lists = Lists::default();
    for detail in change.settings.weakenings() {
        let flag = Flag { concern: Concern::WeakerChecks, detail: short(&mask.line(&detail)) };
        lists.flags.add(flag, &printable(&change.settings.file), "");
    }
    for (comparison, of_target) in shown.iter().zip(&diff.targets) {
        let place = mask.line(place_of(comparison.pair.target()));
        for (change, object) in comparison.objects.iter().zip(&of_target.objects) {
            lists.add(change, object, &place, mask);
        }
        if let Some(loss) = &comparison.unseen_loss {
            let (data, is_certain) = (Some("not known, since it could not be rendered"), loss.fate == Fate::Deleted);
            let all = format!("all of {}", mask.line(comparison.pair.target().label()));
            lists.deleted.add(Deletion { data, is_certain, is_accepted: loss.is_accepted }, &all, &place);
        }
    }
    let mut review = Review {
        deleted: lists.deleted.rows(),
        left_behind: lists.left_behind.rows(),
        flags: lists.flags.rows(),
        versions: lists.versions.rows(),
        restarts: lists.restarts.rows(),
        unchecked: unchecked(comparisons, report, mask),
        changed: lists.changed.rows(),
        added: lists.added.rows(),
        diff,
    };
    review.deleted.sort_by_key(|row| row.what.data.is_none());
    review.flags.sort_by_key(|row| row.what.concern);
    join_tags(&mut review.versions);
    review
}

fn place_of(target: &Target) -> &str {
    if let Naming::AfterOwner { entry, .. } = &target.naming { entry } else { &target.name }
}

#[derive(Default)]
struct Lists {
    deleted: List<Deletion>,
    left_behind: List<()>,
    flags: List<Flag>,
    versions: List<VersionChange>,
    restarts: List<()>,
    changed: List<Vec<String>>,
    added: List<Vec<String>>,
}

impl Lists {
    fn add(&mut self, change: &ObjectChange, diff: &ObjectDiff, place: &str, mask: &Mask) {
        let object = &short(&printable(&diff.object.to_string()));
        if let Some(loss) = &change.loss {
            let (data, is_certain) = (data_in(change.earlier()).map(|data| data.what), loss.fate == Fate::Deleted);
            if is_certain || (loss.fate == Fate::IfPruned && matches!(change.edit, Edit::Removed)) {
                self.deleted.add(Deletion { data, is_certain, is_accepted: loss.is_accepted }, object, place);
            }
        }
        if is_left_behind(change) {
            self.left_behind.add((), object, place);
        }
        for Flag { concern, detail } in flags::of(change) {
            self.flags.add(Flag { concern, detail: short(&mask.line(&detail)) }, object, place);
        }
        if change.restarts() {
            self.restarts.add((), object, place);
        }
        if let (Edit::Added, [whole]) = (&change.edit, &diff.fields[..]) {
            // Nobody reads the schema of a CRD in a comment.
            let limit = if change.object.defined_kind().is_some() { 0 } else { OBJECT_LINES };
            self.added.add(cut(whole, limit), object, place);
        }
        let mut lines = Vec::new();
        for (field, shown) in change.fields().iter().zip(&diff.fields).filter(|(field, _)| !is_noise(field)) {
            match Bump::of(field, change.earlier(), &change.object) {
                Some(bump) => self.versions.add(version_change(&bump, mask), object, place),
                None => lines.extend([short(&shown.heading())].into_iter().chain(cut(shown, VALUE_LINES))),
            }
        }
        if !lines.is_empty() {
            self.changed.add(lines, object, place);
        }
    }
}

/// Entries in the order in which each is first met: what, in which object, and in which places.
struct List<T> {
    entries: Vec<(T, String, Vec<String>)>,
    positions: FxHashMap<(T, String), usize>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), positions: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> List<T> {
    fn add(&mut self, what: T, object: &str, place: &str) {
        let position = *self.positions.entry((what.clone(), object.into())).or_insert(self.entries.len());
        if position == self.entries.len() {
            self.entries.push((what, object.into(), Vec::new()));
        }
        let places = &mut self.entries[position].2;
        if !place.is_empty() && !places.iter().any(|known| known == place) {
            places.push(place.into());
        }
    }

    /// Objects of which the same holds in the same places share a row.
    fn rows(self) -> Vec<Repeated<T>> {
        let (mut rows, mut positions) = (Vec::<Repeated<T>>::new(), FxHashMap::default());
        for (what, object, places) in self.entries {
            let position = *positions.entry((what.clone(), places.clone())).or_insert(rows.len());
            if position == rows.len() {
                rows.push(Repeated { what, objects: Vec::new(), places });
            }
            rows[position].objects.push(object);
        }
        rows
    }
}

/// The gaps of the targets that the change reaches, of the objects that it edits, and of the policies that judge them.
fn unchecked(comparisons: &[Comparison], report: &Report, mask: &Mask) -> Vec<Repeated<NotChecked>> {
    let by_name: FxHashMap<_, _> = comparisons.iter().map(|it| (mask.message(&it.pair.target().name), it)).collect();
    let (mut list, edits_policy) = (List::default(), comparisons.iter().any(Comparison::edits_policy));
    for target in &report.targets {
        let Some(comparison) = by_name.get(&*target.name) else { continue };
        let edited: FxHashSet<_> = comparison.objects.iter().map(|change| change.object.identity()).collect();
        let planned = comparison.pair.target();
        for (position, gap) in &target.gaps {
            let object = match position.map(|position| &target.objects[position]) {
                _ if gap.lack == Lack::Policy && comparison.objects.is_empty() => continue,
                _ if gap.lack == Lack::Policy || (gap.lack == Lack::PolicyVerdict && edits_policy) => {
                    "what the policy judges".into()
                }
                Some(object) if edited.contains(object) => object.to_string(),
                None if comparison.may_be_behind(gap) => planned.label().into(),
                _ => continue,
            };
            let what = NotChecked { reason: short(&mask.line(&gap.reason)), remedy: mask.line(&gap.remedy) };
            list.add(what, &mask.line(&object), &mask.line(place_of(planned)));
        }
    }
    list.rows()
}

fn version_change(Bump { from, to }: &Bump<'_>, mask: &Mask) -> VersionChange {
    let image = if from.name == to.name { to.name } else { "" };
    // The digest adds nothing where the rest says what has changed.
    let has_digest = (from.name, from.tag) == (to.name, to.tag);
    let describe = |Version { name, tag, digest }: &Version<'_>| {
        let mut text = if image.is_empty() && !name.is_empty() { format!("{name}:{tag}") } else { tag.to_string() };
        if (has_digest || tag.is_empty()) && !digest.is_empty() {
            text = format!("{}@{digest}", text.trim_end_matches(':'));
        }
        short(&printable(&mask.value(text.trim_matches([':', '@']))))
    };
    VersionChange { image: short(&printable(&mask.value(image))), from: describe(from), to: describe(to) }
}

/// The tag in the values of a release and the image in its pods are one change.
fn join_tags(versions: &mut Vec<Repeated<VersionChange>>) {
    for tag in Vec::from_iter(versions.extract_if(.., |row| row.what.image.is_empty())) {
        let is_same = |row: &&mut Repeated<VersionChange>| {
            (&row.what.from, &row.what.to, &row.places) == (&tag.what.from, &tag.what.to, &tag.places)
        };
        match versions.iter_mut().find(is_same) {
            Some(image) => image.objects = [tag.objects, std::mem::take(&mut image.objects)].concat(),
            None => versions.push(tag),
        }
    }
}

fn is_noise(field: &FieldChange) -> bool {
    match field.field.keys()[..] {
        [.., "metadata", "labels", key] => VERSION_LABELS.contains(&key),
        [.., "metadata", "annotations", key] => key.contains("checksum"),
        _ => false,
    }
}

fn cut(field: &FieldDiff, limit: usize) -> Vec<String> {
    let mut lines: Vec<_> = field.lines.iter().take(limit).map(|line| short(line)).collect();
    if field.lines.len() > limit {
        lines.push(format!(".   {}", count(field.lines.len() - limit, "more line")));
    }
    lines
}

/// With digests and encrypted values cut to what tells them apart.
fn short(line: &str) -> String {
    static LONG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b([0-9a-f]{12})[0-9a-f]{28,}\b|(ENC\[)AES256_GCM,[^\]]*\]").expect("the pattern is valid")
    });
    let line: Cow<'_, str> = LONG.replace_all(line, "$1$2...");
    shortened(&line, LINE_BYTES)
}
