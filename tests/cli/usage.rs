//! Commands, flags, exit statuses, and output that cannot be written.

use crate::support::{Output, Project};

const CLEAN: &str = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n";

fn project() -> Project {
    Project::new(&[
        ("clean.yaml", CLEAN),
        ("warning.yaml", &format!("{CLEAN}kind: Namespace\n").replace("shop", "warned")),
        ("error.yaml", &CLEAN.replace("shop", "Shop")),
        ("unchecked.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: blue\n"),
    ])
}

#[test]
fn fail_on_sets_the_exit_status() {
    let project = project();
    for (file, status, expected) in [
        ("clean.yaml", "passed", [0, 0, 0]),
        ("unchecked.yaml", "partial", [0, 0, 1]),
        ("warning.yaml", "passed", [0, 1, 1]),
        ("error.yaml", "failed", [1, 1, 1]),
    ] {
        assert_eq!(["error", "warning", "unchecked"].map(|on| project.run(&["--fail-on", on, file]).status), expected);
        assert_eq!(project.check(&[file]).targets(), [format!("{file} {status}")]);
    }
}

#[test]
fn standard_input_is_a_target() {
    let project = project();
    let output: Output = project.kubevet().arg("-").write_stdin(project.read("error.yaml")).output().unwrap().into();
    assert!(output.status == 1 && output.stdout.contains("--> -:4:9"), "{output:?}");
}

