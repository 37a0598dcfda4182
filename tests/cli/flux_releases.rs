//! HelmReleases are rendered as Flux's helm-controller renders them.

use crate::flux::{ENCRYPTED, data, names, release, write_chart};
use crate::flux_build::instance;
use crate::remote::DEFINITION;
use crate::support::Project;

fn local_release(chart: &str, fields: &str) -> String {
    let source = "sourceRef: {kind: GitRepository, name: flux-system}";
    release(&format!("  chart: {{spec: {{chart: charts/web, {source}{chart}}}}}\n{fields}"))
}

#[test]
fn a_release_takes_its_values_in_order() {
    let (map, secret) = ("  valuesFrom: [{kind: ConfigMap, name: vars}]", "  valuesFrom: [{kind: Secret, name: vars}]");
    let bad = data("ConfigMap", "{values.yaml: \"replicas: many\", count: \"3\"}");
    let at_path = "  valuesFrom: [{kind: ConfigMap, name: vars, valuesKey: count, targetPath: replicas}]";
    let post = "  postRenderers: [{kustomize: {patches: [{target: {kind: Deployment}, \
        patch: '- {op: add, path: /spec/replicas, value: -1}'}]}}]";
    for (manifest, expected) in [
        (local_release("", "  values: {replicas: many}"), Some("spec.replicas")),
        (local_release("", map) + &bad, Some("spec.replicas")),
        (local_release("", &format!("{map}\n  values: {{replicas: 2}}")) + &bad, None),
        (local_release("", at_path) + &bad, None),
        (local_release("", &format!("{at_path}\n  values: {{replicas: many}}")) + &bad, Some("spec.replicas")),
        (local_release("", map) + &data("ConfigMap", "{}"), Some("render/controller")),
        (
            local_release("", secret) + &data("Secret", "{values.yaml: \"replicas: Hidden_Value\"}"),
            Some("spec.replicas"),
        ),
        (local_release("", secret) + ENCRYPTED, None),
        (local_release(", valuesFiles: [charts/web/big.yaml]", ""), Some("spec.replicas")),
        (local_release(", valuesFiles: [../outside.yaml]", ""), Some("render/source")),
        (local_release("", post), Some("spec.replicas")),
    ] {
        let big = if manifest.contains("big.yaml") { "replicas: many\n" } else { "" };
        let project = Project::new(&[("clusters/prod/web.yaml", &manifest), ("charts/web/big.yaml", big)]);
        write_chart(&project, "charts/web");
        let report = project.check(&[]);
        let faults = report.faults();
        assert_eq!(faults.len(), usize::from(expected.is_some()), "{manifest} {faults:?}");
        assert!(expected.is_none_or(|expected| faults[0].contains(expected)), "{faults:?}");
        assert_eq!(names(&report)[..2], ["clusters/prod/web.yaml", "clusters/prod: HelmRelease flux-system/web"]);
        // A release that cannot be followed leaves its chart to the ordinary search.
        assert_eq!(names(&report).contains(&"charts/web"), expected.is_some_and(|it| it.starts_with("render/")));
        assert!(!report.json.to_string().contains("Hidden_Value"));
    }
}

/// A cluster with a release of a chart that has one more template.
fn with_template(manifests: &str, template: &str) -> Project {
    let project = Project::new(&[("clusters/prod/web.yaml", manifests), ("charts/web/templates/more.yaml", template)]);
    write_chart(&project, "charts/web");
    project
}

#[test]
fn helm_sees_the_crds_of_the_cluster() {
    let template = "{{ if .Capabilities.APIVersions.Has `example.com/v1/Till` }}\n\
        {apiVersion: example.com/v1, kind: Till, metadata: {name: front}, size: big}\n{{ end }}";
    let project = with_template(&local_release("", ""), template);
    assert!(project.check(&[]).faults().is_empty());
    project.write("clusters/prod/crd.yaml", DEFINITION);
    assert_eq!(project.check(&[]).faults(), ["error schema/type size"]);
}

#[test]
fn a_revision_is_part_of_the_charts_version() {
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {version: '{{ .Chart.Version }}'}}}";
    for (strategy, status) in [("ChartVersion", 0), ("Revision", 1)] {
        let manifest = local_release(&format!(", reconcileStrategy: {strategy}"), "");
        assert_eq!(with_template(&manifest, template).check(&[]).status, status, "{strategy}");
    }
}

#[test]
fn hooks_go_through_post_renderers_where_flux_sends_them() {
    let hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/hook: pre-install}}, data: {a: 1}}";
    let mend = "  postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, \
        patch: '- {op: add, path: /data/a, value: b}'}]}}]";
    for (strategy, flux, status) in [
        ("", instance("2.8.x"), 1),
        ("", instance("2.9.x"), 0),
        ("", String::new(), 0),
        ("\n  postRenderStrategy: nohooks", instance("2.9.x"), 1),
    ] {
        let manifests = local_release("", &format!("{mend}{strategy}")) + &flux;
        assert_eq!(with_template(&manifests, hook).check(&[]).status, status, "{manifests}");
    }
}

#[test]
fn a_long_release_name_is_shortened_as_flux_does() {
    let name = "release-name-with-very-long-name-which-is-longer-than-53-characters";
    let manifest = local_release("", "").replace("name: web,", &format!("name: {name},"));
    let project =
        with_template(&manifest, "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}}");
    let rendered = project.run(&["render"]).stdout;
    // `printf %s NAME | sha256sum` starts with these twelve digits.
    assert!(rendered.contains(&format!("{}-788ca0d0d7b0'", &name[..40])), "{rendered}");
}

#[test]
fn an_oci_repository_adds_its_digest_to_the_version_of_its_chart() {
    let manifests = release("  chartRef: {kind: OCIRepository, name: charts}")
        + &crate::flux::flux_source("OCIRepository", "url: 'oci://example.com/web', ref: {tag: 1.0.0}");
    let gate = "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: helm-controller, namespace: flux-system}\n\
        spec:\n  selector: {matchLabels: {app: a}}\n  template:\n    metadata: {labels: {app: a}}\n    \
        spec: {containers: [{name: a, image: a, args: [--feature-gates=DisableChartDigestTracking=true]}]}\n";
    for (more, status) in [("", 1), (gate, 0)] {
        let project = Project::new(&[
            ("clusters/prod/web.yaml", &(manifests.clone() + more)),
            ("kubevet.yaml", "sources: [{url: 'oci://example.com/web', path: web}]"),
            ("web/Chart.yaml", crate::support::CHART),
            (
                "web/templates/a.yaml",
                "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {v: {{ .Chart.Version }} }}}",
            ),
        ]);
        assert_eq!(project.check(&[]).status, status, "{more}");
    }
}
