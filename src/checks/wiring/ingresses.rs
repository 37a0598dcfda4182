//! Ingresses against each other, and against the settings of the ingress-nginx that is deployed with them.

use super::neighbours::Neighbours;
use super::rules::INGRESS;
use crate::checks::contract::NGINX_RULE;
use crate::checks::facts::{Fact, hash};
use crate::checks::links::{self, IngressPath};
use crate::checks::{Verdicts, quoted};
use crate::common::model::{Fault, Object, ObjectId, Severity};
use crate::text::path::FieldPath;
use crate::text::syntax::versions;
use crate::text::yaml::Node;

/// An annotation with one of these in its key makes the controller choose between Ingresses by more than host and path.
const DISTINCTIONS: &[&str] =
    &["canary", "conditions.", "entrypoints", "listen-ports", "priority", "mergeable", "group.", "scheme"];

pub fn check(near: &Neighbours<'_>) -> Verdicts {
    let index = &near.cluster.index;
    let (mut claims, mut with_snippets) = (Vec::new(), Vec::new());
    for &id in index.scope.ids.iter().filter(|&&id| index.identity(id).kind() == "Ingress") {
        for fact in index.facts(id).iter() {
            match fact {
                Fact::Serves(path) => claims.push((path, id)),
                Fact::HasSnippet => with_snippets.push(id),
                _ => {}
            }
        }
    }
    claims.sort_unstable();
    let mut pairs: Vec<_> = claims.windows(2).filter(|it| it[0].0 == it[1].0).map(|it| (it[0].1, it[1].1)).collect();
    pairs.sort_unstable();
    pairs.dedup();
    let mut verdicts: Verdicts =
        pairs.into_iter().filter_map(|(first, id)| Some((id, collision(near, first, id)?.into()))).collect();
    if !with_snippets.is_empty()
        && let Some(settings) = refusing_controller(near)
    {
        let together = with_snippets.into_iter().filter(|&id| near.cluster.are_together(id, settings));
        verdicts.extend(together.filter_map(|id| Some((id, refused_snippet(near, id, settings)?.into()))));
    }
    verdicts
}

fn annotations(object: &Object) -> impl Iterator<Item = &str> {
    object.root().dig(&["metadata", "annotations"]).into_iter().flat_map(Node::entries).map(|(key, _)| key)
}

fn collision(near: &Neighbours<'_>, first: ObjectId, id: ObjectId) -> Option<Fault> {
    let ((_, earlier), (_, later)) = near.load(first).zip(near.load(id))?;
    let is_same = earlier.name() == later.name() && near.namespace(first) == near.namespace(id);
    let is_distinct =
        annotations(&earlier).chain(annotations(&later)).any(|key| DISTINCTIONS.iter().any(|it| key.contains(it)));
    // Files of one folder that go to two namespaces are likely to be for two clusters.
    let is_one_cluster = near.cluster.index.scope.is_cluster()
        || first.target == id.target
        || near.namespace(first) == near.namespace(id);
    if is_same || is_distinct || !is_one_cluster || !near.cluster.are_together(first, id) {
        return None;
    }
    let taken: rustc_hash::FxHashMap<_, _> = links::ingress_paths(&earlier).map(|it| (hash(it.key), it)).collect();
    let (own, other) = links::ingress_paths(&later).find_map(|own| Some((own, *taken.get(&hash(own.key))?)))?;
    let IngressPath { key: (class, host, path, _), entry, .. } = own;
    let is_one_backend =
        entry.get("backend") == other.entry.get("backend") && near.namespace(first) == near.namespace(id);
    if own.key != other.key || (is_one_backend && !class.contains("nginx")) {
        return None;
    }
    let message = format!("{} also serves the path {} of {host:.200}", earlier.identity(), quoted(path));
    let help =
        "change the host or the path\nthe controller would refuse one Ingress, or send every request to one of them";
    let fault = Fault::new(&INGRESS, message).help(help).at(own.rule.path_from(later.root()).key("host"));
    Some(fault.related("the other one", Some(first), other.rule.path_from(earlier.root()).key("host")))
}

/// The ConfigMap of an ingress-nginx that refuses snippets, unless another one takes them.
fn refusing_controller(near: &Neighbours<'_>) -> Option<ObjectId> {
    let index = &near.cluster.index;
    let is_settings = |&&id: &&ObjectId| {
        let identity = index.identity(id);
        identity.kind() == "ConfigMap"
            && identity.name().contains("ingress-nginx")
            && identity.name().ends_with("-controller")
    };
    let refuses = |&id: &ObjectId| {
        near.load(id).is_some_and(|(_, settings)| match settings.root().dig(&["data", "allow-snippet-annotations"]) {
            Some(setting) => setting.spelling() == "false",
            // That became the default in 1.9.
            None => {
                let version = settings.root().dig(&["metadata", "labels", "app.kubernetes.io/version"]);
                version.and_then(|it| versions::parse(it.spelling())).is_some_and(|it| (it.major, it.minor) >= (1, 9))
            }
        })
    };
    let all: Vec<_> = index.scope.ids.iter().filter(is_settings).copied().collect();
    let is_certain = all.iter().all(refuses) && !near.cluster.hidden_parts().has_any_named(&["nginx"]);
    all.first().copied().filter(|_| is_certain)
}

fn refused_snippet(near: &Neighbours<'_>, id: ObjectId, settings: ObjectId) -> Option<Fault> {
    let (_, ingress) = near.load(id)?;
    let key = annotations(&ingress).find(|key| links::is_snippet(key))?;
    let help = "give the controller `allow-snippet-annotations: true` and `annotations-risk-level: Critical`";
    let fault =
        Fault::new(NGINX_RULE, "the ingress-nginx that is deployed here refuses an Ingress with a snippet").help(help);
    let fault = fault.severity(Severity::Warning).at(FieldPath::of(&["metadata", "annotations", key])).on_key();
    Some(near.cluster.index.point_at(settings, fault))
}
