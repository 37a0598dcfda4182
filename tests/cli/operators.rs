//! What the webhooks of cert-manager and of the Prometheus operator refuse.

use crate::placeholders::expect;
use crate::support::{Project, check_manifest};
use crate::wiring::object;

const REFUSED: &str = "error contract/prometheus-operator";
const DOUBTED: &str = "warning contract/prometheus-operator";

fn rules(rules: &str) -> String {
    object("monitoring.coreos.com/v1", "PrometheusRule", "a", &format!("groups: [{{name: a, rules: [{rules}]}}]"))
}

#[test]
fn a_certificate_is_held_to_the_webhook() {
    const REFUSED: &str = "error contract/cert-manager";
    let bare = |spec: &str| {
        object("cert-manager.io/v1", "Certificate", "a", &format!("secretName: a, issuerRef: {{name: a}}, {spec}"))
    };
    let named = |spec| bare(&format!("dnsNames: [a.example.com], {spec}"));
    expect(&[
        (named("duration: 24h, renewBefore: 8h, privateKey: {algorithm: ECDSA, size: 384}, usages: [server auth]"), ""),
        (bare("isCA: true"), REFUSED),
        (named("duration: 90d"), REFUSED),
        (named("duration: 24h, renewBefore: 24h"), REFUSED),
        (named("renewBeforePercentage: 100"), REFUSED),
        (named("privateKey: {size: 256}"), REFUSED),
        (named("privateKey: {algorithm: Ed25519}, signatureAlgorithm: PureEd25519"), ""),
        (named("signatureAlgorithm: ECDSAWithSHA256"), REFUSED),
        (named("ipAddresses: [localhost]"), REFUSED),
        (named("keystores: {jks: {create: true}}"), REFUSED),
        (named("").replace("issuerRef: {", "issuerRef: {kind: VaultIssuer, "), REFUSED),
    ]);
}

#[test]
fn a_rule_is_held_to_prometheus() {
    let annotated = |text| rules(&format!("{{alert: A, expr: up, annotations: {{summary: '{text}'}}}}"));
    expect(&[
        (rules("{alert: A, expr: 1, for: 1h30m}, {record: 'a:b', expr: up, for: 0s, annotations: {}}"), ""),
        (rules("{alert: A, expr: rate(up)}"), REFUSED),
        (rules("{alert: A, expr: 'median_over_time(up[1h])'}"), DOUBTED),
        (rules("{alert: A, expr: up, for: 5 min}"), REFUSED),
        (rules("{expr: up}"), REFUSED),
        (rules("{record: a, expr: up, for: 5m}"), REFUSED),
        (rules("{record: a-b, expr: up}"), DOUBTED),
        (rules("]}, {name: a, rules: ["), REFUSED),
        (annotated("{{ range $i, $x := query \"up\" }}{{ $x.Value | humanize }}{{ end }} {{ $labels.pod }}"), ""),
        (annotated("{{ $label.pod }}"), REFUSED),
        (annotated("{{ $labels.pod | default 1 }}"), REFUSED),
        (annotated("{{ $labels.pod }"), REFUSED),
        (annotated("{{ $activeAt }}"), DOUBTED),
    ]);
}

#[test]
fn an_expression_past_the_limit_is_counted_and_one_within_it_is_parsed() {
    let unchecked = |expression: String| {
        let report = check_manifest(&rules(&format!("{{alert: A, expr: '{expression}'}}")), &[]);
        assert_eq!(report.faults(), [""; 0]);
        report.json["unchecked"].to_string().contains("PromQL")
    };
    assert!(unchecked("up + ".repeat(10_000) + "1"));
    assert!(!unchecked(format!("{}up{}", "(".repeat(400), ")".repeat(400))));
}

#[test]
fn a_monitor_is_held_to_the_operator() {
    let monitor = |endpoint: &str| {
        object("monitoring.coreos.com/v1", "ServiceMonitor", "a", &format!("endpoints: [{{{endpoint}}}]"))
    };
    let relabelled = |entry| monitor(&format!("metricRelabelings: [{{{entry}}}]"));
    expect(&[
        (monitor("interval: 1m, scrapeTimeout: 60s"), ""),
        (monitor("interval: 10s, scrapeTimeout: 30s"), REFUSED),
        (relabelled("action: LabelDrop, regex: 'a{b}|c', separator: ;, replacement: $1"), ""),
        (relabelled("action: labeldrop, sourceLabels: [a]"), REFUSED),
        (relabelled("action: drop, regex: '(?!a)'"), REFUSED),
        (relabelled("sourceLabels: [a]"), REFUSED),
        (relabelled("action: hashmod, targetLabel: a"), REFUSED),
    ]);
}

#[test]
fn a_contract_of_ones_own_may_be_on_a_field() {
    let settings =
        "contracts:\n  - {key: 'spec.copies[].keep', place: field, kinds: [Backup], value: {integer: {max: 9}}}\n";
    let backup = object("example.com/v1", "Backup", "a", "copies: [{keep: 9}, {keep: 10}]");
    let report = Project::new(&[("kubevet.yaml", settings), ("a.yaml", &backup)]).check(&[]);
    assert_eq!(report.faults(), ["error contract/custom spec.copies[1].keep"]);
}
