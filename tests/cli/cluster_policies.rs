//! Kyverno's ClusterPolicy and Policy.

use crate::support::{Project, Report, check_manifest, text};
use crate::wiring::{deployment, object};

const FOR_PODS: &str = "match: {any: [{resources: {kinds: [Pod]}}]}";
const NO_LATEST: &str = "pattern: {spec: {containers: [{image: '!*:latest'}]}}";

/// `rule` and `spec` are more keys of the rule and of the policy.
fn policy_with(validate: &str, rule: &str, spec: &str) -> String {
    let rule = if rule.contains("match:") { rule.to_owned() } else { format!("{FOR_PODS}, {rule}") };
    let action = if spec.contains("validationFailureAction:") { "" } else { "validationFailureAction: Enforce," };
    let spec = format!("{action} rules: [{{name: rule, validate: {{{validate}}}, {rule}}}], {spec}");
    object("kyverno.io/v1", "ClusterPolicy", "policy", &spec)
}

fn policy(validate: &str) -> String {
    policy_with(validate, "", "")
}

/// A pod whose second container has these keys.
pub fn pod(container: &str) -> String {
    let image = if container.contains("image:") { "" } else { "image: 'example.com/b:1'," };
    let containers = format!("containers: [{{name: a, image: 'example.com/a:1'}}, {{name: b, {image} {container}}}]");
    object("v1", "Pod", "web, namespace: shop, labels: {app: web, tier.example.com/size: '3'}", &containers)
}

/// Each denial as `error spec.field`, and `unchecked` if a policy was not evaluated.
pub fn said(report: &Report) -> String {
    let mut all = Vec::from_iter(report.faults().iter().map(|fault| fault.replace(" policy/admission", "")));
    all.extend(report.json["unchecked"].to_string().contains("was not evaluated").then(|| "unchecked".into()));
    all.join(", ")
}

pub fn expect(rows: &[(String, &str)]) {
    for (manifest, expected) in rows {
        let report = check_manifest(manifest, &[]);
        assert_eq!(said(&report), *expected, "{manifest}{:#}", report.json);
    }
}

fn deny(key: &str, operator: &str, value: &str) -> String {
    format!("deny: {{conditions: {{all: [{{key: {key}, operator: {operator}, value: {value}}}]}}}}")
}

#[test]
fn a_pattern_points_at_the_field_that_does_not_match() {
    let of_container = |pattern: &str| policy(&format!("pattern: {{spec: {{containers: [{{{pattern}}}]}}}}"));
    let memory = of_container("'=(resources)': {'=(limits)': {memory: '64Mi-1Gi'}}");
    let pulls = of_container("(image): '*:latest', imagePullPolicy: Always");
    let labels = |pattern: &str| policy(&format!("pattern: {{metadata: {{labels: {{{pattern}}}}}}}")) + &pod("");
    let either = policy("anyPattern: [{spec: {hostname: '?*'}}, {spec: {containers: [{'X(tty)': 'null'}]}}]");
    let global = policy("pattern: {spec: {containers: [{'<(image)': '*/b:2'}], hostname: '?*'}}");
    let exists = policy("pattern: {spec: {'^(containers)': [{tty: true}]}}");
    expect(&[
        (policy(NO_LATEST) + &pod("image: 'b:latest'"), "error spec.containers[1].image"),
        (policy(NO_LATEST) + &pod(""), ""),
        (
            memory.clone() + &pod("resources: {limits: {memory: 2G}}"),
            "error spec.containers[1].resources.limits[memory]",
        ),
        (memory + &pod("resources: {limits: {memory: 1G}}"), ""),
        (pulls.clone() + &pod("image: 'b:latest', imagePullPolicy: Never"), "error spec.containers[1].imagePullPolicy"),
        (pulls.clone() + &pod("imagePullPolicy: Never"), ""),
        // The server's default is Always.
        (pulls + &pod("image: 'b:latest'"), ""),
        (labels("team: '?*'"), "error metadata.labels[team]"),
        (labels("app: 'db | web', '*/size': '>2 & <4'"), ""),
        (labels("'*/size': '>3'"), "error metadata.labels[tier.example.com/size]"),
        (labels("app: '{{ request.object.metadata.name }}'"), ""),
        (either.clone() + &pod(""), ""),
        (either + &pod("tty: true"), "error spec.containers[1].tty"),
        (global.clone() + &pod(""), ""),
        (global + &pod("image: 'example.com/b:2'"), "error spec.hostname"),
        (exists.clone() + &pod("tty: true"), ""),
        (exists + &pod(""), "error spec.containers"),
    ]);
}

