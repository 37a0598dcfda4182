//! Renders and checks a chart once for each set of settings.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::compare::{self, Provisions};
use super::judge;
use super::setting::{self, Setting, Sort};
use super::tour::Tour;
use crate::common::model::{Fatal, Finding, Recipe, Render, Target};
use crate::render::Renderer;
use crate::render::helm::rendered_templates;
use crate::render::replay::Schemas;
use crate::run::chart_checks::locate;

/// What checking a chart with some settings gave.
#[derive(Default)]
pub struct Checked {
    pub findings: Vec<Finding>,
    /// The chart's own that gave something, from its root. `None` if it did not render.
    pub templates: Option<BTreeSet<String>>,
    /// Until it has been compared with the defaults. Only `provisions` are kept of it.
    pub render: Option<Render>,
    pub provisions: Provisions,
}

impl Checked {
    pub fn new(findings: Vec<Finding>, render: Render) -> Self {
        Self { findings, templates: rendered_templates(&render), render: Some(render), ..Self::default() }
    }
}

pub type Check<'a> = &'a (dyn Fn(Target) -> Result<Checked, Fatal> + Sync);

pub struct Renders<'a> {
    target: &'a Target,
    tour: &'a Tour,
    renderer: &'a Renderer,
    check: Check<'a>,
    /// By their settings, and by whether the chart's schema was applied.
    known: FxHashMap<(Vec<Setting>, bool), Rc<Checked>>,
}

impl<'a> Renders<'a> {
    pub fn new(target: &'a Target, tour: &'a Tour, renderer: &'a Renderer, check: Check<'a>) -> Self {
        Self { target, tour, renderer, check, known: FxHashMap::default() }
    }

    pub fn count(&self) -> usize {
        self.known.len()
    }

    /// A batch is not held to the chart's schema, since one wrong sample would lose all the others.
    pub fn get(&mut self, settings: Vec<Setting>, is_validated: bool) -> Result<Rc<Checked>, Fatal> {
        let is_validated = is_validated && self.tour.has_schema && self.schema_admits_defaults()?;
        self.render_as((settings, is_validated))
    }

    /// A schema that refuses them would refuse every trial, and so says nothing of any.
    pub fn schema_admits_defaults(&mut self) -> Result<bool, Fatal> {
        Ok(!self.tour.has_schema || self.render_as((self.tour.required.clone(), true))?.templates.is_some())
    }

    fn render_as(&mut self, key: (Vec<Setting>, bool)) -> Result<Rc<Checked>, Fatal> {
        let Recipe::Helm(recipe) = &self.target.recipe else { return Ok(Rc::default()) };
        if let Some(checked) = self.known.get(&key) {
            return Ok(checked.clone());
        }
        let (chart, mut recipe) = (&recipe.chart, recipe.clone());
        setting::apply(&key.0, &mut recipe);
        (recipe.skip_schema_validation, recipe.skip_crds, recipe.variants) = (!key.1, true, Vec::new());
        recipe.takes_samples = false;
        let target = self.target.with_release(recipe);
        let mut checked = (self.check)(target.clone())?;
        self.compare_with_defaults(&mut checked, &key.0, &target)?;
        judge::leave_libraries(&mut checked.findings, chart);
        judge::blame_includes(&mut checked.findings);
        let checked = Rc::new(checked);
        log::trace!("{}: {} settings, rendered: {}", self.target.name, key.0.len(), checked.templates.is_some());
        self.known.insert(key, checked.clone());
        Ok(checked)
    }

    fn compare_with_defaults(
        &mut self,
        checked: &mut Checked,
        settings: &[Setting],
        target: &Target,
    ) -> Result<(), Fatal> {
        let Some(render) = checked.render.take().filter(|render| !render.sources.is_empty()) else { return Ok(()) };
        let (objects, of_run) =
            (Vec::from_iter(Schemas::Skipped.objects(&render)), self.renderer.settings().of(target));
        checked.provisions = Provisions::of(&objects, of_run);
        // The names of the objects depend on the release's name.
        let is_of_base = |it: &&Setting| {
            self.tour.required.contains(it) || (it.path[0] == "Release" && it.sort == Sort::Circumstance)
        };
        let base: Vec<_> = settings.iter().filter(is_of_base).cloned().collect();
        if base.len() < settings.len() && checked.provisions.has_loose_ends(&objects, of_run) {
            let losses = compare::losses(&objects, &checked.provisions, &self.get(base, false)?.provisions, of_run);
            let mut lost = locate(losses, target, &render, self.renderer);
            lost.retain(|own| {
                !checked.findings.iter().any(|other| other.field == own.field && other.object() == own.object())
            });
            checked.findings.append(&mut lost);
        }
        Ok(())
    }
}
