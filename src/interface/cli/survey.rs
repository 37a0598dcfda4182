//! What `kubevet init` learns of a repository from its text.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::common::files::{self, Repository, Skip, has_extension};
use crate::kubernetes::schema::builtin::{NEWEST, OLDEST};
use crate::render::helm::CHART_FILE;

/// A larger file is generated, and states nothing.
const MAX_BYTES: u64 = 200_000;

/// A setting such as `kubernetesVersion`, or the image or release of a kubelet.
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    let setting = r#"(?i:(?:kubernetes|k8s|cluster)[_-]?version)["']?\s*[:=]\s*["']?v?"#;
    Regex::new(&format!(r"(?:{setting}|/kubelet:v|kindest/node:v)1\.(\d\d)\b|\bv1\.(\d\d)\.\d+\+(?:k3s|rke2|k0s)"))
        .expect("it is valid")
});

pub struct Survey {
    /// The minor number that most files state, and the first of them.
    pub version: Option<(u8, String)>,
    /// It has charts, and no Flux or Argo CD objects that deploy them.
    pub is_of_charts: bool,
}

impl Survey {
    pub fn of(repository: &Repository, folder: &Path) -> Self {
        let (mut stated, mut has_charts, mut has_deployers) = (BTreeMap::<u8, Vec<String>>::new(), false, false);
        for (path, kind) in repository.descendants(folder, Skip::Ignored) {
            has_charts |= path.ends_with(CHART_FILE);
            let is_small = kind.is_file() && path.metadata().is_ok_and(|metadata| metadata.len() <= MAX_BYTES);
            let Some(source) =
                (is_small && !has_extension(&path, &["md"])).then(|| repository.read(&path).ok()).flatten()
            else {
                continue;
            };
            let (name, text) = (files::relative(&path, folder), source.text());
            let is_deployer = ["\nkind: HelmRelease", "\nkind: Application"].iter().any(|line| text.contains(line));
            has_deployers |= is_deployer && !name.contains("templates/");
            // The name of a file such as `kubernetes_version` is its key.
            let with_name = format!("{name}: {text}");
            let found =
                VERSION.captures(&with_name).and_then(|found| found.get(1).or(found.get(2))?.as_str().parse().ok());
            if let Some(minor) = found.filter(|minor| (OLDEST..=NEWEST).contains(minor)) {
                stated.entry(minor).or_default().push(name);
            }
        }
        let version =
            stated.into_iter().max_by_key(|(_, files)| files.len()).map(|(minor, files)| (minor, files[0].clone()));
        Self { version, is_of_charts: has_charts && !has_deployers }
    }
}
