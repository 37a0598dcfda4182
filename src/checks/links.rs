//! What an object asks of others, and what it offers them. Both the facts and the findings are read through here.

use std::fmt;

use crate::kubernetes::workload::{containers, items_at, pod_of};
use crate::model::Object;
use crate::schema::builtin::is_builtin_group;
use crate::yaml::{Node, Value};

/// The kinds that can be referred to. `Pod` stands for whatever runs pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    ConfigMap,
    Secret,
    ServiceAccount,
    Claim,
    Service,
    Role,
    ClusterRole,
    Deployment,
    StatefulSet,
    Rollout,
    Pod,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::ConfigMap => "ConfigMap",
            Self::Secret => "Secret",
            Self::ServiceAccount => "ServiceAccount",
            Self::Claim => "PersistentVolumeClaim",
            Self::Service => "Service",
            Self::Role => "Role",
            Self::ClusterRole => "ClusterRole",
            Self::Deployment => "Deployment",
            Self::StatefulSet => "StatefulSet",
            Self::Rollout => "Rollout",
            Self::Pod => "Pod",
        }
    }

    /// The kinds that the same field can name, this one among them.
    pub fn family(self) -> &'static [Self] {
        match self {
            Self::Role | Self::ClusterRole => ROLES,
            Self::Deployment | Self::StatefulSet | Self::Rollout => SCALABLE,
            _ => &[],
        }
    }
}

const ROLES: &[Kind] = &[Kind::Role, Kind::ClusterRole];
const SCALABLE: &[Kind] = &[Kind::Deployment, Kind::StatefulSet, Kind::Rollout];

fn among(kinds: &[Kind], name: &str) -> Option<Kind> {
    kinds.iter().copied().find(|kind| kind.name() == name)
}

/// A key of a ConfigMap or Secret, or a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part<'a> {
    Name(&'a str),
    Number(i64),
}

impl<'a> Part<'a> {
    pub fn of(node: Node<'a>) -> Option<Self> {
        match node.value() {
            Value::Str(name) if !name.is_empty() => Some(Self::Name(name)),
            Value::Int(number) if number != 0 => Some(Self::Number(number)),
            _ => None,
        }
    }
}

impl fmt::Display for Part<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(out, "{name:.80}"),
            Self::Number(number) => write!(out, "{number}"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub kind: Kind,
    /// `None` is the namespace of the object that refers.
    pub namespace: Option<&'a str>,
    pub name: Node<'a>,
    pub part: Option<Node<'a>>,
}

/// Visits the references that must resolve: not optional ones, nor those to what every cluster has.
pub fn references<'a>(object: &'a Object, visit: &mut dyn FnMut(Reference<'a>)) {
    let root = object.root();
    let mut finder = Finder { visit };
    match (object.group(), object.kind(), root.get("spec")) {
        ("rbac.authorization.k8s.io", ..) => finder.binding(root),
        ("admissionregistration.k8s.io", ..) => {
            let services = items_at(root, "webhooks").filter_map(|webhook| webhook.dig(&["clientConfig", "service"]));
            services.for_each(|service| finder.service(service));
        }
        (.., None) => {}
        ("apiregistration.k8s.io", _, Some(spec)) => {
            spec.get("service").into_iter().for_each(|service| finder.service(service))
        }
        ("networking.k8s.io", "Ingress", Some(spec)) => finder.ingress(object, spec),
        (_, "HorizontalPodAutoscaler" | "ScaledObject" | "VerticalPodAutoscaler", Some(spec)) => {
            finder.autoscaler(spec)
        }
        ("gateway.networking.k8s.io", kind, Some(spec)) if kind.ends_with("Route") => finder.route(spec),
        ("route.openshift.io", _, Some(spec)) => {
            spec.get("to").into_iter().for_each(|to| finder.named(Kind::Service, to, "name", None))
        }
        (group, _, Some(spec)) if !is_builtin_group(group) => finder.by_shape(spec),
        _ => pod_of(object).and_then(|pod| pod.get("spec")).into_iter().for_each(|spec| finder.by_shape(spec)),
    }
}

struct Finder<'v, 'a> {
    visit: &'v mut dyn FnMut(Reference<'a>),
}

