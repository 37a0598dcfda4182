//! The deployment graph: every target, who deploys it, and what it waits for.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Target, TargetId};

/// Its edges are of two sorts: from a target to its `owner`, and to the targets that it waits for.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    targets: Vec<Arc<Target>>,
    /// For each target, the positions of those that must be ready before it is applied.
    awaited: Vec<Vec<usize>>,
    positions: FxHashMap<TargetId, usize>,
    skipped: Vec<(PathBuf, PassedOver)>,
}

/// Why a search made no target of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PassedOver {
    InnerChart,
    ChartOfKustomization,
    UnusedComponent,
    LibraryChart,
    Excluded,
    Libraries,
    NoRegularFile,
    Settings,
    Unlisted,
}

impl PassedOver {
    pub fn reason(self) -> &'static str {
        match self {
            Self::InnerChart => "a chart inside another chart",
            Self::ChartOfKustomization => "a chart that a kustomization renders",
            Self::UnusedComponent => "a component, or part of one, that no kustomization uses",
            Self::LibraryChart => "a library chart renders nothing by itself",
            Self::Excluded => "excluded",
            Self::Libraries => "it holds the libraries of a program",
            Self::NoRegularFile => "it is not a regular file",
            Self::Settings => "it looks like a tool's settings",
            Self::Unlisted => "no kustomization above it names it",
        }
    }
}

/// Flux's `dependsOn`.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub waiter: TargetId,
    pub awaited: TargetId,
}

impl Plan {
    /// A wait counts only if both of its ends are among the targets.
    pub fn new(targets: Vec<Arc<Target>>, waits: &[Wait], skipped: Vec<(PathBuf, PassedOver)>) -> Self {
        let positions: FxHashMap<_, _> = targets.iter().map(|target| target.id).zip(0..).collect();
        let mut awaited = vec![Vec::new(); targets.len()];
        for wait in waits {
            if let Some(&waiter) = positions.get(&wait.waiter) {
                awaited[waiter].extend(positions.get(&wait.awaited));
            }
        }
        Self { targets, awaited, positions, skipped }
    }

    /// In the order of the report, which is the same for the same input.
    pub fn targets(&self) -> &[Arc<Target>] {
        &self.targets
    }

    /// What discovery passed over, with the reason.
    pub fn skipped(&self) -> &[(PathBuf, PassedOver)] {
        &self.skipped
    }

    pub fn awaited_by(&self, target: &Target) -> impl Iterator<Item = &Target> {
        let awaited = self.positions.get(&target.id).into_iter().flat_map(|&position| &self.awaited[position]);
        awaited.map(|&position| &*self.targets[position])
    }

    /// Every target after its owner and after all that it waits for. A circle is cut where it closes.
    pub fn in_order(&self) -> Vec<&Target> {
        enum Visit {
            Enter(usize),
            Emit(usize),
        }
        let (mut ordered, mut is_entered) = (Vec::new(), vec![false; self.targets.len()]);
        let mut steps: Vec<_> = (0..self.targets.len()).rev().map(Visit::Enter).collect();
        while let Some(step) = steps.pop() {
            match step {
                Visit::Emit(position) => ordered.push(&*self.targets[position]),
                Visit::Enter(position) if is_entered[position] => {}
                Visit::Enter(position) => {
                    is_entered[position] = true;
                    let owner = self.targets[position].owner.as_ref().and_then(|it| self.positions.get(&it.target.id));
                    steps.push(Visit::Emit(position));
                    steps.extend(self.awaited[position].iter().rev().chain(owner).copied().map(Visit::Enter));
                }
            }
        }
        ordered
    }
}
