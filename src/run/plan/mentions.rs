//! Tells without rendering a target whether its output may hold some words.

use std::path::Path;

use ignore::WalkBuilder;

use crate::model::Target;
use crate::render::Renderer;
use crate::repository::has_extension;
use crate::source::Source;

pub const DEFINITION: &str = "CustomResourceDefinition";
pub const POLICY: &str = "ValidatingAdmissionPolicy";

/// Whether, for one of the lists, each of its words stands somewhere in what the target is made from.
pub fn mentions(target: &Target, lists: &[Vec<&str>], renderer: &Renderer<'_>) -> bool {
    let mut missing = lists.to_vec();
    let mut completes_a_list = |text: &str| {
        missing.iter_mut().for_each(|words| words.retain(|word| !text.contains(word)));
        missing.iter().any(Vec::is_empty)
    };
    if let Some(bundle) = target.rendered.get() {
        return bundle.sources.iter().any(|source| completes_a_list(source.text()));
    }
    let is_packed = |path: &Path| has_extension(path, &["tgz"]);
    let inputs = renderer.inputs(target).into_iter().filter(|_| !lists.is_empty());
    let entries = inputs.flat_map(|input| WalkBuilder::new(input).standard_filters(false).build().flatten());
    entries.filter(|entry| entry.path().is_file()).any(|file| {
        is_packed(file.path()) || Source::read(file.path()).is_ok_and(|source| completes_a_list(source.text()))
    })
}
