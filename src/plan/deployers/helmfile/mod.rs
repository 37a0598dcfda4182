//! helmfile as a deployer: each release of each environment, with the values that helmfile would give to helm.
//!
//! No `exec`, hook or secret store is ever run or asked.

mod environment;
mod fields;
mod functions;
mod keys;
mod recipe;
mod release;
mod secrets;
mod state;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use functions::Templates;
use keys::Keys;
use release::Release;
use state::{Loader, State};

use super::deployment::{Deployment, Survey};
use super::evaluation::{self, DEFAULT_ENVIRONMENT, Evaluation, Tool};
use crate::common::files::normalize;
use crate::common::model::{Gap, Problem, Recipe, Severity, Subject};
use crate::text::trace::Origin;

const HELMFILE: Tool = Tool { name: "helmfile", step: "a helmfile" };

/// helmfile reads this variable in place of `--environment`.
const ENVIRONMENT: &str = "HELMFILE_ENVIRONMENT";

pub fn read(survey: &Survey<'_>) -> Vec<Deployment> {
    let mut roots: Vec<_> = survey.files.iter().filter_map(|file| root_of(file, survey)).collect();
    let bases: BTreeSet<_> = roots.iter().flat_map(|root| bases_of(root, survey)).collect();
    // Of a circle of bases, one must be read for it to be reported.
    roots.retain(|root| !bases.contains(root) || !bases_of(root, survey).is_empty());
    let mut deployments = evaluation::read_all(survey, &HELMFILE, roots, evaluate, finish);
    count_wrong_guesses(&mut deployments);
    deployments
}

/// Where helmfile would stop in many places, it is not run as kubevet has guessed: a step gives it files and values.
fn count_wrong_guesses(deployments: &mut [Deployment]) {
    let place_of_guess = |Problem { fault, subject }: &Problem| {
        let is_typo = fault.help.as_ref().is_some_and(|help| help.suggestion.is_some());
        let Subject::Place(place) = subject else { return None };
        (fault.severity == Severity::Warning && !is_typo).then(|| place.clone())
    };
    let places: BTreeSet<_> =
        deployments.iter().flat_map(|it| &it.remarks.problems).filter_map(place_of_guess).collect();
    if places.len() <= keys::MAX_FORGOTTEN {
        return;
    }
    for Deployment { remarks, recipe, .. } in deployments {
        if remarks.problems.extract_if(.., |problem| place_of_guess(problem).is_some()).count() > 0 {
            if matches!(recipe, Recipe::Nothing(_)) {
                remarks.gaps.clear();
            }
            let reason = "a helmfile needs files or values that the repository does not have";
            remarks.gaps.push(Gap::new(reason, "run kubevet after the step that provides them"));
        }
    }
}

fn finish(outcomes: Vec<Outcome>) -> Vec<Vec<Deployment>> {
    let of_any = outcomes.iter().flat_map(|outcome| outcome.keys.present.iter().cloned()).collect();
    let judged = |Outcome { mut deployments, keys, .. }| {
        Keys::judge(keys, &of_any, &mut deployments);
        deployments
    };
    outcomes.into_iter().map(judged).collect()
}

/// What helmfile is run on, if the file is a helmfile by its name and its content.
fn root_of(file: &Path, survey: &Survey<'_>) -> Option<PathBuf> {
    let (name, folder) = (file.file_name()?.to_str()?, file.parent()?);
    let is_yaml = [".yaml", ".yml", ".yaml.gotmpl", ".yml.gotmpl"].iter().any(|end| name.ends_with(end));
    let is_in_folder = is_yaml && folder.ends_with("helmfile.d");
    if !(is_in_folder || (is_yaml && name.contains("helmfile"))) {
        return None;
    }
    let source = survey.repository.read_input(file).ok()?;
    let is_telling = |line: &str| ["releases:", "helmfiles:", "bases:"].iter().any(|key| line.starts_with(key));
    source.text().lines().any(is_telling).then(|| if is_in_folder { folder } else { file }.to_owned())
}

/// The files that a helmfile lists under `bases`. Each is only a part of that helmfile, even where a value that is
/// not known stops its evaluation before it reads them.
fn bases_of(file: &Path, survey: &Survey<'_>) -> Vec<PathBuf> {
    let (Ok(source), Some(folder)) = (survey.repository.read_input(file), file.parent()) else { return Vec::new() };
    let (mut bases, mut is_in_list) = (Vec::new(), false);
    for line in source.text().lines() {
        if line.starts_with(char::is_alphabetic) {
            is_in_list = line.starts_with("bases:");
        } else if is_in_list && let Some(item) = line.trim_start().strip_prefix("- ") {
            let name = item.split(" #").next().unwrap_or(item).trim_matches([' ', '"', '\'']);
            bases.push(normalize(&folder.join(name)));
        }
    }
    bases
}

/// What one environment deploys.
#[derive(Default)]
struct Outcome {
    deployments: Vec<Deployment>,
    /// For each deployment of a release: its chart, and its helmfile if the values written there are its own.
    charts: BTreeMap<usize, (String, Option<PathBuf>)>,
    keys: Keys,
}

