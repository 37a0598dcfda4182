//! Weighs the faults of one target, and gives those that stay their places.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::PathBuf;

use rustc_hash::FxBuildHasher;

use super::doubts::{self, Case, Ruling, Site};
use crate::checks::{Store, TargetObjects, refs};
use crate::common::guard::guarded;
use crate::common::model::{
    Complaint, Fault, Finding, Focus, Form, Gap, Identity, LineOf, Object, ObjectId, Place, Problem, Recipe, Related,
    Severity, Subject, Suggestion,
};
use crate::render::Renderer;
use crate::render::helm::CHART_FILE;
use crate::render::locate::in_repository;
use crate::render::locate::{Locator, Trace};
use crate::render::replay::Dependence;
use crate::render::tool::rules::FAILED;
use crate::run::triage;
use crate::text::path::FieldPath;
use crate::text::source::Span;
use crate::text::syntax::blanks;
use crate::text::yaml;

/// What was excused, each with the position of the object that it is in, if there is one.
pub type Gaps = BTreeSet<(Option<usize>, Gap)>;

pub struct Located {
    /// It has no occurrences yet.
    pub finding: Finding,
    pub object: Option<Identity>,
    /// What it points at in other targets.
    pub elsewhere: Vec<(ObjectId, Related)>,
}

pub fn related_place(locator: &Locator<'_>, object: &Object, related: &Related) -> Place {
    locator.field(object, &related.field, &Focus::Value).place.labelled(&related.label)
}

pub struct Placer<'a> {
    pub objects: &'a TargetObjects<'a>,
    pub store: &'a Store<'a>,
    pub renderer: &'a Renderer,
    pub locator: &'a Locator<'a>,
    pub findings: Vec<Located>,
    pub gaps: Gaps,
    pub silenced: &'a mut Vec<u64>,
}

