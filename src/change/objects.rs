//! The objects of one side of a change.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

use crate::config::Settings;
use crate::model::{Bundle, Fatal, Object, Recipe, Severity, Target, differences};
use crate::path::FieldPath;
use crate::render::Renderer;

#[derive(Default)]
pub struct Side {
    pub objects: Vec<Object>,
    /// Why its objects may not be all that it deploys.
    pub shortfall: Option<String>,
}

impl Side {
    /// The bundle stays with the target, so that checking it does not render it again.
    pub fn render(target: Option<&Arc<Target>>, renderer: &Renderer<'_>) -> Result<Self, Fatal> {
        let Some(target) = target else { return Ok(Self::default()) };
        let bundle = renderer.render(target)?;
        Ok(Self::of(target.rendered.get_or_init(|| bundle)))
    }

    fn of(bundle: &Bundle) -> Self {
        let mut side = Self::default();
        let mut is_readable = true;
        for document in bundle.sources.iter().flat_map(crate::yaml::documents) {
            is_readable &= document.map(|document| side.objects.extend(Object::all_in(&Arc::new(document)))).is_ok();
        }
        side.objects.retain(|object| !object.kind().is_empty());
        let has_failed = bundle.sources.is_empty()
            && bundle.problems.iter().any(|problem| problem.fault.severity == Severity::Error);
        side.shortfall = match bundle.gaps.first() {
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
    pub fn measure(target: Option<&Arc<Target>>, first: &Side, settings: &Settings) -> Result<Self, Fatal> {
        let Some(target) = target.filter(|target| matches!(target.recipe, Recipe::Helm(_))) else {
            return Ok(Self::default());
        };
        let settings = Settings { cache_renders: false, ..settings.clone() };
        let again = Side::of(
            &*Renderer::new(&settings).render(&Target { rendered: OnceLock::new(), ..Target::clone(target) })?,
        );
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
