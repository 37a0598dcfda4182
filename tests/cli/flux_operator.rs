//! The Flux Operator: a FluxInstance's `sync`, and ResourceSets.

use crate::flux::{DEPLOYMENT, assert_unchecked, kustomization, names};
use crate::flux_build::instance;
use crate::support::Project;

/// `spec` starts on line 5.
fn set(spec: &str) -> String {
    format!(
        "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {{name: all, namespace: flux-system}}\nspec:\n{spec}\n---\n"
    )
}

fn provider(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSetInputProvider\n\
        metadata: {{name: {name}, namespace: flux-system, labels: {{use: tenants}}}}\nspec: {{{spec}}}\n---\n"
    )
}

fn account(name: &str) -> String {
    format!(
        "  resources:\n    - {{apiVersion: v1, kind: ServiceAccount, metadata: {{name: '{name}', namespace: default}}}}"
    )
}

fn cluster(manifests: &str) -> Project {
    Project::new(&[("clusters/prod/all.yaml", manifests)])
}

#[test]
fn an_instance_deploys_the_folder_that_it_syncs() {
    let sync = "  sync: {kind: GitRepository, url: 'https://example.com/team/fleet', ref: refs/heads/main, path: fleet/prod}\n";
    let patches = "  kustomize:\n    patches:\n      - target: {kind: Kustomization}\n        \
        patch: '- {op: add, path: /spec/postBuild, value: {substitute: {ENV: prod}}}'\n";
    let project = Project::new(&[
        ("bootstrap/flux.yaml", &(instance("2.x") + sync + patches)),
        ("fleet/prod/apps.yaml", &kustomization("apps", "./apps/${ENV}", "")),
        ("apps/prod/web.yaml", &DEPLOYMENT.replace("replicas: 1", "replicas: many")),
    ]);
    project.git(&["remote", "add", "origin", "https://example.com/team/fleet"]);
    let report = project.check(&[]);
    assert_eq!(report.places(), ["apps/prod/web.yaml:6"]);
    assert!(names(&report).iter().any(|name| name.ends_with("Kustomization flux-system/apps")), "{:?}", names(&report));
    project.write("bootstrap/flux.yaml", instance("2.x") + &sync.replace("fleet/prod", "fleet/prdo"));
    assert!(project.check(&[]).faults().contains(&"error render/source spec.sync.path".into()));
}

#[test]
fn a_set_gives_its_resources_for_each_input() {
    let inputs = "  inputs: [{team: red}, {team: Blue Sky}]";
    let fixed = provider("site", "type: Static, defaultValues: {team: green}");
    let text = "  resourcesTemplate: |\n    <<- range $n := until 2 >>\n    ---\n    \
        {apiVersion: v1, kind: ServiceAccount, metadata: {name: sa-<< $n >>, namespace: default}}\n    <<- end >>";
    let from = |inputs: &str, name: &str| set(&format!("{inputs}\n{}", account(name))) + &fixed;
    for (manifests, expected) in [
        (from(inputs, "sa-<< inputs.team | slugify >>"), &["red", "blue-sky"][..]),
        (from(inputs, "sa-shared"), &["shared"]),
        (from("  inputsFrom: [{kind: ResourceSetInputProvider, name: site}]", "sa-<< inputs.team >>"), &["green"]),
        (from("  inputsFrom: [{selector: {matchLabels: {use: tenants}}}]", "sa-<< inputs.team >>"), &["green"]),
        (
            from(
                "  inputs: [{zone: a}, {zone: b}]\n  inputsFrom: [{name: site}]\n  inputStrategy: {name: Permute}",
                "sa-<< inputs.all.zone >>-<< inputs.site.team >>",
            ),
            &["a-green", "b-green"],
        ),
        (set(text), &["0", "1"]),
    ] {
        let output = cluster(&manifests).run(&["render"]);
        let found: Vec<_> = output.stdout.lines().filter_map(|line| line.strip_prefix("  name: sa-")).collect();
        assert_eq!(found, expected, "{manifests} {output:?}");
    }
}

#[test]
fn a_fault_of_a_set_points_at_its_resource() {
    for (name, fault) in [
        ("<< inputs.team >>", "error api/name metadata.name"),
        ("<< inputs.taem >>", "error render/controller spec.resources[0]"),
    ] {
        let report = cluster(&set(&format!("  inputs: [{{team: Red}}]\n{}", account(name)))).check(&[]);
        assert_eq!((report.faults(), report.places()), (vec![fault.into()], vec!["clusters/prod/all.yaml:7".into()]));
    }
}

#[test]
fn what_a_set_makes_is_followed() {
    let deployer = kustomization("<< inputs.app >>", "./apps/<< inputs.app >>", "").replace('\n', "\n    ");
    let project = cluster(&set(&format!("  inputs: [{{app: web}}]\n  resourcesTemplate: |\n    {deployer}")));
    project.write("apps/web/web.yaml", DEPLOYMENT);
    let report = project.check(&[]);
    assert!(
        report.faults().is_empty() && names(&report).contains(&"clusters/prod: Kustomization flux-system/web"),
        "{report:?}"
    );
}

#[test]
fn inputs_that_only_the_cluster_has_are_counted() {
    let manifests = set(&format!("  inputsFrom: [{{name: pulls}}]\n{}", account("pr-<< inputs.id >>")))
        + &provider("pulls", "type: GitHubPullRequest, url: 'https://example.com/team/app'");
    assert_unchecked(&cluster(&manifests).check(&[]), "only the cluster knows");
}
