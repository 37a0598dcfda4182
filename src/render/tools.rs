//! The renderers that are installed, and the environment that they run in.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::rules::LIMIT;
use super::stop::Stop;
use crate::config::Settings;
use crate::model::{Fatal, Fault};
use crate::process::{self, Command};

#[derive(Debug)]
pub struct Tool {
    pub name: &'static str,
    pub path: PathBuf,
    command: Command,
}

/// What a renderer gave, as the cache keeps it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rendering {
    /// Its output, or its complaint if it failed.
    pub text: String,
    pub failed: bool,
    pub skipped_schema: bool,
}

#[derive(Default)]
pub struct Tools {
    kustomize: OnceLock<Option<Tool>>,
    helm: OnceLock<Option<Tool>>,
}

impl Tools {
    pub fn kustomize(&self, settings: &Settings) -> Result<&Tool, Fatal> {
        let find = || {
            Tool::find("kustomize", &["build"], settings).or_else(|| Tool::find("kubectl", &["kustomize"], settings))
        };
        let missing = || Fatal("a kustomization must be rendered, but neither kustomize nor kubectl is on PATH".into());
        self.kustomize.get_or_init(find).as_ref().ok_or_else(missing)
    }

    pub fn helm(&self, settings: &Settings) -> Result<&Tool, Fatal> {
        let missing = || Fatal("a chart must be rendered, but helm is not on PATH".into());
        self.helm.get_or_init(|| Tool::find("helm", &[], settings)).as_ref().ok_or_else(missing)
    }
}

impl Tool {
    pub fn find(name: &'static str, arguments: &[&str], settings: &Settings) -> Option<Self> {
        let path = process::find(name)?;
        // Nothing can lie below a file, so this names no plugin and no cluster.
        let nowhere = path.join("none");
        let command = Command::new(&path)
            .args(arguments)
            .env("GIT_ALLOW_PROTOCOL", if settings.allow_network { "https:http:ssh" } else { "none" })
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("HELM_NO_PLUGINS", "1")
            .env("HELM_DEBUG", "false")
            .env("HELM_NAMESPACE", "default")
            .env("KUBECONFIG", nowhere)
            // A renderer lives for a moment, and spends much of it collecting garbage.
            .env("GOGC", "400")
            .env("GOMEMLIMIT", "1GiB");
        Some(Self { name, path, command })
    }

    pub fn command(&self) -> Command {
        self.command.clone()
    }

    /// Gives the rendering and what the tool logged beside it.
    pub fn run(&self, command: &Command, settings: &Settings) -> Result<(Rendering, String), Stop> {
        let output = command.run(settings.timeout).map_err(|error| Stop::unfinished(self.name, &error))?;
        let text = match output.code {
            0 => crate::source::decode(output.stdout),
            2 if output.stderr.contains("fatal error: runtime: out of memory") => {
                let fault = Fault::new(&LIMIT, format!("{} ran out of memory", self.name));
                return Err(fault.help("look for a loop or a list without end").into());
            }
            1 if !output.stderr.trim().is_empty() => output.stderr.clone(),
            code => format!("{CRASHED} {code}: {}", output.stderr.lines().next().unwrap_or("no message")),
        };
        Ok((Rendering { text, failed: output.code != 0, skipped_schema: false }, output.stderr))
    }
}

const CRASHED: &str = "it ended with status";

impl Rendering {
    /// Whether the same input would give it again. A machine that is out of something recovers.
    pub fn is_repeatable(&self) -> bool {
        const PASSING: [&str; 7] = [
            CRASHED,
            "no space left",
            "too many open files",
            "permission denied",
            "cannot allocate memory",
            "resource temporarily unavailable",
            "signal: ",
        ];
        !self.failed || !PASSING.iter().any(|words| self.text.contains(words))
    }
}
