//! Kyverno's ValidatingPolicy, the policies that are only counted, and what may mutate an object first.

use crate::placeholders::expect;
use crate::support::{Project, check_manifest};
use crate::wiring::{deployment, object};

const DENIED: &str = "error policy/admission";
const DOUBTED: &str = "warning policy/admission";
const FOR_PODS: &str = "{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}";

fn of_kyverno(kind: &str, id: &str, spec: &str) -> String {
    object("policies.kyverno.io/v1", kind, id, spec)
}

fn policy(expression: &str, rest: &str) -> String {
    let spec = format!(
        "matchConstraints: {{resourceRules: [{FOR_PODS}]}}, validations: [{{expression: \"{expression}\"}}], {rest}"
    );
    of_kyverno("ValidatingPolicy", "no-tty", &spec)
}

fn no_tty(rest: &str) -> String {
    policy("object.spec.containers.all(c, !has(c.tty))", rest)
}

fn web(namespace: &str) -> String {
    deployment(&format!("web, namespace: {namespace}"), "", "tty: true")
}

#[test]
fn a_policy_for_pods_judges_their_workloads() {
    let namespaced = no_tty("").replace("kind: V", "kind: NamespacedV").replace("no-tty", "no-tty, namespace: shop");
    expect(&[
        (no_tty("") + &deployment("web", "", ""), ""),
        (no_tty("validationActions: [Deny]") + &web("shop"), DENIED),
        (no_tty("validationActions: [Warn]") + &web("shop"), DOUBTED),
        (no_tty("validationActions: [Audit]") + &web("shop"), ""),
        (no_tty("evaluation: {admission: {enabled: false}}") + &web("shop"), ""),
        (no_tty("") + &web("kube-system"), ""),
        (namespaced.clone() + &web("shop"), DENIED),
        (namespaced + &web("blog"), ""),
    ]);
    for (rest, subject) in
        [("", "denies the object"), ("autogen: {podControllers: {controllers: []}}", "denies its pods")]
    {
        let report = check_manifest(&(no_tty(rest) + &web("shop")), &[]);
        assert_eq!(report.faults(), [format!("{DENIED} spec.template.spec.containers")]);
        assert!(report.json.to_string().contains(subject), "{report:#?}");
    }
}

#[test]
fn an_exception_lifts_a_policy_or_allows_values() {
    let exception = |name: &str, rest: &str| {
        let condition = format!("matchConditions: [{{name: a, expression: \"object.metadata.name == '{name}'\"}}]");
        of_kyverno(
            "PolicyException",
            "a",
            &format!("policyRefs: [{{name: no-tty, kind: ValidatingPolicy}}], {condition}, {rest}"),
        )
    };
    let by_image = policy("object.spec.containers.all(c, c.image in exceptions.allowedImages)", "");
    expect(&[
        (no_tty("") + &exception("web", "") + &web("shop"), ""),
        (no_tty("") + &exception("other", "") + &web("shop"), DENIED),
        (by_image.clone() + &exception("web", "images: [a]") + &web("shop"), ""),
        (by_image + &exception("web", "images: [b]") + &web("shop"), DENIED),
    ]);
}

#[test]
fn what_cannot_be_evaluated_is_counted() {
    let policies = [
        policy("resource.Get('v1', 'configmaps', 'a', 'b').data.c == 'd'", ""),
        object("kyverno.io/v1", "ClusterPolicy", "a", "rules: [{name: a, verifyImages: [{}]}]"),
        object("constraints.gatekeeper.sh/v1beta1", "K8sRequiredLabels", "a", ""),
    ];
    for policy in policies {
        let project = Project::new(&[("rules/a.yaml", &policy), ("web.yaml", &web("shop"))]);
        for arguments in [&["."][..], &["--policies=rules", "web.yaml"]] {
            let report = project.check(arguments);
            assert_eq!(report.faults(), [""; 0]);
            assert!(report.json["unchecked"].to_string().contains("was not evaluated"), "{policy}{report:#?}");
        }
    }
}

#[test]
fn what_may_change_the_field_makes_a_denial_a_warning() {
    let mutating = |field: &str| {
        let rule = format!(
            "match: {{resources: {{kinds: [Pod]}}}}, mutate: {{patchStrategicMerge: {{spec: {{containers: [{{{field}}}]}}}}}}"
        );
        object("kyverno.io/v1", "ClusterPolicy", "a", &format!("rules: [{{{rule}}}]"))
    };
    let webhook = |rule: &str, selector: &str| {
        let head = "---\napiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\nmetadata: {name: a}\n";
        let client = "clientConfig: {url: 'https://example.com'}, sideEffects: None, admissionReviewVersions: [v1]";
        format!(
            "{head}webhooks: [{{name: a.example.com, {client}, rules: [{rule}], objectSelector: {{{selector}}}}}]\n"
        )
    };
    let of_pods = no_tty("autogen: {podControllers: {controllers: []}}") + &web("shop");
    let level = object("v1", "Namespace", "shop, labels: {pod-security.kubernetes.io/enforce: baseline}", "");
    let privileged = level + &deployment("web, namespace: shop", "", "securityContext: {privileged: true}");
    expect(&[
        (of_pods.clone() + &mutating("tty: null"), DOUBTED),
        (of_pods.clone() + &mutating("stdin: false"), DENIED),
        (of_pods.clone() + &webhook(FOR_PODS, ""), DOUBTED),
        (of_pods.clone() + &webhook(FOR_PODS, "matchLabels: {inject: a}"), DENIED),
        (of_pods + &webhook(&FOR_PODS.replace("pods", "secrets"), ""), DENIED),
        (privileged.clone() + &mutating("securityContext: {privileged: false}"), "warning policy/pod-security"),
        (privileged + &mutating("stdin: false"), "error policy/pod-security"),
    ]);
}

#[test]
fn a_changed_policy_reaches_the_targets_that_it_judges() {
    let project =
        Project::new(&[("rules/a.yaml", &no_tty("validationActions: [Audit]")), ("shop/web.yaml", &web("shop"))]);
    project.commit();
    project.write("rules/a.yaml", no_tty(""));
    assert_eq!(project.check(&["--changed-since=HEAD"]).faults(), [format!("{DOUBTED} spec.template.spec.containers")]);
}
