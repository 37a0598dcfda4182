//! Which targets a run has.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::config::Settings;
use crate::model::{Fatal, Target};
use crate::render::Renderer;
use crate::{discover, gitops};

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
    pub(super) time: Duration,
}

pub fn plan(
    paths: &[PathBuf],
    _selection: &Selection,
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
    Ok(Plan { targets, skipped, time: started.elapsed() })
}
