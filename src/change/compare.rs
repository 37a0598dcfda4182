//! Pairs the objects before and after a change, and finds the fields in which they differ.

use std::hash::Hash;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checks::update;
use crate::config::Settings;
use crate::model::{Fatal, Fault, FieldChange, Object, Recipe, Render, ScopeKey, Target, differences};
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
    let mut comparisons = pairs.par_iter().map(compare).collect::<Result<Vec<_>, Fatal>>()?;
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
        for (position, change) in comparison.objects.iter().enumerate() {
            if let (Edit::Removed, Some(key)) = (&change.edit, owned_key(target, &change.object)) {
                removed.entry(key).or_default().push((target, position));
            }
        }
    }
    for target in 0..comparisons.len() {
        for position in 0..comparisons[target].objects.len() {
            let ObjectChange { object, edit: Edit::Added, .. } = &comparisons[target].objects[position] else {
                continue;
            };
            let moved_from = owned_key(target, object).and_then(|key| removed.get_mut(&key)?.pop());
            let Some((old_target, old_position)) = moved_from else { continue };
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

/// A target before and after a change. One side is missing if the change adds or deletes the target.
pub struct Pair {
    pub before: Option<Arc<Target>>,
    pub after: Option<Arc<Target>>,
    /// As today's targets name it.
    pub scope: ScopeKey,
}

impl Pair {
    pub fn is_one_sided(&self) -> bool {
        self.before.is_none() || self.after.is_none()
    }

    pub fn target(&self) -> &Arc<Target> {
        self.after.as_ref().or(self.before.as_ref()).expect("a pair has a side")
    }
}

/// The objects of one side of a change.
#[derive(Default)]
struct Side {
    pub objects: Vec<Object>,
    /// Why its objects may not be all that it deploys.
    pub shortfall: Option<String>,
}

impl Side {
    pub fn render(target: Option<&Arc<Target>>, renderer: &Renderer) -> Result<Self, Fatal> {
        let Some(target) = target else { return Ok(Self::default()) };
        Ok(Self::of(&renderer.render(target)?))
    }

    fn of(render: &Render) -> Self {
        let mut side = Self::default();
        let mut is_readable = true;
        for document in render.sources.iter().flat_map(crate::yaml::documents) {
            is_readable &= document.map(|document| side.objects.extend(Object::all_in(&Arc::new(document)))).is_ok();
        }
        side.objects.retain(|object| !object.kind().is_empty());
        let has_failed = render.sources.is_empty() && render.has_errors();
        side.shortfall = match render.remarks.gaps.first() {
            _ if has_failed => Some("it does not render".into()),
            _ if !is_readable => Some("a document is not valid YAML".into()),
            gap => gap.map(|gap| gap.reason.clone()),
        };
        side
    }
}

/// What a chart makes up anew in every render: passwords, certificates, the names of test pods.
#[derive(Default)]
struct Noise {
    /// With the position of their object.
    fields: FxHashSet<(usize, FieldPath)>,
}

impl Noise {
    /// Renders a chart once more, past the cache, and notes what came out differently.
    pub fn measure(target: &Target, first: &Side, renderer: &Renderer) -> Result<Self, Fatal> {
        if !matches!(target.recipe, Recipe::Helm(_)) {
            return Ok(Self::default());
        }
        let settings = Settings { cache_renders: false, ..renderer.settings().clone() };
        let again = Side::of(&Renderer::new(settings).render(target)?);
        let mut fields = FxHashSet::default();
        for (position, (first, again)) in first.objects.iter().zip(&again.objects).enumerate() {
            fields.extend(differences(first, again).into_iter().map(|difference| (position, difference.field)));
        }
        Ok(Self { fields })
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    pub fn has(&self, object: usize, field: &FieldPath) -> bool {
        !self.is_empty() && self.fields.contains(&(object, field.clone()))
    }
}
