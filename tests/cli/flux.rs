//! Flux: each cluster is checked as its Kustomizations and HelmReleases will deploy it.

use crate::support::{Project, Report, text};

pub const DEPLOYMENT: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  replicas: 1\n  \
    selector: {matchLabels: {app: web}}\n  template:\n    metadata: {labels: {app: web}}\n    spec:\n      \
    containers: [{name: web, image: example.com/web:1.0}]\n";

pub const BROKEN: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: Not_A_Name\n";

const INGRESS: &str = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: web\nspec:\n  rules:\n    - host: web.${DOMAIN}\n";

pub const ENCRYPTED: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: vars, namespace: flux-system}\ndata:\n  \
    DOMAIN: ENC[AES256_GCM,data:AA,iv:AA,tag:AA,type:str]\n  values.yaml: ENC[AES256_GCM,data:AA,type:str]\n\
    sops:\n  mac: ENC[AES256_GCM,data:AA,type:str]\n";

/// A chart whose Deployment has `.Values.replicas`.
pub fn write_chart(project: &Project, folder: &str) {
    project.write(&format!("{folder}/Chart.yaml"), "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    project.write(&format!("{folder}/values.yaml"), "replicas: 1\n");
    let template = DEPLOYMENT.replace("replicas: 1", "replicas: {{ .Values.replicas }}");
    project.write(&format!("{folder}/templates/web.yaml"), template);
}

/// Its `path` is on line 6, and `fields` start on line 7. It deploys to `default`, unless they say otherwise.
pub fn kustomization(name: &str, path: &str, fields: &str) -> String {
    let mut usual = String::new();
    for (key, value) in [("interval", "10m"), ("prune", "true"), ("targetNamespace", "default")] {
        if !fields.contains(&format!("  {key}:")) {
            usual += &format!("  {key}: {value}\n");
        }
    }
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: \"{name}\", namespace: flux-system}}\n\
        spec:\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n  path: {path}\n{fields}\n{usual}---\n"
    )
}

/// `fields` start on line 5.
pub fn release(fields: &str) -> String {
    let head =
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: flux-system}";
    format!("{head}\nspec:\n{fields}\n  interval: 10m\n---\n")
}

/// A source that is named `charts`.
pub fn flux_source(kind: &str, spec: &str) -> String {
    format!(
        "apiVersion: source.toolkit.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: charts, namespace: flux-system}}\n\
        spec: {{interval: 1h, {spec}}}\n---\n"
    )
}

pub fn data(kind: &str, entries: &str) -> String {
    let field = if kind == "Secret" { "stringData" } else { "data" };
    format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: vars, namespace: flux-system}}\n{field}: {entries}\n---\n")
}

pub fn deploy(fields: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write("clusters/prod/apps.yaml", kustomization("apps", "./apps", fields));
    project
}

pub fn names(report: &Report) -> Vec<&str> {
    report.json["targets"].as_array().unwrap().iter().map(|target| text(&target["name"])).collect()
}

#[track_caller]
pub fn assert_unchecked(report: &Report, reason: &str) {
    assert!(report.faults().is_empty(), "{:?}", report.faults());
    assert!(report.json["unchecked"].to_string().contains(reason), "{}", report.json["unchecked"]);
}

#[test]
fn a_deployed_folder_is_checked_once_with_what_flux_lays_over_it() {
    let fields = "  targetNamespace: shop\n  namePrefix: a-\n  components: [../extra]\n  \
        commonMetadata: {labels: {team: shop}}\n  images: [{name: example.com/web, newTag: \"2.0\"}]";
    let component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [vars.yaml]\n";
    let vars = data("ConfigMap", "{}");
    let files =
        [("apps/deep/web.yaml", DEPLOYMENT), ("extra/kustomization.yaml", component), ("extra/vars.yaml", &vars)];
    let project = deploy(fields, &files);
    assert_eq!(
        names(&project.check(&[])),
        ["clusters/prod/apps.yaml", "clusters/prod: Kustomization flux-system/apps"]
    );
    let output = project.run(&["render"]).stdout;
    for expected in ["name: a-web", "name: a-vars", "namespace: shop", "team: shop", "example.com/web:2.0"] {
        assert!(output.contains(expected), "{expected} in {output}");
    }
    let tree = "cluster clusters/prod\n└─ clusters/prod/apps.yaml  [plain] ";
    let list = project.run(&["list"]).stdout;
    assert!(list.starts_with(tree), "{list}");
    assert!(list.contains("\n   └─ Kustomization flux-system/apps  [kustomize] Flux deploys apps\n"), "{list}");
}

