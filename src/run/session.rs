//! The entry to a run. One session can check many times, with other requests and after edits.

use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::pipeline::{Pipeline, Progress};
use super::request::{Checks, Inputs, Request};
use super::select::Selection;
use super::settings::{self, Setup};
use super::triage::{self, Baseline, Triage};
use super::{diff, merge, old, rules};
use crate::common::config::file::SettingsFile;
use crate::common::config::{self, Settings, Workspace};
use crate::common::files::Files;
use crate::common::model::{FailOn, Fatal, Report, SetAside};
use crate::render::Renderer;
use crate::text::path::FieldPath;

/// Call its methods on [`Workers`](crate::common::workers::Workers).
pub struct Session {
    pub files: Files,
    pub cache_folder: Option<PathBuf>,
}

/// All that a check gives.
pub struct Conclusion {
    pub report: Report,
    pub workspace: Workspace,
    pub fail_on: FailOn,
    pub set_aside: SetAside,
    /// What `--write-baseline` asks for.
    pub recorded: Option<Baseline>,
    /// It holds every render. Freeing those takes a while, which a process that ends can save.
    pub renderer: Renderer,
}

impl Session {
    /// For the commands that only plan and render. Of several Kubernetes versions, they take the newest.
    pub fn settings(&self, inputs: &Inputs, checks: &Checks) -> Result<Settings, Fatal> {
        Ok(self.load(inputs, checks)?.settings)
    }

    fn load(&self, inputs: &Inputs, checks: &Checks) -> Result<Setup, Fatal> {
        let base =
            Settings { files: self.files.clone(), cache_folder: self.cache_folder.clone(), ..Settings::default() };
        settings::load(inputs, checks, &base)
    }

    pub fn check(&self, request: &Request, progress: &dyn Progress) -> Result<Conclusion, Fatal> {
        let Request { targets, checks } = request;
        let setup = self.load(&targets.inputs, checks)?;
        let baseline = setup.baseline(checks);
        let Setup { mut settings, other_versions, workspace, file } = setup;
        let triage = file.as_ref().map(|file| Triage::new(file, &workspace, rules::named)).transpose()?;
        settings.baseline = baseline?;
        let stored = settings.baseline.as_ref().map(|path| Baseline::read(path, &self.files)).transpose()?;

        let check = |renderer: &Renderer| check_version(request, file.as_ref(), triage.as_ref(), renderer, progress);
        let renderer = Renderer::new(settings);
        let (mut report, selection) = check(&renderer)?;
        if other_versions.is_empty() {
            report.findings.iter_mut().for_each(|finding| finding.versions.clear());
        }
        for mut settings in other_versions {
            settings.baseline = renderer.settings().baseline.clone();
            merge::add_version(&mut report, check(&renderer.for_settings(settings))?.0);
        }

        let silenced: FxHashSet<_> = report.targets.iter().flat_map(|target| &target.silenced).collect();
        let mut set_aside = SetAside { ignored: silenced.len(), ..SetAside::default() };
        if let Some(triage) = triage {
            // An edit of the settings reaches every target.
            let reaches_all = selection.change.as_ref().is_none_or(|(change, _)| change.settings.edits("ignore"));
            set_aside.ignored +=
                triage.apply(&mut report, reaches_all && targets.plan_all_of(triage.folder(), &self.files));
        }
        let recorded = checks.write_baseline.is_some().then(|| Baseline::of(&report, &workspace));
        if let Some(baseline) = recorded.as_ref().or(stored.as_ref()) {
            let is_whole_run = targets.cover(workspace.repository.root(), &self.files);
            set_aside.baselined = baseline.apply(&mut report, &workspace, is_whole_run);
        }
        if checks.only_new || file.as_ref().is_some_and(|file| file.content.only_new) {
            set_aside.old = Some(triage::drop_old(&mut report));
        }
        if let Some((change, comparisons)) = &selection.change {
            let review = diff::review(change, comparisons, &report, &selection.plan, &renderer);
            let accepted = review.deleted.iter().filter(|row| row.what.is_accepted);
            set_aside.accepted = Some(accepted.map(|row| row.objects.len()).sum());
            report.review = Some(review);
        }
        let fail_on = checks.fail_on.or(file.as_ref().and_then(|file| file.content.fail_on)).unwrap_or_default();
        Ok(Conclusion { report, workspace, fail_on, set_aside, recorded, renderer })
    }
}

fn check_version(
    Request { targets, checks }: &Request,
    file: Option<&SettingsFile>,
    triage: Option<&Triage<'_>>,
    renderer: &Renderer,
    progress: &dyn Progress,
) -> Result<(Report, Selection), Fatal> {
    let selection = Selection::for_checks(targets, checks, renderer)?;
    if let Some(file) = file
        && targets.plan_all_of(&file.folder, &renderer.settings().files)
    {
        check_cluster_names(file, &selection)?;
    }
    progress.selected(selection.selected().count());
    let mut report = Pipeline::new(renderer, progress).check(&selection)?;
    if let Some((change, _)) = &selection.change {
        old::mark(&mut report, &selection, change, triage);
    }
    Ok((report, selection))
}

/// An entry under `clusters` that matches nothing would leave its cluster file unused, in silence.
fn check_cluster_names(file: &SettingsFile, selection: &Selection) -> Result<(), Fatal> {
    for (position, entry) in file.content.clusters.iter().enumerate() {
        if !selection.all().any(|target| config::is_named(target, &entry.name)) {
            let message =
                format!("no cluster or target is named `{}`; `kubevet list` shows the names", entry.name.written());
            return Err(file.fault(&FieldPath::of(&["clusters"]).index(position).key("name"), message));
        }
    }
    Ok(())
}
