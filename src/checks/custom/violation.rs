//! What a walk over a custom resource finds, before it is known which ways of applying it concerns.

use crate::common::model::Help;
use crate::common::model::{Fault, Gap};
use crate::kubernetes::schema::crd::{Schema, Types};
use crate::text::path::{FieldPath, Step};
use crate::text::yaml::Node;

/// The way to a value, kept on the stack so that a sound object costs no allocation.
#[derive(Clone, Copy)]
pub(super) enum Trail<'t> {
    Root,
    Key(&'t Trail<'t>, &'t str),
    Index(&'t Trail<'t>, usize),
}

impl<'t> Trail<'t> {
    pub fn path(self) -> FieldPath {
        match self {
            Self::Root => FieldPath::default(),
            Self::Key(parent, key) => parent.path().key(key),
            Self::Index(parent, index) => parent.path().index(index),
        }
    }

    /// The field's name, for a message.
    pub fn name(self) -> String {
        match self {
            Self::Root => "the object".into(),
            Self::Key(_, key) => key.into(),
            Self::Index(parent, index) => format!("{}[{index}]", parent.name()),
        }
    }

    /// Whether this is the object's own field of that name.
    pub fn is_top_level(self, name: &str) -> bool {
        matches!(self, Self::Key(Self::Root, key) if key == name)
    }
}

pub(super) struct Violation<'a> {
    pub path: FieldPath,
    pub problem: Problem<'a>,
}

pub(super) enum Problem<'a> {
    /// The schema of the map does not know the key.
    UnknownField(&'a Schema),
    WrongType(Types),
    /// Null, where the schema is not nullable.
    Null,
    Missing,
    Constraint {
        message: String,
        help: String,
    },
    /// The value is not among those of an `enum`.
    Choice {
        message: String,
        help: Help,
        is_slip: bool,
    },
    Rule {
        message: String,
        help: String,
    },
}

impl Violation<'_> {
    pub fn name(&self) -> &str {
        let mut keys = self.path.steps().iter().rev();
        keys.find_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None }).unwrap_or("the value")
    }

    pub fn message(&self) -> String {
        match &self.problem {
            Problem::UnknownField(_) => format!("{} is not a known field", self.name()),
            Problem::WrongType(_) => format!("{} has the wrong type", self.name()),
            Problem::Null => format!("{} is null", self.name()),
            Problem::Missing => format!("{} is required", self.name()),
            Problem::Constraint { message, .. } | Problem::Choice { message, .. } | Problem::Rule { message, .. } => {
                message.clone()
            }
        }
    }

    /// Whether the value lacks the shape that rules around it count on.
    pub fn breaks_shape(&self) -> bool {
        matches!(self.problem, Problem::UnknownField(_) | Problem::WrongType(_) | Problem::Null | Problem::Missing)
    }
}

#[derive(Default)]
pub(super) struct Outcome<'a> {
    pub violations: Vec<Violation<'a>>,
    pub gaps: Vec<Gap>,
    /// Says where the budget for CEL ran out.
    pub over_budget: Option<Fault>,
    /// The whole objects that stand inside this one.
    pub embedded: Vec<Node<'a>>,
}
