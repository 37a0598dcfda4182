//! Finds a rendered field in the replay of its render. The place is exact only if both agree.

use super::query::Query;
use crate::text::path::Step;
use crate::text::syntax::go::decode_base64;
use crate::text::trace::{Data, Value};
use crate::text::trace::{Origin, Text};
use crate::text::yaml::{self, Node};

/// Gives what a late step of the render, such as a rename, made of a text, if that is the rendered string.
pub type Rework<'a> = &'a dyn Fn(Option<&Text>, &str) -> Option<Text>;

pub fn follow(replayed: &Value, query: &Query<'_>, rework: Rework<'_>) -> Origin {
    let (mut value, mut node) = (replayed.clone(), query.root);
    let mut parent = Origin::default();
    for (position, step) in query.steps.iter().enumerate() {
        node = node.step(step).unwrap_or(node);
        parent = [value.origin.clone(), parent].into_iter().find(|origin| origin.spot().is_some()).unwrap_or_default();
        let child = match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => matching_item(&value, *index, node),
        };
        let Some(child) = child else {
            let added = node.as_str().filter(|_| position + 1 == query.steps.len()).and_then(|new| rework(None, new));
            return added.map_or_else(|| parent.approximate(), |text| text.origin());
        };
        value = child;
    }
    let origin = if query.on_key && value.key.spot().is_some() {
        value.key.clone()
    } else if query.on_scalar() {
        scalar(&value, query, rework)
    } else if value.len() == node.len() || (query.is_absent && value.is_map()) {
        value.origin.clone()
    } else {
        value.origin.clone().approximate()
    };
    [origin, value.key, parent.approximate()].into_iter().find(|origin| origin.spot().is_some()).unwrap_or_default()
}

/// A patch may have put the items of a list in another order than the replay did.
fn matching_item(list: &Value, index: usize, rendered: Node<'_>) -> Option<Value> {
    let is_it = |item: &Value| {
        if rendered.is_map() { item.at("name").as_str() == rendered.str_at("name") } else { agrees(item, rendered) }
    };
    list.item(index).filter(is_it).or_else(|| {
        let mut others = list.items().into_iter().filter(|item| is_it(item) && rendered.get("name").is_some());
        others.next().filter(|_| others.next().is_none()).or_else(|| list.item(index))
    })
}

/// A renderer may drop or add quotes, so a string agrees with the number that is spelt like it.
pub fn agrees(value: &Value, node: Node<'_>) -> bool {
    match (&value.data, node.value()) {
        (Data::Nil, yaml::Value::Null) => true,
        (Data::Bool(flag), yaml::Value::Bool(other)) => *flag == other,
        (Data::Str(text), _) => text.as_str() == node.spelling(),
        (Data::Bool(flag), _) => node.spelling().parse() == Ok(*flag),
        (_, yaml::Value::Int(other)) => value.as_number() == Some(other as f64),
        _ => value.as_number().is_some_and(|number| node.spelling().parse() == Ok(number)),
    }
}

fn scalar(value: &Value, query: &Query<'_>, rework: Rework<'_>) -> Origin {
    let rendered = query.node.spelling();
    let text = match value.as_text() {
        None if agrees(value, query.node) => return value.origin.clone(),
        Some(text) if has_same_lines(text, rendered) || encodes(rendered, text) => Some(text.clone()),
        text => rework(text, rendered),
    };
    let is_verified = text.is_some();
    let Some(text) = text.as_ref().or(value.as_text()) else { return value.origin.clone().approximate() };
    // The very text at fault is as good a proof as the whole value.
    if let Some(origin) = needle_in(text, query) {
        return origin;
    }
    let is_name = matches!(query.steps.last(), Some(Step::Key(key)) if key == "name" || key.ends_with("Name"));
    let origin = text.suspect_in(0..text.len(), is_name);
    let spots = value.origin.written.as_ref().zip(origin.written.as_ref());
    let is_one_scalar = spots.is_some_and(|(scalar, piece)| scalar.holds(piece)) && !origin.is_approximate();
    let origin = if is_one_scalar { value.origin.clone() } else { origin };
    // A Secret's text is not quoted, so which of its lines is at fault is not known.
    let is_one_line = has_same_lines(text, rendered) || !text.as_str().trim_end().contains('\n');
    if is_verified && is_one_line { origin } else { origin.approximate() }
}

/// Of several occurrences it is the one with the same number, if both texts have as many.
fn needle_in(text: &Text, query: &Query<'_>) -> Option<Origin> {
    let (needle, rendered) = (query.needle?, query.node.spelling());
    if let Some(part) = query.part.clone()
        && text.as_str() == rendered
    {
        return Some(text.suspect(part));
    }
    let starts: Vec<_> = text.as_str().match_indices(needle).map(|(start, _)| start).collect();
    let before = query.part.as_ref().and_then(|part| rendered.get(..part.start));
    let earlier = before.map_or(0, |before| before.matches(needle).count());
    let start = *starts.get(earlier).or(starts.last())?;
    let origin = text.suspect(start..start + needle.len());
    let is_certain = query.part.is_none() || rendered.matches(needle).count() == starts.len();
    Some(if is_certain { origin } else { origin.approximate() })
}

/// A file is read with line feeds only and with a last one, which a renderer leaves as they are.
fn has_same_lines(text: &Text, rendered: &str) -> bool {
    text.as_str().lines().eq(rendered.lines())
}

fn encodes(rendered: &str, text: &Text) -> bool {
    decode_base64(rendered).is_some_and(|bytes| has_same_lines(text, &String::from_utf8_lossy(&bytes)))
}
