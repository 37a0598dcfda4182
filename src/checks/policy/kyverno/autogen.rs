//! The rules that Kyverno derives for workloads from a rule for pods. It derives them by replacing text.

use super::matching::{filters, names_pods};
use crate::checks::policy::engine::Resource;
use crate::checks::policy::engine::matching::listed;
use crate::common::model::Object;
use crate::kubernetes::pod;
use crate::text::yaml::Node;

const CONTROLLERS: &str = "pod-policies.kyverno.io/autogen-controllers";

/// Workloads that keep their pod template in the same place.
pub struct Workloads {
    pub template: &'static str,
    /// What the name of a derived rule starts with.
    pub prefix: &'static str,
    kinds: &'static [&'static str],
}

pub static WORKLOADS: [Workloads; 2] = [
    Workloads {
        template: "spec.template",
        prefix: "autogen-",
        kinds: &["DaemonSet", "Deployment", "Job", "StatefulSet", "ReplicaSet", "ReplicationController"],
    },
    Workloads { template: "spec.jobTemplate.spec.template", prefix: "autogen-cronjob-", kinds: &["CronJob"] },
];

impl Workloads {
    pub fn has(&self, resource: &Resource<'_>) -> bool {
        let identity = resource.identity;
        self.kinds.contains(&identity.kind()) && pod::is_workload(identity.group(), identity.kind())
    }

    /// Makes a text read the pod template where it read the pod. `prefix` stands before `object` and `oldObject`.
    pub fn derive(&self, text: &str, prefix: &str) -> String {
        let mut derived = text.to_owned();
        for object in ["object", "oldObject"] {
            for part in ["spec", "metadata"] {
                let (of_pod, template) = (format!("{prefix}{object}.{part}"), self.template);
                derived = derived.replace(&of_pod, &format!("{prefix}{object}.{template}.{part}"));
            }
        }
        derived
    }
}

/// Whether a ClusterPolicy lets Kyverno derive rules at all. One rule that selects pods by name or label forbids it.
pub fn is_possible(spec: Node<'_>) -> bool {
    let selects_pods = |filter: Node<'_>| {
        filter.get("resources").is_some_and(|it| {
            ["name", "names", "selector", "annotations"].iter().any(|key| it.get(key).is_some_and(|it| !it.is_null()))
                || (listed(it, "kinds").count() > 1 && names_pods(it))
        })
    };
    spec.items_at("rules").all(|rule| {
        let mut mutations = rule.get("mutate").into_iter().flat_map(|it| it.items_at("foreach").chain([it]));
        rule.get("generate").is_none()
            && !mutations.any(|mutation| mutation.get("patchesJson6902").is_some())
            && !["match", "exclude"].iter().filter_map(|key| rule.get(key)).flat_map(filters).any(selects_pods)
    })
}

/// Whether a rule of a ClusterPolicy is one for pods.
pub fn applies_to(rule: Node<'_>) -> bool {
    let with_kinds = |key| -> Vec<_> {
        let descriptions = rule.get(key).into_iter().flat_map(filters).filter_map(|filter| filter.get("resources"));
        descriptions.filter(|it| listed(*it, "kinds").next().is_some()).collect()
    };
    let excluded = with_kinds("exclude");
    !rule.str_at("name").starts_with("autogen-")
        && with_kinds("match").into_iter().any(names_pods)
        && (excluded.is_empty() || excluded.into_iter().any(names_pods))
}

/// Whether the annotation of a ClusterPolicy leaves this kind among those that get derived rules.
pub fn is_chosen(policy: &Object, kind: &str) -> bool {
    policy.annotation(CONTROLLERS).is_none_or(|chosen| chosen.split(',').any(|it| it == kind))
}
