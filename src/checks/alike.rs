//! A fleet deploys one build to many clusters. Its objects are read and checked by themselves only once.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::read::{Read, read, read_sections};
use super::recent::RecentTexts;
use crate::common::config::Settings;
use crate::common::files::SectionedText;
use crate::common::model::{Applier, Recipe, Render, Target, Unknown};
use crate::text::memo::ByAddress;
use crate::text::source::Source;

#[derive(Default)]
pub struct Readings<'a> {
    known: Mutex<FxHashMap<Likeness<'a>, Read<'a>>>,
    recent: Arc<RecentTexts>,
}

/// All that the checks of a single object may ask of a build that a controller deploys.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    /// Only targets that build a folder alike share their text, and so their `vars` too.
    text: ByAddress<Source>,
    settings: usize,
    /// The group and the kind.
    owner: (&'a str, &'a str),
    namespace: Option<&'a str>,
    applier: Applier,
    is_substituted: bool,
    unknown: Vec<Unknown>,
}

impl<'a> Readings<'a> {
    /// For text that is too large to hold.
    pub fn read_sections(
        &self,
        target: &'a Target,
        render: Render,
        text: Arc<SectionedText>,
        settings: &'a Settings,
    ) -> io::Result<Read<'a>> {
        read_sections(target, render, text, settings, &self.recent)
    }

    pub fn read(&self, target: &'a Target, render: Render, settings: &'a Settings) -> Read<'a> {
        let (Recipe::Kustomize(_), Some(owner), [text]) = (&target.recipe, &target.owner, &render.sources[..]) else {
            return read(target, render, settings, &self.recent);
        };
        let likeness = Likeness {
            text: ByAddress(text.clone()),
            settings: std::ptr::from_ref(settings).addr(),
            owner: (owner.object.group(), owner.object.kind()),
            namespace: target.namespace.as_deref(),
            applier: target.applier,
            is_substituted: target.substitution.is_some(),
            unknown: render.doubts.iter().map(|doubt| doubt.unknown.clone()).collect(),
        };
        // The lock is not held while reading, which is parallel itself.
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((objects, verdicts)) = known().get(&likeness) {
            return (objects.for_other(target, render), verdicts.clone());
        }
        let (objects, verdicts) = read(target, render, settings, &self.recent);
        known().insert(likeness, (objects.for_other(target, Render::default()), verdicts.clone()));
        (objects, verdicts)
    }
}
