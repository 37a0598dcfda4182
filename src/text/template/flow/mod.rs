//! Follows the values of a chart through every branch of its templates at once, without running them.
//!
//! Where it cannot follow a value, it takes that value as used. So a value without a reading has no effect.

mod calls;
mod carried;

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use carried::ANY;

use super::machine::Defines;
use super::observe::Site;
use super::syntax::{self, Item, Keyword, Operand, Pipeline, Template, Term};
use crate::text::budget::{Bounds, Budget, Exceeded};
use crate::text::trace::{Data, Spot, Text};
use carried::Carried;

const BOUNDS: Bounds = Bounds { steps: 5_000_000, bytes: 0, depth: 200 };

/// A collection that is heavier than this is taken as used, and not followed further.
const MAX_WEIGHT: usize = 400;

#[derive(Clone)]
pub struct Reading {
    /// From the template's root, with [`ANY`] for a key that is computed.
    pub path: Vec<String>,
    pub effect: Effect,
    pub spot: Option<Spot>,
    /// A helper may also be called with something else than it is here.
    pub is_in_helper: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Effect {
    /// An operand names it. The result may still go nowhere.
    Named,
    /// Only whether it is empty matters.
    Tested,
    /// It and all that is in it may reach the output.
    Taken,
    /// The same, but a false value does not: it stands within its own `if` or `with`.
    TakenIfTrue,
    /// It goes through `default true`.
    ForcedTrue,
    /// A template asks whether it has this Go type.
    OfType(String),
    /// It is read as a number.
    Counted,
    /// `semverCompare` holds it against this range.
    InRange(String),
}

/// `None` if the templates are too large to follow.
pub fn readings(files: impl IntoIterator<Item = Text>, defines: &Defines) -> Option<Vec<Reading>> {
    let budget = Budget::new(BOUNDS);
    let mut walk = Walk { defines, budget: &budget, found: Found::default() };
    for file in files {
        if let Some(parsed) = syntax::parse(Rc::new(file), syntax::BRACES) {
            walk.template(&parsed.main, &Carried::path(&[])).ok()?;
        }
    }
    Some(walk.found.readings)
}

#[derive(Default)]
struct Found {
    readings: Vec<Reading>,
    seen: FxHashSet<(Vec<String>, Effect, Site)>,
    /// What each helper has printed of the cluster's version, for each of its arguments.
    included: FxHashMap<(String, Carried), Carried>,
    /// The helpers that are being followed.
    open: Vec<String>,
}

struct Walk<'a> {
    defines: &'a Defines,
    budget: &'a Budget,
    found: Found,
}

struct Scope<'t> {
    text: &'t Text,
    variables: Vec<(&'t str, Carried)>,
    /// The values that are true here, since a block around tests them.
    guards: Vec<Vec<String>>,
    loops: usize,
    printed: Carried,
}

