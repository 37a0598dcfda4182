//! A reference to a key or a port of an object that is there.

use super::rules::PART;
use crate::checks::Cursor;
use crate::checks::cluster::Cluster;
use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::index::{Index, Row};
use crate::checks::links::{self, Kind, Need, Part, ROOT_CA, Reference, Right};
use crate::common::model::{Fault, Identity, Object, ObjectId, Severity};
use crate::common::model::{Help, Suggestion};
use crate::text::path::FieldPath;
use crate::text::syntax::suggest::nearest;
use crate::text::yaml::Node;

/// Annotations that start so ask no controller to add keys.
const INERT_ANNOTATIONS: &[&str] = &[
    "helm.sh/",
    "meta.helm.sh/",
    "argocd.argoproj.io/sync-wave",
    "argocd.argoproj.io/hook",
    "kubectl.kubernetes.io/",
    "config.kubernetes.io/",
    "kustomize.toolkit.fluxcd.io/substitute",
    "kustomize.toolkit.fluxcd.io/prune",
    "reloader.stakater.com/",
    "kubevet/",
];

/// Whether the facts alone show that one of these has the key or port.
pub fn is_offered<'r>(index: &Index<'_>, mut rows: impl Iterator<Item = &'r Row>, part: Hash) -> bool {
    // A Knative Service makes a plain one of the same name.
    rows.any(|row| {
        !row.is_derived && (!index.identity(row.object).group().is_empty() || index.facts(row.object).may_offer(part))
    })
}

/// `rows` are what the scope has of that name. Without any, the object is in the cluster or is provided.
pub fn check<'a>(cluster: &Cluster<'_>, object: ObjectId, root: Cursor<'a>, reference: Reference<'a>, rows: &[Row]) {
    let Reference { kind, need, .. } = reference;
    let (Some(field), name) = (reference.part, reference.name) else { return };
    let Some(part) = Part::of(field) else { return };
    let serves = |offered: Part<'_>| match (offered, part) {
        (Part::Binary(key), Part::Name(wanted)) => key == wanted && need != Need::Start,
        _ => offered == part || offered == Part::Any,
    };
    let has =
        |id| cluster.load_shared(id).is_none_or(|other| offered(&other, kind, name, cluster).into_iter().any(serves));
    if is_offered(&cluster.index, rows.iter(), hash(part)) || rows.iter().any(|row| has(row.object)) {
        return;
    }
    let recorded = if reference.namespace.is_none() { cluster.in_file(object, kind, hash(name)) } else { None };
    let provided = cluster.provided(kind, cluster.index.namespace(object), name);
    if provided.is_some_and(|it| it.keys.as_ref().is_none_or(|keys| keys.iter().any(|key| serves(Part::Name(key))))) {
        return;
    }
    let Some(other) = rows.first().map(|row| row.object).or(recorded) else {
        if need.stops_pods() {
            let known =
                if name == ROOT_CA { "it has only ca.crt" } else { "`provided` in kubevet.yaml lists its keys" };
            let fault = Fault::new(&PART, format!("{} {name} has no key {part}", kind.name()));
            report(cluster, object, root.to(field), fault.help(format!("{known}\n{}", need.symptom())), None);
        }
        return;
    };
    if rows.is_empty() && has(other) {
        return;
    }
    let Some(provider) = cluster.load_shared(other) else { return };
    let offered = offered(&provider, kind, name, cluster);
    // An object with no keys at all is there to be filled.
    let is_blank = offered.is_empty() && kind != Kind::Service;
    if is_blank && !(need.stops_pods() && cluster.may_be_sure(object, kind)) {
        return;
    }
    let subject = Identity::new(["v1", kind.name(), provider.namespace(), name]).to_string();
    let mut fault = lacks(&provider, other, &subject, part, &offered);
    if !need.stops_pods() {
        if need == Need::Work && kind != Kind::Service {
            fault = fault.more_help("the container would get an empty folder in place of the file");
        } else if need == Need::Work {
            fault = fault.more_help(reference.symptom());
        }
        return root.to(field).report(fault);
    }
    let doubt = match recorded {
        Some(id) if has(id) => Some("the key stays from an earlier deployment, or another owner set it".into()),
        _ if is_blank && !cluster.knows_all(object, kind) => Some("it is filled in by hand".into()),
        _ => doubt(cluster, object, kind, other, &provider),
    };
    fault = fault.more_help(need.symptom());
    report(cluster, object, root.to(field), fault, doubt);
}

