//! The rule of a change run: it reports every finding that a whole run has now and did not have before, and no other
//! finding as new. Random edits to small repositories of each style are compared with two whole runs.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::changes::{occurrences, settings, shop, widget, widget_definition};
use crate::pruning::{committed, kustomization};
use crate::support::{CHART, Project, pod};

/// A file with its new content. An empty one is deleted.
type Edit = (&'static str, String);

const POLICY: &str = "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: tier}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
  validations: [{expression: \"has(object.metadata.labels) && 'tier' in object.metadata.labels\"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: tier}
spec: {policyName: tier, validationActions: [Deny]}
";

const WEBHOOK: &str = "apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: widgets}
webhooks:
  - name: widgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: 'https://example.com'}
    rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]
";

const OLD_API: &str = "apiVersion: flowcontrol.apiserver.k8s.io/v1beta3
kind: FlowSchema
metadata: {name: old}
spec: {priorityLevelConfiguration: {name: low}}
";

fn reader(config_map: &str) -> String {
    pod(&format!("      envFrom: [{{configMapRef: {{name: {config_map}}}}}]"))
}

fn demanding_definition() -> String {
    widget_definition(10).replace(
        "        properties:\n",
        "        required: [mode]\n        properties:\n          mode: {type: string}\n",
    )
}

/// Edits that suit any repository.
fn edits_of_settings() -> Vec<Edit> {
    let files = [
        "kubernetesVersion: '1.30'",
        "kubernetesVersion: '1.30,1.34'",
        "cluster: new",
        "policies: [.team/policy.yaml]",
        "crds: [.team/widget.yaml]",
        "rules: {api: warning}",
        "rules: {api: 'off', ref: error}",
        "ignore: [{rule: api/label, reason: later}]",
        "explore: true",
        "",
    ];
    let mut edits = Vec::from_iter(files.map(|text| ("kubevet.yaml", text.into())));
    edits.push((".team/policy.yaml", POLICY.replace("'tier' in", "'team' in")));
    edits.push((".team/widget.yaml", widget_definition(2)));
    edits
}

fn apply(project: &Project, edits: &[Edit]) {
    for (file, content) in edits {
        if content.is_empty() {
            std::fs::remove_file(project.root().join(file)).ok();
        } else {
            project.write(file, content);
        }
    }
}

fn hold_to_the_rule(project: &Project, mut edits: Vec<Edit>) {
    apply(project, &[(".team/policy.yaml", POLICY.into()), (".team/widget.yaml", widget_definition(10))]);
    project.commit();
    project.git(&["tag", "start"]);
    edits.extend(edits_of_settings());
    let whole = || {
        let mut found = occurrences(&project.check(&[]));
        // Only a whole run can tell that no finding needs an ignore.
        found.retain(|finding| !finding.contains("settings/unused-ignore"));
        found
    };
    let cases = std::env::var("CHANGE_CASES").map_or(12, |cases| cases.parse().unwrap());
    let config =
        ProptestConfig { cases, rng_seed: RngSeed::Fixed(26), max_shrink_iters: 30, ..ProptestConfig::default() };
    let sides = (subsequence(edits.clone(), 0..6).prop_shuffle(), subsequence(edits, 1..4).prop_shuffle());
    let outcome =
        TestRunner::new(ProptestConfig { failure_persistence: None, ..config }).run(&sides, |(earlier, now)| {
            project.git(&["clean", "-qfd"]);
            project.git(&["reset", "-q", "--hard", "start"]);
            apply(project, &earlier);
            project.commit();
            let before = whole();
            apply(project, &now);
            let (after, new) = (whole(), occurrences(&project.check(&["--changed-since=HEAD", "--only-new"])));

            let missed: BTreeSet<_> = after.difference(&before).filter(|added| !new.contains(*added)).collect();
            let is_of_change = |it: &str| {
                [" update/", " render/unlisted", " settings/", "warning ref/missing", "error ref/missing"]
                    .iter()
                    .any(|rule| it.contains(rule))
            };
            let invented: BTreeSet<_> = new.difference(&after).filter(|finding| !is_of_change(finding)).collect();
            prop_assert!(missed.is_empty() && invented.is_empty(), "missed {missed:#?}, invented {invented:#?}");
            Ok(())
        });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn it_holds_for_overlays_charts_and_plain_files() {
    let switched = "{{- if .Values.extra }}\n".to_owned() + &settings("Extra", "") + "{{- end }}\n";
    let edits = vec![
        ("base/settings.yaml", settings("settings", "tier: a+b")),
        ("base/settings.yaml", settings("renamed", "")),
        ("base/settings.yaml", String::new()),
        ("extra/more.yaml", settings("more", "a: -b")),
        ("prod/kustomization.yaml", String::new()),
        ("test/kustomization.yaml", "resources: [../base]\nnamespace: Test\n".into()),
        ("chart/values.yaml", "name: web\nextra: true\n".into()),
        ("chart/templates/extra.yaml", switched),
        ("chart/ci/bad.yaml", "name: Web\n".into()),
        ("chart/charts/db/values.yaml", String::new()),
        ("crds/widget.yaml", widget_definition(4)),
        ("crds/widget.yaml", demanding_definition()),
        ("crds/widget.yaml", "broken: [".into()),
        ("crds/widget.yaml", String::new()),
        ("hooks/webhook.yaml", WEBHOOK.into()),
        ("hooks/webhook.yaml", String::new()),
        ("policies/tier.yaml", POLICY.into()),
        ("plain/widget.yaml", widget(11)),
        ("plain/again.yaml", settings("first", "a: b")),
        ("plain/first.yaml", String::new()),
        ("plain/old.yaml", OLD_API.into()),
        ("pods/reader.yaml", reader("first")),
        ("pods/reader.yaml", reader("settings")),
        ("kubevet.yaml", "targets: [{path: chart, set: [name=Web]}]".into()),
        ("kubevet.yaml", "exclude: [plain]".into()),
        ("pods/host.yaml", settings("host", "host: '${HOST}'")),
        ("deploy.sh", "envsubst < pods/host.yaml | kubectl apply -f -\n".into()),
        ("deploy.sh", "kubectl apply -f pods/host.yaml\n".into()),
    ];
    hold_to_the_rule(&shop(), edits);
}

const TEMPLATE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}\n";

/// The folders `base` and `apps`, and the chart `web`, which some controller deploys.
fn fleet(deployers: &[(&str, &str)]) -> (Project, Vec<Edit>) {
    let files = [
        ("base/widgets.yaml", &*widget_definition(10)),
        ("base/settings.yaml", &settings("settings", "tier: web")),
        ("apps/widget.yaml", &widget(5)),
        ("apps/reader.yaml", &reader("settings")),
        ("web/Chart.yaml", CHART),
        ("web/values.yaml", "name: web\n"),
        ("web/templates/settings.yaml", TEMPLATE),
    ];
    let edits = vec![
        ("base/widgets.yaml", widget_definition(4)),
        ("base/widgets.yaml", demanding_definition()),
        ("base/widgets.yaml", String::new()),
        ("base/webhook.yaml", WEBHOOK.into()),
        ("base/webhook.yaml", String::new()),
        ("base/policy.yaml", POLICY.into()),
        ("base/settings.yaml", settings("setings", "")),
        ("base/settings.yaml", settings("settings", "tier: '${TIER}'")),
        ("base/settings.yaml", "broken: [".into()),
        ("base/old.yaml", OLD_API.into()),
        ("apps/twin.yaml", settings("web", "a: -b")),
        ("apps/reader.yaml", reader("Settings")),
        ("apps/widget.yaml", widget(11)),
        ("apps/kustomization.yaml", "resources: [widget.yaml]\n".into()),
        ("web/values.yaml", "name: Web\n".into()),
        ("web/values.yaml", "name: settings\n".into()),
        ("web/templates/broken.yaml", "{{ .Values.a.b }}".into()),
        ("kubevet.yaml", "exclude: [apps]".into()),
    ];
    (committed(&[&files, deployers].concat()), edits)
}

#[test]
fn it_holds_for_flux() {
    let release = |values: &str| {
        format!(
            "apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: web, namespace: default}}
spec:
  interval: 1m
  chart: {{spec: {{chart: ./web, sourceRef: {{kind: GitRepository, name: flux-system, namespace: flux-system}}}}}}
  values: {{{values}}}
"
        )
    };
    let deployer =
        |name, more: &str| kustomization(name, name, &format!("prune: true, targetNamespace: default, {more}"));
    let (project, mut edits) = fleet(&[
        ("clusters/prod/base.yaml", &deployer("base", "")),
        ("clusters/prod/apps.yaml", &deployer("apps", "")),
        ("clusters/prod/web.yaml", &release("")),
        ("clusters/test/apps.yaml", &deployer("apps", "")),
    ]);
    edits.extend([
        ("clusters/prod/base.yaml", deployer("base", "postBuild: {substitute: {TIER: a+b}}")),
        ("clusters/prod/base.yaml", String::new()),
        ("clusters/prod/apps.yaml", deployer("apps", "dependsOn: [{name: base}]")),
        ("clusters/prod/web.yaml", release("name: w_b")),
        ("clusters/prod/web.yaml", String::new()),
        ("clusters/test/base.yaml", deployer("base", "")),
        ("clusters/test/apps.yaml", String::new()),
    ]);
    hold_to_the_rule(&project, edits);
}

#[test]
fn it_holds_for_argo_cd() {
    let set = |folders: &str, more: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: all, namespace: argocd}}
