//! The changed fields of one object, without their secrets.

use similar::{Algorithm, ChangeTag};

use crate::common::model::FieldDiff;
use crate::common::show::text::printable;
use crate::common::show::{Mask, written_out};
use crate::run::change::{Edit, ObjectChange};
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

/// One for each of the change's fields, in their order. An added object is one field.
pub fn of(change: &ObjectChange, mask: &Mask) -> Vec<FieldDiff> {
    let one = |field: &FieldPath, [old, new]: [Option<Node<'_>>; 2]| {
        let before = old.map(|node| mask.field(change.earlier(), field, node));
        let after = new.map(|node| mask.field(&change.object, field, node));
        let lines = lines([(old, &before), (new, &after)]);
        let item = new.or(old).and_then(item_name).map(|name| mask.line(name));
        FieldDiff { field: mask.line(&field.to_string()), item, before, after, lines }
    };
    if matches!(change.edit, Edit::Added) {
        return vec![one(&FieldPath::default(), [None, Some(change.object.root())])];
    }
    change.fields().iter().map(|it| one(&it.field, it.values(change.earlier(), &change.object))).collect()
}

/// The name of the nearest item around a field, in a list of several. A position alone tells a reader little.
fn item_name(node: Node<'_>) -> Option<&str> {
    let mut around = std::iter::successors(node.parent(), |node| node.parent());
    let is_item = |node: &Node<'_>| node.parent().is_some_and(|list| list.is_list() && list.len() > 1);
    around.find(|node| is_item(node) && !node.str_at("name").is_empty()).map(|item| item.str_at("name"))
}

/// It compares the true lines and prints the masked ones, so that a changed password shows as a change.
/// Each line starts with a mark of ours, so no text of the repository can start a workflow command.
fn lines(sides: [(Option<Node<'_>>, &Option<String>); 2]) -> Vec<String> {
    let masked = sides.map(|(_, text)| Vec::from_iter(text.iter().flat_map(|text| text.lines())));
    let marked = |mark, line: &str| format!("{mark}   {}", printable(line));
    if let [(Some(old), _), (Some(new), _)] = sides {
        let texts = [old, new].map(written_out);
        let [old, new] = texts.each_ref().map(|text| Vec::from_iter(text.lines()));
        if [old.len(), new.len()] == [masked[0].len(), masked[1].len()] && old != new {
            let operations = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
            let changes = operations.iter().flat_map(|operation| operation.iter_changes(&masked[0], &masked[1]));
            return changes.filter(|it| it.tag() != ChangeTag::Equal).map(|it| marked(it.tag(), it.value())).collect();
        }
    }
    let marks = [ChangeTag::Delete, ChangeTag::Insert].into_iter().zip(&masked);
    marks.flat_map(|(mark, lines)| lines.iter().map(move |line| marked(mark, line))).collect()
}
