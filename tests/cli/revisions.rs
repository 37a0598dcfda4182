//! Each tool reads a revision, a version or a login in its own way, and kubevet fetches what that tool would.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::argo::application;
use crate::flux::{BROKEN, DEPLOYMENT};
use crate::remote::{fetch, fleet, from_git, from_repository, helm, publisher, serve_git, upstream};
use crate::rendering::gaps;
use crate::servers::{self, Server, reply};
use crate::support::{LOOPBACK, Project};

/// What the broken object of the tag `v1.0.0` gives.
const OLD: &str = "api/name";

/// The rules of its findings, and `unchecked` if something is.
fn verdict(project: &Project) -> String {
    let report = project.check(&[LOOPBACK, "--catalog=none"]);
    let mut words: Vec<_> = report.findings().iter().map(|finding| finding["rule"].as_str().unwrap()).collect();
    if words.is_empty() && report.json["summary"]["unchecked"] != 0 {
        words.push("unchecked");
    }
    words.join(" ")
}

fn by_argo(url: &str, fields: &str) -> Project {
    fleet(&application("app", &format!("  source: {{repoURL: '{url}', path: app, {fields}}}")))
}

fn by_kustomize(resource: &str) -> Project {
    Project::new(&[("web/kustomization.yaml", &format!("resources: ['{resource}']"))])
}

fn with_dependency(repository: &str, version: &str) -> Project {
    let dependency = format!("dependencies: [{{name: web, version: {version}, repository: '{repository}'}}]");
    Project::new(&[("shop/Chart.yaml", &format!("apiVersion: v2\nname: shop\nversion: 1.0.0\n{dependency}"))])
}

#[test]
fn a_git_revision_is_read_as_its_owner_reads_it() {
    let upstream = upstream();
    upstream.write("app/kustomization.yaml", "resources: [a.yaml]");
    upstream.commit();
    for command in [["branch", "release-1.x", "main"], ["branch", "1.x", "main"], ["tag", "web/3.1.0", "v1.0.0"]] {
        upstream.git(&command);
    }
    upstream.git(&["branch", "2.x"]);
    let (server, short) = (serve_git(&upstream), upstream.read(".git/refs/tags/v1.0.0")[..8].to_owned());
    let url = format!("{}/team/app.git", server.url);
    let argo = |revision: &str| by_argo(&url, &format!("targetRevision: {revision}"));
    let (flux, base) =
        (|it: &str| from_git(&server, it, "./app"), |it: &str| by_kustomize(&format!("{url}//app?ref={it}")));
    let cases = [
        (argo("release-1.x"), ""),
        (argo("2.x"), ""),
        (argo("1.x"), OLD),
        (argo("'>=4'"), "render/source"),
        (argo("3.*, tagPrefix: web/"), OLD),
        (argo("3.1.0, tagPrefix: web/"), OLD),
        (argo(&format!("'{short}'")), OLD),
        (argo("abcdef12"), "render/source"),
        (base("1.x"), ""),
        (base("v9.9.9"), "render/missing-file"),
        (flux(""), "render/source"),
        (flux("branch: v1.0.0"), "render/source"),
        (flux("tag: main"), "render/source"),
        (flux("semver: 2.x"), "render/source"),
        (flux("name: refs/tags/v1.0.0"), OLD),
        (flux(&format!("commit: {}", "a".repeat(40))), "render/source"),
    ];
    for (number, (project, expected)) in cases.iter().enumerate() {
        assert_eq!(verdict(project), *expected, "case {number}");
    }
}

#[test]
fn a_branch_that_is_named_like_a_version_is_renewed_and_an_older_copy_is_named() {
    let (upstream, is_down) = (upstream(), Arc::new(AtomicBool::new(false)));
    upstream.git(&["checkout", "-q", "-b", "release/1.2.3"]);
    let (root, refuses) = (upstream.root(), is_down.clone());
    let server = Server::answering(move |request| {
        if refuses.load(Ordering::SeqCst) { reply(403, "", "") } else { servers::git(&root, request) }
    });
    let project = by_argo(&format!("{}/team/app.git", server.url), "targetRevision: release/1.2.3");
    for (content, expected) in [(BROKEN, OLD), (DEPLOYMENT, "")] {
        upstream.write("app/a.yaml", content);
        upstream.commit();
        assert_eq!(verdict(&project), expected);
    }
    is_down.store(true, Ordering::SeqCst);
    let report = project.check(&[LOOPBACK, "--catalog=none"]);
    assert!(gaps(&report).contains("an older copy of the repository 127.0.0.1/team/app@release/1.2.3"), "{report:?}");
}

