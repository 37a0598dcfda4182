//! The evidence for a reference that leads nowhere, in fields and inside strings.

use crate::placeholders::{core, custom, expect, only_help, pod};
use crate::support::{Project, check_manifest};

const MISSING: &str = "warning ref/missing";
const ADDRESS: &str = "warning ref/address";

fn placed(manifest: &str, namespace: &str) -> String {
    manifest.replace("metadata: {", &format!("metadata: {{namespace: {namespace}, "))
}

fn user(secret: &str) -> String {
    pod(&format!("envFrom: [{{secretRef: {{name: {secret}}}}}]"))
}

fn service(name: &str, spec: &str) -> String {
    core("Service", name, &format!("spec: {{ports: [{{port: 8101, targetPort: 3000}}], {spec}}}"))
}

fn caller(value: &str) -> String {
    pod(&format!("env: [{{name: LEDGER, value: '{value}'}}]"))
}

/// A Flux cluster whose namespace `shop` has these objects, and a release that is not rendered.
fn beside_release(release: &str, values: &str, objects: &str) -> Vec<String> {
    let apps = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps, namespace: flux-system}\n\
        spec: {interval: 1h, prune: true, path: ./apps, targetNamespace: shop, sourceRef: {kind: GitRepository, name: flux-system}}\n";
    let release = format!(
        "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {{name: vendor}}\n\
        spec: {{interval: 1h, url: 'https://charts.example.com'}}\n---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n\
        metadata: {{name: {release}}}\nspec:\n  interval: 1h\n  values: {{{values}}}\n  \
        chart: {{spec: {{chart: {release}, sourceRef: {{kind: HelmRepository, name: vendor}}}}}}\n{objects}"
    );
    let report = Project::new(&[("clusters/prod/apps.yaml", apps), ("apps/all.yaml", &release)]).check(&[]);
    report.findings().iter().map(|finding| finding["rule"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_object_that_nothing_uses_is_evidence_and_one_in_use_is_not() {
    let secret = |name| core("Secret", name, "");
    let reader = custom("example.com/v1", "Backup", "{login: shop-main-db}");
    expect(&[
        (user("shop-db") + &secret("shop-main-db"), MISSING),
        (user("shop-db") + &secret("shop-main-db") + &reader, ""),
        (user("shop-db") + &secret("shop-postgres"), MISSING),
        (user("shop-db") + &secret("shop-postgres") + &secret("shop-mail"), ""),
        (user("shop-db") + &secret("shop-postgres, labels: {example.com/found: by-label}"), ""),
        (pod("envFrom: [{secretRef: {name: shop}}, {secretRef: {name: shop-secret}}]") + &secret("shop"), MISSING),
        (user("shop-db") + &core("ConfigMap", "shop-db", ""), MISSING),
        (
            pod("envFrom: [{secretRef: {name: shop}}, {configMapRef: {name: shop}}]") + &core("ConfigMap", "shop", ""),
            "",
        ),
    ]);
}

#[test]
fn the_same_name_in_another_namespace_is_evidence() {
    let secret = placed(&core("Secret", "login", ""), "builds");
    let report = check_manifest(&(placed(&user("login"), "shop") + &secret), &[]);
    assert_eq!(only_help(&report), "the Secret of that name is in the namespace builds");
    let issuer = custom("example.com/v1", "ClusterStore", "{secretRef: {name: login}}");
    expect(&[(user("login") + &secret, ""), (placed(&issuer, "shop") + &secret, "")]);
}

#[test]
fn only_a_release_of_a_like_name_may_bring_the_object() {
    let objects = user("mail-login") + &core("Secret", "mail-smtp-login", "");
    assert_eq!(beside_release("queue", "", &objects), ["ref/missing"]);
    assert_eq!(beside_release("mail", "", &(user("mail") + &core("Secret", "mail-smtp", ""))), [""; 0]);
    assert_eq!(beside_release("queue", "", &(user("mail") + &core("Secret", "mail-smtp", ""))), ["ref/missing"]);
    assert_eq!(beside_release("mail", "", &caller("mail-relay.default.svc:25")), ["ref/address"]);
    assert_eq!(beside_release("mail", "", &caller("mail-relay.shop.svc:25")), [""; 0]);
    let secret = core("Secret", "mail-smtp-login", "");
    assert_eq!(beside_release("mail", "auth: {existingSecret: mail-login}", &secret), ["ref/missing"]);
    assert_eq!(beside_release("mail", "auth: {existingSecret: mail-smtp-login}", &secret), [""; 0]);
}

#[test]
fn a_field_that_is_called_like_a_reference_is_followed() {
    let account =
        |group: &str| custom(&format!("{group}/v1"), "User", "{}").replace("name: web", "name: courier-orders");
    let grant = |spec: &str| custom("queue.example.com/v1", "Permission", spec);
    expect(&[
        (grant("{userReference: {name: courier}}") + &account("example.com"), MISSING),
        (grant("{userRefs: [{name: courier-order}]}") + &account("example.com"), MISSING),
        (grant("{ownerRef: {kind: User, name: courier}}") + &account("example.org"), MISSING),
        (grant("{userReference: {name: courier}}") + &account("example.org"), ""),
        (grant("{userReference: {name: courier-orders}}") + &account("example.com"), ""),
        (
            grant("{tokenSecretRef: {name: login, key: tokn}}") + &core("Secret", "login", "stringData: {token: a}"),
            "warning ref/key-or-port",
        ),
    ]);
}

#[test]
fn a_host_in_a_string_needs_its_service_and_its_port() {
    let ledger = service("ledger", "");
    let apart = |port: u16| {
        pod(&format!("env: [{{name: LEDGER_HOST, value: ledger}}, {{name: LEDGER_PORT, value: '{port}'}}]"))
    };
    expect(&[
        (caller("http://ledger:8101/v1") + &ledger, ""),
        (caller("http://ledger:3000/v1") + &ledger, ADDRESS),
        (caller("http://ledger/v1") + &ledger, ADDRESS),
        (caller("http://ledger:3000/v1") + &service("ledger", "clusterIP: None"), ""),
        (caller("http://ledger-main:8101") + &ledger, ADDRESS),
        (caller("http://ledger-main:9000") + &ledger, ""),
        (caller("https://ledger.com:8101") + &placed(&ledger, "bank"), ""),
        (caller("ledger.cards.svc:8101") + &placed(&ledger, "bank"), ADDRESS),
        (apart(8101) + &ledger, ""),
        (apart(3000) + &ledger, ADDRESS),
        (pod("args: [--publish-service=edge/ledger]") + &placed(&ledger, "bank"), ADDRESS),
        (core("ConfigMap", "a", "data: {a.conf: 'upstream ledger {} proxy_pass http://ledger;'}") + &ledger, ""),
    ]);
}

#[test]
fn an_address_is_reported_on_its_own_line() {
    let settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  app.ini: |\n    name = ledger\n    url = http://ledger:3000\n";
    let report = check_manifest(&(settings.to_owned() + &service("ledger", "")), &[]);
    assert_eq!(report.places(), ["manifest.yaml:7"]);
    assert!(only_help(&report).starts_with("3000 is the port of its pods; write 8101"));
}

#[test]
fn a_wrong_backend_port_has_a_help_of_its_own() {
    let backend = "{defaultBackend: {service: {name: ledger, port: {number: 80}}}}";
    let report = check_manifest(&(custom("networking.k8s.io/v1", "Ingress", backend) + &service("ledger", "")), &[]);
    assert_eq!(only_help(&report), "it has: 8101\nits requests would fail");
}

#[test]
fn a_route_of_traefik_or_istio_needs_the_port() {
    let traefik = |port: u16| {
        custom(
            "traefik.io/v1alpha1",
            "IngressRoute",
            &format!("{{routes: [{{services: [{{name: ledger, port: {port}}}]}}]}}"),
        )
    };
    let istio = "{http: [{route: [{destination: {host: ledger, port: {number: 3000}}}]}]}";
    let (ledger, wrong) = (service("ledger", ""), "warning ref/key-or-port");
    expect(&[
        (traefik(8101) + &ledger, ""),
        (traefik(3000) + &ledger, wrong),
        (custom("networking.istio.io/v1", "VirtualService", istio) + &ledger, wrong),
    ]);
}

#[test]
fn one_cause_draws_one_warning_and_a_record_draws_none() {
    let maps: String = ["a", "b", "c"].map(|name| core("ConfigMap", name, "")).concat();
    assert_eq!(Project::new(&[("a.yaml", &maps), ("b.yaml", &maps)]).check(&[]).findings().len(), 1);
    let copied = |more: &str| core("ConfigMap", &format!("a, uid: 0b8f6a1e-0000-4000-8000-000000000000{more}"), "");
    let has_warning = |manifest: String| {
        Project::new(&[("a.yaml", &manifest)])
            .check(&[])
            .faults()
            .contains(&"warning schema/apply-mode metadata.uid".into())
    };
    assert!(has_warning(copied("")));
    assert!(!has_warning(copied(", resourceVersion: '7', creationTimestamp: '2026-01-01T00:00:00Z'")));
}

#[test]
fn a_key_in_a_file_of_two_charts_may_be_for_the_other() {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
    let (chart, both) =
        (crate::support::CHART, "targets: [{path: web, values: [prod.yaml]}, {path: mail, values: [prod.yaml]}]\n");
    let project =
        Project::new(&[("kubevet.yaml", both), ("prod.yaml", "smtp: a\n"), ("mail/values.yaml", "smtp: b\n")]);
    for folder in ["web", "mail"] {
        project.write(&format!("{folder}/Chart.yaml"), chart);
        project.write(&format!("{folder}/templates/a.yaml"), template);
    }
    assert_eq!(project.check(&[]).faults(), [""; 0]);
    project.write("prod.yaml", "smpt: a\n");
    assert_eq!(project.check(&[]).faults(), ["warning render/unused-value"]);
}
