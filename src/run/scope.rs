//! Runs the checks across objects, once for each set of targets that are deployed together.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::guard::guarded;
use super::plan::Role;
use super::survey::Survey;
use crate::checks::policy::admission::{self, Policies};
use crate::checks::policy::pod_security;
use crate::checks::{Cursor, Entry, Scope, Verdict, refs};
use crate::model::{Object, Severity, Target};
use crate::schema::catalog::Catalog;

pub struct Members<'a> {
    pub surveys: Vec<&'a Survey<'a>>,
    /// The number of each survey's first object.
    firsts: Vec<usize>,
    entries: Vec<&'a Entry>,
}

pub fn group<'a>(surveys: &'a [Survey<'a>]) -> Vec<Members<'a>> {
    let mut scopes = BTreeMap::new();
    for survey in surveys {
        let members = scopes.entry(&survey.target.scope).or_insert_with(|| Members {
            surveys: Vec::new(),
            firsts: Vec::new(),
            entries: Vec::new(),
        });
        members.surveys.push(survey);
        members.firsts.push(members.entries.len());
        members.entries.extend(&survey.entries);
    }
    scopes.into_values().collect()
}

pub fn check_all(surveys: &[Survey<'_>], mut policies: Policies, catalog: &Catalog) {
    let mut scopes = group(surveys);
    scopes.retain(|scope| !scope.entries.is_empty());
    scopes.iter().for_each(|scope| policies.learn(scope));
    scopes.par_iter().filter(|scope| scope.surveys[0].part.role != Role::Bystander).for_each(|scope| {
        let outcome = guarded(|| {
            refs::check(scope);
            pod_security::check(scope);
            admission::check(scope, &policies, catalog);
        });
        if let Err(fault) = outcome {
            let (survey, position) = scope.find(0);
            survey.record(position, Verdict { faults: vec![*fault], ..Verdict::default() });
        }
    });
}

impl<'a> Members<'a> {
    /// The survey that holds an object of the scope, and the object's position in it.
    pub fn find(&self, object: usize) -> (&'a Survey<'a>, usize) {
        let member = self.firsts.partition_point(|&first| first <= object) - 1;
        (self.surveys[member], object - self.firsts[member])
    }
}

impl Scope for Members<'_> {
    fn entries(&self) -> &[&Entry] {
        &self.entries
    }

    fn target_of(&self, object: usize) -> &Target {
        self.find(object).0.target
    }

    fn is_complete(&self) -> bool {
        self.surveys.iter().all(|survey| {
            let bundle = survey.summary();
            let has_failed = bundle.problems.iter().any(|problem| problem.fault.severity == Severity::Error);
            let is_partial = survey.target.planned.as_ref().is_some_and(|planned| planned.is_scope_partial);
            !is_partial && bundle.gaps.is_empty() && !bundle.is_fragment && !has_failed && survey.text_faults.is_empty()
        })
    }

    fn load(&self, object: usize) -> Option<Object> {
        let (survey, position) = self.find(object);
        survey.load(&survey.bundle(), position)
    }

    fn inspect(&self, object: usize, check: &mut dyn FnMut(Cursor<'_>)) {
        let (survey, position) = self.find(object);
        survey.inspect(&survey.bundle(), position, check);
    }
}
