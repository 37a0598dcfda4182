//! The `${{ }}` of GitHub's workflows.

use std::hash::BuildHasher;

use super::nodes::Row;
use crate::plan::deployers::scripts::machine::{Machine, ROOT};
use crate::plan::deployers::scripts::shell::{Certainty, Status};
use crate::plan::deployers::scripts::unknown::{Kind, has_mark, lone_mark};
use crate::plan::deployers::scripts::workspace::PASSED;

/// The values of `inputs`, `matrix` and the like, by their dotted names in lower case.
pub type Contexts = Row;

enum Value {
    Text(String),
    Test(Status),
}

struct Reader<'r, 'm, 'a> {
    machine: &'m mut Machine<'a>,
    contexts: &'r Contexts,
    rest: &'r str,
}

impl Machine<'_> {
    pub(super) fn with_expressions(&mut self, text: &str, contexts: &Contexts) -> String {
        self.interpolate(text, ("${{", "}}"), &mut |machine, expression| {
            let mut reader = Reader { machine, contexts, rest: expression };
            let value = reader.whole().map(|value| reader.text(value, expression));
            Some(value.unwrap_or_else(|| machine.output_of(expression)))
        })
    }

    /// The `if` of a job or a step.
    pub(super) fn workflow_condition(&mut self, text: &str, contexts: &Contexts) -> Status {
        let rest = text.trim().trim_start_matches("${{").trim_end_matches("}}");
        let mut reader = Reader { machine: self, contexts, rest };
        if text.is_empty() {
            Status::SUCCESS
        } else {
            reader.whole().map_or(Status::OPEN, |value| reader.status(&value))
        }
    }
}

impl<'r> Reader<'r, '_, '_> {
    fn whole(&mut self) -> Option<Value> {
        self.either().filter(|_| self.rest.trim().is_empty())
    }

    fn take(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(token);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn status(&self, value: &Value) -> Status {
        match value {
            Value::Test(status) => status.clone(),
            Value::Text(text) if lone_mark(text).is_some() => {
                let default = self.machine.with_defaults(text);
                if default == "true" || default == "false" { self.machine.equals(text, "true") } else { Status::LIKELY }
            }
            Value::Text(text) => Status::certain(!matches!(text.as_str(), "" | "false" | "0")),
        }
    }

    /// Equal conditions are decided alike, wherever they stand.
    fn decide(&mut self, status: &Status, written: &str) -> bool {
        self.machine.decide(rustc_hash::FxBuildHasher.hash_one(written.trim()) as usize, status)
    }

    fn text(&mut self, value: Value, written: &str) -> String {
        match value {
            Value::Text(text) => text,
            Value::Test(status) => self.decide(&status, written).to_string(),
        }
    }

    fn either(&mut self) -> Option<Value> {
        let budget = self.machine.budget;
        let _level = budget.descend().ok()?;
        let start = self.rest;
        let left = self.both()?;
        let written = &start[..start.len() - self.rest.len()];
        if !self.take("||") {
            return Some(left);
        }
        let status = self.status(&left);
        Some(match (left, self.either()?) {
            (Value::Text(left), Value::Text(right)) => Value::Text(match lone_mark(&left) {
                Some(mark) if !self.machine.state.defaults.contains_key(&mark) && !has_mark(&right) => {
                    self.machine.or_default(mark, right)
                }
                _ if status.holds => left,
                _ => right,
            }),
            (Value::Test(_), Value::Text(right)) if lone_mark(&right).is_none() || !status.holds => {
                Value::Text(if self.decide(&status, written) { "true".into() } else { right })
            }
            (_, right) => Value::Test(status.or(self.status(&right))),
        })
    }

    fn both(&mut self) -> Option<Value> {
        let start = self.rest;
        let mut left = self.comparison()?;
        loop {
            let written = &start[..start.len() - self.rest.len()];
            if !self.take("&&") {
                return Some(left);
            }
            let (status, right) = (self.status(&left), self.comparison()?);
            left = match right {
                // `condition && 'a' || 'b'` chooses a value.
                Value::Text(_) if self.rest.trim_start().starts_with("||") => {
                    if self.decide(&status, written) {
                        right
                    } else {
                        Value::Text(String::new())
                    }
                }
                _ => Value::Test(status.and(self.status(&right))),
            };
        }
    }

    fn comparison(&mut self) -> Option<Value> {
        let left = self.operand()?;
        let Some(operator) = ["==", "!=", "<=", ">=", "<", ">"].into_iter().find(|it| self.take(it)) else {
            return Some(left);
        };
        let status = match (left, self.operand()?) {
            (Value::Text(left), Value::Text(right)) if operator.len() == 2 && !operator.contains(['<', '>']) => {
                self.machine.equals(&left, &right)
            }
            _ => Status::OPEN,
        };
        Some(Value::Test(if operator == "!=" { status.negated() } else { status }))
    }

    fn operand(&mut self) -> Option<Value> {
        let budget = self.machine.budget;
        let _level = budget.descend().ok()?;
        if self.take("!") {
            let inner = self.operand()?;
            return Some(Value::Test(self.status(&inner).negated()));
        } else if self.take("(") {
            return self.either().filter(|_| self.take(")"));
        } else if self.take("'") {
            let mut parts = Vec::new();
            loop {
                let (part, rest) = self.rest.split_once('\'')?;
                parts.push(part);
                self.rest = rest.strip_prefix('\'').unwrap_or(rest);
                if self.rest.len() == rest.len() {
                    return Some(Value::Text(parts.join("'")));
                }
            }
        }
        let mut name = self.name().filter(|name| !name.is_empty())?.to_owned();
        if self.take("(") {
            return self.call(&name.to_lowercase());
        }
        while self.take("[") {
            let key = self.either().filter(|_| self.take("]"))?;
            name = format!("{name}.{}{}", self.text(key, ""), self.name()?);
        }
        Some(Value::Text(self.look_up(&name)))
    }

    fn name(&mut self) -> Option<&'r str> {
        let rest = self.rest.trim_start();
        let (name, rest) = rest
            .split_at(rest.find(|it: char| !it.is_ascii_alphanumeric() && !"_-.*".contains(it)).unwrap_or(rest.len()));
        self.rest = rest;
        Some(name)
    }

