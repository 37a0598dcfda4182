//! The cache gives what a fresh render would, and no state of it fails a run.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::containment::{install, run_with};
use crate::rendering::{CHART, account, chart, gaps, rendered_names};
use crate::servers::Server;
use crate::support::{LOOPBACK, Project};

/// Each kind of input, with `#` where an edit puts a number.
const INPUTS: [(&str, &str); 15] = [
    ("base/kustomization.yaml", "resources: [a.yaml, ../shared.yaml]\nnamePrefix: p#-"),
    ("base/a.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, labels: {n: v#}}}"),
    ("shared.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: s#}}"),
    ("prod/patch.yaml", "- {op: add, path: /note, value: v#}"),
    ("prod/e.env", "A=#"),
    ("prod/plugin.yaml", "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: g#}, files: [text]}"),
    ("prod/text", "#"),
    ("web/values.yaml", "a: v#"),
    ("web/ci/a.yaml", "a: c#"),
    ("web/templates/_helpers.tpl", "{{ define \"h\" }}h#{{ end }}"),
    ("web/files/one", "#"),
    ("web/.helmignore", "files/*#"),
    ("db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.#}"),
    ("db/templates/a.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: 'd#-{{ .Chart.Version }}'}}"),
    ("linked", "#"),
];

fn project() -> Project {
    let overlay = "resources: [../base]\npatches: [{path: patch.yaml, target: {kind: ServiceAccount}}]\n\
        configMapGenerator: [{name: e, envs: [e.env]}]\ngenerators: [plugin.yaml]";
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Values.a }}{{ include \"h\" . }}'}, \
        binaryData: {{ .Files.Glob \"files/*\" | toJson }}}";
    let project = Project::new(&[
        ("prod/kustomization.yaml", overlay),
        ("web/Chart.yaml", &chart("web", "1.0.0", "{name: db, version: 1.x.x}")),
        ("web/templates/a.yaml", template),
    ]);
    INPUTS.iter().for_each(|(path, content)| project.write(path, content.replace('#', "0")));
    symlink("../../linked", project.root().join("web/files/link")).unwrap();
    project
}

fn render(project: &Project, flags: &[&str]) -> (i32, String, String) {
    let output = project.run(&[&["render", "prod", "web"], flags].concat());
    (output.status, output.stdout, output.stderr)
}

fn entries(project: &Project) -> Vec<PathBuf> {
    fs::read_dir(project.outside().join("cache/renders")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[derive(Clone, Copy, Debug)]
enum Change {
    Edit,
    Delete,
    Rename,
    AddBeside,
}

impl Change {
    fn apply(self, project: &Project, input: usize, number: usize) {
        let (path, content) = INPUTS[input];
        let file = project.root().join(path);
        let content = content.replace('#', &number.to_string());
        match self {
            Self::Edit => project.write(path, content),
            Self::Delete => drop(fs::remove_file(file)),
            Self::Rename => drop(fs::rename(&file, file.with_added_extension(number.to_string()))),
            Self::AddBeside => project.write(&format!("{path}.{number}"), content),
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 4, max_shrink_iters: 16, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_change_gives_a_stale_render(
        changes in prop::collection::vec(
            (prop::sample::select(&[Change::Edit, Change::Delete, Change::Rename, Change::AddBeside][..]), 0..INPUTS.len()),
            4,
        )
    ) {
        let project = project();
        prop_assert_eq!(render(&project, &[]).0, 0);
        for (step, (change, input)) in changes.into_iter().enumerate() {
            change.apply(&project, input, step + 1);
            prop_assert_eq!(render(&project, &[]), render(&project, &["--no-cache"]));
        }
    }
}

#[test]
fn an_edit_of_each_input_shows_though_its_size_and_time_stay() {
    let project = project();
    project.write("web/files/1", "hidden by the edit of .helmignore");
    let mut before = render(&project, &[]);
    assert_eq!(before.0, 0, "{before:?}");
    for (input, (path, _)) in INPUTS.iter().enumerate() {
        let file = fs::File::options().write(true).open(project.root().join(path)).unwrap();
        let time = file.metadata().unwrap().modified().unwrap();
        Change::Edit.apply(&project, input, 1);
        file.set_modified(time).unwrap();
        let after = render(&project, &[]);
        assert_ne!(after, before, "{path}");
        before = after;
    }
}

#[test]
fn only_what_a_change_reaches_is_rendered_again() {
    let project = project();
    project.write("bad/kustomization.yaml", "unknown: field");
    let log = project.outside().join("log");
    let spy = |tool: &str, note: &str| {
        install(&project, tool, &format!("# {note}\necho {tool} >> {log:?}\nPATH=${{PATH#*:}} exec {tool} \"$@\""));
    };
    let started = |flags: &[&str]| {
        fs::write(&log, "").unwrap();
        run_with(&project, &[&["render", "-j1", "prod", "web", "bad"], flags].concat());
        let log = fs::read_to_string(&log).unwrap();
        ["kustomize", "helm"].map(|tool| log.matches(tool).count())
    };
    spy("kustomize", "");
    spy("helm", "");
    assert_eq!(started(&[]), [2, 2]);
    assert_eq!(started(&[]), [0, 0]);
    project.write("prod/text", "edited");
    assert_eq!(started(&[]), [1, 0]);
    assert_eq!(started(&["--set=a=b"]), [0, 2]);
    assert_eq!(started(&["--kubernetes-version=1.30"]), [0, 2]);
    spy("helm", "");
    assert_eq!(started(&[]), [0, 0], "the same program, installed again");
    spy("helm", "another version");
    assert_eq!(started(&[]), [0, 2]);
    assert_eq!(started(&["--no-cache"]), [2, 2]);
}

#[test]
fn a_folder_is_built_once_for_all_clusters_that_build_it_alike() {
    let deployer = |more: &str| {
        format!(
            "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: web, namespace: flux-system}}\n\
            spec: {{interval: 1m, prune: true, sourceRef: {{kind: GitRepository, name: flux-system}}, path: web, targetNamespace: default{more}}}\n"
        )
    };
    let project = Project::new(&[
        ("clusters/a/web.yaml", &deployer("")),
        ("clusters/b/web.yaml", &deployer("")),
        ("clusters/c/web.yaml", &deployer(", namePrefix: c-")),
        ("web/kustomization.yaml", "resources: [a.yaml]\nimages: [{name: absent, newTag: '1'}]\n"),
        ("web/a.yaml", &account("web")),
    ]);
    let output = project.kubevet().env("KUBEVET_LOG", "debug").args(["render", "--no-cache"]).output().unwrap();
    assert_eq!(String::from_utf8(output.stderr).unwrap().matches("kustomize build").count(), 2);
    let rendered = String::from_utf8(output.stdout).unwrap();
    assert_eq!(rendered.matches("kind: ServiceAccount").count(), 3);
    assert_eq!(rendered.matches("name: c-web").count(), 1);
    let report = project.check(&[]);
    assert_eq!(report.findings()[0]["rule"], "render/unused-image");
    assert_eq!(report.findings()[0]["targets"].as_array().unwrap().len(), 3);
}

#[test]
fn what_is_worked_out_from_the_inputs_follows_their_edits() {
    let overlay =
        |kind: &str| format!("resources: [a.yaml]\npatches: [{{target: {{kind: {kind}}}, path: patch.yaml}}]\n");
    let project = Project::new(&[
        ("prod/a.yaml", &account("web")),
        ("prod/patch.yaml", "- {op: add, path: /automountServiceAccountToken, value: false}"),
        ("web/Chart.yaml", &chart("web", "1.0.0", "{name: db, version: 1.0.0, condition: db.enabled}")),
        ("web/templates/a.yaml", &account("web")),
    ]);
    for is_sound in [true, true, false, false, true] {
        project.write("prod/kustomization.yaml", overlay(if is_sound { "ServiceAccount" } else { "Service" }));
        project.write("web/values.yaml", format!("db: {{enabled: {}}}", !is_sound));
        let report = project.check(&[]);
        assert_eq!(report.findings().is_empty(), is_sound, "{report:?}");
        assert_eq!(gaps(&report).contains("the dependency db is not downloaded"), !is_sound, "{report:?}");
    }
}

fn application(name: &str, source: &str, more: &str) -> String {
    format!(
        "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}\nspec:\n  \
        project: default\n  destination: {{name: {name}, namespace: default}}\n  source:\n    \
        repoURL: https://example.com/fleet.git\n    {source}\n{more}"
    )
}

#[test]
fn targets_that_share_a_build_are_each_judged_as_they_are_applied() {
    let server_side = "  syncPolicy: {syncOptions: [ServerSideApply=true]}\n";
    let applications = [("a", server_side), ("b", ""), ("c", server_side), ("d", "")];
    let long =
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: {}}}}}", "a".repeat(300_000));
    let project = Project::new(&[
        ("argo/all.yaml", &applications.map(|(name, more)| application(name, "path: web", more)).concat()),
        ("web/kustomization.yaml", "resources: [a.yaml]"),
        ("web/a.yaml", &long),
    ]);
    let failed: Vec<_> = project.check(&["-j1"]).targets().into_iter().filter(|it| it.ends_with("failed")).collect();
    assert_eq!(failed, ["argo: Application argocd/b failed", "argo: Application argocd/d failed"]);
}

#[test]
fn a_cached_place_follows_the_files_the_owner_and_the_working_directory() {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: {{ toJson .Values.a }}\n  b: {{ toJson .Values.b }}\n";
    let project = Project::new(&[("web/Chart.yaml", CHART), ("web/templates/a.yaml", template)]);
    project.commit();
    for (above_owner, above_value) in [(0, 0), (0, 0), (2, 0), (2, 3), (0, 0)] {
        let owner = application("web", "path: web\n    helm:\n      valuesObject:\n        b: 2", "");
        project.write("argo/web.yaml", "#\n".repeat(above_owner) + &owner);
        project.write("web/values.yaml", "#\n".repeat(above_value) + "a: 1\nb: text\n");
        let expected = [format!("argo/web.yaml:{}", above_owner + 13), format!("web/values.yaml:{}", above_value + 1)];
        assert_eq!(project.check(&[]).places(), expected);
    }
    let output =
        project.kubevet().current_dir(project.root().join("web")).args(["..", "--format=json"]).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["findings"][1]["file"], "values.yaml");
}

