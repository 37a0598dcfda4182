//! Two places that must agree: a path and its volume, a claim and its volume, a template and its keys, and the like.

use crate::placeholders::{expect, pod};
use crate::support::Project;
use crate::wiring::{deployment, object};

#[test]
fn a_command_line_is_split_as_the_runtime_splits_it() {
    const SPLIT: &str = "warning value/argument";
    expect(&[
        (pod("args: ['--port=80 --debug']"), SPLIT),
        (pod("args: ['--title=a b', '--extra-args=a --b', '--x=--a --b']"), ""),
        (pod("command: ['python app.py']"), SPLIT),
        (pod("command: [sh, -c], args: [echo, hi]"), SPLIT),
        (pod("command: [/bin/sh], args: ['echo a && echo b']"), SPLIT),
        (pod("command: [bash, -euo, pipefail, -c, --], args: ['echo a']"), ""),
        (pod("command: [sh, -c, 'exec web \"$@\"', web, --debug]"), ""),
        (pod("command: [sh, /run.sh, 'a b']"), ""),
    ]);
}

#[test]
fn a_container_names_only_files_that_its_volumes_give() {
    const FILE: &str = "warning ref/file";
    let mounting = |container: &str, mount: &str, source: &str| {
        let containers =
            format!("[{{name: a, image: a, volumeMounts: [{{name: v, mountPath: {mount}}}], {container}}}]");
        let spec = format!("containers: {containers}, volumes: [{{name: v, configMap: {{name: web, {source}}}}}]");
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata: {run.sh: a}\n".to_owned()
            + &object("v1", "Pod", "web", &spec)
    };
    expect(&[
        (mounting("args: [--file=/w/run.sh, /w/, '/w/*.sh', /x/w/b]", "/w", ""), ""),
        (mounting("args: [--file=/w/start.sh]", "/w", ""), FILE),
        (mounting("env: [{name: FILE, value: /w/start.sh}]", "/w/", ""), FILE),
        (mounting("args: [/w/start.sh]", "/w", "items: [{key: run.sh, path: start.sh}]"), ""),
        (mounting("args: [/w/run.sh]", "/w", "items: [{key: run.sh, path: start.sh}]"), FILE),
        (mounting("command: [sh, -c, 'test -f /w/b && cat /w/b']", "/w", ""), ""),
        (mounting("", "/w/run.sh", ""), FILE),
        (mounting("", "/w/run.sh, subPath: run.sh", ""), ""),
        (mounting("command: [/w/run.sh]", "/w", ""), FILE),
        (mounting("command: [sh, -c, /run.sh]", "/run.sh, subPath: run.sh", ""), FILE),
        (mounting("command: [/w/run.sh]", "/w", "defaultMode: 0755"), ""),
        (mounting("command: [sh, /w/run.sh]", "/w", ""), ""),
    ]);
}

#[test]
fn a_claim_fits_the_volume_that_it_names() {
    const VOLUME: &str = "warning ref/volume";
    let pair = |volume: &str, mode: &str, size: &str, claim: &str| {
        let volume =
            format!("accessModes: [ReadWriteOnce], capacity: {{storage: 2Gi}}, hostPath: {{path: /a}}, {volume}");
        let claim =
            format!("volumeName: a, accessModes: [{mode}], resources: {{requests: {{storage: {size}}}}}, {claim}");
        object("v1", "PersistentVolume", "a", &volume)
            + &object("v1", "PersistentVolumeClaim", "b, namespace: shop", &claim)
    };
    expect(&[
        (pair("storageClassName: fast", "ReadWriteOnce", "2048Mi", ""), ""),
        (pair("", "ReadWriteOnce", "3Gi", ""), VOLUME),
        (pair("", "ReadWriteMany", "1Gi", ""), VOLUME),
        (pair("", "ReadWriteOnce", "1Gi", "storageClassName: fast"), VOLUME),
        (pair("", "ReadWriteOnce", "1Gi", "volumeMode: Block"), VOLUME),
        (pair("claimRef: {name: b, namespace: blog}", "ReadWriteOnce", "1Gi", ""), VOLUME),
        (pair("claimRef: {name: b, namespace: shop}", "ReadWriteOnce", "3Gi", ""), ""),
    ]);
}

