//! ApplicationSets: their generators and their templates.

use crate::argo::{HERE, fleet, set};
use crate::flux::{assert_unchecked, names};
use crate::support::{Project, Report};
use crate::trace_kustomize::traces;

fn applications(report: &Report) -> String {
    let all = names(report).into_iter().filter_map(|name| Some(name.split_once("Application argocd/")?.1));
    all.collect::<Vec<_>>().join(" ")
}

/// A set whose chart gets the parameter `replicas`.
fn of_chart(generators: &str, name: &str, replicas: &str) -> Project {
    let head = format!("  goTemplate: true\n  generators: [{generators}]");
    fleet(&set(&head, name, &format!("path: apps/chart, helm: {{values: 'replicas: {replicas}'}}")))
}

fn cluster_secret(name: &str, tier: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\n  namespace: argocd\n  \
        labels: {{argocd.argoproj.io/secret-type: cluster, tier: {tier}}}\n\
        stringData: {{name: {name}, server: 'https://{name}.example.com'}}\n---\n"
    )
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
fn what_a_generator_gives_is_held_to_the_controllers_ways() {
    let clash = "  generators: [{matrix: {generators: [{list: {elements: [{a: x}]}}, {list: {elements: [{a: z}]}}]}}]";
    let go = "  goTemplate: true\n  generators: [{list: {elements: [{a: x, id: 123456789012}]}}]";
    for (head, name, status) in [
        (go, "{{.a}}", 0),
        (go, "{{a}}", 1),
        (go, "{{upper .a}}", 1),
        (go, "a-{{.id}}", 1),
        (go, "a-{{int64 .id}}", 0),
        (clash, "{{a}}", 1),
    ] {
        assert_eq!(fleet(&set(head, name, "path: apps/plain")).check(&[]).status, status, "{head} {name}");
    }
}

#[test]
fn a_selector_keeps_some_parameters() {
    let list = "list: {elements: [{env: a, tier: gold}, {env: b, tier: tin}, {env: c}]}";
    for (selector, expected) in [
        ("matchLabels: {tier: gold}", "a"),
        ("matchExpressions: [{key: tier, operator: NotIn, values: [gold]}]", "b c"),
        ("matchExpressions: [{key: tier, operator: Exists}]", "a b"),
    ] {
        let project = of_chart(&format!("{{{list}, selector: {{{selector}}}}}"), "{{.env}}", "1");
        assert_eq!(applications(&project.check(&[])), expected);
    }
}

#[test]
fn a_template_patch_changes_each_application() {
    let head = "  goTemplate: true\n  generators: [{list: {elements: [{env: a, big: false}, {env: b, big: true}]}}]\n  \
        templatePatch: |\n    {{- if .big }}\n    spec: {source: {helm: {valueFiles: [/envs/big/values.yaml]}}}\n    {{- end }}";
    let report = fleet(&set(head, "{{.env}}", "path: apps/chart")).check(&[]);
    assert_eq!(report.places(), ["envs/big/values.yaml:1"]);
    assert_eq!(report.findings()[0]["targets"], serde_json::json!(["argo: Application argocd/b"]));
}

#[test]
fn a_merge_overrides_the_parameters_that_agree_in_its_keys() {
    let merge = |keys: &str| {
        let base = "{list: {elements: [{env: a, count: '1'}, {env: b, count: '1'}]}}";
        let overrides = "{list: {elements: [{env: b, count: many}, {env: c, count: none}]}}";
        of_chart(
            &format!("{{merge: {{mergeKeys: [{keys}], generators: [{base}, {overrides}]}}}}"),
            "{{.env}}",
            "{{.count}}",
        )
    };
    let report = merge("env").check(&[]);
    assert_eq!((&*applications(&report), report.faults()), ("a b", vec!["error schema/type spec.replicas".into()]));
    assert_eq!(merge("count").check(&[]).faults(), ["error render/controller spec.generators[0].merge.generators[0]"]);
}

#[test]
fn clusters_come_from_secrets_or_from_the_settings() {
    let secrets = cluster_secret("east", "gold") + &cluster_secret("west", "tin");
    let listed = "argoClusters: [{name: north, labels: {tier: gold}}, {name: south}]\n";
    for (file, content, selector, expected) in [
        ("argo/clusters.yaml", &*secrets, "", "east west in-cluster"),
        ("argo/clusters.yaml", &secrets, "matchLabels: {tier: gold}", "east"),
        ("kubevet.yaml", listed, "", "north south"),
        ("kubevet.yaml", listed, "matchLabels: {tier: gold}", "north"),
        ("kubevet.yaml", listed, "matchLabels: {tier: tin}", ""),
    ] {
        let project = of_chart(&format!("{{clusters: {{selector: {{{selector}}}}}}}"), "{{.name}}", "1");
        project.write(file, content);
        let report = project.check(&[]);
        assert_eq!((&*applications(&report), report.status), (expected, 0), "{file} {selector}");
    }
}

#[test]
fn a_stand_in_shows_the_faults_that_every_cluster_would_have() {
    let check = |replicas: &str| of_chart("{clusters: {}}", "{{.name}}", replicas).check(&[]);
    assert_eq!(check("many").faults(), ["error schema/type spec.replicas"]);
    assert_unchecked(&check("{{.metadata.annotations.replicas}}"), "sample cluster");
}

