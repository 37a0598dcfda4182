//! hologit makes a branch from several repositories and renders the charts in it, as the files in `.holo` say.

use std::path::Path;
use std::sync::LazyLock;

use globset::GlobBuilder;
use regex::Regex;

use crate::common::files::{Repository, normalize};

/// A key of TOML, with a list or the rest of its line.
static SETTING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^[ \t]*([a-z_]+)[ \t]*=[ \t]*(\[[^\]]*\]|.*)").expect("it is valid"));

/// Whether a mapping puts a file at this path. `.holo/branches/BRANCH/FOLDER.toml` fills `FOLDER`.
pub fn adds(path: &Path, repository: &Repository) -> bool {
    let Ok(inner) = path.strip_prefix(repository.root()) else { return false };
    let branches = repository.entries(&repository.root().join(".holo/branches")).unwrap_or_default();
    branches.iter().any(|(branch, _)| {
        inner.ancestors().filter(|folder| folder.file_name().is_some()).any(|folder| {
            let mapping = repository.read(&branch.join(folder).with_added_extension("toml"));
            mapping.is_ok_and(|mapping| inner.strip_prefix(folder).is_ok_and(|file| takes(mapping.text(), file)))
        })
    })
}

/// Whether a lens renders the chart with values files.
pub fn gives_values(chart: &Path, repository: &Repository) -> bool {
    let lenses = repository.entries(&repository.root().join(".holo/lenses")).unwrap_or_default();
    lenses.iter().filter_map(|(lens, _)| repository.read_input(lens).ok()).any(|lens| {
        let path = |key| strings(lens.text(), key).first().copied().unwrap_or_default();
        !strings(lens.text(), "value_files").is_empty()
            && normalize(&repository.root().join(path("root")).join(path("chart_path"))) == chart
    })
}

/// `file` is empty for the mapping's own folder.
fn takes(mapping: &str, file: &Path) -> bool {
    let matches = |pattern: &str| {
        GlobBuilder::new(pattern).literal_separator(true).build().is_ok_and(|it| it.compile_matcher().is_match(file))
    };
    let patterns = strings(mapping, "files");
    file.as_os_str().is_empty()
        || (patterns.iter().copied().any(matches)
            && !patterns.iter().filter_map(|it| it.strip_prefix('!')).any(matches))
}

/// The string of a key, or those of its list.
fn strings<'a>(toml: &'a str, key: &str) -> Vec<&'a str> {
    let value = SETTING.captures_iter(toml).find(|found| &found[1] == key).and_then(|found| found.get(2));
    value.map_or("", |value| value.as_str()).split(['"', '\'']).skip(1).step_by(2).collect()
}
