//! `--changed-since` and `--shard`.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{Project, Report, text};

pub fn settings(name: &str, labels: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  labels: {{{labels}}}\n")
}

pub fn widget_definition(maximum: u32) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: widgets.example.com}}
spec:
  group: example.com
  scope: Namespaced
  names: {{plural: widgets, kind: Widget}}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          size: {{type: integer, maximum: {maximum}}}
"
    )
}

pub fn widget(size: u32) -> String {
    format!("apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: one}}\nsize: {size}\n")
}

const NAMED_BY_VALUES: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}\n";

pub fn shop() -> Project {
    let project = Project::new(&[
        ("README.md", "shop\n"),
        ("base/kustomization.yaml", "resources: [settings.yaml]\n"),
        ("base/settings.yaml", &settings("settings", "tier: web")),
        (
            "extra/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [more.yaml]\n",
        ),
        ("extra/more.yaml", &settings("more", "")),
        ("prod/kustomization.yaml", "resources: [../base]\ncomponents: [../extra]\nlabels: [{pairs: {tier: prod}}]\n"),
        ("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n"),
        ("chart/values.yaml", "name: web\n"),
        ("chart/templates/settings.yaml", NAMED_BY_VALUES),
        ("chart/charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n"),
        ("chart/charts/db/values.yaml", "name: db\n"),
        ("chart/charts/db/templates/settings.yaml", NAMED_BY_VALUES),
        ("crds/widget.yaml", &widget_definition(10)),
        ("plain/widget.yaml", &widget(5)),
        ("plain/first.yaml", &settings("first", "")),
    ]);
    project.commit();
    project
}

fn since_head(project: &Project) -> Report {
    project.check(&["--changed-since", "HEAD"])
}

#[test]
fn a_change_reaches_what_is_built_from_it_and_nothing_else() {
    for (file, content, reached) in [
        ("README.md", "edited\n".into(), vec![]),
        ("base/settings.yaml", settings("Settings", ""), vec!["prod failed"]),
        ("extra/more.yaml", settings("more", "a: b"), vec!["prod passed"]),
        ("chart/charts/db/values.yaml", "name: Db\n".into(), vec!["chart failed"]),
        ("plain/new.yaml", settings("new", ""), vec!["plain/new.yaml passed"]),
        ("plain/widget.yaml", widget(11), vec!["plain/widget.yaml failed"]),
        ("crds/widget.yaml", widget_definition(4), vec!["crds/widget.yaml passed", "plain/widget.yaml failed"]),
    ] {
        let project = shop();
        project.write(file, content);
        let mut targets = since_head(&project).targets();
        targets.sort();
        assert_eq!(targets, reached, "{file}");
    }
}

#[test]
fn new_settings_reach_every_target() {
    let project = shop();
    project.write("kubevet.yaml", "version: 1\n");
    assert_eq!(since_head(&project).targets(), project.check(&[]).targets());
}

#[test]
fn deleting_the_only_overlay_makes_its_base_a_target() {
    let project = shop();
    project.git(&["rm", "-rq", "prod"]);
    assert_eq!(since_head(&project).targets(), ["base passed"]);
}

#[test]
fn what_the_other_branch_did_meanwhile_is_no_part_of_the_change() {
    let project = shop();
    project.git(&["branch", "feature"]);
    project.write("base/settings.yaml", settings("settings", "a: b"));
    project.commit();
    project.git(&["checkout", "-q", "feature"]);
    project.git(&["mv", "plain/first.yaml", "plain/renamed.yaml"]);
    project.commit();
    assert_eq!(project.check(&["--changed-since", "main"]).targets(), ["plain/renamed.yaml passed"]);
}

#[test]
fn a_missing_commit_is_explained() {
    let project = shop();
    project.commit();
    let unknown = project.run(&["check", "--changed-since=--output=x"]);
    assert!(unknown.status == 2 && unknown.stderr.contains("knows no commit"), "{unknown:?}");

    let clone = project.outside().join("clone");
    project.git(&[
        "clone",
        "-q",
        "--depth=1",
        &format!("file://{}", project.root().display()),
        clone.to_str().unwrap(),
    ]);
    let shallow = project.kubevet().current_dir(clone).args(["check", "--changed-since", "HEAD~1"]).output().unwrap();
    assert_eq!(shallow.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&shallow.stderr).contains("fetch-depth: 0"));
}

#[test]
fn an_empty_shard_passes() {
    let report = shop().check(&["--shard", "40/40"]);
    assert_eq!((report.status, report.targets().len()), (0, 0));
}

