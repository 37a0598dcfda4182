//! The `deploy/` rules.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[
    &MISSING,
    &NO_NAMESPACE,
    &HEALTH_CHECK,
    &ORDER,
    &POD,
    &LIMIT_RANGE,
    &QUOTA,
    &CONTAINER,
    &PROBE,
    &AUTOSCALER,
    &ROLLING_UPDATE,
];

/// A Deployment with more lines for its one container, and then for its pod and itself.
macro_rules! web {
    ($before:literal, $rest:literal) => {
        concat!(
            $before,
            "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  selector:\n    matchLabels: {app: web}\n",
            "  template:\n    metadata:\n      labels: {app: web}\n    spec:\n      containers:\n",
            "        - name: web\n          image: example.com/web:1.0\n",
            $rest
        )
    };
}

macro_rules! hook {
    ($annotations:literal) => {
        concat!(
            "# file: Chart.yaml\napiVersion: v2\nname: shop\nversion: 1.0.0\n",
            "# file: templates/account.yaml\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: shop\n",
            $annotations,
            "# file: templates/migrate.yaml\napiVersion: batch/v1\nkind: Job\nmetadata:\n  name: migrate\n",
            "  annotations: {helm.sh/hook: pre-install}\nspec:\n  template:\n    spec:\n      serviceAccountName: shop\n",
            "      restartPolicy: Never\n      containers: [{name: migrate, image: example.com/migrate:1.0}]\n"
        )
    };
}

macro_rules! autoscaler {
    ($kind:literal) => {
        concat!(
            "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata:\n  name: web\nspec:\n  maxReplicas: 3\n",
            "  scaleTargetRef: {apiVersion: apps/v1, kind: ", $kind, ", name: web}\n"
        )
    };
}

pub static MISSING: Rule = Rule {
    id: "deploy/missing",
    severity: Severity::Error,
    summary: "The rollout needs an object that nothing deploys.",
    explanation: "The object is a Namespace, a CRD, or something that a pod needs: a ServiceAccount, ConfigMap, \
        Secret, claim or class. If you create it by hand, list it under `provided` in `kubevet.yaml`.\n\nWith \
        `--cluster`, the finding is an error. Without it, the finding is a warning, and only in a namespace that the \
        deployment itself creates. A Secret is then reported only if the deployment has other Secrets in that \
        namespace, and at most two are missing. If an operator or a Job may create the object, the finding is at most \
        a warning. Without `--cluster`, an object is counted as unchecked if another part of the repository deploys \
        it, or if a script or a Markdown file has a `kubectl create` command for it.",
    failing: web!("# flags: --cluster new\n# file: web.yaml\n", "      serviceAccountName: web\n"),
    passing: web!(
        "# flags: --cluster new\n# file: web.yaml\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n---\n",
        "      serviceAccountName: web\n"
    ),
};

pub static ORDER: Rule = Rule {
    id: "deploy/order",
    severity: Severity::Error,
    summary: "An object is needed before it is applied.",
    explanation: "Helm, Argo CD and Flux each apply objects in an order of their own, and wait for some before they go on. \
        Here the one that is waited for needs one that comes later, so a first install never ends. Where a cluster that \
        is already running gets past it, it is a warning unless `--cluster` shows that the object is not there.",
    failing: hook!(""),
    passing: hook!("  annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: \"-1\"}\n"),
};

pub static POD: Rule = Rule {
    id: "deploy/pod",
    severity: Severity::Error,
    summary: "The workload is admitted, but the API server refuses its pods.",
    explanation: "The server checks some things only on a Pod and not on its template, such as a priority against its \
        PriorityClass, or an overhead against its RuntimeClass. The controller then reports `FailedCreate`.",
    failing: web!("", "      nodeName: one\n      schedulingGates: [{name: example.com/wait}]\n"),
    passing: web!("", "      schedulingGates: [{name: example.com/wait}]\n"),
};

pub static LIMIT_RANGE: Rule = Rule {
    id: "deploy/limit-range",
    severity: Severity::Error,
    summary: "A LimitRange of the namespace refuses the pod or the claim.",
    explanation: "Each container first gets the LimitRange's defaults. A default limit that is below the container's own \
        request makes the pod invalid. Then the minimum, the maximum and the ratio are checked.",
    failing: web!(
        "apiVersion: v1\nkind: LimitRange\nmetadata:\n  name: limits\nspec:\n  limits: [{type: Container, max: {memory: 1Gi}}]\n---\n",
        "          resources: {limits: {memory: 2Gi}}\n"
    ),
    passing: web!(
        "apiVersion: v1\nkind: LimitRange\nmetadata:\n  name: limits\nspec:\n  limits: [{type: Container, max: {memory: 1Gi}}]\n---\n",
        "          resources: {limits: {memory: 1Gi}}\n"
    ),
};