fn report(cluster: &Cluster<'_>, object: ObjectId, field: Cursor<'_>, mut fault: Fault, doubt: Option<String>) {
    if let (Some(help), Some(doubt)) = (&mut fault.help, &doubt) {
        help.advice += &format!(", unless {doubt}");
    }
    let is_certain = doubt.is_none() && !cluster.index.facts(object).has(Fact::IsIdle);
    field.report(if is_certain { fault.severity(Severity::Error).omission() } else { fault });
}

/// How the key could get there after all.
fn doubt(cluster: &Cluster<'_>, object: ObjectId, kind: Kind, other: ObjectId, provider: &Object) -> Option<String> {
    let annotations = provider.root().dig(&["metadata", "annotations"]).into_iter().flat_map(Node::entries);
    let mut foreign =
        annotations.filter(|(key, _)| key.contains('/') && !INERT_ANNOTATIONS.iter().any(|it| key.starts_with(it)));
    if let Some((key, _)) = foreign.next()
        && provider.kind() == kind.name()
    {
        return Some(format!("the annotation {key:.100} has a controller add it"));
    }
    if provider.kind() != kind.name() && !links::has_producer(provider.group(), provider.kind(), cluster.settings) {
        return Some("another release of its operator adds it".into());
    }
    if cluster.store.around(other).render.may_differ() {
        return Some("a part or a value that is not known here adds it".into());
    }
    if !cluster.are_together(object, other) {
        return Some("the two files are not applied together".into());
    }
    cluster.writer(object, kind, Right::Change)
}

/// The keys or ports of an object, or of the one that is made for it under that name.
fn offered<'a>(object: &'a Object, kind: Kind, name: &str, cluster: &Cluster<'_>) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    let mut is_made = false;
    links::creations(object, cluster.settings, |made, made_name, is_copy| {
        is_made |= (made, made_name) == (kind, name) && !(is_copy && object.kind() == kind.name());
    });
    match links::produced_keys(object, kind, name, cluster.settings) {
        Some(keys) => parts.extend(keys.into_iter().map(Part::Name)),
        None if is_made || object.name() != name => parts.push(Part::Any),
        None => links::parts(object, |part| parts.push(part)),
    }
    parts
}

/// The fault of asking an object for a key or port that it does not have.
pub fn lacks(object: &Object, id: ObjectId, subject: &str, part: Part<'_>, offered: &[Part<'_>]) -> Fault {
    const MAX_LISTED: usize = 8;
    let offered: Vec<_> = offered.iter().map(Part::to_string).collect();
    let is_key = subject.starts_with("ConfigMap") || subject.starts_with("Secret");
    let noun = if is_key { "key" } else { "port" };
    let similar = if let Part::Name(name) = part { nearest(name, offered.iter().map(String::as_str)) } else { None };
    let help = match (similar, offered.len()) {
        (Some(similar), _) => Help::from(Suggestion::refer_to(similar)),
        (_, 0) if !is_key => "give a port of a container this name, or use a number".into(),
        (_, 1..=MAX_LISTED) => format!("it has: {}", offered.join(", ")).into(),
        _ => format!("add the {noun}, or name one that is there").into(),
    };
    let ports = object.root().dig(&["spec", "ports"]);
    let place = ports.map_or_else(|| FieldPath::of(&["metadata", "name"]), |ports| ports.path_from(object.root()));
    let fault = Fault::new(&PART, format!("{subject} has no {noun} {part}")).help(help);
    fault.related(format!("{} is here", object.identity()), Some(id), place)
}

/// Whether an item of an object's `envFrom` defines a variable, or may for all that is known.
pub fn may_define(index: &Index<'_>, object: ObjectId, source: Node<'_>, variable: &str) -> bool {
    let Some(key) = variable.strip_prefix(source.str_at("prefix")) else { return false };
    [("configMapRef", Kind::ConfigMap), ("secretRef", Kind::Secret)].into_iter().any(|(field, kind)| {
        source.get(field).is_some_and(|source| {
            let found = index.find(kind, hash(index.namespace(object)), hash(source.str_at("name")));
            let is_unfilled =
                |row: &Row| row.is_derived || !index.facts(row.object).iter().any(|it| matches!(it, Fact::Offers(_)));
            found.clone().next().is_none()
                || found.clone().any(is_unfilled)
                || is_offered(index, found, hash(Part::Name(key)))
        })
    })
}
