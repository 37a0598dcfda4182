//! The user's logins, where `helm repo add`, `helm registry login` and `docker login` keep them.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::common::files::Files;
use crate::common::process::{self, Command};
use crate::text::memo::Memo;
use crate::text::source::Source;
use crate::text::yaml::{self, Node};

const DOCKER_HUB: &str = "https://index.docker.io/v1/";

pub fn is_docker_hub(host: &str) -> bool {
    matches!(host, "docker.io" | "index.docker.io" | "registry-1.docker.io")
}

#[derive(Clone)]
pub enum Login {
    /// The value of an `Authorization` header.
    Password(String),
    /// The token server trades it for a token. `az acr login` stores one.
    IdentityToken(String),
}

/// An entry of helm's `repositories.yaml`.
pub struct ChartRepository {
    name: String,
    pub url: String,
    pub authorization: Option<String>,
    /// Archives on other hosts get the login too.
    pub passes_login_on: bool,
}

/// Each file is read, and each credential helper is asked about a host, at most once.
pub struct Logins {
    timeout: Duration,
    helm_environment: OnceLock<String>,
    chart_repositories: OnceLock<Vec<ChartRepository>>,
    registries: Memo<String, Option<Login>>,
}

impl Logins {
    pub fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            helm_environment: OnceLock::new(),
            chart_repositories: OnceLock::new(),
            registries: Memo::default(),
        }
    }

    pub fn chart_repository_named(&self, name: &str) -> Option<&ChartRepository> {
        self.chart_repositories().iter().find(|repository| repository.name == name)
    }

    pub fn chart_repository_at(&self, url: &str) -> Option<&ChartRepository> {
        let is_there = |it: &&ChartRepository| it.url.trim_end_matches('/') == url.trim_end_matches('/');
        self.chart_repositories().iter().filter(is_there).max_by_key(|it| it.authorization.is_some())
    }

    fn chart_repositories(&self) -> &[ChartRepository] {
        self.chart_repositories.get_or_init(|| {
            let source = self.helm_file("HELM_REPOSITORY_CONFIG").and_then(|file| read(&file));
            let Some(document) = source.and_then(|source| yaml::parse(&source).ok()) else { return Vec::new() };
            let entry = |entry: Node<'_>| {
                let [name, url, user, password] =
                    ["name", "url", "username", "password"].map(|key| entry.get(key).map_or("", Node::spelling));
                ChartRepository {
                    name: name.into(),
                    url: url.into(),
                    authorization: (!user.is_empty() || !password.is_empty()).then(|| basic(user, password)),
                    passes_login_on: entry.is_true_at("pass_credentials_all"),
                }
            };
            document.root().items_at("repositories").map(entry).collect()
        })
    }

    /// `host` is as it is written, with its port.
    pub fn of_registry(&self, host: &str) -> Option<Login> {
        self.registries.get(host.into(), || {
            let docker = env::var_os("DOCKER_CONFIG").map(PathBuf::from);
            let docker = docker.or_else(|| Some(dirs::home_dir()?.join(".docker"))).map(|it| it.join("config.json"));
            [self.helm_file("HELM_REGISTRY_CONFIG"), docker].into_iter().flatten().find_map(|file| {
                let config: Value = serde_json::from_str(read(&file)?.text()).ok()?;
                self.of_helper(&config, host).or_else(|| stored(&config, host))
            })
        })
    }

    fn of_helper(&self, config: &Value, host: &str) -> Option<Login> {
        let server = if is_docker_hub(host) { DOCKER_HUB } else { host };
        let helper = config["credHelpers"][server].as_str().or(config["credsStore"].as_str())?;
        let helper = Command::new(process::find(&format!("docker-credential-{helper}"))?).arg("get").input(server);
        let answer: Value = serde_json::from_slice(&helper.run(self.timeout).ok()?.stdout).ok()?;
        match (answer["Username"].as_str()?, answer["Secret"].as_str().filter(|secret| !secret.is_empty())?) {
            ("<token>", token) => Some(Login::IdentityToken(token.into())),
            (user, password) => Some(Login::Password(basic(user, password))),
        }
    }

    /// Its place depends on the system and on several variables, so helm is asked.
    fn helm_file(&self, variable: &str) -> Option<PathBuf> {
        let ask = || Command::new(process::find("helm")?).arg("env").run(self.timeout).ok();
        let lines = self.helm_environment.get_or_init(|| {
            ask().map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
        });
        let value = lines.lines().find_map(|line| line.strip_prefix(variable)?.strip_prefix('='))?;
        Some(value.trim_matches('"').into())
    }
}

fn read(file: &Path) -> Option<Arc<Source>> {
    Files::default().read_named(Some(file)).ok()
}

/// A key of `auths` is a host, or a URL on it.
fn stored(config: &Value, host: &str) -> Option<Login> {
    let is_for_host = |key: &str| {
        let named = key.rsplit("://").next().and_then(|rest| rest.split('/').next()).unwrap_or_default();
        named == host || (is_docker_hub(named) && is_docker_hub(host))
    };
    config["auths"].as_object()?.iter().filter(|(key, _)| is_for_host(key)).find_map(|(_, entry)| {
        let text = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
        if let Some(token) = text("identitytoken") {
            return Some(Login::IdentityToken(token.into()));
        }
        let encoded = text("auth").map(|encoded| format!("Basic {encoded}"));
        encoded.or_else(|| Some(basic(text("username")?, text("password")?))).map(Login::Password)
    })
}

fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}
