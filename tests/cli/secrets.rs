//! A Secret's value never shows, wherever it comes from and whatever is wrong near it.

use crate::flux::release;
use crate::rendering::{CHART, account};
use crate::support::{Project, text};

const MARKER: &str = "hunter2marker";
const ENCODED: &str = "aHVudGVyMm1hcmtlcg==";
const FORMATS: [&str; 7] = ["text", "json", "junit", "sarif", "github", "gitlab", "markdown"];

fn secret(name: &str, body: &str) -> String {
    format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\n{body}\n")
}

/// Each file is a target with a finding at, or right beside, the marker.
fn leaky_project() -> Project {
    let project = Project::new(&[("README.md", "")]);
    project.commit();
    let flow = format!("{{apiVersion: v1, kind: Secret, metadata: {{name: Bad}}, stringData: {{a: {MARKER}}}}}");
    let copy = format!("  annotations: {{a b: '{MARKER}'}}\ndata: {{a: {ENCODED}}}");
    let template = secret("{{ .Values.login.name }}", "data:\n  a: {{ .Values.login.password }}");
    let files = [
        ("plain/not-base64.yaml", secret("a", &format!("data:\n  a: {MARKER}!"))),
        ("plain/next-line.yaml", secret("b", &format!("stringData:\n  a: {MARKER}\n  b: 1\n  c: {MARKER}"))),
        ("plain/bad-key.yaml", secret("c", &format!("stringData:\n  a b: {MARKER}"))),
        ("plain/misspelt.yaml", secret("d", &format!("stringdata: {{a: {MARKER}}}"))),
        ("plain/misindented.yaml", secret("e", &format!("stringData:\npassword: {MARKER}"))),
        ("plain/not-a-map.yaml", secret("f", &format!("stringData: {MARKER}"))),
        ("plain/repeated.yaml", secret("g", &format!("stringData:\n  a: {MARKER}\n  a: {MARKER}"))),
        ("plain/syntax.yaml", secret("h", &format!("stringData:\n  a: \"{MARKER}"))),
        ("plain/alias.yaml", secret("i", &format!("stringData:\n  a: *{MARKER}"))),
        ("plain/placeholder.yaml", secret("j", &format!("stringData:\n  a: {MARKER}-%!s(<nil>)"))),
        ("plain/embedded.yaml", secret("k", &format!("stringData:\n  a.json: '{{{MARKER}'"))),
        (
            "plain/tls.yaml",
            secret("l", &format!("type: kubernetes.io/tls\ndata: {{tls.crt: {ENCODED}, tls.key: {ENCODED}}}")),
        ),
        (
            "plain/docker.yaml",
            secret("m", &format!("type: kubernetes.io/dockerconfigjson\ndata: {{.dockerconfigjson: {ENCODED}}}")),
        ),
        ("plain/copied.yaml", secret("n", &copy)),
        ("plain/flow.yaml", flow.clone()),
        (
            "plain/list.yaml",
            format!(
                "{{apiVersion: v1, kind: List, items: [{{apiVersion: v1, kind: Namespace, metadata: {{name: Bad}}}}, {flow}]}}"
            ),
        ),
        ("literal/kustomization.yaml", format!("secretGenerator:\n- {{name: Bad, literals: [a={MARKER}]}}\n")),
        ("env/kustomization.yaml", "secretGenerator:\n- {name: login, envs: [login.env]}\n".into()),
        ("as-file/kustomization.yaml", format!("secretGenerator:\n- name: login\n  files:\n  - a={MARKER}\n")),
        ("as-env/kustomization.yaml", format!("secretGenerator:\n- name: login\n  envs:\n  - A={MARKER}\n")),
        ("env/login.env", format!("A={MARKER}$(UNSET)\n")),
        (
            "twice/kustomization.yaml",
            format!("secretGenerator:\n- {{name: login, literals: [a={MARKER}, a={MARKER}]}}\n"),
        ),
        ("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n".into()),
        ("chart/templates/secret.yaml", template),
        ("chart/values.yaml", format!("login: {{name: Bad, password: {MARKER}}}\n")),
        ("chart/ci/broken.yaml", format!("login: {{name: good, password: '{MARKER}: ['}}\n")),
        ("chart/ci/unreadable.yaml", format!("login:\n  password: \"{MARKER}\n")),
    ];
    files.iter().for_each(|(path, content)| project.write(path, content));
    project
}

