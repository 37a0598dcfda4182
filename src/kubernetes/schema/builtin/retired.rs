//! APIs that were removed before the oldest supported release.

const WORKLOADS: &[&str] = &["Deployment", "DaemonSet", "ReplicaSet"];

/// The `apiVersion`, its kinds, and the first minor version without them.
const RETIRED: &[(&str, &[&str], u8)] = &[
    ("extensions/v1beta1", WORKLOADS, 16),
    ("extensions/v1beta1", &["NetworkPolicy", "PodSecurityPolicy"], 16),
    ("apps/v1beta1", &["Deployment", "StatefulSet", "ControllerRevision"], 16),
    ("apps/v1beta2", WORKLOADS, 16),
    ("apps/v1beta2", &["StatefulSet", "ControllerRevision"], 16),
    ("batch/v2alpha1", &["CronJob"], 21),
    ("admissionregistration.k8s.io/v1beta1", &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"], 22),
    ("apiextensions.k8s.io/v1beta1", &["CustomResourceDefinition"], 22),
    ("apiregistration.k8s.io/v1beta1", &["APIService"], 22),
    ("authentication.k8s.io/v1beta1", &["TokenReview"], 22),
    ("authorization.k8s.io/v1beta1", &["SubjectAccessReview", "LocalSubjectAccessReview"], 22),
    ("authorization.k8s.io/v1beta1", &["SelfSubjectAccessReview", "SelfSubjectRulesReview"], 22),
    ("certificates.k8s.io/v1beta1", &["CertificateSigningRequest"], 22),
    ("coordination.k8s.io/v1beta1", &["Lease"], 22),
    ("extensions/v1beta1", &["Ingress"], 22),
    ("networking.k8s.io/v1beta1", &["Ingress", "IngressClass"], 22),
    ("rbac.authorization.k8s.io/v1beta1", &["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"], 22),
    ("scheduling.k8s.io/v1beta1", &["PriorityClass"], 22),
    ("storage.k8s.io/v1beta1", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"], 22),
    ("autoscaling/v2beta1", &["HorizontalPodAutoscaler"], 25),
    ("batch/v1beta1", &["CronJob"], 25),
    ("discovery.k8s.io/v1beta1", &["EndpointSlice"], 25),
    ("events.k8s.io/v1beta1", &["Event"], 25),
    ("node.k8s.io/v1beta1", &["RuntimeClass"], 25),
    ("policy/v1beta1", &["PodDisruptionBudget", "PodSecurityPolicy"], 25),
    ("autoscaling/v2beta2", &["HorizontalPodAutoscaler"], 26),
    ("flowcontrol.apiserver.k8s.io/v1beta1", &["FlowSchema", "PriorityLevelConfiguration"], 26),
    ("storage.k8s.io/v1beta1", &["CSIStorageCapacity"], 27),
    ("flowcontrol.apiserver.k8s.io/v1beta2", &["FlowSchema", "PriorityLevelConfiguration"], 29),
    ("networking.k8s.io/v1alpha1", &["ClusterCIDR"], 29),
];

/// The minor version that removed a kind which no supported release serves.
pub fn retired(api_version: &str, kind: &str) -> Option<u8> {
    RETIRED.iter().find(|(version, kinds, _)| *version == api_version && kinds.contains(&kind)).map(|row| row.2)
}
