//! What kustomize and helm are made to give, and what is said when they cannot.

use crate::support::{Project, Report, text};

pub const CHART: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";

pub fn account(name: &str) -> String {
    format!("apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {name}\n")
}

/// A chart with a list of dependencies in flow style.
pub fn chart(name: &str, version: &str, dependencies: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: {version}\ndependencies: [{dependencies}]\n")
}

/// The sorted names of the objects that are rendered.
pub fn rendered_names(project: &Project, arguments: &[&str]) -> Vec<String> {
    let output = project.run(&[&["render"], arguments].concat());
    assert_eq!(output.status, 0, "{output:?}");
    let mut names: Vec<_> =
        output.stdout.lines().filter_map(|line| line.strip_prefix("  name: ")).map(String::from).collect();
    names.sort();
    names
}

pub fn gaps(report: &Report) -> String {
    report.json["unchecked"].to_string()
}

#[test]
fn origins_become_comments_and_nothing_else_changes() {
    let project = Project::new(&[
        ("base/kustomization.yaml", "resources: [account.yaml]\nconfigMapGenerator: [{name: web, literals: [a=b]}]"),
        ("base/account.yaml", &format!("{}  annotations:\n    note: |\n      one\n\n      two\n", account("web"))),
        ("prod/kustomization.yaml", "resources: [../base]\nnamePrefix: prod-\nsortOptions: {order: fifo}"),
    ]);
    let ours = project.run(&["render"]).stdout;
    assert!(ours.contains("# Source: base/account.yaml\n") && ours.contains("# Source: base/kustomization.yaml\n"));
    let theirs = assert_cmd::Command::new("kustomize").arg("build").arg(project.root().join("prod")).unwrap().stdout;
    let content = |text: &str| text.lines().filter(|line| !line.starts_with(['#', '-'])).collect::<Vec<_>>().join("\n");
    assert_eq!(content(&ours), content(&String::from_utf8(theirs).unwrap()));
}

