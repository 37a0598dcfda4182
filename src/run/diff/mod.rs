//! What a change does to the rendered objects: the whole diff, and the review that picks from it.

mod between;
mod fields;
mod flags;
mod review;

pub use between::between;
pub use review::review;

use super::release;
use super::request::{Checks, Inputs};
use crate::common::model::{Diff, Fatal, ObjectDiff, Plan, Severity, Target, TargetDiff};
use crate::common::show::Mask;
use crate::common::show::text::count;
use crate::plan;
use crate::render::Renderer;
use crate::run::change::{Change, Comparison, Edit, Fate, ObjectChange};

/// `kubevet diff`.
pub fn run(reference: &str, inputs: &Inputs, checks: &Checks, renderer: &Renderer) -> Result<Diff, Fatal> {
    let plan = plan::make(&inputs.paths, renderer)?;
    let change = Change::since(reference, inputs, checks, &plan, renderer)?;
    let comparisons = change.compare(&change.pairs.iter().collect::<Vec<_>>(), &plan, renderer)?;
    let comparisons = worth_showing(&comparisons);
    let mut diff = whole(&comparisons, &mask(&change, &comparisons, &plan, renderer));
    release::add_to_diff(&mut diff, &change, &plan, renderer)?;
    Ok(diff)
}

/// A folder that only becomes a target, as when nothing lists it any more, adds nothing to a cluster.
fn worth_showing(comparisons: &[Comparison]) -> Vec<&Comparison> {
    let is_worth = |Comparison { pair, objects, shortfall, .. }: &Comparison| {
        let is_only_found = !pair.is_edited && objects.iter().all(|change| matches!(change.edit, Edit::Added));
        if pair.before.is_none() && is_only_found { false } else { !objects.is_empty() || shortfall.is_some() }
    };
    comparisons.iter().filter(|comparison| is_worth(comparison)).collect()
}

/// With the secrets of all of today's targets, and of the earlier ones that the change reaches.
fn mask(change: &Change, comparisons: &[&Comparison], plan: &Plan, renderer: &Renderer) -> Mask {
    let today = || plan.targets().iter().map(|target| &**target);
    if comparisons.is_empty() {
        return Mask::default();
    }
    let earlier = change.earlier.secrets(change.pairs.iter().filter_map(|pair| pair.before.as_deref()));
    let mut secrets = renderer.secrets(today()).join(earlier);
    for Comparison { pair, .. } in comparisons.iter().filter(|comparison| !comparison.objects.is_empty()) {
        for (side, renderer) in [(&pair.before, &change.earlier), (&pair.after, renderer)] {
            secrets =
                secrets.join(side.as_ref().map(|target| renderer.passwords_in_values(target)).unwrap_or_default());
        }
    }
    let objects = || comparisons.iter().flat_map(|comparison| comparison.differing());
    for object in objects().filter(|object| object.kind() == "ConfigMap") {
        secrets.add_passwords(object.root());
    }
    let names = objects().flat_map(|object| [object.namespace(), object.name()]);
    secrets.into_mask(names.chain(today().map(|target: &Target| &*target.name)))
}

fn whole(comparisons: &[&Comparison], mask: &Mask) -> Diff {
    let of_target = |comparison: &&Comparison| TargetDiff {
        target: mask.line(&comparison.pair.target().name),
        not_fully_compared: comparison.shortfall.as_ref().map(|why| mask.line(why)),
        notes: Vec::new(),
        objects: comparison.objects.iter().map(|change| of_object(change, mask)).collect(),
    };
    let mut faults = comparisons.iter().flat_map(|comparison| &comparison.objects).flat_map(|change| &change.faults);
    let has_errors = faults.any(|fault| fault.severity == Severity::Error);
    let targets: Vec<_> = comparisons.iter().map(of_target).collect();
    Diff { totals: totals(&targets), targets, has_errors }
}

fn of_object(change: &ObjectChange, mask: &Mask) -> ObjectDiff {
    let faults = change.faults.iter();
    let mut notes: Vec<_> =
        faults.map(|it| format!("{}[{}]: {}", it.severity.name(), it.rule.id, it.message)).collect();
    notes.extend(flags::of(change).iter().map(|flag| format!("{}: {}", flag.concern.name(), flag.detail)));
    if is_left_behind(change) {
        notes.push("it stays in the cluster, without an owner".into());
    }
    let mut object = change.object.identity();
    mask.identity(&mut object);
    let verb = match change.edit {
        Edit::Added => "added",
        Edit::Removed => "removed",
        Edit::Changed { .. } => "changed",
    };
    ObjectDiff {
        object,
        change: verb,
        notes: notes.iter().map(|note| mask.line(note)).collect(),
        fields: fields::of(change, mask),
    }
}

fn is_left_behind(change: &ObjectChange) -> bool {
    matches!(change.edit, Edit::Removed) && change.fate() == Some(Fate::Stays)
}

fn totals(targets: &[TargetDiff]) -> String {
    let objects = || targets.iter().flat_map(|target| &target.objects);
    let tally = |verb| objects().filter(|object| object.change == verb).count();
    let [added, changed, removed] = ["added", "changed", "removed"].map(tally);
    let mut totals = format!("{} added, {changed} changed, {removed} removed", count(added, "object"));
    let flagged = objects().filter(|object| !object.notes.is_empty()).count();
    if flagged > 0 {
        totals += &format!("; {flagged} flagged");
    }
    let partial = targets.iter().filter(|target| target.not_fully_compared.is_some()).count();
    if partial > 0 {
        totals += &format!("; {} not fully compared", count(partial, "target"));
    }
    totals
}
