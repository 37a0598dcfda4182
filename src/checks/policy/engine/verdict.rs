//! The interface of a policy engine. An engine says what a policy makes of one request; `admission` does the rest.

use std::borrow::Cow;
use std::rc::Rc;

use super::matching::Match;
use super::request::{Request, Resource};
use crate::common::model::Fault;
use crate::text::budget::Budget;
use crate::text::path::FieldPath;

pub trait Policy: Sync {
    /// Whether an object of this kind and name is worth loading.
    fn concerns(&self, resource: &Resource<'_>) -> bool;

    /// The names or patterns of the only namespaces that it is for. With none, it may be for any.
    fn namespaces(&self) -> Vec<&str> {
        Vec::new()
    }

    fn judge(&self, request: &Request<'_>, budget: &Rc<Budget>) -> Verdict;

    /// Whether its verdict on a workload also stands for the workload's pods.
    fn covers_pods_of(&self, _workload: &Resource<'_>) -> bool {
        false
    }
}

#[derive(Default)]
pub struct Verdict {
    pub denials: Vec<Denial>,
    /// Why the policy, or a part of it, could not be evaluated.
    pub unknown: Vec<Cow<'static, str>>,
    /// Says where the budget ran out.
    pub over_budget: Option<Fault>,
}

#[derive(Default)]
pub struct Denial {
    /// The name of the rule, where a policy has named rules.
    pub rule: String,
    pub message: String,
    /// Tells the check that denies from the other checks of the policy, whatever the object.
    pub check: String,
    /// The check in a few words, if that helps a reader.
    pub requirement: Option<String>,
    /// The text of the check, which holds the names of the fields that it reads.
    pub demand: String,
    /// The field at fault. With `None`, it is searched for.
    pub field: Option<FieldPath>,
    /// Where the check stands in the policy.
    pub written: FieldPath,
    pub only_warns: bool,
    /// Why it may not come to pass, in words that follow "denies the object".
    pub doubt: Option<&'static str>,
    /// The check failed to evaluate, which a `failurePolicy` of `Fail` takes as a denial.
    pub is_failure: bool,
}

impl Verdict {
    pub fn unknown(reason: impl Into<Cow<'static, str>>) -> Self {
        Self { unknown: vec![reason.into()], ..Self::default() }
    }

    pub fn is_silent(&self) -> bool {
        self.denials.is_empty() && self.unknown.is_empty()
    }

    /// Adds the verdict of a rule or a binding that matches the request as surely as `matched` says.
    pub fn add(&mut self, mut part: Self, matched: Match, only_warns: bool) {
        if let Some(reason) = matched.obstacle()
            && !part.denials.is_empty()
        {
            part = Self::unknown(reason);
        }
        for denial in &mut part.denials {
            denial.only_warns |= only_warns;
            denial.doubt = matched.doubt().or(denial.doubt);
        }
        self.denials.append(&mut part.denials);
        self.unknown.append(&mut part.unknown);
        self.over_budget = self.over_budget.take().or(part.over_budget);
    }
}

/// Why a part of a policy does not compile.
#[derive(Clone, Debug)]
pub struct Flaw {
    pub message: String,
    /// The text at fault, if it can be told.
    pub text: Option<String>,
    /// A known name that is close to that text.
    pub meant: Option<&'static str>,
    /// No version of the engine accepts it.
    pub is_certain: bool,
}

impl Flaw {
    pub fn certain(message: String) -> Self {
        Self { message, text: None, meant: None, is_certain: true }
    }

    /// A newer version of the engine may have the function.
    pub fn of_function(name: &str, known: impl IntoIterator<Item = &'static str>) -> Self {
        let meant = crate::text::syntax::suggest::nearest(name, known);
        Self { message: format!("there is no function {name}"), text: Some(name.into()), meant, is_certain: false }
    }
}
