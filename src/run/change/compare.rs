//! Pairs the objects before and after a change, and finds the fields in which they differ.

use std::hash::Hash;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::pair::Pair;
use super::prune::{Fate, Loss, Pruning};
use crate::checks::update;
use crate::checks::update::rules::REMOVAL;
use crate::common::config::Settings;
use crate::common::model::{Fatal, Fault, FieldChange, Gap, Object, Recipe, Render, Target, differences};
use crate::kubernetes::schema::builtin;
use crate::render::Renderer;
use crate::render::helm::Release;
use crate::text::path::FieldPath;

/// What a change does to one of its pairs.
pub struct Comparison {
    pub target: String,
    pub objects: Vec<ObjectChange>,
    /// Why a side could not be seen whole. Its absent objects are then not taken as added or removed.
    pub shortfall: Option<String>,
    /// Why today's side is not rendered at all, or lacks a part that the earlier one had.
    pub gap: Option<Gap>,
    pub was_rendered: bool,
    /// All of the earlier side is deleted, and what that is could not be rendered.
    pub unseen_loss: Option<Loss>,
}

pub struct ObjectChange {
    /// As it is now; as it was, if it is removed.
    pub object: Object,
    /// Where it lands. Empty if that is not known.
    pub namespace: String,
    pub edit: Edit,
    /// What becomes of the cluster's copy, if it is removed or goes to another owner.
    pub loss: Option<Loss>,
    /// What the cluster will refuse or lose.
    pub faults: Vec<Fault>,
}

pub enum Edit {
    Added,
    Removed,
    Changed { before: Object, fields: Vec<FieldChange> },
}

pub fn compare(
    pairs: &[&Pair],
    pruning: &Pruning<'_>,
    earlier: &Renderer,
    renderer: &Renderer,
) -> Result<Vec<Comparison>, Fatal> {
    let mut comparisons = pairs
        .par_iter()
        .map(|pair| compare_pair(pair, pruning, earlier, renderer))
        .collect::<Result<Vec<_>, Fatal>>()?;
    // As when a file is split, and as when a folder is renamed. What leaves a cluster that stays is not renamed.
    join_moves(&mut comparisons, pairs, |pair| Some(&pair.scope));
    join_moves(&mut comparisons, pairs, |pair| {
        (pair.is_one_sided() && !pruning.is_lasting_cluster(&pair.scope)).then_some(())
    });
    for (comparison, pair) in comparisons.iter_mut().zip(pairs) {
        for change in &mut comparison.objects {
            change.faults.extend(removal(change));
            if let Edit::Changed { before, .. } = &change.edit
                && change.loss.as_ref().is_none_or(|loss| loss.fate != Fate::Deleted)
            {
                change.faults.extend(update::changed(
                    before,
                    &change.object,
                    pair.target(),
                    renderer.settings().of(pair.target()),
                ));
            }
        }
        let is_idle = |change: &ObjectChange| matches!(&change.edit, Edit::Changed { fields, .. } if fields.is_empty());
        comparison.objects.retain(|change| !is_idle(change) || !change.faults.is_empty());
    }
    Ok(comparisons)
}

fn compare_pair(
    pair: &Pair,
    pruning: &Pruning<'_>,
    earlier: &Renderer,
    renderer: &Renderer,
) -> Result<Comparison, Fatal> {
    let (before, after) = (Side::render(pair.before.as_ref(), earlier)?, Side::render(pair.after.as_ref(), renderer)?);
    let mut objects = match_objects([&before, &after], &Default::default());
    let is_reinstalled = Pruning::reinstalls(pair);
    if is_reinstalled {
        objects = match_objects([&before, &Side::default()], &Default::default());
        objects.extend(match_objects([&Side::default(), &after], &Default::default()));
    } else if !objects.is_empty()
        && let (Some(old), Some(new)) = (&pair.before, &pair.after)
    {
        let noise = Noise::measure(new, &after, renderer)?;
        let earlier_noise = if noise.is_empty() { Noise::default() } else { Noise::measure(old, &before, earlier)? };
        objects = match_objects([&before, &after], &[earlier_noise, noise]);
    }
    let mut unseen_loss = None;
    if let Some(old) = &pair.before {
        let loss = pruning.of_target(old, is_reinstalled);
        for change in objects.iter_mut().filter(|change| matches!(change.edit, Edit::Removed)) {
            change.loss = Some(loss.of_object(&change.object, old));
        }
        objects.retain(|change| change.loss.as_ref().is_none_or(|loss| loss.fate != Fate::Unknown));
        let is_unseen = before.objects.is_empty() && before.gap.is_some() && old.owner.is_some();
        unseen_loss = Some(loss)
            .filter(|loss| is_unseen && (pair.after.is_none() || is_reinstalled) && loss.fate >= Fate::IfPruned);
    }
    let shortfall = match (&before.shortfall, &after.shortfall) {
        (_, Some(now)) => Some(now.clone()),
        (earlier, None) => earlier.as_ref().map(|earlier| format!("before the change, {earlier}")),
    };
    let was_rendered = pair.before.is_some() && (before.shortfall.is_none() || !before.objects.is_empty());
    let gap = after.gap.filter(|gap| after.objects.is_empty() || before.gap.as_ref() != Some(gap));
    Ok(Comparison { target: pair.target().name.clone(), objects, shortfall, gap, was_rendered, unseen_loss })
}

