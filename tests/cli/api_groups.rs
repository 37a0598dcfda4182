//! What the tables in `tests/server` cannot say of the groups beyond core, apps and batch:
//! warnings, gaps, limits, and APIs that a default server does not serve.

use crate::support::{Report, check_manifest};

fn check(api_version: &str, kind: &str, name: &str, rest: &str) -> Report {
    check_manifest(&format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: '{name}'}}\n{rest}\n"), &[])
}

fn errors(report: &Report) -> Vec<String> {
    report.faults().iter().filter_map(|fault| fault.strip_prefix("error ")).map(String::from).collect()
}

#[test]
fn a_kind_without_rules_counts_as_unchecked() {
    let report = check("storagemigration.k8s.io/v1", "StorageVersionMigration", "demo", "spec: {}");
    assert_eq!((report.faults().len(), report.json["summary"]["unchecked"].as_u64()), (0, Some(1)));
}

#[test]
fn admin_access_depends_on_the_namespace() {
    let spec = "spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a, adminAccess: true}}]}}";
    let report = check("resource.k8s.io/v1", "ResourceClaim", "demo", spec);
    assert_eq!(report.faults(), ["warning api/invalid spec.devices.requests[0].exactly.adminAccess"]);
}

#[test]
fn a_beta_claim_is_read_in_its_own_layout() {
    let spec = "spec: {devices: {requests: [{name: a, deviceClassName: a}, {name: b, deviceClassName: B}]}}";
    let report = check("resource.k8s.io/v1beta1", "ResourceClaim", "demo", spec);
    assert_eq!(errors(&report), ["api/name spec.devices.requests[1].deviceClassName"]);
}

#[test]
fn a_mutating_policy_needs_the_patch_that_it_names() {
    let policy = |operation: &str, mutation: &str| {
        let rule = format!("{{operations: [{operation}], apiGroups: [''], apiVersions: [v1], resources: [pods]}}");
        let spec = format!(
            "spec: {{reinvocationPolicy: Never, matchConstraints: {{resourceRules: [{rule}]}}, mutations: [{mutation}]}}"
        );
        errors(&check("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", "demo", &spec))
    };
    let apply =
        "{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{spec: Object.spec{priority: 1}}'}}";
    assert_eq!(policy("CREATE", apply), [""; 0]);
    assert_eq!(policy("DELETE", apply), ["api/invalid spec.matchConstraints.resourceRules[0].operations[0]"]);
    assert_eq!(policy("CREATE", "{patchType: JSONPatch}"), ["api/required spec.mutations[0].jsonPatch"]);
}

#[test]
fn a_trust_bundle_is_named_after_its_signer() {
    let bundle = |name, pem: &str| {
        let spec = format!("spec: {{signerName: example.com/ca, trustBundle: {pem:?}}}");
        errors(&check("certificates.k8s.io/v1", "ClusterTrustBundle", name, &spec))
    };
    let pem = "-----BEGIN CERTIFICATE-----\nZGVtbw==\n-----END CERTIFICATE-----\n";
    assert_eq!(bundle("example.com:ca:first", pem), [""; 0]);
    assert_eq!(bundle("first", pem), ["api/invalid metadata.name"]);
    assert_eq!(bundle("example.com:ca:first", "ZGVtbw=="), ["api/invalid spec.trustBundle"]);
}

#[test]
fn a_list_may_reach_its_limit_but_not_pass_it() {
    let slice = |count| {
        let endpoints = vec!["{addresses: [10.0.0.1]}"; count].join(", ");
        errors(&check(
            "discovery.k8s.io/v1",
            "EndpointSlice",
            "demo",
            &format!("addressType: IPv4\nendpoints: [{endpoints}]"),
        ))
    };
    assert_eq!(slice(1000), [""; 0]);
    assert_eq!(slice(1001), ["api/invalid endpoints"]);
}

#[test]
fn a_password_in_a_webhook_url_is_not_repeated() {
    let webhooks = "webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], \
        clientConfig: {url: 'https://ci:hunter2@example.com'}}]";
    let report = check("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "demo", webhooks);
    assert_eq!(errors(&report), ["api/invalid webhooks[0].clientConfig.url"]);
    assert!(!report.findings()[0]["message"].to_string().contains("hunter2"));
}
