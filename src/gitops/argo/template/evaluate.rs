//! Runs a parsed Go template. A missing key reads as null.

use serde_json::Value;

use super::functions::{self, is_empty, print};
use super::parse::{Part, Pipeline, Term};
use super::{Failure, within_limit};

/// Nested loops multiply, so the work is bounded as well as the output.
const MAX_STEPS: usize = 20_000;

struct Run<'a> {
    out: String,
    variables: Vec<(&'a str, Value)>,
    is_strict: bool,
    steps: usize,
}

pub fn run(parts: &[Part<'_>], parameters: &Value, is_strict: bool) -> Result<String, Failure> {
    let mut run = Run { out: String::new(), variables: vec![("$", parameters.clone())], is_strict, steps: 0 };
    run.parts(parts, parameters)?;
    Ok(run.out)
}

impl<'a> Run<'a> {
    fn parts(&mut self, parts: &[Part<'a>], dot: &Value) -> Result<(), Failure> {
        for part in parts {
            self.steps += 1;
            if self.steps > MAX_STEPS {
                return Failure::unsupported(format!("more than {MAX_STEPS} steps"));
            }
            match part {
                Part::Text(text) => self.out.push_str(text),
                Part::Action(pipeline) => match self.pipeline(pipeline, dot)? {
                    value if !pipeline.variables.is_empty() => self.assign(pipeline, [value]),
                    Value::Null => self.out.push_str("<no value>"),
                    value => self.out.push_str(&print(&value)),
                },
                Part::Block { keyword, subject, body, otherwise } => {
                    let scope = self.variables.len();
                    match (self.pipeline(subject, dot)?, *keyword) {
                        (value, _) if is_empty(&value) => self.parts(otherwise, dot)?,
                        (value, "range") => self.range(subject, value, body)?,
                        (value, keyword) => {
                            self.assign(subject, [value.clone()]);
                            self.parts(body, if keyword == "with" { &value } else { dot })?;
                        }
                    }
                    self.variables.truncate(scope);
                }
            }
            within_limit(self.out.len())?;
        }
        Ok(())
    }

    fn range(&mut self, subject: &Pipeline<'a>, collection: Value, body: &[Part<'a>]) -> Result<(), Failure> {
        let entries: Vec<(Value, Value)> = match collection {
            Value::Array(items) => (0..).map(Value::from).zip(items).collect(),
            Value::Object(map) => functions::sorted(&map).map(|(key, value)| (key.into(), value.clone())).collect(),
            _ => return Failure::unsupported("a range over a single value"),
        };
        let scope = self.variables.len();
        for (key, value) in entries {
            self.assign(subject, [value.clone(), key]);
            self.parts(body, &value)?;
            self.variables.truncate(scope);
        }
        Ok(())
    }

    /// The first of `values` goes to the last of the pipeline's variables.
    fn assign(&mut self, pipeline: &Pipeline<'a>, values: impl IntoIterator<Item = Value>) {
        for (&name, value) in pipeline.variables.iter().rev().zip(values) {
            match self.variables.iter_mut().rfind(|(known, _)| *known == name) {
                Some((_, held)) if !pipeline.is_declaration => *held = value,
                _ => self.variables.push((name, value)),
            }
        }
    }

    fn pipeline(&self, pipeline: &Pipeline<'a>, dot: &Value) -> Result<Value, Failure> {
        let mut piped = None;
        for command in &pipeline.commands {
            piped = Some(match &command[..] {
                [Term::Function(name), terms @ ..] => {
                    self.call(name, terms.iter().map(|term| self.term(term, dot)).chain(piped.map(Ok)))?
                }
                [term] if piped.is_none() => self.term(term, dot)?,
                _ => return Failure::unsupported("a call of what is no function"),
            });
        }
        Ok(piped.unwrap_or_default())
    }

    fn call(&self, name: &str, arguments: impl Iterator<Item = Result<Value, Failure>>) -> Result<Value, Failure> {
        let mut values = Vec::new();
        for argument in arguments {
            let value = argument?;
            if matches!((name, is_empty(&value)), ("and", true) | ("or", false)) {
                return Ok(value);
            }
            values.push(value);
        }
        let value = if matches!(name, "and" | "or") { values.pop() } else { functions::call(name, &values) };
        let value = value.ok_or_else(|| Failure::Unsupported(format!("a call of `{name}`")))?;
        within_limit(print(&value).len())?;
        Ok(value)
    }

    fn term(&self, term: &Term<'a>, dot: &Value) -> Result<Value, Failure> {
        match term {
            Term::Literal(value) => Ok(value.clone()),
            Term::Dot => Ok(dot.clone()),
            Term::Function(name) => self.call(name, std::iter::empty()),
            Term::Group(pipeline) => self.pipeline(pipeline, dot),
            Term::Variable(name) => match self.variables.iter().rfind(|(known, _)| known == name) {
                Some((_, value)) => Ok(value.clone()),
                None => Failure::unsupported("an undeclared variable"),
            },
            Term::Keys(base, keys) => {
                keys.split('.').try_fold(self.term(base, dot)?, |mut map, key| match map.get_mut(key) {
                    Some(value) => Ok(value.take()),
                    None if self.is_strict => Err(Failure::MissingKey(key.into())),
                    None => Ok(Value::Null),
                })
            }
        }
    }
}
