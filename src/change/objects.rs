//! The objects of one side of a change.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::config::Settings;
use crate::model::{Fatal, Object, Recipe, Render, Target, differences};
use crate::path::FieldPath;
use crate::render::Renderer;

#[derive(Default)]
pub struct Side {
    pub objects: Vec<Object>,
    /// Why its objects may not be all that it deploys.
    pub shortfall: Option<String>,
}

impl Side {
    pub fn render(target: Option<&Arc<Target>>, renderer: &Renderer) -> Result<Self, Fatal> {
        let Some(target) = target else { return Ok(Self::default()) };
        Ok(Self::of(&renderer.render(target)?))
    }

    fn of(render: &Render) -> Self {
        let mut side = Self::default();
        let mut is_readable = true;
        for document in render.sources.iter().flat_map(crate::yaml::documents) {
            is_readable &= document.map(|document| side.objects.extend(Object::all_in(&Arc::new(document)))).is_ok();
        }
        side.objects.retain(|object| !object.kind().is_empty());
        let has_failed = render.sources.is_empty() && render.has_errors();
        side.shortfall = match render.remarks.gaps.first() {
            _ if has_failed => Some("it does not render".into()),
            _ if !is_readable => Some("a document is not valid YAML".into()),
            gap => gap.map(|gap| gap.reason.clone()),
        };
        side
    }
}

/// What a chart makes up anew in every render: passwords, certificates, the names of test pods.
#[derive(Default)]
pub struct Noise {
    /// With the position of their object.
    fields: FxHashSet<(usize, FieldPath)>,
}

impl Noise {
    /// Renders a chart once more, past the cache, and notes what came out differently.
    pub fn measure(target: &Target, first: &Side, renderer: &Renderer) -> Result<Self, Fatal> {
        if !matches!(target.recipe, Recipe::Helm(_)) {
            return Ok(Self::default());
        }
        let settings = Settings { cache_renders: false, ..renderer.settings().clone() };
        let again = Side::of(&Renderer::new(settings).render(target)?);
        let mut fields = FxHashSet::default();
        for (position, (first, again)) in first.objects.iter().zip(&again.objects).enumerate() {
            fields.extend(differences(first, again).into_iter().map(|difference| (position, difference.field)));
        }
        Ok(Self { fields })
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    pub fn has(&self, object: usize, field: &FieldPath) -> bool {
        !self.is_empty() && self.fields.contains(&(object, field.clone()))
    }
}
