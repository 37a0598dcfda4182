//! What a controller stops at before it has objects to apply.

use crate::common::model::{Rule, Severity};

/// From one entry point.
pub const MAX_DEPLOYMENTS: usize = 5000;

pub static RULES: &[&Rule] = &[&PATH, &SPEC, &FAN_OUT, &DEPENDS_ON, &WIRING];

/// A Flux Kustomization with the given fields, and a folder for it to deploy.
macro_rules! example {
    ($fields:literal) => {
        concat!(
            "# file: clusters/prod/apps.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n",
            "metadata:\n  name: apps\n  namespace: flux-system\nspec:\n  interval: 10m\n  prune: true\n",
            "  sourceRef: {kind: GitRepository, name: flux-system}\n",
            $fields,
            "# file: apps/shop.yaml\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n",
        )
    };
}

const SOUND: &str = example!("  path: ./apps\n");

pub static PATH: Rule = Rule {
    id: "render/source",
    severity: Severity::Error,
    summary: "A Flux or Argo CD object names a folder, a file or a chart that its source does not have.",
    explanation: "The controller deploys nothing of an object whose path, component, values file or chart version \
        is not there. A `path` starts at the root of the source, not at the file that names it, and cannot lead \
        out of the source. Flux does not see what `.sourceignore` leaves out.",
    failing: example!("  path: ./app\n"),
    passing: SOUND,
};

pub static SPEC: Rule = Rule {
    id: "render/controller",
    severity: Severity::Error,
    summary: "Flux or Argo CD cannot make a build from the object.",
    explanation: "The object's schema admits it, but its controller stops at it: a variable with an invalid name, \
        a `valuesKey` that the ConfigMap lacks, a source with settings for two tools, a template that reads a \
        missing key, or an ApplicationSet that gives two Applications one name. The message says which.",
    failing: example!("  path: ./apps\n  postBuild:\n    substitute: {cluster-name: prod}\n"),
    passing: example!("  path: ./apps\n  postBuild:\n    substitute: {cluster_name: prod}\n"),
};

pub static FAN_OUT: Rule = Rule {
    id: "render/fan-out",
    severity: Severity::Error,
    summary: "Deployments lead to more deployments than kubevet follows.",
    explanation: "kubevet follows 5,000 deployments from one entry point, 16 levels deep, and through one folder \
        at most 4 times on the way down. The usual cause is a folder that deploys itself under a new name each \
        time, which the controller would repeat without end.",
    failing: "# file: apps/again.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
        metadata:\n  name: again\n  namespace: flux-system\nspec:\n  interval: 10m\n  prune: true\n  \
        sourceRef: {kind: GitRepository, name: flux-system}\n  path: ./apps\n  \
        postBuild:\n    substitute: {NAME: \"again\"}\n---\n\
        apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
        metadata:\n  name: ${NAME}-x\n  namespace: flux-system\nspec:\n  interval: 10m\n  prune: true\n  \
        sourceRef: {kind: GitRepository, name: flux-system}\n  path: ./apps\n  \
        postBuild:\n    substitute: {NAME: \"${NAME}-x\"}\n",
    passing: SOUND,
};

pub static DEPENDS_ON: Rule = Rule {
    id: "ref/depends-on",
    severity: Severity::Error,
    summary: "A Flux Kustomization or HelmRelease waits for one that is missing, or in a circle.",
    explanation: "Flux applies nothing of an object until all of its `dependsOn` are ready. An entry names an \
        object of the same kind, in the same namespace unless it gives another. A missing one is only a warning \
        where a part of the cluster could not be rendered, since it may be there.",
    failing: example!("  path: ./apps\n  dependsOn:\n    - name: infrastructure\n"),
    passing: SOUND,
};

/// A HelmRepository, and a release from the one of the given name.
macro_rules! release_from {
    ($source:literal) => {
        concat!(
            "# file: clusters/prod/web.yaml\napiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\n",
            "metadata:\n  name: charts\n  namespace: shop\nspec:\n  url: https://charts.example.com\n---\n",
            "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata:\n  name: web\n  namespace: shop\n",
            "spec:\n  interval: 10m\n  chart:\n    spec:\n      chart: web\n      sourceRef: {kind: HelmRepository, name: ",
            $source,
            "}\n",
        )
    };
}

pub static WIRING: Rule = Rule {
    id: "ref/controller",
    severity: Severity::Error,
    summary: "A Flux or Argo CD object names a source, a ConfigMap, a Secret or an AppProject that is not deployed.",
    explanation: "The controller deploys nothing of the object. An absent source is an error where all of the cluster \
        is followed, and Flux manages the cluster's own folder or the name looks like a typo. A ConfigMap, a Secret \
        or an AppProject is often made by hand, so it is a warning where there is evidence, and an error only with \
        `--cluster`. List what is made by hand under `provided` in kubevet.yaml.",
    failing: release_from!("chart"),
    passing: release_from!("charts"),
};
