//! Checks out one revision of a git repository, without its history or its submodules.

use std::path::Path;

use super::archive::within_limits;
use super::error::{DownloadError, Fetched, failed};
use super::http::{self, Client, Try};
use super::remote::{Found, GitLookup, is_commit};
use crate::common::cache_folder;
use crate::common::process::{self, Command};
use crate::common::show::text::without_credentials;
use crate::text::syntax::versions;

/// What git asks a server for first.
const FIRST_REQUEST: &str = "/info/refs?service=git-upload-pack";

const FETCH: [&str; 4] = ["fetch", "-q", "--no-tags", "--no-recurse-submodules"];

/// Argo CD takes this many digits, or more, for a commit.
const SHORTEST_COMMIT: usize = 7;

pub fn check_out(
    url: &str,
    revision: &str,
    lookup: &GitLookup,
    client: &Client,
    scratch: &Path,
    tree: &Path,
) -> Fetched<Found> {
    // Argo CD takes `git@host/path`, which git would take for a folder.
    let is_bare = !url.contains(':') && url.contains('@');
    let url = if is_bare { format!("ssh://{url}") } else { url.to_owned() };
    http::allowed(&url, client.network())?;
    let mut fetcher = Fetcher::new(url, client, scratch, tree)?;
    let (commit, found) = fetcher.fetch(revision, lookup)?;
    // A small pack can hold a huge tree.
    let files = fetcher.run(&["ls-tree", "-r", "-l", &commit])?;
    let sizes = files.lines().filter_map(|line| line.split_whitespace().nth(3)?.parse::<u64>().ok());
    within_limits(files.lines().count(), sizes.sum())?;
    fetcher.run(&["read-tree", "-u", "--reset", "--no-recurse-submodules", &commit])?;
    Ok(found)
}

struct Fetcher<'a> {
    git: Command,
    url: String,
    client: &'a Client,
    scratch: &'a Path,
}

/// Why a call of git has failed.
enum Failure {
    Redirected,
    /// The server hands out only the commits that a branch or a tag points at.
    NeedsHistory,
    Other(DownloadError),
}

impl From<Failure> for DownloadError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Redirected => failed("the server redirects git again"),
            Failure::NeedsHistory => failed("the server does not hand out that commit"),
            Failure::Other(error) => error,
        }
    }
}

impl<'a> Fetcher<'a> {
    fn new(url: String, client: &'a Client, scratch: &'a Path, tree: &Path) -> Fetched<Self> {
        // git cannot be told which hosts a redirect may lead to.
        let redirects = if client.network().hosts.is_empty() { "initial" } else { "false" };
        let git = Command::new(process::find("git").ok_or_else(|| failed("git is not on PATH"))?)
            .folder(tree)
            .args(["-c", &format!("http.followRedirects={redirects}")])
            .env("GIT_ALLOW_PROTOCOL", "https:http:ssh")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("SSH_ASKPASS", "false")
            .env("SSH_ASKPASS_REQUIRE", "force")
            // A repository may name any host for its large files.
            .env("GIT_LFS_SKIP_SMUDGE", "1")
            .env("LC_ALL", "C")
            // A hook of git sets these to the user's own repository.
            .env("GIT_DIR", scratch.join("git"))
            .env("GIT_WORK_TREE", tree)
            .env("GIT_INDEX_FILE", scratch.join("index"));
        let fetcher = Self { git, url, client, scratch };
        fetcher.run(&["init", "-q", "--template="])?;
        Ok(fetcher)
    }

