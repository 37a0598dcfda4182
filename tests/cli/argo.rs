//! Argo CD: Applications and ApplicationSets are checked as they will be synced.

use crate::flux::{BROKEN, DEPLOYMENT, assert_unchecked, names, write_chart};
use crate::support::Project;
use crate::trace_kustomize::traces;

const HERE: &str = "repoURL: https://example.com/team/fleet";

/// `spec` starts on line 6.
pub fn application(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}\n\
        spec:\n  destination: {{server: https://kubernetes.default.svc, namespace: shop}}\n{spec}\n---\n"
    )
}

fn source(fields: &str) -> String {
    application("web", &format!("  source:\n    {HERE}\n    {fields}"))
}

fn set(head: &str, name: &str, source: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: all, namespace: argocd}}\n\
        spec:\n{head}\n  template:\n    metadata: {{name: '{name}'}}\n    spec:\n      \
        destination: {{name: in-cluster, namespace: '{name}'}}\n      source: {{{HERE}, {source}}}\n"
    )
}

fn fleet(manifest: &str) -> Project {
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
fn generators_fill_both_template_syntaxes() {
    let folders = format!(
        "  generators: [{{git: {{{HERE}, directories: [{{path: apps/*}}, {{path: apps/built, exclude: true}}]}}}}]"
    );
    let matrix = format!(
        "  goTemplate: true\n  generators:\n    - matrix:\n        generators:\n          - list: {{elements: [{{app: Chart}}]}}\n          \
        - git: {{{HERE}, files: [{{path: envs/*/values.yaml}}]}}"
    );
    let values = "path: 'apps/{{ lower .app }}', helm: {values: 'replicas: {{ .replicas }}'}";
    for (manifest, applications, errors) in [
        (set(&folders, "{{path.basename}}", "path: '{{path}}'"), ["chart", "plain"], 0),
        (set(&matrix, "{{ .path.basename }}", values), ["big", "small"], 1),
    ] {
        let report = fleet(&manifest).check(&[]);
        let found: Vec<_> =
            names(&report).iter().filter_map(|name| name.strip_prefix("argo: Application argocd/")).collect();
        assert_eq!((found, report.faults().len()), (applications.to_vec(), errors), "{:?}", report.faults());
    }
}

#[test]
fn a_value_of_a_set_is_traced_to_its_template_or_its_file() {
    let list = "  generators: [{list: {elements: [{env: big, count: many}]}}]";
    for (helm, place) in [
        ("valuesObject: {replicas: many}", "argo/web.yaml:10"),
        ("values: 'replicas: {{count}}'", "argo/web.yaml:10"),
        ("parameters: [{name: replicas, value: '{{count}}'}]", "argo/web.yaml:10"),
        ("valueFiles: ['/envs/{{env}}/values.yaml']", "envs/big/values.yaml:1"),
    ] {
        let report = fleet(&set(list, "{{env}}", &format!("path: apps/chart, helm: {{{helm}}}"))).check(&[]);
        assert_eq!(traces(&report), [format!("{place} apps/chart/templates/web.yaml:6")], "{helm}");
    }
}

#[test]
fn a_set_that_its_controller_refuses_is_an_error() {
    let list = "  generators: [{list: {elements: [{app: plain}, {app: built}]}}]";
    let strict = format!("  goTemplate: true\n  goTemplateOptions: [missingkey=error]\n{list}");
    for (manifest, fault) in [
        (set(list, "same", "path: 'apps/{{app}}'"), "render/controller spec.template.metadata.name"),
        (set(list, "{{app}}", "path: 'apps/{{ap}}'"), "render/source spec.template.spec.source.path"),
        (set(&strict, "{{.app}}", "path: 'apps/{{.ap}}'"), "render/controller spec.template.spec.source.path"),
    ] {
        assert_eq!(fleet(&manifest).check(&[]).faults(), [format!("error {fault}")]);
    }
}

#[test]
fn what_cannot_be_evaluated_is_counted_with_its_reason() {
    let list = "  goTemplate: true\n  generators: [{list: {elements: [{app: plain}]}}]";
    for (manifest, reason) in [
        (source("path: apps/plain\n    plugin: {name: custom}"), "plugin"),
        (source("path: jsonnet"), "jsonnet"),
        (source("path: apps/plain").replace("team/fleet", "team/other"), "example.com/team/other"),
        (source("path: apps/gone\n    targetRevision: v1.0.0"), "revision"),
        (set("  generators: [{clusters: {}}]", "{{name}}", "path: apps/plain"), "clusters generator"),
        (set(list, "{{ sha1sum .app }}", "path: apps/plain"), "sha1sum"),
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
