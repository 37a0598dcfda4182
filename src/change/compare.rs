//! Pairs the objects before and after a change, and finds the fields in which they differ.

use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::objects::{Noise, Side};
use super::pair::Pair;
use crate::checks::update;
use crate::model::{Fatal, Fault, FieldChange, Object, differences};
use crate::path::FieldPath;
use crate::render::Renderer;

/// What a change does to one of its pairs.
pub struct Comparison {
    pub target: String,
    pub objects: Vec<ObjectChange>,
    /// Why a side could not be seen whole. Its absent objects are then not taken as added or removed.
    pub shortfall: Option<String>,
}

pub struct ObjectChange {
    /// As it is now; as it was, if it is removed.
    pub object: Object,
    pub edit: Edit,
    /// What the cluster will refuse or lose.
    pub faults: Vec<Fault>,
}

pub enum Edit {
    Added,
    Removed,
    Changed { before: Object, fields: Vec<FieldChange> },
}

pub fn compare(pairs: &[&Pair], earlier: &Renderer, renderer: &Renderer) -> Result<Vec<Comparison>, Fatal> {
    let compare = |pair: &&Pair| {
        let (before, after) =
            (Side::render(pair.before.as_ref(), earlier)?, Side::render(pair.after.as_ref(), renderer)?);
        let mut objects = match_objects([&before, &after], &Default::default());
        if !objects.is_empty()
            && let (Some(old), Some(new)) = (&pair.before, &pair.after)
        {
            let noise = Noise::measure(new, &after, renderer)?;
            let earlier_noise =
                if noise.is_empty() { Noise::default() } else { Noise::measure(old, &before, earlier)? };
            objects = match_objects([&before, &after], &[earlier_noise, noise]);
        }
        let shortfall = match (&before.shortfall, &after.shortfall) {
            (_, Some(now)) => Some(now.clone()),
            (earlier, None) => earlier.as_ref().map(|earlier| format!("before the change, {earlier}")),
        };
        Ok(Comparison { target: pair.target().name.clone(), objects, shortfall })
    };
    let mut comparisons = pairs.par_iter().map(compare).collect::<Result<Vec<_>, _>>()?;
    // As when a file is split, and as when a folder is renamed.
    join_moves(&mut comparisons, |target| Some(&pairs[target].scope));
    join_moves(&mut comparisons, |target| pairs[target].is_one_sided().then_some(()));
    for (comparison, pair) in comparisons.iter_mut().zip(pairs) {
        for ObjectChange { object, edit, faults } in &mut comparison.objects {
            match edit {
                Edit::Added => {}
                Edit::Removed => faults.extend(update::removed(object)),
                Edit::Changed { before, .. } => {
                    faults.extend(update::changed(before, object, pair.target(), renderer.settings()));
                }
            }
        }
    }
    Ok(comparisons)
}

/// The version is left out: one object can be written in several.
type Key<'a> = [&'a str; 4];

fn key(object: &Object) -> Key<'_> {
    [object.group(), object.kind(), object.namespace(), object.name()]
}

fn match_objects([before, after]: [&Side; 2], [earlier_noise, noise]: &[Noise; 2]) -> Vec<ObjectChange> {
    let name = FieldPath::of(&["metadata", "name"]);
    let stable_key = |object, position, noise: &Noise| {
        let [group, kind, namespace, own_name] = key(object);
        [group, kind, namespace, if noise.has(position, &name) { "" } else { own_name }]
    };
    let mut unmatched = FxHashMap::<_, Vec<_>>::default();
    for (position, object) in before.objects.iter().enumerate().rev() {
        unmatched.entry(stable_key(object, position, earlier_noise)).or_default().push(position);
    }
    // A gap that both sides have hides the same objects in both.
    let is_whole = |side: &Side| side.shortfall.is_none() || before.shortfall == after.shortfall;

    let mut changes = Vec::new();
    let mut add =
        |object: &Object, edit| changes.push(ObjectChange { object: object.clone(), edit, faults: Vec::new() });
    for (position, object) in after.objects.iter().enumerate() {
        match unmatched.get_mut(&stable_key(object, position, noise)).and_then(Vec::pop) {
            Some(earlier) => {
                let mut fields = differences(&before.objects[earlier], object);
                fields.retain(|change| {
                    !(noise.has(position, &change.field) && earlier_noise.has(earlier, &change.field))
                });
                if !fields.is_empty() {
                    add(object, Edit::Changed { before: before.objects[earlier].clone(), fields });
                }
            }
            None if is_whole(before) => add(object, Edit::Added),
            None => {}
        }
    }
    let mut removed: Vec<_> = unmatched.into_values().flatten().filter(|_| is_whole(after)).collect();
    removed.sort_unstable();
    for position in removed {
        add(&before.objects[position], Edit::Removed);
    }
    changes
}

/// An object that leaves one target and enters another of the same group is the same object.
fn join_moves<Group: Hash + Eq>(comparisons: &mut [Comparison], group_of: impl Fn(usize) -> Option<Group>) {
    let owned_key = |target, object: &Object| Some((group_of(target)?, key(object).map(String::from)));
    let mut removed = FxHashMap::<_, Vec<_>>::default();
    for (target, comparison) in comparisons.iter().enumerate().rev() {
        for (position, change) in
            comparison.objects.iter().enumerate().filter(|(_, change)| matches!(change.edit, Edit::Removed))
        {
            if let Some(key) = owned_key(target, &change.object) {
                removed.entry(key).or_default().push((target, position));
            }
        }
    }
    for target in 0..comparisons.len() {
        for position in 0..comparisons[target].objects.len() {
            let ObjectChange { object, edit: Edit::Added, .. } = &comparisons[target].objects[position] else {
                continue;
            };
            let Some((old_target, old_position)) =
                owned_key(target, object).and_then(|key| removed.get_mut(&key)?.pop())
            else {
                continue;
            };
            let before = comparisons[old_target].objects[old_position].object.clone();
            let fields = differences(&before, object);
            comparisons[old_target].objects[old_position].edit =
                Edit::Changed { before: before.clone(), fields: Vec::new() };
            comparisons[target].objects[position].edit = Edit::Changed { before, fields };
        }
    }
    for comparison in comparisons {
        comparison.objects.retain(|change| !matches!(&change.edit, Edit::Changed { fields, .. } if fields.is_empty()));
    }
}
