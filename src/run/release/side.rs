//! A release before or after a change.

use crate::common::model::{Helm, Recipe, Target};
use crate::render::Renderer;
use crate::render::helm::ReleaseReplay;

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub target: &'a Target,
    pub recipe: &'a Helm,
    pub renderer: &'a Renderer,
}

impl<'a> Side<'a> {
    pub fn of(target: &'a Target, renderer: &'a Renderer) -> Option<Self> {
        let Recipe::Helm(recipe) = &target.recipe else { return None };
        Some(Self { target, recipe, renderer })
    }

    pub fn replay<T>(self, work: impl FnOnce(&ReleaseReplay<'_>) -> T) -> T {
        ReleaseReplay::with(self.target, self.recipe, &self.renderer.charts, work)
    }
}
