//! Findings point at the line that last set the field, in plain files and through kustomizations.

use serde_json::Value;

use crate::support::{Project, Report, check_manifest, text};

/// Each finding's places as `file:line`, the first with `~` if it is approximate.
pub fn traces(report: &Report) -> Vec<String> {
    let place = |place: &Value| {
        format!("{}{}:{}", if place["approximate"] == true { "~" } else { "" }, text(&place["file"]), place["line"])
    };
    let trace = |finding: &Value| {
        let related = finding["related"].as_array().unwrap();
        std::iter::once(finding).chain(related).map(place).collect::<Vec<_>>().join(" ")
    };
    let mut traces: Vec<_> = report.findings().iter().map(trace).collect();
    traces.dedup();
    traces
}

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: proxy
          image: example.com/proxy:1.0
        - name: web
          image: example.com/web:1.0
          imagePullPolicy: Always
";

const PATCH_HEAD: &str =
    "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      containers:\n";

/// An overlay `prod`, with more fields from its second line on, over a base that renames `web`.
fn overlay(fields: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(&[
        ("base/web.yaml", WEB),
        ("base/kustomization.yaml", "resources: [web.yaml]\nnamePrefix: shop-"),
    ]);
    project.write("prod/kustomization.yaml", format!("resources: [../base]\n{fields}"));
    files.iter().for_each(|(path, content)| project.write(path, content));
    project
}

#[track_caller]
fn assert_traces(fields: &str, files: &[(&str, &str)], expected: &[&str]) {
    let report = overlay(fields, files).check(&[]);
    assert_eq!(traces(&report), expected, "{fields}\n{:#}", report.json["findings"]);
}

#[test]
fn plain_files_point_at_the_key_or_the_text() {
    let cases = [
        (WEB.replace("imagePullPolicy", "pullPolicy"), (17, 11)),
        (WEB.replace("Always", "Often"), (17, 28)),
        (WEB.replace("          image: example.com/proxy:1.0\n", ""), (13, 11)),
        (format!("{WEB}          workingDir: >-\n            /srv\n            /$(STAGE)\n"), (20, 14)),
    ];
    for (manifest, (line, column)) in cases {
        let report = check_manifest(&manifest, &[]);
        assert_eq!(traces(&report), [format!("manifest.yaml:{line}")], "{manifest}");
        assert_eq!(report.findings()[0]["column"], column, "{manifest}");
    }
}

#[test]
fn the_last_patch_to_set_a_field_is_blamed() {
    let patch = format!("{PATCH_HEAD}        - name: web\n          imagePullPolicy: Often\n");
    let files = [("prod/first.yaml", patch.as_str()), ("prod/second.yaml", &patch)];
    assert_traces("patches: [{path: first.yaml}, {path: second.yaml}]", &files, &["prod/second.yaml:9"]);
    assert_traces("patchesStrategicMerge: [second.yaml, first.yaml]", &files, &["prod/first.yaml:9"]);

    let inline = format!("patches:\n- patch: |\n    {}", patch.replace('\n', "\n    "));
    assert_traces(&inline, &[], &["prod/kustomization.yaml:12"]);

    let operations = "- op: add\n  path: /spec/template/spec/containers/-\n  value:\n    name: Log\n    image: log\n";
    let fields = "patches: [{path: log.yaml, target: {name: 'shop-.*'}}]";
    assert_traces(fields, &[("prod/log.yaml", operations)], &["prod/log.yaml:4"]);

    let component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: often.yaml}]";
    let files = [("often/kustomization.yaml", component), ("often/often.yaml", &patch)];
    assert_traces("components: [../often]", &files, &["often/often.yaml:9"]);
}

#[test]
fn a_field_of_the_base_is_followed_though_a_patch_reorders_its_list() {
    let patch = format!("{PATCH_HEAD}        - name: web\n          tty: true\n");
    let broken = WEB.replace("proxy:1.0", "proxy:1 0");
    let files = [("prod/tty.yaml", patch.as_str()), ("base/web.yaml", &broken)];
    assert_traces("namespace: shop\nnameSuffix: -eu\npatches: [{path: tty.yaml}]", &files, &["base/web.yaml:14"]);
}

#[test]
fn fields_of_a_kustomization_are_blamed() {
    let cases = [
        ("namespace: Shop", 2),
        ("namePrefix: Prod_", 2),
        ("commonLabels:\n  team: a b", 3),
        ("labels:\n- includeTemplates: true\n  pairs:\n    a b: team", 5),
        ("commonAnnotations:\n  build: $(BUILD)", 3),
        ("images:\n- name: example.com/web\n  newName: example.com/shop\n  newTag: 2 0", 5),
        ("images:\n- name: example.com/web\n  newName: example.com/Shop\n  newTag: '2.0'", 4),
        ("replicas:\n- name: web\n  count: -1", 4),
    ];
    for (fields, line) in cases {
        assert_traces(fields, &[], &[&format!("prod/kustomization.yaml:{line}")]);
    }
}

