//! What git knows of a change. Nothing here writes to the repository.

use std::path::{Component, Path, PathBuf};

use crate::common::config::Settings;
use crate::common::model::Fatal;
use crate::common::process::{self, Command, Output};

const SHALLOW_REMEDY: &str =
    "this is a shallow clone: run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout";

pub struct Git<'a> {
    command: Command,
    settings: &'a Settings,
}

/// A path, relative to the root, whose content is not what it was.
pub struct ChangedPath {
    pub path: PathBuf,
    pub before: Before,
}

pub enum Before {
    Absent,
    /// The id of its blob.
    File(String),
    Link(String),
    /// The id of its commit.
    Submodule(String),
}

impl<'a> Git<'a> {
    pub fn new(root: &Path, settings: &'a Settings) -> Result<Self, Fatal> {
        let program = process::find("git").ok_or_else(|| Fatal("comparing with a commit needs git on PATH".into()))?;
        let command = Command::new(program)
            .folder(root)
            .args(["-c", "core.fsmonitor=false"])
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_LAZY_FETCH", if settings.network.is_allowed { "0" } else { "1" });
        Ok(Self { command, settings })
    }

    /// A remote that is a local path says nothing of the repository's address, and is left out.
    pub fn remote_urls(root: &Path, settings: &'a Settings) -> Vec<String> {
        let output =
            Self::new(root, settings).and_then(|git| git.run(&["config", "--get-regexp", r"^remote\..*\.url$"]));
        let output = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
        let urls = output.lines().filter_map(|line| Some(line.split_once(' ')?.1));
        let is_address = |url: &&str| !url.starts_with("file:") && (url.contains("://") || url.contains('@'));
        urls.filter(is_address).map(String::from).collect()
    }

    fn run(&self, arguments: &[&str]) -> Result<Output, Fatal> {
        self.command.clone().args(arguments).run(self.settings.timeout).map_err(|error| Fatal(format!("git {error}")))
    }

    fn stdout(&self, arguments: &[&str]) -> Result<Vec<u8>, Fatal> {
        let output = self.run(arguments)?;
        if !output.succeeded() {
            return Err(Fatal(format!("git {} failed: {}", arguments[0], output.stderr.trim())));
        }
        Ok(output.stdout)
    }

    /// The one line that a command prints, if it succeeds.
    fn line(&self, arguments: &[&str]) -> Result<Option<String>, Fatal> {
        let output = self.run(arguments)?;
        Ok(output.succeeded().then(|| String::from_utf8_lossy(&output.stdout).trim().into()))
    }

    /// The commit at which the current branch left `reference`: what the branch has changed since is its own.
    pub fn fork_point(&self, reference: &str) -> Result<String, Fatal> {
        let is_shallow = self.stdout(&["rev-parse", "--is-shallow-repository"])?.starts_with(b"true");
        let name = format!("{reference}^{{commit}}");
        let Some(commit) = self.line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name])? else {
            let remedy = if is_shallow { SHALLOW_REMEDY } else { "check the name, or fetch it" };
            return Err(Fatal(format!("git knows no commit {reference:?}; {remedy}")));
        };
        match self.line(&["merge-base", &commit, "HEAD"])? {
            Some(base) => Ok(base),
            None if is_shallow => Err(Fatal(format!("HEAD and {reference:?} share no commit; {SHALLOW_REMEDY}"))),
            None => Ok(commit),
        }
    }

    /// From a commit to the working tree, untracked files included. A rename is a deletion and an addition.
    pub fn changed_paths(&self, commit: &str) -> Result<Vec<ChangedPath>, Fatal> {
        let arguments =
            ["diff", "--raw", "-z", "--no-renames", "--no-abbrev", "--no-ext-diff", "--relative", commit, "--"];
        let (raw, untracked) =
            rayon::join(|| self.stdout(&arguments), || self.list(&["--others", "--exclude-standard"]));
        let raw = raw?;
        let fields: Vec<_> = records(&raw).collect();
        let mut changed = Vec::new();
        for [status, path] in fields.as_chunks().0 {
            let before = match status.split(' ').collect::<Vec<_>>()[..] {
                [":000000", ..] => Before::Absent,
                [":160000", _, commit, ..] => Before::Submodule(commit.into()),
                [":120000", _, blob, ..] => Before::Link(blob.into()),
                [_, _, blob, ..] => Before::File(blob.into()),
                _ => return Err(Fatal(format!("git diff printed {status:?}, which is not its raw format"))),
            };
            changed.extend(below_root(path).map(|path| ChangedPath { path, before }));
        }
        changed.extend(untracked?.into_iter().map(|path| ChangedPath { path, before: Before::Absent }));
        Ok(changed)
    }

    /// Git for a submodule, if that is checked out.
    pub fn inside(&self, folder: &Path) -> Option<Self> {
        self.settings.files.exists(&folder.join(".git")).then(|| Self::new(folder, self.settings).ok()).flatten()
    }

    /// The files of a checkout that are committed though `.gitignore` names them.
    pub fn tracked_though_ignored(root: &Path, settings: &'a Settings) -> Option<Vec<PathBuf>> {
        if !settings.files.exists(&root.join(".git")) {
            return None;
        }
        let files =
            Self::new(root, settings).ok()?.list(&["--cached", "--ignored", "--exclude-per-directory=.gitignore"]);
        Some(files.ok()?.iter().map(|file| root.join(file)).collect())
    }

    fn list(&self, options: &[&str]) -> Result<Vec<PathBuf>, Fatal> {
        let listing = self.stdout(&[&["ls-files", "-z"], options].concat())?;
        Ok(records(&listing).filter_map(|path| below_root(&path)).collect())
    }

    /// As it is stored: no filter of the repository runs.
    pub fn blob(&self, id: &str) -> Result<Vec<u8>, Fatal> {
        self.stdout(&["cat-file", "blob", id])
    }
}

fn records(output: &[u8]) -> impl Iterator<Item = String> {
    let records = output.split(|&byte| byte == 0).filter(|record| !record.is_empty());
    records.map(|record| String::from_utf8_lossy(record).into())
}

/// A crafted tree can hold names such as `..`.
fn below_root(path: &str) -> Option<PathBuf> {
    let path = Path::new(path);
    path.components()
        .all(|step| matches!(step, Component::Normal(name) if name != ".git"))
        .then(|| path.components().collect())
}
