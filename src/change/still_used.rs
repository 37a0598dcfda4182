//! What a change removes or renames while something in the same scope still names it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::compare::{Edit, ObjectChange, namespace_of};
use super::prune::Fate;
use crate::checks::update::rules::STILL_USED;
use crate::checks::update::{Name, named_by, provided_by};
use crate::model::{Fatal, Fault, Object, Render, Target};
use crate::render::Renderer;
use crate::show::text::some_of;
use crate::yaml;

/// A name that the scope has lost, and the change of the object that provided it.
pub struct Gone<'a> {
    pub name: Name,
    pub change: &'a ObjectChange,
}

pub enum Use {
    /// A field of an object of a target names it.
    Named(Arc<Target>, Object, Fault),
    /// It is a Namespace or a CRD, and these objects need it.
    Holds(Vec<String>),
}

pub fn gone<'a>(change: &'a ObjectChange, renderer: &Renderer) -> Vec<Gone<'a>> {
    let provided = |object| provided_by(object, &change.namespace, renderer.settings());
    let (mut names, kept) = match &change.edit {
        Edit::Added => return Vec::new(),
        Edit::Removed => (provided(&change.object), Vec::new()),
        Edit::Changed { before, .. } => (provided(before), provided(&change.object)),
    };
    names.retain(|name| !kept.contains(name) && !name.name.is_empty());
    names.into_iter().map(|name| Gone { name, change }).collect()
}

/// What `targets`, which are all of one scope, still do with each of `gone`.
pub fn uses(gone: &[Gone<'_>], targets: &[&Arc<Target>], renderer: &Renderer) -> Result<Vec<Vec<Use>>, Fatal> {
    let word =
        |gone: &Gone<'_>| gone.change.object.defined_kind().map_or(gone.name.name.clone(), |(_, kind)| kind.into());
    let words: Vec<_> = gone.iter().map(word).collect();
    let read = |target: &&Arc<Target>| {
        let is_inside = target.namespace.as_ref().is_some_and(|namespace| words.contains(namespace));
        let objects =
            objects_with(&renderer.render(target)?, |text| is_inside || words.iter().any(|it| text.contains(it)));
        Ok(Vec::from_iter(objects.into_iter().map(|object| (Arc::clone(target), object))))
    };
    let objects = targets.par_iter().map(read).collect::<Result<Vec<_>, Fatal>>()?.concat();

    let (mut provided, mut named) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (target, object) in &objects {
        let namespace = namespace_of(object, target.namespace.as_deref());
        for name in provided_by(object, namespace, renderer.settings()) {
            provided.entry(name.name.clone()).or_default().push(name);
        }
        for (name, node) in named_by(object, namespace) {
            named.entry(name.name.clone()).or_default().push((name, target, object, node));
        }
    }
    let uses_of = |Gone { name, change }: &Gone<'_>| {
        if provided.get(&name.name).is_some_and(|all| all.iter().any(|other| other.may_be(name))) {
            return Vec::new();
        }
        if matches!(&*name.kind, "Namespace" | "CustomResourceDefinition") {
            let needs = |(target, object): &&(Arc<Target>, Object)| match change.object.defined_kind() {
                Some(defined) => defined == (object.group(), object.kind()),
                None => namespace_of(object, target.namespace.as_deref()) == name.name,
            };
            let held: Vec<_> = objects.iter().filter(needs).map(|(_, object)| object.identity().to_string()).collect();
            return Vec::from_iter((!held.is_empty()).then_some(Use::Holds(held)));
        }
        let users = named.get(&name.name).into_iter().flatten().filter(|(used, ..)| used.may_be(name));
        let used = |(_, target, object, node): &(Name, &Arc<Target>, &Object, yaml::Node<'_>)| {
            Use::Named(
                Arc::clone(target),
                Object::clone(object),
                named_fault(name, change).at(node.path_from(object.root())),
            )
        };
        users.map(used).collect()
    };
    Ok(gone.iter().map(uses_of).collect())
}

fn objects_with(render: &Render, is_wanted: impl Fn(&str) -> bool) -> Vec<Object> {
    let mut found = Vec::new();
    for source in &render.sources {
        let pieces =
            yaml::split(source.text()).into_iter().filter(|piece| is_wanted(&source.text()[piece.span.range()]));
        found.extend(
            pieces
                .filter_map(|piece| piece.parse(source).ok())
                .flat_map(|it| Vec::from_iter(Object::all_in(&Arc::new(it)))),
        );
    }
    found
}

fn named_fault(Name { kind, name, .. }: &Name, change: &ObjectChange) -> Fault {
    let maker = Some(&change.object).filter(|object| object.kind() != kind);
    let made = maker.map(|maker| format!(", which {} made", maker.identity())).unwrap_or_default();
    let fault =
        Fault::new(&STILL_USED, format!("the change removes the {kind} {name:.120}{made}, but it is still named here"));
    let fault = fault.help("name what takes its place, or keep it");
    if stays(change) { fault.more_help("the cluster keeps its copy, but a new one would lack it") } else { fault }
}

fn stays(change: &ObjectChange) -> bool {
    change.loss.as_ref().is_some_and(|loss| loss.fate == Fate::Stays)
}

pub fn holding_fault(change: &ObjectChange, held: &[String]) -> Fault {
    let (identity, held) = (change.object.identity(), some_of(held.iter().map(String::as_str)));
    let fault = Fault::new(&STILL_USED, format!("the change removes {identity}, but it is still needed by {held}"));
    fault.help(match stays(change) {
        true => "the cluster keeps its copy, but a new one would lack it; keep it, or remove these too",
        false => "pruning it deletes these too; keep it, or remove them as well",
    })
}
