//! The findings on a change as a whole, each for the target that shows it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::comparison::{Comparison, ObjectChange};
use super::loss::Fate;
use super::pair::Pair;
use super::places::Places;
use super::{decrypted, redirected, removal, still_used, unchecked};
use crate::checks::update::rules::REMOVAL;
use crate::common::model::{
    Apart, Fatal, Fault, PassedOver, Plan, Problem, Recipe, ScopeKey, Severity, Standing, Subject, Target,
};
use crate::plan::discover;
use crate::render::Renderer;
use crate::render::kustomize::{FILE_NAMES, kustomization_in};

#[derive(Default)]
pub struct Consequences {
    /// By the name of their target.
    pub problems: BTreeMap<String, Vec<Problem>>,
    /// By a changed file, which no target may read.
    pub of_files: Vec<(PathBuf, Problem)>,
}

impl Consequences {
    pub(super) fn of(
        comparisons: &[Comparison],
        places: &Places<'_>,
        plan: &Plan,
        renderer: &Renderer,
    ) -> Result<Self, Fatal> {
        let mut all =
            Self { of_files: [unlisted(places, plan), decrypted::problems(places)].concat(), ..Self::default() };
        let mut by_scope = BTreeMap::<_, Vec<_>>::new();
        for comparison @ Comparison { pair, .. } in comparisons {
            all.of_pair(comparison, places, renderer);
            by_scope.entry(&pair.scope).or_default().push((pair, comparison));
        }
        for (scope, compared) in by_scope {
            all.of_removed_names(scope, &compared, places, plan, renderer)?;
            all.of_new_names(scope, &compared, plan, renderer)?;
        }
        Ok(all)
    }

    fn add(&mut self, target: &Target, problem: Problem) {
        self.problems.entry(target.name.clone()).or_default().push(problem);
    }

    fn of_pair(&mut self, comparison: &Comparison, places: &Places<'_>, renderer: &Renderer) {
        let (pair, target) = (&comparison.pair, comparison.pair.target());
        for change in &comparison.objects {
            for fault in &change.faults {
                let subject = if fault.rule == &REMOVAL {
                    edit_of(change, change.object.name(), pair, places)
                } else {
                    Subject::Object(change.object.clone())
                };
                self.add(target, fault.clone().about(subject));
            }
        }
        let unseen_loss = comparison.unseen_loss.as_ref().filter(|loss| !loss.is_accepted);
        if let Some((loss, deployer)) = unseen_loss.zip(pair.before.as_ref().and_then(|before| before.deployer())) {
            let (deployer, verb) =
                (deployer.identity(), if loss.fate == Fate::Deleted { "the change" } else { "pruning" });
            let message = format!("{verb} deletes all that {deployer} has installed, which could not be rendered");
            let fault = Fault::new(&REMOVAL, message).severity(Severity::Warning);
            let fault = fault
                .help("make sure that no claim or other data is among it")
                .more_help(&removal::how_to_accept(&deployer));
            let place = places.edit(&loss.edited, loss.through.as_ref().unwrap_or(&deployer).name());
            self.add(target, fault.about(Subject::Removed(deployer, place)));
        }
        if let Some(problem) = unchecked::problem(comparison, places, renderer) {
            self.add(target, problem);
        }
    }

    fn of_new_names(
        &mut self,
        scope: &ScopeKey,
        compared: &[(&Pair, &Comparison)],
        plan: &Plan,
        renderer: &Renderer,
    ) -> Result<(), Fatal> {
        let (mut holders, mut all) = (Vec::new(), Vec::new());
        for (pair, comparison) in compared {
            let settings = renderer.settings().of(pair.target());
            all.extend(comparison.objects.iter().flat_map(|change| redirected::redirections(change, settings)));
            holders.resize(all.len(), pair.target());
        }
        if all.is_empty() {
            return Ok(());
        }
        let targets: Vec<_> = plan.targets().iter().filter(|target| target.scope == *scope).collect();
        for ((is_lost, one), holder) in
            redirected::are_lost(&all, &targets, renderer)?.into_iter().zip(&all).zip(holders)
        {
            if is_lost {
                self.add(holder, one.fault().about(Subject::Object(one.change.object.clone())));
            }
        }
        Ok(())
    }

