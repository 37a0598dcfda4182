//! The sources, ConfigMaps and Secrets that Flux objects name, and that their cluster does not have.

use rustc_hash::FxHashSet;

use super::{references, source};
use crate::common::config::Settings;
use crate::common::config::cluster::Knowledge;
use crate::common::model::{Fault, Recipe, Severity};
use crate::common::model::{Help, Suggestion};
use crate::plan::deployers::gitops::deployer::{self, Deployer, DeployerKind};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::inventory::{Inventory, InventoryItem, Reference};
use crate::plan::deployers::gitops::rules::WIRING;
use crate::plan::deployers::gitops::tree::EntryTree;
use crate::text::syntax::likeness::{Likeness, likeness};

const SOURCES: [&str; 6] =
    ["GitRepository", "OCIRepository", "HelmRepository", "Bucket", "HelmChart", "ExternalArtifact"];

/// `is_whole` says that no folder outside the entry point is expected to add to the cluster.
pub fn check(cluster: &mut EntryTree, is_whole: bool, settings: &Settings) {
    let known = KnownParts {
        is_whole,
        is_self_managed: cluster.is_self_managed,
        has_all_folders: cluster.has_all_deployers(),
        has_all_charts: cluster.nodes.iter().all(|node| !matches!(node.target.recipe, Recipe::Nothing(_))),
    };
    let has_own_source = has_own_source(cluster);
    let (mut faults, mut reported) = (Vec::new(), FxHashSet::default());
    for (position, deployer) in cluster.deployers() {
        let holder = &cluster.nodes[deployer.holder].target;
        let (inventory, settings) = (&cluster.inventories[&holder.scope], settings.of(holder));
        for (reference, field) in references::named_by(deployer) {
            let found = inventory.get(&reference);
            if found.is_some_and(|item| !item.is_assumed) || is_excused(&reference, &field, inventory, settings) {
                continue;
            }
            let slip = slip(&reference, inventory);
            let is_data = matches!(&*reference.kind, "ConfigMap" | "Secret");
            let severity = match (is_data, found) {
                (true, _) => {
                    let may_be_made = has_other_release(cluster, deployer);
                    known.of_data(&reference, slip.is_some(), may_be_made, &settings.cluster)
                }
                (false, Some(_)) if !has_own_source && !settings.cluster.is_some() => None,
                (false, Some(_)) => (known.is_self_managed && known.has_all_folders).then_some(Severity::Warning),
                (false, None) => known.of_source(slip.is_some(), &settings.cluster),
            };
            // One that is made by hand is often named by every deployer.
            let is_first =
                reported.insert((reference.kind.clone(), reference.namespace.clone(), reference.name.clone()));
            if let Some(severity) = severity
                && (is_first || slip.is_some())
            {
                faults.push((position, absent(&reference, &field, found.is_some(), slip).severity(severity)));
            }
        }
    }
    cluster.report(faults);
}

/// Whether no source of the entry point's Kustomizations is in sight. The step that makes it may apply more.
pub fn is_set_up_elsewhere(cluster: &EntryTree) -> bool {
    let is_unseen = |deployer: &Deployer| {
        let source = Reference::new(&deployer.spec().at("sourceRef"), &deployer.namespace);
        let inventory = &cluster.inventories[&cluster.nodes[deployer.holder].target.scope];
        !source::is_bootstrap(&source) && inventory.get(&source).is_none() && slip(&source, inventory).is_none()
    };
    let all = cluster.deployers().map(|(_, deployer)| deployer).filter(|it| it.kind == DeployerKind::Kustomization);
    let mut first = all.filter(|deployer| cluster.nodes[deployer.holder].deployer.is_none()).peekable();
    first.peek().is_some() && first.all(is_unseen)
}

/// Whether the entry point deploys the source that it is read from. If not, whoever applies that file may apply others.
fn has_own_source(cluster: &EntryTree) -> bool {
    let all = cluster.deployers().map(|(_, deployer)| deployer).filter(|it| it.kind == DeployerKind::Kustomization);
    all.filter(|deployer| cluster.nodes[deployer.holder].deployer.is_none()).any(|deployer| {
        let source = Reference::new(&deployer.spec().at("sourceRef"), &deployer.namespace);
        let inventory = &cluster.inventories[&cluster.nodes[deployer.holder].target.scope];
        source::is_bootstrap(&source) || inventory.get(&source).is_none_or(|item| !item.is_assumed)
    })
}

/// How much of a cluster planning has seen.
struct KnownParts {
    is_whole: bool,
    is_self_managed: bool,
    has_all_folders: bool,
    has_all_charts: bool,
}

