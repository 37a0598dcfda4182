//! No setting of git, and no name of a file, hides a change or makes one up.
#![cfg(unix)]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::changes::settings;
use crate::pruning::committed;
use crate::support::Project;

const NEW_FAULT: [&str; 1] = ["error api/label metadata.labels[a]"];

fn new_faults(project: &Project) -> Vec<String> {
    project.check(&["--changed-since=HEAD", "--only-new"]).faults()
}

#[test]
fn a_file_that_git_is_told_not_to_look_at_is_compared() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let project = committed(&[("a.yaml", &settings("a", "a: b"))]);
        project.git(&["update-index", flag, "a.yaml"]);
        assert_eq!(project.check(&["--changed-since=HEAD"]).targets(), [""; 0], "{flag}");
        project.write("a.yaml", settings("a", "a: -b"));
        assert_eq!(new_faults(&project), NEW_FAULT, "{flag}");
    }
}

#[test]
fn a_new_file_counts_whatever_its_name_and_the_users_ignores() {
    for name in [&b"caf\xe9.yaml"[..], b"a\nb \"c\".yaml", b":(top)*.yaml", b"excluded.yaml"] {
        let project = committed(&[("a.yaml", &settings("a", ""))]);
        project.write(".git/info/exclude", "excluded.yaml\n");
        let file = project.root().join(OsStr::from_bytes(name));
        std::fs::write(&file, settings("b", "a: -b")).unwrap();
        assert_eq!(new_faults(&project), NEW_FAULT, "{file:?}");

        project.git(&["add", "--force", "."]);
        project.commit();
        std::fs::write(&file, settings("b", "a: -b, c: d")).unwrap();
        let report = project.check(&["--changed-since=HEAD", "--only-new"]);
        assert_eq!((report.status, report.json["summary"]["old"].as_u64()), (0, Some(1)), "{file:?}");
    }
}

#[test]
fn a_filter_hides_no_edit_and_the_earlier_file_is_read_through_it() {
    let project = Project::new(&[(".gitattributes", "*.yaml filter=own\n"), ("a.yaml", &settings("a", "a: b"))]);
    project.git(&["config", "filter.own.clean", "sed 's/a: -b/a: b/' | tr a-z b-za"]);
    project.git(&["config", "filter.own.smudge", "tr b-za a-z"]);
    project.commit();
    assert_eq!(project.check(&["--changed-since=HEAD"]).targets(), [""; 0]);
    project.write("a.yaml", settings("a", "a: -b"));
    assert_eq!(new_faults(&project), NEW_FAULT);
    assert!(project.run(&["diff", "HEAD"]).stdout.contains("0 objects added, 1 changed"));
}

#[test]
fn line_endings_of_the_checkout_are_no_change() {
    let project = committed(&[
        (".gitattributes", "*.txt text eol=crlf\n"),
        (
            "kustomization.yaml",
            "configMapGenerator: [{name: a, files: [a.txt], options: {disableNameSuffixHash: true}}]",
        ),
        ("a.txt", "one\r\ntwo\r\n"),
    ]);
    project.write("a.txt", "one\r\nthree\r\n");
    let diff = project.run(&["diff", "HEAD"]).stdout;
    assert!(diff.contains("+   three") && !diff.contains("one"), "{diff}");
}

#[test]
fn a_submodule_cannot_ask_to_be_ignored() {
    let inner = committed(&[("kustomization.yaml", "resources: [a.yaml]"), ("a.yaml", &settings("a", "a: b"))]);
    let project = Project::new(&[("prod/kustomization.yaml", "resources: [../base]")]);
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        inner.root().to_str().unwrap(),
        "base",
    ]);
    project.git(&["config", "-f", ".gitmodules", "submodule.base.ignore", "all"]);
    project.commit();
    project.write("base/a.yaml", settings("a", "a: -b"));
    assert_eq!(new_faults(&project), NEW_FAULT);
}
