//! A value against the OpenAPI part of its schema: types, bounds, patterns, list types and logic.

use rustc_hash::FxHashMap;

use super::scalars::{self, Complaint};
use super::violation::{Outcome, Problem, Trail, Violation};
use crate::common::model::Gap;
use crate::kubernetes::schema::crd::{ListType, Logic, Reader, Schema, Types, View};
use crate::text::yaml::{Node, Value};

/// A JSON Schema can refer to itself, so its logic needs bounds that a CRD's does not.
const MAX_BRANCH_DEPTH: usize = 64;
const MAX_BRANCHES: usize = 1_000_000;

struct ConstraintCheck<'a, 'r> {
    reader: &'r Reader<'a>,
    drops_status: bool,
    /// In a CRD's `default` the server checks neither for repeated items nor the type of an int-or-string.
    is_default: bool,
    outcome: Outcome<'a>,
    /// While a branch is only tried: whether it has failed.
    trial: Option<bool>,
    branch_depth: usize,
    branches: usize,
}

/// `root` is a whole object, or the `default` of a schema in a CRD.
pub(super) fn check<'a>(reader: &Reader<'a>, root: View<'a>, drops_status: bool) -> Outcome<'a> {
    let mut walk = ConstraintCheck {
        reader,
        drops_status,
        is_default: root.node.key().and_then(Node::as_str) == Some("default"),
        outcome: Outcome::default(),
        trial: None,
        branch_depth: 0,
        branches: 0,
    };
    walk.value(root, root.schema, Trail::Root);
    if walk.branches > MAX_BRANCHES {
        let gap = Gap::new("a schema's logic is circular or too large", "supply the kind's CRD with --crds");
        return Outcome { gaps: vec![gap], ..Outcome::default() };
    }
    walk.outcome
}

