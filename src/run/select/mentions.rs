//! Tells without rendering a target whether its output may hold some words.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::common::files::{Repository, Skip, has_extension};
use crate::common::model::Target;
use crate::render::Renderer;
use crate::text::memo::Memo;

pub const DEFINITION: &str = "CustomResourceDefinition";
pub const WEBHOOKS: &str = "MutatingWebhookConfiguration";

/// A search of many targets for all the words of one of some lists.
pub struct Mentions<'a> {
    lists: Vec<Vec<&'a str>>,
    words: BTreeSet<&'a str>,
    /// The words in a file, or below a folder. Many targets have the same inputs.
    found: Memo<PathBuf, Vec<&'a str>>,
}

impl<'a> Mentions<'a> {
    pub fn new(lists: Vec<Vec<&'a str>>) -> Self {
        Self { words: lists.iter().flatten().copied().collect(), lists, found: Memo::default() }
    }

    /// Of an admission policy that kubevet evaluates, or an exception to one.
    pub fn of_policies() -> Self {
        Self::new(vec![vec!["ValidatingAdmissionPolicy"], vec!["kyverno.io/v"], vec!["gatekeeper.sh/v"]])
    }

    /// Whether, for one of the lists, each of its words stands somewhere in what the target is made from.
    pub fn are_in(&self, target: &Target, renderer: &Renderer) -> bool {
        if self.lists.is_empty() {
            return false;
        }
        let repository = &target.repository;
        let mut found = BTreeSet::new();
        if let Some(render) = renderer.at_hand(target) {
            found.extend(render.sources.iter().flat_map(|source| self.in_text(source.text())));
        } else {
            for input in renderer.inputs(target).iter() {
                found.extend(
                    self.found
                        .get(input.clone(), || self.in_input(input, &renderer.toolbox.boundary(input, repository))),
                );
            }
        }
        self.lists.iter().any(|words| words.iter().all(|word| found.contains(word)))
    }

    fn in_input(&self, input: &Path, repository: &Repository) -> Vec<&'a str> {
        let below =
            if repository.files.is_dir(input) { repository.descendants(input, Skip::Nothing) } else { Vec::new() };
        let mut found = BTreeSet::new();
        for file in below.iter().map(|(path, _)| &**path).chain([input]) {
            // A packed chart may hold anything.
            if has_extension(file, &["tgz"]) {
                found.extend(&self.words);
            } else if let Ok(source) = repository.read_input(file) {
                found.extend(self.in_text(source.text()));
            }
        }
        found.into_iter().collect()
    }

    fn in_text(&self, text: &str) -> impl Iterator<Item = &'a str> {
        self.words.iter().copied().filter(move |word| text.contains(word))
    }
}
