//! The lines of a diff, with the values of Secrets masked.

use crate::common::model::{FieldChange, Object, Plan};
use crate::common::show::text::count;
use crate::common::show::{HIDDEN, Mask};
use crate::render::Renderer;
use crate::run::change::{Change, Comparison, Edit, ObjectChange};
use crate::text::path::Step;
use crate::text::syntax::excerpt::shortened;
use crate::text::yaml::Node;

/// A value is cut after this many lines, and a line after this many bytes.
const VALUE_LINES: usize = 60;
const LINE_BYTES: usize = 300;

/// With the secrets of all of today's targets, and of the earlier ones that the change reaches.
pub fn mask(change: &Change, comparisons: &[Comparison], plan: &Plan, renderer: &Renderer) -> Mask {
    let earlier_secrets = change.earlier.secrets(change.pairs.iter().filter_map(|pair| pair.before.as_deref()));
    let secrets = renderer.secrets(plan.targets().iter().map(|target| &**target)).join(earlier_secrets);
    let objects = comparisons.iter().flat_map(|comparison| &comparison.objects);
    let names = objects.flat_map(|change| [change.object.namespace(), change.object.name()]);
    secrets.into_mask(names.chain(plan.targets().iter().map(|target| &*target.name)))
}

pub fn totals(comparisons: &[Comparison]) -> String {
    let objects = || comparisons.iter().flat_map(|comparison| &comparison.objects);
    let tally = |verb| objects().filter(|change| verb_of(change) == verb).count();
    let [added, changed, removed] = ["added", "changed", "removed"].map(tally);
    let mut totals = format!("{} added, {changed} changed, {removed} removed", count(added, "object"));
    let flagged = objects().filter(|change| !change.faults.is_empty()).count();
    if flagged > 0 {
        totals += &format!("; {flagged} flagged");
    }
    let partial = comparisons.iter().filter(|comparison| comparison.shortfall.is_some()).count();
    if partial > 0 {
        totals += &format!("; {} not fully compared", count(partial, "target"));
    }
    totals
}

fn verb_of(change: &ObjectChange) -> &'static str {
    match change.edit {
        Edit::Added => "added",
        Edit::Removed => "removed",
        Edit::Changed { .. } => "changed",
    }
}

/// Each line starts with a mark of ours, so no text of the repository can start a workflow command.
pub fn lines(comparison: &Comparison, mask: &Mask) -> Vec<String> {
    let shortfall = comparison.shortfall.iter().map(|why| shown(&format!("? not fully compared: {why}"), mask));
    shortfall.chain(comparison.objects.iter().flat_map(|change| object_lines(change, |_| true, mask))).collect()
}

pub fn object_lines(change: &ObjectChange, is_shown: impl Fn(&FieldChange) -> bool, mask: &Mask) -> Vec<String> {
    let mut lines = vec![format!("@@ {} {}", change.object.identity(), verb_of(change))];
    for fault in &change.faults {
        lines.push(format!("! {}[{}]: {}", fault.severity.name(), fault.rule.id, fault.message));
    }
    if let Edit::Changed { before, fields } = &change.edit {
        for field in fields.iter().filter(|field| is_shown(field)) {
            lines.push(format!("~ {}", field.field));
            let mut values = value_lines(field, before, &change.object, mask);
            if values.len() > VALUE_LINES {
                let more = values.len() - VALUE_LINES;
                values.truncate(VALUE_LINES);
                values.push(format!(".   {}", count(more, "more line")));
            }
            lines.append(&mut values);
        }
    }
    lines.iter().map(|line| shown(line, mask)).collect()
}

pub fn shown(line: &str, mask: &Mask) -> String {
    shortened(&mask.line(line), LINE_BYTES).to_string()
}

fn value_lines(change: &FieldChange, before: &Object, after: &Object, mask: &Mask) -> Vec<String> {
    let [old, new] = change.values(before, after);
    // An annotation can hold a copy of the whole Secret.
    let is_annotation = change.field.steps().iter().any(|step| *step == Step::Key("annotations".into()));
    if before.is_secret(&change.field) || after.is_secret(&change.field) || after.kind() == "Secret" && is_annotation {
        let marks = [old.map(|_| '-'), new.map(|_| '+')].into_iter().flatten();
        return marks.map(|mark| format!("{mark}   {HIDDEN}")).collect();
    }
    let [old, new] = [old, new].map(|value| value.map(written_out).unwrap_or_default());
    let diff = similar::TextDiff::from_lines(&old, &new);
    let changed = diff.iter_all_changes().filter(|line| line.tag() != similar::ChangeTag::Equal);
    changed.map(|line| format!("{}   {}", line.tag(), mask.value(line.value().trim_end_matches('\n')))).collect()
}

fn written_out(node: Node<'_>) -> String {
    match node.as_str() {
        Some(text) if text.contains('\n') => text.into(),
        _ => serde_yaml::to_string(&node).expect("a tree of JSON values is valid YAML"),
    }
}