spec:
  generators: [{{git: {{repoURL: 'https://example.com/fleet.git', revision: HEAD, directories: [{folders}]}}}}]
  template:
    metadata: {{name: '{{{{path.basename}}}}'}}
    spec:
      project: shop
      destination: {{server: 'https://kubernetes.default.svc', namespace: default}}
      source: {{repoURL: 'https://example.com/fleet.git', path: '{{{{path}}}}', {more}}}
"
        )
    };
    let project = |kinds: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {{name: shop, namespace: argocd}}
spec:
  sourceRepos: ['*']
  destinations: [{{server: '*', namespace: '*'}}]
  clusterResourceWhitelist: [{kinds}]
"
        )
    };
    let all = "{path: base}, {path: apps}, {path: web}";
    let (repository, mut edits) =
        fleet(&[("argo/set.yaml", &set(all, "")), ("argo/project.yaml", &project("{group: '*', kind: '*'}"))]);
    edits.extend([
        ("argo/set.yaml", set("{path: apps}, {path: web}", "")),
        ("argo/set.yaml", set("{path: web}", "helm: {values: 'name: w_b'}")),
        ("argo/set.yaml", String::new()),
        ("argo/project.yaml", project("")),
        ("argo/project.yaml", String::new()),
    ]);
    hold_to_the_rule(&repository, edits);
}