#[test]
fn operators_and_functions_work_as_in_kyverno() {
    let rows = [
        ("'1024Mi'", "Equals", "1Gi", true),
        ("web-1", "Equals", "'web-*'", true),
        ("'1h'", "NotEquals", "3600", false),
        ("[a, b]", "AnyIn", "[b, c]", true),
        ("[a, b]", "AllIn", "[b, c]", false),
        ("[a, b]", "AnyNotIn", "['*']", false),
        ("[a, b]", "AllNotIn", "'[\"c\"]'", true),
        ("8080", "AnyIn", "'8000-9000'", true),
        ("'1.10.0'", "GreaterThan", "'1.9.0'", true),
        ("'90s'", "LessThanOrEquals", "1m", false),
        ("\"{{ sum(['1Gi', '512Mi']) }}\"", "Equals", "1536Mi", true),
        ("\"{{ divide('1Gi', '256Mi') }}\"", "Equals", "4", true),
        ("\"{{ split(request.name, 'e') | join('-', @) }}\"", "Equals", "w-b", true),
        ("\"{{ regex_replace_all('^(.)', request.name, '$1$1') }}\"", "Equals", "wweb", true),
        ("\"{{ semver_compare('1.2.3', '>=1.0.0 <1.2.0 || >2.0.0') }}\"", "Equals", "true", false),
        ("\"{{ path_canonicalize('/var//run/../lib/') }}\"", "Equals", "/var/lib", true),
        ("\"{{ parse_yaml(base64_decode('YTogMQ==')).a }}\"", "Equals", "1", true),
        (
            "\"{{ sort_by(items(request.object.metadata.labels, 'k', 'v'), &to_upper(v))[-1].k }}\"",
            "Equals",
            "app",
            true,
        ),
        ("\"{{ images.containers.b.[registry, path, tag] }}\"", "Equals", "[example.com, b, '1']", true),
        ("\"{{ request.object.spec.absent || 'none' }}\"", "Equals", "none", true),
        ("\"a-{{ request.object.{{ to_lower('KIND') }} }}\"", "Equals", "a-Pod", true),
    ];
    let rule = |(number, (key, operator, value, _)): (usize, &(&str, &str, &str, bool))| {
        format!("{{name: r{number}, {FOR_PODS}, validate: {{failureAction: Enforce, {}}}}}", deny(key, operator, value))
    };
    let rules = Vec::from_iter(rows.iter().enumerate().map(rule)).join(", ");
    let manifest = object("kyverno.io/v1", "ClusterPolicy", "policy", &format!("rules: [{rules}]")) + &pod("");
    let report = check_manifest(&manifest, &[]);
    assert!(!said(&report).contains("unchecked") && !said(&report).contains("warning"), "{:#}", report.json);
    for (number, row) in rows.iter().enumerate() {
        assert_eq!(report.json["findings"].to_string().contains(&format!("policy/r{number}:")), row.3, "{row:?}");
    }
}

