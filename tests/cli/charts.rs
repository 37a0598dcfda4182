//! Charts as the cluster would render them, and no error from what kubevet has to guess.

use serde_json::json;

use crate::support::{CHART, Project, chart, config_map, pod, text};

const NONE: [&str; 0] = [];

const BEACON: &str = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
    metadata: {name: beacons.example.com}\nspec:\n  group: example.com\n  names: {kind: Beacon, plural: beacons}\n  \
    scope: Namespaced\n  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]\n";

const MISSPELT: [&str; 1] = ["error schema/unknown-field spec.containers[0].stdn"];

fn misspelt_if(condition: &str) -> String {
    pod(&format!("{{{{- if {condition} }}}}\n      stdn: true\n{{{{- end }}}}"))
}

#[test]
fn a_chart_hears_of_every_known_api() {
    let template = misspelt_if(".Capabilities.APIVersions.Has \"example.com/v1/Beacon\"");
    let project = || Project::new(&[("web/Chart.yaml", CHART), ("web/templates/a.yaml", &template)]);
    assert_eq!(project().check(&[]).faults(), NONE);
    assert_eq!(project().check(&["--api-versions", "a/v1,example.com/v1/Beacon"]).faults(), MISSPELT);
    assert_eq!(project().run(&["--api-versions", "a b"]).status, 2);
    for (file, content, arguments) in [
        ("kubevet.yaml", "apiVersions: [example.com/v1/Beacon]", &[][..]),
        ("web/crds/beacon.yaml", BEACON, &[]),
        ("operator/beacon.yaml", BEACON, &[]),
        ("schemas/beacon.yaml", BEACON, &["web", "--crds", "schemas"]),
    ] {
        let project = project();
        project.write(file, content);
        assert_eq!(project.check(arguments).faults(), MISSPELT, "{file}");
    }
    // The cluster has it only after the chart has been rendered.
    let project = project();
    project.write("web/templates/beacon.yaml", BEACON);
    assert_eq!(project.check(&[]).faults(), NONE);
}

#[test]
fn each_finding_names_its_kubernetes_versions() {
    let project =
        chart("", &(misspelt_if("semverCompare \"<1.32\" .Capabilities.KubeVersion.Version") + "      ttty: true\n"));
    let versions = |arguments: &[&str]| {
        let report = project.check(arguments);
        assert_eq!((report.targets().len(), &report.json["summary"]["objects"]), (1, &json!(1)));
        Vec::from_iter(report.findings().iter().map(|finding| finding["kubernetesVersions"].clone()))
    };
    let expected = [json!(["1.30", "1.31"]), json!(["1.30", "1.31", "1.34"])];
    assert_eq!(versions(&["--kubernetes-version", "1.34,1.30,1.31"]), expected);
    assert_eq!(versions(&[]), [json!(null)]);
    project.write("kubevet.yaml", "kubernetesVersion: 1.30, 1.31, 1.34\n");
    assert_eq!(versions(&[]), expected);
}

#[test]
fn a_pipe_and_a_change_are_checked_for_every_version() {
    let project = Project::new(&[("a.yaml", &pod(""))]);
    let both = "--kubernetes-version=1.30,1.34";
    let output = project.kubevet().args(["-", both]).write_stdin(pod("      stdn: true")).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("1.30, 1.34"));
    project.write("b.yaml", config_map("  a: b"));
    project.commit();
    project.write("a.yaml", pod("").replace(":1.0", ":1.1"));
    assert_eq!(project.check(&[both, "--changed-since=HEAD"]).targets(), ["a.yaml passed"]);
}

#[test]
fn with_no_version_given_a_chart_gets_one_that_it_supports() {
    let project = chart("", &config_map("  version: {{ .Capabilities.KubeVersion.Version }}"));
    for (range, version) in [("<1.32.0-0", "v1.31.0"), (">=1.33.4 <1.34.0", "v1.33.4")] {
        project.write("Chart.yaml", format!("{CHART}kubeVersion: '{range}'\n"));
        assert!(project.run(&["render"]).stdout.contains(version), "{range}");
        assert_eq!(project.check(&["--kubernetes-version=1.34"]).faults(), ["error render/failed"]);
    }
    project.write("Chart.yaml", format!("{CHART}kubeVersion: '<1.10'\n"));
    assert_eq!(project.check(&[]).targets(), [". unchecked"]);
}

