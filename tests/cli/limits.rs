//! Templates, generators and CEL stop at their bounds, with a finding on the input that ran into one.

use serde_json::{Value, json};

use crate::rendering::{CHART, account};
use crate::support::{Project, Report, check_manifest};

const CONFIG_MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}";

fn list(key: &str, values: std::ops::Range<usize>) -> Value {
    json!({"list": {"elements": values.map(|value| json!({key: value.to_string()})).collect::<Vec<_>>()}})
}

fn matrix(first: Value, second: Value) -> Value {
    json!({"matrix": {"generators": [first, second]}})
}

fn check_set(generators: Vec<Value>, patch: &str) -> Report {
    let source = json!({"repoURL": "https://example.com/fleet", "path": "app"});
    let set = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "all"},
        "spec": {
            "goTemplate": true, "generators": generators, "templatePatch": patch,
            "template": {"metadata": {"name": "a{{.a}}-{{default 0 .b}}"}, "spec": {"source": source, "project": "default", "destination": {"name": "in-cluster", "namespace": "shop"}}},
        },
    });
    Project::new(&[("argo/set.json", &set.to_string()), ("app/settings.yaml", CONFIG_MAP)]).check(&[])
}

#[track_caller]
fn assert_stopped(report: &Report, fault: &str, bound: &str) {
    let faults = report.faults();
    assert!(faults.len() == 1 && faults[0].starts_with(fault), "{faults:?}");
    assert!(
        report.findings()[0]["message"].to_string().contains(bound),
        "not {bound}: {}",
        report.findings()[0]["message"]
    );
}

#[test]
fn the_limit_on_applications_holds_for_the_whole_set() {
    let generators = (0..100).map(|at| matrix(list("a", at * 70..at * 70 + 70), list("b", 0..70)));
    assert_stopped(&check_set(generators.collect(), ""), "error render/fan-out spec.generators", "5000 Applications");
}

#[test]
fn generators_that_give_nothing_are_paid_for() {
    let mut unselected = list("b", 0..2000);
    unselected["selector"] = json!({"matchLabels": {"b": "none"}});
    let report = check_set(vec![matrix(list("a", 0..2000), unselected)], "");
    assert_stopped(&report, "error render/fan-out spec.generators[0]", "steps");
}

#[test]
fn the_applications_of_a_set_share_one_budget() {
    let patch = "{{ range 3 }}{{ $_ := repeat 1000000 `a` | upper }}{{ end }}";
    assert_eq!(check_set(vec![list("a", 0..1)], patch).faults(), [""; 0]);
    assert_stopped(&check_set(vec![list("a", 0..100)], patch), "error render/fan-out spec.templatePatch", "steps");
}

#[test]
fn a_runaway_template_of_a_set_is_a_finding() {
    for (patch, bound) in [
        ("{{ $x := list }}{{ range 999999 }}{{ $x = list (list (list $x)) }}{{ end }}", "steps"),
        ("{{ $x := list }}{{ range 9999 }}{{ $x = list $x }}{{ end }}{{ toJson $x }}", "levels"),
        ("{{ $_ := set . `self` . }}{{ . }}", "levels"),
        ("{{ range 9999 }}{{ $_ := regexMatch (printf `(a{1,30}){1,30}%d` .) `a` }}{{ end }}", "steps"),
        ("{{ $x := `a` }}{{ range 99 }}{{ $x = print $x $x }}{{ end }}", "steps"),
        ("{{ range 9999 }}{{ repeat 9999 `a` }}{{ end }}", "bytes"),
        ("{{ repeat 99999999999 `a` }}", "bytes"),
        ("{{ until 99999999999 }}", "bytes"),
        ("{{ indent 99999999999 `a` }}", "bytes"),
    ] {
        assert_stopped(&check_set(vec![list("a", 0..1)], patch), "error render/fan-out spec.templatePatch", bound);
    }
}