    fn call(&mut self, function: &str) -> Option<Value> {
        let mut given = Vec::new();
        while !self.take(")") {
            let value = self.either()?;
            given.push(self.text(value, ""));
            self.take(",");
        }
        let is_known = !has_mark(&given.concat());
        let test =
            |holds| Value::Test(if is_known { Status::certain(holds) } else { Status::new(holds, Certainty::Open) });
        Some(match (function, &given[..]) {
            ("always" | "success", []) => Value::Test(Status::SUCCESS),
            ("failure" | "cancelled", []) => Value::Test(Status::LIKELY.negated()),
            ("contains", [text, part]) => test(text.contains(part)),
            ("startswith", [text, part]) => test(text.starts_with(part)),
            ("endswith", [text, part]) => test(text.ends_with(part)),
            ("fromjson", [text]) if !self.rest.starts_with(['.', '[']) => Value::Text(text.clone()),
            ("format", [shape, values @ ..]) if values.len() <= 8 => {
                let fill = |text: String, (at, value): (usize, &String)| text.replacen(&format!("{{{at}}}"), value, 4);
                Value::Text(values.iter().enumerate().fold(shape.clone(), fill))
            }
            _ => return None,
        })
    }

    fn look_up(&mut self, written: &str) -> String {
        let name = written.strip_prefix("github.event.").filter(|it| it.starts_with("inputs.")).unwrap_or(written);
        let (context, last) = name.rsplit_once('.').unwrap_or(("", name));
        if let Some(value) = self.contexts.get(&name.to_lowercase()) {
            return self.machine.with_assumed(value);
        }
        let known = match (context, last) {
            ("", "null") => Some(String::new()),
            ("", _) => Some(last.into()),
            ("github", "workspace") => Some(ROOT.into()),
            ("runner", "temp") => Some("/tmp".into()),
            ("env", _) => self.machine.value(last),
            // What a row of a matrix lacks is empty.
            ("matrix", _) if self.contexts.contains_key("matrix") => Some(String::new()),
            _ => self.machine.passed(&format!("{PASSED}/{context}/{last}")),
        };
        known.unwrap_or_else(|| match (context, last) {
            ("env" | "vars" | "secrets", _) => self.machine.named(last),
            ("github.event" | "github.event.pull_request", "number") => {
                self.machine.unknown(name, "pull request", Kind::Number)
            }
            ("github", _) => self.machine.unknown(name, name, Kind::Named),
            _ => self.machine.unknown(name, last, Kind::Named),
        })
    }
}