impl<'a> Finder<'_, 'a> {
    /// The reference in a map that may also hold `namespace` and `optional`.
    fn named(&mut self, kind: Kind, holder: Node<'a>, field: &str, part: Option<Node<'a>>) {
        let Some(name) = holder.get(field) else { return };
        let is_everywhere = match (kind, name.as_str().unwrap_or_default()) {
            (_, "") | (Kind::ServiceAccount, "default") | (Kind::ConfigMap, "kube-root-ca.crt") => true,
            (Kind::Role | Kind::ClusterRole, name) if name.starts_with("system:") => true,
            (Kind::ClusterRole, name) => matches!(name, "cluster-admin" | "admin" | "edit" | "view"),
            _ => false,
        };
        if !is_everywhere && holder.get("optional").and_then(Node::as_bool) != Some(true) {
            let namespace = Some(holder.str_at("namespace")).filter(|namespace| !namespace.is_empty());
            (self.visit)(Reference { kind, namespace, name, part });
        }
    }

    fn service(&mut self, service: Node<'a>) {
        self.named(Kind::Service, service, "name", service.get("port"));
    }

    fn binding(&mut self, root: Node<'a>) {
        let Some(role) = root.get("roleRef") else { return };
        among(ROLES, role.str_at("kind")).into_iter().for_each(|kind| self.named(kind, role, "name", None));
        for subject in items_at(root, "subjects").filter(|subject| subject.str_at("kind") == "ServiceAccount") {
            self.named(Kind::ServiceAccount, subject, "name", None);
        }
    }

    fn ingress(&mut self, object: &Object, spec: Node<'a>) {
        for service in ingress_services(spec) {
            let port = service
                .get("port")
                .and_then(|port| port.entries().map(|(_, port)| port).find(|port| Part::of(*port).is_some()));
            // That name stands for an action of the AWS load balancer.
            if port.and_then(Node::as_str) != Some("use-annotation") {
                self.named(Kind::Service, service, "name", port);
            }
        }
        if !asks_for_certificates(object) {
            items_at(spec, "tls").for_each(|tls| self.named(Kind::Secret, tls, "secretName", None));
        }
    }

    fn autoscaler(&mut self, spec: Node<'a>) {
        let Some(target) = spec.get("scaleTargetRef").or_else(|| spec.get("targetRef")) else { return };
        let kind = target.get("kind").map_or(Some(Kind::Deployment), |kind| among(SCALABLE, kind.as_str()?));
        kind.into_iter().for_each(|kind| self.named(kind, target, "name", None));
    }

    fn route(&mut self, spec: Node<'a>) {
        let backends = items_at(spec, "rules").flat_map(|rule| items_at(rule, "backendRefs"));
        let is_service =
            |backend: &Node<'_>| backend.str_at("group").is_empty() && matches!(backend.str_at("kind"), "" | "Service");
        backends.filter(is_service).for_each(|backend| self.service(backend));
    }

    /// Goes by the names that a pod gives its references, which custom resources borrow.
    fn by_shape(&mut self, node: Node<'a>) {
        node.items().filter(|item| item.is_map()).for_each(|item| self.by_shape(item));
        for (key, child) in node.entries() {
            match key {
                "secretKeyRef" => self.named(Kind::Secret, child, "name", child.get("key")),
                "configMapKeyRef" => self.named(Kind::ConfigMap, child, "name", child.get("key")),
                "secretRef" | "secret" => {
                    self.files(Kind::Secret, child, if child.get("name").is_some() { "name" } else { "secretName" })
                }
                "configMapRef" | "configMap" => self.files(Kind::ConfigMap, child, "name"),
                "secretName" => self.named(Kind::Secret, node, key, None),
                "serviceAccountName" => self.named(Kind::ServiceAccount, node, key, None),
                "claimName" => self.named(Kind::Claim, node, key, None),
                "imagePullSecrets" => child.items().for_each(|secret| self.named(Kind::Secret, secret, "name", None)),
                "valuesFrom" | "substituteFrom" => child.items().for_each(|source| {
                    let kind = among(&[Kind::ConfigMap, Kind::Secret], source.str_at("kind"));
                    kind.into_iter().for_each(|kind| self.named(kind, source, "name", source.get("valuesKey")));
                }),
                "affinity" | "args" | "command" | "ports" | "resources" | "securityContext" | "volumeMounts" => {}
                _ if child.len() > 0 => self.by_shape(child),
                _ => {}
            }
        }
    }

    fn files(&mut self, kind: Kind, holder: Node<'a>, field: &str) {
        self.named(kind, holder, field, None);
        items_at(holder, "items").for_each(|item| self.named(kind, holder, field, item.get("key")));
    }
}

/// The `service` of every backend in the spec of an Ingress.
pub fn ingress_services(spec: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let paths = items_at(spec, "rules").filter_map(|rule| rule.get("http")).flat_map(|http| items_at(http, "paths"));
    paths
        .filter_map(|path| path.get("backend"))
        .chain(spec.get("defaultBackend"))
        .filter_map(|backend| backend.get("service"))
}

fn asks_for_certificates(ingress: &Object) -> bool {
    let mut annotations = ingress.root().dig(&["metadata", "annotations"]).into_iter().flat_map(Node::entries);
    annotations.any(|(key, _)| key.starts_with("cert-manager.io/") || key == "kubernetes.io/tls-acme")
}

