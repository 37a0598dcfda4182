//! Variables and templates that survive rendering.

use crate::support::{Project, Report, check_manifest, text};

/// A Pod whose container has these fields besides its name and image.
pub fn pod(fields: &str) -> String {
    let container = format!("{{name: web, image: web, {fields}}}");
    format!(
        "---\napiVersion: v1\nkind: Pod\nmetadata: {{name: web, labels: {{app: web}}}}\nspec: {{containers: [{container}]}}\n"
    )
}

/// A core object called `name` with these top-level fields.
pub fn core(kind: &str, name: &str, fields: &str) -> String {
    format!("---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}}}\n{fields}\n")
}

pub fn custom(api_version: &str, kind: &str, spec: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: web}}\nspec: {spec}\n")
}

/// Checks each manifest, and expects its findings: `severity rule`, with commas between them.
pub fn expect(rows: &[(String, &str)]) {
    for (manifest, expected) in rows {
        let report = check_manifest(manifest, &[]);
        let found =
            report.findings().iter().map(|found| format!("{} {}", text(&found["severity"]), text(&found["rule"])));
        assert_eq!(found.collect::<Vec<_>>().join(", "), *expected, "{manifest}{:#?}", report.findings());
    }
}

pub fn only_help(report: &Report) -> &str {
    let [finding] = report.findings() else { panic!("not one finding: {report:#?}") };
    text(&finding["help"])
}

const ERROR: &str = "error placeholder/unreplaced";
const WARNING: &str = "warning placeholder/unreplaced";

#[test]
fn what_the_kubelet_or_a_shell_expands_is_fine() {
    expect(&[
        (pod("args: ['$(A)', '$$(B)', '$(DB_SERVICE_HOST)'], env: [{name: A}, {name: C, value: '$(A)'}]"), ""),
        (pod("command: [/bin/sh, -c], args: ['echo $(hostname) ${HOME} $(seq 3)']"), ""),
        (pod("command: [sh, -c, 'echo $(BUILD)']"), ERROR),
        (pod("args: ['--host=$(hostname)']"), ERROR),
        (pod("args: ['--port=${PORT}'], env: [{name: PORT}]"), WARNING),
        (pod("command: [web], livenessProbe: {exec: {command: [bash, -c, 'test ${READY}']}}"), ""),
        (pod("workingDir: '/$(A)', env: [{name: A}]"), ERROR),
    ]);
}

#[test]
fn env_from_counts_when_its_source_is_rendered() {
    let user = |variable: &str| {
        pod(&format!("args: ['$({variable})'], envFrom: [{{prefix: P_, configMapRef: {{name: vars}}}}]"))
    };
    let source = core("ConfigMap", "vars", "data: {A: b}");
    expect(&[
        (user("P_A") + &source, ""),
        (user("P_B") + &source, ERROR),
        (user("A") + &source, ERROR),
        (user("P_B"), ""),
    ]);
}

#[test]
fn data_may_hold_other_programs_placeholders() {
    let data = |value: &str| core("ConfigMap", "a", &format!("data: {{key: {value:?}}}"));
    expect(&[
        (data("a: $(A)\nb: ${B}\n"), ""),
        (data("{{ $labels.job }} at ${DS}"), ""),
        (data("http://$(HOST)"), ERROR),
        (data("${HOST}"), WARNING),
        (data("{{ .Release.Name }}-db"), "warning placeholder/template"),
        (data("a\nb: %!d(string=x)\n"), "error placeholder/missing-value"),
        (data("map[http:80]"), "error placeholder/missing-value"),
    ]);
}

#[test]
fn custom_resources_keep_their_own_languages() {
    expect(&[
        (custom("example.com/v1", "Trial", "{run: {apiVersion: tekton.dev/v1, spec: {image: '$(params.image)'}}}"), ""),
        (custom("tekton.dev/v1", "Task", "{steps: [{image: '$(params.image)', args: ['$(results.a.path)']}]}"), ""),
        (custom("monitoring.coreos.com/v1", "PrometheusRule", "{summary: '{{ $value }}', replacement: '${name}'}"), ""),
        (
            custom(
                "helm.toolkit.fluxcd.io/v2",
                "HelmRelease",
                "{interval: 1h, chartRef: {kind: OCIRepository, name: a}, values: {a: '$(A)', b: '${B}'}}",
            ),
            "",
        ),
        (custom("grafana.integreatly.org/v1beta1", "GrafanaDatasource", "{datasource: {user: '${USER}'}}"), ""),
        (custom("example.com/v1", "Oven", "{hosts: ['$(HOST)']}"), ERROR),
        (custom("example.com/v1", "Oven", "{runner: {image: a, args: ['$(A)'], env: [{name: A}]}}"), ""),
        (custom("example.com/v1", "Oven", "{runner: {image: a, args: ['$(B)'], env: [{name: A}]}}"), WARNING),
    ]);
}

