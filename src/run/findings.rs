//! Turns what the checks said into findings: located, free of secrets, merged and sorted.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::guard::guarded;
use super::plan::Role;
use super::scope::{self, Members};
use super::settle::settle;
use super::survey::Survey;
use crate::checks::Verdict;
use crate::locate::{Locator, Trace};
use crate::model::{
    Bundle, Fault, Finding, Focus, Identity, Object, Occurrence, Place, Problem, Related, Subject, TargetKind,
    TargetReport,
};
use crate::path::FieldPath;
use crate::render::Renderer;
use crate::secrets::{self, Secrets};
use crate::triage;

pub fn collect(surveys: &[Survey<'_>], renderer: &Renderer<'_>) -> (Vec<TargetReport>, Vec<Finding>) {
    let scopes = scope::group(surveys);
    let mut concluded: Vec<_> = scopes
        .par_iter()
        .flat_map(|scope| {
            scope.surveys.par_iter().map(move |survey| (survey.position, conclude(survey, scope, renderer)))
        })
        .collect();
    concluded.sort_unstable_by_key(|(position, _)| *position);
    let (mut targets, mut all) = (Vec::new(), Vec::new());
    for (survey, (_, (target, mut findings))) in surveys.iter().zip(concluded) {
        if survey.part.role == Role::Selected || !findings.is_empty() {
            findings.iter_mut().for_each(|finding| finding.occurrences[0].target = targets.len());
            all.append(&mut findings);
            targets.push(target);
        }
    }
    (targets, merge(all))
}

fn conclude(survey: &Survey<'_>, scope: &Members<'_>, renderer: &Renderer<'_>) -> (TargetReport, Vec<Finding>) {
    let summary = survey.summary();
    let mut report = TargetReport {
        name: survey.target.name.clone(),
        kind: survey.target.recipe.kind(),
        objects: survey.entries.iter().map(|entry| entry.identity.clone()).collect(),
        gaps: summary.gaps.iter().map(|gap| (None, gap.clone())).collect(),
        notes: summary.notes.clone(),
        render_time: summary.render_time,
        check_time: survey.check_time,
        cached: summary.cached,
    };
    let is_provisional = survey.target.planned.as_ref().is_some_and(|planned| planned.is_provisional);
    let mut faults = Vec::new();
    for (position, mut verdict) in verdicts_by_object(survey) {
        verdict.gaps.sort();
        verdict.gaps.dedup();
        report.gaps.extend(verdict.gaps.drain(..).map(|gap| (Some(position), gap)));
        faults.push((position, settle(verdict, summary.is_fragment, is_provisional)));
    }
    faults.retain(|(_, faults)| !faults.is_empty());
    let is_selected = survey.part.role == Role::Selected;
    let has_problems = survey.text_faults.len() + summary.problems.len() + survey.part.update_problems.len() > 0;
    if faults.is_empty() && !(is_selected && (has_problems || report.kind != TargetKind::Plain)) {
        return (report, Vec::new());
    }

    let bundle = survey.bundle();
    let locator = Locator::new(survey.target, &bundle, renderer);
    let mut placer = Placer { survey, scope, renderer, bundle: &bundle, locator, findings: Vec::new() };
    if is_selected {
        let idle = (!report.objects.is_empty()).then(|| guarded(|| placer.locator.idle_inputs()).ok());
        let idle = idle.flatten().unwrap_or_default();
        bundle
            .problems
            .iter()
            .chain(&survey.part.update_problems)
            .chain(&idle)
            .for_each(|problem| placer.problem(problem));
        placer.text_faults();
    }
    for (position, faults) in faults {
        let object = survey.load(&bundle, position);
        faults.into_iter().for_each(|fault| placer.fault(object.as_ref(), &report.objects[position], fault));
    }
    (report, placer.finish())
}

fn verdicts_by_object(survey: &Survey<'_>) -> BTreeMap<usize, Verdict> {
    let mut by_object = BTreeMap::<usize, Verdict>::new();
    for (position, verdict) in survey.verdicts.lock().expect("no check runs under the lock").drain(..) {
        let all = by_object.entry(position).or_default();
        all.faults.extend(verdict.faults);
        all.gaps.extend(verdict.gaps);
        all.muted.extend(verdict.muted);
    }
    by_object
}

/// Gives the faults of one target their places.
struct Placer<'a> {
    survey: &'a Survey<'a>,
    scope: &'a Members<'a>,
    renderer: &'a Renderer<'a>,
    bundle: &'a Bundle,
    locator: Locator<'a>,
    findings: Vec<Finding>,
}