/// Visits the objects that a controller makes for this one.
pub fn creations<'a>(object: &'a Object, mut visit: impl FnMut(Kind, &'a str)) {
    let Some(spec) = object.root().get("spec") else { return };
    let text = |path: &[&str]| spec.dig(path).and_then(Node::as_str);
    let named_at = |path| text(path).unwrap_or(object.name());
    match object.kind() {
        "ExternalSecret" => visit(Kind::Secret, named_at(&["target", "name"])),
        "SealedSecret" => visit(Kind::Secret, object.name()),
        "Certificate" => visit(Kind::Secret, named_at(&["secretName"])),
        "VaultStaticSecret" | "VaultDynamicSecret" | "VaultPKISecret" => {
            visit(Kind::Secret, named_at(&["destination", "name"]))
        }
        "OnePasswordItem" => visit(Kind::Secret, object.name()),
        "SecretProviderClass" => {
            items_at(spec, "secretObjects").for_each(|secret| visit(Kind::Secret, secret.str_at("secretName")))
        }
        "Ingress" if asks_for_certificates(object) => {
            items_at(spec, "tls").for_each(|tls| visit(Kind::Secret, tls.str_at("secretName")))
        }
        _ => {}
    }
}

/// Visits the keys or ports that an object offers. Without any, they are taken to be unknown.
pub fn parts<'a>(object: &'a Object, mut visit: impl FnMut(Part<'a>)) {
    let root = object.root();
    match (object.group(), object.kind()) {
        ("", "Secret") if root.str_at("type") == "kubernetes.io/service-account-token" => {}
        ("", "ConfigMap" | "Secret") => {
            let maps = ["data", "stringData", "binaryData"].into_iter().filter_map(|field| root.get(field));
            maps.flat_map(Node::entries).for_each(|(key, _)| visit(Part::Name(key)));
        }
        ("", "Service") => {
            let spec = root.get("spec").filter(|spec| spec.str_at("type") != "ExternalName");
            let ports = spec.into_iter().flat_map(|spec| items_at(spec, "ports"));
            ports.flat_map(|port| [port.get("name"), port.get("port")]).flatten().filter_map(Part::of).for_each(visit);
        }
        _ => {
            let ports =
                pod_of(object).into_iter().flat_map(containers).flat_map(|container| items_at(container, "ports"));
            ports.filter_map(|port| Part::of(port.get("name")?)).for_each(visit);
        }
    }
}

/// The labels by which an object is selected, and as what.
pub fn labels(object: &Object) -> Option<(Kind, Option<Node<'_>>)> {
    let (kind, holder) = match (object.group(), object.kind()) {
        ("", "Service") => (Kind::Service, object.root()),
        _ => (Kind::Pod, pod_of(object)?),
    };
    Some((kind, holder.dig(&["metadata", "labels"])))
}

/// A selector. Only the labels that it asks for outright count, so it selects at most what they do.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub kind: Kind,
    pub namespace: Option<&'a str>,
    pub labels: Node<'a>,
    /// A list, and the field of its items that names a port of what is selected.
    ports: Option<(Node<'a>, &'static str)>,
}

impl<'a> Selection<'a> {
    pub fn of(object: &'a Object) -> Option<Self> {
        let (kind, list, field) = match (object.group(), object.kind()) {
            ("", "Service") => (Kind::Pod, "ports", "targetPort"),
            ("policy", "PodDisruptionBudget") => (Kind::Pod, "", ""),
            ("monitoring.coreos.com", "PodMonitor") => (Kind::Pod, "podMetricsEndpoints", "port"),
            ("monitoring.coreos.com", "ServiceMonitor") => (Kind::Service, "endpoints", "port"),
            _ => return None,
        };
        let spec = object.root().get("spec").filter(|spec| spec.str_at("type") != "ExternalName")?;
        let labels =
            if object.kind() == "Service" { spec.get("selector") } else { spec.dig(&["selector", "matchLabels"]) }?;
        let names = spec.dig(&["namespaceSelector", "matchNames"]);
        let is_wide = names.is_some_and(|names| names.len() > 1)
            || spec.dig(&["namespaceSelector", "any"]).and_then(Node::as_bool) == Some(true);
        let namespace = names.and_then(|names| names.item(0)?.as_str());
        (!is_wide).then(|| Self { kind, namespace, labels, ports: spec.get(list).map(|list| (list, field)) })
    }

    /// The labels that it asks for, but for those that running pods are given.
    pub fn pairs(self) -> impl Iterator<Item = (&'a str, &'a str)> + Clone {
        let pairs = self.labels.entries().map(|(key, value)| (key, value.as_str().unwrap_or_default()));
        pairs.filter(move |(key, value)| self.kind != Kind::Pod || !is_set_at_run_time(key, value))
    }

    pub fn named_ports(self) -> impl Iterator<Item = Node<'a>> {
        let ports =
            self.ports.into_iter().flat_map(|(list, field)| list.items().filter_map(move |port| port.get(field)));
        ports.filter(|port| port.as_str().is_some_and(|name| name.contains(|c: char| c.is_ascii_alphabetic())))
    }
}

/// Controllers add these, and clustered programs label the pod that leads.
fn is_set_at_run_time(key: &str, value: &str) -> bool {
    let endings = [
        "pod-name",
        "pod-index",
        "-hash",
        "job-name",
        "controller-uid",
        "role",
        "active",
        "leader",
        "master",
        "Master",
        "primary",
    ];
    endings.iter().any(|ending| key.ends_with(ending))
        || key.starts_with("serving.knative.dev/")
        || (value == "leader" && !key.ends_with("component"))
}
