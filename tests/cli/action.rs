//! The GitHub Action and the scripts that install programs, run as a runner runs them.
#![cfg(unix)]

mod comment;
mod install;
mod runner;

use crate::formats::{AWKWARD, commands, failures};
use crate::remote::{from_repository, publisher};
use crate::servers::Server;
use crate::support::Project;
use runner::Runner;

const SERVICE: &str = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  ports:\n    - port: 80\n";

fn shop() -> Project {
    let project = Project::new(&[
        ("web/base/kustomization.yaml", "resources: [service.yaml]\n"),
        ("web/base/service.yaml", SERVICE),
        ("web/staging/kustomization.yaml", "namespace: staging\nresources: [../base]\n"),
        ("web/production/kustomization.yaml", "namespace: production\nresources: [../base]\n"),
        ("untouched/kustomization.yaml", "namespace: untouched\nresources: [service.yaml]\n"),
        ("untouched/service.yaml", SERVICE),
    ]);
    project.commit();
    project
}

#[test]
fn a_pull_request_fails_on_its_line_and_passes_once_mended() {
    let project = shop();
    project.git(&["checkout", "-q", "-b", "change"]);
    project.write("web/base/service.yaml", SERVICE.replace("80", "80000"));
    project.commit();
    let runner = Runner::new(&project).given("github.event.pull_request.base.sha", "main");
    let runner = runner.given("inputs.changed-only", "true");
    let builds = runner.log_output_of("kustomize");

    let job = runner.play();
    assert_eq!((job.status, &*job.outputs["errors"], &*job.outputs["targets"]), (1, "1", "2"), "{}", job.log);
    let annotations = commands(&job.log);
    assert!(
        matches!(annotations[..], [line] if line.starts_with("::error file=web/base/service.yaml,line=7,")),
        "{}",
        job.log
    );
    let failed = failures(&job.report("junit"));
    assert!(failed.len() == 2 && failed.iter().all(|body| body.starts_with("web/base/service.yaml:7:")), "{failed:?}");
    assert!(job.summary.contains("web/base/service.yaml:7") && job.report("sarif").contains("web/base/service.yaml"));

    project.write("web/base/service.yaml", SERVICE.replace("80", "8000"));
    project.commit();
    let job = runner.play();
    assert_eq!((job.status, &*job.outputs["errors"], commands(&job.log).len()), (0, "0", 0), "{}", job.log);
    let builds = std::fs::read_to_string(builds).unwrap();
    assert!(builds.contains("production") && !builds.contains("untouched"), "{builds}");
}

#[test]
fn what_others_have_merged_is_no_part_of_a_pull_request() {
    let project = shop();
    project.git(&["tag", "old-base"]);
    project.git(&["checkout", "-q", "-b", "change"]);
    project.write("web/base/service.yaml", SERVICE.replace("80", "8000"));
    project.commit();
    project.git(&["checkout", "-q", "main"]);
    project.write("untouched/service.yaml", SERVICE.replace("80", "80000"));
    project.commit();
    project.git(&["merge", "-q", "--no-ff", "--no-edit", "change"]);
    let runner = Runner::new(&project).given("github.event_name", "pull_request").given("inputs.changed-only", "true");
    let job = runner.given("github.event.pull_request.base.sha", "old-base").play();
    assert_eq!((job.status, &*job.outputs["targets"]), (0, "2"), "{}", job.log);
    assert!(job.outputs["diff"].ends_with("kubevet.diff"));
}

