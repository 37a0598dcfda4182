//! A ConfigMap that the change edits, while the pods that read it go on running.

use std::collections::{BTreeMap, BTreeSet};

use super::comparison::{Comparison, ObjectChange, namespace_of};
use super::still_used::objects_naming;
use crate::checks::update::reload::{self, Reading};
use crate::checks::update::rules::NOT_RELOADED;
use crate::common::model::{Fatal, Fault, FieldChange, Object, Plan};
use crate::common::show::text::some_of;
use crate::render::Renderer;

pub fn judge(comparisons: &mut [Comparison], plan: &Plan, renderer: &Renderer) -> Result<(), Fatal> {
    let (mut by_scope, mut with_new_pods) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for Comparison { pair, objects, .. } in comparisons {
        for change in objects {
            if change.restarts() || change.before().is_none() {
                with_new_pods.insert((&pair.scope, change.object.identity()));
            } else if edited_data(change).next().is_some() {
                by_scope.entry(&pair.scope).or_default().push(change);
            }
        }
    }
    for (scope, config_maps) in by_scope {
        let names: Vec<_> = config_maps.iter().map(|change| change.object.name().to_owned()).collect();
        let targets: Vec<_> = plan.targets().iter().filter(|target| target.scope == *scope).collect();
        let mut workloads = objects_naming(&names, &targets, renderer)?;
        workloads.retain(|(_, it)| reload::rolls(it) && !with_new_pods.contains(&(scope, it.identity())));
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (target, workload) in &workloads {
            for name in reload::config_maps(workload) {
                by_name.entry((namespace_of(workload, target.namespace.as_deref()), name)).or_default().push(workload);
            }
        }
        for change in config_maps {
            let keys = edited_keys(change);
            let (mut at_start, mut as_files) = (Vec::new(), Vec::new());
            for workload in by_name.get(&(&*change.namespace, change.object.name())).into_iter().flatten() {
                match reload::reading(workload, change.object.name(), &keys) {
                    Some(Reading::AtStart) => at_start.push(workload.identity().to_string()),
                    Some(Reading::Files) => as_files.push(workload.identity()),
                    None => {}
                }
            }
            let fault = fault(change, &at_start);
            change.faults.extend(fault);
            change.not_restarted = as_files;
        }
    }
    Ok(())
}

fn edited_data(change: &ObjectChange) -> impl Iterator<Item = &FieldChange> {
    let fields = if change.object.kind() == "ConfigMap" { change.fields() } else { &[] };
    fields.iter().filter(|field| matches!(field.field.keys()[..], ["data" | "binaryData", ..]))
}

fn edited_keys(change: &ObjectChange) -> Vec<&str> {
    fn all_keys<'a>(object: &'a Object, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        object.root().get(field).into_iter().flat_map(|data| data.entries().map(|(key, _)| key))
    }
    let mut keys = Vec::new();
    for field in edited_data(change) {
        match field.field.keys()[..] {
            [whole] => keys.extend(all_keys(change.earlier(), whole).chain(all_keys(&change.object, whole))),
            [_, key, ..] => keys.push(key),
            [] => {}
        }
    }
    keys
}

fn fault(change: &ObjectChange, readers: &[String]) -> Option<Fault> {
    // The server refuses the edit of an immutable one, which says more.
    if readers.is_empty() || change.earlier().root().is_true_at("immutable") {
        return None;
    }
    let readers = some_of(readers.iter().map(String::as_str));
    let fault = Fault::new(&NOT_RELOADED, format!("the running pods of {readers} keep the old data of this ConfigMap"));
    let help =
        "the pods read the ConfigMap only when they start; restart them, or add its checksum to the pod template";
    Some(fault.help(help).at(edited_data(change).next()?.field.clone()).on_key())
}
