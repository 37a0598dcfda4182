//! `kubevet.yaml`, and the annotation that silences rules.

use serde_json::{Value, json};

use crate::formats::conforms;
use crate::support::{Output, Project, check_manifest, text};

const VERSION_1: &str = include_str!("../formats/kubevet-v1.yaml");
const UNKNOWN_FIELD: &str = "error schema/unknown-field colour";

/// A ConfigMap with a field that it cannot have.
pub fn coloured(name: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ncolour: red\n")
}

/// What the settings and the baseline of version 1 were written for.
fn version_1_project() -> Project {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  \
        name: {{ .Release.Name }}-{{ .Release.Namespace }}-{{ .Values.size }}-{{ .Values.tier }}\n\
        data:\n  cluster: {{ .Capabilities.KubeVersion.Minor | quote }}\n";
    Project::new(&[
        ("kubevet.yaml", VERSION_1),
        ("kubevet-baseline.json", include_str!("../formats/baseline-v1.json")),
        ("charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("charts/web/templates/map.yaml", template),
        ("environments/production.yaml", "size: large\n"),
        ("legacy/old.yaml", &(coloured("old-$(BUILD)") + "size: 1\nkind: ConfigMap\n")),
        ("vendor/bad.yaml", &coloured("Vendored")),
        ("vendor/crds/widget.yaml", WIDGET_CRD),
        ("vendor/schemas/gadget.json", r#"{"type": "object"}"#),
        ("vendor/policies/policy.yaml", POLICY),
        ("custom.yaml", &["Widget", "Gadget"].map(|kind| CUSTOM.replace("KIND", kind)).concat()),
    ])
}

const CUSTOM: &str = "---\napiVersion: example.com/v1\nkind: KIND\nmetadata: {name: a}\n";
const WIDGET_CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";
const POLICY: &str = "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: admit-all}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  validations: [{expression: 'true'}]
";

#[test]
fn files_of_version_1_open_however_they_were_saved() {
    let savers: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for save in savers {
        let project = version_1_project();
        project.write("kubevet.yaml", save(&format!("---\n{VERSION_1}---\n")));
        project.write("kubevet-baseline.json", save(&project.read("kubevet-baseline.json")));
        let report = project.check(&[]);
        let summary = json!({"targets": 3, "objects": 4, "errors": 0, "warnings": 0, "unchecked": 0, "ignored": 2, "baselined": 1});
        assert_eq!((report.status, &report.json["summary"]), (0, &summary), "{report:?}");
        assert!(report.targets().contains(&"web-production passed".into()));
    }
}

#[test]
fn a_baseline_of_version_2_opens() {
    let project = version_1_project();
    project.write("kubevet-baseline.json", include_str!("../formats/baseline-v2.json"));
    let report = project.check(&[]);
    assert_eq!((report.status, &report.json["summary"]["baselined"]), (0, &json!(1)), "{report:?}");
}

#[test]
fn flags_override_the_file() {
    let project = version_1_project();
    let rendered = project.run(&["render", "charts"]).stdout;
    assert!(rendered.contains("name: front-shop-large-gold") && rendered.contains("cluster: \"30\""), "{rendered}");
    assert!(project.run(&["render", "charts", "--kubernetes-version", "v1.33.2"]).stdout.contains("cluster: \"33\""));
    assert_eq!(project.check(&["legacy", "--var", "BUILD=X"]).faults()[0], "error api/name metadata.name");
}

#[test]
fn the_published_schema_is_current_and_fits_the_settings() {
    let schema = Project::new(&[]).run(&["init", "--schema"]).stdout;
    let is_current = schema == include_str!("../../docs/kubevet.schema.json");
    assert!(is_current, "run: cargo run -q -- init --schema > docs/kubevet.schema.json");
    let schema: Value = serde_json::from_str(&schema).unwrap();
    conforms(&serde_yaml::from_str(VERSION_1).unwrap(), schema.clone()).unwrap();
    assert!(conforms(&json!({"ignore": [{"rule": "api"}]}), schema).is_err());
}

#[test]
fn a_fault_in_the_settings_is_told_with_its_line() {
    for (settings, line, cause) in [
        ("version: 1\nexlude: [a]\n", 2, "unknown key `exlude`; did you mean `exclude`?"),
        ("# top\n---\n\nfail-on: error\n", 4, "did you mean `failOn`?"),
        ("targets:\n  - path: .\n    releasename: a\n", 3, "did you mean `releaseName`?"),
        ("colour: red\n", 1, "expected one of `version`"),
        ("failOn: warnings\n", 1, "did you mean `warning`?"),
        ("exclude: a\n", 1, "expected a sequence"),
        ("exclude:\n  - a\n  - 'b{'\n", 3, "glob"),
        ("newKey: 1\nversion: 2\n", 2, "needs a newer kubevet"),
        ("- a\n", 1, "must be a map"),
        ("vars: {}\n---\nvars: {}\n", 3, "one document"),
        ("vars:\n  A: 1\n  A: 2\n", 3, "written twice"),
        ("vars:\n\tA: 1\n", 2, ""),
        ("\nkubernetesVersion: 1.2\n", 2, "built-in Kubernetes versions"),
        ("timeout: -1\n", 1, "seconds"),
        ("rules:\n  schema/unknwn-field: off\n", 2, "did you mean `schema/unknown-field`?"),
        ("ignore:\n  - rule: api\n", 2, "missing key `reason`"),
        ("ignore:\n  - rule: api\n    reason: ' '\n", 3, "say why"),
        ("ignore:\n  - reason: tired\n    object: {}\n", 2, "would ignore everything"),
        ("ignore:\n  - reason: old\n    rule: nonsense\n", 3, "no rule `nonsense`"),
        ("targets:\n  - path: absent\n", 2, "cannot read absent"),
        ("targets:\n  - {path: ., name: a}\n  - {path: ., name: a}\n", 3, "two targets"),
        ("targets:\n  - {path: ., set: [a]}\n", 2, "KEY=VALUE"),
        ("allowNetwork: true\n", 1, "unknown key"),
        ("targets:\n  - path: ..\n", 2, "outside the repository"),
        ("targets:\n  - path: .\n    values: [../outside]\n", 3, "outside the repository"),
        ("crds: [../outside]\n", 1, "outside the repository"),
        ("policies: [../outside]\n", 1, "outside the repository"),
        ("baseline: ../outside\n", 1, "outside the repository"),
        ("sources: [{url: a, path: ..}]\n", 1, "outside the repository"),
        ("schemaLocations: ['../{{ .ResourceKind }}']\n", 1, "outside the repository"),
        ("schemaLocations: ['{{ .Group }}/../../a']\n", 1, "may not follow"),
    ] {
        let output =
            Project::new(&[("kubevet.yaml", settings), ("a.yaml", &coloured("a")), ("../outside", "")]).run(&[]);
        let is_told =
            output.stderr.starts_with(&format!("error: kubevet.yaml:{line}:")) && output.stderr.contains(cause);
        assert!(output.status == 2 && is_told, "{settings}{output:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_in_the_repository_cannot_lead_a_setting_out() {
    for (link, flag) in
        [("kubevet.yaml", None), ("a", Some("--config")), ("a", Some("--baseline")), ("a", Some("--values"))]
    {
        let project = Project::new(&[("a.yaml", &coloured("a")), ("../private", "hunter2: 1\n")]);
        std::os::unix::fs::symlink("../private", project.root().join(link)).unwrap();
        let output = project.run(&flag.map_or(vec![], |flag| vec![flag, link]));
        assert!(output.status == 2 && output.stderr.contains("outside the repository"), "{output:?}");
    }
}

#[test]
fn the_nearest_file_in_the_repository_counts() {
    let off = "rules: {schema: off}\n";
    let project =
        Project::new(&[("../kubevet.yaml", off), ("team/kubevet.yml", off), ("team/app/a.yaml", &coloured("a"))]);
    project.write("../rendered.yaml", coloured("a"));
    let status = |folder: &str, arguments: &[&str]| {
        Output::from(project.kubevet().current_dir(project.root().join(folder)).args(arguments).output().unwrap())
            .status
    };
    assert_eq!([status(".", &[]), status(".", &["team/app/a.yaml"]), status("team/app", &[])], [1, 0, 0]);
    assert_eq!(status(".", &["--config", "../kubevet.yaml"]), 0);
    std::fs::remove_file(project.outside().join("kubevet.yaml")).unwrap();
    assert_eq!([status(".", &["../rendered.yaml"]), status("team", &["../../rendered.yaml"])], [1, 0]);
}

#[test]
fn keys_with_nothing_under_them_are_no_fault() {
    for settings in ["", "# nothing\n", "exclude:\n# - a\nvars:\nrules:\nignore:\ntargets:\nbaseline:\n"] {
        let project = Project::new(&[("kubevet.yaml", settings), ("a.yaml", &coloured("a"))]);
        assert_eq!(project.check(&[]).faults(), [UNKNOWN_FIELD]);
    }
}

#[test]
fn a_rule_overrides_its_family() {
    for (rules, faults) in [
        ("{schema: warning}", &["warning schema/unknown-field colour"][..]),
        ("{schema/*: off}", &[]),
        ("{schema/unknown-field: error, schema: off}", &[UNKNOWN_FIELD]),
    ] {
        let project = Project::new(&[("kubevet.yaml", &format!("rules: {rules}")), ("a.yaml", &coloured("a"))]);
        assert_eq!(project.check(&[]).faults(), faults);
    }
}

#[test]
fn an_ignore_takes_what_meets_all_its_conditions() {
    let project = Project::new(&[("old/a.yaml", &(coloured("a") + &coloured("b"))), ("new/c.yaml", &coloured("c"))]);
    for (conditions, left) in [
        ("rule: schema", ""),
        ("path: old/", "c"),
        ("path: ./old/*.yaml", "c"),
        ("path: c.yaml", "ab"),
        ("object: {kind: ConfigMap, name: '[ac]'}", "b"),
        ("path: old, object: {name: '[ac]'}", "cb"),
        ("field: colour, path: new", "ab"),
        ("field: col", "cab"),
        ("rule: api, path: old", "cab"),
    ] {
        project.write("kubevet.yaml", format!("ignore:\n  - {{{conditions}, reason: known}}\n"));
        let report = project.check(&[]);
        assert_eq!(report.findings().iter().map(|finding| text(&finding["object"]["name"])).collect::<String>(), left);
        assert_eq!(report.places().contains(&"kubevet.yaml:2".into()), left.len() == 3, "{conditions}");
    }
}

#[test]
fn an_ignore_for_one_overlays_object_leaves_the_others() {
    let project = Project::new(&[
        ("kubevet.yaml", "ignore: [{object: {namespace: dev}, reason: nobody minds}]"),
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", &coloured("a")),
        ("dev/kustomization.yaml", "{namespace: dev, resources: [../base]}"),
        ("prod/kustomization.yaml", "{namespace: prod, resources: [../base]}"),
    ]);
    assert_eq!(project.check(&[]).targets(), ["dev passed", "prod failed"]);
}

#[test]
fn only_a_whole_run_reports_an_unused_ignore() {
    let project =
        Project::new(&[("kubevet.yaml", "ignore: [{rule: api, reason: old}]"), ("app/a.yaml", &coloured("a"))]);
    project.commit();
    let reports_it = |arguments: &[&str]| project.run(arguments).stdout.contains("settings/unused-ignore");
    assert!(reports_it(&[]) && reports_it(&["--format", "junit"]));
    for narrower in [&["app"][..], &["--shard", "1/2"], &["--changed-since", "HEAD"], &["--exclude", "x"]] {
        assert!(!reports_it(narrower), "{narrower:?}");
    }
}

#[test]
fn a_target_whose_render_error_is_set_aside_is_unchecked() {
    for settings in ["rules: {render: off}", "rules: {render: warning}", "ignore: [{path: app, reason: old}]"] {
        let project =
            Project::new(&[("kubevet.yaml", settings), ("app/kustomization.yaml", "resources: [absent.yaml]")]);
        let report = project.check(&[]);
        assert_eq!((report.status, report.targets()), (0, vec!["app unchecked".into()]), "{settings}");
    }
}

#[test]
fn an_annotation_silences_the_rules_that_it_names() {
    for (names, is_silenced) in
        [("schema/unknown-field", true), ("api/name, schema", true), ("api", false), ("", false)]
    {
        let silenced = coloured(&format!("a\n  annotations:\n    kubevet/ignore: '{names}'"));
        assert_eq!(check_manifest(&(silenced + &coloured("b")), &[]).findings().len(), if is_silenced { 1 } else { 2 });
    }
}
