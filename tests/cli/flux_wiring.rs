//! What Flux's objects name, and their own fields.

use crate::flux::{DEPLOYMENT, data, flux_source, kustomization, release};
use crate::support::Project;

/// A cluster that manages itself, so that all of it is in sight.
fn faults(manifests: &str, flags: &[&str]) -> String {
    let root = kustomization("flux-system", "./clusters/prod", "  targetNamespace: flux-system");
    let known =
        flux_source("HelmRepository", "url: 'https://example.com'") + &data("ConfigMap", "{values.yaml: 'a: b'}");
    let files = [
        ("clusters/prod/flux-system/sync.yaml", &*root),
        ("clusters/prod/known.yaml", &known),
        ("clusters/prod/a.yaml", manifests),
        ("apps/web.yaml", DEPLOYMENT),
        ("kubevet.yaml", "provided: [{kind: Namespace, name: '*'}, {kind: CustomResourceDefinition, name: '*'}]"),
    ];
    Project::new(&files).check(flags).faults().join(", ")
}

fn from_source(source: &str, fields: &str) -> String {
    release(&format!("  chart: {{spec: {{chart: web, sourceRef: {{{source}}}}}}}\n{fields}"))
}

#[test]
fn a_source_that_nothing_deploys() {
    let apps = |source: &str| kustomization("apps", "./apps", "").replace("name: flux-system}", source);
    let at = "ref/controller spec.chart.spec.sourceRef";
    for (manifest, expected) in [
        (from_source("kind: HelmRepository, name: charts", ""), ""),
        (from_source("kind: HelmRepository, name: chrats", ""), &format!("error {at}.name")),
        (from_source("kind: GitRepository, name: charts", ""), &format!("error {at}.kind")),
        (from_source("kind: HelmRepository, name: charts, namespace: shop", ""), &format!("error {at}.namespace")),
        (from_source("kind: HelmRepository, name: other", ""), &format!("warning {at}.name")),
        (release("  chartRef: {kind: OCIRepository, name: charts}"), "error ref/controller spec.chartRef.kind"),
        (apps("name: flux-sytem}"), "error ref/controller spec.sourceRef.name"),
    ] {
        assert_eq!(faults(&manifest, &[]), expected, "{manifest}");
    }
}

#[test]
fn values_and_variables_that_nothing_deploys() {
    let values = |from: &str| from_source("kind: HelmRepository, name: charts", &format!("  valuesFrom: [{{{from}}}]"));
    let variables =
        |from: &str| kustomization("apps", "./apps", &format!("  postBuild: {{substituteFrom: [{{{from}}}]}}"));
    for (manifest, flags, expected) in [
        (values("kind: ConfigMap, name: vars"), &[][..], ""),
        (values("kind: ConfigMap, name: other"), &[], ""),
        (values("kind: ConfigMap, name: varz"), &[], "warning ref/controller spec.valuesFrom[0].name"),
        (values("kind: ConfigMap, name: other, optional: true"), &[], ""),
        (values("kind: Secret, name: vars"), &[], "warning ref/controller spec.valuesFrom[0].kind"),
        (variables("kind: Secret, name: by-hand"), &[], ""),
        (
            variables("kind: Secret, name: by-hand"),
            &["--cluster=new"],
            "error ref/controller spec.postBuild.substituteFrom[0].name",
        ),
    ] {
        assert_eq!(faults(&manifest, flags), expected, "{manifest}");
    }
}

#[test]
fn a_health_check_that_waits_for_nothing() {
    let checking = |name: &str| {
        let check = format!(
            "  targetNamespace: shop\n  healthChecks: [{{apiVersion: apps/v1, kind: Deployment, name: {name}, namespace: shop}}]"
        );
        faults(&kustomization("apps", "./apps", &check), &[])
    };
    assert_eq!(checking("web"), "");
    assert!(checking("wbe").ends_with("deploy/health-check spec.healthChecks[0].name"), "{}", checking("wbe"));
}

#[test]
fn the_fields_of_flux_are_built_in() {
    let with = |fields: &str| faults(&from_source("kind: HelmRepository, name: charts", fields), &[]);
    assert_eq!(with("  value: {a: b}"), "error schema/unknown-field spec.value");
    assert_eq!(with("  suspend: never"), "error schema/type spec.suspend");
    assert_eq!(with("  fromNextYear: true"), "warning schema/unknown-field spec.fromNextYear");
}