impl Placer<'_> {
    /// A finding is never lost for want of a place.
    fn trace(&self, locate: impl FnOnce() -> Option<Trace>) -> Trace {
        let whole_target = || Trace { place: Place::file(self.survey.target.name.clone()), via: Vec::new() };
        guarded(locate).ok().flatten().unwrap_or_else(whole_target)
    }

    fn add(&mut self, fault: Fault, object: Option<Identity>, trace: Trace) {
        let Fault { rule, severity, message, help, field, .. } = fault;
        // `collect` numbers the targets, once it knows which are reported.
        let occurrences = vec![Occurrence { target: 0, object }];
        self.findings.push(Finding {
            rule,
            severity,
            message,
            help,
            field,
            place: trace.place,
            related: trace.via,
            occurrences,
        });
    }

    fn problem(&mut self, Problem { fault, subject }: &Problem) {
        let owner = self.survey.target.owner.as_ref().map(|owner| &owner.object);
        match subject {
            Subject::Place(place) => self.add(fault.clone(), None, Trace { place: place.clone(), via: Vec::new() }),
            Subject::Failure(output) => {
                self.add(fault.clone(), None, self.trace(|| Some(self.locator.failure(output))))
            }
            Subject::Object(object) => self.fault(Some(object), &object.identity(), fault.clone()),
            Subject::Owner if owner.is_some_and(|owner| triage::is_silenced(owner, fault.rule)) => {}
            Subject::Owner => {
                let trace = self.trace(|| Some(self.locator.owner_field(&fault.field, &fault.focus)));
                self.add(fault.clone(), owner.map(Object::identity), trace);
            }
        }
    }

    fn text_faults(&mut self) {
        for found in &self.survey.text_faults {
            let source = self.bundle.sources.get(found.source);
            let mut trace = self.trace(|| Some(self.locator.output(source?, found.span)));
            // The document did not parse, so its kind can only be guessed.
            if source.is_none_or(|source| source.text()[found.document.range()].contains("Secret")) {
                places(&mut trace).for_each(|place| secrets::hide_line(place, true));
            }
            self.add(found.fault.clone(), None, trace);
        }
    }

    fn fault(&mut self, object: Option<&Object>, identity: &Identity, fault: Fault) {
        if object.is_some_and(|object| triage::is_silenced(object, fault.rule)) {
            return;
        }
        let mut trace = self.trace(|| Some(trace_field(&self.locator, object?, &fault.field, &fault.focus)));
        let related = fault.related.iter().filter_map(|related| guarded(|| self.related(object?, related)).ok()?);
        trace.via.extend(related);
        self.add(fault, Some(identity.clone()), trace);
    }

    fn related(&self, at_fault: &Object, related: &Related) -> Option<Place> {
        let trace =
            |locator: &Locator<'_>, object: &Object| trace_field(locator, object, &related.field, &Focus::Value);
        let trace = match related.object.map(|object| self.scope.find(object)) {
            None => trace(&self.locator, at_fault),
            Some((survey, position)) if survey.position == self.survey.position => {
                trace(&self.locator, &survey.load(self.bundle, position)?)
            }
            Some((survey, position)) => {
                let bundle = survey.bundle();
                trace(&Locator::new(survey.target, &bundle, self.renderer), &survey.load(&bundle, position)?)
            }
        };
        Some(trace.place.labelled(&related.label))
    }

    fn finish(mut self) -> Vec<Finding> {
        if !self.findings.is_empty() {
            let entries = self.survey.entries.iter().enumerate();
            let positions = entries.filter(|(_, entry)| entry.identity.kind() == "Secret");
            let secrets = Secrets::of(
                positions.filter_map(|(position, _)| self.survey.load(self.bundle, position)),
                self.survey.target.secrets.clone(),
            );
            self.findings.iter_mut().for_each(|finding| secrets.redact(finding));
        }
        self.findings
    }
}

fn places(trace: &mut Trace) -> impl Iterator<Item = &mut Place> {
    std::iter::once(&mut trace.place).chain(&mut trace.via)
}

fn trace_field(locator: &Locator<'_>, object: &Object, field: &FieldPath, focus: &Focus) -> Trace {
    let mut trace = locator.field(object, field, focus);
    if object.is_secret(&FieldPath::default()) {
        places(&mut trace).for_each(|place| secrets::hide_line(place, object.is_secret(field)));
    }
    trace
}

/// One source fault is one finding, however many targets and objects repeat it.
fn merge(mut findings: Vec<Finding>) -> Vec<Finding> {
    fn key(finding: &Finding) -> impl Ord {
        let Finding { place, field, .. } = finding;
        // An approximate place stands for many lines, so the field must tell its findings apart.
        let field =
            if place.approximate { field.steps() } else { &field.steps()[field.steps().len().saturating_sub(1)..] };
        (&place.file, place.line, place.column, finding.rule.id, finding.severity, &finding.message, field)
    }
    findings.par_sort_by(|a, b| {
        key(a).cmp(&key(b)).then_with(|| (a.occurrences[0].target, &a.field).cmp(&(b.occurrences[0].target, &b.field)))
    });
    findings.dedup_by(|later, first| {
        let is_same = key(later) == key(first);
        if is_same {
            first.occurrences.append(&mut later.occurrences);
        }
        is_same
    });
    for finding in &mut findings {
        finding.occurrences.dedup();
    }
    findings
}
