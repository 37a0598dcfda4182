//! A pod against itself, its Service, its rights and its policies; and Ingresses and monitors against each other.

use crate::placeholders::{core, custom, expect, pod};

const PORT: &str = "warning ref/port";
const RIGHTS: &str = "warning ref/rights";

/// The pod with more fields in its spec.
fn with_spec(pod: String, fields: &str) -> String {
    pod.replace("spec: {containers", &format!("spec: {{{fields}, containers"))
}

fn named(manifest: String, name: &str) -> String {
    manifest.replace("metadata: {name: web", &format!("metadata: {{name: {name}"))
}

#[test]
fn a_port_must_be_declared_or_mentioned() {
    let probed = |port: u16, more: &str| {
        pod(&format!("ports: [{{containerPort: 3000}}], readinessProbe: {{tcpSocket: {{port: {port}}}}}, {more}"))
    };
    let service = |target: u16| {
        core(
            "Service",
            "web",
            &format!("spec: {{selector: {{app: web}}, ports: [{{port: 8081, targetPort: {target}}}]}}"),
        )
    };
    let from_settings = "envFrom: [{configMapRef: {name: settings}}]";
    expect(&[
        (probed(4000, ""), PORT),
        (probed(4000, "args: [--health=:4000]"), ""),
        (probed(4000, from_settings) + &core("ConfigMap", "settings", "data: {HEALTH: '4000'}"), ""),
        (probed(4000, from_settings) + &core("ConfigMap", "settings", "data: {HEALTH: '40000'}"), PORT),
        (probed(8081, ""), ""),
        (probed(8081, "") + &service(3000), PORT),
        (probed(3000, "") + &service(8080), PORT),
        (probed(3000, "env: [{name: PORT, value: '8080'}]") + &service(8080), ""),
        (pod("args: []") + &service(8080), ""),
    ]);
}

#[test]
fn a_probe_cannot_reach_the_loopback_address() {
    let probed = |args: &str, host: &str| {
        pod(&format!("args: [{args}], livenessProbe: {{httpGet: {{port: 80, host: '{host}'}}}}"))
    };
    expect(&[
        (probed("", "localhost"), "warning deploy/probe"),
        (with_spec(probed("", "localhost"), "hostNetwork: true"), ""),
        (probed("--bind-address=127.0.0.1", ""), "warning deploy/probe"),
        (probed("'--web.listen-address=127.0.0.1:80'", ""), "warning deploy/probe"),
        (probed("'--metrics-bind-address=127.0.0.1:8080'", ""), ""),
        (probed("--bind-address=127.0.0.1, '--health=:80'", ""), ""),
    ]);
}

#[test]
fn the_runtime_refuses_some_mounts() {
    let mounted = |mounts: &str| {
        with_spec(
            pod(&format!("volumeMounts: [{mounts}]")),
            "volumes: [{name: a, configMap: {name: a}}, {name: b, emptyDir: {}}]",
        )
    };
    let warning = "warning deploy/container";
    expect(&[
        (mounted("{name: a, mountPath: /}"), "error deploy/container"),
        (mounted("{name: a, mountPath: /etc/}"), warning),
        (mounted("{name: a, mountPath: /run/secrets}"), warning),
        (mounted("{name: b, mountPath: /run}, {name: a, mountPath: /etc/web}"), ""),
        (mounted("{name: a, mountPath: /conf}, {name: a, mountPath: /conf/more, subPath: more}"), warning),
        (mounted("{name: b, mountPath: /conf}, {name: a, mountPath: /conf/more, subPath: more}"), ""),
    ]);
}

#[test]
fn arguments_units_and_images() {
    let asking = |resources: &str| pod(&format!("resources: {{requests: {{{resources}}}}}"));
    let template = "{template: {spec: {containers: [{name: web}]}}}";
    expect(&[
        (pod("args: ['--port 80']"), "warning value/argument"),
        (pod("args: ['--motto=a b', '-c a=b']"), ""),
        (pod("command: [start.sh, '--port 80']"), ""),
        (pod("command: [envoy, '--base-id 1']"), ""),
        (asking("memory: 512m"), "warning value/unit"),
        (asking("memory: 512"), "warning value/unit"),
        (asking("cpu: 100Mi"), "warning value/unit"),
        (asking("memory: 107374182400m, cpu: 100m, ephemeral-storage: 0"), ""),
        (custom("argoproj.io/v1alpha1", "Rollout", template), "error deploy/container"),
        (custom("example.com/v1", "Database", template), ""),
    ]);
}

fn with_rights(container: &str, rule: &str) -> String {
    let rbac = |kind: &str, fields: &str| {
        core(kind, "web", fields).replace("apiVersion: v1", "apiVersion: rbac.authorization.k8s.io/v1")
    };
    core("ServiceAccount", "web", "")
        + &with_spec(pod(container), "serviceAccountName: web")
        + &rbac("Role", &format!("rules: [{{{rule}}}]"))
        + &rbac(
            "RoleBinding",
            "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: web}\nsubjects: [{kind: ServiceAccount, name: web}]",
        )
}

