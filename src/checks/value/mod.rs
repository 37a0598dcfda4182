//! Values that the server admits but that cannot work.

mod arguments;
mod data;
mod exponent;
pub mod pem;
mod rbac;
mod units;

pub use data::RULE as EMBEDDED_FILE;

use super::{Cursor, quoted};
use crate::common::model::{Fault, Rule, Severity};
use crate::common::model::{Help, Suggestion};
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::kubernetes::workload::{containers, pod_of};
use crate::text::syntax::image;
use crate::text::syntax::suggest::nearest;
use crate::text::yaml::Node;

pub static RULES: &[&Rule] = &[
    &IMAGE,
    &NAME_LENGTH,
    &PORT_NAME,
    &exponent::RULE,
    &data::RULE,
    &pem::RULE,
    &rbac::RULE,
    &units::RULE,
    &arguments::RULE,
];

macro_rules! pod {
    ($container:literal) => {
        concat!(
            "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n    - name: web\n",
            $container
        )
    };
}

macro_rules! stateful_set {
    ($name:literal) => {
        concat!(
            "apiVersion: apps/v1\nkind: StatefulSet\nmetadata:\n  name: ",
            $name,
            "\nspec:\n  selector:\n    matchLabels: {app: store}\n  template:\n    metadata:\n      labels: {app: store}\n",
            "    spec:\n      containers:\n        - {name: store, image: example.com/store:1.0}\n"
        )
    };
}

pub static IMAGE: Rule = Rule {
    id: "value/image",
    severity: Severity::Error,
    summary: "The kubelet cannot parse the image reference.",
    explanation: "The API server takes any text as an image. The pod then stays in `InvalidImageName`. The usual \
        causes are a tag or registry that rendered to nothing, capital letters, and a `+` from a chart's version.",
    failing: pod!("      image: \"example.com/web:\"\n"),
    passing: pod!("      image: example.com/web:1.0\n"),
};

pub static NAME_LENGTH: Rule = Rule {
    id: "value/name-length",
    severity: Severity::Error,
    summary: "The name is legal, but too long for what its controller derives from it.",
    explanation: "Each pod of a StatefulSet gets a label that holds the set's name and a hash of up to ten \
        characters, and a label value ends at 63. Past 52 characters the controller fails to create pods. The \
        Prometheus operator puts a prefix before the names of the StatefulSets that it makes, which leaves less.",
    failing: stateful_set!("northern-region-wholesale-bakery-ordering-platform-store"),
    passing: stateful_set!("ordering-store"),
};

static PORT_NAME: Rule = Rule {
    id: "value/port-name",
    severity: Severity::Error,
    summary: "A probe or hook names a port that its container does not have.",
    explanation: "The kubelet looks the name up among the ports of that one container. Without it the probe never \
        runs: the pod does not become ready, or is never checked. Name the port, or give its number.",
    failing: pod!(
        "      image: example.com/web:1.0\n      ports: [{name: web, containerPort: 80}]\n      \
        readinessProbe:\n        httpGet: {port: http}\n"
    ),
    passing: pod!(
        "      image: example.com/web:1.0\n      ports: [{name: http, containerPort: 80}]\n      \
        readinessProbe:\n        httpGet: {port: http}\n"
    ),
};

