//! From a line of a file that a deploy step writes to the line that it is made from.

use crate::common::files::Files;
use crate::common::model::{Place, Target};
use crate::text::source::Span;

/// `files` are those of the repository, without what the step has written.
pub fn in_repository(place: Place, target: &Target, files: &Files) -> Place {
    let Some(prepared) = place.path.as_deref().and_then(|path| target.prepared.get(path)) else { return place };
    let Ok(origin) = files.repository(target.repository.root()).read_input(&prepared.origin) else { return place };
    let line = origin.line_span(prepared.first_line + place.line - 1);
    let text = &origin.text()[line.range()];
    let marked = place.snippet.as_ref().map_or("", |snippet| &snippet.text[snippet.start..snippet.end]);
    let found = if marked.is_empty() { None } else { text.rfind(marked) };
    let span = match found {
        Some(start) => Span::new(line.start as usize + start, line.start as usize + start + marked.len()),
        None => Span { start: line.end - text.trim_start().len() as u32, ..line },
    };
    let moved = Place::new(&origin, span);
    Place {
        approximate: place.approximate,
        prints_given: place.prints_given,
        label: place.label,
        line_of: place.line_of,
        // The step has changed the marked text, so an edit of it would be wrong.
        bytes: found.and(moved.bytes),
        ..moved
    }
}
