//! Fields and variables that a custom resource's own controller fills in.

use crate::common::model::group_of;
use crate::text::yaml::Node;

/// For API groups that end so, the beginnings of the names that their controllers provide.
const PROVIDED: &[(&str, &[&str])] = &[
    (
        "tekton.dev",
        &[
            "params",
            "results.",
            "workspaces.",
            "context.",
            "tasks.",
            "finally.",
            "steps.",
            "step.",
            "inputs.",
            "outputs.",
            "resources.",
            "credentials.",
            "artifacts.",
            "tt.",
            "body",
            "header",
            "extensions.",
            "uid",
        ],
    ),
    ("shipwright.io", &["params.", "results.", "build."]),
    ("argoproj.io", &["ARGOCD_", "ARGO_", "KUBE_VERSION", "KUBE_API_VERSIONS"]),
    ("serving.knative.dev", &["PORT", "K_SERVICE", "K_CONFIGURATION", "K_REVISION"]),
    ("monitoring.coreos.com", &["POD_NAME", "POD_IP", "SHARD"]),
    ("opentelemetry.io", &["SHARD", "OTEL_"]),
    ("kubeflow.org", &["MASTER_", "WORLD_SIZE", "RANK", "PET_", "TF_CONFIG", "NB_PREFIX"]),
    ("upgrade.cattle.io", &["SYSTEM_UPGRADE_"]),
    ("serving.kserve.io", &["LWS_"]),
    ("ray.io", &["RAY_", "KUBERAY_", "FQ_RAY_IP"]),
    ("leaderworkerset.x-k8s.io", &["LWS_"]),
];

/// The controller is that of the field's object, or of an object that is written inside it as a template.
pub fn provides(field: Node<'_>, name: &str) -> bool {
    let around = std::iter::successors(Some(field), |node| node.parent());
    let groups = around.map(|node| group_of(node.str_at("apiVersion")));
    let mut owners = groups.flat_map(|group| PROVIDED.iter().filter(move |(ending, _)| group.ends_with(ending)));
    owners.any(|(_, beginnings)| beginnings.iter().any(|beginning| name.starts_with(beginning)))
}

/// Whether a field holds input for a later rendering, which gives its placeholders their meaning.
pub fn is_rendered_later(kind: &str, field: &str) -> bool {
    match kind {
        "HelmRelease" | "HelmChart" | "HelmChartConfig" => {
            matches!(field, "values" | "valuesContent" | "postRenderers")
        }
        "Kustomization" => matches!(field, "patches" | "postBuild" | "images" | "commonMetadata"),
        "Application" => matches!(field, "helm" | "kustomize" | "plugin"),
        "ApplicationSet" => field == "spec",
        _ if kind.starts_with("Grafana") => {
            matches!(field, "datasource" | "datasources" | "json" | "config" | "rules" | "settings")
        }
        _ => false,
    }
}