pub fn check(root: Cursor<'_>) {
    let object = root.object();
    match (object.group(), object.kind()) {
        ("apps", "StatefulSet") => name_length(root, ""),
        ("monitoring.coreos.com", "Prometheus") => name_length(root, "prometheus-"),
        ("monitoring.coreos.com", "Alertmanager") => name_length(root, "alertmanager-"),
        ("monitoring.coreos.com", "ThanosRuler") => name_length(root, "thanos-ruler-"),
        ("", "ConfigMap") => data::check(root),
        ("", "PersistentVolumeClaim") => root.at("spec").node().into_iter().for_each(|spec| units::check(root, spec)),
        ("image.openshift.io", "ImageStream") => {
            let sources = root.at("spec").at("tags").items().map(|tag| tag.at("from"));
            sources
                .filter(|from| from.at("kind").text() == "DockerImage")
                .for_each(|from| image_reference(from.at("name")));
        }
        ("", "Secret") => {
            data::check(root);
            pem::tls_secret(root);
        }
        ("apiextensions.k8s.io", _) => {
            pem::ca_bundle(root.at("spec").at("conversion").at("webhook").at("clientConfig"))
        }
        ("rbac.authorization.k8s.io", _) => rbac::check(root),
        ("apiregistration.k8s.io", _) => pem::ca_bundle(root.at("spec")),
        ("admissionregistration.k8s.io", _) => {
            for webhook in root.at("webhooks").items() {
                pem::ca_bundle(webhook.at("clientConfig"));
            }
        }
        _ => {}
    }
    exponent::in_annotations(root, object.root());
    if let Some(pod) = pod_of(object) {
        if object.kind() != "Pod" {
            exponent::in_annotations(root, pod);
        }
        for container in containers(pod) {
            image_reference(root.to(container).at("image"));
            port_names(root, container);
            units::check(root, container);
            arguments::check(root, container);
            exponent::in_container(root, container);
        }
        for volume in root.to(pod).at("spec").at("volumes").items() {
            image_reference(volume.at("image").at("reference"));
        }
    }
}

fn image_reference(field: Cursor<'_>) {
    let text = field.text();
    let Err(flaw) = image::check(text) else { return };
    // OpenShift's triggers fill a blank image, and controllers fill the templates in their own resources.
    if text.trim().is_empty() || (text.contains(['{', '$']) && !is_builtin_group(field.object().group())) {
        return;
    }
    let fault = Fault::new(&IMAGE, format!("{} is not an image reference: {flaw}", field.shown()));
    if text.starts_with("ko://") {
        let help = "it works only if `ko` builds and replaces it before deploying";
        return field.report(fault.severity(Severity::Warning).help(help));
    }
    let is_import = field.object().kind() == "ImageStream";
    let symptom = if is_import { "nothing would be imported" } else { "the pod would stay in InvalidImageName" };
    field.report(fault.help(format!("{symptom}; write `[registry/]name[:tag][@digest]`")));
}

fn name_length(root: Cursor<'_>, prefix: &str) {
    const LONGEST_STATEFUL_SET: usize = 52;
    let (length, limit) = (root.object().name().len(), LONGEST_STATEFUL_SET - prefix.len());
    if length > limit {
        let message = format!("a name of {length} characters is too long for the pods' controller-revision-hash label");
        let help = format!("no pod is created once the label passes 63 characters; shorten the name to {limit}");
        root.at("metadata").at("name").report(Fault::new(&NAME_LENGTH, message).help(help));
    }
}

fn port_names(root: Cursor<'_>, container: Node<'_>) {
    let probes = container.entries().filter(|(key, _)| key.ends_with("Probe")).map(|(_, probe)| probe);
    let hooks = container.get("lifecycle").into_iter().flat_map(Node::entries).map(|(_, hook)| hook);
    for port in probes.chain(hooks).flat_map(Node::entries).filter_map(|(_, action)| action.get("port")) {
        let Some(name) = port.as_str().filter(|name| name.parse::<u16>().is_err()) else { continue };
        let names = container.items_at("ports").map(|port| port.str_at("name"));
        // An operator may add ports to the containers of its own resources.
        if names.clone().any(|known| known == name) || !is_builtin_group(root.object().group()) {
            continue;
        }
        let help = Help::either(
            nearest(name, names).map(Suggestion::refer_to),
            "the kubelet cannot run this check; give a port of the container this name, or use a number",
        );
        let message = format!("the container has no port called {}", quoted(name));
        root.to(port).report(Fault::new(&PORT_NAME, message).help(help));
    }
}