fn evaluate(evaluation: &Evaluation<'_>) -> Outcome {
    let templates = Templates::new(evaluation);
    // The first evaluation has a sample for the name, and only finds the names.
    let name = evaluation.variable(ENVIRONMENT, &Origin::default());
    let loader = Loader::load(&evaluation.root, name.clone(), &templates);
    if evaluation.known(ENVIRONMENT).is_none() {
        let mut names = loader.declared.take();
        // A helmfile may declare whatever name it is given. Its paths then tell which names there are.
        let takes_any_name = names.remove(name.as_str());
        if !takes_any_name {
            names.insert(DEFAULT_ENVIRONMENT.into());
        }
        evaluation.choose(ENVIRONMENT, names.into_iter().collect());
        if !takes_any_name {
            return Outcome::default();
        }
    }
    let (mut outcome, mut of_states) = (Outcome::default(), templates.absent_keys.take());
    let mut is_open = false;
    for state in &loader.states {
        match state {
            Ok(state) => {
                outcome.keys.present.extend(state.environment.keys());
                is_open |= state.environment.is_open;
                outcome.add_releases(state, &templates);
                of_states.extend(templates.absent_keys.take());
            }
            Err((file, stop)) => outcome.deployments.push(evaluation.stopped(file, stop.clone())),
        }
    }
    outcome.keys.add_absent(of_states, is_open, 0, evaluation);
    outcome.mark_shared_values();
    // helmfile refuses two releases of one name, so the command must select among them.
    let ids: BTreeSet<_> = outcome.deployments.iter().map(|it| (&it.cluster, &it.label)).collect();
    if ids.len() < outcome.deployments.len() {
        outcome.deployments.iter_mut().for_each(|deployment| deployment.cluster = None);
    }
    outcome
}

impl Outcome {
    fn add_releases(&mut self, state: &State, templates: &Templates<'_>) {
        let (evaluation, dot) = (templates.evaluation, state.environment.dot());
        let mut releases = Vec::new();
        for entry in state.spec.at("releases").items() {
            match Release::read(&entry, state, &dot, templates) {
                Ok(release) => releases.push(release),
                Err(_) if evaluation.is_over_limit() => return,
                Err(stop) => {
                    let mut out = evaluation.deployment(&entry.origin, |_| Err(stop));
                    out.label = evaluation.label(entry.at("name").as_str());
                    self.deployments.push(out);
                }
            }
        }
        let is_whole = releases.len() == state.spec.at("releases").len();
        let needs = release::needs(&releases, is_whole, templates);
        let needed: Vec<&[usize]> = needs.iter().map(|needs| needs.as_deref().unwrap_or_default()).collect();
        let order = release::order(&needed);
        let in_order: BTreeSet<_> = order.iter().copied().collect();
        let in_circles = (0..releases.len()).filter(|position| !in_order.contains(position));
        let label_of = |position: &usize| evaluation.label(&releases[*position].id());
        for position in order.iter().copied().chain(in_circles) {
            let release = &releases[position];
            let is_installed = release.is_installed(state, templates);
            if matches!(is_installed, Ok(false)) || evaluation.is_over_limit() {
                continue;
            }
            let earlier_keys = templates.absent_keys.take();
            let mut out = evaluation.deployment(&release.text("name").origin(), |out| {
                is_installed.and_then(|_| recipe::describe(release, state, templates, out))
            });
            out.label = label_of(&position);
            out.cluster = Some(evaluation.cluster(release.own_context(state).as_str()));
            if let Err(stop) = &needs[position] {
                stop.clone().add_to(&mut out.remarks);
            } else if in_order.contains(&position) {
                out.after = needed[position].iter().map(label_of).collect();
            } else {
                let at = release.spec.at("needs").item(0).unwrap_or_default().whole();
                let message = "the `needs` of releases lead round in a circle";
                evaluation.refusal(&at, message.into(), "remove one of them").add_to(&mut out.remarks);
            }
            let (own_keys, number) = (templates.absent_keys.replace(earlier_keys), self.deployments.len());
            self.keys.add_absent(own_keys, state.environment.is_open, number, evaluation);
            let own_file = (!state.spec.at("templates").is_true()).then(|| state.file.clone());
            self.charts.insert(number, (release.text("chart").as_str().into(), own_file));
            self.deployments.push(out);
        }
    }

    /// Tells each release which of its files hold values for other charts too.
    fn mark_shared_values(&mut self) {
        let mut charts_by_file = BTreeMap::<PathBuf, BTreeSet<&str>>::new();
        for (position, (chart, _)) in &self.charts {
            for file in &self.deployments[*position].step.inputs {
                charts_by_file.entry(file.clone()).or_default().insert(chart);
            }
        }
        for (position, (_, own_file)) in &self.charts {
            let Deployment { step, recipe: Recipe::Helm(release), .. } = &mut self.deployments[*position] else {
                continue;
            };
            let shared =
                step.inputs.iter().filter(|file| charts_by_file[*file].len() > 1 && Some(*file) != own_file.as_ref());
            release.shared_values = shared.cloned().collect();
        }
    }
}
