//! The rule of a denial.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[&ADMISSION];

/// A policy, its binding, and then a ConfigMap with the given metadata.
macro_rules! example {
    ($metadata:literal) => {
        concat!(
            "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: require-team
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [\"\"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}
  validations:
    - expression: has(object.metadata.labels.team)
      message: every ConfigMap needs a team label
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: require-team
spec:
  policyName: require-team
  validationActions: [Deny]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels:
    ",
            $metadata,
            "\n"
        )
    };
}

pub static ADMISSION: Rule = Rule {
    id: "policy/admission",
    severity: Severity::Error,
    summary: "An admission policy of Kubernetes, Kyverno or Gatekeeper denies the object.",
    explanation: "A policy that is enforced in the same deployment, or given with `--policies`, denies the creation of \
        the object. It is a warning where the policy only warns, where the policy comes from an unrelated \
        target, where a mutating policy or webhook may change the field, or where the verdict \
        rests on something that was not rendered, such as a namespace's labels.",
    failing: example!("app: shop"),
    passing: example!("team: payments"),
};
