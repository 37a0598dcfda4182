//! Findings point at the template line or the value behind a field, and at the other of the two.

use assert_cmd::Command;

use crate::support::Project;
use crate::trace_kustomize::traces;

const POD: &str = "\
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Chart.Name }}
spec:
  containers:
    - name: web
";

fn chart_file(name: &str, more: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n{more}")
}

/// A chart whose container has more lines, from the eighth of `templates/pod.yaml` on.
fn chart(container: &str, files: &[(&str, &str)]) -> Project {
    let pod = format!("{POD}      {}\n", container.replace('\n', "\n      "));
    let project = Project::new(&[("Chart.yaml", &chart_file("web", "")), ("templates/pod.yaml", &pod)]);
    files.iter().for_each(|(path, content)| project.write(path, content));
    project
}

#[track_caller]
fn assert_traces(container: &str, files: &[(&str, &str)], expected: &[&str]) {
    // Bare defaults may lack a required value.
    let report = chart(container, files).check(&["--set=other=1"]);
    assert_eq!(traces(&report), expected, "{container}\n{:#}", report.json["findings"]);
}

#[test]
fn values_are_followed_through_variables_blocks_and_functions() {
    let values = "\
image:
  repository: example.com/web
  tag: 1 0
env:
  GOOD: a
  BAD: $(ABSENT)
ports:
  - containerPort: 80
  - containerPort: 80800
extra:
  colour: red
";
    let cases = [
        ("image: {{ .Values.image.repository }}:{{ .Values.image.tag }}", "values.yaml:3 templates/pod.yaml:8"),
        (
            "{{- $image := .Values.image }}\nimage: {{ printf \"%s:%s\" $image.repository ($image.tag | default \"1\") | quote }}",
            "values.yaml:3 templates/pod.yaml:9",
        ),
        (
            "image: web\nenv:\n{{- range $name, $value := .Values.env }}\n- name: {{ $name }}\n  value: {{ $value | quote }}\n{{- end }}",
            "values.yaml:6 templates/pod.yaml:12",
        ),
        (
            "image: web\n{{- with .Values.ports }}\nports: {{ toYaml . | nindent 8 }}\n{{- end }}",
            "values.yaml:9 templates/pod.yaml:10",
        ),
        ("image: web\n{{- toYaml .Values.extra | nindent 6 }}", "values.yaml:11 templates/pod.yaml:9"),
        ("image: web\nargs: {{ toYaml .Values.extra | nindent 8 }}", "values.yaml:10 templates/pod.yaml:9"),
        ("image: {{ .Values.absent }}", "templates/pod.yaml:8"),
        ("{{- if .Values.absent }}\nimage: a b\n{{- else }}\nimage: a b\n{{- end }}", "templates/pod.yaml:11"),
        ("{{- if .Values.absent }}\nimage: web\n{{- end }}", "~templates/pod.yaml:7"),
    ];
    for (container, trace) in cases {
        assert_traces(container, &[("values.yaml", values)], &[trace]);
    }
}

