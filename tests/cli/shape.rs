//! The shape of built-in kinds, Kubernetes versions, and apply modes.

use crate::support::{Report, check_manifest, text};

fn object(api_version: &str, kind: &str, rest: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: demo}}\n{rest}\n")
}

fn config_map(rest: &str) -> String {
    object("v1", "ConfigMap", rest)
}

fn pod(container: &str, spec: &str) -> String {
    object("v1", "Pod", &format!("spec: {{containers: [{{name: app, image: app, {container}}}], {spec}}}"))
}

/// Each finding as `error schema/type data[a]: message; help`.
fn sentences(report: &Report) -> Vec<String> {
    let findings = report.faults().into_iter().zip(report.findings());
    findings
        .map(|(fault, finding)| format!("{fault}: {}; {}", text(&finding["message"]), text(&finding["help"])))
        .collect()
}

/// The manifest draws one finding, `fault`, whose message or help says `words`.
#[track_caller]
fn assert_finds(manifest: &str, arguments: &[&str], fault: &str, words: &str) {
    let found = sentences(&check_manifest(manifest, arguments));
    let is_expected = |only: &String| only.starts_with(&format!("{fault}: ")) && only.contains(words);
    assert!(matches!(&found[..], [only] if is_expected(only)), "{manifest}expected {fault} with {words:?}: {found:#?}");
}

#[track_caller]
fn assert_clean(manifest: &str, arguments: &[&str]) {
    assert_eq!(sentences(&check_manifest(manifest, arguments)), [""; 0], "{manifest}");
}

#[test]
fn an_unknown_field_says_what_was_meant() {
    let target = "maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: demo}";
    let job = "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}, volumes: []}";
    let backend = "spec: {defaultBackend: {resource: {kind: A, name: a}}, backend: {}}";
    for (manifest, field, words) in [
        (pod("imagePullPolcy: Always", ""), "spec.containers[0].imagePullPolcy", "did you mean `imagePullPolicy`?"),
        (object("v1", "Pod", "spec: {container: [{name: app}]}"), "spec.container", "did you mean `containers`?"),
        (config_map("Data: {}"), "Data", "did you mean `data`?"),
        (pod("limits: {cpu: 1}", ""), "spec.containers[0].limits", "deeper, under `resources`"),
        (pod("", "volumeMounts: []"), "spec.volumeMounts", "deeper, under `containers`"),
        (object("batch/v1", "Job", job), "spec.volumes", "deeper, under `template.spec`"),
        (pod("volumes: []", ""), "spec.containers[0].volumes", "further out, in spec"),
        (config_map("labels: {a: b}"), "labels", "under `metadata`"),
        (config_map("status: {}"), "status", "remove it"),
        (object("v1", "Namespace", "status: {colour: red}"), "status.colour", "remove it"),
        (object("networking.k8s.io/v1", "Ingress", backend), "spec.backend", "`defaultBackend`"),
        (
            object("autoscaling/v1", "HorizontalPodAutoscaler", &format!("spec: {{{target}, metrics: []}}")),
            "spec.metrics",
            "a field of autoscaling/v2",
        ),
    ] {
        assert_finds(&manifest, &[], &format!("error schema/unknown-field {field}"), words);
    }
}

#[test]
fn a_wrong_type_comes_with_its_yaml_remedy() {
    for (manifest, field, words) in [
        (config_map("data: {country: NO}"), "data[country]", "the boolean NO; quote it: \"NO\""),
        (config_map("data: {version: 1.10}"), "data[version]", "quote it: \"1.10\""),
        (config_map("data: [a]"), "data", "without `- `"),
        (pod("args: [--port, 80]", ""), "spec.containers[0].args[1]", "each item of args must be a string"),
        (pod("ports: {containerPort: 80}", ""), "spec.containers[0].ports", "start each item with `- `"),
        (pod("ports: [{containerPort: '80'}]", ""), "spec.containers[0].ports[0].containerPort", "remove the quotes"),
        (pod("", "hostPID: 'true'"), "spec.hostPID", "remove the quotes"),
        (pod("", "activeDeadlineSeconds: 1.5"), "spec.activeDeadlineSeconds", "leave out the fraction"),
        (pod("", "activeDeadlineSeconds: 30s"), "spec.activeDeadlineSeconds", "no unit"),
        (
            object("v1", "Service", "spec: {ports: [{port: 80, targetPort: 80.5}]}"),
            "spec.ports[0].targetPort",
            "or a string",
        ),
    ] {
        assert_finds(&manifest, &[], &format!("error schema/type {field}"), words);
    }
}

