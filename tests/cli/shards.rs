//! What each shard of a fleet renders, and that together they find what a whole run finds.

use std::collections::BTreeSet;

use crate::changes::occurrences;
use crate::support::Project;

const CLUSTERS: [&str; 2] = ["prod", "test"];

fn flux_kustomization(name: &str, path: &str) -> String {
    format!(
        "---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: {name}, namespace: flux-system}}
spec: {{interval: 1m, prune: true, path: ./{path}, sourceRef: {{kind: GitRepository, name: flux-system}}}}
"
    )
}

/// It has a label that the server refuses, so each copy has a finding.
fn release(name: &str, chart: &str, source: &str) -> String {
    format!(
        "---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: {name}, namespace: flux-system, labels: {{a: -b}}}}
spec: {{interval: 1m, chart: {{spec: {{chart: {chart}, sourceRef: {{{source}}}}}}}}}
"
    )
}

/// Each cluster has a remote chart, and a Kustomization that deploys another. No cluster deploys `apps/retired`.
fn fleet() -> Project {
    let project = Project::new(&[]);
    let remote = release("shop", "shop", "kind: HelmRepository, name: charts");
    for cluster in CLUSTERS {
        let deployers = ["apps", "tenants"].map(|part| flux_kustomization(part, &format!("{part}/{cluster}")));
        project.write(&format!("clusters/{cluster}/all.yaml"), deployers.concat());
        project.write(&format!("tenants/{cluster}/team.yaml"), flux_kustomization("team", &format!("team/{cluster}")));
        project.write(&format!("team/{cluster}/a.yaml"), "{apiVersion: v1, kind: Namespace, metadata: {name: Team}}");
    }
    for folder in ["apps/prod", "apps/test", "apps/retired"] {
        project.write(&format!("{folder}/kustomization.yaml"), "resources: [shop.yaml]");
        project.write(&format!("{folder}/shop.yaml"), &remote);
    }
    project
}

fn assert_shards_add_up(project: &Project, count: usize) {
    let whole = project.check(&[]);
    let shards: Vec<_> = (1..=count).map(|number| project.check(&["--shard", &format!("{number}/{count}")])).collect();
    let mut together: Vec<_> = shards.iter().flat_map(occurrences).collect();
    together.sort();
    assert!(!together.is_empty());
    assert_eq!(together, Vec::from_iter(occurrences(&whole)));
    let mut targets: Vec<_> = shards.iter().flat_map(|shard| shard.targets()).collect();
    let mut all = whole.targets();
    targets.sort();
    all.sort();
    assert_eq!(targets, all);
    let unchecked = |report: &crate::support::Report| report.json["summary"]["unchecked"].as_u64().unwrap();
    assert_eq!(shards.iter().map(unchecked).sum::<u64>(), unchecked(&whole));
}

/// Puts a script before kustomize that notes each build in a file, and gives the PATH with it.
#[cfg(unix)]
fn with_counted_builds(folder: &std::path::Path) -> String {
    use std::os::unix::fs::PermissionsExt;

    let (path, script) = (std::env::var("PATH").unwrap(), folder.join("kustomize"));
    let log = folder.join("builds");
    let text = format!("#!/bin/sh\n[ \"$1\" != build ] || echo >> {log:?}\nPATH={path:?} exec kustomize \"$@\"\n");
    std::fs::write(&script, text).unwrap();
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).unwrap();
    format!("{}:{path}", folder.display())
}

/// How often these runs start `kustomize build`, side by side and from one empty cache.
#[cfg(unix)]
fn builds(project: &Project, runs: &[&[&str]]) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let path = with_counted_builds(folder.path());
    std::thread::scope(|threads| {
        for arguments in runs {
            let mut command = project.kubevet();
            command
                .env("PATH", &path)
                .env("KUBEVET_CACHE_DIR", folder.path().join("cache"))
                .arg("check")
                .args(*arguments);
            threads.spawn(move || assert_ne!(command.output().unwrap().status.code(), Some(2)));
        }
    });
    std::fs::read_to_string(folder.path().join("builds")).unwrap().lines().count()
}

#[test]
fn the_shards_of_a_fleet_add_up() {
    let project = fleet();
    for count in [2, 3, 5] {
        assert_shards_add_up(&project, count);
    }
}

#[test]
fn a_chart_that_only_another_shards_cluster_deploys_is_not_checked_by_itself() {
    let project = fleet();
    for cluster in CLUSTERS {
        let chart = format!("charts/{cluster}");
        project.write(&format!("{chart}/Chart.yaml"), "{apiVersion: v2, name: shop, version: 1.0.0}");
        project.write(&format!("{chart}/templates/a.yaml"), "{apiVersion: v1, kind: Namespace, metadata: {name: A}}");
        let local = release("shop", &chart, "kind: GitRepository, name: flux-system");
        project.write(&format!("apps/{cluster}/shop.yaml"), local);
    }
    let findings = occurrences(&project.check(&[]));
    let of_charts: BTreeSet<_> = findings.iter().filter(|it| it.contains("templates/a.yaml")).collect();
    assert_eq!(of_charts.len(), 2, "{findings:#?}");
    assert_shards_add_up(&project, 2);
}

#[test]
fn one_shard_reports_a_flaw_of_a_chart_that_several_deploy() {
    let project = fleet();
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    project.write("chart/values.yaml", "pullPolicy: Always");
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '{{ .Values.pullpolicy }}'}}";
    project.write("chart/templates/a.yaml", template);
    for cluster in CLUSTERS {
        let local = release("shop", "chart", "kind: GitRepository, name: flux-system");
        project.write(&format!("apps/{cluster}/shop.yaml"), local);
    }
    assert!(occurrences(&project.check(&[])).iter().any(|finding| finding.contains("render/dead-value")));
    assert_shards_add_up(&project, 2);
}

#[cfg(unix)]
#[test]
fn a_shard_does_not_build_the_releases_of_other_clusters_and_a_shared_cache_builds_each_once() {
    let project = fleet();
    for cluster in CLUSTERS {
        for number in 0..6 {
            let folder = format!("more/{cluster}/{number}");
            let name = format!("app{number}");
            project.write(&format!("clusters/{cluster}/{number}.yaml"), flux_kustomization(&name, &folder));
            project.write(&format!("{folder}/a.yaml"), release(&name, "shop", "kind: HelmRepository, name: charts"));
        }
    }
    let whole = builds(&project, &[&[]]);
    for shard in ["1/2", "2/2"] {
        assert!(builds(&project, &[&["--shard", shard]]) + 7 <= whole, "{shard}");
    }
    // With more shards than clusters, two share each cluster.
    let shards = ["1/6", "2/6", "3/6", "4/6", "5/6", "6/6"].map(|shard| ["--shard", shard]);
    assert_eq!(builds(&project, &shards.each_ref().map(|it| &it[..])), whole);
}
