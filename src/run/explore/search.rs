//! Finds the settings that reach what a chart's defaults leave out, one value at a time and breadth first.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::replays::{Mark, Replays, Run, State, Trouble, use_mark};
use super::samples::Sampler;
use super::setting::{Setting, Sort};
use crate::text::template::{Mistake, Site};
use crate::text::trace::{Data, ValuePath};

/// The search ends after this many replays of a template.
const MAX_REPLAYS: usize = 40_000;

/// And a second search for each template that has printed nothing, after this many.
const MAX_REPLAYS_FOR_A_TEMPLATE: usize = 400;

/// A helper's value is read by every template. It is tried on this many.
const MAX_TEMPLATES_OF_A_VALUE: usize = 6;

/// helm is asked about one mistake with at most this many settings.
const MAX_TRIALS_OF_A_MISTAKE: usize = 3;

/// Settings that reach something new.
pub struct Discovery {
    /// Those that lead to it come first.
    pub settings: Vec<Setting>,
    /// With their template.
    pub marks: Vec<(usize, Mark)>,
    /// Where its own values are printed.
    pub sites: Vec<Site>,
    pub outlook: Outlook,
}

/// What the replay expects of helm.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outlook {
    Renders,
    Fails,
    /// Two settings that each work alone write to one place.
    Clash,
}

/// A state whose newly read values are yet to be tried, each with the templates that read it.
struct Open {
    state: State,
    values: Vec<(ValuePath, Vec<usize>)>,
}

pub struct Search<'a> {
    pub(super) replays: &'a Replays<'a>,
    schema: &'a Json,
    pub(super) marks: FxHashSet<Mark>,
    pub(super) reads: FxHashSet<Mark>,
    reads_by_template: FxHashSet<(usize, Mark)>,
    /// The templates that have printed an object.
    printing: FxHashSet<usize>,
    queue: VecDeque<Open>,
    /// The values whose other shapes have been tried.
    shaped: FxHashSet<ValuePath>,
    mistakes: FxHashMap<Mistake, usize>,
    pub found: Vec<Discovery>,
    /// The templates that make something random, each with settings under which it does.
    pub random: Vec<(usize, Vec<Setting>)>,
}

impl<'a> Search<'a> {
    pub fn new(replays: &'a Replays<'a>, schema: &'a Json) -> Self {
        Self {
            replays,
            schema,
            marks: Default::default(),
            reads: Default::default(),
            reads_by_template: Default::default(),
            printing: Default::default(),
            queue: Default::default(),
            shaped: Default::default(),
            mistakes: Default::default(),
            found: Default::default(),
            random: Default::default(),
        }
    }

    /// Gives the state that all others start from: the defaults, with what the chart insists on.
    pub fn run(&mut self) -> State {
        let start = self.replays.start();
        let start = self.mend(start.clone()).unwrap_or(start);
        self.open(start.clone(), start.runs.iter().map(|run| &**run).enumerate().collect());
        self.try_open_values();
        self.reach_silent_templates(&start);
        self.try_open_values();
        self.switch_on_dependencies(&start);
        start
    }

    fn try_open_values(&mut self) {
        while let Some(Open { state, values }) = self.queue.pop_front() {
            for (path, templates) in values {
                let mut tried = Vec::new();
                for template in templates {
                    if self.replays.count.get() > MAX_REPLAYS {
                        return;
                    }
                    for setting in self.sampler(&state, template, &path).settings() {
                        if !tried.contains(&setting.value)
                            && self.gains(&self.replays.probe(&state, template, &setting).0)
                        {
                            tried.push(setting.value.clone());
                            self.take(&state, template, setting);
                        }
                    }
                    self.try_shapes(&state, template, &path);
                }
            }
        }
    }

