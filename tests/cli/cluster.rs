//! What is known of a cluster decides how sure it is that an object is absent.

use crate::deploy::findings;
use crate::flux::{flux_source, kustomization, release};
use crate::rendering::{CHART, chart, gaps};
use crate::support::Project;

const ERROR: &str = "error deploy/missing name";
const WARNING: &str = "warning deploy/missing name";
const NO_KEY: &str = "error ref/key-or-port key";

const NAMESPACE: &str = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n";

/// It needs the key `token` of the Secret `login`.
const POD: &str = "---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers: [{name: a, image: example.com/a:1, env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: token}}}]}]
";

/// A cluster file of format 1, which every later release must read.
const RECORDED: &str = include_str!("../fixtures/cluster-1.yaml");

const ANY_CRD: &str = "provided: [{kind: CustomResourceDefinition, name: '*'}]\n";

fn found(project: &Project, arguments: &[&str]) -> String {
    findings(&project.check(arguments)).join(", ")
}

fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}, namespace: shop}}, {rest}}}\n")
}

#[test]
fn each_level_makes_an_absence_more_certain() {
    let alone = Project::new(&[("a.yaml", POD)]);
    assert_eq!(found(&alone, &[]), "");
    assert_eq!(found(&alone, &["--cluster", "new"]), format!("error deploy/missing namespace, {ERROR}"));
    let with_namespace = Project::new(&[("a.yaml", &format!("{NAMESPACE}{POD}"))]);
    assert_eq!(found(&with_namespace, &["--cluster", "new"]), ERROR);
    // Where the repository has no Secret at all, they are made by hand.
    assert_eq!(found(&with_namespace, &[]), "");
    with_namespace.write("b.yaml", object("v1", "Secret", "mail", "type: Opaque"));
    assert_eq!(found(&with_namespace, &[]), WARNING);
}

#[test]
fn one_absent_object_is_one_finding() {
    let project = Project::new(&[("a.yaml", &format!("{NAMESPACE}{POD}{}", POD.replace("name: web", "name: api")))]);
    let report = project.check(&["--cluster", "new"]);
    assert_eq!(findings(&report), [ERROR]);
    assert!(report.findings()[0]["help"].to_string().contains("also needed by Pod shop/api"));
}

#[test]
fn what_is_provided_is_there() {
    for (entry, expected) in [
        ("{kind: Secret, name: 'log*'}", ""),
        ("{kind: Secret, name: login, namespace: other}", ERROR),
        ("{kind: Secret, name: login, keys: [token]}", ""),
        ("{kind: Secret, name: login, keys: [password]}", NO_KEY),
    ] {
        let settings = format!("cluster: new\nprovided: [{{kind: Namespace, name: shop}}, {entry}]");
        assert_eq!(found(&Project::new(&[("a.yaml", POD), ("kubevet.yaml", &settings)]), &[]), expected, "{entry}");
    }
}

#[test]
fn controllers_make_secrets_with_the_keys_that_are_stated() {
    let external =
        |spec: &str| object("external-secrets.io/v1", "ExternalSecret", "login", &format!("spec: {{{spec}}}"));
    let copied = "---\n{apiVersion: v1, kind: Secret, stringData: {token: a}, metadata: {name: login, namespace: default, \
        annotations: {reflector.v1.k8s.emberstack.com/reflection-auto-enabled: 'true'}}}";
    let producers = "producers: [{kind: Vault, makes: Secret, name: spec.into, keys: ['spec.fields[].as']}]";
    let vault =
        |key: &str| object("example.com/v1", "Vault", "a", &format!("spec: {{into: login, fields: [{{as: {key}}}]}}"));
    let role = object(
        "rbac.authorization.k8s.io/v1",
        "Role",
        "a",
        "rules: [{apiGroups: [''], resources: [secrets], verbs: [create]}]",
    ) + &object("rbac.authorization.k8s.io/v1", "RoleBinding", "a", "roleRef: {kind: Role, name: a}");
    for (other, expected) in [
        (external("data: [{secretKey: token}]"), ""),
        (external("data: [{secretKey: password}]"), NO_KEY),
        (external("data: [{secretKey: password}], dataFrom: [{extract: {key: a}}]"), ""),
        (external("data: [{secretKey: password}], target: {creationPolicy: Merge}"), ""),
        (external("target: {name: other}"), ERROR),
        (object("bitnami.com/v1alpha1", "SealedSecret", "login", "spec: {encryptedData: {password: a}}"), NO_KEY),
        (object("cert-manager.io/v1", "Certificate", "a", "spec: {secretName: login, commonName: a}"), NO_KEY),
        (object("v1", "Secret", "login", "data: {token: 'ENC[a]'}, sops: {mac: a}"), ""),
        (copied.into(), ""),
        (vault("token"), ""),
        (vault("password"), NO_KEY),
        // An unknown operator, and a program with the right to, may make it.
        (object("example.com/v1", "Database", "db", "spec: {}"), WARNING),
        (object("example.com/v1", "Database", "db", "spec: {writeTo: login}"), ""),
        (role, WARNING),
    ] {
        let files =
            [("a.yaml", &*format!("{NAMESPACE}{POD}{other}")), ("kubevet.yaml", &format!("{ANY_CRD}{producers}"))];
        assert_eq!(found(&Project::new(&files), &["--cluster", "new"]), expected, "{other}");
    }
}

