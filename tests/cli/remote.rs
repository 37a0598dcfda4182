//! What `kubevet fetch` takes from a chart repository and from git, and how it serves later runs.

use assert_cmd::Command;

use crate::argo::application;
use crate::flux::{BROKEN, DEPLOYMENT, assert_unchecked, flux_source, kustomization, release, write_chart};
use crate::servers::{self, Server};
use crate::support::{LOOPBACK, Output, Project};

pub const DEFINITION: &str = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
    metadata: {name: tills.example.com}\nspec:\n  group: example.com\n  scope: Namespaced\n  \
    names: {kind: Till, plural: tills}\n  versions:\n    - {name: v1, served: true, storage: true, \
    schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}\n";

pub fn helm(project: &Project, arguments: &[&str]) -> String {
    let output = Output::from(Command::new("helm").current_dir(project.root()).args(arguments).output().unwrap());
    assert_eq!(output.status, 0, "{output:?}");
    output.stdout + &output.stderr
}

/// A chart repository's folder with `web` 1.0.0, which has a CRD.
pub fn publisher() -> Project {
    let publisher = Project::new(&[("web/crds/till.yaml", DEFINITION)]);
    write_chart(&publisher, "web");
    publish(&publisher);
    publisher
}

pub fn publish(publisher: &Project) {
    helm(publisher, &["package", "web"]);
    helm(publisher, &["repo", "index", "."]);
}

/// A release whose values are wrong for `web`, on line 6.
pub fn from_repository(url: &str, chart: &str, version: &str) -> String {
    let chart = format!("chart: '{chart}', version: '{version}', sourceRef: {{kind: HelmRepository, name: charts}}");
    let kind = if url.starts_with("oci:") { "oci" } else { "default" };
    release(&format!("  chart: {{spec: {{{chart}}}}}\n  values: {{replicas: many}}"))
        + &flux_source("HelmRepository", &format!("url: '{url}', type: {kind}"))
}

pub fn fetch(project: &Project, flags: &[&str]) -> Output {
    project.run(&[&["fetch", LOOPBACK, "--catalog=none"], flags].concat())
}

/// `manifest` is a release of `web` whose values are wrong.
#[track_caller]
pub fn assert_whole_after_fetch(manifest: &str, requests: impl Fn() -> usize) {
    let till = "apiVersion: example.com/v1\nkind: Till\nmetadata: {name: front}\nsize: big\n";
    let project = Project::new(&[("clusters/prod/web.yaml", manifest), ("tills/front.yaml", till)]);
    let before = requests();
    assert_unchecked(&project.check(&[]), "kubevet fetch");
    assert_eq!(requests(), before);

    let fetched = fetch(&project, &[]);
    assert!(fetched.stdout.ends_with("1 fetched, 0 in the cache already, 0 failed\n"), "{manifest} {fetched:?}");
    let before = requests();
    let faults = project.check(&["--no-cache"]).faults();
    assert_eq!(faults, ["error schema/type spec.replicas", "error schema/type size"], "{manifest}");
    assert_eq!(fetch(&project, &[]).stdout, "0 fetched, 1 in the cache already, 0 failed\n");
    assert_eq!(requests(), before);
}

#[test]
fn a_fetched_chart_serves_later_runs_offline() {
    let publisher = publisher();
    let server = Server::start(publisher.root());
    let argo =
        format!("repoURL: '{}', chart: web, targetRevision: 1.0.0, helm: {{values: 'replicas: many'}}", server.url);
    for manifest in [from_repository(&server.url, "web", "1.x"), application("web", &format!("  source: {{{argo}}}"))] {
        assert_whole_after_fetch(&manifest, || server.requests());
    }
}

#[test]
fn only_a_version_that_the_index_lacks_is_an_error() {
    let publisher = publisher();
    let url = Server::start(publisher.root()).url;
    let check = |manifest: String| Project::new(&[("web.yaml", &manifest)]).check(&[LOOPBACK, "--catalog=none"]);
    assert_eq!(check(from_repository(&url, "web", "9.9.9")).faults(), ["error render/source spec.chart.spec.chart"]);
    assert_unchecked(&check(from_repository(&format!("{url}/none"), "web", "1.0.0")), "answered 404");
}

#[test]
fn a_version_that_has_moved_is_fetched_again_on_request() {
    let publisher = publisher();
    let url = Server::start(publisher.root()).url;
    let project = Project::new(&[("web.yaml", &from_repository(&url, "web", "1.0.0"))]);
    fetch(&project, &[]);
    publisher.write("web/templates/web.yaml", DEPLOYMENT);
    publish(&publisher);
    for (flags, status) in [(&[][..], 1), (&["--refresh"], 0)] {
        assert_eq!((fetch(&project, flags).status, project.check(&[]).status), (0, status), "{flags:?}");
    }
    publisher.write("index.yaml", "<html>");
    let failed = fetch(&project, &["--refresh"]);
    assert!(failed.status == 1 && failed.stdout.contains("the older copy is kept"), "{failed:?}");
    assert_eq!(project.check(&[]).json["coverage"]["releases"]["checked"], 1);
}

