//! `kubevet why`: an object or one of its fields in each target, the lines that set it, and what refers to the object.

use rayon::prelude::*;
use serde::Serialize;

use super::{Rendered, layers, mask, render_all, shortfalls};
use crate::checks::update::{named_by, provided_by};
use crate::common::guard::guarded;
use crate::common::model::{Fatal, Focus, Identity, Object, Place, Target};
use crate::common::show::Mask;
use crate::common::show::text::some_of;
use crate::render::Renderer;
use crate::render::locate::{Locator, Trace, in_repository};
use crate::run::Selection;
use crate::text::path::FieldPath;
use crate::text::syntax::suggest::most_alike;
use crate::text::yaml::Node;

pub struct Question<'a> {
    /// `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub object: &'a str,
    /// As reports write it. An item of a list may also be given by its name.
    pub field: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Why {
    pub answers: Vec<Answer>,
    pub not_rendered: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub target: String,
    pub object: Identity,
    /// `None` if the question is about the whole object.
    pub field: Option<String>,
    /// As YAML. `None` if the field is not set.
    pub value: Option<String>,
    pub set_at: Option<Line>,
    pub via: Vec<Line>,
    /// From the top down. The label of each is the value that it had set.
    pub overrides: Vec<Line>,
    pub named_by: Vec<Line>,
}

#[derive(Serialize)]
pub struct Line {
    pub file: String,
    pub line: usize,
    pub approximate: bool,
    pub label: Option<String>,
}

impl Line {
    fn of(place: Place, mask: &Mask) -> Self {
        let label = place.label.map(|label| mask.line(&label));
        Self { file: mask.line(&place.file), line: place.line, approximate: place.approximate, label }
    }
}

pub fn why(question: &Question<'_>, selection: &Selection, renderer: &Renderer) -> Result<Why, Fatal> {
    let (kind, namespace, name) = match question.object.split('/').collect::<Vec<_>>()[..] {
        [kind, name] => (kind, None, name),
        [kind, namespace, name] => (kind, Some(namespace), name),
        _ => return Err(Fatal("name the object as KIND/NAME or KIND/NAMESPACE/NAME".into())),
    };
    let rendered = render_all(&Vec::from_iter(selection.selected()), renderer)?;
    let all = rendered.iter().flat_map(|holder| holder.objects.iter().map(move |object| (holder, object)));
    let of_kind = all.filter(|(_, object)| object.kind().eq_ignore_ascii_case(kind));
    let is_asked = |(holder, object): &(&Rendered<'_>, &Object)| {
        object.name() == name && namespace.is_none_or(|it| it == namespace_of(object, holder.target))
    };
    let found = Vec::from_iter(of_kind.clone().filter(is_asked));

    let is_single = |object: &Object| resolve(object, question.field).1.is_some_and(|it| !it.is_map() && !it.is_list());
    let layers_of = |&(holder, object): &(&Rendered<'_>, &Object)| {
        if is_single(object) { layers::below(holder.target, object, renderer) } else { Vec::new() }
    };
    let layers = Vec::from_iter(found.iter().map(layers_of));
    let lower = layers.par_iter().map(|it| render_all(&Vec::from_iter(it), renderer)).collect::<Result<Vec<_>, _>>()?;
    let everything = Vec::from_iter(selection.all().chain(layers.iter().flatten()));
    let mask = &mask(&everything, rendered.iter().chain(lower.iter().flatten()), renderer);
    let not_rendered = shortfalls(&rendered, mask);
    if found.is_empty() {
        let mut names = most_alike(name, of_kind.map(|(_, object)| object.name()), usize::MAX);
        names.dedup();
        let mut message = format!("no target renders {}", question.object);
        if !names.is_empty() {
            message += &format!("\nof this kind there are: {}", some_of(names.iter().map(String::as_str)));
        }
        if !not_rendered.is_empty() {
            message += &format!("\nnot fully rendered: {}", some_of(not_rendered.iter().map(String::as_str)));
        }
        return Err(Fatal(mask.message(&message).into()));
    }
    let asker = Asker { field: question.field, renderer, mask };
    let answer = |(&(holder, object), lower): (&(&Rendered<'_>, &Object), &Vec<Rendered<'_>>)| {
        asker.answer(holder.target, object, lower, &rendered)
    };
    Ok(Why { answers: found.par_iter().zip(&lower).map(answer).collect(), not_rendered })
}

fn namespace_of<'a>(object: &'a Object, target: &'a Target) -> &'a str {
    crate::run::change::namespace_of(object, target.namespace.as_deref())
}

/// The path of a field that is written as `spec.containers[web].image`, and its value if it is set.
fn resolve<'a>(object: &'a Object, written: &str) -> (FieldPath, Option<Node<'a>>) {
    let (mut path, mut node) = (FieldPath::default(), Some(object.root()));
    let mut rest = written.trim_start_matches('.');
    while !rest.is_empty() {
        let (word, after) = match rest.strip_prefix('[') {
            Some(inside) => inside.split_once(']').unwrap_or((inside, "")),
            None => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
        };
        let list = node.filter(|node| node.is_list());
        let index =
            list.and_then(|it| word.parse().ok().or_else(|| it.items().position(|item| item.str_at("name") == word)));
        (path, node) = match index {
            Some(index) => (path.index(index), list.and_then(|list| list.item(index))),
            None => (path.key(word), node.and_then(|node| node.get(word))),
        };
        rest = after.trim_start_matches('.');
    }
    (path, node)
}

