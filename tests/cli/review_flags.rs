//! What the review points out, and how it stays short.

use serde_json::Value;

use crate::pruning::{after, committed, kustomization};
use crate::review::WEB;
use crate::support::{Project, config_map, text};

const ROLE: &str = "apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: [''], resources: [pods], verbs: [get, list]}]
";

const BINDING: &str = "apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ops}
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: ops}]
";

/// Each as `concern: detail`.
fn flags(before: &str, now: &str, file: &str) -> Vec<String> {
    let project = committed(&[(file, before), ("other.yaml", &config_map("  a: b"))]);
    let report = after(&project, file, now);
    let flag = |flag: &Value| format!("{}: {}", text(&flag["concern"]), text(&flag["detail"]));
    report.json["change"]["flags"].as_array().unwrap().iter().map(flag).collect()
}

fn review(project: &Project, more: &[&str]) -> String {
    project.run(&[&["--changed-since=HEAD", "--format=markdown"], more].concat()).stdout
}

#[test]
fn risky_edits_are_flagged_and_their_harmless_twins_are_not() {
    let deployer = kustomization("a", "absent", "suspend: false");
    let any_verb = ROLE.replace("get, list", "'*'");
    for (before, from, to, flag) in [
        (WEB, "web:1.0", "web:2.0", "major-version: example.com/web 1.0 to 2.0"),
        (WEB, "web:1.0", "web:v0.9.9-alpine", "downgrade: example.com/web 1.0 to v0.9.9-alpine"),
        (WEB, "web:1.0", "web:1.10", ""),
        (WEB, "web:1.0", "web:2026.1", ""),
        (WEB, "web:1.0", "other:2.0", ""),
        (
            WEB,
            "{name: web,",
            "{name: web, securityContext: {privileged: true},",
            "new-privilege: gets privileged in web",
        ),
        (WEB, "{name: web,", "{name: web, securityContext: {privileged: false},", ""),
        (
            WEB,
            "      containers:",
            "      volumes: [{name: a, hostPath: {path: /}}]\n      containers:",
            "new-privilege: gets the host's /",
        ),
        (&deployer, "false", "true", "suspended: spec.suspend is switched on"),
        (ROLE, "[pods]", "[pods, secrets]", "wider-access: allows get/list on secrets"),
        (ROLE, "get, list", "get", ""),
        (&any_verb, "'*'", "get, delete", ""),
        (
            BINDING,
            "name: ops}]",
            "name: ops}, {kind: User, name: me}]",
            "cluster-admin: grants the ClusterRole cluster-admin to User me",
        ),
        ("", "", BINDING, "cluster-admin: grants the ClusterRole cluster-admin to Group ops"),
        ("", "", ROLE, ""),
        (
            WEB,
            "  name: web\n",
            "  name: web\n  annotations: {kubevet/ignore: api}\n",
            "weaker-checks: kubevet/ignore is set to api",
        ),
    ] {
        assert_eq!(flags(before, &before.replacen(from, to, 1), "a.yaml").join("; "), flag, "{to}");
    }
}

