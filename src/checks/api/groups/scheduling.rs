//! The one-kind groups about where and when pods run: policy, scheduling, node and coordination.

use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_LABEL, share};
use crate::checks::api::seen::Seen;
use crate::checks::api::selector::label_selector;
use crate::checks::api::{DUPLICATE, NAME, metadata, pod};

pub fn disruption_budget(spec: Cursor<'_>) {
    spec.at_most_one_of(&["minAvailable", "maxUnavailable"]);
    share(spec.at("minAvailable"));
    share(spec.at("maxUnavailable"));
    label_selector(spec.at("selector"));
    spec.at("unhealthyPodEvictionPolicy").if_set().one_of(&["IfHealthyBudget", "AlwaysAllow"]);
}

pub fn priority_class(root: Cursor<'_>) {
    root.at("preemptionPolicy").if_set().one_of(&["PreemptLowerPriority", "Never"]);
    let fixed_value = match root.object().name() {
        "system-node-critical" => 2_000_001_000,
        "system-cluster-critical" => 2_000_000_000,
        name if name.starts_with("system-") => {
            let message = "names that start with system- are reserved for the two built-in classes";
            return root.at("metadata").at("name").refuse(&NAME, message, "choose another name");
        }
        _ => {
            let is_low_enough = |value: Cursor<'_>| value.int() <= Some(1_000_000_000);
            root.at("value").if_set().must(is_low_enough, "cannot exceed one billion", "higher values are reserved");
            return;
        }
    };
    root.at("value").required().range(fixed_value..=fixed_value);
    root.at("globalDefault").optional().forbidden("on a built-in class");
}

pub fn runtime_class(root: Cursor<'_>) {
    root.at("handler").required().format(&DNS_LABEL);
    pod::overhead(root.at("overhead").at("podFixed"));
    let scheduling = root.at("scheduling");
    metadata::labels(scheduling.at("nodeSelector"));
    pod::tolerations(scheduling.at("tolerations"));
    let mut seen = Seen::new();
    for toleration in scheduling.at("tolerations").items() {
        if !seen.insert(["key", "operator", "value", "effect"].map(|field| toleration.at(field).text())) {
            toleration.refuse(&DUPLICATE, "the same toleration is listed twice", "remove one of the two");
        }
    }
}

pub fn lease(spec: Cursor<'_>) {
    spec.at("leaseDurationSeconds").if_set().at_least(1);
    spec.at("leaseTransitions").if_set().at_least(0);
}
