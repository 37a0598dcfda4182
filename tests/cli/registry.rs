//! OCI charts and artifacts, against the real `docker-registry` on loopback. `.ci/run` installs it and runs these.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::argo::application;
use crate::downloads::{MISCHIEFS, assert_survives, redirecting_to};
use crate::flux::{BROKEN, assert_unchecked, flux_source, kustomization, release, write_chart};
use crate::remote::{DEFINITION, assert_whole_after_fetch, fetch, from_repository, helm};
use crate::servers::{Request, Server, reply};
use crate::support::{LOOPBACK, Project};

pub struct Registry {
    pub host: String,
    digest: String,
    publisher: Project,
    process: Child,
}

impl Registry {
    /// It holds the chart `charts/web` 1.0.0.
    fn start() -> Self {
        let mut registry = Self::empty("", &[]);
        write_chart(&registry.publisher, "web");
        registry.publisher.write("web/crds/till.yaml", DEFINITION);
        registry.digest = registry.push("1.0.0");
        registry
    }

    /// Gives the digest.
    fn push(&self, version: &str) -> String {
        helm(&self.publisher, &["package", "web", "--version", version]);
        let (package, to) = (format!("web-{version}.tgz"), format!("oci://{}/charts", self.host));
        let pushed = helm(&self.publisher, &["push", "--plain-http", &package, &to]);
        pushed.lines().find_map(|line| line.strip_prefix("Digest: ")).unwrap().into()
    }

    /// With more settings, and the files that those name.
    pub fn empty(more: &str, files: &[(&str, &str)]) -> Self {
        let (publisher, host) =
            (Project::new(files), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string());
        let settings = format!("{{version: 0.1, storage: {{inmemory: {{}}}}, http: {{addr: '{host}'}}, {more}}}");
        publisher.write("registry.yaml", settings);
        let mut command = Command::new("docker-registry");
        command.current_dir(publisher.root()).args(["serve", "registry.yaml"]);
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        assert!(log.any(|line| line.contains("listening on")));
        std::thread::spawn(move || log.for_each(drop));
        Self { host, digest: String::new(), publisher, process }
    }