#[test]
fn an_entry_chart_that_deploys_itself_through_a_set_is_followed_once() {
    let set = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: all, namespace: {{ .Release.Namespace }}}\n\
        spec:\n  generators: [{list: {elements: [{name: root}, {name: web}]}}]\n  template:\n    \
        metadata: {name: '{{ `{{name}}` }}'}\n    spec:\n      project: default\n      \
        destination: {server: https://kubernetes.default.svc, namespace: argocd}\n      \
        source: {repoURL: https://example.com/shop.git, path: '{{ `{{name}}` }}'}\n";
    let project = Project::new(&[
        ("root/Chart.yaml", crate::support::CHART),
        ("root/templates/set.yaml", set),
        ("web/a.yaml", crate::flux::DEPLOYMENT),
    ]);
    let report = project.check(&[]);
    assert_eq!(report.faults(), [""; 0]);
    assert_eq!(report.targets().iter().filter(|name| name.contains("/web ")).count(), 1, "{:?}", report.targets());
}

#[test]
fn the_functions_of_real_sets_are_evaluated() {
    let list = r#"{list: {elements: [{skip: '["a"]', url: 'https://Me@east.example.com:6443/k8s', path: a/b/../c/}]}}"#;
    for (name, expected) in [
        (r#"{{ has "a" (fromJson .skip) }}-{{ has "a" (fromJson "no") }}"#, "true-false"),
        (r#"{{ index (mustFromJson .skip) 0 }}{{ len (fromYaml "") }}"#, "a0"),
        ("{{ (urlParse .url).hostname }}", "east.example.com"),
        ("{{ clean .path | normalize }}.{{ dir .path | base }}.{{ isAbs .path }}", "a-c.c.false"),
    ] {
        assert_eq!(applications(&of_chart(list, name, "1").check(&[])), expected);
    }
}

#[test]
fn a_stand_in_causes_no_error() {
    let merge = "{merge: {mergeKeys: [name], generators: [{clusters: {}}, \
        {clusters: {selector: {matchLabels: {stage: test}}, values: {replicas: COUNT}}}]}}";
    let check = |generators: &str, replicas: &str| {
        let head = format!("  goTemplate: true\n  goTemplateOptions: [missingkey=error]\n  generators: [{generators}]");
        fleet(&set(&head, "{{.name}}", &format!("path: apps/chart, helm: {{values: 'replicas: {replicas}'}}")))
            .check(&[])
    };
    for (generators, replicas, expected) in [
        (&*merge.replace("COUNT", "'2'"), "{{ .values.replicas }}", ""),
        (&merge.replace("COUNT", "many"), "{{ .values.replicas }}", "error schema/type spec.replicas"),
        ("{clusters: {}}", "{{ with .metadata.labels }}{{ .replicas }}{{ end }}", ""),
        ("{clusters: {}}", r#"{{ if ne .name "east" }}{{ fail "where?" }}{{ end }}"#, ""),
        ("{clusters: {}}", "{{ .nmae }}", "error render/controller spec.template.spec.source.helm.values"),
    ] {
        let report = check(generators, replicas);
        assert_eq!(report.faults().join(", "), expected, "{replicas}");
        assert!(report.status == 1 || report.json["summary"]["unchecked"] != 0, "{replicas}");
    }
    let lenient = of_chart(&merge.replace("COUNT", "'2'"), "{{.name}}", "{{ .values.replicas }}");
    assert_eq!(lenient.check(&[]).faults(), [""; 0]);
}

#[test]
fn the_name_of_a_stand_in_is_refused_by_no_chart_and_no_project() {
    let project = of_chart("{clusters: {}}", "{{.name}}", "{{.name}}");
    project
        .write("apps/chart/templates/web.yaml", r#"{{ if ne .Values.replicas "east" }}{{ fail "where?" }}{{ end }}"#);
    assert_eq!(project.check(&[]).faults(), [""; 0]);
    let manifest = project.read("argo/web.yaml");
    project.write("argo/web.yaml", manifest.replace("replicas: {{.name}}", "replicas: many"));
    assert_eq!(project.check(&[]).faults(), ["error render/failed"]);

    let only_east = "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: default}\n\
        spec: {sourceRepos: ['*'], destinations: [{server: '*', namespace: east}]}\n---\n";
    for (namespace, status) in [("{{.name}}", 0), ("west", 1)] {
        let manifest = set("  goTemplate: true\n  generators: [{clusters: {}}]", namespace, "path: apps/plain");
        assert_eq!(fleet(&(only_east.to_owned() + &manifest)).check(&[]).status, status, "{namespace}");
    }
}

#[test]
fn a_set_in_a_component_that_another_repository_uses_is_followed() {
    let project = of_chart("{list: {elements: [{env: a}]}}", "{{.env}}", "many");
    project.write(
        "argo/kustomization.yaml",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [web.yaml]",
    );
    assert_eq!(project.check(&[]).faults(), ["error schema/type spec.replicas"]);
}
