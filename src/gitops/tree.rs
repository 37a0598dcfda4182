//! What one entry point deploys, as a tree of targets.

use std::path::PathBuf;
use std::sync::Arc;

use super::deployer::Deployer;
use super::draft::DeployedFrom;
use crate::model::{Render, Target, Wait};

#[derive(Default)]
pub struct EntryTree {
    /// Each comes after its parent.
    pub nodes: Vec<Node>,
    pub waits: Vec<Wait>,
}

pub struct Node {
    pub target: Arc<Target>,
    /// The object that deploys it. A member of the entry point has none.
    pub deployer: Option<Deployer>,
    pub origin: DeployedFrom,
    pub inputs: Vec<PathBuf>,
    /// Planning renders only the targets that may deploy others, or hold something that a deployer needs.
    pub render: Option<Render>,
    /// Paths that it accounts for without reading them.
    pub passed_over: Vec<PathBuf>,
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
        Self { target, deployer, origin, inputs: Vec::new(), render: None, passed_over: Vec::new(), dropped: None }
    }

    /// The position of the node that renders its deployer.
    pub fn parent(&self) -> Option<usize> {
        self.deployer.as_ref().map(|deployer| deployer.holder)
    }
}

impl EntryTree {
    /// A node, and those above it up to the entry point.
    pub fn ancestry(&self, node: usize) -> impl Iterator<Item = &Node> {
        std::iter::successors(self.nodes.get(node), |node| self.nodes.get(node.parent()?))
    }
}