    fn of_removed_names(
        &mut self,
        scope: &ScopeKey,
        compared: &[(&Pair, &Comparison)],
        places: &Places<'_>,
        plan: &Plan,
        renderer: &Renderer,
    ) -> Result<(), Fatal> {
        let (mut pairs, mut gone) = (Vec::new(), Vec::new());
        for (pair, comparison) in compared {
            gone.extend(comparison.objects.iter().flat_map(|change| still_used::gone(change, renderer)));
            pairs.resize(gone.len(), *pair);
        }
        if gone.is_empty() {
            return Ok(());
        }
        let targets: Vec<_> = plan.targets().iter().filter(|target| target.scope == *scope).collect();
        // It may have moved to a part that is not rendered.
        let is_all_seen = compared.iter().all(|(_, comparison)| comparison.gap.is_none());
        let mut replaced = BTreeMap::<_, BTreeSet<_>>::new();
        for ((users, gone), pair) in still_used::users(&gone, &targets, renderer)?.into_iter().zip(&gone).zip(pairs) {
            if users.is_empty() {
                continue;
            }
            let mut fault = gone.fault(&users);
            let problems = self.problems.entry(pair.target().name.clone()).or_default();
            if gone.holds_objects() {
                // It says more than the warning on the removal does.
                replaced
                    .entry(&pair.target().name)
                    .or_default()
                    .extend(gone.change.faults.iter().map(|own| &own.message));
                if is_all_seen && gone.change.loss.as_ref().is_some_and(|loss| loss.fate == Fate::Deleted) {
                    fault.severity = Severity::Error;
                }
            }
            problems.push(fault.about(edit_of(gone.change, &gone.name.name, pair, places)));
        }
        for (target, messages) in replaced {
            self.problems.entry(target.clone()).or_default().retain(|it| !messages.contains(&it.fault.message));
        }
        Ok(())
    }
}

/// `name` is what the edit has most likely taken out.
fn edit_of(
    change @ ObjectChange { object, loss, .. }: &ObjectChange,
    name: &str,
    pair: &Pair,
    places: &Places<'_>,
) -> Subject {
    let name = loss.as_ref().and_then(|loss| loss.through.as_ref()).map_or(name, |owner| owner.name());
    match loss.as_ref().map(|loss| &loss.edited).or(pair.before.as_ref()) {
        Some(edited) => Subject::Removed(change.identity(), places.edit(edited, name)),
        None => Subject::Object(object.clone()),
    }
}

/// New manifests that no kustomization lists. Where there is a cluster, also new folders that their parent does not list.
fn unlisted(places: &Places<'_>, plan: &Plan) -> Vec<(PathBuf, Problem)> {
    let files = &places.today.files;
    let list_in = |folder| kustomization_in(folder, files);
    let only_counted = plan
        .targets()
        .iter()
        .filter(|it| it.standing == Standing::Apart(Apart::Unlisted) && it.remarks.problems.is_empty());
    let passed_over = plan.skipped().iter().filter(|(_, why)| *why == PassedOver::Unlisted);
    let mut unlisted: BTreeSet<_> = passed_over.map(|(path, _)| files.display(path)).collect();
    unlisted.extend(only_counted.map(|target| target.name.clone()));
    let is_built_alone = |target: &&Arc<Target>| {
        matches!((&target.recipe, &target.scope), (Recipe::Kustomize(_), ScopeKey::Target(_))) && target.owner.is_none()
    };
    let alone: BTreeSet<_> =
        plan.targets().iter().filter(is_built_alone).filter_map(|target| target.recipe.location()).collect();
    let has_cluster = plan.targets().iter().any(|target| matches!(target.scope, ScopeKey::Cluster(_)));
    let mut found = Vec::new();
    for (file, _) in places.files.iter().filter(|(_, is_new)| *is_new) {
        let Some(folder) = file.parent() else { continue };
        let is_orphan = FILE_NAMES.iter().any(|name| file.ends_with(name))
            && has_cluster
            && alone.contains(folder)
            && folder.parent().and_then(list_in).is_some();
        let Some(list) = folder
            .ancestors()
            .skip(is_orphan.into())
            .find_map(list_in)
            .filter(|_| is_orphan || unlisted.contains(&files.display(file)))
        else {
            continue;
        };
        found.push((file.clone(), discover::not_listed(file, if is_orphan { "folder" } else { "file" }, &list, files)));
    }
    found
}
