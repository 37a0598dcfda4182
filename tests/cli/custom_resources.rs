//! Custom resources: what their schemas refuse, and where the schemas come from.

use crate::servers::{Server, reply};
use crate::support::{LOOPBACK, Project, Report, text};

const CRD: &str = include_str!("../fixtures/custom/crd.yaml");
const MODES: [&str; 2] = ["client", "server"];

/// The fields of a Widget, and what every way of applying it finds.
const CASES: &[(&str, &[&str])] = &[
    ("spec: {replicas: 1, id: a_1, at: '2030-01-31T12:00:00Z', port: http, tags: [a, b], source: {git: a}}", &[]),
    ("spec: {ports: [{port: 53}, {port: 53, protocol: UDP}], range: {min: 3}, values: {any: [{thing: 1}]}}", &[]),
    ("spec: {mode: null, values: {any: null}, template: {apiVersion: v1, kind: Pod, metadata: {name: A}}}", &[]),
    ("status: {replicas: -1}", &[]),
    ("status: {ready: true}", &["schema/unknown-field status.ready"]),
    ("spec: {replcias: 1, mode: fast}", &["schema/constraint spec.mode", "schema/unknown-field spec.replcias"]),
    ("spec: {replicas: '1'}", &["schema/type spec.replicas"]),
    ("spec: {replicas: -1}", &["schema/constraint spec.replicas"]),
    ("spec: {id: é}", &["schema/constraint spec.id"]),
    ("spec: {at: today}", &["schema/constraint spec.at"]),
    ("spec: {port: 0}", &["schema/constraint spec.port"]),
    ("spec: {port: true}", &["schema/type spec.port"]),
    ("spec: {tags: [a, b, a]}", &["schema/constraint spec.tags[2]"]),
    ("spec: {tags: [null]}", &["schema/type spec.tags[0]"]),
    ("spec: {ports: [{port: 53}, {port: 53, protocol: TCP}]}", &["schema/constraint spec.ports[1]"]),
    ("spec: {ports: [{port: null}]}", &["schema/constraint spec.ports[0].port"]),
    ("spec: {limits: {a: 1, b: 2}}", &["schema/constraint spec.limits"]),
    ("spec: {source: {}}", &["schema/constraint spec.source"]),
    ("spec: {source: {git: a, oci: a}}", &["schema/constraint spec.source"]),
    ("spec: {template: {apiVersion: v1}}", &["api/required spec.template.kind"]),
    (
        "spec: {template: {apiVersion: v1, kind: Pod, metadata: {nmae: a}}}",
        &["schema/unknown-field spec.template.metadata.nmae"],
    ),
    ("spec: {range: {min: 4}}", &["schema/cel-rule spec.range.min"]),
    ("spec: {range: {}}", &["schema/cel-rule spec.range.min"]),
    ("spec: {range: {min: a}}", &["schema/type spec.range.min"]),
    ("spec: {range: {min: 4}, id: '-'}", &["schema/cel-rule spec.range.min", "schema/constraint spec.id"]),
    ("metadata: {name: reserved}", &["schema/cel-rule metadata.name"]),
    ("metadata: {name: a-very-long-name}", &["schema/constraint metadata.name"]),
    ("metadata: {name: a, namespace: Shop}", &["api/name metadata.namespace"]),
];

/// The fields of a Widget, the one apply mode that refuses it, and the field at fault.
const MODE_CASES: &[(&str, &str, &str)] = &[
    ("spec: {id: null}", "server", "spec.id"),
    ("spec: {tags: null}", "server", "spec.tags"),
    ("spec: {source: null}", "server", "spec.source"),
    ("spec: {limits: {a: null}}", "server", "spec.limits[a]"),
    ("status: {replicas: a}", "server", "status.replicas"),
    ("spec: {nope: null}", "server", "spec.nope"),
    ("spec: {maybe: {value: null}}", "client", "spec.maybe.value"),
];

