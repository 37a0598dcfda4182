//! Faults from public bug reports that the API server refuses, each tried wherever its kind can occur.

use crate::support::{Project, text};

/// Manifests, each with the one error that it should draw as `RULE FIELD`, or none.
#[derive(Default)]
struct Cases(Vec<(String, Option<String>)>);

impl Cases {
    fn refuse(&mut self, manifest: String, rule: &str, field: &str) {
        self.0.push((manifest, Some(format!("{rule} {field}"))));
    }

    fn admit(&mut self, manifest: String) {
        self.0.push((manifest, None));
    }

    fn verify(self) {
        let project = Project::new(&[]);
        let files: Vec<_> = (0..self.0.len()).map(|number| format!("{number}.yaml")).collect();
        for (file, (manifest, _)) in files.iter().zip(&self.0) {
            project.write(file, manifest);
        }
        let report = project.check(&files.iter().map(String::as_str).collect::<Vec<_>>());
        for (file, (manifest, expected)) in files.iter().zip(self.0) {
            let errors = report.findings().iter().filter(|each| each["file"] == **file && each["severity"] == "error");
            let found: Vec<_> =
                errors.map(|each| format!("{} {}", text(&each["rule"]), text(&each["field"]))).collect();
            assert_eq!(found, Vec::from_iter(expected), "{manifest}");
        }
    }
}

fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}}}\n{rest}\n")
}

const APP: &str = "containers: [{name: app, image: example.com/app:1}]";

/// A kind that holds a pod template.
struct Workload {
    api_version: &'static str,
    kind: &'static str,
    template_path: &'static str,
    /// What surrounds the template, which stands at `@`.
    around: &'static str,
}

const SELECTING: &str = "spec: {selector: {matchLabels: {app: shop}}, template: @}";
const WORKLOADS: [Workload; 8] = [
    Workload::selecting("Deployment"),
    Workload::selecting("ReplicaSet"),
    Workload::selecting("StatefulSet"),
    Workload::selecting("DaemonSet"),
    Workload {
        api_version: "v1",
        around: "spec: {selector: {app: shop}, template: @}",
        ..Workload::selecting("ReplicationController")
    },
    Workload { api_version: "batch/v1", around: "spec: {template: @}", ..Workload::selecting("Job") },
    Workload {
        api_version: "batch/v1",
        kind: "CronJob",
        template_path: "spec.jobTemplate.spec.template",
        around: "spec: {schedule: '@daily', jobTemplate: {spec: {template: @}}}",
    },
    Workload { api_version: "v1", kind: "PodTemplate", template_path: "template", around: "template: @" },
];

impl Workload {
    const fn selecting(kind: &'static str) -> Self {
        Self { api_version: "apps/v1", kind, template_path: "spec.template", around: SELECTING }
    }

    fn is_batch(&self) -> bool {
        self.api_version == "batch/v1"
    }

    fn with_template(&self, name: &str, metadata: &str, spec: &str) -> String {
        let template = format!("template: {{metadata: {{{metadata}}}, spec: {{{spec}}}}}");
        object(self.api_version, self.kind, name, &self.around.replace("template: @", &template))
    }

    fn manifest(&self, name: &str, metadata: &str, spec: &str) -> String {
        let restart = if self.is_batch() { "Never" } else { "Always" };
        self.with_template(name, metadata, &format!("restartPolicy: {restart}, {spec}"))
    }
}

/// Tries a pod spec in a Pod and in every workload.
fn in_every_pod(cases: &mut Cases, spec: &str, fault: Option<(&str, &str)>) {
    let pod = (object("v1", "Pod", "shop", &format!("spec: {{{spec}}}")), "spec".to_owned());
    let workloads = WORKLOADS
        .iter()
        .map(|each| (each.manifest("shop", "labels: {app: shop}", spec), format!("{}.spec", each.template_path)));
    for (manifest, path) in workloads.chain([pod]) {
        match fault {
            Some((rule, field)) => cases.refuse(manifest, rule, &format!("{path}.{field}")),
            None => cases.admit(manifest),
        }
    }
}

#[test]
fn container_faults_are_found_in_every_kind_of_container() {
    let mut cases = Cases::default();
    for (fields, rule, field) in [
        ("args: [--colour, yes]", "schema/type", "args[1]"),
        ("env: [{name: PORT, value: 8080}]", "schema/type", "env[0].value"),
        (
            "env: [{name: A, value: a, valueFrom: {secretKeyRef: {name: a, key: a}}}]",
            "api/conflict",
            "env[0].valueFrom",
        ),
        ("ports: [{name: metrics-exporter, containerPort: 80}]", "api/name", "ports[0].name"),
        ("startupProbe: {tcpSocket: {port: '8080'}}", "api/name", "startupProbe.tcpSocket.port"),
        ("readinessProbe: {httpGet: {port: '8080'}}", "api/name", "readinessProbe.httpGet.port"),
        ("livenessProbe: {tcpSocket: {port: 80}, httpGet: {port: 80}}", "api/conflict", "livenessProbe.httpGet"),
        ("resources: {limits: {memory: 512MiB}}", "schema/unreadable-value", "resources.limits[memory]"),
        ("resources: {requests: {memory: 1Gi}, limits: {memory: 1G}}", "api/conflict", "resources.requests[memory]"),
        ("resources: {requests: {cpu: 1}, limits: {cpu: 999m}}", "api/conflict", "resources.requests[cpu]"),
        ("volumeMounts: [{name: cache, mountPath: /cache}]", "api/reference", "volumeMounts[0].name"),
    ] {
        let container = format!("name: side, image: example.com/side:1, {fields}");
        in_every_pod(
            &mut cases,
            &format!("containers: [{{{container}}}]"),
            Some((rule, &format!("containers[0].{field}"))),
        );
        let sidecar = format!("{APP}, initContainers: [{{restartPolicy: Always, {container}}}]");
        in_every_pod(&mut cases, &sidecar, Some((rule, &format!("initContainers[0].{field}"))));
    }
    let lookalikes =
        "livenessProbe: {tcpSocket: {port: 9}, httpGet: null}, resources: {limits: {cpu: 0.5, memory: 1024}}";
    in_every_pod(&mut cases, &format!("containers: [{{name: app, image: example.com/app:1, {lookalikes}}}]"), None);
    in_every_pod(&mut cases, &format!("{APP}, volumeMounts: []"), Some(("schema/unknown-field", "volumeMounts")));
    cases.verify();
}