#[test]
fn concurrent_runs_and_damaged_or_unusable_caches_give_the_same() {
    let project = project();
    let expected = render(&project, &["--no-cache"]);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(render(&project, &[]), expected));
        }
    });
    for entry in entries(&project) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0);
        let bytes = fs::read(&entry).unwrap();
        fs::write(&entry, &bytes[1..]).unwrap();
    }
    assert_eq!(render(&project, &[]), expected);

    // A file in the folder's place stops even root from writing.
    fs::remove_dir_all(project.outside().join("cache")).unwrap();
    fs::write(project.outside().join("cache"), "").unwrap();
    assert_eq!(render(&project, &[]), expected);
}

#[test]
fn a_killed_render_is_not_kept() {
    let project = Project::new(&[("Chart.yaml", CHART), ("templates/a.yaml", &account("web"))]);
    let mark = project.outside().join("mark");
    install(&project, "helm", &format!("mkdir {mark:?} && kill -9 $$\nPATH=${{PATH#*:}} exec helm \"$@\""));
    assert_eq!([1, 0], [(); 2].map(|()| run_with(&project, &[]).status));
}

#[test]
fn pinned_downloads_serve_later_runs_offline() {
    let upstream =
        Project::new(&[("db/Chart.yaml", &chart("db", "2.1.0", "")), ("db/templates/a.yaml", &account("db"))]);
    upstream.write("v1.0.0/all.yaml", account("file"));
    for arguments in [&["package", "db"][..], &["repo", "index", "."]] {
        assert_cmd::Command::new("helm").current_dir(upstream.root()).args(arguments).assert().success();
    }
    let server = Server::start(upstream.root());
    let url = &server.url;
    let project = Project::new(&[
        ("web/Chart.yaml", &chart("web", "1.0.0", &format!("{{name: db, version: 2.x.x, repository: '{url}'}}"))),
        ("k/kustomization.yaml", &format!("resources: ['{url}/v1.0.0/all.yaml']")),
    ]);
    assert_eq!(rendered_names(&project, &[LOOPBACK]), ["db", "file"]);
    let requests = server.requests();
    assert_eq!(rendered_names(&project, &["--no-cache"]), ["db", "file"]);
    assert_eq!(server.requests(), requests);
}