#[test]
fn kustomize_is_asked_for_origins_only_if_the_replay_cannot_tell_them() {
    let project = Project::new(&[
        ("one/kustomization.yaml", "resources: [a.yaml]\nnamePrefix: a-"),
        ("one/a.yaml", &account("web")),
        ("prod/kustomization.yaml", "resources: [../one, b.yaml]\nnamePrefix: a-"),
        ("prod/b.yaml", &account("web")),
    ]);
    let render = || {
        let output = project.kubevet().env("KUBEVET_LOG", "debug").args(["render", "prod"]).unwrap();
        let [text, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let lines = text.lines().filter_map(|line| line.strip_prefix("# Source: ").or(line.strip_prefix("  name: ")));
        (Vec::from_iter(lines).join(" "), log.matches("kustomize build").count())
    };
    assert_eq!(render(), ("one/a.yaml a-a-web prod/b.yaml a-web".into(), 1));

    // The replay does not know this transformer.
    let rename = "{apiVersion: builtin, kind: ValueAddTransformer, metadata: {name: v}, value: x, \
        targets: [{selector: {name: a-a-web}, fieldPath: metadata/name}]}";
    project.write("prod/rename.yaml", rename);
    project
        .write("prod/kustomization.yaml", "resources: [../one, b.yaml]\nnamePrefix: a-\ntransformers: [rename.yaml]");
    assert_eq!(render(), ("prod/b.yaml a-web one/a.yaml x".into(), 2));
}

#[test]
fn a_file_outside_its_folder_is_loaded_with_a_note() {
    let project =
        Project::new(&[("a/kustomization.yaml", "resources: [../account.yaml]"), ("account.yaml", &account("web"))]);
    let report = project.check(&[]);
    assert_eq!(report.targets(), ["a passed"]);
    assert!(report.json["targets"][0]["notes"].to_string().contains("LoadRestrictionsNone"));
}

#[test]
fn a_failure_has_the_cause_and_a_remedy_and_the_rest_goes_on() {
    let cases = [
        ("kustomization.yaml", "resources:\n- gone.yaml", "gone.yaml does not exist", "correct the path"),
        ("kustomization.yaml", "resources: [", "is not valid YAML", "fix the syntax"),
        (
            "kustomization.yaml",
            "resorces: []",
            "invalid Kustomization: json: unknown field \"resorces\"",
            "field's name",
        ),
        ("kustomization.yaml", "patches: [a.yaml]", "Kustomization.patches", "`- path: FILE`"),
        (
            "kustomization.yaml",
            "secretGenerator: [{name: a, behavior: merge}]",
            "generator: Secret a does not exist",
            "kustomize build",
        ),
        ("templates/a.yaml", "{{ required \"set a password\" .Values.a }}", "set a password", "--set"),
        ("templates/a.yaml", "{{ .Values.a.b }}", "<.Values.a.b>: nil pointer", "default"),
        ("templates/a.yaml", "a: [", "YAML parse error on web/templates/a.yaml", "--debug"),
    ];
    for (file, content, cause, remedy) in cases {
        let project = Project::new(&[(&format!("bad/{file}"), content), ("good.yaml", &account("web"))]);
        if file.starts_with("templates") {
            project.write("bad/Chart.yaml", CHART);
            project.write("bad/values.yaml", "secretKey: password");
        }
        let report = project.check(&["--set=other=1"]);
        assert_eq!((report.status, report.targets()), (1, vec!["bad failed".into(), "good.yaml passed".into()]));
        let finding = &report.findings()[0];
        assert!(text(&finding["message"]).contains(cause) && text(&finding["help"]).contains(remedy), "{finding}");
    }
}

#[test]
fn a_remote_base_is_not_checked_but_the_local_parts_are() {
    let vars = "vars: [{name: HOST, objref: {apiVersion: v1, kind: ServiceAccount, name: web}}]";
    let project = Project::new(&[
        ("all/kustomization.yaml", &format!("resources: [../web, 'https://example.invalid/o/r//db?ref=main']\n{vars}")),
        ("web/kustomization.yaml", "resources: [account.yaml]"),
        ("web/account.yaml", &format!("{}  annotations: {{host: $(HOST)}}\n", account("web"))),
    ]);
    let report = project.check(&[]);
    assert_eq!((report.status, &report.targets()[0][..]), (0, "all unchecked"), "{report:?}");
    assert_eq!(report.json["targets"][1]["objects"], 1);
    assert!(gaps(&report).contains("example.invalid/o/r//db"));

    project.write("vendor/db/kustomization.yaml", "resources: [account.yaml]");
    project.write("vendor/db/account.yaml", account("db"));
    project.write("kubevet.yaml", "sources: [{url: 'https://example.invalid/o/r', path: vendor}]");
    assert_eq!(rendered_names(&project, &[]), ["db", "web"]);
}

#[test]
fn helm_is_told_of_the_cluster_and_the_release() {
    let name = "{{ .Release.Name }}.{{ .Release.Namespace }}.{{ .Capabilities.KubeVersion.Minor }}.{{ .Values.a }}\
        .{{ .Capabilities.APIVersions.Has \"networking.k8s.io/v1/Ingress\" }}";
    let project =
        Project::new(&[("Chart.yaml", CHART), ("templates/a.yaml", &account(name)), ("crds/a.yaml", &account("crd"))]);
    let arguments = ["--release-name=r", "--namespace=n", "--kubernetes-version=1.31", "--set=a=b"];
    assert_eq!(rendered_names(&project, &arguments), ["crd", "r.n.31.b.true"]);
}

#[test]
fn defaults_may_lack_a_required_value_but_test_values_may_not() {
    let template = account("{{ required \"name it\" .Values.name }}");
    let project = Project::new(&[("Chart.yaml", CHART), ("templates/a.yaml", &template), ("ci/bad.yaml", "a: b")]);
    assert_eq!(project.check(&[]).targets(), [". partial", ".[ci/bad.yaml] failed"]);
    project.write("ci/good.yaml", "name: web");
    assert_eq!(project.check(&[]).targets(), [". partial", ".[ci/bad.yaml] failed", ".[ci/good.yaml] passed"]);
}

#[test]
fn absent_dependencies_get_stand_ins() {
    let template = account("{{ .Chart.Name }}");
    let repository = "repository: 'https://example.invalid'";
    let cases = [
        (format!("{{name: db, version: 2.x.x, {repository}}}"), "passed", &["db", "web"][..]),
        (format!("{{name: db, alias: old, version: 1.x.x, {repository}}}"), "partial", &["old", "web"]),
        ("{name: db, version: 2.1.0, repository: 'file://../db'}".into(), "passed", &["db", "web"]),
        (format!("{{name: queue, version: 1.0.0, {repository}}}"), "partial", &["web"]),
        (format!("{{name: web, version: 9.0.0, {repository}}}"), "partial", &["web"]),
    ];
    for (dependency, status, names) in cases {
        let project = Project::new(&[
            ("web/Chart.yaml", &chart("web", "1.0.0", &dependency)),
            ("web/templates/a.yaml", &template),
            ("db/Chart.yaml", &chart("db", "2.1.0", "")),
            ("db/templates/a.yaml", &template),
        ]);
        assert_eq!(project.check(&["web"]).targets(), [format!("web {status}")], "{dependency}");
        assert_eq!(rendered_names(&project, &["web"]), names, "{dependency}");
        assert!(!project.root().join("web/charts").exists());
    }
}

#[test]
fn a_chart_that_needs_an_absent_library_is_not_blamed() {
    let project = Project::new(&[
        ("Chart.yaml", &chart("web", "1.0.0", "{name: common, version: 1.0.0, repository: 'oci://example.invalid'}")),
        ("templates/a.yaml", &account("{{ include \"common.name\" . }}")),
    ]);
    let report = project.check(&[]);
    assert_eq!((report.targets(), report.faults()), (vec![". unchecked".into()], vec![]));
    assert!(gaps(&report).contains("the dependency common is not downloaded"));
}

#[test]
fn an_object_with_an_unknown_hook_is_not_lost() {
    let template = format!("{}  annotations:\n    helm.sh/hook: preinstall\n", account("web"));
    let report = Project::new(&[("Chart.yaml", CHART), ("templates/a.yaml", &template)]).check(&[]);
    assert_eq!(report.faults(), ["error contract/helm metadata.annotations[helm.sh/hook]"]);
}

#[test]
fn a_kustomization_renders_a_local_chart() {
    let project = Project::new(&[
        ("kustomization.yaml", "helmCharts: [{name: web, releaseName: r, valuesInline: {name: inline}}]"),
        ("charts/web/Chart.yaml", CHART),
        ("charts/web/values.yaml", "name: web"),
        ("charts/web/templates/a.yaml", &account("{{ .Values.name }}")),
    ]);
    assert_eq!(rendered_names(&project, &[]), ["inline"]);
}

#[test]
fn files_as_windows_saves_them_render_alike() {
    let files = [
        ("k/kustomization.yaml", "resources:\n- a.yaml\nconfigMapGenerator:\n- name: e\n  envs: [e.env]\n"),
        ("k/a.yaml", &account("a")),
        ("k/e.env", "A=b\nC=d\n"),
        ("web/Chart.yaml", &chart("web", "1.0.0", "{name: db, version: 1.0.0}")),
        ("web/values.yaml", "name: web\n"),
        ("web/ci/a.yaml", "name: ci\n"),
        ("web/templates/a.yaml", &account("{{ .Values.name }}")),
    ];
    let project = Project::new(&files);
    let clean = rendered_names(&project, &[]);
    assert_eq!(clean.len(), 4);
    files.iter().for_each(|(path, text)| project.write(path, format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    assert_eq!(rendered_names(&project, &[]), clean);
}

#[test]
fn a_renderer_is_needed_only_for_its_targets() {
    let project = Project::new(&[("web/Chart.yaml", CHART), ("k/kustomization.yaml", ""), ("a.yaml", &account("a"))]);
    for (path, status, message) in [("a.yaml", 0, ""), ("web", 2, "helm is not on PATH"), ("k", 2, "neither kustomize")]
    {
        let output = project.kubevet().env("PATH", "").arg(path).output().unwrap();
        assert_eq!(output.status.code(), Some(status));
        assert!(String::from_utf8(output.stderr).unwrap().contains(message));
    }
}

#[test]
fn a_failure_in_a_nested_component_is_told_without_gos_quoting() {
    let component = |rest| format!("apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n{rest}");
    let project = Project::new(&[
        ("app/kustomization.yaml", "components: [../outer]"),
        ("outer/kustomization.yaml", &component("components: [../inner]")),
        ("inner/kustomization.yaml", &component("configMapGenerator: [{name: a, behavior: merge}]")),
    ]);
    let report = project.check(&[]);
    let message =
        "kustomize failed: in inner: merging from generator: ConfigMap a does not exist; cannot merge or replace";
    assert_eq!(report.findings()[0]["message"], message);
}