/// A CRD with one rule on `spec`, and a resource whose `spec` has a text and a list of numbers.
fn check_rule(rule: &str, text: &str, numbers: usize) -> Report {
    let properties = json!({
        "text": {"type": "string", "maxLength": 1000},
        "numbers": {"type": "array", "maxItems": 100, "items": {"type": "integer"}},
    });
    let spec = json!({"type": "object", "properties": properties, "x-kubernetes-validations": [{"rule": rule}]});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "pools.example.com"},
        "spec": {
            "group": "example.com", "scope": "Namespaced", "names": {"kind": "Pool", "plural": "pools"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    let pool = json!({
        "apiVersion": "example.com/v1", "kind": "Pool", "metadata": {"name": "workers"},
        "spec": {"text": text, "numbers": (0..numbers).collect::<Vec<_>>()},
    });
    let project = Project::new(&[("crd.json", &crd.to_string()), ("pool.json", &pool.to_string())]);
    project.check(&["--crds", "crd.json", "pool.json"])
}

#[test]
fn cel_that_runs_into_its_bound_is_a_warning_and_unchecked() {
    let in_two_loops = |body: &str| format!("self.numbers.all(a, self.numbers.all(b, {body}))");
    for (body, text) in [
        ("!self.text.matches('(a{1,30}){1,30}b' + string(a * 100 + b))", ""),
        ("!self.text.matches('(a{1,30}){1,30}b')", &*"a".repeat(1000)),
        ("self.numbers.all(c, a + b + c >= 0)", ""),
        ("self.text in {self.text: 1} && {self.text: 1}[self.text] == 1 && !(self.text in {})", &*"a".repeat(1000)),
    ] {
        let report = check_rule(&in_two_loops(body), text, 100);
        assert_stopped(&report, "warning schema/cel-limit spec", "steps");
        assert!(report.json["unchecked"].to_string().contains("the bound on CEL"), "{body}");
    }
}

#[test]
fn compiling_a_literal_pattern_is_paid_for_once() {
    let large = format!("!self.text.matches(r'{}')", r"\pL{1000}".repeat(20));
    assert_stopped(&check_rule(&large, "", 0), "warning schema/cel-limit spec", "steps");
    assert!(check_rule(r"self.numbers.all(a, self.text.matches(r'^\pL{1,63}$'))", "é", 100).faults().is_empty());
}

#[test]
fn ordinary_loops_and_patterns_are_within_the_bound() {
    let rule = "self.numbers.all(a, self.numbers.exists_one(b, a == b) && string(a).matches('^[0-9]' + self.text))";
    assert!(check_rule(rule, "+$", 100).faults().is_empty());
    assert_eq!(check_rule(rule, "$", 100).faults(), ["error schema/cel-rule spec"]);
}

#[test]
fn the_variables_of_a_policy_cannot_nest_without_end() {
    let wrapped = |at: usize| format!("{}variables.v{at}{}", "[".repeat(30), "]".repeat(30));
    let mut variables = vec![json!({"name": "v0", "expression": "object.metadata.name"})];
    variables.extend((0..100).map(|at| json!({"name": format!("v{}", at + 1), "expression": wrapped(at)})));
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
    let admission = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "a"}, "spec": spec});
    let validations = json!([{"expression": "size(variables.v100) == 1"}]);
    let spec =
        json!({"matchConstraints": {"resourceRules": [rule]}, "variables": variables, "validations": validations});
    let policy = admission("ValidatingAdmissionPolicy", spec);
    let binding =
        admission("ValidatingAdmissionPolicyBinding", json!({"policyName": "a", "validationActions": ["Deny"]}));
    let report = check_manifest(&format!("# A policy\n---\n{policy}\n---\n{binding}\n---\n{CONFIG_MAP}"), &[]);
    assert_stopped(&report, "warning schema/cel-limit", "levels");
}

#[test]
fn a_file_of_a_chart_that_is_past_the_limits_on_yaml_fails_only_its_target() {
    let aliases = format!("big: &b {}\nlist: [{}]\n", "x".repeat(200_000), ["*b"; 30_000].join(","));
    for (file, start) in [("Chart.yaml", CHART), ("requirements.yaml", "dependencies: []\n")] {
        let project = Project::new(&[
            ("web/Chart.yaml", CHART),
            ("web/templates/a.yaml", &account("a")),
            ("b.yaml", &account("b")),
        ]);
        project.write(&format!("web/{file}"), format!("{start}{aliases}"));
        let report = project.check(&[]);
        assert_eq!(report.targets(), ["b.yaml passed", "web failed"], "{file}");
        assert_eq!(report.places(), [format!("web/{file}:{}", start.lines().count() + 2)]);
    }
}
