//! Follows one entry point, wave by wave, through everything that it deploys.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::argo;
use super::checkout::Checkout;
use super::deployment::{Deployer, Deployment, Origin, Stop};
use super::entry::{self, Candidate};
use super::flux::{self, Inventory, Reference};
use super::rules::FAN_OUT;
use super::scan::{self, Scan};
use crate::model::{Bundle, Fault, Gap, Object, Owner, Problem, Recipe, ScopeKey, Subject, Target, Values};
use crate::render::Renderer;
use crate::repository::{self, Repository};

pub const MAX_DEPLOYMENTS: usize = 5000;
const MAX_DEPTH: usize = 16;
/// How often one folder may be built on the way down from the entry.
const MAX_RECURSION: usize = 4;

#[derive(Clone, Copy)]
pub struct Walker<'a> {
    pub checkout: &'a Checkout<'a>,
    pub renderer: &'a Renderer<'a>,
    pub scan: &'a Scan,
}

/// A target of a cluster. One without an owner is a member of the entry.
pub struct Node {
    pub target: Arc<Target>,
    pub inputs: Vec<PathBuf>,
    /// The position of the node that holds its owner.
    pub parent: Option<usize>,
    pub origin: Origin,
    /// Paths that it accounts for without reading them.
    pub passed_over: Vec<PathBuf>,
    /// It is kept only for what descends from it.
    pub is_withdrawn: bool,
    is_read: bool,
}

/// An object that deploys others and has not been followed yet.
#[derive(Clone)]
pub struct Pending {
    pub kind: Deployer,
    pub object: Object,
    /// The position of the node that holds it.
    pub node: usize,
    /// Its own, or the one that it is applied to.
    pub namespace: String,
}

pub struct Cluster {
    pub nodes: Vec<Node>,
    name: String,
    queue: Vec<Pending>,
    /// An entry may deploy to several clusters, each with objects of its own.
    inventories: BTreeMap<ScopeKey, Inventory>,
    followed: FxHashSet<(ScopeKey, String)>,
    names: FxHashSet<String>,
}

impl Pending {
    pub fn label(&self) -> String {
        label(self.object.kind(), &self.namespace, self.object.name())
    }
}

pub fn label(kind: &str, namespace: &str, name: &str) -> String {
    if namespace.is_empty() { format!("{kind} {name}") } else { format!("{kind} {namespace}/{name}") }
}

/// The file that a plain or a kustomized object is written in.
pub fn file_of(object: &Object, repository: &Repository) -> Option<PathBuf> {
    let plain = object.document().source().path().map(PathBuf::from);
    plain.or_else(|| Some(repository.root().join(object.origin()?)))
}

pub fn objects(target: &Target) -> impl Iterator<Item = Object> {
    target.rendered.get().into_iter().flat_map(|bundle| &bundle.sources).flat_map(Object::read_all)
}

