//! Skaffold as a deployer.

use crate::helmfile::{assert_survives_damage, findings, lines, with_chart};
use crate::support::{Project, pod};

/// A configuration that goes on with these lines. The first is line 3.
fn config(version: &str, rest: &str) -> String {
    format!("apiVersion: skaffold/{version}\nkind: Config\n{rest}\n")
}

/// A search passes over a dot folder, so a fault there shows that Skaffold was followed.
fn with_broken_pod(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write(".k8s/pod.yaml", pod("      imag: a"));
    project.write(".k8s/base/kustomization.yaml", "resources: [account.yaml]");
    project.write(".k8s/base/account.yaml", "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: A_}\n");
    project
}

const POD: &str = "error .k8s/pod.yaml:9";
const ACCOUNT: &str = "error .k8s/base/account.yaml:3";

#[test]
fn manifests_are_found_in_each_schema() {
    for (version, rest, expected) in [
        ("v1alpha1", "deploy: {kubectl: {manifests: [{paths: [.k8s/pod.yaml]}]}}", POD),
        ("v1", "deploy: {kubectl: {manifests: ['.k8s/*.yaml']}}", POD),
        ("v1beta9", "deploy: {kustomize: {path: .k8s/base}}", ACCOUNT),
        ("v2beta29", "deploy: {kustomize: {paths: [.k8s/base]}}", ACCOUNT),
        ("v3", "manifests: {rawYaml: ['.k8s/p*']}", POD),
        ("v4beta11", "manifests: {kustomize: {paths: [.k8s/base]}}", ACCOUNT),
    ] {
        let project = with_broken_pod(&[("skaffold.yaml", &config(version, rest))]);
        assert_eq!(lines(&project.check(&[])), [expected], "{version}");
    }
}

#[test]
fn each_profile_is_checked_with_its_patches() {
    let base =
        "deploy:\n  helm:\n    releases:\n    - {name: web, chartPath: chart, setValues: {memory: 1G}}\nprofiles:\n";
    for (profile, line) in [
        ("- name: big\n  patches:\n  - path: /deploy/helm/releases/0/setValues/memory\n    value: 2GB", 11),
        ("- name: big\n  deploy:\n    helm: {releases: [{name: web, chartPath: chart, overrides: {memory: 2GB}}]}", 10),
    ] {
        let project = with_chart(&[("skaffold.yaml", &config("v4beta1", &format!("{base}{profile}")))]);
        let report = project.check(&[]);
        assert_eq!(lines(&report), [format!("error skaffold.yaml:{line}")]);
        assert_eq!(report.targets().len(), 2);
    }
}

#[test]
fn a_required_configuration_has_its_own_folder_and_profiles() {
    let root = "requires: [{path: web, configs: [web], activeProfiles: [{name: pods}]}]";
    let web = "metadata: {name: web}\nrequires: [{path: ../skaffold.yaml}]\n\
        profiles: [{name: pods, manifests: {rawYaml: [../.k8s/pod.yaml]}}]";
    let other = "metadata: {name: other}\nmanifests: {kustomize: {paths: [../.k8s/base]}}";
    let both = [config("v3", web), config("v3", other)].join("---\n");
    let project = with_broken_pod(&[("skaffold.yaml", &config("v3", root)), ("web/skaffold.yaml", &both)]);
    assert_eq!(lines(&project.check(&[])), [POD]);
}

#[test]
fn a_built_image_is_unknown_and_hides_no_other_fault() {
    for (version, image) in [
        ("v2beta29", "artifactOverrides: {tag: web}"),
        ("v4beta1", "setValueTemplates: {tag: '{{.IMAGE_TAG_web}}@{{.IMAGE_DIGEST_web}}'}"),
    ] {
        let rest = format!(
            "deploy:\n  helm:\n    releases:\n    - {{name: web, chartPath: chart, valuesFiles: [own.yaml], {image}}}"
        );
        let project = with_chart(&[("skaffold.yaml", &config(version, &rest)), ("own.yaml", "tag: null\n")]);
        assert_eq!(findings(&project.check(&[])), [""; 0], "{version}");
        project.write("own.yaml", "tag: null\nmemory: 2GB\n");
        assert_eq!(lines(&project.check(&[])), ["error own.yaml:2"], "{version}");
    }
}

#[test]
fn only_an_image_that_skaffold_builds_is_replaced() {
    let rest = "build: {artifacts: [{image: 'ko://example.com/Shop/web'}]}\nmanifests: {rawYaml: [pod.yaml]}";
    let project = Project::new(&[("skaffold.yaml", &config("v4beta1", rest))]);
    for (image, expected) in [("ko://example.com/Shop/web", 0), ("ko://example.com/Shop/webs", 1)] {
        project.write("pod.yaml", pod("").replace("example.com/web:1.0", image));
        assert_eq!(project.check(&[]).findings().len(), expected, "{image}");
    }
}

#[test]
fn a_missing_path_is_an_error_where_skaffold_stops() {
    for (rest, severity) in [
        ("manifests: {kustomize: {paths: [absent]}}", "error"),
        ("manifests: {helm: {releases: [{name: web, chartPath: chart, valuesFiles: [absent.yaml]}]}}", "error"),
        ("requires: [{path: absent.yaml}]", "error"),
        ("manifests: {rawYaml: [absent.yaml]}", "warning"),
    ] {
        let report = with_chart(&[("skaffold.yaml", &config("v3", rest))]).check(&[]);
        assert_eq!(findings(&report), [format!("{severity} render/missing-file skaffold.yaml:3")], "{rest}");
    }
}

#[test]
fn flags_for_helm_give_values_too() {
    for flags in ["[--values, own.yaml]", "[--wait, --values=own.yaml]"] {
        let rest =
            format!("deploy: {{helm: {{flags: {{install: {flags}}}, releases: [{{name: web, chartPath: chart}}]}}}}");
        let project = with_chart(&[("skaffold.yaml", &config("v3", &rest)), ("own.yaml", "memory: 2GB")]);
        assert_eq!(lines(&project.check(&[])), ["error own.yaml:1"], "{flags}");
    }
}

#[test]
fn a_kustomization_may_need_a_file_that_git_ignores() {
    let project = Project::new(&[
        ("skaffold.yaml", &config("v3", "manifests: {kustomize: {paths: [local]}}")),
        ("local/kustomization.yaml", "secretGenerator: [{name: login, envs: [login.env]}]"),
    ]);
    assert_eq!(lines(&project.check(&[])), ["error local/kustomization.yaml:1"]);
    project.write(".gitignore", "*.env");
    assert_eq!(lines(&project.check(&[])), [""; 0]);
}

#[test]
fn a_damaged_configuration_is_no_crash() {
    let rest = "requires: [{path: ., configs: [a]}]\nmetadata: {name: a}\nmanifests:\n  rawYaml: ['k8s/*/[a-z].yaml']\n  \
        helm:\n    releases:\n    - name: '{{.USER}}'\n      remoteChart: oci://example.com/a\n      setValues: {a: [1]}\n\
        profiles:\n- name: b\n  patches:\n  - {op: copy, from: /manifests, path: /manifests/helm/a}";
    assert_survives_damage(&Project::new(&[("skaffold.yaml", &config("v3", rest))]), &["skaffold.yaml"]);
}
