//! Follows one entry point, wave by wave, through everything that it deploys.

use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::checkout::Checkout;
use super::deployer::{self, Deployer, DeployerKind};
use super::draft::{DeployedFrom, Destination, NotFollowed, TargetDraft};
use super::entry::{self, Candidate};
use super::inventory::Reference;
use super::rules::{FAN_OUT, MAX_DEPLOYMENTS};
use super::scan::{self, Scan};
use super::schedule::Queued;
use super::tree::{Dropped, EntryTree, Node};
use super::{argo, flux, schedule};
use crate::common::model::{Doubt, Standing, Unknown};
use crate::common::model::{Fault, Gap, Naming, Owner, Recipe, Render, ScopeKey, Subject, Target, Values};
use crate::render::replay::Schemas;

const MAX_DEPTH: usize = 16;
/// How often one folder may be built on the way down from the entry point.
const MAX_RECURSION: usize = 4;

struct Walk<'a> {
    checkout: &'a Checkout<'a>,
    scan: &'a Scan,
    name: String,
    cluster: EntryTree,
    /// Where the members of the entry point are.
    entry_places: Vec<PathBuf>,
    queue: Vec<Queued>,
    /// For each missing object, by kind and name, how many nodes have been searched for it.
    searched: FxHashMap<(String, String), usize>,
    /// The label of every deployer that was ever queued.
    seen: FxHashSet<(ScopeKey, String)>,
    target_names: FxHashSet<String>,
}

/// Renders a target if its output may hold Flux or Argo CD objects. A missing helm or kustomize
/// is passed over here; it ends the run later, if the target is selected.
pub fn render_if_deploying(
    target: &Target,
    inputs: &[PathBuf],
    checkout: &Checkout<'_>,
    scan: &Scan,
) -> Option<Render> {
    let mentions_in_download = |input: &PathBuf| {
        let file = checkout.renderer.toolbox.downloads.holding(input).and_then(|download| download.read(input).ok());
        file.is_some_and(|file| scan::mentions_controller(file.text()))
    };
    let mut may_deploy = scan.among(inputs).next().is_some()
        || matches!(target.recipe, Recipe::Generated(_))
        || inputs.iter().any(mentions_in_download);
    if let Recipe::Helm(helm) = &target.recipe {
        let is_in_values =
            |values: &Values| matches!(values, Values::Inline { yaml, .. } if scan::mentions_controller(yaml));
        let is_pulled = !helm.chart.starts_with(target.repository.root());
        may_deploy = may_deploy
            || helm.values.iter().any(is_in_values)
            || (is_pulled && scan::any_below(&target.repository.files.repository(&helm.chart.join("templates")), &[]));
    }
    if may_deploy { checkout.renderer.render(target).ok() } else { None }
}

pub fn follow(name: String, members: Vec<Candidate>, checkout: &Checkout<'_>, scan: &Scan) -> EntryTree {
    log::debug!("{name}: an entry point, since it has Flux or Argo CD objects that nothing else is known to deploy");
    let mut walk = Walk {
        checkout,
        scan,
        name,
        cluster: EntryTree::default(),
        entry_places: members.iter().filter_map(|it| it.target.recipe.location()).map(PathBuf::from).collect(),
        queue: Vec::new(),
        searched: FxHashMap::default(),
        seen: FxHashSet::default(),
        target_names: FxHashSet::default(),
    };
    for Candidate { mut target, inputs, render, .. } in members {
        target.scope = ScopeKey::Cluster(walk.name.clone());
        let origin = target.recipe.location().map_or(DeployedFrom::Unknown, |place| DeployedFrom::Folder(place.into()));
        walk.cluster.nodes.push(Node { inputs, render, ..Node::new(target, None, origin) });
        walk.read(walk.cluster.nodes.len() - 1);
    }
    while !walk.queue.is_empty() {
        let wave = walk.next_wave();
        walk.deploy(wave);
    }
    walk.cluster
}

