//! Objects that disagree with each other.

mod addresses;
mod candidates;
mod duplicates;
mod evidence;
mod names;
mod parts;
mod rules;
mod selectors;
mod typed;
mod unwired;
mod usage;
mod wanted;

use rayon::prelude::*;
pub use rules::{DUPLICATE, MISSING, PART, RULES};
pub use selectors::Labels;
pub use usage::Usage;

use super::cluster::Cluster;
use super::deploy::Order;
use super::{Verdicts, placeholder};
use crate::checks::facts::Fact;
use crate::checks::links::Kind;

/// Fewer objects than this are not worth handing to another thread.
const OBJECTS_PER_TASK: usize = 256;

pub fn check(cluster: &Cluster<'_>, order: &Order<'_>, labels: &Labels<'_>) -> Verdicts {
    let (index, scope) = (&cluster.index, cluster.index.scope);
    let mut verdicts = duplicates::check(index);
    let judge = &evidence::Judge::new(cluster);
    let names = names::Names::new(cluster, order, judge);
    verdicts.par_extend(scope.ids.par_iter().with_min_len(OBJECTS_PER_TASK).filter_map(|&object| {
        let (by_name, by_label) = (names.is_suspect(object), labels.is_suspect(object));
        let has_any = |kind| !index.rows_in(index.collection_for(object, kind, None)).is_empty();
        let by_variable =
            index.facts(object).has(Fact::MayUseSources) && (has_any(Kind::ConfigMap) || has_any(Kind::Secret));
        let by_address = addresses::is_suspect(cluster, judge, object);
        let by_type = typed::is_suspect(cluster, judge, object);
        if !(by_name || by_label || by_variable || by_address || by_type) {
            return None;
        }
        scope.store.inspect(object, |root| {
            if by_name {
                names.check(object, root);
            }
            if by_address {
                addresses::check(cluster, judge, object, root);
            }
            if by_type {
                typed::check(cluster, judge, object, root);
            }
            if by_label {
                labels.check(object, root);
            }
            if by_variable {
                placeholder::check_with_sources(root, &|source, name| parts::may_define(index, object, source, name));
            }
        })
    }));
    verdicts
}
