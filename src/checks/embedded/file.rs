//! A cursor into a YAML or JSON file that a string holds. Its faults land on their own line of that string.

use std::ops::Range;
use std::sync::Arc;

use crate::checks::Cursor;
use crate::common::model::{Fault, Focus, Object};
use crate::text::path::FieldPath;
use crate::text::yaml;

/// Does nothing if the text does not parse: `value/embedded-file` says that.
pub fn check(field: Cursor<'_>, text: &str, check: impl FnOnce(Cursor<'_>)) {
    let Ok(document) = yaml::parse_str(text) else { return };
    let file = Object::of_document(Arc::new(document));
    let verdict = field.inspect_embedded(&file, check);
    for mut fault in verdict.faults {
        let path = std::mem::take(&mut fault.field);
        let (node, depth) = file.root().nearest(path.steps());
        let is_value = fault.focus != Focus::Key && depth == path.steps().len() && !node.written().is_empty();
        let marked = if is_value && !node.is_map() && !node.is_list() { node } else { node.key().unwrap_or(node) };
        if !field.is_secret() && path != FieldPath::default() {
            fault = fault.more_help(&format!("in the file, this is {path}"));
        }
        fault.related.clear();
        report_at(field, file.document().source().text(), marked.span().range(), fault);
    }
}

/// Reports a fault at some bytes of the text that a field holds, or holds in base64.
pub fn report_at(field: Cursor<'_>, text: &str, at: Range<usize>, mut fault: Fault) {
    let line_start = text[..at.start].rfind('\n').map_or(0, |end| end + 1);
    let line_end = text[at.start..].find('\n').map_or(text.len(), |length| at.start + length);
    if field.is_secret() {
        fault = fault.more_help(&format!("see line {} of the file", text[..at.start].matches('\n').count() + 1));
    }
    field.report(if field.text() == text {
        fault.on_part(&text[at.start..at.end.min(line_end)], at.start)
    } else {
        fault.on_text(text[line_start..line_end].trim())
    });
}
