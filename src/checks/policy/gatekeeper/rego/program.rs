//! The Rego of one template, compiled once for all its constraints.

use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use regorus::{Engine, Value};

use super::syntax::{self, Loaded, Refusal};
use super::{builtins, meter, prices};
use crate::checks::policy::engine::Flaw;
use crate::text::budget::Budget;
use crate::text::syntax::interner::Interner;

/// A policy that reads `data.inventory` gets this many times the budget, since it goes through other objects.
const INVENTORY_FACTOR: usize = 16;

#[derive(Clone)]
pub struct Program(Arc<Compiled>);

struct Compiled {
    engine: Engine,
    /// The path of the rule `violation`.
    entry: String,
    /// All modules, without their comments.
    text: String,
    reads_inventory: bool,
}

/// The idle engines of one constraint, each with the data that it holds. A thread takes one for an evaluation.
#[derive(Default)]
pub struct Engines(Mutex<Vec<(Engine, Option<Value>)>>);

impl Program {
    /// The first module has the rule `violation`, and the others are libraries.
    pub fn shared(modules: &[&str], is_v1: bool) -> Result<Self, Refusal> {
        static PROGRAMS: Interner<OnceLock<Result<Program, Refusal>>> = Interner::new();
        let key = format!("{is_v1}\0{}", modules.join("\0"));
        PROGRAMS.get(&key, OnceLock::new).get_or_init(|| Self::compile(modules, is_v1)).clone()
    }

    fn compile(modules: &[&str], is_v1: bool) -> Result<Self, Refusal> {
        let Loaded { mut engine, mut as_written, entry } = syntax::load(modules, is_v1)?;
        engine.set_strict_builtin_errors(false);
        builtins::add_to(&mut engine);
        prices::add_to(&mut engine);
        meter::attach(&mut engine);
        if engine.compile_with_entrypoint(&entry.as_str().into()).is_err() {
            let Err(error) = as_written.compile_with_entrypoint(&entry.as_str().into()) else {
                return Err(Refusal::Unsupported(syntax::UNREADABLE.into()));
            };
            // regorus does not tell unsafe variables in quite the way that OPA does.
            let (position, flaw) = syntax::flaw_of(&error.to_string(), modules);
            return Err(Refusal::Flawed(position, Flaw { is_certain: false, ..flaw }));
        }
        let lines = modules.iter().flat_map(|module| module.lines());
        let text = Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with('#'))).join("\n");
        Ok(Self(Arc::new(Compiled { engine, entry, reads_inventory: text.contains("inventory"), text })))
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    pub fn reads_inventory(&self) -> bool {
        self.0.reads_inventory
    }

    /// The message of each violation, or why there is no result.
    pub fn violations(
        &self,
        engines: &Engines,
        input: Value,
        data: Option<&Value>,
        budget: &Rc<Budget>,
    ) -> Result<Vec<String>, &'static str> {
        // regorus may quote data in an error, so none is shown.
        const FAILED: &str = "its Rego fails on this object";
        let idle = || engines.0.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = idle().pop();
        let (mut engine, held) = taken.unwrap_or_else(|| (self.0.engine.clone(), None));
        let is_held =
            matches!((data, &held), (Some(Value::Object(new)), Some(Value::Object(old))) if Arc::ptr_eq(new, old));
        if let Some(data) = data
            && !is_held
        {
            engine.clear_data();
            engine.add_data(data.clone()).map_err(|_| FAILED)?;
        }
        engine.set_input(input);
        let factor = if data.is_some() { INVENTORY_FACTOR } else { 1 };
        let result = meter::run(budget, factor, || engine.eval_rule(self.0.entry.clone()))?.map_err(|_| FAILED)?;
        idle().push((engine, data.cloned()));
        let message = |violation: &Value| violation["msg"].as_string().map(|it| it.to_string()).unwrap_or_default();
        Ok(match &result {
            Value::Set(violations) => violations.iter().map(message).collect(),
            // In Rego v1, `violation[x] if` makes an object.
            Value::Object(violations) => violations.keys().map(message).collect(),
            _ => Vec::new(),
        })
    }
}
