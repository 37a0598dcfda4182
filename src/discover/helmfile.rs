//! A helmfile is not rendered, since it can run programs. Its text still tells which charts it gives values to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::model::{Recipe, Target};
use crate::repository::{self, Repository, Skip, normalize};

const NAMES: [&str; 4] = ["helmfile.yaml", "helmfile.yml", "helmfile.yaml.gotmpl", "helmfile.d"];

pub fn is_helmfile(path: &Path) -> bool {
    NAMES.iter().any(|name| path.ends_with(name))
}

/// A chart that one of `helmfiles` installs is rendered without the values that it gets there.
pub fn mark_charts(helmfiles: &[PathBuf], targets: &mut [Target], repository: &Repository) {
    let charts: BTreeSet<_> = helmfiles.iter().flat_map(|helmfile| charts_of(helmfile, repository)).collect();
    for target in targets {
        if matches!(&target.recipe, Recipe::Helm(release) if release.values.is_empty() && charts.contains(&release.chart))
        {
            target.completeness.lacks_values = true;
            target.remarks.notes.push("a helmfile gives it its values, so its faults are warnings".into());
        }
    }
}

/// Only those below it count: one that reaches up is more likely an example of the chart's use.
fn charts_of(helmfile: &Path, repository: &Repository) -> Vec<PathBuf> {
    let mut files = vec![helmfile.to_owned()];
    if repository::is_dir(helmfile) {
        files = repository.descendants(helmfile, Skip::Ignored).into_iter().map(|(file, _)| file).collect();
    }
    let mut charts = Vec::new();
    for file in files {
        let Ok(source) = repository.read(&file) else { continue };
        // It may be a template, and so is not parsed.
        for line in source.text().lines() {
            let value = line.trim_start_matches([' ', '-']).strip_prefix("chart:");
            let Some(path) = value.and_then(|value| value.split_whitespace().next()) else { continue };
            charts.push(normalize(&file.with_file_name(path.trim_matches(['"', '\'']))));
        }
    }
    charts.retain(|chart| helmfile.parent().is_some_and(|folder| chart.starts_with(folder)));
    charts
}
