//! Gatekeeper's constraints, with templates in Rego or CEL.

use serde_json::{Value, json};

use crate::cluster_policies::{expect, pod, said};
use crate::support::{Project, check_manifest};
use crate::wiring::{deployment, object};

const DENIED: &str = "error spec.containers[1].image";
const WARNED: &str = "warning spec.containers[1].image";

const REGISTRIES: &str = r#"package registries
import data.lib.images.is_from

violation[{"msg": msg}] {
    container := input.review.object.spec.containers[_]
    not is_from(container, input.parameters.prefix)
    msg := sprintf("%v of %q is from another registry", [container.name, input.review.object.metadata.name])
}"#;
const LIBRARY: &str = "package lib.images\nis_from(container, prefix) { startswith(container.image, prefix) }";

fn template(target: Value) -> String {
    let schema = json!({"properties": {"prefix": {"type": "string", "default": "example.com/"}}});
    let crd = json!({"spec": {"names": {"kind": "Rule"}, "validation": {"openAPIV3Schema": schema}}});
    format!(
        "---\napiVersion: templates.gatekeeper.sh/v1\nkind: ConstraintTemplate\nmetadata: {{name: rule}}\nspec: {}\n",
        json!({"crd": crd, "targets": [target]})
    )
}

fn registries() -> String {
    template(json!({"rego": REGISTRIES, "libs": [LIBRARY]}))
}

/// `block` holds more keys of `match`.
fn constraint(block: &str, spec: &str) -> String {
    let block = format!("match: {{kinds: [{{apiGroups: [''], kinds: [Pod]}}], {block}}}");
    object("constraints.gatekeeper.sh/v1beta1", "Rule", "rule", &format!("{block}, {spec}"))
}

/// A policy for pods with one rule, which has this body.
fn rego(body: &str, rest: &str) -> String {
    template(json!({"rego": format!("package a\nviolation[{{\"msg\": \"no\"}}] {{\n{body}\n}}\n{rest}")}))
        + &constraint("", "")
}

#[test]
fn rego_gets_parameters_and_libraries_and_points_at_the_field() {
    let policy = registries() + &constraint("", "");
    let labels = rego("not input.review.object.metadata.labels.team", "");
    let limits = rego("container := input.review.object.spec.containers[_]\nnot container.resources.limits", "");
    expect(&[
        (policy.clone() + &pod(""), ""),
        (policy.clone() + &pod("image: b"), DENIED),
        (registries() + &constraint("", "parameters: {prefix: example.com/a}") + &pod(""), DENIED),
        (labels + &pod(""), "error metadata.labels[team]"),
        (limits + &pod("resources: {limits: {cpu: 1}}"), "error spec.containers[0]"),
        (policy.clone() + &deployment("web, namespace: shop", "", ""), "error spec.template.spec.containers[0].image"),
    ]);
    let report = check_manifest(&(policy + &pod("image: b")), &[]);
    assert_eq!(report.findings()[0]["message"], "rule: b of \"web\" is from another registry");
}

#[test]
fn the_action_and_the_match_decide_whether_an_object_is_denied() {
    let row = |block: &str, spec: &str| registries() + &constraint(block, spec) + &pod("image: b");
    let scoped = |point: &str| {
        row(
            "",
            &format!(
                "enforcementAction: scoped, scopedEnforcementActions: [{{action: deny, enforcementPoints: [{{name: {point}}}]}}]"
            ),
        )
    };
    let by_label = row("namespaceSelector: {matchLabels: {tier: prod}}", "");
    let config = |process: &str| {
        object(
            "config.gatekeeper.sh/v1alpha1",
            "Config",
            "config",
            &format!("match: [{{excludedNamespaces: [shop], processes: [{process}]}}]"),
        )
    };
    expect(&[
        (row("", "enforcementAction: warn"), WARNED),
        (row("", "enforcementAction: dryrun"), ""),
        (scoped("validation.gatekeeper.sh"), DENIED),
        (scoped("audit.gatekeeper.sh"), ""),
        (row("namespaces: ['sh*'], name: 'we*', scope: Namespaced", ""), DENIED),
        (row("namespaces: [blog]", ""), ""),
        (row("namespaces: [blog]", "").replace(", namespace: shop", ""), WARNED),
        (row("excludedNamespaces: [shop]", ""), ""),
        (row("scope: Cluster", ""), ""),
        (row("labelSelector: {matchLabels: {app: db}}", ""), ""),
        (by_label.clone(), WARNED),
        (object("v1", "Namespace", "shop, labels: {tier: prod}", "") + &by_label, DENIED),
        (object("v1", "Namespace", "shop", "") + &by_label, ""),
        (object("v1", "Namespace", "shop, labels: {admission.gatekeeper.sh/ignore: a}", "") + &row("", ""), ""),
        (row("", "") + &config("webhook"), ""),
        (row("", "") + &config("audit"), DENIED),
        (
            row("", "")
                + &object(
                    "mutations.gatekeeper.sh/v1",
                    "AssignImage",
                    "a",
                    "location: 'spec.containers[name:*].image'",
                ),
            WARNED,
        ),
        (constraint("", "") + &pod(""), "unchecked"),
    ]);
}

