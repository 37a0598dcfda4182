//! Reads a job or a script as often as its unknowns ask for.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashSet;

use super::machine::{Choices, Disk, Entry, Found, Machine, Parsed, ROOT, Reading, Script, Shell, State};
use super::unknown::Unknowns;
use crate::common::model::{Place, Recipe};
use crate::plan::deployers::Survey;
use crate::text::budget::{Bounds, Budget};

/// For all readings of one job or script together.
const BOUNDS: Bounds = Bounds { steps: 200_000, bytes: 8 << 20, depth: 120 };

/// For all pipelines of a repository together, and for all that is started by hand.
const MAX_TOTAL_STEPS: [usize; 2] = [2_000_000, 200_000];

/// A job that has used this much is not read again for the other ways of its conditions, nor at all if it has
/// deployed nothing so far.
const STEPS_FOR_OTHER_WAYS: usize = 20_000;

const STEPS_PAST_TOTAL: usize = 5_000;

const MAX_READINGS: usize = 64;

pub struct Explorer<'a> {
    pub survey: &'a Survey<'a>,
    parsed: Parsed,
    disk: Disk,
    /// As in `MAX_TOTAL_STEPS`.
    spent: [usize; 2],
    pub found: Vec<(Entry, Found)>,
}

/// Tells deploy commands apart.
pub fn address(found: &Found) -> (&str, usize) {
    let Place { file, line, .. } = &found.deployment.step.place;
    (file, *line)
}

impl<'a> Explorer<'a> {
    pub fn new(survey: &'a Survey<'a>) -> Self {
        Self { survey, parsed: Parsed::default(), disk: Disk::default(), spent: [0; 2], found: Vec::new() }
    }

    pub fn explore(&mut self, entry: &Entry, read: &dyn Fn(&mut Machine<'_>)) {
        let kind = usize::from(entry.is_started_by_hand);
        // Past the limit, only what names a deploy command itself is read, and that is counted if it is long.
        let is_spent = self.spent[kind] > MAX_TOTAL_STEPS[kind];
        if is_spent && !entry.is_direct {
            return;
        }
        let steps = if is_spent { STEPS_PAST_TOTAL } else { BOUNDS.steps };
        let (budget, mut unknowns) = (Budget::new(Bounds { steps, ..BOUNDS }), Unknowns::default());
        let (mut pending, mut seen) = (VecDeque::from([Choices::default()]), FxHashSet::default());
        let (mut forked, mut readings) = (FxHashSet::default(), Vec::new());
        while let Some(choices) = pending.pop_front() {
            let mut machine = self.machine(entry, &choices, &mut unknowns, &budget);
            read(&mut machine);
            let mut next = Vec::new();
            for guess in std::mem::take(&mut machine.reading.guesses) {
                let mut more = Choices { is_loose: choices.is_loose || guess.is_loose, ..choices.clone() };
                more.values.extend(guess.values);
                next.push(more);
            }
            let has_guesses = !next.is_empty();
            // One way is changed at a time, so that ten optional flags do not give a thousand renders.
            for fork in if has_guesses { &[] } else { &machine.reading.forks[..] } {
                for (way, _) in
                    fork.others.iter().filter(|(way, _)| forked.insert((choices.values.clone(), fork.id, *way)))
                {
                    let mut more = choices.clone();
                    more.ways.insert(fork.id, *way);
                    next.push(more);
                }
            }
            let next = next.into_iter().filter(|more| seen.insert(more.clone()));
            if has_guesses {
                next.rev().for_each(|more| pending.push_front(more))
            } else {
                pending.extend(next)
            }
            let is_cut = readings.len() + 1 >= MAX_READINGS;
            let has_found = !machine.reading.found.is_empty();
            (machine.line, machine.state) = (entry.line.clone(), State::default());
            if let Err(limit) = budget.check() {
                if entry.is_direct || has_found {
                    machine.not_understood(&format!("reading it {limit}"), None);
                }
                pending.clear();
            } else if is_cut && has_found && pending.iter().any(|more| more.ways.is_empty()) {
                machine
                    .not_understood(&format!("its paths stand for more than the limit of {MAX_READINGS} cases"), None);
            }
            readings.push((has_guesses, choices.values.clone(), machine.reading.found));
            let is_empty = readings.iter().all(|(.., found)| found.is_empty());
            if budget.spent() > STEPS_FOR_OTHER_WAYS || (is_empty && readings.len() >= MAX_READINGS / 4) {
                pending.retain(|more| more.ways.is_empty() && !is_empty);
            }
            if is_cut {
                break;
            }
        }
        let file = entry.line.source.name().map_or("", |name| &name.shown);
        log::trace!("{file}:{}: read {} times, in {} steps", entry.line.number, readings.len(), budget.spent());
        self.spent[kind] += budget.spent();
        self.keep(entry, &readings);
    }

    /// A reading with open paths counts only for the commands that no reading with values for them has reached.
    fn keep(&mut self, entry: &Entry, readings: &[(bool, BTreeMap<char, String>, Vec<Found>)]) {
        for (has_guesses, values, found) in readings {
            let closer = readings.iter().filter(|(_, other, _)| {
                *has_guesses
                    && other.len() > values.len()
                    && values.iter().all(|(mark, value)| other.get(mark) == Some(value))
            });
            let is_followed = |found: &&Found| !matches!(found.deployment.recipe, Recipe::Nothing(_));
            let reached: FxHashSet<_> = closer.flat_map(|(.., found)| found).filter(is_followed).map(address).collect();
            self.found.extend(
                found.iter().filter(|it| !reached.contains(&address(it))).map(|it| (entry.clone(), it.clone())),
            );
        }
    }

    fn machine<'m>(
        &'m mut self,
        entry: &'m Entry,
        choices: &'m Choices,
        unknowns: &'m mut Unknowns,
        budget: &'m Budget,
    ) -> Machine<'m> {
        let shell = Shell { folders: vec![ROOT.into()], arguments: vec!["bash".into()], ..Shell::default() };
        let mut machine = Machine {
            survey: self.survey,
            repository: self.survey.repository,
            entry,
            choices,
            unknowns,
            parsed: &mut self.parsed,
            disk: &self.disk,
            budget,
            state: State { shell, assumed: choices.values.clone(), ..State::default() },
            script: Script { start: entry.line.clone(), keeps_lines: false },
            line: entry.line.clone(),
            consulted: Vec::new(),
            gathering: 0,
            is_environment_known: false,
            touched: Vec::new(),
            held: BTreeMap::new(),
            held_texts: Vec::new(),
            is_elsewhere: false,
            reading: Reading::default(),
        };
        machine.export("HOME", "/~");
        machine
    }
}
