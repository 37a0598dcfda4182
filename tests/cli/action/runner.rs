//! Enough of a GitHub runner to play the `run` steps of action.yml, and a server that stands in for releases.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Output, Project, text};

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Runner<'a> {
    project: &'a Project,
    context: BTreeMap<String, String>,
    server: String,
    /// Holds the releases, the programs that come first on PATH, and the runner's own files.
    pub home: tempfile::TempDir,
}

pub struct Job {
    pub status: i32,
    pub log: String,
    pub summary: String,
    pub outputs: BTreeMap<String, String>,
}

impl Job {
    pub fn report(&self, output: &str) -> String {
        fs::read_to_string(&self.outputs[output]).unwrap()
    }
}

impl<'a> Runner<'a> {
    /// The action's ref has a release, whose binary hands over to the one under test.
    pub fn new(project: &'a Project) -> Self {
        let home = tempfile::Builder::new().prefix("a runner's $home ").tempdir().unwrap();
        let runner = Self { project, context: BTreeMap::new(), server: serve(home.path()), home };
        let binary = runner.home.path().join("build/kubevet");
        write_program(&binary, &format!("exec '{}' \"$@\"", env!("CARGO_BIN_EXE_kubevet")));
        let mut package = Command::new(format!("{CHECKOUT}/scripts/package"));
        assert!(package.arg(binary).arg(platform().join("-")).arg(runner.release()).status().unwrap().success());
        runner
            .given("github.action_repository", "OWNER/kubevet")
            .given("github.action_ref", "v1.2.3")
            .given("inputs.helm-version", "installed")
            .given("inputs.kustomize-version", "installed")
    }

    pub fn release(&self) -> PathBuf {
        self.home.path().join("OWNER/kubevet/releases/download/v1.2.3")
    }

    pub fn given(mut self, name: &str, value: &str) -> Self {
        self.context.insert(name.into(), value.into());
        self
    }

    pub fn put_on_path(&self, program: &str, script: &str) {
        write_program(&self.home.path().join("bin").join(program), script);
    }

    /// Returns the file that gets a copy of all that the program prints.
    pub fn log_output_of(&self, program: &str) -> PathBuf {
        let script = format!("'{}' \"$@\" | tee -a \"$0.log\"", on_path(program).unwrap().display());
        self.put_on_path(program, &script);
        self.home.path().join(format!("bin/{program}.log"))
    }

    pub fn play(&self) -> Job {
        let action: Value = serde_yaml::from_str(include_str!("../../../action.yml")).unwrap();
        let mut context = self.context.clone();
        for (name, input) in action["inputs"].as_object().unwrap() {
            context.entry(format!("inputs.{name}")).or_insert(text(&input["default"]).into());
        }
        let home = self.home.path();
        let mut path = format!("{}/bin:{}", home.display(), std::env::var("PATH").unwrap());
        let mut job = Job { status: 0, log: String::new(), summary: String::new(), outputs: BTreeMap::new() };
        for step in action["runs"]["steps"].as_array().unwrap().iter().filter(|step| step["uses"].is_null()) {
            assert!(!text(&step["run"]).contains("${{"), "an expression in a script is open to injection");
            let files = ["GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"].map(|name| (name, home.join(name)));
            files.iter().for_each(|(_, file)| fs::write(file, "").unwrap());
            let variables = step["env"].as_object().into_iter().flatten();
            let output: Output = shell(&format!("exec 2>&1; {}", text(&step["run"])))
                .current_dir(self.project.root().join(evaluate(&step["working-directory"], &context)))
                .envs([("PATH", &*path), ("GITHUB_ACTION_PATH", CHECKOUT), ("GITHUB_SERVER_URL", &self.server)])
                .env("RUNNER_TEMP", home.join("temp"))
                .env("GITHUB_EVENT_NAME", context.get("github.event_name").map_or("push", String::as_str))
                .envs(files.clone())
                .envs(variables.map(|(name, value)| (name, evaluate(value, &context))))
                .output()
                .unwrap()
                .into();
            let [added_paths, outputs, summary] = files.map(|(_, file)| fs::read_to_string(file).unwrap());
            added_paths.lines().for_each(|folder| path = format!("{folder}:{path}"));
            for (name, value) in read_outputs(&outputs) {
                context.insert(format!("steps.{}.outputs.{name}", text(&step["id"])), value);
            }
            (job.status, job.log, job.summary) = (output.status, job.log + &output.stdout, job.summary + &summary);
            if job.status != 0 {
                break;
            }
        }
        let outputs = action["outputs"].as_object().unwrap().iter();
        job.outputs = outputs.map(|(name, output)| (name.clone(), evaluate(&output["value"], &context))).collect();
        job
    }
}

/// The action's only expressions are names with `||` between them.
fn evaluate(expression: &Value, context: &BTreeMap<String, String>) -> String {
    let names = text(expression).trim_matches(['$', '{', '}']).split("||");
    names.filter_map(|name| context.get(name.trim())).find(|value| !value.is_empty()).cloned().unwrap_or_default()
}

fn read_outputs(file: &str) -> Vec<(&str, String)> {
    let (mut lines, mut outputs) = (file.lines(), Vec::new());
    while let Some((name, end)) = lines.next().map(|line| line.split_once("<<").unwrap()) {
        outputs.push((name, lines.by_ref().take_while(|line| *line != end).collect::<Vec<_>>().join("\n")));
    }
    outputs
}

/// As the runner starts a step, and free of the environment that the tests themselves run in.
pub fn shell(script: &str) -> Command {
    let mut command = Command::new(on_path("bash").unwrap());
    command.args(["--noprofile", "--norc", "-e", "-o", "pipefail", "-c", script]).env_clear();
    command
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// The system and the processor, as release archives name them.
pub fn platform() -> [String; 2] {
    use std::env::consts::{ARCH, OS};
    [OS.replace("macos", "darwin"), ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64")]
}

pub fn write_program(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Serves a folder on loopback until the tests end, and returns its URL.
pub fn serve(folder: &Path) -> String {
    let (listener, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), folder.to_owned());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(path) = request.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            let (status, body) = fs::read(folder.join(&path[1..])).map_or((404, Vec::new()), |body| (200, body));
            let head = format!("HTTP/1.0 {status} -\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
        }
    });
    url
}