#[test]
fn cel_counts_before_rego_and_rego_v1_must_be_asked_for() {
    let expression = "variables.anyObject.spec.containers.all(c, c.image.startsWith(variables.params.prefix))";
    let cel = json!({"engine": "K8sNativeValidation", "source": {"validations": [{"expression": expression}]}});
    let v1 = |version: &str| {
        let source = "package a\nviolation contains {\"msg\": \"no\"} if input.review.object.spec.containers[_].tty";
        json!({"engine": "Rego", "source": {"version": version, "rego": source}})
    };
    let with = |code: Value| template(json!({"code": code})) + &constraint("", "");
    expect(&[
        (with(json!([v1("v1"), cel])) + &pod("image: b"), DENIED),
        (with(json!([v1("v1"), cel])) + &pod("tty: true"), ""),
        (with(json!([v1("v1")])) + &pod("tty: true"), "error spec.containers[1].tty"),
        (with(json!([v1("")])), "error policy/invalid spec.targets[0].code[0].source.rego"),
    ]);
}

#[test]
fn a_denial_that_reads_the_inventory_is_a_warning() {
    let body = "other := data.inventory.namespace[_][_].Pod[name]\nname != input.review.object.metadata.name\n\
        other.metadata.labels.app == input.review.object.metadata.labels.app";
    let label = "warning metadata.labels[app]";
    expect(&[
        (rego(body, "") + &pod(""), ""),
        (rego(body, "") + &pod("") + &pod("").replace("name: web", "name: twin"), &format!("{label}, {label}")),
    ]);
}

#[test]
fn functions_agree_with_opa() {
    let claims = [
        r#"re_match("^\\d{2}$", "12")"#,
        r#"not regex.match("^\\d$", "٣")"#,
        r#"regex.replace("a-b", "(.)-(.)", "$2$1") == "ba""#,
        r#"regex.split("[,;]", "a,b;c") == ["a", "b", "c"]"#,
        r#"regex.find_n("[a-z]", "a1b2c", 2) == ["a", "b"]"#,
        r#"any([false, true]); not all({false, true})"#,
        r#"to_number("007") == 7; not to_number("1Gi")"#,
        r#"sprintf("%v%% %s %02d %v", [1, "a", 3, {"b"}]) == "1% a 03 {\"b\"}""#,
        r#"concat("/", ["a", replace("b.c", ".", "-")]) == "a/b-c""#,
        r#"yaml.unmarshal(base64.decode("YTogMQ==")).a == 1"#,
        r#"net.cidr_contains("10.0.0.0/8", "10.1.2.3"); glob.match("*.b", ["."], "a.b")"#,
        r#"semver.compare("1.10.0", "1.9.0") == 1; numbers.range(1, 2) == [1, 2]"#,
        r#"numbers.range(2, 0) == [2, 1, 0]; numbers.range_step(1, 6, 2) == [1, 3, 5]; not numbers.range_step(1, 2, 0)"#,
        r#"strings.replace_n({"a": "b", "b": "c"}, "abd") == "bcd"; strings.count("aaa", "aa") == 1"#,
        r#"x := 2; [a, {"b": [b, _]}] = [x * x, {"b": [[x], 0]}]; [a, b] == [4, [2]]; "a" < sprintf("b%v", [a])"#,
        r#"y = [x]; x = 1; {"a": x, "b": y}.b == y; {y}[[z]]; count([z], 1); (z + 1) * 2 - -1 == 5; ["a", z][_] == "a""#,
        r#"x := 1; input.a == [1] with input.a as [x]; count([x]) == 3 with count as 3"#,
        r#"walk({"a": [7]}, [path, 7]); path == ["a", 0]"#,
    ];
    expect(&claims.map(|claim| (rego(claim, "") + &pod(""), "error")));
}

