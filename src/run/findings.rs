//! Turns what the checks said into findings, each at the line to edit.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::doubts::Site;
use super::placer::{Gaps, Located, Placer, related_place};
use crate::checks::{Store, TargetObjects, Verdict, Verdicts, settle, unused};
use crate::common::guard::guarded;
use crate::common::model::{
    Fault, Finding, Gap, ObjectId, Occurrence, Place, Recipe, Related, Severity, TargetKind, TargetReport,
};
use crate::render::Renderer;
use crate::render::locate::Locator;
use crate::run::select::{Role, RunTarget};

/// Reports the selected targets, and their neighbours that have findings.
/// `run_targets` and `check_times` are in the order of the store's targets.
pub fn collect(
    store: &Store<'_>,
    run_targets: &[&RunTarget],
    check_times: &[Duration],
    verdicts: Verdicts,
    renderer: &Renderer,
) -> (Vec<TargetReport>, Vec<Finding>) {
    let mut by_target: Vec<_> = run_targets.iter().map(|_| BTreeMap::<ObjectId, Verdict>::new()).collect();
    for (id, verdict) in verdicts {
        let all = by_target[id.target as usize].entry(id).or_default();
        all.faults.reserve_exact(verdict.faults.len());
        all.faults.extend(verdict.faults);
        all.gaps.extend(verdict.gaps);
        all.muted.extend(verdict.muted);
    }
    let conclude = |(number, verdicts): (usize, _), holder: Option<&Locator<'_>>| {
        let (objects, run_target) = (&store.targets[number], run_targets[number]);
        let (mut report, faults) = summarize(objects, verdicts, check_times[number]);
        let (findings, gaps) = locate(objects, run_target, faults, &mut report.silenced, (store, renderer), holder);
        report.gaps.extend(gaps);
        (run_target.role == Role::Selected || !findings.is_empty()).then_some((number, report, findings))
    };
    let conclude_batch = |batch: Vec<(usize, _)>| {
        Locator::with_holder(store.targets[batch[0].0].target, renderer, |holder| {
            Vec::from_iter(batch.into_iter().filter_map(|it| conclude(it, holder)))
        })
    };
    let mut concluded: Vec<_> =
        batches(by_target, store).into_iter().par_bridge().flat_map_iter(conclude_batch).collect();
    concluded.sort_unstable_by_key(|(number, ..)| *number);
    let mut all = Vec::with_capacity(concluded.iter().map(|(.., findings)| findings.len()).sum());
    let (mut targets, mut by_target) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (_, report, findings) in concluded {
        for Located { mut finding, object, elsewhere } in findings {
            finding.occurrences = vec![Occurrence { target: targets.len(), object }];
            for (id, related) in elsewhere {
                by_target.entry(id.target).or_default().push((all.len(), id, related));
            }
            all.push(finding);
        }
        targets.push(report);
    }
    let places: Vec<_> =
        by_target.par_iter().flat_map_iter(|(_, asked)| places_in_other(asked, store, renderer)).collect();
    for (position, place) in places {
        all[position].related.push(place);
    }
    (targets, all)
}

type Batch = Vec<(usize, BTreeMap<ObjectId, Verdict>)>;

/// Targets whose owners come from one target go together, since one replay of that serves them all.
/// A replay takes as long as its render is large, so the largest start first.
fn batches(by_target: Vec<BTreeMap<ObjectId, Verdict>>, store: &Store<'_>) -> Vec<Batch> {
    let size = by_target.len().div_ceil(4 * rayon::current_num_threads()).min(32);
    let (mut batches, mut open) = (Vec::new(), FxHashMap::<_, Batch>::default());
    for (number, verdicts) in by_target.into_iter().enumerate() {
        let Some(owner) = &store.targets[number].target.owner else {
            batches.push(vec![(number, verdicts)]);
            continue;
        };
        let batch = open.entry(Arc::as_ptr(&owner.target)).or_default();
        batch.push((number, verdicts));
        if batch.len() == size {
            batches.push(std::mem::take(batch));
        }
    }
    batches.extend(open.into_values().filter(|batch| !batch.is_empty()));
    batches.sort_by_cached_key(|batch| {
        let has_faults = batch.iter().flat_map(|(_, verdicts)| verdicts.values()).any(|it| !it.faults.is_empty());
        let sources = batch.iter().flat_map(|(number, _)| &store.targets[*number].render.sources);
        Reverse((has_faults, sources.map(|source| source.text().len()).sum::<usize>()))
    });
    batches
}

