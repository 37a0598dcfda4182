//! Where kubevet and the renderers come from.

use std::fs;
use std::path::{Path, PathBuf};

use super::runner::{CHECKOUT, Runner, on_path, platform, serve, shell, write_program};
use super::shop;
use crate::support::Output;

/// Stands in for `cargo install ... --path P --root R`, which takes minutes.
fn fake_cargo() -> String {
    let binary = env!("CARGO_BIN_EXE_kubevet");
    format!("echo \"cargo $1 of $5 in $PWD\"; ln -sf '{binary}' \"$7/bin/kubevet\"")
}

#[test]
fn a_ref_without_a_release_is_built_outside_the_workspace() {
    let project = shop();
    for reference in ["main", "v9.9.9", ""] {
        let runner = Runner::new(&project).given("github.action_ref", reference);
        runner.put_on_path("cargo", &fake_cargo());
        let job = runner.play();
        assert_eq!(job.status, 0, "{}", job.log);
        assert!(job.log.contains(&format!("cargo install of {CHECKOUT} in {}", runner.home.path().display())));
    }
}

#[test]
fn the_version_input_chooses_the_release() {
    let project = shop();
    for (version, status) in [("v1.2.3", 0), ("v9.9.9", 2), ("../../x", 2)] {
        let runner = Runner::new(&project).given("github.action_ref", "main").given("inputs.version", version);
        runner.put_on_path("cargo", &fake_cargo());
        let job = runner.play();
        assert_eq!((job.status, job.log.contains("cargo install")), (status, false), "{}", job.log);
    }
}

#[test]
fn a_release_that_fails_its_checksum_is_never_run() {
    let project = shop();
    let runner = Runner::new(&project);
    runner.put_on_path("cargo", &fake_cargo());
    fs::write(runner.release().join(format!("kubevet-{}.tar.gz", platform().join("-"))), "changed").unwrap();
    let job = runner.play();
    assert!(job.status == 2 && job.log.contains("does not match its published checksum"), "{}", job.log);
    assert!(!job.log.contains("cargo install") && job.outputs["exit-code"].is_empty());
}

/// A machine with the usual utilities, no renderer and no conda, and a mirror of the makers' releases.
struct Machine {
    home: tempfile::TempDir,
    mirror: String,
}

impl Machine {
    fn new() -> Self {
        let home = tempfile::Builder::new().prefix("fresh machine ").tempdir().unwrap();
        fs::create_dir(home.path().join("bin")).unwrap();
        let utilities = "awk bash curl cut dirname gzip ln mkdir mktemp mv rm sha256sum shasum tar tr uname";
        for utility in utilities.split(' ').filter_map(on_path) {
            std::os::unix::fs::symlink(&utility, home.path().join("bin").join(utility.file_name().unwrap())).unwrap();
        }
        let machine = Self { mirror: serve(home.path()), home };
        let [os, arch] = platform();
        let (kustomize, helm) = (format!("kustomize_v5.8.1_{os}_{arch}.tar.gz"), machine.helm_archive());
        machine.publish(&machine.path("kustomize/v5.8.1").join(kustomize), "kustomize", "checksums.txt");
        machine.publish(&helm, &format!("{os}-{arch}/helm"), &format!("{}.sha256sum", helm.display()));
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn helm_archive(&self) -> PathBuf {
        self.path(&format!("helm-v4.2.0-{}.tar.gz", platform().join("-")))
    }

    fn publish(&self, archive: &Path, member: &str, checksums: &str) {
        let folder = archive.parent().unwrap();
        write_program(&folder.join(member), "echo from the release");
        let script = r#"tar -czf "$1" "$2"; echo "0000  another.tar.gz" >"$3"; echo "$(sha256 <"$1")  $1" >>"$3""#;
        let mut command = shell(&format!(". \"$0/scripts/download.sh\"; {script}"));
        command.arg(CHECKOUT).arg(archive.file_name().unwrap()).args([member, checksums]);
        assert!(command.current_dir(folder).env("PATH", self.path("bin")).status().unwrap().success());
    }

    /// Gets the tools, then runs both.
    fn run_tools(&self) -> Output {
        self.run_tools_with_helm("installed")
    }

    fn run_tools_with_helm(&self, version: &str) -> Output {
        let mut command = shell(r#"tools=$("$0/scripts/tools" "$1"); PATH=$tools:$PATH; kustomize; helm"#);
        command.arg(CHECKOUT).arg(self.path("tools")).env("PATH", self.path("bin")).env("HELM_VERSION", version);
        command.envs([("KUSTOMIZE_RELEASES", &self.mirror), ("HELM_RELEASES", &self.mirror)]).output().unwrap().into()
    }
}

#[test]
fn renderers_come_from_the_makers_once() {
    let machine = Machine::new();
    assert_eq!(machine.run_tools().stdout, "from the release\nfrom the release\n");
    assert_eq!(machine.run_tools().stderr, "");
}

#[test]
fn a_renderer_that_fails_its_checksum_is_not_installed() {
    let machine = Machine::new();
    fs::write(machine.helm_archive(), "changed").unwrap();
    let output = machine.run_tools();
    assert!(output.status == 2 && output.stderr.contains("does not match its published checksum"), "{output:?}");
    assert!(!machine.path("tools/bin/helm").exists());
}

#[test]
fn a_helm_of_another_version_than_the_wanted_one_is_passed_over() {
    for (wanted, ends_with) in [("3.19.0", "v3.19.0\n"), ("installed", "v3.19.0\n"), ("tested", "from the release\n")] {
        let machine = Machine::new();
        write_program(&machine.path("bin/helm"), "echo v3.19.0");
        assert!(machine.run_tools_with_helm(wanted).stdout.ends_with(ends_with), "{wanted}");
    }
    assert_eq!(Machine::new().run_tools_with_helm("../3").status, 2);
}

#[test]
fn path_comes_before_conda_and_conda_before_the_makers() {
    let machine = Machine::new();
    write_program(&machine.path("bin/kustomize"), "echo from PATH");
    write_program(&machine.path("package/helm"), "echo from conda");
    write_program(&machine.path("bin/micromamba"), r#"mkdir -p "$5" && ln -s "${0%/bin/*}/package" "$5/bin""#);
    assert_eq!(machine.run_tools().stdout, "from PATH\nfrom conda\n");

    fs::remove_dir_all(machine.path("tools")).unwrap();
    write_program(&machine.path("bin/micromamba"), "exit 1");
    assert_eq!(machine.run_tools().stdout, "from PATH\nfrom the release\n");
}

#[test]
fn the_pre_commit_hook_builds_once_with_the_lock_file() {
    let home = tempfile::tempdir().unwrap();
    let hook = home.path().join("checkout/scripts/pre-commit");
    fs::create_dir_all(hook.parent().unwrap()).unwrap();
    fs::copy(format!("{CHECKOUT}/scripts/pre-commit"), &hook).unwrap();
    write_program(
        &home.path().join("bin/cargo"),
        r#"echo "$1 $3"; mkdir -p "$7/bin"; ln -s /bin/echo "$7/bin/kubevet""#,
    );
    let path = format!("{}/bin:{}", home.path().display(), std::env::var("PATH").unwrap());
    let run = || Output::from(shell(r#"bash "$0" --only-new"#).arg(&hook).env("PATH", &path).output().unwrap()).stdout;
    assert_eq!([run(), run()], ["install --locked\ncheck --only-new\n", "check --only-new\n"]);
}
