//! The part of a rendered object that a trace starts from, and what the replay of a tool can tell of it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::common::model::{Focus, Object, Render, UnusedInput};
use crate::text::path::{FieldPath, Step};
use crate::text::source::{Source, Span};
use crate::text::trace::{Layer, Origin, Spot, Text};
use crate::text::yaml::{self, Node, Piece};

/// Whether to read the schemas of CustomResourceDefinitions, which are most of the bytes of many builds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Schemas {
    Skipped,
    Read,
}

pub struct Query<'a> {
    pub root: Node<'a>,
    /// The field, or its nearest parent that exists.
    pub node: Node<'a>,
    /// The way from `root` to `node`.
    pub steps: Vec<Step>,
    /// `node` stands in for a field below it.
    pub is_absent: bool,
    pub on_key: bool,
    /// The value should be a string, and is none.
    pub is_unquoted: bool,
    /// Bytes of the string in the key or the value.
    pub part: Option<Range<usize>>,
    /// The text that is asked about, which a Secret holds only in base64.
    pub needle: Option<&'a str>,
}

impl<'a> Query<'a> {
    pub fn new(root: Node<'a>, field: &FieldPath, focus: &'a Focus) -> Self {
        let (node, taken) = root.nearest(field.steps());
        let is_absent = taken < field.steps().len();
        let find = |node: Option<Node<'_>>| match focus {
            Focus::Text(text) if !is_absent => node?.as_str()?.find(text).map(|start| start..start + text.len()),
            Focus::Part(text, start) if !is_absent => Some(*start..start + text.len())
                .filter(|part| node.and_then(|it| it.as_str()?.get(part.clone())) == Some(text)),
            _ => None,
        };
        let (on_key, part) = match (find(Some(node)), find(node.key())) {
            (None, Some(part)) => (true, Some(part)),
            (part, _) => (*focus == Focus::Key, part),
        };
        let needle = if let Focus::Text(text) | Focus::Part(text, _) = focus { Some(text.as_str()) } else { None };
        Self {
            root,
            node,
            steps: field.steps()[..taken].to_vec(),
            is_absent,
            on_key,
            is_unquoted: *focus == Focus::Unquoted,
            part,
            needle,
        }
    }

    /// Whatever stands at a span of the object's own source.
    pub fn at(root: Node<'a>, span: Span) -> Self {
        let holds = |node: &Node<'_>| node.span().start <= span.start && span.start < node.span().end;
        let mut node = root;
        let is_on = |child: &Node<'_>| holds(child) || child.key().as_ref().is_some_and(holds);
        while let Some(child) = node.items().chain(node.entries().map(|(_, value)| value)).find(is_on) {
            node = child;
        }
        let mut query = Self::new(root, &node.path_from(root), &Focus::Value);
        query.on_key = node.key().as_ref().is_some_and(holds);
        if let Some(string) = node.as_str()
            && !query.on_key
            && span != node.span()
        {
            let text = Text::of_scalar(node, Layer::Base);
            let (start, end) = (text.offset_of(span.start), text.offset_of(span.end));
            query.needle = string.get(start..end).filter(|needle| !needle.is_empty());
            query.part = query.needle.map(|_| start..end);
        }
        query
    }

    /// Whether a scalar value is asked about, rather than a key or a collection.
    pub fn on_scalar(&self) -> bool {
        !(self.on_key || self.is_absent || self.node.is_map() || self.node.is_list())
    }

    /// Whether the answer may lie in a schema.
    pub fn schemas(&self) -> Schemas {
        let is_in_metadata = matches!(self.steps.first(), Some(Step::Key(key)) if key == "metadata");
        let is_definition = self.root.str_at("kind") == "CustomResourceDefinition";
        if is_definition && !is_in_metadata { Schemas::Read } else { Schemas::Skipped }
    }

    /// What to underline, if `node` is the field as it is written. A collection's key stands for it.
    pub fn spot_in(&self, node: Node<'_>) -> Spot {
        let on_value = self.on_scalar() && !node.written().is_empty();
        let marked = node.key().filter(|_| !on_value).unwrap_or(node);
        let part = self.part.clone().filter(|part| !part.is_empty()).and_then(|part| {
            let text = Text::of_scalar(marked, Layer::Base);
            let (mut spot, last) = (text.spot(part.clone())?, text.spot(part.end - 1..part.end));
            spot.span.end = last.map_or(spot.span.end, |last| last.span.end.max(spot.span.end));
            Some(spot)
        });
        part.unwrap_or_else(|| Spot::of(marked))
    }
}

/// What the last `# Source:` comment before a span of a renderer's output names.
pub fn source_comment_above(output: &Source, span: Span) -> Option<&str> {
    const COMMENT: &str = "# Source: ";
    let before = &output.text().as_bytes()[..span.start as usize];
    let start = memchr::memmem::rfind_iter(before, COMMENT).find(|&at| at == 0 || before[at - 1] == b'\n')?;
    output.text()[start + COMMENT.len()..].lines().next()
}

impl Schemas {
    pub fn objects(self, render: &Render) -> impl Iterator<Item = Object> {
        let documents = render.sources.iter().flat_map(move |source| {
            yaml::split(source.text()).into_iter().flat_map(move |piece| self.cut(piece, source).parse(source))
        });
        documents.flat_map(|document| Vec::from_iter(Object::all_in(&Arc::new(document))))
    }

    /// As much of a document as is read: of a CustomResourceDefinition perhaps only what precedes its `spec`.
    pub fn cut(self, mut piece: Piece, source: &Source) -> Piece {
        let text = &source.text()[piece.span.range()];
        if self == Self::Skipped
            && let Some(head) = text.find("\nspec:").map(|end| &text[..=end])
            && head.contains("\nkind: CustomResourceDefinition")
            && head.contains("\nmetadata:")
        {
            piece.span.end = piece.span.start + head.len() as u32;
        }
        piece
    }
}

/// What a chart's values that are not given could change in a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Dependence {
    /// The field is the template's own text, or a value that is given.
    NoValue,
    /// It prints a default, or a value that is absent.
    Default,
    /// It prints a default that the chart leaves empty.
    BlankDefault,
    /// It is computed from a sample, or a condition on one decides what it holds.
    Sample,
}

pub trait Tracer {
    /// Where a field of a rendered object was written.
    fn field(&self, query: &Query<'_>) -> Origin;

    /// The same for a span of output that is not YAML.
    fn output(&self, source: &Source, span: Span) -> Origin;

    /// The line behind what the tool printed when it failed.
    fn failure(&self, complaint: &str) -> Origin;

    /// Told without a replay.
    fn may_have_unused_inputs(&self) -> bool;

    fn unused_inputs(&self) -> Vec<(UnusedInput, Origin)>;

    /// Why an object of the render may not be what the cluster gets, though the rest is.
    fn doubt(&self, _query: &Query<'_>) -> Option<String> {
        None
    }

    fn dependence(&self, _query: &Query<'_>) -> Dependence {
        Dependence::NoValue
    }

    /// The line of the repository that brings in a file which is not in it.
    fn entry_for(&self, _file: &Path) -> Option<Spot> {
        None
    }
}