#[test]
fn a_git_base_is_downloaded_and_cannot_reach_out_of_its_download() {
    let upstream = Project::new(&[
        ("app/kustomization.yaml", "resources: [../base]"),
        ("base/kustomization.yaml", "configMapGenerator: [{name: app, options: {disableNameSuffixHash: true}}]"),
        ("out/kustomization.yaml", "resources: [../../../renders]"),
    ]);
    upstream.commit();
    upstream.git(&["tag", "v1.0.0"]);
    let base = |path| format!("resources: ['git@example.invalid:o/r//{path}?ref=v1.0.0']");
    let project = Project::new(&[("a/kustomization.yaml", &base("app")), ("b/kustomization.yaml", &base("out"))]);
    // git starts this in place of ssh, so nothing connects anywhere.
    let ssh = format!("git upload-pack {:?}; true", upstream.root());
    let environment = [("GIT_SSH_COMMAND", ssh.as_str()), ("GIT_SSH_VARIANT", "simple")];
    project
        .kubevet()
        .envs(environment)
        .args(["a", "--allow-host=example.invalid", "--catalog=none"])
        .assert()
        .success();
    assert_eq!(rendered_names(&project, &["a"]), ["app"]);
    assert_eq!(project.check(&["b"]).faults(), ["error render/outside-repository"]);
}

