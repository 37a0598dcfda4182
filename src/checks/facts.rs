//! What a run keeps of an object for the checks across objects: hashes, which tell whom to read again.
//! A collision can hide a finding but never make one, since each is confirmed on the objects themselves.

use std::hash::BuildHasher;

use super::links::{self, Address, Kind, Need, Part, Right, Selection};
use crate::common::config::Settings;
use crate::common::model::{ARGO_HOOK, ARGO_WAVE, HELM_HOOK, Object};
use crate::kubernetes::pod;
use crate::kubernetes::workload::{containers, declared_ports, pod_of, probe_actions, written_text};
use crate::text::yaml::Node;

/// The label of a Namespace that sets its Pod Security level.
pub const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

/// How the labels and annotations start that ask no controller to use an object.
const USUAL_KEYS: &[&str] =
    &["app", "helm.sh/", "chart", "release", "heritage", "component", "argocd.argoproj.io/sync", "kustomize."];

pub type Hash = std::num::NonZeroU32;

pub fn hash(value: impl std::hash::Hash) -> Hash {
    let bits = rustc_hash::FxBuildHasher.hash_one(value);
    Hash::new((bits >> 32) as u32 ^ bits as u32).unwrap_or(Hash::MIN)
}

/// A namespace of `None` is the object's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    /// Selectors of this kind can select it.
    Selectable(Kind),
    Label(Hash, Hash),
    Offers(Hash),
    Creates(Kind, Hash),
    CreatesEverywhere(Kind, Hash),
    Wants {
        kind: Kind,
        namespace: Option<Hash>,
        name: Hash,
        part: Option<Hash>,
        need: Need,
    },
    /// A string names the object. The port is 0 if there is none.
    Addresses {
        kind: Kind,
        namespace: Option<Hash>,
        name: Hash,
        port: u16,
        is_qualified: bool,
    },
    /// A `*Ref` field of a custom resource names an object of any kind.
    Refers {
        kind: Hash,
        namespace: Option<Hash>,
        name: Hash,
    },
    /// A controller finds it by a label, an annotation or its type, so it is in use though nothing names it.
    IsFoundByLabel,
    /// A container declares this port.
    Listens(u16),
    /// A Service sends traffic to this port of its pods.
    Targets(u16),
    /// A probe has a port number that no container declares.
    ProbesOtherPort,
    /// A container names a file of a mounted ConfigMap or Secret.
    NamesMountedFile,
    /// A container runs kubectl, or elects a leader.
    MayCallApi,
    /// A binding with a group or a user of Kubernetes' own among its subjects.
    BindsManyAccounts,
    LimitsEgress,
    /// An Ingress claims a class, a host and a path.
    Serves(Hash),
    HasSnippet,
    NamesMiddleware,
    Selector {
        kind: Kind,
        namespace: Option<Hash>,
    },
    Selects(Hash, Hash),
    NeedsPort(Hash),
    /// It may use a variable that only an `envFrom` source can define.
    MayUseSources,
    EnforcesPodSecurity,
    /// A role that may write this kind, or the binding of a built-in one.
    Writes(Kind, Right),
    /// A hook, or an object with a sync wave.
    HasOwnTurn,
    /// A claim that only one node can mount.
    MountsOnce,
    /// A workload that runs no pod when it is deployed.
    IsIdle,
    /// A pod that sets a field which its PriorityClass or RuntimeClass decides.
    SetsClassFields,
}

/// Sorted.
#[derive(Debug, Default)]
pub struct Facts(Box<[Fact]>);

impl Facts {
    pub fn of(object: &Object, settings: &Settings) -> Self {
        let mut facts = Vec::with_capacity(32);
        if let Some((kind, labels)) = links::labels(object) {
            facts.push(Fact::Selectable(kind));
            let pairs = labels.into_iter().flat_map(Node::entries);
            facts.extend(pairs.map(|(key, value)| Fact::Label(hash(key), hash(value.as_str().unwrap_or_default()))));
        }
        links::parts(object, |part| facts.push(Fact::Offers(hash(part))));
        links::creations(object, settings, |kind, name, is_everywhere| {
            facts.push(if is_everywhere {
                Fact::CreatesEverywhere(kind, hash(name))
            } else {
                Fact::Creates(kind, hash(name))
            });
        });
        if let Some((group, kind)) = object.defined_kind() {
            facts.push(Fact::Creates(Kind::Definition, hash(&*format!("{kind}.{group}"))));
        }
        links::references(object, settings, &mut |reference| {
            let (kind, name) = (reference.kind, hash(reference.name));
            let part = reference.part.and_then(Part::of).map(hash);
            facts.push(Fact::Wants {
                kind,
                namespace: reference.namespace.map(hash),
                name,
                part,
                need: reference.need,
            });
        });
        links::addresses(object, &mut |Address { kind, host, .. }| {
            let (namespace, name) = (host.namespace.map(hash), hash(host.service));
            facts.push(Fact::Addresses {
                kind,
                namespace,
                name,
                port: host.port.unwrap_or(0),
                is_qualified: host.is_qualified,
            });
        });
        links::typed_references(object, settings, &mut |it| {
            facts.push(Fact::Refers { kind: hash(&it.kind), namespace: it.namespace.map(hash), name: hash(it.name) });
        });
        if let Some(selection) = Selection::of(object) {
            facts.push(Fact::Selector { kind: selection.kind, namespace: selection.namespace.map(hash) });
            facts.extend(selection.pairs().map(|(key, value)| Fact::Selects(hash(key), hash(value))));
            facts.extend(selection.named_ports().map(|(_, port)| Fact::NeedsPort(hash(port))));
        }
        if object.root().get("spec").is_some()
            && written_text(object).is_none_or(|text| text.contains("$(") && text.contains("envFrom"))
        {
            facts.push(Fact::MayUseSources);
        }
        if object.kind() == "Namespace" && object.root().dig(&["metadata", "labels", ENFORCE]).is_some() {
            facts.push(Fact::EnforcesPodSecurity);
        }
        add_rollout_facts(object, &mut facts);
        add_wiring_facts(object, &mut facts);
        facts.sort_unstable();
        facts.dedup();
        Self(facts[..].into())
    }

