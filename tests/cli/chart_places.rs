//! A fault of a template is reported at the line to edit, with advice that fixes it.

use crate::support::{Project, chart, config_map, pod, text};

/// Each finding as `file:line help`.
fn advised(project: &Project) -> Vec<String> {
    let report = project.check(&[]);
    let helps = report.findings().iter().map(|finding| text(&finding["help"]));
    report.places().iter().zip(helps).map(|(place, help)| format!("{place} {help}")).collect()
}

#[test]
fn too_small_an_indent_is_one_finding_at_the_action() {
    let values = "resources:\n  limits: {cpu: 1}\n  requests: {cpu: 1}\n";
    let template =
        |indent| pod(&format!("      resources:\n        {{{{- toYaml .Values.resources | nindent {indent} }}}}"));
    assert_eq!(advised(&chart(values, &template(6))), ["templates/a.yaml:10 did you mean `nindent 8`?"]);
    assert_eq!(advised(&chart(values, &template(8))), [""; 0]);
}

#[test]
fn a_wrong_key_in_a_list_that_is_indented_right_stays_in_the_values() {
    let project =
        chart("env:\n  - {name: A, valeu: b}\n", &pod("      env:\n      {{- toYaml .Values.env | nindent 6 }}"));
    assert_eq!(project.check(&[]).places(), ["values.yaml:2"]);
}

#[test]
fn quotes_are_asked_for_where_they_help() {
    let printed = chart("debug: false\n", &config_map("  a: {{ .Values.debug }}"));
    assert_eq!(advised(&printed), ["templates/a.yaml:6 the template prints it without quotes; add `| quote`"]);
    let joined = chart("major: 1\n", &config_map("  a: {{ .Values.major }}.0"));
    assert_eq!(advised(&joined), ["templates/a.yaml:6 put quotes around the whole value in the template"]);
    let dumped = chart("all: {debug: false}\n", &config_map("  {{- toYaml .Values.all | nindent 2 }}"));
    assert_eq!(advised(&dumped), ["values.yaml:1 quote it: \"false\""]);
}

#[test]
fn a_lost_root_is_reported_where_the_dot_is_passed() {
    for items in ["[a]", "[{a: b}]"] {
        let template = config_map("{{- range .Values.items }}\n  a: {{ include \"name\" . }}\n{{- end }}");
        let project = chart(&format!("items: {items}\n"), &template);
        project.write("templates/_helpers.tpl", "{{- define \"name\" }}\n{{- .Release.Name }}\n{{- end }}\n");
        let [finding] = &advised(&project)[..] else { panic!() };
        assert!(finding.starts_with("templates/a.yaml:7 ") && finding.contains("write `$`"), "{finding}");
    }
}

#[test]
fn the_block_without_an_end_is_told_by_its_indentation() {
    for (data, line) in [
        ("{{- if true }}\n  a: b\n{{- if true }}\n  b: c\n{{- end }}", 6),
        ("{{- if true }}\n  {{- with 1 }}\n  a: b\n{{- end }}", 7),
    ] {
        assert_eq!(chart("", &config_map(data)).check(&[]).places(), [format!("templates/a.yaml:{line}")], "{data}");
    }
}

#[test]
fn all_faults_of_the_templates_come_in_one_run() {
    let project = chart("", &config_map("  a: {{ 1 | qoute }}\n  b: {{ $absent }}\n  c: {{ include \"web.nmae\" . }}"));
    project.write("templates/_helpers.tpl", "{{- define \"web.name\" }}{{/* {{ if */}}a{{ end }}\n");
    project.write("templates/b.yaml", "{{ (1 }}\n{{ end }}\n");
    let all = advised(&project);
    let places: Vec<_> =
        all.iter().filter_map(|finding| finding.split(' ').next()?.strip_prefix("templates/")).collect();
    assert_eq!(places, ["a.yaml:6", "a.yaml:7", "a.yaml:8", "b.yaml:1", "b.yaml:2"]);
    assert!(all[0].ends_with("did you mean `quote`?") && all[2].ends_with("did you mean `web.name`?"), "{all:?}");
}

#[test]
fn an_unknown_helper_gets_a_suggestion_and_its_chart_is_not_counted() {
    let project = chart("", &config_map("  a: {{ include \"other.name\" . }}"));
    project.write("templates/_helpers.tpl", "{{- define \"web.name\" }}a{{ end }}\n");
    assert_eq!(advised(&project), ["templates/a.yaml:6 did you mean `web.name`?"]);
    let report = project.check(&[]);
    assert_eq!((report.status, &report.json["coverage"]["releases"]["checked"]), (1, &0.into()));
}

#[test]
fn the_crds_folder_is_for_definitions() {
    let project = chart("", &config_map("  a: b"));
    project.write("crds/account.yaml", "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}\n");
    assert_eq!(project.check(&[]).places(), ["crds/account.yaml:2"]);
    project.write(".helmignore", "crds/account.yaml\n");
    assert_eq!(project.check(&[]).places(), [""; 0]);
}
