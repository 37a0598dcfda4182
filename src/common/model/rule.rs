//! A rule: a stable id, and the documentation that `kubevet explain` and the reference show.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Debug)]
pub struct Rule {
    /// `family/name`.
    pub id: &'static str,
    /// The severity of its findings, unless a check knows better.
    pub severity: Severity,
    /// One sentence.
    pub summary: &'static str,
    /// Markdown: what goes wrong, and what to do.
    pub explanation: &'static str,
    /// Input that draws a finding of this rule: one manifest, or several files that each start
    /// with a line `# file: PATH`, after an optional `# flags:` line and `# committed: PATH` files.
    /// A test runs it. Empty only where no input can draw the finding.
    pub failing: &'static str,
    /// The same input mended, which draws no finding.
    pub passing: &'static str,
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Rule {
    /// Whether `name` is its id, or its family as `family` or `family/*`.
    pub fn is_named(&self, name: &str) -> bool {
        name == self.id || name.strip_suffix("/*").unwrap_or(name) == self.family()
    }

    pub fn family(&self) -> &'static str {
        self.id.split_once('/').map_or(self.id, |(family, _)| family)
    }
}
