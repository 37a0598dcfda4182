//! `--write-baseline` and `--baseline`.

use crate::settings::coloured;
use crate::support::{CHART, Project, Report};

const FILE: &str = "baseline.json";

fn recorded(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    let before = project.check(&[]);
    let writing = project.check(&["--write-baseline", FILE]);
    assert_eq!((before.status, writing.status), (1, 0));
    assert_eq!(writing.json["summary"]["baselined"], before.findings().len());
    project
}

fn against_baseline(project: &Project) -> Report {
    project.check(&["--baseline", FILE])
}

fn pod(containers: &str) -> String {
    format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n  containers:\n{containers}")
}

#[test]
fn only_new_findings_fail() {
    let project = recorded(&[("a.yaml", &coloured("a"))]);
    project.write("a.yaml", format!("# moved\n\n{}", coloured("a")));
    assert_eq!(against_baseline(&project).status, 0);

    project.write("a.yaml", coloured("b") + &coloured("a") + "size: 1\n");
    project.write("c.yaml", coloured("c"));
    let report = against_baseline(&project);
    assert_eq!((report.status, report.places()), (1, ["a.yaml:6", "a.yaml:13", "c.yaml:6"].map(String::from).into()));
}

#[test]
fn mending_one_object_excuses_no_other() {
    let mended = |name| coloured(name).replace("colour: red\n", "");
    let project = recorded(&[("a.yaml", &(coloured("a") + &mended("b")))]);
    project.write("a.yaml", mended("a") + &coloured("b"));
    assert_eq!(against_baseline(&project).places(), ["a.yaml:11"]);
}

#[test]
fn an_entry_follows_its_list_item_and_excuses_only_one() {
    let old = "  - {name: old, image: a, colour: red}\n";
    let project = recorded(&[("a.yaml", &pod(old))]);
    project.write("a.yaml", pod(&format!("  - {{name: sound, image: a}}\n{old}")));
    assert_eq!(against_baseline(&project).status, 0);
    project.write("a.yaml", pod(&format!("{old}  - {{name: new, image: a, colour: red}}\n")));
    assert_eq!(against_baseline(&project).places(), ["a.yaml:7"]);
}

#[test]
fn random_names_and_values_make_nothing_new() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db-{{ randAlpha 9 | lower }}\n  \
        labels:\n    id: '!{{ randAlpha 9 }}'\ndata:\n  password: '!{{ randAlpha 9 }}'\n";
    let project =
        recorded(&[("Chart.yaml", "apiVersion: v2\nname: a\nversion: 1.0.0\n"), ("templates/a.yaml", secret)]);
    assert_eq!(project.check(&["--baseline", FILE, "--no-cache"]).faults(), [""; 0]);
    assert!(!project.read(FILE).contains('!'), "it holds no values");
}

#[test]
fn it_holds_for_a_part_of_the_run_and_from_another_folder() {
    let project = recorded(&[
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", &coloured("a")),
        ("dev/kustomization.yaml", "{namePrefix: dev-, resources: [../base]}"),
        ("prod/kustomization.yaml", "{namePrefix: prod-, resources: [../base]}"),
    ]);
    assert_eq!(project.check(&["--baseline", FILE, "prod"]).status, 0);
    project
        .kubevet()
        .current_dir(project.root().join("dev"))
        .args(["--baseline", "../baseline.json"])
        .assert()
        .success();
}

#[test]
fn the_file_is_sorted_and_does_not_change_when_lines_move() {
    let project = recorded(&[("a.yaml", &(coloured("b") + &coloured("a")))]);
    let entry = |name| {
        format!(
            r#"{{"file":"a.yaml","rule":"schema/unknown-field","objects":["ConfigMap {name}"],"field":"colour","severity":"error","targets":["a.yaml"]}}"#
        )
    };
    let expected =
        format!("{{\n  \"version\": 2,\n  \"findings\": [\n    {},\n    {}\n  ]\n}}\n", entry("a"), entry("b"));
    assert_eq!(project.read(FILE), expected);
    project.write("a.yaml", coloured("a") + &coloured("b"));
    project.run(&["--write-baseline", FILE]);
    assert_eq!(project.read(FILE), expected);
}

#[test]
fn a_recorded_render_error_leaves_its_target_unchecked() {
    let project = recorded(&[("app/kustomization.yaml", "resources: [absent.yaml]")]);
    assert_eq!(against_baseline(&project).targets(), ["app unchecked"]);
}

#[test]
fn a_baseline_that_cannot_be_read_stops_the_run() {
    let project = Project::new(&[("a.yaml", &coloured("a"))]);
    let json_report = project.run(&["--format", "json"]).stdout;
    for (content, cause) in [
        ("", "not a baseline"),
        ("{\"version\": 1,\n<<<<<<< HEAD\n", "baseline.json:2:1: "),
        (r#"{"version": 1, "findings": "hunter2"}"#, "not a baseline"),
        (&json_report, "not a baseline"),
        (r#"{"version": 3}"#, "needs a newer kubevet"),
    ] {
        project.write(FILE, content);
        let output = project.run(&["a.yaml", "--baseline", FILE]);
        assert!(
            output.status == 2 && output.stderr.contains(cause) && !output.stderr.contains("hunter2"),
            "{output:?}"
        );
    }
}

#[test]
fn a_baseline_of_format_1_goes_on_working() {
    let old = r#"{"version": 1, "findings": [
        {"file":"a.yaml","rule":"schema/unknown-field","objects":["ConfigMap a"],"field":"colour"}]}"#;
    let project = Project::new(&[("a.yaml", &(coloured("a") + &coloured("b"))), (FILE, old)]);
    assert_eq!(against_baseline(&project).places(), ["a.yaml:12"]);
}

#[test]
fn another_object_or_target_of_the_same_line_is_new_in_every_shard() {
    let project = recorded(&[
        ("Chart.yaml", CHART),
        ("templates/a.yaml", &format!("{{{{ if .Values.name }}}}\n{}{{{{ end }}}}", coloured("{{ .Values.name }}"))),
        ("values-a.yaml", "name: legacy"),
    ]);
    for name in ["shop", "legacy"] {
        project.write("values-b.yaml", format!("name: {name}"));
        assert_eq!(against_baseline(&project).findings()[0]["targets"], serde_json::json!([".[values-b.yaml]"]));
        let shards = ["1/3", "2/3", "3/3"].map(|shard| project.check(&["--baseline", FILE, "--shard", shard]).status);
        assert_eq!(shards, [0, 0, 1]);
    }
}

#[test]
fn a_recorded_warning_excuses_no_error() {
    let project = Project::new(&[("a.yaml", &coloured("a")), ("kubevet.yaml", "rules: {schema: warning}")]);
    project.run(&["--write-baseline", FILE]);
    assert_eq!(against_baseline(&project).faults(), [""; 0]);
    project.write("kubevet.yaml", "");
    assert_eq!(against_baseline(&project).status, 1);
}

#[test]
fn a_whole_run_reports_the_stale_entries() {
    let project = recorded(&[("a.yaml", &coloured("a")), ("b.yaml", &coloured("b"))]);
    project.write("b.yaml", coloured("b").replace("colour: red\n", ""));
    let report = project.check(&["--baseline", FILE, "--fail-on", "warning"]);
    assert_eq!((report.status, &report.json["staleBaseline"][0]["file"]), (0, &"b.yaml".into()));
    assert!(project.run(&["--baseline", FILE]).stdout.contains("b.yaml: schema/unknown-field in ConfigMap b"));
    assert!(project.check(&["--baseline", FILE, "a.yaml"]).json.get("staleBaseline").is_none());
}
