//! `--explore`.

use serde_json::json;

use crate::support::{CHART, Project, Report, chart, config_map, pod, text};

/// Each finding as `error api/name templates/a.yaml:3 with --set a=true`.
pub fn found(report: &Report) -> Vec<String> {
    let described = report.findings().iter().zip(report.places()).map(|(finding, place)| {
        format!("{} {} {place} {}", text(&finding["severity"]), text(&finding["rule"]), text(&finding["settings"]))
    });
    described.map(|line| line.trim_end().to_owned()).collect()
}

pub fn explored(values: &str, template: &str) -> Vec<String> {
    let project = chart(values, template);
    assert_eq!(project.check(&[]).faults(), [""; 0], "the defaults must hide it");
    found(&project.check(&["--explore"]))
}

#[test]
fn a_fault_behind_switches_comes_with_the_fewest_that_show_it() {
    let template = pod("{{- if .Values.other }}\n      tty: true\n{{- end }}\n{{- if .Values.proxy.enabled }}\n\
        {{- if .Values.proxy.debug }}\n      stdn: true\n{{- end }}\n{{- end }}");
    assert_eq!(
        explored("other: false\nproxy: {enabled: false, debug: false}\n", &template),
        ["error schema/unknown-field templates/a.yaml:14 with --set proxy.enabled=true --set proxy.debug=true"]
    );
}

#[test]
fn compared_strings_upgrades_and_apis_are_tried() {
    for (condition, finding) in [
        ("eq .Values.mode \"ha\"", "error schema/unknown-field templates/a.yaml:10 with --set mode=ha"),
        ("not .Values.on", "error schema/unknown-field templates/a.yaml:10 with --set on=false"),
        (".Release.IsUpgrade", "error schema/unknown-field templates/a.yaml:10 on an upgrade"),
        (
            ".Capabilities.APIVersions.Has \"mesh.example.com/v1\"",
            "warning schema/unknown-field templates/a.yaml:10 with --api-versions mesh.example.com/v1",
        ),
    ] {
        let template = pod(&format!("{{{{- if {condition} }}}}\n      stdn: true\n{{{{- end }}}}"));
        let template = format!("{template}# {{{{ .Values.mode }}}} {{{{ .Values.on }}}}\n");
        assert_eq!(explored("mode: single\n'on': true\n", &template), [finding]);
    }
}

#[test]
fn a_nil_pointer_behind_a_switch_is_an_error_and_hides_nothing_else() {
    let template = pod("{{- if .Values.a }}\n      workingDir: {{ .Values.absent.path }}\n{{- end }}\n\
        {{- if .Values.b }}\n      stdn: true\n{{- end }}");
    assert_eq!(
        explored("a: false\nb: false\n", &template),
        [
            "error render/failed templates/a.yaml:10 with --set a=true",
            "error schema/unknown-field templates/a.yaml:13 with --set b=true"
        ]
    );
}

#[test]
fn a_refusal_is_no_finding_and_is_satisfied() {
    let guarded = |inner: &str| {
        pod(&format!(
            "{{{{- if .Values.tls }}}}\n      workingDir: {{{{ required \"set dir\" .Values.dir }}}}\n{inner}\n{{{{- end }}}}\n\
            {{{{- if .Values.old }}}}{{{{ fail \"old is gone\" }}}}{{{{ end }}}}"
        ))
    };
    let values = "tls: false\ndir: ''\nold: false\n";
    assert_eq!(explored(values, &guarded("      tty: true")), [""; 0]);
    assert_eq!(
        explored(values, &guarded("      stdn: true")),
        ["warning schema/unknown-field templates/a.yaml:11 with --set tls=true --set dir=/sample"]
    );
}

#[test]
fn what_the_defaults_lack_is_made_up() {
    let project = chart(
        "host: ''\ndebug: false\n",
        &pod(
            "      workingDir: {{ required \"set host\" .Values.host }}\n{{- if .Values.debug }}\n      stdn: true\n{{- end }}",
        ),
    );
    assert_eq!(
        found(&project.check(&["--explore"])),
        ["error schema/unknown-field templates/a.yaml:11 with --set host=sample.example.com --set debug=true"]
    );
}

#[test]
fn an_empty_companion_or_a_wrong_sample_is_no_finding() {
    let template = pod(
        "{{- if .Values.metrics.enabled }}\n      ports:\n        - containerPort: {{ .Values.metrics.port }}\n{{- end }}\n\
        {{- with .Values.odd }}\n      resizePolicy: {{- toYaml . | nindent 8 }}\n{{- end }}\n\
        {{- with .Values.policy }}\n      terminationMessagePolicy: {{ . }}\n{{- end }}",
    );
    assert_eq!(explored("metrics: {enabled: false, port: null}\nodd: []\npolicy: ''\n", &template), [""; 0]);
}

