//! Walks a template's syntax, keeping its variables and its output.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::functions::{self, Call};
use super::observe::{Branch, How, Observations, Site};
use super::print;
use super::syntax::{self, Delimiters, Item, Keyword, Operand, Pipeline, Template, Term};
use crate::text::budget::{Bounds, Budget, Exceeded};
use crate::text::trace::{Data, Fit, Layer, Origin, Spot, Text, Value};

/// What the replay of one template file may use.
const REPLAY_BOUNDS: Bounds = Bounds { steps: 2_000_000, bytes: 2_000_000, depth: 200 };

const STEPS_PER_CALL: usize = 20;

/// The label of an action on the way from a value to the output.
pub const PRINTED_HERE: &str = "printed here";

/// The named templates of a chart and its subcharts.
#[derive(Default)]
pub struct Defines(FxHashMap<String, Rc<Template>>);

impl Defines {
    /// Adds a file's `define`s, which replace earlier ones of the same names.
    pub fn add(&mut self, file: Text) {
        if let Some(parsed) = syntax::parse(Rc::new(file), syntax::BRACES) {
            self.0.extend(parsed.defines.into_iter().map(|(name, template)| (name, Rc::new(template))));
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&Template> {
        self.0.get(name).map(|template| &**template)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// What a template may ask of the tool that runs it.
pub trait Host {
    /// A template file by its full name, such as `web/templates/config.yaml`.
    fn template(&self, _name: &str) -> Option<Text> {
        None
    }

    /// A method of helm's `.Files` or `.Capabilities.APIVersions`.
    fn method(&self, _name: &str, _argument: &str) -> Option<Value> {
        None
    }

    /// `lookup` finds something that is not known, rather than nothing.
    fn has_cluster(&self) -> bool {
        false
    }

    /// The replay goes on past the `fail` or `required` at this site.
    fn overlooks(&self, _refusal: Site) -> bool {
        false
    }

    /// The functions that it adds to those of Go and Sprig.
    fn functions(&self) -> &[&str] {
        &[]
    }

    /// `None` leaves the call to the function of that name here, if there is one.
    fn call(&self, _name: &str, _arguments: &[Value]) -> Option<Value> {
        None
    }

    /// With [`MissingKey::Error`], a value for a key that is not there. `None` ends the run.
    fn absent_key(&self, _parent: &Value, _key: &str, _at: &Origin) -> Option<Value> {
        None
    }

    fn delimiters(&self) -> Delimiters {
        syntax::BRACES
    }
}

#[derive(Default)]
pub struct Replay {
    /// As much as was printed.
    pub output: Text,
    /// The `required` or `fail` that ended it, with its message.
    pub refusal: Option<(Origin, String)>,
    /// The last value from a values file that was read within the watched spot.
    pub watched: Option<Value>,
    /// Empty unless it was observed.
    pub observations: Observations,
}

/// Runs a template as helm does. What cannot be computed is an unknown value.
pub fn replay(template: Text, dot: &Value, defines: &Defines, host: &dyn Host, watch: Option<&Spot>) -> Replay {
    let budget = Budget::new(REPLAY_BOUNDS);
    Machine { watch, ..Machine::new(Mode::Replay, defines, host, &budget) }.replay(template, dot)
}

/// A replay that notes its branches, and what it does with the values that have a path.
pub fn observe(template: Text, dot: &Value, defines: &Defines, host: &dyn Host) -> Replay {
    let (budget, observations) = (Budget::new(REPLAY_BOUNDS), Some(Observations::default()));
    Machine { observations, ..Machine::new(Mode::Replay, defines, host, &budget) }.replay(template, dot)
}

/// Go's option `missingkey`: what reading a key that a map lacks gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MissingKey {
    NoValue,
    Error,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Failure {
    /// Go fails at this too.
    MissingKey(String),
    /// Go does not know the function either.
    UnknownFunction(String),
    /// The template has called `fail`.
    Refused(String),
    /// Names what the template uses that is not known here. Go may well run it.
    Unsupported(String),
    Exceeded(Exceeded),
}

impl From<Exceeded> for Failure {
    fn from(bound: Exceeded) -> Self {
        Self::Exceeded(bound)
    }
}

/// Runs a template as Go does with Sprig's functions and the host's, and fails rather than guess.
pub fn evaluate(
    template: &str,
    dot: &Value,
    host: &dyn Host,
    missing_key: MissingKey,
    budget: &Budget,
) -> Result<String, Failure> {
    let template = Text::new(template, Origin::default());
    let output = evaluate_text(template, dot, &Defines::default(), host, missing_key, budget);
    output.map(|output| output.as_str().into()).map_err(|(failure, _)| failure)
}

/// The same, for output that remembers where it was written. A failure has a place only if the template calls `fail`.
pub fn evaluate_text(
    template: Text,
    dot: &Value,
    defines: &Defines,
    host: &dyn Host,
    missing_key: MissingKey,
    budget: &Budget,
) -> Result<Text, (Failure, Origin)> {
    let mut machine = Machine::new(Mode::Exact(missing_key), defines, host, budget);
    let template = machine.load(template);
    match machine.expand(template, dot) {
        Ok(Some(output)) => Ok(output.as_text().cloned().unwrap_or_default()),
        Err(Exit::Failed(failure)) => Err((failure, Origin::default())),
        Err(Exit::Refused(at, message)) => Err((Failure::Refused(message), at)),
        _ => Err((Failure::Unsupported("unknown syntax".into()), Origin::default())),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Replay,
    Exact(MissingKey),
}

/// Why a list of items is left before its end.
enum Exit {
    Break,
    Continue,
    Refused(Origin, String),
    Failed(Failure),
}

impl From<Exceeded> for Exit {
    fn from(bound: Exceeded) -> Self {
        Self::Failed(bound.into())
    }
}

type Outcome<T> = Result<T, Exit>;

struct Machine<'a> {
    mode: Mode,
    defines: &'a Defines,
    /// Template files and `define`s that were met on the way.
    met: FxHashMap<String, Rc<Template>>,
    host: &'a dyn Host,
    budget: &'a Budget,
    watch: Option<&'a Spot>,
    watched: Option<Value>,
    observations: Option<Observations>,
}

/// One run of a file or a `define`.
struct Frame<'a> {
    text: &'a Text,
    variables: Vec<(&'a str, Value)>,
    output: &'a mut Text,
}

impl<'a> Frame<'a> {
    /// Gives values to a pipeline's variables, the first value to the last variable.
    fn assign(&mut self, pipeline: &'a Pipeline, values: impl IntoIterator<Item = Value>) {
        for (name, value) in pipeline.variables.iter().rev().zip(values) {
            match self.variables.iter_mut().rfind(|(known, _)| pipeline.declares || known == name) {
                Some((_, old)) if !pipeline.declares => *old = value,
                _ => self.variables.push((name, value)),
            }
        }
    }

    fn origin(&self, range: &Range<usize>) -> Origin {
        let mut pieces = self.text.pieces(range.clone());
        pieces.find(|(piece, _)| !piece.is_empty()).map(|(_, origin)| origin.derived()).unwrap_or_default()
    }
}

impl<'a> Machine<'a> {
    fn new(mode: Mode, defines: &'a Defines, host: &'a dyn Host, budget: &'a Budget) -> Self {
        Self { mode, defines, met: FxHashMap::default(), host, budget, watch: None, watched: None, observations: None }
    }

    fn replay(mut self, template: Text, dot: &Value) -> Replay {
        let mut output = Text::default();
        let refusal = match self.load(template).map(|template| self.execute(&template, dot, &mut output)) {
            Some(Err(Exit::Refused(origin, message))) => Some((origin, message)),
            _ => None,
        };
        Replay { output, refusal, watched: self.watched, observations: self.observations.unwrap_or_default() }
    }

    fn note(&mut self, frame: &Frame<'_>, at: &Range<usize>, note: impl FnOnce(&mut Observations, Site)) {
        if let Some(observations) = &mut self.observations {
            note(observations, Site::of(&frame.origin(at)));
        }
    }

    fn note_branch(&mut self, frame: &Frame<'_>, head: &Pipeline, is_else: bool) {
        self.note(frame, &head.range, |notes, condition| notes.branches.extend([Branch { condition, is_else }]));
    }

    fn load(&mut self, text: Text) -> Option<Rc<Template>> {
        let parsed = syntax::parse(Rc::new(text), self.host.delimiters())?;
        let new = parsed.defines.into_iter().filter(|(name, _)| !self.defines.0.contains_key(name));
        self.met.extend(new.map(|(name, template)| (name, Rc::new(template))));
        Some(Rc::new(parsed.main))
    }

    /// Ends an exact run at something that a replay passes over.
    fn unsupported(&self, what: &str) -> Outcome<()> {
        if self.mode == Mode::Replay {
            return Ok(());
        }
        // A function also gives no result when the budget refuses it.
        self.budget.check()?;
        Err(Exit::Failed(Failure::Unsupported(what.into())))
    }

    fn execute(&mut self, template: &Template, dot: &Value, output: &mut Text) -> Outcome<()> {
        let mut frame = Frame { text: &template.text, variables: vec![("", dot.clone())], output };
        self.items(&template.items, dot, &mut frame)
    }

    fn items<'t>(&mut self, items: &'t [Item], dot: &Value, frame: &mut Frame<'t>) -> Outcome<()> {
        let outer = frame.variables.len();
        let _level = self.budget.descend()?;
        let outcome = items.iter().try_for_each(|item| self.item(item, dot, frame));
        frame.variables.truncate(outer);
        outcome
    }

    fn item<'t>(&mut self, item: &'t Item, dot: &Value, frame: &mut Frame<'t>) -> Outcome<()> {
        let before = frame.output.weight();
        match item {
            Item::Text(range) => frame.output.append_part(frame.text, range.clone()),
            Item::Print(pipeline) => {
                let mut value = self.bind(pipeline, dot, frame)?;
                if value.is_nil() && self.mode != Mode::Replay {
                    value = "<no value>".into();
                }
                if pipeline.variables.is_empty() {
                    value.pay_for_walk(self.budget)?;
                    self.note(frame, &pipeline.range, |notes, site| notes.used(site, &value, How::Printed));
                    let at = frame.origin(&pipeline.range);
                    frame.output.append(&print::action(&value, &at).through(at.written.as_ref(), PRINTED_HERE));
                }
            }
            Item::Block { keyword, head, body, otherwise } => {
                let outer = frame.variables.len();
                let outcome = match keyword {
                    Keyword::Range => self.range(head, body, otherwise, dot, frame),
                    _ => self.bind(head, dot, frame).and_then(|value| {
                        self.note(frame, &head.range, |notes, site| notes.used(site, &value, How::Tested));
                        self.note_branch(frame, head, !value.is_true());
                        if value.is_true() {
                            self.items(body, if *keyword == Keyword::With { &value } else { dot }, frame)
                        } else {
                            self.items(otherwise, dot, frame)
                        }
                    }),
                };
                frame.variables.truncate(outer);
                return outcome;
            }
            Item::Break => return Err(Exit::Break),
            Item::Continue => return Err(Exit::Continue),
        }
        if self.mode != Mode::Replay {
            self.budget.allow_size(frame.output.len())?;
        }
        Ok(self.budget.spend(1 + frame.output.weight() - before)?)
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
        self.budget.spend(collection.len().saturating_add(count as usize))?;
        let number = |index: i64| Value::from(Data::Int(index));
        let keyed = collection.entries().into_iter().map(|(key, value)| (value.key_text(key).into(), value));
        let items = collection.items().into_iter().chain((0..count).map(number));
        let rounds: Vec<(Value, Value)> = keyed.chain((0..).map(number).zip(items)).collect();
        self.note(frame, &head.range, |notes, site| notes.ranged(site, &collection, &head.variables));
        self.note_branch(frame, head, rounds.is_empty());
        if rounds.is_empty() {
            if collection.is_true() {
                self.unsupported("a range over a single value")?;
            }
            return self.items(otherwise, dot, frame);
        }
        let outer = frame.variables.len();
        for (key, mut value) in rounds {
            if collection.path.is_some() {
                value = value.placed(&collection, key.spelling().unwrap_or_default().as_str());
            }
            frame.variables.truncate(outer);
            self.budget.spend(2 + key.len() / 64 + outer / 16)?;
            frame.assign(head, [value.clone(), key]);
            match self.items(body, &value, frame) {
                Ok(()) | Err(Exit::Continue) => {}
                Err(Exit::Break) => break,
                Err(exit) => return Err(exit),
            }
        }
        Ok(())
    }

    /// Evaluates a pipeline and gives the result to its variable.
    fn bind<'t>(&mut self, pipeline: &'t Pipeline, dot: &Value, frame: &mut Frame<'t>) -> Outcome<Value> {
        let value = self.pipeline(pipeline, dot, frame)?;
        frame.assign(pipeline, [value.clone()]);
        Ok(value)
    }

    fn pipeline<'t>(&mut self, pipeline: &'t Pipeline, dot: &Value, frame: &mut Frame<'t>) -> Outcome<Value> {
        let mut piped = None;
        for (first, rest) in pipeline.commands.iter().filter_map(|command| command.split_first()) {
            piped = Some(self.command(first, rest, piped, dot, frame)?);
        }
        if piped.is_none() {
            self.unsupported("unknown syntax")?;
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
            (Term::Function(name), None) => name.as_str(),
            (_, method) => {
                self.unsupported("a call of what is no function")?;
                let Some(method) = method else { return Ok(Data::Unknown.into()) };
                method
            }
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
        self.call(name, &arguments, frame.origin(&first.range))
    }

    fn operand<'t>(&mut self, operand: &'t Operand, dot: &Value, frame: &mut Frame<'t>) -> Outcome<Value> {
        self.budget.spend(1 + operand.fields.len() + operand.range.len() / 64 + frame.variables.len() / 16)?;
        let mut value = match &operand.term {
            Term::Dot => dot.clone(),
            Term::Variable(name) => match frame.variables.iter().rfind(|(known, _)| known == name) {
                Some((_, value)) => value.clone(),
                None => self.unsupported("an undeclared variable").map(|()| Value::default())?,
            },
            Term::Function(name) => self.call(name, &[], frame.origin(&operand.range))?,
            Term::Str(string) => {
                let inner = operand.range.start + 1..operand.range.end - 1;
                let is_as_written = !string.is_empty() && frame.text.as_str().get(inner.clone()) == Some(string);
                if is_as_written { frame.text.part(inner) } else { Text::new(string, frame.origin(&operand.range)) }
                    .into()
            }
            Term::Constant(data) => Value::new(data.clone(), frame.origin(&operand.range)),
            Term::Group(pipeline) => {
                let _level = self.budget.descend()?;
                self.bind(pipeline, dot, frame)?
            }
        };
        let is_watched = !matches!(operand.term, Term::Group(_))
            && self.watch.is_some_and(|line| frame.origin(&operand.range).written.is_some_and(|at| line.holds(&at)));
        if let (Term::Dot, [first, rest @ ..]) = (&operand.term, &operand.fields[..]) {
            self.note(frame, &operand.range, |notes, site| notes.field_of_dot(site, dot, first, !rest.is_empty()));
        }
        let mut is_chained = false;
        for field in operand.fields.iter().map(Some).chain([None]) {
            match field {
                Some(_) => self.note(frame, &operand.range, |notes, site| notes.field(site, &value, is_chained)),
                None => self.note(frame, &operand.range, |notes, site| notes.used(site, &value, How::Read)),
            }
            is_chained = value.is_map();
            if is_watched
                && (field.is_none() || !value.is_map())
                && value.whole().layer > Layer::Base
                && (value.is_true() || self.watched.is_none())
            {
                self.watched = Some(value.clone());
            }
            value = match field {
                Some(field) if self.mode == Mode::Exact(MissingKey::Error) => {
                    let absent = || self.host.absent_key(&value, field, &frame.origin(&operand.range));
                    value.get(field).or_else(absent).ok_or_else(|| Exit::Failed(Failure::MissingKey(field.clone())))?
                }
                Some(field) if field == "AsConfig" => self.call(field, &[value], frame.origin(&operand.range))?,
                Some(field) if !matches!(value.data, Data::Unknown) => value.at(field).placed(&value, field),
                _ => value,
            };
        }
        Ok(value)
    }

