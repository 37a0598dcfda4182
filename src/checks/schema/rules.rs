//! The rules of the shape check.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[
    &UNKNOWN_FIELD,
    &WRONG_TYPE,
    &UNREADABLE_VALUE,
    &UNKNOWN_KIND,
    &REMOVED_API,
    &DEPRECATED_API,
    &OPTIONAL_API,
    &APPLY_MODE,
];

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  country: \"NO\"\n";

pub static UNKNOWN_FIELD: Rule = Rule {
    id: "schema/unknown-field",
    severity: Severity::Error,
    summary: "The kind has no such field.",
    explanation: "kubectl asks for strict validation, so the API server refuses a field that it does not know. \
        Other clients drop it, and the setting is lost. The usual causes are a slip in the name, a line \
        indented one level off, and a field from another Kubernetes version or `apiVersion`.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n  data:\n    country: \"NO\"\n",
    passing: SETTINGS,
};

pub static WRONG_TYPE: Rule = Rule {
    id: "schema/type",
    severity: Severity::Error,
    summary: "A value has another type than its field.",
    explanation: "The API server converts nothing: `80` is no string and `\"80\"` no number. Without quotes, \
        kubectl reads `yes`, `no`, `on`, `off`, `y` and `n` as booleans, and `1.10`, `089` and `12345e7` \
        as numbers. Quote such text; in a chart, pipe it through `quote`.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  country: NO\n",
    passing: SETTINGS,
};

pub static UNREADABLE_VALUE: Rule = Rule {
    id: "schema/unreadable-value",
    severity: Severity::Error,
    summary: "A quantity, base64 text, time or integer cannot be decoded.",
    explanation: "The API server refuses the whole object, often without naming the field. A quantity is a \
        number with a suffix such as `m`, `Mi` or `G`, never `MB` or `MiB`. Base64 needs its padding and \
        the standard alphabet. A time follows RFC 3339. Most integers have 32 bits.",
    failing: "apiVersion: v1\nkind: ResourceQuota\nmetadata:\n  name: team\nspec:\n  hard:\n    memory: 8GB\n",
    passing: "apiVersion: v1\nkind: ResourceQuota\nmetadata:\n  name: team\nspec:\n  hard:\n    memory: 8Gi\n",
};

pub static UNKNOWN_KIND: Rule = Rule {
    id: "schema/unknown-kind",
    severity: Severity::Error,
    summary: "A built-in API group has no such kind or version.",
    explanation: "No CustomResourceDefinition can add to a group that Kubernetes owns, so either `apiVersion` \
        or `kind` is wrong, or the API is newer than the chosen `--kubernetes-version`. Both are case-sensitive.",
    failing: "apiVersion: v1\nkind: Configmap\nmetadata:\n  name: settings\ndata:\n  country: \"NO\"\n",
    passing: SETTINGS,
};

pub static REMOVED_API: Rule = Rule {
    id: "schema/removed-api",
    severity: Severity::Error,
    summary: "The chosen Kubernetes version no longer serves this `apiVersion`.",
    explanation: "Beta and alpha APIs are removed a few releases after their successor appears. Move to the \
        version that the finding names, then run again: some fields change with it.",
    failing: "apiVersion: scheduling.k8s.io/v1beta1\nkind: PriorityClass\nmetadata:\n  name: batch\nvalue: 10\n",
    passing: "apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata:\n  name: batch\nvalue: 10\n",
};

pub static DEPRECATED_API: Rule = Rule {
    id: "schema/deprecated-api",
    severity: Severity::Warning,
    summary: "The API still works, but is deprecated.",
    explanation: "The API server answers with a warning. The finding names the release that removes the API, \
        where one is announced, and what to use in its place.",
    failing: "apiVersion: v1\nkind: Endpoints\nmetadata:\n  name: database\n",
    passing: "apiVersion: discovery.k8s.io/v1\nkind: EndpointSlice\nmetadata:\n  name: database\naddressType: IPv4\n",
};

pub static OPTIONAL_API: Rule = Rule {
    id: "schema/optional-api",
    severity: Severity::Warning,
    summary: "The API is alpha or beta, and served only where it was switched on.",
    explanation: "A cluster serves it only if its API server runs with the matching `--runtime-config` and \
        feature gate, which few managed clusters do. Prefer a stable version where there is one.",
    failing: "apiVersion: resource.k8s.io/v1beta2\nkind: DeviceClass\nmetadata:\n  name: gpu\nspec: {}\n",
    passing: "apiVersion: resource.k8s.io/v1\nkind: DeviceClass\nmetadata:\n  name: gpu\nspec: {}\n",
};

pub static APPLY_MODE: Rule = Rule {
    id: "schema/apply-mode",
    severity: Severity::Warning,
    summary: "Only some ways of applying the object refuse it.",
    explanation: "Server-side apply (Flux, Helm 4) refuses list items with the same key, such as two `env` \
        entries of one name, and unknown fields that are null. Client-side apply (`kubectl apply`, Argo CD) \
        drops nulls and refuses objects over 256 KiB. Both need `metadata.name`. With `--apply-mode`, what \
        that mode refuses is an error and the rest is not reported.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  generateName: settings-\ndata:\n  country: \"NO\"\n",
    passing: SETTINGS,
};
