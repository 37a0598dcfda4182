//! The sets of parameters that generators give: nested for Go templates, else of dotted names and strings.

use serde_json::{Map, Value, json};

use super::template::{Filler, Syntax, Unseen};
use crate::plan::deployers::gitops::draft::Followed;
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::rules::{FAN_OUT, MAX_DEPLOYMENTS};
use crate::plan::deployers::gitops::templates;
use crate::text::budget::{Budget, Exceeded};
use crate::text::syntax::go;

#[derive(Clone)]
pub struct Parameters {
    pub values: Value,
    pub basis: Basis,
}

/// How sure it is that the cluster in a set of parameters exists. A combination has the least sure of its parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Known,
    /// It stands in for the clusters that are not known.
    StandIn,
    /// The same, with a name for which a merge has overrides. Such a list is often shared by several fleets.
    Named,
}

impl From<Value> for Parameters {
    fn from(values: Value) -> Self {
        Self { values, basis: Basis::Known }
    }
}

/// Gives parameters the form that a set's syntax reads, and pays for them.
#[derive(Clone, Copy)]
pub struct Shaper<'a> {
    pub syntax: Syntax,
    pub budget: &'a Budget,
    pub has_merge: bool,
}

impl<'a> Shaper<'a> {
    pub fn filler(&self, parameters: &Value, basis: Basis) -> Filler<'a> {
        let mut filler = Filler::new(parameters, self.syntax, self.budget);
        if basis != Basis::Known {
            filler.unseen = if self.has_merge { Unseen::Anything } else { Unseen::Metadata };
        }
        filler
    }

    pub fn shaped(&self, parameters: Value, generator: &Field<'_>) -> Followed<Value> {
        match self.syntax {
            Syntax::Flat => self.flattened(&parameters, generator),
            Syntax::Go(_) => templates::paid_for(parameters, generator, self.budget),
        }
    }

    /// A map of each single value, as text, under its dotted path.
    pub fn flattened(&self, parameters: &Value, generator: &Field<'_>) -> Followed<Value> {
        let mut flat = Map::new();
        flatten(String::new(), parameters, &mut flat, self.budget)
            .map_err(|bound| templates::over_budget(generator, bound))?;
        Ok(flat.into())
    }

    /// Adds the generator's `values`, which may use its other parameters.
    pub fn with_values(&self, mut parameters: Value, basis: Basis, generator: &Field<'_>) -> Followed<Value> {
        if generator.at("values").is_set() {
            let values = self.filler(&parameters, basis).fill(&generator.at("values"))?;
            if let (Value::Object(all), Value::Object(added)) =
                (&mut parameters, self.shaped(json!({"values": values}), generator)?)
            {
                all.extend(added);
            }
        }
        Ok(parameters)
    }
}

pub fn within_limit(count: usize, generator: &Field<'_>) -> Followed<()> {
    let message = || format!("the ApplicationSet gives more than the limit of {MAX_DEPLOYMENTS} Applications");
    if count > MAX_DEPLOYMENTS { Err(generator.fault(&FAN_OUT, message()).into()) } else { Ok(()) }
}

fn flatten(path: String, value: &Value, flat: &mut Map<String, Value>, budget: &Budget) -> Result<(), Exceeded> {
    budget.spend(4 + (path.len() + value.as_str().map_or(0, str::len)) / 8)?;
    let below = |key: &str| if path.is_empty() { key.into() } else { format!("{path}.{key}") };
    let text = match value {
        Value::Object(map) => return map.iter().try_for_each(|(key, child)| flatten(below(key), child, flat, budget)),
        Value::Array(items) => {
            return (0..).zip(items).try_for_each(|(at, item)| flatten(below(&at.to_string()), item, flat, budget));
        }
        Value::Null => "<nil>".into(),
        Value::String(text) => text.clone(),
        // Argo CD has decoded every number as a float.
        Value::Number(number) => go::shortest_float(number.as_f64().unwrap_or_default(), 6),
        Value::Bool(flag) => flag.to_string(),
    };
    flat.insert(path, text.into());
    Ok(())
}
