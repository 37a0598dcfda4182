//! `--fix` and `--diff`, and the same edits in reports.

use serde_json::{Value, json};

use crate::support::{Project, chart, check_manifest, config_map, pod};

const TEMPLATE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n";

/// The file after `--fix`, and the exit status.
fn fixed(manifest: &str) -> (String, i32) {
    let project = Project::new(&[("a.yaml", manifest)]);
    let status = project.run(&["--fix", "a.yaml"]).status;
    (project.read("a.yaml"), status)
}

#[test]
fn certain_edits_are_made() {
    let role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: a}\n";
    let sound = pod(
        "      imagePullPolicy: Always # é\n      ports: [{containerPort: 80, protocol: 'TCP'}]\n      args: [\"1.10\"]",
    );
    for (sound, right, wrong) in [
        (&*sound, "imagePullPolicy", "imagePulPolicy"),
        (&sound, "Always", "always"),
        (&sound, "'TCP'", "'tcp'"),
        (&sound, "80", "\"80\""),
        (&sound, "\"1.10\"", "1.10"),
        (&sound, "Pod", "pod"),
        (&pod("      livenessProbe: {tcpSocket: {port: 80}}"), "80", "'80'"),
        (role, "/v1", "/v1beta1"),
    ] {
        assert_eq!(fixed(&sound.replace(right, wrong)), (sound.to_owned(), 0), "{wrong}");
    }
}

#[test]
fn a_fault_that_an_edit_uncovers_is_fixed_with_it_or_stops_it() {
    let sound = pod("      ports: [{containerPort: 80}]");
    let hidden = sound.replace("containers", "contianers");
    assert_eq!(fixed(&hidden.replace("80", "'80'")), (sound, 0));
    let hidden = hidden.replace("80", "99999");
    assert_eq!(fixed(&hidden), (hidden, 1));
}

#[test]
fn a_guess_is_only_offered() {
    let budget = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\nspec: {selector: {}}\n";
    for manifest in [
        &*pod("      resources: {limits: {memory: 512MB}}"),
        &pod("  hostPIC: true"),
        &pod("  priority: \"010\""),
        budget,
    ] {
        assert_eq!(fixed(manifest), (manifest.to_owned(), 1));
        assert_eq!(check_manifest(manifest, &[]).findings()[0]["fixes"][0]["certain"], false, "{manifest}");
    }
}

#[test]
fn a_typo_in_a_crd_is_not_copied_into_its_objects() {
    let manifest = |defined: &str, written: &str| {
        format!(
            "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: queues.example.com}}
spec:
  group: example.com
  scope: Namespaced
  names: {{kind: Queue, plural: queues}}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {{type: object, properties: {{{defined}: {{type: integer}}}}}}}}}}}}
---
{{apiVersion: example.com/v1, kind: Queue, metadata: {{name: a}}, spec: {{{written}: 1}}}}
"
        )
    };
    assert_eq!(fixed(&manifest("replicas", "replcias")), (manifest("replicas", "replicas"), 0));
    assert_eq!(fixed(&manifest("replcias", "replicas")), (manifest("replcias", "replicas"), 1));
}

#[test]
fn one_bad_edit_does_not_stop_the_others() {
    let twice = pod("      workingDir: /a\n      workingDri: /b\n      stdin: 'true'");
    let project = Project::new(&[("a.yaml", &twice)]);
    let output = project.run(&["--fix", "a.yaml"]);
    assert_eq!((project.read("a.yaml"), output.status), (twice.replace("'true'", "true"), 1));
    assert!(output.stderr.contains("not fixed: a.yaml:10") && output.stderr.contains("fixed: a.yaml:11"), "{output:?}");
    assert!(output.stdout.contains("workingDri") && !output.stdout.contains("stdin"), "{output:?}");
}

#[test]
fn templates_and_values_get_their_quotes() {
    let project = chart(
        "port: \"80\"\ntag: 1.10\n",
        &format!("{TEMPLATE}  a: {{{{ .Values.port }}}}\n  b: {{{{.Values.tag}}}}\n"),
    );
    assert_eq!(project.run(&["--fix"]).status, 0);
    let rendered = project.run(&["render"]).stdout;
    assert!(rendered.contains("a: \"80\"") && rendered.contains("b: \"1.10\""), "{rendered}");
}

#[test]
fn templates_and_values_lose_their_quotes() {
    let template = pod(
        "      tty: {{ .Values.tty }}\n      stdin: {{ true | quote }}\n  securityContext: {{- toYaml .Values.context | nindent 4 }}",
    );
    let project = chart("tty: true\ncontext:\n  runAsUser: '1000'\n", &template);
    let output = project.run(&["--fix"]);
    assert_eq!(project.read("values.yaml"), "tty: true\ncontext:\n  runAsUser: 1000\n", "{output:?}");
    assert_eq!(project.read("templates/a.yaml"), template.replace(" | quote", ""), "{output:?}");
}

