//! The `ref/` rules.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[&DUPLICATE, &MISSING, &ADDRESS, &PART, &SELECTOR];

macro_rules! settings {
    ($name:literal, $rest:expr) => {
        concat!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ", $name, "\ndata:\n  mode: fast\n---\n", $rest)
    };
}

macro_rules! pod {
    ($container:literal) => {
        concat!(
            "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n  labels: {app: web}\nspec:\n  containers:\n",
            "    - name: web\n      image: example.com/web:1.0\n",
            $container
        )
    };
}

pub static DUPLICATE: Rule = Rule {
    id: "ref/duplicate",
    severity: Severity::Error,
    summary: "Two objects have the same kind, namespace and name.",
    explanation: "The cluster can hold only one of the two. In a chart, the usual cause is two long names that are \
        cut to the same 63 characters. If two Flux or Argo CD objects deploy the same object, each overwrites the \
        other. That is a warning if the copies differ only in their metadata, also within one Application. Two plain \
        files in one folder give a warning too, because they may be alternatives. Hooks are not reported, and \
        neither are equal copies of a Namespace or a Flux source in two targets.",
    failing: settings!("settings", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"),
    passing: settings!("settings", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: limits\n"),
};

pub static MISSING: Rule = Rule {
    id: "ref/missing",
    severity: Severity::Warning,
    summary: "A reference names an object that is not there, and a similar object exists.",
    explanation: "An object that the repository does not deploy may still exist in the cluster. So kubevet reports a \
        reference only with a sign of a mistake. For example, a pod asks for the ConfigMap `setings`, and `settings` \
        exists. Other signs are a name that differs by a word, a prefix, a suffix or a kustomize hash; the same name \
        on a similar kind or in another namespace; and an unused object of that kind. With `--changed-since`, it is \
        also a sign that the reference worked before the change.\n\nOptional references are not reported. Neither are \
        objects that a controller creates, or that a release which is not downloaded may create.",
    failing: settings!("settings", pod!("      envFrom:\n        - configMapRef: {name: setings}\n")),
    passing: settings!("settings", pod!("      envFrom:\n        - configMapRef: {name: settings}\n")),
};

macro_rules! caller {
    ($port:literal) => {
        concat!(
            "apiVersion: v1\nkind: Service\nmetadata:\n  name: stock\nspec:\n  ports: [{port: 80, targetPort: 8080}]\n---\n",
            pod!("      env:\n        - name: STOCK_URL\n          value: http://stock:"),
            $port,
            "/v1\n"
        )
    };
}

pub static ADDRESS: Rule = Rule {
    id: "ref/address",
    severity: Severity::Warning,
    summary: "A string names a Service, a port or an object that is not there.",
    explanation: "kubevet reads URLs, `host:port`, `*.svc` names and `*_HOST` variables in env, args, annotations, \
        ConfigMaps and custom resources, and `namespace/name` in flags and annotations. A port that the Service lacks is \
        reported. An absent Service needs the same evidence as in `ref/missing`. kustomize changes no name and no \
        namespace inside a string.",
    failing: caller!("8080"),
    passing: caller!("80"),
};

pub static PART: Rule = Rule {
    id: "ref/key-or-port",
    severity: Severity::Warning,
    summary: "The object that is referred to lacks the key or the port.",
    explanation: "A pod that needs an absent key of a ConfigMap or Secret does not start. That is an error, unless \
        a controller or a program with the right to may add the key. A `subPath` that is no key gives an empty folder. \
        An Ingress, route, Service or monitor that names an absent port gets no endpoints; that is a warning, since a \
        webhook may add a container with the port.",
    failing: settings!(
        "settings",
        pod!(
            "      env:\n        - name: MODE\n          valueFrom:\n            configMapKeyRef: {name: settings, key: speed}\n"
        )
    ),
    passing: settings!(
        "settings",
        pod!(
            "      env:\n        - name: MODE\n          valueFrom:\n            configMapKeyRef: {name: settings, key: mode}\n"
        )
    ),
};

pub static SELECTOR: Rule = Rule {
    id: "ref/selector",
    severity: Severity::Warning,
    summary: "A Service, NetworkPolicy, PodDisruptionBudget or monitor selects nothing.",
    explanation: "Nothing that is deployed with it has all the labels, while something has all but one, has a value \
        much like it, or has the same name. Without such a near miss there is no finding, since operators make pods too; but for a Service in a \
        namespace whose pods are all known.",
    failing: pod!(
        "---\napiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  ports: [{port: 80}]\n  selector: {app: website}\n"
    ),
    passing: pod!(
        "---\napiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  ports: [{port: 80}]\n  selector: {app: web}\n"
    ),
};
