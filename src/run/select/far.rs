//! What an edited object means for targets in other scopes.

use std::collections::BTreeSet;

use super::mentions::{DEFINITION, Mentions, WEBHOOKS};
use crate::common::model::{Object, ScopeKey, Target};
use crate::render::Renderer;
use crate::run::change::{Change, Comparison, Pair};
use crate::text::yaml::Node;

/// Tells, before a pair is rendered, whether it may matter outside its scope.
pub struct Suspects<'a> {
    definitions: Mentions<'static>,
    policies: Mentions<'static>,
    change: &'a Change,
    renderer: &'a Renderer,
}

/// The targets that a change reaches without editing them.
pub struct FarReach<'a> {
    /// The API groups whose definition or mutating webhook is edited.
    groups: Mentions<'a>,
    edits_policies: bool,
    /// Where all of a cluster is known, an object of any scope may be the one that another scope needs.
    pub shares_cluster: bool,
}

impl<'a> Suspects<'a> {
    pub fn new(change: &'a Change, renderer: &'a Renderer) -> Self {
        let definitions = Mentions::new(vec![vec![DEFINITION], vec![WEBHOOKS]]);
        Self { definitions, policies: Mentions::of_policies(), change, renderer }
    }

    pub fn include(&self, pair: &Pair) -> bool {
        self.knows_cluster() || self.may_hold(pair, &self.definitions) || self.may_hold(pair, &self.policies)
    }

    fn knows_cluster(&self) -> bool {
        self.renderer.settings().with_fleet().any(|settings| settings.cluster.is_some())
    }

    fn may_hold(&self, pair: &Pair, mentions: &Mentions<'_>) -> bool {
        let mut sides = [(&pair.before, &self.change.earlier), (&pair.after, self.renderer)].into_iter();
        sides.any(|(side, renderer)| side.as_ref().is_some_and(|target| mentions.are_in(target, renderer)))
    }

    pub fn reach<'c>(&self, comparisons: &'c [Comparison]) -> FarReach<'c> {
        let groups: BTreeSet<_> = comparisons.iter().flat_map(Comparison::differing).flat_map(groups_of).collect();
        // A cluster's policies stay within it, where its neighbours meet them. Any object beside a policy may be its parameter.
        let edits_policies = comparisons.iter().any(|comparison| {
            let mut sides = [&comparison.pair.before, &comparison.pair.after].into_iter().flatten();
            sides.any(|side| !matches!(side.scope, ScopeKey::Cluster(_)))
                && (comparison.edits_policy()
                    || (comparison.differing().next().is_some() && self.is_beside_policy(&comparison.pair)))
        });
        FarReach {
            groups: Mentions::new(groups.into_iter().map(|group| vec![group]).collect()),
            edits_policies,
            shares_cluster: self.knows_cluster() && !comparisons.is_empty(),
        }
    }

    fn is_beside_policy(&self, pair: &Pair) -> bool {
        let mut scope = self.change.earlier_plan.targets().iter().filter(|target| target.scope == pair.scope);
        self.may_hold(pair, &self.policies) || scope.any(|target| self.policies.are_in(target, &self.change.earlier))
    }
}

impl FarReach<'_> {
    pub fn holds(&self, target: &Target, renderer: &Renderer) -> bool {
        self.edits_policies || self.groups.are_in(target, renderer)
    }
}

/// Only the groups, since a template may compute the kind.
fn groups_of(object: &Object) -> Vec<&str> {
    if object.kind() != WEBHOOKS {
        return Vec::from_iter(object.defined_kind().map(|(group, _)| group));
    }
    let rules = object.root().items_at("webhooks").flat_map(|webhook| webhook.items_at("rules"));
    rules.flat_map(|rule| rule.items_at("apiGroups")).map(Node::spelling).filter(|group| group.contains('.')).collect()
}