impl Placer<'_> {
    /// `None` if the fault is counted as unchecked instead.
    pub fn weigh(&mut self, fault: Fault, site: Site<'_>, position: Option<usize>) -> Option<Fault> {
        let (TargetObjects { target, render, .. }, locator) = (self.objects, self.locator);
        let object = if let Site::Object(object) = site { Some(object) } else { None };
        let dependence = || {
            let find = |object| {
                self.blank_key(object, &fault).unwrap_or_else(|| locator.dependence(object, &fault.field, &fault.focus))
            };
            let found = object.map(|object| guarded(|| find(object)));
            found.and_then(Result::ok).unwrap_or(Dependence::Default)
        };
        let case = Case {
            fault: &fault,
            site,
            standing: target.standing,
            may_have_ignored_files: target.step.as_ref().is_some_and(|step| !step.is_in_pipeline),
            has_test_values: !target.standing.is_certain()
                && matches!(&target.recipe, Recipe::Helm(release) if release.has_test_values()),
            kind: target.recipe.kind(),
            doubts: &render.doubts,
            dependence: &dependence,
            stand_in: &|| guarded(|| locator.doubt(object?, &fault.field, &fault.focus)).ok().flatten(),
        };
        match doubts::weigh(&case) {
            Ruling::Stands => Some(fault),
            Ruling::Lowered(reason) => Some(fault.severity(Severity::Warning).more_help(&reason)),
            Ruling::Counted(gap) => {
                self.gaps.insert((position, gap));
                None
            }
        }
    }

    /// For a reference to a key that the chart puts in its Secret or ConfigMap only once a blank default is filled in.
    fn blank_key(&self, object: &Object, fault: &Fault) -> Option<Dependence> {
        let id = fault.related.iter().find_map(|related| related.object)?;
        if fault.rule != &refs::PART || self.store.around(id).target.id != self.objects.target.id {
            return None;
        }
        let provider = self.objects.load(id).filter(|it| matches!(it.kind(), "Secret" | "ConfigMap"))?;
        let key = object.root().nearest(fault.field.steps()).0.spelling();
        let found = self.locator.dependence(&provider, &FieldPath::of(&["data", key]), &Focus::Text(key.into()));
        (found == Dependence::BlankDefault).then_some(found)
    }

    /// Whether the chart's own name is a blank, as in a starter for `helm create`. A tool makes charts from it.
    fn is_starter(&self) -> bool {
        let target = self.objects.target;
        let Recipe::Helm(release) = &target.recipe else { return false };
        target.repository.parse(&release.chart.join(CHART_FILE)).is_some_and(|metadata| {
            let name = metadata.root().str_at("name");
            blanks::blank(name) == Some(name)
        })
    }

    /// Whether a file of the target does not parse, because it is a template of another tool.
    fn has_templates(&self) -> bool {
        let target = self.objects.target;
        let is_template = |input: &PathBuf| {
            target.repository.read(input).is_ok_and(|source| {
                (blanks::has_control_line(source.text()) || source.text().lines().any(blanks::is_whole_line))
                    && yaml::documents(&source).any(|document| document.is_err())
            })
        };
        match &target.recipe {
            Recipe::Kustomize(build) => {
                self.renderer.kustomizations.inputs(target, build).files.iter().any(is_template)
            }
            Recipe::Helm(release) => {
                release.values_files().chain([&release.chart.join("values.yaml")]).any(is_template)
            }
            _ => false,
        }
    }

    /// A finding is never lost for want of a place.
    fn trace(&self, locate: impl FnOnce() -> Option<Trace>) -> Trace {
        guarded(locate).ok().flatten().unwrap_or_else(|| Place::target(self.objects.target.name.clone()).into())
    }

    fn add(&mut self, fault: Fault, object: Option<Identity>, Trace { place, via }: Trace) {
        let versions = vec![self.renderer.settings().of(self.objects.target).kubernetes_minor];
        let written = |place| in_repository(place, self.objects.target, &self.renderer.settings().files);
        let mut related: Vec<_> = via.into_iter().map(written).collect();
        related.shrink_to_fit();
        let finding = Finding { related, versions, ..Finding::new(fault, written(place)) };
        self.findings.push(Located { finding, object, elsewhere: Vec::new() });
    }

    /// Whether the object's own annotation drops the fault. If so, it is counted.
    fn silences(&mut self, object: Option<&Object>, fault: &Fault) -> bool {
        let Some(object) = object.filter(|object| triage::is_silenced(object, fault.rule)) else { return false };
        self.silenced.push(FxBuildHasher.hash_one((object.identity(), fault.rule.id, &fault.field, &fault.message)));
        true
    }

    pub fn problem(&mut self, Problem { fault, subject }: &Problem) {
        let owner = self.objects.target.owner.as_ref().map(|owner| &owner.object);
        let has_templates = fault.rule == &FAILED
            && (self.has_templates() || (fault.complaint == Some(Complaint::Crash) && self.is_starter()));
        let site = match subject {
            Subject::Object(object) => Site::Object(object),
            Subject::Owner => Site::Owner,
            Subject::Place(_) | Subject::Failure(_) | Subject::Removed(..) => Site::Target { has_templates },
        };
        let Some(fault) = self.weigh(fault.clone(), site, None) else { return };
        match subject {
            Subject::Place(place) => self.add(fault, None, place.clone().into()),
            Subject::Failure(output) => self.add(fault, None, self.trace(|| Some(self.locator.failure(output)))),
            Subject::Object(object) => self.fault(Some(object), &object.identity(), fault),
            Subject::Removed(object, place) => self.add(fault, Some(object.clone()), place.clone().into()),
            Subject::Owner if self.silences(owner, &fault) => {}
            Subject::Owner => {
                let trace = self.trace(|| Some(self.locator.owner_field(&fault.field, &fault.focus)));
                self.add(fault, owner.map(Object::identity), trace);
            }
        }
    }

    pub fn text_faults(&mut self) {
        for found in &self.objects.text_faults {
            let source = self.objects.source(found.source);
            let source = source.as_ref().filter(|source| source.text().get(found.document.range()).is_some());
            let site = source.map_or(Site::Target { has_templates: false }, |source| {
                // A parser may notice only on the next line.
                let line = source.line_of(found.span.start);
                let lines =
                    Span { start: source.line_span(line.saturating_sub(1).max(1)).start, ..source.line_span(line) };
                Site::Text { document: &source.text()[found.document.range()], lines: &source.text()[lines.range()] }
            });
            let Some(fault) = self.weigh(found.fault.clone(), site, None) else { continue };
            let trace = self.trace(|| Some(self.locator.output(source?, found.span)));
            // The document did not parse, so its kind can only be guessed.
            let may_be_secret = source.is_none_or(|source| source.text()[found.document.range()].contains("Secret"));
            self.add(fault, None, if may_be_secret { trace.of(LineOf::SecretData) } else { trace });
        }
    }

    pub fn fault(&mut self, object: Option<&Object>, identity: &Identity, mut fault: Fault) {
        if self.silences(object, &fault) {
            return;
        }
        let mut trace = self.trace(|| Some(self.locator.field(object?, &fault.field, &fault.focus)));
        if fault.focus == Focus::Unquoted && trace.place.form == Form::ValueAction {
            fault = fault.help(Suggestion::QuoteInTemplate);
        }
        // A value that no file holds is one that the step sets, unless it is a sample or the user's own.
        if trace.place.prints_given
            && self.objects.render.samples.is_empty()
            && self.renderer.settings().chart.values.is_empty()
            && let Some(step) = &self.objects.target.step
        {
            let template =
                std::mem::replace(&mut trace.place, Place { bytes: None, prints_given: true, ..step.place.clone() });
            trace.via.insert(0, template.labelled("printed here"));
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
