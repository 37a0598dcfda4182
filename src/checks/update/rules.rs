//! The rules on a change.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[&IMMUTABLE, &REMOVAL, &STILL_USED, &UNCHECKED];

pub static IMMUTABLE: Rule = Rule {
    id: "update/immutable",
    severity: Severity::Error,
    summary: "The change edits a field that the API server does not let an update change.",
    explanation: "Reported with `--changed-since`, and shown by `kubevet diff`. A fresh cluster admits the object, but \
        one that holds its earlier form refuses it: a workload's selector, a StatefulSet's claim templates, a Job's \
        template, a binding's `roleRef`, the data of an immutable ConfigMap, a claim that shrinks, what a CRD's `oldSelf` rules forbid, and \
        the like. Give the object a new \
        name, or have it deleted and created again. Hooks, and objects that Flux or Argo CD are told to force, \
        draw no finding.",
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
    severity: Severity::Warning,
    summary: "The change deletes something that holds data.",
    explanation: "Reported with `--changed-since`, and shown by `kubevet diff`. A claim, a volume, a Namespace, a CRD, a \
        StatefulSet or a database is removed, and Flux, Argo CD or Helm prunes it. That includes all that a removed \
        Kustomization, Application or release deployed, and what moves to another owner, since the old one may delete \
        it first. To keep it, first merge the annotation with which they leave an object alone.",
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
    summary: "The change makes something unchecked that was checked before.",
    explanation: "Reported with `--changed-since`. A target was rendered whole before the change and is not now, or the \
        version that it now asks for could not be fetched. So the run says nothing of the very thing that changed. What \
        was unchecked before the change too is only counted.",
    failing: chart!("dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example.com'}]\n"),
    passing: chart!(""),
};
