//! The repository's own ValidatingAdmissionPolicies.

use crate::custom_resources::kubectl;
use crate::support::{Project, Report};

const POLICIES: &str = include_str!("../fixtures/admission/policies.yaml");
const SOUND_POD: &str = "containers: [{name: a, image: 'a:1', resources: {limits: {cpu: 2}}}]";

/// `id` is `namespace/name`.
fn metadata(id: &str, policy: &str) -> String {
    let (namespace, name) = id.split_once('/').unwrap();
    format!("metadata: {{name: {name}, namespace: '{namespace}', labels: {{policy: {policy}}}}}")
}

fn deployment(id: &str, policy: &str, replicas: &str, pod: &str) -> String {
    let template = format!("{{metadata: {{labels: {{a: b}}}}, spec: {{{pod}}}}}");
    let spec = format!("{{replicas: {replicas}, selector: {{matchLabels: {{a: b}}}}, template: {template}}}");
    format!("apiVersion: apps/v1\nkind: Deployment\n{}\nspec: {spec}\n", metadata(id, policy))
}

fn secret(policy: &str, data: &str) -> String {
    format!("apiVersion: v1\nkind: Secret\n{}\nstringData: {{{data}}}\n", metadata("loose/a", policy))
}

/// Objects, each with its finding, if any.
fn cases() -> Vec<(String, &'static str)> {
    let pod = |id, pod: &str| deployment(id, "pods", "1", pod);
    let latest = SOUND_POD.replace("a:1", "a");
    vec![
        (deployment("strict/a", "replicas", "4", SOUND_POD), "error policy/admission spec.replicas"),
        (deployment("strict/a", "replicas", "3", SOUND_POD), ""),
        (deployment("strict/a", "replicas", "null", SOUND_POD), ""),
        (deployment("strict/a", "other", "4", SOUND_POD), ""),
        (deployment("loose/a", "replicas", "4", SOUND_POD), ""),
        (pod("loose/a", &format!("{SOUND_POD}, hostNetwork: false")), ""),
        (
            pod("loose/a", &format!("{SOUND_POD}, hostNetwork: true")),
            "error policy/admission spec.template.spec.hostNetwork",
        ),
        (pod("loose/a", &latest), "error policy/admission spec.template.spec.containers"),
        (
            pod("loose/a", "containers: [{name: a, image: 'a:1'}]"),
            "error policy/admission spec.template.spec.containers",
        ),
        (pod("loose/excluded", &latest), ""),
        (pod("loose/legacy-a", &latest), ""),
        (secret("secrets", "password: hunter2"), "error policy/admission data[password]"),
        (secret("secrets", "password: twelve-bytes"), ""),
        (secret("secrets", "token: a"), ""),
        (secret("advice", "password: hunter2"), "warning policy/admission data[password]"),
    ]
}

fn check_beside(policies: &str, object: &str) -> Report {
    Project::new(&[("all.yaml", &format!("{policies}---\n{object}"))]).check(&["all.yaml"])
}

#[test]
fn bound_policies_judge_what_is_deployed_with_them_or_given_to_them() {
    for (object, finding) in cases() {
        let project = Project::new(&[("policies/all.yaml", POLICIES), ("object.yaml", &object)]);
        for report in [check_beside(POLICIES, &object), project.check(&["object.yaml", "--policies", "policies"])] {
            assert_eq!(report.faults().concat(), finding, "{object}");
            assert_eq!(report.json["summary"]["unchecked"], 0, "{object}");
        }
    }
}

#[test]
#[ignore = "needs an API server: run tools/live-test"]
fn each_verdict_agrees_with_a_live_server() {
    let project = Project::new(&[("policies.yaml", POLICIES)]);
    assert!(kubectl(&project, &["apply", "--filename", "policies.yaml"]).status.success());
    for (object, finding) in cases() {
        project.write("object.yaml", &object);
        let reply = || kubectl(&project, &["create", "--dry-run=server", "--filename", "object.yaml"]);
        // The server takes a moment to start enforcing a new policy.
        let agrees = (0..50).any(|_| reply().status.success() != finding.starts_with("error"));
        assert!(agrees, "{object}{:?}", reply());
    }
}

#[test]
fn a_computed_message_is_shown_unless_it_could_quote_a_secret() {
    let message = |object: &str| check_beside(POLICIES, object).findings()[0]["message"].clone();
    assert_eq!(message(&deployment("strict/a", "replicas", "4", SOUND_POD)), "replicas: at most 3 replicas in strict");
    assert_eq!(message(&secret("secrets", "password: hunter2")), "secrets: the password is too short");
}

#[test]
fn a_denial_that_rests_on_what_was_not_rendered_is_a_warning() {
    let object = deployment("strict/a", "replicas", "4", SOUND_POD);
    let warning = ["warning policy/admission spec.replicas"];
    let without_namespace = POLICIES.replace("{name: strict, labels", "{name: other, labels");
    // Few namespaces have the label that the binding asks for, so that denial is only counted.
    let report = check_beside(&without_namespace, &object);
    assert!(report.faults().is_empty() && report.json.to_string().contains("namespaces with a label"), "{report:#?}");

    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: strict, labels: {tier: strict}}\n---\n";
    let project = Project::new(&[("policies.yaml", POLICIES), ("object.yaml", &format!("{namespace}{object}"))]);
    assert_eq!(project.check(&["policies.yaml", "object.yaml"]).faults(), warning);
}

#[test]
fn what_only_the_server_knows_is_unchecked() {
    let object = deployment("strict/a", "replicas", "4", SOUND_POD);
    let rule = "object.spec.replicas <= int(params.data.replicas)";
    for (old, new, reason) in [
        (rule, "request.userInfo.username == 'admin'", "the user"),
        (rule, "authorizer.group('apps').resource('deployments').check('scale').allowed()", "the authorizer"),
        ("paramRef: {name: limits", "paramRef: {name: other", "its parameters"),
    ] {
        let report = check_beside(&POLICIES.replace(old, new), &object);
        assert!(report.faults().is_empty() && report.json["unchecked"].to_string().contains(reason), "{report:?}");
    }
}

#[test]
fn a_custom_resource_is_judged_with_its_defaults() {
    let policies = POLICIES
        .replace("apiGroups: [\"\"]", "apiGroups: [example.com]")
        .replace("resources: [secrets]", "resources: [widgets]")
        .replace("object.type == 'Opaque' && size(object.data.password) >= 16", "object.spec.mode == 'Fast'");
    let crd = include_str!("../fixtures/custom/crd.yaml");
    let widget =
        format!("apiVersion: example.com/v1\nkind: Widget\n{}\nspec: {{}}\n---\n{crd}", metadata("loose/a", "secrets"));
    assert_eq!(check_beside(&policies, &widget).faults(), ["error policy/admission spec.mode"]);
}

#[test]
fn policies_that_cannot_be_read_stop_the_run() {
    let project = Project::new(&[("object.yaml", &secret("secrets", "a: b")), ("policies/broken.yaml", "a: [")]);
    for (place, reason) in
        [("policies", "policies/broken.yaml:1"), ("object.yaml", "names no ValidatingAdmissionPolicy")]
    {
        let output = project.run(&["object.yaml", "--policies", place]);
        assert!(output.status == 2 && output.stderr.contains(reason), "{output:?}");
    }
}
