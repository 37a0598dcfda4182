//! The objects that Flux builds of a folder. `.ci/run` also holds them against the real `flux build`.

use serde_json::Value;

use crate::flux::{DEPLOYMENT, data, deploy, kustomization, names, write_chart};
use crate::support::{Output, Project};

const LISTED: (&str, &str) = ("apps/kustomization.yaml", "resources: [web.yaml]\n");

/// The fields of a Kustomization, and a value that its build has.
const BUILDS: [(&str, &str, Option<&str>); 8] = [
    ("  commonMetadata: {labels: {team: a}}", "/metadata/labels/team", Some("a")),
    ("  commonMetadata: {labels: {team: a}}", "/spec/template/metadata/labels/team", None),
    ("  commonMetadata: {annotations: {note: a}}", "/spec/template/metadata/annotations/note", None),
    (
        "  commonMetadata: {annotations: {note: '${A}'}}\n  postBuild: {substitute: {A: a/b/c}}",
        "/metadata/annotations/note",
        Some("${A}"),
    ),
    ("  postBuild: {substitute: {A: a/b/c}}", "/metadata/annotations/last", Some("c")),
    ("  postBuild: {substitute: {A: a/b/c}}", "/metadata/annotations/first", Some("a")),
    ("  namePrefix: a-\n  nameSuffix: -z", "/metadata/name", Some("a-web-z")),
    ("  components: [../none]\n  ignoreMissingComponents: true", "/metadata/name", Some("web")),
];

fn annotated(fields: &str) -> Project {
    let web =
        DEPLOYMENT.replace("  name: web\n", "  name: web\n  annotations: {last: '${A##*/}', first: '${A%%/*}'}\n");
    deploy(fields, &[LISTED, ("apps/web.yaml", &web)])
}

/// The first Deployment of a stream.
pub fn deployment(output: &Output) -> Value {
    let mut objects = output.stdout.split("\n---").filter_map(|text| serde_yaml::from_str::<Value>(text).ok());
    objects.find(|it| it["kind"] == "Deployment").unwrap_or_else(|| panic!("{output:?}"))
}

#[test]
fn the_fields_of_a_kustomization_apply_in_the_controllers_order() {
    for (fields, pointer, expected) in BUILDS {
        let built = deployment(&annotated(fields).run(&["render"]));
        assert_eq!(built.pointer(pointer).and_then(Value::as_str), expected, "{fields}");
    }
}

#[test]
#[ignore = "needs flux"]
fn flux_builds_the_same() {
    // `flux build` leaves `commonMetadata` to the controller.
    for (fields, ..) in BUILDS.into_iter().filter(|(fields, ..)| !fields.contains("commonMetadata")) {
        let project = annotated(fields);
        let mut flux = assert_cmd::Command::new("flux");
        flux.current_dir(project.root()).env("KUBECONFIG", project.outside().join("none"));
        flux.args([
            "build",
            "kustomization",
            "apps",
            "--dry-run",
            "--path=apps",
            "--kustomization-file=clusters/prod/apps.yaml",
        ]);
        let mut expected = deployment(&flux.output().unwrap().into());
        expected["metadata"].as_object_mut().unwrap().remove("labels");
        assert_eq!(deployment(&project.run(&["render"])), expected, "{fields}");
    }
}

/// What tells kubevet the release of Flux that a cluster runs.
pub fn instance(version: &str) -> String {
    format!(
        "apiVersion: fluxcd.controlplane.io/v1\nkind: FluxInstance\nmetadata: {{name: flux, namespace: flux-system}}\n\
        spec:\n  distribution: {{version: '{version}', registry: example.com/fluxcd}}\n"
    )
}

