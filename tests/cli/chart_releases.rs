//! A chart against its last release.

use crate::explore::found;
use crate::support::{CHART, Project, chart, config_map, text};

const NONE: [&str; 0] = [];

fn released(values: &str, template: &str) -> Project {
    let project = chart(values, template);
    project.commit();
    project
}

fn set_version(project: &Project, version: &str) {
    project.write("Chart.yaml", CHART.replace("1.0.0", version));
}

fn messages(project: &Project) -> Vec<String> {
    let report = project.check(&["--changed-since=HEAD"]);
    report.findings().iter().map(|finding| text(&finding["message"]).to_owned()).collect()
}

#[test]
fn a_change_to_what_is_installed_needs_a_higher_version() {
    let project = released("", &config_map("  a: one"));
    project.write("README.md", "More words.\n");
    project.write("ci/a-values.yaml", "{}\n");
    project.write("templates/a.yaml", config_map("  a: one").replace('\n', "\r\n"));
    assert_eq!(messages(&project), NONE);
    project.write("templates/a.yaml", config_map("  a: two"));
    assert_eq!(messages(&project), ["the chart has changed, but its version is still 1.0.0"]);
    let diff = project.run(&["diff", "HEAD"]);
    assert!(diff.status == 0 && diff.stdout.contains("! warning[update/chart-version]"), "{diff:?}");
    set_version(&project, "0.9.0");
    assert_eq!(messages(&project), ["the chart's version goes down from 1.0.0 to 0.9.0"]);
    set_version(&project, "1.0.1");
    assert_eq!(messages(&project), NONE);
}

#[test]
fn no_version_is_asked_of_a_chart_that_is_taken_by_revision() {
    let application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web, namespace: argocd}\n\
        spec:\n  project: default\n  destination: {server: 'https://kubernetes.default.svc', namespace: shop}\n  \
        source: {repoURL: 'https://example.com/shop.git', path: web}\n";
    let release = |strategy: &str| {
        format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {{name: shop, namespace: shop}}\n\
            spec: {{interval: 1m, url: 'https://example.com/shop.git', ref: {{branch: main}}}}\n---\n\
            apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: web, namespace: shop}}\n\
            spec:\n  interval: 1m\n  chart:\n    spec:\n      chart: ./web\n      reconcileStrategy: {strategy}\n      \
            sourceRef: {{kind: GitRepository, name: shop}}\n"
        )
    };
    for (deployer, count) in [(application.into(), 0), (release("Revision"), 0), (release("ChartVersion"), 1)] {
        let template = config_map("  a: one");
        let files = [("apps/web.yaml", &*deployer), ("web/Chart.yaml", CHART), ("web/templates/a.yaml", &template)];
        let project = Project::new(&files);
        project.git(&["remote", "add", "origin", "https://example.com/shop.git"]);
        project.commit();
        project.write("web/templates/a.yaml", config_map("  a: two"));
        assert_eq!(messages(&project).len(), count, "{deployer}");
    }
}

#[test]
fn a_value_may_go_only_with_a_major_version_or_a_word_to_the_user() {
    let project = released("logLevel: info\n", &config_map("  a: {{ .Values.logLevel }}"));
    project.write("values.yaml", "level: info\n");
    project.write("templates/a.yaml", config_map("  a: {{ .Values.level }}"));
    set_version(&project, "1.1.0");
    assert_eq!(messages(&project), ["the value logLevel is now level, so what users have set is ignored"]);
    set_version(&project, "2.0.0");
    assert_eq!(messages(&project), NONE);
    set_version(&project, "1.1.0");
    project.write("templates/NOTES.txt", "{{ if .Values.logLevel }}{{ fail \"use level\" }}{{ end }}");
    assert_eq!(messages(&project), NONE);
}

fn claim(mode: &str) -> String {
    format!(
        "{}{{{{- if .Values.disk }}}}\n---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: a}}\nspec:\n  \
        accessModes: [{mode}]\n  resources: {{requests: {{storage: 1Gi}}}}\n{{{{- end }}}}\n",
        config_map("  a: b")
    )
}

#[test]
fn the_upgrade_is_checked_with_the_explored_values() {
    let project = released("disk: false\n", &claim("ReadWriteOnce"));
    set_version(&project, "1.1.0");
    project.write("templates/a.yaml", claim("ReadWriteMany"));
    assert_eq!(messages(&project), NONE);
    assert_eq!(
        found(&project.check(&["--changed-since=HEAD", "--explore"])),
        ["error update/immutable templates/a.yaml:13 with --set disk=true"]
    );
    let diff = project.run(&["diff", "--explore", "HEAD"]);
    assert!(diff.status == 1 && diff.stdout.contains("cannot be changed, with --set disk=true"), "{diff:?}");
}

#[test]
fn a_new_switch_breaks_no_upgrade() {
    let project = released("disk: true\n", &claim("ReadWriteOnce"));
    set_version(&project, "1.1.0");
    project.write("values.yaml", "disk: true\nshared: false\n");
    project.write("templates/a.yaml", claim("ReadWrite{{ if .Values.shared }}Many{{ else }}Once{{ end }}"));
    assert_eq!(found(&project.check(&["--changed-since=HEAD", "--explore"])), NONE);
}

#[test]
fn no_version_is_asked_of_a_chart_that_only_a_pipeline_installs() {
    let template = config_map("  a: one");
    let recipe = "deploy:\n\thelm upgrade --install web ./web\n";
    let project = Project::new(&[("Makefile", recipe), ("web/Chart.yaml", CHART), ("web/templates/a.yaml", &template)]);
    project.commit();
    project.write("web/templates/a.yaml", config_map("  a: two"));
    assert_eq!(messages(&project), NONE);
}
