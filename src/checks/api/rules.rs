//! The rules of the `api/` family.

use crate::common::model::{Rule, Severity};

/// An example: a Pod with one container, and further lines of its spec.
macro_rules! pod {
    ($rest:literal) => {
        concat!(
            "apiVersion: v1\nkind: Pod\nmetadata:\n  name: shop\nspec:\n  containers:\n",
            "    - name: shop\n      image: example.com/shop:1.4\n",
            $rest
        )
    };
}

macro_rules! service {
    ($spec:literal) => {
        concat!("apiVersion: v1\nkind: Service\nmetadata:\n  name: shop\nspec:\n", $spec)
    };
}

macro_rules! deployment_selecting {
    ($app:literal) => {
        concat!(
            "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: shop\nspec:\n",
            "  selector:\n    matchLabels:\n      app: ",
            $app,
            "\n  template:\n    metadata:\n      labels:\n        app: shop\n",
            "    spec:\n      containers:\n        - name: shop\n          image: example.com/shop:1.4\n"
        )
    };
}

pub static RULES: &[&Rule] =
    &[&NAME, &LABEL, &SELECTOR, &REQUIRED, &INVALID, &CONFLICT, &DUPLICATE, &REFERENCE, &NODE_PORT];

pub static NAME: Rule = Rule {
    id: "api/name",
    severity: Severity::Error,
    summary: "A name has a character that is not allowed, or is too long.",
    explanation: "Most names may have up to 253 lower-case letters, digits, `-` and `.`. The names of Services, \
        Namespaces, StatefulSets, containers and volumes may have 63 characters and no dot. The limit is 63 for a \
        Job, 52 for a CronJob and 15 for a container port. Roles and their bindings may have almost any name. A \
        prefix or suffix from a chart or an overlay counts toward the length.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop_config\n",
    passing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop-config\n",
};

pub static LABEL: Rule = Rule {
    id: "api/label",
    severity: Severity::Error,
    summary: "A label, or the key of an annotation, is malformed.",
    explanation: "A key is a name with an optional `domain/` before it. That name, and a label's value, hold at \
        most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end. Lists, URLs and versions \
        with a `+` belong in annotations, which may hold 256 KiB in all.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop\n  labels:\n    chart: shop-1.4.0+3f2a\n",
    passing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop\n  labels:\n    chart: shop-1.4.0_3f2a\n",
};

pub static SELECTOR: Rule = Rule {
    id: "api/selector",
    severity: Severity::Error,
    summary: "A workload's selector does not select its own pods.",
    explanation: "A workload finds its pods by their labels, so the server refuses one whose pod template does \
        not match its selector. The selector of an existing workload cannot change: fix the template's labels.",
    failing: deployment_selecting!("store"),
    passing: deployment_selecting!("shop"),
};

pub static REQUIRED: Rule = Rule {
    id: "api/required",
    severity: Severity::Error,
    summary: "A field that the API server needs is missing or empty.",
    explanation: "The API server requires many fields that its schema marks as optional. In a chart, the usual cause \
        is a value that is empty or not set.",
    failing: pod!("      livenessProbe:\n        periodSeconds: 5\n"),
    passing: pod!("      livenessProbe:\n        periodSeconds: 5\n        tcpSocket:\n          port: 8080\n"),
};

pub static INVALID: Rule = Rule {
    id: "api/invalid",
    severity: Severity::Error,
    summary: "A value has the right type, but the API server does not accept it.",
    explanation: "The value is out of range, is not one of the field's choices, or is not in the form that the \
        field takes, such as an IP address or a cron schedule. The finding says what is accepted.",
    failing: pod!("      imagePullPolicy: always\n"),
    passing: pod!("      imagePullPolicy: Always\n"),
};

pub static CONFLICT: Rule = Rule {
    id: "api/conflict",
    severity: Severity::Error,
    summary: "Two fields of an object contradict each other.",
    explanation: "Each is valid alone, as with a request above its limit or a probe with two handlers. Merging \
        often causes this: a patch or a values file adds a field and leaves the one that it was meant to \
        replace. Setting that one to `null` removes it.",
    failing: pod!(
        "      resources:\n        requests:\n          memory: 1Gi\n        limits:\n          memory: 1G\n"
    ),
    passing: pod!(
        "      resources:\n        requests:\n          memory: 1Gi\n        limits:\n          memory: 1Gi\n"
    ),
};

pub static DUPLICATE: Rule = Rule {
    id: "api/duplicate",
    severity: Severity::Error,
    summary: "A list repeats something that has to be unique.",
    explanation: "Names of containers, volumes and ports, mount paths and port numbers, among others, may each \
        appear once. Change or remove one of the two entries.",
    failing: service!("  ports:\n    - name: web\n      port: 80\n    - name: web\n      port: 443\n"),
    passing: service!("  ports:\n    - name: web\n      port: 80\n    - name: tls\n      port: 443\n"),
};

pub static REFERENCE: Rule = Rule {
    id: "api/reference",
    severity: Severity::Error,
    summary: "A field names a part of the same object that does not exist.",
    explanation: "A mount needs a volume of its name, or in a StatefulSet a claim template; the same goes for \
        resource claims and container names. Often a chart has the two under different conditions.",
    failing: pod!("      volumeMounts:\n        - name: cache\n          mountPath: /cache\n"),
    passing: pod!(
        "      volumeMounts:\n        - name: cache\n          mountPath: /cache\n  volumes:\n    - name: cache\n      emptyDir: {}\n"
    ),
};

pub static NODE_PORT: Rule = Rule {
    id: "api/node-port",
    severity: Severity::Warning,
    summary: "A node port lies outside the range that clusters allow by default.",
    explanation: "The server hands out node ports from 30000 to 32767 unless it was started with another \
        `--service-node-port-range`. A dry run does not notice; the real apply fails. If a YAML file of the repository \
        sets that flag, the ports in its range are counted as unchecked.",
    failing: service!("  type: NodePort\n  ports:\n    - port: 80\n      nodePort: 8080\n"),
    passing: service!("  type: NodePort\n  ports:\n    - port: 80\n      nodePort: 30080\n"),
};
