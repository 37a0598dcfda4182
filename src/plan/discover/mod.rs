//! Finds the targets under the paths that the user named.

mod excludes;
mod finder;
mod roots;
mod search;
mod signs;
pub mod sniff;
mod survey;
mod unlisted;
pub mod values;

pub use excludes::Excludes;
pub use finder::{Discovered, repository_of, variant_suffix};
pub use survey::survey_files;
pub use unlisted::not_listed;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::common::files::{FileKind, Repository};
use crate::common::model::{Fatal, Naming, PassedOver, Recipe};
use crate::render::helm::{CHART_FILE, is_package};
use crate::render::kustomize::{FILE_NAMES, Kustomizations};
use crate::text::memo::Memo;
use finder::Finder;
use sniff::Look;

const REASON: &str = "named on the command line";

pub fn discover(paths: &[PathBuf], kustomizations: &Kustomizations) -> Result<Discovered, Fatal> {
    let mut finder = Finder::new(kustomizations)?;
    finder.add_named(paths)?;
    Ok(finder.finish())
}

/// What a path on the command line stands for.
enum Named {
    Stream(Option<PathBuf>),
    Folder(PathBuf),
    File { file: PathBuf, surroundings: Surroundings },
}

/// What is true of all files in a folder.
#[derive(Clone)]
struct Surroundings {
    /// Canonical.
    folder: Arc<Path>,
    repository: Repository,
    chart: Option<Arc<Path>>,
}

impl Finder<'_> {
    pub fn add_named(&mut self, paths: &[PathBuf]) -> Result<(), Fatal> {
        let folders = Memo::default();
        let classified: Vec<_> = paths.par_iter().map(|path| self.classify(path, &folders)).collect();
        for (path, named) in paths.iter().zip(classified) {
            match named.map_err(|error| Fatal(format!("cannot read {}: {error}", path.display())))? {
                Named::Stream(pipe) => {
                    let reason = if pipe.is_some() { REASON } else { "standard input" };
                    let repository = self.repository(self.settings.files.working_directory());
                    self.add((path.display().to_string(), Naming::Given), reason, Recipe::Stream(pipe), &repository);
                }
                Named::Folder(folder) => self.add_folder(folder),
                Named::File { file, surroundings } => self.add_file(file, &surroundings),
            }
        }
        Ok(())
    }

    fn classify(&self, path: &Path, folders: &Memo<PathBuf, Option<Surroundings>>) -> io::Result<Named> {
        if path == Path::new("-") {
            return Ok(Named::Stream(None));
        }
        let is_file = match self.settings.files.look_up(path) {
            Ok(entry) if entry.is_dir => return Ok(Named::Folder(entry.real.clone())),
            Ok(entry) => entry.is_file,
            // A pipe may have no path that it resolves to.
            Err(_) => path.metadata()?.is_file(),
        };
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let surroundings =
            folders.get(parent.to_owned(), || Some(self.surroundings(&self.settings.files.look_up(parent).ok()?.real)));
        let surroundings = surroundings.ok_or_else(|| io::Error::other("its folder cannot be read"))?;
        let file = surroundings.folder.join(path.file_name().unwrap_or_default());
        // A hook passes on whatever a pull request adds, so in a checkout even a named link must stay inside.
        if (!is_file || self.settings.files.kind(&file).is_ok_and(|kind| kind == FileKind::Link))
            && !surroundings.repository.is_checkout()
        {
            return Ok(Named::Stream(Some(path.into())));
        }
        Ok(Named::File { file, surroundings })
    }

    fn surroundings(&self, folder: &Path) -> Surroundings {
        let repository = self.repository(folder);
        let inside = folder.ancestors().take_while(|above| above.starts_with(repository.root()));
        let mut charts = inside.filter(|above| repository.files.is_file(&above.join(CHART_FILE)));
        let mut chart = charts.next();
        // A subchart is rendered with its parent.
        for outer in charts {
            chart = chart.map(|inner| if inner.parent() == Some(&outer.join("charts")) { outer } else { inner });
        }
        Surroundings { folder: folder.into(), chart: chart.map(Arc::from), repository }
    }

    fn add_folder(&mut self, folder: PathBuf) {
        let Surroundings { repository, chart, .. } = self.surroundings(&folder);
        match chart.filter(|chart| folder.starts_with(chart.join("templates")) || folder == chart.join("ci")) {
            Some(chart) => self.add_chart(&chart, None, &repository),
            None => self.search(&folder, &repository),
        }
        self.found.searched.push(folder);
    }

    fn add_file(&mut self, file: PathBuf, Surroundings { folder, repository, chart }: &Surroundings) {
        let is_part_of = |chart: &&Path| {
            file.strip_prefix(chart).is_ok_and(|inner| inner.iter().any(|step| step == "templates"))
                || repository.read(&file).is_ok_and(|source| sniff::look(source.text()) != Look::Manifest)
        };
        if self.excludes.covers(&file, false) {
            self.skip(&file, PassedOver::Excluded);
        } else if FILE_NAMES.iter().any(|name| file.ends_with(name)) {
            self.add_kustomizations(&[folder.to_path_buf()].into(), folder, repository);
        } else if is_package(&file, &repository.files)
            && chart.as_deref().is_none_or(|chart| !file.starts_with(chart.join("charts")))
        {
            self.add_chart(&file, None, repository);
        } else if let Some(chart) = chart.as_deref().filter(is_part_of) {
            self.add_chart(chart, Some(&file), repository);
        } else {
            self.add(self.name_at(&file, ""), REASON, Recipe::Files(vec![file]), repository);
        }
    }
}
