//! `--explore`: renders what a chart's values leave out, and checks that too.
//!
//! `search` finds the settings that reach each branch, with `samples` for values and `replays` in place of helm. `tour`
//! packs them into batches. `trials` renders those with helm and narrows each finding down, and `judge` keeps the ones that
//! are the chart's own.

mod examples;
mod fields;
mod judge;
mod replays;
mod samples;
mod search;
mod setting;
mod tour;
mod trials;

use std::collections::BTreeSet;

pub use trials::{Check, Checked};

use crate::common::model::{Fatal, Finding, Gap, Helm, Reach, Share, Target, Unreached};
use crate::render::Renderer;
use crate::render::helm::{Release, ReleaseReplay};
use crate::render::replay::ReplayInputs;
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

impl ChartToExplore<'_> {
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
        }
    }

    fn shown(&self, file: &str) -> String {
        self.target.repository.files.display(&self.recipe.chart.join(file))
    }

    /// `known` are the findings without exploring.
    pub fn explore(mut self, known: &[Finding], renderer: &Renderer, check: Check<'_>) -> Result<Explored, Fatal> {
        let tour = self.tour(renderer);
        let mut trials = Trials::new(self.target, &tour, check, known.iter().map(trials::line_of).collect());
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
                "mend the findings and run again",
            )
        });
        Ok(Explored { findings: trials.findings, reach, gap })
    }

    fn tour(&self, renderer: &Renderer) -> Tour {
        let plan = || {
            let inputs = ReplayInputs::new(self.target, &renderer.toolbox, || None);
            let tour = Tour::plan(&ReleaseReplay::new(&inputs, &renderer.charts, self.recipe), self.has_rendered);
            serde_json::to_string(&tour).expect("a tour has only strings as keys")
        };
        let text = Release::new(&renderer.charts, self.target, self.recipe).derived(("tour", self.has_rendered), plan);
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }
}
