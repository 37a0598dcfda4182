//! What the replays of a render have said, kept in the cache beside that render.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::common::model::{Render, Target};
use crate::render::tool::{Derived, Toolbox};

/// By question.
type Known = RefCell<BTreeMap<String, Value>>;

pub struct Answers<'a> {
    target: &'a Target,
    render: &'a Render,
    toolbox: &'a Toolbox,
    /// `None` if the render is not cached.
    entry: OnceCell<Option<(Derived, Known)>>,
    has_new: Cell<bool>,
    is_closed: Cell<bool>,
}

impl<'a> Answers<'a> {
    pub fn new(target: &'a Target, render: &'a Render, toolbox: &'a Toolbox) -> Self {
        Self {
            target,
            render,
            toolbox,
            entry: Default::default(),
            has_new: Default::default(),
            is_closed: Default::default(),
        }
    }

    /// Keeps no answer from now on, since the replay has read something that the entry's key does not cover.
    pub fn close(&self) {
        self.is_closed.set(true);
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
        if !self.is_closed.get()
            && let Ok(json) = serde_json::to_value(&answer)
        {
            known.borrow_mut().insert(question, json);
            self.has_new.set(true);
        }
        answer
    }

    pub fn save(&self) {
        if let (true, Some(Some((entry, known)))) = (self.has_new.get(), self.entry.get())
            && let Ok(text) = serde_json::to_string(known)
        {
            self.toolbox.cache.store_text(*entry, text);
        }
    }

    /// Besides the render's inputs, an answer depends on the text around the owner, and on how paths are shown.
    fn load(&self) -> Option<(Derived, Known)> {
        let Target { name, owner, substitution, rewrites, .. } = self.target;
        let owner = owner.as_ref().map(|owner| (owner.object.document().source().hash(), owner.object.root().span()));
        let about = ("answers", name, owner, substitution, rewrites, self.toolbox.settings.files.working_directory());
        let entry = self.toolbox.cache.derived(self.render.inputs_hash?, about)?;
        let known = self.toolbox.cache.load_text(entry).and_then(|text| serde_json::from_str(&text).ok());
        Some((entry, known.unwrap_or_default()))
    }
}