fn widget(fields: &str) -> String {
    let metadata = if fields.starts_with("metadata") { "" } else { "metadata: {name: demo}\n" };
    format!("apiVersion: example.com/v1\nkind: Widget\n{metadata}{fields}\n")
}

fn check_widget(fields: &str, arguments: &[&str]) -> Report {
    let project = Project::new(&[("crd.yaml", CRD), ("widget.yaml", &widget(fields))]);
    project.check(&[&["--crds", "crd.yaml", "widget.yaml"], arguments].concat())
}

fn unchecked(report: &Report) -> String {
    report.json["unchecked"].to_string()
}

#[test]
fn each_fault_is_an_error_at_its_field() {
    for (fields, expected) in CASES {
        let report = check_widget(fields, &[]);
        let mut faults = report.faults();
        faults.sort();
        assert_eq!(faults, expected.iter().map(|fault| format!("error {fault}")).collect::<Vec<_>>(), "{fields}");
        assert_eq!(report.json["summary"]["unchecked"], 0, "{fields}");
    }
}

#[test]
fn what_one_apply_mode_refuses_is_a_warning_until_it_is_chosen() {
    for (fields, refusing, field) in MODE_CASES {
        assert_eq!(check_widget(fields, &[]).faults(), [format!("warning schema/apply-mode {field}")], "{fields}");
        for mode in MODES {
            assert_eq!(
                check_widget(fields, &["--apply-mode", mode]).status,
                i32::from(mode == *refusing),
                "{fields} {mode}"
            );
        }
    }
}

