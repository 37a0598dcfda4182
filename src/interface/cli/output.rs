//! Standard output, standard error and report files.

use std::fs::{self, File};
use std::io::IsTerminal;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};

use crate::common::files::Files;
use crate::common::model::Fatal;
use crate::common::show::text::printable;
use crate::common::show::without_passwords;
use indicatif::{ProgressBar, ProgressFinish};

const BUFFER_BYTES: usize = 64 << 10;

/// How a run that could be made ended.
pub enum Ending {
    Passed,
    Failed,
}

fn buffered(sink: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, sink);
    write(&mut out)?;
    out.flush()
}

pub fn has_colour() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Fatal> {
    buffered(AutoStream::always(io::stdout()), write)
        .map_err(|error| Fatal(format!("cannot write to standard output: {error}")))
}

/// A message on standard error. No line of it starts with the repository's text.
pub fn tell(label: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    // There is nowhere left to say that this failed.
    let _ = writeln!(io::stderr(), "{label}: {}", lines.join("\n  = "));
}

/// Starts the debug log, if `KUBEVET_LOG` asks for it.
pub fn start_log() {
    env_logger::Builder::from_env(env_logger::Env::new().filter_or("KUBEVET_LOG", "off"))
        .format(|out, record| {
            // Other crates log the repository's text as it is.
            if !record.target().starts_with("kubevet") {
                return Ok(());
            }
            writeln!(out, "debug: {}", printable(&without_passwords(&record.args().to_string())))
        })
        .init();
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Finds the common reasons why [`save`] would fail before a long run, not after it.
pub fn check_destination(path: &Path, files: &Files) -> Result<(), Fatal> {
    let fault = if path == Path::new("-") {
        "use --format to choose what goes to standard output"
    } else if files.is_dir(path) {
        "it is a folder"
    } else if !files.is_dir(folder_of(path)) {
        "its folder does not exist"
    } else {
        return Ok(());
    };
    Err(Fatal(format!("cannot write {}: {fault}", path.display())))
}

/// Writes a file whole or not at all. A link is replaced, not followed: the repository may have planted it.
pub fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Fatal> {
    let is_stream = ["/dev", "/dev/fd", "/proc/self/fd"].map(Path::new).contains(&folder_of(path))
        || fs::symlink_metadata(path).is_ok_and(|found| !found.is_file() && !found.is_symlink());
    let saved = if is_stream {
        File::options().append(true).open(path).and_then(|stream| buffered(stream, write))
    } else {
        replace(path, write)
    };
    saved.map_err(|error| Fatal(format!("cannot write {}: {error}", path.display())))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // Unlike the default for a temporary file, this gives the permissions of any other new file.
    let draft = tempfile::Builder::new().prefix(".kubevet-").make_in(folder_of(path), |name| File::create_new(name))?;
    buffered(draft.as_file(), write)?;
    draft.persist(path)?;
    Ok(())
}

/// Only a terminal gets one. It goes when it is dropped.
pub fn spinner(message: &'static str) -> Option<ProgressBar> {
    io::stderr().is_terminal().then(|| {
        let bar = ProgressBar::new_spinner().with_message(message).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        bar
    })
}
