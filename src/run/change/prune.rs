//! What becomes of an object that a change takes out of the repository, as Flux, Argo CD and Helm decide it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::Gitignore;

use super::loss::{Cause, Fate, Loss};
use super::pair::Pair;
use super::settings::SettingsChange;
use crate::checks::update::pruning::{self, spec_text};
use crate::common::config::{Exclude, Settings};
use crate::common::model::{Applier, Object, Owner, Plan, Recipe, ScopeKey, Standing, Target};
use crate::render::Renderer;

pub struct Pruning<'a> {
    today: BTreeMap<&'a str, &'a Arc<Target>>,
    /// Today's targets, by their owner and by the Application that is generated for them.
    by_deployer: BTreeMap<[&'a str; 3], Vec<&'a Arc<Target>>>,
    /// The scopes before the change, and now.
    scopes: [BTreeSet<&'a ScopeKey>; 2],
    /// The names of the targets whose own files or plan the change edits.
    edited: BTreeSet<&'a str>,
    settings: &'a SettingsChange,
    renderer: &'a Renderer,
}

fn key(deployer: &Object) -> [&str; 3] {
    [deployer.kind(), deployer.namespace(), deployer.name()]
}

impl<'a> Pruning<'a> {
    pub fn new(
        [earlier, plan]: [&'a Plan; 2],
        pairs: &'a [Pair],
        settings: &'a SettingsChange,
        renderer: &'a Renderer,
    ) -> Self {
        let mut by_deployer = BTreeMap::<_, Vec<_>>::new();
        for target in plan.targets() {
            for deployer in target.owner.iter().map(|owner| &owner.object).chain(&target.application) {
                by_deployer.entry(key(deployer)).or_default().push(target);
            }
        }
        Self {
            today: plan.targets().iter().map(|target| (&*target.name, target)).collect(),
            by_deployer,
            scopes: [earlier, plan].map(|plan| plan.targets().iter().map(|target| &target.scope).collect()),
            edited: pairs.iter().filter(|pair| pair.is_edited).map(|pair| &*pair.target().name).collect(),
            settings,
            renderer,
        }
    }

    /// Whether it is a cluster that is there both before and after the change.
    pub fn is_lasting_cluster(&self, scope: &ScopeKey) -> bool {
        matches!(scope, ScopeKey::Cluster(_)) && self.scopes.iter().all(|scopes| scopes.contains(scope))
    }

    /// Today's targets of a deployer that `holder` had. If its cluster is gone, a new one may be the same, renamed.
    fn deployed_by(&self, deployer: &Object, holder: &Target) -> Vec<&'a Arc<Target>> {
        let [earlier, now] = &self.scopes;
        let is_same_cluster = |Owner { target, .. }: &Owner| {
            target.scope == holder.scope || !(now.contains(&holder.scope) || earlier.contains(&target.scope))
        };
        let namesakes = self.by_deployer.get(&key(deployer)).into_iter().flatten().copied();
        namesakes.filter(|target| target.owner.as_ref().is_some_and(is_same_cluster)).collect()
    }

    /// What becomes of the objects that an earlier target had, and that it does not have now.
    pub fn of_target(&self, before: &Arc<Target>) -> Loss {
        let mut loss = match &before.owner {
            Some(owner) => self.of_deployed(before, owner),
            None => Loss::new(self.without_owner(before), Cause::Pruned, before),
        };
        // Another folder stands in for a source now. That says nothing of the source itself.
        if self.settings.edits("sources") {
            loss.fate = loss.fate.min(Fate::IfPruned);
        }
        loss
    }

    fn without_owner(&self, before: &Target) -> Fate {
        // `helm upgrade` deletes what the last revision of the same release had.
        if let Some(release) = release_of_step(before)
            && self.today.get(&*before.name).is_some_and(|now| release_of_step(now) == Some(release))
        {
            return Fate::Deleted;
        }
        // Nothing reads the folder of a cluster that is removed whole.
        let is_gone_cluster = matches!(before.scope, ScopeKey::Cluster(_)) && !self.is_lasting_cluster(&before.scope);
        if is_gone_cluster || self.is_only_out_of_sight(before) { Fate::Unknown } else { Fate::IfPruned }
    }

    /// Whether the settings have dropped a target whose files are as they were.
    fn is_only_out_of_sight(&self, before: &Target) -> bool {
        !self.today.contains_key(&*before.name)
            && !self.edited.contains(&*before.name)
            && ["exclude", "targets"].iter().any(|key| self.settings.edits(key))
    }

    /// Whether a target is still where it was, and today's settings pass over that.
    fn is_excluded(&self, before: &Target) -> bool {
        let Settings { files, excludes, .. } = self.renderer.settings();
        let excludes_path = |path: &Path, Exclude { folder, .. }: &Exclude, matcher: Gitignore| {
            path.starts_with(folder) && matcher.matched_path_or_any_parents(path, files.is_dir(path)).is_ignore()
        };
        let place =
            before.recipe.location().filter(|path| files.exists(path) && !self.today.contains_key(&*before.name));
        place.is_some_and(|path| {
            excludes.iter().any(|it| it.matcher().is_ok_and(|matcher| excludes_path(path, it, matcher)))
        })
    }

    fn of_deployed(&self, before: &Arc<Target>, Owner { target: holder, object: owner }: &Owner) -> Loss {
        let deployer = before.application.as_ref().unwrap_or(owner);
        let unknown = Loss::new(Fate::Unknown, Cause::Pruned, before);
        if self.is_excluded(before) {
            return unknown;
        }
        let same = self.today.get(&*before.name).copied();
        let mut targets = self.deployed_by(deployer, holder);
        if let Some(now) = same.or(targets.first().copied()).and_then(|target| target.deployer()) {
            // A deployer that is not followed is one target that renders nothing.
            if same.is_none() && (now.kind() == "ApplicationSet" || targets.iter().all(|it| is_stopped(it))) {
                return unknown;
            }
            targets.extend(same);
            let edited = if same.is_some() { before } else { holder };
            return Loss { deployer: Some(now.clone()), ..Loss::new(self.by(now, &targets), Cause::Pruned, edited) };
        }

        let is_cascade = match &before.application {
            Some(application) => pruning::has_finalizer(application.root().get("metadata"), Some(owner)),
            None => pruning::deletes_with_it(owner),
        };
        let fate = if is_cascade { Fate::Deleted } else { Fate::Stays };
        let mut loss = Loss { deployer: Some(deployer.clone()), ..Loss::new(fate, Cause::DeployerDeleted, holder) };
        let render = self.today.get(&*holder.name).and_then(|holder| self.renderer.render(holder).ok());
        let of_owner = self.deployed_by(owner, holder);
        let owner_now = of_owner.first().and_then(|target| Some(target.owner.as_ref()?.object.clone()));
        match owner_now.or_else(|| render.as_ref()?.objects().find(|object| key(object) == key(owner))) {
            Some(set) if before.application.is_some() => {
                loss.fate = fate.min(self.of_generated(&set, &of_owner));
                loss.through = Some(deployer.identity());
            }
            Some(_) => return unknown,
            None if render.is_some_and(|render| render.has_errors() || render.sources.is_empty()) => return unknown,
            None => {
                let mut of_owner = self.of_target(holder).of_object(owner, holder);
                // An Application that was applied by hand may be deleted by hand.
                if holder.owner.is_none() && before.is_synced_by_argo() && !self.is_only_out_of_sight(holder) {
                    of_owner.fate = Fate::IfPruned;
                }
                (loss.fate, loss.edited) = (fate.min(of_owner.fate), of_owner.edited);
                loss.through = of_owner.through.or_else(|| Some(owner.identity()));
            }
        }
        loss
    }

    /// What a deployer does with an object that none of its targets has now.
    fn by(&self, deployer: &Object, targets: &[&Arc<Target>]) -> Fate {
        let fate = match pruning::prunes(deployer) {
            Some(true) => Fate::Deleted,
            Some(false) => Fate::Stays,
            None => Fate::IfPruned,
        };
        if deployer.kind() != "Application" {
            return fate;
        }
        let (mut is_empty, mut may_have_moved) = (true, false);
        for target in targets {
            let render = self.renderer.render(target).unwrap_or_default();
            is_empty &= render.remarks.gaps.is_empty() && render.objects().next().is_none();
            let is_unseen = render.sources.is_empty() && (render.has_errors() || !render.remarks.gaps.is_empty());
            may_have_moved |= is_unseen && self.edited.contains(&*target.name);
        }
        if may_have_moved || (is_empty && !pruning::allows_empty(deployer)) { fate.min(Fate::IfPruned) } else { fate }
    }

    /// What becomes of an Application that its set does not generate any more. `targets` are the set's.
    fn of_generated(&self, set: &Object, targets: &[&Arc<Target>]) -> Fate {
        let mut of_generators = targets.iter().filter(|target| target.application.is_none());
        if of_generators.clone().any(|target| !target.remarks.problems.is_empty()) {
            Fate::Unknown
        } else if matches!(spec_text(set, &["syncPolicy", "applicationsSync"]), "create-only" | "create-update") {
            Fate::Stays
        } else if of_generators.next().is_some() || self.settings.edits("argoClusters") {
            Fate::IfPruned
        } else {
            Fate::Deleted
        }
    }
}

/// The name and the namespace of a release that a pipeline or a helmfile installs with helm.
fn release_of_step(target: &Target) -> Option<(&str, &str)> {
    let Recipe::Helm(release) = &target.recipe else { return None };
    let is_installed =
        target.step.is_some() && target.standing == Standing::Deployed && target.applier == Applier::Helm;
    is_installed.then(|| (release.release_name(), release.namespace()))
}

fn is_stopped(target: &Target) -> bool {
    matches!(target.recipe, Recipe::Nothing(_))
}

/// Flux uninstalls a release whose name, namespace or chart's name changes, and installs another.
pub fn reinstalls(pair: &Pair, earlier: &Renderer, renderer: &Renderer) -> bool {
    let describe = |target: &Option<Arc<Target>>, renderer: &Renderer| {
        let target = target.as_ref()?;
        let release = target.deployer().filter(|deployer| deployer.kind() == "HelmRelease")?;
        let chart = match &target.recipe {
            Recipe::Helm(recipe) => renderer.charts.name(&recipe.chart, &target.repository).ok(),
            _ => pruning::chart_name(release).map(String::from),
        };
        Some((pruning::release_address(release), chart, pruning::updates_renamed_chart(release)))
    };
    match (describe(&pair.before, earlier), describe(&pair.after, renderer)) {
        (Some((old_address, old_chart, _)), Some((address, chart, is_updated))) => {
            old_address != address || (!is_updated && old_chart.zip(chart).is_some_and(|(old, new)| old != new))
        }
        _ => false,
    }
}
