//! A certain deletion of data is an error, until a person accepts it.

use crate::pruning::{CLAIM, NAMESPACE, after, committed, flux};
use crate::support::{CHART, Project, config_map, text};

const ERROR: &[&str] = &["error update/removal"];
const WARNING: &[&str] = &["warning update/removal"];
const NONE: &[&str] = &[];

const PRUNING: &str = "syncPolicy: {automated: {prune: true}}";
const FINALIZER: &str = "finalizers: [resources-finalizer.argocd.argoproj.io]";

fn other() -> String {
    config_map("  a: b")
}

fn application(name: &str, metadata: &str, policy: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {name}, namespace: argocd, {metadata}}}
spec:
  project: default
  destination: {{server: 'https://kubernetes.default.svc', namespace: shop}}
  source: {{repoURL: 'https://example.com/fleet.git', path: {name}}}
  {policy}
"
    )
}

/// The Application `apps` deploys itself and the Application `shop`, which has this object and a ConfigMap.
fn argo(policy: &str, object: &str) -> Project {
    let (root, shop) = (application("apps", "", PRUNING), application("shop", FINALIZER, policy));
    committed(&[
        ("apps/root.yaml", &root),
        ("apps/shop.yaml", &shop),
        ("shop/a.yaml", object),
        ("shop/b.yaml", &other()),
    ])
}

