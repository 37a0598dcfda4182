//! The one bounded way to run a program, and temporary folders that not even a signal leaves behind.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use crate::common::show::text::shown_url;

/// The most that a program may print on one stream.
pub const MAX_OUTPUT_BYTES: usize = 256 << 20;

/// How long the pipes of a program that has ended may stay open.
const DRAIN_TIME: Duration = Duration::from_secs(10);

/// Looks a program up in `PATH`. Relative entries are passed over: they would find it in the repository.
pub fn find(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let folders = std::env::var_os("PATH")?;
    let candidates = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
    candidates.map(|folder| folder.join(&file)).find(|path| path.metadata().is_ok_and(|metadata| metadata.is_file()))
}

/// A program with its arguments. No shell reads them.
#[derive(Clone, Debug)]
pub struct Command {
    program: PathBuf,
    arguments: Vec<OsString>,
    folder: Option<PathBuf>,
    environment: Vec<(OsString, OsString)>,
    input: Option<String>,
}

/// What a program that ended by itself has printed.
#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == 0
    }
}

/// Each message continues a sentence that starts with the program's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot be run: {0}")]
    Io(#[from] io::Error),
    #[error("did not finish within {} s", .0.as_secs_f64())]
    Timeout(Duration),
    #[error("printed more than the limit of {} MiB", MAX_OUTPUT_BYTES >> 20)]
    TooMuchOutput,
    #[error("was killed ({0})")]
    Killed(ExitStatus),
}

impl Command {
    /// `program` is what [`find`] gave.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), arguments: Vec::new(), folder: None, environment: Vec::new(), input: None }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Without this, its standard input is empty.
    pub fn input(self, text: &str) -> Self {
        Self { input: Some(text.into()), ..self }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.into(), value.as_ref().into()));
        self
    }

    /// Runs it to its end. Whatever the outcome, nothing that it started is left running.
    pub fn run(&self, timeout: Duration) -> Result<Output, Error> {
        log::debug!("running {self}");
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = io::pipe()?;
        let group = Group::start(self.expression().stdout_file(stdout_end).stderr_file(stderr_end))?;
        let streams = [group.collect(stdout)?, group.collect(stderr)?];
        let ended = match Instant::now().checked_add(timeout) {
            Some(deadline) => group.0.wait_deadline(deadline)?,
            None => Some(group.0.wait()?),
        };
        let status = ended.ok_or(Error::Timeout(timeout))?.status;
        drop(group);
        let [stdout, stderr] = streams.map(|stream| stream.recv_timeout(DRAIN_TIME));
        let (Ok(stdout), Ok(stderr)) = (stdout, stderr) else {
            return Err(io::Error::other("something that it started keeps its output open").into());
        };
        let (stdout, stderr) = (stdout?, String::from_utf8_lossy(&stderr?).into_owned());
        Ok(Output { code: status.code().ok_or(Error::Killed(status))?, stdout, stderr })
    }

    fn expression(&self) -> duct::Expression {
        let mut expression = duct::cmd(&self.program, &self.arguments).unchecked();
        expression = self.input.as_deref().map_or_else(|| expression.stdin_null(), |text| expression.stdin_bytes(text));
        for (name, value) in &self.environment {
            expression = expression.env(name, value);
        }
        if let Some(folder) = &self.folder {
            expression = expression.dir(folder);
        }
        #[cfg(unix)]
        let expression = expression.before_spawn(|command| {
            std::os::unix::process::CommandExt::process_group(command, 0);
            Ok(())
        });
        expression
    }
}

/// For the log. The values of `--set` and the credentials in URLs are left out.
impl std::fmt::Display for Command {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}", self.program.display())?;
        for argument in self.arguments.iter().map(|argument| argument.to_string_lossy()) {
            match argument.split_once('=') {
                Some((flag @ ("--set" | "--set-string" | "--api-versions" | "--helm-api-versions"), _)) => {
                    write!(out, " {flag}=...")?
                }
                _ if argument.contains("://") => write!(out, " {}", shown_url(&argument))?,
                _ => write!(out, " {argument}")?,
            }
        }
        Ok(())
    }
}

/// A running program and all that it starts. Dropping it ends them.
struct Group(Arc<duct::Handle>);

impl Group {
    /// Takes the expression, because it holds the writing ends of the pipes.
    fn start(expression: duct::Expression) -> io::Result<Self> {
        let mut live = live();
        let handle = Arc::new(expression.start()?);
        live.groups.push(handle.clone());
        #[cfg(target_os = "linux")]
        handle.pids().into_iter().for_each(limit_memory);
        Ok(Self(handle))
    }

