//! The pod annotations that the API server itself reads.

use super::subject::{Pod, all_containers, container_names};
use crate::checks::api::formats::{Format, RELATIVE_PATH};
use crate::checks::api::seen::{Seen, SmallMap};
use crate::checks::api::{CONFLICT, INVALID, REFERENCE};
use crate::checks::{Cursor, quoted};
use crate::common::model::Fault;
use crate::text::syntax::names::shape;

const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
const CONTAINER_APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

static SECCOMP_PROFILE: Format = Format {
    rule: &INVALID,
    what: "a seccomp profile",
    help: "use runtime/default, unconfined or localhost/PATH, or better securityContext.seccompProfile",
    check: |profile| match profile.strip_prefix("localhost/") {
        Some(path) => (RELATIVE_PATH.check)(path),
        None => shape(matches!(profile, "runtime/default" | "docker/default" | "unconfined"), "it is unknown"),
    },
};

static APP_ARMOR_PROFILE: Format = Format {
    rule: &INVALID,
    what: "an AppArmor profile",
    help: "use runtime/default, unconfined or localhost/NAME",
    check: |profile| {
        let is_standard = matches!(profile, "" | "runtime/default" | "unconfined");
        shape(is_standard || profile.starts_with("localhost/"), "it is unknown")
    },
};

pub fn check(pod: Pod<'_>) {
    let mut containers = None;
    for (key, value) in pod.metadata.at("annotations").entries() {
        match key {
            "kubernetes.io/config.mirror" if pod.spec.at("nodeName").is_zero() => {
                let help = "remove the annotation: the kubelet sets it";
                value.refuse(&CONFLICT, "a mirror pod has to name its node", help);
            }
            "scheduler.alpha.kubernetes.io/tolerations" => {
                type Tolerations = Option<Vec<Option<serde_json::Map<String, serde_json::Value>>>>;
                let is_list = |value: Cursor<'_>| serde_json::from_str::<Tolerations>(value.text()).is_ok();
                value.optional().must(is_list, "must be a JSON list of tolerations", "use spec.tolerations instead");
            }
            "controller.kubernetes.io/pod-deletion-cost" => {
                let is_cost = |value: Cursor<'_>| {
                    let text = value.text();
                    text == "0" || (!text.starts_with(['+', '0']) && text.parse::<i32>().is_ok())
                };
                value.required().must(is_cost, "must be a 32-bit integer", "write it without '+' or leading zeros");
            }
            _ if key == POD_SECCOMP || key.starts_with(CONTAINER_SECCOMP) => {
                _ = value.required().format(&SECCOMP_PROFILE)
            }
            _ => {
                let Some(name) = key.strip_prefix(CONTAINER_APP_ARMOR) else { continue };
                value.optional().format(&APP_ARMOR_PROFILE);
                if !containers.get_or_insert_with(|| Seen::of(container_names(pod.spec))).contains(name) {
                    let fault = Fault::new(&REFERENCE, format!("there is no container named {}", quoted(name)));
                    value.report(fault.help("end the key with the name of one of the pod's containers").on_key());
                }
            }
        }
    }
}

/// A profile that is given both as an annotation and as a field has to be the same.
pub fn profiles_match_fields(pod: Pod<'_>) {
    let annotations = pod.metadata.at("annotations");
    if !annotations.entries().any(|(key, _)| key.contains(".security.")) {
        return;
    }
    let containers: SmallMap<_, _> =
        all_containers(pod.spec).map(|each| (each.at("name").text(), each.at("securityContext"))).collect();
    let shared = pod.spec.at("securityContext");
    let reads_app_armor = pod.spec.since(30) && pod.spec.at("os").at("name").text() != "windows";
    for (key, annotation) in annotations.entries() {
        let context_after = |prefix| containers.get(key.strip_prefix(prefix)?);
        if key == POD_SECCOMP {
            matches_field(annotation, shared.at("seccompProfile"));
        } else if let Some(context) = context_after(CONTAINER_SECCOMP) {
            matches_field(annotation, context.at("seccompProfile"));
        } else if reads_app_armor && let Some(context) = context_after(CONTAINER_APP_ARMOR) {
            // On a Pod, the server copies the annotation into a container that has no profile of its own.
            let inherits = !context.at("appArmorProfile").is_set() && (!pod.is_instance() || annotation.is_zero());
            matches_field(annotation, if inherits { shared } else { context }.at("appArmorProfile"));
        }
    }
}

fn matches_field(annotation: Cursor<'_>, profile: Cursor<'_>) {
    let text = annotation.text();
    let is_same = match profile.at("type").text() {
        "Unconfined" => text == "unconfined",
        "RuntimeDefault" => matches!(text, "runtime/default" | "docker/default"),
        "Localhost" => text.strip_prefix("localhost/") == Some(profile.at("localhostProfile").text()),
        _ => true,
    };
    if !is_same {
        let fault = Fault::new(&CONFLICT, format!("the annotation and {} name different profiles", profile.name()));
        let help = "remove the annotation: the field replaces it";
        annotation.report(fault.help(help).related("the field", None, profile.path()));
    }
}
