//! What a change touches, and kubevet cannot render.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::comparison::Comparison;
use super::pair::{Pair, unrendered_deployer};
use super::places::Places;
use super::still_used::objects_naming;
use crate::checks::update::rules::UNCHECKED;
use crate::common::model::{Fatal, Fault, Lack, Problem, Severity, Subject, Target, differences};
use crate::render::Renderer;
use crate::text::yaml::Node;

/// The kind and the name of each object that gives values to a HelmRelease whose chart is not downloaded.
fn values_objects(target: &Target) -> Vec<(&str, &str)> {
    let list = unrendered_deployer(target).and_then(|release| release.root().dig(&["spec", "valuesFrom"]));
    list.into_iter().flat_map(Node::items).map(|entry| (entry.str_at("kind"), entry.str_at("name"))).collect()
}

/// Marks the releases that are not rendered, and whose values are in an object that another pair edits.
pub fn mark_edited_values(pairs: &mut [Pair], renderers: [&Renderer; 2]) -> Result<(), Fatal> {
    let is_candidate = |pair: &&Pair| !pair.is_edited && !values_objects(pair.target()).is_empty();
    let scopes: BTreeSet<_> = pairs.iter().filter(is_candidate).map(|pair| pair.scope.clone()).collect();
    for scope in scopes {
        let in_scope = || pairs.iter().filter(|pair| pair.scope == scope);
        let named = in_scope().filter(is_candidate).flat_map(|pair| values_objects(pair.target()));
        let words: Vec<_> = named.map(|(_, name)| name.to_owned()).collect();
        let side = |of: fn(&Pair) -> Option<&Arc<Target>>, renderer| {
            let targets: Vec<_> = in_scope().filter(|pair| pair.is_edited).filter_map(of).collect();
            objects_naming(&words, &targets, renderer)
        };
        let sides = [side(|pair| pair.before.as_ref(), renderers[0])?, side(|pair| pair.after.as_ref(), renderers[1])?];
        for pair in pairs.iter_mut().filter(|pair| pair.scope == scope && !pair.is_edited) {
            pair.is_edited = values_objects(pair.target()).into_iter().any(|wanted| {
                let [before, after] = sides.each_ref().map(|objects| {
                    let found = objects.iter().filter(|(_, object)| (object.kind(), object.name()) == wanted);
                    Vec::from_iter(found.map(|(_, object)| ["data", "stringData"].map(|key| object.root().get(key))))
                });
                before != after
            });
        }
    }
    Ok(())
}

/// The finding on a target that the change leaves unchecked, or edits while it is.
pub fn problem(comparison: &Comparison, places: &Places<'_>, renderer: &Renderer) -> Option<Problem> {
    let Comparison { pair, gap, was_rendered, .. } = comparison;
    let target = pair.after.as_ref()?;
    let gaps = renderer.render(target).ok()?.remarks.gaps;
    let lacking = |lack| gaps.iter().find(|gap| gap.lack == lack);
    let of_deployed = if target.owner.is_some() { gap.as_ref() } else { None };
    let not_downloaded = lacking(Lack::Download).filter(|gap| comparison.may_be_behind(gap));
    let (severity, gap, lead) = if let Some(gap) = lacking(Lack::FailedDownload) {
        (Severity::Error, gap, "the change affects a target whose download failed")
    } else if let (Some(gap), true) = (gap, *was_rendered) {
        (Severity::Warning, gap, "after the change this is not fully checked")
    } else if pair.is_edited {
        (Severity::Warning, not_downloaded.or(of_deployed)?, "this edit is not checked")
    } else {
        return None;
    };
    let fault = Fault::new(&UNCHECKED, format!("{lead}: {}", gap.reason)).help(&gap.remedy).severity(severity);
    let owners = pair.before.as_ref().and_then(|before| before.owner.as_ref()).zip(target.owner.as_ref());
    let edit = owners.and_then(|(old, new)| differences(&old.object, &new.object).into_iter().next());
    Some(match (edit, &pair.before) {
        (Some(edit), _) => fault.at(edit.field).on_key().about(Subject::Owner),
        (None, None) if target.owner.is_some() => fault.about(Subject::Owner),
        (None, before) => fault.about(Subject::Place(places.edit(before.as_ref().unwrap_or(target), "version"))),
    })
}