#[test]
fn what_fails_only_for_want_of_a_cluster_is_unchecked() {
    let lookup = "{{- $found := lookup \"v1\" \"Secret\" \"a\" \"b\" }}\n";
    for (action, status) in [
        ("if not $found }}{{ fail \"make it first\" }}{{ end", "unchecked"),
        ("$found.data.key", "unchecked"),
        ("required \"set host\" .Values.host", "failed"),
        (".Values.absent.key", "failed"),
    ] {
        let project = chart("a: 1\n", &format!("{lookup}{}", config_map(&format!("  a: '{{{{ {action} }}}}'"))));
        assert_eq!(project.check(&["--set=a=2"]).targets(), [format!(". {status}")], "{action}");
    }
}

#[test]
fn bare_defaults_may_lack_a_value_but_given_values_may_not() {
    let project = chart("port: 1\n", &config_map("  a: {{ required \"set host\" .Values.host }}"));
    let report = project.check(&[]);
    assert_eq!((report.status, report.targets()), (0, vec![". partial".into()]));
    assert!(text(&report.json["unchecked"][0]["reason"]).contains("sample values"));
    assert_eq!(project.check(&["--set=port=2"]).faults(), ["error render/failed"]);

    project.write("values.schema.json", r#"{"required": ["host"]}"#);
    assert_eq!(project.check(&[]).targets(), [". partial"]);
    project.write("values.schema.json", r#"{"properties": {"port": {"type": "string"}}}"#);
    assert_eq!(project.check(&[]).faults(), ["error render/failed"]);
}

#[test]
fn a_value_that_only_the_schema_requires_takes_a_sample_but_a_typo_does_not() {
    let project = chart("port: 1\n", &config_map("  a: {{ .Values.key | b64enc }}"));
    project.write("values.schema.json", r#"{"required": ["key"]}"#);
    let report = project.check(&[]);
    assert_eq!((report.status, &report.json["summary"]["objects"]), (0, &1.into()), "{report:?}");
    project.write("templates/a.yaml", config_map("  a: {{ .Values.kye | b64enc }}"));
    assert!(project.check(&[]).faults().contains(&"error render/failed".into()));
}

#[test]
fn a_name_that_only_the_made_up_release_name_makes_too_long_is_a_warning() {
    let service = |length| {
        let name = format!("{{{{ .Release.Name }}}}-{}", "x".repeat(length));
        chart(
            "",
            &format!(
                "apiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\nspec: {{type: ExternalName, externalName: a.com}}\n"
            ),
        )
    };
    assert_eq!(service(55).check(&[]).faults(), ["warning api/name metadata.name"]);
    assert_eq!(service(55).check(&["--release-name=release-name"]).faults(), ["error api/name metadata.name"]);
    assert_eq!(service(63).check(&[]).faults(), ["error api/name metadata.name"]);
}

fn with_dependency(entry: &str, values: &str, template: &str) -> Project {
    let list =
        format!("{CHART}dependencies:\n  - {{name: db, version: 2.0.0, repository: 'https://example.com', {entry}}}\n");
    Project::new(&[("web/Chart.yaml", &list), ("web/values.yaml", values), ("web/templates/a.yaml", template)])
}

#[test]
fn a_dependency_that_is_switched_off_leaves_no_gap() {
    for (entry, values, status) in [
        ("condition: db.enabled", "db: {enabled: false}", "passed"),
        ("condition: 'absent,db.enabled'", "db: {enabled: false}", "passed"),
        ("tags: [a, b]", "tags: {a: false}", "passed"),
        ("tags: [a, b]", "tags: {a: false, b: true}", "partial"),
        ("tags: [a], condition: db.enabled", "{tags: {a: false}, db: {enabled: true}}", "partial"),
        ("condition: db.enabled", "", "partial"),
    ] {
        let report = with_dependency(entry, values, &config_map("  a: b")).check(&[]);
        assert_eq!(report.targets(), [format!("web {status}")], "{entry} {values}");
    }
}

#[test]
fn what_an_absent_dependency_may_supply_makes_no_error() {
    let account =
        |value| format!("apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {{{{ {value} | quote }}}}\n");
    let entry = "import-values: [{child: a, parent: imported}]";
    for (value, status) in [
        (".Values.db.name", 0),
        (".Values.imported.name", 0),
        ("required \"a\" .Values.db.name", 0),
        (".Values.name", 1),
    ] {
        let report = with_dependency(entry, "{db: {}, imported: {}}", &account(value)).check(&["--set=db.a=1"]);
        assert_eq!(report.status, status, "{value}: {report:?}");
    }
}

#[test]
fn the_faults_of_another_version_that_stands_in_are_warnings() {
    let project = with_dependency("", "db: {a: 1}", &pod("      stdn: true"));
    project.write("db/values.yaml", "a: b\n");
    project.write("db/templates/a.yaml", config_map("  a: {{ .Values.a }}"));
    for (version, severity) in [("1.0.0", "warning"), ("2.0.0", "error")] {
        project.write("db/Chart.yaml", format!("apiVersion: v2\nname: db\nversion: {version}\n"));
        assert_eq!(project.check(&["web"]).faults(), [format!("{severity} schema/type data[a]"), MISSPELT[0].into()]);
    }
}

#[test]
fn a_string_that_loses_its_quotes_points_at_the_template() {
    let printed = config_map("  a: {{ .Values.data.a }}");
    let report = chart("data:\n  a: '1'\n", &printed).check(&[]);
    assert_eq!(report.places(), ["templates/a.yaml:6"]);
    assert!(text(&report.findings()[0]["help"]).contains("| quote"));
    let dumped = config_map("  {{- toYaml .Values.data | nindent 2 }}");
    assert_eq!(chart("data:\n  a: 1\n", &dumped).check(&[]).places(), ["values.yaml:2"]);
}

#[test]
fn a_version_in_a_field_that_cannot_change_is_a_warning() {
    let set = |name: &str, selected: &str, claimed: &str| {
        let project = chart(
            "",
            &format!(
                "apiVersion: apps/v1\nkind: StatefulSet\nmetadata:\n  name: {name}\nspec:\n  selector:\n    matchLabels:\n      a: {selected}\n  \
            template:\n    metadata:\n      labels:\n        a: {selected}\n    spec: {{containers: [{{name: a, image: a, volumeMounts: [{{name: a, mountPath: /a}}]}}]}}\n  \
            volumeClaimTemplates:\n    - spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}\n      \
            metadata:\n        name: a\n        labels:\n          b: {claimed}\n"
            ),
        );
        project.write("Chart.yaml", format!("{CHART}appVersion: v2.5\n"));
        project.check(&[]).places()
    };
    assert_eq!(set("a", "web-{{ .Chart.Version }}", "b"), ["templates/a.yaml:8"]);
    assert_eq!(set("a", "a", "{{ .Chart.AppVersion }}"), ["templates/a.yaml:19"]);
    assert_eq!(set("a", "web-11.0.0", "b"), NONE);
    assert_eq!(set("a-1-0-0", "web-{{ .Chart.Version }}", "b"), NONE);
}

#[test]
fn two_crds_folders_may_hold_one_definition() {
    let definition = |plural: &str| {
        format!(
            "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: {plural}.example.com}}\n\
            spec:\n  group: example.com\n  scope: Cluster\n  names: {{kind: A{plural}, plural: {plural}}}\n  \
            versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}]\n---\n"
        )
    };
    let project = crate::support::chart("{}", &crate::support::config_map("  a: b"));
    project.write("crds/one.yaml", definition("ants") + &definition("cats"));
    project.write("crds/two.yaml", definition("bees") + &definition("cats"));
    assert_eq!(project.check(&[]).faults(), [""; 0]);
}

#[test]
fn objects_that_meet_only_in_the_guessed_namespace_are_no_error() {
    let account =
        |namespace| format!("apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: a\n  namespace: {namespace}\n");
    let project = chart("", &format!("{}---\n{}", account("default"), account("{{ .Release.Namespace }}")));
    assert_eq!(project.check(&[]).faults(), ["warning ref/duplicate metadata.name"]);
    assert_eq!(project.check(&["--namespace", "default"]).faults(), ["error ref/duplicate metadata.name"]);
}

#[test]
fn an_api_that_a_chart_insists_on_does_not_hide_another_failure() {
    let template = "{{ if not (.Capabilities.APIVersions.Has `example.com/v1`) }}{{ fail `no operator` }}{{ end }}\n\
        {{ .Values.absent.name }}";
    let report = chart("", template).check(&[]);
    assert_eq!(report.faults(), ["error render/failed"]);
    assert!(text(&report.findings()[0]["message"]).contains("nil pointer"));
}