#[test]
fn includes_are_followed_to_their_define() {
    let helpers = "\
{{- define \"web.policy\" -}}
Often
{{- end }}
{{- define \"web.image\" -}}
{{ .image }}
{{- end }}
{{- define \"web.address\" -}}
{{ printf \"%s:%s\" .Release.Name }}
{{- end }}
";
    let files = [
        ("templates/_helpers.tpl", helpers),
        ("values.yaml", "image: a b\nport: {http: 80}\ndir: '{{ .Values.port }}'"),
    ];
    let cases = [
        (
            "image: web\nimagePullPolicy: {{ include \"web.policy\" . }}",
            "templates/_helpers.tpl:2 templates/pod.yaml:9",
        ),
        ("image: {{ template \"web.image\" .Values }}", "values.yaml:1 templates/_helpers.tpl:5 templates/pod.yaml:8"),
        ("image: web\nworkingDir: {{ include \"web.address\" . }}", "templates/_helpers.tpl:8 templates/pod.yaml:9"),
        ("image: web\nworkingDir: {{ tpl .Values.dir . }}", "values.yaml:3 values.yaml:2 templates/pod.yaml:9"),
    ];
    for (container, trace) in cases {
        assert_traces(container, &files, &[trace]);
    }
}

#[test]
fn the_last_values_file_to_set_a_value_is_blamed() {
    let files = [("values.yaml", "image: web"), ("ci/bad-values.yaml", "# broken\nimage: a b")];
    assert_traces("image: {{ .Values.image }}", &files, &["ci/bad-values.yaml:2 templates/pod.yaml:8"]);

    let report = chart("image: {{ .Values.image }}", &files[..1]).check(&["--set", "image=a b"]);
    assert_eq!(traces(&report), ["templates/pod.yaml:8"]);
}

#[test]
fn what_cannot_be_replayed_is_approximate() {
    assert_traces("image: {{ randAlpha 3 | upper | cat \"web\" }}", &[], &["~templates/pod.yaml:8"]);
}

#[test]
fn subcharts_are_followed_under_aliases_and_packed() {
    let parent = chart_file("shop", "dependencies:\n  - {name: db, version: 1.0.0, alias: store}");
    let pod =
        format!("{POD}      image: {{{{ .Values.image }}}}\n      imagePullPolicy: {{{{ .Values.global.policy }}}}\n");
    let project = Project::new(&[
        ("Chart.yaml", &parent),
        ("values.yaml", "store:\n  image: a b\nglobal:\n  policy: Often"),
        ("charts/db/Chart.yaml", &chart_file("db", "")),
        ("charts/db/values.yaml", "image: c d\nglobal: {policy: Always}"),
        ("charts/db/templates/pod.yaml", &pod),
    ]);
    let expected = ["values.yaml:2 charts/db/templates/pod.yaml:8", "values.yaml:4 charts/db/templates/pod.yaml:9"];
    assert_eq!(traces(&project.check(&[])), expected);

    Command::new("helm").current_dir(project.root().join("charts")).args(["package", "db"]).assert().success();
    std::fs::remove_dir_all(project.root().join("charts/db")).unwrap();
    assert_eq!(traces(&project.check(&[])), expected.map(|trace| trace.replace("/db/", "/db-1.0.0.tgz/")));

    project.write("values.yaml", "");
    let inside = "~Chart.yaml:5 charts/db-1.0.0.tgz/values.yaml:1 charts/db-1.0.0.tgz/templates/pod.yaml:8";
    assert_eq!(traces(&project.check(&[])), [inside]);
}

#[test]
fn near_misses_of_known_values_are_warned_of() {
    let container = "image: {{ .Values.image.repository }}\nworkingDir: /{{ .Values.workingDir }}\n\
        {{- with .Values.probe }}\ntty: {{ .ttys | default false }}\n{{- end }}\n\
        args: [{{ toJson .Values.config | quote }}]";
    let defaults = "image:\n  repository: web\nprobe: {stdin: true}\nconfig: {shard1: a}";
    let cases = [
        ("image:\n  repositroy: hunter2", Some(2)),
        ("imgae: {repository: hunter2}", Some(1)),
        ("workingdir: hunter2", Some(1)),
        ("workingDir: srv", None),
        ("colour: red", Some(1)),
        ("probe: {ttys: true}", None),
        ("config: {shard2: b}", None),
    ];
    for (values, line) in cases {
        let project = chart(container, &[("values.yaml", defaults), ("values-prod.yaml", values)]);
        let report = project.check(&[]);
        assert_eq!(traces(&report), Vec::from_iter(line.map(|line| format!("values-prod.yaml:{line}"))), "{values}");
        assert!(report.faults().iter().all(|fault| fault == "warning render/unused-value"), "{values}");
        assert!(!project.run(&["check"]).stdout.contains("hunter2"), "{values}");
    }
}

#[test]
fn failures_point_at_their_cause() {
    let helpers =
        ("templates/_helpers.tpl", "{{- define \"image\" -}}\n{{ required \"set image\" .Values.absent }}\n{{- end }}");
    let values = ("values.yaml", "notes: {a: b, c: d}\nimage: 'a: b'\ntext: '{{ .Values.absent.deep }}'\nport: 80");
    let cases = [
        ("image: {{ required \"set image\" .Values.absent }}", "templates/pod.yaml:8"),
        ("image: {{ include \"image\" . }}", "templates/_helpers.tpl:2 templates/pod.yaml:8"),
        ("image: web\ntty: {{ .Values.absent.tty }}", "templates/pod.yaml:9"),
        ("image: web\ntty: {{ absent }}", "templates/pod.yaml:9"),
        ("image: {{ tpl .Values.text . }}", "values.yaml:3 templates/pod.yaml:8"),
        ("image: {{ printf \"%s\" .Values.port }}", "values.yaml:4 templates/pod.yaml:8"),
        ("tty: {{ semverCompare \">1\" .Values.image }}", "values.yaml:2 templates/pod.yaml:8"),
        ("tty: {{ and (eq .Values.image true) .Values.notes }}", "values.yaml:2 templates/pod.yaml:8"),
        ("{{- /* a\nb */}}\nimage: {{ .Values.image }}", "templates/pod.yaml:10 values.yaml:2"),
        ("env: {{ toYaml .Values.notes | nindent 8 }}\nimage: a: b", "templates/pod.yaml:9"),
    ];
    for (container, trace) in cases {
        assert_traces(container, &[helpers, values], &[trace]);
    }
    assert_traces("image: web", &[("values.yaml", "a: b\nc: d: e")], &["values.yaml:2"]);
}

#[test]
fn a_value_that_the_schema_refuses_is_named_but_not_quoted() {
    let schema =
        r#"{"properties": {"auth": {"additionalProperties": false, "properties": {"pin": {"type": "integer"}}}}}"#;
    for values in ["a: b\nauth:\n  pin: hunter2hunter2", "auth:\n  pin: 1\n  word: hunter2hunter2"] {
        let project = chart("image: web", &[("values.schema.json", schema), ("values.yaml", values)]);
        assert_eq!(traces(&project.check(&[])), ["values.yaml:3"], "{values}");
        assert!(!project.run(&["check"]).stdout.contains("hunter2"), "{values}");
    }
}

#[test]
fn values_of_an_application_are_followed_to_its_lines() {
    let application = |helm: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: web, namespace: argocd}}\nspec:\n  \
             project: default\n  destination: {{namespace: shop, server: 'https://kubernetes.default.svc'}}\n  source:\n    \
             repoURL: https://example.com/shop.git\n    path: web\n    helm:\n      {}",
            helm.replace('\n', "\n      ")
        )
    };
    let cases = [
        ("values: |\n  other: a\n  image: a b", "apps/web.yaml:13 web/templates/pod.yaml:8"),
        ("values: |\n  other: a\n  image: a: b", "apps/web.yaml:13"),
        ("valuesObject:\n  other: a\n  image: a b", "apps/web.yaml:13 web/templates/pod.yaml:8"),
        ("parameters:\n- name: image\n  value: a b", "apps/web.yaml:13 web/templates/pod.yaml:8"),
    ];
    for (helm, trace) in cases {
        let project = Project::new(&[
            ("web/Chart.yaml", &chart_file("web", "")),
            ("web/values.yaml", "image: web\nother: b"),
            ("web/templates/pod.yaml", &format!("{POD}      image: {{{{ .Values.image }}}}\n")),
            ("apps/web.yaml", &application(helm)),
            ("apps/kustomization.yaml", "resources: [web.yaml]"),
        ]);
        project.git(&["remote", "add", "origin", "https://example.com/shop.git"]);
        assert_eq!(traces(&project.check(&[])), [trace], "{helm}");
    }
}

#[test]
fn a_release_is_followed_to_its_config_map_and_its_post_renderer() {
    let release = "\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web}
spec:
  interval: 10m
  chart: {spec: {chart: ./web, sourceRef: {kind: GitRepository, name: flux-system}}}
  valuesFrom: [{kind: ConfigMap, name: web}]
  postRenderers:
    - kustomize:
        images:
          - name: web
            newTag: a b
";
    let kustomization = "resources: [release.yaml]\nnamespace: flux-system\n\
        configMapGenerator: [{name: web, files: [values.yaml], options: {disableNameSuffixHash: true}}]";
    let project = Project::new(&[
        ("web/Chart.yaml", &chart_file("web", "")),
        ("web/templates/pod.yaml", &format!("{POD}      image: web\n      tty: {{{{ .Values.tty }}}}\n")),
        ("apps/release.yaml", release),
        ("apps/kustomization.yaml", kustomization),
        ("apps/values.yaml", "# for the shop\ntty: perhaps"),
    ]);
    assert_eq!(traces(&project.check(&[])), ["apps/release.yaml:12", "apps/values.yaml:2 web/templates/pod.yaml:9"]);
}