#[test]
fn a_run_that_cannot_be_made_names_the_cause() {
    let project = project();
    std::fs::create_dir(project.root().join("empty")).unwrap();
    for (arguments, cause) in [
        ("absent", "absent"),
        ("empty", "nothing to check"),
        ("--formt json", "--format"),
        ("--kubernetes-version 1.9", "built-in Kubernetes versions"),
        ("--kubernetes-version master", "built-in Kubernetes versions"),
        ("--shard 0/2", "I/N"),
        ("--shard 3/2", "I/N"),
        ("--jobs 0", "--jobs"),
        ("--timeout 0", "seconds"),
        ("--timeout inf", "seconds"),
        ("--var NAME", "NAME=VALUE"),
        ("--values absent.yaml", "absent.yaml"),
        ("--crds absent", "absent"),
        ("--config absent.yaml", "absent.yaml"),
        ("--root clean.yaml", "not a folder"),
        ("--junit absent/out.xml", "its folder does not exist"),
        ("--junit empty", "it is a folder"),
        ("--junit -", "--format"),
        ("--write-baseline out.json --shard 1/2", "cannot be used with"),
        ("explain placeholder/unreplacd", "did you mean `placeholder/unreplaced`?"),
        ("explain unknown-field", "did you mean `schema/unknown-field`?"),
    ] {
        let output = project.run(&arguments.split(' ').collect::<Vec<_>>());
        assert!(output.status == 2 && output.stdout.is_empty() && output.stderr.contains(cause), "{output:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_never_a_pass() {
    use std::process::{Command, Stdio};

    let project = project();
    let output = project.run(&["clean.yaml", "--json", "/dev/full", "--junit", "out.xml"]);
    assert!(output.status == 2 && output.stderr.contains("/dev/full: No space left"), "{output:?}");
    assert!(project.read("out.xml").contains("Namespace shop"), "the other reports are still written");

    for arguments in [&["clean.yaml"][..], &["render"], &["list"], &["explain"], &["completions", "bash"]] {
        let full = Stdio::from(std::fs::File::create("/dev/full").unwrap());
        let closed = Stdio::from(std::io::pipe().unwrap().1);
        for stdout in [full, closed] {
            let mut command = Command::new(env!("CARGO_BIN_EXE_kubevet"));
            let output =
                Output::from(command.current_dir(project.root()).args(arguments).stdout(stdout).output().unwrap());
            assert!(output.status == 2 && output.stderr.contains("cannot write to standard output"), "{output:?}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_report_replaces_a_planted_link() {
    let project = project();
    project.write("../precious", "kept");
    std::os::unix::fs::symlink("../precious", project.root().join("out.xml")).unwrap();
    assert_eq!(project.run(&["clean.yaml", "--junit", "out.xml"]).status, 0);
    assert!(project.read("../precious") == "kept" && project.read("out.xml").starts_with("<?xml"));
}

#[test]
fn render_masks_secrets_unless_asked() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n";
    let applied = "  annotations:\n    kubectl.kubernetes.io/last-applied-configuration: '{\"a\":\"hunter2\"}'\n";
    for manifest in [
        format!("{secret}stringData:\n  password: hunter2\n"),
        format!("{secret}stringData:\n  # was hunter2\n  a: |\n    hunter2\n  a: b\n"),
        format!("{secret}stringDate:\n  password: hunter2\n"),
        format!("{secret}  stringData:\n    password: hunter2\n"),
        format!("{secret}stringData: {{password: hunter2\n"),
        format!("{secret}{applied}"),
        format!("kind: ConfigMap\ndata:\n  url: db://hunter2@db\n---\n{secret}data:\n  a: aHVudGVyMg==\n"),
        r#"{"kind": "List", "items": [{"kind": "Secret", "stringData": {"password": "hunter2"}}]}"#.into(),
    ] {
        let project = Project::new(&[("a.yaml", &format!("{CLEAN}---\n{manifest}"))]);
        let masked = project.run(&["render", "a.yaml"]);
        assert!(masked.stdout.contains(CLEAN) && !masked.stdout.contains("hunter2"), "{masked:?}");
        assert!(masked.stderr.contains("--show-secrets"));
        assert!(project.run(&["render", "a.yaml", "--show-secrets"]).stdout.contains("hunter2"));
    }
}

#[test]
fn render_prints_the_other_targets_when_one_fails() {
    let project = Project::new(&[
        ("broken/kustomization.yaml", "resources: [absent.yaml]\n"),
        ("sound/kustomization.yaml", "resources: [a.yaml]\nlabels: [{pairs: {team: web}}]\n"),
        ("sound/a.yaml", CLEAN),
    ]);
    let output = project.run(&["render"]);
    assert!(output.status == 1 && output.stderr.contains("absent.yaml"), "{output:?}");
    assert!(output.stdout.contains("# Target: sound\n") && output.stdout.contains("team: web"));
}

#[test]
fn timings_go_to_standard_error() {
    let project = project();
    let output = project.run(&["clean.yaml", "--timings"]);
    assert!(output.stderr.contains("ms  total\n") && output.stderr.contains("ms  clean.yaml\n"), "{output:?}");
    assert_eq!(output.stdout, project.run(&["clean.yaml"]).stdout);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(project().run(&["completions", shell]).stdout.contains("kubernetes-version"));
    }
}

#[test]
fn init_writes_working_files_and_overwrites_none() {
    let project = Project::new(&[("clean.yaml", CLEAN)]);
    assert_eq!(project.run(&["init", "--action", "example/vet"]).status, 0);
    let workflow = project.read(".github/workflows/kubevet.yaml");
    assert!(workflow.contains(concat!("uses: example/vet@v", env!("CARGO_PKG_VERSION"))), "{workflow}");
    assert_eq!(project.check(&["--fail-on", "unchecked"]).targets(), ["clean.yaml passed"]);

    project.write("kubevet.yaml", "# mine\n");
    assert!(project.run(&["init"]).stdout.contains("kept kubevet.yaml"));
    assert_eq!([project.read("kubevet.yaml"), project.read(".github/workflows/kubevet.yaml")], ["# mine\n", &workflow]);
}

#[test]
fn init_sets_up_the_gate_for_what_it_finds() {
    let project = Project::new(&[
        ("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("talos/env.yaml", "kubernetesVersion: v1.32.4\n"),
    ]);
    let said = project.run(&["init"]).stdout;
    assert!(
        said.contains("Kubernetes 1.32, taken from talos/env.yaml; --explore is on") && said.contains("next:"),
        "{said}"
    );
    let settings = project.read("kubevet.yaml");
    assert!(
        ["\nkubernetesVersion: \"1.32\"", "\nexplore: true", "\nonlyNew: true"].iter().all(|it| settings.contains(it))
    );
    let workflow = project.read(".github/workflows/kubevet.yaml");
    assert!(
        ["fetch-depth: 0", "changed-only: true", "comment: true", "merge_group:"]
            .iter()
            .all(|it| workflow.contains(it))
    );
    assert_eq!(project.check(&[]).status, 0);
}

#[test]
fn init_allows_only_the_hosts_that_the_repository_downloads_from() {
    let dependencies = "dependencies:
  - {name: db, version: 1.0.0, repository: 'https://user:token@charts.example.com/stable'}
  - {name: cache, version: 1.0.0, repository: 'oci://quay.io/example'}
";
    let project = Project::new(&[
        (
            "web/Chart.yaml",
            &format!("apiVersion: v2\nname: web\nversion: 1.0.0\nhome: https://home.example.com\n{dependencies}"),
        ),
        ("base/kustomization.yaml", "resources: ['https://git.example.com/team/fleet.git//base?ref=v1.0.0']"),
    ]);
    project.run(&["init"]);
    let workflow: serde_json::Value = serde_yaml::from_str(&project.read(".github/workflows/kubevet.yaml")).unwrap();
    let inputs = &workflow["jobs"]["kubevet"]["steps"][1]["with"];
    let hosts = "*.githubusercontent.com *.quay.io charts.example.com git.example.com github.com quay.io ";
    assert_eq!((inputs["allowed-hosts"].as_str(), inputs.get("fetch")), (Some(&*hosts.replace(' ', "\n")), None));
}

#[test]
fn the_json_report_names_the_renderers_that_it_needed() {
    let project = Project::new(&[("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")]);
    let renderers = &project.check(&[]).json["renderers"];
    let said = std::process::Command::new("helm").arg("version").output().unwrap().stdout;
    let version = format!("\"v{}\"", renderers["helm"].as_str().unwrap());
    assert!(String::from_utf8(said).unwrap().contains(&version) && renderers.get("kustomize").is_none(), "{renderers}");
}

#[test]
fn the_help_of_each_command_starts_with_its_own_description() {
    let project = Project::new(&[]);
    let overview = project.run(&["-h"]).stdout;
    let commands = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = commands.map_while(|line| line.trim().split_once(' ')).collect();
    assert!(commands.len() > 10, "{overview}");
    for (command, description) in commands.into_iter().filter(|(command, _)| *command != "help") {
        let help = project.run(&[command, "--help"]).stdout;
        assert_eq!(help.lines().next(), Some(description.trim()), "{command}");
    }
}
