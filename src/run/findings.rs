//! Turns what the checks said into findings, each at the line to edit.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::time::Duration;

use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use crate::checks::{Store, TargetObjects, Verdict, Verdicts, other_tools, settle, unused};
use crate::common::guard::guarded;
use crate::common::model::{
    Fault, Finding, Focus, Form, Gap, Identity, LineOf, Object, ObjectId, Occurrence, Place, Problem, Recipe, Related,
    Severity, Subject, Suggestion, TargetKind, TargetReport,
};
use crate::render::Renderer;
use crate::render::locate::{Locator, Trace};
use crate::run::select::{Role, RunTarget};
use crate::run::triage;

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
        all.faults.extend(verdict.faults);
        all.gaps.extend(verdict.gaps);
        all.muted.extend(verdict.muted);
    }
    let conclude = |(number, verdicts): (usize, _)| {
        let (objects, run_target) = (&store.targets[number], run_targets[number]);
        let (mut report, faults) = summarize(objects, verdicts, check_times[number]);
        let findings = locate(objects, run_target, faults, &mut report.silenced, store, renderer);
        (run_target.role == Role::Selected || !findings.is_empty()).then_some((number, report, findings))
    };
    // A replay takes as long as its render is large, and the longest should not be the last to start.
    let mut queue: Vec<_> = by_target.into_iter().enumerate().collect();
    queue.sort_by_cached_key(|(number, verdicts)| {
        let has_faults = verdicts.values().any(|verdict| !verdict.faults.is_empty());
        Reverse((has_faults, store.targets[*number].render.sources.iter().map(|it| it.text().len()).sum::<usize>()))
    });
    let mut concluded: Vec<_> = queue.into_iter().par_bridge().filter_map(conclude).collect();
    concluded.sort_unstable_by_key(|(number, ..)| *number);
    let (mut targets, mut all, mut by_target) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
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

fn related_place(locator: &Locator<'_>, object: &Object, related: &Related) -> Place {
    locator.field(object, &related.field, &Focus::Value).place.labelled(&related.label)
}

type Faults = Vec<(ObjectId, Vec<Fault>)>;

struct Located {
    /// It has no occurrences yet.
    finding: Finding,
    object: Option<Identity>,
    /// What it points at in other targets.
    elsewhere: Vec<(ObjectId, Related)>,
}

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
        let remedy = "see that its manifests are in `templates`, and give it the values that switch them on";
        report.gaps.push((None, Gap::new("the chart renders no object", remedy)));
    }
    let mut faults = Vec::new();
    for (id, mut verdict) in verdicts {
        verdict.gaps.sort();
        verdict.gaps.dedup();
        report.gaps.extend(verdict.gaps.drain(..).map(|gap| (Some(id.object as usize), gap)));
        faults.push((id, settle(verdict, &render.completeness)));
    }
    faults.retain(|(_, faults)| !faults.is_empty());
    (report, faults)
}

fn locate(
    objects: &TargetObjects<'_>,
    run_target: &RunTarget,
    faults: Faults,
    silenced: &mut Vec<u64>,
    store: &Store<'_>,
    renderer: &Renderer,
) -> Vec<Located> {
    let RunTarget { target, role, update_problems, .. } = run_target;
    let problems: Vec<_> = objects.render.remarks.problems.iter().chain(update_problems).collect();
    let may_have_unused_inputs = target.recipe.kind() != TargetKind::Plain && objects.identities().next().is_some();
    let has_target_findings =
        *role == Role::Selected && (may_have_unused_inputs || problems.len() + objects.text_faults.len() > 0);
    if matches!(role, Role::Unselected | Role::OtherShard) || (faults.is_empty() && !has_target_findings) {
        return Vec::new();
    }
    Locator::with(target, &objects.render, renderer, |locator| {
        let mut placer = Placer { objects, store, renderer, locator, findings: Vec::new(), silenced };
        if has_target_findings {
            for problem in problems {
                placer.problem(problem);
            }
            if may_have_unused_inputs {
                for (input, place) in guarded(|| locator.unused_inputs()).unwrap_or_default() {
                    placer.problem(&unused::problem(input, place));
                }
            }
            placer.text_faults();
        }
        for (id, faults) in faults {
            let object = objects.load(id);
            for fault in faults {
                placer.fault(object.as_ref(), &store[id].identity, fault);
            }
        }
        placer.findings
    })
}