#[test]
fn the_values_schema_has_the_last_word() {
    let project = chart("mode: a\n", &pod("{{- if eq .Values.mode \"b\" }}\n      stdn: true\n{{- end }}"));
    project.write("values.schema.json", r#"{"properties": {"mode": {"enum": ["a"]}}}"#);
    assert_eq!(found(&project.check(&["--explore"])), [""; 0]);
}

#[test]
fn samples_are_what_users_write() {
    let env = "      env:\n{{- range $name, $value := .Values.env }}\n        - name: {{ $name }}\n          value: {{ $value }}\n{{- end }}";
    let [finding] = &explored("env: {}\n", &pod(env))[..] else { panic!() };
    assert!(finding.starts_with("warning schema/type templates/a.yaml:12 with the values {\"env\":"), "{finding}");
    assert_eq!(explored("env: {}\n", &pod(&env.replace("$value }}", "$value | quote }}"))), [""; 0]);
}

#[test]
fn a_long_release_name_gives_a_warning() {
    let service = "apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Release.Name }}-distributed-query-frontend-headless-metrics\n\
        spec: {type: ExternalName, externalName: example.com}\n";
    assert_eq!(
        explored("", service),
        ["warning api/name templates/a.yaml:4 with --release-name checkout-service-staging1"]
    );
}

#[test]
fn a_misplaced_include_is_one_finding_at_its_line() {
    let project = chart(
        "labelled: false\n",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n\
        {{- if .Values.labelled }}\n  labels:\n{{- include \"labels\" . | nindent 2 }}\n{{- end }}\n",
    );
    project.write("templates/_helpers.tpl", "{{- define \"labels\" -}}\napp: web\ntier: back\n{{- end }}\n");
    assert_eq!(
        found(&project.check(&["--explore"])),
        ["error schema/unknown-field templates/a.yaml:7 with --set labelled=true"]
    );
}

#[test]
fn a_dependency_is_switched_on() {
    let project = Project::new(&[
        ("Chart.yaml", &format!("{CHART}dependencies:\n  - {{name: db, version: 1.0.0, condition: db.enabled}}\n")),
        ("values.yaml", "db: {enabled: false}\n"),
        ("charts/db/Chart.yaml", &CHART.replace("web", "db")),
        ("charts/db/templates/a.yaml", &config_map("  a: {{ .Values.global.db.host }}")),
    ]);
    assert_eq!(
        found(&project.check(&["--explore"])),
        ["error render/failed charts/db/templates/a.yaml:6 with --set db.enabled=true"]
    );
}

#[test]
fn the_reach_is_reported_and_the_same_each_time() {
    let project = chart("a: false\n", &format!("{{{{- if .Values.a }}}}\n{}{{{{- end }}}}\n", config_map("  a: b")));
    let old = "if semverCompare \"<1.10\" .Capabilities.KubeVersion.Version";
    project.write("templates/old.yaml", format!("{{{{- {old} }}}}\n{}{{{{- end }}}}\n", pod("")));
    project.write("templates/helpers.tpl", "{{- define \"a\" }}kind{{ end }}\n");
    let plain = project.run(&[]).stdout;
    assert!(plain.contains("2 of 2 templates rendered nothing"), "{plain}");

    project.write("kubevet.yaml", "explore: true\n");
    let reach = project.check(&[]).json["charts"][0].clone();
    assert_eq!([&reach["templates"], &reach["branches"]], [&json!({"checked": 1, "total": 2}); 2]);
    assert_eq!(reach["unreachedTemplates"], json!([{"file": "templates/old.yaml", "line": 1, "condition": old}]));
    assert_eq!(project.check(&["--no-cache", "--jobs=1"]).json["charts"][0], reach);

    let again = project.kubevet().env("KUBEVET_LOG", "debug").output().unwrap();
    assert!(!String::from_utf8(again.stderr).unwrap().contains(" template "), "a second run needs no helm");
}

#[test]
fn a_secret_stays_hidden() {
    let secret = "{{- if .Values.on }}\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  key: {{ .Values.key }}\n{{- end }}\n";
    let project = chart("'on': false\nkey: hunter2-hunter2!\n", secret);
    let output = project.run(&["--explore"]);
    assert_eq!(output.status, 1, "{output:?}");
    assert!(!output.stdout.contains("hunter2"), "{output:?}");
}

#[test]
fn what_a_filled_list_would_mend_is_no_finding() {
    let ingress = "{{- if .Values.enabled }}\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: a}\nspec:\n\
        {{- with .Values.hosts }}\n  rules:\n{{- range . }}\n    - host: {{ . }}\n{{- end }}\n{{- end }}\n{{- end }}\n";
    assert_eq!(explored("enabled: false\nhosts: []\n", ingress), [""; 0]);
    let encoded = config_map("{{- if .Values.enabled }}\n  a: {{ .Values.user | b64enc }}\n{{- end }}");
    assert_eq!(explored("enabled: false\n", &encoded), [""; 0]);
}

#[test]
fn a_commented_example_gives_the_shape() {
    let template = pod("      env:\n        - {name: A}\n{{- with .Values.env }}{{ toYaml . | nindent 8 }}{{ end }}");
    assert_eq!(explored("env: {}\n# - name: B\n", &template), [""; 0]);
}