pub static QUOTA: Rule = Rule {
    id: "deploy/quota",
    severity: Severity::Error,
    summary: "What is deployed to the namespace does not fit its ResourceQuota.",
    explanation: "kubevet adds up the objects, pods and claims of the namespace, with each autoscaler at its minimum. A \
        quota on CPU or memory also refuses a container that does not state it. It is a warning where only a rollout's \
        extra pod, an autoscaler's maximum or a Job beside the rest would not fit.",
    failing: web!(
        "apiVersion: v1\nkind: ResourceQuota\nmetadata:\n  name: team\nspec:\n  hard: {requests.cpu: 2}\n---\n",
        "          resources: {requests: {cpu: 3}}\n"
    ),
    passing: web!(
        "apiVersion: v1\nkind: ResourceQuota\nmetadata:\n  name: team\nspec:\n  hard: {requests.cpu: 2}\n---\n",
        "          resources: {requests: {cpu: 1}}\n"
    ),
};

pub static CONTAINER: Rule = Rule {
    id: "deploy/container",
    severity: Severity::Error,
    summary: "The kubelet will not start the container.",
    explanation: "It is to run as user 0 under `runAsNonRoot`, or its `subPathExpr` uses a variable that is empty. The pod \
        stays in `CreateContainerConfigError`. A `subPath` that is none of its volume's `items` is a warning: the \
        container gets an empty folder there. A volume at `/` is refused, and so is a Rollout's or a Knative Service's \
        container without an image. A read-only volume over `/etc` or `/var/run`, and a single file mounted into such a \
        volume, are warnings.",
    failing: web!("", "          securityContext: {runAsUser: 0}\n      securityContext: {runAsNonRoot: true}\n"),
    passing: web!("", "          securityContext: {runAsUser: 1000}\n      securityContext: {runAsNonRoot: true}\n"),
};

pub static PROBE: Rule = Rule {
    id: "deploy/probe",
    severity: Severity::Warning,
    summary: "The kubelet's probe cannot reach the program.",
    explanation: "The kubelet probes from the node. So `host: localhost` is the node, and a program that listens only on \
        127.0.0.1 does not answer. The pod never becomes ready, or is restarted again and again.",
    failing: web!("", "          readinessProbe:\n            httpGet: {host: localhost, port: 80}\n"),
    passing: web!("", "          readinessProbe:\n            httpGet: {port: 80}\n"),
};

pub static AUTOSCALER: Rule = Rule {
    id: "deploy/autoscaler",
    severity: Severity::Error,
    summary: "An autoscaler's target is of a kind that it cannot find or scale.",
    explanation: "The API server does not look the target up. The autoscaler then reports `FailedGetScale`, and does nothing.",
    failing: autoscaler!("DaemonSet"),
    passing: autoscaler!("Deployment"),
};

pub static ROLLING_UPDATE: Rule = Rule {
    id: "deploy/rolling-update",
    severity: Severity::Warning,
    summary: "A Deployment starts a new pod while the old one holds its ReadWriteOnce claim.",
    explanation: "If the new pod is scheduled to another node, it cannot attach the volume, and the old pod is never \
        stopped. Use the `Recreate` strategy, or allow a pod to be unavailable. With only one node, or with storage that \
        is bound to a node or shared over the network, it works; a `ReadWriteOncePod` claim never does.",
    failing: web!(
        "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: data\nspec:\n  accessModes: [ReadWriteOnce]\n  \
        resources: {requests: {storage: 1Gi}}\n---\n",
        "      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]\n"
    ),
    passing: web!(
        "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: data\nspec:\n  accessModes: [ReadWriteOnce]\n  \
        resources: {requests: {storage: 1Gi}}\n---\n",
        "      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]\n  strategy: {type: Recreate}\n"
    ),
};

/// A Flux Kustomization with the given fields, and a ServiceAccount without a namespace for it to deploy.
macro_rules! by_flux {
    ($fields:literal) => {
        concat!(
            "# file: clusters/prod/apps.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n",
            "metadata:\n  name: apps\n  namespace: flux-system\nspec:\n  interval: 10m\n  prune: true\n",
            "  sourceRef: {kind: GitRepository, name: flux-system}\n  path: ./apps\n",
            $fields,
            "# file: apps/account.yaml\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: website\n",
        )
    };
}

pub static NO_NAMESPACE: Rule = Rule {
    id: "deploy/namespace",
    severity: Severity::Error,
    summary: "Flux or Argo CD deploys an object that needs a namespace and has none.",
    explanation: "kubectl and helm put such an object in a default namespace. Flux does not, and neither does Argo CD \
        for an Application without `destination.namespace`. Nothing of the deployment is applied.",
    failing: by_flux!(""),
    passing: by_flux!("  targetNamespace: shop\n"),
};

pub static HEALTH_CHECK: Rule = Rule {
    id: "deploy/health-check",
    severity: Severity::Warning,
    summary: "A Flux Kustomization waits for the health of an object that nothing deploys.",
    explanation: "The Kustomization never becomes ready, and what depends on it is never applied. It is a warning where \
        a name looks like a typo, or where all of the namespace is rendered and no operator may make the object. Then it \
        is an error with `--cluster new`, and for a typo in the name of a HelmRelease or a Kustomization.",
    failing: by_flux!(
        "  targetNamespace: shop\n  healthChecks: [{kind: ServiceAccount, name: websit, namespace: shop}]\n"
    ),
    passing: by_flux!(
        "  targetNamespace: shop\n  healthChecks: [{kind: ServiceAccount, name: website, namespace: shop}]\n"
    ),
};
