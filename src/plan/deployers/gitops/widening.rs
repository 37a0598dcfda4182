//! What else in a repository may let an AppProject allow more than its own file says.

use rayon::prelude::*;

use crate::common::files::{Repository, Skip, has_extension};

const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Default)]
pub struct Widening {
    /// Argo CD's settings have that key: in its ConfigMap, a patch, or the values of its chart.
    pub has_global_projects: bool,
    /// A kustomization patches AppProjects.
    pub has_patches: bool,
}

impl Widening {
    pub fn search(repository: &Repository) -> Self {
        let files = repository.descendants(repository.root(), Skip::Ignored).into_par_iter();
        let found = files.filter_map(|(file, _)| {
            if !has_extension(&file, &["yaml", "yml", "tf"]) || repository.files.size(&file) > MAX_FILE_BYTES {
                return None;
            }
            let source = repository.read(&file).ok()?;
            let has = |word: &str| {
                let is_set = |line: &str| line.contains(word) && !line.trim_start().starts_with('#');
                source.text().contains(word) && source.text().lines().any(is_set)
            };
            let is_kustomization = file.file_stem().is_some_and(|stem| stem == "kustomization");
            Some(Self {
                has_global_projects: has("globalProjects"),
                has_patches: is_kustomization && has("AppProject"),
            })
        });
        found.reduce(Self::default, |one, other| Self {
            has_global_projects: one.has_global_projects || other.has_global_projects,
            has_patches: one.has_patches || other.has_patches,
        })
    }
}
