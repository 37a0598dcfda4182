//! Downloads charts and remote bases, with the programs that would fetch them anyway.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::tools::Tool;
use super::{Renderer, failure, stage};
use crate::discover::downloads::PinnedBase;
use crate::process::Command;

/// The folder, or why it could not be fetched.
pub type Fetched = Result<PathBuf, String>;

impl Renderer<'_> {
    /// A chart of an HTTP or OCI repository, unpacked. `None` if it is not in the cache and may not be fetched.
    pub fn pull_chart(&self, repository: &str, name: &str, version: &str) -> Option<Fetched> {
        let repository = repository.trim_end_matches('/');
        let (scheme, address) =
            repository.split_once("://").filter(|(scheme, _)| ["http", "https", "oci"].contains(scheme))?;
        self.download(&["chart", repository, name, version], |folder| {
            let helm = self.tools.helm(self.settings).map_err(|missing| missing.0)?.command();
            let pull = helm.args(["pull", "--untar", &format!("--version={version}"), "--destination"]).arg(folder);
            let is_loopback = matches!(address.split([':', '/']).next(), Some("localhost" | "127.0.0.1"));
            self.fetch_with(
                "helm",
                &match scheme {
                    "oci" => pull.args(is_loopback.then_some("--plain-http")).arg(format!("{repository}/{name}")),
                    _ => pull.args([&format!("--repo={repository}"), "--", name]),
                },
            )?;
            let mut unpacked = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
            unpacked.find(|path| path.join("Chart.yaml").is_file()).ok_or_else(|| "the archive holds no chart".into())
        })
    }

    /// `None` also for a base that is not pinned: kustomize fetches that anew in each build.
    pub(super) fn fetch_base(&self, url: &str) -> Option<Fetched> {
        let base = PinnedBase::parse(url)?;
        self.download(&base.key(), |folder| {
            let kept = folder.join("kept");
            match &base.git_ref {
                Some(git_ref) => self.check_out(&base.url, git_ref, folder, &kept)?,
                None => {
                    // kustomize is the HTTP client, and a build of one file is that file.
                    let kustomize = self.tools.kustomize(self.settings).map_err(|missing| missing.0)?;
                    let kustomization = json!({"resources": [base.url], "sortOptions": {"order": "fifo"}});
                    stage::write(&folder.join("kustomization.yaml"), kustomization.to_string())
                        .map_err(|error| error.to_string())?;
                    let manifests = self.fetch_with("kustomize", &kustomize.command().arg(folder))?;
                    stage::write(&kept.join(&base.path), manifests).map_err(|error| error.to_string())?;
                }
            }
            Ok(kept)
        })
    }

    fn check_out(&self, url: &str, git_ref: &str, folder: &Path, tree: &Path) -> Result<(), String> {
        let git = Tool::find("git", &[], self.settings).ok_or("git is not on PATH")?.command();
        std::fs::create_dir(tree).map_err(|error| error.to_string())?;
        // A hook of git sets these to the user's own repository.
        let git = git
            .env("GIT_DIR", folder.join("git"))
            .env("GIT_WORK_TREE", tree)
            .env("GIT_INDEX_FILE", folder.join("index"));
        let steps: [&[&str]; 3] = [
            &["init", "-q"],
            &["fetch", "-q", "--depth=1", "--", url, git_ref],
            &["reset", "-q", "--hard", "FETCH_HEAD"],
        ];
        steps.iter().try_for_each(|step| self.fetch_with("git", &git.clone().folder(tree).args(*step)).map(drop))
    }

    fn download(&self, key: &[&str], fetch: impl FnOnce(&Path) -> Fetched) -> Option<Fetched> {
        let downloads = &self.kustomizations.downloads;
        let add = || self.fetched.get(format!("{key:?}"), || downloads.add(key, fetch));
        downloads.get(key).map(Ok).or_else(|| self.settings.allow_network.then(add))
    }

    fn fetch_with(&self, program: &str, command: &Command) -> Result<Vec<u8>, String> {
        let output = command.run(self.settings.timeout).map_err(|error| format!("{program} {error}"))?;
        if output.succeeded() { Ok(output.stdout) } else { Err(failure::of_download(&output.stderr)) }
    }
}
