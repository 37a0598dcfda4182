//! Images, against the real `docker-registry` on loopback. `.ci/run` installs it and runs these.

use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::registry::Registry;
use crate::rendering::gaps;
use crate::servers::{Request, Server, reply};
use crate::support::{LOOPBACK, Project, Report};

const ALL: [&str; 3] = ["--images", LOOPBACK, "--catalog=none"];
const ERROR: &str = "error deploy/image spec.containers[0].image";
const WARNING: &str = "warning deploy/image spec.containers[0].image";
const NON_ROOT: &str = "securityContext: {runAsNonRoot: true}";

/// `user:hunter2`, as a header and as a password file have it.
const LOGIN: &str = "dXNlcjpodW50ZXIy";
const PASSWORDS: &str = "user:$2a$10$6tS4AnnWDJFKwjp5Hxi/LOTOMFam0ELRu9FseflYpkTo2Woj3SwBm";

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";

fn descriptor(media_type: &str, content: &str) -> Value {
    let hex: String = Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect();
    json!({"mediaType": media_type, "size": content.len(), "digest": format!("sha256:{hex}")})
}

fn send(method: &str, url: &str, media_type: &str, content: &str) -> ureq::http::Response<ureq::Body> {
    let request = ureq::http::Request::builder().method(method).uri(url).header("Content-Type", media_type);
    let request = request.header("Authorization", format!("Basic {LOGIN}")).body(content).unwrap();
    ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build()).run(request).unwrap()
}

/// Pushes `team/web:TAG` with an architecture and a user for each platform, and gives its digest.
fn push(registry: &Registry, tag: &str, platforms: &[(&str, &str)]) -> String {
    let base = format!("http://{}/v2/team/web", registry.host);
    let mut entries = Vec::new();
    for (architecture, user) in platforms {
        let config = json!({"os": "linux", "architecture": architecture, "config": {"User": user}}).to_string();
        let described = descriptor("application/vnd.oci.image.config.v1+json", &config);
        let upload = send("POST", &format!("{base}/blobs/uploads/"), "text/plain", "");
        let upload = upload.headers()["Location"].to_str().unwrap();
        send("PUT", &format!("{upload}&digest={}", described["digest"].as_str().unwrap()), "text/plain", &config);

        let manifest =
            json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": described, "layers": []}).to_string();
        let mut entry = descriptor(MANIFEST, &manifest);
        send("PUT", &format!("{base}/manifests/{tag}"), MANIFEST, &manifest);
        entry["platform"] = json!({"os": "linux", "architecture": architecture});
        entries.push(entry);
    }
    if entries.len() > 1 {
        let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": entries}).to_string();
        send("PUT", &format!("{base}/manifests/{tag}"), INDEX, &index);
        entries = vec![descriptor(INDEX, &index)];
    }
    entries[0]["digest"].as_str().unwrap().into()
}

/// It has `team/web:1.2.0`, which runs as root.
fn registry() -> Registry {
    let registry = Registry::empty("", &[]);
    push(&registry, "1.2.0", &[("amd64", "")]);
    registry
}

fn pod(name: &str, image: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec: {{containers: [{{name: a, image: '{image}'}}], {spec}}}\n"
    )
}

fn project(image: &str, spec: &str) -> Project {
    Project::new(&[("web.yaml", &pod("web", image, spec))])
}

/// Its findings, and `unchecked` if something is.
fn verdict(report: &Report) -> String {
    let mut words = report.faults();
    words.extend((report.json["summary"]["unchecked"] != 0).then(|| "unchecked".into()));
    words.join(", ")
}

/// A server in front of the registry, and the method and path of each request that it gets.
fn watched(registry: &Registry) -> (Server, Arc<Mutex<Vec<String>>>) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let written = log.clone();
    let server = registry.behind(move |request, answer| {
        written.lock().unwrap().push(format!("{} {}", request.method, request.path));
        answer
    });
    (server, log)
}

