//! What a change deletes in a cluster, and what it leaves without something that it needs.

use crate::support::{CHART, Project, Report, config_map, pod, text};

const NONE: [&str; 0] = [];
const REMOVAL: [&str; 1] = ["error update/removal"];

pub const NAMESPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n";
pub const CLAIM: &str = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data, namespace: shop}\n\
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}\n";
const SOURCE: &str = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {name: flux-system, namespace: flux-system}\n\
    spec: {interval: 1m, url: 'https://example.com/fleet.git'}\n";

pub fn kustomization(name: &str, path: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
        spec: {{interval: 1m, sourceRef: {{kind: GitRepository, name: flux-system}}, path: {path}, {spec}}}\n"
    )
}

pub fn committed(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.git(&["remote", "add", "origin", "https://example.com/fleet.git"]);
    project.commit();
    project
}

/// A cluster with the Kustomization `shop`, which has these objects.
pub fn flux(spec: &str, objects: &str) -> Project {
    let root = SOURCE.to_owned() + &kustomization("flux-system", "cluster", "prune: true");
    committed(&[
        ("cluster/root.yaml", &root),
        ("cluster/shop.yaml", &kustomization("shop", "shop", spec)),
        ("shop/kustomization.yaml", "resources: [all.yaml]\n"),
        ("shop/all.yaml", objects),
    ])
}

pub fn after(project: &Project, file: &str, content: &str) -> Report {
    project.write(file, content);
    project.check(&["--changed-since=HEAD"])
}

#[test]
fn a_removed_kustomization_deletes_as_flux_does() {
    let kept = CLAIM.replace("shop}", "shop, annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}}");
    for (spec, objects, is_deleted) in [
        ("prune: true", CLAIM, true),
        ("prune: false, deletionPolicy: Delete", CLAIM, true),
        ("prune: false", CLAIM, false),
        ("prune: true, deletionPolicy: Orphan", CLAIM, false),
        ("prune: true, suspend: true", CLAIM, false),
        ("prune: true", &kept, false),
    ] {
        let report = after(&flux(spec, objects), "cluster/shop.yaml", "");
        assert_eq!(report.faults(), REMOVAL[..is_deleted.into()], "{spec}");
        assert_eq!(report.places(), ["cluster/shop.yaml:1"][..is_deleted.into()], "{spec}");
    }
}

#[test]
fn a_broken_parent_has_removed_nothing() {
    let report = after(
        &flux("prune: true", CLAIM),
        "cluster/kustomization.yaml",
        "resources: [root.yaml, shop.yaml, absent.yaml]\n",
    );
    assert!(report.faults().iter().all(|fault| !fault.contains("update/")), "{report:?}");
}

#[test]
fn what_goes_to_another_owner_may_be_pruned_first() {
    for (spec, is_at_risk) in [("prune: true", true), ("prune: false", false)] {
        let report = after(&flux(spec, CLAIM), "cluster/shop.yaml", &kustomization("store", "shop", spec));
        assert_eq!(report.faults(), ["warning update/removal"][..is_at_risk.into()]);
    }
}

#[test]
fn a_release_with_another_name_is_installed_anew() {
    let release = |more| {
        format!(
            "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: web, namespace: shop}}\nspec:\n  interval: 1m\n  \
            chart: {{spec: {{chart: ./web, sourceRef: {{kind: GitRepository, name: flux-system, namespace: flux-system}}}}}}\n{more}"
        )
    };
    let project = flux("prune: true", &release(""));
    project.write("web/Chart.yaml", CHART);
    project.write("web/templates/claim.yaml", CLAIM);
    project.commit();
    assert_eq!(after(&project, "shop/all.yaml", &release("  releaseName: web\n")).faults(), NONE);
    let report = after(&project, "shop/all.yaml", &release("  releaseName: store\n"));
    assert_eq!((report.faults(), report.places()), (vec![REMOVAL[0].into()], vec!["shop/all.yaml:7".into()]));
}

#[test]
fn an_application_deletes_only_with_its_finalizer() {
    let application = |name: &str, metadata: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd, {metadata}}}\nspec:\n  project: default\n  \
            destination: {{server: 'https://kubernetes.default.svc', namespace: shop}}\n  syncPolicy: {{automated: {{prune: true}}}}\n  \
            source: {{repoURL: 'https://example.com/fleet.git', path: {name}}}\n"
        )
    };
    for (metadata, is_deleted) in [("finalizers: [resources-finalizer.argocd.argoproj.io]", true), ("", false)] {
        let (root, shop) = (application("apps", ""), application("shop", metadata));
        let project = committed(&[("apps/root.yaml", &root), ("apps/shop.yaml", &shop), ("shop/claim.yaml", CLAIM)]);
        assert_eq!(after(&project, "apps/shop.yaml", "").faults(), REMOVAL[..is_deleted.into()]);
    }
}

#[test]
fn a_namespace_that_is_still_needed_is_an_error_where_it_is_pruned() {
    for (spec, severity) in [("prune: true", "error"), ("prune: false", "warning")] {
        let report = after(&flux(spec, &format!("{NAMESPACE}---\n{CLAIM}")), "shop/all.yaml", CLAIM);
        assert_eq!(report.faults(), [format!("{severity} update/still-used")]);
    }
}

