//! What a release engineer has in hand: packages, values files, `Chart.yaml` and its lock file.

use assert_cmd::Command;

use crate::support::{CHART, Project, chart, config_map, pod, text};

const NONE: [&str; 0] = [];

fn helm(project: &Project, arguments: &[&str]) -> bool {
    let mut command = Command::new("helm");
    command.current_dir(project.root()).env("HOME", project.outside()).args(arguments);
    command.output().unwrap().status.success()
}

#[test]
fn a_package_is_a_target() {
    let project = chart("debug: false\n", &pod("{{- if .Values.debug }}\n      stdn: true\n{{- end }}"));
    assert!(helm(&project, &["package", "."]));
    assert_eq!(project.check(&["web-1.0.0.tgz"]).targets(), ["web-1.0.0.tgz passed"]);
    for flag in ["--set=debug=true", "--explore"] {
        assert_eq!(project.check(&["web-1.0.0.tgz", flag]).places(), ["web-1.0.0.tgz/templates/a.yaml:10"]);
    }
    project.write("kubevet.yaml", "targets: [{path: web-1.0.0.tgz, set: [debug=true]}]\n");
    assert_eq!(project.check(&["web-1.0.0.tgz"]).status, 1);

    // The cache must not mistake the next build for this one.
    project.write("templates/a.yaml", pod(""));
    assert!(helm(&project, &["package", "."]));
    assert_eq!(project.check(&["web-1.0.0.tgz"]).status, 0);
}

#[test]
fn a_damaged_package_is_one_clear_finding() {
    let report = Project::new(&[("a.tgz", "not an archive")]).check(&["a.tgz"]);
    assert_eq!((report.faults(), report.places()), (vec!["error render/failed".into()], vec!["a.tgz:1".into()]));
}

#[test]
fn diff_takes_the_released_package() {
    let binding = |role| {
        format!(
            "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {{name: a}}\nroleRef: {{kind: ClusterRole, name: {role}}}\n"
        )
    };
    let project = chart("", &binding("view"));
    assert!(helm(&project, &["package", ".", "--destination", ".."]));
    let released = "../web-1.0.0.tgz";
    assert!(project.run(&["diff", released]).stdout.starts_with("0 objects added, 0 changed"));
    project.write("templates/a.yaml", binding("edit"));
    let output = project.run(&["diff", released]);
    assert!(output.status == 1 && output.stdout.contains("update/immutable"), "{output:?}");
    assert_eq!(project.check(&["--changed-since", released]).places(), ["Chart.yaml:3", "templates/a.yaml:4"]);

    project.write("Chart.yaml", CHART.replace("web", "other"));
    assert!(project.run(&["diff", released]).stderr.contains("no target is a chart of that name"));
    assert!(project.run(&["diff", "absent.tgz"]).stderr.contains("cannot read the package absent.tgz"));
}

#[test]
fn values_are_given_as_helm_takes_them() {
    let project = chart("a: x\nb: x\n", &config_map("  a: {{ toJson .Values.a }}\n  b: {{ .Values.b }}"));
    project.write("more.yaml", "a: file\nb: file\n");
    assert_eq!(project.check(&["--set=a=1"]).status, 1);
    assert_eq!(project.check(&["--set-string=a=1", "--set=a=2"]).status, 0);
    let piped = |arguments: &[&str], input: &str| {
        let output = project.kubevet().args(arguments).write_stdin(input).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(piped(&["render", "-f", "more.yaml", "-f", "-"], "\u{feff}b: pipe\r\n").contains("a: \"file\"\n  b: pipe"));
    assert!(piped(&["--values", "-"], "b: x\na: 1\n").contains("-:2:4"));
    assert!(piped(&["--values", "-", "-"], "").contains("only once"));
}

#[test]
fn a_glob_gives_a_target_for_each_file() {
    let project = Project::new(&[
        ("web/Chart.yaml", CHART),
        ("web/templates/a.yaml", &config_map("  a: {{ .Values.a }}\n  b: {{ toJson .Values.b }}")),
        ("common.yaml", "a: x\n"),
        ("envs/dev.yaml", ""),
        ("envs/prod.yaml", "a: 1\n"),
        ("kubevet.yaml", "targets: [{path: web, values: [common.yaml, 'envs/*.yaml'], setString: [b=1]}]\n"),
    ]);
    assert_eq!(project.check(&[]).targets(), ["web[envs/dev.yaml] passed", "web[envs/prod.yaml] failed"]);
    for glob in ["envs/*.yml", "../*"] {
        project.write("kubevet.yaml", format!("targets: [{{path: web, values: ['{glob}']}}]\n"));
        assert!(project.run(&[]).stderr.contains(&format!("kubevet.yaml:1:32: no file matches {glob}")));
    }
}

#[test]
fn chart_yaml_is_judged_as_helm_lint_judges_it() {
    let project = chart("", &config_map("  a: b"));
    for (text, is_sound) in [
        (format!("{CHART}appVersion: '1.0'\nicon: https://example.com/a.png\nsources: ['https://example.com']"), true),
        (format!("{CHART}maintainers: [{{name: a, email: a@example.com, url: example.com}}]"), true),
        (format!("{CHART}appversion: a"), true),
        (format!("{CHART}appVersion: 1.0"), false),
        (format!("{CHART}icon: a.png"), false),
        (format!("{CHART}sources: [example.com]"), false),
        (format!("{CHART}maintainers: [{{name: a, email: a}}]"), false),
        (format!("{CHART}maintainers: [{{name: a, url: a b}}]"), false),
        (format!("{CHART}maintainers: [{{email: a@example.com}}]"), false),
        (CHART.replace("v2", "v1") + "type: application", false),
        (CHART.replace("apiVersion: v2\n", ""), false),
    ] {
        project.write("Chart.yaml", &text);
        assert_eq!(helm(&project, &["lint", "--strict", "."]), is_sound, "{text}");
        assert_eq!(
            project.check(&[]).faults(),
            Vec::from_iter((!is_sound).then_some("warning render/chart-yaml")),
            "{text}"
        );
    }
    project.write("Chart.yaml", format!("{CHART}dependancies: []\n"));
    assert_eq!(text(&project.check(&[]).findings()[0]["help"]), "did you mean `dependencies`?");
}

#[test]
fn a_lock_file_is_out_of_date_when_helm_says_so() {
    let list = |rest: &str| format!("{CHART}dependencies:\n  - {{name: db, repository: 'file://../db', {rest}}}\n");
    let entry = "version: '>=1.0.0 <2', tags: [a], alias: b, import-values: [{parent: c, child: d}]";
    let project = Project::new(&[("web/Chart.yaml", &list(entry)), ("db/Chart.yaml", &CHART.replace("web", "db"))]);
    assert!(helm(&project, &["dependency", "update", "web"]));
    assert_eq!(project.check(&["web"]).faults(), NONE);

    for (edited, place) in
        [(format!("{entry}, condition: c"), "web/Chart.lock:5"), (entry.replace("1.0.0", "1.1.0"), "web/Chart.yaml:5")]
    {
        project.write("web/Chart.yaml", list(&edited));
        assert!(!helm(&project, &["dependency", "build", "web"]));
        let report = project.check(&["web"]);
        assert_eq!((report.faults(), report.places()), (vec!["warning render/dependency".into()], vec![place.into()]));
    }
    std::fs::remove_dir_all(project.root().join("web/charts")).unwrap();
    assert!(!helm(&project, &["dependency", "update", "web"]));
    assert_eq!(project.check(&["web"]).faults(), ["error render/dependency"]);
}