#[test]
fn an_undefined_argument_under_not_leaves_the_rule_undefined_as_in_opa() {
    let row = |statement: &str| rego(&format!("spec := input.review.object.spec\n{statement}"), "") + &pod("");
    let bare = "package a\nimport rego.v1\nviolation contains {\"msg\": \"no\"} if not startswith(input.absent, \"a\")";
    expect(&[
        (row("not startswith(spec.absent, \"a\")"), ""),
        (row("not count(spec.absent) == 1"), ""),
        (row("not spec.absent > 1"), ""),
        (row("not spec[spec.absent]"), ""),
        (template(json!({"rego": bare})) + &constraint("", "") + &pod(""), ""),
        (row("not spec.absent == 1"), "error spec"),
        (row("not is_string(spec.containers)"), "error spec.containers[0]"),
        (row("spec.containers\n(1 + 1) == 2"), "error spec.containers[0]"),
    ]);
}

#[test]
fn a_head_may_have_several_bodies_and_the_user_matters_only_where_it_is_read() {
    let of_updates = "input.review.operation == \"UPDATE\"\ninput.review.userInfo.username != \"admin\"";
    expect(&[
        (rego("count(names) == 2", "names[x] { x := 1 } { x := 2 }") + &pod(""), "error"),
        (rego("f(2).a", "f(x) = {\"a\": true} { x == 1 } { x == 2 }") + &pod(""), "error"),
        (rego("count(names) == 2", "names [x] { x := 1 } { x := f(2) }\nf (x) = x { true }") + &pod(""), "error"),
        (rego(".5 < 1", "") + &pod(""), "unchecked"),
        (rego(of_updates, "") + &pod(""), ""),
        (rego("user != \"admin\"", "user := input.review.userInfo.username") + &pod(""), "unchecked"),
    ]);
}

