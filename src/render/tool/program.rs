//! An installed program, and the environment that it runs in.

use std::path::PathBuf;

use super::rules::LIMIT;
use super::stop::NotRendered;
use crate::common::config::Settings;
use crate::common::model::Fault;
use crate::common::process::{self, Command};
use crate::common::workers;

#[derive(Debug)]
pub struct Program {
    pub name: &'static str,
    pub path: PathBuf,
    command: Command,
}

/// What a renderer gave, as the cache keeps it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolOutput {
    /// Its output, or its complaint if it failed.
    pub text: String,
    pub failed: bool,
    pub skipped_schema: bool,
}

impl Program {
    pub fn find(name: &'static str, arguments: &[&str]) -> Option<Self> {
        let path = process::find(name)?;
        // Nothing can lie below a file, so this names no plugin and no cluster.
        let nowhere = path.join("none");
        let command = Command::new(&path)
            .args(arguments)
            .env("GIT_ALLOW_PROTOCOL", "none")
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

    /// Gives its output and what the tool logged beside it.
    pub fn run(&self, command: &Command, settings: &Settings) -> Result<(ToolOutput, String), NotRendered> {
        workers::start_spare();
        let output = command.run(settings.timeout).map_err(|error| NotRendered::unfinished(self.name, &error))?;
        let text = match output.code {
            0 => crate::text::source::decode(output.stdout),
            2 if output.stderr.contains("fatal error: runtime: out of memory") => {
                let fault = Fault::new(&LIMIT, format!("{} ran out of memory", self.name));
                return Err(fault.help("look for a loop or a list without end").into());
            }
            1 if !output.stderr.trim().is_empty() => output.stderr.clone(),
            code => format!("{CRASHED} {code}: {}", output.stderr.lines().next().unwrap_or("no message")),
        };
        Ok((ToolOutput { text, failed: output.code != 0, skipped_schema: false }, output.stderr))
    }
}

const CRASHED: &str = "it ended with status";

impl ToolOutput {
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
