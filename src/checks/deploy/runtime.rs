//! A pod that contradicts itself: mounts that the container runtime refuses, and probes that cannot reach the program.

use std::path::Path;

use super::rules::{CONTAINER, PROBE};
use crate::checks::{Cursor, quoted};
use crate::common::model::{Fault, Severity};
use crate::kubernetes::workload::{containers, each_template, pod_of, probe_actions};
use crate::text::yaml::Node;

const NO_START: &str = "the container would not start (RunContainerError)";

/// The kubelet mounts these read-only.
const READ_ONLY_SOURCES: [&str; 4] = ["configMap", "secret", "projected", "downwardAPI"];

/// The folders in which the runtime must make the place for the ServiceAccount's token.
const ABOVE_TOKEN: [&str; 4] = ["/run", "/run/secrets", "/var/run", "/var/run/secrets"];

/// The groups whose controllers take a pod template as it is, and so add no image.
const WHOLE_TEMPLATES: &[&str] =
    &["keda.sh", "jobset.x-k8s.io", "leaderworkerset.x-k8s.io", "apps.kruise.io", "batch.volcano.sh", "ray.io"];

pub fn check(root: Cursor<'_>) {
    let Some((pod, spec)) = pod_of(root.object()).and_then(|pod| Some((pod, pod.get("spec")?))) else { return };
    if spec.dig(&["os", "name"]).and_then(Node::as_str) == Some("windows") {
        return;
    }
    for container in containers(pod) {
        container.items_at("volumeMounts").for_each(|mount| mount_point(root, spec, container, mount));
        if !spec.is_true_at("hostNetwork") {
            probe_actions(container).for_each(|action| probe(root, pod, container, action));
        }
    }
}

/// The API server asks for an image only in the built-in kinds.
pub fn images_of_custom_resource(root: Cursor<'_>) {
    let object = root.object();
    let severity = match (object.group(), object.kind()) {
        ("argoproj.io", "Rollout") | ("serving.knative.dev", _) => Severity::Error,
        (group, _) if WHOLE_TEMPLATES.contains(&group) => Severity::Warning,
        _ => return,
    };
    each_template(object, &mut |pod| {
        for container in
            containers(pod).filter(|container| container.is_map() && root.to(*container).at("image").is_zero())
        {
            let help = "give it one; a patch of a custom resource replaces the whole list of containers\nno pod would be created";
            let message = format!("the container {} has no image", quoted(container.str_at("name")));
            root.to(container)
                .at("image")
                .report(Fault::new(&CONTAINER, message).help(help).severity(severity).omission());
        }
    });
}

fn mount_point<'a>(root: Cursor<'a>, spec: Node<'a>, container: Node<'a>, mount: Node<'a>) {
    let Some(field) = mount.get("mountPath").filter(|path| path.spelling().starts_with('/')) else { return };
    let path = field.spelling().trim_end_matches('/');
    let is_whole = |mount: Node<'_>| mount.str_at("subPath").is_empty() && mount.str_at("subPathExpr").is_empty();
    let has_source = |mount: Node<'_>, sources: &[&str]| {
        let mut volumes = spec.items_at("volumes").filter(|volume| volume.str_at("name") == mount.str_at("name"));
        volumes.any(|volume| sources.iter().any(|source| volume.get(source).is_some_and(Node::is_map)))
    };
    let is_read_only = |mount| has_source(mount, &READ_ONLY_SOURCES);
    let warn = |message: String, help: &str| Fault::new(&CONTAINER, message).help(help).severity(Severity::Warning);
    let fault = if path.is_empty() && (is_read_only(mount) || has_source(mount, &["emptyDir"])) {
        Fault::new(&CONTAINER, "the volume is mounted at /, where it hides the whole image")
            .help("mount it at a folder of its own, or mount one file with `subPath`")
    } else if path == "/etc" && is_whole(mount) && is_read_only(mount) {
        let message = "a read-only volume is mounted at /etc, where the runtime must write hosts and resolv.conf";
        warn(message.into(), "mount it at a folder below /etc, or mount one file with `subPath`")
    } else if ABOVE_TOKEN.contains(&path)
        && is_whole(mount)
        && is_read_only(mount)
        && spec.get("automountServiceAccountToken").and_then(Node::as_bool) != Some(false)
    {
        let message =
            format!("a read-only volume is mounted at {path}, where the ServiceAccount's token must be mounted");
        warn(message, "mount it at a folder of its own, or set `automountServiceAccountToken: false`")
    } else if !is_whole(mount)
        && let Some(outer) = container.items_at("volumeMounts").find(|outer| {
            Path::new(path).parent() == Some(Path::new(outer.str_at("mountPath")))
                && is_whole(*outer)
                && is_read_only(*outer)
        })
        && is_read_only(mount)
    {
        let message = "a single file is mounted into a folder that is itself a read-only volume".into();
        warn(message, "put both sources into one `projected` volume").related("the folder", None, root.to(outer).path())
    } else {
        return;
    };
    root.to(field).report(fault.more_help(NO_START));
}

fn is_loopback(host: &str) -> bool {
    matches!(host, "localhost" | "127.0.0.1" | "::1" | "[::1]")
}

fn probe<'a>(root: Cursor<'a>, pod: Node<'a>, container: Node<'a>, action: Node<'a>) {
    if let Some(host) = action.get("host").filter(|host| is_loopback(host.spelling())) {
        let message = format!("the kubelet would probe {} on the node, not in the pod", host.spelling());
        return root
            .to(host)
            .report(Fault::new(&PROBE, message).help("remove `host`: the default is the pod's address"));
    }
    let words = container.items_at("command").chain(container.items_at("args"));
    let mut bindings = words.clone().filter_map(|word| Some((word, loopback_binding(word.as_str()?)?))).peekable();
    let (Some(_), Some(port)) = (bindings.peek(), action.get("port")) else { return };
    let named = container.items_at("ports").find(|entry| entry.str_at("name") == port.spelling());
    let port = named.and_then(|entry| entry.get("containerPort")).unwrap_or(port).spelling();
    for (word, bound_port) in bindings {
        let is_on_other_address =
            |other: Node<'_>| other.id() != word.id() && other.spelling().ends_with(&format!(":{port}"));
        // A proxy in another container may pass the probe on.
        let is_proxied = containers(pod).any(|other| other.id() != container.id() && other.written().contains(port));
        if bound_port.is_none_or(|it| it == port) && !is_proxied && !words.clone().any(is_on_other_address) {
            let fault = Fault::new(
                &PROBE,
                "the program listens only on the loopback address, and the kubelet probes the pod's",
            );
            let fault = fault.help("listen on 0.0.0.0, or use an `exec` probe\nthe probe would always fail");
            return root.to(word).report(fault.related("the probe", None, root.to(action).path()));
        }
    }
}

/// The port, if any, of a flag such as `--bind-address=127.0.0.1`. Without a port it must be the program's main address.
fn loopback_binding(word: &str) -> Option<Option<&str>> {
    let (flag, address) = word.strip_prefix('-')?.split_once('=')?;
    match address.rsplit_once(':') {
        Some((host, port)) if is_loopback(host) => {
            (flag.contains("bind") || flag.contains("listen")).then_some(Some(port))
        }
        _ => {
            let is_main = matches!(flag.trim_start_matches('-'), "bind" | "bind-address" | "listen" | "listen-address");
            (is_main && is_loopback(address)).then_some(None)
        }
    }
}
