//! Checks the open files through every target that reads them, and publishes the findings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{PoisonError, mpsc};

use clap::{Args, FromArgMatches};
use lsp_server::Notification;
use serde_json::json;

use super::diagnostics::Sheet;
use super::shared::{Document, Shared, send};
use crate::common::config::Workspace;
use crate::common::files::{Files, PathSet, Replacement};
use crate::common::guard::guarded;
use crate::common::model::Fatal;
use crate::common::workers::Workers;
use crate::run::request::Request;
use crate::run::{Progress, Session, fix};

pub struct Job {
    pub number: u64,
    pub documents: BTreeMap<PathBuf, Document>,
    pub disk: Disk,
}

/// What has happened on disk since the job before.
pub enum Disk {
    Changed(Vec<PathBuf>),
    /// Not every editor watches files, so a save or a newly opened file is the time to look again.
    Unknown,
}

pub struct Checker<'a> {
    workers: Workers,
    cache_folder: Option<PathBuf>,
    shared: &'a Shared,
    /// What is known of the disk, by the root of each repository.
    disks: BTreeMap<PathBuf, Files>,
    /// The URIs that show diagnostics now.
    published: BTreeSet<String>,
}

struct Turn<'a> {
    number: u64,
    shared: &'a Shared,
}

impl Progress for Turn<'_> {
    fn is_cancelled(&self) -> bool {
        self.shared.newest.load(Ordering::SeqCst) != self.number
    }
}

impl<'a> Checker<'a> {
    pub fn new(workers: Workers, cache_folder: Option<PathBuf>, shared: &'a Shared) -> Self {
        Self { workers, cache_folder, shared, disks: BTreeMap::new(), published: BTreeSet::new() }
    }

    pub fn run(mut self, queue: &mpsc::Receiver<Job>) {
        for Job { number, documents, disk } in queue {
            match disk {
                Disk::Unknown => self.disks.clear(),
                Disk::Changed(paths) => {
                    self.disks.values().for_each(|files| paths.iter().for_each(|path| files.invalidate(path)));
                }
            }
            let (turn, mut sheet) = (Turn { number, shared: self.shared }, Sheet::new(&documents));
            for (site, open) in by_site(&documents) {
                if !turn.is_cancelled() {
                    self.check(&site, &open, &documents, &turn, &mut sheet);
                }
            }
            if !turn.is_cancelled() {
                self.publish(number, sheet, &documents);
            }
        }
    }

    fn check(
        &mut self,
        site: &Site,
        open: &[&Path],
        all: &BTreeMap<PathBuf, Document>,
        turn: &Turn<'_>,
        sheet: &mut Sheet<'_>,
    ) {
        let disk = self.disks.entry(site.root.clone()).or_insert_with(|| Files::new(site.root.clone()));
        let unsaved = all.iter().filter(|(path, _)| path.starts_with(&site.root));
        let unsaved = unsaved.map(|(path, it)| (path.clone(), Replacement::File(it.text.as_bytes().into())));
        let session = Session { files: disk.with_overlay(unsaved.collect()), cache_folder: self.cache_folder.clone() };
        let check = || {
            let mut conclusion = session.check(&request(&site.folder, open), turn)?;
            fix::offer(&mut conclusion);
            Ok(conclusion)
        };
        match self.workers.run(|| guarded(check)).unwrap_or_else(|crash| Err(Fatal(crash.message))) {
            Ok(conclusion) => sheet.add_report(&conclusion.report, &conclusion.workspace.repository, open),
            Err(Fatal(message)) => open.iter().for_each(|path| sheet.add_failure(path, &message)),
        }
    }

    fn publish(&mut self, number: u64, sheet: Sheet<'_>, documents: &BTreeMap<PathBuf, Document>) {
        let Sheet { diagnostics, actions, .. } = sheet;
        *self.shared.actions.lock().unwrap_or_else(PoisonError::into_inner) = (number, actions);
        let mut notes = BTreeMap::new();
        for uri in std::mem::take(&mut self.published) {
            notes.insert(uri.clone(), json!({"uri": uri, "diagnostics": []}));
        }
        for Document { uri, version, .. } in documents.values() {
            notes.insert(uri.clone(), json!({"uri": uri, "version": version, "diagnostics": []}));
        }
        for (uri, list) in diagnostics {
            notes.entry(uri.clone()).or_insert_with(|| json!({"uri": uri}))["diagnostics"] = list.into();
            self.published.insert(uri);
        }
        for note in notes.into_values() {
            send(Notification::new("textDocument/publishDiagnostics".into(), note));
        }
    }
}

/// Where kubevet is run for an open file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    root: PathBuf,
    /// That of the nearest settings file, or else the root.
    folder: PathBuf,
}

fn by_site(documents: &BTreeMap<PathBuf, Document>) -> BTreeMap<Site, Vec<&Path>> {
    let (files, mut sites) = (Files::default(), BTreeMap::<_, Vec<_>>::new());
    // An editor that was started in the home folder must not search all of it.
    let is_home = dirs::home_dir().is_some_and(|home| home.starts_with(files.working_directory()));
    for path in documents.keys() {
        let Some(folder) = path.ancestors().skip(1).find(|folder| files.is_dir(folder)) else { continue };
        let is_here = !is_home && folder.starts_with(files.working_directory());
        let files = if is_here { files.clone() } else { Files::new(folder.into()) };
        let Ok(workspace) = Workspace::new(&[folder.into()], None, &files) else { continue };
        let (root, settings) = (workspace.repository.root(), workspace.nearest_settings());
        let folder = settings.as_deref().and_then(Path::parent).unwrap_or(root);
        sites.entry(Site { root: root.into(), folder: folder.into() }).or_default().push(path.as_path());
    }
    sites
}

/// That of a plain `kubevet FOLDER`, which never uses the network.
fn request(folder: &Path, open: &[&Path]) -> Request {
    let matches = Request::augment_args(clap::Command::new("kubevet")).get_matches_from(["kubevet"]);
    let mut request = Request::from_arg_matches(&matches).expect("no flag is required");
    request.targets.inputs.paths = vec![folder.into()];
    request.targets.readers_of = Some(PathSet::from_iter(open.iter().map(PathBuf::from)));
    request
}
