//! A reference that a change turns from something that the scope deploys to something that it does not.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::comparison::{Edit, ObjectChange};
use super::still_used::{ProvidedNames, objects_naming};
use crate::checks::refs::MISSING;
use crate::checks::update::{Name, named_by};
use crate::common::config::Settings;
use crate::common::model::{Fatal, Fault, Target};
use crate::render::Renderer;
use crate::text::path::FieldPath;

/// Following Flux reports these.
const OF_FLUX: [&str; 6] = ["Repository", "Bucket", "ExternalArtifact", "HelmChart", "HelmRelease", "Kustomization"];

pub struct Redirection<'a> {
    pub change: &'a ObjectChange,
    field: FieldPath,
    from: Name,
    to: Name,
}

impl Redirection<'_> {
    /// It is worded as that of a near miss, so that the two are one finding.
    pub fn fault(&self) -> Fault {
        let Self { from, to, field, .. } = self;
        let fault = Fault::new(&MISSING, format!("no {} here is called {:.120}", to.kind, to.name)).at(field.clone());
        fault.help(format!(
            "before the change it named the {} `{:.120}`, which is deployed with it",
            from.kind, from.name
        ))
    }
}

pub fn redirections<'a>(change: &'a ObjectChange, settings: &Settings) -> Vec<Redirection<'a>> {
    // A cluster that is described has a say of its own.
    let (Edit::Changed { before, .. }, false) = (&change.edit, settings.cluster.is_some()) else { return Vec::new() };
    let by_field = |object| -> BTreeMap<_, _> {
        let names = named_by(object, &change.namespace, settings).into_iter();
        names.map(|(name, node)| (node.path_from(object.root()), name)).collect()
    };
    let earlier = by_field(before);
    // An item that is put into a list moves those after it.
    let (old, now) = (BTreeSet::from_iter(earlier.values()), by_field(&change.object));
    let kept = BTreeSet::from_iter(now.values());
    let mut found = Vec::new();
    for (field, to) in &now {
        let is_unfilled = to.name.contains(['{', '$']);
        let is_given = settings.provided.iter().any(|provided| provided.is(&to.kind, &to.namespace, &to.name));
        let is_of_flux = OF_FLUX.iter().any(|ending| to.kind.ends_with(ending));
        if let Some(from) = earlier.get(field).filter(|from| !kept.contains(from))
            && !(old.contains(to) || to.name.is_empty() || is_unfilled || is_given || is_of_flux)
        {
            found.push(Redirection { change, field: field.clone(), from: from.clone(), to: to.clone() });
        }
    }
    found
}

/// For each of `all`, whether it now leads nowhere. The targets are all those of one scope.
pub fn are_lost(all: &[Redirection<'_>], targets: &[&Arc<Target>], renderer: &Renderer) -> Result<Vec<bool>, Fatal> {
    let words: Vec<_> = all.iter().flat_map(|it| [it.from.name.clone(), it.to.name.clone()]).collect();
    let provided = ProvidedNames::of(&objects_naming(&words, targets, renderer)?, renderer);
    Ok(all.iter().map(|it| provided.may_have(&it.from) && !provided.may_have(&it.to)).collect())
}
