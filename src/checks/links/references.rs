//! What an object asks of others by name.

use super::kind::{Kind, ROLES, SCALABLE, among, named_kind};
use super::need::{Need, Reference};
use super::offers::Part;
use super::release::{is_disabled, release_namespace};
use super::{table, typed};
use crate::common::config::Settings;
use crate::common::model::{Object, group_of};
use crate::kubernetes::pod;
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::kubernetes::workload::{containers, pod_of};
use crate::text::syntax::names;
use crate::text::yaml::Node;

/// Every namespace has this ConfigMap, with the key `ca.crt`.
pub const ROOT_CA: &str = "kube-root-ca.crt";

/// Visits the references that must resolve: not optional ones, nor those to what every cluster has.
pub fn references<'a>(object: &'a Object, settings: &Settings, visit: &mut dyn FnMut(Reference<'a>)) {
    let visit = &mut |reference: Reference<'a>| {
        let is_own = reference.need == Need::Work && reference.namespace == Some(object.namespace());
        visit(if is_own { Reference { namespace: None, ..reference } } else { reference })
    };
    table::references(object, settings, visit);
    let root = object.root();
    let mut finder = Finder { visit, need: Need::Loose, home: None };
    match (object.group(), object.kind(), root.get("spec")) {
        ("rbac.authorization.k8s.io", ..) => finder.binding(root),
        ("admissionregistration.k8s.io", ..) => {
            let services = root.items_at("webhooks").filter_map(|webhook| webhook.dig(&["clientConfig", "service"]));
            services.for_each(|service| finder.service(service));
        }
        (.., None) => {}
        ("apiregistration.k8s.io", _, Some(spec)) => {
            spec.get("service").into_iter().for_each(|service| finder.service(service))
        }
        ("networking.k8s.io", "Ingress", Some(spec)) => finder.ingress(spec),
        ("", "PersistentVolumeClaim", Some(spec)) => finder.claim(spec),
        (_, "HorizontalPodAutoscaler" | "ScaledObject" | "VerticalPodAutoscaler", Some(spec)) => {
            finder.need = if object.kind() == "HorizontalPodAutoscaler" { Need::Work } else { Need::Loose };
            finder.autoscaler(spec)
        }
        ("gateway.networking.k8s.io", kind, Some(spec)) if kind.ends_with("Route") => finder.route(spec),
        ("route.openshift.io", _, Some(spec)) => {
            spec.get("to").into_iter().for_each(|to| finder.named(Kind::Service, to, "name", None))
        }
        (group, _, Some(spec)) if !is_builtin_group(group) => finder.custom_resource(object, spec),
        _ => {
            if let Some(pod) = pod_of(object) {
                finder.pod(pod, object);
            }
        }
    }
}

struct Finder<'v, 'a> {
    visit: &'v mut dyn FnMut(Reference<'a>),
    /// Of the references that are being visited.
    need: Need,
    /// Where a name is looked up, if that is not the object's own namespace.
    home: Option<&'a str>,
}

