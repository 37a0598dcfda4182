//! What an installation of Kyverno leaves out, whatever its policies say.

use crate::checks::policy::engine::matching::by_namespace;
use crate::checks::policy::engine::set::KYVERNO_SETTINGS;
use crate::checks::policy::engine::{Match, Request, Sets};
use crate::text::syntax::glob::matches_wildcards;
use crate::text::yaml::{self, Document, Node};

/// The defaults of Kyverno's chart.
const SPARED_NAMESPACES: [&str; 4] = ["kube-system", "kube-public", "kube-node-lease", "kyverno"];
const SPARED_KINDS: [&str; 5] = ["Event", "Node", "APIService", "Binding", "ReplicaSet"];

/// What Kyverno's own ConfigMap says, if it was rendered.
pub struct Installation<'a> {
    /// Such as `[Event,*,*] [*/*,kube-system,*]`.
    filters: Option<&'a str>,
    webhooks: Option<Document>,
}

impl<'a> Installation<'a> {
    pub fn of(sets: Sets<'a, '_>) -> Self {
        let named = sets.all("", "ConfigMap").filter(|member| member.object.name() == KYVERNO_SETTINGS);
        let data = named.filter_map(|member| member.object.root().get("data")).next();
        let text = |key| data?.get(key)?.as_str();
        Self { filters: text("resourceFilters"), webhooks: text("webhooks").and_then(|it| yaml::parse_str(it).ok()) }
    }

    pub fn reaches(&self, request: &Request<'_>) -> Match {
        let (kind, namespace) = (request.object.kind(), request.resource.namespace_or_self());
        let Some(filters) = self.filters else {
            let is_spared = SPARED_NAMESPACES.contains(&namespace) || SPARED_KINDS.contains(&kind);
            return if is_spared { Match::IfNotSpared } else { Match::Yes };
        };
        let is_filtered = filters.split('[').filter_map(|filter| filter.split_once(']')).any(|(filter, _)| {
            let mut parts = filter.split(',').map(str::trim);
            super::matching::is_kind(parts.next().unwrap_or_default(), request.resource)
                && parts.zip([namespace, request.name()]).all(|(pattern, text)| matches_wildcards(pattern, text))
        });
        // Older versions take a list with one item.
        let settings = self.webhooks.as_ref().map(Document::root).map(|root| root.item(0).unwrap_or(root));
        let selector = settings.and_then(|it| it.get("namespaceSelector")).filter(|it| Node::is_map(*it));
        let selected =
            selector.map_or(Match::Yes, |it| by_namespace(it, request.resource, request.namespace_or_self()));
        selected.min(Match::when(!is_filtered))
    }
}
