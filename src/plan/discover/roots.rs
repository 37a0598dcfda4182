//! Which kustomizations are built: those that no other one uses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::common::files::{Files, Repository, has_extension, normalize};
use crate::common::model::{Doubt, Doubts, Unknown};
use crate::render::kustomize::{Destination, Kustomizations, Role, kustomization_in};

pub struct Root {
    pub folder: PathBuf,
    pub reason: String,
    pub doubts: Doubts,
}

/// What one kustomization names.
#[derive(Default)]
struct Links {
    is_component: bool,
    /// It is a component with an ApplicationSet, which tells how other folders are deployed.
    has_set: bool,
    has_remote: bool,
    /// Folders that it builds.
    children: Vec<PathBuf>,
    /// Files and charts, canonical.
    taken: Vec<PathBuf>,
    disabled: Vec<PathBuf>,
    vars: Vec<String>,
}

pub struct Graph {
    links: FxHashMap<PathBuf, Links>,
    files: Files,
}

impl Graph {
    /// The kustomizations in these folders, and those that they lead to.
    pub fn new(folders: &BTreeSet<PathBuf>, kustomizations: &Kustomizations, repository: &Repository) -> Self {
        let mut graph = FxHashMap::<PathBuf, Links>::default();
        let mut next = folders.clone();
        while !next.is_empty() {
            let read = |folder: PathBuf| (Links::of(&folder, kustomizations, repository), folder);
            let level: Vec<_> = next.into_par_iter().map(read).collect();
            next = level.iter().flat_map(|(links, _)| links.children.clone()).collect();
            graph.extend(level.into_iter().map(|(links, folder)| (folder, links)));
            next.retain(|folder| !graph.contains_key(folder));
        }
        Self { links: graph, files: repository.files.clone() }
    }

    pub fn taken(&self) -> FxHashSet<&Path> {
        self.links.values().flat_map(|links| &links.taken).map(PathBuf::as_path).collect()
    }

    /// The files that a kustomization and its bases name. `None` if some are not known.
    pub fn files_below<'a>(&'a self, folder: &'a Path) -> Option<impl Iterator<Item = &'a PathBuf>> {
        self.links.get(folder)?;
        let family = self.below([folder]);
        let is_known = family.iter().all(|&folder| !self.links[folder].has_remote) && !self.links[folder].is_component;
        is_known.then(|| family.into_iter().flat_map(|folder| &self.links[folder].taken))
    }

    /// The roots among `found`. `named` is built in any case. So are the largest local parts of a
    /// root whose remote base is not at hand. Test data is not built, so it does not stand for what it uses.
    pub fn roots(&self, found: &BTreeSet<PathBuf>, named: &Path, is_test_data: impl Fn(&Path) -> bool) -> Vec<Root> {
        let (mut used, mut tested) = (FxHashSet::default(), FxHashSet::default());
        for (folder, links) in &self.links {
            if !links.children.is_empty() && is_test_data(folder) {
                for child in &links.children {
                    if is_test_data(child) {
                        used.insert(child);
                    } else {
                        tested.insert(child);
                    }
                }
                continue;
            }
            // An operator's `config/default` is also deployed by itself.
            let is_bundle_source = links.is_bundle_source();
            used.extend(links.children.iter().filter(|child| !is_bundle_source || !child.ends_with("default")));
        }
        let mut tops: Vec<_> = found.iter().filter(|&folder| folder == named || !used.contains(folder)).collect();
        let mut covered = self.below(tops.iter().map(|top| top.as_path()));
        // Kustomizations that use each other have no root, and kustomize must get to say so.
        for folder in found {
            if !covered.contains(folder.as_path()) {
                covered.extend(self.below([folder.as_path()]));
                tops.push(folder);
            }
        }
        tops.retain(|&folder| folder == named || !self.links[folder].is_component || self.links[folder].has_set);

        let disabled: BTreeSet<_> = self.links.values().flat_map(|links| &links.disabled).collect();
        let root = |&folder: &&PathBuf| {
            let (reason, is_part) = match folder {
                _ if self.links[folder].is_component && folder != named => ("a component with an ApplicationSet", true),
                _ if self.links[folder].is_component => ("a component that was named", true),
                _ if folder == named => ("a kustomization that was named", false),
                _ if tested.contains(folder) => ("a kustomization that only test data uses", true),
                _ if disabled.contains(folder) => ("a kustomization that only a comment names", true),
                _ if self.is_spare_part(folder) => ("a part of an operator that its `default` leaves out", true),
                _ => ("a kustomization that no other one uses", false),
            };
            let mut doubts = Doubts::default();
            if is_part {
                doubts.add(Doubt::new(Unknown::Additions, format!("it is {reason}")));
            }
            if folder != named && self.links[folder].is_component {
                doubts.add(Doubt::new(Unknown::LaterSteps, "no kustomization here uses the component"));
            }
            if folder != named && self.links[folder].is_bundle_source() {
                doubts.add(Doubt::new(Unknown::LaterSteps, "operator-sdk makes a bundle of it"));
            }
            Root { folder: folder.clone(), reason: reason.into(), doubts }
        };
        let mut roots: Vec<_> = tops.iter().map(root).collect();
        if self.links.values().any(|links| links.has_remote) {
            roots.extend(self.local_parts(&tops));
        }
        roots
    }

