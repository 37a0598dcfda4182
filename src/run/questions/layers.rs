//! What a target is made from. A replay knows only the last line that set a value, so the earlier ones are found by
//! rendering the layers below.

use std::cmp::Reverse;
use std::path::PathBuf;

use crate::common::model::{Helm, Kustomize, Object, Recipe, Target};
use crate::render::Renderer;

/// From the top down: a release with ever fewer of its values, or the bases of a kustomization that hold `object`.
pub fn below(target: &Target, object: &Object, renderer: &Renderer) -> Vec<Target> {
    let new = |recipe| Target::new(target.name.clone(), String::new(), recipe, &target.repository);
    match &target.recipe {
        Recipe::Helm(release) => {
            let with_first = |count: usize| {
                let values = release.values[..count].to_vec();
                let Target { id, recipe, .. } =
                    new(Recipe::Helm(Helm { values, post_renderers: Vec::new(), ..release.clone() }));
                Target { id, recipe, ..target.clone() }
            };
            (0..release.values.len() + usize::from(!release.post_renderers.is_empty())).rev().map(with_first).collect()
        }
        Recipe::Kustomize(build) => {
            let origin = target.repository.root().join(object.origin().unwrap_or_default());
            let mut bases = Vec::new();
            for folder in renderer.kustomizations.inputs(target, build).folders.keys() {
                let recipe = Kustomize { folder: folder.clone(), ..Kustomize::default() };
                let base = new(Recipe::Kustomize(recipe.clone()));
                let inputs = renderer.kustomizations.inputs(&base, &recipe);
                let is_origin = |file: &PathBuf| target.repository.resolve(file).is_ok_and(|real| real == origin);
                if (*folder != build.folder || build.overlay.is_some()) && inputs.files.iter().any(is_origin) {
                    bases.push((Reverse(inputs.folders.len()), base));
                }
            }
            bases.sort_by_key(|(size, _)| *size);
            bases.into_iter().map(|(_, base)| base).collect()
        }
        _ => Vec::new(),
    }
}

/// The same object among those of a lower layer, where its name may be shorter.
pub fn counterpart<'a>(object: &Object, others: &'a [Object]) -> Option<&'a Object> {
    let only = |is_like: &dyn Fn(&Object) -> bool| {
        let found =
            others.iter().filter(|it| it.kind() == object.kind() && it.origin() == object.origin() && is_like(it));
        if let [only] = Vec::from_iter(found)[..] { Some(only) } else { None }
    };
    only(&|it| it.name() == object.name())
        .or_else(|| only(&|it| object.name().contains(it.name())))
        .or_else(|| only(&|_| true))
}
