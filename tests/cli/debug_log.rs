//! `KUBEVET_LOG` says why planning decided as it did.

use crate::flux::{kustomization, write_chart};
use crate::rendering::account;
use crate::support::{Output, Project};

#[test]
fn the_log_tells_of_targets_and_programs_but_not_of_values() {
    let project = Project::new(&[
        ("clusters/prod/apps.yaml", &kustomization("apps", "./apps", "")),
        ("apps/kustomization.yaml", "resources: [a.yaml]"),
        ("apps/a.yaml", &account("a")),
    ]);
    write_chart(&project, "web");
    let arguments = ["--set", "password=hunter2"];
    let Output { stderr: log, .. } =
        project.kubevet().env("KUBEVET_LOG", "debug").args(arguments).output().unwrap().into();
    for expected in ["web: found: ", "apps: followed: ", "apps: passed over, since", "helm template", "kustomize build"]
    {
        assert!(log.contains(expected), "no `{expected}` in:\n{log}");
    }
    assert!(!log.contains("hunter2"), "{log}");
    assert_eq!(project.run(&arguments).stderr, "");
}
