//! Argo CD: Applications and ApplicationSets are checked as they will be synced.

use crate::flux::{BROKEN, DEPLOYMENT, assert_unchecked, names, write_chart};
use crate::support::Project;

pub const HERE: &str = "repoURL: https://example.com/team/fleet";

/// `spec` starts on line 6.
pub fn application(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}\n\
        spec:\n  destination: {{server: https://kubernetes.default.svc, namespace: shop}}\n{spec}\n  project: default\n---\n"
    )
}

pub fn source(fields: &str) -> String {
    application("web", &format!("  source:\n    {HERE}\n    {fields}"))
}

pub fn set(head: &str, name: &str, source: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: all, namespace: argocd}}\n\
        spec:\n{head}\n  template:\n    metadata: {{name: '{name}'}}\n    spec:\n      \
        destination: {{name: in-cluster, namespace: '{name}'}}\n      source: {{{HERE}, {source}}}\n      project: default\n"
    )
}

pub fn fleet(manifest: &str) -> Project {
    let project = Project::new(&[
        ("argo/web.yaml", manifest),
        ("apps/plain/web.yaml", DEPLOYMENT),
        ("apps/built/web.yaml", DEPLOYMENT),
        ("apps/built/kustomization.yaml", "resources: [web.yaml]\n"),
        ("envs/big/values.yaml", "replicas: many\n"),
        ("envs/small/values.yaml", "replicas: 2\n"),
    ]);
    write_chart(&project, "apps/chart");
    project.git(&["remote", "add", "origin", "git@example.com:team/fleet.git"]);
    project
}

#[test]
fn sources_are_rendered_with_their_settings() {
    let lent = |file: &str| {
        let sources = format!("  sources:\n    - {{{HERE}, path: apps/chart, helm: {{valueFiles: [{file}]}}}}");
        application("web", &format!("{sources}\n    - {{{HERE}, ref: values}}"))
    };
    let chart = |helm: &str| source(&format!("path: apps/chart\n    helm: {{{helm}}}"));
    let built = |kustomize: &str| source(&format!("path: apps/built\n    kustomize: {{{kustomize}}}"));
    let (line_9, big) = ("argo/web.yaml:9", "envs/big/values.yaml:1");
    for (manifest, expected) in [
        (source("path: apps/plain"), None),
        (source("path: apps/plane"), Some(("render/source spec.source.path", "argo/web.yaml:8"))),
        (chart("valuesObject: {replicas: many}"), Some(("spec.replicas", line_9))),
        (chart("values: 'replicas: many', parameters: [{name: replicas, value: '3'}]"), None),
        (
            chart("parameters: [{name: replicas, value: '3', forceString: true}], valueFiles: [a.yaml]"),
            Some(("render/source", line_9)),
        ),
        (chart("valueFiles: [a.yaml], ignoreMissingValueFiles: true"), None),
        (chart("valueFiles: [../../../outside.yaml]"), Some(("render/source", line_9))),
        (chart("valueFiles: [/envs/big/values.yaml]"), Some(("spec.replicas", big))),
        (lent("$values/envs/big/values.yaml"), Some(("spec.replicas", big))),
        (lent("$other/envs/big/values.yaml"), Some(("render/controller", "argo/web.yaml:7"))),
        (built("images: [example.com/web:2.0], commonLabels: {team: shop}"), None),
        (built("replicas: [{name: web, count: '-1'}]"), Some(("spec.replicas", line_9))),
    ] {
        let report = fleet(&manifest).check(&[]);
        let (faults, places) = (report.faults(), report.places());
        assert_eq!(faults.len(), usize::from(expected.is_some()), "{manifest} {faults:?}");
        assert!(
            expected.is_none_or(|(fault, at)| faults[0].contains(fault) && places == [at]),
            "{manifest} {faults:?} {places:?}"
        );
    }
}

