//! The fields of custom resources that their CRD admits, and their operator's webhook or controller does not.

mod certificate;
mod external_secret;
mod flux;
mod monitors;
mod prometheus_rule;
mod sealed_secret;

pub use monitors::relabelling_faults;
pub use prometheus_rule::groups as prometheus_rule_groups;
pub use sealed_secret::RULE as SEALED_SECRET;

use super::spec::{Spec, fields};
use crate::checks::Cursor;
use crate::common::model::Rule;

pub static RULES: &[&Rule] = &[&prometheus_rule::RULE, &sealed_secret::RULE, &external_secret::RULE];

static SPECS: &[&Spec] = &[
    &certificate::SPEC,
    &prometheus_rule::SPEC,
    &monitors::SPEC,
    &sealed_secret::SPEC,
    &external_secret::SPEC,
    &flux::SOURCES,
    &flux::IMAGE_POLICY,
];

pub(super) fn check(root: Cursor<'_>) {
    let (group, kind) = (root.object().group(), root.object().kind());
    for spec in SPECS.iter().filter(|spec| spec.group == group && spec.kinds.contains(&kind)) {
        for (path, value) in spec.fields {
            fields(root, path).for_each(|field| spec.judge(field, |text| value.check(text)));
        }
        (spec.across)(root.at("spec"));
    }
}