impl Walk<'_> {
    fn template(&mut self, template: &Template, dot: &Carried) -> Result<Carried, Exceeded> {
        let variables = vec![("", dot.clone())];
        let mut scope =
            Scope { text: &template.text, variables, guards: Vec::new(), loops: 0, printed: Carried::default() };
        self.items(&template.items, dot, &mut scope)?;
        Ok(scope.printed)
    }

    fn note(&mut self, path: &[String], effect: Effect, at: &Range<usize>, scope: &Scope<'_>) {
        let spot = scope.text.spot(at.clone());
        let site = spot.as_ref().map(|spot| Site::new(&spot.source, spot.span.start)).unwrap_or_default();
        if self.found.seen.insert((path.into(), effect.clone(), site)) {
            self.found.readings.push(Reading {
                path: path.into(),
                effect,
                spot,
                is_in_helper: !self.found.open.is_empty(),
            });
        }
    }

    fn mark(&mut self, value: &Carried, effect: &Effect, at: &Range<usize>, scope: &Scope<'_>) {
        value.paths.iter().for_each(|path| self.note(path, effect.clone(), at, scope));
    }

    fn take(&mut self, value: &Carried, at: &Range<usize>, scope: &Scope<'_>) {
        for path in value.all_paths() {
            let effect = if scope.guards.contains(path) { Effect::TakenIfTrue } else { Effect::Taken };
            self.note(path, effect, at, scope);
        }
    }

    fn items<'t>(&mut self, items: &'t [Item], dot: &Carried, scope: &mut Scope<'t>) -> Result<(), Exceeded> {
        let (outer, _level) = (scope.variables.len(), self.budget.descend()?);
        for item in items {
            match item {
                Item::Print(pipeline) => {
                    let value = self.bind(pipeline, dot, scope)?;
                    if pipeline.variables.is_empty() {
                        self.take(&value, &pipeline.range, scope);
                        scope.printed.join(&value.version());
                    }
                }
                Item::Block { keyword, head, body, otherwise } => {
                    self.block(*keyword, head, [body, otherwise], dot, scope)?
                }
                Item::Text(_) | Item::Break | Item::Continue => {}
            }
        }
        scope.variables.truncate(outer);
        Ok(())
    }

    fn block<'t>(
        &mut self,
        keyword: Keyword,
        head: &'t Pipeline,
        [body, otherwise]: [&'t [Item]; 2],
        dot: &Carried,
        scope: &mut Scope<'t>,
    ) -> Result<(), Exceeded> {
        let (variables, guards, loops) = (scope.variables.len(), scope.guards.len(), scope.loops);
        let mut value = self.pipeline(head, dot, scope)?;
        self.mark(&value, &Effect::Tested, &head.range, scope);
        if keyword == Keyword::Range {
            value = value.below(ANY);
            self.mark(&value, &Effect::Tested, &head.range, scope);
            scope.loops += 1;
        } else if otherwise.is_empty()
            && value.paths.len() == 1
            && matches!(&head.commands[..], [only] if only.len() == 1)
        {
            scope.guards.extend(value.paths.first().cloned());
        }
        self.assign(head, &value, scope);
        self.items(body, if keyword == Keyword::If { dot } else { &value }, scope)?;
        scope.guards.truncate(guards);
        scope.loops = loops;
        self.items(otherwise, dot, scope)?;
        scope.variables.truncate(variables);
        Ok(())
    }

    fn assign<'t>(&mut self, pipeline: &'t Pipeline, value: &Carried, scope: &mut Scope<'t>) {
        for (name, value) in pipeline.variables.iter().rev().zip([value, &Carried::default()]) {
            match scope.variables.iter_mut().rfind(|(known, _)| known == name) {
                Some((_, old)) if !pipeline.declares => old.join(value),
                _ => scope.variables.push((name, value.clone())),
            }
            // A loop is followed once, and its next round may do anything with the variable.
            if !pipeline.declares && scope.loops > 0 {
                self.take(&value.without_roots(), &pipeline.range, scope);
            }
        }
    }

    fn bind<'t>(&mut self, pipeline: &'t Pipeline, dot: &Carried, scope: &mut Scope<'t>) -> Result<Carried, Exceeded> {
        let value = self.pipeline(pipeline, dot, scope)?;
        self.assign(pipeline, &value, scope);
        Ok(value)
    }

    fn pipeline<'t>(
        &mut self,
        pipeline: &'t Pipeline,
        dot: &Carried,
        scope: &mut Scope<'t>,
    ) -> Result<Carried, Exceeded> {
        let mut piped = None;
        for (first, rest) in pipeline.commands.iter().filter_map(|command| command.split_first()) {
            if rest.is_empty() && piped.is_none() {
                piped = Some(self.operand(first, dot, scope)?);
                continue;
            }
            let mut arguments =
                rest.iter().map(|operand| self.operand(operand, dot, scope)).collect::<Result<Vec<_>, _>>()?;
            arguments.extend(piped);
            let mut result = self.call(first, rest, &arguments, scope)?;
            if result.weight() > MAX_WEIGHT {
                self.take(&std::mem::take(&mut result), &first.range, scope);
            }
            piped = Some(result);
        }
        Ok(piped.unwrap_or_default())
    }

    fn operand<'t>(&mut self, operand: &'t Operand, dot: &Carried, scope: &mut Scope<'t>) -> Result<Carried, Exceeded> {
        let mut value = match &operand.term {
            Term::Dot => dot.clone(),
            Term::Variable(name) => {
                let known = scope.variables.iter().rfind(|(known, _)| known == name);
                known.map(|(_, value)| value.clone()).unwrap_or_default()
            }
            Term::Str(text) => Carried::constant(text),
            Term::Constant(Data::Bool(flag)) => Carried::constant(&flag.to_string()),
            Term::Function(_) | Term::Constant(_) => Carried::default(),
            Term::Group(pipeline) => {
                let _level = self.budget.descend()?;
                self.bind(pipeline, dot, scope)?
            }
        };
        self.budget.spend(value.weight() * (1 + operand.fields.len()) + scope.variables.len() / 16)?;
        for field in &operand.fields {
            value = value.below(field);
        }
        if !operand.fields.is_empty() && value.paths.len() == 1 {
            self.mark(&value, &Effect::Named, &operand.range, scope);
        }
        Ok(value)
    }
}
