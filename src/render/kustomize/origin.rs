//! Writes a `# Source:` comment above each object of a build, from a replay or from kustomize's origin annotations.

use std::fmt::Write;

use crate::render::replay::Schemas;
use crate::text::source::Source;
use crate::text::yaml::{self, Node};

const ANNOTATIONS: &str = "\n  annotations:\n";
const ORIGIN: &str = "\n    config.kubernetes.io/origin: ";

/// `None` if `name` does not know the file of some object.
pub fn with_comments(output: &str, name: impl Fn(Node<'_>) -> Option<String>) -> Option<String> {
    let (source, mut text) = (Source::generated(output), String::with_capacity(output.len()));
    for piece in yaml::split(source.text()) {
        let document = &source.text()[piece.span.range()];
        let file = name(Schemas::Skipped.cut(piece, &source).parse(&source).ok()?.root())?;
        start_document(&mut text, Some(file));
        text.extend(["\n", document]);
    }
    Some(text)
}

fn start_document(text: &mut String, file: Option<String>) {
    text.push_str("---");
    if let Some(file) = file {
        write!(text, "\n# Source: {}", file.replace(char::is_control, "?")).expect("a string takes any text");
    }
}

/// `name` is given each origin's path, relative to the folder that was built.
///
/// This edits text, so that all else stays as kustomize wrote it. That is safe because kustomize
/// always writes block style with an indent of two.
pub fn to_comments(output: &str, name: impl Fn(&str) -> Option<String>) -> String {
    let mut text = String::with_capacity(output.len());
    for piece in yaml::split(output) {
        let document = format!("\n{}", &output[piece.span.range()]);
        let (rest, origin) = cut(&document).unzip();
        start_document(&mut text, origin.and_then(path_of).and_then(|path| name(&path)));
        text.push_str(rest.as_ref().unwrap_or(&document));
    }
    text
}

/// The document without the annotation, and the annotation's line with those that continue it.
fn cut(document: &str) -> Option<(String, &str)> {
    let metadata = document.find("\nmetadata:\n")?;
    let within = |start: usize, indent: usize| &document[start..block_end(document, start, indent)];
    let annotations = metadata + within(metadata, 0).find(ANNOTATIONS)?;
    let start = annotations + within(annotations, 2).find(ORIGIN)?;
    let end = block_end(document, start, 4);
    let is_alone = start + 1 == annotations + ANNOTATIONS.len() && end == block_end(document, annotations, 2);
    Some(([&document[..if is_alone { annotations } else { start }], &document[end..]].concat(), &document[start..end]))
}

/// The line feed after the last line that belongs to the key after the line feed at `start`.
fn block_end(document: &str, start: usize, indent: usize) -> usize {
    let feeds = document[start + 1..].match_indices('\n').map(|(offset, _)| start + 1 + offset);
    let mut ends = feeds.filter(|&feed| {
        let next = &document.as_bytes()[feed + 1..];
        !next.starts_with(b"\n") && next.iter().take(indent + 1).take_while(|&&byte| byte == b' ').count() <= indent
    });
    ends.next().unwrap_or(document.len())
}

fn path_of(annotation: &str) -> Option<String> {
    let annotation = yaml::parse_str(annotation).ok()?;
    let origin = yaml::parse_str(annotation.root().entries().next()?.1.as_str()?).ok()?;
    let path = origin.root().get("path").or(origin.root().get("configuredIn"))?;
    origin.root().get("repo").is_none().then(|| path.spelling().to_owned())
}

#[cfg(test)]
mod tests {
    use super::to_comments;

    #[test]
    fn only_the_annotation_goes() {
        let origin = "    config.kubernetes.io/origin: |\n      path: a.yaml\n";
        let generated =
            "    config.kubernetes.io/origin: |\n      configuredIn: a.yaml\n      configuredBy:\n        kind: X\n";
        let cases = [
            (format!("metadata:\n  annotations:\n{origin}  name: a\n"), "metadata:\n  name: a\n".to_owned()),
            (format!("metadata:\n  annotations:\n{generated}  name: a\n"), "metadata:\n  name: a\n".to_owned()),
            (
                format!("kind: A\nmetadata:\n  annotations:\n    a: |\n      b\n\n      c\n{origin}    z: b\n"),
                "kind: A\nmetadata:\n  annotations:\n    a: |\n      b\n\n      c\n    z: b\n".to_owned(),
            ),
        ];
        for (output, expected) in cases {
            let twice = format!("{output}---\n{output}");
            let expected = format!("---\n# Source: base/a.yaml\n{expected}").repeat(2);
            assert_eq!(to_comments(&twice, |path| Some(format!("base/{path}"))), expected);
        }
        let nested = format!("metadata:\n  name: a\nspec:\n  annotations:\n{origin}");
        assert_eq!(to_comments(&nested, |_| None), format!("---\n{nested}"));
    }
}
