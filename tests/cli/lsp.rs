//! The language server, driven over its protocol.

use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::Message;
use serde_json::{Value, json};

use crate::support::{Project, chart, config_map, pod, text};

struct Editor<'a> {
    project: &'a Project,
    server: Child,
    output: BufReader<ChildStdout>,
    version: u64,
    /// The diagnostics of each URI.
    shown: BTreeMap<String, Value>,
}

impl<'a> Editor<'a> {
    fn start(project: &'a Project) -> Self {
        let temporary = project.outside().join("temporary");
        std::fs::create_dir(&temporary).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_kubevet"));
        command.arg("lsp").current_dir(project.root()).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.env("KUBEVET_CACHE_DIR", project.outside().join("cache")).env("TMPDIR", temporary);
        let mut server = command.spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self { project, server, output, version: 0, shown: BTreeMap::new() };
        assert_eq!(editor.ask("initialize", json!({"capabilities": {}}))["result"]["serverInfo"]["name"], "kubevet");
        editor.tell("initialized", json!({}));
        editor
    }

    fn uri(&self, file: &str) -> String {
        format!("file://{}/{file}", dunce::canonicalize(self.project.root()).unwrap().display())
    }

    fn write(&mut self, body: &str) {
        write!(self.server.stdin.as_ref().unwrap(), "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.write(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    fn read_until(&mut self, is_last: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = json!(Message::read(&mut self.output).unwrap().expect("the server goes on"));
            if message["method"] == "textDocument/publishDiagnostics" {
                self.shown.insert(text(&message["params"]["uri"]).into(), message["params"]["diagnostics"].clone());
            }
            if is_last(&message) {
                return message;
            }
        }
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.write(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string());
        self.read_until(|message| message["id"] == 1)
    }

    fn send_text(&mut self, method: &str, file: &str, text: &str) {
        self.version += 1;
        let document = json!({"uri": self.uri(file), "version": self.version, "text": text});
        self.tell(
            &format!("textDocument/{method}"),
            json!({"textDocument": document, "contentChanges": [{"text": text}]}),
        );
    }

    /// Opens or changes a file, and waits for its diagnostics.
    fn edit(&mut self, method: &str, file: &str, text: &str) -> Vec<String> {
        self.send_text(method, file, text);
        let version = self.version;
        self.read_until(|message| message["params"]["version"] == version);
        self.marks(file)
    }

    /// Waits for the next diagnostics of a file.
    fn next(&mut self, file: &str) -> Vec<String> {
        let uri = self.uri(file);
        self.read_until(|message| message["params"]["uri"] == uri);
        self.marks(file)
    }

    /// Each as `rule line:start-end`.
    fn marks(&self, file: &str) -> Vec<String> {
        let mark = |it: &Value| {
            let (start, end) = (&it["range"]["start"], &it["range"]["end"]);
            format!("{} {}:{}-{}", text(&it["code"]), start["line"], start["character"], end["character"])
        };
        self.shown[&self.uri(file)].as_array().unwrap().iter().map(mark).collect()
    }

    fn tell_of_disk(&mut self, file: &str) {
        self.tell("workspace/didChangeWatchedFiles", json!({"changes": [{"uri": self.uri(file), "type": 2}]}));
    }

