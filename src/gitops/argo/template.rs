//! Fills an ApplicationSet's templates with one set of parameters, in either of its two syntaxes.

use serde_json::Value as Json;

use crate::budget::{Budget, Exceeded};
use crate::gitops::draft::{Followed, NotFollowed};
use crate::gitops::field::Field;
use crate::gitops::rules::{FAN_OUT, SPEC};
use crate::template::{self, Failure, Host, MissingKey};
use crate::trace::{Data, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// `{{name}}`. A name that is no parameter stays as it is.
    Flat,
    Go(MissingKey),
}

pub struct Filler<'a> {
    parameters: Value,
    syntax: Syntax,
    pub budget: &'a Budget,
}

impl<'a> Filler<'a> {
    pub fn new(parameters: &Json, syntax: Syntax, budget: &'a Budget) -> Self {
        Self { parameters: template_value(parameters), syntax, budget }
    }

    /// A field with the templates in all its strings and keys filled in.
    pub fn fill(&self, field: &Field<'_>) -> Followed<Json> {
        spend(2 + field.path.steps().len(), field, self.budget)?;
        let fill_text = |text: &str| {
            self.fill_text(text).map_err(|failure| match failure {
                Failure::MissingKey(key) => {
                    let message = format!("the template reads .{key}, which a generator does not give");
                    field.fault(&SPEC, message).help("give it in every set of parameters, or read it with `dig`").into()
                }
                Failure::Unsupported(what) => NotFollowed::gap(
                    format!("an ApplicationSet's template has {what}, which is not evaluated"),
                    "the folders that it deploys are checked on their own",
                ),
                Failure::Exceeded(bound) => over_budget(field, bound),
            })
        };
        match field.node {
            Some(node) if node.is_list() => field.items().iter().map(|item| self.fill(item)).collect(),
            Some(node) if node.is_map() => {
                field.entries().iter().map(|(key, value)| Ok((fill_text(key)?, self.fill(value)?))).collect()
            }
            Some(node) if node.as_str().is_some() => fill_text(field.text()).map(Json::String),
            _ => Ok(field.json()),
        }
    }

    fn fill_text(&self, text: &str) -> Result<String, Failure> {
        let filled = match self.syntax {
            Syntax::Go(missing_key) if text.contains("{{") => {
                self.budget.spend(text.len() / 4)?;
                template::evaluate(text, &self.parameters, &ArgoFunctions, missing_key, self.budget)?
            }
            _ => self.fill_flat(text)?,
        };
        self.budget.spend(text.len().max(filled.len()) / 8)?;
        Ok(filled)
    }

    fn fill_flat(&self, text: &str) -> Result<String, Exceeded> {
        let (mut out, mut rest) = (String::new(), text);
        while let Some((before, inside)) = rest.split_once("{{")
            && let Some((name, after)) = inside.split_once("}}")
        {
            match self.parameters.at(name.trim()).as_text() {
                Some(value) => out.extend([before, value.as_str()]),
                None => out.extend([before, "{{", name, "}}"]),
            }
            self.budget.spend(1)?;
            self.budget.allow_size(out.len())?;
            rest = after;
        }
        Ok(out + rest)
    }
}

/// Pays for work on a field.
pub fn spend(steps: usize, field: &Field<'_>, budget: &Budget) -> Followed<()> {
    budget.spend(steps).and(budget.check()).map_err(|bound| over_budget(field, bound))
}

/// Pays for a value that was made from a field, and hands it on.
pub fn paid_for(json: Json, field: &Field<'_>, budget: &Budget) -> Followed<Json> {
    fn steps(json: &Json) -> usize {
        match json {
            Json::Array(items) => 2 + items.iter().map(steps).sum::<usize>(),
            Json::Object(map) => 2 + map.iter().map(|(key, value)| 2 + key.len() / 8 + steps(value)).sum::<usize>(),
            single => 2 + single.as_str().map_or(0, str::len) / 8,
        }
    }
    spend(steps(&json), field, budget).map(|()| json)
}

pub fn over_budget(field: &Field<'_>, bound: Exceeded) -> NotFollowed {
    let fault = field.fault(&FAN_OUT, format!("the ApplicationSet {bound}"));
    fault.help("none of its Applications is checked; split it, or make its loops smaller").into()
}

/// What Argo CD adds to the functions of Go and Sprig.
struct ArgoFunctions;

impl Host for ArgoFunctions {
    fn method(&self, name: &str, argument: &str) -> Option<Value> {
        (name == "normalize").then(|| normalize(argument).as_str().into())
    }
}

/// Argo CD's way to make text a DNS name.
pub fn normalize(text: &str) -> String {
    let name = text.to_lowercase().replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "-");
    name[..name.len().min(253)].trim_matches(['-', '.']).into()
}

/// Whether it is null, zero, false or without content.
pub fn is_empty(json: &Json) -> bool {
    !template_value(json).is_true()
}

/// Argo CD decodes parameters as Go decodes JSON, so every number is a float.
fn template_value(json: &Json) -> Value {
    match json {
        Json::Null => Value::default(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => Data::Float(number.as_f64().unwrap_or_default()).into(),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::list(items.iter().map(template_value)),
        Json::Object(map) => Value::map(map.iter().map(|(key, value)| (key, template_value(value)))),
    }
}

/// A JSON merge patch: maps merge, null removes, and all else replaces.
pub fn merge(base: &mut Json, patch: Json) {
    match (base, patch) {
        (Json::Object(base), Json::Object(patch)) => {
            for (key, value) in patch {
                if value.is_null() {
                    base.remove(&key);
                } else {
                    merge(base.entry(key).or_insert(Json::Null), value);
                }
            }
        }
        (base, patch) => *base = patch,
    }
}

#[test]
fn flat_templates_keep_what_they_do_not_know() {
    let budget = Budget::new(crate::budget::Bounds { steps: 100, bytes: 100, depth: 1 });
    let filler = Filler::new(&serde_json::json!({"a.b": "x"}), Syntax::Flat, &budget);
    assert_eq!(filler.fill_text("{{a.b}}-{{ a.b }}-{{ c }}-{{").unwrap(), "x-x-{{ c }}-{{");
}
