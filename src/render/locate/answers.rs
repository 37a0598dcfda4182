//! What the replays of a render have said, kept in the cache beside that render.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::common::model::{Render, Target};
use crate::render::Renderer;
use crate::render::tool::Derived;

/// By question.
type Known = RefCell<BTreeMap<String, Value>>;

pub struct Answers<'a> {
    target: &'a Target,
    render: &'a Render,
    renderer: &'a Renderer,
    /// `None` if the render is not cached.
    entry: OnceCell<Option<(Derived, Known)>>,
    has_new: Cell<bool>,
}

impl<'a> Answers<'a> {
    pub fn new(target: &'a Target, render: &'a Render, renderer: &'a Renderer) -> Self {
        Self { target, render, renderer, entry: OnceCell::new(), has_new: Cell::new(false) }
    }

    pub fn get<T: Serialize + DeserializeOwned>(
        &self,
        question: impl FnOnce() -> String,
        replay: impl FnOnce() -> T,
    ) -> T {
        let Some((_, known)) = self.entry.get_or_init(|| self.load()) else { return replay() };
        let question = question();
        if let Some(answer) = known.borrow().get(&question).and_then(|answer| T::deserialize(answer).ok()) {
            return answer;
        }
        let answer = replay();
        if let Ok(json) = serde_json::to_value(&answer) {
            known.borrow_mut().insert(question, json);
            self.has_new.set(true);
        }
        answer
    }

    pub fn save(&self) {
        if let (true, Some(Some((entry, known)))) = (self.has_new.get(), self.entry.get())
            && let Ok(text) = serde_json::to_string(known)
        {
            self.renderer.toolbox.cache.store_text(*entry, text);
        }
    }

    /// Besides the render's inputs, an answer depends on the owners above it, and on how paths are shown.
    fn load(&self) -> Option<(Derived, Known)> {
        let (cache, files) = (&self.renderer.toolbox.cache, &self.renderer.settings().files);
        let inputs = self.render.inputs_hash?;
        let entry =
            cache.derived(inputs, ("answers", self.renderer.lineage(self.target)?, files.working_directory()))?;
        let known = cache.load_text(entry).and_then(|text| serde_json::from_str(&text).ok());
        Some((entry, known.unwrap_or_default()))
    }
}
