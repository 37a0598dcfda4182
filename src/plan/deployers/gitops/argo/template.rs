//! Fills an ApplicationSet's templates with one set of parameters, in either of its two syntaxes.

use serde_json::Value as Json;

use crate::plan::deployers::gitops::draft::Followed;
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::templates::{spend, stop, template_value};
use crate::text::budget::{Budget, Exceeded};
use crate::text::template::{self, Failure, Host, MissingKey};
use crate::text::trace::{Data, Value};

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
        let fill_text = |text: &str| self.fill_text(text).map_err(|failure| stop(field, failure));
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

/// What Argo CD adds to the functions of Go and Sprig.
struct ArgoFunctions;

impl Host for ArgoFunctions {
    fn functions(&self) -> &[&str] {
        &["normalize", "slugify", "toYaml", "fromYaml", "fromYamlArray"]
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        let (text, options) = arguments.split_last()?;
        let text = text.as_text()?.as_str();
        let made = match (name, &Vec::from_iter(options.iter().map(|option| &option.data))[..]) {
            ("normalize", []) => normalize(text),
            ("slugify", []) => template::slug(&normalize(text), 50, true)?,
            ("slugify", [Data::Int(longest @ 0..)]) => template::slug(&normalize(text), *longest as usize, true)?,
            ("slugify", [Data::Int(longest @ 0..), Data::Bool(keeps_words)]) => {
                template::slug(&normalize(text), *longest as usize, *keeps_words)?
            }
            _ => return None,
        };
        Some(made.as_str().into())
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
    let budget = Budget::new(crate::text::budget::Bounds { steps: 100, bytes: 100, depth: 1 });
    let filler = Filler::new(&serde_json::json!({"a.b": "x"}), Syntax::Flat, &budget);
    assert_eq!(filler.fill_text("{{a.b}}-{{ a.b }}-{{ c }}-{{").unwrap(), "x-x-{{ c }}-{{");
}
