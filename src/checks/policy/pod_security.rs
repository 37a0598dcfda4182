//! Pods against the Pod Security level of their Namespace.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::admission::Mutators;
use super::levels::Level;
pub use super::levels::minor_of;
use crate::checks::cluster::Cluster;
use crate::checks::facts::{ENFORCE, Fact, hash};
use crate::checks::links::Kind;
use crate::checks::{Cursor, Verdicts};
use crate::common::model::{Fault, Object, ObjectId, Rule, Severity};
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::kubernetes::workload::pod_of;
use crate::text::path::FieldPath;

pub static RULES: &[&Rule] = &[&RULE];

macro_rules! example {
    ($level:literal) => {
        concat!(
            "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: agents\n  labels:\n    pod-security.kubernetes.io/enforce: ",
            $level,
            "\n---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: agent\n  namespace: agents\nspec:\n  hostNetwork: true\n",
            "  containers:\n    - {name: agent, image: example.com/agent:1.0}\n"
        )
    };
}

static RULE: Rule = Rule {
    id: "policy/pod-security",
    severity: Severity::Error,
    summary: "The Pod Security level of the rendered Namespace refuses the pod.",
    explanation: "A workload is admitted all the same, and then fails to create its pods. Change the pod, or lower \
        the level in the Namespace's label `pod-security.kubernetes.io/enforce`. For a custom resource it is a \
        warning, since its controller may complete the pod. Exemptions in the cluster's own settings are not known.",
    failing: example!("baseline"),
    passing: example!("privileged"),
};

#[derive(Clone, Copy)]
struct Policy {
    level: Level,
    namespace: ObjectId,
}

impl Policy {
    fn of(namespace: &Object, id: ObjectId) -> Option<Self> {
        let labels = namespace.root().dig(&["metadata", "labels"])?;
        let minor = labels
            .get("pod-security.kubernetes.io/enforce-version")
            .map_or(Some(u64::MAX), |version| minor_of(version.as_str()?))?;
        let level = labels.str_at(ENFORCE);
        matches!(level, "baseline" | "restricted")
            .then_some(Self { level: Level { is_restricted: level == "restricted", minor }, namespace: id })
    }

    /// The settings that one container lacks make one fault.
    fn review(self, pod: Cursor<'_>) {
        let breaches = self.level.breaches(pod);
        for group in breaches.chunk_by(|a, b| a.missing.and(b.missing).is_some() && a.field.path() == b.field.path()) {
            let settings: Vec<_> = group.iter().filter_map(|breach| Some(breach.missing?.1)).collect();
            let (demand, help) = if settings.is_empty() {
                (group[0].demand(), "no such pod is admitted; remove this, or lower the level")
            } else {
                let help =
                    "no pod is admitted without; set it in the container's `securityContext`, or lower the level";
                (format!("needs {}", settings.join(", ")), help)
            };
            let label = FieldPath::of(&["metadata", "labels", ENFORCE]);
            let fault = Fault::new(&RULE, format!("the Namespace's {} level {demand}", self.level.name()));
            let fault = fault.help(help).related("the level is set here", Some(self.namespace), label);
            let is_certain = is_builtin_group(pod.object().group());
            group[0].field.report(if is_certain { fault } else { fault.severity(Severity::Warning) });
        }
    }
}

pub fn check(cluster: &Cluster<'_>, mutators: &Mutators<'_>) -> Verdicts {
    let (store, scope) = (cluster.store, cluster.index.scope);
    let mut policies = FxHashMap::default();
    for &id in scope.ids.iter().filter(|&&id| store[id].identity.kind() == "Namespace") {
        let policy = store[id].facts.has(Fact::EnforcesPodSecurity).then(|| Policy::of(&store.load(id)?, id)).flatten();
        // Of several Namespaces with one name, the most lenient may be the one that counts.
        let lenient = |known: Option<Policy>| {
            known.zip(policy).map(|(known, new)| if new.level.is_restricted { known } else { new })
        };
        policies.entry(store[id].identity.name()).and_modify(|known| *known = lenient(*known)).or_insert(policy);
    }
    if policies.values().all(Option::is_none) && cluster.recorded.is_none() {
        return Vec::new();
    }
    let review = |&id| {
        let namespace = store.namespace(id)?;
        let recorded = || {
            if !cluster.is_placed(id) {
                return None;
            }
            let namespace = cluster.in_file(id, Kind::Namespace, hash(namespace))?;
            Policy::of(&store.load(namespace)?, namespace)
        };
        let policy = policies.get(namespace).copied().unwrap_or_else(recorded)?;
        store.inspect(id, |root| {
            if let Some(pod) = pod_of(root.object()) {
                let soften = |fault: Fault| {
                    let demand = format!("{} {}", fault.field, fault.message);
                    match mutators.doubt(root.object(), namespace, true, &demand) {
                        Some(doubt) => fault.severity(Severity::Warning).more_help(&format!("it is refused {doubt}")),
                        None => fault,
                    }
                };
                root.amending(soften, || policy.review(root.to(pod)));
            }
        })
    };
    scope.ids.par_iter().filter(|&&id| store[id].facts.has(Fact::Selectable(Kind::Pod))).filter_map(review).collect()
}
