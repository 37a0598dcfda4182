//! What the two threads of the server share.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use lsp_server::Message;
use serde_json::Value;

/// A file that the editor has open.
#[derive(Clone)]
pub struct Document {
    pub uri: String,
    pub version: i64,
    pub text: Arc<str>,
}

#[derive(Default)]
pub struct Shared {
    /// The number of the newest job. Any other is stale.
    pub newest: AtomicU64,
    /// The code actions of each file, with the number of the job that found them.
    pub actions: Mutex<(u64, BTreeMap<PathBuf, Vec<Value>>)>,
}

pub fn send(message: impl Into<Message>) {
    // If the editor has gone, standard input ends too.
    let _ = message.into().write(&mut io::stdout().lock());
}