    /// A server in front of it, which may change its answers.
    pub fn behind(&self, change: impl Fn(&Request, Vec<u8>) -> Vec<u8> + Send + Sync + 'static) -> Server {
        let host = self.host.clone();
        Server::answering(move |request| {
            let (mut stream, mut answer) = (TcpStream::connect(&host).unwrap(), Vec::new());
            let (Request { method, path, .. }, accepted) = (request, request.header("Accept"));
            write!(stream, "{method} {path} HTTP/1.0\r\nAccept: {accepted}\r\n\r\n").unwrap();
            stream.read_to_end(&mut answer).unwrap();
            change(request, answer)
        })
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn by_reference(host: &str, reference: &str) -> String {
    release("  chartRef: {kind: OCIRepository, name: charts}\n  values: {replicas: many}")
        + &flux_source("OCIRepository", &format!("url: 'oci://{host}/charts/web', ref: {{{reference}}}"))
}

fn tagged(server: &Server) -> Project {
    Project::new(&[("web.yaml", &by_reference(server.host(), "tag: 1.0.0"))])
}

#[test]
#[ignore = "needs docker-registry"]
fn a_chart_is_found_by_tag_range_and_digest() {
    let registry = Registry::start();
    let server = registry.behind(|_, answer| answer);
    let host = server.host();
    let argo =
        format!("repoURL: '{host}/charts', chart: web, targetRevision: 1.0.0, helm: {{values: 'replicas: many'}}");
    for manifest in [
        by_reference(&registry.host, "tag: 1.0.0"),
        by_reference(host, "semver: '>=0.9 <2'"),
        by_reference(host, &format!("digest: '{}'", registry.digest)),
        from_repository(&format!("oci://{host}/charts"), "web", "1.x"),
        application("web", &format!("  source: {{{argo}}}")),
    ] {
        assert_whole_after_fetch(&manifest, || server.requests());
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_tag_is_asked_for_as_it_is_written_and_a_range_is_filtered() {
    const ABSENT: &str = "error render/source";
    const RENDERED: &str = "error schema/type";
    let registry = Registry::start();
    registry.push("v2.0.0");
    registry.publisher.write("web/templates/web.yaml", BROKEN);
    registry.push("3.0.0-dev.1");
    let host = &registry.host;
    let argo = |path: &str| {
        let source = format!("repoURL: 'oci://{host}/charts/web', targetRevision: 3.0.0-dev.1, path: {path}");
        application("web", &format!("  source: {{{source}}}"))
    };
    for (manifest, expected) in [
        (by_reference(host, "tag: v2.0.0"), RENDERED),
        (by_reference(host, "tag: 2.0.0"), ABSENT),
        (by_reference(host, "tag: 1.x"), ABSENT),
        (by_reference(host, &format!("digest: 'sha256:{}'", "0".repeat(64))), ABSENT),
        (by_reference(host, "semver: 2.0.0"), RENDERED),
        (by_reference(host, "semver: '>=1.0.0-0', semverFilter: '^[^-]*$'"), RENDERED),
        (from_repository(&format!("oci://{host}/charts"), "web", "2.0.0"), ABSENT),
        (argo("."), "error api/name"),
        (argo("web"), ABSENT),
    ] {
        let faults = Project::new(&[("web.yaml", &manifest)]).check(&[LOOPBACK, "--catalog=none"]).faults();
        assert!(faults.len() == 1 && faults[0].starts_with(expected), "{manifest} {faults:?}");
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_chart_is_found_behind_an_index() {
    let registry = Registry::start();
    let index = serde_json::json!({"schemaVersion": 2, "manifests": [{"digest": registry.digest}]}).to_string();
    let server =
        registry.behind(move |it, answer| if it.path.ends_with("/1.0.0") { reply(200, "", &index) } else { answer });
    assert_whole_after_fetch(&by_reference(server.host(), "tag: 1.0.0"), || server.requests());
}

#[test]
#[ignore = "needs docker-registry and flux"]
fn an_artifact_that_flux_pushed_is_followed() {
    let registry = Registry::start();
    registry.publisher.write("files/app/a.yaml", BROKEN);
    let url = format!("oci://{}/files", registry.host);
    let mut push = assert_cmd::Command::new("flux");
    push.current_dir(registry.publisher.root()).args(["push", "artifact", &format!("{url}:1.0.0"), "--path=files"]);
    push.args(["--source=test", "--revision=1.0.0", "--insecure-registry"]).assert().success();

    let deployer =
        kustomization("app", "./app", "").replace("GitRepository, name: flux-system", "OCIRepository, name: charts");
    let source = flux_source("OCIRepository", &format!("url: '{url}', ref: {{tag: 1.0.0}}"));
    let project = Project::new(&[("clusters/prod/app.yaml", &(deployer + &source))]);
    assert_eq!(fetch(&project, &[]).status, 0);
    assert_eq!(project.check(&[]).faults(), ["error api/name metadata.name"]);
}

#[test]
#[ignore = "needs docker-registry"]
fn a_registry_that_misbehaves() {
    let registry = Registry::start();
    for (mischief, cause) in MISCHIEFS {
        let server = registry.behind(mischief);
        assert_survives(&tagged(&server), &server, cause);
    }
    let forged =
        registry.behind(|request, answer| if request.number == 0 { answer } else { reply(200, "", "another") });
    assert_survives(&tagged(&forged), &forged, "digest");

    let server = registry.behind(|_, answer| answer);
    let front = redirecting_to(&server.url);
    assert_unchecked(&tagged(&front).check(&["--allow-host", front.host(), "--catalog=none"]), "not allowed");
    assert_eq!(server.requests(), 0);
}

#[test]
#[ignore = "needs docker-registry"]
fn a_login_is_traded_for_a_token() {
    let registry = Registry::start();
    let login = "dXNlcjpodW50ZXIy";
    let tokens = Server::answering(move |request| match request.header("Authorization") == format!("Basic {login}") {
        true => reply(200, "", r#"{"token": "ticket"}"#),
        false => reply(401, "", ""),
    });
    let challenge =
        format!("WWW-Authenticate: Bearer realm=\"{}/token\",scope=\"repository:charts/web:pull\"\r\n", tokens.url);
    let server = registry.behind(move |request, answer| match request.header("Authorization") {
        "Bearer ticket" => answer,
        _ => reply(401, &challenge, ""),
    });
    let project = tagged(&server);
    let logins = project.outside().join("config.json");
    for (host, status) in [("example.com", 1), (server.host(), 0)] {
        std::fs::write(&logins, serde_json::json!({"auths": {host: {"auth": login}}}).to_string()).unwrap();
        let mut fetch = project.kubevet();
        fetch.env("HELM_REGISTRY_CONFIG", &logins).env("DOCKER_CONFIG", project.outside());
        fetch.args(["fetch", LOOPBACK, "--catalog=none"]).assert().code(status);
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn tags_are_read_page_by_page_from_a_host_that_the_registry_redirects_to() {
    let registry = Registry::start();
    let backend = registry.behind(|request, answer| match request.path.rsplit('/').next() {
        _ if !request.header("Authorization").is_empty() => reply(400, "", ""),
        Some("list") => reply(200, "Link: </more/list?last=0.1.0>; rel=\"next\"\r\n", r#"{"tags": ["0.1.0"]}"#),
        Some("list?last=0.1.0") => reply(200, "", r#"{"tags": ["1.0.0"]}"#),
        _ => answer,
    });
    let front = Server::answering(move |request| match request.header("Authorization") {
        _ if request.path.starts_with("/token") => reply(200, "", r#"{"token": "ticket"}"#),
        "" => reply(401, &format!("WWW-Authenticate: Bearer realm=http://{}/token\r\n", request.header("Host")), ""),
        _ => reply(307, &format!("Location: {}{}\r\n", backend.url, request.path), ""),
    });
    assert_whole_after_fetch(&by_reference(front.host(), "semver: '*'"), || front.requests());
}
