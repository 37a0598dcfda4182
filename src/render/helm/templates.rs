//! Which of a chart's own templates give objects.

use std::collections::BTreeSet;

use super::chart::Chart;
use crate::common::files;
use crate::common::model::Render;
use crate::text::template;

/// helm runs such a file only for its `define`s.
pub fn is_partial(name: &str) -> bool {
    name.rsplit('/').next().is_some_and(|file| file.starts_with('_'))
}

/// Those that can, from the chart's root.
pub fn with_objects(chart: &Chart) -> Vec<String> {
    let files = chart.files.below(&chart.folder.join("templates"));
    let names = files.iter().map(|file| files::relative(file, &chart.folder));
    let has_objects = |name: &String| {
        let Some(source) = chart.read(name).filter(|_| !is_partial(name) && !name.ends_with("NOTES.txt")) else {
            return false;
        };
        let has = |word: &str| source.text().contains(word);
        ["kind", "include", "template ", "toYaml", "tpl", ".Files"].into_iter().any(has)
            && (!has("define ") || template::prints(&source))
    };
    names.filter(has_objects).collect()
}

/// Those that did. `None` if the chart was not rendered.
pub fn rendered_templates(render: &Render) -> Option<BTreeSet<String>> {
    let text = render.sources.first()?.text();
    let comments = memchr::memmem::find_iter(text.as_bytes(), "# Source: ");
    let names = comments.filter_map(|at| text[at..].lines().next()?.split_once('/')).map(|(_, name)| name);
    Some(names.filter(|name| name.starts_with("templates/")).map(String::from).collect())
}
