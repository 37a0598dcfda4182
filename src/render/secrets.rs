//! The values among a render's inputs that its failure must not repeat.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::discover::kustomization::select;
use crate::source::Source;
use crate::yaml::{self, Node, Value};

/// Shorter values are words of any message.
const MIN_BYTES: usize = 4;

#[derive(Default)]
pub struct SecretValues(Vec<String>);

impl SecretValues {
    pub fn new(known: &[String]) -> Self {
        let mut values = Self::default();
        known.iter().for_each(|value| values.add(value));
        values
    }

    fn add(&mut self, value: &str) {
        let decoded = BASE64_STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let lines = value.lines().chain(decoded.iter().flat_map(|text| text.lines())).map(str::trim);
        for line in lines.filter(|line| line.len() >= MIN_BYTES) {
            // As Go's %q writes it, too.
            self.0.extend([line.to_owned(), line.replace('\\', "\\\\").replace('"', "\\\"")]);
        }
        self.0.extend((value.len() >= MIN_BYTES).then(|| BASE64_STANDARD.encode(value)));
    }

    /// Lines of `KEY=VALUE`, or of anything.
    pub fn add_lines(&mut self, text: &str) {
        for line in text.lines() {
            self.add(line.split_once('=').map_or(line, |(_, value)| value).trim_matches(['"', '\'']));
            self.add(line);
        }
    }

    /// The data of Secrets, Secret generators and patches, inline ones too.
    pub fn add_manifests(&mut self, source: &Arc<Source>) {
        yaml::documents(source).flatten().for_each(|document| self.add_manifest(document.root()));
    }

    fn add_manifest(&mut self, root: Node<'_>) {
        if matches!(root.str_at("kind"), "Secret" | "") {
            ["data", "stringData"].iter().filter_map(|key| root.get(key)).for_each(|data| self.add_scalars(data, true));
        }
        if root.get("op").is_some() && root.str_at("path").to_lowercase().replace("metadata", "").contains("data") {
            root.get("value").into_iter().for_each(|value| self.add_scalars(value, true));
        }
        let literals = ["secretGenerator.literals", "literals"].iter().flat_map(|path| select(root, path));
        literals.filter_map(Node::as_str).for_each(|literal| self.add_lines(literal));
        select(root, "helmCharts.valuesInline").into_iter().for_each(|values| self.add_scalars(values, false));
        let inline = ["patches.patch", "patchesJson6902.patch", "patchesStrategicMerge", "generators", "patch"];
        for text in inline.iter().flat_map(|path| select(root, path)).filter_map(Node::as_str) {
            self.add_manifests(&Source::generated(text));
        }
        root.items().chain(select(root, "items")).for_each(|item| self.add_manifest(item));
    }

    /// A chart's values.
    pub fn add_values(&mut self, source: &Arc<Source>) {
        yaml::documents(source).flatten().for_each(|document| self.add_scalars(document.root(), false));
    }

    fn add_scalars(&mut self, node: Node<'_>, is_secret: bool) {
        const TELLING: [&str; 6] = ["pass", "secret", "token", "key", "credential", "auth"];
        match node.value() {
            Value::Map => {
                for (key, value) in node.entries() {
                    let key = key.to_lowercase();
                    self.add_scalars(value, is_secret || TELLING.iter().any(|word| key.contains(word)));
                }
            }
            Value::List => node.items().for_each(|item| self.add_scalars(item, is_secret)),
            Value::Str(text) if is_secret || text.len() >= 6 => self.add(text),
            Value::Int(_) | Value::Float(_) if is_secret => self.add(node.written()),
            _ => {}
        }
    }

    /// A plain word that a template holds too, such as `password`, is the template's own in a message.
    pub fn remove_words_of(&mut self, template: &str) {
        let is_word = |value: &str| value.bytes().all(|byte| byte.is_ascii_alphabetic());
        self.0.retain(|value| !(is_word(value) && template.contains(value)));
    }

    /// Replaces each value, and each start of one that a message has cut short with `...`.
    pub fn mask(&self, text: &str) -> String {
        let mut hidden = vec![false; text.len()];
        for value in &self.0 {
            text.match_indices(value).for_each(|(start, _)| hidden[start..start + value.len()].fill(true));
            let head = &value[..value.floor_char_boundary(MIN_BYTES + 2)];
            for (start, _) in text.match_indices(head).filter(|_| head.len() >= MIN_BYTES) {
                let shared = text[start..].bytes().zip(value.bytes()).take_while(|(a, b)| a == b).count();
                if text.as_bytes()[start + shared..].starts_with(b"...") {
                    hidden[start..start + shared].fill(true);
                }
            }
        }
        let mut masked = String::new();
        for (offset, character) in text.char_indices() {
            match hidden[offset] {
                false => masked.push(character),
                true if offset == 0 || !hidden[offset - 1] => masked.push_str("***"),
                true => {}
            }
        }
        masked
    }
}