#[test]
#[ignore = "needs docker-registry"]
fn an_absent_tag_digest_or_repository_is_an_error() {
    let registry = registry();
    let digest = push(&registry, "0.9-beta", &[("arm64", "")]);
    for (name, spec, expected) in [
        ("web:1.2.0", "", ""),
        (&format!("web:gone@{digest}"), "", ""),
        ("web:1.2.1", "", ERROR),
        ("web", "", ERROR),
        (&format!("web:1.2.0@sha256:{}", "0".repeat(64)), "", ERROR),
        ("wbe:1.2.0", "", ERROR),
        ("wbe:1.2.0", "imagePullSecrets: [{name: login}]", WARNING),
        ("web:1.2.1", "imagePullSecrets: [{name: login}]", ERROR),
        ("web:unknown-github-sha", "", ""),
    ] {
        let project = project(&format!("{}/team/{name}", registry.host), spec);
        assert_eq!(verdict(&project.check(&ALL)), expected, "{name}");
        assert_eq!(verdict(&project.check(&ALL[1..])), "", "{name}");
    }
    let report = project(&format!("{}/team/web:1.2.1", registry.host), "").check(&ALL);
    assert!(report.findings()[0]["help"].to_string().contains("nearest tags: 1.2.0, 0.9-beta"), "{report:?}");
}

