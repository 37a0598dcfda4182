//! `kubevet why`, `kubevet compare`, and the images and charts of `kubevet list`.

use serde_json::{Value, json};

use crate::support::{Project, chart, config_map, pod};

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  key: ";

fn shop() -> Project {
    let patch = |image| pod("").replace("1.0", image);
    Project::new(&[
        ("base/kustomization.yaml", "resources: [pod.yaml, secret.yaml]"),
        ("base/pod.yaml", &pod("      envFrom:\n        - secretRef: {name: login}")),
        ("base/secret.yaml", &format!("{SECRET}first-secret-value\n")),
        ("region/kustomization.yaml", "resources: [../base]\npatches: [{path: pod.yaml}]"),
        ("region/pod.yaml", &patch("2.0")),
        (
            "prod/kustomization.yaml",
            "resources: [../region]\nnamespace: prod\npatches: [{path: pod.yaml}, {path: secret.yaml}]",
        ),
        ("prod/pod.yaml", &patch("3.0")),
        ("prod/secret.yaml", &format!("{SECRET}second-secret-value\n")),
        ("dev/kustomization.yaml", "resources: [../base, extra.yaml]\nnamePrefix: dev-"),
        ("dev/extra.yaml", &config_map("  a: b")),
    ])
}

fn json(project: &Project, arguments: &[&str]) -> Value {
    let output = project.run(&[arguments, &["--format=json"]].concat());
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

#[test]
fn why_names_the_line_that_set_a_field_and_those_that_it_overrides() {
    let expected = "Pod prod/web in prod
  ~ spec.containers[0].image: example.com/web:3.0
  set at     prod/pod.yaml:8
  overrides  region/pod.yaml:8  example.com/web:2.0
  overrides  base/pod.yaml:8  example.com/web:1.0
";
    assert_eq!(shop().run(&["why", "pod/web", "spec.containers[web].image"]).stdout, expected);
}

#[test]
fn why_follows_the_values_of_a_chart() {
    let project = chart("level: info", &config_map("  level: {{ .Values.level }}"));
    project.write("values-prod.yaml", "# production\nlevel: warn");
    let why = json(&project, &["why", "ConfigMap/settings", "data[level]"]);
    let answer = why["answers"].as_array().unwrap().iter().find(|it| it["value"] == "warn").unwrap();
    assert_eq!((&answer["setAt"]["file"], &answer["setAt"]["line"]), (&json!("values-prod.yaml"), &json!(2)));
    assert_eq!(answer["via"][0]["file"], "templates/a.yaml");
    assert_eq!(answer["overrides"], json!([{"file": "values.yaml", "line": 1, "approximate": false, "label": "info"}]));
}

#[test]
fn why_shows_what_names_a_secret_and_none_of_its_values() {
    let project = shop();
    for field in [".", "stringData", "stringData.key", "absent"] {
        let shown = project.run(&["why", "Secret/prod/login", field]).stdout;
        assert!(shown.contains("named at   base/pod.yaml:10  Pod prod/web, spec.containers[0].envFrom[0]"), "{shown}");
        assert!(!shown.contains("secret-value"), "{shown}");
    }
    let output = project.run(&["why", "Secret/logn"]);
    assert!(output.status == 2 && output.stderr.contains("there are: login"), "{output:?}");
}

#[test]
fn compare_pairs_objects_across_namespaces_and_prefixes() {
    let project = shop();
    let output = project.run(&["compare", "dev", "./prod/"]);
    assert!(output.stdout.contains("-   example.com/web:1.0\n  +   example.com/web:3.0"), "{output:?}");
    assert!(output.stdout.ends_with("0 objects added, 2 changed, 1 removed\n"), "{output:?}");
    assert!(!output.stdout.contains("secret-value"), "{output:?}");
    assert_eq!(json(&project, &["compare", "dev", "dev"])["diff"][0]["objects"], json!([]));
    assert_eq!(project.run(&["compare", "dev", "prd"]).status, 2);
}

#[test]
fn list_gives_images_and_charts_with_where_they_run() {
    let project = shop();
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: db, namespace: a}\nspec:
  interval: 1h\n  chart: {spec: {chart: redis, version: 7.x, sourceRef: {kind: HelmRepository, name: public}}}\n";
    project.write("clusters/one/db.yaml", release);
    project.write("own/Chart.yaml", crate::support::CHART);
    let list = json(&project, &["list", "--images", "--charts"]);
    let row = |name, version, target| json!({"name": name, "version": version, "targets": [target]});
    assert_eq!(list["images"], json!([row("example.com/web", "1.0", "dev"), row("example.com/web", "3.0", "prod")]));
    assert_eq!((&list["charts"][0]["version"], &list["charts"][1]), (&json!("7.x"), &row("web", "1.0.0", "own")));
    assert!(list["notRendered"][0].as_str().unwrap().contains("HelmRelease a/db"), "{list}");
    assert!(project.run(&["list", "--images"]).stdout.starts_with("images\n  example.com/web 1.0  dev\n"));
}
