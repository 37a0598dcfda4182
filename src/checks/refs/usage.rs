//! Whether anything uses an object. It is worked out only once a reference leads nowhere.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::checks::cluster::Cluster;
use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::index::{Collection, Row};
use crate::checks::links::Kind;
use crate::checks::lookup::Lookup;
use crate::checks::store::is_custom;
use crate::common::model::{Object, ObjectId};
use crate::text::memo::Memo;
use crate::text::yaml::Node;

/// Fields whose words are like the names of objects, and never stand for one.
const OTHER_FIELDS: &[&str] = &[
    "labels",
    "matchLabels",
    "selector",
    "subjects",
    "namespace",
    "image",
    "repository",
    "host",
    "hosts",
    "hostnames",
    "mountPath",
    "path",
];

/// For each word, the one object that has it; `None` if there are several.
type Words = FxHashMap<Hash, Option<ObjectId>>;

pub struct Usage<'a> {
    cluster: &'a Cluster<'a>,
    /// What references and addresses name, each with whether it is the subject of a binding there.
    named: OnceLock<FxHashSet<(Collection, Hash, bool)>>,
    /// The objects of the scope, by namespace.
    members: OnceLock<Lookup>,
    words: Memo<Hash, Arc<Words>>,
}

impl<'a> Usage<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        Self { cluster, named: OnceLock::new(), members: OnceLock::new(), words: Memo::default() }
    }

    /// Whether nothing names the object, in a field or in a string. A ServiceAccount needs both a pod and a binding,
    /// so for one only the objects count that are like `needer`.
    pub fn is_unused(&self, row: &Row, name: &str, needer: ObjectId) -> bool {
        let index = &self.cluster.index;
        let is_subject = self.is_binding(needer) && index.identity(row.object).kind() == "ServiceAccount";
        if self.is_named(row, is_subject) {
            return false;
        }
        let namespace = index.namespace(row.object);
        is_subject
            || self
                .words
                .get(hash(namespace), || self.words_in(namespace).into())
                .get(&hash(name))
                .is_none_or(|it| *it == Some(row.object))
    }

    /// Whether a reference or an address names the object.
    pub fn is_named(&self, row: &Row, as_subject: bool) -> bool {
        self.named().contains(&(row.collection, row.name, as_subject))
    }

    /// Whether the scope has any object in a namespace.
    pub fn knows_namespace(&self, namespace: &str) -> bool {
        self.member_of(namespace).is_some()
    }

    /// Any object of a namespace.
    pub fn member_of(&self, namespace: &str) -> Option<ObjectId> {
        self.members(namespace).next()
    }

    fn is_binding(&self, id: ObjectId) -> bool {
        self.cluster.index.identity(id).kind().ends_with("RoleBinding")
    }

    fn named(&self) -> &FxHashSet<(Collection, Hash, bool)> {
        let index = &self.cluster.index;
        self.named.get_or_init(|| {
            let mut named = FxHashSet::default();
            for &id in &index.scope.ids {
                named.extend(index.facts(id).iter().filter_map(|fact| match fact {
                    Fact::Wants { kind, namespace, name, .. } | Fact::Addresses { kind, namespace, name, .. } => {
                        let is_subject = kind == Kind::ServiceAccount && self.is_binding(id);
                        Some((index.collection_for(id, kind, namespace), name, is_subject))
                    }
                    _ => None,
                }));
            }
            named
        })
    }

    fn members(&self, namespace: &str) -> impl Iterator<Item = ObjectId> {
        let (index, ids) = (&self.cluster.index, &self.cluster.index.scope.ids);
        let members = self.members.get_or_init(|| Lookup::new(ids.iter().map(|&id| [hash(index.namespace(id))])));
        members.get(hash(namespace)).map(|position| ids[position])
    }

    fn words_in(&self, namespace: &str) -> Words {
        let mut words = Words::default();
        for id in self.members(namespace) {
            if !matches!(self.cluster.index.identity(id).kind(), "Secret" | "CustomResourceDefinition")
                && let Some(object) = self.cluster.store.load(id)
            {
                add_object(&object, Some(id), &mut words);
            }
        }
        for owner in self.cluster.hidden_parts().owners_in(namespace) {
            add_object(owner, None, &mut words);
        }
        words
    }
}

fn add_object(object: &Object, id: Option<ObjectId>, words: &mut Words) {
    let mut add = |word: &str| {
        let user = words.entry(hash(word)).or_insert(id);
        if *user != id {
            *user = None;
        }
    };
    let is_custom = is_custom(&object.identity());
    let mut pending = vec![object.root()];
    while let Some(node) = pending.pop() {
        if let Some(text) = node.as_str() {
            add(text);
            text.split(|it: char| !it.is_ascii_alphanumeric() && it != '-')
                .filter(|it| it.len() > 1)
                .for_each(&mut add);
        }
        pending.extend(node.items());
        for (key, child) in node.entries() {
            if !OTHER_FIELDS.contains(&key) && (key != "name" || may_name_object(node, is_custom)) {
                pending.push(child);
            }
        }
    }
}

/// In a built-in kind, a `name` that is no known reference is that of a container, a port or a volume.
fn may_name_object(holder: Node<'_>, is_custom: bool) -> bool {
    let field = holder.key().or_else(|| holder.parent()?.key()).map_or("", Node::spelling);
    field != "metadata"
        && (is_custom || holder.get("optional").is_some() || field.ends_with("ecrets") || field.ends_with("SecretRef"))
}
