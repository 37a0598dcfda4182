//! What a change removes or renames while something in the same scope still names it.

use std::collections::BTreeMap;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use rayon::prelude::*;

use super::comparison::{Edit, ObjectChange, namespace_of};
use super::loss::Fate;
use crate::checks::update::rules::STILL_USED;
use crate::checks::update::{Name, named_by, provided_by};
use crate::common::model::{Fatal, Fault, Object, Render, Target};
use crate::common::show::text::some_of;
use crate::render::Renderer;
use crate::text::yaml;

/// A name that the scope has lost, and the change of the object that provided it.
pub struct Gone<'a> {
    pub name: Name,
    pub change: &'a ObjectChange,
}

impl Gone<'_> {
    /// Those that need it are deleted with it.
    pub fn holds_objects(&self) -> bool {
        matches!(&*self.name.kind, "Namespace" | "CustomResourceDefinition")
    }

    pub fn fault(&self, users: &[String]) -> Fault {
        let Self { name: Name { kind, name, .. }, change } = self;
        let maker = Some(&change.object).filter(|object| object.kind() != kind);
        let made = maker.map(|maker| format!(" that {} made", maker.identity())).unwrap_or_default();
        let users = some_of(users.iter().map(String::as_str));
        let message = format!("the change removes the {kind} {name:.120}{made}, but it is still needed by {users}");
        Fault::new(&STILL_USED, message).help(match change.loss.as_ref().map(|loss| loss.fate) {
            Some(Fate::Stays) => {
                "the running cluster keeps the object, but a new cluster would not get it; keep the object, or change those that need it"
            }
            _ if self.holds_objects() => "pruning it deletes these too; keep it, or remove them as well",
            _ => "keep the object, or point those that need it at its replacement",
        })
    }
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

/// For each of `gone`, the objects of `targets` that still need it. The targets are all those of one scope.
pub fn users(gone: &[Gone<'_>], targets: &[&Arc<Target>], renderer: &Renderer) -> Result<Vec<Vec<String>>, Fatal> {
    let word =
        |gone: &Gone<'_>| gone.change.object.defined_kind().map_or(gone.name.name.clone(), |(_, kind)| kind.into());
    let words: Vec<_> = gone.iter().map(word).collect();
    let objects = objects_naming(&words, targets, renderer)?;

    let provided = ProvidedNames::of(&objects, renderer);
    let mut named = BTreeMap::<_, Vec<_>>::new();
    let (mut by_kind, mut by_namespace) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (target, object) in &objects {
        let namespace = namespace_of(object, target.namespace.as_deref());
        by_kind.entry((object.group(), object.kind())).or_default().push(object);
        by_namespace.entry(namespace).or_default().push(object);
        for (name, node) in named_by(object, namespace, renderer.settings()) {
            named.entry(name.name.clone()).or_default().push((name, object, node));
        }
    }
    let users_of = |gone @ Gone { name, change }: &Gone<'_>| {
        let mut users: Vec<_> = if provided.may_have(name) {
            Vec::new()
        } else if gone.holds_objects() {
            let inside = match change.object.defined_kind() {
                Some(defined) => by_kind.get(&defined),
                None => by_namespace.get(&*name.name),
            };
            inside.into_iter().flatten().map(|object| object.identity().to_string()).collect()
        } else {
            let users = named.get(&name.name).into_iter().flatten().filter(|(used, ..)| used.may_be(name));
            users
                .map(|(_, object, node)| format!("{} at {}", object.identity(), node.path_from(object.root())))
                .collect()
        };
        users.dedup();
        users
    };
    Ok(gone.iter().map(users_of).collect())
}

/// The names that some objects provide.
pub struct ProvidedNames(BTreeMap<String, Vec<Name>>);

impl ProvidedNames {
    pub fn of(objects: &[(Arc<Target>, Object)], renderer: &Renderer) -> Self {
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for (target, object) in objects {
            for name in provided_by(object, namespace_of(object, target.namespace.as_deref()), renderer.settings()) {
                names.entry(name.name.clone()).or_default().push(name);
            }
        }
        Self(names)
    }

    pub fn may_have(&self, name: &Name) -> bool {
        self.0.get(&name.name).is_some_and(|all| all.iter().any(|other| other.may_be(name)))
    }
}

/// The objects that have one of the words, or lie in a namespace of that name.
pub fn objects_naming(
    words: &[String],
    targets: &[&Arc<Target>],
    renderer: &Renderer,
) -> Result<Vec<(Arc<Target>, Object)>, Fatal> {
    let finder =
        AhoCorasick::new(words).map_err(|error| Fatal(format!("the change removes too many names: {error}")))?;
    let read = |target: &&Arc<Target>| {
        let is_inside = target.namespace.as_ref().is_some_and(|namespace| words.contains(namespace));
        let objects = objects_with(&renderer.render(target)?, |text| is_inside || finder.is_match(text));
        Ok(Vec::from_iter(objects.into_iter().map(|object| (Arc::clone(target), object))))
    };
    Ok(targets.par_iter().map(read).collect::<Result<Vec<_>, Fatal>>()?.concat())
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
