//! Reads from a cluster through the user's kubectl. It only ever sends GET.

use std::sync::OnceLock;
use std::time::Duration;

use serde_json::Value;

use crate::common::model::Fatal;
use crate::common::process::{self, Command};
use crate::text::syntax::url::Url;

/// A cluster with a thousand CRDs takes kubectl about a minute.
const TIMEOUT: Duration = Duration::from_secs(600);

/// Secrets can be a megabyte each, and the size of a program's output is limited.
const PAGE_ITEMS: usize = 200;

#[derive(Debug, clap::Args)]
pub struct Kubectl {
    /// The kubeconfig context to use [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The server's address and its path, if it has one.
    #[arg(skip)]
    proxy: OnceLock<Option<(String, String)>>,
}

pub enum Error {
    Forbidden(Fatal),
    NotServed(Fatal),
    Other(Fatal),
}

impl From<Error> for Fatal {
    fn from((Error::Forbidden(fatal) | Error::NotServed(fatal) | Error::Other(fatal)): Error) -> Self {
        fatal
    }
}

impl Kubectl {
    /// The raw reply is a fraction of the size of what `--output json` prints.
    pub fn get(&self, path: &str) -> Result<Vec<u8>, Error> {
        let other = |message| Error::Other(Fatal(message));
        let kubectl = process::find("kubectl").ok_or_else(|| other("kubectl is not in PATH".into()))?;
        let kubectl = Command::new(kubectl).args(self.context.iter().map(|context| format!("--context={context}")));
        // Before 1.34, kubectl drops the server's path, by which a proxy such as Rancher tells its clusters apart.
        let request = match self.proxy.get_or_init(|| server_with_path(&kubectl)) {
            Some((server, base)) => {
                kubectl.args(["get", "--raw", &format!("{base}{path}"), &format!("--server={server}")])
            }
            None => kubectl.args(["get", "--raw", path]),
        };
        let output = request.run(TIMEOUT).map_err(|error| other(format!("kubectl {error}")))?;
        if output.succeeded() {
            return Ok(output.stdout);
        }
        let complaint = output.stderr.trim().lines().last().unwrap_or_default();
        let fatal = Fatal(format!("kubectl failed: {complaint}"));
        Err(match complaint {
            _ if complaint.contains("(Forbidden)") => Error::Forbidden(fatal),
            _ if complaint.contains("(NotFound)") => Error::NotServed(fatal),
            _ => Error::Other(fatal),
        })
    }

    pub fn json(&self, path: &str) -> Result<Value, Error> {
        serde_json::from_slice(&self.get(path)?)
            .map_err(|error| Error::Other(Fatal(format!("kubectl did not print JSON for {path}: {error}"))))
    }

    /// What `keep` takes from each object of a collection, page by page.
    pub fn list<T>(&self, path: &str, keep: impl Fn(&Value) -> T) -> Result<Vec<T>, Error> {
        let (mut kept, mut next) = (Vec::new(), String::new());
        loop {
            let page = self.json(&format!("{path}?limit={PAGE_ITEMS}{next}"))?;
            let not_a_list = || Error::Other(Fatal(format!("kubectl did not print a list for {path}")));
            kept.extend(page["items"].as_array().ok_or_else(not_a_list)?.iter().map(&keep));
            match page["metadata"]["continue"].as_str() {
                None | Some("") => return Ok(kept),
                Some(token) => next = format!("&continue={token}"),
            }
        }
    }
}

fn server_with_path(kubectl: &Command) -> Option<(String, String)> {
    let view = kubectl.clone().args(["config", "view", "--minify", "--output=jsonpath={.clusters[0].cluster.server}"]);
    let printed = String::from_utf8(view.run(TIMEOUT).ok()?.stdout).ok()?;
    let url = Url::parse(printed.trim()).filter(|url| !url.host.is_empty())?;
    let path = url.path.trim_end_matches('/');
    (!path.is_empty()).then(|| (format!("{}://{}", url.scheme, url.host), path.into()))
}
