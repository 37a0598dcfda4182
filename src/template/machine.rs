//! Walks a template's syntax, keeping its variables and its output.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::functions::{self, Call};
use super::syntax::{self, Item, Keyword, Operand, Pipeline, Template, Term};
use super::{Defines, Host, Replay, print};
use crate::trace::text::{Fit, Layer, Origin, Spot, Text};
use crate::trace::value::{Data, Value};

/// The work that one replay may do, in values and pieces of text touched.
pub const FUEL: usize = 2_000_000;

/// A call may wrap a value in one more collection, and dropping that recurses.
const FUEL_PER_CALL: usize = 50;

/// How deep blocks, includes and values may nest.
const MAX_DEPTH: usize = 200;

enum Stop {
    Break,
    Continue,
    Refused(Origin, String),
    Exhausted,
}

type Outcome<T> = Result<T, Stop>;

pub struct Machine<'a> {
    defines: &'a Defines,
    /// Template files and `define`s that were met on the way.
    met: FxHashMap<String, Rc<Template>>,
    host: &'a dyn Host,
    watch: Option<&'a Spot>,
    watched: Option<Value>,
    fuel: usize,
    depth: usize,
}

/// One run of a file or a `define`.
struct Frame<'a> {
    text: &'a Text,
    variables: Vec<(&'a str, Value)>,
    output: &'a mut Text,
}

impl Frame<'_> {
    fn origin(&self, range: &Range<usize>) -> Origin {
        let mut pieces = self.text.pieces(range.clone());
        pieces.find(|(piece, _)| !piece.is_empty()).map(|(_, origin)| origin.derived()).unwrap_or_default()
    }
}

impl<'a> Machine<'a> {
    pub fn new(defines: &'a Defines, host: &'a dyn Host, watch: Option<&'a Spot>) -> Self {
        Self { defines, met: FxHashMap::default(), host, watch, watched: None, fuel: FUEL, depth: 0 }
    }

    pub fn run(mut self, template: Text, dot: &Value) -> Replay {
        let mut output = Text::default();
        let refusal = match self.load(template).map(|template| self.execute(&template, dot, &mut output)) {
            Some(Err(Stop::Refused(origin, message))) => Some((origin, message)),
            _ => None,
        };
        Replay { output, refusal, watched: self.watched }
    }

    fn load(&mut self, text: Text) -> Option<Rc<Template>> {
        let parsed = syntax::parse(Rc::new(text))?;
        let new = parsed.defines.into_iter().filter(|(name, _)| !self.defines.0.contains_key(name));
        self.met.extend(new.map(|(name, template)| (name, Rc::new(template))));
        Some(Rc::new(parsed.main))
    }

