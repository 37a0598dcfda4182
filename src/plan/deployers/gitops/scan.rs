//! What the files say of Flux and Argo CD before anything is rendered.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use memchr::memmem;
use rayon::prelude::*;
use regex::bytes::Regex;
use rustc_hash::FxHashMap;

use super::deployer::{self, DeployerKind};
use super::inventory::{CLUSTER_LABEL, is_cluster_secret};
use crate::common::files::{Repository, Skip, has_extension};
use crate::common::model::Object;
use crate::text::source::{MAX_INPUT_BYTES, Source};

static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r#"apiVersion"?: *["']?(?:[a-z]+\.(?:toolkit|extensions)\.fluxcd|fluxcd\.controlplane)\.io/"#,
        r#"apiVersion"?: *["']?argoproj\.io/"#,
        r#"kind"?: *["']?App(?:lication(?:Set)?|Project)(?-u:\b)"#,
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

fn has_flux_version(text: &[u8]) -> bool {
    memmem::find(text, b"fluxcd.").is_some() && PATTERNS[0].is_match(text)
}

fn has_argo_version(text: &[u8]) -> bool {
    memmem::find(text, b"argoproj.io/").is_some() && PATTERNS[1].is_match(text)
}

/// An object of Flux, an Application, ApplicationSet or AppProject, or a cluster's Secret. CRDs only name the groups.
pub fn mentions_controller(text: &str) -> bool {
    let text = text.as_bytes();
    has_flux_version(text)
        || (has_argo_version(text) && PATTERNS[2].is_match(text))
        || memmem::find(text, CLUSTER_LABEL.as_bytes()).is_some()
}

/// Whether a YAML file below a folder, but not below one of `except`, mentions a controller.
pub fn any_below(boundary: &Repository, except: &[PathBuf]) -> bool {
    let is_candidate =
        |file: &PathBuf| has_extension(file, &["yaml", "yml"]) && !except.iter().any(|folder| file.starts_with(folder));
    let files =
        boundary.descendants(boundary.root(), Skip::Ignored).into_par_iter().map(|(file, _)| file).filter(is_candidate);
    let suspects = files.filter(|file| boundary.open(file).and_then(has_controller_version).unwrap_or(false));
    suspects.any(|file| boundary.read(&file).is_ok_and(|source| mentions_controller(source.text())))
}

/// It reads a few lines at a time, so that a large file which is no part of the run takes no memory.
fn has_controller_version(file: impl Read) -> io::Result<bool> {
    const BLOCK_BYTES: u64 = 64 << 10;
    let mut reader = BufReader::new(file.take(MAX_INPUT_BYTES));
    let mut block = Vec::new();
    while reader.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)? > 0 {
        reader.read_until(b'\n', &mut block)?;
        if has_flux_version(&block) || has_argo_version(&block) {
            return Ok(true);
        }
        block.clear();
    }
    Ok(false)
}

/// Whether one of the files among `inputs` has text that passes a test.
pub fn any_input(inputs: &[PathBuf], repository: &Repository, test: impl Fn(&str) -> bool) -> bool {
    inputs.iter().any(|input| repository.read_input(input).is_ok_and(|source| test(source.text())))
}

/// What one file holds, as far as it can be read unrendered.
#[derive(Default)]
pub struct ScannedFile {
    /// The kind, name and namespace of each object that deploys others.
    pub deployers: Vec<(DeployerKind, String, String)>,
    /// The names in their `dependsOn`.
    pub awaited: Vec<String>,
    /// Flux's sources, AppProjects and the Secrets of Argo CD's clusters.
    pub given: Vec<Object>,
    /// The folders that they name, supposing that their source is this repository.
    pub claims: Vec<PathBuf>,
    /// It is a template, so that it may hold anything.
    pub is_template: bool,
    /// The folders that a template names outright, though it may not be rendered or read.
    paths: Vec<PathBuf>,
}

pub struct Scan {
    /// Sorted by path.
    files: Vec<ScannedFile>,
    /// For each of them and each folder above one, the positions of those at or below it.
    below: FxHashMap<PathBuf, Range<usize>>,
}

impl Scan {
    pub fn new(files: &[PathBuf], repository: &Repository) -> Self {
        let sources = files.par_iter().filter_map(|file| Some((file, repository.read_input(file).ok()?)));
        let sources = sources.filter(|(_, source)| mentions_controller(source.text()));
        let scanned: BTreeMap<_, _> = sources.map(|(file, source)| (file, scan_file(&source, repository))).collect();
        let mut below = FxHashMap::<PathBuf, Range<usize>>::default();
        for (position, file) in scanned.keys().enumerate() {
            for above in file.ancestors() {
                below.entry(above.into()).or_insert(position..position).end = position + 1;
            }
        }
        Self { files: scanned.into_values().collect(), below }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// What was seen in the files at or below `inputs`.
    pub fn among<'a>(&'a self, inputs: &'a [PathBuf]) -> impl Iterator<Item = &'a ScannedFile> {
        inputs.iter().filter_map(|input| self.below.get(input)).flat_map(|range| &self.files[range.clone()])
    }

    /// The sources, AppProjects or clusters' Secrets of a kind, in all files.
    pub fn all(&self, kind: &str) -> impl Iterator<Item = &Object> {
        self.files.iter().flat_map(|scanned| &scanned.given).filter(move |object| object.kind() == kind)
    }

    /// The Flux source or the AppProject of this kind and name, unless there are several.
    pub fn only(&self, kind: &str, name: &str) -> Option<&Object> {
        let mut namesakes = self.all(kind).filter(|object| kind != "Secret" && object.name() == name);
        namesakes.next().filter(|_| namesakes.next().is_none())
    }

    /// Whether there are objects that deploy others, and all are of this kind.
    pub fn has_only(&self, kind: DeployerKind) -> bool {
        let mut deployers = self.files.iter().flat_map(|scanned| &scanned.deployers).peekable();
        deployers.peek().is_some() && deployers.all(|found| found.0 == kind)
    }

    pub fn paths_in_templates(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().flat_map(|scanned| &scanned.paths).map(PathBuf::as_path)
    }

    /// Whether any file defines an object of this kind and name.
    pub fn defines(&self, kind: DeployerKind, name: &str) -> bool {
        self.files.iter().flat_map(|scanned| &scanned.deployers).any(|found| found.0 == kind && found.1 == name)
    }
}

fn scan_file(source: &Arc<Source>, repository: &Repository) -> ScannedFile {
    let mut scanned = ScannedFile { is_template: source.text().contains("{{"), ..ScannedFile::default() };
    if scanned.is_template {
        let paths = source.text().lines().filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix("path: "));
        scanned.paths =
            paths.map(|path| deployer::from_root(path.trim_matches([' ', '"', '\'']), repository)).collect();
    }
    for object in Object::read_all(source) {
        if object.group() == "source.toolkit.fluxcd.io" || object.kind() == "AppProject" || is_cluster_secret(&object) {
            scanned.given.push(object.clone());
        }
        let Some(kind) = DeployerKind::of(&object) else { continue };
        scanned.deployers.push((kind, object.name().into(), object.namespace().into()));
        let awaited = object.root().dig(&["spec", "dependsOn"]).into_iter().flat_map(|list| list.items());
        scanned.awaited.extend(awaited.map(|entry| entry.str_at("name").into()));
        scanned.claims.extend(deployer::claims(&object, repository));
    }
    scanned
}