#[test]
fn variables_are_substituted_as_flux_does() {
    let opted_out = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  \
        annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}\ndata: {run: \"echo ${A} ${b[@]}\"}\n";
    let (from_map, from_secret) = (data("ConfigMap", "{DOMAIN: Not_A_Host}"), data("Secret", "{DOMAIN: Hidden_Value}"));
    let (map, secret) =
        ("substituteFrom: [{kind: ConfigMap, name: vars}]", "substituteFrom: [{kind: Secret, name: vars}]");
    let host = "spec.rules[0].host";
    for (post_build, source, manifest, expected) in [
        ("substitute: {DOMAIN: example.com}", "", INGRESS, None),
        ("substitute: {A: a}", "", &INGRESS.replace("DOMAIN", "DOMAIN:=example.com"), None),
        ("substitute: {OTHER: a}", "", opted_out, None),
        ("substitute: {A: a}", "", &data("ConfigMap", "{run: \"echo $${B}\"}"), None),
        (&format!("{map}, substitute: {{DOMAIN: example.com}}"), &from_map, INGRESS, None),
        (map, "", INGRESS, None),
        (secret, ENCRYPTED, INGRESS, None),
        (map, &from_map, INGRESS, Some(host)),
        (secret, &from_secret, INGRESS, Some(host)),
        (
            secret,
            &ENCRYPTED.replace("values.yaml", "B"),
            &INGRESS.replace("DOMAIN", "C"),
            Some("placeholder/undefined"),
        ),
        (
            "substitute: {A: a}",
            "",
            &data("ConfigMap", "{run: \"echo ${a.b}\"}"),
            Some("placeholder/malformed data[run]"),
        ),
        ("substitute: {NUM: \"4\"}", "", &data("ConfigMap", "{count: \"${NUM}\"}"), Some("schema/type data[count]")),
    ] {
        let source = source.replace("values.yaml", "B");
        let project =
            deploy(&format!("  postBuild: {{{post_build}}}"), &[("apps/a.yaml", manifest), ("vars/a.yaml", &source)]);
        project.write("clusters/prod/vars.yaml", kustomization("vars", "./vars", "  targetNamespace: flux-system"));
        let report = project.check(&[]);
        let faults = report.faults();
        assert_eq!(faults.len(), usize::from(expected.is_some()), "{post_build} {manifest} {faults:?}");
        assert!(expected.is_none_or(|expected| faults[0].contains(expected)), "{faults:?}");
        assert!(!(report.json.to_string() + &project.run(&["render"]).stdout).contains("Hidden_Value"));
    }
}

#[test]
fn faults_of_the_flux_object_point_at_its_line() {
    let patch =
        "  patches:\n    - target: {kind: Deployment}\n      patch: '- {op: add, path: /spec/replicas, value: -1}'";
    let circle = kustomization("apps", "./apps", "  dependsOn: [{name: b}]")
        + &kustomization("b", "./apps", "  namePrefix: b-\n  dependsOn: [{name: apps}]");
    for (manifest, fault, line) in [
        (kustomization("apps", "./app", ""), "render/source spec.path", 6),
        (kustomization("apps", "../outside", ""), "render/source spec.path", 6),
        (kustomization("apps", "./apps", "  components: [../none]"), "render/source spec.components[0]", 7),
        (kustomization("apps", "./apps", "  dependsOn: [{name: none}]"), "ref/depends-on spec.dependsOn[0].name", 7),
        (circle, "ref/depends-on spec.dependsOn[0].name", 7),
        (kustomization("apps", "./apps", patch), " spec.replicas", 9),
    ] {
        let report = Project::new(&[("apps/web.yaml", DEPLOYMENT), ("clusters/prod/a.yaml", &manifest)]).check(&[]);
        assert_eq!(report.places(), [format!("clusters/prod/a.yaml:{line}")], "{manifest}");
        assert!(report.status == 1 && report.faults()[0].ends_with(fault), "{:?}", report.faults());
    }
}

#[test]
fn each_cluster_is_a_scope_and_a_bootstrapped_one_deploys_itself() {
    let project = Project::new(&[("apps/web.yaml", DEPLOYMENT)]);
    for cluster in ["fleet/prod", "fleet/test"] {
        project.write(
            &format!("{cluster}/flux-system/gotk-sync.yaml"),
            kustomization("flux-system", cluster, "  targetNamespace: flux-system"),
        );
        project.write(&format!("{cluster}/flux-system/kustomization.yaml"), "resources: [gotk-sync.yaml]\n");
        project.write(&format!("{cluster}/apps.yaml"), kustomization("apps", "./apps", "  targetNamespace: shop"));
    }
    let report = project.check(&[]);
    assert_eq!((report.faults().len(), names(&report).len()), (0, 4), "{:?}", names(&report));
    project.write("fleet/test/more.yaml", kustomization("more", "./apps", "  targetNamespace: shop"));
    let faults = project.check(&[]).faults();
    assert!(faults.len() == 1 && faults[0].contains("ref/duplicate"), "{faults:?}");
}