#[test]
fn what_the_earlier_settings_excused_is_new() {
    let project = committed(&[("a.yaml", &settings("a", "a: -b"))]);
    project.run(&["--write-baseline", "known.json"]);
    for (earlier, is_new) in [
        ("ignore: [{rule: api/label, reason: later}]", true),
        ("rules: {api: warning}", true),
        ("baseline: known.json", true),
        ("exclude: [a.yaml]", true),
        ("not: valid", true),
        ("timeout: 60", false),
    ] {
        project.write("kubevet.yaml", earlier);
        project.commit();
        project.write("kubevet.yaml", "onlyNew: true");
        assert_eq!(project.check(&["--changed-since=HEAD"]).status, i32::from(is_new), "{earlier}");
    }
}

#[test]
fn an_old_failure_to_render_does_not_excuse_an_edit() {
    let project = committed(&[("web/Chart.yaml", CHART), ("web/templates/a.yaml", "{{ .Values.a.b }}")]);
    project.write("kubevet.yaml", "onlyNew: true");
    assert_eq!(project.check(&["--changed-since=HEAD"]).status, 0);
    project.write("web/templates/b.yaml", pod(""));
    project.write("web/Chart.yaml", CHART.replace("1.0.0", "1.0.1"));
    assert_eq!(project.check(&["--changed-since=HEAD"]).faults(), ["error render/failed"]);
}

#[test]
fn an_old_fault_stays_old_in_the_upgrade_of_a_chart() {
    let template = pod("      stdn: true\n{{- if .Release.IsUpgrade }}\n      tty: true\n{{- end }}");
    let project = committed(&[("Chart.yaml", CHART), ("templates/a.yaml", &template)]);
    project.write("templates/a.yaml", template.replace("web:1.0", "web:1.1"));
    let report = project.check(&["--changed-since=HEAD", "--only-new"]);
    assert_eq!((report.status, report.targets().len()), (0, 2), "{report:?}");
}
