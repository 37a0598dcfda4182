//! The stages after planning, in parallel: render and check each target, check across objects, locate, mask.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{chart_checks, charts, findings, images, merge, neighbours, release, stale};
use crate::checks::policy::admission::Policies;
use crate::checks::{self, Readings, Scope, Store, TargetObjects, Verdict, Verdicts, across};
use crate::common::config::Settings;
use crate::common::config::cluster::ClusterFile;
use crate::common::model::{Fatal, ObjectId, Recipe, Report, ScopeKey, Target, TargetReport};
use crate::common::show::{Mask, Secrets};
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::kubernetes::schema::catalog::Catalog;
use crate::render::{self, Renderer};
use crate::run::explore::Checked;
use crate::run::select::{Role, RunTarget, Selection};

/// A target that has been rendered, with each of its objects checked by itself.
struct ReadTarget<'a> {
    /// In the selection.
    position: usize,
    objects: TargetObjects<'a>,
    verdicts: Vec<(usize, Verdict)>,
    time: Duration,
}

/// Is told how a run goes on.
pub trait Progress: Sync {
    fn selected(&self, _targets: usize) {}

    /// A selected target has been rendered and read.
    fn checked(&self, _target: &Target) {}

    /// Nobody waits for the result any more. The run then starts no more renders, and ends as `Fatal`.
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl Progress for () {}

fn go_on(progress: &dyn Progress) -> Result<(), Fatal> {
    if progress.is_cancelled() { Err(Fatal("the check was cancelled".into())) } else { Ok(()) }
}

/// Checks a selection: that of a run, of the earlier commit of a change, or of one trial of a chart.
pub struct Pipeline<'a> {
    renderer: &'a Renderer,
    progress: &'a dyn Progress,
    /// In a trial, the CRDs of the run that makes the trial.
    trial_of: Option<&'a Catalog>,
}

impl<'a> Pipeline<'a> {
    pub fn new(renderer: &'a Renderer, progress: &'a dyn Progress) -> Self {
        Self { renderer, progress, trial_of: None }
    }

    pub fn check(&self, selection: &Selection) -> Result<Report, Fatal> {
        let mut report = self.run_stages(selection)?;
        report.findings = merge::merge(report.findings);
        Ok(report)
    }

    /// A chart with other values than its own, deployed alone.
    fn check_trial(&self, target: Target, catalog: &Catalog) -> Result<Checked, Fatal> {
        let (renderer, target) = (&self.renderer.temporary(), Arc::new(target));
        let trial = Pipeline { renderer, progress: &(), trial_of: Some(catalog) };
        let findings = trial.run_stages(&Selection::of_one(target.clone()))?.findings;
        Ok(Checked::new(findings, renderer.render(&target)?))
    }

    /// Its findings are not merged yet.
    fn run_stages(&self, selection: &Selection) -> Result<Report, Fatal> {
        let renderer = self.renderer;
        let mut stages = vec![("plan", selection.time)];
        let mut clock = Instant::now();
        let mut lap = |stage| stages.push((stage, std::mem::replace(&mut clock, Instant::now()).elapsed()));

        let mut own_catalog = None;
        if self.trial_of.is_none() {
            own_catalog = Some(Catalog::new(renderer.settings(), &renderer.toolbox.downloads)?);
        }
        let policies = Policies::new(renderer.settings())?;
        lap("load CRDs and policies");

        let cluster_files = cluster_files(renderer.settings());
        // These lists are in the order of the store's targets.
        let (mut store, mut run_targets, mut times) = (Store { targets: Vec::new() }, Vec::new(), Vec::new());
        let mut verdicts = Verdicts::new();
        for (number, read) in read_needed(selection, renderer, self.progress)?.into_iter().enumerate() {
            verdicts
                .extend(read.verdicts.into_iter().map(|(object, verdict)| (ObjectId::new(number, object), verdict)));
            store.targets.push(read.objects);
            run_targets.push(&selection.targets[read.position]);
            times.push(read.time);
        }
        for (run_target, file) in &cluster_files {
            store.targets.push(checks::read_recorded(&run_target.target, file, renderer.settings()));
            run_targets.push(run_target);
            times.push(Duration::ZERO);
        }
        if let Some(catalog) = &mut own_catalog {
            for objects in &store.targets {
                objects.definitions().for_each(|definition| catalog.add(definition.clone(), objects.target));
            }
        }
        let catalog = own_catalog.as_ref().or(self.trial_of).expect("a run that is no trial has its own");
        lap("render and check objects");

        let is_selected = |number: usize| run_targets[number].role == Role::Selected;
        verdicts.extend(across::check_custom_resources(&store, catalog, is_selected));
        lap("check custom resources");

        let is_wanted = |scope: &Scope<'_>| run_targets[scope.targets[0]].role != Role::Unselected;
        let of_scopes = across::check_scopes(&store, &selection.plan, policies, catalog, is_wanted);
        let mut verdicts = neighbours::join(verdicts, of_scopes, &store, &run_targets);
        lap("check across objects");
        go_on(self.progress)?;

        if self.trial_of.is_none() {
            verdicts.extend(images::check(&store, &run_targets, &verdicts, selection, renderer));
        }

        let (mut targets, mut findings) = findings::collect(&store, &run_targets, &times, verdicts, renderer);
        chart_checks::amend(&store, &run_targets, (&targets, &mut findings), renderer, self.trial_of.is_some());
        lap("locate");

        let mut reach = Vec::new();
        if self.trial_of.is_none() {
            stale::count(&mut targets, selection, renderer);
            let trial = |target| self.check_trial(target, catalog);
            charts::excuse_guesses(&run_targets, &targets, &mut findings, &trial)?;
            if let Some((change, _)) = &selection.change {
                charts::add(release::check(change, &selection.plan, renderer)?, &targets, &mut findings, renderer);
            }
            if renderer.settings().explores {
                reach = charts::explore(&store, &run_targets, (&mut targets, &mut findings), renderer, &trial)?;
                lap("explore");
            } else {
                reach = charts::reach(&store, &run_targets, renderer);
            }
        }
        let has_text = |target: &TargetReport| !target.gaps.is_empty() || !target.notes.is_empty();
        if !findings.is_empty() || targets.iter().any(has_text) || renderer.settings().explores {
            let mask = mask(selection, &store, renderer);
            targets.par_iter_mut().with_max_len(16).for_each(|target| mask.target(target));
            findings.par_iter_mut().for_each(|finding| mask.finding(finding));
            reach.iter_mut().for_each(|reach| mask.reach(reach));
        }
        lap("mask and merge");
        let others = selection.targets.iter().filter(|it| it.role != Role::Selected);
        let other_targets = others.map(|it| it.target.name_at_root()).collect();
        Ok(Report { targets, findings, reach, other_targets, stages, ..Report::default() })
    }
}