#[test]
fn foreach_judges_each_element_that_meets_the_preconditions() {
    let each = |body: &str| {
        let not_a = "preconditions: {all: [{key: '{{ element.name }}', operator: NotEquals, value: a}]}";
        let list = "list: 'request.object.spec.[initContainers, containers][]'";
        policy(&format!("message: 'see {{{{ element.name }}}}', foreach: [{{{list}, {not_a}, {body}}}]"))
    };
    let by_pattern = each("pattern: {image: '*/b:*'}");
    let by_condition = each(&deny("'{{ element.ports[].containerPort || `[]` }}'", "AnyIn", "[22]"));
    let ports = pod("ports: [{containerPort: 80}, {containerPort: 22}]");
    expect(&[
        (by_pattern.clone() + &pod(""), ""),
        (by_pattern + &pod("image: c"), "error spec.containers[1].image"),
        (by_condition.clone() + &pod(""), ""),
        (by_condition.clone() + &ports, "error spec.containers[1].ports[1].containerPort"),
    ]);
    assert_eq!(check_manifest(&(by_condition + &ports), &[]).findings()[0]["message"], "policy/rule: see b");
}

#[test]
fn a_rule_for_pods_also_judges_workloads() {
    let web = deployment("web, namespace: shop", "", "").replace("image: a", "image: 'a:latest'");
    let job =
        "jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:latest'}]}}}}";
    let cron = object("batch/v1", "CronJob", "web, namespace: shop", &format!("schedule: '@daily', {job}"));
    let by_condition = policy(&deny("'{{ request.object.spec.containers[].image }}'", "AnyIn", "['*:latest']"));
    let by_cel = policy("cel: {expressions: [{expression: \"object.spec.containers.all(c, c.image != 'a:latest')\"}]}");
    let off = "policy, annotations: {pod-policies.kyverno.io/autogen-controllers: none}}";
    let image = "error spec.template.spec.containers[0].image";
    for (manifest, field, subject) in [
        (policy(NO_LATEST) + &web, image, "the object"),
        (by_condition + &web, image, "the object"),
        (
            policy(NO_LATEST) + &web.replace("apps/v1\nkind: Deployment", "argoproj.io/v1alpha1\nkind: Rollout"),
            image,
            "its pods",
        ),
        (by_cel + &web, image, "the object"),
        (policy(NO_LATEST) + &cron, "error spec.jobTemplate.spec.template.spec.containers[0].image", "the object"),
        (policy(NO_LATEST).replace("policy}", off) + &web, image, "its pods"),
    ] {
        let report = check_manifest(&manifest, &[]);
        assert_eq!(said(&report), field, "{manifest}");
        assert!(text(&report.findings()[0]["help"]).contains(subject), "{manifest}{:#}", report.json);
    }
}

#[test]
fn the_action_and_the_match_decide_whether_an_object_is_denied() {
    const DENIED: &str = "error spec.containers[1].image";
    const WARNED: &str = "warning spec.containers[1].image";
    let row = |rule: &str, spec: &str| policy_with(NO_LATEST, rule, spec) + &pod("image: 'b:latest'");
    let excluding = |filter: &str| row(&format!("exclude: {{any: [{{{filter}}}]}}"), "");
    let namespaced = |namespace: &str| {
        row("", "")
            .replace("ClusterPolicy", "Policy")
            .replace("name: policy", &format!("name: policy, namespace: {namespace}"))
    };
    let by_label = excluding("resources: {namespaceSelector: {matchLabels: {tier: 'de*'}}}");
    let settings = |filters: &str| {
        format!(
            "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: kyverno}}\ndata: {{resourceFilters: '{filters}'}}\n"
        )
    };
    expect(&[
        (row("", "validationFailureAction: Audit"), ""),
        (row("", "validationFailureAction: Audit, emitWarning: true"), WARNED),
        (row("", "validationFailureActionOverrides: [{action: Audit, namespaces: ['sh*']}]"), ""),
        (row("", "validationFailureActionOverrides: [{action: Audit, namespaces: [blog]}]"), DENIED),
        (row("", "admission: false"), ""),
        (row("match: {resources: {kinds: [v1/Pod], operations: [UPDATE]}}", ""), ""),
        (row("match: {resources: {kinds: [Pod/exec]}}", ""), ""),
        (
            row("match: {all: [{resources: {kinds: ['*'], names: ['w?b'], selector: {matchLabels: {app: web}}}}]}", ""),
            DENIED,
        ),
        (excluding("resources: {namespaces: [shop]}"), ""),
        (excluding("resources: {namespaces: [blog]}"), DENIED),
        (excluding("resources: {namespaces: [blog]}").replace(", namespace: shop", ""), WARNED),
        (excluding("clusterRoles: [cluster-admin]"), "unchecked"),
        (by_label.clone(), WARNED),
        (object("v1", "Namespace", "shop, labels: {tier: dev}", "") + &by_label, ""),
        (object("v1", "Namespace", "shop", "") + &by_label, DENIED),
        (namespaced("shop"), DENIED),
        (namespaced("blog"), ""),
        (row("", "").replace("shop", "kube-system"), "unchecked"),
        (row("", "") + &settings("[Event,*,*] [*/*,shop,*]"), ""),
        (row("", "").replace("shop", "kube-system") + &settings("[Event,*,*]"), DENIED),
    ]);
}

