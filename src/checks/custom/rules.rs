//! The rules that only custom resources can break.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[&CONSTRAINT, &CEL_RULE, &CEL_LIMIT, &UNSERVED];

/// A CRD, and then a resource of it with the given version and spec.
macro_rules! example {
    ($version:literal, $spec:literal) => {
        concat!(
            "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                min: {type: integer, minimum: 0}
                max: {type: integer, default: 3}
              x-kubernetes-validations:
                - rule: self.min <= self.max
                  message: min must not exceed max
---
apiVersion: example.com/",
            $version,
            "\nkind: Pool\nmetadata:\n  name: workers\nspec:\n  ",
            $spec,
            "\n"
        )
    };
}

pub static CONSTRAINT: Rule = Rule {
    id: "schema/constraint",
    severity: Severity::Error,
    summary: "A custom resource breaks a constraint of its schema.",
    explanation: "The CustomResourceDefinition requires a field, or bounds it with an enum, a pattern, a format, \
        a range, a length, unique list items or alternatives. The check runs after the schema's defaults are \
        applied, as it does on the server.",
    failing: example!("v1", "min: -1"),
    passing: example!("v1", "min: 1"),
};

pub static CEL_RULE: Rule = Rule {
    id: "schema/cel-rule",
    severity: Severity::Error,
    summary: "A custom resource breaks a CEL rule of its CRD.",
    explanation: "An entry of `x-kubernetes-validations` is false for the object, or cannot be evaluated on it, \
        which the server also refuses. The message is the CRD author's. Rules that compare with `oldSelf` \
        concern updates, and are run only in the check of a change.",
    failing: example!("v1", "min: 5"),
    passing: example!("v1", "min: 1"),
};

pub static CEL_LIMIT: Rule = Rule {
    id: "schema/cel-limit",
    severity: Severity::Warning,
    summary: "The CEL of a CRD or an admission policy needs more work on an object than kubevet allows.",
    explanation: "kubevet stopped at this expression, and counts the object's remaining rules as unchecked. \
        The server has a cost limit of its own, and may accept or refuse the object. The usual cause is a loop \
        within a loop, or a regular expression that is built in a loop.",
    failing: "",
    passing: "",
};

pub static UNSERVED: Rule = Rule {
    id: "schema/unserved",
    severity: Severity::Error,
    summary: "The known CRDs do not serve a custom resource's version or kind.",
    explanation: "The server knows a custom resource only in the versions that its CRD marks as served. It is a \
        warning where the cluster may have other definitions: when the CRD comes from an unrelated target, or \
        when the kind is merely close to a known one.",
    failing: example!("v1beta1", "min: 1"),
    passing: example!("v1", "min: 1"),
};
