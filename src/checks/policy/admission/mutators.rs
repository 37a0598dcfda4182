//! What may change an object before the policies judge it.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use crate::checks::cluster::Cluster;
use crate::checks::facts::{Hash, hash};
use crate::checks::index::Collection;
use crate::checks::links;
use crate::checks::lookup::Lookup;
use crate::checks::policy::engine::set::Set;
use crate::checks::policy::engine::{Match, Resource, matching};
use crate::common::model::{Identity, Object};
use crate::kubernetes::{pod, workload};
use crate::text::yaml::Node;

const WEBHOOKS: &str = "MutatingWebhookConfiguration";

/// Each API group, its kinds, and the path of what they change.
const POLICIES: &[(&str, &[&str], &str)] = &[
    ("admissionregistration.k8s.io", &["MutatingAdmissionPolicy"], "spec.mutations"),
    ("policies.kyverno.io", &["MutatingPolicy", "NamespacedMutatingPolicy"], "spec.mutations"),
    ("kyverno.io", &["ClusterPolicy", "Policy"], "spec.rules[].mutate"),
    ("mutations.gatekeeper.sh", &["Assign", "AssignImage", "AssignMetadata", "ModifySet"], "spec.location"),
];

/// Nearly every expression and every patch has these.
const COMMON_WORDS: &str = "object Object spec metadata template jobTemplate containers initContainers ephemeralContainers \
    container name value has all exists map filter size in true false orValue variables request expression dyn string \
    element list foreach preconditions patchStrategicMerge key operator any Equals NotEquals AnyIn AnyNotIn length io";

/// The webhook that applies Gatekeeper's mutators, which are objects of their own.
const GATEKEEPER_WEBHOOK: &str = "mutation.gatekeeper.sh";

pub struct Mutators<'a> {
    cluster: &'a Cluster<'a>,
    given: &'a Set,
    /// They are read only once something is denied. The lookup has each under its [`keys`].
    all: OnceLock<(Vec<Object>, Lookup)>,
}

pub fn is_mutator(identity: &Identity) -> bool {
    identity.kind() == WEBHOOKS || row_of(identity.group(), identity.kind()).is_some()
}

fn row_of(group: &str, kind: &str) -> Option<&'static str> {
    POLICIES.iter().find(|row| row.0 == group && row.1.contains(&kind)).map(|row| row.2)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let all = text.split(|it: char| !it.is_ascii_alphanumeric());
    all.filter(|word| word.len() > 1 && !COMMON_WORDS.split(' ').any(|common| common == *word))
}

impl<'a> Mutators<'a> {
    pub fn new(cluster: &'a Cluster<'a>, given: &'a Set) -> Self {
        Self { cluster, given, all: OnceLock::new() }
    }

    /// A doubt about a denial, in words, if something may change what `demand` speaks of.
    /// With `is_of_pod`, the request is for a pod of the object.
    pub fn doubt(&self, object: &Object, namespace: &str, is_of_pod: bool, demand: &str) -> Option<String> {
        let index = &self.cluster.index;
        let (all, by_word) = self.all.get_or_init(|| {
            let ids = index.scope.ids.iter().filter(|&&id| is_mutator(index.identity(id)));
            let given = self.given.objects().filter(|object| is_mutator(&object.identity())).cloned();
            let all: Vec<_> = ids.filter_map(|&id| self.cluster.store.load(id)).chain(given).collect();
            let by_word = Lookup::new(all.iter().map(keys));
            (all, by_word)
        });
        let template = if is_of_pod { workload::pod_of(object) } else { None };
        let kind = if template.is_some() { ["v1", "Pod"] } else { [object.api_version(), object.kind()] };
        let identity = Identity::new([kind[0], kind[1], namespace, object.name()]);
        let resource = Resource::new(&identity, None);
        let rows = index.named(Collection::named("Namespace", hash("")), hash(namespace));
        let namespace = rows.first().filter(|_| !all.is_empty()).and_then(|row| self.cluster.store.load(row.object));
        let labels = template.unwrap_or(object.root()).dig(&["metadata", "labels"]);
        let is_called = |webhook: Node<'_>| {
            webhook.str_at("name") != GATEKEEPER_WEBHOOK
                && webhook
                    .items_at("rules")
                    .any(|rule| matching::by_rule(rule, &resource, Match::OtherVersion) != Match::No)
                && matching::by_selectors(webhook, &resource, labels, namespace.as_ref()) != Match::No
        };
        let read: FxHashSet<_> = words(demand).collect();
        let may_change = |mutator: &&Object| {
            let Some(path) = row_of(mutator.group(), mutator.kind()) else {
                return mutator.root().items_at("webhooks").any(is_called);
            };
            let mut generated = links::follow(mutator.root(), "spec.rules[].generate.kind").into_iter();
            if kind[1] == "Pod" && read.contains("resources") && generated.any(|kind| kind.spelling() == "LimitRange") {
                return true;
            }
            is_about(mutator, object, &resource) && words(&changes(mutator, path)).any(|it| read.contains(it))
        };
        let first_with = |word: &str| by_word.get(hash(word)).find(|&position| may_change(&&all[position]));
        let first = read.iter().copied().chain([""]).filter_map(first_with).min();
        first.map(|position| &all[position]).map(|mutator| format!("unless {} changes that", mutator.identity()))
    }
}

/// The text of what a mutating policy changes.
fn changes(mutator: &Object, path: &str) -> String {
    let parts = links::follow(mutator.root(), path).into_iter().chain(mutator.root().dig(&["spec", "variables"]));
    parts.map(|part| part.to_json().to_string().replace("\\n", " ") + " ").collect()
}

/// The words of what it may change. A webhook may change anything, and has the empty word.
fn keys(mutator: &Object) -> Vec<Hash> {
    let Some(path) = row_of(mutator.group(), mutator.kind()) else { return vec![hash("")] };
    let generates = !links::follow(mutator.root(), "spec.rules[].generate").is_empty();
    words(&changes(mutator, path)).chain(generates.then_some("resources")).map(hash).collect()
}

/// Whether a policy names the kind at all. One for pods may be extended to their workloads, and the reverse.
fn is_about(mutator: &Object, object: &Object, resource: &Resource<'_>) -> bool {
    let paths = ["spec.matchConstraints", "spec.applyTo", "spec.match", "spec.rules[].match"];
    let matches = paths.iter().flat_map(|path| links::follow(mutator.root(), path));
    let text: String = matches.map(|it| it.to_json().to_string().to_lowercase()).collect();
    let has_pods = pod::is_workload(resource.identity.group(), resource.identity.kind());
    text.is_empty()
        || text.contains("\"*\"")
        || [&object.kind().to_lowercase(), &*resource.plural].iter().any(|name| text.contains(name))
        || (has_pods && text.contains("pod"))
}