#[test]
fn an_exception_must_cover_the_workload_and_its_pods() {
    let web = policy(NO_LATEST) + &deployment("web, namespace: shop", "", "").replace("image: a", "image: 'a:latest'");
    let exception = |rules: &str, kinds: &str| {
        let block = format!("match: {{any: [{{resources: {{kinds: [{kinds}], names: ['web*']}}}}]}}");
        object(
            "kyverno.io/v2",
            "PolicyException",
            "a",
            &format!("exceptions: [{{policyName: policy, ruleNames: [{rules}]}}], {block}"),
        )
    };
    let image = "error spec.template.spec.containers[0].image";
    let installed = |flags: &str| {
        let controller =
            deployment("kyverno-admission-controller, namespace: kyverno", "", &format!("args: [{flags}]"));
        web.clone() + &exception("'*'", "Pod, Deployment").replace("name: a", "name: a, namespace: shop") + &controller
    };
    expect(&[
        (installed("--enablePolicyException=false"), image),
        (installed("--enablePolicyException=true, --exceptionNamespace=kyverno"), image),
        (installed("--enablePolicyException=true, --exceptionNamespace=shop"), ""),
        (installed("--enablePolicyException=true, --exceptionNamespace=*"), ""),
        (web.clone() + &exception("rule, autogen-rule", "Pod, Deployment"), ""),
        (web.clone() + &exception("rule", "Pod, Deployment"), image),
        (web + &exception("'*'", "Deployment"), image),
    ]);
}

#[test]
fn pod_security_takes_exclusions() {
    let baseline = |exclude: &str| policy(&format!("podSecurity: {{level: baseline, exclude: [{exclude}]}}"));
    let admin = pod("securityContext: {capabilities: {add: [NET_ADMIN]}}");
    let capability = "error spec.containers[1].securityContext.capabilities.add[0]";
    let only = |value: &str| {
        let field = "restrictedField: 'spec.containers[*].securityContext.capabilities.add'";
        baseline(&format!("{{controlName: Capabilities, images: ['*'], {field}, values: [{value}]}}"))
    };
    expect(&[
        (baseline("") + &pod(""), ""),
        (baseline("") + &admin, capability),
        (baseline("{controlName: Capabilities, images: ['*/b:*']}") + &admin, ""),
        (baseline("{controlName: Capabilities, images: ['*/a:*']}") + &admin, capability),
        (baseline("{controlName: Host Ports, images: ['*']}") + &admin, capability),
        (only("NET_ADMIN") + &admin, ""),
        (only("SYS_TIME") + &admin, capability),
        (
            baseline("") + &deployment("web", "", "securityContext: {privileged: true}"),
            "error spec.template.spec.containers[0].securityContext.privileged",
        ),
    ]);
}

