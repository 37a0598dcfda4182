//! Runs the real binary in a throwaway git repository.

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

/// Allows the network, such that no test can reach a public address.
pub const LOOPBACK: &str = "--allow-host=127.0.0.1";

pub struct Project {
    /// Holds the repository and, beside it, the cache.
    outer: tempfile::TempDir,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self { outer: tempfile::tempdir().unwrap() };
        std::fs::create_dir(project.root()).unwrap();
        project.git(&["init", "-q", "-b", "main"]);
        for (path, content) in files {
            project.write(path, content);
        }
        project
    }

    pub fn root(&self) -> PathBuf {
        self.outside().join("repository")
    }

    /// A folder that is not part of the repository.
    pub fn outside(&self) -> &Path {
        self.outer.path()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root().join(path)).unwrap()
    }

    pub fn git(&self, arguments: &[&str]) {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
        Command::new("git").current_dir(self.root()).args(identity).args(arguments).assert().success();
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "step"]);
    }

    /// kubevet, started at the root, with a cache of its own.
    pub fn kubevet(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kubevet"));
        command.current_dir(self.root()).env("KUBEVET_CACHE_DIR", self.outside().join("cache"));
        // In CI these would make the links of a report.
        command.env_remove("GITHUB_SHA").env_remove("CI_COMMIT_SHA");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.kubevet().args(arguments).output().unwrap().into()
    }

    /// Runs `kubevet check --format json`, which must give a report.
    pub fn check(&self, arguments: &[&str]) -> Report {
        let output = self.run(&[&["check", "--format", "json"], arguments].concat());
        let json = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("no report: {output:?}"));
        Report { status: output.status, json }
    }
}

/// Checks one manifest file.
pub fn check_manifest(manifest: &str, arguments: &[&str]) -> Report {
    Project::new(&[("manifest.yaml", manifest)]).check(&[arguments, &["manifest.yaml"]].concat())
}

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

#[derive(Debug)]
pub struct Report {
    pub status: i32,
    pub json: Value,
}

impl Report {
    pub fn findings(&self) -> &[Value] {
        self.json["findings"].as_array().unwrap()
    }

    /// Each finding as `error api/name metadata.name`.
    pub fn faults(&self) -> Vec<String> {
        let words = |finding: &Value| ["severity", "rule", "field"].map(|key| text(&finding[key]).to_owned());
        self.findings().iter().map(|finding| words(finding).join(" ").trim_end().to_owned()).collect()
    }

    /// Each finding as `file:line`.
    pub fn places(&self) -> Vec<String> {
        self.findings().iter().map(|finding| format!("{}:{}", text(&finding["file"]), finding["line"])).collect()
    }

    /// Each target as `name status`.
    pub fn targets(&self) -> Vec<String> {
        let targets = self.json["targets"].as_array().unwrap();
        targets.iter().map(|target| format!("{} {}", text(&target["name"]), text(&target["status"]))).collect()
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub const CHART: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";

/// A chart at the root, with one template.
pub fn chart(values: &str, template: &str) -> Project {
    Project::new(&[("Chart.yaml", CHART), ("values.yaml", values), ("templates/a.yaml", template)])
}

/// A ConfigMap whose `data` has these lines. The first is line 6.
pub fn config_map(data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n{data}\n")
}

/// A pod whose container goes on with these lines. The first is line 9.
pub fn pod(rest: &str) -> String {
    let head = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n    - name: web\n";
    format!("{head}      image: example.com/web:1.0\n{rest}\n")
}
