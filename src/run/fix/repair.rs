//! Tries the certain edits on an overlay, and keeps those after which the fault is gone and no other has come.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::faults::{FaultKey, Faults};
use super::offer::{editable_text, offer};
use crate::common::config::Workspace;
use crate::common::files::{PathSet, Replacement};
use crate::common::model::{Fatal, Finding, Fix, Report};
use crate::run::request::{Checks, Inputs, Request, Targets};
use crate::run::{Conclusion, Progress, Session};

/// An edit may uncover another fault that has a certain edit, as a misspelt `containers` hides all below it.
const MAX_CHAIN: usize = 4;

#[derive(Clone)]
pub struct EditedFile {
    pub before: Arc<str>,
    pub after: String,
    /// The edited lines, from 1, and whether each may be printed.
    pub lines: BTreeMap<usize, bool>,
}

#[derive(Clone, Default)]
struct Draft {
    files: BTreeMap<PathBuf, EditedFile>,
    fixed: Vec<(FaultKey, String)>,
}

pub struct Repair {
    pub files: BTreeMap<PathBuf, EditedFile>,
    /// Each fault that is gone, with the title of its edit.
    pub fixed: Vec<(FaultKey, String)>,
    /// Each fault whose edit was not kept, with the reason.
    pub refused: Vec<(FaultKey, String)>,
    /// The check of the edited files, if there are any.
    pub conclusion: Option<Conclusion>,
}

/// `first` is the check of the files as they are, with its edits offered.
pub fn repair(
    session: &Session,
    request: &Request,
    first: &Conclusion,
    progress: &dyn Progress,
) -> Result<Repair, Fatal> {
    let bench = Bench { session, request, workspace: &first.workspace, progress };
    let (mut draft, mut latest, mut tried) = (Draft::default(), None::<Conclusion>, BTreeSet::new());
    let mut refused = Vec::new();
    let mut groups = vec![Vec::from_iter(BTreeSet::from_iter(certain(&first.report).map(|(it, _)| FaultKey::of(it))))];
    while let Some(mut group) = groups.pop() {
        if group.is_empty() {
            continue;
        }
        let report = &latest.as_ref().unwrap_or(first).report;
        match bench.attempt(&draft, report, &group.iter().cloned().collect())? {
            Ok((next, conclusion)) => {
                // An edit that overlapped another has its turn now.
                let left = certain(&conclusion.report).map(|(finding, _)| FaultKey::of(finding));
                groups.push(left.filter(|key| group.contains(key) && tried.insert(key.clone())).collect());
                (draft, latest) = (next, Some(conclusion));
            }
            Err(reason) if group.len() == 1 => refused.push((group.remove(0), reason)),
            Err(_) => groups.extend([group.split_off(group.len() / 2), group]),
        }
    }
    draft.fixed.sort();
    Ok(Repair { files: draft.files, fixed: draft.fixed, refused, conclusion: latest })
}

fn certain(report: &Report) -> impl Iterator<Item = (&Finding, &Fix)> {
    report.findings.iter().filter_map(|finding| Some((finding, finding.fixes.iter().find(|fix| fix.is_certain)?)))
}

/// The reason why edits are not kept.
type Verdict<T> = Result<Result<T, String>, Fatal>;

struct Bench<'a> {
    session: &'a Session,
    request: &'a Request,
    workspace: &'a Workspace,
    progress: &'a dyn Progress,
}