impl Walker<'_> {
    /// A missing renderer is passed over here; it ends the run if the target is selected.
    pub fn render(&self, target: &Target) {
        if let Ok(bundle) = self.renderer.render(target) {
            target.rendered.get_or_init(|| bundle);
        }
    }

    /// Whether a target's output may hold Flux or Argo CD objects.
    pub fn may_deploy(&self, target: &Target, inputs: &[PathBuf]) -> bool {
        let is_in_values =
            |values: &Values| matches!(values, Values::Inline { yaml, .. } if scan::mentions_controller(yaml));
        self.scan.among(inputs).next().is_some()
            || matches!(&target.recipe, Recipe::Helm(helm) if helm.values.iter().any(is_in_values)
                || !helm.chart.starts_with(target.repository.root()) && scan::any_below(&helm.chart.join("templates"), &[]))
    }

    /// `members` are rendered if they may deploy. `is_whole`: nothing else is applied to the cluster.
    pub fn follow(&self, name: String, members: Vec<Candidate>, is_whole: bool) -> Cluster {
        let mut cluster = Cluster {
            nodes: Vec::new(),
            name,
            queue: Vec::new(),
            inventories: BTreeMap::new(),
            followed: FxHashSet::default(),
            names: FxHashSet::default(),
        };
        for Candidate { mut target, inputs, .. } in members {
            target.scope = ScopeKey::Cluster(cluster.name.clone());
            let origin = entry::location(&target).map_or(Origin::Unknown, |place| Origin::Folder(place.into()));
            cluster.nodes.push(Node::new(target, inputs, None, origin));
        }
        (0..cluster.nodes.len()).for_each(|node| cluster.read(node));

        let mut deployed = Vec::new();
        while !cluster.queue.is_empty() {
            let wave = self.next_wave(&mut cluster);
            let made: Vec<_> = wave.par_iter().map(|pending| self.describe(pending, &cluster)).collect();
            let first = cluster.nodes.len();
            let room = MAX_DEPLOYMENTS.checked_sub(first + made.iter().map(Vec::len).sum::<usize>());
            for (pending, mut deployments) in wave.into_iter().zip(made) {
                if room.is_none() {
                    let message = format!("the cluster has more than the limit of {MAX_DEPLOYMENTS} deployments");
                    deployments = vec![Deployment::stopped(pending.label(), Fault::new(&FAN_OUT, message).into())];
                }
                for deployment in deployments {
                    deployed.push((cluster.nodes.len(), pending.clone()));
                    cluster.add(&pending, deployment, self);
                }
            }
            cluster.nodes[first..].par_iter_mut().filter(|node| node.target.rendered.get().is_none()).for_each(
                |node| {
                    node.inputs = self.renderer.inputs(&node.target);
                    if self.may_deploy(&node.target, &node.inputs) {
                        self.render(&node.target);
                    }
                },
            );
            (first..cluster.nodes.len()).for_each(|node| cluster.read(node));
        }
        deployed.retain(|(node, _)| !cluster.nodes[*node].is_superseded());
        flux::check_order(&mut cluster.nodes, &deployed, |kind, name| !is_whole && self.scan.defines(kind, name));
        cluster
    }

    fn describe(&self, pending: &Pending, cluster: &Cluster) -> Vec<Deployment> {
        match pending.kind.is_flux() {
            true => Vec::from_iter(flux::describe(pending, cluster.inventory(pending), self.checkout)),
            false => argo::describe(pending, self.checkout),
        }
    }

    /// Takes what has all that it refers to; failing that, what is least likely to get it later.
    fn next_wave(&self, cluster: &mut Cluster) -> Vec<Pending> {
        let missing = loop {
            let lacks = |pending| flux::missing(pending, cluster.inventory(pending));
            let missing: Vec<_> = cluster.queue.iter().map(lacks).collect();
            if missing.iter().any(Vec::is_empty) || !self.look_for(missing.iter().flatten(), cluster) {
                break missing;
            }
        };
        let waiting: FxHashSet<_> = cluster.queue.iter().map(Pending::label).collect();
        let patience = |(pending, missing): (&Pending, &Vec<Reference>)| {
            let comes_later = || flux::dependencies(pending).iter().any(|(label, _)| waiting.contains(label));
            (!missing.is_empty()).then(|| (pending.kind == Deployer::HelmRelease, comes_later(), missing.len()))
        };
        let patiences: Vec<_> = cluster.queue.iter().zip(&missing).map(patience).collect();
        let least = patiences.iter().min().copied();
        // A source that the cluster does not deploy is taken to be applied by hand.
        let starting =
            cluster.queue.iter().zip(&missing).zip(&patiences).filter(|(_, patience)| Some(**patience) == least);
        for ((pending, missing), _) in starting {
            let inventory = cluster.inventories.entry(cluster.nodes[pending.node].target.scope.clone()).or_default();
            for source in missing.iter().filter_map(|missed| self.scan.only_source(&missed.kind, &missed.name)) {
                inventory.add(source, source.namespace(), &Arc::default());
            }
        }
        let mut patiences = patiences.into_iter();
        cluster.queue.extract_if(.., |_| patiences.next() == least).collect()
    }

    /// Renders the targets whose files name a ConfigMap, Secret or artifact that is missed. Returns whether any did.
    fn look_for<'r>(&self, missing: impl Iterator<Item = &'r Reference>, cluster: &mut Cluster) -> bool {
        // Without its first letter, a kind also matches its generator in a kustomization.
        let wanted = missing.filter_map(|reference| match &*reference.kind {
            kind @ ("ConfigMap" | "Secret") => Some((&kind[1..], &reference.name)),
            "ExternalArtifact" => Some(("ArtifactGenerator", &reference.name)),
            _ => None,
        });
        let wanted: BTreeSet<_> = wanted.collect();
        let names_one = |text: &str| wanted.iter().any(|(kind, name)| text.contains(*name) && text.contains(kind));
        let unread = cluster.nodes.par_iter().enumerate().filter(|(_, node)| !node.is_read && !wanted.is_empty());
        let found: Vec<_> = unread
            .filter(|(_, node)| scan::any_input(&node.inputs, &self.checkout.repository, names_one))
            .inspect(|(_, node)| self.render(&node.target))
            .filter_map(|(position, node)| node.target.rendered.get().map(|_| position))
            .collect();
        found.iter().for_each(|&node| cluster.read(node));
        !found.is_empty()
    }
}