#[test]
fn an_external_secret_fetches_what_its_template_reads() {
    const REFUSED: &str = "warning contract/external-secrets";
    const DATA: &str = "data: [{secretKey: user, remoteRef: {key: a}}]";
    let secret = |template: &str, source: &str| {
        let spec = format!("target: {{template: {{data: {{a: '{template}'}}}}}}, {source}");
        object("external-secrets.io/v1", "ExternalSecret", "a", &spec)
    };
    expect(&[
        (secret("{{ .user | upper }} {{ with fromJson .user }}{{ .id }}{{ end }}", DATA), ""),
        (secret("{{ printf \"%s\" (.token) }}", DATA), REFUSED),
        (secret("{{ `{{ .user }}` }}", DATA), REFUSED),
        (secret("{{ .user }}", "data: []"), REFUSED),
        (secret("{{ .token }}", "dataFrom: [{extract: {key: a}}]"), ""),
        (secret("{{ .api-token }}", "dataFrom: [{extract: {key: a}}]"), REFUSED),
    ]);
}

#[test]
fn a_helm_repository_has_the_type_of_its_url() {
    let repository = |spec| object("source.toolkit.fluxcd.io/v1", "HelmRepository", "a", spec);
    expect(&[
        (repository("url: 'oci://example.com/a', type: oci"), ""),
        (repository("url: 'oci://example.com/a'"), "error contract/flux"),
        (repository("url: 'https://example.com/a', type: oci"), "error contract/flux"),
    ]);
}

#[test]
fn an_ingress_agrees_with_its_tls_hosts_and_middlewares() {
    let ingress = |id: &str, host: &str| {
        let spec = format!("tls: [{{hosts: ['{host}']}}], rules: [{{host: shop.example.com}}]");
        object("networking.k8s.io/v1", "Ingress", id, &spec)
    };
    let behind = |names: &str| {
        let id = format!("a, annotations: {{traefik.ingress.kubernetes.io/router.middlewares: '{names}'}}");
        ingress(&id, "shop.example.com") + &object("traefik.io/v1alpha1", "Middleware", "login, namespace: edge", "")
    };
    expect(&[
        (ingress("a", "*.example.com"), ""),
        (ingress("a", "blog.example.com"), "warning ref/certificate"),
        (behind("edge-login@kubernetescrd, login@file, other-limits@kubernetescrd"), ""),
        (behind("login@kubernetescrd"), "warning ref/missing"),
        (behind("edge-edge-login@kubernetescrd"), "warning ref/missing"),
        (behind("edge-login"), "warning ref/missing"),
    ]);
}

#[test]
fn a_workload_names_the_account_that_has_its_name_and_roles() {
    let account = "---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: web}\n";
    let binding = "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: web}\n\
        roleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: ServiceAccount, name: web}]\n";
    let user = object("v1", "Pod", "job", "serviceAccountName: web, containers: [{name: a, image: a}]");
    expect(&[
        (deployment("web", "", "") + account + binding, "warning ref/rights"),
        (deployment("web", "", "") + account, ""),
        (deployment("web", "", "") + account + binding + &user, ""),
    ]);
}

#[test]
fn the_secret_of_a_postgres_cluster_has_known_keys() {
    let reading = |key: &str| {
        let env = format!("env: [{{name: A, valueFrom: {{secretKeyRef: {{name: db-app, key: {key}}}}}}}]");
        deployment("web", "", &env) + &object("postgresql.cnpg.io/v1", "Cluster", "db", "instances: 1")
    };
    expect(&[(reading("uri"), ""), (reading("url"), "warning ref/key-or-port")]);
}

#[test]
fn the_values_of_a_release_name_gateways_classes_and_keys() {
    let release = |values: &str| {
        let chart = "chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts}}}";
        object(
            "helm.toolkit.fluxcd.io/v2",
            "HelmRelease",
            "web, namespace: shop",
            &format!("interval: 1h, {chart}, values: {{{values}}}"),
        ) + &object("gateway.networking.k8s.io/v1", "Gateway", "public, namespace: edge", "")
            + "---\napiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: replicated}\nprovisioner: a.b/c\n\
            ---\napiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: shop}\nstringData: {token: abc}\n"
    };
    expect(&[
        (release("route: {parentRefs: [{name: public, namespace: edge}]}, disk: {storageClass: replicated}"), ""),
        (release("route: {parentRefs: [{name: pubilc, namespace: edge}]}"), "warning ref/missing"),
        (release("route: {enabled: false, parentRefs: [{name: pubilc, namespace: edge}]}"), ""),
        (release("disk: {storageClass: replicatd}"), "warning ref/missing"),
        (release("existingSecret: login, existingSecretKey: token"), ""),
        (release("existingSecret: login, existingSecretKey: password"), "warning ref/key-or-port"),
    ]);
}

