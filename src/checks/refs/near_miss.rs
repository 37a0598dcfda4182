//! The object that a reference to an absent one probably means.

use crate::checks::facts::{Hash, hash};
use crate::checks::index::{Index, without_hash};
use crate::checks::links::{Kind, Reference};
use crate::common::model::ObjectId;
use crate::common::model::{Help, Suggestion};
use crate::text::syntax::suggest::nearest;
use crate::text::yaml::Node;

/// Whether [`evidence`] may find one. It reads no object.
pub fn is_possible(index: &Index<'_>, object: ObjectId, kind: Kind, namespace: Option<Hash>, name: Hash) -> bool {
    matches!(kind, Kind::Other(_))
        || !index.candidates(index.collection_for(object, kind, namespace)).is_empty()
        || of_other_kind(index, object, kind.family(), namespace, name).is_some()
        || in_other_namespace(index, object, kind, namespace, name).is_some()
}

/// The object that was probably meant, and what to do.
pub fn evidence(index: &Index<'_>, object: ObjectId, reference: Reference<'_>) -> Option<(ObjectId, Help)> {
    let (kind, name, namespace) = (reference.kind, reference.name, reference.namespace.map(hash));
    let is_namesake = |other: &ObjectId| index.identity(*other).name() == name;
    let family = match reference.row {
        Some(row) if !row.or_cluster_kind.is_empty() => {
            &Vec::from_iter([Kind::named(row.to, true), Kind::named(row.or_cluster_kind, false)].into_iter().flatten())
        }
        _ => kind.family(),
    };
    if let Some(other) = of_other_kind(index, object, family, namespace, hash(name)).filter(is_namesake) {
        let other_kind = index.identity(other).kind();
        let remedy = match reference.field.key().map(Node::spelling) {
            Some("name") => format!("write `kind: {other_kind}`"),
            _ => format!("use the key that names a {other_kind}"),
        };
        return Some((other, format!("a {other_kind} has that name; {remedy}").into()));
    }
    if let Some(other) = in_other_namespace(index, object, kind, namespace, hash(name)).filter(is_namesake) {
        return Some((
            other,
            format!("the ServiceAccount of that name is in the namespace {}", index.namespace(other)).into(),
        ));
    }
    let rows = index.candidates(index.collection_for(object, kind, namespace)).iter().filter(|row| !row.is_derived);
    let candidates = rows.map(|row| (index.identity(row.object).name(), row.object));
    let own_name = index.identity(object).name();
    let renamed = candidates.clone().filter_map(|(candidate, other)| {
        let unhashed = without_hash(candidate);
        let (prefix, suffix) = unhashed.unwrap_or(candidate).split_once(name)?;
        let is_evidence = is_affix(prefix, suffix, own_name) && (unhashed.is_some() || index.scope.is_complete);
        is_evidence.then_some((candidate, other, unhashed.is_some()))
    });
    if let Some((candidate, other, is_hashed)) = renamed.min() {
        let cause = if is_hashed {
            "kustomize added a hash to the name but not to this field; list the field under `nameReference`"
        } else {
            "the name got a prefix or suffix that this reference did not"
        };
        return Some((other, Suggestion::refer_to(candidate).because(cause)));
    }
    // Names that differ only in their digits are siblings, not slips.
    let letters = |name: &'_ str| name.replace(|c: char| c.is_ascii_digit(), "");
    let similar = nearest(name, candidates.clone().map(|(candidate, _)| candidate))
        .filter(|similar| letters(similar) != letters(name))?;
    let (_, other) = candidates.clone().find(|(candidate, _)| *candidate == similar)?;
    Some((other, Suggestion::refer_to(similar).into()))
}

/// Whether the name is right, and the namespace beside it is the slip.
pub fn is_in_other_namespace(index: &Index<'_>, object: ObjectId, reference: Reference<'_>) -> bool {
    let name = hash(reference.name);
    in_other_namespace(index, object, reference.kind, reference.namespace.map(hash), name).is_some()
}

/// Whether the object that refers has the same prefix and suffix, as it does after `namePrefix` or a release's name.
fn is_affix(prefix: &str, suffix: &str, own_name: &str) -> bool {
    let own_name = without_hash(own_name).unwrap_or(own_name);
    let has_prefix = prefix.is_empty() || (prefix.ends_with('-') && format!("{own_name}-").starts_with(prefix));
    has_prefix && (suffix.is_empty() || (suffix.starts_with('-') && own_name.ends_with(suffix)))
}

fn of_other_kind(
    index: &Index<'_>,
    object: ObjectId,
    family: &[Kind],
    namespace: Option<Hash>,
    name: Hash,
) -> Option<ObjectId> {
    family
        .iter()
        .find_map(|&other| index.named(index.collection_for(object, other, namespace), name).first())
        .map(|row| row.object)
}

/// A binding names the namespace of its subject, and that is easily left behind when a target moves.
fn in_other_namespace(
    index: &Index<'_>,
    object: ObjectId,
    kind: Kind,
    namespace: Option<Hash>,
    name: Hash,
) -> Option<ObjectId> {
    namespace.filter(|_| kind == Kind::ServiceAccount && index.scope.is_complete)?;
    let account = (*index.lone_accounts.get(&name)?)?;
    let is_placed = index.scope.store.namespace(account).is_some();
    (is_placed && account.target == object.target).then_some(account)
}