#[test]
fn generators_are_followed_to_their_inputs() {
    let files = [("prod/web.env", "# settings\nMODE=fast\r\nBUCKET=$(REGION)\n"), ("prod/web.conf", "a\nb <nil>\n")];
    let cases = [
        ("configMapGenerator:\n- name: web\n  literals:\n  - A=b\n  - C=\"$(D)\"", "prod/kustomization.yaml:6"),
        ("configMapGenerator:\n- name: web\n  envs: [web.env]", "prod/web.env:3"),
        ("configMapGenerator:\n- name: web\n  files: [web.conf]", "prod/web.conf:2"),
        ("secretGenerator:\n- name: web\n  files: [other=web.conf]", "~prod/web.conf:1"),
        ("configMapGenerator:\n- literals: [A=b]\n  name: Web", "prod/kustomization.yaml:4"),
    ];
    for (fields, place) in cases {
        assert_traces(fields, &files, &[place]);
    }
}

#[test]
fn replacements_and_vars_are_followed_to_their_source() {
    let settings = "configMapGenerator:\n- name: settings\n  envs: [web.env]\n";
    let replacement = "replacements:\n- source: {kind: ConfigMap, name: settings, fieldPath: data.TAG}\n  targets:\n  \
        - select: {kind: Deployment}\n    options: {delimiter: ':', index: 1}\n    fieldPaths:\n    \
        - spec.template.spec.containers.[name=web].image";
    let env = ("prod/web.env", "MODE=fast\nTAG=2 0\n");
    assert_traces(&format!("{settings}{replacement}"), &[env], &["prod/web.env:2 prod/kustomization.yaml:11"]);

    let var = "vars:\n- name: TAG\n  objref: {apiVersion: v1, kind: ConfigMap, name: settings}\n  fieldref: {fieldpath: data.TAG}";
    let labelled = WEB.replace("  name: web\nspec", "  name: web\n  labels: {tag: $(TAG)}\nspec");
    assert_traces(
        &format!("{settings}{var}"),
        &[env, ("base/web.yaml", &labelled)],
        &["prod/web.env:2 base/web.yaml:5"],
    );
}

#[test]
fn the_part_of_a_name_that_spoils_it_is_blamed() {
    let service =
        |name: &str| format!("apiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\nspec: {{clusterIP: None}}");
    assert_traces("", &[("base/web.yaml", &service("web.api"))], &["base/web.yaml:4"]);
    assert_traces("", &[("base/web.yaml", &service(&"a".repeat(60)))], &["~base/kustomization.yaml:2 base/web.yaml:4"]);
}

#[test]
fn patches_are_followed_over_what_cannot_be_replayed() {
    let broken = WEB.replace("proxy:1.0", "proxy:1 0");
    let project = Project::new(&[
        ("kustomization.yaml", "helmCharts:\n- name: web\npatches:\n- path: often.yaml"),
        ("often.yaml", &format!("{PATCH_HEAD}        - name: web\n          imagePullPolicy: Often\n")),
        ("charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0"),
        ("charts/web/values.yaml", ""),
        ("charts/web/templates/web.yaml", &broken),
    ]);
    assert_eq!(traces(&project.check(&["kustomization.yaml"])), ["~kustomization.yaml:1", "often.yaml:9"]);
}

#[test]
fn a_fault_of_a_base_is_one_finding() {
    let broken = WEB.replace("Always", "Often");
    let report =
        overlay("", &[("base/web.yaml", &broken), ("test/kustomization.yaml", "resources: [../base]")]).check(&[]);
    assert_eq!(report.places(), ["base/web.yaml:17"]);
    assert_eq!(report.findings()[0]["targets"], serde_json::json!(["prod", "test"]));
}

#[test]
fn idle_patches_and_images_are_warned_of() {
    let patch = |target: &str| {
        format!("patches:\n- patch: '- {{op: add, path: /spec/replicas, value: 2}}'\n  target:\n    {target}")
    };
    let cases = [
        (patch("kind: Deployment\n    name: wbe"), Some(6)),
        (patch("name: eu-shop-web\nnamePrefix: eu-"), Some(5)),
        (patch("labelSelector: tier=front"), Some(5)),
        (patch("name: web"), None),
        (patch("name: shop-w.b"), None),
        (patch("{group: apps, version: v1, kind: Deployment, name: shop-web, namespace: default}"), None),
        ("images:\n- newTag: '2'\n  name: web".into(), Some(4)),
        ("images:\n- name: example.com/web".into(), Some(3)),
        ("images:\n- {name: example.com/web, newName: shop}\n- {name: shop, newTag: '2'}".into(), None),
    ];
    for (fields, line) in cases {
        let report = overlay(&fields, &[]).check(&[]);
        assert_eq!(
            traces(&report),
            Vec::from_iter(line.map(|line| format!("prod/kustomization.yaml:{line}"))),
            "{fields}"
        );
        assert!(report.faults().iter().all(|fault| fault.starts_with("warning render/unused-")), "{fields}");
    }
}