#[test]
fn a_render_follows_the_version_behind_a_shim() {
    let project = Project::new(&[("web/Chart.yaml", CHART), ("web/templates/a.yaml", &account("{{ .Values.tool }}"))]);
    let shim = "read -r chosen < .tool-versions\n[ $1 = version ] && exec echo $chosen\n\
        PATH=${PATH#*:} exec helm --set=tool=$chosen \"$@\"";
    install(&project, "helm", shim);
    for version in ["v3", "v4"] {
        project.write(".tool-versions", format!("{version}\n"));
        assert!(run_with(&project, &["render"]).stdout.contains(&format!("name: {version}")));
    }
}

#[test]
fn a_kustomize_that_cannot_drive_helm_is_no_fault_of_the_files() {
    let project =
        Project::new(&[("kustomization.yaml", "helmCharts: [{name: web}]"), ("charts/web/Chart.yaml", CHART)]);
    install(&project, "kustomize", "echo 'Error: unknown flag: --helm-kube-version' >&2; exit 1");
    let output = run_with(&project, &[]);
    assert!(output.status == 0 && output.stdout.contains("install kustomize"), "{output:?}");
}

#[test]
fn a_kept_place_follows_an_edit_of_any_owner_above_it() {
    let application = |name: &str, values: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}\nspec:\n  \
            project: default\n  destination: {{name: in-cluster, namespace: shop}}\n  source:\n    \
            repoURL: https://example.com/shop.git\n    path: {name}\n    helm:\n      valuesObject:\n        count: {values}\n"
        )
    };
    let project = Project::new(&[
        ("root.yaml", &application("apps", "two")),
        ("apps/Chart.yaml", &chart("apps", "1.0.0", "")),
        ("apps/templates/web.yaml", &application("web", "{{ .Values.count }}")),
        ("web/Chart.yaml", CHART),
        ("web/templates/a.yaml", &(account("web") + "automountServiceAccountToken: {{ .Values.count }}\n")),
    ]);
    assert_eq!(project.check(&[]).places(), ["root.yaml:12"]);
    project.write("root.yaml", format!("# The root.\n{}", project.read("root.yaml")));
    assert_eq!(project.check(&[]).places(), ["root.yaml:13"]);
    project.write("apps/templates/web.yaml", application("web", "two"));
    assert_eq!(project.check(&[]).places()[0], "apps/templates/web.yaml:12");
}