#[test]
#[ignore = "needs an API server: run tools/live-test"]
fn each_verdict_agrees_with_a_live_server() {
    let project = Project::new(&[("crd.yaml", CRD)]);
    assert!(kubectl(&project, &["apply", "--filename", "crd.yaml"]).status.success());
    assert!(kubectl(&project, &["wait", "--for", "condition=established", "--filename", "crd.yaml"]).status.success());
    let mut disagreements = Vec::new();
    for fields in CASES.iter().map(|case| case.0).chain(MODE_CASES.iter().map(|case| case.0)) {
        project.write("widget.yaml", widget(fields));
        for mode in MODES {
            let side = format!("--server-side={}", mode == "server");
            let reply = kubectl(&project, &["apply", &side, "--dry-run=server", "--filename", "widget.yaml"]);
            let report = check_widget(fields, &["--apply-mode", mode]);
            if reply.status.success() != (report.status == 0) {
                disagreements.push(format!("{fields} {mode}: {reply:?}"));
            }
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

/// kubectl, against the server of `tools/live-test`.
pub fn kubectl(project: &Project, arguments: &[&str]) -> std::process::Output {
    let config = std::env::var_os("KUBEVET_TEST_KUBECONFIG").expect("tools/live-test starts the server");
    let mut command = std::process::Command::new("kubectl");
    command.current_dir(project.root()).env("KUBECONFIG", config).env("KUBECACHEDIR", project.outside());
    command.args(arguments).output().unwrap()
}

#[test]
fn findings_say_what_to_write() {
    for (fields, part, expected) in [
        ("spec: {replcias: 1}", "help", "did you mean `replicas`?"),
        ("spec: {values: {known: {b: 1}}}", "field", "spec.values.known.b"),
        ("spec: {mode: fast}", "help", "did you mean `Fast`?"),
        ("spec: {source: {}}", "help", "fix one: git is required; or oci is required"),
        ("spec: {range: {min: 4}}", "message", "min is over 3"),
    ] {
        assert_eq!(check_widget(fields, &[]).findings()[0][part], expected);
    }
}

#[test]
fn a_format_counts_from_the_version_that_enforces_it() {
    let status = |version| check_widget("spec: {label: A}", &["--kubernetes-version", version]).status;
    assert_eq!([status("1.34"), status("1.35")], [0, 1]);
}

#[test]
fn a_rule_that_cannot_be_evaluated_is_counted() {
    let crd = CRD.replace("self.min <= self.max", "\"timestamp(self.min).getHours('Europe/Oslo') < 0\"");
    let report =
        Project::new(&[("all.yaml", &format!("{crd}---\n{}", widget("spec: {range: {min: 1}}")))]).check(&["all.yaml"]);
    assert_eq!((report.status, report.targets()), (0, vec!["all.yaml partial".into()]));
    assert!(unchecked(&report).contains("it names a time zone"), "{report:?}");
}

#[test]
fn the_nearest_definition_is_used() {
    let (object, strict) = (widget("spec: {mode: Slow}"), CRD);
    let lenient = CRD.replace("[Fast, Safe]", "[Fast, Safe, Slow]");
    let project = Project::new(&[
        ("with-strict.yaml", &format!("{strict}---\n{object}")),
        ("alone.yaml", &object),
        ("strict.yaml", strict),
        ("lenient.yaml", &lenient),
        ("crds/deep/strict.yml", strict),
        ("crds/template.yaml", "{{ not: yaml"),
    ]);
    for (arguments, status) in [
        (&["with-strict.yaml", "lenient.yaml", "--crds", "lenient.yaml"][..], 1),
        (&["alone.yaml", "strict.yaml", "--crds", "lenient.yaml"], 1),
        (&["alone.yaml", "lenient.yaml", "--crds", "crds"], 0),
        (&["alone.yaml", "strict.yaml", "lenient.yaml"], 0),
        (&["alone.yaml", "--crds", "crds"], 1),
    ] {
        assert_eq!(project.check(arguments).status, status, "{arguments:?}");
    }
}

#[test]
fn a_type_that_no_definition_serves_is_reported_as_surely_as_is_known() {
    let old = widget("spec: {}").replace("/v1", "/v1beta1");
    let misspelt = widget("spec: {}").replace("Widget", "Widgte");
    let project = Project::new(&[("crd.yaml", CRD), ("old.yaml", &old), ("misspelt.yaml", &misspelt)]);
    assert_eq!(project.check(&["old.yaml", "--crds", "crd.yaml"]).faults(), ["error schema/unserved apiVersion"]);
    assert_eq!(project.check(&["old.yaml", "crd.yaml"]).faults(), ["warning schema/unserved apiVersion"]);
    assert_eq!(project.check(&["misspelt.yaml", "crd.yaml"]).faults(), ["warning schema/unserved kind"]);
    let report = project.check(&["old.yaml"]);
    assert!(report.faults().is_empty() && unchecked(&report).contains("no schema for example.com/v1beta1 Widget"));
}

#[test]
fn a_bad_source_of_schemas_stops_the_run() {
    let project = Project::new(&[("widget.yaml", &widget("spec: {}")), ("broken.yaml", "a: 1\nb: [")]);
    for (arguments, reason) in [
        (["--crds", "absent.yaml"], "absent.yaml"),
        (["--crds", "broken.yaml"], "broken.yaml:"),
        (["--crds", "widget.yaml"], "it holds no CustomResourceDefinition"),
        (["--schema-location", "{{ .Kind }}.json"], "{{ .ResourceKind }}"),
    ] {
        let output = project.run(&[&["widget.yaml"], &arguments[..]].concat());
        assert!(output.status == 2 && output.stderr.contains(reason), "{output:?}");
    }
}

const TEMPLATE: &str = "{{.Group}}/{{ .ResourceKind }}_{{.ResourceAPIVersion}}.json";
const JSON_SCHEMA: &str = r##"{
  "properties": {"spec": {"$ref": "#/definitions/spec"}},
  "definitions": {"spec": {"type": "object", "additionalProperties": false, "properties": {
    "size": {"type": ["integer", "null"], "exclusiveMinimum": 0},
    "open": {"type": "object", "patternProperties": {"^x-": {"const": 1}}},
    "nested": {"$ref": "#/definitions/spec"},
    "circle": {"allOf": [{"$ref": "#/definitions/spec/properties/circle"}]}
  }}}
}"##;

#[test]
fn kubeconform_catalogues_work_unchanged() {
    let project = Project::new(&[
        ("catalog/example.com/widget_v1.json", JSON_SCHEMA),
        ("catalog/master-standalone-strict/widget-example-v1.json", JSON_SCHEMA),
    ]);
    let check = |spec: &str, location: &str| {
        project.write("widget.yaml", widget(&format!("spec: {spec}")));
        project.check(&["widget.yaml", "--schema-location", "default", "--schema-location", location])
    };
    for location in [&format!("catalog/{TEMPLATE}"), "catalog"] {
        assert_eq!(check("{size: null, open: {any: 2}}", location).targets(), ["widget.yaml passed"]);
        assert_eq!(check("{nested: {size: 0}}", location).faults(), ["error schema/constraint spec.nested.size"]);
    }
    assert_eq!(check("{szie: 1}", "catalog").faults(), ["error schema/unknown-field spec.szie"]);
    assert_eq!(check("{open: {x-a: 2}}", "catalog").faults(), ["error schema/constraint spec.open.x-a"]);
    assert!(unchecked(&check("{circle: 1}", "catalog")).contains("circular"));
}

#[test]
fn an_object_cannot_steer_a_template_out_of_its_folder() {
    let object = widget("spec: {szie: 1}").replace("example.com", "..");
    let project = Project::new(&[("widget.yaml", &object), ("widget_v1.json", JSON_SCHEMA), ("catalog/empty", "")]);
    let report = project.check(&["widget.yaml", "--schema-location", &format!("catalog/{TEMPLATE}")]);
    assert!(unchecked(&report).contains("no schema"), "{report:?}");
}

/// Gives one answer to every request on loopback, at the URL that it returns.
fn serve(status: u16, body: &'static str) -> String {
    Server::answering(move |_| reply(status, "", body)).url
}

#[test]
fn urls_are_fetched_only_when_allowed_and_then_kept() {
    let project = Project::new(&[("widget.yaml", &widget("spec: {szie: 1}"))]);
    let run = |arguments: &[&str]| -> crate::support::Output {
        project.kubevet().env("no_proxy", "127.0.0.1").arg("widget.yaml").args(arguments).output().unwrap().into()
    };
    let crds = format!("{}/crd.yaml", serve(200, CRD));
    let schemas = format!("{}/{TEMPLATE}", serve(200, JSON_SCHEMA));
    for [option, url] in [["--crds", &crds], ["--schema-location", &schemas]] {
        assert!(unchecked(&project.check(&["widget.yaml", option, url])).contains("--allow-network"));
        assert_eq!(run(&[option, url, LOOPBACK, "--catalog=none"]).status, 1);
        assert_eq!(run(&[option, url]).status, 1);
    }
    let failing = format!("{}/crd.yaml?token=hunter2", serve(500, ""));
    let output = run(&["--crds", &failing, LOOPBACK, "--catalog=none"]);
    assert!(output.status == 2 && output.stderr.contains("500") && !output.stderr.contains("hunter2"), "{output:?}");
}

#[test]
fn pull_saves_what_checking_needs() {
    let described = CRD.replace("id: {type: string,", "description: {description: prose, type: string,");
    let crd: serde_json::Value = serde_yaml::from_str(&described).unwrap();
    let server = serve(200, serde_json::json!({"items": [crd]}).to_string().leak());
    let config = format!(
        "{{clusters: [{{name: a, cluster: {{server: '{server}'}}}}], contexts: [{{name: a, context: {{cluster: a}}}}]}}"
    );
    let project = Project::new(&[("config", &config), ("widget.yaml", &widget("spec: {description: é}"))]);
    let mut pull = project.kubevet();
    pull.env("KUBECONFIG", "config").env("no_proxy", "127.0.0.1").args(["crds", "pull", "crds", "--context", "a"]);
    pull.assert().success();
    assert!(!project.read("crds/widgets.example.com.json").contains("prose"));
    let report = project.check(&["widget.yaml", "--crds", "crds"]);
    assert!(text(&report.findings()[0]["message"]).contains("pattern"), "{report:?}");
}