impl Node {
    fn new(target: Target, inputs: Vec<PathBuf>, parent: Option<usize>, origin: Origin) -> Self {
        let target = Arc::new(target);
        Self { target, inputs, parent, origin, passed_over: Vec::new(), is_withdrawn: false, is_read: false }
    }

    /// It was built again, from the version of its owner that it deploys itself.
    fn is_superseded(&self) -> bool {
        self.is_withdrawn && self.is_read && !self.inputs.is_empty()
    }

    /// Adds a fault of the owner that shows only once the whole cluster is known.
    pub fn blame(&mut self, fault: Fault) {
        let problem = Problem { fault, subject: Subject::Owner };
        let target = Arc::make_mut(&mut self.target);
        match target.rendered.get_mut() {
            Some(bundle) => Arc::make_mut(bundle).problems.push(problem),
            None => target.planned.get_or_insert_default().problems.push(problem),
        }
    }
}

impl Cluster {
    fn inventory(&self, pending: &Pending) -> &Inventory {
        &self.inventories[&self.nodes[pending.node].target.scope]
    }

    /// A node, and those above it up to the entry.
    pub fn ancestry(&self, node: usize) -> impl Iterator<Item = &Node> {
        std::iter::successors(self.nodes.get(node), |node| self.nodes.get(node.parent?))
    }

    /// Takes in the objects of a node, if it has been rendered.
    fn read(&mut self, position: usize) {
        let target = self.nodes[position].target.clone();
        let Some(bundle) = target.rendered.get() else { return };
        self.nodes[position].is_read = true;
        let inventory = self.inventories.entry(target.scope.clone()).or_default();
        let applied_to = target.planned.as_ref().and_then(|planned| planned.namespace.as_deref());
        let mut found = Vec::new();
        for object in objects(&target) {
            let namespace = Some(object.namespace()).filter(|own| !own.is_empty()).or(applied_to).unwrap_or_default();
            inventory.add(&object, namespace, bundle);
            let namespace = namespace.to_owned();
            found.extend(Deployer::of(&object).map(|kind| Pending { kind, object, node: position, namespace }));
        }
        if let Some(newer) = found.iter().find(|pending| self.supersedes(pending)) {
            self.queue.push(newer.clone());
            self.names.remove(&target.name);
            self.nodes[position].is_withdrawn = true;
            return;
        }
        // An owner that names no namespace is given one when it deploys itself.
        let bare_owner = target.owner.as_ref().map(|owner| &owner.object).filter(|owner| owner.namespace().is_empty());
        let is_owner =
            |object: &Object| bare_owner.is_some_and(|it| (it.kind(), it.name()) == (object.kind(), object.name()));
        found.retain(|pending| !is_owner(&pending.object));
        found.retain(|pending| self.followed.insert((target.scope.clone(), pending.label())));
        self.queue.append(&mut found);
    }

    /// An object of the entry that deploys a changed copy of itself is soon replaced by that copy.
    fn supersedes(&self, pending: &Pending) -> bool {
        let Some(owner) = &self.nodes[pending.node].target.owner else { return false };
        owner.target.owner.is_none()
            && owner.object.identity() == pending.object.identity()
            && owner.object.root().get("spec") != pending.object.root().get("spec")
    }

