//! Field paths to the lines that they were written on. It runs only for what has a finding.

mod query;
mod text;

use crate::model::{Bundle, Focus, Object, Place, Problem, Rule, Target};
use crate::path::FieldPath;
use crate::render::Renderer;
use crate::source::{Source, Span};

pub static RULES: &[&Rule] = &[];

/// The line to edit, and labelled places on the way to it.
pub struct Trace {
    pub place: Place,
    pub via: Vec<Place>,
}

/// Serves one target, on one thread, and keeps what it has parsed. Making one costs nothing.
pub struct Locator<'a> {
    target: &'a Target,
    bundle: &'a Bundle,
    renderer: &'a Renderer<'a>,
}

impl<'a> Locator<'a> {
    pub fn new(target: &'a Target, bundle: &'a Bundle, renderer: &'a Renderer<'a>) -> Self {
        Self { target, bundle, renderer }
    }

    /// A field, written or not, of an object that the target renders.
    pub fn field(&self, object: &Object, field: &FieldPath, focus: &Focus) -> Trace {
        let query = query::Query::new(object.root(), field, focus);
        let spot = query.spot_in(query.node);
        self.output(&spot.source, spot.span)
    }

    /// A field of the target's owner.
    pub fn owner_field(&self, _field: &FieldPath, _focus: &Focus) -> Trace {
        Trace { place: Place::file(self.target.name.clone()), via: Vec::new() }
    }

    /// A span of one of the bundle's sources that is not part of an object, such as a syntax error.
    pub fn output(&self, source: &Source, span: Span) -> Trace {
        Trace { place: Place::new(source, span), via: Vec::new() }
    }

    /// What a renderer that failed has printed.
    pub fn failure(&self, _output: &str) -> Trace {
        Trace { place: Place::file(self.target.name.clone()), via: Vec::new() }
    }

    /// Warnings on inputs that change nothing: a patch that matches no object, a misspelt value.
    /// It runs for every kustomize or helm target that rendered, so it must be cheap.
    pub fn idle_inputs(&self, _objects: &[crate::model::Identity]) -> Vec<Problem> {
        Vec::new()
    }
}
