//! What stops a rollout and shows in the object by itself.

use rustc_hash::FxHashSet;

use super::rules::{AUTOSCALER, CONTAINER, POD};
use super::runtime;
use crate::checks::{Context, Cursor, api, custom, inspect, quoted};
use crate::common::model::{Fault, Object, Severity, group_of};
use crate::kubernetes::pod;
use crate::kubernetes::schema::builtin;
use crate::kubernetes::workload::containers;
use crate::text::path::{FieldPath, Step};
use crate::text::syntax::names;
use crate::text::yaml::Node;

pub fn check_object(root: Cursor<'_>) {
    let object = root.object();
    if (object.group(), object.kind()) == ("autoscaling", "HorizontalPodAutoscaler") {
        scale_target(root.at("spec").at("scaleTargetRef"));
    }
    let Some((template, spec)) = pod::template(object).and_then(|pod| Some((pod, pod.get("spec")?))) else { return };
    runtime::check(root);
    for container in containers(template) {
        user(root, spec, container);
        for mount in container.items_at("volumeMounts") {
            sub_path(root, spec, container, mount);
        }
    }
    if may_differ_as_pod(root, template, spec) {
        let pod = pod::made_by(object, "", root.context().settings.kubernetes_minor);
        for mut fault in pod.as_ref().and_then(Object::from_json).iter().flat_map(|pod| refusals(pod, root.context())) {
            // The server takes a host port that is not written from the container's.
            let is_written = template.nearest(fault.field.steps()).1 == fault.field.steps().len();
            if !is_written
                && let Some(Step::Key(key)) = fault.field.0.last_mut()
                && key == "hostPort"
            {
                *key = "containerPort".into();
            }
            let message = format!("its pods are refused (FailedCreate): {}", fault.message);
            root.to(template).report(Fault { rule: &POD, message, ..fault });
        }
    }
}

/// What the server's validation says of the spec of a pod.
pub fn refusals(pod: &Object, context: Context<'_>) -> Vec<Fault> {
    let mut faults = inspect(pod, context, |root| api::check(root, custom::check_default)).faults;
    faults.retain(|fault| fault.severity == Severity::Error && fault.field.starts_with(&FieldPath::of(&["spec"])));
    faults
}

/// Making the pod costs more than all other checks, so it is done only where the server has a rule for pods alone.
fn may_differ_as_pod(root: Cursor<'_>, template: Node<'_>, spec: Node<'_>) -> bool {
    let object = root.object();
    // OpenShift's triggers fill a blank image in.
    let is_blank =
        |container: Node<'_>| container.str_at("image").starts_with(' ') && container.str_at("image").trim().is_empty();
    if containers(template).any(is_blank) {
        return object.kind() != "Pod" && object.annotation("image.openshift.io/triggers").is_none();
    }
    let has_rule = |(key, value): (&str, Node<'_>)| match key {
        // On the host's network, each port of a pod is a host port, and those must differ.
        "hostNetwork" => value.as_bool() == Some(true) && repeats_a_port(template),
        "resources" | "schedulingGates" => value.len() > 0,
        "affinity" | "topologySpreadConstraints" => value.written().contains("LabelKeys"),
        _ => false,
    };
    object.kind() != "Pod" && ((object.kind() == "StatefulSet" && !root.since(34)) || spec.entries().any(has_rule))
}

fn repeats_a_port(template: Node<'_>) -> bool {
    let mut seen = FxHashSet::default();
    let mut ports = containers(template).flat_map(|container| container.items_at("ports"));
    ports.any(|port| !seen.insert(port.get("containerPort").and_then(Node::as_int)))
}

