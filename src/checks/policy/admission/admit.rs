//! Turns the verdict of any engine into faults and gaps: the field, the doubts and the severity.

use std::rc::Rc;

use super::blame::Blame;
use super::mutators::Mutators;
use super::rules::ADMISSION;
use crate::checks::custom;
use crate::checks::policy::engine::{Denial, Member, Policy, Request};
use crate::common::model::{Fault, Gap, Lack, Recipe, Severity, has_mark};
use crate::kubernetes::pod;
use crate::kubernetes::schema::cel;
use crate::text::path::FieldPath;
use crate::text::syntax::excerpt::shortened;

/// The fields that the server's own admission plugins fill from other objects, such as the default StorageClass.
const FILLED_AT_ADMISSION: [(&str, &str); 5] = [
    ("Ingress", "ingressClassName"),
    ("PersistentVolumeClaim", "storageClassName"),
    ("Pod", "imagePullSecrets"),
    ("Pod", "priority"),
    ("Pod", "priorityClassName"),
];

pub struct Compiled<'a> {
    pub member: &'a Member,
    pub policy: Box<dyn Policy + 'a>,
    pub is_deployed_here: bool,
}

impl Compiled<'_> {
    /// Reports what the policy says of the request. True if it says nothing.
    pub fn admit(&self, request: &Request<'_>, mutators: &Mutators<'_>) -> bool {
        let root = request.written;
        let new_budget = || Rc::new(cel::budget(root.object().root().written().len()));
        let mut verdict = self.policy.judge(request, &new_budget());
        // A pod's ServiceAccount decides whether it gets a token, so a denial must hold both with and without one.
        if !verdict.denials.is_empty()
            && request.object.kind() == "Pod"
            && let Some(pod) = pod::with_token(&request.admitted_object)
        {
            let other = self.policy.judge(&request.with_content(pod), &new_budget());
            let holds = |denial: &Denial| other.denials.iter().any(|it| it.written == denial.written);
            verdict.denials.retain(|denial| holds(denial) || !other.unknown.is_empty());
        }
        if verdict.is_silent() {
            return true;
        }
        verdict.denials.retain(|denial| {
            let reason = self.why_not_evaluated(denial);
            verdict.unknown.extend(reason.map(Into::into));
            reason.is_none()
        });
        for reason in verdict.unknown {
            let reason = format!("the policy {} was not evaluated: {reason}", self.member.object.name());
            let remedy = "add what it needs with --policies, or check with a server-side dry run";
            root.unchecked(Gap::new(reason, remedy).of(Lack::PolicyVerdict));
        }
        let blame = Blame::new(&*self.policy, request, new_budget());
        let mut faults = Vec::from_iter(verdict.over_budget);
        for denial in verdict.denials {
            let field = denial.field.clone().unwrap_or_else(|| blame.field_of(&denial));
            let is_omission = !is_written(request, &field);
            let may_be_filled =
                is_omission && may_be_filled(request, &field, || blame.accepts_any_value(&denial, &field));
            let doubt = self.doubt(&denial, may_be_filled, request, mutators);
            let fault = Fault { is_omission, ..self.fault(denial, request, doubt).at(field) };
            match faults.iter_mut().find(|known| known.message == fault.message && known.field == fault.field) {
                Some(known) if known.severity < fault.severity => *known = fault,
                Some(_) => {}
                None => faults.push(fault),
            }
        }
        for fault in faults {
            root.report(fault);
        }
        false
    }

    /// A denial that rests on an unknown value, or on two guesses, says nothing of the object.
    fn why_not_evaluated(&self, denial: &Denial) -> Option<&'static str> {
        if self.member.marks.iter().any(|mark| has_mark(&denial.demand, mark)) {
            Some("the rule holds a value that is not known")
        } else if !self.is_deployed_here && denial.doubt.is_some() {
            Some("the policy may be for another cluster, and may not select the object")
        } else {
            None
        }
    }

    /// Why the cluster may admit the object after all.
    fn doubt(
        &self,
        denial: &Denial,
        may_be_filled: bool,
        request: &Request<'_>,
        mutators: &Mutators<'_>,
    ) -> Option<String> {
        let root = request.written;
        let doubt = if let Some(doubt) = denial.doubt {
            doubt
        } else if !self.is_deployed_here {
            "if it is deployed to the same cluster"
        } else if root.context().render.doubts.may_add() || custom::is_unfinished(root) {
            "unless what deploys it changes that"
        } else if self.member.may_differ {
            "unless the cluster gets the policy with other values"
        } else if may_be_filled || (denial.is_failure && !request.has_defaults) {
            "unless the server fills the field in"
        } else if self.reads_added_metadata(denial, request) {
            "unless the labels and annotations that are added when it is applied change that"
        } else {
            let namespace = request.resource.namespace();
            return mutators.doubt(root.object(), namespace, request.is_of_workloads_pod(), &denial.demand);
        };
        Some(doubt.into())
    }

    /// Flux, Helm and Argo CD mark each object that they apply, but not its pods.
    fn reads_added_metadata(&self, denial: &Denial, request: &Request<'_>) -> bool {
        let target = request.written.context().target;
        let mut keys = vec!["toolkit.fluxcd.io/name"];
        if matches!(target.recipe, Recipe::Helm(_)) {
            keys.extend(["app.kubernetes.io/managed-by", "meta.helm.sh/release-name"]);
        }
        if target.is_synced_by_argo() {
            keys.extend([
                "app.kubernetes.io/instance",
                "argocd.argoproj.io/instance",
                "argocd.argoproj.io/tracking-id",
            ]);
        }
        let spec = self.member.spec().map_or("", |spec| spec.written());
        let is_set = |key: &str| request.labels().is_some_and(|labels| labels.get(key).is_some());
        !request.is_of_workloads_pod()
            && keys.into_iter().any(|key| (spec.contains(key) || denial.demand.contains(key)) && !is_set(key))
    }

    fn fault(&self, denial: Denial, request: &Request<'_>, doubt: Option<String>) -> Fault {
        let (subject, event) =
            if request.is_of_workloads_pod() { ("its pods", " (FailedCreate)") } else { ("the object", "") };
        let (severity, mut help) = match doubt {
            _ if denial.only_warns => (Severity::Warning, format!("the policy warns of {subject}")),
            Some(doubt) => (Severity::Warning, format!("the policy denies {subject}{event} {doubt}")),
            None => (Severity::Error, format!("the policy denies {subject}{event}")),
        };
        help.extend(denial.requirement.map(|requirement| format!("; it requires: {requirement}")));
        let separator = if denial.rule.is_empty() { "" } else { "/" };
        let words: Vec<_> = denial.message.split_whitespace().collect();
        let reason = if words.is_empty() { "a validation is false".into() } else { shortened(&words.join(" "), 1_000) };
        let message = format!("{}{separator}{}: {reason}", self.member.object.name(), denial.rule);
        let fault = Fault::new(&ADMISSION, message).help(help).severity(severity);
        if self.is_deployed_here && self.member.id.is_some() {
            fault.related("the policy", self.member.id, denial.written)
        } else {
            fault
        }
    }
}

fn is_written(request: &Request<'_>, field: &FieldPath) -> bool {
    request.written.node().is_some_and(|root| root.nearest(field.steps()).1 == field.steps().len())
}

/// Whether the server may give an absent field a value that the policy accepts. A policy that accepts any value is
/// there because the field has no default.
fn may_be_filled(request: &Request<'_>, field: &FieldPath, accepts_any_value: impl FnOnce() -> bool) -> bool {
    let is_below = |keys: &[&str]| field.starts_with(&FieldPath::of(keys));
    FILLED_AT_ADMISSION.iter().any(|&(kind, key)| kind == request.object.kind() && is_below(&["spec", key]))
        || (!request.has_defaults && !is_below(&["metadata"]) && !accepts_any_value())
}