impl Bench<'_> {
    /// `report` is that of `base`.
    fn attempt(&self, base: &Draft, report: &Report, wanted: &BTreeSet<FaultKey>) -> Verdict<(Draft, Conclusion)> {
        let (before, mut draft) = (Faults::of(report), base.clone());
        self.apply(&mut draft, report, wanted);
        let mut chain = 1;
        let (conclusion, after) = loop {
            let mut conclusion = match self.check(&draft, self.request) {
                Ok(conclusion) => conclusion,
                // The same check could be made without the edits.
                Err(Fatal(message)) => return Ok(Err(message)),
            };
            offer(&mut conclusion);
            let after = Faults::of(&conclusion.report);
            let added = after.added_since(&before);
            let fixable: BTreeSet<_> = certain(&conclusion.report).map(|(finding, _)| FaultKey::of(finding)).collect();
            if added.is_empty() || !added.is_subset(&fixable) || chain == MAX_CHAIN {
                break (conclusion, after);
            }
            self.apply(&mut draft, &conclusion.report, &added);
            chain += 1;
        };
        if let Some(reason) = worse(&before, &after) {
            return Ok(Err(reason));
        }
        let stays = |key: &FaultKey| after.count(key) > 0 && after.count(key) >= before.count(key);
        if draft.fixed[base.fixed.len()..].iter().any(|(key, _)| stays(key)) {
            return Ok(Err("the fault would stay".into()));
        }
        Ok(self.harm_elsewhere(base, &draft)?.map_or(Ok((draft, conclusion)), Err))
    }

    /// Makes the certain edits of these faults, from the end of each file, so that the offsets of the others hold.
    fn apply(&self, draft: &mut Draft, report: &Report, wanted: &BTreeSet<FaultKey>) {
        let mut chosen: Vec<_> =
            certain(report).filter(|(finding, _)| wanted.contains(&FaultKey::of(finding))).collect();
        chosen.sort_by_key(|&(finding, fix)| (&finding.place.path, fix.edits[0].bytes.start));
        let mut last: Option<(&Path, u32)> = None;
        for (finding, fix) in chosen.into_iter().rev() {
            let Some(path) = finding.place.path.as_deref() else { continue };
            let end = fix.edits[fix.edits.len() - 1].bytes.end;
            if last.is_some_and(|(file, start)| file == path && end >= start) {
                continue;
            }
            if !draft.files.contains_key(path) {
                let Some(text) = editable_text(path, &self.workspace.repository) else { continue };
                let file = EditedFile { before: text.as_str().into(), after: text, lines: BTreeMap::new() };
                draft.files.insert(path.into(), file);
            }
            let file = draft.files.get_mut(path).expect("it was just added");
            // The file may have been saved since the check.
            if fix.edits.iter().any(|edit| file.after.get(edit.bytes.range()).is_none()) {
                continue;
            }
            for edit in fix.edits.iter().rev() {
                file.after.replace_range(edit.bytes.range(), &edit.text);
            }
            *file.lines.entry(finding.place.line).or_insert(true) &= fix.fixed_line.is_some();
            draft.fixed.push((FaultKey::of(finding), fix.title.clone()));
            last = Some((path, fix.edits[0].bytes.start));
        }
    }

    fn check(&self, draft: &Draft, request: &Request) -> Result<Conclusion, Fatal> {
        let edited =
            draft.files.iter().map(|(path, file)| (path.clone(), Replacement::File(file.after.as_bytes().into())));
        let files = self.session.files.with_overlay(edited.collect());
        Session { files, cache_folder: self.session.cache_folder.clone() }.check(request, self.progress)
    }

    /// A run on some paths, or with values of its own, leaves out targets that may read the same files.
    fn harm_elsewhere(&self, base: &Draft, draft: &Draft) -> Result<Option<String>, Fatal> {
        let Request { targets, checks } = self.request;
        let (inputs, root) = (&targets.inputs, self.workspace.repository.root());
        let has_values = inputs.values.len() + inputs.set.len() + inputs.set_string.len() > 0;
        if targets.cover(root, &self.session.files) && !has_values {
            return Ok(None);
        }
        let inputs = Inputs {
            paths: vec![root.into()],
            exclude: Vec::new(),
            config: inputs.config.clone().or_else(|| self.workspace.nearest_settings()),
            values: Vec::new(),
            set: Vec::new(),
            set_string: Vec::new(),
            ..inputs.clone()
        };
        let readers_of = Some(PathSet::from_iter(draft.files.keys().cloned()));
        let targets = Targets { readers_of, ..Targets::all(inputs) };
        let request = Request { targets, checks: Checks { only_new: false, accept: Vec::new(), ..checks.clone() } };
        let faults = |draft| self.check(draft, &request).map(|conclusion| Faults::of(&conclusion.report));
        Ok(worse(&faults(base)?, &faults(draft)?))
    }
}

fn worse(before: &Faults, after: &Faults) -> Option<String> {
    if let Some(FaultKey { file, line, message, .. }) = after.added_since(before).first() {
        return Some(format!("it would bring a finding at {file}:{line}: {message}"));
    }
    after.shrunk_since(before).map(|target| format!("less of {target} would be checked"))
}
