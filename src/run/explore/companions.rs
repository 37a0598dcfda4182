//! The values that a user sets together with another: those that it leaves empty, and those that the chart insists on.

use rustc_hash::FxHashSet;

use super::replays::{Run, State, Trouble, use_mark};
use super::search::Search;
use super::setting::Setting;
use crate::text::template::{How, Mistake, Use};
use crate::text::trace::ValuePath;

/// How many values are set to satisfy a chart, and how many are tried for each.
const MAX_MENDS: usize = 12;
const MAX_TRIES_TO_MEND: usize = 20;

impl Search<'_> {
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
    pub(super) fn with_all_companions(&self, from: &State, state: &State) -> Option<State> {
        let mut filled = state.clone();
        for (template, path) in self.companions(from, state) {
            filled = self.fill(&filled, template, &path).unwrap_or(filled);
        }
        (filled.settings.len() > state.settings.len()).then(|| self.mend(filled)).flatten()
    }

    /// A user who turns a feature on also fills in the empty values that it prints.
    pub(super) fn with_companions(&self, from: &State, mut state: State) -> State {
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
    pub(super) fn mend(&self, mut state: State) -> Option<State> {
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
