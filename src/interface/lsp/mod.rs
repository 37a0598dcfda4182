//! `kubevet lsp`. This thread reads the editor's messages, and the `checker` thread checks the open files.

mod checker;
mod diagnostics;
mod shared;
mod uri;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{PoisonError, mpsc};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::common::workers::Workers;
use checker::{Checker, Disk, Job};
use shared::{Document, Shared, send};

struct Server<'a> {
    /// By their real paths.
    documents: BTreeMap<PathBuf, Document>,
    can_watch: bool,
    is_shut_down: bool,
    jobs: mpsc::Sender<Job>,
    shared: &'a Shared,
}

/// Returns whether the editor asked for the end, as the protocol has it.
pub fn serve(workers: Workers, cache_folder: Option<PathBuf>) -> bool {
    let (shared, (jobs, queue)) = (&Shared::default(), mpsc::channel());
    // The scope waits for the last check, which removes its temporary folders.
    std::thread::scope(|scope| {
        scope.spawn(move || Checker::new(workers, cache_folder, shared).run(&queue));
        let mut server = Server { documents: BTreeMap::new(), can_watch: false, is_shut_down: false, jobs, shared };
        loop {
            match Message::read(&mut io::stdin().lock()) {
                Ok(Some(Message::Notification(note))) if note.method == "exit" => break,
                Ok(Some(Message::Notification(note))) => server.notified(&note),
                Ok(Some(Message::Request(request))) => send(server.answer(request)),
                Ok(Some(Message::Response(_))) => {}
                // Half a surrogate pair is such a message. The next change has the whole text again.
                Err(error) if error.kind() == io::ErrorKind::InvalidData => log::debug!("a message cannot be read"),
                Ok(None) | Err(_) => break,
            }
        }
        shared.newest.fetch_add(1, Ordering::SeqCst);
        server.is_shut_down
    })
}

impl Server<'_> {
    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        let result = match method.as_str() {
            _ if self.is_shut_down => {
                return Response::new_err(id, ErrorCode::InvalidRequest as i32, "the server is shut down".into());
            }
            "initialize" => {
                self.can_watch =
                    params["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
                json!({
                    "serverInfo": {"name": "kubevet", "version": env!("CARGO_PKG_VERSION")},
                    "capabilities": {
                        // 1 asks for the whole text with each change.
                        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
                        "codeActionProvider": {"codeActionKinds": ["quickfix"]},
                    },
                })
            }
            "shutdown" => {
                self.is_shut_down = true;
                Value::Null
            }
            "textDocument/codeAction" => self.code_actions(&params).into(),
            _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("kubevet has no {method}")),
        };
        Response::new_ok(id, result)
    }

    /// Those on the lines of the range. There are none while a check is under way, since their columns may have moved.
    fn code_actions(&self, params: &Value) -> Vec<Value> {
        let (job, actions) = &*self.shared.actions.lock().unwrap_or_else(PoisonError::into_inner);
        let kinds = params["context"]["only"].as_array();
        if *job != self.shared.newest.load(Ordering::SeqCst) || kinds.is_some_and(|it| !it.contains(&json!("quickfix")))
        {
            return Vec::new();
        }
        let line = |range: &Value, end: &str| range[end]["line"].as_u64();
        let lines = line(&params["range"], "start")..=line(&params["range"], "end");
        let of_file = self.path_of(&params["textDocument"]["uri"]).and_then(|path| actions.get(&path));
        let is_asked = |action: &&Value| lines.contains(&line(&action["diagnostics"][0]["range"], "start"));
        of_file.into_iter().flatten().filter(is_asked).cloned().collect()
    }

    /// An open file keeps its path, even if a link on the way to it has gone since.
    fn path_of(&self, uri: &Value) -> Option<PathBuf> {
        let open = self.documents.iter().find(|(_, document)| *uri == document.uri);
        open.map(|(path, _)| path.clone()).or_else(|| uri::to_path(uri.as_str()?))
    }

    fn notified(&mut self, Notification { method, params }: &Notification) {
        let document = &params["textDocument"];
        let disk = match (method.as_str(), self.path_of(&document["uri"])) {
            ("initialized", _) if self.can_watch => return watch_files(),
            ("textDocument/didOpen", Some(path)) => {
                self.keep(path, document, &document["text"]);
                Disk::Unknown
            }
            ("textDocument/didChange", Some(path)) => {
                let Some(last) = params["contentChanges"].as_array().and_then(|changes| changes.last()) else { return };
                self.keep(path, document, &last["text"]);
                Disk::Changed(Vec::new())
            }
            ("textDocument/didSave", Some(_)) => Disk::Unknown,
            ("textDocument/didClose", Some(path)) => {
                self.documents.remove(&path);
                Disk::Unknown
            }
            ("workspace/didChangeWatchedFiles", _) => {
                let changes = params["changes"].as_array().into_iter().flatten();
                let paths = changes.filter_map(|change| uri::to_path(change["uri"].as_str()?));
                let paths: Vec<_> = paths.filter(|path| !path.iter().any(|step| step == ".git")).collect();
                if paths.is_empty() {
                    return;
                }
                Disk::Changed(paths)
            }
            _ => return,
        };
        let number = self.shared.newest.fetch_add(1, Ordering::SeqCst) + 1;
        // The checker ends only after this server.
        let _ = self.jobs.send(Job { number, documents: self.documents.clone(), disk });
    }

    fn keep(&mut self, path: PathBuf, document: &Value, text: &Value) {
        if let (Some(uri), Some(text)) = (document["uri"].as_str(), text.as_str()) {
            let version = document["version"].as_i64().unwrap_or_default();
            self.documents.insert(path, Document { uri: uri.into(), version, text: text.into() });
        }
    }
}

fn watch_files() {
    let watchers = json!([{"globPattern": "**/*.{yaml,yml,json,tpl,gotmpl,env,properties,tgz,lock}"}]);
    let registration =
        json!({"id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": {"watchers": watchers}});
    send(Request::new(1.into(), "client/registerCapability".into(), json!({"registrations": [registration]})));
}