    /// Gives a name of the commit that it has fetched.
    fn fetch(&mut self, revision: &str, lookup: &GitLookup) -> Fetched<(String, Found)> {
        let name = match lookup {
            GitLookup::Range => self.newest_tag(revision, "")?.ok_or(DownloadError::Absent)?,
            GitLookup::RangeOrName { prefix } => match self.newest_tag(revision, prefix)? {
                Some(tag) => tag,
                None if is_name(revision) => revision.into(),
                None => return Err(DownloadError::Absent),
            },
            _ if revision.is_empty() => "HEAD".into(),
            GitLookup::Branch if !revision.starts_with("refs/") => format!("refs/heads/{revision}"),
            GitLookup::Tag if !revision.starts_with("refs/") => format!("refs/tags/{revision}"),
            _ => revision.into(),
        };
        if !is_name(&name) {
            return Err(failed("its revision is not the name of a branch, a tag or a commit"));
        }
        let may_be_short_commit = *lookup == GitLookup::NameOrShortCommit
            && !is_commit(&name)
            && name.len() >= SHORTEST_COMMIT
            && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        match self.ask(&[&FETCH[..], &["--depth=1"]].concat(), &[&name]) {
            Ok(_) => {
                let said = cache_folder::read(&self.scratch.join("git/FETCH_HEAD")).unwrap_or_default();
                let is_branch = String::from_utf8_lossy(&said).contains("\tbranch '");
                Ok(("FETCH_HEAD".into(), if is_branch { Found::Branch } else { Found::Other }))
            }
            Err(Failure::NeedsHistory) => self.search_history(&name),
            Err(Failure::Other(DownloadError::Absent)) if may_be_short_commit => self.search_history(&name),
            Err(failure) => Err(failure.into()),
        }
    }

    fn newest_tag(&mut self, range: &str, prefix: &str) -> Fetched<Option<String>> {
        let listing = self.ask(&["ls-remote", "--tags", "--refs"], &[])?;
        let tags = listing.lines().filter_map(|line| line.split_once("refs/tags/")?.1.strip_prefix(prefix));
        Ok(versions::choose(range, tags).map(|tag| format!("refs/tags/{prefix}{tag}")))
    }

    fn search_history(&mut self, commit: &str) -> Fetched<(String, Found)> {
        self.ask(&FETCH, &["+refs/heads/*:refs/remotes/all/*", "+refs/tags/*:refs/tags/*"])?;
        let found = self.run(&["rev-list", "--ignore-missing", "--max-count=1", commit, "--"])?;
        if found.trim().is_empty() { Err(DownloadError::Absent) } else { Ok((found.trim().into(), Found::Commit)) }
    }

    /// Runs a command on the server. Where git may not follow a redirect, the HTTP client does, for allowed hosts.
    fn ask(&mut self, command: &[&str], names: &[&str]) -> Result<String, Failure> {
        let attempt = |fetcher: &Self| fetcher.run(&[command, &["--", fetcher.url.as_str()], names].concat());
        match attempt(self) {
            Err(Failure::Redirected) => {}
            result => return result,
        }
        let request = format!("{}{FIRST_REQUEST}", self.url.trim_end_matches('/'));
        let reply = self.client.get(&request, &[]).map_err(Failure::Other)?;
        let (moved, _) = reply.url.split_once("/info/refs").ok_or_else(|| {
            Failure::Other(failed("the server redirects to a page that is no repository, perhaps to sign in"))
        })?;
        self.url = moved.into();
        attempt(self)
    }

    fn run(&self, arguments: &[&str]) -> Result<String, Failure> {
        const ABSENT: [&str; 2] = ["couldn't find remote ref", "not our ref"];
        const PASSING: [&str; 5] = ["error: 429", "error: 50", "early EOF", "hung up unexpectedly", "transfer closed"];
        let attempt = || {
            let output = match self.git.clone().args(arguments).run(self.client.timeout) {
                Ok(output) => output,
                Err(error) => return Try::Final(Err(failed(format!("git {error}")))),
            };
            let says = |signs: &[&str]| signs.iter().any(|sign| output.stderr.contains(sign));
            let line = output.stderr.lines().find(|line| !line.starts_with("remote:")).unwrap_or("git failed");
            let error = failed(format!("{:.300}", without_credentials(line.trim_start_matches("fatal: "))));
            if output.succeeded() {
                Try::Final(Ok(Ok(String::from_utf8_lossy(&output.stdout).into_owned())))
            } else if says(&ABSENT) {
                Try::Final(Err(DownloadError::Absent))
            } else if says(&["returned error: 30"]) {
                Try::Final(Ok(Err(Failure::Redirected)))
            } else if says(&["unadvertised object"]) {
                Try::Final(Ok(Err(Failure::NeedsHistory)))
            } else if says(&PASSING) {
                Try::Passing(error, None)
            } else {
                Try::Final(Err(error))
            }
        };
        http::with_retries(attempt).map_err(Failure::Other)?
    }
}

/// git would take anything else for a pattern, or for a place to store what it fetches.
fn is_name(revision: &str) -> bool {
    !revision.contains([':', '*', '^', '~', ' '])
}