#[test]
fn what_only_the_cluster_knows_is_counted_if_it_matters() {
    let with = |entry: &str, key: &str| {
        policy_with(
            &deny(&format!("\"{{{{ {key} }}}}\""), "Equals", "web"),
            &format!("context: [{{name: a, {entry}}}]"),
            "",
        ) + &pod("")
    };
    let (call, from_map) = ("apiCall: {urlPath: /api/v1/pods}", "configMap: {name: banned, namespace: shop}");
    let banned = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: banned, namespace: shop}\ndata: {app: web}\n";
    let if_admin = "preconditions: [{key: '{{ request.userInfo.username }}', operator: Equals, value: admin}]";
    expect(&[
        (with(call, "a.name"), "unchecked"),
        (with(call, "request.namespace"), ""),
        (with("imageRegistry: {reference: a}", "a.name"), "unchecked"),
        (with(call, "time_now()"), "unchecked"),
        (with(from_map, "a.data.app"), "unchecked"),
        (with(from_map, "a.data.app") + banned, "error"),
        (with("variable: {jmesPath: request.object.spec.absent, default: web}", "a"), "error spec.absent"),
        (policy_with(NO_LATEST, if_admin, "") + &pod(""), ""),
        (policy_with(NO_LATEST, if_admin, "") + &pod("image: 'b:latest'"), "unchecked"),
        (with(call, "request.object.spec.absent"), "warning spec.absent"),
        (with(call, &format!("request{}", " | [@, @]".repeat(60))), "unchecked"),
    ]);
}

#[test]
fn what_the_server_may_fill_in_is_not_an_error() {
    let of_kind = |kind: &str, pattern: &str| {
        policy_with(
            &format!("pattern: {{spec: {{{pattern}}}}}"),
            &format!("match: {{resources: {{kinds: [{kind}]}}}}"),
            "",
        )
    };
    let widget = |spec: &str| object("example.com/v1", "Widget", "a", spec);
    let claim = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}";
    let claim = object("v1", "PersistentVolumeClaim", "a", claim);
    let limits = of_kind("Pod", "containers: [{resources: {limits: {memory: '?*'}}}]") + &pod("");
    let range = object("v1", "LimitRange", "a, namespace: shop", "limits: [{type: Container, default: {memory: 1Gi}}]");
    expect(&[
        (of_kind("Widget", "mode: Fast") + &widget(""), "warning spec.mode"),
        (of_kind("Widget", "mode: Fast") + &widget("mode: Slow"), "error spec.mode"),
        (of_kind("Widget", "mode: '?*'") + &widget(""), "error spec.mode"),
        (of_kind("PersistentVolumeClaim", "storageClassName: '?*'") + &claim, "warning spec.storageClassName"),
        (limits.clone(), "error spec.containers[0].resources.limits"),
        (range + &limits, ""),
        // The volume of the token is no hostPath, so the condition does not hold.
        (of_kind("Pod", "'(volumes)': [{'(hostPath)': {path: /a}}], hostname: '?*'") + &pod(""), ""),
        (
            of_kind("Pod", "'(volumes)': [{'(hostPath)': {path: /a}}], hostname: '?*'")
                + &pod("").replace("spec: {", "spec: {volumes: [{name: a, hostPath: {path: /a}}], "),
            "error spec.hostname",
        ),
    ]);
}

#[test]
fn a_policy_that_holds_an_unknown_value_is_not_evaluated() {
    let manifest = policy("pattern: {spec: {containers: [{image: '${REGISTRY}/*'}]}}") + &pod("");
    let project = Project::new(&[("all.yaml", &manifest), ("kubevet.yaml", "version: 1\nunknownVars: [REGISTRY]\n")]);
    assert_eq!(said(&project.check(&["all.yaml"])), "unchecked");
    project.write("kubevet.yaml", "version: 1\nvars: {REGISTRY: example.org}\n");
    assert_eq!(said(&project.check(&["all.yaml"])), "error spec.containers[0].image");
}

