//! The trials of one chart, packed into few renders. It is a pure function of the chart, so it is cached.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::pairs;
use super::passwords::{self, Password};
use super::replays::{Mark, Replays, State, branch_mark};
use super::search::{Discovery, Outlook, Search};
use super::setting::{self, Setting, Sort};
use crate::render::helm::ReleaseReplay;
use crate::text::source::Source;
use crate::text::template;

const SCHEMA_FILE: &str = "values.schema.json";

/// Trials that fit into none of this many renders are left out.
const MAX_BATCHES: usize = 40;

#[derive(Default, Serialize, Deserialize)]
pub struct Tour {
    /// What the chart insists on. Every trial has it too.
    pub required: Vec<Setting>,
    pub trials: Vec<Trial>,
    /// Positions in `trials`, for one render each. The surest come first.
    pub batches: Vec<Vec<usize>>,
    /// Those of the chart's own files.
    pub branches: Vec<ChartBranch>,
    /// It or a subchart has a `values.schema.json`.
    pub has_schema: bool,
    pub passwords: Vec<Password>,
    /// Those that can give objects.
    pub subcharts: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub settings: Vec<Setting>,
    /// Positions in `branches`: those that it was the first to take.
    pub branches: Vec<usize>,
    /// Where its values are read.
    pub lines: Vec<Lines>,
    pub outlook: Outlook,
}

#[derive(Serialize, Deserialize)]
pub struct ChartBranch {
    pub lines: Lines,
    pub condition: String,
    pub is_default: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lines {
    /// From the chart's root.
    pub file: String,
    pub first: usize,
    pub last: usize,
}

struct Batch {
    state: State,
    trials: Vec<usize>,
    /// For each template, what its trials are there to reach.
    marks: FxHashMap<usize, Vec<Mark>>,
    group: &'static [Sort],
}

impl Tour {
    pub fn plan(release: &ReleaseReplay<'_>, has_rendered: bool) -> Self {
        let replays = Replays::new(release, has_rendered);
        let schema = release.chart.read(SCHEMA_FILE).and_then(|it| serde_json::from_str(it.text()).ok());
        let schema = schema.unwrap_or_default();
        let mut search = Search::new(&replays, &schema);
        let start = search.run();
        let clashes = pairs::clashes(&search.found, &start, &replays);
        search.found.extend(clashes);
        let passwords = passwords::regenerated(&search.random, &replays);
        let batches = pack(&search.found, &start, &replays);

        let files = release.chart.list("templates").filter(|name| !name.ends_with("NOTES.txt"));
        let files: Vec<_> = files.filter_map(|name| Some((release.chart.read(&name)?, name))).collect();
        let taken: FxHashSet<_> = start.runs.iter().flat_map(|run| &run.marks).collect();
        let (mut branches, mut positions) = (Vec::new(), FxHashMap::default());
        for (source, file) in &files {
            for written in template::branches(source) {
                let mark = branch_mark(written.branch);
                positions.insert(mark, branches.len());
                let lines = lines(source, file, written.range.start, written.range.end);
                branches.push(ChartBranch { lines, condition: written.condition, is_default: taken.contains(&mark) });
            }
        }
        let trial = |Discovery { settings, marks, sites, outlook }: Discovery| {
            let mut read = Vec::new();
            for site in sites {
                let found = files.iter().find(|(source, _)| site.is_in(source));
                read.extend(
                    found.map(|(source, file)| lines(source, file, site.offset as usize, site.offset as usize)),
                );
            }
            read.sort();
            read.dedup();
            let mut branches: Vec<_> = marks.iter().filter_map(|(_, mark)| positions.get(mark).copied()).collect();
            branches.sort_unstable();
            Trial { settings, branches, lines: read, outlook }
        };
        log::debug!("{}: {} trials, after {} replays", release.chart.name, search.found.len(), replays.count.get());
        let has_schema = release.chart.family().iter().any(|chart| chart.read(SCHEMA_FILE).is_some());
        let trials = search.found.into_iter().map(trial).collect();
        let subcharts = release.chart.subcharts().iter().filter(|it| it.metadata().at("type").as_str() != "library");
        let subcharts = subcharts.map(|subchart| subchart.name.clone()).collect();
        Self { required: start.settings, trials, batches, branches, has_schema, passwords, subcharts }
    }
}

fn lines(source: &Arc<Source>, file: &str, start: usize, end: usize) -> Lines {
    Lines { file: file.into(), first: source.line_of(start as u32), last: source.line_of(end as u32) }
}

/// Each trial joins the first batch in which it takes nothing from the others.
fn pack(found: &[Discovery], start: &State, replays: &Replays<'_>) -> Vec<Vec<usize>> {
    let (mut batches, mut alone) = (Vec::<Batch>::new(), Vec::new());
    for (number, trial) in found.iter().enumerate() {
        if trial.outlook != Outlook::Renders {
            alone.push(vec![number]);
            continue;
        }
        let group = Sort::of(&trial.settings).group();
        let mut alike = batches.iter_mut().filter(|batch| batch.group == group);
        if !alike.any(|batch| batch.add(number, trial, replays)) && batches.len() < MAX_BATCHES {
            let mut batch = Batch { state: start.clone(), trials: Vec::new(), marks: FxHashMap::default(), group };
            if batch.add(number, trial, replays) {
                batches.push(batch);
            }
        }
    }
    let mut all: Vec<_> = batches.into_iter().map(|batch| batch.trials).chain(alone).collect();
    all.sort_by_key(|trials| Sort::of(&found[trials[0]].settings).group());
    all
}

impl Batch {
    fn add(&mut self, number: usize, trial: &Discovery, replays: &Replays<'_>) -> bool {
        let Some(more) = setting::additions(&self.state.settings, &trial.settings) else { return false };
        let state = replays.with(&self.state, &more);
        let reaches = |(template, mark): &(usize, Mark)| state.runs[*template].marks.contains(mark);
        let fits = trial.marks.iter().all(reaches)
            && state.changed(&self.state).all(|(template, run)| {
                run.trouble == self.state.runs[template].trouble
                    && self.marks.get(&template).into_iter().flatten().all(|mark| run.marks.contains(mark))
            });
        if fits {
            for (template, mark) in &trial.marks {
                self.marks.entry(*template).or_default().push(*mark);
            }
            self.trials.push(number);
            self.state = state;
        }
        fits
    }
}
