//! Two places that must agree: a path and its volume, a claim and its volume, a template and its keys, and the like.

use crate::argo::{fleet, source};
use crate::placeholders::{expect, pod};
use crate::support::{Project, config_map, text};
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
fn a_flux_release_that_is_not_fetched_hides_only_its_own_namespace() {
    let missing = |namespace: &str| {
        let chart = "chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts}}}";
        let apps = object("v1", "Namespace", "shop", "")
            + &object(
                "source.toolkit.fluxcd.io/v1",
                "HelmRepository",
                "charts, namespace: flux-system",
                "url: 'https://example.com'",
            )
            + &object(
                "helm.toolkit.fluxcd.io/v2",
                "HelmRelease",
                "web, namespace: flux-system",
                &format!("interval: 1h, targetNamespace: {namespace}, {chart}"),
            )
            + &deployment("api, namespace: shop", "", "envFrom: [{configMapRef: {name: settings}}]");
        let spec = "interval: 1h, prune: true, path: apps, sourceRef: {kind: GitRepository, name: flux-system}";
        let entry = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps, namespace: flux-system", spec);
        let report = Project::new(&[("clusters/prod/apps.yaml", &entry), ("apps/all.yaml", &apps)]).check(&[]);
        report.faults().iter().any(|fault| fault.starts_with("warning deploy/missing"))
    };
    assert!(missing("default") && !missing("shop"));
}

#[test]
fn the_rest_of_a_kustomization_is_checked_without_its_remote_chart() {
    const KUSTOMIZATION: &str = "resources: [own.yaml]\nhelmCharts: [{name: web, repo: 'https://example.com', version: 1.0.0}]\n\
        images: [{name: of-the-chart, newTag: '2'}]\npatches: [{target: {kind: Deployment}, patch: '- {op: remove, path: /a}'}]";
    for project in [Project::new(&[]), fleet(&source("path: own"))] {
        project.write("own/kustomization.yaml", KUSTOMIZATION);
        project.write("own/own.yaml", config_map("  a: b"));
        let report = project.check(&["own"]);
        assert!(report.findings().is_empty() && report.targets()[0].contains("partial"), "{report:#?}");
        project.write("own/own.yaml", config_map("  a: 1"));
        assert!(project.check(&[]).faults().contains(&"error schema/type data[a]".into()));
    }
}

#[test]
fn a_chart_that_is_left_out_may_bring_objects_to_the_namespace_of_its_kustomization() {
    let project = fleet(&source("path: own"));
    let own =
        object("v1", "Namespace", "tools", "") + &deployment("api", "", "envFrom: [{configMapRef: {name: settings}}]");
    project.write("own/own.yaml", own);
    let lacks = |charts: &str| {
        project.write("own/kustomization.yaml", format!("namespace: tools\nresources: [own.yaml]\n{charts}"));
        project.check(&[]).faults().iter().any(|fault| fault.contains("deploy/missing"))
    };
    assert!(lacks("") && !lacks("helmCharts: [{name: web, repo: 'https://example.com', version: 1.0.0}]"));
}

#[test]
fn a_change_beside_a_remote_chart_is_judged_as_far_as_the_files_show() {
    const CHART: &str = "name: web, repo: 'https://example.com', version: 1.0.0, valuesFile: values.yaml";
    let project = fleet(&source("path: own"));
    let write = |chart: &str, rest: &str| {
        project.write(
            "own/kustomization.yaml",
            format!("resources: [own.yaml]\nhelmCharts: [{{{CHART}{chart}}}]\n{rest}"),
        );
    };
    let rules = || {
        let report = project.check(&["--changed-since", "HEAD", "--only-new"]);
        Vec::from_iter(report.findings().iter().map(|finding| text(&finding["rule"]).to_owned())).join(" ")
    };
    write("", "");
    project.write("own/values.yaml", "size: 1");
    project.write("own/own.yaml", object("v1", "Namespace", "shop", "") + "---\n" + &config_map("  a: b"));
    project.commit();

    write(", targetNamespace: shop", "");
    assert!(rules().contains("render/failed"), "{}", rules());
    write("", "patches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: of-the-chart}}'}]");
    assert_eq!(rules(), "update/unchecked");
    write("", "");
    project.write("own/own.yaml", project.read("own/own.yaml").replace("a: b", "a: c"));
    assert_eq!(rules(), "");
    project.write("own/values.yaml", "size: 2");
    assert_eq!(rules(), "update/unchecked");
}

#[test]
fn a_path_that_is_one_folder_off_is_reported_even_where_nothing_deploys_it() {
    let project = fleet(&source("path: own"));
    for folder in ["own", "spare/base"] {
        project.write(&format!("{folder}/kustomization.yaml"), "resources: [own.yaml]");
        project.write(&format!("{folder}/own.yaml"), config_map("  a: b"));
    }
    let helps = |entry: &str| {
        project.write("spare/overlays/test/kustomization.yaml", format!("resources: [{entry}]"));
        let report = project.check(&[]);
        let missing = report.findings().iter().filter(|finding| finding["rule"] == "render/missing-file");
        Vec::from_iter(missing.map(|finding| format!("{} {}", text(&finding["severity"]), text(&finding["help"]))))
            .concat()
    };
    assert!(helps("../base").starts_with("warning did you mean `../../base`"), "{}", helps("../base"));
    assert_eq!(helps("generated.yaml"), "");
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

#[test]
fn an_object_of_helm_charts_without_a_namespace_is_only_a_warning() {
    const ACCOUNT: &str = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: web}\n";
    let project = fleet(&source("path: own").replace(", namespace: shop", ""));
    project.write("own/charts/web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    project.write("own/charts/web/values.yaml", "size: 1");
    project.write("own/charts/web/templates/account.yaml", ACCOUNT);
    project.write("own/account.yaml", ACCOUNT);
    for (kustomization, severity) in [("helmCharts: [{name: web}]", "warning"), ("resources: [account.yaml]", "error")]
    {
        project.write("own/kustomization.yaml", kustomization);
        let faults = project.check(&[]).faults();
        assert!(faults.contains(&format!("{severity} deploy/namespace metadata.namespace")), "{faults:?}");
    }
}
