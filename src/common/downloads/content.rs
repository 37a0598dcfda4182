//! What a single file is downloaded for. A proxy or a sign-in page answers 200 too, and must not get into the cache.

use super::error::{Fetched, failed};
use crate::text::source::{self, Source};
use crate::text::yaml::{self, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    Manifests,
    /// A JSON Schema. A catalogue is asked for every kind, and lacks most of them for good.
    Schema,
    /// A patch, a values file or the input of a generator.
    Any,
}

const SCHEMA_KEYWORDS: [&str; 8] = ["type", "properties", "$schema", "$ref", "allOf", "anyOf", "oneOf", "required"];

impl Content {
    /// A manifest with a fault is still a manifest, and the checks report that fault.
    pub(super) fn verify(self, file_name: &str, bytes: &[u8]) -> Fetched<()> {
        let source = Source::generated(source::decode(bytes.to_vec()));
        let may_be_page = self == Self::Any && [".html", ".htm"].iter().any(|end| file_name.ends_with(end));
        if is_page(source.text()) && !may_be_page {
            return Err(failed("the server sent a web page, perhaps to sign in"));
        }
        let is_empty = || yaml::documents(&source).all(|document| document.is_ok_and(|it| it.root().is_null()));
        let is_schema = |root: Node<'_>| {
            root.is_map() && (root.len() == 0 || SCHEMA_KEYWORDS.iter().any(|keyword| root.get(keyword).is_some()))
        };
        match self {
            Self::Manifests if !source.text().contains("kind") && !is_empty() => {
                Err(failed("what the server sent is no manifest"))
            }
            Self::Schema if !yaml::parse(&source).is_ok_and(|document| is_schema(document.root())) => {
                Err(failed("what the server sent is no JSON Schema"))
            }
            _ => Ok(()),
        }
    }
}

fn is_page(text: &str) -> bool {
    let text = text.trim_start();
    let start = text[..text.floor_char_boundary(1024)].to_lowercase();
    start.starts_with('<') && ["<!doctype html", "<html", "<head", "<body"].iter().any(|tag| start.contains(tag))
}
