//! Keeps the values of a target's Secrets out of what is said about any of its objects.

use aho_corasick::{AhoCorasick, MatchKind};

use crate::model::{Finding, Object, Place};
use crate::syntax::go::decode_base64;
use crate::yaml::{Node, Value};

/// Shorter values, such as `true` or a port, also stand in many places that are no secret.
const MIN_SECRET_BYTES: usize = 6;

pub struct Secrets {
    values: Option<AhoCorasick>,
}

impl Secrets {
    /// The values of the Secrets among `objects`, and further `values` that are known to be secret.
    pub fn of(objects: impl Iterator<Item = Object>, mut values: Vec<String>) -> Self {
        for secret in objects.filter(|object| object.kind() == "Secret") {
            for field in ["data", "stringData"].into_iter().filter_map(|field| secret.root().get(field)) {
                gather(field, &mut values);
            }
        }
        let lines = values.iter().flat_map(|value| value.lines()).map(str::trim);
        let mut lines = lines.filter(|line| line.len() >= MIN_SECRET_BYTES).peekable();
        let values = lines.peek().is_some().then(|| {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest).kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA));
            builder.build(lines).expect("an input within the size limit has fewer states than fit")
        });
        Self { values }
    }

    pub fn mask(&self, text: &mut String) {
        if let Some(values) = self.values.as_ref().filter(|values| values.is_match(text.as_str())) {
            let mut masked = String::new();
            values.replace_all_with(text, &mut masked, |_, _, masked| {
                masked.push_str("***");
                true
            });
            *text = masked;
        }
    }

    pub fn redact(&self, finding: &mut Finding) {
        self.mask(&mut finding.message);
        finding.help.iter_mut().for_each(|help| self.mask(help));
        for place in std::iter::once(&mut finding.place).chain(&mut finding.related) {
            place.label.iter_mut().for_each(|label| self.mask(label));
            place.snippet.take_if(|snippet| self.values.as_ref().is_some_and(|values| values.is_match(&snippet.text)));
        }
    }
}

fn gather(node: Node<'_>, values: &mut Vec<String>) {
    match node.value() {
        Value::Str(text) => {
            let decoded = decode_base64(text);
            values.extend(decoded.and_then(|bytes| String::from_utf8(bytes).ok()));
            values.push(text.into());
        }
        Value::List => node.items().for_each(|item| gather(item, values)),
        Value::Map => node.entries().for_each(|(_, value)| gather(value, values)),
        _ => values.push(node.written().into()),
    }
}

/// Drops the quoted line of a place in a Secret, unless it plainly holds no data.
pub fn hide_line(place: &mut Place, is_data: bool) {
    let holds_data = |line: &str| line.to_lowercase().replace("metadata", "").contains("data");
    place.snippet.take_if(|snippet| is_data || holds_data(&snippet.text));
}