#[test]
fn an_app_of_apps_is_followed_once() {
    let root = application("root", &format!("  source: {{{HERE}, path: argo}}"));
    let project = fleet(&root.replace(", namespace: argocd", ""));
    project.write("argo/child.yaml", source("path: apps/plain\n    directory: {recurse: true, exclude: 'old/*'}"));
    project.write("apps/plain/old/a.yaml", BROKEN);
    project.write("apps/plain/new/a.yaml", BROKEN);
    let report = project.check(&[]);
    assert_eq!(report.places(), ["apps/plain/new/a.yaml:4"]);
    assert_eq!(names(&report), ["argo: Application root", "argo: Application argocd/web", "apps/built", "apps/chart"]);
}

#[test]
fn what_cannot_be_evaluated_is_counted_with_its_reason() {
    let list = "  goTemplate: true\n  generators: [{list: {elements: [{app: plain}]}}]";
    for (manifest, reason) in [
        (source("path: apps/plain\n    plugin: {name: custom}"), "plugin"),
        (source("path: jsonnet"), "jsonnet"),
        (source("path: apps/plain").replace("team/fleet", "team/other"), "example.com/team/other"),
        (source("path: apps/gone\n    targetRevision: v1.0.0"), "revision"),
        (set("  generators: [{clusters: {}}]", "{{name}}", "path: apps/plain"), "sample cluster"),
        (set(list, "{{ randAlpha 5 }}", "path: apps/plain"), "randAlpha"),
    ] {
        let project = fleet(&manifest);
        project.write("jsonnet/main.jsonnet", "[]");
        assert_unchecked(&project.check(&[]), reason);
    }
}

#[test]
fn without_a_remote_a_path_that_exists_decides() {
    let project = fleet(&source("path: apps/chart\n    helm: {valuesObject: {replicas: many}}"));
    project.git(&["remote", "remove", "origin"]);
    assert_eq!(project.check(&[]).places(), ["argo/web.yaml:9"]);
    project.write("argo/web.yaml", source("path: apps/absent"));
    assert_unchecked(&project.check(&[]), "not known to be this repository");
}

#[test]
fn a_file_in_the_folder_overrides_the_source() {
    let parameter = |value: &str| format!("helm: {{parameters: [{{name: replicas, value: '{value}'}}]}}\n");
    for (general, of_web, status) in [
        (parameter("many"), String::new(), 1),
        (parameter("many"), parameter("2"), 0),
        (parameter("2"), parameter("many"), 1),
        ("helm: [".into(), String::new(), 1),
    ] {
        let project = fleet(&source("path: apps/chart"));
        project.write("apps/chart/.argocd-source.yaml", &general);
        project.write("apps/chart/.argocd-source-web.yaml", &of_web);
        assert_eq!(project.check(&[]).status, status, "{general} {of_web}");
    }
}

#[test]
fn helm_gets_the_files_the_version_and_the_tests_that_are_asked_for() {
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: 'a-{{ .Capabilities.KubeVersion.Minor }}'}, \
        data: {text: '{{ .Values.text }}'}}";
    let test = "{apiVersion: v1, kind: ConfigMap, metadata: {name: probe, annotations: {helm.sh/hook: test}}}";
    for (helm, text, is_there) in [
        ("fileParameters: [{name: text, path: note.txt}]", "text: 'from the file'", true),
        ("kubeVersion: 1.29.0", "a-29", true),
        ("skipTests: true", "probe", false),
        ("valueFiles: [v/a.yaml, 'v/*.yaml']", "text: 'b'", true),
        ("valueFiles: ['v/*.yaml', v/a.yaml]", "text: 'a'", true),
    ] {
        let project = fleet(&source(&format!("path: apps/chart\n    helm: {{{helm}}}")));
        let files = [
            ("templates/a.yaml", template),
            ("templates/b.yaml", test),
            ("note.txt", "from the file"),
            ("v/a.yaml", "text: a"),
            ("v/b.yaml", "text: b"),
        ];
        for (name, content) in files {
            project.write(&format!("apps/chart/{name}"), content);
        }
        let rendered = project.run(&["render"]).stdout;
        assert_eq!(rendered.contains(text), is_there, "{helm} {rendered}");
    }
}