#[test]
fn an_edit_that_harms_a_target_outside_the_run_is_not_kept() {
    let base = pod("      workingDri: /a");
    let patch = r#"[{"op": "remove", "path": "/spec/containers/0/workingDri"}]"#;
    let project = Project::new(&[
        ("base/kustomization.yaml", "resources: [pod.yaml]"),
        ("base/pod.yaml", &base),
        ("dev/kustomization.yaml", "resources: [../base]"),
        (
            "prod/kustomization.yaml",
            &format!("resources: [../base]\npatches: [{{target: {{kind: Pod}}, patch: '{patch}'}}]"),
        ),
    ]);
    let output = project.run(&["--fix", "dev"]);
    assert!(output.stderr.contains("it would bring a finding at prod/"), "{output:?}");
    assert_eq!(project.read("base/pod.yaml"), base);
    project.write("prod/kustomization.yaml", "resources: [../base]");
    assert_eq!(project.run(&["--fix", "dev"]).status, 0);
    assert_eq!(project.read("base/pod.yaml"), base.replace("Dri", "Dir"));
}

#[test]
fn a_change_is_fixed_too() {
    let project =
        Project::new(&[("app/kustomization.yaml", "resources: [a.yaml]"), ("app/a.yaml", &config_map("  a: b"))]);
    project.commit();
    project.write("app/a.yaml", config_map("  a: 1"));
    assert_eq!(project.run(&["--fix", "--changed-since=HEAD"]).status, 0);
    assert_eq!(project.read("app/a.yaml"), config_map("  a: \"1\""));
}

#[test]
fn the_patch_is_what_fix_writes_and_keeps_every_other_byte() {
    let stored = |text: &str| format!("\u{feff}# é\n{}", config_map(text).trim_end()).replace('\n', "\r\n");
    let (wrong, right) = (stored("  a: 1   # one\n  b: yes"), stored("  a: \"1\"   # one\n  b: \"yes\""));
    let project = Project::new(&[("a.yaml", &wrong)]);
    let output = project.run(&["--diff", "a.yaml"]);
    assert_eq!((output.status, project.read("a.yaml")), (1, wrong.clone()));
    std::fs::write(project.outside().join("patch"), output.stdout).unwrap();
    project.git(&["apply", "--unidiff-zero", "../patch"]);
    assert_eq!(project.read("a.yaml"), right);
    assert_eq!(fixed(&wrong), (right, 0));
}

#[test]
fn no_output_shows_the_secret_that_is_quoted() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  pin: 73519246\n";
    let project = Project::new(&[("a.yaml", secret)]);
    for flag in ["--diff", "--format=json", "--format=sarif", "--fix"] {
        let output = project.run(&[flag, "a.yaml"]);
        assert!(!format!("{output:?}").contains("73519246"), "{output:?}");
    }
    assert_eq!(project.read("a.yaml"), secret.replace("73519246", "\"73519246\""));
}

#[test]
fn a_file_that_sops_has_signed_is_left_alone() {
    let signed = config_map("  a: 1\nsops:\n  mac: ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]");
    assert_eq!(fixed(&signed).0, signed);
}

#[cfg(unix)]
#[test]
fn modes_and_links_stay_and_nothing_outside_is_written() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    let wrong = config_map("  a: 1");
    let project = Project::new(&[("real/a.yaml", &wrong), ("z.yaml", &wrong.replace("settings", "other"))]);
    let (root, outside) = (project.root(), project.outside().join("outside.yaml"));
    fs::write(&outside, &wrong).unwrap();
    assert_eq!(project.run(&["--fix", "../outside.yaml"]).status, 1);
    assert_eq!(fs::read_to_string(&outside).unwrap(), wrong);

    symlink("real/a.yaml", root.join("link.yaml")).unwrap();
    fs::set_permissions(root.join("real/a.yaml"), Permissions::from_mode(0o750)).unwrap();
    fs::set_permissions(root.join("z.yaml"), Permissions::from_mode(0o444)).unwrap();
    let output = project.run(&["--fix", "link.yaml", "z.yaml"]);
    assert!(output.status == 2 && output.stderr.contains("read-only; no file was changed"), "{output:?}");
    assert_eq!(project.read("real/a.yaml"), wrong);

    assert_eq!(project.run(&["--fix", "link.yaml"]).status, 0);
    assert_eq!(project.read("real/a.yaml"), config_map("  a: \"1\""));
    assert!(root.join("link.yaml").is_symlink());
    assert_eq!(fs::metadata(root.join("real/a.yaml")).unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(fs::read_dir(root.join("real")).unwrap().count(), 1);
}

#[test]
fn json_and_sarif_have_the_same_edit() {
    let manifest = pod("      env: [{value: é, nmae: A}]");
    let project = Project::new(&[("a.yaml", &manifest)]);
    let start = manifest.find("nmae").unwrap();
    let edit = json!({"bytes": {"start": start, "end": start + 4}, "column": 24, "endColumn": 28, "text": "name"});
    let line = "      env: [{value: é, name: A}]";
    let expected = json!([{"title": "Write `name`", "certain": true, "edits": [edit], "fixedLine": line}]);
    assert_eq!(project.check(&["a.yaml"]).findings()[0]["fixes"], expected);

    let sarif = project.run(&["--format=sarif", "a.yaml"]).stdout;
    serde_json::from_str::<serde_sarif::sarif::Sarif>(&sarif).unwrap();
    let sarif: Value = serde_json::from_str(&sarif).unwrap();
    let region = json!({"startLine": 9, "startColumn": 24, "endLine": 9, "endColumn": 28});
    assert_eq!(
        sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"],
        json!([{"deletedRegion": region, "insertedContent": {"text": "name"}}])
    );
}
