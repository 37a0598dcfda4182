//! The rules on a change.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[&IMMUTABLE, &REMOVAL, &STILL_USED, &UNCHECKED, &STALE_DIGEST, &NOT_RELOADED, &DECRYPTED];

pub static IMMUTABLE: Rule = Rule {
    id: "update/immutable",
    severity: Severity::Error,
    summary: "The change edits a field that the API server does not let an update change.",
    explanation: "Reported with `--changed-since`, and shown by `kubevet diff`. A fresh cluster admits the object, but \
        one that holds its earlier form refuses it: a workload's selector, a StatefulSet's claim templates, a Job's \
        template, a binding's `roleRef`, the data of an immutable ConfigMap, a claim that shrinks, what a CRD's `oldSelf` rules forbid, and \
        the like. Give the object a new \
        name, or have it deleted and created again. Hooks, and objects that Flux or Argo CD are told to force, \
        are not reported.",
    failing: "# flags: --changed-since HEAD\n# committed: access.yaml\n\
        apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n\
        metadata: {name: team}\nroleRef: {kind: ClusterRole, name: view}\n\
        # file: access.yaml\n\
        apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n\
        metadata: {name: team}\nroleRef: {kind: ClusterRole, name: edit}\n",
    passing: "# flags: --changed-since HEAD\n# committed: access.yaml\n\
        apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n\
        metadata: {name: team}\nroleRef: {kind: ClusterRole, name: view}\n\
        # file: access.yaml\n\
        apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n\
        metadata: {name: editors}\nroleRef: {kind: ClusterRole, name: edit}\n",
};

pub static REMOVAL: Rule = Rule {
    id: "update/removal",
    severity: Severity::Error,
    summary: "The change deletes something that holds data.",
    explanation: "Reported with `--changed-since`, and by `kubevet diff`. The change removes a claim, a volume, a \
        Namespace, a CRD, a StatefulSet or a database, and Flux, Argo CD or Helm will delete it. Removing a \
        Kustomization, an Application or a release can delete all of its objects. The finding is a warning if the \
        deletion depends on how you apply the change, or if the data may survive.\n\nTo keep the object, first merge \
        the annotation that stops its deletion: `helm.sh/resource-policy: keep`, `kustomize.toolkit.fluxcd.io/prune: \
        disabled` or `argocd.argoproj.io/sync-options: Prune=false,Delete=false`. To accept the deletion, add the \
        line `Kubevet-Accept: KIND/NAMESPACE/NAME` to a commit message of the change, or pass `--accept \
        KIND/NAMESPACE/NAME`.",
    failing: "# flags: --changed-since HEAD\n# committed: namespace.yaml\n\
        apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n\
        # file: namespace.yaml\n\
        apiVersion: v1\nkind: Namespace\nmetadata: {name: store}\n",
    passing: "# flags: --changed-since HEAD\n# committed: namespace.yaml\n\
        apiVersion: v1\nkind: Namespace\nmetadata: {name: shop, annotations: {helm.sh/resource-policy: keep}}\n\
        # file: namespace.yaml\n\
        apiVersion: v1\nkind: Namespace\nmetadata: {name: store}\n",
};

macro_rules! account {
    ($name:literal) => {
        concat!("apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: ", $name, "}\n")
    };
}

macro_rules! pod_and_account {
    ($account:literal) => {
        concat!(
            "# flags: --changed-since HEAD\n# committed: account.yaml\n",
            account!("web"),
            "# file: account.yaml\n",
            account!($account),
            "# file: pod.yaml\napiVersion: v1\nkind: Pod\nmetadata: {name: web}\n",
            "spec:\n  serviceAccountName: web\n  containers: [{name: web, image: example.com/web:1.0}]\n"
        )
    };
}

pub static STILL_USED: Rule = Rule {
    id: "update/still-used",
    severity: Severity::Warning,
    summary: "The change removes or renames something that another object still names.",
    explanation: "Reported with `--changed-since`. The repository deployed it before the change, so nothing else is \
        likely to provide it. That holds for any kind, and for what a controller made of a removed object, such as the \
        Secret of an ExternalSecret. A Namespace or a CRD that is pruned while objects still need it is an error, \
        since they are deleted with it.",
    failing: pod_and_account!("shop"),
    passing: pod_and_account!("web"),
};