#[test]
fn a_kustomization_is_edited_as_kustomize_edit_does() {
    let written = "resources: [web.yaml]\ncomponents: [../part]\ncommonAnnotations: {team: a}\n\
        images: [{name: example.com/web, newName: example.org/web}]\n";
    let part = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nnamePrefix: p-\n";
    for (kustomize, expected) in [
        ("components: [../part]", Some("name: p-web")),
        ("images: ['example.com/web=*:2.0']", Some("example.org/web:2.0")),
        ("commonAnnotations: {team: b}", None),
        ("commonAnnotations: {team: b}, forceCommonAnnotations: true", Some("team: b")),
    ] {
        let project = fleet(&source(&format!("path: apps/built\n    kustomize: {{{kustomize}}}")));
        project.write("apps/built/kustomization.yaml", written);
        project.write("apps/part/kustomization.yaml", part);
        assert_eq!(project.check(&[]).status, i32::from(expected.is_none()), "{kustomize}");
        assert!(project.run(&["render"]).stdout.contains(expected.unwrap_or_default()), "{kustomize}");
    }
}

#[test]
fn a_directory_is_read_as_argo_reads_it() {
    let nested = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [../web.yaml]\n";
    for (directory, file, content, status) in [
        ("recurse: true", "sub/kustomization.yaml", nested, 1),
        ("recurse: true, exclude: '**/a.yaml'", "sub/a.yaml", BROKEN, 0),
        ("recurse: true, exclude: '**/a.yaml'", "a.yaml", BROKEN, 1),
        ("recurse: true", "sub/ignored.yaml", BROKEN, 1),
    ] {
        let project = fleet(&source(&format!("path: apps/plain\n    directory: {{{directory}}}")));
        project.write(&format!("apps/plain/{file}"), content);
        project.commit();
        project.write(".gitignore", "ignored.yaml\n");
        assert_eq!(project.check(&[]).status, status, "{directory} {file}");
    }
}

#[test]
fn the_sync_options_settle_how_it_is_applied() {
    let long =
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {{a: {}}}\n", "a".repeat(300_000));
    for (option, expected) in [("Validate=true", "error"), ("ServerSideApply=true", ""), ("Replace=true", "")] {
        let project = fleet(&source(&format!("path: apps/plain\n  syncPolicy: {{syncOptions: [{option}]}}")));
        project.write("apps/plain/web.yaml", &long);
        assert_eq!(project.check(&[]).faults().concat().split(' ').next(), Some(expected), "{option}");
    }
}

#[test]
fn slips_in_an_application_are_found() {
    for (fields, expected) in [
        ("syncPolcy: {automated: {}}", "error schema/unknown-field spec.syncPolcy"),
        ("syncPolicy: {syncOptions: [CreateNamspace=true]}", "spec.syncPolicy.syncOptions[0]"),
    ] {
        let faults = fleet(&source(&format!("path: apps/plain\n  {fields}"))).check(&[]).faults();
        assert!(faults.len() == 1 && faults[0].ends_with(expected), "{faults:?}");
    }
}

#[test]
fn a_slash_may_stand_for_the_colon_of_an_ssh_address() {
    let manifest = source("path: apps/plane").replace("https://example.com/", "git@example.com/");
    assert_eq!(fleet(&manifest).check(&[]).faults(), ["error render/source spec.source.path"]);
}

#[test]
fn what_is_not_followed_is_still_checked_on_its_own() {
    let project = fleet(&source("path: apps/chart\n    plugin: {name: custom}"));
    project.write("apps/chart/values.yaml", "replicas: many\n");
    assert_eq!(project.check(&[]).places(), ["apps/chart/values.yaml:1"]);
}

#[test]
fn the_bare_defaults_of_an_app_of_apps_are_no_cluster() {
    for (values, helm) in [
        (Some("env: ''\n"), "{valueFiles: ['/envs/{{ .Values.env }}/values.yaml']}"),
        (None, "\n      values: |\n        {{- toYaml .Values | nindent 8 }}\n        replicas: many"),
    ] {
        let project = fleet("");
        project.write("root/Chart.yaml", "apiVersion: v2\nname: root\nversion: 1.0.0\n");
        project.write("root/templates/a.yaml", source(&format!("path: apps/chart\n    helm: {helm}")));
        values.inspect(|values| project.write("root/values.yaml", values));
        assert_unchecked(&project.check(&[]), "blank");
    }
}