    fn call(&mut self, name: &str, arguments: &[Value], at: Origin) -> Outcome<Value> {
        let shallow_weight = |value: &Value| value.as_text().map_or(value.len() / 8, Text::weight);
        self.budget.spend(STEPS_PER_CALL)?;
        for argument in arguments {
            if functions::is_shallow(name) {
                self.budget.spend(shallow_weight(argument))?
            } else {
                argument.pay_for_walk(self.budget)?
            }
        }
        let call = Call { name, arguments, at, budget: self.budget };
        let value = match self.mode {
            Mode::Replay => self.call_in_helm(&call)?,
            // The action `template` is read as a call of `include`.
            _ if matches!(name, "include" | "fail") => self.call_in_helm(&call)?,
            _ if !functions::exists(name) && !self.host.functions().contains(&name) => {
                return Err(Exit::Failed(Failure::UnknownFunction(name.into())));
            }
            _ => self.host.call(name, arguments).or_else(|| functions::apply_exactly(&call)),
        };
        if value.is_none() {
            self.unsupported(&format!("a call of `{name}`"))?;
        }
        let mut value = value.unwrap_or_else(|| Value::new(Data::Unknown, call.origin().fitting(Fit::Unknown)));
        if let Some(observations) = &mut self.observations {
            observations.call(Site::of(&call.at), name, arguments, &mut value);
        }
        self.budget.spend(shallow_weight(&value))?;
        if self.mode != Mode::Replay {
            self.budget.allow_size(value.len())?;
            // An exact run has more steps than a replay, so it pays more for long texts and lists.
            let bytes_read: usize = arguments.iter().map(|argument| argument.as_str().len()).sum();
            self.budget.spend(bytes_read / 8 + 3 * value.as_text().map_or(value.len(), Text::weight))?;
        }
        Ok(value)
    }

    fn call_in_helm(&mut self, call: &Call<'_>) -> Outcome<Option<Value>> {
        let refuse = |message: &Value| {
            if self.host.overlooks(Site::of(&call.at)) {
                Ok(None)
            } else {
                Err(Exit::Refused(call.at.clone(), message.as_str().into()))
            }
        };
        Ok(match (call.name, call.arguments) {
            ("include", [name, dot]) => self.include(name.as_str(), dot)?,
            ("tpl", [text, dot]) => {
                let template = text.as_text().and_then(|text| self.load(text.clone()));
                // Plain text stays what it is, so that an empty value keeps its origin.
                if text.as_str().contains("{{") { self.expand(template, dot)? } else { Some(text.clone()) }
            }
            ("fail", [message]) => return refuse(message),
            ("required", [message, value]) if value.is_nil() || *value == "".into() => return refuse(message),
            ("lookup", _) if self.host.has_cluster() => None,
            ("required", [_, value]) => Some(value.clone()),
            ("Get" | "GetBytes" | "Glob" | "Has", [argument]) => self.host.method(call.name, argument.as_str()),
            _ => functions::apply(call),
        })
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
