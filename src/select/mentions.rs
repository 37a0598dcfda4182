//! Tells without rendering a target whether its output may hold some words.

use crate::model::{Recipe, Target};
use crate::render::Renderer;
use crate::repository::{self, Skip, has_extension};

pub const DEFINITION: &str = "CustomResourceDefinition";

/// Whether the output may hold an admission policy that kubevet evaluates, or an exception to one.
pub fn mentions_policy(target: &Target, renderer: &Renderer) -> bool {
    mentions(target, &[vec!["ValidatingAdmissionPolicy"], vec!["policies.kyverno.io/"]], renderer)
}

/// Whether, for one of the lists, each of its words stands somewhere in what the target is made from.
pub fn mentions(target: &Target, lists: &[Vec<&str>], renderer: &Renderer) -> bool {
    if lists.is_empty() {
        return false;
    }
    let mut missing = lists.to_vec();
    let mut completes_a_list = |text: &str| {
        for words in &mut missing {
            words.retain(|word| !text.contains(word));
        }
        missing.iter().any(Vec::is_empty)
    };
    if let Some(render) = renderer.at_hand(target) {
        return render.sources.iter().any(|source| completes_a_list(source.text()));
    }
    let repository = &target.repository;
    // A pulled or a packed chart may hold anything.
    if matches!(&target.recipe, Recipe::Helm(release) if !release.chart.starts_with(repository.root())) {
        return true;
    }
    let mut files = renderer.inputs(target).to_vec();
    let below: Vec<_> = files
        .iter()
        .filter(|it| repository::is_dir(it))
        .flat_map(|it| repository.descendants(it, Skip::Nothing))
        .collect();
    files.extend(below.into_iter().map(|(path, _)| path));
    files.iter().any(|file| {
        has_extension(file, &["tgz"]) || repository.read_input(file).is_ok_and(|source| completes_a_list(source.text()))
    })
}
