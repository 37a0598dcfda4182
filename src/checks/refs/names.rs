//! References by name. An absent object may live elsewhere, so a finding needs evidence.

use super::index::{Index, Row};
use super::rules::{MISSING, PART};
use crate::checks::Cursor;
use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::links::{self, Kind, Part, Reference};
use crate::model::{Fault, Object, ObjectId};
use crate::path::FieldPath;
use crate::syntax::suggest::nearest;
use crate::yaml::Node;

pub fn is_suspect(index: &Index<'_>, object: ObjectId) -> bool {
    index.facts(object).iter().any(|fact| {
        let Fact::Wants { kind, namespace, name, part } = fact else { return false };
        let collection = index.collection_for(object, kind, namespace);
        match index.named(collection, name) {
            [] => {
                !index.candidates(collection).is_empty()
                    || of_other_kind(index, object, kind, namespace, name).is_some()
                    || in_other_namespace(index, object, kind, namespace, name).is_some()
            }
            found => part.is_some_and(|part| !may_offer(index, found, part)),
        }
    })
}

fn may_offer(index: &Index<'_>, rows: &[Row], part: Hash) -> bool {
    // A Knative Service makes a plain one of the same name.
    let is_plain = |row: &Row| !row.is_derived && index.identity(row.object).group().is_empty();
    rows.iter().any(|row| !is_plain(row) || index.facts(row.object).may_offer(part))
}

pub fn check(index: &Index<'_>, object: ObjectId, root: Cursor<'_>) {
    let mut previous = None;
    links::references(root.object(), &mut |reference| {
        // A volume refers to its source once for each item.
        let is_repeat = previous.replace(reference.name.id()) == Some(reference.name.id());
        let name = reference.name.as_str().unwrap_or_default();
        let collection = index.collection_for(object, reference.kind, reference.namespace.map(hash));
        match (index.named(collection, hash(name)), reference.part) {
            ([], _) if !is_repeat => {
                if let Some((other, help)) = evidence(index, object, reference) {
                    let message = format!("no {} here is called {name:.120}", reference.kind.name());
                    let label = format!("{} is here", index.identity(other));
                    let fault = Fault::new(&MISSING, message).help(help).related(
                        label,
                        Some(other),
                        FieldPath::of(&["metadata", "name"]),
                    );
                    root.to(reference.name).report(fault);
                }
            }
            (found @ [first, ..], Some(field)) if index.identity(first.object).name() == name => {
                if let Some(part) = Part::of(field).filter(|part| !may_offer(index, found, hash(part))) {
                    let subject = index.identity(first.object).to_string();
                    if let Some(fault) = lacks(index, first.object, &subject, part) {
                        root.to(field).report(fault);
                    }
                }
            }
            _ => {}
        }
    });
}

/// The fault of asking an object for a key or port that it does not have.
pub fn lacks(index: &Index<'_>, other: ObjectId, subject: &str, part: Part<'_>) -> Option<Fault> {
    const MAX_LISTED: usize = 8;
    let object = index.scope.store.load(other)?;
    let mut offered = Vec::new();
    links::parts(&object, |part| offered.push(part.to_string()));
    let noun = if matches!(object.kind(), "ConfigMap" | "Secret") { "key" } else { "port" };
    let similar = if let Part::Name(name) = part { nearest(name, offered.iter().map(String::as_str)) } else { None };
    let help = match (similar, offered.len()) {
        (Some(similar), _) => format!("did you mean `{similar}`?"),
        (_, 0) => "give a port of a container this name, or use a number".into(),
        (_, 1..=MAX_LISTED) => format!("it has: {}", offered.join(", ")),
        _ => format!("add the {noun}, or name one that is there"),
    };
    let fault = Fault::new(&PART, format!("{subject} has no {noun} {part}")).help(help);
    Some(fault.related(format!("{} is here", index.identity(other)), Some(other), place_of_parts(&object)))
}

fn place_of_parts(object: &Object) -> FieldPath {
    let ports = object.root().dig(&["spec", "ports"]);
    ports.map_or_else(|| FieldPath::of(&["metadata", "name"]), |ports| ports.path_from(object.root()))
}

/// The object that was probably meant, and what to do.
fn evidence(index: &Index<'_>, object: ObjectId, reference: Reference<'_>) -> Option<(ObjectId, String)> {
    let (kind, name, namespace) = (reference.kind, reference.name.as_str()?, reference.namespace.map(hash));
    let is_namesake = |other: &ObjectId| index.identity(*other).name() == name;
    if let Some(other) = of_other_kind(index, object, kind, namespace, hash(name)).filter(is_namesake) {
        return Some((other, format!("a {0} has that name; write `kind: {0}`", index.identity(other).kind())));
    }
    if let Some(other) = in_other_namespace(index, object, kind, namespace, hash(name)).filter(is_namesake) {
        return Some((
            other,
            format!("the ServiceAccount of that name is in the namespace {}", index.namespace(other)),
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
        let cause = match is_hashed {
            true => "kustomize added a hash to the name but not to this field; list the field under `nameReference`",
            false => "the name got a prefix or suffix that this reference did not",
        };
        return Some((other, format!("did you mean `{candidate}`? {cause}")));
    }
    // Names that differ only in their digits are siblings, not slips.
    let letters = |name: &'_ str| name.replace(|c: char| c.is_ascii_digit(), "");
    let similar = nearest(name, candidates.clone().map(|(candidate, _)| candidate))
        .filter(|similar| letters(similar) != letters(name))?;
    let (_, other) = candidates.clone().find(|(candidate, _)| *candidate == similar)?;
    Some((other, format!("did you mean `{similar}`?")))
}

/// Whether the object that refers has the same prefix and suffix, as it does after `namePrefix` or a release's name.
fn is_affix(prefix: &str, suffix: &str, own_name: &str) -> bool {
    let own_name = without_hash(own_name).unwrap_or(own_name);
    let has_prefix = prefix.is_empty() || (prefix.ends_with('-') && format!("{own_name}-").starts_with(prefix));
    has_prefix && (suffix.is_empty() || (suffix.starts_with('-') && own_name.ends_with(suffix)))
}

/// The name without the ten characters that a kustomize generator appends.
fn without_hash(name: &str) -> Option<&str> {
    let (stem, suffix) = name.rsplit_once('-')?;
    (suffix.len() == 10 && suffix.bytes().all(|byte| b"2456789bcdfghkmt".contains(&byte))).then_some(stem)
}

fn of_other_kind(
    index: &Index<'_>,
    object: ObjectId,
    kind: Kind,
    namespace: Option<Hash>,
    name: Hash,
) -> Option<ObjectId> {
    kind.family()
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
    let is_placed = !index.identity(account).namespace().is_empty();
    (is_placed && account.target == object.target).then_some(account)
}

/// Whether an item of an object's `envFrom` defines a variable, or may for all that is known.
pub fn may_define(index: &Index<'_>, object: ObjectId, source: Node<'_>, variable: &str) -> bool {
    let Some(key) = variable.strip_prefix(source.str_at("prefix")) else { return false };
    [("configMapRef", Kind::ConfigMap), ("secretRef", Kind::Secret)].into_iter().any(|(field, kind)| {
        source.get(field).is_some_and(|source| {
            let found = index.named(index.collection_for(object, kind, None), hash(source.str_at("name")));
            found.is_empty() || may_offer(index, found, hash(Part::Name(key)))
        })
    })
}
