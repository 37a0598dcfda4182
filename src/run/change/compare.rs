//! Pairs the objects before and after a change, and finds the fields in which they differ.

use std::hash::Hash;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::comparison::{Comparison, Edit, ObjectChange, namespace_of};
use super::loss::{Cause, Fate};
use super::pair::Pair;
use super::prune::{self, Pruning};
use crate::checks::update::{self, Bump};
use crate::common::config::Settings;
use crate::common::model::{Fatal, Gap, Object, Recipe, Render, Target, Unknown, differences};
use crate::render::Renderer;
use crate::render::helm::Release;
use crate::text::path::FieldPath;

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
    // As when a file is split.
    join_moves(&mut comparisons, pairs, |pair| Some(&pair.scope), |_, _| true);
    // As when a folder is renamed. What leaves a cluster that stays, or loses its owner, is not renamed.
    let is_loose = |pair: &Pair| (pair.is_one_sided() && !pruning.is_lasting_cluster(&pair.scope)).then_some(());
    join_moves(&mut comparisons, pairs, is_loose, |from, to| {
        from.target().owner.is_none() || to.target().owner.is_some()
    });
    for Comparison { pair, objects, .. } in &mut comparisons {
        for ObjectChange { object, edit, loss, faults, .. } in objects {
            let Edit::Changed { before, fields } = edit else { continue };
            if loss.as_ref().is_none_or(|loss| loss.fate != Fate::Deleted) {
                faults.extend(update::changed(before, object, pair.target(), renderer.settings().of(pair.target())));
            }
            for field in fields {
                let stale = Bump::of(field, before, object).and_then(|bump| bump.stale_digest());
                faults.extend(stale.map(|fault| fault.at(field.field.clone())));
            }
        }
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
    let is_reinstalled = prune::reinstalls(pair, earlier, renderer);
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
    let is_unseen = before.objects.is_empty() && !before.gaps.is_empty() && (pair.after.is_none() || is_reinstalled);
    let is_removed = |change: &ObjectChange| matches!(change.edit, Edit::Removed);
    if let Some(old) = &pair.before
        && (is_unseen || objects.iter().any(is_removed))
    {
        let mut loss = pruning.of_target(old);
        if is_reinstalled && let Some(owner) = &old.owner {
            (loss.cause, loss.edited) = (Cause::Reinstalled, owner.target.clone());
        }
        // With its real values, a chart may still have the object, or may never have had it.
        if before.lacks_values || after.lacks_values {
            loss.fate = loss.fate.min(Fate::IfPruned);
        }
        for change in objects.iter_mut().filter(|change| is_removed(change)) {
            change.loss = Some(loss.of_object(&change.object, old));
        }
        unseen_loss = (is_unseen && old.owner.is_some() && loss.fate >= Fate::IfPruned).then_some(loss);
    }
    // A gap that both sides have hides the same objects in both.
    let is_alike = before.shortfall == after.shortfall && before.has_output == after.has_output;
    let is_whole = |side: &Side| is_reinstalled || side.shortfall.is_none() || is_alike;
    let is_unsure = |change: &mut ObjectChange| match change.edit {
        Edit::Added => !is_whole(&before),
        Edit::Removed => !is_whole(&after) || change.fate() == Some(Fate::Unknown),
        Edit::Changed { .. } => false,
    };
    let unmatched = objects.extract_if(.., is_unsure).map(|change| change.object).collect();
    let shortfall = match (&before.shortfall, &after.shortfall) {
        (_, Some(now)) => Some(now.clone()),
        (earlier, None) => earlier.as_ref().map(|earlier| format!("before the change, {earlier}")),
    };
    let was_rendered = pair.before.is_some() && (before.shortfall.is_none() || !before.objects.is_empty());
    let gap = after.gaps.into_iter().find(|gap| after.objects.is_empty() || !before.gaps.contains(gap));
    Ok(Comparison {
        pair: pair.clone(),
        objects,
        unmatched,
        shortfall,
        gap,
        was_rendered,
        edits_absent_chart: before.absent_charts != after.absent_charts,
        earlier_gaps: before.gaps,
        unseen_loss,
    })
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
    let mut changes = Vec::new();
    let mut add = |object: &Object, edit| {
        let side = if matches!(edit, Edit::Removed) { before } else { after };
        let namespace = namespace_of(object, side.namespace.as_deref()).into();
        let (object, faults, not_restarted) = (object.clone(), Vec::new(), Vec::new());
        changes.push(ObjectChange { object, namespace, edit, loss: None, faults, not_restarted });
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
            None => add(object, Edit::Added),
        }
    }
    let mut removed: Vec<_> = unmatched.into_values().flatten().collect();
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
    may_move: impl Fn(&Pair, &Pair) -> bool,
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
            let Some((old_target, old_position)) = moved_from
                .and_then(|key| removed.get_mut(&key)?.pop_if(|(from, _)| may_move(pairs[*from], pairs[target])))
            else {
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
    pub gaps: Vec<Gap>,
    pub namespace: Option<String>,
    pub lacks_values: bool,
    pub has_output: bool,
    pub absent_charts: Vec<u64>,
}

impl Side {
    pub fn render(target: Option<&Arc<Target>>, renderer: &Renderer) -> Result<Self, Fatal> {
        let Some(target) = target else { return Ok(Self::default()) };
        Ok(Self { namespace: target.namespace.clone(), ..Self::of(&renderer.render(target)?) })
    }

    fn of(render: &Render) -> Self {
        let mut side = Self { lacks_values: render.doubts.has(&Unknown::Values), ..Self::default() };
        let mut is_readable = true;
        for document in render.sources.iter().flat_map(crate::text::yaml::documents) {
            is_readable &= document.map(|document| side.objects.extend(Object::all_in(&Arc::new(document)))).is_ok();
        }
        side.objects.retain(|object| !object.kind().is_empty());
        let has_failed = render.sources.is_empty() && render.has_errors();
        side.has_output = !render.sources.is_empty();
        side.absent_charts = render.absent_charts.clone();
        side.gaps = render.remarks.gaps.clone();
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
