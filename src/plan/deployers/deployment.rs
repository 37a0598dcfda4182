//! What a deployer that is no controller reads, and what it gives.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::common::files::Repository;
use crate::common::model::{Applier, Doubt, Lack, Prepared, Recipe, Remarks, Rewrite, Step};
use crate::render::Renderer;

/// A repository in which deployers look for their files.
pub struct Survey<'a> {
    pub repository: &'a Repository,
    pub renderer: &'a Renderer,
    /// Its regular files, sorted. Hidden ones are among them; excluded ones, libraries and test data are not.
    pub files: Vec<PathBuf>,
}

/// One thing that a step deploys. Planning makes targets of it, and names them.
#[derive(Clone, Debug)]
pub struct Deployment {
    pub step: Step,
    /// `Recipe::Nothing`, with a gap or a problem in `remarks`, where the step cannot be followed.
    /// `Recipe::Files` lists files, not folders. They may be among `prepared`.
    pub recipe: Recipe,
    /// What tells it from other deployments of the same files, such as an environment. It must not hold a line number.
    pub label: String,
    /// Where the objects land that name no namespace, if that is known.
    pub namespace: Option<String>,
    pub applier: Applier,
    /// By their absolute paths, whose folders are canonical or do not exist. The renderers see them in place of the disk.
    pub prepared: BTreeMap<PathBuf, Prepared>,
    /// What the step does to the render, in order.
    pub rewrites: Vec<Rewrite>,
    /// Besides samples: `Unknown::Values` for a values file of unknown content, `Unknown::Additions` for another such
    /// file, and `Unknown::LaterSteps` if the output is kept, or goes through a program that is not understood.
    pub doubts: Vec<Doubt>,
    /// Values that no output may show.
    pub secrets: Vec<String>,
    pub remarks: Remarks,
    /// Deployments with the same name here go to one cluster together. With `None` it is checked alone.
    pub cluster: Option<String>,
    /// The labels of those in its cluster that must be ready before it.
    pub after: Vec<String>,
}

impl Deployment {
    /// Whether both would give the same findings, whatever their steps are.
    pub fn deploys_the_same_as(&self, other: &Self) -> bool {
        fn essence(deployment: &Deployment) -> impl PartialEq {
            let Deployment {
                step,
                recipe,
                label,
                namespace,
                applier,
                prepared,
                rewrites,
                doubts,
                remarks,
                cluster,
                after: _,
                secrets: _,
            } = deployment;
            let unknown: Vec<_> = doubts.iter().map(|doubt| &doubt.unknown).filter(|it| it.mark().is_none()).collect();
            let unread = matches!(recipe, Recipe::Nothing(_)).then_some((&step.place, label, &remarks.gaps));
            (recipe, namespace, applier, prepared, rewrites, unknown, cluster, unread)
        }
        essence(self) == essence(other)
    }

    /// Whether it is not rendered only because its chart or base has not been downloaded.
    pub fn is_remote(&self) -> bool {
        self.remarks.gaps.iter().any(|gap| gap.lack == Lack::Download)
    }

    pub fn new(step: Step, recipe: Recipe) -> Self {
        Self {
            step,
            recipe,
            label: String::new(),
            namespace: None,
            applier: Applier::Unknown,
            prepared: BTreeMap::new(),
            rewrites: Vec::new(),
            doubts: Vec::new(),
            secrets: Vec::new(),
            remarks: Remarks::default(),
            cluster: None,
            after: Vec::new(),
        }
    }
}
