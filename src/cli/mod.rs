//! Arguments and exit status.

mod arguments;
mod check;
mod cluster;
mod crds;
mod explain;
mod fetch;
mod init;
mod kubectl;
mod list;
mod output;
mod render;
mod settings;
mod survey;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::model::Fatal;
use crate::render::Renderer;
use crate::{diff, guard, workers};
use arguments::{Arguments, Command, Diff, DiffFormat, Inputs, Rules};
use output::Ending;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let Arguments { command, check } = Arguments::parse();
    output::start_log();
    match dispatch(command.unwrap_or_else(|| Command::Check(Box::new(check)))) {
        Ok(Ending::Passed) => ExitCode::SUCCESS,
        Ok(Ending::Failed) => ExitCode::from(1),
        Err(Fatal(message)) => {
            output::tell("error", &message);
            ExitCode::from(2)
        }
    }
}

fn dispatch(command: Command) -> Result<Ending, Fatal> {
    match command {
        Command::Check(check) => return on_workers(&check.targets.inputs, || check::run(&check)),
        Command::Render(render) => return on_workers(&render.targets.inputs, || render::run(&render)),
        Command::Diff(diff) => return on_workers(&diff.inputs, || show_changes(&diff)),
        Command::Fetch(mut fetch) => {
            let jobs = std::thread::available_parallelism().map_or(0, usize::from).max(fetch::LEAST_JOBS);
            fetch.targets.inputs.jobs = fetch.targets.inputs.jobs.or(NonZeroUsize::new(jobs));
            return on_workers(&fetch.targets.inputs, || fetch::run(&fetch));
        }
        Command::List(targets) => on_workers(&targets.inputs, || list::run(&targets)),
        Command::Explain { rule, reference } => explain::run(rule.as_deref(), reference),
        Command::Init(arguments) => init::run(&arguments),
        Command::Crds(command) => crds::run(&command),
        Command::Cluster(command) => cluster::run(&command),
        Command::Completions { shell } => {
            // The generator panics when it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "kubevet", &mut script);
            output::print(|out| out.write_all(&script))
        }
    }?;
    Ok(Ending::Passed)
}

fn on_workers<T: Send>(inputs: &Inputs, work: impl FnOnce() -> Result<T, Fatal> + Send) -> Result<T, Fatal> {
    guard::hide_guarded_panics();
    workers::run(inputs.jobs.map(usize::from), work)
}

fn show_changes(Diff { reference, inputs, format }: &Diff) -> Result<Ending, Fatal> {
    let settings = settings::load(inputs, &Rules::default())?.settings;
    let changes = diff::run(reference, &inputs.paths, &Renderer::new(settings))?;
    let text = match format {
        DiffFormat::Text => changes.text(),
        DiffFormat::Markdown => changes.markdown(),
    };
    output::print(|out| out.write_all(text.as_bytes()))?;
    Ok(if changes.has_errors() { Ending::Failed } else { Ending::Passed })
}