#[test]
fn kubectl_and_leader_election_need_their_rights() {
    let reader = "apiGroups: [apps], resources: [deployments], verbs: [get, list]";
    let kubectl = |words: &str| with_rights(&format!("command: [kubectl, {words}]"), reader);
    let script = |text: &str| with_rights(&format!("command: [sh, -c, '{text}']"), reader);
    expect(&[
        (kubectl("get, deploy, -o, name"), ""),
        (kubectl("rollout, restart, deployment/web"), RIGHTS),
        (kubectl("get, deploy, -A"), RIGHTS),
        (kubectl("get, nodes"), RIGHTS),
        (kubectl("get, nodes, --context, other"), ""),
        (kubectl("get, widgets"), ""),
        (script("until kubectl get deploy/$NAME; do sleep 1; done"), ""),
        (script("echo kubectl delete pods"), ""),
        (script("set -e; key=$(kubectl get secret login -o name)"), RIGHTS),
        (script("kubectl -n $OWN scale deploy web --replicas 0 | tee"), RIGHTS),
        (kubectl("get, nodes").replace("kind: Role, name: web", "kind: ClusterRole, name: view"), ""),
        (with_rights("args: [--leader-elect]", reader), RIGHTS),
        (with_rights("args: [--leader-elect=false]", reader), ""),
        (
            with_rights(
                "args: [--leader-elect]",
                "apiGroups: [coordination.k8s.io], resources: [leases], verbs: ['*']",
            ),
            "",
        ),
    ]);
}

#[test]
fn limited_egress_needs_a_rule_for_dns() {
    let policy = |egress: &str| {
        custom(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            &format!("{{podSelector: {{}}, policyTypes: [Egress], egress: [{egress}]}}"),
        )
    };
    let caller = pod("env: [{name: DB, value: 'postgres://db:5432'}]");
    let (blocked, dns) = ("warning ref/network-policy", "{ports: [{port: 53, protocol: UDP}]}");
    expect(&[
        (policy("") + &caller, blocked),
        (policy("") + &pod("args: []"), ""),
        (policy("{ports: [{port: 53}]}") + &pod("args: []"), blocked),
        (policy("{to: [{podSelector: {}}]}") + &caller, blocked),
        (policy("{to: [{namespaceSelector: {}}]}") + &caller, ""),
        (policy("") + &named(policy(dns), "dns") + &caller, ""),
        (policy("") + &caller + &custom("cilium.io/v2", "CiliumClusterwideNetworkPolicy", "{}"), ""),
    ]);
}

#[test]
fn two_ingresses_cannot_serve_one_path() {
    let ingress = |name: &str, class: &str, path: &str| {
        let entry =
            format!("{{path: {path}, pathType: Prefix, backend: {{service: {{name: {name}, port: {{number: 80}}}}}}}}");
        let spec =
            format!("{{ingressClassName: {class}, rules: [{{host: a.example.com, http: {{paths: [{entry}]}}}}]}}");
        named(custom("networking.k8s.io/v1", "Ingress", &spec), name)
    };
    let shop = ingress("shop", "public", "/");
    let canary = ingress("blog", "public", "/")
        .replace("{name: blog}", "{name: blog, annotations: {nginx.ingress.kubernetes.io/canary: 'true'}}");
    expect(&[
        (ingress("blog", "public", "/") + &shop, "warning ref/ingress"),
        (ingress("blog", "private", "/") + &shop, ""),
        (ingress("blog", "public", "/blog") + &shop, ""),
        (canary + &shop, ""),
    ]);
}

#[test]
fn a_snippet_is_reported_only_beside_a_controller_that_refuses_it() {
    let ingress =
        custom("networking.k8s.io/v1", "Ingress", "{defaultBackend: {service: {name: web, port: {number: 80}}}}");
    let ingress = named(ingress, "web, annotations: {nginx.ingress.kubernetes.io/server-snippet: 'deny all;'}");
    let settings = |value: bool| {
        core("ConfigMap", "ingress-nginx-controller", &format!("data: {{allow-snippet-annotations: '{value}'}}"))
    };
    expect(&[
        (settings(false) + &ingress, "warning contract/ingress-nginx"),
        (settings(true) + &ingress, ""),
        (ingress, ""),
    ]);
}

#[test]
fn a_monitor_must_be_selected_by_a_prometheus_that_is_there() {
    let of_operator =
        |kind: &str, metadata: &str, spec: &str| named(custom("monitoring.coreos.com/v1", kind, spec), metadata);
    let server = |spec: &str| of_operator("Prometheus", "main, namespace: metrics", spec);
    let monitor = of_operator("PodMonitor", "web, namespace: shop, labels: {team: shop}", "{selector: {}}");
    let unselected = "warning ref/monitor";
    expect(&[
        (
            server("{podMonitorSelector: {matchLabels: {team: bank}}, podMonitorNamespaceSelector: {}}") + &monitor,
            unselected,
        ),
        (server("{podMonitorSelector: {matchLabels: {team: shop}}, podMonitorNamespaceSelector: {}}") + &monitor, ""),
        (server("{podMonitorSelector: {matchLabels: {team: shop}}}") + &monitor, unselected),
        (server("{podMonitorSelector: {matchLabels: {team: bank}}}") + &monitor, ""),
        (server("{}") + &monitor, ""),
    ]);
}
