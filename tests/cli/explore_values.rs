//! `--explore`: switches that are turned off, other shapes of values, and the comparison with the defaults.

use crate::explore::{explored, found};
use crate::support::{CHART, Project, chart, config_map, pod};

const NONE: [&str; 0] = [];

#[test]
fn a_finding_counts_whatever_file_it_traces_to() {
    let hook = pod("  serviceAccountName: {{ .Chart.Name }}")
        .replace("  name: web\nspec", "  name: web\n  annotations: {helm.sh/hook: pre-install}\nspec");
    let account = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {{ .Chart.Name }}\n";
    assert_eq!(
        explored("warm: false\n", &format!("{{{{- if .Values.warm }}}}\n{hook}{{{{- end }}}}\n---\n{account}")),
        ["error deploy/order templates/a.yaml:11 with --set warm=true"]
    );
}

#[test]
fn an_object_that_is_refused_with_a_switch_off_is_a_warning() {
    let template = pod("      volumeMounts: [{name: a, mountPath: /a}]\n{{- if .Values.disk }}\n  \
        volumes: [{name: a, emptyDir: {}}]\n{{- end }}");
    let [finding] = &explored("disk: true\n", &template)[..] else { panic!() };
    assert!(finding.starts_with("warning api/") && finding.ends_with(":9 with --set disk=false"), "{finding}");
}

#[test]
fn a_crash_within_with_or_range_is_found() {
    for (block, finding) in [
        ("{{- with .Values.list }}\n      args: {{ toJson .Values.list }}", "error"),
        ("{{- range .Values.list }}\n      workingDir: {{ .Release.Name }}{{ . }}", "error"),
        ("{{- range .Values.list }}\n      workingDir: {{ $.Values.absent.path }}{{ .a }}", "warning"),
    ] {
        let all = explored("list: []\n", &pod(&format!("{block}\n{{{{- end }}}}")));
        let start = format!("{finding} render/failed templates/a.yaml:10 with the values");
        assert!(matches!(&all[..], [only] if only.starts_with(&start)), "{block}: {all:?}");
    }
}

#[test]
fn a_tag_may_have_a_digest_unless_the_chart_has_a_value_for_that() {
    let template = pod("      tty: {{ semverCompare \">=1\" .Values.image.tag }} # {{ .Values.image.digest }}");
    let [finding] = &explored("image: {tag: 1.2.3}\n", &template)[..] else { panic!() };
    assert!(finding.starts_with("warning render/failed templates/a.yaml:9 with --set image.tag=1.2.3@sha256:"));
    assert_eq!(explored("image: {tag: 1.2.3, digest: ''}\n", &template), NONE);
}

#[test]
fn an_amount_may_be_a_percentage() {
    let template = config_map("  a: '{{ gt .Values.minAvailable 0.0 }}'");
    assert_eq!(
        explored("minAvailable: 1\n", &template),
        ["warning render/failed templates/a.yaml:6 with --set minAvailable=25%"]
    );
}

#[test]
fn what_a_template_tests_may_be_absent() {
    let entries = "{{- range $name, $port := .Values.ports }}{{ if $port }}\n  {{ $name }}: a{{ end }}{{ end }}";
    assert_eq!(
        explored(
            "ports: {admin: {id: a}}\n",
            &config_map(&format!("{entries}\n  b: {{{{ .Values.ports.admin.id }}}}"))
        ),
        ["warning render/failed templates/a.yaml:8 with --set ports.admin=null"]
    );
    let items = "{{- range .Values.hosts }}\n{{- if .tls }}\n  a: b\n{{- end }}\n  b: {{ .tls.name }}\n{{- end }}";
    let [finding] = &explored("hosts: []\n", &config_map(items))[..] else { panic!() };
    assert!(finding.starts_with("warning render/failed templates/a.yaml:10 with the values"), "{finding}");
}

#[test]
fn the_items_of_a_default_list_are_changed() {
    let template =
        pod("{{- range .Values.shells }}\n      workingDir: {{ .dir }}\n{{- if .open }}\n      stdn: true\n\
        {{- end }}\n{{- end }}");
    assert_eq!(
        explored("shells: [{dir: /a, open: false}]\n", &template),
        ["error schema/unknown-field templates/a.yaml:12 with shells.0.open: true in the default list"]
    );
}