#[test]
fn git_follows_a_redirect_to_an_allowed_host() {
    let upstream = upstream();
    let root = upstream.root();
    let server = Server::answering(move |request| match request.path.strip_prefix("/team/app/") {
        Some(rest) => reply(301, &format!("Location: /team/app.git/{rest}\r\n"), ""),
        None => servers::git(&root, request),
    });
    assert_eq!(verdict(&by_argo(&format!("{}/team/app", server.url), "targetRevision: 1.*")), OLD);
}

#[test]
fn what_a_server_lacks_is_an_error_for_every_kind_of_source() {
    let publisher = publisher();
    let url = Server::start(publisher.root()).url;
    let charts = format!("helmCharts: [{{name: web, repo: '{url}', version: 9.0.0}}]");
    assert_eq!(verdict(&Project::new(&[("web/kustomization.yaml", &charts)])), "render/missing-file");
    assert_eq!(verdict(&with_dependency(&url, "9.0.0")), "render/dependency");

    let project = by_kustomize(&format!("{url}/latest/all.yaml"));
    assert_eq!(verdict(&project), "render/missing-file");
    publisher.write("latest/all.yaml", DEPLOYMENT);
    assert_eq!(verdict(&project), "");
}

#[test]
fn an_answer_that_was_not_asked_for_is_not_kept() {
    let publisher = Project::new(&[]);
    let project = by_kustomize(&format!("{}/v1.0.0/all.yaml", Server::start(publisher.root()).url));
    for (answer, expected) in [
        ("<!DOCTYPE html>\n<html><body>Be so kind as to sign in</body></html>", "unchecked"),
        (r#"{"message": "Requires authentication"}"#, "unchecked"),
        (BROKEN, OLD),
    ] {
        publisher.write("v1.0.0/all.yaml", answer);
        assert_eq!(verdict(&project), expected, "{answer}");
    }
}

#[test]
fn a_chart_repository_may_have_a_query_and_a_stale_digest() {
    let publisher = publisher();
    publisher.write("index.yaml", publisher.read("index.yaml").replace("digest: ", "digest: ab"));
    let root = publisher.root();
    let server = Server::answering(move |request| match request.path.strip_suffix("?key=1") {
        Some(path) => reply(200, "", std::fs::read(root.join(&path[1..])).unwrap()),
        None => reply(403, "", ""),
    });
    let project = Project::new(&[("web.yaml", &from_repository(&format!("{}/?key=1", server.url), "web", "1.0.0"))]);
    assert!(fetch(&project, &[]).stdout.starts_with("fetched chart 127.0.0.1/web@1.0.0\n"));
    assert_eq!(verdict(&project), "schema/type");
}

#[test]
fn a_chart_repository_gets_the_login_that_helm_has_stored_for_it() {
    let publisher = publisher();
    let root = publisher.root();
    let server = Server::answering(move |request| match request.header("Authorization") {
        "Basic dTpw" => servers::file(&root, request),
        _ => reply(401, "", ""),
    });
    let stored = publisher.outside().join("repositories.yaml");
    let flags = [("config", &stored), ("cache", &publisher.outside().join("helm"))]
        .map(|(flag, path)| format!("--repository-{flag}={}", path.display()));
    helm(&publisher, &["repo", "add", "team", &server.url, "--username=u", "--password=p", &flags[0], &flags[1]]);
    let elsewhere = format!("{}/other", server.url);
    for (repository, status) in [(&*server.url, 0), ("@team", 0), ("alias:team", 0), ("@other", 1), (&elsewhere, 1)] {
        let project = with_dependency(repository, "1.0.0");
        let mut check = project.kubevet();
        check.env("HELM_REPOSITORY_CONFIG", &stored).args([LOOPBACK, "--catalog=none", "--fail-on=unchecked"]);
        check.assert().code(status);
    }
}
