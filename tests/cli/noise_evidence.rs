//! Warnings that other files of the repository explain, each beside a real fault in the same place.

use crate::standing::{COUNTED, FLUX, account, counts};
use crate::support::{CHART, Project, chart, config_map, pod};

const CLEAN: [u64; 3] = [0; 3];
const WARNED: [u64; 3] = [0, 1, 0];

fn of_files(files: &[(&str, &str)]) -> [u64; 3] {
    counts(&Project::new(files).check(&[]))
}

/// A Namespace, and in it a pod that needs the ServiceAccount `runner`.
fn shop() -> String {
    let pod = pod("  serviceAccountName: runner").replacen("  name: web\n", "  name: web\n  namespace: shop\n", 1);
    format!("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n---\n{pod}")
}

fn runner(namespace: &str) -> String {
    format!("{}  namespace: {namespace}\n", account("runner"))
}

#[test]
fn an_object_that_a_command_creates_is_counted() {
    let project = |command: &str| Project::new(&[("k8s/a.yaml", &shop()), ("docs/setup.md", command)]);
    for (command, expected) in [
        ("kubectl create serviceaccount runner", COUNTED),
        ("Run `kubectl -n shop create sa \\\r\n  runner`.", COUNTED),
        ("kubectl create sa runner --namespace=$NAMESPACE", COUNTED),
        ("kubectl create sa runner -n other", WARNED),
        ("kubectl create sa runners", WARNED),
        ("kubectl create secret generic runner", WARNED),
        ("kubectl get sa runner", WARNED),
    ] {
        assert_eq!(counts(&project(command).check(&[])), expected, "{command}");
    }
    assert_eq!(project("kubectl create sa runner").check(&["--cluster", "new"]).status, 1);
}

#[test]
fn an_object_that_another_folder_has_is_counted_in_every_shard() {
    let project = |other: &str| Project::new(&[("web/a.yaml", &shop()), ("access/a.yaml", other)]);
    assert_eq!(counts(&project(&runner("shop")).check(&[])), COUNTED);
    for shard in ["1/2", "2/2"] {
        assert_eq!(counts(&project(&runner("shop")).check(&["--shard", shard]))[1], 0);
    }
    assert_eq!(counts(&project(&runner("other")).check(&[])), WARNED);
    // A folder with the same pod is another environment.
    assert_eq!(counts(&project(&format!("{}---\n{}", runner("shop"), shop())).check(&[])), [0, 2, 0]);
}

#[test]
fn an_object_for_another_cluster_is_still_missing() {
    let application = |name: &str, cluster: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}\nspec:\n  \
            project: default\n  source: {{repoURL: https://example.com/fleet, path: {name}}}\n  \
            destination: {{name: {cluster}, namespace: shop}}\n"
        )
    };
    let warnings = |one: &str, two: &str| {
        let (web, access) = (shop(), runner("shop"));
        of_files(&[("one/a.yaml", one), ("two/a.yaml", two), ("web/a.yaml", &web), ("access/a.yaml", &access)])[1]
    };
    assert_eq!(warnings(&application("web", "prod"), &application("access", "prod")), 0);
    assert_eq!(warnings(&application("web", "prod"), &application("access", "staging")), 1);
    let flux = |path| FLUX.replace("PATH", path).replace("targetNamespace: a, ", "");
    assert_eq!(warnings(&flux("web"), &flux("access")), 1);
}

#[test]
fn a_patch_for_a_kind_that_the_build_lacks_is_counted() {
    let check = |target: &str, more: &str| {
        let list =
            format!("resources: [a.yaml]\npatches: [{{target: {target}, patch: '- {{op: remove, path: /x}}'}}]\n");
        of_files(&[("kustomization.yaml", &list), ("a.yaml", &(account("web") + more))])
    };
    assert_eq!(check("{kind: Ingress, name: shop}", ""), COUNTED);
    assert_eq!(check("{kind: Ingress, name: web}", ""), WARNED);
    assert_eq!(check("{kind: ServiceAcount, name: shop}", ""), WARNED);
    let release = "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: db}\n\
        spec: {interval: 1m, chartRef: {kind: OCIRepository, name: db}}\n";
    assert_eq!(check("{kind: Ingress, name: shop}", release)[1], 1);
}

