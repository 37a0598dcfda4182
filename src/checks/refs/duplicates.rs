//! Two objects with one identity.

use std::collections::BTreeMap;

use super::rules::DUPLICATE;
use crate::checks::index::Index;
use crate::checks::store::is_custom;
use crate::checks::{Verdict, Verdicts};
use crate::common::model::{
    ARGO_HOOK, Fault, HELM_HOOK, Identity, Object, ObjectId, ScopeKey, Severity, Standing, Target, TargetKind,
};
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

pub fn check(index: &Index<'_>) -> Verdicts {
    let mut found = Vec::new();
    let key = |object| {
        let identity = index.identity(object);
        (identity.group(), identity.kind(), index.namespace(object), identity.name())
    };
    for rows in index.rows.chunk_by(|a, b| (a.collection, a.name, a.is_derived) == (b.collection, b.name, b.is_derived))
    {
        if rows.len() > 1 && !rows[0].is_derived {
            let mut objects: Vec<_> = rows.iter().map(|row| row.object).collect();
            objects.retain(|&object| {
                !index.identity(object).name().is_empty() && !index.identity(object).kind().is_empty()
            });
            objects.sort_by_key(|&object| key(object));
            for &[first, second] in objects.array_windows() {
                if key(first) == key(second) {
                    found.extend(compare(index, first, second).map(|(_, verdict)| Duplicate {
                        first,
                        second,
                        verdict,
                    }));
                }
            }
        }
    }
    let is_certain = |it: &Duplicate| it.verdict.faults.iter().any(|fault| fault.severity == Severity::Error);
    let (certain, others): (Vec<_>, Vec<_>) = found.into_iter().partition(is_certain);
    certain.into_iter().chain(one_for_each_bundle(others)).map(|it| (it.second, it.verdict)).collect()
}

struct Duplicate {
    first: ObjectId,
    second: ObjectId,
    verdict: Verdict,
}

/// Two targets that share many objects have one cause, such as two ways to install one thing. One finding says all.
fn one_for_each_bundle(found: Vec<Duplicate>) -> Vec<Duplicate> {
    const MANY: usize = 3;
    let mut by_files = BTreeMap::<_, Vec<_>>::new();
    for duplicate in found {
        by_files.entry((duplicate.first.target, duplicate.second.target)).or_default().push(duplicate);
    }
    let mut kept = Vec::new();
    for ((one, other), mut shared) in by_files {
        if one != other && shared.len() >= MANY {
            let more = format!(", as are {} more", shared.len() - 1);
            shared.sort_by_key(|duplicate| duplicate.second);
            shared.truncate(1);
            shared[0].verdict.faults.iter_mut().for_each(|fault| fault.message += &more);
        }
        kept.append(&mut shared);
    }
    kept
}

