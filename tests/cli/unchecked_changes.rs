//! What a change touches and kubevet could not check is always said.

use crate::pruning::{after, committed, flux, kustomization};
use crate::servers::{Server, reply};
use crate::support::{LOOPBACK, Project, config_map, pod, text};

const UNCHECKED: [&str; 1] = ["warning update/unchecked"];

fn release(url: &str, more: &str) -> String {
    format!(
        "apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {{name: charts, namespace: shop}}
spec: {{interval: 1m, url: '{url}'}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: web, namespace: shop}}
spec:
  interval: 1m
  chart: {{spec: {{chart: web, version: 1.0.0, sourceRef: {{kind: HelmRepository, name: charts}}}}}}
  {more}
"
    )
}

fn review(project: &Project) -> String {
    project.run(&["--changed-since=HEAD", "--format=markdown"]).stdout
}

#[test]
fn an_edit_to_a_release_that_is_not_rendered_is_a_warning_at_its_line() {
    let url = "https://charts.example.com";
    let project = flux("prune: true, targetNamespace: shop", &release(url, "values: {replicas: 1}"));
    let report = after(&project, "shop/all.yaml", &release(url, "values: {replicas: 2}"));
    assert_eq!(report.faults(), ["warning update/unchecked spec.values.replicas"]);
    assert_eq!(report.places(), ["shop/all.yaml:12"]);
    assert!(review(&project).contains("1 part of the change not checked"), "{}", review(&project));

    // An edit beside the release does not touch it.
    let beside = format!("{}---\n{}", release(url, "values: {replicas: 1}"), config_map("  a: b"));
    assert_eq!(after(&project, "shop/all.yaml", &beside).faults(), [""; 0]);
}

#[test]
fn so_is_an_edit_to_the_values_that_it_takes_from_elsewhere() {
    let with_values = |replicas: u8| {
        let release = release("https://charts.example.com", "valuesFrom: [{kind: ConfigMap, name: settings}]");
        format!("{release}---\n{}", config_map(&format!("  values.yaml: 'replicas: {replicas}'")))
    };
    let project = flux("prune: true, targetNamespace: shop", &with_values(1));
    assert_eq!(after(&project, "shop/all.yaml", &with_values(2)).faults(), UNCHECKED);

    let application = "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web, namespace: argocd}
spec:
  project: default
  destination: {server: 'https://kubernetes.default.svc', namespace: shop}
  sources:
    - {repoURL: 'https://charts.example.com', chart: web, targetRevision: 1.0.0, helm: {valueFiles: [$own/values/web.yaml]}}
    - {repoURL: 'https://example.com/fleet.git', ref: own}
";
    let project = committed(&[("apps/web.yaml", application), ("values/web.yaml", "replicas: 1\n")]);
    let report = after(&project, "values/web.yaml", "replicas: 2\n");
    assert_eq!((report.faults(), report.places()), (vec![UNCHECKED[0].into()], vec!["values/web.yaml:1".into()]));
}

#[test]
fn an_absent_base_is_said_only_where_the_edit_may_be_in_it() {
    let list = "resources: [all.yaml, 'https://example.com/base.yaml']\n";
    let project = flux("prune: true, targetNamespace: shop", &config_map("  a: b"));
    project.write("shop/kustomization.yaml", list);
    project.commit();
    assert_eq!(after(&project, "shop/all.yaml", &config_map("  a: c")).faults(), [""; 0]);
    assert!(!review(&project).contains("not checked"), "{}", review(&project));
    project.commit();
    let report = after(&project, "shop/kustomization.yaml", &format!("{list}images: [{{name: base, newTag: v2}}]"));
    assert_eq!(report.faults(), UNCHECKED);
}

#[test]
fn a_download_that_fails_is_an_error_unless_its_host_is_left_out() {
    let server = Server::answering(|_| reply(403, "", ""));
    let project = flux("prune: true", &release(&server.url, "values: {replicas: 1}"));
    let check = |host| project.check(&["--changed-since=HEAD", "--only-new", "--catalog=none", host]);
    project.write("README.md", "edited");
    assert_eq!(check(LOOPBACK).status, 0);
    project.write("shop/all.yaml", release(&server.url, "values: {replicas: 2}"));
    assert_eq!(check(LOOPBACK).faults(), ["error update/unchecked spec.values.replicas"]);
    assert_eq!(check("--allow-host=example.invalid").faults(), ["warning update/unchecked spec.values.replicas"]);
}

#[test]
fn a_policy_of_another_target_that_is_not_evaluated_is_said() {
    let policy = "apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata: {name: no-root}
spec: {module: 'registry://example.com/no-root:1'}
";
    let project = flux("prune: true", &pod(""));
    project.write("cluster/policies.yaml", kustomization("policies", "policies", "prune: true"));
    project.write("policies/no-root.yaml", policy);
    project.commit();
    let report = after(&project, "shop/all.yaml", &pod("").replace("web:1.0", "web:1.1"));
    assert!(text(&report.json["unchecked"][0]["reason"]).contains("Kubewarden"), "{report:?}");
    assert!(review(&project).contains("Kubewarden was not evaluated"), "{}", review(&project));
}

#[test]
fn a_policy_that_could_not_judge_an_object_is_said_if_either_is_edited() {
    let policy = "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: by-user}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  validations: [{expression: request.userInfo.username != 'guest'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: by-user}
spec: {policyName: by-user, validationActions: [Deny]}
";
    let project = flux("prune: true", &pod(""));
    project.write("cluster/policies.yaml", kustomization("policies", "policies", "prune: true"));
    project.write("policies/by-user.yaml", policy);
    project.write("policies/settings.yaml", config_map("  a: b"));
    project.commit();
    for (file, from, to, is_said) in [
        ("shop/all.yaml", "web:1.0", "web:1.1", true),
        ("policies/by-user.yaml", "guest", "nobody", true),
        ("policies/settings.yaml", "a: b", "a: c", false),
    ] {
        project.git(&["checkout", "-q", "."]);
        project.write(file, project.read(file).replace(from, to));
        assert_eq!(review(&project).contains("by-user was not evaluated"), is_said, "{}", review(&project));
    }
}

#[test]
fn a_need_of_a_kind_that_the_cluster_file_does_not_know_is_counted() {
    let cluster = "version: 1
kubernetesVersion: '1.34'
apis: [v1]
featureGates: {}
items: [{apiVersion: v1, kind: Namespace, metadata: {name: default}}]
unknown: [Secret]
";
    let project = committed(&[(".cluster.yaml", cluster), ("kubevet.yaml", "cluster: .cluster.yaml")]);
    let report = after(&project, "pod.yaml", &pod("      envFrom: [{secretRef: {name: login}}]"));
    assert_eq!(report.targets(), ["pod.yaml partial"]);
    assert!(review(&project).contains("lists that kind as unknown"), "{}", review(&project));
}

#[test]
fn what_an_annotation_silences_is_counted_once() {
    let silenced =
        pod("      stdn: true").replace("name: web\nspec", "name: web\n  annotations: {kubevet/ignore: schema}\nspec");
    let project = Project::new(&[
        ("base/pod.yaml", &silenced),
        ("base/kustomization.yaml", "resources: [pod.yaml]"),
        ("east/kustomization.yaml", "resources: [../base]"),
        ("west/kustomization.yaml", "resources: [../base]"),
    ]);
    let report = project.check(&[]);
    assert_eq!((report.status, report.json["summary"]["ignored"].as_u64()), (0, Some(1)));
}
