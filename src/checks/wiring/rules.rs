//! The rules for objects that do not fit each other.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[
    &ROUTE,
    &GRANT,
    &SUBSET,
    &NETWORK_POLICY,
    &CERTIFICATE,
    &PORT,
    &FILE,
    &VOLUME,
    &INGRESS,
    &UNSELECTED,
    &RIGHTS,
    &SCALING,
    &DISRUPTION,
];

macro_rules! route {
    ($before:literal, $spec:literal) => {
        concat!(
            $before,
            "---\napiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: web, namespace: shop}\nspec:\n",
            $spec
        )
    };
}

macro_rules! attached {
    ($from:literal) => {
        concat!(
            "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {name: public, namespace: edge}\nspec:\n",
            "  gatewayClassName: edge\n  listeners:\n    - name: web\n      port: 80\n      protocol: HTTP\n",
            "      allowedRoutes: {namespaces: {from: ",
            $from,
            "}}\n",
            route!("", "  parentRefs: [{name: public, namespace: edge}]\n")
        )
    };
}

macro_rules! granted {
    ($namespace:literal) => {
        concat!(
            "apiVersion: gateway.networking.k8s.io/v1beta1\nkind: ReferenceGrant\nmetadata: {name: routes, namespace: search}\n",
            "spec:\n  to: [{group: \"\", kind: Service}]\n  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: ",
            $namespace,
            "}]\n",
            route!(
                "",
                "  parentRefs: [{name: public}]\n  rules:\n    - backendRefs: [{name: index, namespace: search, port: 80}]\n"
            )
        )
    };
}

macro_rules! subset {
    ($name:literal) => {
        concat!(
            "apiVersion: networking.istio.io/v1\nkind: DestinationRule\nmetadata: {name: web}\nspec:\n  host: web\n",
            "  subsets: [{name: stable, labels: {track: stable}}]\n---\n",
            "apiVersion: networking.istio.io/v1\nkind: VirtualService\nmetadata: {name: web}\nspec:\n  hosts: [web]\n",
            "  http:\n    - route:\n        - destination: {host: web, subset: ",
            $name,
            "}\n"
        )
    };
}

/// A Deployment with more lines for its spec, and then other objects.
macro_rules! web {
    ($spec:literal, $($rest:literal),+) => {
        concat!(
            "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n",
            $spec,
            "  selector: {matchLabels: {app: web}}\n  template:\n    metadata: {labels: {app: web}}\n    spec:\n",
            "      containers:\n        - {name: web, image: example.com/web:1.0, resources: {requests: {cpu: 100m}}}\n---\n",
            $($rest),+
        )
    };
}

macro_rules! policy {
    ($port:literal) => {
        web!(
            "",
            "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  selector: {app: web}\n",
            "  ports: [{port: 80, targetPort: 8080}]\n---\n",
            "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: web}\nspec:\n",
            "  podSelector: {matchLabels: {app: web}}\n  ingress:\n    - ports: [{port: ",
            $port,
            "}]\n"
        )
    };
}

macro_rules! webhook {
    ($name:literal) => {
        concat!(
            "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata: {name: hook, namespace: shop}\nspec:\n",
            "  secretName: hook-tls\n  issuerRef: {name: own}\n  dnsNames: [",
            $name,
            "]\n---\napiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\nmetadata:\n  name: hook\n",
            "  annotations: {cert-manager.io/inject-ca-from: shop/hook}\nwebhooks:\n  - name: check.example.com\n",
            "    admissionReviewVersions: [v1]\n    sideEffects: None\n    clientConfig:\n",
            "      service: {name: shop-hook, namespace: shop}\n"
        )
    };
}

macro_rules! scaled {
    ($spec:literal) => {
        web!(
            $spec,
            "apiVersion: autoscaling/v1\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec:\n  maxReplicas: 10\n",
            "  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}\n"
        )
    };
}

macro_rules! budgeted {
    ($budget:literal) => {
        web!(
            "  replicas: 2\n",
            "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: web}\nspec:\n",
            "  selector: {matchLabels: {app: web}}\n",
            $budget
        )
    };
}

macro_rules! served {
    ($port:literal) => {
        concat!(
            "apiVersion: v1\nkind: Pod\nmetadata: {name: web, labels: {app: web}}\nspec:\n  containers:\n",
            "    - {name: web, image: example.com/web:1.0, ports: [{containerPort: 3000}]}\n---\n",
            "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  selector: {app: web}\n",
            "  ports: [{port: 80, targetPort: ",
            $port,
            "}]\n"
        )
    };
}