#[test]
fn a_node_port_may_be_in_the_range_that_the_repository_sets() {
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n\
        spec: {type: NodePort, ports: [{port: 80, nodePort: 8080}]}\n";
    for (flag, expected) in [
        ("service-node-port-range: 1025-32767", COUNTED),
        ("- --service-node-port-range=1025-32767", COUNTED),
        ("- name: service-node-port-range\n    value: '1025-32767'", COUNTED),
        ("service-node-port-range: 20000-32767", WARNED),
        ("# service-node-port-range: 1025-32767", WARNED),
    ] {
        let server = format!("extraArgs:\n  {flag}\n");
        assert_eq!(of_files(&[("a.yaml", service), ("nodes/server.yaml", &server)]), expected, "{flag}");
    }
}

#[test]
fn json_may_have_comments_but_no_other_fault() {
    let check = |json: &str| of_files(&[("a.yaml", &config_map(&format!("  a.json: |\n    // why\n    {json}")))]);
    assert_eq!((check(r#"{"id": 2}"#), check(r#"{"id": 2"#)), (COUNTED, WARNED));
}

#[test]
fn a_default_may_describe_what_the_user_of_a_chart_puts_there() {
    let check = |default: &str, data: &str| counts(&chart(&format!("key: {default}\n"), &config_map(data)).check(&[]));
    let printed = "  key.json: {{ .Values.key | quote }}";
    assert_eq!(check("JSON data", printed), COUNTED);
    assert_eq!(check("'{\"id\": 2'", printed), WARNED);
    assert_eq!(check("a", "  key.json: JSON data\n  b: {{ .Values.key }}"), WARNED);
    let sealed = |value: &str| {
        format!(
            "apiVersion: bitnami.com/v1alpha1\nkind: SealedSecret\nmetadata: {{name: a}}\nspec:\n  encryptedData:\n    a: {value}\n"
        )
    };
    assert_eq!(counts(&chart("key: sealed_text\n", &sealed("{{ .Values.key }}")).check(&[]))[1], 0);
    assert_eq!(of_files(&[("a.yaml", &sealed("sealed_text"))])[1], 1);
}

#[test]
fn helm_installs_an_object_that_is_too_large_for_client_side_apply() {
    let large = config_map(&format!("  a: {}", "a".repeat(300_000)));
    assert_eq!(counts(&chart("", &large).check(&[])), COUNTED);
    assert_eq!(chart("", &large).check(&["--apply-mode", "client"]).status, 1);
    assert_eq!(of_files(&[("a.yaml", &large)]), WARNED);
}

#[test]
fn a_file_that_a_step_picks_does_not_meet_the_others_of_its_folder() {
    let check = |script| {
        of_files(&[("deploy.sh", script), ("k8s/a.yaml", &config_map("  a: a")), ("k8s/b.yaml", &config_map("  a: b"))])
    };
    assert_eq!(check("kubectl apply -f k8s/b.yaml\n")[..2], [0, 0]);
    assert_ne!(check("kubectl apply -f k8s/a.yaml -f k8s/b.yaml\n")[..2], [0, 0]);
}

#[test]
fn data_that_nothing_names_is_not_missed() {
    let check = |user: &str| {
        let built = format!("{}---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: shop}}}}\n", pod(user));
        of_files(&[
            ("clusters/prod/apps.yaml", &FLUX.replace("PATH", "app")),
            ("app/kustomization.yaml", "resources: [a.yaml]"),
            ("app/a.yaml", &built),
            ("app/b.yaml", &config_map("  a: a").replace("name: settings", "name: settings\n  namespace: shop")),
        ])
    };
    assert_eq!(check(""), COUNTED);
    assert_ne!(check("      envFrom: [{configMapRef: {name: settings}}]")[1], 0);
}

#[test]
fn an_unused_class_is_evidence_only_under_a_similar_name() {
    let check = |wanted: &str| {
        let objects = format!(
            "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {{name: longhorn-encrypted}}\nprovisioner: a.io/b\n---\n\
            apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: data}}\nspec:\n  storageClassName: {wanted}\n  \
            accessModes: [ReadWriteOnce]\n  resources: {{requests: {{storage: 1Gi}}}}\n"
        );
        of_files(&[("a.yaml", &objects)])
    };
    assert_eq!((check("longhorn-single"), check("longhorn-encrpyted")), (CLEAN, WARNED));
}

#[test]
fn an_unused_secret_is_evidence_only_if_it_gets_the_key() {
    let check = |key: &str| {
        let user = pod(&format!(
            "      env: [{{name: A, valueFrom: {{secretKeyRef: {{name: billing-canary, key: {key}}}}}}}]"
        ));
        let sealed = "---\napiVersion: bitnami.com/v1alpha1\nkind: SealedSecret\nmetadata: {name: billing-alert-bot}\n\
            spec: {encryptedData: {token: AgBy3i4O}}\n";
        of_files(&[("a.yaml", &(user + sealed))])[1]
    };
    assert_eq!((check("user"), check("token")), (0, 1));
}

#[test]
fn a_value_for_a_dependency_may_assume_that_the_release_has_the_name_of_the_chart() {
    let check = |arguments: &[&str]| {
        let user = pod("      envFrom: [{configMapRef: {name: {{ .Values.settings }} }}]");
        let settings = config_map("  a: a").replace("settings", "{{ .Release.Name }}-shop-settings");
        let project = Project::new(&[
            ("shop/Chart.yaml", CHART),
            ("shop/values.yaml", "db: {settings: shop-settings}\n"),
            ("shop/templates/a.yaml", &settings),
            ("shop/charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n"),
            ("shop/charts/db/values.yaml", "settings: a\n"),
            ("shop/charts/db/templates/a.yaml", &user),
        ]);
        counts(&project.check(arguments))[1]
    };
    assert_eq!((check(&[]), check(&["--release-name", "prod"])), (0, 1));
}

#[test]
fn an_annotation_that_never_had_an_effect_is_no_typo() {
    let check = |key: &str| {
        let ingress = format!(
            "apiVersion: networking.k8s.io/v1\nkind: Ingress\n\
            metadata: {{name: web, annotations: {{nginx.ingress.kubernetes.io/session-cookie-{key}: a}}}}\n\
            spec: {{rules: [{{host: example.com}}]}}\n"
        );
        of_files(&[("a.yaml", &ingress)])
    };
    assert_eq!((check("hash"), check("pth")), (CLEAN, WARNED));
}

#[test]
fn whoever_applies_the_source_of_a_cluster_may_apply_other_sources() {
    let source = |name: &str| {
        format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {{name: {name}, namespace: flux-system}}\n\
            spec: {{interval: 1m, url: https://example.com/fleet}}\n"
        )
    };
    let owner = |name: &str, path: &str, source: &str| {
        let owner = FLUX.replace("PATH", path).replace("targetNamespace: a, ", "");
        owner.replace("name: apps", &format!("name: {name}")).replace("name: flux-system", &format!("name: {source}"))
    };
    let warnings = |folder: &str| {
        of_files(&[
            ("clusters/prod/a.yaml", &owner("prod", "clusters/prod", "fleet")),
            ("clusters/prod/b.yaml", &owner("web", "web", "products")),
            (&format!("{folder}/fleet.yaml"), &source("fleet")),
            ("setup/products.yaml", &source("products")),
            ("web/a.yaml", &account("web")),
        ])[1]
    };
    assert_eq!((warnings("setup"), warnings("clusters/prod")), (0, 1));
}
