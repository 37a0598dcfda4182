//! What each function does with the values that it gets.

use std::ops::Range;

use super::carried::{ANY, Carried};
use super::{Effect, Scope, Walk};
use crate::text::budget::Exceeded;
use crate::text::template::functions::without_must;
use crate::text::template::syntax::{Operand, Term};

/// A helper that calls itself is followed this many levels deep.
const MAX_RECURSION: usize = 2;

impl Walk<'_> {
    /// `written` are the operands after the function. `arguments` also has the piped value.
    pub(super) fn call(
        &mut self,
        function: &Operand,
        written: &[Operand],
        arguments: &[Carried],
        scope: &mut Scope<'_>,
    ) -> Result<Carried, Exceeded> {
        let name = if let Term::Function(name) = &function.term { without_must(name) } else { String::new() };
        let at = &(function.range.start..written.last().unwrap_or(function).range.end);
        let below = |map: &Carried, keys: &[Carried]| keys.iter().fold(map.clone(), |it, key| it.below(key.as_key()));
        let mut made = Carried::default();
        // These arguments are used up, and the others go on into the result.
        let mut taken: &[Carried] = &[];
        match (&*name, arguments) {
            ("include", [helper, dot]) => {
                taken = &arguments[..1];
                made = self.include(helper, dot, at, scope)?;
            }
            ("tpl", [_, dot]) => {
                taken = &arguments[..1];
                self.take(&dot.without_roots(), at, scope);
            }
            ("dict", all) => {
                for pair in all.chunks_exact(2) {
                    self.take(&pair[0], at, scope);
                    made.put(pair[0].as_key(), &pair[1]);
                }
            }
            ("list" | "tuple", all) => all.iter().for_each(|item| made.put(ANY, item)),
            ("append" | "push" | "prepend", [list, item]) => {
                made = list.clone();
                made.put(ANY, item);
            }
            ("first" | "last", [list]) => made = list.below(ANY),
            ("index" | "get", [map, keys @ ..]) => (made, taken) = (below(map, keys), keys),
            ("dig", [keys @ .., fallback, map]) => {
                (made, taken) = (Carried::any_of(&[below(map, keys), fallback.clone()]), keys);
            }
            ("hasKey", [map, keys @ ..]) => {
                self.mark(&below(map, keys), &Effect::Tested, at, scope);
                taken = keys;
            }
            ("not" | "empty" | "kindOf" | "typeOf", [value]) => self.mark(value, &Effect::Tested, at, scope),
            ("kindIs" | "typeIs", [name, value]) => self.mark(value, &Effect::OfType(name.as_key().into()), at, scope),
            ("default", [fallback, given]) if fallback.as_key() == "true" && given.paths.len() == 1 => {
                self.mark(given, &Effect::ForcedTrue, at, scope);
                taken = arguments;
            }
            ("default" | "coalesce" | "or" | "and" | "ternary", all) => {
                all.iter().for_each(|value| self.mark(value, &Effect::Tested, at, scope));
                made = Carried::any_of(all);
            }
            ("concat" | "deepCopy", all) => made = Carried::any_of(all),
            ("omit" | "pick" | "unset", [map, keys @ ..]) => (made, taken) = (map.clone(), keys),
            ("set" | "merge" | "mergeOverwrite", [map, others @ ..]) => {
                made = map.clone();
                match others {
                    [key, value] if name == "set" => made.put(key.as_key(), value),
                    _ => others.iter().for_each(|other| made.join(other)),
                }
                self.change_in_place(written.first(), &made, others, at, scope);
            }
            ("required", [_, value]) => {
                self.take(&value.without_roots(), at, scope);
                (made, taken) = (value.clone(), &arguments[..1]);
            }
            ("int" | "int64" | "atoi" | "float64", [value]) => {
                self.mark(value, &Effect::Counted, at, scope);
                taken = arguments;
            }
            ("semverCompare", [range, version]) => {
                self.mark(&version.version(), &Effect::InRange(range.as_key().into()), at, scope);
                taken = arguments;
            }
            ("print" | "printf" | "toString" | "trim" | "trimPrefix", all) => {
                (made, taken) = (Carried::any_of(all).version(), all);
            }
            _ => taken = arguments,
        }
        taken.iter().for_each(|value| self.take(value, at, scope));
        Ok(made)
    }

    /// Unless the map is made on the spot, others may hold it too, and read there what it has got.
    fn change_in_place(
        &mut self,
        map: Option<&Operand>,
        changed: &Carried,
        added: &[Carried],
        at: &Range<usize>,
        scope: &mut Scope<'_>,
    ) {
        let Some(Operand { term, fields, .. }) = map else { return };
        if !matches!(term, Term::Group(_) | Term::Function(_)) || !fields.is_empty() || added.len() == 2 {
            added.iter().for_each(|value| self.take(&value.without_roots(), at, scope));
        }
        if let (Term::Variable(name), true) = (term, fields.is_empty())
            && let Some((_, old)) = scope.variables.iter_mut().rfind(|(known, _)| known == name)
            && changed.weight() <= super::MAX_WEIGHT
        {
            old.join(changed);
        }
    }

    fn include(
        &mut self,
        helper: &Carried,
        dot: &Carried,
        at: &Range<usize>,
        scope: &Scope<'_>,
    ) -> Result<Carried, Exceeded> {
        let name = helper.as_key();
        let key = (name.to_owned(), dot.clone());
        if let Some(printed) = self.found.included.get(&key) {
            return Ok(printed.clone());
        }
        let defines = self.defines;
        let is_too_deep = self.found.open.iter().filter(|open| *open == name).count() == MAX_RECURSION;
        let mut printed = Carried::default();
        match defines.get(name) {
            Some(template) if !is_too_deep => {
                self.found.open.push(name.into());
                printed = self.template(template, dot)?;
                self.found.open.pop();
            }
            Some(_) => self.take(&dot.without_roots(), at, scope),
            // A whole template file is followed with the root anyway.
            None if name.contains("/templates/") || scope.text.as_str()[at.clone()].contains(".Template.") => {
                self.take(&dot.without_roots(), at, scope);
                return Ok(printed);
            }
            // The name is computed, so it may be that of any helper.
            None if helper.constant.is_none() => {
                self.take(&dot.without_roots(), at, scope);
                if !self.found.open.iter().any(|open| open == ANY) {
                    self.found.open.push(ANY.into());
                    for name in defines.names() {
                        self.include(&Carried::constant(name), &Carried::path(&[]), at, scope)?;
                    }
                    self.found.open.pop();
                }
            }
            // It is one of a library that is absent.
            None => self.take(dot, at, scope),
        }
        self.found.included.insert(key, printed.clone());
        Ok(printed)
    }
}
