//! Which bindings give roles to a ServiceAccount.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::index::Index;
use crate::checks::links::Kind;
use crate::common::model::ObjectId;

pub const RBAC: &str = "rbac.authorization.k8s.io";

/// The bindings of a scope, by the name of each ServiceAccount among their subjects.
#[derive(Default)]
pub struct Bindings(OnceLock<FxHashMap<Option<Hash>, Vec<ObjectId>>>);

impl Bindings {
    /// Those that name the account, and those with a group of accounts.
    pub fn of(&self, index: &Index<'_>, account: &str) -> impl Iterator<Item = ObjectId> {
        let all = self.0.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for &id in index.scope.ids.iter().filter(|&&id| index.identity(id).group() == RBAC) {
                for fact in index.facts(id).iter() {
                    match fact {
                        Fact::Wants { kind: Kind::ServiceAccount, name, .. } => {
                            all.entry(Some(name)).or_default().push(id)
                        }
                        Fact::BindsManyAccounts => all.entry(None).or_default().push(id),
                        _ => {}
                    }
                }
            }
            all
        });
        [Some(hash(account)), None].into_iter().filter_map(|key| all.get(&key)).flatten().copied()
    }
}
