//! `kubevet fetch`: a check whose findings are dropped, since only a whole run knows all that it needs.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::arguments::Fetch;
use super::output::{self, Ending};
use crate::common::config::ImageChoice;
use crate::common::downloads::{Content, DownloadError, Downloads, Outcome, Presence, Remote};
use crate::common::model::Fatal;
use crate::common::show::text::{count, printable};
use crate::render::Renderer;
use crate::run::request::Checks;
use crate::run::{Pipeline, Selection, Session};

/// Most of them wait for a server, so they need no core each.
pub const LEAST_JOBS: usize = 8;

pub fn run(Fetch { targets, schemas, images, refresh }: &Fetch, session: &Session) -> Result<Ending, Fatal> {
    let checks = Checks { schemas: schemas.clone(), images: *images, ..Checks::default() };
    let mut settings = session.settings(&targets.inputs, &checks)?;
    // Its renders are then those that a check will ask the cache for.
    settings.network.is_open_to_renderers = false;
    (settings.network.is_allowed, settings.network.refreshes) = (true, *refresh);
    let renderer = &Renderer::new(settings);

    let spinner = output::spinner("finding targets");
    if let Some(spinner) = spinner.as_ref().map(indicatif::ProgressBar::downgrade) {
        let started = AtomicUsize::new(0);
        renderer.toolbox.downloads.listen(move |remote| {
            let number = started.fetch_add(1, Ordering::Relaxed) + 1;
            // Its address may hold a Secret's value, and those are not all known yet.
            spinner.upgrade().inspect(|it| it.set_message(format!("download {number}: {}", remote.noun())));
        });
    }
    let selection = Selection::new(targets, renderer)?;
    Pipeline::new(renderer, &()).check(&selection)?;
    drop(spinner);

    let (lines, ending) = summary(&renderer.toolbox.downloads, images.choice());
    let mask = renderer.secrets(selection.all()).into_mask(selection.all().map(|target| &*target.name));
    output::print(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", printable(&mask.line(line)))))?;
    Ok(ending)
}

fn summary(downloads: &Downloads, images: ImageChoice) -> (Vec<String>, Ending) {
    let (mut lines, mut failures, mut hosts, mut cached) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (remote, outcome) in downloads.outcomes() {
        let name = format!("{} {}", remote.noun(), remote.shown());
        match outcome {
            Outcome::Cached => cached += 1,
            Outcome::Fetched => lines.push(format!("fetched {name}")),
            // A catalogue is asked for every kind, and lacks many.
            Outcome::Lacking(DownloadError::Absent)
                if matches!(remote, Remote::File { content: Content::Schema, .. }) => {}
            Outcome::Lacking(DownloadError::HostNotAllowed(host))
            | Outcome::Stale(DownloadError::HostNotAllowed(host)) => {
                hosts.push(host);
            }
            Outcome::Stale(error) => failures.push(format!("failed {name}: {error}; the older copy is kept")),
            Outcome::Lacking(error) => failures.push(format!("failed {name}: {error}")),
        }
    }
    let (fetched, mut answered) = (lines.len(), 0);
    for (image, outcome) in downloads.images.outcomes() {
        match outcome {
            Ok(Presence::Present { .. }) => answered += 1,
            // That is an answer too, and the check judges it.
            Ok(_) => lines.push(format!("absent image {image}")),
            Err(DownloadError::HostNotAllowed(host)) => hosts.push(host),
            // A private registry must not fail a job that has not asked for images.
            Err(error) if images != ImageChoice::All => lines.push(format!("skipped image {image}: {error}")),
            Err(error) => failures.push(format!("failed image {image}: {error}")),
        }
    }
    if answered > 0 {
        lines.push(format!("found {}", count(answered, "image")));
    }
    let totals = format!("{fetched} fetched, {cached} in the cache already, {} failed", failures.len());
    let ending = if failures.is_empty() { Ending::Passed } else { Ending::Failed };
    lines.append(&mut failures);
    if !hosts.is_empty() {
        let skipped = count(hosts.len(), "download");
        hosts.sort();
        hosts.dedup();
        lines.push(format!("skipped {skipped}, since --allow-host lacks {}", hosts.join(",")));
    }
    lines.push(totals);
    (lines, ending)
}