#[test]
#[ignore = "needs docker-registry"]
fn an_image_that_the_pipeline_builds_may_come_later() {
    let registry = registry();
    let image = format!("{}/team/web:2.0.0", registry.host);
    for (command, expected) in [
        ("docker build -t $REGISTRY/team/web:$TAG . && docker push $REGISTRY/team/web:$TAG", WARNING),
        ("for name in api web; do docker build -t $OWNER/$name:$TAG .; done", WARNING),
        ("docker build -t $REGISTRY/team/api:$TAG .", ERROR),
        (&format!("docker run {image}"), ERROR),
    ] {
        let project = project(&image, "");
        project.write(".github/workflows/ci.yml", format!("jobs:\n  build:\n    steps:\n      - run: {command}\n"));
        assert_eq!(verdict(&project.check(&ALL)), expected, "{command}");
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn the_user_and_the_architecture_must_fit_the_pod_also_offline() {
    let registry = registry();
    push(&registry, "named", &[("amd64", "nobody:0")]);
    push(&registry, "both", &[("amd64", "1000:0"), ("arm64", "1000")]);
    push(&registry, "mixed", &[("amd64", "1000"), ("arm64", "0")]);
    let on = |architecture: &str| format!("nodeSelector: {{kubernetes.io/arch: {architecture}}}");
    let on_any_of = |values: &str| {
        let term = format!("{{matchExpressions: [{{key: kubernetes.io/arch, operator: In, values: [{values}]}}]}}");
        format!(
            "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}}}}}"
        )
    };
    for (tag, spec, expected) in [
        ("1.2.0", NON_ROOT.into(), ERROR),
        ("1.2.0", NON_ROOT.replace('}', ", runAsUser: 1000}"), ""),
        ("named", NON_ROOT.into(), ERROR),
        ("both", NON_ROOT.into(), ""),
        ("mixed", NON_ROOT.into(), WARNING),
        ("mixed", format!("{NON_ROOT}, {}", on("arm64")), ERROR),
        ("mixed", format!("{NON_ROOT}, {}", on("amd64")), ""),
        ("1.2.0", on("arm64"), ERROR),
        ("1.2.0", on_any_of("arm64, amd64"), ""),
        ("both", on("arm64"), ""),
        ("both", on_any_of("s390x, ppc64le"), ERROR),
    ] {
        let project = project(&format!("{}/team/web:{tag}", registry.host), &spec);
        assert_eq!(verdict(&project.check(&["--images"])), "unchecked");
        assert_eq!(project.run(&[&["fetch"][..], &ALL].concat()).status, 0);
        assert_eq!(verdict(&project.check(&["--images"])), expected, "{tag} {spec}");
    }
    let on_openshift = project(&format!("{}/team/web:1.2.0", registry.host), NON_ROOT);
    assert_eq!(verdict(&on_openshift.check(&[&ALL[..], &["--api-versions=route.openshift.io/v1"]].concat())), WARNING);
}

#[test]
#[ignore = "needs docker-registry"]
fn a_change_is_asked_about_only_what_it_adds() {
    let registry = registry();
    let (server, log) = watched(&registry);
    let [old, absent, present] = ["0.1", "1.3.0", "1.2.0"].map(|tag| format!("{}/team/web:{tag}", server.host()));
    let project = Project::new(&[("web.yaml", &(pod("old", &old, "") + &pod("root", &present, "")))]);
    project.commit();
    let check = |flags: &[&str]| project.check(&[&["--changed-since=HEAD", "--catalog=none"], flags].concat());

    project.write("web.yaml", pod("old", &old, "") + &pod("root", &present, "") + &pod("new", &absent, ""));
    assert_eq!(verdict(&check(&[])), "");
    assert_eq!(verdict(&check(&[LOOPBACK, "--no-images"])), "");
    assert_eq!(verdict(&check(&[LOOPBACK])), ERROR);
    assert_eq!(verdict(&check(&[])), ERROR);
    assert_eq!(*log.lock().unwrap(), ["HEAD /v2/team/web/manifests/1.3.0", "GET /v2/team/web/tags/list"]);
    assert_eq!(verdict(&check(&["--allow-host=127.0.0.2"])), "unchecked");

    project.write("web.yaml", pod("old", &old, "") + &pod("root", &present, NON_ROOT));
    assert!(check(&[LOOPBACK]).faults().contains(&ERROR.into()));
}

#[test]
#[ignore = "needs docker-registry"]
fn five_hundred_images_take_one_request_each() {
    let registry = registry();
    let url = |tag: &str| format!("http://{}/v2/team/web/manifests/{tag}", registry.host);
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let manifest =
        agent.get(url("1.2.0")).header("Accept", MANIFEST).call().unwrap().body_mut().read_to_string().unwrap();
    let (server, log) = watched(&registry);
    let mut pods = String::new();
    for number in 0..500 {
        send("PUT", &url(&number.to_string()), MANIFEST, &manifest);
        let image = format!("{}/team/web:{number}", server.host());
        pods += &(pod(&format!("a{number}"), &image, "") + &pod(&format!("b{number}"), &image, ""));
    }
    assert_eq!(verdict(&Project::new(&[("pods.yaml", &pods)]).check(&ALL)), "");
    let log = log.lock().unwrap();
    assert!(log.len() == 500 && log.iter().all(|line| line.starts_with("HEAD ")), "{}", log.len());
}

fn with_logins(project: &Project, host: &str, login: Value) -> Report {
    std::fs::write(project.outside().join("config.json"), json!({"auths": {host: login}}).to_string()).unwrap();
    let mut check = project.kubevet();
    check.env("HELM_REGISTRY_CONFIG", project.outside().join("none")).env("DOCKER_CONFIG", project.outside());
    let output = check.args(ALL).args(["--format=json"]).output().unwrap();
    Report { status: output.status.code().unwrap(), json: serde_json::from_slice(&output.stdout).unwrap() }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_registry_behind_a_password_is_unchecked_without_it() {
    let registry = Registry::empty("auth: {htpasswd: {realm: test, path: passwords}}", &[("passwords", PASSWORDS)]);
    push(&registry, "1.2.0", &[("amd64", "")]);
    for (tag, login, expected) in [
        ("1.2.0", json!({"auth": LOGIN}), ""),
        ("1.2.1", json!({"username": "user", "password": "hunter2"}), ERROR),
        ("1.2.1", json!({"auth": "dXNlcjpvbGQ="}), "unchecked"),
        ("1.2.1", json!({}), "unchecked"),
    ] {
        let project = project(&format!("{}/team/web:{tag}", registry.host), "");
        assert_eq!(verdict(&with_logins(&project, &registry.host, login.clone())), expected, "{login}");
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn one_token_serves_the_images_of_a_repository() {
    let registry = registry();
    let tokens = Server::answering(|request| {
        let is_for_web = |text: &str| text.contains("scope=repository%3Ateam%2Fweb%3Apull");
        let form = String::from_utf8_lossy(&request.body);
        let is_anonymous = is_for_web(&request.path) && request.header("Authorization").is_empty();
        if is_anonymous || (is_for_web(&form) && form.contains("refresh_token=key")) {
            return reply(200, "", r#"{"access_token": "ticket"}"#);
        }
        reply(401, "", "")
    });
    let challenge = format!("WWW-Authenticate: Bearer realm=\"{}/token\"\r\n", tokens.url);
    let server = registry.behind(move |request, answer| match request.header("Authorization") {
        "Bearer ticket" => answer,
        _ => reply(401, &challenge, ""),
    });
    let image = |tag: &str| format!("{}/team/web:{tag}", server.host());
    let project = Project::new(&[("web.yaml", &(pod("a", &image("1.2.0"), "") + &pod("b", &image("2"), "")))]);
    // A login that has expired is refused, and the public repository is then asked without it.
    for (login, requests) in [(json!({}), 1), (json!({"identitytoken": "key"}), 1), (json!({"auth": LOGIN}), 2)] {
        let before = (tokens.requests(), server.requests());
        assert_eq!(verdict(&with_logins(&project, server.host(), login)), ERROR);
        assert_eq!((tokens.requests() - before.0, server.requests() - before.1), (requests, 4));
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_registry_that_gives_no_answer_is_counted_and_soon_left_alone() {
    let registry = registry();
    let slow = |_: &Request, answer| {
        std::thread::sleep(Duration::from_secs(60));
        answer
    };
    let mischiefs: [(crate::downloads::Mischief, &str, usize); 5] = [
        (slow, "in time", 1),
        (|_, _| reply(429, "Retry-After: 3600\r\n", ""), "429", 40),
        (|_, _| reply(403, "", ""), "403", 100),
        (|_, _| reply(200, "Content-Type: text/html\r\n", "<html>Sign in</html>"), "not JSON", 200),
        (|_, _| reply(404, "", "<html>No registry</html>"), "404", 201),
    ];
    for (mischief, cause, most_requests) in mischiefs {
        let server = registry.behind(mischief);
        let pods: String =
            (0..100).map(|n| pod(&format!("p{n}"), &format!("{}/team/web:{n}", server.host()), "")).collect();
        let project = Project::new(&[("pods.yaml", &pods)]);
        let report =
            project.check(&[&ALL[..], &[if cause == "in time" { "--timeout=2" } else { "--timeout=60" }]].concat());
        assert!(verdict(&report) == "unchecked" && gaps(&report).contains(cause), "{cause}: {}", gaps(&report));
        assert!(server.requests() <= most_requests, "{cause}: {}", server.requests());
        assert!(gaps(&project.check(&["--images"])).contains("the cache has no answer"), "{cause}");
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn images_are_asked_about_side_by_side_and_an_older_answer_is_named() {
    let registry = registry();
    let tags = ["a", "b", "c", "d", "e"];
    tags.iter().for_each(|tag| drop(push(&registry, tag, &[("amd64", "")])));
    let together = Barrier::new(4);
    let server = registry.behind(move |request, answer| {
        if (1..=4).contains(&request.number) {
            together.wait();
        }
        if request.number > 4 { reply(429, "Retry-After: 3600\r\n", "") } else { answer }
    });
    let pods: String = tags.map(|tag| pod(tag, &format!("{}/team/web:{tag}", server.host()), "")).concat();
    let project = Project::new(&[("pods.yaml", &pods)]);
    assert_eq!(verdict(&project.check(&[&ALL[..], &["--jobs=1", "--timeout=30"]].concat())), "");
    assert!(gaps(&project.check(&ALL)).contains("an older answer"));
}