    fn end(mut self) {
        self.ask("shutdown", Value::Null);
        self.tell("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
        assert_eq!(std::fs::read_dir(self.project.outside().join("temporary")).unwrap().count(), 0);
    }
}

const NONE: [&str; 0] = [];
const OVERLAY: &str = "resources: [../base]\n";

fn overlays() -> Project {
    Project::new(&[
        ("base/kustomization.yaml", "resources: [pod.yaml]"),
        ("base/pod.yaml", &pod("")),
        ("prod/kustomization.yaml", OVERLAY),
        ("other/kustomization.yaml", "resources: [absent.yaml]"),
    ])
}

#[test]
fn unsaved_text_is_checked_and_fixed_in_utf16_columns() {
    let project = overlays();
    let mut editor = Editor::start(&project);
    assert_eq!(editor.edit("didOpen", "base/pod.yaml", &pod("")), NONE);
    let wrong = pod("      env: [{value: é😀, nmae: A}]").replace('\n', "\r\n");
    assert_eq!(editor.edit("didChange", "base/pod.yaml", &wrong), ["schema/unknown-field 8:25-29"]);
    assert_eq!(editor.shown.len(), 1, "a target that does not read the file is not checked");

    let (uri, at) = (editor.uri("base/pod.yaml"), |character| json!({"line": 8, "character": character}));
    let question = json!({"textDocument": {"uri": uri}, "range": {"start": at(0), "end": at(0)}, "context": {}});
    let action = &editor.ask("textDocument/codeAction", question)["result"][0];
    assert_eq!(
        action["edit"]["changes"][&uri],
        json!([{"range": {"start": at(25), "end": at(29)}, "newText": "name"}])
    );

    editor.tell("textDocument/didClose", json!({"textDocument": {"uri": uri}}));
    assert_eq!(editor.next("base/pod.yaml"), NONE);
    assert_eq!(project.read("base/pod.yaml"), pod(""));
    editor.end();
}

#[test]
fn a_finding_shows_in_the_file_that_it_belongs_to() {
    let project = chart("port: a", &config_map("  port: {{ .Values.port }}"));
    let mut editor = Editor::start(&project);
    editor.send_text("didOpen", "values.yaml", "port: '80'");
    assert!(editor.next("templates/a.yaml")[0].starts_with("schema/type 5:"), "{:?}", editor.shown);
    editor.edit("didChange", "values.yaml", "port: b");
    assert_eq!(editor.marks("templates/a.yaml"), NONE);
    editor.end();
}

#[test]
fn a_deleted_file_and_changed_settings_are_noticed() {
    let project = overlays();
    let mut editor = Editor::start(&project);
    assert_eq!(editor.edit("didOpen", "base/kustomization.yaml", "resources: [pod.yaml]"), NONE);
    std::fs::remove_file(project.root().join("base/pod.yaml")).unwrap();
    editor.tell_of_disk("base/pod.yaml");
    assert!(editor.next("base/kustomization.yaml")[0].starts_with("render/"));

    project.write("kubevet.yaml", "rules: {render: off}");
    editor.tell_of_disk("kubevet.yaml");
    assert!(editor.next("base/kustomization.yaml").iter().all(|mark| !mark.starts_with("render/")));
    project.write("kubevet.yaml", "rulez: {}");
    editor.tell_of_disk("kubevet.yaml");
    editor.next("base/kustomization.yaml");
    assert!(editor.shown[&editor.uri("base/kustomization.yaml")].to_string().contains("rulez"));
    editor.end();
}

#[test]
fn the_server_survives_any_text_and_answers_for_the_newest() {
    let project = overlays();
    let mut editor = Editor::start(&project);
    editor.edit("didOpen", "new/folder/a%20%C3%A9.yaml", "");
    editor.edit("didOpen", "base/pod.yaml", "");
    for text in ["\0", "\u{feff}\r\r[", &"[".repeat(50_000), "a: *a\n\t{{ é"] {
        editor.edit("didChange", "base/pod.yaml", text);
    }
    editor.write(r#"{"method": "textDocument/didChange", "params": "\ud800"}"#);
    editor.tell("textDocument/didOpen", json!({"textDocument": {"uri": "untitled:1", "text": ""}}));
    assert_eq!(editor.ask("textDocument/hover", json!({}))["error"]["code"], -32601);
    for number in 0..200 {
        editor.send_text("didChange", "base/pod.yaml", &pod(&format!("      field{number}: 1")));
    }
    assert_eq!(editor.edit("didChange", "base/pod.yaml", &pod("      tty: 1")), ["schema/type 8:11-12"]);
    editor.end();
}
