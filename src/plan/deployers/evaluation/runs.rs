//! Evaluates each file of settings once for each choice, and gives each deployment its inputs and its doubts.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::choices::{Chosen, DEFAULT};
use super::{Evaluated, Evaluation, Stop, Tool};
use crate::common::model::{Doubt, Gap, Recipe, Severity, Step, TargetKind, Unknown, Values};
use crate::plan::deployers::deployment::{Deployment, Survey};
use crate::text::budget::{Bounds, Budget};
use crate::text::trace::Origin;

/// For one file of settings with all that it includes, in all its environments or profiles together.
const BOUNDS: Bounds = Bounds { steps: 50_000_000, bytes: 8 << 20, depth: 200 };
const MAX_EVALUATIONS: usize = 200;
const STEPS_PER_DEPLOYMENT: usize = 5000;

/// A point in an evaluation. What is read after it belongs to one deployment alone.
#[derive(Clone, Copy)]
struct Mark {
    inputs: usize,
    samples: usize,
}

/// A file of settings, with its inputs and what it deploys.
type Root = (PathBuf, BTreeSet<PathBuf>, Vec<Deployment>);

/// `evaluate` gets the evaluations of one root together, so that it can compare them. It may ask for others.
pub fn read_all<T>(
    survey: &Survey<'_>,
    tool: &Tool,
    mut roots: Vec<PathBuf>,
    evaluate: impl Fn(&Evaluation<'_>) -> T + Sync,
    finish: impl Fn(Vec<T>) -> Vec<Vec<Deployment>> + Sync,
) -> Vec<Deployment> {
    roots.sort_by_key(|root| (root.iter().count(), root.clone()));
    roots.dedup();
    let read = |root: &PathBuf| {
        let (outcomes, inputs, excess) = evaluate_each(survey, tool, root, &evaluate);
        let mut runs: Vec<Vec<Deployment>> = Vec::new();
        for run in finish(outcomes) {
            if !runs.iter().any(|earlier| are_alike(earlier, &run)) {
                runs.push(run);
            }
        }
        (root.clone(), inputs, runs.into_iter().flatten().chain(excess).collect())
    };
    // A file that another includes is not run by itself. Most lie deeper than that, and are then not even read.
    let is_included = |root: &Path, found: &[Root]| {
        found.iter().any(|(_, inputs, _)| inputs.range(root.to_owned()..).next().is_some_and(|it| it.starts_with(root)))
    };
    let mut found: Vec<Root> = Vec::new();
    for level in roots.chunk_by(|one, other| one.iter().count() == other.iter().count()) {
        let of_level: Vec<Root> = level.par_iter().filter(|root| !is_included(root, &found)).map(read).collect();
        for (root, inputs, deployments) in of_level {
            if !is_included(&root, &found) {
                found.retain(|(earlier, ..)| !inputs.contains(earlier));
                found.push((root, inputs, deployments));
            }
        }
    }
    found.into_iter().flat_map(|(.., deployments)| deployments).collect()
}

/// Gives the outcomes, every input, and the deployment that says that a limit has ended the work.
fn evaluate_each<T>(
    survey: &Survey<'_>,
    tool: &Tool,
    root: &Path,
    evaluate: impl Fn(&Evaluation<'_>) -> T,
) -> (Vec<T>, BTreeSet<PathBuf>, Option<Deployment>) {
    let (budget, mut pending) = (Budget::new(BOUNDS), VecDeque::from([Chosen::default()]));
    let (mut outcomes, mut inputs, mut count) = (Vec::new(), BTreeSet::new(), 0);
    while let Some(chosen) = pending.pop_front() {
        let evaluation = Evaluation {
            repository: survey.repository,
            budget: &budget,
            toolbox: &survey.renderer.toolbox,
            tool,
            root: root.into(),
            chosen,
            choices: RefCell::default(),
            inputs: RefCell::default(),
            samples: RefCell::default(),
        };
        let outcome = evaluate(&evaluation);
        inputs.extend(evaluation.inputs.borrow().iter().cloned());
        let next = evaluation.choices.take().after(&evaluation.chosen, &evaluation.inputs.borrow());
        count += next.len();
        let excess = match budget.check() {
            Err(bound) => Some(evaluation.over_limit(bound)),
            Ok(()) if count > MAX_EVALUATIONS => {
                let excess = format!("takes more than the limit of {MAX_EVALUATIONS} environments or profiles");
                Some(evaluation.past_limit(&excess, &Origin::default()))
            }
            Ok(()) => None,
        };
        if let Some(stop) = excess {
            return (outcomes, inputs, Some(evaluation.stopped(root, stop)));
        }
        if next.is_empty() {
            outcomes.push(outcome);
        }
        pending.extend(next);
    }
    (outcomes, inputs, None)
}

/// A profile that changes only how images are built deploys the same again.
fn are_alike(some: &[Deployment], others: &[Deployment]) -> bool {
    let is_alike = |(one, other): (&Deployment, &Deployment)| {
        (&one.recipe, &one.namespace, &one.remarks.gaps) == (&other.recipe, &other.namespace, &other.remarks.gaps)
            && other.remarks.problems.is_empty()
    };
    some.len() == others.len() && some.iter().zip(others).all(is_alike)
}

impl Evaluation<'_> {
    fn mark(&self) -> Mark {
        Mark { inputs: self.inputs.borrow().len(), samples: self.samples.borrow().len() }
    }

    /// What was chosen for this evaluation, and then `more`: `prod, books/ledger`.
    pub fn label(&self, more: &str) -> String {
        let values = self.chosen.variables.iter().map(|(_, value)| value.as_str()).filter(|it| *it != DEFAULT);
        Vec::from_iter(values.chain([more]).filter(|part| !part.is_empty())).join(", ")
    }

    /// The name of the cluster that this evaluation deploys to.
    pub fn cluster(&self, context: &str) -> String {
        let (root, label) = (self.repository.files.display(&self.root), self.label(context));
        if label.is_empty() { root } else { format!("{root}[{label}]") }
    }

    /// `describe` gives the recipe, and may fill in the rest. `at` is the entry that asks for the deployment.
    pub fn deployment(&self, at: &Origin, describe: impl FnOnce(&mut Deployment) -> Evaluated<Recipe>) -> Deployment {
        let (mark, step) = (
            self.mark(),
            Step { place: self.place(at), tool: self.tool.step, is_in_pipeline: false, inputs: Vec::new() },
        );
        let mut out = Deployment::new(step, Recipe::Nothing(TargetKind::Helm));
        match self.spend(STEPS_PER_DEPLOYMENT + mark.inputs).and_then(|()| describe(&mut out)) {
            Ok(recipe) => out.recipe = recipe,
            Err(stop) => {
                if matches!(&stop, Stop::Problem(problem) if problem.fault.severity != Severity::Error) {
                    let reason = format!("{} would stop before it renders anything", self.tool.name);
                    out.remarks.gaps.push(Gap::new(reason, "see the warning on its settings"));
                }
                stop.add_to(&mut out.remarks);
            }
        }
        let inputs: BTreeSet<_> = self.inputs.borrow().iter().cloned().collect();
        out.step.inputs = inputs.into_iter().collect();
        self.inputs.borrow_mut().truncate(mark.inputs);
        self.add_doubts(&mut out, mark);
        out
    }

    /// For a file of settings that cannot be read to its end.
    pub fn stopped(&self, file: &Path, stop: Stop) -> Deployment {
        let start = self.repository.read_input(file).map(|source| Origin::near(&source, 1)).unwrap_or_default();
        let budget = Budget::new(BOUNDS);
        let inputs = RefCell::new(self.inputs.borrow().clone());
        let (root, chosen) = (self.root.clone(), self.chosen.clone());
        // The budget may be used up.
        let reporter = Evaluation {
            budget: &budget,
            root,
            chosen,
            inputs,
            choices: RefCell::default(),
            samples: RefCell::default(),
            ..*self
        };
        let mut out = reporter.deployment(&start, |_| Err(stop));
        out.label = self.label("");
        out
    }

    /// Those of the samples that were made for this deployment, and of the earlier ones that it holds.
    fn add_doubts(&self, out: &mut Deployment, mark: Mark) {
        let mut texts = Vec::from_iter(out.namespace.as_deref());
        if let Recipe::Helm(release) = &out.recipe {
            texts.push(release.release_name());
            texts.extend(release.values.iter().filter_map(|values| match values {
                Values::Traced(text) => Some(text.as_str()),
                Values::Set { assignment, .. } => Some(assignment.as_str()),
                _ => None,
            }));
        }
        let (text, mut words) = (texts.join("\n").to_lowercase(), BTreeSet::new());
        let mut samples = self.samples.borrow_mut();
        self.budget.spend(samples.len() * (1 + text.len() / 256)).ok();
        for (position, sample) in samples.iter().enumerate().rev() {
            if !self.is_over_limit()
                && (position >= mark.samples || text.contains(&sample.word))
                && words.insert(&sample.word)
            {
                out.doubts.push(sample.doubt.clone());
            }
        }
        samples.truncate(mark.samples);
    }

    /// Notes that the tool does something to the render which is not done here.
    pub fn leave_out(&self, what: &str, named: &Origin, out: &mut Deployment) {
        let reason = format!("the {what} of a release of {} is left out", self.tool.name);
        out.doubts.push(Doubt::new(Unknown::LaterSteps, &reason).at(self.place(named)));
        out.remarks.gaps.push(Gap::new(reason, "pipe the tool's own output to `kubevet -`"));
    }

    /// The doubt of a release that gets values which are not at hand.
    pub fn unknown_values(&self, named: &Origin) -> Doubt {
        Doubt::new(Unknown::Values, "some of its values cannot be read").at(self.place(named))
    }
}
