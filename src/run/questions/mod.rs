//! Questions about what the targets render. The answers are masked, and ready to print.

mod contents;
mod layers;
mod why;

use rayon::prelude::*;

use crate::common::model::{Fatal, Object, Target};
use crate::common::show::Mask;
use crate::render::Renderer;
pub use contents::{Contents, Versioned, charts, images};
pub use why::{Line, Question, Why, why};

/// A target with its objects.
pub struct Rendered<'a> {
    pub target: &'a Target,
    pub objects: Vec<Object>,
    /// Why it may have more objects than these.
    pub shortfall: Option<String>,
}

pub fn render_all<'a>(targets: &[&'a Target], renderer: &Renderer) -> Result<Vec<Rendered<'a>>, Fatal> {
    let one = |&target: &&'a Target| {
        let render = renderer.render(target)?;
        let failure = (render.sources.is_empty() && render.has_errors()).then(|| "it does not render".to_owned());
        let shortfall = failure.or_else(|| Some(render.remarks.gaps.first()?.reason.clone()));
        Ok(Rendered { target, objects: render.objects().filter(|it| !it.kind().is_empty()).collect(), shortfall })
    };
    targets.par_iter().map(one).collect()
}

/// With the secrets of `all` targets, and the passwords in the values and ConfigMaps of those that are `shown`.
pub fn mask<'a>(all: &[&Target], shown: impl Iterator<Item = &'a Rendered<'a>> + Clone, renderer: &Renderer) -> Mask {
    let mut secrets = renderer.secrets(all.iter().copied());
    for Rendered { target, objects, .. } in shown.clone() {
        secrets = secrets.join(renderer.passwords_in_values(target));
        objects.iter().filter(|it| it.kind() == "ConfigMap").for_each(|it| secrets.add_passwords(it.root()));
    }
    let names = Vec::from_iter(shown.flat_map(|it| &it.objects).flat_map(|it| [it.namespace(), it.name()]));
    secrets.into_mask(names.into_iter().chain(all.iter().map(|target| &*target.name)))
}

/// Each target of which an answer may lack something, with the reason.
pub fn shortfalls<'a>(rendered: impl IntoIterator<Item = &'a Rendered<'a>>, mask: &Mask) -> Vec<String> {
    let of_one = |it: &Rendered<'_>| Some(mask.line(&format!("{}: {}", it.target.name, it.shortfall.as_ref()?)));
    rendered.into_iter().filter_map(of_one).collect()
}