    /// kubebuilder lays such folders beside `default`, which fills their variables if it takes them in.
    fn is_spare_part(&self, folder: &Path) -> bool {
        let default = folder.with_file_name("default");
        default != folder
            && self.links.contains_key(&default)
            && self.links[folder].taken.contains(&folder.join("kustomizeconfig.yaml"))
            && self.links[folder].children.is_empty()
    }

    fn local_parts(&self, tops: &[&PathBuf]) -> Vec<Root> {
        let blocked = self.with_remote_below();
        let is_blocked = |folder: &Path| blocked.contains(folder);
        let mut parts = BTreeMap::<&Path, Root>::new();
        for top in tops.iter().map(|top| top.as_path()).filter(|top| is_blocked(top)) {
            let family = BTreeSet::from_iter(self.below([top]));
            let vars: Vec<_> = family.iter().flat_map(|&folder| self.links[folder].vars.clone()).collect();
            let children =
                family.iter().filter(|folder| is_blocked(folder)).flat_map(|&folder| &self.links[folder].children);
            for child in children.filter(|&child| !self.links[child].is_component && !is_blocked(child)) {
                let part = parts.entry(child).or_insert_with(|| Root {
                    folder: child.clone(),
                    reason: format!("a local part of {}, which needs the network", self.files.display(top)),
                    doubts: Doubts::default(),
                });
                part.doubts.add(Doubt::new(Unknown::Additions, format!("it is {}", part.reason)));
                part.doubts.extend(vars.iter().map(|name| Doubt::variable(name)));
            }
        }
        parts.into_values().collect()
    }

    /// The folders that have a remote base which is not at hand, or build one that has.
    fn with_remote_below(&self) -> FxHashSet<&Path> {
        let mut users = FxHashMap::<&Path, Vec<&Path>>::default();
        for (folder, links) in &self.links {
            links.children.iter().for_each(|child| users.entry(child).or_default().push(folder));
        }
        let with_remote = self.links.iter().filter(|(_, links)| links.has_remote).map(|(folder, _)| folder.as_path());
        reached(with_remote, |folder| users.get(folder).cloned().unwrap_or_default())
    }

    /// The folders themselves and all that they build.
    pub fn below<'a>(&'a self, folders: impl IntoIterator<Item = &'a Path>) -> FxHashSet<&'a Path> {
        reached(folders, |folder| self.links[folder].children.iter().map(PathBuf::as_path))
    }
}

fn reached<'a, Next: IntoIterator<Item = &'a Path>>(
    starts: impl IntoIterator<Item = &'a Path>,
    next: impl Fn(&'a Path) -> Next,
) -> FxHashSet<&'a Path> {
    let (mut pending, mut seen) = (Vec::from_iter(starts), FxHashSet::default());
    while let Some(folder) = pending.pop() {
        if seen.insert(folder) {
            pending.extend(next(folder));
        }
    }
    seen
}

impl Links {
    /// Whether operator-sdk makes a bundle of it, and so completes some fields and drops others.
    fn is_bundle_source(&self) -> bool {
        self.taken.iter().any(|file| file.to_string_lossy().ends_with(".clusterserviceversion.yaml"))
            || self.children.iter().any(|folder| folder.ends_with("config/scorecard"))
    }

    fn of(folder: &Path, kustomizations: &Kustomizations, repository: &Repository) -> Self {
        let read = kustomization_in(folder, &repository.files).map(|file| kustomizations.get(&file, repository));
        let Some(Ok(kustomization)) = read.as_deref() else { return Self::default() };
        let mut links = Self {
            is_component: kustomization.is_component(),
            disabled: kustomization.disabled_paths().map(|path| normalize(&folder.join(path))).collect(),
            vars: kustomization.vars().map(String::from).collect(),
            ..Self::default()
        };
        for reference in kustomization.references.iter().filter(|it| !matches!(it.role, Role::Program | Role::Refused))
        {
            let is_built = matches!(reference.role, Role::Resource | Role::Component | Role::Plugin);
            match kustomizations.destination(reference, folder, repository) {
                Destination::Local { real, .. } if !real.starts_with(repository.root()) => {}
                Destination::Local { real, .. } if is_built && repository.files.is_dir(&real) => {
                    links.children.push(real)
                }
                Destination::Local { real, .. } => {
                    if reference.role == Role::Plugin {
                        links.taken.extend(named_by_plugin(&real, folder, repository));
                    }
                    links.taken.push(real);
                }
                Destination::Remote(_) => links.has_remote = true,
                Destination::Pulled { .. } | Destination::Missing(..) | Destination::Outside => {}
            }
        }
        // One that changes other resources cannot be built alone.
        let mut keys = kustomization.document.root().entries().map(|(key, _)| key);
        let is_set =
            |file: &PathBuf| repository.read_input(file).is_ok_and(|it| it.text().contains("kind: ApplicationSet"));
        links.has_set = links.is_component
            && keys.all(|key| matches!(key, "apiVersion" | "kind" | "resources"))
            && links.taken.iter().any(is_set);
        links
    }
}

/// Each plugin has a configuration of its own, as ksops has its `files`. So any word in it may be a path.
fn named_by_plugin(configuration: &Path, folder: &Path, repository: &Repository) -> Vec<PathBuf> {
    let Ok(source) = repository.read_input(configuration) else { return Vec::new() };
    let words = source.text().split(|it: char| it.is_whitespace() || "'\"=,[]".contains(it));
    let paths = words.filter(|word| has_extension(word.as_ref(), &["yaml", "yml", "json"]));
    paths.filter_map(|path| repository.resolve(&folder.join(path)).ok()).collect()
}
