//! `--explore`: renders what a chart's values leave out, and checks that too.
//!
//! `search` finds the settings that reach each branch, with `samples` for values and `replays` in place of helm. `tour`
//! packs them into batches. `trials` renders those with helm and narrows each finding down, and `judge` keeps the ones that
//! are the chart's own.

mod companions;
mod compare;
mod examples;
mod fields;
mod idle;
mod judge;
mod pairs;
mod passwords;
mod renders;
mod replays;
mod samples;
mod search;
mod setting;
mod shapes;
mod tour;
mod trials;

use std::collections::BTreeSet;

pub use idle::idle_values;
pub use renders::{Check, Checked};

use crate::common::model::{Fatal, Finding, Gap, Helm, Reach, Share, Target, Unreached};
use crate::render::Renderer;
use crate::render::helm::{Release, ReleaseReplay};
use passwords::Password;
use search::Outlook;
use setting::{Setting, Sort};
use tour::Tour;
use trials::{MAX_RENDERS, Trials};

/// A chart, with one of its targets to start from.
pub struct ChartToExplore<'a> {
    pub target: &'a Target,
    pub recipe: &'a Helm,
    pub has_rendered: bool,
    /// Its templates that any of its targets has rendered, from its root.
    pub rendered: BTreeSet<String>,
}

pub struct Explored {
    pub findings: Vec<Finding>,
    pub reach: Reach,
    pub gap: Option<Gap>,
}

impl<'a> ChartToExplore<'a> {
    pub fn new(target: &'a Target, recipe: &'a Helm, has_rendered: bool) -> Self {
        Self { target, recipe, has_rendered, rendered: BTreeSet::new() }
    }

    /// How far its targets reach by themselves.
    pub fn reach(&self, renderer: &Renderer) -> Reach {
        let all = Release::new(&renderer.charts, self.target, self.recipe).templates();
        let silent = all.iter().filter(|template| !self.rendered.contains(*template));
        let unreached = |template: &String| Unreached { file: self.shown(template), line: 1, condition: None };
        let silent: Vec<_> = silent.map(unreached).collect();
        Reach {
            chart: self.target.repository.files.display(&self.recipe.chart),
            templates: Share { checked: all.len() - silent.len(), total: all.len() },
            branches: None,
            renders: 0,
            unreached_templates: silent,
            unreached_branches: Vec::new(),
            unexplored_subcharts: Vec::new(),
        }
    }

    fn shown(&self, file: &str) -> String {
        self.target.repository.files.display(&self.recipe.chart.join(file))
    }

    /// `known` are the findings without exploring.
    pub fn explore(mut self, known: &[Finding], renderer: &Renderer, check: Check<'_>) -> Result<Explored, Fatal> {
        let tour = self.tour(renderer);
        let mut trials = Trials::new(self.target, &tour, renderer, check, known);
        trials.run()?;
        self.rendered.append(&mut trials.templates);

        let mut reach = Reach { renders: trials.renders(), ..self.reach(renderer) };
        for (position, branch) in tour.branches.iter().enumerate() {
            let is_reached = (branch.is_default && trials.has_rendered) || trials.branches.contains(&position);
            if !is_reached {
                let (file, line) = (self.shown(&branch.lines.file), branch.lines.first);
                reach.unreached_branches.push(Unreached { file, line, condition: Some(branch.condition.clone()) });
            }
        }
        for template in &mut reach.unreached_templates {
            if let Some(first) = reach.unreached_branches.iter().find(|branch| branch.file == template.file) {
                *template = first.clone();
            }
        }
        let total = tour.branches.len();
        reach.branches = Some(Share { checked: total - reach.unreached_branches.len(), total });
        let gap = (trials.renders() >= MAX_RENDERS).then(|| {
            Gap::new(
                format!("exploring stopped at the limit of {MAX_RENDERS} renders"),
                "fix the findings and run again",
            )
        });
        reach.unexplored_subcharts = tour.subcharts.clone();
        trials.findings.extend(tour.passwords.iter().map(Password::finding));
        Ok(Explored { findings: trials.findings, reach, gap })
    }

    /// What `check` finds with the explored values, and not without them. Only values that `is_old` are tried.
    pub fn explore_upgrade(
        &self,
        renderer: &Renderer,
        check: Check<'_>,
        is_old: &dyn Fn(&[String]) -> bool,
    ) -> Result<Vec<Finding>, Fatal> {
        let mut tour = self.tour(renderer);
        let was_possible = |setting: &Setting| setting.sort <= Sort::Field && setting.keys().is_some_and(is_old);
        for batch in &mut tour.batches {
            batch.retain(|&number| {
                let trial = &tour.trials[number];
                trial.outlook == Outlook::Renders && trial.settings.iter().all(|it| it.is_companion || was_possible(it))
            });
        }
        tour.batches.retain(|batch| !batch.is_empty());
        let known = check(self.target.with_release(self.recipe.clone()))?.findings;
        let mut trials = Trials::new(self.target, &tour, renderer, check, &known);
        trials.run()?;
        Ok(trials.findings)
    }

    fn tour(&self, renderer: &Renderer) -> Tour {
        let plan = || {
            let plan = |replay: &ReleaseReplay<'_>| Tour::plan(replay, self.has_rendered);
            let tour = ReleaseReplay::with(self.target, self.recipe, &renderer.charts, plan);
            serde_json::to_string(&tour).expect("a tour has only strings as keys")
        };
        let about = ("tour", self.has_rendered, renderer.settings().files.working_directory());
        let text = Release::new(&renderer.charts, self.target, self.recipe).derived(about, plan);
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }
}