    fn collect(&self, pipe: PipeReader) -> io::Result<Receiver<Result<Vec<u8>, Error>>> {
        let (sender, receiver) = mpsc::channel();
        let handle = self.0.clone();
        std::thread::Builder::new().spawn(move || {
            let mut bytes = Vec::new();
            let outcome = match pipe.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes) {
                Ok(length) if length > MAX_OUTPUT_BYTES => Err(Error::TooMuchOutput),
                Ok(_) => Ok(bytes),
                Err(error) => Err(error.into()),
            };
            // Nobody listens any more after a timeout.
            sender.send(outcome.inspect_err(|_| end(&handle))).ok();
        })?;
        Ok(receiver)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        end(&self.0);
        live().groups.retain(|handle| !Arc::ptr_eq(handle, &self.0));
    }
}

/// One line of a template can ask for all the memory of the machine, long before any timeout.
#[cfg(target_os = "linux")]
fn limit_memory(pid: u32) {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
    const MAX_BYTES: u64 = 4 << 30;
    let inherited = getrlimit(Resource::Data);
    let current = Some(inherited.current.map_or(MAX_BYTES, |bytes| bytes.min(MAX_BYTES)));
    prlimit(Pid::from_raw(pid as i32), Resource::Data, Rlimit { current, ..inherited }).ok();
}

/// Errors are ignored: they say that it has ended already.
fn end(handle: &duct::Handle) {
    #[cfg(unix)]
    for leader in handle.pids().into_iter().filter_map(|pid| rustix::process::Pid::from_raw(pid as i32)) {
        rustix::process::kill_process_group(leader, rustix::process::Signal::KILL).ok();
    }
    handle.kill().ok();
    handle.wait().ok();
}

/// A temporary folder that only its owner can read. It goes when dropped, and on Ctrl-C.
#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        Self::new_in(&std::env::temp_dir())
    }

    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let parent = dunce::canonicalize(parent)?;
        let mut live = live();
        let path = builder.prefix("kubevet-").tempdir_in(parent)?.keep();
        live.folders.push(path.clone());
        Ok(Self(path))
    }

    /// Canonical.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.0).ok();
        live().folders.retain(|folder| *folder != self.0);
    }
}

/// What a signal must clean up.
struct Live {
    groups: Vec<Arc<duct::Handle>>,
    folders: Vec<PathBuf>,
}

/// The first call installs the handler, so a run that starts no program pays nothing for it.
fn live() -> MutexGuard<'static, Live> {
    static LIVE: Mutex<Live> = Mutex::new(Live { groups: Vec::new(), folders: Vec::new() });
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| drop(ctrlc::set_handler(|| clean_up_and_exit(&live()))));
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The lock is held to the end, so that no thread starts anything, or reports its renderer as killed.
fn clean_up_and_exit(live: &Live) {
    live.groups.iter().for_each(|handle| end(handle));
    for folder in &live.folders {
        // Another thread may still be filling it.
        for _ in 0..20 {
            std::fs::remove_dir_all(folder).ok();
            std::thread::sleep(Duration::from_millis(5));
            if folder.symlink_metadata().is_err() {
                break;
            }
        }
    }
    std::process::exit(130);
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str, timeout: Duration) -> Result<Output, Error> {
        Command::new(find("sh").unwrap()).args(["-c", script]).run(timeout)
    }

    const AMPLE: Duration = Duration::from_secs(120);

    #[test]
    fn both_streams_and_the_status_are_kept() {
        let output = shell("echo out; echo err >&2; exit 3", AMPLE).unwrap();
        assert_eq!((output.code, &output.stdout[..], &output.stderr[..]), (3, &b"out\n"[..], "err\n"));
    }

    #[test]
    fn a_child_that_holds_the_pipes_does_not_hold_the_run() {
        assert_eq!(shell("sleep 600 & echo done", AMPLE).unwrap().stdout, b"done\n");
    }

    #[test]
    fn each_bad_end_has_its_error() {
        assert!(matches!(shell("sleep 600", Duration::from_millis(50)), Err(Error::Timeout(_))));
        assert!(matches!(shell("kill -9 $$", AMPLE), Err(Error::Killed(_))));
        assert!(matches!(shell("cat /dev/zero", AMPLE), Err(Error::TooMuchOutput)));
        assert!(matches!(Command::new("/absent/program").run(AMPLE), Err(Error::Io(_))));
    }

    #[test]
    fn a_scratch_folder_goes_with_its_content() {
        let scratch = Scratch::new().unwrap();
        let path = scratch.path().to_owned();
        std::fs::write(path.join("file"), "").unwrap();
        drop(scratch);
        assert!(path.symlink_metadata().is_err());
    }
}
