//! Keys that a template reads and that have no value. helmfile stops at one, unless its command line gives the value.

use std::collections::BTreeSet;

use super::functions::AbsentKey;
use crate::common::model::{Gap, Help, Suggestion};
use crate::plan::deployers::deployment::Deployment;
use crate::plan::deployers::evaluation::{Evaluation, Stop};
use crate::text::syntax::suggest;

/// A helmfile that lacks more keys than this in every environment is meant to be given its values.
pub const MAX_FORGOTTEN: usize = 2;

/// From `Values` on.
type KeyPath = Vec<String>;

/// Those of one environment.
#[derive(Default)]
pub struct Keys {
    pub present: BTreeSet<KeyPath>,
    absent: Vec<Absence>,
}

struct Absence {
    /// The position of the deployment that reports it.
    deployment: usize,
    /// `None` for a typo, which no command line explains.
    path: Option<KeyPath>,
    stop: Stop,
}

impl Keys {
    /// `is_open` tells that some of the environment's values are unknown.
    pub fn add_absent(&mut self, keys: Vec<AbsentKey>, is_open: bool, deployment: usize, evaluation: &Evaluation<'_>) {
        let mut seen = BTreeSet::new();
        for AbsentKey { path, key, siblings, at } in keys {
            // The keys of `.Release` and `.Environment` are fixed, and start with a capital.
            let is_of_values = path.is_some() || siblings.iter().all(|it| !it.starts_with(char::is_uppercase));
            if (is_open && is_of_values) || !seen.insert((key.clone(), evaluation.place(&at))) {
                continue;
            }
            let similar = suggest::nearest(&key, siblings.iter().map(String::as_str));
            let name = path.as_ref().filter(|path| path.len() > 1).map_or(key.clone(), |path| path.join("."));
            let advice = "add it to the environment's values, or read it with `get` and a default";
            let help = Help::either(similar.map(|meant| Suggestion::replace_word(&key, meant)), advice);
            let stop = evaluation.refusal(&at, format!("the template needs .{name}, which has no value"), help);
            let path = (is_of_values && similar.is_none()).then(|| path.unwrap_or_else(|| vec![key]));
            self.absent.push(Absence { deployment, path, stop });
        }
    }

    /// A key that another environment has in its files is not one that the command line gives.
    pub fn judge(self, of_any: &BTreeSet<KeyPath>, deployments: &mut [Deployment]) {
        let is_certain = |path: &KeyPath| of_any.contains(path) && !self.present.contains(path);
        let paths = self.absent.iter().filter_map(|absence| absence.path.as_ref());
        let is_given_values = BTreeSet::from_iter(paths.filter(|path| !is_certain(path))).len() > MAX_FORGOTTEN;
        let gap = Gap::new(
            "a helmfile reads values that none of its files gives",
            "add them to its `values` or its environments",
        );
        for Absence { deployment, path, stop } in self.absent {
            let Some(Deployment { remarks, .. }) = deployments.get_mut(deployment) else { continue };
            if path.as_ref().is_none_or(is_certain) {
                stop.add_to(remarks);
            } else if !is_given_values {
                stop.uncertain().add_to(remarks);
            } else if !remarks.gaps.contains(&gap) {
                remarks.gaps.push(gap.clone());
            }
        }
    }
}
