//! The core group, `v1`.

mod config;
mod limit_range;
mod node;
mod quota;
mod service;

use super::metadata::BUILTIN_FINALIZER;
use super::{apps, events, pod, storage};
use crate::checks::Cursor;

pub fn check(root: Cursor<'_>) {
    match root.object().kind() {
        "Binding" => {
            root.at("target").at("kind").optional().one_of(&["Node"]);
            root.at("target").at("name").required();
        }
        "ConfigMap" => config::config_map(root),
        "Endpoints" => service::endpoints(root),
        "Event" => events::core_event(root),
        "LimitRange" => limit_range::check(root.at("spec")),
        "Namespace" => {
            root.at("spec").at("finalizers").optional().each(|name| _ = name.required().format(&BUILTIN_FINALIZER))
        }
        "Node" => node::check(root),
        "PersistentVolume" => storage::volume(root),
        "PersistentVolumeClaim" => storage::claim(root),
        "Pod" => pod::pod(root),
        "PodTemplate" => pod::template(root.at("template")),
        "ReplicationController" => apps::replication_controller(root.at("spec")),
        "ResourceQuota" => quota::check(root.at("spec")),
        "Secret" => config::secret(root),
        "Service" => service::check(root),
        _ => {}
    }
}
