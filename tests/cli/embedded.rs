//! Files inside strings, and what a later step of a build overwrites.

use base64::Engine;

use crate::placeholders::expect;
use crate::support::{Project, check_manifest, config_map};

/// A ConfigMap with one file, whose first line is line 7.
fn entry(key: &str, text: &str) -> String {
    let lines: Vec<_> = text.lines().map(|line| format!("    {line}")).collect();
    config_map(&format!("  {key}: |\n{}", lines.join("\n")))
}

const ROUTES: &str =
    "route:\n  receiver: mail\n  routes:\n    - receiver: mail\n    - receiver: pager\nreceivers:\n  - name: mail\n";

#[test]
fn a_fault_lands_on_its_own_line_of_the_file() {
    let report = check_manifest(&entry("alertmanager.yaml", ROUTES), &[]);
    assert_eq!(report.faults(), ["error contract/alertmanager data[alertmanager.yaml]"]);
    assert_eq!(report.places(), ["manifest.yaml:11"]);
    let kustomization = "configMapGenerator:\n  - {name: alerts, files: [conf/alertmanager.yaml]}\n";
    let project = Project::new(&[
        ("kustomization.yaml", kustomization),
        ("conf/alertmanager.yaml", &ROUTES.replace('\n', "\r\n")),
    ]);
    assert_eq!(project.check(&[]).places(), ["conf/alertmanager.yaml:5"]);
}

#[test]
fn nothing_of_a_file_in_a_secret_is_shown() {
    let text = format!("{ROUTES}    webhook_configs: [{{url: hooks-t0ken}}]\n    s3cr3t: 1\n");
    let encoded = base64::engine::general_purpose::STANDARD.encode(text);
    let secret =
        format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\ndata:\n  alertmanager.yaml: {encoded}\n");
    let report = check_manifest(&secret, &[]);
    assert_eq!(report.findings().len(), 3, "{report:#?}");
    let output = report.json.to_string();
    assert!(output.contains("see line 5 of the file"), "{output}");
    assert!(["pager", "t0ken", "s3cr3t"].iter().all(|word| !output.contains(word)), "{output}");
}

#[test]
fn alertmanager_refuses_what_its_own_check_refuses() {
    let file = |route: &str, receiver: &str| {
        entry("alertmanager.yml", &format!("route: {{receiver: a, {route}}}\nreceivers: [{{name: a, {receiver}}}]"))
    };
    let error = "error contract/alertmanager";
    expect(&[
        (file("group_wait: 30s, routes: [{matchers: ['a =~ \"b,c\", d != e']}]", ""), ""),
        (file("group_wait: 30", ""), error),
        (file("groupWait: 30s", ""), error),
        (file("from_the_future: 1", ""), "warning contract/alertmanager"),
        (file("matchers: [a=b]", ""), error),
        (file("routes: [{matchers: [severity]}]", ""), error),
        (file("routes: [{mute_time_intervals: [nights]}]", ""), error),
        (file("", "slack_configs: [{channel: a}]"), error),
        (file("", "slack_configs: [{api_url: '${HOOK}', text: '{{ .Status }}'}]"), ""),
        (file("", "webhook_configs: [{url: 'hooks.example.com'}]"), error),
    ]);
}

#[test]
fn prometheus_refuses_what_its_own_check_refuses() {
    let file = |jobs: &str| entry("prometheus.yml", &format!("scrape_configs: [{jobs}]"));
    let rules =
        |query: &str| entry("alerts.yml", &format!("groups:\n- name: a\n  rules:\n  - alert: A\n    expr: {query}"));
    let error = "error contract/prometheus-config";
    expect(&[
        (file("{job_name: a, relabel_configs: [{target_label: b, replacement: '${1}'}]}"), ""),
        (file("{job_name: a}, {job_name: a}"), error),
        (file("{job_name: a, scrape_interval: 5s, scrape_timeout: 10s}"), error),
        (file("{job_name: a, static_configs: [{targets: ['http://a.example.com/b']}]}"), error),
        (file("{job_name: a, relabel_configs: [{action: hashmod, target_label: b}]}"), error),
        (file("{job_name: a, kubernetes_sd_configs: [{role: pods}]}"), error),
        (entry("prometheus.yml", "apiVersion: 1\ndatasources: []"), ""),
        (rules("up == 0"), ""),
        (rules("up = 0"), "warning contract/prometheus-config"),
    ]);
}