#[test]
fn what_flux_ignores_is_left_out() {
    let files = [("apps/web.yaml", DEPLOYMENT), ("apps/old/a.yaml", BROKEN), (".sourceignore", "old/\n")];
    let project = deploy("", &files);
    assert!(project.check(&[]).faults().is_empty());
    project.write(".sourceignore", "/apps/\n");
    assert_eq!(project.check(&[]).faults(), ["error render/source spec.path"]);
}

#[test]
fn a_subfolder_is_checked_as_deployed_and_a_named_file_as_it_is() {
    let project = deploy("  postBuild: {substitute: {DOMAIN: example.com}}", &[("apps/a.yaml", INGRESS)]);
    project.write("clusters/prod/other.yaml", kustomization("other", "./absent", ""));
    let report = project.check(&["apps"]);
    assert_eq!((report.status, names(&report)), (0, vec!["clusters/prod: Kustomization flux-system/apps"]));
    assert_eq!(project.check(&["clusters"]).faults(), ["error render/source spec.path"]);
    assert_eq!(project.check(&["clusters/prod/other.yaml"]).status, 0);
}

#[test]
fn a_folder_that_deploys_itself_without_end_is_stopped() {
    let again =
        |name: &str| kustomization(name, "./apps", &format!("  postBuild: {{substitute: {{NUM: \"{name}\"}}}}"));
    let report = Project::new(&[("clusters/prod/a.yaml", &again("a")), ("apps/a.yaml", &again("${NUM}x"))]).check(&[]);
    assert_eq!(report.faults(), ["error render/fan-out"]);
}

#[test]
fn an_encrypted_secret_passes_and_is_counted() {
    assert_unchecked(&Project::new(&[("secret.yaml", ENCRYPTED)]).check(&["secret.yaml"]), "SOPS");
    assert_unchecked(&deploy("  namePrefix: a-", &[("apps/secret.yaml", ENCRYPTED)]).check(&[]), "SOPS");
}

#[test]
fn a_path_in_a_generated_artifact_leads_to_its_folder() {
    let generator = "apiVersion: source.extensions.fluxcd.io/v1beta1\nkind: ArtifactGenerator\n\
        metadata: {name: parts, namespace: flux-system}\nspec:\n  sources: [{alias: all, kind: GitRepository, name: flux-system}]\n  \
        artifacts: [{name: part, copy: [{from: '@all/apps/prod/**', to: '@artifact/prod/'}]}]\n";
    let manifest = kustomization("apps", "./prod", "  postBuild: {substitute: {A: a}}")
        .replace("GitRepository, name: flux-system", "ExternalArtifact, name: part");
    let files =
        [("clusters/prod/a.yaml", &*manifest), ("clusters/prod/b.yaml", generator), ("apps/prod/a.yaml", INGRESS)];
    assert_eq!(Project::new(&files).check(&[]).faults(), ["error placeholder/undefined spec.rules[0].host"]);
}

#[test]
fn an_artifact_may_be_pushed_from_a_subfolder() {
    let manifest = kustomization("apps", "./apps", "  postBuild: {substitute: {A: a}}").replace("GitRepo", "OCIRepo");
    let project = Project::new(&[("deploy/clusters/prod/a.yaml", &manifest), ("deploy/apps/a.yaml", INGRESS)]);
    assert_eq!(project.check(&[]).faults(), ["error placeholder/undefined spec.rules[0].host"]);
}

#[test]
fn a_tutorials_paths_start_at_its_own_folder() {
    for (folder, fault) in
        [("lessons/one", "error api/name metadata.name"), ("clusters/one", "error render/source spec.path")]
    {
        let (apps, web) = (format!("{folder}/apps.yaml"), format!("{folder}/apps/.web/a.yaml"));
        let project = Project::new(&[(&apps, &kustomization("apps", "./apps/.web", "")), (&web, BROKEN)]);
        assert_eq!(project.check(&[]).faults(), [fault], "{folder}");
    }
    let project = Project::new(&[("docs/blog/apps.yaml", &kustomization("apps", "./clusters/mine", ""))]);
    assert_unchecked(&project.check(&[]), "it is an example");
}

#[test]
fn the_folders_of_a_cluster_are_one_entry_if_one_waits_for_another() {
    let settings =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: vars, namespace: flux-system}\ndata: {DOMAIN: a_b}\n";
    let substitutes = "  postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}";
    let project = Project::new(&[
        ("clusters/prod/config/vars.yaml", settings),
        ("clusters/prod/infra/db.yaml", &kustomization("db", "./db", "")),
        ("clusters/prod/apps/web.yaml", &kustomization("web", "./web", substitutes)),
        ("db/db.yaml", &DEPLOYMENT.replace("web", "db")),
        ("web/web.yaml", INGRESS),
    ]);
    assert!(project.run(&["list"]).stdout.contains("cluster clusters/prod/apps\n"));
    let waits = format!("{substitutes}\n  dependsOn: [{{name: db}}]");
    project.write("clusters/prod/apps/web.yaml", kustomization("web", "./web", &waits));
    assert!(project.run(&["list"]).stdout.contains("cluster clusters/prod\n"));
    let report = project.check(&[]);
    assert!(matches!(report.findings(), [only] if text(&only["message"]).contains("web.a_b")), "{:?}", report.faults());
}

