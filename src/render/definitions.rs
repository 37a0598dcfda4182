//! Which custom resources a target defines.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::common::files::{Repository, Skip, has_extension};
use crate::common::model::Object;
use crate::text::memo::{ByAddress, Memo};
use crate::text::source::Source;
use crate::text::yaml::{self, Piece};

const KIND: &str = "CustomResourceDefinition";

#[derive(Default)]
pub struct Definitions {
    groups: Memo<PathBuf, Arc<[String]>>,
    /// Builds that are alike share their list of inputs, and their text.
    groups_of_lists: Memo<ByAddress<[PathBuf]>, Arc<[String]>>,
    apis: Memo<ByAddress<Source>, Vec<String>>,
    /// Every release of a chart has the same CRDs.
    apis_of_documents: Memo<blake3::Hash, Vec<String>>,
}

impl Definitions {
    /// The groups that a target's inputs may define, told without rendering it.
    pub fn groups_among(&self, inputs: &Arc<[PathBuf]>, boundary: impl Fn(&Path) -> Repository) -> Arc<[String]> {
        let find = || inputs.iter().flat_map(|input| self.groups_in(input, &boundary(input)).to_vec()).collect();
        self.groups_of_lists.get(ByAddress(inputs.clone()), find)
    }

    /// The APIs of the CRDs in rendered text.
    pub fn apis_in(&self, source: &Arc<Source>) -> Vec<String> {
        let text_of = |piece: &Piece| &source.text()[piece.span.range()];
        let apis_of = |piece: Piece| {
            self.apis_of_documents.get(blake3::hash(text_of(&piece).as_bytes()), || {
                let Ok(document) = piece.parse(source) else { return Vec::new() };
                Object::all_in(&Arc::new(document)).flat_map(|object| object.defined_apis()).collect()
            })
        };
        self.apis.get(ByAddress(source.clone()), || {
            let pieces = yaml::split(source.text()).into_iter();
            pieces.filter(|piece| text_of(piece).contains(KIND)).flat_map(apis_of).collect()
        })
    }

    /// In a file or in the files below a folder, which may be templates.
    fn groups_in(&self, input: &Path, boundary: &Repository) -> Arc<[String]> {
        static GROUP: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"group"?: *["']?([a-z0-9-]+\.[a-z0-9.-]+)"#).expect("the pattern is valid"));
        self.groups.get(input.to_owned(), || {
            let Ok(entry) = boundary.files.look_up(input) else { return Arc::default() };
            let below = if entry.is_dir { boundary.descendants(input, Skip::Nothing) } else { Vec::new() };
            let below = below.into_iter().map(|(path, _)| path);
            let manifests =
                below.chain([input.to_owned()]).filter(|path| has_extension(path, &["yaml", "yml", "json"]));
            let mut groups = BTreeSet::new();
            for source in manifests.filter_map(|file| boundary.read_input(&file).ok()) {
                if source.text().contains(KIND) {
                    groups.extend(GROUP.captures_iter(source.text()).map(|found| found[1].to_owned()));
                }
            }
            groups.into_iter().collect()
        })
    }
}