#[test]
fn settings_that_report_less_are_flagged() {
    for (before, now, detail) in [
        ("", "ignore: [{rule: api, reason: later}]", r#"ignore gains {"reason":"later","rule":"api"}"#),
        ("exclude: [a]", "exclude: [a, b]", "exclude gains b"),
        ("", "rules: {api/label: 'off'}", "api/label is lowered to off"),
        ("rules: {yaml/duplicate-key: error}", "", "yaml/duplicate-key is lowered to warning"),
        ("failOn: warning", "", "failOn is lowered to error"),
        ("cluster: new", "", "cluster loses new"),
        ("", "onlyNew: true", "onlyNew is set to true"),
    ] {
        assert_eq!(flags(before, now, "kubevet.yaml"), [format!("weaker-checks: {detail}")]);
        assert_eq!(flags(now, before, "kubevet.yaml"), [""; 0], "{now}");
    }
}

#[test]
fn a_config_map_that_no_pod_reads_again_is_a_warning_or_a_flag() {
    let with = |container: &str, volume: &str| {
        WEB.replace("{name: web,", &format!("{{name: web, {container},")) + &format!("      volumes: [{volume}]\n")
    };
    let volume = "{name: v, configMap: {name: settings}}";
    let by_key = |key| format!("env: [{{name: A, valueFrom: {{configMapKeyRef: {{name: settings, key: {key}}}}}}}]");
    for (workload, is_warning, is_flag) in [
        (with(&by_key("a"), ""), true, false),
        (with(&by_key("other"), ""), false, false),
        (with("volumeMounts: [{name: v, mountPath: /a, subPath: a}]", volume), true, false),
        (with("volumeMounts: [{name: v, mountPath: /a}]", volume), false, true),
    ] {
        let project = committed(&[("web.yaml", &workload), ("settings.yaml", &config_map("  a: one\n  other: x"))]);
        let report = after(&project, "settings.yaml", &config_map("  a: two\n  other: x"));
        assert_eq!(report.faults(), ["warning update/not-reloaded data[a]"][..is_warning.into()], "{workload}");
        assert_eq!(report.json["change"]["flags"][0]["concern"] == "no-restart", is_flag, "{workload}");

        let report = after(&project, "web.yaml", &workload.replace("config: aa", "config: bb"));
        assert!(report.findings().is_empty() && report.json["change"]["flags"][0].is_null(), "{report:?}");
    }
}

#[test]
fn a_new_version_with_the_old_digest_is_a_warning() {
    let pinned = |tag: &str| WEB.replace("web:1.0", &format!("web:{tag}@sha256:{}", "a".repeat(64)));
    for (before, now, faults) in [("1.0", "1.1", 1), ("1.0", "1.0.3", 0), ("latest", "1.1", 0)] {
        let report = after(&committed(&[("web.yaml", &pinned(before))]), "web.yaml", &pinned(now));
        assert_eq!(report.faults().len(), faults, "{before} {now}");
    }
}

#[test]
fn one_image_in_many_workloads_is_shown_once() {
    let all = |version: &str, digit: &str| {
        let image = format!("web:{version}@sha256:{}", digit.repeat(64));
        let one = |number| WEB.replace("name: web\n", &format!("name: web{number}\n")).replace("web:1.0", &image);
        (0..50).map(one).collect::<Vec<_>>().join("---\n")
    };
    let project = committed(&[("all.yaml", &all("1.0", "a"))]);
    for (version, row) in [("1.1", "| 1.0 | 1.1 |"), ("1.0", "bbbbbbbbbbbb... |")] {
        project.write("all.yaml", all(version, "b"));
        let review = review(&project, &[]);
        assert!(
            review.len() < 1000 && review.matches("example.com/web").count() == 1 && review.contains(row),
            "{review}"
        );
    }
}

#[test]
fn an_added_object_is_shown_whole_and_the_full_diff_is_a_file() {
    let long = |word: &str| {
        config_map(&format!("  a: |\n{}", String::from_iter((0..100).map(|it| format!("    {word}{it}\n")))))
    };
    let project = committed(&[("settings.yaml", &long("old"))]);
    project.write("settings.yaml", long("new"));
    project.write("binding.yaml", BINDING);
    let file = project.outside().join("full.diff");
    let review = review(&project, &["--rendered-diff", file.to_str().unwrap()]);
    assert!(
        review.contains("<details><summary>Added: 1 object</summary>") && review.contains("+     name: cluster-admin"),
        "{review}"
    );
    assert!(review.contains("more lines") && !review.contains("new99"), "{review}");

    let full = std::fs::read_to_string(file).unwrap();
    assert!(full.contains("+   new99") && full == project.run(&["diff", "HEAD"]).stdout, "{full}");
    let json: Value = serde_json::from_str(&project.run(&["diff", "HEAD", "--format=json"]).stdout).unwrap();
    assert!(text(&json["diff"][1]["objects"][0]["fields"][0]["after"]).contains("new99"), "{json}");
    assert_eq!(json["diff"], project.check(&["--changed-since=HEAD"]).json["change"]["diff"]);
}

#[test]
fn a_field_in_a_list_is_told_by_the_name_of_its_item() {
    let with = |mode| {
        WEB.replace(
            "{name: web,",
            &format!("{{name: web, env: [{{name: A, value: a}}, {{name: MODE, value: {mode}}}],"),
        )
    };
    let project = committed(&[("web.yaml", &with("fast"))]);
    project.write("web.yaml", with("safe"));
    assert!(review(&project, &[]).contains("env[1].value (MODE)\n-   fast\n+   safe"), "{}", review(&project, &[]));
}

#[test]
fn a_finding_links_to_its_line() {
    let project = committed(&[("README.md", "")]);
    project.write("a b/(web).yaml", WEB.replace("{name: web,", "{name: Web,"));
    let path = "a%20b/%28web%29.yaml#L14)";
    assert!(review(&project, &[]).contains(&format!("[a b/(web).yaml:14]({path}")));
    let variables = [("GITHUB_SERVER_URL", "https://example.com"), ("GITHUB_REPOSITORY", "a/b"), ("GITHUB_SHA", "c0")];
    let output = project.kubevet().envs(variables).arg("--format=markdown").output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains(&format!("](https://example.com/a/b/blob/c0/{path}")));
}
