//! What a repository's scripts, pipelines and documentation say of filling in its manifests.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use regex::{Regex, RegexSet};
use rustc_hash::FxHashSet;

use super::gate::Repository;
use super::paths::has_extension;
use super::walk::Skip;
use super::written::Written;
use crate::text::source::Source;
use crate::text::syntax::blanks::{is_outside_word, shouted_words};

const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// They are read when the first question is asked.
#[derive(Debug)]
pub struct Scripts {
    repository: Repository,
    digest: OnceLock<Digest>,
    written: OnceLock<Vec<Written>>,
}

/// What a script may do before or after a render.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BuildStep {
    SetNamespace,
    SetImage,
    MakeChartTemplate,
}

const STEPS: [(BuildStep, &str); 4] = [
    (BuildStep::SetNamespace, "edit set namespace"),
    (BuildStep::SetImage, r#"(?i-u)--set(?:-string)?[ =]["']?[\w.]*image[\w.]*="#),
    (BuildStep::SetImage, r"(?-u)\b(?:sed|yq) [ -~]*(?:tag|image)[ -~]*values\.yaml"),
    (BuildStep::MakeChartTemplate, r"(?i-u)kustomize[ -~]*(?:>| -o )[ -~]*templates/"),
];

#[derive(Debug, Default)]
struct Digest {
    runs_envsubst: bool,
    steps: FxHashSet<BuildStep>,
    variables: FxHashSet<String>,
    /// The lines that replace text.
    replacements: String,
}

impl Scripts {
    pub fn new(repository: &Repository) -> Self {
        Self { repository: repository.clone(), digest: OnceLock::new(), written: OnceLock::new() }
    }

    /// Whether something seems to fill in `${name}`.
    pub fn substitute(&self, name: &str) -> bool {
        self.digest().runs_envsubst || self.digest().variables.contains(name) || self.replace(name)
    }

    /// Whether a line that replaces text has this text.
    pub fn replace(&self, text: &str) -> bool {
        let is_in_word = |letter: char| !is_outside_word(letter);
        let all = &self.digest().replacements;
        let mut found = all.match_indices(text).take_while(|_| !text.is_empty());
        found.any(|(at, _)| !all[..at].ends_with(is_in_word) && !all[at + text.len()..].starts_with(is_in_word))
    }

    pub fn have(&self, step: BuildStep) -> bool {
        self.digest().steps.contains(&step)
    }

    /// Whether a command seems to write this file.
    pub fn write(&self, path: &Path) -> bool {
        let written = self.written.get_or_init(|| {
            let mut written = Vec::new();
            for (file, source) in self.read(may_have_commands) {
                if let Some(folder) = file.parent() {
                    written.extend(Written::all_in(source.text(), folder));
                }
            }
            written
        });
        written.iter().any(|it| it.may_be(path))
    }

    /// `is_wanted` gets a path from the root.
    fn read(&self, is_wanted: fn(&Path) -> bool) -> impl Iterator<Item = (PathBuf, Arc<Source>)> {
        let root = self.repository.root();
        let files = self.repository.descendants(root, Skip::Ignored).into_iter().map(|(file, _)| file);
        files
            .filter(move |file| {
                is_wanted(file.strip_prefix(root).unwrap_or(file))
                    && self.repository.files.size(file) <= MAX_SCRIPT_BYTES
            })
            .filter_map(|file| self.repository.read(&file).ok().map(|source| (file, source)))
    }

    /// clusterctl substitutes variables in all that a provider of Cluster API ships.
    pub fn are_for_clusterctl(&self) -> bool {
        let metadata = self.repository.read(&self.repository.root().join("metadata.yaml"));
        metadata.is_ok_and(|source| source.text().contains("clusterctl.cluster.x-k8s.io"))
    }

    fn digest(&self) -> &Digest {
        static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [r"envsubst|clusterctl generate|templatefile\(|replacetokens", r"(?-u)(?i)\b(?:g?sed|perl|replace)\b"]
                .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
        });
        static STEP_PATTERNS: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new(STEPS.map(|(_, pattern)| pattern)).expect("the patterns are valid"));
        self.digest.get_or_init(|| {
            let [substitutes, replaces] = &*PATTERNS;
            let mut digest = Digest { runs_envsubst: self.are_for_clusterctl(), ..Digest::default() };
            for (file, source) in self.read(is_script) {
                digest.runs_envsubst |= substitutes.is_match(source.text());
                let steps = STEP_PATTERNS.matches(source.text()).into_iter().map(|position| STEPS[position].0);
                // Nearly every chart's README shows how to set its image, and its defaults must work all the same.
                digest
                    .steps
                    .extend(steps.filter(|step| *step != BuildStep::SetImage || !has_extension(&file, &["md"])));
                digest.variables.extend(shouted_words(source.text()).map(String::from));
                let lines = source.text().split_inclusive('\n');
                digest.replacements.extend(lines.filter(|line| replaces.is_match(line)));
            }
            digest
        })
    }
}

/// Also a program without an extension, and the steps of a pipeline that runs in a cluster.
fn may_have_commands(file: &Path) -> bool {
    let is_of_pipeline = || ["task", "tekton", "workflow"].iter().any(|word| file.to_string_lossy().contains(word));
    is_script(file) || file.extension().is_none() || (has_extension(file, &["yaml", "yml"]) && is_of_pipeline())
}

fn is_script(file: &Path) -> bool {
    const STARTS: [&str; 9] = [
        "makefile",
        "justfile",
        "taskfile",
        "jenkinsfile",
        "tiltfile",
        "cloudbuild",
        "azure-pipelines",
        "bitbucket-pipelines",
        "buildspec",
    ];
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    // Pipelines live in hidden files and folders, such as `.github` and `.gitlab-ci.yml`.
    let is_pipeline = file.to_string_lossy().starts_with('.') && has_extension(file, &["yaml", "yml"]);
    is_pipeline
        || has_extension(file, &["sh", "bash", "mk", "ps1", "py", "tf", "groovy", "md"])
        || STARTS.iter().any(|start| name.starts_with(start))
}
