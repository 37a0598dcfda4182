//! Values that the server admits but that cannot work.

use crate::placeholders::{core, custom, expect, only_help, pod};
use crate::support::{Project, check_manifest};

#[test]
fn images() {
    let with = |image: &str| core("Pod", "a", &format!("spec: {{containers: [{{name: a, image: {image:?}}}]}}"));
    expect(&[
        (with("localhost:5000/shop/web:1.0"), ""),
        (with("/shop/web:1.0"), "error value/image"),
        (with("web:1.0+build"), "error value/image"),
        (with("ko://example.com/cmd/web"), "warning value/image"),
    ]);
}

#[test]
fn names_leave_room_for_the_revision_hash() {
    let spec = "{selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}";
    let named = |manifest: String, length| manifest.replace("name: web", &format!("name: {}", "a".repeat(length)));
    let set = |length| named(custom("apps/v1", "StatefulSet", spec), length);
    let prometheus = |length| named(custom("monitoring.coreos.com/v1", "Prometheus", "{}"), length);
    let error = "error value/name-length";
    expect(&[(set(52), ""), (set(53), error), (prometheus(41), ""), (prometheus(42), error)]);
}

#[test]
fn probes_and_hooks_name_ports_of_their_own_container() {
    let ports = "ports: [{name: http, containerPort: 80}]";
    expect(&[
        (
            pod(&format!(
                "{ports}, livenessProbe: {{httpGet: {{port: http}}}}, startupProbe: {{tcpSocket: {{port: 80}}}}"
            )),
            "",
        ),
        (pod(&format!("{ports}, readinessProbe: {{tcpSocket: {{port: web}}}}")), "error value/port-name"),
        (pod("lifecycle: {preStop: {httpGet: {port: http}}}"), "error value/port-name"),
    ]);
}

#[test]
fn helm_prints_a_large_number_with_an_exponent() {
    let template = pod("args: ['--max={{ .Values.max }}', '--min={{ int64 .Values.max }}']");
    let chart = "apiVersion: v2\nname: shop\nversion: 1.0.0\n";
    let project =
        Project::new(&[("Chart.yaml", chart), ("values.yaml", "max: 10000000\n"), ("templates/pod.yaml", &template)]);
    assert_eq!(project.check(&[]).faults(), ["warning value/exponent spec.containers[0].args[0]"]);
}

#[test]
fn embedded_files() {
    let file = |name: &str, text: &str| core("ConfigMap", "a", &format!("data: {{{name}: {text:?}}}"));
    let warning = "warning value/embedded-file";
    expect(&[
        (file("a.json", r#"{"legend": "{{job}}" "b": 1}"#), warning),
        (file("a.json", r#"{"port": {{ port }}}"#), ""),
        (file("a.json", ""), ""),
        (file("a.json", "op://vault/item"), ""),
        (file("a.yml", "a: 1\n---\nb:\n  c: 1\n d: 2\n"), warning),
        (file("a.yaml", "? [a, b]\n: .inf\n"), ""),
        (file("a.txt", "{"), ""),
        (core("Secret", "a", "data: {a.json: ew==}"), warning),
    ]);
}

#[test]
fn certificates_are_pem() {
    let secret = |certificate: &str| {
        core("Secret", "a", &format!("type: kubernetes.io/tls\nstringData: {{tls.crt: {certificate:?}, tls.key: ''}}"))
    };
    let service = |metadata: &str, bundle: &str| {
        let spec = format!(
            "{{group: a.io, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {{name: a, namespace: a}}, caBundle: {bundle}}}"
        );
        custom("apiregistration.k8s.io/v1", "APIService", &spec)
            .replace("name: web", &format!("name: v1.a.io, {metadata}"))
    };
    expect(&[
        (secret("-----BEGIN CERTIFICATE-----\r\nAA==\r\n-----END CERTIFICATE-----\r\n"), ""),
        (secret("-----BEGIN CERTIFICATE----- AA== -----END CERTIFICATE-----"), "error value/pem"),
        (service("", "Y2E="), "error value/pem"),
        (service("", "Cg=="), "warning value/pem"),
        (service("annotations: {cert-manager.io/inject-ca-from: a/b}", "Cg=="), ""),
    ]);
    let twice = secret("LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCkFBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=");
    assert!(only_help(&check_manifest(&twice, &[])).contains("once too often"));
}
