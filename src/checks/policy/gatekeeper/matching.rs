//! Which objects a constraint applies to, and which namespaces Gatekeeper leaves out.

use crate::checks::policy::engine::matching::{by_namespace, by_namespace_name, listed};
use crate::checks::policy::engine::{Match, Member, Request, Resource, Sets};
use crate::kubernetes::selector;
use crate::text::syntax::glob::matches_wildcards;
use crate::text::yaml::Node;

/// The webhook is not called for a Namespace with this label.
const IGNORE_LABEL: &str = "admission.gatekeeper.sh/ignore";
const OWN_NAMESPACE: &str = "gatekeeper-system";

pub struct Matcher<'a> {
    /// The constraint's `match`.
    block: Option<Node<'a>>,
    /// From Gatekeeper's Config.
    excluded_namespaces: Vec<&'a str>,
    /// An ExpansionTemplate makes Gatekeeper judge the pods of a workload with the workload.
    expands_workloads: bool,
}

impl<'a> Matcher<'a> {
    pub fn new(block: Option<Node<'a>>, sets: Sets<'a, '_>) -> Self {
        let configs = sets.all("config.gatekeeper.sh", "Config").filter_map(Member::spec);
        let exclusions = configs.flat_map(|spec| spec.items_at("match"));
        let of_webhook = exclusions.filter(|it| listed(*it, "processes").any(|it| matches!(it, "*" | "webhook")));
        Self {
            block,
            excluded_namespaces: of_webhook.flat_map(|it| listed(it, "excludedNamespaces")).collect(),
            expands_workloads: sets.all("expansion.gatekeeper.sh", "ExpansionTemplate").next().is_some(),
        }
    }

    pub fn namespaces(&self) -> Vec<&str> {
        self.block.into_iter().flat_map(|block| listed(block, "namespaces")).collect()
    }

    /// What can be told without loading the object.
    pub fn by_resource(&self, resource: &Resource<'_>) -> Match {
        // Gatekeeper checks its own kinds in another way, and runs no constraint on them.
        if resource.identity.group().ends_with(".gatekeeper.sh") {
            return Match::No;
        }
        let has_namespace = resource.is_namespaced || resource.is_namespace();
        let mut matched = Match::Yes;
        if has_namespace {
            let own = self.block.into_iter().flat_map(|block| listed(block, "excludedNamespaces"));
            matched = by_namespace_name(self.excluded_namespaces.iter().copied().chain(own), resource).negated();
        }
        let Some(block) = self.block else { return matched };
        if has_namespace && listed(block, "namespaces").next().is_some() {
            matched = matched.min(by_namespace_name(listed(block, "namespaces"), resource));
        }
        let covers = |entry: Node<'_>, key, own: &str| {
            listed(entry, key).next().is_none() || listed(entry, key).any(|it| it == "*" || it == own)
        };
        let identity = resource.identity;
        let is_the_kind =
            |it: Node<'_>| covers(it, "apiGroups", identity.group()) && covers(it, "kinds", identity.kind());
        let other_scope = if resource.is_namespaced { "Cluster" } else { "Namespaced" };
        let is_covered = (block.items_at("kinds").next().is_none() || block.items_at("kinds").any(is_the_kind))
            && block.str_at("scope") != other_scope;
        matched.min(Match::when(is_covered))
    }

    pub fn by_request(&self, request: &Request<'_>) -> Match {
        let namespace = request.namespace_or_self();
        if namespace.is_some_and(|it| it.root().dig(&["metadata", "labels", IGNORE_LABEL]).is_some()) {
            return Match::No;
        }
        let mut matched = self.by_resource(request.resource);
        if request.resource.namespace_or_self() == OWN_NAMESPACE {
            matched = matched.min(Match::IfNotSpared);
        }
        let Some(block) = self.block else { return matched };
        let selector_at = |key| block.get(key).filter(|selector| selector.is_map());
        let name = block.str_at("name");
        let is_met = (name.is_empty() || matches_wildcards(name, request.name()))
            && (block.str_at("source") != "Generated" || (self.expands_workloads && request.is_of_workloads_pod()))
            && selector_at("labelSelector").is_none_or(|selector| selector::matches(selector, request.labels()));
        let selected =
            selector_at("namespaceSelector").map_or(Match::Yes, |it| by_namespace(it, request.resource, namespace));
        Match::all([matched, selected, Match::when(is_met)])
    }
}