#[test]
fn a_mapping_stands_in_for_a_remote_chart() {
    let manifests = from_repository("https://charts.example.com", "web", "1.0.0");
    let (release, applied_by_hand) = manifests.split_once("---\n").unwrap();
    let project = Project::new(&[
        ("clusters/prod/web.yaml", release),
        ("bootstrap/charts.yaml", applied_by_hand),
        ("kubevet.yaml", "sources:\n  - {url: https://charts.example.com, path: charts}\n"),
    ]);
    write_chart(&project, "charts/web");
    assert_eq!(project.check(&[]).places(), ["clusters/prod/web.yaml:6"]);
}

/// A repository that deploys `path` of another with Flux.
pub fn from_git(server: &Server, reference: &str, path: &str) -> Project {
    let source = flux_source("GitRepository", &format!("url: '{}/team/app.git', ref: {{{reference}}}", server.url));
    let deployer = kustomization("app", path, "").replace("name: flux-system}", "name: charts}");
    fleet(&(deployer + &source))
}

pub fn fleet(manifest: &str) -> Project {
    let project = Project::new(&[("clusters/prod/app.yaml", manifest)]);
    project.git(&["remote", "add", "origin", "https://example.com/team/fleet"]);
    project
}

/// Its tag `v1.0.0` has a broken object in `app`, which `main` has mended.
pub fn upstream() -> Project {
    let upstream = Project::new(&[("app/a.yaml", BROKEN)]);
    upstream.commit();
    upstream.git(&["tag", "v1.0.0"]);
    upstream.write("app/a.yaml", DEPLOYMENT);
    upstream.commit();
    upstream
}

pub fn serve_git(upstream: &Project) -> Server {
    let root = upstream.root();
    Server::answering(move |request| servers::git(&root, request))
}

#[test]
fn another_git_repository_is_followed_at_its_revision() {
    let upstream = upstream();
    let server = serve_git(&upstream);
    let commit = format!("commit: '{}'", upstream.read(".git/refs/tags/v1.0.0").trim());
    let argo = |revision: &str| {
        let source = format!("repoURL: '{}/team/app.git', path: app, targetRevision: {revision}", server.url);
        fleet(&application("app", &format!("  source: {{{source}}}")))
    };
    for (project, expected) in [
        (from_git(&server, "tag: v1.0.0", "./app"), "error api/name metadata.name"),
        (from_git(&server, "semver: 1.x", "./app"), "error api/name metadata.name"),
        (from_git(&server, &commit, "./app"), "error api/name metadata.name"),
        (from_git(&server, "branch: main", "./app"), ""),
        (from_git(&server, "tag: v1.0.0", "./ap"), "error render/source spec.path"),
        (argo("v1.0.0"), "error api/name metadata.name"),
        (argo("HEAD"), ""),
    ] {
        let manifest = project.read("clusters/prod/app.yaml");
        assert_unchecked(&project.check(&[]), "kubevet fetch");
        assert_eq!(fetch(&project, &[]).status, 0, "{manifest}");
        let (before, report) = (server.requests(), project.check(&[]));
        assert_eq!(
            (&*report.faults().join(", "), &report.json["summary"]["unchecked"]),
            (expected, &0.into()),
            "{manifest}"
        );
        assert_eq!(server.requests(), before);
    }
}

#[test]
fn a_branch_is_fetched_anew_and_a_tag_only_on_request() {
    let upstream = upstream();
    let server = serve_git(&upstream);
    let [tag, branch] = ["tag: v1.0.0", "branch: main"].map(|reference| from_git(&server, reference, "./app"));
    let status = |project: &Project, flags: &[&str]| (fetch(project, flags).status, project.check(&[]).status);
    assert_eq!([status(&tag, &[]), status(&branch, &[])], [(0, 1), (0, 0)]);
    upstream.git(&["tag", "-f", "v1.0.0"]);
    upstream.write("app/a.yaml", BROKEN);
    upstream.commit();
    assert_eq!([status(&tag, &[]), status(&branch, &[]), status(&tag, &["--refresh"])], [(0, 1), (0, 1), (0, 0)]);
}

#[cfg(unix)]
#[test]
fn a_fetched_repository_cannot_lead_out_of_itself() {
    let upstream = Project::new(&[("up/kustomization.yaml", "resources: [../../../../outside.yaml]")]);
    let outside = upstream.outside().join("outside.yaml");
    std::fs::write(&outside, BROKEN).unwrap();
    upstream.write("linked/kustomization.yaml", "resources: [a.yaml]");
    std::os::unix::fs::symlink(&outside, upstream.root().join("linked/a.yaml")).unwrap();
    upstream.commit();
    let server = serve_git(&upstream);
    for path in ["./up", "./linked", "../"] {
        let project = from_git(&server, "branch: main", path);
        std::fs::write(project.outside().join("outside.yaml"), BROKEN).unwrap();
        let report = project.check(&[LOOPBACK, "--catalog=none"]);
        assert!(report.status == 1 && report.faults()[0].starts_with("error render/"), "{path} {:?}", report.faults());
        assert!(!report.json.to_string().contains("Not_A_Name"), "{path}");
    }
}