/// Each cluster file as a target that is not selected, so that its objects are in the store and have places.
fn cluster_files(settings: &Settings) -> Vec<(RunTarget, &ClusterFile)> {
    let files: BTreeMap<_, _> =
        settings.with_fleet().filter_map(|it| it.cluster.file()).map(|file| (&file.path, &**file)).collect();
    let mut targets = Vec::new();
    for (path, file) in files {
        let target = Target::new(
            settings.files.display(path),
            String::new(),
            Recipe::Files(vec![path.clone()]),
            &settings.files.only(path),
        );
        let target = Arc::new(Target { scope: ScopeKey::ClusterFile(path.clone()), ..target });
        targets.push((RunTarget::new(&target, Role::Unselected), file));
    }
    targets
}

/// The selected targets and their neighbours, and the others that may have a CRD or a policy for them.
fn read_needed<'a>(
    selection: &'a Selection,
    renderer: &'a Renderer,
    progress: &dyn Progress,
) -> Result<Vec<ReadTarget<'a>>, Fatal> {
    let readings = Readings::default();
    let read_one = |position: usize| {
        go_on(progress)?;
        let RunTarget { target, role, edits, .. } = &selection.targets[position];
        let (settings, mut started) = (renderer.settings().of(target), Instant::now());
        let (mut objects, verdicts) = match renderer.in_sections(target)? {
            Some((render, text)) => {
                readings.read_sections(target, render, text, settings).map_err(|it| render::unreadable(target, &it))?
            }
            None => {
                let render = renderer.render(target)?;
                started = Instant::now();
                readings.read(target, render, settings)
            }
        };
        objects.edits = Some(edits);
        if *role == Role::Selected {
            progress.checked(target);
        }
        Ok(ReadTarget { position, objects, verdicts, time: started.elapsed() })
    };
    let read_all = |positions: Vec<usize>| {
        let targets = positions.into_iter().map(|position| (position, &*selection.targets[position].target)).collect();
        let mut sorted = renderer.longest_first(targets, |(_, target)| target);
        // By then, the other shard may have put its render in the cache.
        sorted.sort_by_key(|&(position, _)| selection.targets[position].role == Role::OtherShard);
        sorted.into_iter().par_bridge().map(|(position, _)| read_one(position)).collect::<Result<Vec<_>, Fatal>>()
    };
    let positions = 0..selection.targets.len();
    let mut read =
        read_all(positions.filter(|&position| selection.targets[position].role != Role::Unselected).collect())?;
    if !read.is_empty() && read.len() < selection.targets.len() {
        // A CRD that is deployed with an object counts before all others.
        let mut defined = FxHashSet::default();
        for ReadTarget { objects, .. } in &read {
            defined.extend(objects.definitions().filter_map(|it| Some((&objects.target.scope, it.defined_kind()?))));
        }
        let mut undefined = BTreeSet::new();
        for ReadTarget { objects, .. } in &read {
            undefined
                .extend(objects.undefined_kinds().filter(|kind| !defined.contains(&(&objects.target.scope, *kind))));
        }
        let groups = read.iter().flat_map(|target| target.objects.identities()).map(|identity| identity.group());
        let groups = groups.filter(|group| !is_builtin_group(group)).collect();
        read.extend(read_all(selection.needed_for(undefined, groups, renderer))?);
    }
    read.sort_unstable_by_key(|target| target.position);
    Ok(read)
}

/// With the secrets of every target, selected or not: a value may be copied anywhere.
fn mask(selection: &Selection, store: &Store<'_>, renderer: &Renderer) -> Mask {
    // Asking the renderer would read a large file a second time, while the store still holds it.
    let read: Vec<_> = store.targets.iter().filter(|it| it.identities().next().is_some()).collect();
    let is_read: FxHashSet<_> = read.iter().map(|it| it.target.id).collect();
    let of_read = read.par_iter().map(|objects| objects.secrets());
    let of_others = renderer.secrets(selection.all().filter(|target| !is_read.contains(&target.id)));
    let secrets = of_read.reduce(Secrets::default, Secrets::join).join(of_others);
    let identities = store.targets.iter().flat_map(TargetObjects::identities);
    let names = identities.flat_map(|identity| [identity.namespace(), identity.name()]);
    secrets.into_mask(names.chain(selection.all().map(|target| &*target.name)))
}