#[test]
fn every_action_that_it_uses_is_named_by_its_commit() {
    let used: Vec<_> = include_str!("../../action.yml").lines().filter_map(|line| line.split_once("uses: ")).collect();
    let commit = |(_, action): &(_, &'static str)| action.split([' ', '@']).nth(1).unwrap_or_default();
    assert!(!used.is_empty() && used.iter().all(|line| commit(line).len() == 40), "{used:?}");
}

#[test]
fn it_needs_no_inputs() {
    let project = shop();
    let job = Runner::new(&project).play();
    assert_eq!((job.status, &*job.outputs["targets"], &*job.outputs["objects"]), (0, "3", "3"), "{}", job.log);
    assert!(job.summary.starts_with("## kubevet passed"));
}

#[test]
fn an_event_without_a_base_checks_everything() {
    let project = shop();
    for before in ["", &"0".repeat(40), &"1".repeat(40)] {
        let job =
            Runner::new(&project).given("inputs.changed-only", "true").given("github.event.before", before).play();
        assert_eq!((job.status, &*job.outputs["targets"]), (0, "3"), "{}", job.log);
    }
}

#[test]
fn awkward_paths_and_values_stay_text() {
    let project = Project::new(&[("unasked/service.yaml", SERVICE)]);
    let folder = "-$(touch ran) 'it' ##[error]x *";
    let manifest = SERVICE.replace("name: web", &format!("name: {}", serde_json::json!(AWKWARD)));
    project.write(&format!("deploy/{folder}/a\n::error::b.yaml"), manifest);
    project.write("deploy/second one/service.yaml", SERVICE.replace("name: web", "name: $(NAME)"));
    let job = Runner::new(&project)
        .given("inputs.working-directory", "deploy")
        .given("inputs.paths", &format!("{folder}\r\n\nsecond one\n"))
        .given("inputs.args", "--var 'NAME=web'\n--var \"OTHER=$(touch ran) `touch ran`\"")
        .play();
    assert_eq!((job.status, &*job.outputs["targets"]), (1, "2"), "{}", job.log);
    let annotations = commands(&job.log);
    let start = format!("::error file=deploy/{folder}/a%0A%3A%3Aerror%3A%3Ab.yaml,line=4,");
    assert!(!annotations.is_empty() && annotations.iter().all(|line| line.starts_with(&start)), "{annotations:?}");
    assert!(!project.root().join("deploy/ran").exists());
}

#[test]
fn inputs_reach_kubevet() {
    let project = shop();
    project.write("untouched/service.yaml", SERVICE.replace("80", "80000"));
    project.write("repeated.yaml", format!("{SERVICE}kind: Service\n"));
    project.run(&["--write-baseline", "known findings.json"]);
    for (name, value, paths, status) in [
        ("baseline", "", ".", 1),
        ("baseline", "known findings.json", ".", 0),
        ("fail-on", "", "repeated.yaml", 0),
        ("fail-on", "warning", "repeated.yaml", 1),
        ("kubernetes-version", "1.30", "web", 0),
    ] {
        let job = Runner::new(&project).given("inputs.paths", paths).given(&format!("inputs.{name}"), value).play();
        assert_eq!(job.status, status, "{name}: {value}\n{}", job.log);
    }
    let shard = |shard| Runner::new(&project).given("inputs.shard", shard).play().outputs["targets"].parse::<u32>();
    assert_eq!(shard("1/2").unwrap() + shard("2/2").unwrap(), 4);
}

#[test]
fn it_downloads_when_asked_and_keeps_that_in_its_cache() {
    let publisher = publisher();
    let server = Server::start(publisher.root());
    let project = Project::new(&[("web.yaml", &from_repository(&server.url, "web", "1.0.0"))]);
    let mut runner = Runner::new(&project).given("inputs.args", "--catalog none");
    for (fetch, hosts, status, requests) in [
        ("false", "", 0, 0),
        ("true", "example.invalid", 0, 0),
        ("false", "*.example.invalid,\r\n127.0.0.1\n", 1, 2),
        ("false", "", 1, 2),
    ] {
        runner = runner.given("inputs.fetch", fetch).given("inputs.allowed-hosts", hosts);
        let job = runner.play();
        assert_eq!((job.status, server.requests()), (status, requests), "{hosts}: {}", job.log);
    }
}

#[test]
fn a_run_that_cannot_be_made_fails_with_its_cause() {
    let project = shop();
    for (name, value, cause) in [
        ("paths", "absent", "absent"),
        ("kubernetes-version", "1.2\n::warning::x", "built-in Kubernetes versions"),
        ("changed-only", "yes", "true or false"),
        ("fetch", "yes", "true or false"),
        ("allowed-hosts", "https://example.com", "without a scheme"),
        ("args", "--var 'A=b", "unclosed quote"),
        ("args", "--help", "could not run"),
    ] {
        let job = Runner::new(&project).given(&format!("inputs.{name}"), value).play();
        let annotations = commands(&job.log);
        assert_eq!(job.status, 2, "{}", job.log);
        assert!(
            matches!(annotations[..], [line] if line.starts_with("::error") && line.contains(cause)),
            "{}",
            job.log
        );
        assert!(job.summary.contains("could not run"));
    }
}
