//! A Secret's value never shows, wherever it comes from and whatever is wrong near it.

use crate::support::Project;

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