#[test]
fn two_values_that_write_to_one_place_are_tried_together() {
    let template = |indent: &str| {
        pod(&format!(
            "      env:\n{{{{- with .Values.env }}}}{{{{ toYaml . | nindent 8 }}}}{{{{ end }}}}\n\
            {{{{- if .Values.trace }}}}\n{indent}- name: TRACE\n{{{{- end }}}}"
        ))
    };
    let [finding] = &explored("env: []\ntrace: false\n", &template("      "))[..] else { panic!() };
    assert!(finding.starts_with("warning render/failed templates/a.yaml:12 with --set trace=true and"), "{finding}");
    assert_eq!(explored("env: []\ntrace: false\n", &template("        ")), NONE);
}

#[test]
fn a_vendors_version_must_be_read_right() {
    let finding = ["warning render/vendor-version templates/a.yaml:6"];
    let helper = "{{ define \"v\" }}{{ .Capabilities.KubeVersion.GitVersion }}{{ end }}";
    for (test, expected) in [
        ("semverCompare \">=1.25\" .Capabilities.KubeVersion.Version", &finding[..]),
        ("semverCompare \">=1.25\" (include \"v\" .)", &finding),
        ("ge (int .Capabilities.KubeVersion.Minor) 25", &finding),
        ("semverCompare \">=1.25-0\" .Capabilities.KubeVersion.Version", &[]),
        ("semverCompare \"<1.25\" .Capabilities.KubeVersion.Version", &[]),
        ("ge (.Capabilities.KubeVersion.Minor | trimSuffix \"+\" | int) 25", &[]),
    ] {
        assert_eq!(explored("", &config_map(&format!("  a: '{{{{ {test} }}}}'{helper}"))), expected, "{test}");
    }
}

#[test]
fn the_supported_range_must_admit_a_vendors_version() {
    let project = chart("", &config_map("  a: b"));
    for (range, expected) in [(">=1.25.0", &["warning render/vendor-version Chart.yaml:4"][..]), (">=1.25.0-0", &[])] {
        project.write("Chart.yaml", format!("{CHART}kubeVersion: '{range}'\n"));
        assert_eq!(found(&project.check(&["--explore"])), expected);
    }
}

#[test]
fn a_sample_that_fits_only_one_of_its_uses_is_no_finding() {
    let whole = "{{- range .Values.more }}\n---\n{{ tpl . $ }}\n{{- end }}\n";
    assert_eq!(explored("more: []\n", &(config_map("  a: b") + whole)), NONE);
}

#[test]
fn helm_gets_the_version_as_it_is_written() {
    let project = chart("", &config_map("  a: '{{ semverCompare \">=1.25\" .Capabilities.KubeVersion.Version }}'"));
    assert!(project.run(&["render", "--kubernetes-version=1.34"]).stdout.contains("a: 'true'"));
    assert!(project.run(&["render", "--kubernetes-version=v1.34.1-eks-abc"]).stdout.contains("a: 'false'"));
    project.write("kubevet.yaml", "kubernetesVersion: v1.33.2-gke.1\n");
    assert!(project.run(&["render"]).stdout.contains("a: 'false'"));
}

#[test]
fn a_switch_may_remove_an_object_that_is_still_named() {
    let with = |switch: &str| {
        let user = pod("      envFrom: [{configMapRef: {name: settings}}]");
        let template = format!("{user}---\n{{{{- if .Values.{switch} }}}}\n{}{{{{- end }}}}\n", config_map("  a: b"));
        explored(&format!("{switch}: true\n"), &template)
    };
    assert_eq!(with("configured"), ["warning ref/missing templates/a.yaml:9 with --set configured=false"]);
    assert_eq!(with("create"), NONE);
}

#[test]
fn an_override_of_all_names_hides_no_lost_object() {
    let name = "{{ if .Values.fullnameOverride }}{{ .Values.fullnameOverride }}{{ else }}own{{ end }}";
    let user = pod(&format!("      envFrom:\n        - configMapRef:\n            name: {name}"));
    let made = config_map("  a: b").replace("settings", name);
    let template =
        format!("{user}# {{{{ .Values.existing }}}}\n---\n{{{{- if not .Values.existing }}}}\n{made}{{{{- end }}}}\n");
    assert_eq!(
        explored("fullnameOverride: ''\nexisting: ''\n", &template),
        ["warning ref/missing templates/a.yaml:11 with --set existing=sample"]
    );
}

