//! Traces a release: through its post-renderers, which are kustomize's work, and then through its chart.

use std::cell::RefCell;
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::common::model::{Helm, Render, UnusedInput};
use crate::render::Renderer;
use crate::render::helm::{Release, ReleaseReplay};
use crate::render::kustomize::ReplayedObjects;
use crate::render::replay::Dependence;
use crate::render::replay::{Query, ReplayInputs, Schemas, Tracer, source_comment_above};
use crate::text::source::{Source, Span};
use crate::text::trace::{Layer, Origin, Spot};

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

    /// The action that printed a value which was written in quotes, unless its chart cannot be edited.
    fn where_quotes_were_lost(&self, origin: &Origin) -> Option<Origin> {
        let written = origin.written.as_ref()?;
        let (before, rest) = written.source.text().split_at(written.span.start as usize);
        let (action, _) = origin.hops().into_iter().next()?;
        let is_quoted = before.ends_with(['"', '\'']) || rest.starts_with(['"', '\'']);
        let is_editable = action.source.path().is_some_and(|path| self.inputs.target.repository.resolve(path).is_ok());
        (is_quoted && is_editable)
            .then(|| Origin::at(action, Layer::Base).through(Some(written), "it prints this string"))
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
        let origin = self.release.approximate_if_unsure(objects.field(query), template, query);
        query.is_unquoted.then(|| self.where_quotes_were_lost(&origin)).flatten().unwrap_or(origin)
    }

    fn doubt(&self, query: &Query<'_>) -> Option<String> {
        let source = query.root.document().source();
        let template = source_comment_above(source, query.root.span())?;
        let line = &source.text()[source.line_span(source.line_of(query.node.span().start)).range()];
        let may_look_up = || Release::new(&self.renderer.charts, self.inputs.target, self.recipe).may_look_up();
        let of_lookup = || may_look_up().then(|| self.release.doubt_of_lookup(template, line))?;
        self.release.doubt(template).or_else(of_lookup)
    }

    fn dependence(&self, query: &Query<'_>) -> Dependence {
        match source_comment_above(query.root.document().source(), query.root.span()) {
            Some(template) => self.release.dependence(template, query, &self.field(query)),
            None => Dependence::Default,
        }
    }

    fn output(&self, source: &Source, span: Span) -> Origin {
        self.release.output(source, span)
    }

    fn failure(&self, complaint: &str) -> Origin {
        self.release.failure(complaint)
    }

    fn may_have_unused_inputs(&self) -> bool {
        !self.recipe.values.is_empty()
    }

    fn unused_inputs(&self) -> Vec<(UnusedInput, Origin)> {
        self.release.unread_values(&self.renderer.charts, self.render)
    }

    fn entry_for(&self, file: &Path) -> Option<Spot> {
        self.release.chart.entry_for(file, &self.inputs.target.repository)
    }
}
