//! The finding on a deletion that loses data, and how a person accepts it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::comparison::{Comparison, Edit, ObjectChange, namespace_of};
use super::loss::{Cause, Fate, Loss};
use super::still_used::objects_naming;
use crate::checks::update::rules::REMOVAL;
use crate::checks::update::{self, Data, pruning};
use crate::common::model::{Fatal, Fault, Identity, Object, Plan, Severity, Target};
use crate::render::Renderer;

const TRAILER: &str = "Kubevet-Accept";

/// The deletions that `--accept` and the messages of the change's commits name.
#[derive(Default)]
pub struct Accepted(BTreeSet<Vec<String>>);

impl Accepted {
    /// A trailer may stand on any line, since squashing joins several messages into one.
    pub fn new(flags: &[String], messages: &str) -> Self {
        let entries = messages.lines().filter_map(|line| line.split_once(':'));
        let trailers = entries.filter(|(key, _)| key.trim().eq_ignore_ascii_case(TRAILER)).map(|(_, object)| object);
        Self(flags.iter().map(String::as_str).chain(trailers).map(parts).collect())
    }

    pub fn has(&self, object: &Identity) -> bool {
        self.0.contains(&parts(&object.to_string()))
    }
}

/// `Kind namespace/name` and `kind/namespace/name` are the same.
fn parts(object: &str) -> Vec<String> {
    object.split([' ', '\t', '/']).filter(|part| !part.is_empty()).map(str::to_lowercase).collect()
}

pub fn how_to_accept(object: &Identity) -> String {
    let name = object.to_string().replace(' ', "/");
    format!(
        "if the deletion is meant, pass `--accept {name}`, or add this line to a commit's message:\n{TRAILER}: {name}"
    )
}

/// Gives each deletion of data its fault, unless it is accepted.
pub fn judge(
    comparisons: &mut [Comparison],
    accepted: &Accepted,
    plan: &Plan,
    earlier: &Renderer,
) -> Result<(), Fatal> {
    let mut by_scope = BTreeMap::<_, Vec<_>>::new();
    for Comparison { pair, objects, unseen_loss, .. } in comparisons {
        // An object that moves is listed in its new target.
        let before = pair.before.as_ref().unwrap_or(pair.target());
        if let Some((loss, deployer)) = unseen_loss.as_mut().zip(before.deployer()) {
            loss.is_accepted = accepted.has(&deployer.identity());
        }
        let at_risk = objects.iter_mut().filter(|change| change.fate() >= Some(Fate::IfPruned));
        by_scope.entry(&before.scope).or_default().extend(at_risk.filter(|change| data_of(change).is_some()));
    }
    for (scope, changes) in by_scope.into_iter().filter(|(_, changes)| !changes.is_empty()) {
        let targets: Vec<_> = plan.targets().iter().filter(|target| target.scope == *scope).collect();
        let certain: Vec<_> = changes.iter().filter(|it| it.fate() == Some(Fate::Deleted)).map(|it| &**it).collect();
        let lost = lost_data(&certain, &targets, earlier)?;
        for change in changes {
            let is_accepted = accepted.has(&change.identity()) || accepted.has(&change.object.identity());
            let severity = if lost.contains(&change.identity()) { Severity::Error } else { Severity::Warning };
            match &mut change.loss {
                Some(loss) if is_accepted => loss.is_accepted = true,
                _ => change.faults.extend(fault(change).map(|fault| fault.severity(severity))),
            }
        }
    }
    Ok(())
}

/// Those of the deleted objects with which data is certainly lost. `targets` are all that their scope had.
fn lost_data(
    deleted: &[&ObjectChange],
    targets: &[&Arc<Target>],
    earlier: &Renderer,
) -> Result<BTreeSet<Identity>, Fatal> {
    if deleted.is_empty() {
        return Ok(BTreeSet::new());
    }
    let namespaces: Vec<_> = deleted.iter().filter(|change| change.object.kind() == "Namespace").collect();
    let mut words = vec!["StorageClass".to_owned(), "PersistentVolume".to_owned()];
    words.extend(namespaces.iter().map(|change| change.object.name().to_owned()));
    let around = objects_naming(&words, targets, earlier)?;
    let storage = update::Storage::of(around.iter().map(|(_, object)| object));
    let loses_data =
        |object: &Object| update::data_in(object).is_some_and(|data| data.is_lost) && !storage.retains(object);

    let mut lost: BTreeSet<_> = deleted.iter().filter(|it| loses_data(it.earlier())).map(|it| it.identity()).collect();
    // A Namespace also takes what would have stayed: a claim that is kept, or those of a StatefulSet.
    let mut with_data = BTreeSet::new();
    for (target, object) in &around {
        let place = namespace_of(object, target.namespace.as_deref());
        if update::data_in(object).is_some()
            && !storage.retains(object)
            && !lost.contains(&Identity::new([object.api_version(), object.kind(), place, object.name()]))
        {
            with_data.insert(place);
        }
    }
    lost.extend(namespaces.iter().filter(|it| with_data.contains(it.object.name())).map(|it| it.identity()));
    Ok(lost)
}

/// What a removed deployer deployed is judged one by one. One that moves seems to lose nothing.
fn data_of(change: &ObjectChange) -> Option<&'static str> {
    let is_moved_deployer = !matches!(change.edit, Edit::Removed) && pruning::deletes_with_it(change.earlier());
    update::data_in(change.earlier())
        .map(|Data { what, .. }| what)
        .or(is_moved_deployer.then_some("all that it deploys"))
}

fn fault(change: &ObjectChange) -> Option<Fault> {
    let (Loss { fate, cause, through, .. }, data) = (change.loss.as_ref()?, data_of(change)?);
    let identity = change.identity();
    let message = match (&change.edit, fate, through) {
        (_, Fate::Deleted, _) if *cause == Cause::Reinstalled => {
            format!("the release is installed again, which deletes {identity}, and so {data}")
        }
        (_, Fate::Deleted, Some(owner)) => {
            format!("the change removes {owner}, which deletes {identity}, and so {data}")
        }
        (_, Fate::Deleted, None) => format!("the change deletes {identity}, and so {data}"),
        (Edit::Removed, _, Some(owner)) => {
            format!("the change removes {owner}; pruning it deletes {identity}, and so {data}")
        }
        (Edit::Removed, ..) => format!("the change removes {identity}; pruning it deletes {data}"),
        _ => format!("{identity} goes to another owner; if the old one prunes it first, that deletes {data}"),
    };
    let fault = Fault::new(&REMOVAL, message).help(
        "to keep the object, first merge an annotation that stops its deletion (`kubevet explain update/removal`)",
    );
    Some(fault.more_help(&how_to_accept(&identity)))
}
