//! The user's logins for registries, where `helm registry login` and `docker login` keep them.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::common::files;
use crate::common::process::{self, Command};

const DOCKER_HUB: &str = "https://index.docker.io/v1/";

pub fn is_docker_hub(host: &str) -> bool {
    matches!(host, "docker.io" | "index.docker.io" | "registry-1.docker.io")
}

/// The value of an `Authorization` header.
pub fn basic(host: &str, timeout: Duration) -> Option<String> {
    let server = if is_docker_hub(host) { DOCKER_HUB } else { host };
    let login = files(timeout).into_iter().flatten().find_map(|file| {
        let config: Value = serde_json::from_str(files::Files::default().read_named(Some(&file)).ok()?.text()).ok()?;
        match config["credHelpers"][server].as_str().or(config["credsStore"].as_str()) {
            Some(helper) => ask(helper, server, timeout),
            None => {
                let keys = [server.into(), host.into(), format!("https://{host}")];
                keys.iter().find_map(|key| Some(config["auths"][key]["auth"].as_str()?.into()))
            }
        }
    });
    Some(format!("Basic {}", login?))
}

fn files(timeout: Duration) -> [Option<PathBuf>; 2] {
    let of_helm = || {
        let output = Command::new(process::find("helm")?).args(["env", "HELM_REGISTRY_CONFIG"]).run(timeout).ok()?;
        Some(String::from_utf8(output.stdout).ok()?.trim().into())
    };
    static OF_HELM: std::sync::OnceLock<Option<PathBuf>> = std::sync::OnceLock::new();
    let docker = env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".docker")));
    [OF_HELM.get_or_init(of_helm).clone(), docker.map(|folder| folder.join("config.json"))]
}

fn ask(helper: &str, server: &str, timeout: Duration) -> Option<String> {
    let helper = Command::new(process::find(&format!("docker-credential-{helper}"))?);
    let answer: Value = serde_json::from_slice(&helper.arg("get").input(server).run(timeout).ok()?.stdout).ok()?;
    Some(BASE64_STANDARD.encode(format!("{}:{}", answer["Username"].as_str()?, answer["Secret"].as_str()?)))
}