#[test]
fn equal_copies_in_one_application_are_a_warning() {
    let project = Project::new(&[
        ("argo/web.yaml", &source("path: web")),
        ("web/a.yaml", DEPLOYMENT),
        ("web/b.yaml", DEPLOYMENT),
    ]);
    assert!(matches!(project.check(&[]).findings(), [only] if only["severity"] == "warning"));
    project.write("web/b.yaml", DEPLOYMENT.replace("web:1.0", "web:1.1"));
    assert!(matches!(project.check(&[]).findings(), [only] if only["severity"] == "error"));
}

#[test]
fn what_needs_no_chart_is_checked_without_it() {
    let chart = "repoURL: https://charts.example.com, chart: web, targetRevision: 1.0.0";
    let lent = |file: &str, lender: &str| format!("sources: [{{{chart}, helm: {{valueFiles: [{file}]}}}}, {lender}]");
    let (here, at_file) = (&format!("{{{HERE}, ref: envs}}"), "spec.sources[0].helm.valueFiles[0]");
    for (spec, expected) in [
        (lent("$envs/envs/big/values.yaml", here), String::new()),
        (lent("$env/envs/big/values.yaml", here), format!("error render/controller {at_file}")),
        (lent("$envs/envs/bg/values.yaml", here), format!("error render/source {at_file}")),
        (lent("$envs/values.yaml", &format!("{{{chart}, ref: envs}}")), format!("error render/controller {at_file}")),
        (lent("a.yaml", &format!("{here}, {here}")), "error render/controller spec.sources[2].ref".into()),
        (format!("source: {{{HERE}, path: /apps/plain}}"), "error render/source spec.source.path".into()),
        (
            "source: {repoURL: example.com/team/fleet, path: apps/plain}".into(),
            "error render/controller spec.source.repoURL".into(),
        ),
        (
            format!("source: {{{}}}", chart.replace("https://", "")),
            "warning render/controller spec.source.repoURL".into(),
        ),
        ("source: {repoURL: example.com/charts, chart: web, targetRevision: 1.0.0}".into(), String::new()),
    ] {
        assert_eq!(fleet(&application("web", &format!("  {spec}"))).check(&[]).faults().join(", "), expected, "{spec}");
    }
}

#[test]
fn render_prints_the_namespace_that_the_objects_get() {
    let project = fleet(&source("path: apps/mixed"));
    let documents = [
        (
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a # kept\ndata: {a: 'on'}",
            "  namespace: shop\n  name: a # kept\ndata: {a: 'on'}",
        ),
        ("{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}", r#"{"namespace": "shop", name: b}"#),
        (
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: ''}}",
            "\"name\": \"c\",\n    \"namespace\": \"shop\"",
        ),
        ("{apiVersion: v1, kind: ConfigMap, metadata: {name: d, namespace: own}}", "{name: d, namespace: own}"),
        ("{apiVersion: v1, kind: Namespace, metadata: {name: e}}", "metadata: {name: e}"),
        (
            "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: f",
            "    namespace: shop\n    name: f",
        ),
        ("{apiVersion: example.com/v1, kind: Till, metadata: {name: g}}", "metadata: {name: g}"),
    ];
    project.write("apps/mixed/all.yaml", documents.map(|(written, _)| written).join("\n---\n"));
    project.write("apps/mixed/crd.yaml", crate::remote::DEFINITION.replace("Namespaced", "Cluster"));
    let rendered = project.run(&["render"]).stdout;
    for (_, expected) in documents {
        assert!(rendered.contains(expected), "{expected}\n{rendered}");
    }
    let of_chart = |flags: &[&str]| project.run(&[&["render", "apps/chart"], flags].concat()).stdout;
    assert!(of_chart(&["--namespace=123"]).contains("namespace: \"123\"") && !of_chart(&[]).contains("namespace"));
}
