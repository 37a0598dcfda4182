//! Fields and variables that a custom resource's own controller fills in.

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

pub fn provides(group: &str, name: &str) -> bool {
    let mut owners = PROVIDED.iter().filter(|(ending, _)| group.ends_with(ending));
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
        _ if kind.starts_with("Grafana") => matches!(field, "datasource" | "json" | "config" | "rules" | "settings"),
        _ => false,
    }
}