/// The warning for an object whose deletion loses data.
fn removal(ObjectChange { object, edit, loss, .. }: &ObjectChange) -> Option<Fault> {
    let loss = loss.as_ref().filter(|loss| loss.fate >= Fate::IfPruned)?;
    let (identity, is_removed) = (object.identity(), matches!(edit, Edit::Removed));
    // What a removed deployer deployed is judged one by one. One that moves seems to lose nothing.
    let deployed = (!is_removed && Pruning::deletes_with_it(object)).then_some("all that it deploys");
    let data = update::data_in(object).or(deployed)?;
    let message = match (is_removed, loss.fate, &loss.through) {
        (true, Fate::Deleted, Some(owner)) => {
            format!("the change removes {owner}, which deletes {identity}, and so {data}")
        }
        (true, Fate::Deleted, None) => format!("the change deletes {identity}, and so {data}"),
        (true, _, Some(owner)) => format!("the change removes {owner}; pruning it deletes {identity}, and so {data}"),
        (true, ..) => format!("the change removes {identity}; pruning it deletes {data}"),
        (false, Fate::Deleted, _) => format!("the release is installed anew, which deletes {identity}, and so {data}"),
        (false, ..) => format!("{identity} goes to another owner; if the old one prunes it first, that deletes {data}"),
    };
    Some(
        Fault::new(&REMOVAL, message)
            .help("if it must stay, first merge an annotation that keeps it from being pruned"),
    )
}

/// Where an object of a target lands, as far as is known.
pub fn namespace_of<'a>(object: &'a Object, of_target: Option<&'a str>) -> &'a str {
    let (group, kind) = (object.group(), object.kind());
    match builtin::seems_namespaced(group, kind) {
        false => "",
        true if object.namespace().is_empty() => of_target.unwrap_or_default(),
        true => object.namespace(),
    }
}

fn match_objects([before, after]: [&Side; 2], [earlier_noise, noise]: &[Noise; 2]) -> Vec<ObjectChange> {
    let name = FieldPath::of(&["metadata", "name"]);
    // The version is left out: one object can be written in several.
    let stable_key = |side: &Side, position: usize, noise: &Noise| {
        let object = &side.objects[position];
        let own_name = if noise.has(position, &name) { "" } else { object.name() };
        [object.group(), object.kind(), namespace_of(object, side.namespace.as_deref()), own_name].map(String::from)
    };
    let mut unmatched = FxHashMap::<_, Vec<_>>::default();
    for position in (0..before.objects.len()).rev() {
        unmatched.entry(stable_key(before, position, earlier_noise)).or_default().push(position);
    }
    // A gap that both sides have hides the same objects in both.
    let is_whole = |side: &Side| side.shortfall.is_none() || before.shortfall == after.shortfall;

    let mut changes = Vec::new();
    let mut add = |object: &Object, edit| {
        let side = if matches!(edit, Edit::Removed) { before } else { after };
        let namespace = namespace_of(object, side.namespace.as_deref()).into();
        changes.push(ObjectChange { object: object.clone(), namespace, edit, loss: None, faults: Vec::new() });
    };
    for (position, object) in after.objects.iter().enumerate() {
        match unmatched.get_mut(&stable_key(after, position, noise)).and_then(Vec::pop) {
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
fn join_moves<'p, Group: Hash + Eq>(
    comparisons: &mut [Comparison],
    pairs: &[&'p Pair],
    group_of: impl Fn(&'p Pair) -> Option<Group>,
) {
    let key = |target: usize, ObjectChange { object, namespace, .. }: &ObjectChange| {
        Some((group_of(pairs[target])?, [object.group(), object.kind(), namespace, object.name()].map(String::from)))
    };
    let mut removed = FxHashMap::<_, Vec<_>>::default();
    for (target, comparison) in comparisons.iter().enumerate().rev() {
        for (position, change) in comparison.objects.iter().enumerate() {
            if let (Edit::Removed, Some(key)) = (&change.edit, key(target, change)) {
                removed.entry(key).or_default().push((target, position));
            }
        }
    }
    for target in 0..comparisons.len() {
        for position in 0..comparisons[target].objects.len() {
            let added = &comparisons[target].objects[position];
            let moved_from = if matches!(added.edit, Edit::Added) { key(target, added) } else { None };
            let Some((old_target, old_position)) = moved_from.and_then(|key| removed.get_mut(&key)?.pop()) else {
                continue;
            };
            let old = &mut comparisons[old_target].objects[old_position];
            let (before, loss) = (old.object.clone(), old.loss.take());
            old.edit = Edit::Changed { before: before.clone(), fields: Vec::new() };
            let new = &mut comparisons[target].objects[position];
            new.edit = Edit::Changed { fields: differences(&before, &new.object), before };
            new.loss = loss.and_then(|loss| loss.on_move(pairs[old_target], pairs[target]));
        }
    }
}

/// The objects of one side of a change.
#[derive(Default)]
struct Side {
    pub objects: Vec<Object>,
    /// Why its objects may not be all that it deploys.
    pub shortfall: Option<String>,
    pub gap: Option<Gap>,
    pub namespace: Option<String>,
}

impl Side {
    pub fn render(target: Option<&Arc<Target>>, renderer: &Renderer) -> Result<Self, Fatal> {
        let Some(target) = target else { return Ok(Self::default()) };
        Ok(Self { namespace: target.namespace.clone(), ..Self::of(&renderer.render(target)?) })
    }

    fn of(render: &Render) -> Self {
        let mut side = Self::default();
        let mut is_readable = true;
        for document in render.sources.iter().flat_map(crate::text::yaml::documents) {
            is_readable &= document.map(|document| side.objects.extend(Object::all_in(&Arc::new(document)))).is_ok();
        }
        side.objects.retain(|object| !object.kind().is_empty());
        let has_failed = render.sources.is_empty() && render.has_errors();
        side.gap = render.remarks.gaps.first().cloned();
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
        if !matches!(&target.recipe, Recipe::Helm(it) if Release::new(&renderer.charts, target, it).may_vary()) {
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
