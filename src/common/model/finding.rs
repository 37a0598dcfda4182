//! A fault with the places in the repository that it comes from.

use super::{Complaint, Fault, Fix, Help, Identity, Place, Rule, Severity};
use crate::text::path::FieldPath;

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub message: String,
    pub help: Option<Help>,
    /// The edits that the help suggests, of which one is to be made. `run::fix::offer` adds them to a report.
    pub fixes: Vec<Fix>,
    pub complaint: Option<Complaint>,
    /// Empty for a finding on a whole object or target.
    pub field: FieldPath,
    /// The line to edit.
    pub place: Place,
    /// Further places, each with a label: the template that prints a value, or another object.
    pub related: Vec<Place>,
    /// What exploring set to show it: `with --set ingress.enabled=true`.
    pub settings: Option<String>,
    /// In a run on several Kubernetes versions, the minor numbers of those that it holds for.
    pub versions: Vec<u8>,
    /// In the check of a change, whether the change brings it.
    pub is_new: Option<bool>,
    /// Where the fault shows, in the order of the targets. Empty for a finding on the settings.
    pub occurrences: Vec<Occurrence>,
}

impl Finding {
    /// It has no occurrences yet.
    pub fn new(Fault { rule, severity, message, help, complaint, field, .. }: Fault, place: Place) -> Self {
        Self {
            rule,
            severity,
            message,
            help,
            fixes: Vec::new(),
            complaint,
            field,
            place,
            related: Vec::new(),
            settings: None,
            versions: Vec::new(),
            is_new: None,
            occurrences: Vec::new(),
        }
    }

    pub fn version_names(&self) -> Vec<String> {
        self.versions.iter().map(|minor| format!("1.{minor}")).collect()
    }

    /// The first object that it shows in.
    pub fn object(&self) -> Option<&Identity> {
        self.occurrences.first()?.object.as_ref()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Occurrence {
    /// A position in the report's targets.
    pub target: usize,
    pub object: Option<Identity>,
}
