//! A chart's `Chart.yaml`, and the files that helm would load with it.

use std::io;
use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;
use serde::Deserialize;

use crate::repository::Repository;

pub const FILE_NAME: &str = "Chart.yaml";

/// Where a chart of `apiVersion: v1` lists its dependencies.
pub const REQUIREMENTS: &str = "requirements.yaml";

/// More than any chart has. Links to folders can multiply a few files beyond measure.
const MAX_FILES: usize = 100_000;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Chart {
    pub name: String,
    pub version: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    dependencies: Option<Vec<Dependency>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Dependency {
    pub name: String,
    pub version: Option<String>,
    pub repository: Option<String>,
    pub alias: Option<String>,
}

impl Chart {
    /// What cannot be read counts as empty: helm will say what is wrong with it.
    pub fn read(folder: &Path, repository: &Repository) -> Self {
        let read = |name| Self::read_file(&folder.join(name), repository);
        let mut chart = read(FILE_NAME).unwrap_or_default();
        if let Some(requirements) = read(REQUIREMENTS).and_then(|file| file.dependencies) {
            chart.dependencies = Some(requirements);
        }
        chart
    }

    /// The version of a dependency that the lock file holds, or else the range that is asked for.
    pub fn locked_version(folder: &Path, dependency: &Dependency, repository: &Repository) -> String {
        let lock =
            ["Chart.lock", "requirements.lock"].iter().find_map(|name| Self::read_file(&folder.join(name), repository));
        let mut locked = lock.iter().flat_map(Self::dependencies).filter(|locked| locked.name == dependency.name);
        let version = locked.find_map(|locked| locked.version.as_ref().filter(|version| dependency.admits(version)));
        version.or(dependency.version.as_ref()).cloned().unwrap_or_default()
    }

    fn read_file(file: &Path, repository: &Repository) -> Option<Self> {
        serde_yaml::from_str(repository.read(file).ok()?.text()).ok()
    }

    pub fn is_library(&self) -> bool {
        self.kind.as_deref() == Some("library")
    }

    pub fn dependencies(&self) -> &[Dependency] {
        self.dependencies.as_deref().unwrap_or_default()
    }
}

impl Dependency {
    /// Whether its constraint surely admits the version.
    pub fn admits(&self, version: &str) -> bool {
        let Ok(version) = semver::Version::parse(version.trim_start_matches('v')) else { return false };
        self.version.as_deref().unwrap_or("*").split("||").map(str::trim).any(|range| {
            // To helm a bare version is exact; to the semver crate it is a caret range.
            let is_bare = range.starts_with(|first: char| first.is_ascii_digit()) && !range.contains(['x', 'X', '*']);
            let range = if is_bare { format!("={range}") } else { range.replace(',', "").replace(" <", ", <") };
            semver::VersionReq::parse(&range).is_ok_and(|range| range.matches(&version))
        })
    }
}

/// The files below a chart's folder, through links as helm goes.
#[derive(Debug, Default)]
pub struct ChartFiles {
    /// Sorted, by their paths through the folder.
    pub files: Vec<PathBuf>,
    pub bytes: u64,
    pub links: Vec<PathBuf>,
    /// Something that helm must not read is not listed, so only a copy of `files` may be rendered.
    pub is_filtered: bool,
    pub faults: Vec<(PathBuf, io::Error)>,
}

impl ChartFiles {
    pub fn list(folder: &Path, repository: &Repository) -> Self {
        let mut listing = Self::default();
        match repository.resolve(folder) {
            Ok(real) => listing.descend(folder, &mut vec![real], repository),
            Err(error) => listing.faults.push((folder.to_owned(), error)),
        }
        listing.files.sort_unstable();
        if !listing.faults.is_empty() {
            listing.excuse_ignored(folder, repository);
        }
        listing
    }

    /// `above` holds the real paths of the folder and those that it was entered from.
    fn descend(&mut self, folder: &Path, above: &mut Vec<PathBuf>, repository: &Repository) {
        let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        match entries {
            Ok(mut entries) => {
                entries.sort_by_cached_key(std::fs::DirEntry::file_name);
                for entry in entries {
                    if let Err(error) = self.add(&entry, above, repository) {
                        self.faults.push((entry.path(), error));
                    }
                }
            }
            Err(error) => self.faults.push((folder.to_owned(), error)),
        }
    }

    fn add(&mut self, entry: &std::fs::DirEntry, above: &mut Vec<PathBuf>, repository: &Repository) -> io::Result<()> {
        let path = entry.path();
        let mut metadata = entry.metadata()?;
        let mut real = above.last().map(|folder| folder.join(entry.file_name())).unwrap_or_default();
        if metadata.is_symlink() {
            self.links.push(path.clone());
            real = repository.resolve(&path)?;
            metadata = real.metadata()?;
        }
        if real.strip_prefix(repository.root()).is_ok_and(|inner| inner.iter().any(|step| step == ".git")) {
            // It may hold the token that the checkout was made with.
            self.is_filtered = true;
        } else if self.files.len() + self.links.len() > MAX_FILES {
            return Err(io::Error::other(format!("the chart has more than the limit of {MAX_FILES} files")));
        } else if metadata.is_file() {
            self.bytes += metadata.len();
            self.files.push(path);
        } else if !metadata.is_dir() {
            return Err(io::Error::other("it is not a regular file"));
        } else if above.iter().any(|folder| folder.starts_with(&real)) {
            return Err(io::Error::other("it is a link to a folder that holds it"));
        } else {
            above.push(real);
            self.descend(&path, above, repository);
            above.pop();
        }
        Ok(())
    }

    /// helm does not stumble over what `.helmignore` names, such as the links of a Python environment.
    fn excuse_ignored(&mut self, folder: &Path, repository: &Repository) {
        let Ok(rules) = repository.read(&folder.join(".helmignore")) else { return };
        let mut builder = GitignoreBuilder::new(folder);
        rules.text().lines().for_each(|line| drop(builder.add_line(None, line)));
        if let Ok(ignored) = builder.build() {
            self.faults.retain(|(path, _)| !ignored.matched_path_or_any_parents(path, false).is_ignore());
            self.is_filtered = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_are_read_as_helm_reads_them() {
        let cases = [
            ("2.x.x", "2.31.4", true),
            ("2.x.x", "3.0.0", false),
            ("4.47.*", "4.47.1", true),
            ("1.2.3", "1.2.4", false),
            ("1.2.3", "1.2.3", true),
            (">=1.0.0 <2.0.0", "1.5.0", true),
            ("~1.2.0 || ^3.0.0", "3.1.0", true),
        ];
        for (range, version, expected) in cases {
            let dependency = Dependency { version: Some(range.into()), ..Dependency::default() };
            assert_eq!(dependency.admits(version), expected, "{range} {version}");
        }
    }
}
