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
    explanation: "kubectl asks for strict validation, so the API server refuses an unknown field. Other clients drop \
        the field, and your setting is lost. Look for a typo, a wrong indentation, or a field of another Kubernetes \
        version or `apiVersion`.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n  data:\n    country: \"NO\"\n",
    passing: SETTINGS,
};

pub static WRONG_TYPE: Rule = Rule {
    id: "schema/type",
    severity: Severity::Error,
    summary: "A value has the wrong type.",
    explanation: "The API server does not convert types: `80` is not a string, and `\"80\"` is not a number. Without \
        quotes, kubectl reads `yes`, `no`, `on`, `off`, `y` and `n` as booleans. It reads `1.10`, `089` and `12345e7` \
        as numbers. Put such text in quotes. In a chart, add `| quote`.",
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
    explanation: "Kubernetes removes a beta or alpha API a few releases after its replacement appears. Change \
        `apiVersion` as the finding says, and run kubevet again, because some fields differ in the new version. If \
        your cluster is older, set `--kubernetes-version`.",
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
    summary: "The object works with only one way of applying it.",
    explanation: "Server-side apply (Flux, Helm 4) refuses two list items with the same key, such as two `env` \
        entries with one name. It also refuses an unknown field that is null. Client-side apply (`kubectl apply`, \
        Argo CD) drops null values, and refuses an object over 256 KiB. Both need `metadata.name`. Pass `--apply-mode \
        client` or `--apply-mode server` to say how you apply. A problem of that mode is then an error, and a problem \
        of the other mode is not reported.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  generateName: settings-\ndata:\n  country: \"NO\"\n",
    passing: SETTINGS,
};
