//! The variables and functions of a Makefile.

use super::state::Make;
use crate::plan::deployers::scripts::unknown::has_mark;
use crate::plan::deployers::scripts::workspace::file_name;

/// The first of these letters that is not within brackets, and that no backslash protects.
pub fn outside(text: &str, letters: &str) -> Option<usize> {
    let (mut depth, bytes) = (0usize, text.as_bytes());
    (0..bytes.len()).find(|&at| {
        let is_found = depth == 0
            && letters.as_bytes().contains(&bytes[at])
            && (at == 0 || bytes[at - 1] != b'\\' || letters != "#");
        match bytes[at] {
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_found
    })
}

/// At most `count`. The last one keeps its commas.
pub fn arguments(mut text: &str, count: usize) -> Vec<&str> {
    let mut all = Vec::new();
    while all.len() + 1 < count
        && let Some(at) = outside(text, ",")
    {
        all.push(&text[..at]);
        text = &text[at + 1..];
    }
    all.push(text);
    all
}

impl Make<'_, '_> {
    pub(super) fn expand(&mut self, text: &str) -> String {
        let budget = self.machine.budget;
        let Ok(_level) = budget.descend() else { return String::new() };
        let (mut out, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            out += before;
            let first = after.chars().next().map_or(0, char::len_utf8);
            let (value, length) = match after.split_at(first) {
                ("$", _) => ("$".into(), 1),
                ("(" | "{", inner) => {
                    let end = outside(inner, ")}").unwrap_or(inner.len());
                    (self.reference(&inner[..end]), end + 2)
                }
                (name, _) => (self.value(name), first),
            };
            if budget.spend_bytes(value.len()).and(budget.allow_size(out.len())).is_err() {
                return String::new();
            }
            out += &value;
            rest = after.get(length..).unwrap_or_default();
        }
        out + rest
    }

    pub(super) fn value(&mut self, name: &str) -> String {
        match (self.variables.get(name).cloned(), name) {
            (Some(variable), _) if variable.is_deferred => {
                // It was not set when make expanded it, so it cannot lead to itself.
                self.define(name, String::new());
                let value = self.expand(&variable.text);
                self.define(name, value.clone());
                value
            }
            (Some(variable), _) if variable.is_recursive => self.expand(&variable.text),
            (Some(variable), _) => self.machine.with_assumed(&variable.text),
            (None, "MAKE") => "make".into(),
            (None, "CURDIR" | "PWD") => self.machine.path("."),
            (None, _) if name.len() <= 1 => String::new(),
            (None, _) => self.machine.value(name).unwrap_or_else(|| self.machine.named_or(name, String::new())),
        }
    }

    fn reference(&mut self, text: &str) -> String {
        if let Some((function, rest)) = text.split_once([' ', '\t'])
            && function.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
        {
            return self.function(function, rest.trim_start()).unwrap_or_else(|| self.machine.output_of(text));
        }
        let text = self.expand(text);
        let Some((name, (old, new))) =
            text.split_once(':').and_then(|(name, rest)| Some((name, rest.split_once('=')?)))
        else {
            return self.value(&text);
        };
        let stem = if old.contains('%') { "" } else { "%" };
        each(&self.value(name), |word| replace_stem(word, &format!("{stem}{old}"), &format!("{stem}{new}")))
    }

    /// The functions that expand only some of their arguments, or that do something.
    fn function(&mut self, name: &str, text: &str) -> Option<String> {
        Some(match (name, &arguments(text, 3)[..]) {
            ("error" | "warning" | "info", _) => String::new(),
            ("shell", _) => {
                let script = self.expand(text);
                self.machine.substitute(&script).replace('\n', " ")
            }
            ("eval", _) => {
                let text = self.expand(text);
                self.parse(&text, &self.machine.line.clone());
                String::new()
            }
            ("if", [condition, ways @ ..]) => {
                let way = usize::from(self.expand(condition).trim().is_empty());
                self.expand(ways.get(way).unwrap_or(&""))
            }
            ("or", _) => arguments(text, 16)
                .into_iter()
                .map(|it| self.expand(it.trim()))
                .find(|it| !it.is_empty())
                .unwrap_or_default(),
            ("foreach", [name, words, body]) => each(&self.expand(words), |word| {
                self.define(name.trim(), word.into());
                self.expand(body)
            }),
            // A function that calls itself on the folders below one lists the sources of a program.
            ("call", [name, ..])
                if self
                    .variables
                    .get(name.trim())
                    .is_some_and(|it| it.text.contains(&format!("call {name},")) && it.text.contains("wildcard")) =>
            {
                String::new()
            }
            ("call", _) => {
                let given: Vec<_> = arguments(text, 10).into_iter().map(|it| self.expand(it)).collect();
                let outer: Vec<_> = (1..10).map(|number| self.variables.remove_entry(&number.to_string())).collect();
                given
                    .iter()
                    .enumerate()
                    .skip(1)
                    .for_each(|(number, value)| self.define(&number.to_string(), value.clone()));
                let value = self.value(given[0].trim());
                (1..10).for_each(|number| drop(self.variables.remove(&number.to_string())));
                self.variables.extend(outer.into_iter().flatten());
                value
            }
            ("wildcard", _) => {
                let shapes = self.expand(text);
                let found = |shape: &str| if has_mark(shape) { vec![shape.into()] } else { self.machine.glob(shape) };
                shapes.split_whitespace().flat_map(found).collect::<Vec<_>>().join(" ")
            }
            ("abspath" | "realpath", _) => each(&self.expand(text), |word| self.machine.path(word)),
            (_, given) => {
                let given: Vec<_> = given.iter().map(|it| self.expand(it)).collect();
                self.machine
                    .budget
                    .allow_size(given.iter().map(String::len).fold(1, |all, one| one.max(1).saturating_mul(all)) / 64)
                    .ok()?;
                on_text(name, &given.iter().map(String::as_str).collect::<Vec<_>>())?
            }
        })
    }
}

fn on_text(name: &str, given: &[&str]) -> Option<String> {
    let is_among =
        |shapes: &str, word: &str| shapes.split_whitespace().any(|it| it == word || stem(word, it).is_some());
    Some(match (name, given) {
        ("strip" | "sort", [text]) => each(text, |word| word.into()),
        ("subst", [old, new, text]) if !old.is_empty() => text.replace(old, new),
        ("patsubst", [old, new, text]) => each(text, |word| replace_stem(word, old, new)),
        ("addprefix", [prefix, text]) => each(text, |word| format!("{prefix}{word}")),
        ("addsuffix", [suffix, text]) => each(text, |word| format!("{word}{suffix}")),
        ("dir", [text]) => each(text, |word| word.rfind('/').map_or("./", |at| &word[..=at]).into()),
        ("notdir", [text]) => each(text, |word| file_name(word).into()),
        ("basename", [text]) => each(text, |word| word.rsplit_once('.').map_or(word, |it| it.0).into()),
        ("firstword", [text]) => text.split_whitespace().next().unwrap_or_default().into(),
        ("lastword", [text]) => text.split_whitespace().last().unwrap_or_default().into(),
        ("word", [number, text]) => {
            text.split_whitespace().nth(number.trim().parse::<usize>().ok()?.checked_sub(1)?)?.into()
        }
        ("findstring", [part, text]) if !has_mark(text) => if text.contains(part) { *part } else { "" }.into(),
        ("filter" | "filter-out", [shapes, text]) if !has_mark(text) && !has_mark(shapes) => {
            let kept = text.split_whitespace().filter(|word| is_among(shapes, word) == (name == "filter"));
            kept.collect::<Vec<_>>().join(" ")
        }
        _ => return None,
    })
}

fn each(text: &str, edit: impl FnMut(&str) -> String) -> String {
    text.split_whitespace().map(edit).collect::<Vec<_>>().join(" ")
}

/// What the `%` of a pattern matches.
pub fn stem<'a>(word: &'a str, shape: &str) -> Option<&'a str> {
    let (before, after) = shape.split_once('%')?;
    word.strip_prefix(before)?.strip_suffix(after)
}

fn replace_stem(word: &str, old: &str, new: &str) -> String {
    stem(word, old.trim()).map_or(word.into(), |stem| new.replacen('%', stem, 1))
}