#[test]
fn values_are_decoded_as_the_server_decodes_them() {
    let memory = |amount: &str| pod(&format!("resources: {{limits: {{memory: {amount}}}}}"), "");
    let bytes = |value: &str| config_map(&format!("binaryData: {{key: {value}}}"));
    let lease = |time: &str| object("coordination.k8s.io/v1", "Lease", &format!("spec: {{renewTime: {time}}}"));
    let created = |time: &str| config_map("").replace("demo", &format!("demo, creationTimestamp: {time}"));
    for (manifest, field, words) in [
        (memory("512MiB"), "spec.containers[0].resources.limits[memory]", "did you mean `512Mi`?"),
        (memory("''"), "spec.containers[0].resources.limits[memory]", "not a quantity"),
        (bytes("YQ"), "binaryData[key]", "not base64"),
        (bytes("-_-_"), "binaryData[key]", "not base64"),
        (bytes("YWJj YWJj"), "binaryData[key]", "remove the spaces"),
        (lease("2030-01-31T12:00:00Z"), "spec.renewTime", "six decimals"),
        (created("2030-01-31"), "metadata.creationTimestamp", "not a time"),
        (pod("", "priority: 2147483648"), "spec.priority", "32 bits"),
        (pod("", "activeDeadlineSeconds: 9223372036854775808"), "spec.activeDeadlineSeconds", "64 bits"),
    ] {
        assert_finds(&manifest, &[], &format!("error schema/unreadable-value {field}"), words);
    }
    let admitted = [memory("' 1Gi '"), memory("1e9"), bytes("\"YWJj\\nYR==\\n\""), bytes("''"), created("null")];
    for manifest in admitted.into_iter().chain([lease("2030-01-31T12:00:00.000000+01:00"), pod("args: [null]", "")]) {
        assert_clean(&manifest, &[]);
    }
}

#[test]
fn a_secret_value_stays_out_of_every_message() {
    let secret = object("v1", "Secret", "data: {a: hunter2!, b: 73519}\nstringData: {c: 73519, d: [hunter2]}");
    let report = check_manifest(&secret, &[]);
    assert_eq!(report.faults().len(), 4);
    assert!(["hunter2", "73519"].iter().all(|value| !report.json.to_string().contains(value)), "{report:?}");
}

#[test]
fn the_metadata_of_a_custom_resource_has_a_shape_too() {
    let widget = |metadata: &str| object("example.com/v1", "Widget", "spec: {any: 1}").replace("demo", metadata);
    assert_finds(&widget("demo, lables: {}"), &[], "error schema/unknown-field metadata.lables", "`labels`");
    assert_finds(&widget("demo, labels: {tier: 1}"), &[], "error schema/type metadata.labels[tier]", "quote it");
}

#[test]
fn a_definition_drops_unknown_fields_only_under_items() {
    let definition = |property: &str| {
        let version = format!(
            "{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, properties: {{a: {property}}}}}}}}}"
        );
        let spec =
            format!("spec: {{group: a.io, scope: Cluster, names: {{kind: A, plural: as}}, versions: [{version}]}}");
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &spec).replace("demo", "as.a.io")
    };
    let field = "spec.versions[0].schema.openAPIV3Schema.properties[a]";
    let fault = format!("error schema/unknown-field {field}.readOnly");
    assert_finds(&definition("{type: string, readOnly: true}"), &[], &fault, "unknown field");
    assert_clean(&definition("{type: array, items: {type: string, readOnly: true}}"), &[]);
    let fault = format!("error schema/type {field}.items.maxLength");
    assert_finds(&definition("{type: array, items: {type: string, maxLength: '3'}}"), &[], &fault, "quotes");
}

