//! Checks out one revision of a git repository, without its history or its submodules.

use std::path::Path;
use std::time::Duration;

use super::archive::within_limits;
use super::error::{DownloadError, Fetched, failed};
use super::http::{self, Try};
use crate::common::config::network::Network;
use crate::common::process::{self, Command};
use crate::common::show::text::without_credentials;
use crate::text::syntax::versions;

pub struct Fetcher {
    git: Command,
    url: String,
    timeout: Duration,
}

impl Fetcher {
    pub fn new(url: &str, network: &Network, timeout: Duration, scratch: &Path, tree: &Path) -> Fetched<Self> {
        // Argo CD takes `git@host/path`, which git would take for a folder.
        let is_bare = !url.contains(':') && url.contains('@');
        let url = if is_bare { format!("ssh://{url}") } else { url.to_owned() };
        http::allowed(&url, network)?;
        let git = Command::new(process::find("git").ok_or_else(|| failed("git is not on PATH"))?)
            .folder(tree)
            // git cannot be told which hosts a redirect may lead to.
            .args([
                "-c",
                if network.hosts.is_empty() { "http.followRedirects=initial" } else { "http.followRedirects=false" },
            ])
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
        let fetcher = Self { git, url, timeout };
        fetcher.run(&["init", "-q", "--template="])?;
        Ok(fetcher)
    }

    pub fn newest_tag(&self, range: &str) -> Fetched<String> {
        let listing = self.run(&["ls-remote", "--tags", "--refs", "--", &self.url])?;
        let tags = listing.lines().filter_map(|line| Some(line.split_once("refs/tags/")?.1));
        Ok(format!("refs/tags/{}", versions::choose(range, tags).ok_or(DownloadError::Absent)?))
    }

    pub fn check_out(&self, revision: &str) -> Fetched<()> {
        if revision.contains([':', '*']) {
            return Err(failed("its revision is not the name of a branch, a tag or a commit"));
        }
        let wanted = if revision.is_empty() { "HEAD" } else { revision };
        match self.run(&["fetch", "-q", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", &self.url, wanted]) {
            Err(DownloadError::Absent) if wanted.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                return Err(failed("git fetches a commit only by its whole id"));
            }
            fetched => fetched?,
        };
        // A small pack can hold a huge tree.
        let files = self.run(&["ls-tree", "-r", "-l", "FETCH_HEAD"])?;
        let sizes = files.lines().filter_map(|line| line.split_whitespace().nth(3)?.parse::<u64>().ok());
        within_limits(files.lines().count(), sizes.sum())?;
        self.run(&["read-tree", "-u", "--reset", "--no-recurse-submodules", "FETCH_HEAD"]).map(drop)
    }

    fn run(&self, arguments: &[&str]) -> Fetched<String> {
        const PASSING: [&str; 5] = ["error: 429", "error: 50", "early EOF", "hung up unexpectedly", "transfer closed"];
        http::with_retries(|| match self.git.clone().args(arguments).run(self.timeout) {
            Err(error) => Try::Final(Err(failed(format!("git {error}")))),
            Ok(output) if output.succeeded() => Try::Final(Ok(String::from_utf8_lossy(&output.stdout).into())),
            Ok(output) if output.stderr.contains("couldn't find remote ref") => Try::Final(Err(DownloadError::Absent)),
            Ok(output) => {
                let line = output.stderr.lines().find(|line| !line.starts_with("remote:")).unwrap_or("git failed");
                let error = failed(format!("{:.300}", without_credentials(line.trim_start_matches("fatal: "))));
                if PASSING.iter().any(|sign| output.stderr.contains(sign)) {
                    Try::Passing(error, None)
                } else {
                    Try::Final(Err(error))
                }
            }
        })
    }
}