#[test]
fn a_network_policy_matches_the_namespaces_and_ports_that_are_there() {
    let policy = |labels: &str, rule: &str| {
        let spec = format!("podSelector: {{matchLabels: {{app: web}}}}, ingress: [{{{rule}}}]");
        object("v1", "Namespace", &format!("edge, labels: {{{labels}}}"), "")
            + &deployment("web", "", "ports: [{name: http, containerPort: 80}]")
            + &object("networking.k8s.io/v1", "NetworkPolicy", "web", &spec)
    };
    expect(&[
        (policy("", "from: [{namespaceSelector: {matchLabels: {name: edge}}}]"), "warning ref/network-policy"),
        (policy("name: edge", "from: [{namespaceSelector: {matchLabels: {name: edge}}}]"), ""),
        (policy("", "from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: edge, tier: edge}}}]"), ""),
        (policy("", "ports: [{port: https}]"), "warning ref/network-policy"),
        (policy("", "ports: [{port: https}, {port: http}]"), ""),
    ]);
}

#[test]
fn a_shortened_word_a_misspelt_namespace_and_an_object_without_one_are_evidence() {
    let certificate = |id: &str, name: &str| {
        let spec =
            format!("secretName: {id}, dnsNames: [a.example.com], issuerRef: {{kind: ClusterIssuer, name: {name}}}");
        object("cert-manager.io/v1", "Certificate", id, &spec)
    };
    let issuer = object("cert-manager.io/v1", "ClusterIssuer", "acme-prod", "") + &certificate("user", "acme-prod");
    let issued = |name: &str| certificate("a", name) + &issuer;
    let service = |id: &str| object("v1", "Service", id, "ports: [{port: 80}]");
    let calling = |namespace: &str| {
        let env = format!("env: [{{name: URL, value: 'http://index.{namespace}.svc'}}]");
        let services = service("index, namespace: search") + &service("index, namespace: books");
        let files = [("web.yaml", &*deployment("web, namespace: shop", "", &env)), ("services.yaml", &services)];
        Project::new(&files).check(&[]).faults().concat()
    };
    let routed = |name: &str| {
        let spec = format!("rules: [{{backendRefs: [{{name: {name}, port: 80}}]}}]");
        object("gateway.networking.k8s.io/v1", "HTTPRoute", "a, namespace: shop", &spec) + &service("basket")
    };
    expect(&[
        (issued("acme-production"), "warning ref/missing"),
        (issued("acme-staging"), ""),
        (routed("basket-server"), "warning ref/missing"),
        (routed("basket"), ""),
    ]);
    assert!(calling("saerch").starts_with("warning ref/address") && calling("library").is_empty());
}

#[test]
fn a_custom_resource_without_a_schema_is_held_to_what_its_controller_needs() {
    let branch = |name| {
        object(
            "source.toolkit.fluxcd.io/v1",
            "GitRepository",
            "a",
            &format!("url: 'https://example.com/a', interval: 1h, ref: {{{name}}}"),
        )
    };
    let filter = |pattern| {
        object(
            "image.toolkit.fluxcd.io/v1",
            "ImagePolicy",
            "a",
            &format!(
                "imageRepositoryRef: {{name: a}}, policy: {{}}, filterTags: {{pattern: '{pattern}', extract: $time}}"
            ),
        )
    };
    let sealed = |value| object("bitnami.com/v1alpha1", "SealedSecret", "a", &format!("encryptedData: {{a: {value}}}"));
    expect(&[
        (branch("branch: refs/heads/main"), "error contract/flux"),
        (branch("name: refs/heads/main"), ""),
        (filter("main-(?P<ts>.+)"), "error contract/flux"),
        (filter("main-(?P<time>.+)"), ""),
        (sealed("to_do"), "warning contract/sealed-secrets"),
        (sealed("AgBy3i4O"), ""),
        (object("example.com/v1", "Widget", "a", "size: 1") + "annotations: {a: b}\n", "warning schema/unknown-field"),
    ]);
}
