//! Renders the batches of a tour with helm, and narrows each finding down to the least settings that show it.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::judge;
use super::setting::{self, Setting};
use super::tour::{Lines, Tour};
use crate::model::{Fatal, Finding, Recipe, Target};

/// The most renders of one chart. Past two thirds of it, settings are no longer made smaller.
pub const MAX_RENDERS: usize = 300;

/// What checking a chart with some settings gave.
#[derive(Default)]
pub struct Checked {
    pub findings: Vec<Finding>,
    /// The chart's own that gave something, from its root. `None` if it did not render.
    pub templates: Option<BTreeSet<String>>,
}

pub type Check<'a> = &'a (dyn Fn(Target) -> Result<Checked, Fatal> + Sync);

/// One fault has one line.
pub type Line = (String, usize);

pub fn line_of(finding: &Finding) -> Line {
    (finding.place.file.clone(), finding.place.line)
}

pub struct Trials<'a> {
    target: &'a Target,
    tour: &'a Tour,
    check: Check<'a>,
    /// The release name and the namespace that every batch has.
    circumstances: Vec<Setting>,
    /// By their settings, and by whether the chart's schema was applied.
    renders: FxHashMap<(Vec<Setting>, bool), Rc<Checked>>,
    /// The lines that have a finding, and the findings that came to nothing.
    reported: FxHashSet<Line>,
    judged: FxHashSet<(Line, &'static str)>,
    pub findings: Vec<Finding>,
    pub templates: BTreeSet<String>,
    /// Positions in the tour's `branches`.
    pub branches: BTreeSet<usize>,
}

impl<'a> Trials<'a> {
    /// `reported` are the lines that have a finding without exploring.
    pub fn new(target: &'a Target, tour: &'a Tour, check: Check<'a>, reported: FxHashSet<Line>) -> Self {
        let mut circumstances = Vec::new();
        if let Recipe::Helm(recipe) = &target.recipe {
            let name = Setting::of_release("Name", "checkout-service-staging1");
            circumstances.extend(recipe.release_name.is_none().then_some(name));
            circumstances.extend(recipe.namespace.is_none().then(|| Setting::of_release("Namespace", "shop")));
        }
        let (renders, judged, findings, templates, branches) = Default::default();
        Self { target, tour, check, circumstances, renders, reported, judged, findings, templates, branches }
    }

    pub fn renders(&self) -> usize {
        self.renders.len()
    }

    pub fn run(&mut self) -> Result<(), Fatal> {
        self.batch(Vec::new())?;
        self.tour.batches.iter().try_for_each(|batch| self.batch(batch.clone()))
    }

