//! The CEL rules of a schema. One pass builds each value from its parts and runs its rules on it.

use std::rc::Rc;

use super::rules::CEL_LIMIT;
use super::violation::{Outcome, Problem, Trail, Violation};
use crate::checks::quoted;
use crate::common::model::{Fault, Gap};
use crate::kubernetes::schema::cel::{self, Entries, Error, Order, Program, Value};
use crate::kubernetes::schema::crd::{CelRule, ListType, Reader, Types, View};
use crate::kubernetes::schema::formats;
use crate::text::budget::Budget;
use crate::text::path::FieldPath;
use crate::text::yaml;

/// What a broken or unevaluated rule costs. Without it, many rules on each of many items give millions of findings.
const STEPS_TO_REPORT: usize = 500;

/// What `oldSelf` is.
#[derive(Clone, Copy)]
pub(super) enum Operation<'a> {
    /// There is no old value.
    Create,
    /// An update in which the old value is the new one.
    Keep,
    /// An update from this object. Only the rules that read `oldSelf` run.
    Update(View<'a>),
}

struct RuleRunner<'a, 'r> {
    reader: &'r Reader<'a>,
    drops_status: bool,
    /// The fields that lack their shape, in order. Rules at or above one would only repeat that.
    misshapen: Vec<FieldPath>,
    operation: Operation<'a>,
    root: View<'a>,
    /// An old value is being built, and its rules are not run.
    is_building_old: bool,
    budget: Budget,
    outcome: &'r mut Outcome<'a>,
}

pub(super) fn check<'a>(
    reader: &Reader<'a>,
    root: View<'a>,
    drops_status: bool,
    operation: Operation<'a>,
    outcome: &mut Outcome<'a>,
) {
    let misshapen = outcome.violations.iter().filter(|found| found.breaks_shape());
    let mut misshapen: Vec<_> = misshapen.map(|found| found.path.clone()).collect();
    misshapen.sort_unstable();
    let budget = cel::budget(root.node.written().len());
    let mut runner =
        RuleRunner { reader, drops_status, misshapen, operation, root, is_building_old: false, budget, outcome };
    runner.search(root, Trail::Root);
}