#[test]
fn a_search_does_not_take_a_policy_for_a_template() {
    let check = |key: &str| said(&Project::new(&[("a.yaml", &policy(&deny(key, "Equals", "a")))]).check(&[]));
    assert!(check("'{{ to_lowr(request.name) }}'").starts_with("warning policy/invalid"));
    assert_eq!(check("'{{ .Name }}'"), "");
}

#[test]
fn a_message_does_not_quote_a_secret() {
    let validate = "message: 'it is {{ base64_decode(request.object.data.key) | to_upper(@) }}', deny: {}";
    let secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {key: hunter2}\n";
    let report = check_manifest(&(policy_with(validate, "match: {resources: {kinds: [Secret]}}", "") + secret), &[]);
    assert!(report.status == 1 && !report.json.to_string().contains("HUNTER2"), "{:#}", report.json);
}

#[test]
fn an_expression_that_does_not_compile_is_a_finding_on_the_policy() {
    let with_key = |key: &str| policy(&deny(&format!("\"{key}\""), "Equals", "a"));
    let key = "policy/invalid spec.rules[0].validate.deny.conditions.all[0].key";
    let mutating = |expression: &str| {
        let spec = format!("mutations: [{{applyConfiguration: {{expression: \"{expression}\"}}}}]");
        object("policies.kyverno.io/v1", "MutatingPolicy", "a", &spec)
    };
    let expression = "policy/invalid spec.mutations[0].applyConfiguration.expression";
    expect(&[
        (with_key("{{ to_lowr(request.name) }}"), &format!("warning {key}")),
        (with_key("{{ keys({a: request.name b: request.kind}) }}"), ""),
        (with_key("{{ split(request.name) }}"), &format!("warning {key}")),
        (with_key("{{ request.object.metadata.labels.app-name }}"), &format!("error {key}")),
        (with_key("\\\\{{ $labels.name }}"), ""),
        (with_key("{{ request.object.spec.containers[{{ elementIndex }}].name }}"), ""),
        (mutating("Object{spec: Object.spec{a: image(object.b).registry()}}"), ""),
        (mutating("Object{spec: Object.spec{a: sprintf('a')}}"), &format!("warning {expression}")),
        (mutating("Object{spec: "), &format!("error {expression}")),
    ]);
}

#[test]
fn a_change_fails_at_the_edited_line_of_a_patch() {
    let patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      containers:\n        - name: a\n";
    let project = Project::new(&[
        ("policies/a.yaml", &policy(NO_LATEST)),
        ("app/web.yaml", &deployment("web", "", "")),
        ("app/patch.yaml", &format!("{patch}          image: a:latest\n")),
        ("app/kustomization.yaml", "namespace: shop\nresources: [web.yaml]\npatches: [{path: patch.yaml}]\n"),
    ]);
    let report = project.check(&["app", "--policies=policies"]);
    assert_eq!((report.status, report.places()), (1, vec!["app/patch.yaml:9".into()]));
}

#[test]
fn variables_that_double_a_value_are_unchecked() {
    let rows = [
        "value: ['{{ OLD }}', '{{ OLD }}']",
        "value: '{{ OLD }}{{ OLD }}'",
        "value: {'{{ OLD }}': 1, 'a{{ OLD }}': 1}",
        "jmesPath: '[OLD, OLD]'",
        "jmesPath: '[OLD, OLD][]'",
        "jmesPath: '{a: OLD, b: OLD}'",
        "jmesPath: 'join(`\"\"`, [OLD, OLD])'",
        "jmesPath: 'replace_all(OLD, `\"a\"`, OLD)'",
        "jmesPath: 'to_string([OLD])'",
    ];
    let row = |variable: &str| {
        let entries = crate::gatekeeper::doubled(&format!("{{name: NEW, variable: {{{variable}}}}}")).join(", ");
        let context = format!("context: [{{name: x0, variable: {{value: aa}}}}, {entries}]");
        (policy_with(&deny("'is {{ x60 }}'", "NotEquals", "a"), &context, "") + &pod(""), "unchecked")
    };
    expect(&rows.map(row));
}
