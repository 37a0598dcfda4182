//! Arguments and exit status.

mod arguments;
mod check;
mod cluster;
mod crds;
mod explain;
mod fetch;
mod fix;
mod hosts;
mod init;
mod kubectl;
mod list;
mod output;
mod render;
mod survey;
mod why;

use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::common::files::Files;
use crate::common::guard;
use crate::common::model::{self, Fatal};
use crate::common::workers::Workers;
use crate::interface::{lsp, report};
use crate::render::Renderer;
use crate::run::request::{Checks, Inputs, Targets};
use crate::run::{Selection, Session, diff};
use arguments::{Arguments, Command, Compare, Diff, DiffFormat};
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
        Command::Check(check) => {
            return on_workers(&check.request.targets.inputs, |session| check::run(&check, session));
        }
        Command::Render(render) => return on_workers(&render.targets.inputs, |session| render::run(&render, session)),
        Command::Diff(diff) => return on_workers(&diff.inputs, |session| show_changes(&diff, session)),
        Command::Fetch(mut fetch) => {
            let jobs = std::thread::available_parallelism().map_or(0, usize::from).max(fetch::LEAST_JOBS);
            fetch.targets.inputs.jobs = fetch.targets.inputs.jobs.or(NonZeroUsize::new(jobs));
            return on_workers(&fetch.targets.inputs, |session| fetch::run(&fetch, session));
        }
        Command::List(list) => on_workers(&list.targets.inputs, |session| list::run(&list, session)),
        Command::Why(why) => on_workers(&why.inputs, |session| why::run(&why, session)),
        Command::Compare(compare) => on_workers(&compare.inputs, |session| show_differences(&compare, session)),
        Command::Lsp { .. } => {
            guard::hide_guarded_panics();
            let was_shut_down = lsp::serve(Workers::new(None)?, cache_folder(&Files::default()));
            return Ok(if was_shut_down { Ending::Passed } else { Ending::Failed });
        }
        Command::Explain { rule, reference } => explain::run(rule.as_deref(), reference),
        Command::Init(arguments) => {
            let request = Arguments::parse_from(["kubevet"]).check.request;
            on_workers(&request.targets.inputs, |session| init::run(&arguments, &request, session))
        }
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

fn on_workers<T: Send>(inputs: &Inputs, work: impl FnOnce(&Session) -> Result<T, Fatal> + Send) -> Result<T, Fatal> {
    guard::hide_guarded_panics();
    let files = Files::default();
    let cache_folder = cache_folder(&files);
    // These end with the process, which is quicker than piece by piece.
    let session = ManuallyDrop::new(Session { files, cache_folder });
    ManuallyDrop::new(Workers::new(inputs.jobs.map(usize::from))?).run(|| work(&session))
}

fn cache_folder(files: &Files) -> Option<PathBuf> {
    match std::env::var_os("KUBEVET_CACHE_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) => Some(files.working_directory().join(folder)),
        None => dirs::cache_dir().map(|folder| folder.join("kubevet")),
    }
}

fn show_changes(
    Diff { reference, inputs, format, explore, accept }: &Diff,
    session: &Session,
) -> Result<Ending, Fatal> {
    let checks = &Checks { accept: accept.clone(), explore: *explore, ..Checks::default() };
    let diff = diff::run(reference, inputs, checks, &Renderer::new(session.settings(inputs, checks)?))?;
    print_diff(&diff, *format)?;
    Ok(if diff.has_errors { Ending::Failed } else { Ending::Passed })
}

fn show_differences(Compare { first, second, inputs, format }: &Compare, session: &Session) -> Result<(), Fatal> {
    let renderer = Renderer::new(session.settings(inputs, &Checks::default())?);
    let selection = Selection::new(&Targets::all(inputs.clone()), &renderer)?;
    print_diff(&diff::between([first, second], &selection, &renderer)?, *format)
}

fn print_diff(diff: &model::Diff, format: DiffFormat) -> Result<(), Fatal> {
    output::print(|out| match format {
        DiffFormat::Text => report::diff::write_text(diff, out),
        DiffFormat::Markdown => report::diff::write_markdown(diff, out),
        DiffFormat::Json => report::diff::write_json(diff, out),
    })
}
