//! Whether pods are created and start, for the cases of `tests/deploy/pods.yaml`: offline, and beside a live cluster.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::custom_resources::kubectl;
use crate::support::{Project, Report, text};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    case: String,
    container: Map<String, Value>,
    pod: Map<String, Value>,
    spec: Map<String, Value>,
    objects: Vec<Map<String, Value>>,
    finds: Vec<String>,
}

fn cases() -> Vec<Case> {
    serde_yaml::from_str(include_str!("../deploy/pods.yaml")).unwrap()
}

impl Case {
    fn workload(&self, namespace: &str) -> Value {
        let with = |mut base: Value, more: &Map<String, Value>| {
            base.as_object_mut().unwrap().extend(more.clone());
            base
        };
        let container = with(json!({"name": "web", "image": "registry.k8s.io/pause:3.10"}), &self.container);
        let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": with(json!({"containers": [container]}), &self.pod)});
        let spec = with(json!({"selector": {"matchLabels": {"app": "web"}}, "template": template}), &self.spec);
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": namespace}, "spec": spec})
    }

    /// The Namespace and the objects. Those that are `for_workload` look at it; the others are what it needs.
    fn others(&self, namespace: &str, for_workload: bool) -> Vec<Value> {
        let mut all = Vec::from_iter(
            (!for_workload).then(|| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})),
        );
        for mut object in self.objects.iter().cloned() {
            let (name, kind) = (object.remove("name"), text(&object["kind"]).to_owned());
            let (api_version, is_namespaced) = match &*kind {
                "PriorityClass" => ("scheduling.k8s.io/v1", false),
                "HorizontalPodAutoscaler" => ("autoscaling/v2", true),
                _ if kind.contains("Admission") => ("admissionregistration.k8s.io/v1", false),
                _ => ("v1", true),
            };
            object.insert("apiVersion".into(), api_version.into());
            object.insert("metadata".into(), json!({"name": name, "namespace": is_namespaced.then_some(namespace)}));
            if matches!(&*kind, "Service" | "HorizontalPodAutoscaler") == for_workload {
                all.push(object.into());
            }
        }
        all
    }

    fn is_stuck(&self) -> bool {
        self.finds.iter().any(|finding| finding.starts_with("error"))
    }
}

fn documents(objects: impl IntoIterator<Item = Value>) -> String {
    objects.into_iter().map(|object| format!("---\n{object}\n")).collect()
}

/// Each finding as `error deploy/missing name`, with only the last key of its field.
pub fn findings(report: &Report) -> Vec<String> {
    let brief = |finding: &Value| {
        let key = text(&finding["field"]).rsplit(['.', '[']).next().unwrap_or_default().trim_end_matches(']');
        format!("{} {} {key}", text(&finding["severity"]), text(&finding["rule"])).trim_end().to_owned()
    };
    report.findings().iter().map(brief).collect()
}

#[test]
fn each_case_draws_its_findings_on_a_new_cluster() {
    let project = Project::new(&[]);
    for case in cases() {
        let objects = [case.others("shop", false), vec![case.workload("shop")], case.others("shop", true)];
        project.write("app.yaml", documents(objects.concat()));
        assert_eq!(findings(&project.check(&["--cluster", "new", "app.yaml"])), case.finds, "{}", case.case);
        // Less knowledge never gives more errors.
        assert!(case.is_stuck() || project.check(&["app.yaml"]).status == 0, "{}", case.case);
    }
}

/// Puts what the workloads need into the cluster, pulls it, checks the workloads against the file, and applies them.
#[test]
#[ignore = "needs a throwaway cluster with a node: see CONTRIBUTING.md"]
fn a_live_cluster_starts_the_pods_that_draw_no_error() {
    let (project, cases) = (Project::new(&[]), cases());
    let run = |arguments: &[&str]| {
        let output = kubectl(&project, arguments);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let namespace = |number: usize| format!("kubevet-{number}");
    project.write(
        "given.yaml",
        documents(cases.iter().zip(0..).flat_map(|(case, number)| case.others(&namespace(number), false))),
    );
    run(&["apply", "--filename", "given.yaml"]);
    // Quotas and policies take a moment to hold.
    std::thread::sleep(Duration::from_secs(5));

    let config = std::env::var_os("KUBEVET_TEST_KUBECONFIG").unwrap();
    let pull = |file| project.kubevet().env("KUBECONFIG", &config).args(["cluster", "pull", file]).assert().success();
    pull("cluster.yaml");
    pull("again.yaml");
    let recorded = project.read("cluster.yaml");
    assert_eq!(recorded, project.read("again.yaml"));
    assert!(recorded.contains("\"password\"") && !recorded.contains("aHVudGVyM") && !recorded.contains("hunter2"));

    let mut verdicts = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        project.write("web.yaml", case.workload(&namespace(number)).to_string());
        verdicts.push(project.check(&["--cluster", "cluster.yaml", "web.yaml"]));
        run(&["apply", "--filename", "web.yaml"]);
    }
    let has_started = |deployments: &Value, number: usize| {
        let own = deployments["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["metadata"]["namespace"] == namespace(number))
            .unwrap();
        own["status"]["readyReplicas"] == own["spec"]["replicas"]
    };
    let (started, mut deployments) = (Instant::now(), Value::Null);
    let is_settled =
        |all: &Value| cases.iter().enumerate().all(|(number, case)| case.is_stuck() || has_started(all, number));
    // Pods that are stuck get at least as long as the others needed.
    while deployments.is_null() || started.elapsed().as_secs() < if is_settled(&deployments) { 20 } else { 180 } {
        std::thread::sleep(Duration::from_secs(2));
        deployments =
            serde_json::from_str(&run(&["get", "deployments", "--all-namespaces", "--output", "json"])).unwrap();
    }
    let mut disagreements = Vec::new();
    for (number, (case, report)) in cases.iter().zip(verdicts).enumerate() {
        let is_stuck = !has_started(&deployments, number);
        if is_stuck != case.is_stuck() || is_stuck != (report.status == 1) {
            disagreements.push(format!(
                "{}: stuck is {is_stuck}; against the file: {:?}",
                case.case,
                findings(&report)
            ));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}
