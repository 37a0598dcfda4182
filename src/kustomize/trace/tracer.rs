//! Answers for a kustomization, replaying it only as far as each question needs.

use std::cell::OnceCell;

use super::objects::{ReplayedObjects, origin_of};
use super::replayer::{Built, Replayer};
use crate::kustomize::Kustomizations;
use crate::model::{Kustomize, Object, Render, UnusedInput};
use crate::source::{Source, Span};
use crate::trace::inputs::ReplayInputs;
use crate::trace::query::{Query, Schemas};
use crate::trace::text::{Layer, Origin, Spot};
use crate::trace::tracer::Tracer;
use crate::trace::value::Value;
use crate::trace::variables::may_become;

pub struct BuildReplay<'a> {
    inputs: &'a ReplayInputs<'a>,
    files: &'a Kustomizations,
    recipe: &'a Kustomize,
    render: &'a Render,
    /// One for each value of `Schemas`.
    replays: [OnceCell<ReplayedObjects>; 2],
    /// With rendered objects in place of what cannot be replayed, such as a remote base.
    /// What later layers set in those can then be traced.
    completed: OnceCell<ReplayedObjects>,
}

impl<'a> BuildReplay<'a> {
    pub fn new(
        inputs: &'a ReplayInputs<'a>,
        files: &'a Kustomizations,
        recipe: &'a Kustomize,
        render: &'a Render,
    ) -> Self {
        Self { inputs, files, recipe, render, replays: Default::default(), completed: OnceCell::new() }
    }

    fn objects(&self, schemas: Schemas) -> &ReplayedObjects {
        self.replays[schemas as usize].get_or_init(|| self.replay(schemas, Vec::new()))
    }

    fn replay(&self, schemas: Schemas, unreplayed: Vec<Object>) -> ReplayedObjects {
        let Kustomize { folder, generated, overlay } = self.recipe;
        let (mut replayer, mut built) = (Replayer::new(self.inputs, self.files, schemas), Built::default());
        replayer.unreplayed = unreplayed;
        for path in generated.as_deref().unwrap_or(std::slice::from_ref(folder)) {
            replayer.gather(path, &Value::default(), &mut built);
        }
        if let Some(overlay) = overlay {
            replayer.overlay(overlay, folder, &mut built);
        }
        replayer.check_vars(&built);
        ReplayedObjects { built, notes: replayer.notes }
    }
}

impl Tracer for BuildReplay<'_> {
    fn field(&self, query: &Query<'_>) -> Origin {
        let mut objects = self.objects(query.schemas());
        if objects.lacks(self.inputs, query.root) {
            let lacking = || self.render.objects().filter(|object| objects.lacks(self.inputs, object.root())).collect();
            objects = self.completed.get_or_init(|| self.replay(Schemas::Read, lacking()));
        }
        objects.field(self.inputs, query)
    }

    /// This happens where a variable's value breaks the YAML around it.
    fn output(&self, source: &Source, span: Span) -> Origin {
        let Some(file) = origin_of(self.inputs, source, span) else { return Origin::default() };
        let rendered = source.text()[source.line_span(source.line_of(span.start)).range()].trim().replace('"', "");
        let line = file.text().lines().position(|line| may_become(&line.trim().replace('"', ""), &rendered));
        Origin::at(Spot::line(&file, line.unwrap_or(0) + 1), Layer::Base).approximate()
    }

    fn failure(&self, complaint: &str) -> Origin {
        self.objects(Schemas::Read).notes.failure(complaint)
    }

    fn unused_inputs(&self) -> Vec<(UnusedInput, Origin)> {
        if !self.files.inputs(self.inputs.target, self.recipe).may_have_unused {
            return Vec::new();
        }
        self.objects(Schemas::Skipped).notes.unused.clone()
    }
}