#[test]
fn what_an_unrendered_release_may_bring_is_counted() {
    let remote =
        "  targetNamespace: shop\n  chart: {spec: {chart: db, sourceRef: {kind: HelmRepository, name: charts}}}";
    let source = flux_source("HelmRepository", "url: 'https://charts.example.com'");
    let apps = format!("{NAMESPACE}{POD}---\n{}{source}", release(remote));
    let project = Project::new(&[
        ("clusters/prod/apps.yaml", &kustomization("apps", "./apps", "  targetNamespace: shop")),
        ("apps/a.yaml", &apps),
    ]);
    let report = project.check(&["--cluster", "new"]);
    assert!(report.faults().is_empty() && gaps(&report).contains("a Secret that is needed"), "{report:?}");
}

#[test]
fn another_target_supplies_an_object_unless_it_is_an_alternative() {
    let secret = object("v1", "Secret", "login", "stringData: {token: a}");
    let project = Project::new(&[("web/a.yaml", POD), ("base/a.yaml", &format!("{NAMESPACE}{secret}"))]);
    assert_eq!(found(&project, &["--cluster", "new"]), "");
    assert_eq!(found(&project, &["--cluster", "new", "--shard", "2/2"]), "");
    project.write("base/b.yaml", POD);
    assert_eq!(found(&project, &["--cluster", "new"]), format!("error deploy/missing namespace, {ERROR}"));
}

#[test]
fn a_guessed_release_name_makes_no_error() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }}-login}, stringData: {token: a}}";
    let pod = POD.replace(", namespace: shop", "").replace("name: login", "name: shop-login");
    let project = Project::new(&[("Chart.yaml", CHART), ("templates/a.yaml", &pod), ("templates/b.yaml", secret)]);
    for (name, expected) in
        [(&[][..], WARNING), (&["--release-name", "shop"], ""), (&["--release-name", "other"], ERROR)]
    {
        assert_eq!(found(&project, &[&["--cluster", "new"], name].concat()), expected, "{name:?}");
    }
}

#[test]
fn a_chart_that_stands_in_for_a_dependency_makes_no_error() {
    let secret = object("v1", "Secret", "login", "stringData: {password: a}");
    for (wanted, expected) in [("1.0.0", NO_KEY), ("2.0.0", "warning ref/key-or-port key")] {
        let web = chart("web", "1.0.0", &format!("{{name: db, version: {wanted}, repository: 'https://example.com'}}"));
        let files = [
            ("web/Chart.yaml", &*web),
            ("web/templates/a.yaml", POD),
            ("db/Chart.yaml", &chart("db", "1.0.0", "")),
            ("db/templates/a.yaml", &secret),
        ];
        assert_eq!(found(&Project::new(&files), &["web"]), expected, "{wanted}");
    }
}

#[test]
fn a_cluster_file_says_what_is_there() {
    let scaled = "spec: {minReplicas: 0, maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, \
        metrics: [{type: External, external: {metric: {name: a}, target: {type: Value, value: 1}}}]}";
    for (manifest, expected) in [
        (POD.to_owned(), ""),
        (POD.replace("token", "password"), NO_KEY),
        (POD.replace("login", "other"), ERROR),
        (POD.replace("secretKeyRef", "configMapKeyRef"), ""),
        (POD.replace("  containers", "  hostPID: true\n  containers"), "error policy/pod-security hostPID"),
        (POD.replace("name: a,", "name: a, resources: {requests: {cpu: 3}},"), "error deploy/quota resources"),
        (object("example.com/v1", "Pool", "a", "size: a"), "error schema/type size"),
        (object("example.com/v1", "Lake", "a", "size: 1"), "error deploy/missing kind"),
        (object("policy/v1", "PodDisruptionBudget", "a", "spec: {}"), "error deploy/missing apiVersion"),
        (object("autoscaling/v2", "HorizontalPodAutoscaler", "a", scaled), ""),
    ] {
        // As Windows saves it, and beside the manifests, where it is no target.
        let project = Project::new(&[
            ("a.yaml", &manifest),
            ("cluster.yaml", &format!("\u{feff}{}", RECORDED.replace('\n', "\r\n"))),
        ]);
        let report = project.check(&["--cluster", "cluster.yaml"]);
        assert_eq!((findings(&report).join(", "), report.targets().len()), (expected.into(), 1), "{manifest}");
    }
}

#[test]
fn a_damaged_cluster_file_is_refused() {
    let cut = &RECORDED[..RECORDED.find("unknown:").unwrap()];
    for (text, complaint) in [
        (cut, "not a cluster file"),
        (POD, "not a cluster file"),
        ("version: 2", "newer kubevet"),
        ("a: [", "cluster.yaml:"),
    ] {
        let output =
            Project::new(&[("a.yaml", POD), ("cluster.yaml", text)]).run(&["a.yaml", "--cluster", "cluster.yaml"]);
        assert!(output.status == 2 && output.stderr.contains(complaint), "{output:?}");
    }
}

