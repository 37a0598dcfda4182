//! Fills an ApplicationSet's templates with one set of parameters, in either of its two syntaxes.

use serde_json::Value as Json;

use super::functions::ArgoFunctions;
use crate::common::model::Gap;
use crate::plan::deployers::gitops::draft::{Followed, NotFollowed};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::templates::{spend, stop, template_value};
use crate::text::budget::{Budget, Exceeded};
use crate::text::template::{self, Failure, MissingKey};
use crate::text::trace::Value;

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
    pub unseen: Unseen,
}

/// What real clusters may add to the parameters of a stand-in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unseen {
    Nothing,
    Metadata,
    /// A merge may give a real cluster any parameter.
    Anything,
}

pub const LIST_THE_CLUSTERS: &str = "list the clusters under `argoClusters` in kubevet.yaml";

/// Takes the place of a fault that a real cluster may not have.
pub fn for_want_of_clusters() -> NotFollowed {
    NotFollowed::Gap(unknown_clusters())
}

pub fn unknown_clusters() -> Gap {
    Gap::new(
        "the clusters of an ApplicationSet are not known, so it is checked with a sample cluster",
        LIST_THE_CLUSTERS,
    )
}

impl<'a> Filler<'a> {
    pub fn new(parameters: &Json, syntax: Syntax, budget: &'a Budget) -> Self {
        Self { parameters: template_value(parameters), syntax, budget, unseen: Unseen::Nothing }
    }

    /// A field with the templates in all its strings and keys filled in.
    pub fn fill(&self, field: &Field<'_>) -> Followed<Json> {
        spend(2 + field.path.steps().len(), field, self.budget)?;
        let fill_text = |text: &str| {
            self.fill_text(text).map_err(|failure| match failure {
                Failure::MissingKey(_) if self.may_read_unknown(text) => for_want_of_clusters(),
                Failure::Refused(_) if self.unseen != Unseen::Nothing => for_want_of_clusters(),
                failure => stop(field, failure),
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

    pub fn may_read_unknown(&self, template: &str) -> bool {
        self.unseen == Unseen::Anything || (self.unseen == Unseen::Metadata && template.contains("metadata"))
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
