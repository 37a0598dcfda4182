//! Renders the batches of a tour with helm, and narrows each finding down to the least settings that show it.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::judge;
use super::renders::{Check, Checked, Renders};
use super::search::Outlook;
use super::setting::{self, Setting, Sort};
use super::tour::{Lines, Tour};
use crate::common::model::{Fatal, Finding, Place, Recipe, Severity, Target};
use crate::render::Renderer;

/// The most renders of one chart. Past two thirds of it, settings are no longer made smaller.
pub const MAX_RENDERS: usize = 300;

/// As long as the release names that people choose. One value that it makes too long is reported once.
const LONG_NAME: &str = "checkout-service-staging1";

/// One fault has one line and one rule.
type Line = (String, usize, &'static str);

fn line_of(finding: &Finding) -> Line {
    (finding.place.file.clone(), finding.place.line, finding.rule.id)
}

pub struct Trials<'a> {
    tour: &'a Tour,
    renders: Renders<'a>,
    /// The trials that helm does not render.
    failed: Vec<usize>,
    /// The sorts of the batch at hand.
    group: &'static [Sort],
    /// The release name and the namespace that the batches of switches have.
    circumstances: Vec<Setting>,
    /// The lines that have a finding.
    reported: FxHashSet<Line>,
    /// Each with its object's kind, since a helper's line serves many.
    judged: FxHashSet<(Line, Option<String>)>,
    /// The messages of the findings that need the long release name.
    of_long_name: FxHashSet<String>,
    pub findings: Vec<Finding>,
    pub has_rendered: bool,
    pub templates: BTreeSet<String>,
    /// Positions in the tour's `branches`.
    pub branches: BTreeSet<usize>,
}

impl<'a> Trials<'a> {
    /// `known` are the findings without exploring.
    pub fn new(
        target: &'a Target,
        tour: &'a Tour,
        renderer: &'a Renderer,
        check: Check<'a>,
        known: &[Finding],
    ) -> Self {
        let mut circumstances = Vec::new();
        if let Recipe::Helm(recipe) = &target.recipe {
            let name = Setting::of_release("Name", LONG_NAME);
            circumstances.extend(recipe.release_name.is_none().then_some(name));
            circumstances.extend(recipe.namespace.is_none().then(|| Setting::of_release("Namespace", "shop")));
        }
        Self {
            tour,
            renders: Renders::new(target, tour, renderer, check),
            failed: Vec::new(),
            group: Sort::Switch.group(),
            circumstances,
            reported: known.iter().map(line_of).collect(),
            judged: FxHashSet::default(),
            of_long_name: FxHashSet::default(),
            findings: Vec::new(),
            has_rendered: false,
            templates: BTreeSet::new(),
            branches: BTreeSet::new(),
        }
    }

    pub fn renders(&self) -> usize {
        self.renders.count()
    }

    pub fn run(&mut self) -> Result<(), Fatal> {
        self.batch(Vec::new())?;
        for batch in &self.tour.batches {
            self.group = Sort::of(&self.tour.trials[batch[0]].settings).group();
            if !self.group.contains(&Sort::Circumstance) {
                self.circumstances.clear();
            }
            self.batch(batch.clone())?;
        }
        Ok(())
    }

