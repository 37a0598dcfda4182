//! What an installation of Kyverno leaves out, whatever its policies say.

use crate::checks::links;
use crate::checks::policy::engine::matching::by_namespace;
use crate::checks::policy::engine::set::{KYVERNO, KYVERNO_SETTINGS, is_kyverno_controller};
use crate::checks::policy::engine::{Match, Member, Request, Sets};
use crate::text::syntax::glob::matches_wildcards;
use crate::text::yaml::{self, Document, Node};

/// The defaults of Kyverno's chart.
const SPARED_NAMESPACES: [&str; 4] = ["kube-system", "kube-public", "kube-node-lease", "kyverno"];
const SPARED_KINDS: [&str; 5] = ["Event", "Node", "APIService", "Binding", "ReplicaSet"];

/// The PolicyExceptions of an API group that Kyverno reads. Where its controller is not rendered, that is all of them.
pub fn exceptions<'a>(group: &str, sets: Sets<'a, '_>) -> Vec<&'a Member> {
    let controller = sets.all("apps", "Deployment").find(|member| is_kyverno_controller(&member.object.identity()));
    let arguments = controller.map(|it| links::follow(it.object.root(), "spec.template.spec.containers[].args[]"));
    let flag = |name: &str| arguments.iter().flatten().rev().find_map(|it| it.spelling().strip_prefix(name));
    // Kyverno's chart passes this unless its values say otherwise.
    if flag("--enablePolicyException=") == Some("false") {
        return Vec::new();
    }
    let only_in = flag("--exceptionNamespace=").filter(|name| group == KYVERNO && !matches!(*name, "" | "*"));
    let is_read = |member: &&Member| member.namespace.is_empty() || only_in.is_none_or(|name| name == member.namespace);
    sets.all(group, "PolicyException").filter(is_read).collect()
}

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