#[test]
fn a_file_mode_is_octal_only_with_a_leading_zero() {
    let mut cases = Cases::default();
    for (source, fields) in
        [("secret", "secretName: a, "), ("configMap", "name: a, "), ("projected", ""), ("downwardAPI", "")]
    {
        let spec = |mode| format!("{APP}, volumes: [{{name: a, {source}: {{{fields}defaultMode: {mode}}}}}]");
        in_every_pod(&mut cases, &spec("640"), Some(("api/invalid", &format!("volumes[0].{source}.defaultMode"))));
        in_every_pod(&mut cases, &spec("0640"), None);
        in_every_pod(&mut cases, &spec("416"), None);
    }
    cases.verify();
}

#[test]
fn template_metadata_is_judged_in_every_workload() {
    let mut cases = Cases::default();
    for workload in &WORKLOADS {
        let mut refuse = |metadata, rule, field| {
            cases.refuse(
                workload.manifest("shop", metadata, APP),
                rule,
                &format!("{}.{field}", workload.template_path),
            );
        };
        refuse("labels: {app: shop, chart: shop-1.2.3+4f2a}", "api/label", "metadata.labels[chart]");
        refuse("labels: {app: shop}, annotations: {scrape: true}", "schema/type", "metadata.annotations[scrape]");
        if workload.around.contains("selector") {
            refuse("labels: {app: store}", "api/selector", "metadata.labels[app]");
        }
        if workload.is_batch() {
            let field = format!("{}.spec.restartPolicy", workload.template_path);
            cases.refuse(workload.with_template("shop", "", APP), "api/required", &field);
        }
        cases.admit(workload.manifest("shop", "labels: {app: shop}, annotations: null", APP));
    }
    cases.verify();
}

#[test]
fn each_kind_has_its_own_longest_name() {
    let mut cases = Cases::default();
    let mut boundary = |limit: usize, manifest: &dyn Fn(&str) -> String| {
        cases.admit(manifest(&"a".repeat(limit)));
        cases.refuse(manifest(&"a".repeat(limit + 1)), "api/name", "metadata.name");
    };
    for (kind, limit) in [("Deployment", 253), ("Job", 63), ("CronJob", 52)] {
        let workload = WORKLOADS.iter().find(|workload| workload.kind == kind).unwrap();
        boundary(limit, &|name| workload.manifest(name, "labels: {app: shop}", APP));
    }
    boundary(63, &|name| object("v1", "Service", name, "spec: {ports: [{port: 80}]}"));
    boundary(63, &|name| object("v1", "Namespace", name, ""));
    for kind in ["ConfigMap", "Secret", "ServiceAccount"] {
        cases.refuse(object("v1", kind, "shop_config", ""), "api/name", "metadata.name");
        cases.refuse(object("v1", kind, "", ""), "api/required", "metadata.name");
    }
    cases.refuse(object("example.com/v1", "Oven", "'system:oven'", ""), "api/name", "metadata.name");
    cases.admit(object("rbac.authorization.k8s.io/v1", "ClusterRole", "'system:auth-delegator'", ""));
    cases.verify();
}

#[test]
fn faults_of_single_kinds_point_at_what_the_author_wrote() {
    let mut cases = Cases::default();
    let service = |spec: &str| object("v1", "Service", "shop", &format!("spec: {{{spec}}}"));
    for kind in ["NodePort", "LoadBalancer"] {
        cases.refuse(
            service(&format!("type: {kind}, clusterIP: None, ports: [{{port: 80}}]")),
            "api/conflict",
            "spec.clusterIP",
        );
    }
    for kind in ["ClusterIP", "null"] {
        let spec = format!("type: {kind}, ports: [{{port: 80, nodePort: 30080}}]");
        cases.refuse(service(&spec), "api/conflict", "spec.ports[0].nodePort");
    }
    let [.., cron_job, _] = &WORKLOADS;
    for schedule in ["0 0 3 * * ?", "0 3 * *", "@reboot"] {
        cases.refuse(cron_job.manifest("shop", "", APP).replace("@daily", schedule), "api/invalid", "spec.schedule");
    }
    let claim =
        "{metadata: {name: 'data}'}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let stateful_set = Workload::selecting("StatefulSet").manifest("shop", "labels: {app: shop}", APP);
    let with_claim = stateful_set.replace("{selector:", &format!("{{volumeClaimTemplates: [{claim}], selector:"));
    cases.refuse(with_claim, "api/name", "spec.volumeClaimTemplates[0].metadata.name");
    for (kind, field) in [("Secret", "data"), ("ConfigMap", "binaryData")] {
        let manifest = object("v1", kind, "shop", &format!("{field}: {{greeting: hello there}}"));
        cases.refuse(manifest, "schema/unreadable-value", &format!("{field}[greeting]"));
    }
    cases.verify();
}