    /// A trial that keeps the chart from rendering is taken out, and the rest are rendered again.
    fn batch(&mut self, mut trials: Vec<usize>) -> Result<(), Fatal> {
        while self.renders() < MAX_RENDERS {
            let checked = self.render(self.merged(&trials), false)?;
            if let Some(templates) = &checked.templates {
                self.templates.extend(templates.iter().cloned());
                self.branches.extend(trials.iter().flat_map(|&trial| &self.tour.trials[trial].branches));
                for finding in checked.findings.iter().filter(|finding| judge::may_count(finding)) {
                    if self.is_open(finding) {
                        let cause =
                            self.cause(&trials, Some(finding), &|checked| same_in(checked, finding).is_some())?;
                        self.report(finding, cause)?;
                    }
                }
                break;
            }
            let failure = checked.findings.iter().find(|finding| finding.rule.family() == "render");
            let Some(cause) = self.cause(&trials, failure, &|checked| checked.templates.is_none())? else {
                // The release name or the namespace is refused.
                if self.circumstances.pop().is_none() {
                    break;
                }
                continue;
            };
            for finding in &self.render(self.merged(&[cause]), false)?.findings {
                if finding.rule.family() == "render" && judge::may_count(finding) && self.is_open(finding) {
                    self.report(finding, Some(cause))?;
                }
            }
            let own = self.tour.trials[cause].settings.iter().rfind(|setting| !setting.is_companion);
            trials.retain(|&trial| {
                trial != cause && !own.is_some_and(|own| self.tour.trials[trial].settings.contains(own))
            });
            if trials.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn is_open(&mut self, finding: &Finding) -> bool {
        let has_room = self.renders() < MAX_RENDERS;
        has_room
            && !self.reported.contains(&line_of(finding))
            && self.judged.insert((line_of(finding), finding.rule.id))
    }

    fn merged(&self, trials: &[usize]) -> Vec<Setting> {
        let mut seen = FxHashSet::default();
        let own = trials.iter().flat_map(|&trial| &self.tour.trials[trial].settings);
        let all = self.tour.required.iter().chain(own).chain(&self.circumstances);
        all.filter(|setting| seen.insert(&setting.path)).cloned().collect()
    }

    /// A batch is not held to the chart's schema, since one wrong sample would lose all the others.
    fn render(&mut self, settings: Vec<Setting>, is_validated: bool) -> Result<Rc<Checked>, Fatal> {
        let Recipe::Helm(recipe) = &self.target.recipe else { return Ok(Rc::default()) };
        let key = (settings, is_validated && self.tour.has_schema);
        if let Some(checked) = self.renders.get(&key) {
            return Ok(checked.clone());
        }
        let mut recipe = recipe.clone();
        setting::apply(&key.0, &mut recipe);
        (recipe.skip_schema_validation, recipe.skip_crds, recipe.variants) = (!key.1, true, Vec::new());
        recipe.has_bare_defaults = false;
        let checked = Rc::new((self.check)(self.target.with_release(recipe))?);
        log::trace!("{}: {} settings, rendered: {}", self.target.name, key.0.len(), checked.templates.is_some());
        self.renders.insert(key, checked.clone());
        Ok(checked)
    }

    /// The first trial with which a batch `shows` something. `None` if it needs no trial.
    fn cause(
        &mut self,
        trials: &[usize],
        finding: Option<&Finding>,
        shows: &dyn Fn(&Checked) -> bool,
    ) -> Result<Option<usize>, Fatal> {
        if trials.is_empty() || shows(&*self.render(self.merged(&[]), false)?) {
            return Ok(None);
        }
        if let Some(guess) = finding.and_then(|finding| self.nearest(trials, finding))
            && shows(&*self.render(self.merged(&[guess]), false)?)
        {
            return Ok(Some(guess));
        }
        let (mut without, mut with) = (0, trials.len());
        while with - without > 1 {
            let middle = without.midpoint(with);
            if shows(&*self.render(self.merged(&trials[..middle]), false)?) {
                with = middle;
            } else {
                without = middle;
            }
        }
        Ok(Some(trials[with - 1]))
    }

    /// The trial that opened the smallest branch around a line of the finding.
    fn nearest(&self, trials: &[usize], finding: &Finding) -> Option<usize> {
        let holds = |lines: &&Lines| {
            let mut places = std::iter::once(&finding.place).chain(&finding.related);
            places.any(|place| place.file.ends_with(&lines.file) && (lines.first..=lines.last).contains(&place.line))
        };
        let size = |&number: &usize| {
            let trial = &self.tour.trials[number];
            let all = trial.branches.iter().map(|&branch| &self.tour.branches[branch].lines).chain(&trial.lines);
            Some((all.filter(holds).map(|lines| lines.last - lines.first).min()?, number))
        };
        trials.iter().filter_map(size).min().map(|(_, number)| number)
    }

    /// What only two trials together show is dropped: a user may know not to combine them.
    fn report(&mut self, finding: &Finding, cause: Option<usize>) -> Result<(), Fatal> {
        let mut settings = self.merged(cause.as_slice());
        let Some(mut least) = same_in(&*self.render(settings.clone(), true)?, finding).cloned() else { return Ok(()) };
        let required = &self.tour.required;
        let is_extra = |setting: &Setting| setting.is_companion || self.circumstances.contains(setting);
        let optional = settings.iter().filter(|setting| !required.contains(setting));
        // Most findings need none of the extras, and then one render does for them all.
        let mut removals =
            vec![optional.clone().filter(|it| cause.is_some() && is_extra(it)).cloned().collect::<Vec<_>>()];
        removals.extend(optional.map(|setting| vec![setting.clone()]));
        for removal in removals {
            let fewer: Vec<_> = settings.iter().filter(|setting| !removal.contains(setting)).cloned().collect();
            let is_worth_it = fewer.len() < settings.len() && !fewer.is_empty() && self.renders() < MAX_RENDERS * 2 / 3;
            if is_worth_it && let Some(found) = same_in(&*self.render(fewer.clone(), true)?, finding) {
                (least, settings) = (found.clone(), fewer);
            }
        }
        let severity = judge::severity(&least, &settings);
        let how = setting::describe(&settings);
        log::debug!(
            "{}:{}: {} {how}: {severity:?}: {}",
            least.place.file,
            least.place.line,
            least.rule.id,
            least.message
        );
        if let Some(severity) = severity {
            least.severity = severity;
            least.settings = Some(how);
            self.reported.insert(line_of(&least));
            self.findings.push(least);
        }
        Ok(())
    }
}

fn same_in<'a>(checked: &'a Checked, finding: &Finding) -> Option<&'a Finding> {
    let (file, line) = (&finding.place.file, finding.place.line);
    checked
        .findings
        .iter()
        .find(|other| other.rule == finding.rule && other.place.file == *file && other.place.line == line)
}
