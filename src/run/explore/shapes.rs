//! The other legal shapes of a value: a tag with a digest, a percentage, an entry that is null, a key that is left out.

use serde_json::Value as Json;

use super::fields;
use super::replays::{Run, Trouble};
use super::samples::Sampler;
use super::setting::{Setting, Sort};
use crate::render::helm::AMOUNTS;
use crate::text::template::{How, Mistake, Use};

impl Sampler<'_> {
    /// A shape that helm is asked about, whatever the replay says.
    pub fn other_shape(&self) -> Option<Setting> {
        let ("Values", [way @ .., name]) = (&*self.path[0], &self.path[1..]) else { return None };
        let (default, true) = self.replays.default_at(&self.path[1..])? else { return None };
        if AMOUNTS.contains(&&**name) && default.is_true() {
            let other = if default.as_number().is_some() { Json::from("25%") } else { Json::from(1) };
            return Some(self.setting(other, Sort::Shape));
        }
        let siblings = self.replays.default_at(way)?.0.entries();
        let holds_digest = |key: &str| ["digest", "sha", "sha256"].iter().any(|it| fields::is_named_after(key, it));
        let is_of_image =
            name == "imageTag" || (name == "tag" && way.last().is_some_and(|it| fields::is_named_after(it, "image")));
        if !is_of_image || siblings.iter().any(|(key, _)| holds_digest(key)) || default.as_str().contains('@') {
            return None;
        }
        let of_app = self.replays.release.chart.metadata().at("appVersion");
        let tag = [default.as_str(), of_app.as_str(), "1.30.1"].into_iter().find(|tag| !tag.is_empty())?;
        Some(self.setting(format!("{tag}@{}", fields::word("digest").as_str()?), Sort::Shape))
    }

    /// Null, for a map within a collection that the template tests as if it may be absent.
    pub fn null_entry(&self) -> Option<Setting> {
        let uses = &self.state.runs[self.template].uses;
        let is_ranged = |used: &Use| {
            matches!(used.how, How::Ranged { .. })
                && used.path.len() < self.path.len()
                && self.path.starts_with(&used.path)
        };
        let is_tested = uses.iter().any(|used| used.how == How::Tested && *used.path == *self.path);
        if self.path[0] != "Values" || !is_tested || !uses.iter().any(is_ranged) {
            return None;
        }
        let (default, _) = self.replays.default_at(&self.path[1..])?;
        let setting = self.setting((), Sort::Shape);
        (default.is_map() && default.is_true()).then_some(setting)
    }

    /// The sample without one of the keys that the template tests, where the template then crashes.
    pub fn without_optional_key(&self, sample: &Setting, run: &Run) -> Option<Setting> {
        let is_optional = |used: &&Use| {
            used.how == How::Tested && used.path.len() > sample.path.len() + 1 && used.path.starts_with(&sample.path)
        };
        for used in run.uses.iter().filter(is_optional) {
            let (last, way) = used.path[sample.path.len()..].split_last()?;
            let mut fewer = Setting { sort: Sort::Shape, ..sample.clone() };
            let pointer: String = way.iter().map(|step| format!("/{step}")).collect();
            let holder = fewer.value.pointer_mut(&pointer).and_then(Json::as_object_mut);
            if holder.and_then(|map| map.remove(last)).is_some()
                && matches!(self.probe(&fewer).0.trouble, Some(Trouble::Mistake(Mistake::NilPointer(_))))
            {
                return Some(fewer);
            }
        }
        None
    }
}