macro_rules! ingress {
    ($name:literal, $host:literal) => {
        concat!(
            "---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: ",
            $name,
            "}\nspec:\n  rules:\n    - host: ",
            $host,
            "\n      http:\n        paths:\n          - {path: /, pathType: Prefix, backend: {service: {name: ",
            $name,
            ", port: {number: 80}}}}\n"
        )
    };
}

macro_rules! monitored {
    ($release:literal) => {
        concat!(
            "apiVersion: monitoring.coreos.com/v1\nkind: Prometheus\nmetadata: {name: main}\nspec:\n",
            "  serviceMonitorSelector: {matchLabels: {release: metrics}}\n---\n",
            "apiVersion: monitoring.coreos.com/v1\nkind: ServiceMonitor\nmetadata: {name: web, labels: {release: ",
            $release,
            "}}\nspec:\n  selector: {matchLabels: {app: web}}\n  endpoints: [{port: http}]\n"
        )
    };
}

macro_rules! waiting {
    ($verbs:literal) => {
        concat!(
            "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: wait}\n---\n",
            "apiVersion: v1\nkind: Pod\nmetadata: {name: wait}\nspec:\n  serviceAccountName: wait\n  containers:\n",
            "    - {name: wait, image: example.com/tools:1.0, command: [kubectl, wait, --for=condition=complete, job/migrate]}\n",
            "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: wait}\n",
            "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: wait}\nsubjects: [{kind: ServiceAccount, name: wait}]\n",
            "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: wait}\n",
            "rules: [{apiGroups: [batch], resources: [jobs], verbs: [",
            $verbs,
            "]}]\n"
        )
    };
}

macro_rules! mounted {
    ($file:literal) => {
        concat!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata: {web.conf: fast}\n---\n",
            "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  volumes: [{name: settings, configMap: {name: web}}]\n",
            "  containers:\n    - name: web\n      image: example.com/web:1.0\n",
            "      volumeMounts: [{name: settings, mountPath: /etc/web}]\n      args: [--config=/etc/web/",
            $file,
            "]\n"
        )
    };
}

macro_rules! claimed {
    ($size:literal) => {
        concat!(
            "apiVersion: v1\nkind: PersistentVolume\nmetadata: {name: media}\nspec:\n  accessModes: [ReadWriteMany]\n",
            "  capacity: {storage: 10Gi}\n  nfs: {server: files.example.com, path: /media}\n---\n",
            "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: media}\nspec:\n  volumeName: media\n",
            "  storageClassName: \"\"\n  accessModes: [ReadWriteMany]\n  resources: {requests: {storage: ",
            $size,
            "}}\n"
        )
    };
}

pub static FILE: Rule = Rule {
    id: "ref/file",
    severity: Severity::Warning,
    summary: "A container names a file that its mounted ConfigMap or Secret does not give it.",
    explanation: "The path in `command`, `args` or `env` leads into the volume, and no key or item has that name. The \
        rule also reports a mount that has the name of a key but no `subPath`, which makes a folder in place of the \
        file. And it reports a mounted file that is run as the program, without a mode that allows that.",
    failing: mounted!("server.conf"),
    passing: mounted!("web.conf"),
};

pub static VOLUME: Rule = Rule {
    id: "ref/volume",
    severity: Severity::Warning,
    summary: "A claim cannot bind to the PersistentVolume that it names.",
    explanation: "The volume is too small, lacks an access mode, has another storage class or volume mode, or is reserved \
        for another claim. A new claim then stays Pending. A claim that is already bound stays bound.",
    failing: claimed!("20Gi"),
    passing: claimed!("10Gi"),
};

pub static PORT: Rule = Rule {
    id: "ref/port",
    severity: Severity::Warning,
    summary: "A Service or a probe uses a port number that the pod neither declares nor mentions.",
    explanation: "The container declares another port, and the number appears nowhere in the pod or in its ConfigMaps. A \
        Service is reported only if none of its ports leads to the pod. Usual ports for health, such as 8081, are left \
        alone. If the program does listen there, declare the port.",
    failing: served!("8080"),
    passing: served!("3000"),
};

pub static INGRESS: Rule = Rule {
    id: "ref/ingress",
    severity: Severity::Warning,
    summary: "Two Ingresses of one class serve the same host and path.",
    explanation: "ingress-nginx refuses the second. Other controllers send every request to one of them. Canaries, and \
        Ingresses with annotations that order them or choose a listener, are not reported.",
    failing: concat!(ingress!("shop", "shop.example.com"), ingress!("blog", "shop.example.com")),
    passing: concat!(ingress!("shop", "shop.example.com"), ingress!("blog", "blog.example.com")),
};

