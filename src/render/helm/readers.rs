//! Which values a chart's text can read, in any branch.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::FxHashSet;

use super::chart::Chart;
use super::templates::is_partial;
use crate::text::source::Source;

static ACTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}").expect("it is valid"));

/// A chain of fields, a string, or a variable by itself.
static OPERAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(\$\w*)?(\.\w+)+|"[^"\n]*"|\$\w+"#).expect("it is valid"));

/// These take every entry of a map.
const TAKING_ALL: [&str; 9] = ["toYaml", "oJson", "toToml", "range", "erge", "omit", "keys ", "values ", "eepCopy"];

/// One expression that starts at `.Values`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Read {
    pub keys: Vec<String>,
    /// Its result goes on to something that may read any key below it.
    pub is_passed_on: bool,
    /// It stands in a `define`, which may be called with the values of another chart.
    pub is_in_helper: bool,
}

/// What a chart and its subcharts declare and read. Every release of the chart asks.
pub struct Vocabulary {
    pub declared: Keys,
    /// Each comes with the keys that lead from the root chart's values to its own.
    pub readers: Vec<(Vec<String>, Arc<Reader>)>,
    /// The keys below which a dependency has its values whose own templates are not at hand.
    pub absent: Vec<Vec<String>>,
}

/// The keys of a map of values, each with those below it.
pub struct Keys(pub BTreeMap<String, Keys>);

#[derive(Default)]
pub struct Reader {
    /// Sorted.
    reads: Vec<Read>,
    /// Fields of something other than `.Values`, such as a variable, and the words in strings. Each may be a key.
    pub loose_names: FxHashSet<String>,
}

impl Reader {
    /// Any file of a chart can pass through `tpl`.
    pub fn of_chart(chart: &Chart) -> Self {
        let mut reader = Self::default();
        let is_read = |name: &String| {
            !["charts/", "crds/", "ci/"].iter().any(|it| name.starts_with(it)) && !name.ends_with(".md")
        };
        for name in chart.list("").filter(is_read) {
            if let Some(source) =
                chart.read(&name).filter(|it| name.starts_with("templates/") || it.text().contains(".Values"))
            {
                reader.add(source.text(), is_partial(&name) || source.text().contains("define \""));
            }
        }
        reader.sorted()
    }

    /// A user's values can hold templates that read other values.
    pub fn of_values(texts: impl Iterator<Item = Arc<Source>>) -> Self {
        let mut reader = Self::default();
        texts.for_each(|source| reader.add(source.text(), true));
        reader.sorted()
    }

    fn sorted(mut self) -> Self {
        self.reads.sort_unstable();
        self.reads.dedup();
        self
    }

    /// The reads of the map that some keys lead to, of a map above it, or of anything in it.
    pub fn reads_along<'a>(&'a self, way: &'a [String]) -> impl Iterator<Item = &'a Read> {
        let from = |keys: &[String]| self.reads[self.reads.partition_point(|read| *read.keys < *keys)..].iter();
        let above = (0..way.len()).flat_map(move |end| from(&way[..end]).take_while(move |it| it.keys == way[..end]));
        above.chain(from(way).take_while(|read| read.keys.starts_with(way)))
    }

    fn add(&mut self, text: &str, is_in_helper: bool) {
        let actions: Vec<_> =
            ACTION.find_iter(text).map(|found| found.as_str().trim_start_matches(['{', '-', ' '])).collect();
        let takes_all = |action: &str| TAKING_ALL.iter().any(|word| action.contains(word));
        let is_taken_whole = |variable: &str| {
            let mut taking = actions.iter().filter(|action| takes_all(action));
            taking.any(|action| OPERAND.find_iter(action).any(|operand| operand.as_str() == variable))
        };
        for action in actions.iter().filter(|action| !action.starts_with("/*")) {
            let is_test = (action.starts_with("if ") || action.starts_with("else if ")) && !takes_all(action);
            for operand in OPERAND.find_iter(action) {
                let steps: Vec<_> = operand.as_str().split(['.', '"']).filter(|step| !step.is_empty()).collect();
                let Some(start) = steps.iter().position(|step| *step == "Values") else {
                    self.loose_names.extend(steps.into_iter().map(String::from));
                    continue;
                };
                let keys: Vec<_> = steps[start + 1..].iter().map(|&key| key.to_owned()).collect();
                let is_passed_on = if keys.is_empty() {
                    // Helpers hand `.Values` around all the time, and then read keys that they name.
                    let variable = action.split_once('=').map(|(left, _)| left.trim_end_matches([':', ' ']));
                    takes_all(action) || variable.is_some_and(is_taken_whole)
                } else {
                    // A test can name a key, as `hasKey` does, or ask whether the map has any.
                    !is_test || action.contains("include")
                };
                self.reads.push(Read { keys, is_passed_on, is_in_helper });
            }
        }
    }
}
