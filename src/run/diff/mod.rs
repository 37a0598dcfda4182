//! `kubevet diff`: what a change does to the rendered objects, as text or Markdown.

mod lines;
mod review;

use std::path::PathBuf;

pub use review::review;

use crate::common::model::{Fatal, Severity};
use crate::common::show::Mask;
use crate::common::show::text::{count, fenced, markdown};
use crate::plan;
use crate::render::Renderer;
use crate::run::change::{Change, Comparison};
use lines::{lines, mask, totals};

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
    let mut comparisons = change.compare(&change.pairs.iter().collect::<Vec<_>>(), &plan, renderer)?;
    comparisons.retain(|comparison| !comparison.objects.is_empty() || comparison.shortfall.is_some());
    Ok(Changes { mask: mask(&change, &comparisons, &plan, renderer), comparisons })
}

impl Changes {
    /// Whether the cluster is certain to refuse one of the updates.
    pub fn has_errors(&self) -> bool {
        let objects = self.comparisons.iter().flat_map(|comparison| &comparison.objects);
        objects.flat_map(|change| &change.faults).any(|fault| fault.severity == Severity::Error)
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for comparison in &self.comparisons {
            text += &format!("{}\n", self.mask.line(&comparison.target));
            text.extend(lines(comparison, &self.mask).iter().map(|line| format!("  {line}\n")));
            text.push('\n');
        }
        text + &totals(&self.comparisons) + "\n"
    }

    pub fn markdown(&self) -> String {
        let mut text = format!("## kubevet diff\n\n{}.\n", totals(&self.comparisons));
        for (shown, comparison) in self.comparisons.iter().enumerate() {
            let body = lines(comparison, &self.mask).join("\n");
            if text.len() + body.len() > MARKDOWN_BYTES {
                return text
                    + &format!("\n{} did not fit here.\n", count(self.comparisons.len() - shown, "more target"));
            }
            text += &format!("\n### {}\n\n{}", markdown(&self.mask.message(&comparison.target)), fenced("diff", &body));
        }
        text
    }
}
