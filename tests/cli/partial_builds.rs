//! What is still checked where a chart is not downloaded, or a kustomization is not deployed.

use crate::argo::{fleet, source};
use crate::support::{Project, config_map, text};
use crate::wiring::{deployment, object};

#[test]
fn a_flux_release_that_is_not_fetched_hides_only_its_own_namespace() {
    let missing = |namespace: &str| {
        let chart = "chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts}}}";
        let apps = object("v1", "Namespace", "shop", "")
            + &object(
                "source.toolkit.fluxcd.io/v1",
                "HelmRepository",
                "charts, namespace: flux-system",
                "url: 'https://example.com'",
            )
            + &object(
                "helm.toolkit.fluxcd.io/v2",
                "HelmRelease",
                "web, namespace: flux-system",
                &format!("interval: 1h, targetNamespace: {namespace}, {chart}"),
            )
            + &deployment("api, namespace: shop", "", "envFrom: [{configMapRef: {name: settings}}]");
        let spec = "interval: 1h, prune: true, path: apps, sourceRef: {kind: GitRepository, name: flux-system}";
        let entry = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps, namespace: flux-system", spec);
        let report = Project::new(&[("clusters/prod/apps.yaml", &entry), ("apps/all.yaml", &apps)]).check(&[]);
        report.faults().iter().any(|fault| fault.starts_with("warning deploy/missing"))
    };
    assert!(missing("default") && !missing("shop"));
}

#[test]
fn the_rest_of_a_kustomization_is_checked_without_its_remote_chart() {
    const KUSTOMIZATION: &str = "resources: [own.yaml]\nhelmCharts: [{name: web, repo: 'https://example.com', version: 1.0.0}]\n\
        images: [{name: of-the-chart, newTag: '2'}]\npatches: [{target: {kind: Deployment}, patch: '- {op: remove, path: /a}'}]";
    for project in [Project::new(&[]), fleet(&source("path: own"))] {
        project.write("own/kustomization.yaml", KUSTOMIZATION);
        project.write("own/own.yaml", config_map("  a: b"));
        let report = project.check(&["own"]);
        assert!(report.findings().is_empty() && report.targets()[0].contains("partial"), "{report:#?}");
        project.write("own/own.yaml", config_map("  a: 1"));
        assert!(project.check(&[]).faults().contains(&"error schema/type data[a]".into()));
    }
}

#[test]
fn a_chart_that_is_left_out_may_bring_objects_to_the_namespace_of_its_kustomization() {
    let project = fleet(&source("path: own"));
    let own =
        object("v1", "Namespace", "tools", "") + &deployment("api", "", "envFrom: [{configMapRef: {name: settings}}]");
    project.write("own/own.yaml", own);
    let lacks = |charts: &str| {
        project.write("own/kustomization.yaml", format!("namespace: tools\nresources: [own.yaml]\n{charts}"));
        project.check(&[]).faults().iter().any(|fault| fault.contains("deploy/missing"))
    };
    assert!(lacks("") && !lacks("helmCharts: [{name: web, repo: 'https://example.com', version: 1.0.0}]"));
}

#[test]
fn a_change_beside_a_remote_chart_is_judged_as_far_as_the_files_show() {
    const CHART: &str = "name: web, repo: 'https://example.com', version: 1.0.0, valuesFile: values.yaml";
    let project = fleet(&source("path: own"));
    let write = |chart: &str, rest: &str| {
        project.write(
            "own/kustomization.yaml",
            format!("resources: [own.yaml]\nhelmCharts: [{{{CHART}{chart}}}]\n{rest}"),
        );
    };
    let rules = || {
        let report = project.check(&["--changed-since", "HEAD", "--only-new"]);
        Vec::from_iter(report.findings().iter().map(|finding| text(&finding["rule"]).to_owned())).join(" ")
    };
    write("", "");
    project.write("own/values.yaml", "size: 1");
    project.write("own/own.yaml", object("v1", "Namespace", "shop", "") + "---\n" + &config_map("  a: b"));
    project.commit();

    write(", targetNamespace: shop", "");
    assert!(rules().contains("render/failed"), "{}", rules());
    write("", "patches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: of-the-chart}}'}]");
    assert_eq!(rules(), "update/unchecked");
    write("", "");
    project.write("own/own.yaml", project.read("own/own.yaml").replace("a: b", "a: c"));
    assert_eq!(rules(), "");
    project.write("own/values.yaml", "size: 2");
    assert_eq!(rules(), "update/unchecked");
}

#[test]
fn a_path_that_is_one_folder_off_is_reported_even_where_nothing_deploys_it() {
    let project = fleet(&source("path: own"));
    for folder in ["own", "spare/base"] {
        project.write(&format!("{folder}/kustomization.yaml"), "resources: [own.yaml]");
        project.write(&format!("{folder}/own.yaml"), config_map("  a: b"));
    }
    let helps = |entry: &str| {
        project.write("spare/overlays/test/kustomization.yaml", format!("resources: [{entry}]"));
        let report = project.check(&[]);
        let missing = report.findings().iter().filter(|finding| finding["rule"] == "render/missing-file");
        Vec::from_iter(missing.map(|finding| format!("{} {}", text(&finding["severity"]), text(&finding["help"]))))
            .concat()
    };
    assert!(helps("../base").starts_with("warning did you mean `../../base`"), "{}", helps("../base"));
    assert_eq!(helps("generated.yaml"), "");
}

#[test]
fn an_object_of_helm_charts_without_a_namespace_is_only_a_warning() {
    const ACCOUNT: &str = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: web}\n";
    let project = fleet(&source("path: own").replace(", namespace: shop", ""));
    project.write("own/charts/web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    project.write("own/charts/web/values.yaml", "size: 1");
    project.write("own/charts/web/templates/account.yaml", ACCOUNT);
    project.write("own/account.yaml", ACCOUNT);
    for (kustomization, severity) in [("helmCharts: [{name: web}]", "warning"), ("resources: [account.yaml]", "error")]
    {
        project.write("own/kustomization.yaml", kustomization);
        let faults = project.check(&[]).faults();
        assert!(faults.contains(&format!("{severity} deploy/namespace metadata.namespace")), "{faults:?}");
    }
}