#[test]
fn each_cluster_of_a_fleet_has_its_own_file_and_version() {
    let version = "{apiVersion: v1, kind: ConfigMap, metadata: {name: minor-{{ .Capabilities.KubeVersion.Minor }}}}";
    let apps = release("  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}") + POD;
    let settings = "
provided: [{kind: Namespace, name: '*'}]
clusters:
  - {name: clusters/old, cluster: old.yaml}
  - {name: '*/new', cluster: new, kubernetesVersion: '1.35'}
";
    let project = Project::new(&[
        ("chart/Chart.yaml", CHART),
        ("chart/templates/a.yaml", version),
        ("old.yaml", RECORDED),
        ("kubevet.yaml", settings),
    ]);
    for cluster in ["old", "new"] {
        project.write(&format!("clusters/{cluster}/apps.yaml"), &apps);
    }
    assert_eq!(project.check(&[]).places(), ["clusters/new/apps.yaml:13"]);
    let rendered = project.run(&["render"]).stdout;
    assert!(rendered.contains("minor-33") && rendered.contains("minor-35"), "{rendered}");
    project.write("kubevet.yaml", settings.replace("clusters/old", "clusters/odl"));
    assert!(project.run(&[]).stderr.contains("no cluster or target is named `clusters/odl`"));
}

#[cfg(unix)]
#[test]
fn pull_records_keys_but_no_value_and_says_what_it_may_not_list() {
    use std::os::unix::fs::PermissionsExt;
    let kubectl = r#"#!/bin/sh
case $3 in
  /version) echo '{"gitVersion": "v1.33.2-eks-1"}' ;;
  /apis) echo '{"groups": [{"versions": [{"groupVersion": "apps/v1"}]}]}' ;;
  /api/v1/secrets*continue=2) echo '{"items": [{"metadata": {"name": "login", "namespace": "shop"}, "data": {"token": "aHVudGVyMg=="}}]}' ;;
  /api/v1/secrets*) echo '{"metadata": {"continue": "2"}, "items": [{"metadata": {"name": "z", "annotations": {"a": "hunter2"}}}]}' ;;
  /api/v1/namespaces* | /metrics) echo 'Error from server (Forbidden): no' >&2; exit 1 ;;
  *) echo '{"items": []}' ;;
esac
"#;
    let project = Project::new(&[("a.yaml", POD), ("../bin/kubectl", kubectl)]);
    let program = project.outside().join("bin/kubectl");
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    project
        .kubevet()
        .env("PATH", program.parent().unwrap())
        .args(["cluster", "pull", "cluster.yaml"])
        .assert()
        .success();
    let recorded = project.read("cluster.yaml");
    assert!(!recorded.contains("hunter2") && !recorded.contains("aHVudGVy"), "{recorded}");
    assert!(
        recorded.contains("\"1.33\"") && recorded.ends_with("unknown: [\"featureGates\",\"Namespace\"]\n"),
        "{recorded}"
    );
    assert_eq!(found(&project, &["--cluster", "cluster.yaml"]), "");
}

#[cfg(unix)]
#[test]
fn pull_keeps_the_path_of_a_server_behind_a_proxy() {
    let project = Project::new(&[]);
    let kubectl = r#"case "$1 $3 $4" in
  config*) printf https://proxy.example.com/k8s/c-1/ ;;
  'get /k8s/c-1/'*' --server=https://proxy.example.com') echo '{"gitVersion": "v1.31.0", "items": []}' ;;
  *) exit 1 ;;
esac"#;
    crate::containment::install(&project, "kubectl", kubectl);
    assert_eq!(crate::containment::run_with(&project, &["cluster", "pull", "cluster.yaml"]).status, 0);
    assert!(project.read("cluster.yaml").contains("1.31"));
}

#[test]
fn an_external_secret_has_the_keys_that_its_template_leaves() {
    let data = "data: [{secretKey: token, remoteRef: {key: a}}]";
    for (spec, expected) in [
        (format!("{data}, target: {{template: {{data: {{url: a}}}}}}"), NO_KEY),
        (format!("{data}, target: {{template: {{mergePolicy: Merge, data: {{url: a}}}}}}"), ""),
        (format!("{data}, target: {{template: {{type: Opaque}}}}"), ""),
        ("dataFrom: [{extract: {key: a}}], target: {template: {data: {url: a}}}".into(), NO_KEY),
        (format!("{}, target: {{creationPolicy: CreateOrMerge}}", data.replace("token", "other")), ""),
    ] {
        let secret = object("external-secrets.io/v1", "ExternalSecret", "login", &format!("spec: {{{spec}}}"));
        assert_eq!(found(&Project::new(&[("a.yaml", &(secret + POD))]), &[]), expected, "{spec}");
    }
}