#[test]
fn images_and_undefined_variables_follow_the_release_that_is_deployed() {
    let renamed = "resources: [web.yaml, a.yaml]\nimages: [{name: example.com/web, newName: example.org/web}]\n";
    let fields = "  images: [{name: example.com/web, newTag: '2.0'}]\n  postBuild: {substitute: {A: a}}";
    let undefined = data("ConfigMap", "{a: 'x${B}'}");
    for (version, image, severity) in
        [("2.8.x", "example.com/web:2.0", "warning"), ("2.9.x", "example.org/web:2.0", "error")]
    {
        let files = [("apps/kustomization.yaml", renamed), ("apps/web.yaml", DEPLOYMENT), ("apps/a.yaml", &undefined)];
        let project = deploy(fields, &files);
        project.write("clusters/prod/flux.yaml", instance(version));
        assert_eq!(deployment(&project.run(&["render"]))["spec"]["template"]["spec"]["containers"][0]["image"], image);
        assert_eq!(project.check(&[]).faults(), [format!("{severity} placeholder/undefined data[a]")]);
    }
}

#[test]
fn a_build_sees_the_artifact_and_not_the_checkout() {
    let generator = "configMapGenerator: [{name: logo, files: [logo.png]}]\n";
    for (ignored, status) in [(None, 1), (Some("docs/\n"), 0), (Some("logo.*\n"), 1)] {
        let project = deploy("", &[("apps/kustomization.yaml", generator), ("apps/logo.png", "picture")]);
        ignored.inspect(|patterns| project.write(".sourceignore", patterns));
        assert_eq!(project.check(&[]).status, status, "{ignored:?}");
    }
}

#[test]
fn flux_builds_an_empty_kustomization_and_no_chart() {
    let head = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n";
    assert!(deploy("", &[("apps/kustomization.yaml", head)]).check(&[]).faults().is_empty());
    let project = deploy("", &[("apps/kustomization.yaml", "helmCharts: [{name: web}]\n")]);
    write_chart(&project, "apps/charts/web");
    let report = project.check(&[]);
    assert!(report.status == 1 && report.findings()[0].to_string().contains("helmCharts"), "{:?}", report.findings());
}

#[test]
fn a_root_that_manages_itself_fills_in_its_children() {
    let root = kustomization(
        "flux-system",
        "./clusters/prod",
        "  targetNamespace: flux-system\n  postBuild: {substitute: {ENV: prod}}",
    );
    let project = Project::new(&[
        ("clusters/prod/root.yaml", &root),
        ("clusters/prod/apps.yaml", &kustomization("apps", "./apps/${ENV}", "")),
        ("apps/prod/web.yaml", &DEPLOYMENT.replace("replicas: 1", "replicas: many")),
    ]);
    let report = project.check(&[]);
    assert_eq!(report.places(), ["apps/prod/web.yaml:6"]);
    assert_eq!(names(&report).len(), 2);
}

#[test]
fn flux_applies_on_the_server_and_gives_no_namespace() {
    let long =
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {{a: {}}}\n", "a".repeat(300_000));
    assert!(deploy("", &[("apps/a.yaml", &long)]).check(&[]).faults().is_empty());
    let project = deploy("", &[("apps/web.yaml", DEPLOYMENT)]);
    project.write(
        "clusters/prod/apps.yaml",
        kustomization("apps", "./apps", "").replace("  targetNamespace: default\n", ""),
    );
    assert_eq!(project.check(&[]).faults(), ["error deploy/namespace metadata.namespace"]);
}

#[test]
fn what_goes_to_another_cluster_does_not_clash_with_this_one() {
    let secret = |name: &str| format!("  kubeConfig: {{secretRef: {{name: {name}}}}}");
    for (first, second, clashes) in
        [(String::new(), secret("edge"), 0), (secret("far"), secret("edge"), 0), (secret("edge"), secret("edge"), 1)]
    {
        let project = deploy(&first, &[("apps/web.yaml", DEPLOYMENT)]);
        project.write("clusters/prod/more.yaml", kustomization("more", "./apps", &second));
        assert_eq!(project.check(&[]).faults().len(), clashes, "{first} {second}");
    }
}