macro_rules! chart {
    ($more:literal) => {
        concat!(
            "# flags: --changed-since HEAD\n# committed: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\n",
            "# file: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.1.0\n",
            $more
        )
    };
}

pub static UNCHECKED: Rule = Rule {
    id: "update/unchecked",
    severity: Severity::Warning,
    summary: "The change edits something that kubevet cannot check.",
    explanation: "Reported with `--changed-since`. The change edits a release whose chart is not downloaded, or a \
        target that was fully rendered before and is not now. So a pass would say nothing about this edit. Run \
        `kubevet fetch`, or pass `--allow-network`. The finding is an error if the download was allowed and failed. \
        It is a warning if the host is not in `--allow-host`.",
    failing: chart!("dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example.com'}]\n"),
    passing: chart!(""),
};

macro_rules! pinned_pod {
    ($heading:literal, $version:literal, $digits:literal) => {
        concat!(
            $heading,
            " pod.yaml\napiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n    - name: web\n",
            "      image: example.com/web:",
            $version,
            "@sha256:",
            $digits,
            $digits,
            $digits,
            $digits,
            "\n"
        )
    };
}

pub static STALE_DIGEST: Rule = Rule {
    id: "update/stale-digest",
    severity: Severity::Warning,
    summary: "The change gives an image another version, and keeps the digest of the old one.",
    explanation: "Reported with `--changed-since`. Where a reference has both a tag and a digest, the digest decides \
        what is pulled. So the old image goes on running, under the name of the new one.",
    failing: concat!(
        pinned_pod!("# flags: --changed-since HEAD\n# committed:", "1.0", "0123456789abcdef"),
        pinned_pod!("# file:", "1.1", "0123456789abcdef")
    ),
    passing: concat!(
        pinned_pod!("# flags: --changed-since HEAD\n# committed:", "1.0", "0123456789abcdef"),
        pinned_pod!("# file:", "1.1", "fedcba9876543210")
    ),
};

macro_rules! settings_and_reader {
    ($annotations:literal) => {
        concat!(
            "# flags: --changed-since HEAD\n# committed: settings.yaml\n",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {MODE: fast}\n",
            "# committed: web.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n",
            $annotations,
            "spec:\n  selector: {matchLabels: {app: web}}\n  template:\n    metadata: {labels: {app: web}}\n",
            "    spec:\n      containers:\n",
            "        - {name: web, image: example.com/web:1.0, envFrom: [{configMapRef: {name: settings}}]}\n",
            "# file: settings.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {MODE: safe}\n"
        )
    };
}

pub static NOT_RELOADED: Rule = Rule {
    id: "update/not-reloaded",
    severity: Severity::Warning,
    summary: "The change edits a ConfigMap that running pods do not read again.",
    explanation: "Reported with `--changed-since`. A container reads its variables, and a file that is mounted with \
        `subPath`, only when it starts. The change does not touch the pod template, so the new data has no effect until \
        a pod restarts for another reason. Use a `configMapGenerator`, put a checksum of the data into the template's \
        annotations, or let Reloader or Wave restart the workload.",
    failing: settings_and_reader!(""),
    passing: settings_and_reader!("  annotations: {reloader.stakater.com/auto: \"true\"}\n"),
};

macro_rules! encrypted_values {
    ($now:literal) => {
        concat!(
            "# flags: --changed-since HEAD\n# committed: namespace.yaml\napiVersion: v1\nkind: Namespace\n",
            "metadata: {name: shop}\n# committed: login.env\nPASSWORD=ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]\n",
            "# file: login.env\nPASSWORD=",
            $now,
            "\n"
        )
    };
}

pub static DECRYPTED: Rule = Rule {
    id: "update/decrypted",
    severity: Severity::Error,
    summary: "The change writes a value in clear text that SOPS had encrypted.",
    explanation: "Reported with `--changed-since`, for a file of any format. The file was most likely decrypted in \
        place and then committed. Encrypt it again. If the commit has been pushed, replace the secrets too.",
    failing: encrypted_values!("swordfish"),
    passing: encrypted_values!("ENC[AES256_GCM,data:BB==,iv:BB==,tag:BB==,type:str]"),
};