/// Gives the faults of one target their places.
struct Placer<'a> {
    objects: &'a TargetObjects<'a>,
    store: &'a Store<'a>,
    renderer: &'a Renderer,
    locator: &'a Locator<'a>,
    findings: Vec<Located>,
    silenced: &'a mut Vec<u64>,
}

impl Placer<'_> {
    /// A finding is never lost for want of a place.
    fn trace(&self, locate: impl FnOnce() -> Option<Trace>) -> Trace {
        guarded(locate).ok().flatten().unwrap_or_else(|| Place::target(self.objects.target.name.clone()).into())
    }

    fn add(&mut self, fault: Fault, object: Option<Identity>, Trace { place, via }: Trace) {
        let versions = vec![self.renderer.settings().of(self.objects.target).kubernetes_minor];
        let finding = Finding { related: via, versions, ..Finding::new(fault, place) };
        self.findings.push(Located { finding, object, elsewhere: Vec::new() });
    }

    /// Whether the object's own annotation drops the fault. If so, it is counted.
    fn silences(&mut self, object: Option<&Object>, fault: &Fault) -> bool {
        let Some(object) = object.filter(|object| triage::is_silenced(object, fault.rule)) else { return false };
        self.silenced.push(FxBuildHasher.hash_one((object.identity(), fault.rule.id, &fault.field, &fault.message)));
        true
    }

    fn problem(&mut self, Problem { fault, subject }: &Problem) {
        let owner = self.objects.target.owner.as_ref().map(|owner| &owner.object);
        match subject {
            Subject::Place(place) => self.add(fault.clone(), None, place.clone().into()),
            Subject::Failure(output) => {
                self.add(fault.clone(), None, self.trace(|| Some(self.locator.failure(output))))
            }
            Subject::Object(object) => self.fault(Some(object), &object.identity(), fault.clone()),
            Subject::Removed(object, place) => self.add(fault.clone(), Some(object.clone()), place.clone().into()),
            Subject::Owner if self.silences(owner, fault) => {}
            Subject::Owner => {
                let trace = self.trace(|| Some(self.locator.owner_field(&fault.field, &fault.focus)));
                self.add(fault.clone(), owner.map(Object::identity), trace);
            }
        }
    }

    fn text_faults(&mut self) {
        for found in &self.objects.text_faults {
            let source = self.objects.source(found.source);
            let source = source.as_ref().filter(|source| source.text().get(found.document.range()).is_some());
            let trace = self.trace(|| Some(self.locator.output(source?, found.span)));
            // The document did not parse, so its kind can only be guessed.
            let may_be_secret = source.is_none_or(|source| source.text()[found.document.range()].contains("Secret"));
            self.add(found.fault.clone(), None, if may_be_secret { trace.of(LineOf::SecretData) } else { trace });
        }
    }

    fn fault(&mut self, object: Option<&Object>, identity: &Identity, mut fault: Fault) {
        if self.silences(object, &fault) {
            return;
        }
        let mut trace = self.trace(|| Some(self.locator.field(object?, &fault.field, &fault.focus)));
        if fault.focus == Focus::Unquoted && trace.place.form == Form::ValueAction {
            fault = fault.help(Suggestion::QuoteInTemplate);
        }
        if fault.severity == Severity::Error
            && let Some(doubt) = guarded(|| self.locator.doubt(object?)).ok().flatten()
        {
            fault = fault.severity(Severity::Warning).more_help(&doubt);
        }
        if fault.severity == Severity::Error && other_tools::awaits_value(&fault, &trace.place, self.objects.target) {
            let help =
                "the chart leaves this value to whoever installs it; ask for it with `required`, or give it a default";
            fault = fault.severity(Severity::Warning).help(help);
        }
        let mut elsewhere = Vec::new();
        for related in std::mem::take(&mut fault.related) {
            let place_in =
                |object: Option<&Object>| guarded(|| Some(related_place(self.locator, object?, &related))).ok()?;
            match related.object {
                None => trace.via.extend(place_in(object)),
                Some(id) if self.store.around(id).target.id == self.objects.target.id => {
                    trace.via.extend(place_in(self.objects.load(id).as_ref()));
                }
                Some(id) => elsewhere.push((id, related)),
            }
        }
        self.add(fault, Some(identity.clone()), trace);
        if let Some(added) = self.findings.last_mut() {
            added.elsewhere = elsewhere;
        }
    }
}
