//! What the scopes of a run share.

use rustc_hash::FxHashSet;

use super::elsewhere::Elsewhere;
use super::makers::Makers;
use crate::checks::Scope;
use crate::checks::index::Index;
use crate::common::config::Settings;
use crate::common::model::{Plan, ScopeKey};
use crate::kubernetes::schema::catalog::Catalog;

pub struct Surroundings<'a> {
    pub plan: &'a Plan,
    pub catalog: &'a Catalog,
    /// The objects of each cluster file.
    recorded: Vec<Index<'a>>,
    /// The objects of every scope, if any cluster is known.
    pub all: Option<Index<'a>>,
    pub(super) makers: Makers,
    pub(super) elsewhere: Elsewhere,
    /// The namespace of each target among those that has parts which were not rendered.
    pub(super) hidden: FxHashSet<Option<&'a str>>,
}

impl<'a> Surroundings<'a> {
    pub fn new(plan: &'a Plan, catalog: &'a Catalog, recorded: &'a [Scope<'a>], all: Option<&'a Scope<'a>>) -> Self {
        let targets = all.iter().flat_map(|all| &all.store.targets);
        let hidden =
            targets.filter(|it| !it.render.remarks.gaps.is_empty()).map(|it| it.target.namespace.as_deref()).collect();
        Self {
            plan,
            catalog,
            recorded: recorded.iter().map(Index::new).collect(),
            all: all.map(Index::new),
            makers: Makers::default(),
            elsewhere: Elsewhere::default(),
            hidden,
        }
    }

    pub fn recorded(&self, settings: &Settings) -> Option<&Index<'a>> {
        let path = &settings.cluster.file()?.path;
        self.recorded.iter().find(|index| matches!(index.scope.key, ScopeKey::ClusterFile(own) if own == path))
    }
}