#[test]
fn failures_point_at_their_cause() {
    let stranger = PATCH_HEAD.replace("name: web", "name: api");
    let files = [("prod/api.yaml", stranger.as_str())];
    let cases = [
        ("patches:\n- path: absent.yaml", "prod/kustomization.yaml:3"),
        ("patches:\n- path: api.yaml", "prod/api.yaml:3 base/kustomization.yaml:2"),
        ("patches:\n- api.yaml", "prod/kustomization.yaml:3"),
        ("namespace: a\nnamePrefx: b", "prod/kustomization.yaml:3"),
        (
            "patches:\n- target: {name: web}\n  patch: |\n    - op: remove\n      path: /spec/absent",
            "prod/kustomization.yaml:6",
        ),
        ("patches:\n- patch: |\n    kind: Pod\n    metadata: a: b", "prod/kustomization.yaml:5"),
        ("commonLabels:\n  a: b\n  version: 2", "prod/kustomization.yaml:4"),
        ("replicas:\n- count: 1\n  name: api", "prod/kustomization.yaml:4 base/kustomization.yaml:2"),
        ("configMapGenerator:\n- behavior: merge\n  name: absent", "prod/kustomization.yaml:4"),
    ];
    for (fields, place) in cases {
        assert_traces(fields, &files, &[place]);
    }
    assert_traces("", &[("base/web.yaml", &WEB.replace("name: proxy", "name: proxy: a"))], &["base/web.yaml:13"]);
}

#[test]
fn an_unreadable_patch_is_reported_in_the_patch() {
    let (file, operation) = ("patches:\n- path: p.yaml", "# one\nop: remove\npath: /spec\n");
    let json = "patchesJson6902:\n- target: {version: v1, kind: Deployment, name: web}\n  path: p.yaml";
    let inline = "patches:\n- target: {name: web}\n  patch: |\n    spec: {replicas: 2}";
    let cases = [
        (file, "apiVersion: v1\nkind: Pod\nmetadata: a: b\n", "prod/p.yaml:3", "valid YAML"),
        (file, "apiVersion: v1\nkind: Pod\nmetadata: {}\n", "prod/p.yaml:3", "metadata.name"),
        (file, operation, "prod/p.yaml:2", "list of operations"),
        (json, operation, "prod/p.yaml:2", "write a list"),
        ("patchesStrategicMerge: [p.yaml]", "spec: {replicas: 2}\n", "prod/p.yaml:1", "metadata.name"),
        (inline, "", "prod/kustomization.yaml:5", "even with a `target`"),
    ];
    for (fields, patch, place, help) in cases {
        let report = overlay(fields, &[("prod/p.yaml", patch)]).check(&["prod"]);
        assert_eq!(traces(&report), [place], "{fields}\n{patch}");
        assert!(text(&report.findings()[0]["help"]).contains(help), "{:#}", report.json["findings"]);
    }
}

#[test]
fn a_failure_does_not_quote_a_secret() {
    let output = overlay("secretGenerator:\n- name: web\n  literals:\n  - hunter2hunter2", &[]).run(&["check"]);
    assert!(output.stdout.contains("prod/kustomization.yaml:5") && !output.stdout.contains("hunter2"), "{output:?}");
}

#[test]
fn what_flux_adds_is_followed_through_its_own_build() {
    let flux = |spec: &str| {
        format!(
            "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: apps, namespace: flux-system}}\n\
             spec:\n  interval: 10m\n  prune: true\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n  path: ./base\n{spec}"
        )
    };
    let with_variable = WEB.replace("Always", "${POLICY}");
    let cases = [
        ("  targetNamespace: Shop", WEB, "cluster/apps.yaml:9"),
        ("  commonMetadata:\n    labels:\n      team: a b", WEB, "cluster/apps.yaml:11"),
        (
            "  patches:\n  - target: {name: web}\n    patch: |\n      - op: add\n        value: -1\n        path: /spec/replicas",
            WEB,
            "cluster/apps.yaml:13",
        ),
        ("  postBuild:\n    substitute:\n      POLICY: Often", &with_variable, "cluster/apps.yaml:11 base/web.yaml:17"),
    ];
    for (spec, web, trace) in cases {
        let project = Project::new(&[
            ("base/web.yaml", web),
            ("base/kustomization.yaml", "{namespace: shop, resources: [web.yaml]}"),
            ("cluster/apps.yaml", &flux(spec)),
            ("cluster/kustomization.yaml", "resources: [apps.yaml]"),
        ]);
        assert_eq!(traces(&project.check(&[])), [trace], "{spec}");
    }
}