fn set(metadata: &str, policy: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: all, namespace: argocd}}
spec:
  {policy}
  generators: [{{git: {{repoURL: 'https://example.com/fleet.git', revision: HEAD, directories: [{{path: apps/*}}]}}}}]
  template:
    metadata: {{name: '{{{{path.basename}}}}', {metadata}}}
    spec:
      project: default
      destination: {{server: 'https://kubernetes.default.svc', namespace: shop}}
      source: {{repoURL: 'https://example.com/fleet.git', path: '{{{{path}}}}'}}
"
    )
}

#[test]
fn a_flag_or_a_trailer_accepts_that_one_deletion() {
    let project = flux("prune: true", &format!("{CLAIM}---\n{}", CLAIM.replace("name: data", "name: logs")));
    project.git(&["tag", "start"]);
    let report = after(&project, "shop/all.yaml", "");
    assert_eq!(
        (report.status, report.faults()),
        (1, [ERROR, ERROR].concat().iter().map(|it| it.to_string()).collect())
    );
    let trailer = text(&report.findings()[0]["help"]).lines().last().unwrap();
    assert_eq!(trailer, "Kubevet-Accept: PersistentVolumeClaim/shop/data");

    let left = |flags: &[&str]| project.check(&[&["--changed-since=start"], flags].concat()).findings().len();
    for (object, findings) in [
        ("PersistentVolumeClaim/shop/data", 1),
        ("persistentvolumeclaim shop/data", 1),
        ("PersistentVolumeClaim/other/data", 2),
        ("PersistentVolumeClaim/shop/*", 2),
        ("data", 2),
    ] {
        assert_eq!(left(&["--accept", object]), findings, "{object}");
    }
    project.git(&["commit", "-qam", &format!("Drop the claims\n\n{trailer}")]);
    project.commit();
    assert_eq!(left(&[]), 1);
    let all = ["--accept=PersistentVolumeClaim/shop/logs"];
    assert_eq!(project.check(&["--changed-since=start", all[0]]).json["summary"]["accepted"], 2);
    assert_eq!([project.run(&["diff", "start"]).status, project.run(&["diff", "start", all[0]]).status], [1, 0]);

    // The trailer of an earlier change accepts nothing in this one.
    project.write("shop/all.yaml", CLAIM);
    project.commit();
    assert_eq!(after(&project, "shop/all.yaml", "").faults(), ERROR);
}

#[test]
fn an_ignore_can_name_the_deleted_object() {
    let project = flux("prune: true, targetNamespace: shop", &CLAIM.replace(", namespace: shop", ""));
    for (name, faults) in [("data", NONE), ("logs", ERROR)] {
        let ignore =
            format!("ignore: [{{rule: update/removal, object: {{namespace: shop, name: {name}}}, reason: meant}}]");
        project.write("kubevet.yaml", ignore);
        let mut found = after(&project, "shop/all.yaml", &other()).faults();
        found.retain(|fault| !fault.contains("unused-ignore"));
        assert_eq!(found, faults, "{name}");
    }
}

#[test]
fn it_is_an_error_only_where_data_is_certainly_lost() {
    let class = |policy| {
        format!(
            "---\n{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: disk}}, provisioner: a, reclaimPolicy: {policy}}}\n"
        )
    };
    let claim_with = |field: &str| CLAIM.replace("spec: {", &format!("spec: {{{field}, "));
    let kept = CLAIM.replace("shop}", "shop, annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}}");
    let database = |api, kind| {
        format!("{{apiVersion: {api}/v1, kind: {kind}, metadata: {{name: db, namespace: shop}}, spec: {{}}}}\n")
    };
    for (removed, stays, faults) in [
        (claim_with("storageClassName: disk"), class("Delete"), ERROR),
        (claim_with("storageClassName: disk"), class("Retain"), WARNING),
        (claim_with("volumeName: made-by-hand"), class("Delete"), WARNING),
        (NAMESPACE.into(), class("Delete"), WARNING),
        (format!("{NAMESPACE}---\n{kept}"), class("Delete"), ERROR),
        (database("postgresql.cnpg.io", "Cluster"), class("Delete"), ERROR),
        (database("kafka.strimzi.io", "Kafka"), class("Delete"), WARNING),
    ] {
        assert_eq!(
            after(&flux("prune: true", &(removed.clone() + &stays)), "shop/all.yaml", &stays).faults(),
            faults,
            "{removed}"
        );
    }
    let project = flux("prune: true, suspend: true, targetNamespace: shop", CLAIM);
    assert_eq!(after(&project, "shop/all.yaml", &other()).faults(), WARNING);
}

#[test]
fn argo_cd_prunes_as_its_options_say() {
    let with_option = |option| format!("syncPolicy: {{automated: {{prune: true}}, syncOptions: [{option}]}}");
    let annotated =
        |option| CLAIM.replace("shop}", &format!("shop, annotations: {{argocd.argoproj.io/sync-options: {option}}}}}"));
    for (policy, object, if_removed, if_application_is_removed) in [
        (PRUNING.into(), CLAIM.into(), ERROR, ERROR),
        (PRUNING.replace("{prune", "{enabled: false, prune"), CLAIM.into(), WARNING, ERROR),
        (with_option("Prune=false"), CLAIM.into(), NONE, ERROR),
        (with_option("Prune=false"), annotated("Prune=true"), ERROR, ERROR),
        (with_option("Delete=false"), CLAIM.into(), ERROR, NONE),
        (with_option("Delete=confirm"), annotated("Prune=confirm"), WARNING, WARNING),
        (PRUNING.into(), crate::changes::widget_definition(1), WARNING, NONE),
    ] {
        let project = argo(&policy, &object);
        assert_eq!(after(&project, "shop/a.yaml", "").faults(), if_removed, "{policy} {object}");
        project.git(&["checkout", "-q", "."]);
        assert_eq!(after(&project, "apps/shop.yaml", "").faults(), if_application_is_removed, "{policy} {object}");
    }
    // Argo CD starts no sync that would leave an Application empty.
    let project = argo(PRUNING, CLAIM);
    project.write("shop/b.yaml", "");
    assert_eq!(after(&project, "shop/a.yaml", "").faults(), WARNING);
}

#[test]
fn a_renamed_folder_deletes_the_application_that_was_generated_for_it() {
    for (metadata, policy, faults) in [
        ("", "", ERROR),
        ("finalizers: [example.com/other]", "", NONE),
        ("", "syncPolicy: {preserveResourcesOnDeletion: true}", NONE),
        (FINALIZER, "syncPolicy: {preserveResourcesOnDeletion: true}", ERROR),
        ("", "syncPolicy: {applicationsSync: create-update}", NONE),
    ] {
        let project = committed(&[("root/set.yaml", &set(metadata, policy)), ("apps/queue/claim.yaml", CLAIM)]);
        project.git(&["mv", "apps/queue", "apps/broker"]);
        assert_eq!(project.check(&["--changed-since=HEAD"]).faults(), faults, "{metadata} {policy}");
    }
}

#[test]
fn what_only_the_settings_drop_is_not_deleted() {
    let project =
        committed(&[("root/set.yaml", &set("", "")), ("apps/queue/claim.yaml", CLAIM), ("old/claim.yaml", CLAIM)]);
    assert_eq!(after(&project, "kubevet.yaml", "exclude: [apps/queue, old]").faults(), NONE);
    assert_eq!(after(&flux("prune: true", CLAIM), "kubevet.yaml", "exclude: [shop]").faults(), NONE);
}

#[test]
fn an_application_that_is_applied_by_hand_may_be_deleted_by_hand() {
    let files = [("argo/shop.yaml", &*application("shop", FINALIZER, "")), ("shop/claim.yaml", CLAIM)];
    assert_eq!(after(&committed(&files), "argo/shop.yaml", "").faults(), WARNING);
    let project = committed(&files);
    project.git(&["mv", "argo", "argocd"]);
    assert_eq!(project.check(&["--changed-since=HEAD"]).faults(), NONE);
}

#[test]
fn flux_reinstalls_a_release_whose_chart_gets_another_name() {
    for (strategy, faults) in [("Reinstall", ERROR), ("InPlaceUpdate", NONE)] {
        let release = format!(
            "apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: web, namespace: shop}}
spec:
  interval: 1m
  upgrade: {{chartNameChangeStrategy: {strategy}}}
  chart: {{spec: {{chart: ./web, sourceRef: {{kind: GitRepository, name: flux-system, namespace: flux-system}}}}}}
"
        );
        let project = flux("prune: true", &release);
        project.write("web/Chart.yaml", CHART);
        project.write("web/templates/claim.yaml", CLAIM);
        project.commit();
        assert_eq!(after(&project, "web/Chart.yaml", &CHART.replace("web", "store")).faults(), faults, "{strategy}");
    }
}

#[test]
fn a_release_that_a_pipeline_upgrades_loses_what_its_chart_drops() {
    for (command, faults) in
        [("helm upgrade --install web web", ERROR), ("helm template web web | kubectl apply -f -", WARNING)]
    {
        let script = format!("#!/bin/sh\n{command}\n");
        let templates = [("web/templates/claim.yaml", CLAIM), ("web/templates/other.yaml", &*other())];
        let project = committed(&[&[("deploy.sh", &*script), ("web/Chart.yaml", CHART)], &templates[..]].concat());
        assert_eq!(after(&project, "web/templates/claim.yaml", "").faults(), faults, "{command}");
    }
}

#[test]
fn what_stays_without_an_owner_is_said() {
    let project = flux("prune: false", CLAIM);
    let report = after(&project, "shop/all.yaml", &other());
    assert_eq!(report.json["change"]["leftBehind"][0]["objects"][0], "PersistentVolumeClaim shop/data");
    for format in ["text", "markdown"] {
        let shown = project.run(&["--changed-since=HEAD", "--format", format]).stdout;
        assert!(shown.contains("in the cluster without an owner"), "{shown}");
    }
}