#[test]
fn a_placeholder_hides_the_error_that_it_causes_and_is_as_certain() {
    expect(&[
        (core("ConfigMap", "'a-${ENV}'", ""), ERROR),
        (core("ConfigMap", "'<your-name>'", ""), "error placeholder/template"),
        (core("ConfigMap", "a", "data: {'$(KEY)': b}"), ERROR),
        (pod("workingDir: '{{ dir }}'"), "error placeholder/template"),
    ]);
}

#[test]
fn an_escape_does_not_hide_a_marker() {
    expect(&[(core("ConfigMap", "a", r#"data: {a: "\u003cnil\u003e"}"#), "error placeholder/missing-value")]);
}

#[test]
fn no_part_of_a_secret_is_shown() {
    // The second is `${HUNTER}`.
    let secret = core("Secret", "a", "stringData: {a: 'x$(HUNTER)'}\ndata: {b: JHtIVU5URVJ9, c: PG5vIHZhbHVlPg==}");
    let report = check_manifest(&secret, &[]);
    assert_eq!(report.findings().len(), 3, "{report:?}");
    assert!(!report.json.to_string().contains("HUNTER") && !report.json.to_string().contains("no value"));
}

#[test]
fn the_help_says_why_it_survived() {
    let later = check_manifest(&pod("env: [{name: URL, value: '$(HOST)'}, {name: HOST}]"), &[]);
    assert!(only_help(&later).contains("move HOST above"));

    let objects = core("ConfigMap", "a", "data: {host: '$(HOST)'}") + &core("ServiceAccount", "b", "");
    let build = |vars: &str| {
        let kustomization = format!("resources: [objects.yaml]\n{vars}");
        Project::new(&[("kustomization.yaml", &kustomization), ("objects.yaml", &objects)]).check(&[])
    };
    assert_eq!(only_help(&build("")), "no kustomization of this build declares the var HOST");
    let declared = build("vars: [{name: HOST, objref: {apiVersion: v1, kind: ServiceAccount, name: b}}]");
    assert!(only_help(&declared).contains("not in `varReference`"));
}

#[test]
fn settings_add_patterns_and_allow_names() {
    let settings = "placeholders:\n  patterns: ['@@[A-Z]+@@']\n  allow: [BUILD_*, '@@LATER@@']\n";
    let manifest = core("ConfigMap", "'a-$(BUILD_ID)'", "data: {a: '@@LATER@@', b: 'x @@HOST@@', c: '$(GIVEN)'}");
    let report = Project::new(&[("kubevet.yaml", settings), ("a.yaml", &manifest)]).check(&["--var", "GIVEN=1"]);
    assert_eq!(report.faults(), ["error placeholder/custom data[b]"]);
}

#[test]
fn an_operator_may_hand_a_field_to_a_container() {
    let job = |spec: &str| format!("apiVersion: example.com/v1\nkind: Job\nmetadata: {{name: a}}\nspec: {spec}\n");
    let severities = |project: Project| {
        let report = project.check(&[]);
        Vec::from_iter(report.findings().iter().map(|finding| finding["severity"].as_str().unwrap().to_owned()))
    };
    for (spec, expected) in [
        ("{extraEnv: [{name: USER, value: a}, {name: URL, value: $(USER)@b}]}", &[][..]),
        ("{variables: [{name: USER, valueFrom: {}}], url: $(USER)@b}", &[]),
        ("{extraEnv: [{name: URL, value: $(USER)@b}]}", &["warning"]),
        ("{extraArgs: [--user=$(USER)]}", &["warning"]),
        ("{url: $(USER)@b}", &["error"]),
    ] {
        assert_eq!(severities(Project::new(&[("a.yaml", &job(spec))])), expected, "{spec}");
    }
    assert_eq!(severities(crate::support::chart("{}", &job("{url: $(USER)@b}"))), ["warning"]);
}
