//! Traces a release: through its post-renderers, which are kustomize's work, and then through its chart.

use std::cell::RefCell;
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::helm::ReleaseReplay;
use crate::kustomize::ReplayedObjects;
use crate::model::{Helm, Render, UnusedInput};
use crate::render::Renderer;
use crate::source::{Source, Span};
use crate::trace::{Origin, Query, ReplayInputs, Schemas, Spot, Tracer, source_comment_above};

pub struct HelmTracer<'a> {
    inputs: &'a ReplayInputs<'a>,
    renderer: &'a Renderer,
    recipe: &'a Helm,
    render: &'a Render,
    release: ReleaseReplay<'a>,
    /// For each template that was asked about.
    objects: RefCell<FxHashMap<(String, Schemas), ReplayedObjects<'a>>>,
}

impl<'a> HelmTracer<'a> {
    pub fn new(inputs: &'a ReplayInputs<'a>, renderer: &'a Renderer, recipe: &'a Helm, render: &'a Render) -> Self {
        let release = ReleaseReplay::new(inputs, &renderer.charts, recipe);
        Self { inputs, renderer, recipe, render, release, objects: RefCell::default() }
    }
}

impl Tracer for HelmTracer<'_> {
    fn field(&self, query: &Query<'_>) -> Origin {
        let Some(template) = source_comment_above(query.root.document().source(), query.root.span()) else {
            return Origin::default();
        };
        let mut all = self.objects.borrow_mut();
        let objects = all.entry((template.into(), query.schemas())).or_insert_with(|| {
            let printed = self.release.objects(template, query.schemas());
            let overlays = &self.recipe.post_renderers;
            // This also matches the replayed objects with the real ones where there is no post-renderer.
            ReplayedObjects::post_rendered(printed, overlays, self.inputs, &self.renderer.kustomizations)
        });
        self.release.approximate_if_unsure(objects.field(query), template, query)
    }

    fn output(&self, source: &Source, span: Span) -> Origin {
        self.release.output(source, span)
    }

    fn failure(&self, complaint: &str) -> Origin {
        self.release.failure(complaint)
    }

    fn unused_inputs(&self) -> Vec<(UnusedInput, Origin)> {
        if self.recipe.values.is_empty() { Vec::new() } else { self.release.near_misses(self.render) }
    }

    fn entry_for(&self, file: &Path) -> Option<Spot> {
        self.release.chart.entry_for(file, &self.inputs.target.repository)
    }
}
