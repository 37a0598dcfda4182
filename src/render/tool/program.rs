//! An installed program, and the environment that it runs in.

use std::io::Read;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use super::rules::LIMIT;
use super::stop::NotRendered;
use crate::common::config::{DEFAULT_TIMEOUT, Settings};
use crate::common::files::Files;
use crate::common::model::Fault;
use crate::common::process::{self, Command};
use crate::common::workers;

#[derive(Debug)]
pub struct Program {
    pub name: &'static str,
    pub path: PathBuf,
    command: Command,
    behind_shim: OnceLock<String>,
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
            .env("GOMEMLIMIT", "1GiB")
            // Each core has a renderer of its own, so more threads only compete.
            .env("GOMAXPROCS", "1");
        Some(Self { name, path, command, behind_shim: OnceLock::new() })
    }

    /// A version manager's shim stays the same file when the version behind it changes, so it is asked for that.
    /// Empty for a program that is no shim.
    pub fn version_behind_shim(&self) -> &str {
        self.behind_shim.get_or_init(|| if self.is_shim() { self.ask_version(DEFAULT_TIMEOUT) } else { String::new() })
    }

    /// All that its `version` command prints.
    pub fn ask_version(&self, timeout: Duration) -> String {
        let client = (self.name == "kubectl").then_some("--client");
        let output = Command::new(&self.path).arg("version").args(client).run(timeout);
        output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
    }

    /// The shims of mise and aqua are links to one program. Those of asdf, and home-made ones, are scripts that look
    /// up what to run.
    fn is_shim(&self) -> bool {
        const LOOK_UPS: [&str; 8] = ["asdf", "mise", "-version", "_version", "/version", "read ", "$(", "`"];
        let Ok(real) = dunce::canonicalize(&self.path) else { return false };
        let mut start = Vec::new();
        Files::default().only(&real).open(&real).and_then(|file| file.take(4096).read_to_end(&mut start)).ok();
        let script =
            if start.starts_with(b"#!") { String::from_utf8_lossy(&start).to_lowercase() } else { String::new() };
        self.path.parent().is_some_and(|folder| folder.ends_with("shims"))
            || real.file_name().is_some_and(|name| !name.to_string_lossy().starts_with(self.name))
            || LOOK_UPS.iter().any(|sign| script.contains(sign))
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
