//! A condition that cannot be decided. Each way is read, and the reading goes on with what the most likely one left.
//! A variable or a file that another way left otherwise remembers the fork. If a deployment depends on it, the job is
//! read once more for each other way.

use std::rc::Rc;

use super::condition::{Certainty, Status};
use crate::plan::deployers::scripts::machine::{Flow, Fork, Machine, State, Variables};

struct Way {
    number: usize,
    assumption: Option<(char, String)>,
    is_preferred: bool,
    is_unlikely: bool,
}

/// The arms of an `if` or a `case` that may be taken.
#[derive(Default)]
pub struct Ways {
    all: Vec<Way>,
    /// How sure it is that one of them is taken.
    closed: Option<Certainty>,
    /// What holds if none is.
    assumption: Option<(char, String)>,
}

impl Ways {
    /// Way 0 if the status holds, and way 1 if not.
    pub fn either(status: Status) -> Self {
        let mut ways = Self::default();
        ways.add(0, status);
        ways.add(1, Status::SUCCESS);
        ways
    }

    pub fn add(&mut self, number: usize, status: Status) {
        if self.is_complete() || status.is_surely(false) {
            return;
        }
        let mut assumption = self.assumption.clone();
        match status.equality {
            Some((mark, value, true)) => assumption = Some((mark, value)),
            Some((mark, value, false)) => self.assumption = Some((mark, value)),
            None => {}
        }
        let is_unlikely =
            self.closed >= Some(Certainty::Likely) || (status.certainty == Certainty::Likely && !status.holds);
        self.all.push(Way { number, assumption, is_preferred: status.holds && self.closed.is_none(), is_unlikely });
        if status.holds {
            self.closed = self.closed.max(Some(status.certainty));
        }
    }

    pub fn is_complete(&self) -> bool {
        self.closed == Some(Certainty::Certain)
    }

    /// Whether they list the values that an unknown may have, so that one of them is surely taken.
    pub fn list_values(&self) -> bool {
        self.all.iter().filter(|way| way.assumption.is_some()).count() > 1
    }
}

impl Machine<'_> {
    pub fn fork(&mut self, id: usize, ways: Ways, read: &mut dyn FnMut(&mut Self, usize) -> Status) -> Status {
        let mut ways = ways.all;
        if let Some(chosen) = self.choices.ways.get(&id)
            && ways.iter().any(|way| way.number == *chosen)
        {
            ways.retain(|way| way.number == *chosen);
        }
        if let [only] = &ways[..] {
            self.state.assumed.extend(only.assumption.clone());
            return read(self, only.number);
        }
        let is_open = ways.iter().filter(|way| !way.is_unlikely).count() > 1;
        let (before, mut ends) = (self.state.clone(), Vec::new());
        let size = before.shell.variables.len() + before.written.len() + before.output.as_ref().map_or(0, Vec::len);
        for way in ways {
            if self.budget.spend(4 + size / 16).is_err() {
                break;
            }
            self.state = before.clone();
            self.state.is_unlikely |= way.is_unlikely;
            self.state.is_in_fork |= is_open;
            self.state.assumed.extend(way.assumption.clone());
            let status = read(self, way.number);
            ends.push((way, std::mem::take(&mut self.state), status));
        }
        let rank = |state: &State| usize::from(state.flow != Flow::Next) + usize::from(state.flow == Flow::Fail);
        ends.sort_by_key(|(way, state, _)| (rank(state), way.is_unlikely, !way.is_preferred));
        let mut ends = ends.into_iter();
        let Some((way, state, mut status)) = ends.next() else {
            self.state = before;
            return Status::LIKELY;
        };
        let (others, left): (Vec<_>, Vec<_>) = ends.partition(|(_, other, _)| other.flow == state.flow);
        for (other, _, other_status) in others.iter().chain(&left) {
            if other_status.holds != status.holds || other_status.certainty != Certainty::Certain {
                let certainty = if other.is_unlikely { Certainty::Likely } else { Certainty::Open };
                status = Status::new(status.holds, status.certainty.min(certainty));
            }
        }
        self.state = State { is_unlikely: before.is_unlikely, is_in_fork: before.is_in_fork, ..state };
        if others.is_empty() && left.iter().all(|(_, state, _)| state.flow == Flow::Fail) && way.is_preferred {
            return status;
        }
        self.state.assumed.clone_from(&before.assumed);
        self.state.defaults.extend(way.assumption);
        let numbers = others.iter().map(|(other, ..)| (other.number, other.is_unlikely && !way.is_unlikely));
        let fork = Rc::new(Fork { id, others: numbers.collect() });
        for (_, other, _) in &others {
            self.join(other, &before, &fork);
        }
        status
    }

    /// For a value that depends on a condition, where there are no commands to read.
    pub fn decide(&mut self, id: usize, status: &Status) -> bool {
        if status.certainty != Certainty::Open {
            return status.holds;
        }
        let Some(way) = self.choices.ways.get(&id) else {
            self.consult(&[Fork { id, others: vec![(usize::from(status.holds), false)] }.into()]);
            return status.holds;
        };
        if let Some((mark, value, when)) = &status.equality
            && *when == (*way == 0)
        {
            self.state.assumed.insert(*mark, value.clone());
        }
        *way == 0
    }

    fn join(&mut self, other: &State, before: &State, fork: &Rc<Fork>) {
        note_differences(&mut self.state.shell.variables, &other.shell.variables, fork);
        note_differences(&mut self.state.passed, &other.passed, fork);
        if self.state.shell.functions.len() < other.shell.functions.len() {
            self.state.shell.functions = other.shell.functions.clone();
        }
        if self.state.output.as_ref().map(Vec::len) != before.output.as_ref().map(Vec::len) {
            self.consult(std::slice::from_ref(fork));
        }
        let address = |state: &State, path: &str| Some(state.written.get(path)?.content.as_ref().map(Rc::as_ptr));
        for (path, file) in other.written.iter() {
            if file.content.is_none() || address(other, path) == address(before, path) {
                continue;
            }
            // An edit that only some runs make is taken as made, since it may fill a placeholder.
            let is_untouched = address(&self.state, path) == address(before, path);
            let written = Rc::make_mut(&mut self.state.written);
            if is_untouched {
                written.insert(path.clone(), file.clone());
            } else if let Some(own) = written.get_mut(path) {
                remember(&mut own.forks, fork);
            }
        }
    }
}

fn note_differences(own: &mut Variables, other: &Variables, fork: &Rc<Fork>) {
    if Rc::ptr_eq(own, other) {
        return;
    }
    let differs = |name: &&Rc<str>| own.get(*name).map(|it| &it.values) != other.get(*name).map(|it| &it.values);
    let names: Vec<_> = own.keys().chain(other.keys()).filter(differs).cloned().collect();
    for name in names {
        remember(&mut Rc::make_mut(Rc::make_mut(own).entry(name).or_default()).forks, fork);
    }
}

fn remember(forks: &mut Vec<Rc<Fork>>, fork: &Rc<Fork>) {
    if forks.iter().all(|known| known.id != fork.id) {
        forks.push(fork.clone());
    }
}
