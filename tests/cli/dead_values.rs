//! Values of a chart's own that have no effect.

use crate::explore::found;
use crate::support::{CHART, Project, chart, config_map, pod, text};

const NONE: [&str; 0] = [];

/// The messages, for a template with these actions in a comment.
fn dead(values: &str, actions: &str, arguments: &[&str]) -> Vec<String> {
    let report = chart(values, &format!("{}# {actions}\n", config_map("  a: b"))).check(arguments);
    assert!(report.faults().iter().all(|fault| fault == "warning render/dead-value"), "{report:?}");
    report.findings().iter().map(|finding| text(&finding["message"]).to_owned()).collect()
}

#[test]
fn a_key_that_nothing_uses_is_reported_when_exploring() {
    let unused = ["no template uses the value server.size, so it changes nothing"];
    for actions in [
        "{{ .Values.server.port }}",
        "{{ with .Values.server }}{{ .port }}{{ end }}",
        "{{ $size := 1 }}{{ if .Values.server.port }}{{ $size := .Values.server.size }}{{ end }}{{ $size }}",
        "{{ define \"a\" }}{{ .own.port }}{{ end }}{{ include \"a\" (dict \"own\" .Values.server) }}",
        "{{ define \"a\" }}{{ .Values.server.size }}{{ end }}{{ .Values.server.port }}",
    ] {
        assert_eq!(dead("server: {port: 1, size: 2}\n", actions, &["--explore"]), unused, "{actions}");
        assert_eq!(dead("server: {port: 1, size: 2}\n", actions, &[]), NONE, "{actions}");
    }
}

#[test]
fn a_key_that_any_way_leads_to_is_not_reported() {
    for (more, actions) in [
        ("", "{{ toJson .Values.server }}"),
        ("", "{{ toJson .Values | sha256sum }}"),
        ("", "{{ range $key, $_ := .Values.server }}{{ $key }}{{ end }}"),
        ("", "{{ index .Values \"server\" \"size\" }}"),
        ("", "{{ index .Values.server (lower \"SIZE\") }}"),
        ("", "{{ dig \"server\" \"size\" 1 .Values.AsMap }}"),
        ("", "{{ $own := dict }}{{ $_ := set $own \"a\" .Values.server }}{{ $own.a.size }}"),
        ("", "{{ $own := 1 }}{{ if true }}{{ $own = .Values.server }}{{ end }}{{ $own.size }}"),
        ("", "{{ (mergeOverwrite (dict) (deepCopy .Values.server)).size }}"),
        ("", "{{ define \"a\" }}{{ (first .).Values.server.size }}{{ end }}{{ include \"a\" (list $) }}"),
        ("", "{{ define \"a\" }}{{ .Values.server.size }}{{ end }}{{ include (lower \"A\") . }}"),
        ("note: '{{ .Values.server.size }}'\n", "{{ tpl .Values.note . }}"),
        ("", "{{ $_ := set . \"own\" .Values.server }}{{ .own.size }}"),
        ("enabled: true\nshared: &shared 1\n", "{{ .Values.server.size }}"),
    ] {
        assert_eq!(dead(&format!("server: {{size: 2}}\n{more}"), actions, &["--explore"]), NONE, "{actions}");
    }
}

#[test]
fn an_absent_library_may_read_anything() {
    let project = chart("size: 1\n", &config_map("  a: b\n{{ if false }}{{ include \"common.all\" . }}{{ end }}"));
    assert_eq!(project.check(&["--explore"]).faults(), NONE);
}

#[test]
fn a_misspelt_or_moved_name_is_reported_in_every_run() {
    for (read, actions) in [("server.Size", "{{ .Values.server.Size }}"), ("size", "{{ .Values.size }}")] {
        assert_eq!(
            dead("server: {port: 1, size: 2}\n", &format!("{actions} {{{{ .Values.server.port }}}}"), &[]),
            [format!("the template reads the value {read}, but values.yaml declares server.size")]
        );
    }
}

#[test]
fn a_slip_beside_a_key_that_is_read_needs_exploring_and_no_mention() {
    let actions = "{{ .Values.interval }}\n# {{ .Values.intervall }}";
    assert_eq!(dead("interval: 1\n", actions, &["--explore"]).len(), 1);
    assert_eq!(dead("interval: 1\n# intervall: 2\n", actions, &["--explore"]), NONE);
}

#[test]
fn a_value_that_is_only_tested_or_loses_a_shape_is_reported() {
    for (values, actions, words) in [
        ("a: {}\nb: {}\n", "{{ if .Values.a }}{{ toJson .Values.b }}{{ end }}", "test whether a is set"),
        ("a: true\n", "{{ .Values.a | default true }}", "to set a to false"),
        ("enableServiceLinks: true\n", "{{ with .Values.enableServiceLinks }}{{ . }}{{ end }}", "to false"),
        ("maxSurge: 1\n", "{{ int .Values.maxSurge }}", "a percentage"),
        ("size: 1\n", "{{ if kindIs \"int64\" .Values.size }}{{ .Values.size }}{{ end }}", "float64"),
        ("", "{{ .size }}", ".size is always empty"),
        ("", "{{ .Release.namespace }}", ".Release.namespace is always empty"),
    ] {
        let messages = dead(values, actions, &["--explore"]);
        assert!(matches!(&messages[..], [only] if only.contains(words)), "{actions}: {messages:?}");
    }
}

#[test]
fn the_values_of_a_dependency_must_stand_at_its_level() {
    let helps = |values: &str| {
        let project = Project::new(&[
            ("Chart.yaml", &format!("{CHART}dependencies: [{{name: db, version: 1.0.0, condition: db.on}}]\n")),
            ("values.yaml", values),
            ("charts/db/Chart.yaml", &CHART.replace("web", "db")),
            ("charts/db/values.yaml", "size: 1\n"),
            ("charts/db/templates/a.yaml", &config_map("  a: '{{ .Values.size }}{{ .Values.global.zone }}'")),
        ]);
        Vec::from_iter(project.check(&[]).findings().iter().map(|finding| text(&finding["help"]).to_owned()))
    };
    for values in ["size: 2\n", "db: {szie: 2}\n"] {
        assert_eq!(helps(values), ["did you mean `db.size`?"], "{values}");
    }
    assert_eq!(helps("db: {db: {size: 2}}\n"), ["did you mean `db`?"]);
    assert_eq!(helps("global: {zone: a}\ndb: {size: 2, 'on': true}\n"), NONE);
}

#[test]
fn a_values_file_may_set_what_its_render_does_not_read() {
    let template = pod("{{- if .Values.local }}\n      workingDir: {{ .Values.folder }}\n{{- end }}");
    let project = chart("local: false\nfolder: /a\n", &template);
    project.write("ci/idle-values.yaml", "folder: /b\n");
    project.write("ci/used-values.yaml", "folder: /b\nlocal: true\n");
    assert_eq!(found(&project.check(&["--explore"])), ["warning render/dead-value ci/idle-values.yaml:1"]);
}