#[test]
fn a_switch_may_remove_a_mount_whose_volume_stays() {
    let template = pod("{{- if .Values.cache }}\n      volumeMounts: [{name: a, mountPath: /a}]\n{{- end }}\n  \
        volumes: [{name: a, emptyDir: {}}]");
    assert_eq!(
        explored("cache: true\n", &template),
        ["warning ref/unmounted templates/a.yaml:12 with --set cache=false"]
    );
}

#[test]
fn a_claim_must_be_mounted_or_named() {
    let claim = "---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n\
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n";
    let volume = "  volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]";
    let faults = |rest: &str| chart("", &(pod(rest) + claim)).check(&[]).faults();
    assert_eq!(faults(""), ["warning ref/unmounted metadata.name"]);
    assert_eq!(faults(volume), ["warning ref/unmounted spec.volumes[0].name"]);
    assert_eq!(faults(&format!("      volumeMounts: [{{name: a, mountPath: /a}}]\n{volume}")), NONE);
    assert_eq!(faults("      args: [--claim=data]"), NONE);
}

#[test]
fn a_password_that_an_upgrade_replaces_is_a_warning() {
    let secret =
        |value: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\ndata:\n  password: {value}\n");
    let random = secret("{{ .Values.password | default (randAlphaNum 9) | b64enc | quote }}");
    assert_eq!(explored("password: ''\n", &random), ["warning update/regenerated-secret templates/a.yaml:5"]);
    assert_eq!(explored("password: fixed\n", &random), NONE);
    let once = random.replace("{name: a}", "{name: a, annotations: {helm.sh/hook: pre-install}}");
    assert_eq!(explored("password: ''\n", &once), NONE);
}

#[test]
fn subcharts_are_said_to_be_left_out() {
    let project = Project::new(&[
        ("Chart.yaml", CHART),
        ("charts/db/Chart.yaml", &CHART.replace("web", "db")),
        ("charts/db/templates/a.yaml", &config_map("  a: b")),
    ]);
    assert_eq!(found(&project.check(&["--explore"])), NONE);
    assert!(project.run(&["--explore"]).stdout.contains("subcharts were not explored: db"));
}

#[test]
fn a_fault_that_a_sample_only_leads_to_is_a_warning() {
    let mount = "{{- if .Values.claim }}\n      volumeMounts: [{name: a, mountPath: /a}]\n  \
        volumes: [{name: b, persistentVolumeClaim: {claimName: {{ .Values.claim }} }}]\n{{- end }}";
    let all = explored("claim: ''\n", &pod(mount));
    assert!(all[0].starts_with("warning api/") && all[0].ends_with(":10 with --set claim=sample"), "{all:?}");
    let chomped = "      env:\n{{- range .Values.names }}\n        - name: {{ . }}\n{{- if true -}}\n          value: a\n\
        {{- end }}\n{{- end }}";
    let all = explored("names: []\n", &pod(chomped));
    assert!(matches!(&all[..], [only] if only.starts_with("warning render/failed")), "{all:?}");
}

#[test]
fn an_account_must_be_made_under_the_name_that_its_pods_use() {
    let with = |made: &str| {
        let user = pod("  serviceAccountName: {{ .Values.accountName | default \"own\" }}");
        explored(
            "accountName: ''\n",
            &format!("{user}---\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {made}\n"),
        )
    };
    assert_eq!(with("own"), ["warning ref/missing templates/a.yaml:14 with --set accountName=sample"]);
    assert_eq!(with("{{ .Values.accountName | default \"own\" }}"), NONE);
}

#[test]
fn a_schema_that_refuses_the_defaults_hides_no_finding() {
    let project = chart("a: false\n", &pod("{{- if .Values.a }}\n      stdn: true\n{{- end }}"));
    project.write("values.schema.json", r#"{"required": ["licence"]}"#);
    let all = found(&project.check(&["--explore"]));
    assert!(all.contains(&"warning schema/unknown-field templates/a.yaml:10 with --set a=true".into()), "{all:?}");
}