/// What findings of other targets point at in one target, which is replayed once for all of them.
fn places_in_other(
    asked: &[(usize, ObjectId, Related)],
    store: &Store<'_>,
    renderer: &Renderer,
) -> Vec<(usize, Place)> {
    let objects = store.around(asked[0].1);
    Locator::with(objects.target, &objects.render, renderer, |locator| {
        let place = |id, related| guarded(|| Some(related_place(locator, &objects.load(id)?, related))).ok()?;
        asked.iter().filter_map(|(position, id, related)| Some((*position, place(*id, related)?))).collect()
    })
}

type Faults = Vec<(ObjectId, Vec<Fault>)>;

fn summarize(
    objects: &TargetObjects<'_>,
    verdicts: BTreeMap<ObjectId, Verdict>,
    check_time: Duration,
) -> (TargetReport, Faults) {
    let TargetObjects { target, render, .. } = objects;
    let mut report = TargetReport {
        name: target.name.clone(),
        name_at_root: target.name_at_root(),
        kind: target.recipe.kind(),
        standing: target.standing,
        objects: objects.identities().cloned().collect(),
        gaps: render.remarks.gaps.iter().map(|gap| (None, gap.clone())).collect(),
        notes: render.remarks.notes.clone(),
        silenced: Vec::new(),
        render_time: render.time,
        check_time,
        cached: render.cached,
    };
    let is_silent = report.objects.is_empty() && objects.is_whole() && !render.sources.is_empty();
    if is_silent && matches!(target.recipe, Recipe::Helm(_)) {
        let remedy = "put the manifests in `templates`, and set the values that enable them";
        report.gaps.push((None, Gap::new("the chart renders no object", remedy)));
    }
    let mut faults = Vec::new();
    for (id, mut verdict) in verdicts {
        verdict.gaps.sort();
        verdict.gaps.dedup();
        report.gaps.extend(verdict.gaps.drain(..).map(|gap| (Some(id.object as usize), gap)));
        faults.push((id, settle(verdict)));
    }
    faults.retain(|(_, faults)| !faults.is_empty());
    (report, faults)
}

fn locate(
    objects: &TargetObjects<'_>,
    run_target: &RunTarget,
    faults: Faults,
    silenced: &mut Vec<u64>,
    (store, renderer): (&Store<'_>, &Renderer),
    holder: Option<&Locator<'_>>,
) -> (Vec<Located>, Gaps) {
    let RunTarget { target, role, update_problems, .. } = run_target;
    let problems: Vec<_> = objects.render.remarks.problems.iter().chain(update_problems).collect();
    let may_have_unused_inputs = target.recipe.kind() != TargetKind::Plain && objects.identities().next().is_some();
    let has_target_findings =
        *role == Role::Selected && (may_have_unused_inputs || problems.len() + objects.text_faults.len() > 0);
    if matches!(role, Role::Unselected | Role::OtherShard) || (faults.is_empty() && !has_target_findings) {
        return Default::default();
    }
    Locator::below(holder, target, &objects.render, renderer, |locator| {
        let mut placer =
            Placer { objects, store, renderer, locator, findings: Vec::new(), gaps: Gaps::new(), silenced };
        if has_target_findings {
            for problem in problems {
                placer.problem(problem);
            }
            if may_have_unused_inputs {
                for (input, place) in guarded(|| locator.unused_inputs()).unwrap_or_default() {
                    let is_shared = matches!(&target.recipe, Recipe::Helm(release)
                        if release.shared_values.iter().any(|file| place.is_at_or_below(file)));
                    if !is_shared && !unused::may_be_for_other_chart(&input, &place, target, store) {
                        match unused::problem(input, place) {
                            Ok(problem) => placer.problem(&problem),
                            Err(gap) => _ = placer.gaps.insert((None, gap)),
                        }
                    }
                }
            }
            placer.text_faults();
        }
        for (id, faults) in faults {
            let object = objects.load(id);
            // A variable that may yet be filled is reported once for the object.
            let mut said = FxHashSet::default();
            for fault in faults {
                let weighed = match &object {
                    Some(object) => placer.weigh(fault, Site::Object(object), Some(id.object as usize)),
                    None => Some(fault),
                };
                if let Some(fault) = weighed
                    && (fault.rule.family() != "placeholder"
                        || fault.severity == Severity::Error
                        || said.insert(fault.message.clone()))
                {
                    placer.fault(object.as_ref(), &store[id].identity, fault);
                }
            }
        }
        (placer.findings, placer.gaps)
    })
}
