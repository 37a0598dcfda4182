//! What is needed before it is applied, under Helm, Argo CD, Flux and kubectl.

use crate::deploy::findings;
use crate::flux::kustomization;
use crate::rendering::CHART;
use crate::support::{Project, text};

const ERROR: &str = "error deploy/order";
const WARNING: &str = "warning deploy/order";

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com, annotations: {ANNOTATIONS}}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Pool, plural: pools}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";

const POOL: &str = "{apiVersion: example.com/v1, kind: Pool, metadata: {name: a, annotations: {ANNOTATIONS}}}";

const SECRET: &str = "{apiVersion: v1, kind: Secret, metadata: {name: login, annotations: {ANNOTATIONS}}}";

const JOB: &str = "
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {ANNOTATIONS}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: a, image: example.com/a:1, envFrom: [{secretRef: {name: login}}]}]
";

fn with(object: &str, annotations: &str) -> String {
    object.replace("ANNOTATIONS", annotations)
}

/// The severity and rule of the one finding, if there is one.
fn outcome(project: &Project, arguments: &[&str]) -> String {
    let found = findings(&project.check(arguments));
    found.iter().map(|finding| finding.rsplit_once(' ').unwrap().0).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_hook_of_helm_gets_only_what_comes_before_it() {
    let before = "helm.sh/hook: pre-install";
    for (job, secret, expected) in [
        (before, "", ERROR),
        ("helm.sh/hook: post-install", "", ""),
        ("helm.sh/hook: pre-upgrade", "", ""),
        ("helm.sh/hook: test", "", ""),
        // At one weight the names decide, and `login` comes before `migrate`.
        (before, before, ""),
        (before, "helm.sh/hook: pre-install, helm.sh/hook-weight: '1'", ERROR),
        (before, "helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded", ""),
        ("", "helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded", ERROR),
        ("", before, ""),
        ("", "helm.sh/hook: post-install", WARNING),
        ("", "helm.sh/hook: pre-upgrade", WARNING),
    ] {
        let files =
            [("Chart.yaml", CHART), ("templates/a.yaml", &with(JOB, job)), ("templates/b.yaml", &with(SECRET, secret))];
        assert_eq!(outcome(&Project::new(&files), &[]), expected, "{job} | {secret}");
    }
}

#[test]
fn helm_knows_only_the_kinds_of_its_crds_folder() {
    let (after, several) = ("helm.sh/hook: post-install", format!("---{}---{}", CRD.replace("ool", "ond"), CRD));
    for (file, definitions, pool, expected) in [
        ("templates/crd.yaml", CRD, "", ERROR),
        ("templates/crd.yaml", CRD, after, ""),
        ("crds/all.yaml", &several, "", ""),
    ] {
        let files = [("Chart.yaml", CHART), (file, &with(definitions, "")), ("templates/pool.yaml", &with(POOL, pool))];
        assert_eq!(outcome(&Project::new(&files), &[]), expected, "{file} {pool}");
    }
}

#[test]
fn argo_cd_waits_for_each_phase_and_wave() {
    let application = "
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: argocd}
spec:
  source: {repoURL: https://example.com/fleet, path: shop}
  destination: {server: https://kubernetes.default.svc, namespace: shop}
  syncPolicy: {syncOptions: [CreateNamespace=true]}
";
    for (job, secret, is_late) in [
        ("argocd.argoproj.io/hook: PreSync", "", true),
        ("helm.sh/hook: pre-upgrade", "", true),
        ("argocd.argoproj.io/hook: PostSync", "argocd.argoproj.io/sync-wave: '9'", false),
        ("", "argocd.argoproj.io/sync-wave: '1'", true),
        ("argocd.argoproj.io/sync-wave: '1'", "argocd.argoproj.io/sync-wave: '1'", false),
    ] {
        let files =
            [("argo/shop.yaml", application), ("shop/a.yaml", &with(JOB, job)), ("shop/b.yaml", &with(SECRET, secret))];
        let project = Project::new(&files);
        assert_eq!(outcome(&project, &[]), if is_late { WARNING } else { "" }, "{job} | {secret}");
        assert_eq!(outcome(&project, &["--cluster", "new"]), if is_late { ERROR } else { "" }, "{job} | {secret}");
    }
}

#[test]
fn flux_is_stuck_only_where_the_provider_waits_for_what_needs_it() {
    let waits = "  dependsOn: [{name: apps}]";
    let in_default = |object: &str| with(object, "").replace("metadata: {name", "metadata: {namespace: default, name");
    for (needer, provider, of_apps, of_base, expected) in [
        (POOL, CRD, "", "", ""),
        (POOL, CRD, "", waits, ERROR),
        (JOB, SECRET, "", waits, ""),
        (JOB, SECRET, "  wait: true", waits, ERROR),
        (JOB, SECRET, "  wait: true\n  dependsOn: [{name: base}]", "", ""),
    ] {
        let cluster = kustomization("apps", "./apps", of_apps) + &kustomization("base", "./base", of_base);
        let files = [
            ("clusters/prod/all.yaml", &*cluster),
            ("apps/a.yaml", &in_default(needer)),
            ("base/a.yaml", &in_default(provider)),
        ];
        assert_eq!(outcome(&Project::new(&files), &["--cluster", "new"]), expected, "{needer} {of_apps} {of_base}");
    }
}

#[test]
fn flux_cannot_apply_a_resource_beside_what_brings_its_crd() {
    let project = Project::new(&[
        ("clusters/prod/apps.yaml", &kustomization("apps", "./apps", "")),
        ("apps/operator.yaml", &kustomization("operator", "./operator", "")),
        ("apps/pool.yaml", &with(POOL, "")),
        ("operator/crd.yaml", &with(CRD, "")),
    ]);
    assert_eq!((outcome(&project, &[]), outcome(&project, &["--cluster", "new"])), (WARNING.into(), ERROR.into()));
}

#[test]
fn kubectl_applies_a_file_from_the_top() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: shop}}";
    for (first, second, expected) in [(namespace, account, ""), (account, namespace, WARNING)] {
        assert_eq!(outcome(&Project::new(&[("a.yaml", &format!("---\n{first}\n---\n{second}"))]), &[]), expected);
    }
}

#[test]
fn a_release_that_is_too_large_names_its_largest_file() {
    let project = Project::new(&[("Chart.yaml", CHART), ("templates/a.yaml", &with(SECRET, ""))]);
    let mut noise = vec![0; 900_000];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    project.write("docs/diagram.png", noise);
    let report = project.check(&[]);
    assert_eq!(report.faults(), ["error deploy/release-size"]);
    assert!(text(&report.findings()[0]["help"]).starts_with("the largest parts are docs/diagram.png"));
    project.write(".helmignore", "docs/");
    assert_eq!(project.check(&[]).status, 0);
}
