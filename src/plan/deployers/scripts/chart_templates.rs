//! A chart whose `Chart.yaml` some program makes from a template, such as `Chart.yaml.j2`.

use std::path::{Path, PathBuf};

use super::explore::Explorer;
use super::machine::{Entry, Machine};
use super::stream::{Rendering, Text};
use super::unknown::Line;
use crate::common::model::{Applier, Helm, Recipe};

/// Each one that no step is known to install is rendered with its defaults, and with all others as its dependencies.
pub(super) fn read(explorer: &mut Explorer<'_>) {
    let (survey, files) = (explorer.survey, &explorer.survey.repository.files);
    let is_template = |path: &&PathBuf| {
        path.file_stem().is_some_and(|stem| stem == "Chart.yaml") && !files.exists(&path.with_file_name("Chart.yaml"))
    };
    let templates = survey.files.iter().filter(is_template).filter_map(|path| survey.repository.read(path).ok());
    let templates: Vec<_> =
        templates.filter_map(|source| Some((source.path()?.parent()?.to_owned(), source))).collect();
    for (folder, source) in &templates {
        let is_subchart = folder.parent().is_some_and(|above| above.ends_with("charts"))
            && templates.iter().any(|(other, _)| Some(other.as_path()) == folder.parent().and_then(Path::parent));
        if is_subchart || explorer.found.iter().any(|(_, found)| found.deployment.recipe.location() == Some(folder)) {
            continue;
        }
        let entry = Entry {
            line: Line::first(source),
            tool: "a template",
            label: String::new(),
            is_started_by_hand: true,
            is_direct: true,
        };
        explorer.explore(&entry, &|machine: &mut Machine<'_>| {
            let mut rendering =
                Rendering::new(Recipe::Helm(Helm { chart: folder.clone(), ..Helm::default() }), &entry.line);
            for (folder, source) in &templates {
                let text = machine.with_unknown_actions(&Text::of_file(source));
                rendering.prepared.extend(text.map(|text| (folder.join("Chart.yaml"), text)));
            }
            if rendering.prepared.contains_key(&folder.join("Chart.yaml")) {
                machine.deploy(&Rendering { lacks_values: true, ..rendering }, Applier::Helm);
            }
        });
    }
}