#[test]
fn the_queries_of_a_dashboard_are_parsed_with_their_variables() {
    let dashboard = |source: &str, query: &str| {
        entry(
            "a.json",
            &format!(
                r#"{{"panels": [{{"datasource": {{"type": "{source}"}}, "targets": [{{"refId": "A", "expr": "{query}"}}]}}]}}"#
            ),
        )
    };
    let warning = "warning contract/grafana";
    expect(&[
        (dashboard("prometheus", r#"rate(up{job=~\"$job\"}[${interval}])"#), ""),
        (dashboard("prometheus", "topk($count, up) $operator 1"), ""),
        (dashboard("prometheus", "topk($count, up))"), warning),
        (dashboard("prometheus", "up{job=web}"), warning),
        (dashboard("loki", "up{job=web}"), ""),
    ]);
}

#[test]
fn an_nginx_file_is_read_unless_it_is_a_template() {
    let report = check_manifest(&entry("site.conf", "server {\n  listen 80;\n  root /a\n  index b;\n}"), &[]);
    assert_eq!(report.faults(), ["warning contract/nginx data[site.conf]"]);
    assert_eq!(report.places(), ["manifest.yaml:9"]);
    expect(&[(entry("site.conf", "server {\n  listen 80;\n  ${MORE}\n}"), ""), (entry("redis.conf", "port 6379"), "")]);
}

#[test]
fn a_schema_can_be_bound_to_a_key() {
    let schema = r#"{"required": ["port"], "additionalProperties": false, "properties": {"port": {"type": "integer"}, "kind": {"enum": ["a"]}}}"#;
    let project = Project::new(&[
        ("kubevet.yaml", "fileSchemas: [{name: 'set*', key: '*.yaml', schema: s.json}]\n"),
        ("s.json", schema),
    ]);
    for (text, lines) in [
        ("port: 80\nkind: a", &[][..]),
        ("port: ${PORT}", &[]),
        ("port: 80\nkind: b", &[8]),
        ("port: 80\nprot: 1", &[8]),
    ] {
        project.write("a.yaml", entry("app.yaml", text));
        assert_eq!(
            project.check(&[]).places(),
            lines.iter().map(|line| format!("a.yaml:{line}")).collect::<Vec<_>>(),
            "{text}"
        );
    }
    project.write("s.json", "[]");
    let output = project.run(&[]);
    assert!(
        output.status == 2 && output.stderr.contains("kubevet.yaml:1:") && output.stderr.contains("not a JSON Schema"),
        "{output:?}"
    );
}

#[test]
fn what_a_later_step_overwrites_is_reported_unless_an_overlay_means_to() {
    let web = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, annotations: {image: 'web:9'}}\nspec:\n  replicas: 1\n  \
        selector: {matchLabels: {a: b}}\n  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: web}]}}\n";
    let patch = |count: u8| {
        format!(
            "  - patch: '{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{replicas: {count}}}}}'\n"
        )
    };
    let pin = "images: [{name: web, newTag: '2'}]\n";
    let replacement = "replacements:\n  - source: {kind: Deployment, fieldPath: metadata.annotations.image}\n    \
        targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.containers.0.image]}]\n";
    let scaled = "replicas: [{name: web, count: 3}]\n";
    for (base, overlay, expected) in [
        (pin.into(), replacement, &["base/kustomization.yaml:2"][..]),
        (pin.into(), "images: [{name: web, newTag: '3'}]\n", &[]),
        (format!("patches:\n{}{scaled}", patch(2)), "", &["base/kustomization.yaml:3"]),
        (format!("patches:\n{}{scaled}", patch(3)), "", &[]),
        (format!("patches:\n{}{}", patch(2), patch(4)), "", &["base/kustomization.yaml:3"]),
        (format!("patches:\n{}", patch(2)), scaled, &[]),
    ] {
        let (base, overlay) = (format!("resources: [web.yaml]\n{base}"), format!("resources: [../base]\n{overlay}"));
        let project = Project::new(&[
            ("base/web.yaml", web),
            ("base/kustomization.yaml", &base),
            ("prod/kustomization.yaml", &overlay),
        ]);
        assert_eq!(project.check(&["prod"]).places(), expected, "{base}{overlay}");
    }
}
