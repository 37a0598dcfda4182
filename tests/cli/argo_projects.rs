//! An Application is held to its AppProject.

use crate::argo::{fleet, source};

const OPEN: &str = "sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}]";

fn faults(project: &str, spec: &str, flags: &[&str]) -> String {
    let head = "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: shops, namespace: argocd}";
    let application = source("path: apps/plain").replace("project: default", &format!("project: {project}"));
    let repository = fleet(&format!("{head}\nspec: {{{spec}}}\n---\n{application}"));
    repository.write("apps/plain/shop.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n");
    let report = repository.check(flags);
    let faults = report.faults().into_iter().filter(|fault| !fault.contains("deploy/missing"));
    faults.collect::<Vec<_>>().join(", ")
}

#[test]
fn a_project_forbids_a_source_a_destination_or_a_kind() {
    let all = &format!("{OPEN}, clusterResourceWhitelist: [{{group: '*', kind: '*'}}]");
    for (spec, expected) in [
        (all.clone(), ""),
        (all.replace("['*']", "['https://example.com/team/*']"), ""),
        (all.replace("['*']", "['https://example.com/other/*']"), "error policy/project spec.source.repoURL"),
        (all.replace("namespace: '*'", "namespace: 'team-*'"), "error policy/project spec.destination.namespace"),
        (all.replace("server: '*'", "server: 'https://example.com'"), "error policy/project spec.destination.server"),
        (all.replace("server: '*'", "name: in-cluster"), ""),
        (OPEN.into(), "error policy/project kind"),
        (
            format!("{all}, namespaceResourceBlacklist: [{{group: apps, kind: Deployment}}]"),
            "error policy/project kind",
        ),
    ] {
        assert_eq!(faults("shops", &spec, &[]), expected, "{spec}");
    }
}

#[test]
fn a_project_that_nothing_deploys() {
    assert_eq!(faults("default", OPEN, &[]), "");
    assert_eq!(faults("shosp", OPEN, &[]), "warning ref/controller spec.project");
    assert_eq!(faults("shosp", OPEN, &["--cluster=new"]), "error ref/controller spec.project");
}
