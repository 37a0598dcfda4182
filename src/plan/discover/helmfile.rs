//! A helmfile is not rendered, since it can run programs. Its text still tells which charts it gives values to.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::common::files::{Repository, Skip, holds_examples, normalize};
use crate::common::model::{Recipe, Target};

const NAMES: [&str; 4] = ["helmfile.yaml", "helmfile.yml", "helmfile.yaml.gotmpl", "helmfile.d"];

pub fn is_helmfile(path: &Path) -> bool {
    NAMES.iter().any(|name| path.ends_with(name))
}

/// A chart that one of `helmfiles` installs is rendered without the values that it gets there.
pub fn mark_charts(helmfiles: &[PathBuf], targets: &mut [Target], repository: &Repository) {
    let mut installed = Installed::default();
    for helmfile in helmfiles.iter().filter(|helmfile| !holds_examples(helmfile, repository.root())) {
        installed.add(helmfile, repository);
    }
    for target in targets {
        if let Recipe::Helm(release) = &target.recipe
            && release.values.is_empty()
            && installed.has(&release.chart)
        {
            target.completeness.lacks_values = true;
            target.remarks.notes.push("a helmfile gives it its values, so its faults are warnings".into());
        }
    }
}

#[derive(Default)]
struct Installed {
    folders: BTreeSet<PathBuf>,
    /// Of those that are written as `REPOSITORY/NAME`, which a repository may publish itself.
    names: BTreeSet<OsString>,
}

impl Installed {
    fn has(&self, chart: &Path) -> bool {
        self.folders.contains(chart) || chart.file_name().is_some_and(|name| self.names.contains(name))
    }

    fn add(&mut self, helmfile: &Path, repository: &Repository) {
        let mut files = vec![helmfile.to_owned()];
        if repository.files.is_dir(helmfile) {
            files = repository.descendants(helmfile, Skip::Ignored).into_iter().map(|(file, _)| file).collect();
        }
        for file in files {
            let Ok(source) = repository.read(&file) else { continue };
            // It may be a template, and so is not parsed.
            for line in source.text().lines() {
                let value = line.trim_start_matches([' ', '-']).strip_prefix("chart:");
                let Some(written) = value.and_then(|value| value.split_whitespace().next()) else { continue };
                let chart = normalize(&file.with_file_name(written.trim_matches(['"', '\''])));
                if repository.files.is_dir(&chart) {
                    self.folders.insert(chart);
                } else {
                    self.names.extend(chart.file_name().map(OsString::from));
                }
            }
        }
    }
}