impl KnownParts {
    fn of_source(&self, is_slip: bool, knowledge: &Knowledge) -> Option<Severity> {
        let is_closed = self.is_self_managed || matches!(knowledge, Knowledge::New);
        let is_certain = if is_slip { is_closed || self.is_whole } else { is_closed && self.has_all_charts };
        match (self.has_all_folders, is_certain) {
            (true, true) => Some(Severity::Error),
            _ => (is_slip || (is_closed && self.has_all_folders)).then_some(Severity::Warning),
        }
    }

    /// These are often made by hand, so their absence alone says nothing unless the cluster is known.
    fn of_data(
        &self,
        reference: &Reference,
        is_slip: bool,
        may_be_made: bool,
        knowledge: &Knowledge,
    ) -> Option<Severity> {
        let is_known = match knowledge {
            Knowledge::Recorded(file) => !file.is_unknown(&reference.kind),
            other => other.is_some(),
        };
        if is_known && self.has_all_folders {
            return Some(if may_be_made { Severity::Warning } else { Severity::Error });
        }
        is_slip.then_some(Severity::Warning)
    }
}

/// Planning does not render charts, and one in the same namespace may have what a deployer reads.
fn has_other_release(cluster: &EntryTree, deployer: &Deployer) -> bool {
    cluster.deployers().any(|(position, other)| {
        let namespace = cluster.nodes[position].target.namespace.as_ref().unwrap_or(&other.namespace);
        other.kind == DeployerKind::HelmRelease && *namespace == deployer.namespace && !std::ptr::eq(other, deployer)
    })
}

fn is_excused(reference: &Reference, field: &Field<'_>, inventory: &Inventory, settings: &Settings) -> bool {
    let Reference { kind, namespace, name } = reference;
    let mut recorded = settings.cluster.file().into_iter().flat_map(|file| file.objects());
    field.at("optional").is_true()
        || [kind, name].iter().any(|text| text.is_empty())
        || [kind, namespace, name].iter().any(|text| text.contains("${"))
        || inventory.is_produced(reference)
        || inventory.all(kind).any(|item| item.name.contains("${") || item.namespace.contains("${"))
        || settings.provided.iter().any(|provided| provided.is(kind, namespace, name))
        || recorded.any(|object| (object.kind(), object.namespace(), object.name()) == (kind, namespace, name))
}

/// The field that is most likely wrong, and what to write there.
fn slip(reference: &Reference, inventory: &Inventory) -> Option<(&'static str, Help)> {
    let Reference { kind, namespace, name } = reference;
    let is_source = SOURCES.contains(&kind.as_str());
    let is_near = |item: &&InventoryItem| item.namespace == *namespace || item.namespace.is_empty();
    let neighbours = inventory.all(kind).filter(is_near).map(|item| item.name.as_str());
    let names = neighbours.chain((kind == "GitRepository").then_some("flux-system"));
    // Planning does not know which objects are in use, so a word more or less is no evidence here.
    match names.filter_map(|other| Some((likeness(name, other)?, other))).min() {
        Some((Likeness::Hashed, hashed)) => {
            let advice =
                "kustomize added a hash to the name but not to this field; list the field under `nameReference`";
            return Some(("name", Suggestion::refer_to(hashed).because(advice)));
        }
        Some((Likeness::Typo, similar)) => return Some(("name", Suggestion::refer_to(similar).into())),
        _ => {}
    }
    let family: &[&str] = if is_source { &SOURCES } else { &["ConfigMap", "Secret"] };
    let has_namesake =
        |other: &&&str| *other != kind && inventory.all(other).filter(is_near).any(|item| item.name == *name);
    if let Some(other) = family.iter().find(has_namesake) {
        return Some(("kind", format!("a {other} has that name; write `kind: {other}`").into()));
    }
    let elsewhere = inventory.all(kind).find(|item| item.name == *name && !is_near(item))?;
    let remedy = if is_source { "write that as `namespace`" } else { "Flux reads only those in the object's own" };
    Some((
        if is_source { "namespace" } else { "name" },
        format!("it is in the namespace {}; {remedy}", elsewhere.namespace).into(),
    ))
}

fn absent(reference: &Reference, field: &Field<'_>, is_in_a_file: bool, slip: Option<(&str, Help)>) -> Fault {
    let Reference { kind, namespace, name } = reference;
    let usual = if is_in_a_file {
        "a file of the repository has it, but no kustomization of this cluster lists that"
    } else {
        "deploy it, or list it under `provided` in kubevet.yaml"
    };
    let (key, help) = slip.unwrap_or(("name", usual.into()));
    let label = deployer::label(kind, namespace, name);
    let at = Some(field.at(key)).filter(Field::is_set).unwrap_or_else(|| field.at("name"));
    at.fault(&WIRING, format!("nothing deploys {label:.200}, and Flux applies nothing without it")).help(help)
}
