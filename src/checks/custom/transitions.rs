//! The CEL rules that compare a custom resource with its earlier form.

use super::validations::{self, Operation};
use super::violation::{Outcome, Problem};
use crate::checks::Cursor;
use crate::checks::update::is_never_updated;
use crate::checks::update::rules::IMMUTABLE;
use crate::common::config::ApplyMode;
use crate::common::model::{Fault, Object, Severity};
use crate::kubernetes::schema::crd::{Reader, Version};

pub fn check(root: Cursor<'_>, before: &Object, version: Version<'_>, severity: Severity) {
    if is_never_updated(root.object(), root.context().target) {
        return;
    }
    let reader = Reader::new(version.tree, version.document, ApplyMode::Client);
    let mut outcome = Outcome::default();
    let operation = Operation::Update(reader.root(before.root()));
    validations::check(&reader, reader.root(root.object().root()), version.drops_status(), operation, &mut outcome);
    for violation in outcome.violations {
        if let Problem::Rule { message, help } = violation.problem {
            root.report(Fault::new(&IMMUTABLE, message).help(help).severity(severity).at(violation.path));
        }
    }
    outcome.gaps.into_iter().for_each(|gap| root.unchecked(gap));
}
