//! A repository cannot make a run read outside it, start a program, use the network or show a secret.
#![cfg(unix)]

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use crate::rendering::{CHART, account, chart, gaps, rendered_names};
use crate::servers::Server;
use crate::support::{Output, Project};

const MARKER: &str = "hunter2-S3cr3t";

fn write_script(file: &Path, script: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Puts a script first on the `PATH` of [`run_with`].
pub fn install(project: &Project, name: &str, script: &str) {
    write_script(&project.outside().join("bin").join(name), script);
}

/// The scripts that were installed, and a temporary folder of the project's own.
fn environment(project: &Project) -> [(&'static str, String); 2] {
    let outside = project.outside().display();
    fs::create_dir_all(project.outside().join("tmp")).unwrap();
    [("PATH", format!("{outside}/bin:{}", env::var("PATH").unwrap())), ("TMPDIR", format!("{outside}/tmp"))]
}

pub fn run_with(project: &Project, arguments: &[&str]) -> Output {
    project.kubevet().envs(environment(project)).args(arguments).output().unwrap().into()
}

fn assert_unseen(project: &Project, arguments: &[&str], case: &str) {
    let output = project.run(arguments);
    // Its start, as text, in base64 and as Go prints bytes.
    for form in ["hunter2", "aHVudGVyM", "104 117 110"] {
        assert!(!output.stdout.contains(form) && !output.stderr.contains(form), "{case}\n{output:?}");
    }
}

/// The project lies beside a folder `private`, which is a kustomization and a chart.
fn beside_private(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    for file in ["a.yaml", "templates/a.yaml"] {
        project.write(&format!("../private/{file}"), account(MARKER));
    }
    project.write("../private/kustomization.yaml", "resources: [a.yaml]");
    project.write("../private/Chart.yaml", CHART);
    project
}

fn assert_refused(project: &Project, path: &str, case: &str) {
    assert_eq!(project.check(&[path]).faults(), ["error render/outside-repository"], "{case}");
    assert_unseen(project, &["render", "--show-secrets", path], case);
}

#[test]
fn no_field_of_a_kustomization_leads_out() {
    let plugin = "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, files: [../private/a.yaml]}";
    let cases = [
        "resources: [../private]",
        "Resources: [../private/a.yaml]",
        "resources: [ABSOLUTE/private/a.yaml]",
        "resources: ['file://ABSOLUTE/private']",
        "components: [../private]",
        "patches: [{path: ../private/a.yaml}]",
        "patchesStrategicMerge: ['a: b/../../private/a.yaml']",
        "configMapGenerator: [{name: a, files: [key=../private/a.yaml]}]",
        "secretGenerator: [{name: a, envs: [../private/a.yaml]}]",
        "replacements: [{path: ../private/a.yaml}]",
        "openapi: {path: ../private/a.yaml}",
        "generators: [plugins/a.yaml]",
        "generators: [plugins]",
        "generators: ['PLUGIN']",
        "helmGlobals: {chartHome: ..}\nhelmCharts: [{name: private}]",
    ];
    for case in cases {
        let project =
            beside_private(&[("plugins/a.yaml", plugin), ("plugins/kustomization.yaml", "resources: [a.yaml]")]);
        let absolute = fs::canonicalize(project.outside()).unwrap();
        project.write(
            "kustomization.yaml",
            case.replace("ABSOLUTE", absolute.to_str().unwrap()).replace("PLUGIN", plugin),
        );
        assert_refused(&project, "kustomization.yaml", case);
    }
}

#[test]
fn no_link_leads_out() {
    let cases = [
        (("README", ""), "a.yaml", "../private/a.yaml", "."),
        (("README", ""), "a.yaml", "../private/a.yaml", "a.yaml"),
        (("README", ""), "kustomization.yaml", "../private/kustomization.yaml", "."),
        (("kustomization.yaml", "resources: [base]"), "base", "../private", "."),
        (("Chart.yaml", CHART), "templates", "../private/templates", "."),
        (("Chart.yaml", CHART), "values.yaml", "../private/a.yaml", "."),
    ];
    for (file, link, target, path) in cases {
        let project = beside_private(&[file]);
        symlink(target, project.root().join(link)).unwrap();
        assert_refused(&project, path, link);
    }
}

#[test]
fn a_chart_reads_only_its_repository() {
    let project =
        beside_private(&[("Chart.yaml", &chart("a", "1.0.0", "{name: web, repository: 'file://../private'}"))]);
    assert_refused(&project, ".", "a file:// dependency");

    // What helm is told to pass over does no harm, and git's folder is not among a chart's files.
    let template = account("n{{ len (.Files.Glob \".git/**\") }}");
    let project = beside_private(&[("Chart.yaml", CHART), ("templates/a.yaml", &template), (".helmignore", "venv/")]);
    project.write("venv/README", "");
    symlink("../../private", project.root().join("venv/lib")).unwrap();
    assert_eq!(rendered_names(&project, &[]), ["n0"]);

    // A comma would make two values files of one.
    let project = Project::new(&[("Chart.yaml", CHART), ("templates/a.yaml", &account("{{ .Values.a }}"))]);
    project.write("ci/a,\"b.yaml", "a: comma");
    assert_eq!(rendered_names(&project, &["ci/a,\"b.yaml"]), ["comma"]);
}

#[test]
fn nothing_uses_the_network_unasked() {
    let served = tempfile::tempdir().unwrap();
    let server = Server::start(served.path().into());
    let cases = [
        ("kustomization.yaml", "resources: ['URL/a.yaml']"),
        ("kustomization.yaml", "resources: ['URL/o/r//a?ref=v1.0.0']"),
        ("kustomization.yaml", "patches: [{path: 'URL/a.yaml'}]"),
        ("kustomization.yaml", "patchesStrategicMerge: ['URL/a: b']"),
        ("kustomization.yaml", "configMapGenerator: [{name: a, files: ['a=URL/a']}]"),
        (
            "kustomization.yaml",
            "transformers: [\"{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: 'URL/a'}\"]",
        ),
        ("kustomization.yaml", "helmCharts: [{name: a, repo: 'URL'}]"),
        ("values.schema.json", r#"{"$ref": "URL/a.json"}"#),
        ("values.schema.json", r#"{"$schema": "URL/a.json"}"#),
        ("requirements.yaml", "dependencies: [{name: a, version: 1.0.0, repository: 'URL'}]"),
    ];
    for (file, content) in cases {
        let project = Project::new(&[(file, &content.replace("URL", &server.url))]);
        if file != "kustomization.yaml" {
            project.write("Chart.yaml", CHART);
        }
        let report = project.check(&[]);
        assert!(report.status == 0 && gaps(&report).contains("--allow-network"), "{content}\n{report:?}");
        assert_eq!(server.requests(), 0, "{content}");
    }
}

#[test]
fn nothing_starts_a_program_of_the_repository() {
    let function = "{apiVersion: example.com/v1, kind: Run, metadata: {name: a, annotations: \
        {config.kubernetes.io/function: 'exec: {path: ./helm}'}}}";
    let cases = [
        "generators: [function.yaml]",
        "helmCharts: [{name: web, releaseName: --post-renderer=./helm}]",
        "helmGlobals: {configHome: .}\nhelmCharts: [{name: web}]",
        "helmChartInflationGenerator: [{chartName: web, helmBin: ./helm}]",
    ];
    let project = Project::new(&[("function.yaml", function), ("charts/web/Chart.yaml", CHART)]);
    let mark = project.outside().join("started");
    write_script(&project.root().join("helm"), &format!("touch {mark:?}"));
    for case in cases {
        project.write("kustomization.yaml", case);
        assert_eq!(project.check(&["kustomization.yaml"]).targets(), [". unchecked"], "{case}");
    }
    let path = format!(".::{}", env::var("PATH").unwrap());
    project.kubevet().env("PATH", path).arg("charts/web").assert().success();
    assert!(!mark.exists());
}

#[test]
fn a_name_never_becomes_a_flag() {
    let project = Project::new(&[
        ("--help/kustomization.yaml", "resources: [--version]"),
        ("--help/--version", &account("a")),
        ("--debug/Chart.yaml", CHART),
        ("--debug/templates/a.yaml", &account("b")),
    ]);
    assert_eq!(rendered_names(&project, &[]), ["a", "b"]);
    assert!(project.run(&["--release-name=--help"]).stdout.contains("invalid release name"));
}

#[test]
fn no_complaint_of_a_renderer_shows_a_secret() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  a: MARKER\n";
    let patch = |patch: &str| format!("resources: [s.yaml]\npatches: [{{patch: {patch:?}}}]");
    let replacement =
        "resources: [s.yaml]\nreplacements:\n- targets: [{select: {kind: Secret}, fieldPaths: [a]}]\n  source:";
    let kustomize = [
        ("resources: [s.yaml]".into(), secret.replace("name: s", "nam: s")),
        ("resources: [s.yaml]".into(), secret.replace("MARKER", "*MARKER")),
        ("resources: [s.yaml]".into(), secret.replace("MARKER", "!!int MARKER")),
        ("resources: [s.yaml]".into(), format!("{secret}  a: MARKER\n")),
        (patch(&format!("{secret} x: [")), account("a")),
        (patch("[{op: add, path: /stringData/b, value: MARKER}]"), account("a")),
        (format!("patchesStrategicMerge: [{:?}]", format!("{secret} x: [")), account("a")),
        ("secretGenerator: [{name: s, literals: [a=MARKER, MARKER]}]".into(), String::new()),
        ("secretGenerator: [{name: s, literals: [a=MARKER}]".into(), String::new()),
        ("secretGenerator: [{name: s, literals: [a=MARKER], files: [gone]}]".into(), String::new()),
        ("secretGenerator: [{name: s, envs: [s.yaml]}]".into(), "A=MARKER\u{1}".into()),
        (format!("{replacement} {{kind: Secret, fieldPath: stringData.a.b}}"), secret.into()),
        (
            format!("{replacement} {{kind: Secret, fieldPath: stringData.a, options: {{delimiter: x, index: 9}}}}"),
            secret.into(),
        ),
    ];
    let helm = [
        ("a: MARKER", "{{ fail (printf \"%s %q %s\" .Values.a .Values (b64enc .Values.a)) }}"),
        ("a: MARKER", "{{ fail (b64enc .Values.a) }}"),
        ("a: MARKER", "{{ range .Values.a }}{{ end }}"),
        ("a: 'MARKER {{ x'", "{{ tpl .Values.a . }}"),
        ("a: '*MARKER'", "a: {{ .Values.a }}"),
        ("a: *MARKER", ""),
        ("b: MARKER", ""),
    ];
    let kustomize = kustomize.iter().map(|(own, file)| vec![("kustomization.yaml", &own[..]), ("s.yaml", file)]);
    let helm = helm.map(|(values, template)| {
        let schema = r#"{"properties": {"b": {"pattern": "^x$"}}}"#;
        vec![
            ("Chart.yaml", CHART),
            ("values.yaml", values),
            ("templates/a.yaml", template),
            ("values.schema.json", schema),
        ]
    });
    for files in kustomize.chain(helm) {
        let project = Project::new(&[]);
        for (path, content) in &files {
            // U+0001 stands for a byte that is not UTF-8.
            let bytes = content.replace("MARKER", MARKER).into_bytes().into_iter();
            project.write(path, bytes.map(|byte| if byte == 1 { 0xe9 } else { byte }).collect::<Vec<_>>());
        }
        assert_eq!(project.check(&["--set=c=1"]).targets()[0], ". failed", "{files:?}");
        assert_unseen(&project, &["check", "--set=c=1"], &format!("{files:?}"));
        assert_unseen(&project, &["check"], &format!("{files:?}"));
    }
}

#[test]
fn a_renderer_that_misbehaves_never_passes() {
    let cases = [
        ("kill -9 $$", "helm was killed"),
        ("exit 1", "ended with status 1"),
        ("printf 'panic: oh\\n\\ngoroutine 1' >&2; exit 2", "ended with status 2: panic: oh"),
        ("printf '\\001\\377 {['", "yaml/"),
        ("echo some words", "error["),
        ("echo 'fatal error: runtime: out of memory' >&2; exit 2", "helm ran out of memory"),
        ("cat /dev/zero", "printed more than the limit"),
    ];
    for (script, expected) in cases {
        let project = Project::new(&[("Chart.yaml", CHART)]);
        install(&project, "helm", script);
        let output = run_with(&project, &[]);
        assert!(output.status == 1 && output.stdout.contains(expected), "{script}\n{output:?}");
    }
}

#[test]
fn kubectl_builds_where_there_is_no_kustomize() {
    let project = Project::new(&[("kustomization.yaml", "resources: [a.yaml]"), ("a.yaml", &account("web"))]);
    let path = env::var("PATH").unwrap();
    install(&project, "kubectl", &format!("[ $1 = kustomize ] && shift && PATH={path:?} exec kustomize build \"$@\""));
    project.kubevet().env("PATH", project.outside().join("bin")).assert().success();
}

#[test]
fn a_temporary_folder_that_cannot_be_written_ends_the_run() {
    let project = Project::new(&[("Chart.yaml", CHART)]);
    let output: Output = project.kubevet().env("TMPDIR", project.root().join("Chart.yaml")).output().unwrap().into();
    assert!(output.status == 2 && output.stderr.contains("cannot write temporary files"), "{output:?}");
}

/// A helm that hangs, with a child that holds a pipe open for as long as it lives.
fn hanging_chart() -> (Project, PathBuf) {
    let project = Project::new(&[("Chart.yaml", CHART)]);
    let pipe = project.outside().join("pipe");
    assert_cmd::Command::new("mkfifo").arg(&pipe).assert().success();
    install(&project, "helm", &format!("sleep 600 > {pipe:?} &\nwait"));
    (project, pipe)
}

#[test]
fn nothing_is_left_after_a_timeout_or_a_signal() {
    for (timeout, signal, status) in [("3", None, 1), ("600", Some("-INT"), 130), ("600", Some("-TERM"), 130)] {
        let (project, pipe) = hanging_chart();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_kubevet"));
        command.current_dir(project.root()).envs(environment(&project)).args(["--no-cache", "--timeout", timeout]);
        let kubevet = command.stdout(std::process::Stdio::piped()).spawn().unwrap();

        let (sender, events) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let mut pipe = fs::File::open(pipe).unwrap();
            sender.send("started").unwrap();
            std::io::copy(&mut pipe, &mut std::io::sink()).unwrap();
            sender.send("ended").unwrap();
        });
        let next_event = || events.recv_timeout(Duration::from_secs(120));
        assert_eq!(next_event(), Ok("started"));
        if let Some(signal) = signal {
            assert_cmd::Command::new("sh").args(["-c", &format!("kill {signal} {}", kubevet.id())]).assert().success();
        }
        assert_eq!(next_event(), Ok("ended"));

        let output: Output = kubevet.wait_with_output().unwrap().into();
        assert_eq!(output.status, status);
        assert_eq!(output.stdout.contains("did not finish within 3 s"), signal.is_none());
        assert_eq!(fs::read_dir(project.outside().join("tmp")).unwrap().count(), 0);
    }
}

/// Opening a file for reading shows only in a trace of the system calls, so this goes by what the file decides.
#[test]
fn a_file_outside_does_not_decide_which_targets_are_read() {
    let dependency = chart("web", "1.0.0", "{name: private, version: 1.0.0, repository: 'file://../../private'}");
    for is_link in [true, false] {
        let custom = "apiVersion: example.com/v1\nkind: Pool\nmetadata: {name: a}\n";
        let project =
            beside_private(&[("a/Chart.yaml", if is_link { CHART } else { &dependency }), ("z/pool.yaml", custom)]);
        project.write("../private/note.txt", "CustomResourceDefinition example.com Pool");
        project.write("../private/ignored", "pool.yaml");
        symlink(project.outside().join("private/ignored"), project.root().join(".gitignore")).unwrap();
        if is_link {
            symlink(project.outside().join("private"), project.root().join("a/files")).unwrap();
        }
        let arguments = ["--shard", "2/2"];
        let output = Output::from(project.kubevet().env("KUBEVET_LOG", "debug").args(arguments).output().unwrap());
        assert!(output.stderr.contains("z/pool.yaml: found") && !output.stderr.contains("a: read for"), "{output:?}");
        project.write("a/note.txt", "CustomResourceDefinition example.com Pool");
        let output = Output::from(project.kubevet().env("KUBEVET_LOG", "debug").args(arguments).output().unwrap());
        assert!(output.stderr.contains("a: read for"), "{output:?}");
    }
}
