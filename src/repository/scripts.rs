//! What a repository's scripts, pipelines and documentation say of filling in its manifests.

use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use rustc_hash::FxHashSet;

use super::gate::Repository;
use super::lookup::size;
use super::paths::has_extension;
use super::walk::Skip;
use crate::syntax::blanks::{is_outside_word, shouted_words};

const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// They are read when the first question is asked.
#[derive(Debug)]
pub struct Scripts {
    repository: Repository,
    digest: OnceLock<Digest>,
}

#[derive(Debug, Default)]
struct Digest {
    runs_envsubst: bool,
    sets_namespace: bool,
    sets_image: bool,
    variables: FxHashSet<String>,
    /// The lines that replace text.
    replacements: String,
}

impl Scripts {
    pub fn new(repository: &Repository) -> Self {
        Self { repository: repository.clone(), digest: OnceLock::new() }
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

    /// Whether something gives a kustomization a namespace before it is built.
    pub fn set_namespace(&self) -> bool {
        self.digest().sets_namespace
    }

    /// Whether something gives a chart its image with `--set`.
    pub fn set_image(&self) -> bool {
        self.digest().sets_image
    }

    /// clusterctl substitutes variables in all that a provider of Cluster API ships.
    pub fn are_for_clusterctl(&self) -> bool {
        let metadata = self.repository.read(&self.repository.root().join("metadata.yaml"));
        metadata.is_ok_and(|source| source.text().contains("clusterctl.cluster.x-k8s.io"))
    }

    fn digest(&self) -> &Digest {
        static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            [
                r"envsubst|clusterctl generate|templatefile\(|replacetokens",
                r"(?-u)(?i)\b(?:g?sed|perl|replace)\b",
                r#"(?-u)(?i)--set(?:-string)?[ =]["']?[\w.]*image[\w.]*="#,
            ]
            .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
        });
        self.digest.get_or_init(|| {
            let [substitutes, replaces, sets_image] = &*PATTERNS;
            let mut digest = Digest { runs_envsubst: self.are_for_clusterctl(), ..Digest::default() };
            for (file, _) in self.repository.descendants(self.repository.root(), Skip::Ignored) {
                let is_small = || size(&file) <= MAX_SCRIPT_BYTES;
                if !is_script(file.strip_prefix(self.repository.root()).unwrap_or(&file)) || !is_small() {
                    continue;
                }
                let Ok(source) = self.repository.read(&file) else { continue };
                digest.runs_envsubst |= substitutes.is_match(source.text());
                digest.sets_namespace |= source.text().contains("edit set namespace");
                // Nearly every chart's README shows how, and its defaults must work all the same.
                digest.sets_image |= !has_extension(&file, &["md"]) && sets_image.is_match(source.text());
                digest.variables.extend(shouted_words(source.text()).map(String::from));
                let lines = source.text().split_inclusive('\n');
                digest.replacements.extend(lines.filter(|line| replaces.is_match(line)));
            }
            digest
        })
    }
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
