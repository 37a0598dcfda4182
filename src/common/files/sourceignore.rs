//! The files of a source that Flux leaves out of the archive which it builds from.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use ignore::gitignore::Gitignore;

use super::gate::Repository;
use super::walk::{Skip, ignore_rules};
use crate::text::memo::Memo;

const FILE_NAME: &str = ".sourceignore";

const ALWAYS: &str = ".git/\n.gitignore\n.gitmodules\n.gitattributes";

/// Any pattern anywhere in the source switches all of these off.
const BY_DEFAULT: &str = "*.jpg\n*.jpeg\n*.gif\n*.png\n*.wmv\n*.flv\n*.tar.gz\n*.zip\n.github/\n.circleci/\n.travis.yml\n\
    .gitlab-ci.yml\nappveyor.yml\n.drone.yml\ncloudbuild.yaml\ncodeship-services.yml\ncodeship-steps.yml\n\
    .goreleaser.yml\n.sops.yaml\n.flux.yaml";

static BUILT_IN: LazyLock<[Gitignore; 2]> =
    LazyLock::new(|| [ALWAYS, BY_DEFAULT].map(|it| ignore_rules(".".as_ref(), it)));

/// One for each line, since Flux goes by the last line that matches a file or any folder above it.
type Patterns = Arc<[Gitignore]>;

pub struct SourceIgnore {
    source: Repository,
    /// The source's `ignore`.
    pub written: String,
    own: Patterns,
    by_folder: Memo<PathBuf, Patterns>,
    by_file: Memo<OsString, bool>,
    has_any: OnceLock<bool>,
}

impl SourceIgnore {
    pub fn new(source: Repository, ignore: &str) -> Self {
        Self {
            written: ignore.into(),
            own: patterns(source.root(), ignore),
            source,
            by_folder: Memo::default(),
            by_file: Memo::default(),
            has_any: OnceLock::new(),
        }
    }

    pub fn root(&self) -> &Path {
        self.source.root()
    }

    /// The `.sourceignore` files that count in a folder.
    pub fn files_above(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        let above = folder.ancestors().take_while(|above| above.starts_with(self.root()));
        above.map(|above| above.join(FILE_NAME)).filter(|file| self.source.files.is_file(file))
    }

    pub fn ignores(&self, file: &Path) -> bool {
        self.by_file.get(file.into(), || self.matches(file))
    }

    fn matches(&self, file: &Path) -> bool {
        let Ok(inner) = file.strip_prefix(self.root()) else { return false };
        let folders = file.ancestors().skip(1).take_while(|above| above.starts_with(self.root()));
        for patterns in std::iter::once(self.own.clone()).chain(folders.map(|folder| self.patterns_in(folder))) {
            let mut verdicts = patterns.iter().rev().map(|pattern| pattern.matched_path_or_any_parents(file, false));
            if let Some(verdict) = verdicts.find(|verdict| !verdict.is_none()) {
                return verdict.is_ignore();
            }
        }
        let [always, by_default] =
            BUILT_IN.each_ref().map(|it| it.matched_path_or_any_parents(inner, false).is_ignore());
        always || (by_default && !self.has_any())
    }

    /// Why the archive lacks a path that leads to `real`. `file` is `real`, or what stands for it if it is a folder.
    pub fn why_left_out(&self, named: &Path, real: &Path, file: &Path) -> Option<&'static str> {
        if named != real && named.starts_with(self.root()) {
            return Some("its archive of the source holds no symbolic link");
        }
        let why = || {
            if self.has_any() { "a pattern leaves it out of the source" } else { "it leaves such files out by default" }
        };
        self.ignores(file).then(why)
    }

    fn patterns_in(&self, folder: &Path) -> Patterns {
        let read = || self.source.read(&folder.join(FILE_NAME)).map(|file| patterns(folder, file.text()));
        self.by_folder.get(folder.to_owned(), || read().unwrap_or_default())
    }

    fn has_any(&self) -> bool {
        *self.has_any.get_or_init(|| {
            let is_in = |file: &Path| {
                file.ends_with(FILE_NAME) && file.parent().is_some_and(|it| !self.patterns_in(it).is_empty())
            };
            !self.own.is_empty()
                || is_in(&self.root().join(FILE_NAME))
                || self.source.descendants(self.root(), Skip::Ignored).iter().any(|(file, _)| is_in(file))
        })
    }
}

fn patterns(folder: &Path, text: &str) -> Patterns {
    let lines = text.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty());
    lines.map(|line| ignore_rules(folder, line)).collect()
}

impl PartialEq for SourceIgnore {
    fn eq(&self, other: &Self) -> bool {
        (self.root(), &self.written) == (other.root(), &other.written)
    }
}

impl std::hash::Hash for SourceIgnore {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.root(), &self.written).hash(state);
    }
}

impl std::fmt::Debug for SourceIgnore {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("SourceIgnore").field(&self.written).finish()
    }
}
