//! The built-in contracts. CONTRIBUTING.md names the source of each, and says how to add one.

/// A controller's rule. The examples are one object, given as its text up to the value of one key,
/// with a bad value and with a good one.
macro_rules! rule {
    ($id:literal, $severity:ident, $summary:literal, $explanation:literal, $object:expr, $bad:literal, $good:literal) => {
        crate::common::model::Rule {
            id: $id,
            severity: crate::common::model::Severity::$severity,
            summary: $summary,
            explanation: $explanation,
            failing: concat!($object, $bad, "\n"),
            passing: concat!($object, $good, "\n"),
        }
    };
}

/// An object for [`rule`], up to the value of one annotation.
macro_rules! annotated {
    (ConfigMap, $key:literal) => {
        annotated!("apiVersion: v1\nkind: ConfigMap\n", $key)
    };
    (Pod, $key:literal) => {
        annotated!("apiVersion: v1\nkind: Pod\nspec:\n  containers:\n    - {name: web, image: example.com/web:1.0}\n", $key)
    };
    (Ingress, $key:literal) => {
        annotated!(
            "apiVersion: networking.k8s.io/v1\nkind: Ingress\nspec:\n  defaultBackend:\n    service: {name: web, port: {number: 80}}\n",
            $key
        )
    };
    ($body:literal, $key:literal) => {
        concat!($body, "metadata:\n  name: web\n  annotations:\n    ", $key, ": ")
    };
}

mod alb;
pub mod cert_manager;
mod cluster_api;
pub mod delivery;
mod hpa;
mod knative;
mod mesh;
mod nginx;
mod pods;
mod sync;

use super::custom;
use super::terms::Controller;
use crate::common::model::Rule;

pub static NGINX_RULE: &Rule = nginx::NGINX.rule;

macro_rules! controllers {
    ($($controller:path $(| $sharing_its_rule:path)?),*) => {
        pub static CONTROLLERS: &[&Controller] = &[$(&$controller, $(&$sharing_its_rule,)?)*];
        pub use delivery::application_sync_options;

pub static RULES: &[&Rule] = &[$($controller.rule,)* &custom::RULE];
    };
}

controllers!(
    sync::KUBED,
    hpa::HPA,
    cluster_api::CLUSTER_API,
    knative::KNATIVE | knative::SERVING,
    delivery::HELM,
    delivery::ARGO_CD,
    delivery::FLUX,
    nginx::NGINX,
    cert_manager::CERT_MANAGER,
    mesh::ISTIO,
    mesh::LINKERD,
    alb::ALB,
    pods::PROMETHEUS,
    sync::EXTERNAL_DNS,
    pods::POD_SECURITY,
    pods::CLUSTER_AUTOSCALER,
    sync::RELOADER,
    pods::MULTUS
);