impl<'a> RuleRunner<'a, '_> {
    fn is_dropped(&self, trail: Trail<'_>) -> bool {
        self.drops_status && trail.is_top_level("status")
    }

    /// Descends to the topmost values that have rules.
    fn search(&mut self, view: View<'a>, trail: Trail<'_>) {
        if !view.schema.reaches_rules || self.is_dropped(trail) {
            return;
        }
        if !view.schema.rules.is_empty() {
            self.build(view, trail);
            return;
        }
        for (key, field) in self.reader.fields(view) {
            self.search(field, Trail::Key(&trail, key));
        }
        for (index, item) in self.reader.items(view).enumerate() {
            self.search(item, Trail::Index(&trail, index));
        }
    }

    fn build(&mut self, view: View<'a>, trail: Trail<'_>) -> Value<'a> {
        let schema = view.schema;
        let value = match view.node.value() {
            yaml::Value::Null => return Value::Null,
            yaml::Value::Bool(value) => Value::Bool(value),
            yaml::Value::Int(number) if schema.types == Types::NUMBER => Value::Double(number as f64),
            yaml::Value::Int(number) => Value::Int(number),
            yaml::Value::Float(number) => Value::Double(number),
            yaml::Value::Str(text) => formatted(text, schema.format.map_or("", |format| format.name)),
            yaml::Value::List => {
                let is_unordered = !matches!(schema.list_type, ListType::Atomic);
                let items = self.reader.items(view).enumerate();
                let items = items.map(|(index, item)| self.build(item, Trail::Index(&trail, index)));
                Value::List(items.collect(), if is_unordered { Order::Ignored } else { Order::Significant })
            }
            yaml::Value::Map if schema.has_fields() => Value::Object(self.entries(view, trail)),
            yaml::Value::Map => Value::Map(self.entries(view, trail)),
        };
        if !schema.rules.is_empty() && !self.is_building_old && !self.is_misshapen(trail) {
            for rule in &schema.rules {
                self.run(rule, &value, trail);
            }
        }
        value
    }

    fn entries(&mut self, view: View<'a>, trail: Trail<'_>) -> Rc<Entries<'a>> {
        let mut entries = Entries::new();
        for (key, field) in self.reader.fields(view) {
            let trail = Trail::Key(&trail, key);
            if !self.is_dropped(trail) {
                entries.insert(key.into(), self.build(field, trail));
            }
        }
        if trail.is_top_level("metadata") && view.node.str_at("name").is_empty() {
            entries.insert("name".into(), Error::unknown("it reads a name that the server generates").into());
        }
        Rc::new(entries)
    }

    /// The new and the old value at a place. Only the items of a list with keys can be paired.
    fn both_forms(&self, before: View<'a>, trail: Trail<'_>) -> Option<(View<'a>, View<'a>)> {
        let reader = self.reader;
        match trail {
            Trail::Root => Some((self.root, before)),
            Trail::Key(parent, key) => {
                let (new, old) = self.both_forms(before, *parent)?;
                reader.get(new, key).zip(reader.get(old, key))
            }
            Trail::Index(parent, index) => {
                let (new, old) = self.both_forms(before, *parent)?;
                let ListType::Map(keys) = &new.schema.list_type else { return None };
                let item = reader.items(new).nth(index)?;
                let key_of =
                    |item: View<'a>| Vec::from_iter(keys.iter().map(|key| reader.get(item, key).map(|it| it.node)));
                Some((item, reader.items(old).find(|other| key_of(*other) == key_of(item))?))
            }
        }
    }

    fn is_misshapen(&self, trail: Trail<'_>) -> bool {
        !self.misshapen.is_empty() && {
            let path = trail.path();
            let next = self.misshapen.partition_point(|field| *field < path);
            self.misshapen.get(next).is_some_and(|field| field.starts_with(&path))
        }
    }

    fn run(&mut self, rule: &'a CelRule, value: &Value<'a>, trail: Trail<'_>) {
        if self.outcome.over_budget.is_some() {
            return;
        }
        let source = rule.program.source();
        let has_steps_left = self.budget.spend(source.len() / 16).is_ok();
        // A rule about a change has nothing to say on a new object.
        let old = match self.operation {
            Operation::Create => None,
            Operation::Keep => Some(value.clone()),
            Operation::Update(_) if !rule.program.mentions("oldSelf") => return,
            Operation::Update(before) => {
                // Without an old value, the rule has run as on a new object.
                let Some((_, old)) = self.both_forms(before, trail) else { return };
                self.is_building_old = true;
                let old = self.build(old, trail);
                self.is_building_old = false;
                Some(old)
            }
        };
        if has_steps_left && old.is_none() && !rule.has_optional_old_self && rule.program.mentions("oldSelf") {
            return;
        }
        let old = if rule.has_optional_old_self { Value::optional(old) } else { old.unwrap_or(Value::Null) };
        let variables = [("self", value.clone()), ("oldSelf", old)];
        let result = rule.program.eval(&variables, &self.budget).and_then(|result| result.to_bool());
        if result != Ok(true) {
            // If this uses up the budget, the next rule says so.
            _ = self.budget.spend(STEPS_TO_REPORT);
        }
        let message = match result {
            Ok(true) => return,
            Ok(false) => {
                let computed =
                    rule.message_program.as_ref().and_then(|program| program.message(&variables, &self.budget));
                let given = computed.or_else(|| Some(rule.message.to_string()).filter(|message| !message.is_empty()));
                given.unwrap_or_else(|| format!("{} breaks a rule of its CRD", trail.name()))
            }
            Err(Error::Failed(reason)) => format!("a rule of the CRD fails on {}: {reason}", trail.name()),
            Err(Error::Unknown(reason)) => {
                self.outcome.over_budget = over_budget(&rule.program, trail.path(), &self.budget);
                let reason = format!("the CEL rule {} was not evaluated: {reason}", quoted(source));
                return self.outcome.gaps.push(Gap::new(reason, "check it with a server-side dry run"));
            }
        };
        let path = FieldPath([trail.path().steps(), rule.field.steps()].concat());
        let help = format!("the CRD requires of {}: {}", trail.name(), rule.program.summary());
        self.outcome.violations.push(Violation { path, problem: Problem::Rule { message, help } });
    }
}

/// The warning for an expression that gave no result, if the budget is why.
pub fn over_budget(program: &Program, field: FieldPath, budget: &Budget) -> Option<Fault> {
    let fault = Fault::new(&CEL_LIMIT, format!("CEL on this object {}", budget.check().err()?)).at(field);
    Some(fault.help(format!("check it with a server-side dry run; kubevet stopped in: {}", program.summary())))
}

/// Rules see some formats as values of another type.
fn formatted<'a>(text: &'a str, format: &str) -> Value<'a> {
    let value = match format {
        "byte" => crate::text::syntax::go::decode_base64(text).map(|bytes| Value::Bytes(bytes.into())),
        "duration" => formats::duration(text).map(Value::Duration),
        "date" => formats::date(text).map(Value::Timestamp),
        "date-time" => chrono::DateTime::parse_from_rfc3339(text).ok().map(Value::Timestamp),
        _ => Some(text.into()),
    };
    value.unwrap_or_else(|| Error::unknown("it reads a value that lacks its format").into())
}
