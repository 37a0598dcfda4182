//! The two sides of one target.

use std::path::PathBuf;
use std::sync::Arc;

use crate::common::files::normalize;
use crate::common::model::{Object, Owner, Project, Recipe, Remarks, ScopeKey, Target};
use crate::run::triage::SILENCING_ANNOTATION;
use crate::text::yaml::Node;

/// A target before and after a change. One side is missing if the change adds or deletes the target.
#[derive(Clone)]
pub struct Pair {
    pub before: Option<Arc<Target>>,
    pub after: Option<Arc<Target>>,
    /// As today's targets name it.
    pub scope: ScopeKey,
    /// The change edits its own files, or how it is deployed. Otherwise the settings or the search have changed.
    pub is_edited: bool,
}

impl Pair {
    pub fn new(before: Option<Arc<Target>>, after: Option<Arc<Target>>, is_edited: bool) -> Self {
        let scope = after.as_ref().or(before.as_ref()).expect("a pair has a side").scope.clone();
        Self { before, after, scope, is_edited }
    }

    pub fn is_one_sided(&self) -> bool {
        self.before.is_none() || self.after.is_none()
    }

    pub fn target(&self) -> &Arc<Target> {
        self.after.as_ref().or(self.before.as_ref()).expect("a pair has a side")
    }
}

/// Whether planning decided the same for both.
pub fn is_planned_alike(before: &Target, after: &Target) -> bool {
    fn decisions(target: &Target) -> impl PartialEq {
        // No `..` here: a field that a target gains must be compared too.
        let Target {
            id: _,
            name: _,
            naming: _,
            repository: _,
            reason,
            recipe,
            scope,
            owner,
            application,
            step: _,
            prepared,
            standing,
            namespace,
            kubernetes_minor,
            applier,
            project,
            substitution,
            rewrites,
            secrets,
            remarks: Remarks { problems, gaps, notes },
            doubts,
            lacks_neighbours,
        } = target;
        let problems = Vec::from_iter(problems.iter().map(|it| (it.fault.rule, it.fault.severity, &it.fault.message)));
        // The reason names the version of a chart that is not at hand. An ApplicationSet counts by what it generates.
        let deployer = owner.as_ref().map(|Owner { object, .. }| {
            (application.as_ref().unwrap_or(object).root(), object.annotation(SILENCING_ANNOTATION), reason)
        });
        let project = project.as_ref().map(|Project { object, server, cluster_name, severity, creation }| {
            (object.root(), server, cluster_name, severity, creation.as_ref().map(|it| (&it.option, it.is_managed)))
        });
        let rendering =
            (recipe, namespace, kubernetes_minor, substitution, rewrites, secrets, doubts, prepared, lacks_neighbours);
        (rendering, scope, deployer, standing, applier, project, problems, gaps, notes)
    }
    decisions(before) == decisions(after)
}

/// The deployer of a target that could not be followed.
pub fn unrendered_deployer(target: &Target) -> Option<&Object> {
    if matches!(target.recipe, Recipe::Nothing(_)) { target.deployer() } else { None }
}

/// The files of the repository that an Application gives to a chart that is not at hand. No render lists them.
pub fn values_files(target: &Target) -> Vec<PathBuf> {
    let sources = unrendered_deployer(target).and_then(|application| application.root().dig(&["spec", "sources"]));
    let lists = sources.into_iter().flat_map(Node::items).filter_map(|source| source.dig(&["helm", "valueFiles"]));
    let paths = lists.flat_map(Node::items).filter_map(|file| file.spelling().strip_prefix('$')?.split_once('/'));
    let before_glob = |path: &str| PathBuf::from_iter(path.split('/').take_while(|step| !step.contains(['*', '$'])));
    paths.map(|(_, path)| normalize(&target.repository.root().join(before_glob(path)))).collect()
}