fn user<'a>(root: Cursor<'a>, spec: Node<'a>, container: Node<'a>) {
    let setting = |key| pod::security_setting(spec, container, key);
    if let Some(user) = setting("runAsUser").filter(|user| user.as_int() == Some(0))
        && let Some(demand) = setting("runAsNonRoot").filter(|demand| demand.as_bool() == Some(true))
        && spec.dig(&["os", "name"]).and_then(Node::as_str) != Some("windows")
    {
        let message =
            format!("the container {} runs as user 0, but runAsNonRoot is true", quoted(container.str_at("name")));
        let help = "choose another user, or set `runAsNonRoot: false` in the container's securityContext\n\
            the container would not start (CreateContainerConfigError)";
        root.to(user).report(Fault::new(&CONTAINER, message).help(help).related(
            "runAsNonRoot is set here",
            None,
            root.to(demand).path(),
        ));
    }
}

fn sub_path<'a>(root: Cursor<'a>, spec: Node<'a>, container: Node<'a>, mount: Node<'a>) {
    if let Some(expression) = mount.get("subPathExpr") {
        // The last entry of a name counts. One that no entry has is for the `placeholder/` rules.
        for name in expression.spelling().split("$(").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)) {
            if let Some(entry) = container.items_at("env").filter(|entry| entry.str_at("name") == name).last()
                && entry.str_at("value").is_empty()
                && entry.get("valueFrom").is_none_or(Node::is_null)
            {
                let fault =
                    Fault::new(&CONTAINER, format!("subPathExpr uses the variable {}, which is empty", quoted(name)));
                let fault = fault.help("give it a value\nthe container would not start (CreateContainerConfigError)");
                root.to(expression).report(fault.related("the variable is here", None, root.to(entry).path()));
            }
        }
    }
    let Some(path) = mount.get("subPath").filter(|path| !matches!(path.as_str(), None | Some("" | "."))) else {
        return;
    };
    let Some(volume) = spec.items_at("volumes").find(|volume| volume.str_at("name") == mount.str_at("name")) else {
        return;
    };
    let items: Vec<_> = ["configMap", "secret", "downwardAPI"]
        .iter()
        .filter_map(|key| volume.get(key))
        .flat_map(|it| it.items_at("items"))
        .collect();
    let holds = |item: &Node<'_>| {
        std::path::Path::new(item.str_at("path").trim_start_matches("./"))
            .starts_with(path.spelling().trim_start_matches("./"))
    };
    if !items.is_empty() && !items.iter().any(holds) {
        let fault = Fault::new(&CONTAINER, format!("no item of the volume has the path {}", quoted(path.spelling())));
        let fault =
            fault.help("the container would get an empty folder in place of the file").severity(Severity::Warning);
        root.to(path).report(fault.related("the volume is here", None, root.to(volume).path()));
    }
}

fn scale_target(target: Cursor<'_>) {
    let (version, kind) = (target.at("apiVersion"), target.at("kind"));
    let group = group_of(version.text());
    // The controller also knows each kind in lower case.
    let home = match kind.text() {
        "Deployment" | "StatefulSet" | "ReplicaSet" | "deployment" | "statefulset" | "replicaset" => Some("apps"),
        "ReplicationController" | "replicationcontroller" => Some(""),
        _ => None,
    };
    let is_custom = group.contains('.') && !builtin::is_builtin_group(group) && names::dns_subdomain(group).is_ok();
    // OpenKruise and PingCAP have StatefulSets of their own. An empty kind is for other rules.
    let is_known = home.is_none() || matches!(group, "apps.kruise.io" | "apps.pingcap.com");
    if home == Some(group) || (is_custom && is_known) || kind.text().is_empty() {
        return;
    }
    let fault = |message: String| {
        Fault::new(&AUTOSCALER, message).severity(if is_custom { Severity::Warning } else { Severity::Error })
    };
    let symptom = "the autoscaler would do nothing (FailedGetScale)";
    match home {
        Some(home) => {
            let right = if home.is_empty() { "v1" } else { "apps/v1" };
            version.report(
                fault(format!("the API group {} has no {}", quoted(group), kind.text()))
                    .help(format!("write `apiVersion: {right}`\n{symptom}")),
            );
        }
        None => {
            let help = format!("name a Deployment, a StatefulSet, or a custom resource that can be scaled\n{symptom}");
            kind.report(
                fault(format!("the API group {} has no {} that can be scaled", quoted(group), kind.shown())).help(help),
            );
        }
    }
}
