//! A path with an unknown part stands for every file that fits.

use std::collections::BTreeMap;

use super::machine::{Guess, Machine, ROOT};
use super::unknown::{Kind, fill, has_mark, is_mark, lone_mark};
use super::workspace::{below, file_name, is_yaml, join};

/// More files than this show that the path says too little.
const MAX_FITS: usize = 40;

type Values = BTreeMap<char, String>;

impl Machine<'_> {
    /// The path of something that exists. If the word holds an unknown, this asks for a reading with each value that
    /// gives a path which `is_wanted` accepts.
    pub fn locate(&mut self, word: &str, is_wanted: fn(&Self, &str) -> bool) -> Option<String> {
        let path = self.path(word);
        if self.exists(&path) {
            return Some(path);
        }
        // A server has its copy of the files somewhere.
        let ends = path.match_indices('/').skip(1).map(|(at, _)| format!("{ROOT}{}", &path[at..]));
        if let Some(own) = ends.take_while(|_| self.is_elsewhere).find(|it| self.exists(it) && is_wanted(self, it)) {
            return Some(own);
        }
        if has_mark(&path) {
            // A loop asks for the same path again and again.
            if self.reading.sought.insert(path) {
                let guesses = self.guesses(word, is_wanted);
                self.reading.guesses.extend(guesses);
            }
        }
        None
    }

    fn guesses(&self, word: &str, is_wanted: fn(&Self, &str) -> bool) -> Vec<Guess> {
        let one = |mark: char, value: &str, is_loose| Guess { values: vec![(mark, value.into())], is_loose };
        let path = self.unmounted(&self.path(word));
        for mark in path.chars().filter(|it| is_mark(*it)) {
            if let Some(Kind::OneOf(options)) = self.unknowns.get(mark).map(|unknown| &unknown.kind) {
                return options.iter().map(|option| one(mark, option, false)).collect();
            }
        }
        // An unknown at the start may be any folder, so its default is all that can be trusted.
        let inside = below(&path, ROOT).unwrap_or_default().trim_start_matches('/');
        let leading = [word, inside].into_iter().find_map(|it| lone_mark(it.split('/').next()?));
        if let Some(mark) = leading {
            if let Some(default) = self.state.defaults.get(&mark).filter(|it| !it.is_empty()) {
                return vec![one(mark, default, false)];
            }
            let rest = path.split_once(mark).map_or("", |(_, rest)| rest);
            if !rest.is_empty() && self.exists(&format!("{ROOT}{rest}")) && is_wanted(self, &format!("{ROOT}{rest}")) {
                return vec![one(mark, if word.starts_with(mark) { ROOT } else { "." }, true)];
            }
            // Of other files, the name alone says too little.
            if !is_yaml(rest) && file_name(rest).contains('.') {
                return Vec::new();
            }
        }
        let mut fits = Vec::new();
        for folder in &self.state.shell.folders {
            let path = self.unmounted(&self.with_assumed(&join(folder, word)));
            let Some(shape) = below(&path, ROOT) else { continue };
            let bare = shape.trim_end_matches(".yaml").trim_end_matches(".yml");
            if fits.is_empty() && bare.contains(|it: char| it.is_ascii_alphanumeric()) {
                fits = self.fits_of(shape, leading.is_some());
                fits.retain(|(path, _)| is_wanted(self, path));
            }
        }
        // A base among its overlays is no environment.
        let is_base = |path: &str| fits.iter().any(|(other, _)| self.builds_on(other, path));
        let guess = |(_, values): &(String, Values)| Guess {
            values: values.clone().into_iter().collect(),
            is_loose: leading.is_some(),
        };
        if fits.len() > MAX_FITS { Vec::new() } else { fits.iter().filter(|it| !is_base(&it.0)).map(guess).collect() }
    }

    /// `shape` starts with a slash, at the root. With `may_be_deep`, its first unknown may stand for two folders.
    fn fits_of(&self, shape: &str, may_be_deep: bool) -> Vec<(String, Values)> {
        let mut fits = vec![(ROOT.to_owned(), Values::new())];
        for step in shape.split('/').skip(1) {
            for (folder, values) in std::mem::take(&mut fits) {
                let step = fill(step, |mark| values.get(&mark).cloned());
                let depth = if may_be_deep && values.is_empty() && lone_mark(&step).is_some() { 2 } else { 1 };
                let names = if has_mark(&step) { self.descendants(&folder, depth) } else { vec![step.clone()] };
                for name in names.into_iter().filter(|name| !name.starts_with('.') || step.starts_with('.')) {
                    let (path, mut values) = (join(&folder, &name), values.clone());
                    if self.bind(&step, &name, &mut values) && self.exists(&path) {
                        fits.push((path, values));
                    }
                }
            }
        }
        fits
    }

    /// Gives the marks of a shape the values that make it the name, the shortest first.
    fn bind(&self, shape: &str, name: &str, values: &mut Values) -> bool {
        let Some((at, mark)) = shape.char_indices().find(|(_, it)| is_mark(*it)) else { return shape == name };
        let (Some(rest), Ok(())) = (name.strip_prefix(&shape[..at]), self.budget.spend(1)) else { return false };
        let may_be_empty = self.state.defaults.get(&mark).is_some_and(String::is_empty);
        for end in (usize::from(!may_be_empty)..=rest.len()).filter(|end| rest.is_char_boundary(*end)) {
            let later = shape[at + mark.len_utf8()..].replace(mark, &rest[..end]);
            if self.bind(&later, &rest[end..], values) {
                values.insert(mark, rest[..end].into());
                return true;
            }
        }
        false
    }

    /// Whether a path holds a value that was only guessed, so that its absence says nothing.
    pub fn is_guessed(&self, path: &str) -> bool {
        self.choices.values.values().any(|value| path.contains(value.as_str()))
    }
}