    /// A trial that keeps the chart from rendering is taken out, and the rest are rendered again.
    fn batch(&mut self, mut trials: Vec<usize>) -> Result<(), Fatal> {
        let (is_base, mut set_aside) = (trials.is_empty(), Vec::new());
        while self.renders() < MAX_RENDERS {
            let builds_on = |trial: usize, other: &usize| {
                self.tour.trials[*other]
                    .settings
                    .iter()
                    .all(|setting| self.tour.trials[trial].settings.contains(setting))
            };
            trials.retain(|&trial| !self.failed.iter().any(|failed| builds_on(trial, failed)));
            if trials.is_empty() && !is_base {
                break;
            }
            let checked = self.renders.get(self.merged(&trials), false)?;
            if let Some(templates) = &checked.templates {
                self.has_rendered = true;
                self.templates.extend(templates.iter().cloned());
                self.branches.extend(trials.iter().flat_map(|&trial| &self.tour.trials[trial].branches));
                for finding in &checked.findings {
                    if self.needs_judging(finding) {
                        self.narrow(finding, &trials)?;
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
            let alone = self.renders.get(self.merged(&[cause]), false)?;
            if alone.templates.is_some() {
                trials.retain(|&trial| trial != cause);
                set_aside.push(cause);
                continue;
            }
            self.failed.push(cause);
            for finding in alone.findings.iter().filter(|finding| finding.rule.family() == "render") {
                if self.needs_judging(finding) {
                    self.report(finding, Some(cause))?;
                }
            }
        }
        // These fail only together with others.
        set_aside.into_iter().try_for_each(|trial| self.batch(vec![trial]))
    }

    fn needs_judging(&mut self, finding: &Finding) -> bool {
        let has_room = self.renders() < MAX_RENDERS;
        has_room
            && judge::may_count(finding, self.group)
            && !self.of_long_name.contains(&finding.message)
            && !self.reported.contains(&line_of(finding))
            && self.judged.insert((line_of(finding), finding.object().map(|it| it.kind().into())))
    }

    fn merged(&self, trials: &[usize]) -> Vec<Setting> {
        let mut seen = FxHashSet::default();
        let own = trials.iter().flat_map(|&trial| &self.tour.trials[trial].settings);
        let all = self.tour.required.iter().chain(own).chain(&self.circumstances);
        all.filter(|setting| seen.insert(&setting.path)).cloned().collect()
    }

    /// The first trial with which a batch `shows` something. `None` if it needs no trial.
    fn cause(
        &mut self,
        trials: &[usize],
        finding: Option<&Finding>,
        shows: &dyn Fn(&Checked) -> bool,
    ) -> Result<Option<usize>, Fatal> {
        if trials.is_empty() || shows(&*self.renders.get(self.merged(&[]), false)?) {
            return Ok(None);
        }
        if let Some(guess) = finding.and_then(|finding| self.nearest(trials, finding))
            && shows(&*self.renders.get(self.merged(&[guess]), false)?)
        {
            return Ok(Some(guess));
        }
        let (mut without, mut with) = (0, trials.len());
        while with - without > 1 {
            let middle = without.midpoint(with);
            if shows(&*self.renders.get(self.merged(&trials[..middle]), false)?) {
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
            places.any(|place| is_in(place, lines) && (lines.first..=lines.last).contains(&place.line))
        };
        let size = |&number: &usize| {
            let trial = &self.tour.trials[number];
            let all = trial.branches.iter().map(|&branch| &self.tour.branches[branch].lines).chain(&trial.lines);
            Some((all.filter(holds).map(|lines| lines.last - lines.first).min()?, number))
        };
        trials.iter().filter_map(size).min().map(|(_, number)| number)
    }

    /// The trial whose branch holds the line is nearly always behind it, and nearly always without its companions.
    fn narrow(&mut self, finding: &Finding, trials: &[usize]) -> Result<(), Fatal> {
        if let Some(guess) = self.nearest(trials, finding) {
            let mut settings = self.merged(&[guess]);
            settings.retain(|setting| !self.is_extra(setting));
            if same_in(&*self.renders.get(settings.clone(), true)?, finding).is_some() {
                return self.shrink(finding, settings, Some(guess));
            }
        }
        let cause = self.cause(trials, Some(finding), &|checked| same_in(checked, finding).is_some())?;
        self.report(finding, cause)
    }

    fn is_extra(&self, setting: &Setting) -> bool {
        !self.tour.required.contains(setting) && (setting.is_companion || self.circumstances.contains(setting))
    }

    /// What only two trials together show is dropped: a user may know not to combine them.
    fn report(&mut self, finding: &Finding, cause: Option<usize>) -> Result<(), Fatal> {
        let all = self.merged(cause.as_slice());
        let fewer: Vec<_> = all.iter().filter(|setting| cause.is_none() || !self.is_extra(setting)).cloned().collect();
        for settings in [fewer, all] {
            if same_in(&*self.renders.get(settings.clone(), true)?, finding).is_some() {
                return self.shrink(finding, settings, cause);
            }
        }
        Ok(())
    }

    /// Takes away each of the settings that a finding shows without, and judges it by the rest.
    fn shrink(&mut self, finding: &Finding, mut settings: Vec<Setting>, cause: Option<usize>) -> Result<(), Fatal> {
        let tour = self.tour;
        let own = cause.and_then(|cause| tour.trials[cause].settings.iter().rfind(|setting| !setting.is_companion));
        if own.is_some_and(|own| judge::severity(finding, own.sort).is_none() || judge::is_of_setting(finding, own)) {
            return Ok(());
        }
        for setting in settings.clone() {
            let is_needed = Some(&setting) == own || tour.required.contains(&setting);
            let fewer: Vec<_> = settings.iter().filter(|other| **other != setting).cloned().collect();
            let is_worth_it = !is_needed && !fewer.is_empty() && self.renders() < MAX_RENDERS * 2 / 3;
            if is_worth_it && same_in(&*self.renders.get(fewer.clone(), true)?, finding).is_some() {
                settings = fewer;
            }
        }
        let checked = self.renders.get(settings.clone(), true)?;
        let Some(mut least) = same_in(&checked, finding).cloned() else { return Ok(()) };
        // Every user has to give what the chart insists on, so that counts only where it alone shows the finding.
        let sort = settings.iter().filter(|setting| !tour.required.contains(setting)).map(|setting| setting.sort).max();
        let mut severity = judge::severity(&least, sort.unwrap_or(Sort::Word));
        if severity.is_some()
            && sort != Some(Sort::Circumstance)
            && self.is_mended_by_samples(&least, &settings, &checked)?
        {
            severity = None;
        }
        // A user may know not to combine two values, and no trial fills in those of a subchart.
        let is_of_subchart = least.object().is_some_and(|object| checked.provisions.of_subcharts.contains(object));
        if cause.is_some_and(|cause| tour.trials[cause].outlook == Outlook::Clash)
            || (is_of_subchart && judge::may_lack_a_companion(&least))
            || !self.renders.schema_admits_defaults()?
        {
            severity = severity.min(Some(Severity::Warning));
        }
        let how = setting::describe(&settings);
        // The message and the settings may quote a Secret, and only the report is masked.
        log::debug!("{}:{}: {}: {severity:?}", least.place.file, least.place.line, least.rule.id);
        if let Some(severity) = severity {
            (least.severity, least.settings) = (severity, Some(how));
            self.reported.insert(line_of(&least));
            if settings.contains(&Setting::of_release("Name", LONG_NAME)) {
                self.of_long_name.insert(least.message.clone());
            }
            self.findings.push(least);
        }
        Ok(())
    }

    /// Whether a finding goes, and its object stays, once the empty values of its template are filled in.
    fn is_mended_by_samples(
        &mut self,
        finding: &Finding,
        settings: &[Setting],
        before: &Checked,
    ) -> Result<bool, Fatal> {
        if !judge::may_lack_a_companion(finding) {
            return Ok(false);
        }
        let is_near = |lines: &Lines| [&finding.place].into_iter().chain(&finding.related).any(|it| is_in(it, lines));
        let mut filled = settings.to_vec();
        for trial in self.tour.trials.iter().filter(|trial| trial.lines.iter().any(is_near)) {
            let is_sample = |setting: &&Setting| {
                // An object of the user's own may take the place of one that is gone. To rename all mends nothing.
                if judge::is_unwired(finding) {
                    setting.sort == Sort::Word
                } else {
                    setting.sort >= Sort::Word && setting.fills()
                }
            };
            let (samples, switches): (Vec<_>, Vec<_>) = trial.settings.iter().partition(is_sample);
            if switches.iter().all(|switch| settings.contains(switch)) {
                for sample in samples {
                    if !filled.iter().any(|other| other.overlaps(&sample.path)) {
                        filled.push(sample.clone());
                    }
                }
            }
        }
        if filled.len() == settings.len() {
            return Ok(false);
        }
        let after = self.renders.get(filled, false)?;
        let Some(templates) = &after.templates else { return Ok(false) };
        let is_same = |other: &Finding| {
            other.rule == finding.rule && other.place.file == finding.place.file && other.message == finding.message
        };
        if judge::is_unwired(finding) {
            return Ok(
                same_in(&after, finding).is_none() && finding.object().is_some_and(|it| after.provisions.has(it))
            );
        }
        Ok(before.templates.iter().all(|before| before.is_subset(templates)) && !after.findings.iter().any(is_same))
    }
}

fn same_in<'a>(checked: &'a Checked, finding: &Finding) -> Option<&'a Finding> {
    let (file, line) = (&finding.place.file, finding.place.line);
    checked
        .findings
        .iter()
        .find(|other| other.rule == finding.rule && other.place.file == *file && other.place.line == line)
}

fn is_in(place: &Place, lines: &Lines) -> bool {
    place.path.as_ref().is_some_and(|path| path.ends_with(&lines.file))
}