    fn spend(&mut self, fuel: usize) -> Outcome<()> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(Stop::Exhausted)?;
        Ok(())
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.depth += 1;
        let outcome = if self.depth > MAX_DEPTH { Err(Stop::Exhausted) } else { work(self) };
        self.depth -= 1;
        outcome
    }

    /// Pays for a walk over a whole value, which also proves that it holds no cycle.
    fn weigh(&mut self, value: &Value) -> Outcome<()> {
        self.spend(1 + self.depth / 16 + value.as_text().map_or(0, Text::weight))?;
        value.entries().iter().try_for_each(|(key, _)| self.spend(key.len() / 64))?;
        self.nested(|machine| value.children().iter().try_for_each(|child| machine.weigh(child)))
    }

    fn execute(&mut self, template: &Template, dot: &Value, output: &mut Text) -> Outcome<()> {
        let mut frame = Frame { text: &template.text, variables: vec![("", dot.clone())], output };
        self.items(&template.items, dot, &mut frame)
    }

    fn items<'t>(&mut self, items: &'t [Item], dot: &Value, frame: &mut Frame<'t>) -> Outcome<()> {
        let outer = frame.variables.len();
        let outcome = self.nested(|machine| items.iter().try_for_each(|item| machine.item(item, dot, frame)));
        frame.variables.truncate(outer);
        outcome
    }

    fn item<'t>(&mut self, item: &'t Item, dot: &Value, frame: &mut Frame<'t>) -> Outcome<()> {
        let before = frame.output.weight();
        match item {
            Item::Text(range) => frame.output.append_part(frame.text, range.clone()),
            Item::Print(pipeline) => {
                let value = self.bind(pipeline, dot, frame)?;
                if pipeline.variables.is_empty() {
                    self.weigh(&value)?;
                    let at = frame.origin(&pipeline.range);
                    frame.output.append(&print::action(&value, &at).through(at.written.as_ref(), "printed here"));
                }
            }
            Item::Block { keyword, head, body, otherwise } => {
                let outer = frame.variables.len();
                let outcome = match keyword {
                    Keyword::Range => self.range(head, body, otherwise, dot, frame),
                    _ => self.bind(head, dot, frame).and_then(|value| match value.is_true() {
                        true => self.items(body, if *keyword == Keyword::With { &value } else { dot }, frame),
                        false => self.items(otherwise, dot, frame),
                    }),
                };
                frame.variables.truncate(outer);
                return outcome;
            }
            Item::Break => return Err(Stop::Break),
            Item::Continue => return Err(Stop::Continue),
        }
        self.spend(1 + frame.output.weight() - before)
    }

    fn range<'t>(
        &mut self,
        head: &'t Pipeline,
        body: &'t [Item],
        otherwise: &'t [Item],
        dot: &Value,
        frame: &mut Frame<'t>,
    ) -> Outcome<()> {
        let collection = self.pipeline(head, dot, frame)?;
        let count = if let Data::Int(count) = collection.data { count.max(0) } else { 0 };
        self.spend(collection.len().saturating_add(count as usize))?;
        let number = |index: i64| Value::from(Data::Int(index));
        let keyed = collection.entries().into_iter().map(|(key, value)| (value.key_text(key).into(), value));
        let items = collection.items().into_iter().chain((0..count).map(number));
        let rounds: Vec<(Value, Value)> = keyed.chain((0..).map(number).zip(items)).collect();
        if rounds.is_empty() {
            return self.items(otherwise, dot, frame);
        }
        let outer = frame.variables.len();
        for (key, value) in rounds {
            frame.variables.truncate(outer);
            frame.variables.extend(head.variables.iter().rev().map(String::as_str).zip([value.clone(), key]));
            match self.items(body, &value, frame) {
                Ok(()) | Err(Stop::Continue) => {}
                Err(Stop::Break) => break,
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    /// Evaluates a pipeline and gives the result to its variable.
    fn bind<'t>(&mut self, pipeline: &'t Pipeline, dot: &Value, frame: &mut Frame<'t>) -> Outcome<Value> {
        let value = self.pipeline(pipeline, dot, frame)?;
        if let Some(name) = pipeline.variables.first() {
            match frame.variables.iter_mut().rfind(|(known, _)| !pipeline.declares && known == name) {
                Some((_, old)) => *old = value.clone(),
                None => frame.variables.push((name, value.clone())),
            }
        }
        Ok(value)
    }

    fn pipeline<'t>(&mut self, pipeline: &'t Pipeline, dot: &Value, frame: &mut Frame<'t>) -> Outcome<Value> {
        let mut piped = None;
        for (first, rest) in pipeline.commands.iter().filter_map(|command| command.split_first()) {
            piped = Some(self.command(first, rest, piped, dot, frame)?);
        }
        Ok(piped.unwrap_or_default())
    }

    fn command<'t>(
        &mut self,
        first: &'t Operand,
        rest: &'t [Operand],
        piped: Option<Value>,
        dot: &Value,
        frame: &mut Frame<'t>,
    ) -> Outcome<Value> {
        let name = match (&first.term, first.fields.last()) {
            _ if rest.is_empty() && piped.is_none() => return self.operand(first, dot, frame),
            (Term::Function(name), None) | (_, Some(name)) => name.as_str(),
            _ => return Ok(Data::Unknown.into()),
        };
        let mut arguments = Vec::with_capacity(rest.len() + 1);
        for operand in rest {
            let value = self.operand(operand, dot, frame)?;
            if name == if value.is_true() { "or" } else { "and" } {
                return Ok(value);
            }
            arguments.push(value);
        }
        arguments.extend(piped);
        self.call(Call { name, arguments: &arguments, at: frame.origin(&first.range) })
    }

    fn operand<'t>(&mut self, operand: &'t Operand, dot: &Value, frame: &mut Frame<'t>) -> Outcome<Value> {
        self.spend(1 + (operand.range.len() + frame.variables.len()) / 64)?;
        let mut value = match &operand.term {
            Term::Dot => dot.clone(),
            Term::Variable(name) => frame
                .variables
                .iter()
                .rfind(|(known, _)| known == name)
                .map(|(_, value)| value.clone())
                .unwrap_or_default(),
            Term::Function(name) => self.call(Call { name, arguments: &[], at: frame.origin(&operand.range) })?,
            Term::Str(string) => {
                let inner = operand.range.start + 1..operand.range.end - 1;
                let is_as_written = !string.is_empty() && frame.text.as_str().get(inner.clone()) == Some(string);
                if is_as_written { frame.text.part(inner) } else { Text::new(string, frame.origin(&operand.range)) }
                    .into()
            }
            Term::Constant(data) => Value::new(data.clone(), frame.origin(&operand.range)),
            Term::Group(pipeline) => self.nested(|machine| machine.bind(pipeline, dot, frame))?,
        };
        let is_watched = !matches!(operand.term, Term::Group(_))
            && self.watch.is_some_and(|line| frame.origin(&operand.range).written.is_some_and(|at| line.holds(&at)));
        for field in operand.fields.iter().map(Some).chain([None]) {
            if is_watched
                && (field.is_none() || !value.is_map())
                && value.whole().layer > Layer::Base
                && (value.is_true() || self.watched.is_none())
            {
                self.watched = Some(value.clone());
            }
            value = match field {
                Some(field) if field == "AsConfig" => {
                    let at = frame.origin(&operand.range);
                    self.call(Call { name: field, arguments: &[value], at })?
                }
                Some(field) if !matches!(value.data, Data::Unknown) => value.at(field),
                _ => value,
            };
        }
        Ok(value)
    }

    fn call(&mut self, call: Call<'_>) -> Outcome<Value> {
        self.spend(FUEL_PER_CALL)?;
        for argument in call.arguments {
            match functions::is_shallow(call.name) {
                true => self.spend(argument.as_text().map_or(argument.len() / 8, Text::weight))?,
                false => self.weigh(argument)?,
            }
        }
        let refuse = |message: &Value| Err(Stop::Refused(call.at.clone(), message.as_str().into()));
        let value = match (call.name, call.arguments) {
            ("include", [name, dot]) => self.include(name.as_str(), dot)?,
            ("tpl", [text, dot]) => {
                let template = text.as_text().and_then(|text| self.load(text.clone()));
                // Plain text stays what it is, so that an empty value keeps its origin.
                if text.as_str().contains("{{") { self.expand(template, dot)? } else { Some(text.clone()) }
            }
            ("fail", [message]) => return refuse(message),
            ("required", [message, value]) if value.is_nil() || *value == "".into() => return refuse(message),
            ("required", [_, value]) => Some(value.clone()),
            ("Get" | "GetBytes" | "Glob" | "Has", [argument]) => self.host.method(call.name, argument.as_str()),
            _ => functions::apply(&call),
        };
        let value = value.unwrap_or_else(|| Value::new(Data::Unknown, call.origin().fitting(Fit::Unknown)));
        self.spend(value.as_text().map_or(value.len() / 8, Text::weight))?;
        Ok(value)
    }

    fn include(&mut self, name: &str, dot: &Value) -> Outcome<Option<Value>> {
        let known = self.defines.0.get(name).or_else(|| self.met.get(name)).cloned();
        let template = known.or_else(|| {
            let file = self.load(self.host.template(name)?)?;
            self.met.insert(name.into(), file.clone());
            Some(file)
        });
        self.expand(template, dot)
    }

    fn expand(&mut self, template: Option<Rc<Template>>, dot: &Value) -> Outcome<Option<Value>> {
        let mut output = Text::default();
        let ran = template.map(|template| self.execute(&template, dot, &mut output)).transpose()?;
        Ok(ran.map(|()| output.into()))
    }
}
