//! Finds the settings that reach what a chart's defaults leave out, one value at a time and breadth first.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::replays::{Mark, Replays, Run, State, Trouble, use_mark};
use super::samples::Sampler;
use super::setting::{Setting, Sort};
use crate::text::template::{How, Mistake, Site, Use};
use crate::text::trace::{Data, ValuePath};

/// The search ends after this many replays of a template.
const MAX_REPLAYS: usize = 40_000;

/// And a second search for each template that has printed nothing, after this many.
const MAX_REPLAYS_FOR_A_TEMPLATE: usize = 400;

/// A helper's value is read by every template. It is tried on this many.
const MAX_TEMPLATES_OF_A_VALUE: usize = 6;

/// How many values are set to satisfy a chart, and how many are tried for each.
const MAX_MENDS: usize = 12;
const MAX_TRIES_TO_MEND: usize = 20;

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
    replays: &'a Replays<'a>,
    schema: &'a Json,
    marks: FxHashSet<Mark>,
    reads: FxHashSet<Mark>,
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

    fn sampler<'s>(&'s self, state: &'s State, template: usize, path: &'s [String]) -> Sampler<'s> {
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
            if is_fault && (setting.sort != Sort::Guess || crashes_whatever_it_holds(&state, &setting)) {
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

    /// Whether the chart declares the value and leaves it to the user.
    fn is_left_empty(&self, used: &Use) -> bool {
        used.path[0] == "Values"
            && self
                .replays
                .default_at(&used.path[1..])
                .is_some_and(|(value, is_declared)| is_declared && value.is_unset())
    }

    /// The empty values that are printed only since `from`, each with a template that prints it.
    fn companions(&self, from: &State, state: &State) -> Vec<(usize, ValuePath)> {
        let mut wanted = Vec::new();
        for (template, run) in state.changed(from) {
            for used in run.uses.iter().filter(|used| used.is_empty && !self.reads.contains(&use_mark(used))) {
                let is_printed = matches!(used.how, How::Printed | How::Dumped | How::Ranged { .. });
                if is_printed && self.is_left_empty(used) {
                    wanted.push((template, used.path.clone()));
                }
            }
        }
        wanted
    }

    fn fill(&self, state: &State, template: usize, path: &[String]) -> Option<State> {
        let (default, _) = self.replays.default_at(&path[1..])?;
        let is_unset = !state.settings.iter().any(|setting| setting.overlaps(path));
        is_unset.then(|| self.replays.with(state, &[self.sampler(state, template, path).sample(&default).companion()]))
    }

    /// For trouble that no single one of them mends.
    fn with_all_companions(&self, from: &State, state: &State) -> Option<State> {
        let mut filled = state.clone();
        for (template, path) in self.companions(from, state) {
            filled = self.fill(&filled, template, &path).unwrap_or(filled);
        }
        (filled.settings.len() > state.settings.len()).then(|| self.mend(filled)).flatten()
    }

    /// A user who turns a feature on also fills in the empty values that it prints.
    fn with_companions(&self, from: &State, mut state: State) -> State {
        for (template, path) in self.companions(from, &state) {
            if let Some(filled) = self.fill(&state, template, &path) {
                // It may also be what turns the new part off again. To leave an empty range's other side is no loss.
                let keeps = |(at, run): (usize, &Run)| {
                    let before = &state.runs[at].marks;
                    let loses_nothing_new = before.difference(&run.marks).all(|mark| self.marks.contains(mark));
                    run.trouble.is_none() && (loses_nothing_new || run.marks.len() >= before.len())
                };
                if filled.changed(&state).all(keeps) {
                    state = filled;
                }
            }
        }
        state
    }

    /// Sets more values until no template has trouble.
    fn mend(&self, mut state: State) -> Option<State> {
        for _ in 0..MAX_MENDS {
            let Some((template, trouble)) = state.trouble() else { return Some(state) };
            let setting = self.remedy(&state, template, trouble)?;
            state = self.replays.with(&state, &[setting.companion()]);
        }
        None
    }

    fn remedy(&self, state: &State, template: usize, trouble: &Trouble) -> Option<Setting> {
        let run = &state.runs[template];
        let mut uses: Vec<_> = run.uses.iter().rev().filter(|used| used.path[0] != "Release").collect();
        match trouble {
            Trouble::Refusal(_, message) => uses.sort_by_cached_key(|used| {
                let is_named = used.path.len() > 1 && message.contains(&used.path[1..].join("."));
                (!is_named, !used.is_empty)
            }),
            Trouble::Mistake(Mistake::NilPointer(site)) => uses.retain(|used| used.site == *site),
            _ => uses.retain(|used| self.is_left_empty(used) && !self.reads.contains(&use_mark(used))),
        }
        let is_better = |other: &Run| match (&other.trouble, trouble) {
            (Some(Trouble::Refusal(site, message)), Trouble::Refusal(old_site, old)) => {
                site != old_site || message.len() < old.len()
            }
            (Some(Trouble::Mistake(new)), Trouble::Mistake(old)) => new != old,
            (other, _) => other.is_none(),
        };
        let mut seen = FxHashSet::default();
        let paths = uses.into_iter().filter(|used| seen.insert(&used.path)).take(MAX_TRIES_TO_MEND);
        let mut settings = paths.flat_map(|used| self.sampler(state, template, &used.path).settings());
        settings.find(|setting| {
            let (other, _) = self.replays.probe(state, template, setting);
            // To turn off what was reached mends nothing. The branch that holds the refusal may go.
            let lost = run.marks.difference(&other.marks).filter(|mark| !self.marks.contains(mark)).count();
            is_better(&other) && (lost <= 3 || other.marks.len() >= run.marks.len())
        })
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