    fn try_shapes(&mut self, state: &State, template: usize, path: &ValuePath) {
        if self.shaped.contains(path) || state.settings.iter().any(|setting| setting.overlaps(path)) {
            return;
        }
        let sampler = self.sampler(state, template, path);
        let Some(shape) = sampler.other_shape().or_else(|| sampler.null_entry()) else { return };
        self.shaped.insert(path.clone());
        let is_null = shape.value.is_null();
        let shaped = self.replays.with(state, &[shape]);
        match shaped.trouble() {
            None if !is_null => self.record(state, &shaped, Outlook::Renders),
            Some((_, Trouble::Mistake(_) | Trouble::Syntax)) => self.record(state, &shaped, Outlook::Fails),
            _ => {}
        }
    }

    /// The first search passes each value once, so it misses a template that needs a value in a second combination.
    fn reach_silent_templates(&mut self, start: &State) {
        for template in (0..start.runs.len()).filter(|&template| !self.replays.templates[template].ends_with(".txt")) {
            let (mut queue, mut seen) = (VecDeque::from([start.clone()]), FxHashSet::default());
            let limit = self.replays.count.get() + MAX_REPLAYS_FOR_A_TEMPLATE;
            while let Some(state) = queue.pop_front()
                && !self.printing.contains(&template)
            {
                let paths: Vec<_> = state.runs[template].uses.iter().map(|used| used.path.clone()).collect();
                let mut tried = FxHashSet::default();
                for path in paths.iter().filter(|path| tried.insert(*path)) {
                    if self.replays.count.get() > limit || self.printing.contains(&template) {
                        break;
                    }
                    for setting in self.sampler(&state, template, path).settings() {
                        let next = self.replays.in_one(&state, template, setting);
                        let run = &next.runs[template];
                        if run.has_objects || run.trouble.is_some() {
                            self.take_all(start, &next.settings[start.settings.len()..], template);
                        } else if run.uses.iter().filter(|used| seen.insert(use_mark(used))).count() > 0 {
                            queue.push_back(next);
                        }
                    }
                }
            }
        }
    }

    fn take_all(&mut self, start: &State, settings: &[Setting], template: usize) {
        if let Some(state) = self.mend(self.replays.with(start, settings)).filter(|it| it.runs[template].has_objects) {
            let state = self.with_companions(start, state);
            self.record(start, &state, Outlook::Renders);
            self.open(state.clone(), state.changed(start).collect());
        }
    }

    /// helm reads a dependency's condition, though no template may.
    fn switch_on_dependencies(&mut self, start: &State) {
        for entry in self.replays.release.chart.dependencies() {
            let condition = entry.at("condition");
            let keys = condition.as_str().split(',').next().unwrap_or_default().trim().split('.');
            let path: Vec<_> = ["Values"].into_iter().chain(keys).map(String::from).collect();
            let setting = Setting::new(&path, true, Sort::Switch);
            let is_off =
                self.replays.default_at(&path[1..]).is_some_and(|(it, _)| matches!(it.data, Data::Bool(false)));
            if is_off && !self.found.iter().any(|trial| trial.settings.contains(&setting)) {
                let settings = [&start.settings[..], &[setting]].concat();
                self.found.push(Discovery {
                    settings,
                    marks: Vec::new(),
                    sites: Vec::new(),
                    outlook: Outlook::Renders,
                });
            }
        }
    }

