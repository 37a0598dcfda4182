//! Names the older copies that a run has used because their download failed.

use super::select::Selection;
use crate::common::downloads::{DownloadError, Outcome};
use crate::common::model::{Gap, Target, TargetReport};
use crate::render::Renderer;

/// A copy is named for the targets that read it. One that no render reads, such as a schema, is named for the first.
pub fn count(reports: &mut [TargetReport], selection: &Selection, renderer: &Renderer) {
    let downloads = &renderer.toolbox.downloads;
    for (remote, outcome) in downloads.outcomes() {
        // For a host that is not allowed, the run is offline.
        let (Outcome::Stale(error), Some(place)) = (outcome, downloads.place(&remote)) else { continue };
        if matches!(error, DownloadError::HostNotAllowed(_)) {
            continue;
        }
        let reason = format!("an older copy of the {} {} is used: {error}", remote.noun(), remote.shown());
        let gap = Gap::new(reason, "run it again when the server answers; the cluster may get something newer");
        let reads_it = |target: &&Target| renderer.inputs(target).iter().any(|input| input.starts_with(&place));
        let readers: Vec<_> = selection.all().filter(reads_it).map(|target| &target.name).collect();
        for (position, report) in reports.iter_mut().enumerate() {
            if readers.contains(&&report.name) || (readers.is_empty() && position == 0) {
                report.gaps.push((None, gap.clone()));
            }
        }
    }
}
