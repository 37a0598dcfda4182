//! `kubevet compare`: how the objects of one target or cluster differ from those of another.

use std::collections::BTreeMap;

use super::{fields, totals};
use crate::common::model::{Diff, Fatal, Object, ObjectDiff, ScopeKey, Target, TargetDiff, differences};
use crate::common::show::text::some_of;
use crate::render::Renderer;
use crate::run::Selection;
use crate::run::change::{Edit, ObjectChange, namespace_of};
use crate::run::questions::{Rendered, mask, render_all, shortfalls};
use crate::text::syntax::suggest::most_alike;

/// An object, with the namespace where it lands.
type Placed<'a> = (&'a Object, &'a str);

pub fn between(names: [&str; 2], selection: &Selection, renderer: &Renderer) -> Result<Diff, Fatal> {
    let [first, second] = names.map(|name| render_all(&named(name, selection)?, renderer));
    let (first, second) = (first?, second?);
    let mask = mask(&Vec::from_iter(selection.all()), first.iter().chain(&second), renderer);
    let mut objects = Vec::new();
    for (before, after) in pair(placed(&first), placed(&second)) {
        let (change, (object, namespace), edit) = match (before, after) {
            (Some((before, _)), Some(after)) => {
                let fields = differences(before, after.0);
                if fields.is_empty() {
                    continue;
                }
                ("changed", after, Edit::Changed { before: before.clone(), fields })
            }
            (None, Some(after)) => ("added", after, Edit::Added),
            (Some(before), None) => ("removed", before, Edit::Removed),
            (None, None) => continue,
        };
        let (object, namespace) = (object.clone(), namespace.to_owned());
        let whole = ObjectChange { object, namespace, edit, loss: None, faults: Vec::new(), not_restarted: Vec::new() };
        let mut object = whole.identity();
        mask.identity(&mut object);
        objects.push(ObjectDiff { object, change, notes: Vec::new(), fields: fields::of(&whole, &mask) });
    }
    let lacking = shortfalls(first.iter().chain(&second), &mask);
    let not_fully_compared = (!lacking.is_empty()).then(|| some_of(lacking.iter().map(String::as_str)));
    let targets =
        vec![TargetDiff { target: mask.line(&names.join(" to ")), not_fully_compared, notes: Vec::new(), objects }];
    Ok(Diff { totals: totals(&targets), targets, has_errors: false })
}

fn named<'a>(name: &str, selection: &'a Selection) -> Result<Vec<&'a Target>, Fatal> {
    let name = name.trim_start_matches("./").trim_end_matches('/');
    let is_named = |it: &&Target| it.name == name || matches!(&it.scope, ScopeKey::Cluster(cluster) if cluster == name);
    let targets = Vec::from_iter(selection.all().filter(is_named));
    if targets.is_empty() {
        let nearest = most_alike(name, selection.all().map(|target| &*target.name), 1).concat();
        return Err(Fatal(format!(
            "no cluster or target is named `{name}`; `kubevet list` shows the names, such as `{nearest}`"
        )));
    }
    Ok(targets)
}

fn placed<'a>(rendered: &'a [Rendered<'a>]) -> Vec<Placed<'a>> {
    let of_target = |Rendered { target, objects, .. }: &'a Rendered<'a>| {
        objects.iter().map(|object| (object, namespace_of(object, target.namespace.as_deref())))
    };
    rendered.iter().flat_map(of_target).collect()
}

/// Environments differ in namespaces and in prefixes of names. So objects of one kind are paired by namespace and name,
/// then by name, and then by the file that they come from. A key counts only if each side has it once.
fn pair<'a>(first: Vec<Placed<'a>>, second: Vec<Placed<'a>>) -> Vec<(Option<Placed<'a>>, Option<Placed<'a>>)> {
    type Key<'a> = fn(Placed<'a>) -> Option<[&'a str; 2]>;
    let keys: [Key<'a>; 3] = [
        |(object, namespace)| Some([namespace, object.name()]),
        |(object, _)| Some(["", object.name()]),
        |(object, _)| Some(["", object.origin()?]),
    ];
    let (mut first, mut partners) = (Vec::from_iter(first.into_iter().map(Some)), vec![None; second.len()]);
    for (pass, key) in keys.into_iter().enumerate() {
        let mut groups = BTreeMap::<_, [Vec<usize>; 2]>::new();
        let left = first.iter().enumerate().filter_map(|(position, it)| Some((0, position, (*it)?)));
        let right = second.iter().enumerate().filter(|(position, _)| partners[*position].is_none());
        for (side, position, it) in left.chain(right.map(|(position, it)| (1, position, *it))) {
            if let Some(key) = key(it) {
                groups.entry((it.0.group(), it.0.kind(), key)).or_default()[side].push(position);
            }
        }
        // Several targets of a cluster may have the very same object.
        for [left, right] in groups.into_values().filter(|sides| pass == 0 || sides.iter().all(|it| it.len() == 1)) {
            left.into_iter().zip(right).for_each(|(left, right)| partners[right] = first[left].take());
        }
    }
    let removed = first.into_iter().flatten().map(|it| (Some(it), None));
    partners.into_iter().zip(second.into_iter().map(Some)).chain(removed).collect()
}