#[test]
fn a_kind_is_judged_by_the_chosen_version() {
    const FLOW: &str = "flowcontrol.apiserver.k8s.io/v1beta3";
    for (api_version, kind, version, fault, words) in [
        ("v1", "Configmap", "1.34", "error schema/unknown-kind kind", "did you mean `ConfigMap`?"),
        ("v1", "Deployment", "1.34", "error schema/unknown-kind apiVersion", "use apiVersion apps/v1"),
        (
            "extensions/v1beta1",
            "Ingress",
            "1.29",
            "error schema/removed-api apiVersion",
            "1.22; use apiVersion networking.k8s.io/v1",
        ),
        ("policy/v1beta1", "PodSecurityPolicy", "1.34", "error schema/removed-api apiVersion", "pod-security"),
        (FLOW, "FlowSchema", "1.32", "error schema/removed-api apiVersion", "removed in Kubernetes 1.32"),
        (FLOW, "FlowSchema", "1.31", "warning schema/deprecated-api apiVersion", "1.32 removes it"),
        ("resource.k8s.io/v1", "DeviceClass", "1.33", "error schema/unknown-kind apiVersion", "arrives in 1.34"),
        (
            "resource.k8s.io/v1beta1",
            "DeviceClass",
            "1.34",
            "warning schema/optional-api apiVersion",
            "resource.k8s.io/v1",
        ),
    ] {
        let spec = if kind == "FlowSchema" { "spec: {priorityLevelConfiguration: {name: low}}" } else { "" };
        assert_finds(&object(api_version, kind, spec), &["--kubernetes-version", version], fault, words);
    }
}

#[test]
fn a_field_of_another_version_says_which_has_it() {
    let newer = pod("", "resources: {limits: {cpu: 1}}");
    assert_finds(
        &newer,
        &["--kubernetes-version", "1.31"],
        "error schema/unknown-field spec.resources",
        "arrives in 1.32",
    );
    assert_clean(&newer, &["--kubernetes-version", "1.32"]);
    let older = pod("", "resourceClaims: [{name: gpu, resourceClaimName: gpu, source: {}}]");
    assert_finds(&older, &[], "error schema/unknown-field spec.resourceClaims[0].source", "1.30 is the last");
}

#[test]
fn what_one_apply_mode_refuses_is_an_error_only_there() {
    let null_selector = "spec: {selector: {matchLabels: {app: null}}, \
        template: {metadata: {labels: {app: null}}, spec: {containers: [{name: a, image: a}]}}}";
    let large = config_map(&format!("data: {{a: &a {}, b: *a, c: *a}}", "<".repeat(15_000)));
    let ports = "ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]";
    for (manifest, field, refusers) in [
        (pod("env: [{name: A}, {name: B}, {name: A}]", ""), "spec.containers[0].env[2].name", &["server"][..]),
        (pod(ports, ""), "spec.containers[0].ports[2]", &["server"]),
        (pod("limits: null", ""), "spec.containers[0].limits", &["server"]),
        (config_map("binaryData: {key: [104, 105]}"), "binaryData[key]", &["server"]),
        (pod("", "imagePullSecrets: [null]"), "spec.imagePullSecrets[0]", &["server"]),
        (config_map("").replace("demo", "demo, uid: a1"), "metadata.uid", &["server"]),
        (large, "metadata.name", &["client"]),
        (object("apps/v1", "Deployment", null_selector), "spec.selector", &["client"]),
        (config_map("").replace("name", "generateName"), "metadata.generateName", &["client", "server"]),
    ] {
        assert_finds(&manifest, &[], &format!("warning schema/apply-mode {field}"), "apply refuses");
        for mode in ["client", "server"] {
            if refusers.contains(&mode) {
                assert_finds(&manifest, &["--apply-mode", mode], &format!("error schema/apply-mode {field}"), "");
            } else {
                assert_clean(&manifest, &["--apply-mode", mode]);
            }
        }
    }
}

#[test]
fn what_the_chosen_mode_lets_through_is_no_error() {
    assert_clean(&config_map("data: {bad key: null}"), &["--apply-mode", "client"]);
    assert_clean(&config_map("").replace("name: demo", "generateName: demo-, annotations: {helm.sh/hook: test}"), &[]);
    let wrapped = object("v1", "Service", "spec: {ports: [{port: 4294967376}]}");
    assert_finds(&wrapped, &["--apply-mode", "server"], "warning schema/apply-mode spec.ports[0]", "another number");
}