#[test]
fn two_owners_that_differ_only_in_labels_are_a_warning() {
    let owner = |name| kustomization(name, name, &format!("  commonMetadata: {{labels: {{part: {name}}}}}"));
    let owners = owner("one") + &owner("two");
    let project =
        Project::new(&[("clusters/prod/apps.yaml", &owners), ("one/a.yaml", DEPLOYMENT), ("two/a.yaml", DEPLOYMENT)]);
    assert!(matches!(project.check(&[]).findings(), [only] if only["severity"] == "warning"));
    project.write("two/a.yaml", DEPLOYMENT.replace("web:1.0", "web:1.1"));
    assert!(matches!(project.check(&[]).findings(), [only] if only["severity"] == "error"));
}

#[test]
fn a_repository_of_releases_alone_gets_its_variables_from_elsewhere() {
    let source = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata:\n  name: web-${cluster}\n\
        spec: {url: 'https://example.com'}\n";
    let project = Project::new(&[
        ("apps/web/kustomization.yaml", "resources: [source.yaml, ingress.yaml]"),
        ("apps/web/source.yaml", source),
        ("apps/web/ingress.yaml", INGRESS),
    ]);
    assert_eq!(project.check(&[]).json["summary"]["errors"], 2);
    project.write("apps/db/release.yaml", release("  chartRef: {kind: OCIRepository, name: db}"));
    assert_eq!(project.check(&[]).json["summary"]["errors"], 0);
    project.write("clusters/prod/web.yaml", kustomization("web", "./apps/web", ""));
    assert_eq!(project.check(&[]).json["summary"]["errors"], 2);
}

#[test]
fn a_kustomization_without_a_source_awaits_a_patch_and_so_does_what_it_deploys() {
    let whole = kustomization("web", "./web", "");
    let project = Project::new(&[("parked/web.yaml", &whole), ("web/a.yaml", INGRESS)]);
    let of_ingress = || {
        let report = project.check(&[]);
        report.findings().iter().find(|it| it["file"] == "web/a.yaml").unwrap()["severity"].clone()
    };
    assert_eq!(of_ingress(), "error");
    project.write("parked/web.yaml", whole.replace("  sourceRef: {kind: GitRepository, name: flux-system}\n", ""));
    assert_eq!(of_ingress(), "warning");
}

#[test]
fn a_variable_may_be_declared_as_unknown() {
    let project = deploy("  postBuild: {substitute: {APP: web}}", &[("apps/web.yaml", INGRESS)]);
    assert_eq!(project.check(&[]).status, 1);
    project.write("kubevet.yaml", "unknownVars: [DOMAIN]");
    assert_eq!(project.check(&[]).faults(), [""; 0]);
    assert_eq!(project.check(&["--var", "DOMAIN=a_b"]).status, 1);
}

#[test]
fn what_a_fragment_deploys_may_get_more_variables() {
    let variables = "  postBuild: {substitute: {NAME: '${APP}'}}\n  dependsOn: [{name: remote}]";
    let project = Project::new(&[
        ("root/kustomization.yaml", "resources: [../part, 'https://example.com/rest.yaml']"),
        ("part/kustomization.yaml", "resources: [web.yaml]"),
        ("part/web.yaml", &kustomization("web", "./web", variables)),
        ("web/a.yaml", &INGRESS.replace("name: web", "name: web-${NAME}")),
    ]);
    assert_eq!(project.check(&[]).json["summary"]["errors"], 0, "{:?}", project.check(&[]).faults());
    project.write("root/kustomization.yaml", "resources: [../part]");
    assert_eq!(project.check(&[]).json["summary"]["errors"], 1, "only the entry of dependsOn is certain to be wrong");
    project.write("part/web.yaml", kustomization("web", "./web", "  postBuild: {substitute: {NAME: a}}"));
    assert_eq!(project.check(&[]).places(), ["web/a.yaml:7"]);
}

#[test]
fn a_subfolder_is_followed_in_a_repository_that_has_a_helmfile() {
    let project = deploy("", &[("apps/web.yaml", BROKEN), ("bootstrap/helmfile.yaml", "releases: []\n")]);
    assert_eq!(project.check(&["apps"]).places(), ["apps/web.yaml:4"]);
}
