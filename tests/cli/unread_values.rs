//! Values that a chart never reads.

use crate::support::{CHART, Project, chart, config_map, text};

/// The help of each finding.
fn unread(project: &Project, given: &str) -> Vec<String> {
    project.write("given.yaml", given);
    let report = project.check(&["-f", "given.yaml"]);
    assert!(report.faults().iter().all(|fault| fault == "warning render/unused-value"), "{report:?}");
    report.findings().iter().map(|finding| text(&finding["help"]).to_owned()).collect()
}

fn reading(actions: &str) -> Project {
    chart(
        "server: {replicas: 1}\nextra: {}\nnote: ''\n",
        &config_map(&format!("  a: '{{{{ .Values.server.replicas }}}}'\n  b: '{actions}'")),
    )
}

#[test]
fn a_key_under_the_wrong_parent_or_with_an_old_name_is_a_warning() {
    let project = reading("{{ if .Values.server }}{{ index .Values \"note\" }}{{ end }}");
    assert_eq!(unread(&project, "replicas: 2\n"), ["did you mean `server.replicas`?"]);
    assert_eq!(unread(&project, "server: {count: 2}\nold: {a: 1}\n").len(), 2);
}

#[test]
fn a_key_that_any_branch_may_read_is_none() {
    for (actions, given) in [
        ("{{ if false }}{{ .Values.undeclared }}{{ end }}", "undeclared: 1"),
        ("{{ if false }}{{ toJson .Values.server }}{{ end }}", "server: {any: 1}"),
        ("{{ with .Values.server }}{{ .port }}{{ end }}", "server: {port: 1}"),
        ("{{ range $key, $_ := .Values.extra }}{{ $key }}{{ end }}", "extra: {any: 1}"),
        ("{{ if hasKey .Values.server \"port\" }}a{{ end }}", "server: {port: 1}"),
        ("{{ index .Values \"a-b\" }}", "a-b: 1"),
        ("{{ $all := .Values }}{{ toJson $all | sha256sum }}", "any: 1"),
        ("{{ tpl .Values.note . }}", "note: '{{ .Values.mine }}'\nmine: 1"),
        ("", "shared:\n  count: &count 2\nserver: {replicas: *count}"),
        ("", "global: {cluster: a}"),
    ] {
        assert_eq!(unread(&reading(actions), given), [""; 0], "{actions} {given}");
    }
}

#[test]
fn a_subchart_reads_its_own_values_and_a_helper_its_callers() {
    let list =
        "dependencies: [{name: db, version: 1.0.0}, {name: far, version: 1.0.0, repository: 'https://example.com'}]";
    let project = reading("{{ include \"db.name\" . }}");
    project.write("Chart.yaml", format!("{CHART}{list}\n"));
    project.write("charts/db/Chart.yaml", CHART.replace("web", "db"));
    project.write("charts/db/templates/_name.tpl", "{{ define \"db.name\" }}{{ .Values.nameOverride }}{{ end }}");
    project.write("charts/db/templates/a.yaml", config_map("  a: '{{ .Values.size }}'").replace("settings", "db"));
    assert_eq!(unread(&project, "nameOverride: a\ndb: {size: 1}\nfar: {any: 1}\n"), [""; 0]);
    assert_eq!(unread(&project, "size: 1\ndb: {any: 1}\n").len(), 2);
}

#[test]
fn a_value_that_many_applications_get_may_be_for_another_chart() {
    let applications = "{{- range $name, $values := .Values.apps }}\n---\napiVersion: argoproj.io/v1alpha1\nkind: Application\n\
        metadata: {name: {{ $name }}, namespace: argocd}\nspec:\n  project: default\n  \
        destination: {server: 'https://kubernetes.default.svc', namespace: {{ $name }} }\n  source:\n    \
        repoURL: https://example.com/shop.git\n    path: web\n    helm:\n      valuesObject:\n        environment: prod\n\
        {{- toYaml $values | nindent 8 }}\n{{- end }}\n";
    let project = Project::new(&[
        ("web/Chart.yaml", CHART),
        ("web/templates/a.yaml", &config_map("  a: '{{ .Values.size }}'")),
        ("all/Chart.yaml", CHART),
        ("all/values.yaml", "apps:\n  a: {size: 1}\n  b: {size: 2}\n  c: {replicas: 2}\n"),
        ("all/templates/a.yaml", applications),
    ]);
    project.git(&["remote", "add", "origin", "https://example.com/shop.git"]);
    let report = project.check(&[]);
    assert_eq!(report.faults(), ["warning render/unused-value spec.source.helm.valuesObject.replicas"]);
    assert_eq!(report.places(), ["all/values.yaml:4"]);
}