    pub(super) fn sampler<'s>(&'s self, state: &'s State, template: usize, path: &'s [String]) -> Sampler<'s> {
        Sampler { replays: self.replays, schema: self.schema, state, template, path }
    }

    /// A value that is newly read counts too: in `and a b`, `a` leads to `b`, and only that to the branch.
    fn gains(&self, run: &Run) -> bool {
        !run.marks.is_subset(&self.marks) || run.uses.iter().any(|used| !self.reads.contains(&use_mark(used)))
    }

    fn take(&mut self, from: &State, template: usize, setting: Setting) {
        let mut state = self.replays.with(from, std::slice::from_ref(&setting));
        let is_worse = |state: &State| state.changed(from).any(|(at, run)| run.trouble != from.runs[at].trouble);
        if is_worse(&state) {
            let mended = self.mend(state.clone()).or_else(|| self.with_all_companions(from, &state));
            // No value that a user is told of mends a nil pointer, so helm is asked either way.
            let is_fault = match state.trouble() {
                Some((_, Trouble::Mistake(Mistake::NilPointer(_) | Mistake::LostRoot(_)))) => true,
                Some((_, Trouble::Refusal(..))) => false,
                _ => mended.is_none(),
            };
            // Another template may want other items than the one that the sample was made for.
            let is_misfit = matches!(state.trouble(), Some((_, Trouble::Mistake(Mistake::WrongType(_)))))
                && setting.sort == Sort::Word
                && (setting.value.is_array() || setting.value.is_object());
            if is_fault && !is_misfit && (setting.sort != Sort::Guess || crashes_whatever_it_holds(&state, &setting)) {
                self.record(from, &state, Outlook::Fails);
            }
            let Some(mended) = mended else { return };
            state = mended;
        } else if let Some(fewer) =
            self.sampler(from, template, &setting.path).without_optional_key(&setting, &state.runs[template])
        {
            self.record(from, &self.replays.with(from, &[fewer]), Outlook::Fails);
        }
        let state = self.with_companions(from, state);
        self.record(from, &state, Outlook::Renders);
        self.open(state.clone(), state.changed(from).collect());
    }

    fn record(&mut self, from: &State, state: &State, outlook: Outlook) {
        if let Some((_, Trouble::Mistake(mistake))) = state.trouble() {
            let count = self.mistakes.entry(*mistake).or_default();
            *count += 1;
            if *count > MAX_TRIALS_OF_A_MISTAKE {
                return;
            }
        }
        let (mut marks, mut sites, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        let own = &state.settings[from.settings.len()..];
        for (template, run) in state.changed(from) {
            marks.extend(
                run.marks.difference(&self.marks).filter(|mark| seen.insert(**mark)).map(|mark| (template, *mark)),
            );
            let printed = run.uses.iter().filter(|used| own.iter().any(|setting| used.path.starts_with(&setting.path)));
            sites.extend(printed.map(|used| used.site));
        }
        if outlook == Outlook::Fails || !marks.is_empty() || Sort::of(own) == Sort::Shape {
            self.found.push(Discovery { settings: state.settings.clone(), marks, sites, outlook });
        }
    }

    fn open(&mut self, state: State, runs: Vec<(usize, &Run)>) {
        let (mut values, mut positions) = (Vec::<(ValuePath, Vec<usize>)>::new(), FxHashMap::default());
        for (template, run) in runs {
            if run.is_random && (state.settings.is_empty() || !run.marks.is_subset(&self.marks)) {
                self.random.push((template, state.settings.clone()));
            }
            self.marks.extend(&run.marks);
            self.printing.extend(run.has_objects.then_some(template));
            for used in &run.uses {
                let is_new = self.reads.insert(use_mark(used));
                if self.reads_by_template.insert((template, use_mark(used))) {
                    let position = *positions.entry(&used.path).or_insert_with(|| {
                        values.push((used.path.clone(), Vec::new()));
                        values.len() - 1
                    });
                    let templates = &mut values[position].1;
                    let room = if is_new { MAX_TEMPLATES_OF_A_VALUE } else { 1 };
                    if !templates.contains(&template) && templates.len() < room {
                        templates.push(template);
                    }
                }
            }
        }
        self.queue.push_back(Open { state, values });
    }
}

/// Whether the replay has crashed on something else than the sample.
fn crashes_whatever_it_holds(state: &State, sample: &Setting) -> bool {
    match state.trouble() {
        Some((_, Trouble::Mistake(Mistake::LostRoot(_)))) => true,
        Some((template, Trouble::Mistake(Mistake::NilPointer(site)))) => {
            let mut there = state.runs[template].uses.iter().filter(|used| used.site == *site);
            there.all(|used| !sample.overlaps(&used.path))
        }
        _ => false,
    }
}
