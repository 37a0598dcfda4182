//! The fields in which two forms of an object differ.

use rustc_hash::FxHashMap;

use super::Object;
use crate::text::path::{FieldPath, Step};
use crate::text::yaml::{Node, NodeId};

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

pub fn differences(before: &Object, after: &Object) -> Vec<FieldChange> {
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
    let label = |item: Node<'_>| item.get("name").unwrap_or(item).to_json().to_string();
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
