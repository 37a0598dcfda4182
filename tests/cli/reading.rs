//! Manifests as people save them, and input past the limits.

use crate::support::{Project, check_manifest};

const TWO_FAULTS: &str = "apiVersion: v1
kind: ConfigMap
metadata:
  name: Settings
data:
  text: |
    café
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ports:
  - port: 0
";

#[test]
fn a_manifest_gives_the_same_findings_and_lines_however_it_was_saved() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{TWO_FAULTS}").encode_utf16().flat_map(bytes).collect();
    let saved: [Vec<u8>; 8] = [
        TWO_FAULTS.replace('\n', "\r\n").into(),
        format!("\u{feff}{TWO_FAULTS}").into(),
        TWO_FAULTS.replace("---\n", "---\n\u{feff}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        TWO_FAULTS.chars().map(|latin| latin as u8).collect(),
        TWO_FAULTS.replace('\n', "  \n").trim_end().into(),
        format!("{TWO_FAULTS}---\n---\n# nothing\n---\n").into(),
    ];
    let outcome = |bytes: &[u8]| {
        let project = Project::new(&[]);
        project.write("manifest.yaml", bytes);
        let report = project.check(&[]);
        (report.faults(), report.places())
    };
    let clean = outcome(TWO_FAULTS.as_bytes());
    assert_eq!(clean.1, ["manifest.yaml:4", "manifest.yaml:15"]);
    for bytes in saved {
        assert_eq!(outcome(&bytes), clean, "{:?}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn carriage_returns_alone_end_lines_but_not_documents() {
    let report = check_manifest(&TWO_FAULTS.replace('\n', "\r"), &[]);
    assert_eq!(report.faults(), ["error api/name metadata.name", "warning yaml/dropped-text"]);
    assert_eq!(report.places(), ["manifest.yaml:4", "manifest.yaml:8"]);
}

#[test]
fn one_unreadable_document_does_not_hide_the_others() {
    let report = check_manifest(&format!("a: [\n---\n{TWO_FAULTS}"), &[]);
    assert_eq!(report.places(), ["manifest.yaml:1", "manifest.yaml:6", "manifest.yaml:17"]);
}

#[test]
fn a_binary_file_is_named_as_one() {
    let report = check_manifest("PK\0\0\x01", &[]);
    assert_eq!(report.faults(), ["error yaml/syntax"]);
    assert!(report.findings()[0]["message"].to_string().contains("binary"));
}

#[test]
fn a_later_variable_is_filled_in() {
    let manifest =
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: web-$(BUILD)\nspec:\n  ports:\n  - port: ${PORT}\n";
    assert_eq!(check_manifest(manifest, &["--var", "BUILD=7", "--var", "PORT=80"]).faults(), [""; 0]);
    assert_eq!(
        check_manifest(manifest, &["--var", "BUILD=A", "--var", "PORT=x"]).places(),
        ["manifest.yaml:4", "manifest.yaml:7"]
    );
}

/// Each runs with far less memory than its input would take if it were read whole.
#[cfg(target_os = "linux")]
#[test]
fn input_past_a_limit_is_refused_within_bounded_memory() {
    let project = Project::new(&[]);
    let levels = (1..40).map(|level| format!("l{level}: &l{level} [*l{0}, *l{0}, *l{0}]\n", level - 1));
    project.write("aliases.yaml", format!("l0: &l0 x\n{}", levels.collect::<String>()));
    project.write("long-aliases.yaml", format!("a: &a {}\nb: [{}]\n", "x".repeat(1 << 20), "*a, ".repeat(5000)));
    project.write("flow.yaml", format!("a: {}", "[".repeat(1 << 20)));
    project.write("block.yaml", "- ".repeat(1 << 20));
    project.write("deep.json", format!("{{\"a\": {}{}}}", "[".repeat(1 << 20), "]".repeat(1 << 20)));
    std::fs::File::create(project.root().join("huge.yaml")).unwrap().set_len(8 << 30).unwrap();

    for (file, cause) in [
        ("aliases.yaml", "aliases expand"),
        ("long-aliases.yaml", "limit of 64 MiB"),
        ("flow.yaml", "limit of 500 levels"),
        ("block.yaml", "limit of 500 levels"),
        ("deep.json", "limit of 500 levels"),
        ("huge.yaml", "limit of 1 GiB"),
    ] {
        let script = "ulimit -v 1000000; exec timeout 120 \"$@\"";
        let mut command = std::process::Command::new("sh");
        command.current_dir(project.root()).args([
            "-c",
            script,
            "sh",
            env!("CARGO_BIN_EXE_kubevet"),
            "--jobs=2",
            "--no-cache",
            file,
        ]);
        let output = crate::support::Output::from(command.output().unwrap());
        assert!(output.status == 1 && output.stdout.contains(cause), "{file}: {output:?}");
    }
}

#[test]
fn the_deepest_document_that_is_read_can_be_checked() {
    let nested = format!("{}\"$(A)\"{}", "{a: ".repeat(497), "}".repeat(497));
    let report = check_manifest(
        &format!("apiVersion: example.com/v1\nkind: Deep\nmetadata: {{name: a}}\nspec: {nested}\n"),
        &[],
    );
    assert_eq!((report.status, report.findings().len()), (1, 1));
    assert_eq!(report.findings()[0]["rule"], "placeholder/unreplaced");
}

#[test]
fn only_a_manifest_may_not_start_with_a_directive_or_with_content_after_the_separator() {
    let manifest = "apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
";
    for start in ["%YAML 1.1\n---\n", "# note\n%TAG !e! tag:example.com,2000:\n---\n", "--- !!map\n"] {
        let project = Project::new(&[
            ("base/kustomization.yaml", &format!("{start}resources: [settings.yaml]\n")),
            ("base/settings.yaml", manifest),
            ("chart/Chart.yaml", &format!("{start}apiVersion: v2\nname: chart\nversion: 1.0.0\n")),
            ("chart/templates/settings.yaml", manifest),
        ]);
        assert_eq!(project.check(&[]).targets(), ["base passed", "chart passed"], "{start}");
        assert_eq!(check_manifest(&format!("{start}{manifest}"), &[]).faults(), ["error yaml/syntax"], "{start}");
    }
}

#[test]
fn a_large_stream_has_the_lines_references_and_secrets_of_a_small_one() {
    let secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {password: Hunter2-Hunter2!}\n";
    let sound = |number| format!("---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: n{number}}}\n# {:>999}\n", 0);
    let copy = "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: n0, labels: {a: Hunter2-Hunter2!}}\n";
    let stream = format!("{secret}{}{copy}", (0..5000).map(sound).collect::<String>());
    for text in [stream.clone(), format!("\u{feff}{}", stream.replace('\n', "\r\n"))] {
        let project = Project::new(&[("a.yaml", &text)]);
        let report = project.check(&["a.yaml"]);
        assert_eq!(report.places(), ["a.yaml:25009"; 2]);
        assert_eq!(report.findings()[0]["related"][0]["line"], 9);
        let piped = project.kubevet().arg("-").write_stdin(text).output().unwrap();
        let shown = String::from_utf8(piped.stdout).unwrap();
        assert!(shown.contains("-:25009") && !shown.contains("Hunter2"), "{shown}");
    }
}
