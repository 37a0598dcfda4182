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

#[test]
fn a_project_must_allow_the_namespace_that_is_created() {
    const REFUSED: &str = "error policy/project spec.syncPolicy.syncOptions[0]";
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n";
    let provided = "provided: [{kind: Namespace, name: shop}]";
    let settings = "configs: {cm: {globalProjects: '- projectName: all'}}";
    for (allowed, policy, (file, content), expected) in [
        ("", "", ("a.txt", ""), REFUSED),
        ("{group: '', kind: Namespace}", "", ("a.txt", ""), ""),
        ("", "", ("kubevet.yaml", provided), ""),
        ("", "managedNamespaceMetadata: {labels: {a: b}}", ("kubevet.yaml", provided), REFUSED),
        ("", "", ("apps/plain/shop.yaml", namespace), "error policy/project kind"),
        ("", "", ("bootstrap/argo-values.yaml", settings), ""),
    ] {
        let application =
            source(&format!("path: apps/plain\n  syncPolicy: {{syncOptions: [CreateNamespace=true], {policy}}}"));
        let repository = fleet(&application.replace("project: default", "project: shops"));
        let head = "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: shops, labels: {team: a}}";
        repository
            .write("projects/shops.yaml", format!("{head}\nspec: {{{OPEN}, clusterResourceWhitelist: [{allowed}]}}"));
        repository.write(file, content);
        assert_eq!(repository.check(&[]).faults().join(", "), expected, "{allowed} {policy} {file}");
    }
}

#[test]
fn the_secret_of_a_repository_adds_it_to_a_project() {
    let with_secret = |url: &str| {
        let spec = "sourceRepos: [], destinations: [{server: '*', namespace: '*'}], \
            clusterResourceWhitelist: [{group: '*', kind: '*'}]";
        let secret = "apiVersion: v1\nkind: Secret\n\
            metadata: {name: fleet, namespace: argocd, labels: {argocd.argoproj.io/secret-type: repository}}";
        faults("shops", &format!("{spec}}}\n---\n{secret}\nstringData: {{project: shops, url: '{url}'"), &[])
    };
    assert_eq!(with_secret("https://example.com/team/fleet.git"), "");
    assert_eq!(with_secret("https://example.com/team/other"), "warning policy/project spec.source.repoURL");
}

#[test]
fn a_namespace_that_a_script_installs_need_not_be_created() {
    let head = "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: shops, namespace: argocd}";
    let spec = "project: shops\n  syncPolicy: {syncOptions: [CreateNamespace=true]}";
    let application = source("path: apps/plain").replace("project: default", spec);
    let repository = fleet(&format!("{head}\nspec: {{{OPEN}}}\n---\n{application}"));
    repository.write("install.sh", "kubectl apply -f setup/namespace.yaml\n");
    for (name, status) in [("shop", 0), ("other", 1)] {
        repository
            .write("setup/namespace.yaml", format!("apiVersion: v1\nkind: Namespace\nmetadata: {{name: {name}}}\n"));
        assert_eq!(repository.check(&[]).status, status, "{name}");
    }
}