impl Walk<'_> {
    fn scope_of(&self, deployer: &Deployer) -> &ScopeKey {
        &self.cluster.nodes[deployer.holder].target.scope
    }

    fn next_wave(&mut self) -> Vec<Deployer> {
        loop {
            for Queued { deployer, missing, .. } in &mut self.queue {
                let inventory = &self.cluster.inventories[&self.cluster.nodes[deployer.holder].target.scope];
                missing.retain(|reference| inventory.get(reference).is_none());
            }
            if self.queue.iter().any(|queued| queued.missing.is_empty()) || !self.render_suppliers() {
                break;
            }
        }
        let mut is_next = schedule::next_wave(&self.queue).into_iter();
        let next: Vec<_> = self.queue.extract_if(.., |_| is_next.next() == Some(true)).collect();
        let mut wave = Vec::new();
        for Queued { deployer, missing, .. } in next {
            let scope = self.scope_of(&deployer).clone();
            let inventory = self.cluster.inventories.entry(scope).or_default();
            let label = deployer.label();
            for Reference { kind, name, .. } in missing {
                log::debug!("{}: {label} is followed, though nothing has deployed its {kind} {name}", self.name);
                // A source that the cluster does not deploy is taken to be applied by hand.
                if let Some(source) = self.scan.only(&kind, &name) {
                    inventory.assume(source);
                }
            }
            wave.push(deployer);
        }
        wave
    }

    fn members(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.cluster.nodes.iter().take_while(|node| node.deployer.is_none()).enumerate()
    }

    /// One that deploys its own entry point goes first, since the others there run as it renders them.
    fn enqueue(&mut self, deployer: Deployer) {
        let holder = &self.cluster.nodes[deployer.holder];
        let holds_member = |folder: &PathBuf| self.entry_places.iter().any(|place| place.starts_with(folder));
        let deploys_entry = holder.dropped == Some(Dropped::Superseded)
            || (holder.deployer.is_none()
                && deployer::claims(&deployer.object, &self.checkout.repository).iter().any(holds_member));
        let missing = flux::missing(&deployer, &self.cluster.inventories[self.scope_of(&deployer)]);
        self.queue.push(Queued::new(deployer, missing, deploys_entry));
    }

    /// Drops the queued deployers of the members that a node deploys, since it has its own copies of them.
    fn take_over(&mut self, position: usize) {
        let node = &self.cluster.nodes[position];
        if node.deployer.is_none() || node.render.as_ref().is_none_or(|render| render.sources.is_empty()) {
            return;
        }
        let is_read = |member: &Node| entry::anchor(&member.target).is_some_and(|it| node.inputs.contains(&it));
        let taken: Vec<_> =
            self.members().filter(|(_, member)| is_read(member)).map(|(position, _)| position).collect();
        self.cluster.is_self_managed |= !taken.is_empty();
        for Queued { deployer, .. } in self.queue.extract_if(.., |it| taken.contains(&it.deployer.holder)) {
            self.seen.remove(&(self.cluster.nodes[deployer.holder].target.scope.clone(), deployer.label()));
        }
    }

    /// Renders the targets whose files name a missing ConfigMap, Secret or artifact. Returns whether there was one.
    fn render_suppliers(&mut self) -> bool {
        let mut wanted = Vec::new();
        for reference in self.queue.iter().flat_map(|queued| &queued.missing) {
            let keywords: &[&str] = match &*reference.kind {
                "ConfigMap" => &["ConfigMap", "configMap"],
                "Secret" => &["Secret", "secret"],
                "ExternalArtifact" => &["ArtifactGenerator"],
                _ => continue,
            };
            let searched =
                self.searched.insert((reference.kind.clone(), reference.name.clone()), self.cluster.nodes.len());
            wanted.push((searched.unwrap_or(0), &*reference.name, keywords));
        }
        let Some(first) = wanted.iter().map(|(searched, ..)| *searched).min() else { return false };
        let Checkout { repository, renderer, .. } = self.checkout;
        let render = |(position, node): (usize, &mut Node)| {
            let names_one = |text: &str| {
                let mut open = wanted.iter().filter(|(searched, ..)| *searched <= position);
                open.any(|(_, name, keywords)| text.contains(name) && keywords.iter().any(|word| text.contains(word)))
            };
            if node.render.is_some() || !scan::any_input(&node.inputs, repository, names_one) {
                return None;
            }
            node.render = Some(renderer.render(&node.target).ok()?);
            Some(position)
        };
        let rendered: Vec<_> = self.cluster.nodes.par_iter_mut().enumerate().skip(first).filter_map(render).collect();
        for &node in &rendered {
            self.read(node);
        }
        !rendered.is_empty()
    }

    /// Adds a node for each deployment of a wave, and queues the deployers that those render.
    fn deploy(&mut self, wave: Vec<Deployer>) {
        let describe = |deployer: &Deployer| {
            let inventory = &self.cluster.inventories[self.scope_of(deployer)];
            let is_deployed = self.cluster.nodes[deployer.holder].deployer.is_some();
            if deployer.kind.is_flux() {
                Vec::from_iter(flux::describe(deployer, is_deployed, inventory, self.checkout))
            } else {
                argo::describe(deployer, inventory, self.scan, self.checkout)
            }
        };
        let described: Vec<_> = wave.par_iter().with_max_len(4).map(describe).collect();
        let first = self.cluster.nodes.len();
        let is_over_limit = first + described.iter().map(Vec::len).sum::<usize>() > MAX_DEPLOYMENTS;
        for (deployer, mut deployments) in wave.iter().zip(described) {
            if is_over_limit {
                let message = format!("the cluster has more than the limit of {MAX_DEPLOYMENTS} deployments");
                deployments = vec![TargetDraft::not_followed(deployer.label(), Fault::new(&FAN_OUT, message).into())];
            }
            for deployment in deployments {
                self.add(deployer, deployment);
            }
        }
        let new: Vec<_> = self.cluster.nodes[first..].iter_mut().filter(|node| node.render.is_none()).collect();
        let render = |node: &mut Node| {
            node.inputs = self.checkout.renderer.inputs(&node.target);
            if !self.checkout.skipping.skips(&node.target, &node.inputs, self.scan) {
                node.render = render_if_deploying(&node.target, &node.inputs, self.checkout, self.scan);
            }
        };
        self.checkout.renderer.map_targets(new, |node| &node.target, render);
        for node in first..self.cluster.nodes.len() {
            self.read(node);
        }
    }

    /// Puts the objects of a node that has been rendered into the inventory, and its deployers into the queue.
    fn read(&mut self, position: usize) {
        self.take_over(position);
        let node = &mut self.cluster.nodes[position];
        let (target, Some(render)) = (&node.target, &node.render) else { return };
        let inventory = self.cluster.inventories.entry(target.scope.clone()).or_default();
        let mut deployers = Vec::new();
        for object in Schemas::Skipped.objects(render) {
            let namespace = match object.namespace() {
                "" => target.namespace.clone().unwrap_or_default(),
                own => own.to_owned(),
            };
            for object in flux::instance::source(&object, &namespace).iter().chain([&object]) {
                inventory.add(object, &namespace, &render.doubts, self.checkout.settings);
            }
            if let Some(kind) = DeployerKind::of(&object) {
                deployers.push(Deployer { kind, object, namespace, holder: position });
            }
        }
        if let Some(newer) = deployers.iter().find(|deployer| supersedes(deployer, target)) {
            self.target_names.remove(&target.name);
            node.dropped = Some(Dropped::Superseded);
            return self.enqueue(newer.clone());
        }
        let (target, inputs) = (target.clone(), node.inputs.clone());
        // An entry chart is rendered for a guessed namespace. One that then deploys itself names the same objects anew.
        let guessed = self.members().find_map(|(_, member)| match &member.target.recipe {
            Recipe::Helm(release) if target.owner.is_some() && inputs.contains(&release.chart) => {
                Some(release.namespace().to_owned())
            }
            _ => None,
        });
        for deployer in deployers {
            let label_in = |namespace| deployer::label(deployer.object.kind(), namespace, deployer.object.name());
            if guessed.as_deref().is_some_and(|it| self.seen.contains(&(target.scope.clone(), label_in(it)))) {
                continue;
            }
            // An owner that names no namespace is given one when it deploys itself.
            let is_owner = target.owner.as_ref().is_some_and(|Owner { object, .. }| {
                object.namespace().is_empty()
                    && (object.kind(), object.name()) == (deployer.object.kind(), deployer.object.name())
            });
            if !is_owner && self.seen.insert((target.scope.clone(), deployer.label())) {
                self.enqueue(deployer);
            }
        }
    }

    fn add(&mut self, deployer: &Deployer, mut deployment: TargetDraft) {
        let holder = &self.cluster.nodes[deployer.holder];
        inherit(&mut deployment, holder, deployer);
        let TargetDraft { label, destination, origin, recipe, left_out, request, not_followed, .. } = deployment;
        let mut labels = (1..).map(|count| if count == 1 { label.clone() } else { format!("{label} ({count})") });
        let label = labels.find(|label| self.target_names.insert(format!("{}: {label}", self.name)));
        let label = label.expect("there is no end of numbers");
        let name = format!("{}: {label}", self.name);
        let controller = if deployer.kind.is_flux() { "Flux" } else { "Argo CD" };
        let reason = match &origin {
            DeployedFrom::Folder(folder) => {
                format!("{controller} deploys {}", self.checkout.repository.files.display(folder))
            }
            DeployedFrom::Remote(source) => format!("{controller} deploys {source}"),
            DeployedFrom::Unknown => format!("{controller} deploys it"),
        };
        let mut target = Target {
            scope: match destination {
                Destination::OwnCluster => holder.target.scope.clone(),
                Destination::Cluster(cluster) => ScopeKey::Cluster(cluster),
                Destination::Unknown => ScopeKey::Target(name.clone()),
            },
            naming: Naming::AfterOwner { entry: self.name.clone(), label },
            standing: if holder.target.standing == Standing::Leftover {
                Standing::Leftover
            } else {
                Standing::Deployed
            },
            doubts: deployment.doubts,
            applier: deployment.applier,
            application: deployment.application,
            owner: Some(Owner { target: holder.target.clone(), object: deployer.object.clone() }),
            namespace: deployment.namespace,
            substitution: deployment.substitution,
            rewrites: deployment.rewrites,
            secrets: deployment.secrets,
            ..Target::new(name, reason, recipe, &self.checkout.repository)
        };

        let Some(not_followed) = not_followed.or_else(|| self.endless_nesting(deployer, &origin)) else {
            log::debug!("{}: followed: {}", target.name, target.reason);
            target.remarks = deployment.remarks;
            if let [first, others @ ..] = &left_out[..] {
                let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
                let note = format!(
                    "its controller is told to leave out {}{more}",
                    self.checkout.repository.files.display(first)
                );
                target.remarks.notes.push(note);
            }
            let node = Node::new(target, Some(deployer.clone()), origin);
            return self.cluster.nodes.push(Node { passed_over: left_out, request, ..node });
        };
        target.recipe = Recipe::Nothing(target.recipe.kind());
        target.remarks.problems = deployment.remarks.problems;
        let mut dropped = None;
        match not_followed {
            NotFollowed::Gap(gap) => target.remarks.gaps.push(gap),
            NotFollowed::Fault(fault) => target.remarks.problems.push(fault.about(Subject::Owner)),
            NotFollowed::Excluded => dropped = Some(Dropped::Excluded),
        }
        // The cause may quote a Secret, and only the report is masked.
        log::debug!("{}: cannot be followed; `kubevet list` and the report say why", target.name);
        let mut passed_over = left_out;
        if let (DeployedFrom::Folder(folder), Some(Dropped::Excluded)) = (&origin, dropped) {
            passed_over.push(folder.clone());
        }
        let render = Some(Render { remarks: target.remarks.clone(), ..Render::default() });
        let node = Node::new(target, Some(deployer.clone()), origin);
        self.cluster.nodes.push(Node { render, passed_over, request, dropped, ..node });
    }

    fn endless_nesting(&self, deployer: &Deployer, origin: &DeployedFrom) -> Option<NotFollowed> {
        let above = || self.cluster.ancestry(deployer.holder).filter(|node| node.deployer.is_some());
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

/// An object of the entry point that deploys a changed copy of itself is soon replaced by that copy.
fn supersedes(deployer: &Deployer, holder: &Target) -> bool {
    let Some(owner) = &holder.owner else { return false };
    owner.target.owner.is_none()
        && owner.object.identity() == deployer.object.identity()
        && owner.object.root().get("spec") != deployer.object.root().get("spec")
}

/// What is unknown of a deployer, or was taken from a Secret, goes on into what that deploys.
fn inherit(deployment: &mut TargetDraft, holder: &Node, deployer: &Deployer) {
    deployment.secrets.extend_from_slice(&holder.target.secrets);
    let Some(Render { doubts, .. }) = &holder.render else { return };
    let text = deployer.object.document().text();
    let own = deployment.doubts.variables().count();
    for doubt in doubts.iter() {
        let is_passed_on = match &doubt.unknown {
            Unknown::Variable(name) => text.contains(&format!("${{{name}}}")),
            Unknown::Sample(word) | Unknown::Number(word) => text.contains(word),
            Unknown::LaterSteps => holder.target.standing == Standing::Leftover,
            _ => false,
        };
        if is_passed_on {
            deployment.doubts.add(doubt.clone());
            if let (Unknown::Variable(name), Some(substitution)) = (&doubt.unknown, &mut deployment.substitution) {
                substitution.variables.entry(name.clone()).or_default();
            }
        }
    }
    if deployment.substitution.is_none() && deployment.doubts.variables().count() > own {
        let remedy = "the fields that they reach are not checked; define the variables in the repository";
        deployment.remarks.gaps.push(Gap::new("its settings hold Flux variables of unknown value", remedy));
    }
    // Flux requires a source, so a patch was meant to complete it, and may add more than that.
    let awaits_patch =
        deployer.kind == DeployerKind::Kustomization && deployer.object.root().dig(&["spec", "sourceRef"]).is_none();
    let mut values = deployment.substitution.iter().flat_map(|it| it.variables.values().flatten());
    let awaits_variables = !holder.target.standing.is_certain() && values.any(|value| value.contains("${"));
    if awaits_patch || awaits_variables || doubts.has(&Unknown::Additions) {
        let cause = "the object that deploys it is completed elsewhere";
        deployment.doubts.add(Doubt::new(Unknown::Additions, cause));
        if matches!(deployment.recipe, Recipe::Helm(_)) {
            deployment.doubts.add(Doubt::new(Unknown::Values, cause));
        }
        if let Some(substitution) = &mut deployment.substitution {
            substitution.may_have_more = true;
            for value in substitution.variables.values_mut() {
                value.take_if(|value| value.contains("${"));
            }
        }
    }
}
