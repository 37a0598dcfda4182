//! The commands of an Argo CD plugin, which are followed as those of any step are.

use std::path::Path;

use super::explore::Explorer;
use super::machine::Entry;
use super::stream::Part;
use super::unknown::Line;
use crate::common::model::Applier;
use crate::plan::deployers::{Deployment, Survey};
use crate::text::source::Source;

pub struct Plugin {
    pub name: String,
    /// The file that defines it, and the line.
    pub source: std::sync::Arc<Source>,
    pub line: usize,
    /// The words of `init`, which may be none, and of `generate`.
    pub commands: [Vec<String>; 2],
}

impl Plugin {
    /// What it renders in a folder, if that is one build and every command on the way is understood.
    pub fn render(&self, survey: &Survey<'_>, folder: &Path, environment: &[(String, String)]) -> Option<Deployment> {
        let line = Line { source: self.source.clone(), number: self.line };
        let mut explorer = Explorer::new(survey);
        explorer.explore(
            &Entry {
                line,
                tool: "an Argo CD plugin",
                label: String::new(),
                is_started_by_hand: false,
                is_direct: true,
            },
            &|machine| {
                machine.enter(&machine.seen_as(folder));
                environment.iter().for_each(|(name, value)| machine.export(name, value));
                machine.program(&self.commands[0]);
                let mut printed = machine.capture(|machine| machine.program(&self.commands[1])).0;
                printed.retain(|part| !matches!(part, Part::Foreign));
                machine.reading.found.clear();
                if let [Part::Rendering(rendering)] = &printed[..]
                    && rendering.edited_by.is_none()
                {
                    machine.deploy(rendering, Applier::Unknown);
                }
            },
        );
        let [(_, found)] = <[_; 1]>::try_from(explorer.found).ok()?;
        Some(found.deployment).filter(|it| it.recipe.location().is_some() && it.prepared.is_empty())
    }
}