#[test]
fn a_policy_gets_no_network_no_user_and_only_so_much_work() {
    let branching: String =
        (0..60).map(|it| format!("f{it}(x) {{ f{0}(x) }}\nf{it}(x) {{ f{0}(x) }}\n", it + 1)).collect();
    let chain: String = (0..2_000).map(|it| format!("f{it}(x) {{ f{}(x) }}\n", it + 1)).collect();
    let policies = [
        rego(r#"http.send({"method": "get", "url": "http://127.0.0.1:1"}).status_code == 200"#, ""),
        rego("time.now_ns() > 0", ""),
        rego(r#"input.review.userInfo.username != "admin""#, ""),
        rego("all := numbers.range(1, 2000)\nall[_] + all[_] + all[_] < 0", ""),
        rego("count(numbers.range(1, 1000000000000)) < 0", ""),
        rego("f0(1)", &format!("{branching}f60(x) {{ false }}")),
        rego("f0(1)", &format!("{chain}f2000(x) {{ false }}")),
    ];
    expect(&policies.map(|policy| (policy + &pod(""), "unchecked")));
}

/// Sixty steps, each of which makes `NEW` from `OLD`.
pub fn doubled(step: &str) -> Vec<String> {
    Vec::from_iter((0..60).map(|it| step.replace("NEW", &format!("x{}", it + 1)).replace("OLD", &format!("x{it}"))))
}

#[test]
fn rego_that_doubles_a_value_is_unchecked_and_other_policies_still_deny() {
    let mut policies = Vec::new();
    for (first, step) in [
        ("3", "NEW := OLD * OLD"),
        ("3", "NEW := product([OLD, OLD])"),
        ("3", "NEW := bits.lsh(OLD, OLD)"),
        ("1", "NEW := [OLD, OLD]"),
        ("1", "NEW = [OLD, OLD]"),
        ("[1]", "[NEW] = [[[OLD[0], OLD[0]]]]"),
        ("1", "NEW := {OLD, [OLD]}"),
        ("1", "NEW := {OLD: 1}"),
        ("1", "NEW := [OLD | [1, 2][_]]"),
        ("1", "NEW := {key: OLD | key := [1, 2][_]}"),
        ("1", "array.reverse([OLD, OLD], NEW)"),
        ("1", "NEW := input with input.a as OLD with input.b as OLD"),
        ("[1]", "NEW := array.concat(OLD, OLD)"),
        (r#""a""#, r#"NEW := concat("", [OLD, OLD])"#),
        (r#""a""#, r#"NEW := sprintf("%v%v", [OLD, OLD])"#),
        (r#""aa""#, r#"NEW := replace(OLD, "a", OLD)"#),
        (r#""aa""#, r#"NEW := strings.replace_n({"a": OLD}, OLD)"#),
        (r#""a""#, "NEW := json.marshal(OLD)"),
    ] {
        let mut steps = doubled(step);
        policies.push(rego(&format!("x0 := {first}\n{}\njson.marshal(x60)", steps.join("\n")), ""));
        if !step.contains(":=") {
            steps.reverse();
            policies.push(rego(&format!("{{x60, x59}}\n{}\nx0 = {first}", steps.join("\n")), ""));
        }
    }
    for rule in ["NEW = [OLD, OLD]", "NEW[key] = OLD { key := [1, 2][_] }", "NEW.a = OLD\nNEW.b = OLD"] {
        policies.push(rego("x60 < x60", &format!("x0 = 1\n{}", doubled(rule).join("\n"))));
    }
    let calls = doubled("OLD(a) { NEW([a, a]) }").join("\n");
    policies.push(rego("x0(1)", &format!("{calls}\nx60(a) {{ a < a }}")));
    for body in [
        "a := numbers.range(1, 50000)\nb := numbers.range(1, 50000)\na[_]\nnot a = b",
        "a := numbers.range(1, 50000)\na[_]\nsort(a) == 1",
        "numbers.range(1e30, 1e30 + 1e12)",
        "1e999999999 > 1",
        r#"units.parse("1e999999999")"#,
        &format!("{}1{}", "[".repeat(30), "]".repeat(30)),
    ] {
        policies.push(rego(body, ""));
    }
    let other = (registries() + &constraint("", "")).replace("Rule", "Other").replace("name: rule", "name: other");
    let expected = format!("{DENIED}, unchecked");
    expect(&Vec::from_iter(policies.into_iter().map(|it| (it + &other + &pod("image: b"), expected.as_str()))));
}

#[test]
fn rego_that_does_not_compile_is_a_finding_on_its_template() {
    let (error, warning) = ("error policy/invalid spec.targets[0].rego", "warning policy/invalid spec.targets[0].rego");
    expect(&[
        (rego("input.review.object.kind == ", ""), error),
        (rego("f(1)", "f(x) { g(x) }\ng(x) { f(x) }"), error),
        (rego("startwith(\"a\", \"b\")", ""), warning),
        (rego("undeclared > 1", ""), warning),
        (template(json!({"rego": "package a\ndeny[msg] { msg := \"no\" }"})), error),
        (template(json!({"rego": REGISTRIES})), error),
        (template(json!({"rego": REGISTRIES, "libs": ["package"]})), "error policy/invalid spec.targets[0].libs[0]"),
    ]);
    let head =
        "apiVersion: templates.gatekeeper.sh/v1\nkind: ConstraintTemplate\nmetadata: {name: a}\nspec:\n  targets:\n";
    let module = "    - rego: |\n        package a\n        violation[{\"msg\": \"no\"}] {\n          startwith(\"a\", \"b\")\n        }\n";
    let report = check_manifest(&format!("{head}{module}"), &[]);
    assert_eq!(report.places(), ["manifest.yaml:9"]);
    assert!(report.json.to_string().contains("startswith"), "{:#}", report.json);
}

#[test]
fn a_constraint_finds_its_template_in_another_target_or_in_policies() {
    let project = Project::new(&[
        ("rules/templates/a.yaml", &registries()),
        ("rules/constraints/a.yaml", &constraint("", "")),
        ("shop/web.yaml", &pod("image: b")),
    ]);
    assert_eq!(said(&project.check(&["shop", "--policies=rules"])), DENIED);
    assert_eq!(said(&project.check(&["."])), WARNED);
}
