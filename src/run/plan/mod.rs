//! Which targets a run has, and what it needs each of them for.

mod mentions;
mod reached;
mod shard;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::change::Change;
use crate::config::Settings;
use crate::model::{Fatal, Problem, Target};
use crate::render::Renderer;
use crate::{discover, gitops};
use mentions::{DEFINITION, POLICY, mentions};
use shard::Shard;

/// The part of a repository that a run is asked about.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub changed_since: Option<String>,
    /// Its number, from 1, and the count of shards.
    pub shard: Option<(usize, usize)>,
}

pub struct Plan {
    /// The selected targets. Empty only through a selection: finding none at all is `Fatal`.
    pub targets: Vec<Arc<Target>>,
    /// What discovery passed over, with the reason.
    pub skipped: Vec<(PathBuf, String)>,
    /// Every target, selected or not.
    pub(super) parts: Vec<Part>,
    pub(super) time: Duration,
}

pub struct Part {
    pub target: Arc<Target>,
    pub role: Role,
    /// What the cluster will refuse or lose in the update.
    pub update_problems: Vec<Problem>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Selected,
    /// Deployed together with a selected target: only what holds between their objects is reported.
    Neighbour,
    /// Rendered only if it may hold definitions or policies for others.
    Bystander,
}

pub fn plan(
    paths: &[PathBuf],
    selection: &Selection,
    renderer: &Renderer<'_>,
    settings: &Settings,
) -> Result<Plan, Fatal> {
    let started = Instant::now();
    let mut found = discover::discover(paths, settings)?;
    let skipped = std::mem::take(&mut found.skipped);
    let targets = gitops::plan(found, renderer, settings)?;
    if targets.is_empty() {
        return Err(Fatal("nothing to check: found no kustomization, chart or manifest".into()));
    }
    let shard = Shard::new(selection.shard, &targets);
    let parts = match &selection.changed_since {
        Some(reference) => {
            let change = Change::since(reference, paths, &targets, renderer)?;
            reached::select(targets, &change, &shard, renderer)?
        }
        None => targets.into_iter().map(|target| Part::new(shard.holds(&target.scope), target)).collect(),
    };
    let targets = parts.iter().filter(|part| part.role == Role::Selected).map(|part| part.target.clone()).collect();
    Ok(Plan { targets, skipped, parts, time: started.elapsed() })
}

impl Part {
    fn new(is_selected: bool, target: Arc<Target>) -> Self {
        Self { target, role: if is_selected { Role::Selected } else { Role::Bystander }, update_problems: Vec::new() }
    }
}

/// The bystanders that may define one of the `undefined` groups and kinds, or be deployed with a policy.
pub fn suppliers<'a>(
    bystanders: Vec<(usize, &'a Part)>,
    undefined: BTreeSet<(&str, &str)>,
    renderer: &Renderer<'_>,
) -> Vec<(usize, &'a Part)> {
    let definitions: Vec<_> = undefined.into_iter().map(|(group, kind)| vec![DEFINITION, group, kind]).collect();
    let with_policies = bystanders.par_iter().filter(|(_, part)| mentions(&part.target, &[vec![POLICY]], renderer));
    let with_policies: BTreeSet<_> = with_policies.map(|&(_, part)| &part.target.scope).collect();
    let is_needed = |(_, part): &(usize, &Part)| {
        with_policies.contains(&part.target.scope) || mentions(&part.target, &definitions, renderer)
    };
    bystanders.into_par_iter().filter(is_needed).collect()
}