impl<'a> ConstraintCheck<'a, '_> {
    fn violate(&mut self, trail: Trail<'_>, problem: impl FnOnce() -> Problem<'a>) {
        match &mut self.trial {
            Some(has_failed) => *has_failed = true,
            None => self.outcome.violations.push(Violation { path: trail.path(), problem: problem() }),
        }
    }

    fn complain(&mut self, trail: Trail<'_>, complaint: impl FnOnce() -> Complaint) {
        self.violate(trail, || {
            let (predicate, help) = complaint();
            Problem::Constraint { message: format!("{} {predicate}", trail.name()), help }
        });
    }

    /// `schema` is the value's own, or one from the logic of a schema at or above it.
    fn value(&mut self, view: View<'a>, schema: &'a Schema, trail: Trail<'_>) {
        let schema = self.reader.tree.resolve(schema);
        let value = view.node.value();
        let is_int_or_string = schema.types.includes(Types::INTEGER) && schema.types.includes(Types::STRING);
        let is_type_checked = !self.is_default || !is_int_or_string;
        if is_type_checked && !has_type(schema, value) {
            return self.violate(trail, || {
                if value == Value::Null { Problem::Null } else { Problem::WrongType(schema.types) }
            });
        }
        let choices = schema.choices.iter().map(|&id| self.reader.constant(id));
        if !schema.choices.is_empty() && !choices.clone().any(|choice| choice == view.node && !choice.is_null()) {
            return self.violate(trail, || scalars::not_a_choice(&trail.name(), view.node, choices));
        }
        match value {
            Value::Null => return,
            Value::Bool(_) => {}
            Value::Int(_) | Value::Float(_) => self.complain_if(trail, scalars::number(value, schema)),
            Value::Str(text) => match scalars::text(text, schema) {
                Ok(complaint) => self.complain_if(trail, complaint),
                Err(gap) => self.outcome.gaps.push(gap),
            },
            Value::List => self.list(view, schema, trail),
            Value::Map => self.map(view, schema, trail),
        }
        if let Some(logic) = &schema.logic {
            self.logic(view, logic, trail);
        }
    }

    fn complain_if(&mut self, trail: Trail<'_>, complaint: Option<Complaint>) {
        if let Some(complaint) = complaint {
            self.complain(trail, || complaint);
        }
    }

    fn list(&mut self, view: View<'a>, schema: &'a Schema, trail: Trail<'_>) {
        self.complain_if(trail, scalars::count(view.node.len(), schema.item_count, "item"));
        for (index, item) in self.reader.items(view).enumerate() {
            self.value(item, schema.items(), Trail::Index(&trail, index));
        }
        if view.node.len() > 1 && !self.is_default && !matches!(schema.list_type, ListType::Atomic) {
            self.duplicates(view, &schema.list_type, trail);
        }
    }

    fn duplicates(&mut self, list: View<'a>, list_type: &ListType, trail: Trail<'_>) {
        let json = |view| self.reader.to_json(view);
        let mut seen = FxHashMap::default();
        for (index, item) in self.reader.items(list).enumerate() {
            let identity: Vec<_> = match list_type {
                ListType::Map(keys) => keys.iter().map(|key| self.reader.get(item, key).map(json)).collect(),
                _ => vec![Some(json(item))],
            };
            let first = *seen.entry(identity).or_insert(index);
            if first != index {
                let earlier = Trail::Index(&trail, first).name();
                self.complain(Trail::Index(&trail, index), || scalars::repeated(list_type, &earlier));
            }
        }
    }

    fn map(&mut self, view: View<'a>, schema: &'a Schema, trail: Trail<'_>) {
        let mut count = 0;
        for (key, field) in self.reader.fields(view) {
            count += 1;
            let trail = Trail::Key(&trail, key);
            match schema.field(key) {
                None => self.violate(trail, || Problem::UnknownField(schema)),
                Some(field_schema) if self.is_dropped(trail) => self.dropped(field, field_schema, trail),
                Some(field_schema) => self.value(field, field_schema, trail),
            }
        }
        self.complain_if(trail, scalars::count(count, schema.property_count, "key"));
        for key in &schema.required {
            if self.reader.get(view, key).is_none() {
                self.violate(Trail::Key(&trail, key), || Problem::Missing);
            }
        }
        if schema.is_embedded {
            self.outcome.embedded.push(view.node);
        }
    }

    fn is_dropped(&self, trail: Trail<'_>) -> bool {
        self.drops_status && trail.is_top_level("status")
    }

    /// The server decodes a status that it then drops, so unknown fields count there. Server-side
    /// apply also reads its types.
    fn dropped(&mut self, view: View<'a>, schema: &'a Schema, trail: Trail<'_>) {
        let mut inner = ConstraintCheck { outcome: Outcome::default(), trial: None, ..*self };
        inner.value(view, schema, trail);
        let counts = |found: &Violation| match found.problem {
            Problem::UnknownField(_) => true,
            Problem::WrongType(_) => self.reader.is_server_side(),
            _ => false,
        };
        if self.trial.is_none() {
            self.outcome.violations.extend(inner.outcome.violations.into_iter().filter(counts));
        }
    }

    fn branch(&mut self, view: View<'a>, schema: &'a Schema, trail: Trail<'_>) {
        self.branches += if self.branch_depth < MAX_BRANCH_DEPTH { 1 } else { MAX_BRANCHES };
        if self.branches <= MAX_BRANCHES {
            self.branch_depth += 1;
            self.value(view, schema, trail);
            self.branch_depth -= 1;
        }
    }

    fn holds(&mut self, view: View<'a>, schema: &'a Schema, trail: Trail<'_>) -> bool {
        let outer = self.trial.replace(false);
        self.branch(view, schema, trail);
        std::mem::replace(&mut self.trial, outer) == Some(false)
    }

    fn logic(&mut self, view: View<'a>, logic: &'a Logic, trail: Trail<'_>) {
        for branch in &logic.all_of {
            self.branch(view, branch, trail);
        }
        if let Some([test, then, otherwise]) = &logic.condition {
            let chosen = if self.holds(view, test, trail) { then } else { otherwise };
            self.branch(view, chosen, trail);
        }
        if !logic.any_of.is_empty() && !logic.any_of.iter().any(|branch| self.holds(view, branch, trail)) {
            self.no_branch_holds(view, &logic.any_of, trail);
        }
        match logic.one_of.iter().filter(|branch| self.holds(view, branch, trail)).count() {
            0 if !logic.one_of.is_empty() => self.no_branch_holds(view, &logic.one_of, trail),
            0 | 1 => {}
            several => self.complain(trail, || {
                let help = with_required_fields("keep only one of them", logic.one_of.iter());
                (format!("fits {several} of the schema's alternatives, and must fit exactly one"), help)
            }),
        }
        if let Some(excluded) = logic.not.as_ref().filter(|excluded| self.holds(view, excluded, trail)) {
            self.complain(trail, || {
                ("has a form that the schema rules out".into(), with_required_fields("change or remove it", [excluded]))
            });
        }
    }

    /// Says for each alternative what is wrong first.
    fn no_branch_holds(&mut self, view: View<'a>, branches: &'a [Schema], trail: Trail<'_>) {
        if let Some(has_failed) = &mut self.trial {
            *has_failed = true;
            return;
        }
        let mut reasons = Vec::new();
        for branch in branches {
            let mut inner = ConstraintCheck { outcome: Outcome::default(), ..*self };
            inner.branch(view, branch, trail);
            self.branches = inner.branches;
            let reason = inner.outcome.violations.first().map(Violation::message);
            reasons.extend(reason.filter(|reason| !reasons.contains(reason)));
        }
        self.complain(trail, || {
            ("fits none of the schema's alternatives".into(), format!("fix one: {}", reasons.join("; or ")))
        });
    }
}

fn has_type(schema: &Schema, value: Value<'_>) -> bool {
    let is_numeric = schema.types.includes(Types::INTEGER) || schema.types.includes(Types::NUMBER);
    match value {
        Value::Null if schema.is_nullable => true,
        // The server lets any string or list pass for a type that has a format.
        Value::Str(_) | Value::List if schema.format.is_some() && !is_numeric => true,
        _ => schema.types.admit(value),
    }
}

fn with_required_fields<'s>(help: &str, branches: impl IntoIterator<Item = &'s Schema>) -> String {
    let fields = branches.into_iter().map(|branch| branch.required.join(" with ")).filter(|fields| !fields.is_empty());
    match fields.collect::<Vec<_>>().join(", ") {
        fields if fields.is_empty() => help.into(),
        fields => format!("{help}: {fields}"),
    }
}