    pub fn iter(&self) -> impl Iterator<Item = Fact> + Clone {
        self.0.iter().copied()
    }

    pub fn has(&self, fact: Fact) -> bool {
        self.0.binary_search(&fact).is_ok()
    }

    pub fn may_offer(&self, part: Hash) -> bool {
        self.has(Fact::Offers(part)) || self.has(Fact::Offers(hash(Part::Any)))
    }
}

fn add_rollout_facts(object: &Object, facts: &mut Vec<Fact>) {
    let root = object.root();
    let mut annotations = root.dig(&["metadata", "annotations"]).into_iter().flat_map(Node::entries);
    if annotations.any(|(key, _)| matches!(key, HELM_HOOK | ARGO_HOOK | ARGO_WAVE)) {
        facts.push(Fact::HasOwnTurn);
    }
    if object.group() == "rbac.authorization.k8s.io" {
        facts.extend(links::rights(object).into_iter().map(|(kind, right)| Fact::Writes(kind, right)));
    }
    if object.kind() == "PersistentVolumeClaim" {
        let modes: Vec<_> = root.get("spec").into_iter().flat_map(|spec| spec.items_at("accessModes")).collect();
        if !modes.is_empty() && modes.iter().all(|mode| mode.spelling().starts_with("ReadWriteOnce")) {
            facts.push(Fact::MountsOnce);
        }
    }
    let Some(spec) = pod::template(object).and_then(|pod| pod.get("spec")) else { return };
    let runs_otherwise = |key, events: &[&str]| {
        object
            .annotation(key)
            .is_some_and(|hook| !hook.split(',').any(|event| events.contains(&&*event.trim().to_lowercase())))
    };
    if pod::replicas(object) == 0
        || runs_otherwise(HELM_HOOK, &["pre-install", "post-install", "pre-upgrade", "post-upgrade"])
        || runs_otherwise(ARGO_HOOK, &["presync", "sync", "postsync"])
    {
        facts.push(Fact::IsIdle);
    }
    if spec.entries().any(|(key, _)| matches!(key, "priority" | "preemptionPolicy" | "overhead" | "runtimeClassName")) {
        facts.push(Fact::SetsClassFields);
    }
}

fn add_wiring_facts(object: &Object, facts: &mut Vec<Fact>) {
    let (root, spec) = (object.root(), object.root().get("spec"));
    let keys = |map| root.dig(&["metadata", map]).into_iter().flat_map(Node::entries).map(|(key, _)| key);
    let number = |port: Node<'_>| u16::try_from(port.as_int()?).ok();
    let mut add_if = |holds: bool, fact| facts.extend(holds.then_some(fact));
    match (object.group(), object.kind(), spec) {
        ("", "ConfigMap" | "Secret", _) | ("rbac.authorization.k8s.io", "ClusterRole", _) => {
            let is_usual = |key: &str| USUAL_KEYS.iter().any(|start| key.starts_with(start));
            let has_marks = !keys("labels").chain(keys("annotations")).all(is_usual);
            add_if(has_marks || !matches!(root.str_at("type"), "" | "Opaque"), Fact::IsFoundByLabel);
        }
        ("rbac.authorization.k8s.io", ..) => {
            add_if(
                root.items_at("subjects").any(|it| it.str_at("name").starts_with("system:")),
                Fact::BindsManyAccounts,
            );
        }
        ("", "Service", Some(spec)) => {
            let targets = spec.items_at("ports").filter_map(|port| port.get("targetPort").or(port.get("port")));
            facts.extend(targets.filter_map(number).map(Fact::Targets));
        }
        ("networking.k8s.io", "NetworkPolicy", Some(spec)) => {
            let types = spec.items_at("policyTypes");
            let is_implied = types.clone().next().is_none() && spec.items_at("egress").next().is_some();
            add_if(is_implied || types.clone().any(|it| it.spelling() == "Egress"), Fact::LimitsEgress);
        }
        ("networking.k8s.io", "Ingress", _) => {
            add_if(keys("annotations").any(links::is_snippet), Fact::HasSnippet);
            add_if(object.annotation(links::MIDDLEWARES).is_some(), Fact::NamesMiddleware);
            facts.extend(links::ingress_paths(object).map(|path| Fact::Serves(hash(path.key))));
        }
        _ => {
            let Some(pod) = pod_of(object) else { return };
            let mut probed = containers(pod).flat_map(probe_actions).filter_map(|action| action.get("port")?.as_int());
            add_if(probed.any(|port| declared_ports(pod).all(|it| it.1 != port)), Fact::ProbesOtherPort);
            let calls_api = |container: Node<'_>| {
                let mut words =
                    container.items_at("command").chain(container.items_at("args")).chain(container.get("image"));
                words.any(|word| word.spelling().contains("kubectl") || word.spelling().contains("leader-elect"))
            };
            add_if(containers(pod).any(calls_api), Fact::MayCallApi);
            add_if(links::mounts(pod).any(links::Mount::is_telling), Fact::NamesMountedFile);
            facts.extend(declared_ports(pod).filter_map(|(_, port)| port.try_into().ok()).map(Fact::Listens));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fact_stays_small() {
        assert_eq!(size_of::<super::Fact>(), 16);
    }
}
