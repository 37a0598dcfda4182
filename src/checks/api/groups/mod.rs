//! The API groups beyond core, apps and batch.

mod admission;
mod apiregistration;
mod authorization;
mod autoscaling;
mod cel;
mod certificates;
mod choices;
mod discovery;
mod flowcontrol;
mod networking;
mod rbac;
mod resource;
mod scheduling;
mod storage;

pub(super) use admission::client_config;
pub use certificates::KEY_USAGES;

use super::events;
use crate::checks::Cursor;
use crate::common::model::Gap;
use crate::kubernetes::schema::builtin::is_builtin_group;

pub fn check(root: Cursor<'_>) {
    let object = root.object();
    if !is_builtin_group(object.group()) {
        return;
    }
    let spec = root.at("spec");
    // The shape check has seen to it that the kind belongs to its group.
    match object.kind() {
        "Role" => rbac::role(root),
        "ClusterRole" => rbac::cluster_role(root),
        "RoleBinding" | "ClusterRoleBinding" => rbac::binding(root),
        "Ingress" => networking::ingress(root),
        "IngressClass" => networking::ingress_class(spec),
        "NetworkPolicy" => networking::network_policy(spec),
        "IPAddress" => networking::ip_address(root),
        "ServiceCIDR" => networking::service_cidr(spec),
        "EndpointSlice" => discovery::endpoint_slice(root),
        "HorizontalPodAutoscaler" => autoscaling::autoscaler(root),
        "PodDisruptionBudget" => scheduling::disruption_budget(spec),
        "PriorityClass" => scheduling::priority_class(root),
        "RuntimeClass" => scheduling::runtime_class(root),
        "Lease" => scheduling::lease(spec),
        "StorageClass" => storage::storage_class(root),
        "VolumeAttributesClass" => storage::volume_attributes_class(root),
        "VolumeAttachment" => storage::volume_attachment(spec),
        "CSIDriver" => storage::csi_driver(spec),
        "CSINode" => storage::csi_node(spec),
        "CSIStorageCapacity" => storage::csi_storage_capacity(root),
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => admission::webhooks(root),
        "ValidatingAdmissionPolicy" => admission::validating_policy(root),
        "MutatingAdmissionPolicy" => admission::mutating_policy(spec),
        "ValidatingAdmissionPolicyBinding" => admission::validating_binding(spec),
        "MutatingAdmissionPolicyBinding" => admission::mutating_binding(spec),
        "APIService" => apiregistration::api_service(root),
        "FlowSchema" => flowcontrol::flow_schema(root),
        "PriorityLevelConfiguration" => flowcontrol::priority_level(root),
        "CertificateSigningRequest" => certificates::signing_request(spec),
        "ClusterTrustBundle" => certificates::trust_bundle(root),
        "Event" => events::event(root),
        "SubjectAccessReview" | "LocalSubjectAccessReview" | "SelfSubjectAccessReview" => {
            authorization::access_review(root);
        }
        "TokenReview" => _ = spec.at("token").required(),
        "SelfSubjectRulesReview" => _ = spec.at("namespace").required(),
        "SelfSubjectReview" => {}
        "DeviceTaintRule" => resource::taint_rule(spec),
        // Their alpha versions were other designs.
        _ if object.api_version().contains("alpha") => no_rules(root),
        "DeviceClass" => resource::device_class(spec),
        "ResourceClaim" => resource::claim(spec),
        "ResourceClaimTemplate" => resource::claim_template(spec),
        "ResourceSlice" => resource::slice(spec),
        _ => no_rules(root),
    }
}

#[cold]
fn no_rules(root: Cursor<'_>) {
    let (api_version, kind) = (root.object().api_version(), root.object().kind());
    let reason = format!("only the shape and metadata of {api_version} {kind} are checked");
    root.unchecked(Gap::new(reason, "try it on a cluster with `kubectl apply --dry-run=server`"));
}
