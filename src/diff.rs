//! `kubevet diff`: what a change does to the rendered objects, as text or Markdown.

use std::path::PathBuf;

use crate::change::{Change, Comparison, Edit, ObjectChange};
use crate::model::{Fatal, FieldChange, Object, Severity};
use crate::path::Step;
use crate::plan;
use crate::render::Renderer;
use crate::show::text::{count, markdown};
use crate::show::{HIDDEN, Mask};
use crate::syntax::excerpt::shortened;
use crate::yaml::Node;

/// A value is cut after this many lines, and a line after this many bytes.
const VALUE_LINES: usize = 60;
const LINE_BYTES: usize = 300;

/// Under the 1 MiB that GitHub takes for a step's summary.
const MARKDOWN_BYTES: usize = 900_000;

pub struct Changes {
    /// Only those with something to say.
    comparisons: Vec<Comparison>,
    mask: Mask,
}

pub fn run(reference: &str, paths: &[PathBuf], renderer: &Renderer) -> Result<Changes, Fatal> {
    let plan = plan::make(paths, renderer)?;
    let change = Change::since(reference, paths, &plan, renderer)?;
    let mut comparisons = change.compare(&change.pairs.iter().collect::<Vec<_>>(), renderer)?;
    comparisons.retain(|comparison| !comparison.objects.is_empty() || comparison.shortfall.is_some());

    let earlier_secrets = change.earlier.secrets(change.pairs.iter().filter_map(|pair| pair.before.as_deref()));
    let secrets = renderer.secrets(plan.targets().iter().map(|target| &**target)).join(earlier_secrets);
    let objects = comparisons.iter().flat_map(|comparison| &comparison.objects);
    let names = objects.flat_map(|change| [change.object.namespace(), change.object.name()]);
    let mask = secrets.into_mask(names.chain(plan.targets().iter().map(|target| &*target.name)));
    Ok(Changes { comparisons, mask })
}

impl Changes {
    fn objects(&self) -> impl Iterator<Item = &ObjectChange> {
        self.comparisons.iter().flat_map(|comparison| &comparison.objects)
    }

    /// Whether the cluster is certain to refuse one of the updates.
    pub fn has_errors(&self) -> bool {
        self.objects().flat_map(|change| &change.faults).any(|fault| fault.severity == Severity::Error)
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for comparison in &self.comparisons {
            text += &format!("{}\n", self.mask.line(&comparison.target));
            text.extend(lines(comparison, &self.mask).iter().map(|line| format!("  {line}\n")));
            text.push('\n');
        }
        text + &self.totals() + "\n"
    }

    pub fn markdown(&self) -> String {
        let mut text = format!("## kubevet diff\n\n{}.\n", self.totals());
        for (shown, comparison) in self.comparisons.iter().enumerate() {
            let body = lines(comparison, &self.mask).join("\n");
            if text.len() + body.len() > MARKDOWN_BYTES {
                return text
                    + &format!("\n{} did not fit here.\n", count(self.comparisons.len() - shown, "more target"));
            }
            // No run of backticks in the body is long enough to close the block.
            let longest_run = body.split(|character| character != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(3.max(longest_run + 1));
            let title = markdown(&self.mask.message(&comparison.target));
            text += &format!("\n### {title}\n\n{fence}diff\n{body}\n{fence}\n");
        }
        text
    }

    fn totals(&self) -> String {
        let tally = |verb| self.objects().filter(|change| verb_of(change) == verb).count();
        let [added, changed, removed] = ["added", "changed", "removed"].map(tally);
        let mut totals = format!("{} added, {changed} changed, {removed} removed", count(added, "object"));
        let flagged = self.objects().filter(|change| !change.faults.is_empty()).count();
        if flagged > 0 {
            totals += &format!("; {flagged} flagged");
        }
        let partial = self.comparisons.iter().filter(|comparison| comparison.shortfall.is_some()).count();
        if partial > 0 {
            totals += &format!("; {} not fully compared", count(partial, "target"));
        }
        totals
    }
}

fn verb_of(change: &ObjectChange) -> &'static str {
    match change.edit {
        Edit::Added => "added",
        Edit::Removed => "removed",
        Edit::Changed { .. } => "changed",
    }
}

/// Each line starts with a mark of ours, so no text of the repository can start a workflow command.
fn lines(comparison: &Comparison, mask: &Mask) -> Vec<String> {
    let mut lines: Vec<_> = comparison.shortfall.iter().map(|why| format!("? not fully compared: {why}")).collect();
    for change in &comparison.objects {
        lines.push(format!("@@ {} {}", change.object.identity(), verb_of(change)));
        for fault in &change.faults {
            lines.push(format!("! {}[{}]: {}", fault.severity.name(), fault.rule.id, fault.message));
        }
        if let Edit::Changed { before, fields } = &change.edit {
            for field in fields {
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
    }
    lines.iter().map(|line| shortened(&mask.line(line), LINE_BYTES).to_string()).collect()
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
