//! What one entry point deploys, as a tree of targets.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::deployer::{Deployer, DeployerKind};
use super::draft::{DeployedFrom, ProjectRequest};
use super::inventory::Inventory;
use crate::common::model::Unknown;
use crate::common::model::{Fault, Render, ScopeKey, Subject, Target, Wait};

#[derive(Default)]
pub struct EntryTree {
    /// Each comes after its parent.
    pub nodes: Vec<Node>,
    pub waits: Vec<Wait>,
    /// An entry point may deploy to several clusters, each with objects of its own.
    pub inventories: BTreeMap<ScopeKey, Inventory>,
    /// A controller deploys the entry point itself, so little is applied by hand.
    pub is_self_managed: bool,
}

pub struct Node {
    pub target: Arc<Target>,
    /// The object that deploys it. A member of the entry point has none.
    pub deployer: Option<Deployer>,
    pub origin: DeployedFrom,
    pub inputs: Arc<[PathBuf]>,
    /// Planning renders only the targets that may deploy others, or hold something that a deployer needs.
    pub render: Option<Render>,
    /// Paths that it accounts for without reading them.
    pub passed_over: Vec<PathBuf>,
    pub request: Option<ProjectRequest>,
    /// Why it is left out of the plan, if it is. What descends from it may stay.
    pub dropped: Option<Dropped>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Dropped {
    #[error("the settings exclude its folder")]
    Excluded,
    #[error("it is built again from the copy of its deployer that it deploys")]
    Superseded,
    /// It looked like an entry point.
    #[error("a cluster's deployment accounts for it")]
    Deployed,
}

impl Node {
    pub fn new(target: Target, deployer: Option<Deployer>, origin: DeployedFrom) -> Self {
        let target = Arc::new(target);
        Self {
            target,
            deployer,
            origin,
            inputs: Arc::default(),
            render: None,
            passed_over: Vec::new(),
            request: None,
            dropped: None,
        }
    }

    /// Whether it may deploy objects that planning did not see.
    fn may_hide_deployers(&self) -> bool {
        let empty = self.render.as_ref().filter(|render| render.sources.is_empty());
        let Some(deployer) = &self.deployer else { return empty.is_some() };
        let is_unseen = self.dropped == Some(Dropped::Excluded)
            || self.render.as_ref().is_some_and(|render| render.doubts.has(&Unknown::Bases))
            || empty.is_some_and(|render| !render.remarks.gaps.is_empty() || !render.remarks.problems.is_empty())
            || (deployer.kind == DeployerKind::ResourceSet
                && deployer.spec().at("inputsFrom").is_set()
                && !self.target.remarks.gaps.is_empty());
        (is_unseen && deployer.kind != DeployerKind::HelmRelease) || deployer.label().contains("${")
    }

    /// The position of the node that renders its deployer.
    pub fn parent(&self) -> Option<usize> {
        self.deployer.as_ref().map(|deployer| deployer.holder)
    }
}

impl EntryTree {
    /// With the position of the node that each deploys.
    pub fn deployers(&self) -> impl Iterator<Item = (usize, &Deployer)> {
        let current = self.nodes.iter().enumerate().filter(|(_, node)| node.dropped != Some(Dropped::Superseded));
        current.filter_map(|(position, node)| Some((position, node.deployer.as_ref()?)))
    }

    pub fn has_all_deployers(&self) -> bool {
        let is_part = |node: &Node| node.deployer.is_none() && node.target.doubts.has(&Unknown::Additions);
        !self.nodes.iter().any(|node| node.may_hide_deployers() || is_part(node))
    }

    /// Each fault is at a field of the deployer of the node at that position.
    pub fn report(&mut self, faults: Vec<(usize, Fault)>) {
        for (node, fault) in faults {
            Arc::make_mut(&mut self.nodes[node].target).remarks.problems.push(fault.about(Subject::Owner));
        }
    }

    /// A node, and those above it up to the entry point.
    pub fn ancestry(&self, node: usize) -> impl Iterator<Item = &Node> {
        std::iter::successors(self.nodes.get(node), |node| self.nodes.get(node.parent()?))
    }
}
