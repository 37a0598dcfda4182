//! What git knows of a change. Nothing here writes to the repository.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use crate::common::config::Settings;
use crate::common::model::Fatal;
use crate::common::process::{self, Command, Output};

const SHALLOW_REMEDY: &str =
    "this is a shallow clone: run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout";

pub struct Git<'a> {
    command: Command,
    root: PathBuf,
    settings: &'a Settings,
}

/// A path, relative to the root, whose content may not be what it was.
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

impl Before {
    fn new(mode: &str, id: &str) -> Self {
        match mode {
            "000000" => Self::Absent,
            "160000" => Self::Submodule(id.into()),
            "120000" => Self::Link(id.into()),
            _ => Self::File(id.into()),
        }
    }
}

impl<'a> Git<'a> {
    pub fn new(root: &Path, settings: &'a Settings) -> Result<Self, Fatal> {
        let program = process::find("git").ok_or_else(|| Fatal("comparing with a commit needs git on PATH".into()))?;
        let command = Command::new(program)
            .folder(root)
            .args(["-c", "core.fsmonitor=false", "-c", "core.checkStat=default", "-c", "core.trustctime=true"])
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_LAZY_FETCH", if settings.network.is_allowed { "0" } else { "1" });
        Ok(Self { command, root: root.into(), settings })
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

    /// Each path that may differ between a commit and the working tree, untracked files included. A rename is a
    /// deletion and an addition.
    pub fn changed_paths(&self, commit: &str) -> Result<Vec<ChangedPath>, Fatal> {
        let options = ["--no-renames", "--no-abbrev", "--no-ext-diff", "--ignore-submodules=none", "--relative"];
        let diff = || self.stdout(&[&["diff", "--raw", "-z"], &options[..], &[commit, "--"]].concat());
        // kubevet's search obeys no ignore file but the repository's own.
        let untracked = || self.list(&["--others", "--exclude-per-directory=.gitignore"]);
        let (raw, (untracked, hidden)) = rayon::join(diff, || rayon::join(untracked, || self.hidden_from_diff()));
        let raw = raw?;
        let fields: Vec<_> = records(&raw).collect();
        let mut changed = Vec::new();
        for [status, path] in fields.as_chunks().0 {
            let status = String::from_utf8_lossy(status);
            let [mode, _, id, ..] = status.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..] else {
                return Err(Fatal(format!("git diff printed {status:?}, which is not its raw format")));
            };
            changed.extend(below_root(path).map(|path| ChangedPath { path, before: Before::new(mode, id) }));
        }
        changed.extend(hidden?);
        changed.extend(untracked?.into_iter().map(|path| ChangedPath { path, before: Before::Absent }));
        // A file that was only taken out of the index is both deleted and untracked. The first entry knows more.
        changed.sort_by(|a, b| a.path.cmp(&b.path));
        changed.dedup_by(|later, first| later.path == first.path);
        Ok(changed)
    }

    /// The files that `git diff` is told not to look at, and those that it sees only through a filter.
    fn hidden_from_diff(&self) -> Result<Vec<ChangedPath>, Fatal> {
        // The filter of LFS hides nothing, since it gives a hash of the content.
        let filtered = || self.list(&["--", ".", ":(exclude,attr:!filter)", ":(exclude,attr:filter=lfs)"]);
        let (index, filtered) = rayon::join(|| self.stdout(&["ls-files", "-z", "--stage", "-v"]), filtered);
        let filtered = BTreeSet::from_iter(filtered.unwrap_or_default());
        let mut hidden = Vec::new();
        for record in records(&index?).filter(|record| record[0] != b'H' || !filtered.is_empty()) {
            let (head, path) = record.split_at(record.iter().position(|&byte| byte == b'\t').map_or(0, |at| at + 1));
            let head = String::from_utf8_lossy(head);
            let (Some(path), [tag, mode, id, ..]) = (below_root(path), &head.split(' ').collect::<Vec<_>>()[..]) else {
                continue;
            };
            let is_hidden = match *tag {
                // A sparse checkout lacks such a file on purpose.
                "S" | "s" => self.settings.files.exists(&self.root.join(&path)),
                "h" => true,
                _ => filtered.contains(&path),
            };
            if is_hidden {
                hidden.push(ChangedPath { path, before: Before::new(mode, id) });
            }
        }
        Ok(hidden)
    }

    /// The messages of the commits after this one, up to `HEAD`.
    pub fn messages_since(&self, commit: &str) -> Result<String, Fatal> {
        let messages = self.stdout(&["rev-list", "--format=%B", &format!("{commit}..HEAD"), "--"])?;
        Ok(String::from_utf8_lossy(&messages).into())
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
        Ok(records(&listing).filter_map(below_root).collect())
    }

    /// A file of a commit as a checkout would write it: with today's line endings, and decrypted if git-crypt is set up.
    /// Only the user's own git configuration can name a filter's program. If that fails, the file is as it is stored.
    pub fn checked_out(&self, commit: &str, path: &Path, blob: &str) -> Result<Vec<u8>, Fatal> {
        let mut name = OsString::from(format!("{commit}:./"));
        name.push(path.iter().collect::<Vec<_>>().join(OsStr::new("/")));
        let command = self.command.clone().env("GIT_LFS_SKIP_SMUDGE", "1").args(["cat-file", "--filters"]).arg(name);
        match command.run(self.settings.timeout) {
            Ok(output) if output.succeeded() => Ok(output.stdout),
            _ => self.stdout(&["cat-file", "blob", blob]),
        }
    }

    /// The path that a link holds.
    pub fn link(&self, blob: &str) -> Result<PathBuf, Fatal> {
        Ok(path_of(&self.stdout(&["cat-file", "blob", blob])?))
    }
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// On Unix a name need not be UTF-8.
fn path_of(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).as_ref().into();
}

/// A crafted tree can hold names such as `..`.
fn below_root(path: &[u8]) -> Option<PathBuf> {
    let path = path_of(path);
    path.components()
        .all(|step| matches!(step, Component::Normal(name) if name != ".git"))
        .then(|| path.components().collect())
}