#[test]
fn a_reference_that_is_turned_away_from_what_is_deployed_is_a_warning() {
    let objects = |claims: &[&str]| {
        let volumes = Vec::from_iter(claims.iter().map(|claim| format!("{{existingClaim: '{claim}'}}"))).join(", ");
        let other = CLAIM.replace("name: data", "name: logs");
        format!(
            "apiVersion: example.com/v1\nkind: Server\nmetadata: {{name: web, namespace: shop}}\n\
            spec: {{volumes: [{volumes}]}}\n---\n{CLAIM}---\n{other}"
        )
    };
    let project = flux("prune: true", &objects(&["data", "made-by-hand"]));
    let report = after(&project, "shop/all.yaml", &objects(&["files", "made-by-hand"]));
    assert_eq!(
        (report.faults(), report.places()),
        (vec!["warning ref/missing spec.volumes[0].existingClaim".into()], vec!["shop/all.yaml:4".into()])
    );
    for claims in [&["logs", "made-by-hand"][..], &["data", "other"], &["new", "data"], &["{{ .Release.Name }}"]] {
        assert_eq!(after(&project, "shop/all.yaml", &objects(claims)).faults(), NONE, "{claims:?}");
    }
    project.write("kubevet.yaml", "provided: [{kind: PersistentVolumeClaim, name: files}]\n");
    assert_eq!(after(&project, "shop/all.yaml", &objects(&["files"])).faults(), NONE);
}

#[test]
fn what_is_removed_and_still_named_is_a_finding_whatever_its_kind() {
    let object = |api: &str, kind: &str, name: &str, spec: &str| {
        format!(
            "---\napiVersion: {api}/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: shop}}\nspec: {{{spec}}}\n"
        )
    };
    let user = object("example.com", "Backup", "nightly", "secretRef: {name: login}, store: {kind: Vault, name: main}");
    let providers = |secret, vault| {
        object("external-secrets.io", "ExternalSecret", "maker", &format!("target: {{name: {secret}}}"))
            + &object("example.com", "Vault", vault, "")
    };
    let project = flux("prune: true", &(providers("login", "main") + &user));
    let faults = |secret, vault| after(&project, "shop/all.yaml", &(providers(secret, vault) + &user));
    for (report, place, field) in
        [(faults("other", "main"), 5, "spec.secretRef.name"), (faults("login", "other"), 9, "spec.store.name")]
    {
        assert_eq!(
            (report.faults(), report.places()),
            (vec!["warning update/still-used".into()], vec![format!("shop/all.yaml:{place}")])
        );
        assert!(text(&report.findings()[0]["message"]).ends_with(&format!("Backup shop/nightly at {field}")));
    }
    assert_eq!(
        after(&project, "shop/all.yaml", &config_map("  a: b").replace("settings", "a\n  namespace: shop")).faults(),
        NONE
    );
}

#[test]
fn a_new_file_that_nothing_lists_is_a_warning() {
    let project = flux("prune: true", CLAIM);
    assert_eq!(after(&project, "shop/namespace.yaml", NAMESPACE).faults(), ["warning render/unlisted"]);
    assert_eq!(after(&project, "shop/kustomization.yaml", "resources: [all.yaml, namespace.yaml]\n").faults(), NONE);
    project.write("shop/more/kustomization.yaml", "resources: [a.yaml]\n");
    assert_eq!(after(&project, "shop/more/a.yaml", &config_map("  a: b")).places(), ["shop/more/kustomization.yaml:1"]);
}

#[test]
fn what_the_change_adds_must_come_in_order() {
    let account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: migrate}\n";
    let hook = pod("  serviceAccountName: migrate")
        .replace("  name: web\nspec", "  name: web\n  annotations: {helm.sh/hook: pre-upgrade}\nspec");
    for (earlier, fault) in [(account, None), ("", Some("error deploy/order spec.serviceAccountName"))] {
        let project = committed(&[("Chart.yaml", CHART), ("templates/account.yaml", earlier)]);
        project.write("Chart.yaml", CHART.replace("1.0.0", "1.0.1"));
        project.write("templates/account.yaml", account);
        assert_eq!(after(&project, "templates/hook.yaml", &hook).faults(), Vec::from_iter(fault));
    }
}

#[test]
fn more_updates_that_the_server_refuses() {
    let definition = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: disks.example.com}\nspec:\n  \
        group: example.com\n  names: {kind: Disk, plural: disks}\n  scope: Cluster\n  versions:\n  - name: v1\n    served: true\n    storage: true\n    \
        schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}}}}\n";
    let disk = format!("{definition}---\napiVersion: example.com/v1\nkind: Disk\nmetadata: {{name: a}}\nsize: 5\n");
    let deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a, namespace: shop}\nspec:\n  replicas: 1\n  selector: {matchLabels: {a: b}}\n  \
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}\n";
    for (before, from, to, field) in [
        (CLAIM, "2Gi", "1Gi", Some("spec.resources.requests[storage]")),
        (CLAIM, "2Gi", "3Gi", None),
        (definition, "name: v1", "name: v2", Some("spec.versions")),
        (&disk, "size: 5", "size: 4", Some("size")),
        (&disk, "size: 5", "size: 6", None),
        (deployment, "replicas: 1", "strategy: {type: Recreate}", Some("spec.strategy.type")),
    ] {
        let report = after(&flux("prune: true", before), "shop/all.yaml", &before.replace(from, to));
        assert_eq!(
            report.faults(),
            Vec::from_iter(field.map(|field| format!("error update/immutable {field}"))),
            "{to}"
        );
    }
}

#[test]
fn a_chart_is_rendered_as_an_upgrade_too() {
    let project = committed(&[("Chart.yaml", CHART), ("templates/a.yaml", &pod(""))]);
    project.write("Chart.yaml", CHART.replace("1.0.0", "1.0.1"));
    let report =
        after(&project, "templates/a.yaml", &pod("{{- if .Release.IsUpgrade }}\n      stdn: true\n{{- end }}"));
    assert_eq!(report.places(), ["templates/a.yaml:10"]);
    assert_eq!(text(&report.findings()[0]["targets"][0]), ". (upgrade)");
}