fn assert_clean(what: &str, text: &str) {
    assert!(!text.contains(MARKER) && !text.contains(ENCODED), "{what} shows the secret:\n{text}");
}

#[test]
fn no_report_or_baseline_shows_a_secret() {
    let project = leaky_project();
    let targets = project.check(&["--fail-on", "warning"]).targets();
    assert!(targets.len() > 20 && targets.iter().all(|target| target.ends_with("failed")), "{targets:#?}");
    for format in FORMATS {
        let output = project.run(&["check", "--format", format]);
        assert_eq!(output.status, 1);
        assert_clean(format, &(output.stdout + &output.stderr));
    }
    project.run(&["check", "--write-baseline", "baseline.out"]);
    assert_clean("the baseline", &project.read("baseline.out"));
}

#[test]
fn no_diff_shows_a_secret() {
    let project = leaky_project();
    project.commit();
    project.write("plain/next-line.yaml", secret("b", &format!("stringData:\n  a: {MARKER}2\n  d: {MARKER}")));
    project.write("plain/copied.yaml", secret("n", &format!("  annotations: {{copy: '{MARKER}'}}")));
    project.write("chart/values.yaml", format!("login: {{name: Bad, password: {ENCODED}}}\n"));
    let output = project.run(&["diff", "HEAD"]);
    assert!(output.stdout.contains("3 changed"), "{output:?}");
    assert_clean("the diff", &(output.stdout + &output.stderr));
}

#[test]
fn a_copy_of_a_secret_is_hidden_in_any_file_and_form() {
    let long = format!("{MARKER}{}", "x".repeat(100));
    for (kind, value) in
        [("Secret", "hunter2marker!"), ("Secret", &long), ("Secret", "hunter2\"marker"), ("secret", "hunter2marker!")]
    {
        let project = Project::new(&[
            ("a/secret.yaml", &secret("a", &format!("stringData: {{a: '{value}'}}")).replace("Secret", kind)),
            ("b/copy.yaml", &format!("{}  labels:\n    a: '{value}'\n", account("b"))),
        ]);
        assert!(project.check(&[]).places().contains(&"b/copy.yaml:6".into()), "{value}");
        for arguments in [&["check"][..], &["--format", "json"], &["--shard", "2/2"], &["render"]] {
            let output = project.run(arguments);
            assert!(!output.stdout.contains("hunter2"), "{value} {arguments:?}: {output:?}");
        }
    }
}

#[test]
fn a_diff_hides_a_password_in_a_release_and_its_encoded_copy() {
    let template = secret("a", "stringData: {a: {{ .Values.login }}}");
    let project = Project::new(&[("web/Chart.yaml", CHART), ("web/templates/secret.yaml", &template)]);
    let write = |login: &str, annotations: &str| {
        let chart = "chart: {spec: {chart: ./web, sourceRef: {kind: GitRepository, name: flux-system}}}";
        project.write("clusters/prod/web.yaml", release(&format!("  {chart}\n  values: {{login: {login}}}")));
        project.write("web/templates/account.yaml", account("a") + annotations);
    };
    write("old-hunter2marker", "");
    project.commit();
    write(MARKER, "  annotations: {a: {{ b64enc .Values.login }}}\n");
    let output = project.run(&["diff", "HEAD"]);
    assert!(output.stdout.contains("spec.values.login") && output.stdout.contains("annotations"), "{output:?}");
    assert_clean("the diff", &output.stdout);
}

#[test]
fn an_ordinary_message_of_a_chart_is_not_masked() {
    let message = "You have to deploy monitoring.coreos.com/v1 first";
    let values = format!("monitor:\n  apiVersion: monitoring.coreos.com/v1\n  role: deploy\npassword: {MARKER}\n");
    let template = format!("{{{{ fail \"{message}\" }}}}");
    let project = Project::new(&[("Chart.yaml", CHART), ("values.yaml", &values), ("templates/a.yaml", &template)]);
    let report = project.check(&["--set=other=1"]);
    assert!(text(&report.findings()[0]["message"]).ends_with(message), "{}", report.findings()[0]);
}