/// Each finding in each of its targets.
pub fn occurrences(report: &Report) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for finding in report.findings() {
        let said = ["severity", "rule", "file", "field", "message"].map(|key| text(&finding[key])).join(" ");
        all.extend(finding["targets"].as_array().unwrap().iter().map(|target| format!("{target} {said}")));
    }
    all
}

#[test]
fn shards_share_a_single_cluster() {
    let project = Project::new(&[]);
    for name in ["a", "b", "c", "d"] {
        let deployer = format!(
            "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
            spec: {{interval: 1m, prune: true, targetNamespace: a, path: ./{name}, sourceRef: {{kind: GitRepository, name: flux-system}}}}"
        );
        project.write(&format!("clusters/prod/{name}.yaml"), deployer);
        project.write(&format!("{name}/a.yaml"), settings("shared", &format!("a: -{name}")));
    }
    let whole = occurrences(&project.check(&[]));
    assert!(whole.iter().any(|finding| finding.contains("ref/duplicate")), "{whole:#?}");
    let shards = ["1/2", "2/2"].map(|shard| project.check(&["--shard", shard]));
    assert_eq!(shards.each_ref().map(|shard| shard.targets().len()), [4, 4]);
    let mut together: Vec<_> = shards.iter().flat_map(occurrences).collect();
    together.sort();
    assert_eq!(together, Vec::from_iter(whole));
}

/// A file with its new content; without any, it is deleted.
fn edit() -> impl Strategy<Value = (&'static str, Option<String>)> {
    prop::sample::select(vec![
        ("base/settings.yaml", Some(settings("settings", "tier: a+b"))),
        ("base/settings.yaml", Some(settings("Settings", ""))),
        ("base/settings.yaml", None),
        ("extra/more.yaml", Some(settings("more", "a: -b"))),
        ("extra/more.yaml", None),
        ("prod/kustomization.yaml", None),
        ("prod/kustomization.yaml", Some("resources: [../base]\nnamePrefix: Prod-\n".into())),
        ("test/kustomization.yaml", Some("resources: [../base]\nnamespace: Test\n".into())),
        ("chart/values.yaml", Some("name: web\ndb: {name: d_b}\n".into())),
        ("chart/ci/bad.yaml", Some("name: Web\n".into())),
        ("chart/charts/db/values.yaml", None),
        ("crds/widget.yaml", Some(widget_definition(4))),
        ("crds/widget.yaml", None),
        ("plain/widget.yaml", Some(widget(11))),
        ("plain/again.yaml", Some(settings("first", "a: b"))),
        ("plain/first.yaml", None),
    ])
}

fn apply(project: &Project, edits: &[(&str, Option<String>)]) {
    for (file, content) in edits {
        match content {
            Some(content) => project.write(file, content),
            None => drop(std::fs::remove_file(project.root().join(file))),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 20, ..ProptestConfig::default() })]

    #[test]
    fn shards_add_up(
        committed in prop::collection::vec(edit(), 0..3),
        changed in prop::collection::vec(edit(), 1..4),
        shards in 2..4usize,
    ) {
        let project = shop();
        apply(&project, &committed);
        project.commit();
        apply(&project, &changed);

        let (whole, reached) = (occurrences(&project.check(&[])), occurrences(&since_head(&project)));
        for (selection, expected) in [(&[][..], whole), (&["--changed-since", "HEAD"], reached)] {
            let shard = |number| project.check(&[selection, &["--shard", &format!("{number}/{shards}")]].concat());
            let mut together: Vec<_> = (1..=shards).flat_map(|number| occurrences(&shard(number))).collect();
            together.sort();
            prop_assert_eq!(together, Vec::from_iter(expected));
        }
    }
}

#[test]
fn writing_out_a_default_is_no_change_to_a_fixed_field() {
    let job = |period: &str| {
        let container =
            format!("{{name: a, image: example.com/a:1, livenessProbe: {{tcpSocket: {{port: 80}}{period}}}}}");
        let template = format!("{{spec: {{restartPolicy: Never, containers: [{container}]}}}}");
        format!("{{apiVersion: batch/v1, kind: Job, metadata: {{name: a}}, spec: {{template: {template}}}}}")
    };
    let project = Project::new(&[("job.yaml", &job(""))]);
    project.commit();
    for (period, errors) in [(", periodSeconds: 10", 0), (", periodSeconds: 11", 1)] {
        project.write("job.yaml", job(period));
        assert_eq!(project.check(&["--changed-since", "HEAD"]).faults().len(), errors, "{period}");
    }
}
