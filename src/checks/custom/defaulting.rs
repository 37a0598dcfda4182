//! An operator's mutating webhook runs before the schema is applied, and may fill in a field that the schema requires.

use rustc_hash::FxHashMap;

use super::rules::CONSTRAINT;
use crate::checks::{Store, Verdicts};
use crate::common::model::{Fault, Severity};
use crate::kubernetes::schema::catalog::Catalog;
use crate::text::yaml::Node;

/// These operators write their webhook's rules at run time, for all their kinds.
const ALWAYS_DEFAULTED: [&str; 2] = ["knative.dev", "tekton.dev"];

/// Makes a missing field a warning, where a webhook of the run is called for its kind.
pub fn doubt_omissions(verdicts: &mut Verdicts, store: &Store<'_>, catalog: &Catalog) {
    let is_doubtful = |fault: &Fault| fault.rule == &CONSTRAINT && fault.is_omission;
    if !verdicts.iter().any(|(_, verdict)| verdict.faults.iter().any(is_doubtful)) {
        return;
    }
    let resources = mutated_resources(store);
    for (id, verdict) in verdicts {
        let (group, kind) = (store[*id].identity.group(), store[*id].identity.kind());
        let is_its_plural = |resource: &String| {
            let definitions = catalog.definitions(group, kind, store.around(*id).target);
            let resource = resource.strip_suffix("/*").unwrap_or(resource);
            // A schema from a catalogue does not say the plural.
            let guess = definitions.is_empty() && resource.starts_with(kind.to_lowercase().trim_end_matches('y'));
            resource == "*" || guess || definitions.iter().any(|(_, definition)| definition.plural() == resource)
        };
        if ALWAYS_DEFAULTED.iter().any(|domain| group.ends_with(domain))
            || resources.get(group).is_some_and(|named| named.iter().any(is_its_plural))
        {
            for fault in verdict.faults.iter_mut().filter(|fault| is_doubtful(fault)) {
                fault.severity = Severity::Warning;
                fault
                    .help
                    .iter_mut()
                    .for_each(|help| help.advice += ", unless the operator's mutating webhook fills it in");
            }
        }
    }
}

/// By API group. A webhook for all groups is a policy engine's, which knows nothing of the kind.
fn mutated_resources(store: &Store<'_>) -> FxHashMap<String, Vec<String>> {
    let mut resources = FxHashMap::<_, Vec<_>>::default();
    let ids = (0..store.targets.len()).flat_map(|target| store.ids_of(target));
    let configurations = ids.filter(|&id| store[id].identity.kind() == "MutatingWebhookConfiguration");
    for configuration in configurations.filter_map(|id| store.load(id)) {
        for rule in configuration.root().items_at("webhooks").flat_map(|webhook| webhook.items_at("rules")) {
            let listed = |key| rule.items_at(key).filter_map(Node::as_str).map(String::from);
            for group in listed("apiGroups") {
                resources.entry(group).or_default().extend(listed("resources"));
            }
        }
    }
    resources
}
