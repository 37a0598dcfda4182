//! Servers that are slow, cut their answers off, redirect or refuse.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use crate::flux::assert_unchecked;
use crate::remote::{fetch, from_git, from_repository, publisher, upstream};
use crate::servers::{self, Request, Server, reply};
use crate::support::Project;

/// What a server does to its right answer.
pub type Mischief = fn(&Request, Vec<u8>) -> Vec<u8>;

fn cut_off(mut answer: Vec<u8>) -> Vec<u8> {
    answer.truncate(answer.len() - 20);
    answer
}

fn slowly(_: &Request, answer: Vec<u8>) -> Vec<u8> {
    std::thread::sleep(Duration::from_secs(60));
    answer
}

/// Each with the cause that a failure names, or with nothing if another try succeeds.
pub const MISCHIEFS: [(Mischief, &str); 5] = [
    (|request, answer| if request.number == 0 { reply(429, "Retry-After: 1\r\n", "") } else { answer }, ""),
    (|request, answer| if request.number == 1 { cut_off(answer) } else { answer }, ""),
    (|_, _| reply(429, "Retry-After: 0\r\n", ""), "429"),
    (|_, answer| cut_off(answer), "failed"),
    (slowly, "did not"),
];

/// A failure names its cause, is tried a few times only, and leaves nothing behind that a check would take as whole.
#[track_caller]
pub fn assert_survives(project: &Project, server: &Server, cause: &str) {
    let output = fetch(project, if cause == "did not" { &["--timeout=2"] } else { &[] });
    if cause.is_empty() {
        assert_eq!((output.status, project.check(&[]).status), (0, 1), "{output:?}");
        return;
    }
    assert!(output.status == 1 && output.stdout.lines().next().unwrap().contains(cause), "{cause}: {output:?}");
    assert!(server.requests() <= 3, "{cause}: {} requests", server.requests());
    assert_unchecked(&project.check(&[]), "not in the cache");
}

fn serve(root: &Project, answer: fn(&Path, &Request) -> Vec<u8>, mischief: Mischief) -> Server {
    let root = root.root();
    Server::answering(move |request| mischief(request, answer(&root, request)))
}

fn from_charts(server: &Server) -> Project {
    Project::new(&[("web.yaml", &from_repository(&server.url, "web", "1.0.0"))])
}

#[test]
fn a_chart_repository_that_misbehaves() {
    let publisher = publisher();
    let more: [(Mischief, &str); 3] = [
        (|_, _| reply(429, "Retry-After: 3600\r\n", ""), "429"),
        (|_, _| b"HTTP/1.1 200 -\r\nContent-Length: 999999999\r\n\r\n".into(), "limit of 128 MiB"),
        (|request, answer| if request.number == 0 { answer } else { reply(200, "", "another") }, "cannot be unpacked"),
    ];
    for (mischief, cause) in MISCHIEFS.into_iter().chain(more) {
        let server = serve(&publisher, servers::file, mischief);
        assert_survives(&from_charts(&server), &server, cause);
    }
}

#[test]
fn a_git_server_that_misbehaves() {
    let upstream = upstream();
    for (mischief, cause) in MISCHIEFS {
        let server = serve(&upstream, servers::git, mischief);
        assert_survives(&from_git(&server, "tag: v1.0.0", "./app"), &server, cause);
    }
}

pub fn redirecting_to(url: &str) -> Server {
    let url = url.to_owned();
    Server::answering(move |request| reply(302, &format!("Location: {url}{}\r\n", request.path), ""))
}

#[test]
fn a_host_that_is_not_allowed_is_never_asked() {
    let (publisher, upstream) = (publisher(), upstream());
    let (charts, git) = (Server::start(publisher.root()), serve(&upstream, servers::git, |_, answer| answer));
    let (to_charts, to_git) = (redirecting_to(&charts.url), redirecting_to(&git.url));
    let hosts = format!("--allow-host={},{}", to_charts.host(), to_git.host());
    for (project, reason) in [
        (from_charts(&charts), "not allowed"),
        (from_charts(&to_charts), "not allowed"),
        (from_git(&git, "tag: v1.0.0", "./app"), "not allowed"),
        (from_git(&to_git, "tag: v1.0.0", "./app"), "not allowed"),
    ] {
        assert_unchecked(&project.check(&[&hosts, "--catalog=none"]), reason);
    }
    let skipped = from_charts(&charts).run(&["fetch", &hosts, "--catalog=none"]);
    assert!(skipped.status == 0 && skipped.stdout.contains("--allow-host lacks 127.0.0.1"), "{skipped:?}");
    assert_eq!((charts.requests(), git.requests()), (0, 0));
    assert_survives(&from_charts(&to_charts), &to_charts, "");
}

#[test]
fn the_settings_cannot_allow_a_host() {
    let project = Project::new(&[("kubevet.yaml", "allowHosts: [127.0.0.1]\n")]);
    let output = project.run(&[]);
    assert!(output.status == 2 && output.stderr.contains("allowHosts"), "{output:?}");
}

#[test]
fn downloads_run_side_by_side() {
    let publisher = publisher();
    // Each server answers only once the other has been asked.
    let ((first_asked, first_is_asked), (second_asked, second_is_asked)) = (mpsc::channel(), mpsc::channel());
    let project = Project::new(&[]);
    for (name, asked, other) in [("a", first_asked, second_is_asked), ("b", second_asked, first_is_asked)] {
        let (root, other) = (publisher.root(), std::sync::Mutex::new(other));
        let server = Server::answering(move |request| {
            asked.send(()).ok();
            let has_met = request.number > 0 || other.lock().unwrap().recv_timeout(Duration::from_secs(20)).is_ok();
            if has_met { servers::file(&root, request) } else { reply(404, "", "") }
        });
        let manifests = from_repository(&server.url, "web", "1.0.0").replace("flux-system", name);
        project.write(&format!("clusters/prod/{name}.yaml"), manifests);
    }
    assert!(fetch(&project, &[]).stdout.ends_with("2 fetched, 0 in the cache already, 0 failed\n"));
}