/// The same field in a lower layer. A patch may have moved the items of a list, so they go by their names.
fn same_field<'a>(node: Node<'_>, root: Node<'_>, lower_root: Node<'a>) -> Option<Node<'a>> {
    let (mut upper, mut lower) = (root, lower_root);
    for step in node.path_from(root).steps() {
        let is_item = upper.is_list();
        upper = upper.step(step)?;
        lower = match upper.get("name").and_then(Node::as_str) {
            Some(name) if is_item => lower.items().find(|item| item.str_at("name") == name)?,
            _ => lower.step(step)?,
        };
    }
    Some(lower)
}

struct Asker<'a> {
    field: &'a str,
    renderer: &'a Renderer,
    mask: &'a Mask,
}

impl Asker<'_> {
    fn answer(&self, target: &Target, object: &Object, lower: &[Rendered<'_>], all: &[Rendered<'_>]) -> Answer {
        let (mask, (field, node)) = (self.mask, resolve(object, self.field));
        let mut identity =
            Identity::new([object.api_version(), object.kind(), namespace_of(object, target), object.name()]);
        mask.identity(&mut identity);
        let is_whole = field.steps().is_empty();
        let mut answer = Answer {
            target: mask.line(&target.name),
            object: identity,
            field: (!is_whole).then(|| mask.line(&field.to_string())),
            value: None,
            set_at: None,
            via: Vec::new(),
            overrides: Vec::new(),
            named_by: self.named_by(target, object, all),
        };
        let Some(node) = node else { return answer };
        answer.value = (!is_whole).then(|| mask.field(object, &field, node).trim_end().to_owned());
        let Some(Trace { place, via }) = self.trace(target, object, node) else { return answer };
        let mut seen = vec![(place.file.clone(), place.line)];
        for layer in lower {
            if let Some(earlier) = layers::counterpart(object, &layer.objects)
                && let Some(value) = same_field(node, object.root(), earlier.root())
                && let Some(Trace { place, .. }) = self.trace(layer.target, earlier, value)
                && !seen.contains(&(place.file.clone(), place.line))
            {
                seen.push((place.file.clone(), place.line));
                answer.overrides.push(Line::of(place.labelled(mask.field(earlier, &field, value).trim_end()), mask));
            }
        }
        answer.set_at = Some(Line::of(place, mask));
        answer.via = via.into_iter().map(|place| Line::of(place, mask)).collect();
        answer
    }

    fn trace(&self, target: &Target, object: &Object, node: Node<'_>) -> Option<Trace> {
        let (render, field) = (self.renderer.render(target).ok()?, node.path_from(object.root()));
        let locate = || Locator::with(target, &render, self.renderer, |it| it.field(object, &field, &Focus::Value));
        let Trace { place, via } = guarded(locate).ok()?;
        let written = |place| in_repository(place, target, &self.renderer.settings().files);
        Some(Trace { place: written(place), via: via.into_iter().map(written).collect() })
    }

    /// The fields that hold the object's name, in all that is deployed with it.
    fn named_by(&self, target: &Target, object: &Object, all: &[Rendered<'_>]) -> Vec<Line> {
        let settings = self.renderer.settings();
        let (names, mut lines) = (provided_by(object, namespace_of(object, target), settings), Vec::new());
        for holder in all.iter().filter(|it| it.target.scope == target.scope) {
            for other in holder.objects.iter().filter(|it| it.identity() != object.identity()) {
                for (name, node) in named_by(other, namespace_of(other, holder.target), settings) {
                    if names.iter().any(|own| own.may_be(&name))
                        && let Some(Trace { place, .. }) = self.trace(holder.target, other, node)
                    {
                        let label = format!("{}, {}", other.identity(), node.path_from(other.root()));
                        lines.push(Line::of(place.labelled(label), self.mask));
                    }
                }
            }
        }
        lines
    }
}