pub static UNSELECTED: Rule = Rule {
    id: "ref/monitor",
    severity: Severity::Warning,
    summary: "No Prometheus that is deployed with a monitor or a PrometheusRule selects it.",
    explanation: "Nothing is scraped and no alert fires, and no error says so. A Prometheus selects them by their labels \
        and their namespace. There is no finding where another program may read them, such as an unrendered release.",
    failing: monitored!("web"),
    passing: monitored!("metrics"),
};

pub static RIGHTS: Rule = Rule {
    id: "ref/rights",
    severity: Severity::Warning,
    summary: "A pod lacks a right that it visibly needs, or that was written for it.",
    explanation: "The API server answers Forbidden. `kubectl wait` needs `watch`, and leader election needs leases. There \
        is a finding only where the ServiceAccount and all its roles are deployed with the pod. The rule also \
        reports a workload that names no ServiceAccount, beside one of its own name that has roles and that nothing uses.",
    failing: waiting!("get, list"),
    passing: waiting!("get, list, watch"),
};

pub static ROUTE: Rule = Rule {
    id: "ref/route",
    severity: Severity::Error,
    summary: "The Gateway does not accept the route.",
    explanation: "No listener fits the route's `sectionName` and `port`, its kind, its namespace and its hostnames. By \
        default a listener takes routes only from its own namespace. It is a warning if another parent may accept the \
        route, if only the labels of a Namespace prevent it, and for Istio's VirtualService.",
    failing: attached!("Same"),
    passing: attached!("All"),
};

pub static GRANT: Rule = Rule {
    id: "ref/grant",
    severity: Severity::Warning,
    summary: "A route or a listener reaches into another namespace without a ReferenceGrant.",
    explanation: "The grant must be in the namespace of the Service or Secret, and name the kind and the namespace \
        that use it. There is a finding only where that object, its Namespace or some grant is deployed with it. With \
        `--cluster new` it is an error.",
    failing: granted!("blog"),
    passing: granted!("shop"),
};

pub static SUBSET: Rule = Rule {
    id: "ref/subset",
    severity: Severity::Warning,
    summary: "A VirtualService routes to a subset that no DestinationRule defines.",
    explanation: "Istio answers such requests with a 503. There is a finding only where the host's Service or other \
        subsets of it are deployed with the VirtualService.",
    failing: subset!("canary"),
    passing: subset!("stable"),
};

pub static NETWORK_POLICY: Rule = Rule {
    id: "ref/network-policy",
    severity: Severity::Warning,
    summary: "A NetworkPolicy opens the port of a Service in place of that of its pods, blocks DNS, or has a rule that matches nothing.",
    explanation: "A Service translates its `port` to the `targetPort` before any policy sees the traffic. So the rule \
        opens a port where nothing listens, and the traffic is dropped. A pod whose egress is limited also needs a rule \
        for the UDP port 53. That is reported for a pod that calls other Services, unless the deployment has policies of \
        another kind, such as Cilium's. The rule also reports a port name that no selected pod has, and a \
        `namespaceSelector` that names a deployed Namespace under a label which that Namespace lacks.",
    failing: policy!("80"),
    passing: policy!("8080"),
};

pub static CERTIFICATE: Rule = Rule {
    id: "ref/certificate",
    severity: Severity::Warning,
    summary: "A Certificate is not valid for the name that it is served under.",
    explanation: "The API server calls a webhook as `SERVICE.NAMESPACE.svc`, and that name must be among the \
        Certificate's `dnsNames`. So must the hosts of an Ingress, and the hostname of a listener, that use its Secret. \
        The `tls` hosts of an Ingress must also be those of its rules.",
    failing: webhook!("hook.shop.svc"),
    passing: webhook!("shop-hook.shop.svc"),
};

pub static SCALING: Rule = Rule {
    id: "deploy/scaling",
    severity: Severity::Warning,
    summary: "An autoscaler and its workload contradict each other.",
    explanation: "A workload that states `replicas` is set back to that number whenever it is deployed. That is not \
        reported if it is the autoscaler's least, unless Flux or Argo CD deploys it. A utilisation \
        target is a share of a request, so every container that it measures needs one; a LimitRange that is not \
        rendered may give it.",
    failing: scaled!("  replicas: 2\n"),
    passing: scaled!(""),
};

pub static DISRUPTION: Rule = Rule {
    id: "deploy/disruption",
    severity: Severity::Warning,
    summary: "A PodDisruptionBudget can never allow an eviction.",
    explanation: "The budget requires all of the pods, as with `minAvailable: 1` for one replica. Or two budgets \
        select the same pod. Draining a node then hangs, and so does an upgrade of the cluster.",
    failing: budgeted!("  minAvailable: 2\n"),
    passing: budgeted!("  maxUnavailable: 1\n"),
};
