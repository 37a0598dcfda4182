//! The rules on a chart as a whole. They need its templates, so `run` applies them.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[&DEAD_VALUE, &VENDOR_VERSION, &CRDS_FOLDER, &UNMOUNTED, &REGENERATED];

/// A chart with one template, and perhaps more files.
macro_rules! chart {
    ($template:expr, $more:literal) => {
        concat!(
            "# flags: --explore\n# file: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\n",
            "# file: templates/web.yaml\n",
            $template,
            $more
        )
    };
}

macro_rules! settings {
    ($data:literal) => {
        concat!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  ", $data, "\n")
    };
}

pub static DEAD_VALUE: Rule = Rule {
    id: "render/dead-value",
    severity: Severity::Warning,
    summary: "A value in the chart's own `values.yaml` has no effect.",
    explanation: "A user of the chart sets the value, and nothing changes. For example, `values.yaml` has \
        `pullPolicy` and the template reads `pullpolicy`. Or a value for a dependency is not under the name of that \
        dependency.\n\n`--explore` also reports a key that no template uses, a key that is only tested, and a `false` \
        or a percentage that the template loses. It reports a key in another values file of the chart if that key \
        changes nothing. Keys in a map that a template prints whole are not reported.",
    failing: chart!(settings!("level: \"{{ .Values.loglevel }}\""), "# file: values.yaml\nlogLevel: info\n"),
    passing: chart!(settings!("level: \"{{ .Values.logLevel }}\""), "# file: values.yaml\nlogLevel: info\n"),
};

pub static VENDOR_VERSION: Rule = Rule {
    id: "render/vendor-version",
    severity: Severity::Warning,
    summary: "A template misreads the Kubernetes version of EKS or GKE.",
    explanation: "These clusters report a version such as `v1.34.1-eks-abc`, with the minor `34+`. `semverCompare` takes \
        the suffix for a pre-release, which only a range that ends in `-0` admits, and `int` makes 0 of `34+`. So the \
        chart takes a new cluster for an old one. Only `--explore` reports this.",
    failing: chart!(settings!("new: \"{{ semverCompare `>=1.25` .Capabilities.KubeVersion.Version }}\""), ""),
    passing: chart!(settings!("new: \"{{ semverCompare `>=1.25-0` .Capabilities.KubeVersion.Version }}\""), ""),
};

pub static CRDS_FOLDER: Rule = Rule {
    id: "render/crds-folder",
    severity: Severity::Warning,
    summary: "An object in a chart's `crds` folder is no CustomResourceDefinition.",
    explanation: "helm creates what is in `crds` on the first install, and never upgrades or deletes it. `helm lint` of \
        Helm 4 refuses any other kind there. Move the object to `templates`.",
    failing: chart!(
        settings!("a: b"),
        "# file: crds/account.yaml\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n"
    ),
    passing: chart!(
        settings!("a: b"),
        "# file: templates/account.yaml\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n"
    ),
};

macro_rules! pod_with_claim {
    ($mounts:literal) => {
        concat!(
            "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: data\nspec:\n",
            "  accessModes: [ReadWriteOnce]\n  resources: {requests: {storage: 1Gi}}\n---\n",
            "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n",
            "  volumes:\n    - {name: data, persistentVolumeClaim: {claimName: data}}\n",
            "  containers:\n    - name: web\n      image: example.com/web:1.0\n",
            $mounts
        )
    };
}

pub static UNMOUNTED: Rule = Rule {
    id: "ref/unmounted",
    severity: Severity::Warning,
    summary: "A chart makes a claim or a volume that no container mounts.",
    explanation: "The pod starts, but writes into its own file system, and the data is lost when it restarts. The usual \
        cause is a mount inside an `if` or a `with` for another value. `--explore` also reports any other volume that \
        a setting leaves without a mount.",
    failing: chart!(pod_with_claim!(""), ""),
    passing: chart!(pod_with_claim!("      volumeMounts:\n        - {name: data, mountPath: /data}\n"), ""),
};

macro_rules! password {
    ($first:literal, $value:literal) => {
        concat!($first, "apiVersion: v1\nkind: Secret\nmetadata:\n  name: web\ndata:\n  password: ", $value, "\n")
    };
}

pub static REGENERATED: Rule = Rule {
    id: "update/regenerated-secret",
    severity: Severity::Warning,
    summary: "Each upgrade gives a Secret a new random value.",
    explanation: "A database keeps the password of its first start, and running pods keep the one that they have read. \
        After `helm upgrade` the Secret no longer matches them. Read the existing Secret with `lookup`, or ask for the \
        value with `required`. Only `--explore` reports this.",
    failing: chart!(password!("", "{{ randAlphaNum 20 | b64enc }}"), ""),
    passing: chart!(
        password!(
            "{{- $old := lookup \"v1\" \"Secret\" .Release.Namespace \"web\" }}\n",
            "{{ dig \"data\" \"password\" (randAlphaNum 20 | b64enc) $old }}"
        ),
        ""
    ),
};
