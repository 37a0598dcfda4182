//! Which targets a path stands for.

use crate::rendering::{CHART, account};
use crate::support::{Project, text};

fn shop() -> Project {
    Project::new(&[
        (".gitignore", "build/\nvalues-local.yaml\n"),
        ("charts/web/values-local.yaml", "name: local"),
        (".github/account.yaml", &account("hidden")),
        ("build/account.yaml", &account("built")),
        ("base/kustomization.yaml", "resources: [account.yaml, ../shared/account.yaml]"),
        ("base/account.yaml", &account("base")),
        ("base/disabled.yaml", &account("Disabled")),
        ("shared/account.yaml", &account("shared")),
        ("component/kustomization.yaml", "kind: Component\nresources: [account.yaml]"),
        ("component/account.yaml", &account("component")),
        ("overlays/dev/kustomization.yml", "resources: [../../base]"),
        ("overlays/prod/Kustomization", "bases: [../../base]"),
        ("charts/web/Chart.yaml", CHART),
        ("charts/web/values.yaml", "name: web"),
        ("charts/web/values-large.yaml", "name: large"),
        ("charts/web/ci/small.yml", "name: small"),
        ("charts/web/templates/account.yaml", &account("{{ .Values.name }}")),
        ("charts/web/charts/inner/Chart.yaml", &CHART.replace("web", "inner")),
        ("charts/common/Chart.yaml", &format!("{CHART}type: library")),
        ("plain/account.yaml", &account("plain")),
        ("plain/account.json", r#"{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "json"}}"#),
        ("plain/kind.yaml", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n"),
        ("plain/package.json", r#"{"name": "shop"}"#),
    ])
}

fn names(project: &Project, arguments: &[&str]) -> String {
    let report = project.check(arguments);
    assert_eq!(report.status, 0, "{report:?}");
    let targets = report.json["targets"].as_array().unwrap();
    targets.iter().map(|target| text(&target["name"])).collect::<Vec<_>>().join(" ")
}

const WEB: &str = "charts/web charts/web[ci/small.yml] charts/web[values-large.yaml]";

#[test]
fn a_search_finds_roots_chart_variants_and_loose_manifests() {
    assert_eq!(names(&shop(), &[]), format!("{WEB} overlays/dev overlays/prod plain/account.json plain/account.yaml"));
}

#[test]
fn the_libraries_of_a_program_are_searched_only_if_named() {
    let project = Project::new(&[
        ("vendor/modules.txt", "# example.com/library v1.0.0"),
        ("vendor/library/account.yaml", &account("go")),
        ("web/node_modules/library/account.yaml", &account("npm")),
        ("deploy/vendor/account.yaml", &account("deployed")),
    ]);
    assert_eq!(names(&project, &[]), "deploy/vendor/account.yaml");
    assert_eq!(names(&project, &["vendor"]), "vendor/library/account.yaml");
}

#[test]
fn a_named_path_stands_for_what_it_belongs_to() {
    let project = shop();
    let cases: [(&[&str], &str); 11] = [
        (&["base"], "base"),
        (&["component"], "component"),
        (&["overlays/dev/kustomization.yml", "./overlays/dev/"], "overlays/dev"),
        (&["charts/web/Chart.yaml"], WEB),
        (&["charts/web/templates/account.yaml", "charts/web/values.yaml"], WEB),
        (&["charts/web/charts/inner/Chart.yaml"], WEB),
        (&["charts/web/ci/small.yml"], "charts/web[ci/small.yml]"),
        (&["charts", "--values", "charts/web/ci/small.yml"], "charts/web"),
        (&["build/account.yaml", ".github"], ".github/account.yaml build/account.yaml"),
        (&["plain", "charts", "--exclude", "*.json", "--exclude", "charts/web"], "plain/account.yaml"),
        (&["plain/account.json", "plain/account.yaml", "--exclude", "./plain/*.json"], "plain/account.yaml"),
    ];
    for (arguments, expected) in cases {
        assert_eq!(names(&project, arguments), expected, "{arguments:?}");
    }
}

#[test]
fn declared_targets_replace_what_is_found_at_their_path() {
    let project = shop();
    let settings = "exclude: [overlays]\ntargets:\n- {path: charts/web, name: live, set: [name=live]}\n- path: plain\n";
    project.write("kubevet.yaml", settings);
    assert_eq!(names(&project, &[]), "base live plain");
    assert!(project.run(&["render", "charts"]).stdout.contains("name: live"));

    project.write("kubevet.yaml", "targets: [{path: charts/web, name: base}]");
    assert_eq!(names(&project, &["base", "charts"]), "base base+");
}

#[test]
fn a_broken_manifest_is_not_passed_over() {
    let project = Project::new(&[
        ("a.yaml", "apiVersion: v1\nkind: Pod\nmetadata:\n\tname: tab\n"),
        ("b.yaml", "apiVersion: v1\nkind: Service\nmetdata: {name: typo}\nspec: {}\n"),
        ("c.json", r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"#),
    ]);
    assert_eq!(project.check(&[]).targets(), ["a.yaml failed", "b.yaml failed", "c.json failed"]);
}

#[test]
fn kustomizations_that_use_each_other_are_reported() {
    let project =
        Project::new(&[("a/kustomization.yaml", "resources: [../b]"), ("b/kustomization.yaml", "resources: [../a]")]);
    let report = project.check(&[]);
    assert_eq!(report.targets(), ["a failed"]);
    assert!(text(&report.findings()[0]["message"]).contains("cycle"));
}

#[test]
fn standard_input_is_a_target() {
    let output = Project::new(&[]).kubevet().args(["render", "-"]).write_stdin(account("piped")).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("name: piped"));
}

#[test]
fn a_path_that_is_not_there_ends_the_run() {
    let output = shop().run(&["absent"]);
    assert_eq!(output.status, 2);
    assert!(output.stderr.contains("cannot read absent"), "{output:?}");
}

#[cfg(unix)]
#[test]
fn links_neither_loop_nor_repeat_a_file() {
    use std::os::unix::fs::symlink;
    let project = Project::new(&[("a/account.yaml", &account("a"))]);
    symlink("..", project.root().join("a/up")).unwrap();
    symlink("a/account.yaml", project.root().join("again.yaml")).unwrap();
    symlink("loop.yaml", project.root().join("loop.yaml")).unwrap();
    assert_eq!(project.check(&[]).targets(), ["a/account.yaml passed", "loop.yaml failed"]);
}