impl<'a> Finder<'_, 'a> {
    /// The reference in a map that may also hold `namespace` and `optional`.
    fn named(&mut self, kind: Kind, holder: Node<'a>, field: &str, part: Option<Node<'a>>) {
        let Some(field) = holder.get(field) else { return };
        let name = field.as_str().unwrap_or_default();
        let is_everywhere = match (kind, name) {
            (_, "") | (Kind::ServiceAccount, "default") => true,
            (Kind::ConfigMap, ROOT_CA) => part.is_none_or(|key| key.spelling() == "ca.crt"),
            (Kind::PriorityClass, name) => pod::system_priority(name).is_some(),
            (Kind::Role | Kind::ClusterRole, name) if name.starts_with("system:") => true,
            (Kind::Role, name) => name == "extension-apiserver-authentication-reader",
            (Kind::ClusterRole, name) => matches!(name, "cluster-admin" | "admin" | "edit" | "view"),
            _ => false,
        };
        if !is_everywhere && holder.get("optional").and_then(Node::as_bool) != Some(true) {
            let namespace = Some(holder.str_at("namespace")).filter(|namespace| !namespace.is_empty()).or(self.home);
            let namespace = if kind.is_namespaced() { namespace } else { None };
            (self.visit)(Reference { kind, namespace, name, field, part, need: self.need, row: None });
        }
    }

    fn custom_resource(&mut self, object: &'a Object, spec: Node<'a>) {
        for (key, child) in spec.entries() {
            self.home = if matches!(key, "values" | "source" | "sources") { release_namespace(object) } else { None };
            self.entry(spec, key, child);
        }
    }

    fn service(&mut self, service: Node<'a>) {
        self.named(Kind::Service, service, "name", service.get("port"));
    }

    fn binding(&mut self, root: Node<'a>) {
        let Some(role) = root.get("roleRef") else { return };
        self.need = Need::Work;
        among(ROLES, role.str_at("kind")).into_iter().for_each(|kind| self.named(kind, role, "name", None));
        self.need = Need::Loose;
        for subject in root.items_at("subjects").filter(|subject| subject.str_at("kind") == "ServiceAccount") {
            self.named(Kind::ServiceAccount, subject, "name", None);
        }
    }

    fn ingress(&mut self, spec: Node<'a>) {
        self.need = Need::Work;
        for service in ingress_services(spec) {
            let port = service
                .get("port")
                .and_then(|port| port.entries().map(|(_, port)| port).find(|port| Part::of(*port).is_some()));
            // That name stands for an action of the AWS load balancer.
            if port.and_then(Node::as_str) != Some("use-annotation") {
                self.named(Kind::Service, service, "name", port);
            }
        }
    }

    fn autoscaler(&mut self, spec: Node<'a>) {
        let Some(target) = spec.get("scaleTargetRef").or_else(|| spec.get("targetRef")) else { return };
        let kind = target.get("kind").map_or(Some(Kind::Deployment), |kind| among(SCALABLE, kind.as_str()?));
        kind.into_iter().for_each(|kind| self.named(kind, target, "name", None));
    }

    fn route(&mut self, spec: Node<'a>) {
        self.need = Need::Work;
        let backends = spec.items_at("rules").flat_map(|rule| rule.items_at("backendRefs"));
        let is_service =
            |backend: &Node<'_>| backend.str_at("group").is_empty() && matches!(backend.str_at("kind"), "" | "Service");
        backends.filter(is_service).for_each(|backend| self.service(backend));
    }

    fn claim(&mut self, spec: Node<'a>) {
        // A claim that names its volume needs no provisioner.
        if spec.str_at("volumeName").is_empty() {
            self.need = Need::Work;
            self.named(Kind::StorageClass, spec, "storageClassName", None);
        }
    }

    fn pod(&mut self, pod: Node<'a>, workload: &'a Object) {
        let Some(spec) = pod.get("spec") else { return };
        self.need = Need::Create;
        let account =
            if spec.str_at("serviceAccountName").is_empty() { "serviceAccount" } else { "serviceAccountName" };
        self.named(Kind::ServiceAccount, spec, account, None);
        self.named(Kind::PriorityClass, spec, "priorityClassName", None);
        self.named(Kind::RuntimeClass, spec, "runtimeClassName", None);
        for volume in spec.items_at("volumes") {
            let name = volume.str_at("name");
            if pod::claim_templates(workload).any(|claim| pod::name_of(claim) == name) {
                continue;
            }
            let mounts = containers(pod).flat_map(|container| container.items_at("volumeMounts"));
            let mounts = mounts.filter(|mount| mount.str_at("name") == name);
            self.volume(volume, mounts);
        }
        self.need = Need::Start;
        for container in containers(pod) {
            for source in container
                .items_at("env")
                .filter_map(|entry| entry.get("valueFrom"))
                .chain(container.items_at("envFrom"))
            {
                self.by_shape(source);
            }
        }
        // The image may be public, or the node may have a login of its own.
        self.need = Need::Work;
        for secret in spec.items_at("imagePullSecrets") {
            self.named(Kind::Secret, secret, "name", None);
        }
        for claim in pod::claim_templates(workload).filter_map(|claim| claim.get("spec")) {
            self.claim(claim);
        }
    }

    fn volume(&mut self, volume: Node<'a>, mounts: impl Iterator<Item = Node<'a>> + Clone) {
        // The kubelet passes over a volume that no container mounts; the scheduler does not.
        self.need = match ["configMap", "secret", "projected"].iter().any(|source| volume.get(source).is_some()) {
            true if mounts.clone().next().is_some() => Need::Mount,
            false if volume.get("persistentVolumeClaim").is_some() => Need::Schedule,
            _ => Need::Loose,
        };
        self.by_shape(volume);
        // For a `subPath` that is no key, the kubelet mounts an empty folder.
        self.need = Need::Work;
        for (kind, source, field) in [(Kind::ConfigMap, "configMap", "name"), (Kind::Secret, "secret", "secretName")] {
            if let Some(source) = volume.get(source).filter(|source| source.items_at("items").next().is_none()) {
                for path in mounts.clone().filter_map(|mount| mount.get("subPath")) {
                    if !path.spelling().contains('/') && !path.spelling().starts_with("..") && path.spelling() != "." {
                        self.named(kind, source, field, Some(path));
                    }
                }
            }
        }
    }

    /// Goes by the names that a pod gives its references, which custom resources borrow.
    fn by_shape(&mut self, node: Node<'a>) {
        node.items().filter(|item| item.is_map()).for_each(|item| self.by_shape(item));
        node.entries().for_each(|(key, child)| self.entry(node, key, child));
    }

    fn entry(&mut self, node: Node<'a>, key: &str, child: Node<'a>) {
        match key {
            "secretKeyRef" => self.named(Kind::Secret, child, "name", child.get("key")),
            "configMapKeyRef" => self.named(Kind::ConfigMap, child, "name", child.get("key")),
            "secretRef" | "secret" if child.is_map() => {
                self.files(Kind::Secret, child, if child.get("name").is_some() { "name" } else { "secretName" });
                // The stores of External Secrets keep their references one level deeper.
                child
                    .entries()
                    .filter(|(key, _)| key.ends_with("Ref"))
                    .for_each(|(key, it)| self.entry(child, key, it));
            }
            "configMapRef" | "configMap" => self.files(Kind::ConfigMap, child, "name"),
            // cert-manager makes the Secret of an Ingress that a chart's values describe.
            "secretName" if node.get("hosts").is_none() => self.named(Kind::Secret, node, key, None),
            "serviceAccountName" => self.named(Kind::ServiceAccount, node, key, None),
            // Charts take `-` for no class, and a policy may have a pattern here.
            "storageClass" | "storageClassName"
                if names::dns_subdomain(child.spelling()).is_ok() && !is_disabled(node) =>
            {
                self.named(Kind::StorageClass, node, key, None)
            }
            "claimName" => self.named(Kind::Claim, node, key, None),
            "imagePullSecrets" => child.items().for_each(|secret| self.named(Kind::Secret, secret, "name", None)),
            "valuesFrom" | "substituteFrom" => child.items().for_each(|source| {
                let kind = among(&[Kind::ConfigMap, Kind::Secret], source.str_at("kind"));
                let outer = std::mem::replace(&mut self.need, Need::Build);
                kind.into_iter().for_each(|kind| self.named(kind, source, "name", source.get("valuesKey")));
                self.need = outer;
            }),
            "affinity" | "args" | "command" | "ports" | "resources" | "securityContext" | "volumeMounts" => {}
            _ if child.as_str().is_some()
                && let Some(kind) = typed::data_kind(key) =>
            {
                self.named(kind, node, key, None);
                for (_, part) in node.entries().filter(|(other, _)| names_key_of(other, key)) {
                    self.named(kind, node, key, Some(part));
                }
            }
            _ if child.get("name").is_some()
                && let Some(kind) = typed::data_kind(key) =>
            {
                self.named(kind, child, "name", child.get("key"));
            }
            _ if typed::stem(key).is_some()
                && let Some(kind) = built_in_kind(child) =>
            {
                self.named(kind, child, "name", None)
            }
            _ if child.len() > 0 => self.by_shape(child),
            _ => {}
        }
    }

    fn files(&mut self, kind: Kind, holder: Node<'a>, field: &str) {
        self.named(kind, holder, field, None);
        holder.items_at("items").for_each(|item| self.named(kind, holder, field, item.get("key")));
    }
}

/// Whether a chart's value names a key of the object in the value beside it, as `existingSecretKey` does.
fn names_key_of(value: &str, object: &str) -> bool {
    (value.starts_with(object) && value.ends_with("Key"))
        || (object == "existingSecret" && matches!(value, "userKey" | "usernameKey" | "passwordKey"))
}

/// The `service` of every backend in the spec of an Ingress.
pub fn ingress_services(spec: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let paths = spec.items_at("rules").filter_map(|rule| rule.get("http")).flat_map(|http| http.items_at("paths"));
    paths
        .filter_map(|path| path.get("backend"))
        .chain(spec.get("defaultBackend"))
        .filter_map(|backend| backend.get("service"))
}

/// The kind that a map with `kind` and `name` refers to, if it is one of Kubernetes' own.
fn built_in_kind(holder: Node<'_>) -> Option<Kind> {
    let groups = [holder.str_at("group"), holder.str_at("apiGroup"), group_of(holder.str_at("apiVersion"))];
    named_kind(holder.str_at("kind")).filter(|kind| kind.is_namespaced() && groups.into_iter().all(is_builtin_group))
}