    fn add(&mut self, pending: &Pending, mut deployment: Deployment, walker: &Walker<'_>) {
        let holder = self.nodes[pending.node].target.clone();
        inherit(&mut deployment, &holder, &pending.object);
        let Deployment { label, destination, origin, recipe, substitution, mut planned, secrets, left_out, stop } =
            deployment;
        if let [first, others @ ..] = &left_out[..] {
            let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            planned.notes.push(format!("its controller is told to leave out {}{more}", repository::display(first)));
        }
        let stop = stop.or_else(|| self.runaway(pending, &origin));
        let mut names = (1..).map(|count| match count {
            1 => format!("{}: {label}", self.name),
            _ => format!("{}: {label} ({count})", self.name),
        });
        let name = names.find(|name| self.names.insert(name.clone())).expect("there is no end of numbers");
        let controller = if pending.kind.is_flux() { "Flux" } else { "Argo CD" };
        let reason = match &origin {
            Origin::Folder(folder) => format!("{controller} deploys {}", repository::display(folder)),
            Origin::Remote(source) => format!("{controller} deploys {source}"),
            Origin::Unknown => format!("{controller} deploys it"),
        };
        let target = Target {
            name,
            reason,
            repository: walker.checkout.repository.clone(),
            recipe,
            scope: destination.map_or_else(|| holder.scope.clone(), ScopeKey::Cluster),
            owner: Some(Owner { target: holder, object: pending.object.clone() }),
            substitution,
            secrets,
            planned: Some(Box::new(planned)),
            rendered: Default::default(),
        };
        let mut node = Node::new(target, Vec::new(), Some(pending.node), origin);
        node.passed_over = left_out;
        let mut bundle = Bundle::default();
        match stop {
            None => return self.nodes.push(node),
            Some(Stop::Gap(gap)) => bundle.gaps.push(gap),
            Some(Stop::Fault(fault)) => bundle.problems.push(Problem { fault: *fault, subject: Subject::Owner }),
            Some(Stop::Excluded) => node.is_withdrawn = true,
        }
        // Only its controller knows what the folder's files are for. The root holds much else besides.
        if let Origin::Folder(folder) = &node.origin
            && folder != node.target.repository.root()
        {
            node.passed_over.push(folder.clone());
        }
        node.target.rendered.get_or_init(|| Arc::new(bundle));
        self.nodes.push(node);
    }

    fn runaway(&self, pending: &Pending, origin: &Origin) -> Option<Stop> {
        let above = || self.ancestry(pending.node).filter(|node| node.parent.is_some());
        let message = if above().count() >= MAX_DEPTH {
            format!("deployments are nested deeper than the limit of {MAX_DEPTH}")
        } else if above().filter(|node| node.origin == *origin).count() >= MAX_RECURSION {
            format!("the folder deploys itself again, more than the limit of {MAX_RECURSION} times")
        } else {
            return None;
        };
        Some(Fault::new(&FAN_OUT, message).help("keep this object out of the folder that it deploys").into())
    }
}

/// What substitution left unknown or took from a Secret in the owner goes on into what it deploys.
fn inherit(deployment: &mut Deployment, holder: &Target, owner: &Object) {
    let text = owner.document().text();
    deployment.secrets.extend_from_slice(&holder.secrets);
    let unknown = holder.rendered.get().into_iter().flat_map(|bundle| &bundle.filled_later);
    for name in unknown.filter(|name| text.contains(&format!("${{{name}}}"))) {
        deployment.planned.filled_later.push(name.clone());
        if let Some(substitution) = &mut deployment.substitution {
            substitution.variables.entry(name.clone()).or_default();
        }
    }
    if deployment.substitution.is_none() && !deployment.planned.filled_later.is_empty() {
        let remedy = "the fields that they reach are not checked; define the variables in the repository";
        deployment.planned.gaps.push(Gap::new("its settings hold Flux variables of unknown value", remedy));
    }
    deployment.planned.is_fragment |= text.contains("${") && holder.rendered.get().is_some_and(|held| held.is_fragment);
}
