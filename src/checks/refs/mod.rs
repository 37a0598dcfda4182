//! Objects that disagree with each other.

mod duplicates;
mod facts;
mod index;
mod links;
mod names;
mod selectors;

pub use facts::{Fact, Facts};
pub use index::known_namespace;
pub use links::{Kind, ingress_services};
use rayon::prelude::*;

use super::{Scope, placeholder};
use crate::model::{Rule, Severity};
use index::Index;

pub static RULES: &[&Rule] = &[&DUPLICATE, &MISSING, &PART, &SELECTOR];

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

static DUPLICATE: Rule = Rule {
    id: "ref/duplicate",
    severity: Severity::Error,
    summary: "Two objects have the same kind, namespace and name.",
    explanation: "Only one of them can exist. In a chart the usual cause is a long name cut to 63 characters. In a \
        Flux or Argo CD cluster two owners overwrite each other, which is a warning if they agree. So are two plain \
        files side by side, which may be alternatives. Hooks are exempt.",
    failing: settings!("settings", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"),
    passing: settings!("settings", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: limits\n"),
};

static MISSING: Rule = Rule {
    id: "ref/missing",
    severity: Severity::Warning,
    summary: "A reference names no object, but nearly does.",
    explanation: "An object that is not rendered may live elsewhere, so its absence alone is no finding. This one has \
        evidence: a name that is a slip away, or that has a prefix, suffix or kustomize hash which the reference \
        lacks, or the same name on another kind. Optional references are left alone, and so are Secrets that an \
        ExternalSecret, SealedSecret or Certificate creates.",
    failing: settings!("settings", pod!("      envFrom:\n        - configMapRef: {name: setings}\n")),
    passing: settings!("settings", pod!("      envFrom:\n        - configMapRef: {name: settings}\n")),
};

static PART: Rule = Rule {
    id: "ref/key-or-port",
    severity: Severity::Warning,
    summary: "The object that is referred to lacks the key or the port.",
    explanation: "A pod that needs an absent key of a ConfigMap or Secret does not start. An Ingress, route, Service \
        or monitor that names an absent port gets no endpoints. It is a warning, since a job may add the key, and \
        a webhook a container with the port.",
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

static SELECTOR: Rule = Rule {
    id: "ref/selector",
    severity: Severity::Warning,
    summary: "A Service, PodDisruptionBudget or monitor selects nothing, but nearly does.",
    explanation: "Nothing that is deployed with it has all the labels, while something has all but one, has a value \
        much like it, or has the same name. Without such a near miss there is no finding, since operators make pods too.",
    failing: pod!(
        "---\napiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  ports: [{port: 80}]\n  selector: {app: website}\n"
    ),
    passing: pod!(
        "---\napiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  ports: [{port: 80}]\n  selector: {app: web}\n"
    ),
};

/// Fewer objects than this are not worth handing to another thread.
const OBJECTS_PER_TASK: usize = 256;

pub fn check(scope: &dyn Scope) {
    let index = Index::new(scope);
    duplicates::check(&index);
    let labels = selectors::Labels::new(&index);
    (0..scope.entries().len()).into_par_iter().with_min_len(OBJECTS_PER_TASK).for_each(|object| {
        let (by_name, by_label) = (names::is_suspect(&index, object), labels.is_suspect(object));
        let has_any = |kind| !index.on(index.shelf_for(object, kind, None)).is_empty();
        let by_variable =
            index.facts(object).has(Fact::MayUseSources) && (has_any(Kind::ConfigMap) || has_any(Kind::Secret));
        if by_name || by_label || by_variable {
            scope.inspect(object, &mut |root| {
                if by_name {
                    names::check(&index, object, root);
                }
                if by_label {
                    labels.check(object, root);
                }
                if by_variable {
                    placeholder::check_with_sources(root, &|source, name| {
                        names::may_define(&index, object, source, name)
                    });
                }
            });
        }
    });
}
