//! Compares the render of a trial with that of the defaults.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::checks::refs::MISSING;
use crate::checks::update::{named_by, provided_by};
use crate::common::config::Settings;
use crate::common::model::{Fault, Identity, Object};
use crate::kubernetes::workload::{containers, pod_of};
use crate::run::chart_checks::mounts;
use crate::text::path::FieldPath;

/// What a render provides and mounts.
#[derive(Default)]
pub struct Provisions {
    /// Each kind and name.
    names: FxHashSet<(String, String)>,
    /// The containers that mount each volume, by its template and its name. A setting may rename the workload.
    mounts: FxHashMap<(String, String), Vec<String>>,
    /// The accounts that pods run as.
    accounts: FxHashSet<String>,
    /// The objects that a subchart makes.
    pub of_subcharts: FxHashSet<Identity>,
}

impl Provisions {
    pub fn of(objects: &[Object], settings: &Settings) -> Self {
        let mut all = Self::default();
        for object in objects {
            all.names.extend(provided_by(object, "", settings).into_iter().map(|it| (it.kind, it.name)));
            all.accounts.extend(account_of(object).map(String::from));
            for volume in mounts::volumes(object) {
                let users = volume.users.iter().map(|name| name.to_string()).collect();
                all.mounts.insert(key_of(object, &volume), users);
            }
            if object.origin().is_some_and(|origin| origin.split('/').nth(1) == Some("charts")) {
                all.of_subcharts.insert(object.identity());
            }
        }
        all
    }

    /// Whether the render names something that it lacks, or has a volume without a mount.
    pub fn has_loose_ends(&self, objects: &[Object], settings: &Settings) -> bool {
        let mut named = objects.iter().flat_map(|object| named_by(object, "", settings));
        self.mounts.values().any(Vec::is_empty) || named.any(|(it, _)| !self.names.contains(&(it.kind, it.name)))
    }

    /// Whether it has an object of that kind. Its name may have changed.
    pub fn has(&self, object: &Identity) -> bool {
        self.names.iter().any(|(kind, _)| kind == object.kind())
    }
}

/// What `objects` still name or hold, though the trial has taken away its other half.
pub fn losses(objects: &[Object], trial: &Provisions, base: &Provisions, settings: &Settings) -> Vec<(Object, Fault)> {
    let (mut found, mut missed) = (Vec::new(), FxHashSet::default());
    // The loss of what a workload needs matters most, and each lost object is reported once.
    let (workloads, others): (Vec<_>, Vec<_>) = objects.iter().partition(|object| pod_of(object).is_some());
    // A binding whose role or subject is absent does no harm.
    for object in workloads.iter().copied().chain(others.into_iter().filter(|it| !it.kind().ends_with("Binding"))) {
        for (name, field) in named_by(object, "", settings) {
            let key = (name.kind, name.name);
            if base.names.contains(&key) && !trial.names.contains(&key) && missed.insert(key.clone()) {
                let message = format!("the chart no longer makes the {} {:.120}, but still names it", key.0, key.1);
                let help = "name what takes its place, or put this under the same condition as that object";
                let fault = Fault::new(&MISSING, message).help(help).at(field.path_from(object.root()));
                found.push((object.clone(), fault));
            }
        }
    }
    found.extend(forsaken_account(objects, &workloads, base));
    for workload in workloads {
        let is_left =
            |name: &String| pod_of(workload).into_iter().flat_map(containers).any(|it| it.str_at("name") == name);
        for volume in mounts::volumes(workload).iter().filter(|volume| volume.users.is_empty() && !volume.is_claim) {
            // A volume does no harm where the container that used it is gone.
            let users = base.mounts.get(&key_of(workload, volume));
            if users.is_none_or(|users| !users.is_empty() && users.iter().all(is_left)) {
                found.push((workload.clone(), mounts::unmounted(workload, volume)));
            }
        }
    }
    found
}

fn key_of(workload: &Object, volume: &mounts::Volume<'_>) -> (String, String) {
    (workload.origin().unwrap_or_default().into(), volume.name.spelling().into())
}

fn account_of(workload: &Object) -> Option<&str> {
    pod_of(workload)?.dig(&["spec", "serviceAccountName"])?.as_str()
}

/// A ServiceAccount that keeps its name while its pods are given another, which nothing makes.
fn forsaken_account(objects: &[Object], workloads: &[&Object], base: &Provisions) -> Option<(Object, Fault)> {
    let used: Vec<_> = workloads.iter().filter_map(|workload| account_of(workload)).collect();
    let made: Vec<_> = objects.iter().filter(|object| object.kind() == "ServiceAccount").collect();
    let is_absent = |name: &&&str| **name != "default" && made.iter().all(|account| account.name() != **name);
    let absent = used.iter().find(|name| is_absent(name) && !base.accounts.contains(**name))?;
    let account = made.iter().find(|it| base.accounts.contains(it.name()) && !used.contains(&it.name()))?;
    let message =
        format!("the pods run as {absent:.120}, but the chart makes the ServiceAccount {:.120}", account.name());
    let fault = Fault::new(&MISSING, message).help("give the ServiceAccount its name in the same way as the pods");
    Some(((*account).clone(), fault.at(FieldPath::of(&["metadata", "name"]))))
}