fn compare(index: &Index<'_>, first: ObjectId, second: ObjectId) -> Option<(ObjectId, Verdict)> {
    let store = index.scope.store;
    let earlier = store.load(first)?;
    store.inspect(second, |root| {
        let later = root.object();
        let (target, other) = (store.around(second).target, store.around(first).target);
        if may_repeat(&earlier, other) || may_repeat(later, target) {
            return;
        }
        let identity = index.identity(second);
        let is_from_chart = target.recipe.kind() == TargetKind::Helm;
        // Charts trim a final dash after cutting.
        let is_cut_short = is_from_chart && matches!(identity.name().len(), 62 | 63);
        let is_same = agree(&earlier, later);
        let is_apart = first.target != second.target;
        if is_apart && is_same && is_prerequisite(&earlier, later) {
            return;
        }
        // An operator's samples show one object in each version of its API.
        let is_sample = matches!(target.standing, Standing::Sibling | Standing::Leftover) && is_custom(identity) && !is_from_chart;
        if is_sample && earlier.api_version() != later.api_version() {
            return;
        }
        // What is applied once to start a cluster is then taken over by its controller.
        if is_same && target.owner.is_some() != other.owner.is_some() {
            return;
        }
        let (message, help, is_certain) = match &target.scope {
            _ if first.target == second.target && target.is_synced_by_argo() && is_same => {
                (format!("{identity} is defined twice"), "Argo CD warns, and applies the last; remove one", false)
            }
            _ if first.target == second.target => (
                format!("{identity} is defined twice"),
                if is_cut_short {
                    "two names were cut to the same 63 characters; a shorter release name (`--release-name`) may part them"
                } else {
                    "kubectl and Argo CD keep only the last, and kustomize and Flux refuse both; rename or remove one"
                },
                is_from_chart || (store.namespace(first) == store.namespace(second) && !target.is_alternative()),
            ),
            ScopeKey::Cluster(_) if application_of(target).is_some() && application_of(target) == application_of(other) => (
                format!("{identity} comes from both {} and {}", other.name, target.name),
                "of the sources of one Application the last wins; remove one, unless that is meant",
                false,
            ),
            ScopeKey::Cluster(_) => (
                format!("{identity} has two owners, {} and {}", other.name, target.name),
                "each overwrites the other's changes, and either may prune it; deploy it from one place",
                // That a folder is applied by hand is a guess, and what is applied once overwrites nothing later.
                !is_same && store.namespace(second).is_some() && [target, other].iter().all(|it| it.standing.is_certain() && it.step.is_none()),
            ),
            ScopeKey::Folder(_) if target.is_alternative() => return,
            // A step applies each file by itself: the same object again, or maybe to another cluster.
            _ if target.step.as_ref().zip(other.step.as_ref()).is_some_and(|(one, two)| is_same || one.place != two.place || one.inputs != two.inputs) => return,
            // A step picks one file, so the folder is not applied whole.
            ScopeKey::Folder(_) if target.step.is_some() != other.step.is_some() => return,
            // One object written for two versions of its API.
            _ if earlier.api_version() != later.api_version() => return,
            _ => (
                format!("{identity} is also defined in {}", other.name),
                "applying the whole folder keeps only one of them; rename one, unless the files are alternatives",
                false,
            ),
        };
        let name = FieldPath::of(&["metadata", "name"]);
        let fault =
            Fault::new(&DUPLICATE, message).help(help).at(name.clone()).related("also defined here", Some(first), name);
        root.report(if is_certain { fault } else { fault.severity(Severity::Warning) });
    })
}

/// Each owner may put labels of its own on an object, which then works all the same. Flux strips what sops adds.
fn agree(one: &Object, other: &Object) -> bool {
    let covers = |one: &Object, other: &Object| {
        one.root()
            .entries()
            .all(|(key, value)| matches!(key, "metadata" | "sops") || other.root().get(key) == Some(value))
    };
    covers(one, other) && covers(other, one)
}

/// Each application brings its Namespace and the source of its chart, so that it can be deployed alone.
/// Only the labels of a Namespace have an effect.
fn is_prerequisite(one: &Object, other: &Object) -> bool {
    let labels = |object: &Object| object.root().dig(&["metadata", "labels"]).map(Node::to_json);
    one.group() == "source.toolkit.fluxcd.io" || (one.kind() == "Namespace" && labels(one) == labels(other))
}

fn application_of(target: &Target) -> Option<Identity> {
    let owner = &target.owner.as_ref()?.object;
    (owner.kind() == "Application").then(|| owner.identity())
}

/// Hooks exist at other times than the rest, Helm skips a CRD in `crds/` that exists, and Flux can be told to share.
fn may_repeat(object: &Object, target: &Target) -> bool {
    let mut annotations = object.root().dig(&["metadata", "annotations"]).into_iter().flat_map(Node::entries);
    let is_from_chart_folder = match object.origin() {
        Some(origin) => origin.contains("/crds/") && !origin.contains("/templates/"),
        // helm names such a file only above its first document.
        None => target.recipe.kind() == TargetKind::Helm,
    };
    (is_from_chart_folder && object.kind() == "CustomResourceDefinition")
        || annotations.any(|(key, value)| match key {
            HELM_HOOK | ARGO_HOOK => true,
            "kustomize.toolkit.fluxcd.io/ssa" => {
                value.as_str().is_some_and(|policy| !policy.eq_ignore_ascii_case("Override"))
            }
            _ => false,
        })
}
