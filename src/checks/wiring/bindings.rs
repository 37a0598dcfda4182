//! Which bindings give roles to a ServiceAccount.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::checks::cluster::Cluster;
use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::links::Kind;
use crate::common::model::{Object, ObjectId};

pub const RBAC: &str = "rbac.authorization.k8s.io";

#[derive(PartialEq, Eq, Hash)]
enum Subject {
    /// By name, in whatever namespace.
    Named(Hash),
    /// By name and namespace. The namespace is `None` if the scope is not sure to deploy the account there.
    Placed(Hash, Option<Hash>),
    /// A group or a user of Kubernetes' own, with the namespace of its accounts if they are in one.
    Group(Option<Hash>),
    AnyGroup,
}

/// The bindings of a scope, by the ServiceAccounts among their subjects.
#[derive(Default)]
pub struct Bindings(OnceLock<FxHashMap<Subject, Vec<ObjectId>>>);

impl Bindings {
    /// Those that may name the account of a workload, and those with a group of accounts.
    pub fn of(&self, cluster: &Cluster<'_>, workload: ObjectId, account: &str) -> impl Iterator<Item = ObjectId> {
        let index = &cluster.index;
        let all = self.0.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for &id in index.scope.ids.iter().filter(|&&id| index.identity(id).group() == RBAC) {
                for fact in index.facts(id).iter() {
                    match fact {
                        Fact::Wants { kind: Kind::ServiceAccount, namespace, name, .. } => {
                            let place = namespace.unwrap_or_else(|| hash(index.namespace(id)));
                            let is_sure = (namespace.is_some() || cluster.is_placed(id))
                                && index.find(Kind::ServiceAccount, place, name).any(|it| cluster.is_placed(it.object));
                            all.entry(Subject::Placed(name, is_sure.then_some(place))).or_default().push(id);
                            all.entry(Subject::Named(name)).or_default().push(id);
                        }
                        Fact::BindsManyAccounts => {
                            let places = cluster.store.load(id).map(|it| namespaces_of_groups(&it)).unwrap_or_default();
                            for subject in places.into_iter().map(Subject::Group).chain([Subject::AnyGroup]) {
                                all.entry(subject).or_default().push(id);
                            }
                        }
                        _ => {}
                    }
                }
            }
            all
        });
        let (name, place) = (hash(account), hash(index.namespace(workload)));
        let subjects = if cluster.is_placed(workload) {
            vec![
                Subject::Placed(name, Some(place)),
                Subject::Placed(name, None),
                Subject::Group(Some(place)),
                Subject::Group(None),
            ]
        } else {
            vec![Subject::Named(name), Subject::AnyGroup]
        };
        subjects.into_iter().filter_map(|subject| all.get(&subject)).flatten().copied()
    }
}

/// `shop` for the group `system:serviceaccounts:shop`, and for the user `system:serviceaccount:shop:web`.
fn namespaces_of_groups(binding: &Object) -> BTreeSet<Option<Hash>> {
    let namespace = |name: &str| match Vec::from_iter(name.split(':'))[..] {
        [_, "serviceaccounts", namespace] | [_, "serviceaccount", namespace, _] if !namespace.contains('$') => {
            Some(hash(namespace))
        }
        _ => None,
    };
    let names = binding.root().items_at("subjects").map(|subject| subject.str_at("name"));
    names.filter(|name| name.starts_with("system:")).map(namespace).collect()
}
