//! Pairs the objects before and after a change, and finds the fields in which they differ.

use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::objects::{Noise, Side};
use super::{Change, Pair, update};
use crate::model::{Fatal, Fault, Object};
use crate::path::{FieldPath, Step};
use crate::render::Renderer;
use crate::secrets::Secrets;
use crate::yaml::{Node, NodeId};

/// What a change does to one of its pairs.
pub struct Comparison {
    pub target: String,
    pub objects: Vec<ObjectChange>,
    /// Why a side could not be seen whole. Its absent objects are then not taken as added or removed.
    pub shortfall: Option<String>,
    pub secrets: Secrets,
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

/// A side is missing if the change adds or removes the field.
pub struct FieldChange {
    pub field: FieldPath,
    pub before: Option<NodeId>,
    pub after: Option<NodeId>,
}

impl FieldChange {
    pub fn values<'a>(&self, before: &'a Object, after: &'a Object) -> [Option<Node<'a>>; 2] {
        [(before, self.before), (after, self.after)].map(|(object, id)| Some(object.document().node(id?)))
    }
}

impl Change {
    /// One comparison for each of `pairs`, which are some of this change's own.
    pub fn compare(&self, pairs: &[&Pair], renderer: &Renderer<'_>) -> Result<Vec<Comparison>, Fatal> {
        let earlier = Renderer::new(&self.earlier_settings);
        let compare = |pair: &&Pair| {
            let (before, after) =
                (Side::render(pair.before.as_ref(), &earlier)?, Side::render(pair.after.as_ref(), renderer)?);
            let mut objects = match_objects([&before, &after], &Default::default());
            if !objects.is_empty() && pair.before.is_some() && pair.after.is_some() {
                let noise = Noise::measure(pair.after.as_ref(), &after, renderer.settings())?;
                let earlier_noise = Noise::measure(
                    pair.before.as_ref().filter(|_| !noise.is_empty()),
                    &before,
                    &self.earlier_settings,
                )?;
                objects = match_objects([&before, &after], &[earlier_noise, noise]);
            }
            let shortfall = match (&before.shortfall, &after.shortfall) {
                (_, Some(now)) => Some(now.clone()),
                (earlier, None) => earlier.as_ref().map(|earlier| format!("before the change, {earlier}")),
            };
            let planned = pair.before.iter().chain(&pair.after).flat_map(|target| &target.secrets).cloned().collect();
            let secrets = Secrets::of(before.objects.into_iter().chain(after.objects), planned);
            Ok(Comparison { target: pair.target().name.clone(), objects, shortfall, secrets })
        };
        let mut comparisons = pairs.par_iter().map(compare).collect::<Result<Vec<_>, _>>()?;
        // As when a file is split, and as when a folder is renamed.
        join_moves(&mut comparisons, |target| Some(&pairs[target].scope));
        join_moves(&mut comparisons, |target| pairs[target].is_one_sided().then_some(()));
        for (comparison, pair) in comparisons.iter_mut().zip(pairs) {
            comparison.objects.iter_mut().for_each(|change| change.faults = update::faults(change, pair.target()));
        }
        Ok(comparisons)
    }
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
    removed.into_iter().for_each(|position| add(&before.objects[position], Edit::Removed));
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

pub(super) fn differences(before: &Object, after: &Object) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    descend(Some(before.root()), Some(after.root()), &mut Vec::new(), &mut changes);
    changes
}

fn descend(before: Option<Node<'_>>, after: Option<Node<'_>>, path: &mut Vec<Step>, changes: &mut Vec<FieldChange>) {
    let [before, after] = [before, after].map(|node| node.filter(|node| !node.is_null()));
    let children = match (before, after) {
        (Some(before), Some(after)) if before.is_map() && after.is_map() => pair_entries(before, after),
        (Some(before), Some(after)) if before.is_list() && after.is_list() => pair_items(before, after),
        _ if before == after => return,
        _ => {
            let field = FieldPath(path.clone());
            return changes.push(FieldChange { field, before: before.map(Node::id), after: after.map(Node::id) });
        }
    };
    for (step, before, after) in children {
        path.push(step);
        descend(before, after, path, changes);
        path.pop();
    }
}

type Children<'a> = Vec<(Step, Option<Node<'a>>, Option<Node<'a>>)>;

fn pair_entries<'a>(before: Node<'a>, after: Node<'a>) -> Children<'a> {
    let mut earlier: FxHashMap<_, _> = before.entries().collect();
    let mut children: Children<'a> =
        after.entries().map(|(key, value)| (Step::Key(key.into()), earlier.remove(key), Some(value))).collect();
    let removed = before.entries().filter(|(key, _)| earlier.contains_key(key));
    children.extend(removed.map(|(key, value)| (Step::Key(key.into()), Some(value), None)));
    children
}

/// Aligns the lists, by name where items have one, so that an inserted item is one change and not many.
fn pair_items<'a>(before: Node<'a>, after: Node<'a>) -> Children<'a> {
    let label = |item: Node<'_>| format!("{:?}", item.get("name").unwrap_or(item));
    let [earlier, later] = [before, after].map(|list| list.items().map(label).collect::<Vec<_>>());
    let mut children = Vec::new();
    for operation in similar::capture_diff_slices(similar::Algorithm::Myers, &earlier, &later) {
        let (mut old, mut new) = (operation.old_range(), operation.new_range());
        while let (old, new) = (old.next(), new.next())
            && let Some(index) = new.or(old)
        {
            children.push((
                Step::Index(index),
                old.and_then(|old| before.item(old)),
                new.and_then(|new| after.item(new)),
            ));
        }
    }
    children
}
