//! GitHub's workflows, with the reusable ones and the composite actions of the same repository.

use std::path::PathBuf;
use std::rc::Rc;

use super::expression::Contexts;
use super::nodes::{MAX_ROWS, Row, entries, entry, flattened, line_of, one_or_more, rows, script_at, text_of};
use crate::plan::deployers::scripts::callers::{Callers, has_deploy_command};
use crate::plan::deployers::scripts::explore::Explorer;
use crate::plan::deployers::scripts::machine::{Entry, Machine, ROOT};
use crate::plan::deployers::scripts::shell::{Status, Ways};
use crate::plan::deployers::scripts::unknown::{Kind, has_mark, lone_mark};
use crate::plan::deployers::scripts::workspace::{ELSEWHERE, PASSED, file_name, join};
use crate::text::yaml::Node;

/// As many levels of workflows as GitHub allows.
const MAX_CALLS: usize = 10;

/// A job with one row of its matrix.
#[derive(Clone)]
struct Job<'a> {
    workflow: Node<'a>,
    name: &'a str,
    node: Node<'a>,
    row: Row,
}

pub(super) fn read(explorer: &mut Explorer<'_>, workflow: Node<'_>, callers: &Callers) {
    read_jobs(explorer, workflow, &[], callers, &mut (MAX_ROWS * 8));
}

/// `outer` are the jobs that call this workflow. `left` is how many more jobs may be read.
fn read_jobs(explorer: &mut Explorer<'_>, workflow: Node<'_>, outer: &[Job<'_>], callers: &Callers, left: &mut usize) {
    let may_deploy = |job: Node<'_>| {
        is_named_as_deployer(job.str_at("uses"))
            || job.items_at("steps").any(|step| step.str_at("uses").contains("-dispatch"))
            || callers.may_deploy(&job.to_json().to_string())
    };
    for (name, node) in entries(workflow.get("jobs")).filter(|(_, job)| may_deploy(*job)) {
        let repository = explorer.survey.repository;
        let called = local_path(node.str_at("uses")).and_then(|path| repository.parse(&repository.root().join(path)));
        for row in matrix(node.dig(&["strategy", "matrix"])) {
            let Some(fewer) = left.checked_sub(1) else { return };
            *left = fewer;
            let mut jobs = outer.to_vec();
            jobs.push(Job { workflow, name, node, row });
            match &called {
                Some(called) if jobs.len() < MAX_CALLS => read_jobs(explorer, called.root(), &jobs, callers, left),
                _ => {
                    let Job { workflow, name, node, row } = &jobs[0];
                    let is_only_called =
                        triggers(*workflow).is_some_and(|on| on.len() == 1 && on.get("workflow_call").is_some());
                    let entry =
                        Entry { is_started_by_hand: is_only_called, ..entry(*node, "a GitHub workflow", name, row) };
                    explorer.explore(&entry, &|machine| machine.github_jobs(&jobs));
                }
            }
        }
    }
}

/// Whether `uses` names a workflow of another repository that seems to deploy an application.
fn is_named_as_deployer(uses: &str) -> bool {
    let name = file_name(uses.split('@').next().unwrap_or_default()).to_lowercase();
    uses.contains('@')
        && name.contains("deploy")
        && !["pages", "docs", "site", "static"].iter().any(|word| name.contains(word))
}

/// YAML 1.1 reads the key `on` as a boolean.
fn triggers(workflow: Node<'_>) -> Option<Node<'_>> {
    workflow.get("on").or(workflow.get("true"))
}

/// The path of what `uses` names, if this repository may have it.
fn local_path(uses: &str) -> Option<&str> {
    let path = uses.split('@').next()?;
    path.strip_prefix("./").or_else(|| path.find("/.github/").map(|at| &path[at + 1..]))
}

/// A matrix that an expression gives has one row, whose values are unknown.
fn matrix(node: Option<Node<'_>>) -> Vec<Row> {
    let is_axis = |(key, values): &(&str, Node<'_>)| !["include", "exclude"].contains(key) && values.is_list();
    let listed = |key| {
        let items = node.into_iter().flat_map(move |node| node.items_at(key));
        items.map(|item| item.entries().flat_map(|(key, value)| flattened(key, value)).collect::<Row>())
    };
    let mut all = rows(entries(node).filter(is_axis));
    all.retain(|row| {
        !row.is_empty() && !listed("exclude").any(|it| it.iter().all(|(key, value)| row.get(key) == Some(value)))
    });
    let own = all.clone();
    for more in listed("include").take(MAX_ROWS) {
        let fits = |at: &usize| more.iter().all(|(key, value)| own[*at].get(key).is_none_or(|it| it == value));
        let fitting: Vec<_> = (0..own.len()).filter(fits).collect();
        fitting.iter().for_each(|at| all[*at].extend(more.clone()));
        all.extend(fitting.is_empty().then_some(more));
    }
    all.truncate(MAX_ROWS);
    if all.is_empty() { vec![Row::new()] } else { all }
}

impl Machine<'_> {
    /// Each job but the last calls the workflow of the next.
    fn github_jobs(&mut self, jobs: &[Job<'_>]) {
        self.is_environment_known = true;
        let fixed = [("GITHUB_WORKSPACE", ROOT), ("RUNNER_TEMP", "/tmp"), ("CI", "true"), ("GITHUB_ACTIONS", "true")];
        fixed.into_iter().for_each(|(name, value)| self.export(name, value));
        self.export("GITHUB_ENV", format!("{PASSED}/env"));
        let (mut contexts, mut given) = (Contexts::new(), None::<Row>);
        for job in jobs {
            self.line = line_of(job.node);
            self.reading.inputs.extend(self.line.source.path().map(Into::into));
            let declared = |event| entries(triggers(job.workflow).and_then(|on| on.dig(&[event, "inputs"])));
            contexts = match given {
                Some(given) => self.inputs(declared("workflow_call"), given, &contexts),
                None => self.unknown_inputs(declared("workflow_call").chain(declared("workflow_dispatch"))),
            };
            self.take_outputs(job.workflow, job.node, &contexts);
            for (key, value) in &job.row {
                let value = self.with_expressions(value, &contexts);
                contexts.insert(format!("matrix.{}", key.to_lowercase()), value);
            }
            if job
                .node
                .dig(&["strategy", "matrix"])
                .is_some_and(|it| it.is_map() && it.entries().all(|(_, it)| it.is_list()))
            {
                contexts.insert("matrix".into(), String::new());
            }
            let status = self.workflow_condition(job.node.get("if").map_or("", text_of), &contexts);
            self.ask_for_other_ways(false);
            if status.is_surely(false) {
                return;
            } else if let Some((mark, value, true)) = status.equality {
                self.state.assumed.insert(mark, value);
            }
            given = Some(self.evaluated(job.node.get("with"), &contexts));
        }
        let Some(Job { workflow, node, .. }) = jobs.last() else { return };
        if let Some(uses) = node.get("uses") {
            self.line = line_of(uses);
            self.action(text_of(uses), &given.unwrap_or_default());
            if self.reading.found.is_empty() && is_named_as_deployer(text_of(uses)) && self.has_manifests() {
                self.not_understood("it is a workflow of another repository", None);
            }
            return;
        }
        self.github_job(*workflow, *node, &contexts);
    }

    fn github_job(&mut self, workflow: Node<'_>, job: Node<'_>, contexts: &Contexts) {
        self.export_all(workflow.get("env"), contexts);
        self.export_all(job.get("env"), contexts);
        let defaults = [job, workflow].map(|it| it.dig(&["defaults", "run"]));
        self.github_steps(job.items_at("steps"), contexts, &defaults);
    }

    /// Reads each earlier job whose outputs this one uses, for those alone.
    fn take_outputs(&mut self, workflow: Node<'_>, job: Node<'_>, contexts: &Contexts) {
        let budget = self.budget;
        let (Ok(_level), text) = (budget.descend(), job.to_json().to_string()) else { return };
        for name in one_or_more(job.get("needs")).into_iter().map(text_of) {
            let context = format!("needs.{name}.outputs");
            let Some(needed) = workflow.dig(&["jobs", name]).filter(|_| text.contains(&context) && self.goes_on())
            else {
                continue;
            };
            let (before, found, touched) = (self.state.clone(), self.reading.found.len(), self.touched.len());
            let was_known = self.is_environment_known;
            self.take_outputs(workflow, needed, contexts);
            self.github_job(workflow, needed, contexts);
            self.take_passed(&format!("{PASSED}/env"));
            for (key, value) in entries(needed.get("outputs")) {
                self.apart(|machine| {
                    let value = machine.with_expressions(text_of(value), contexts);
                    // A flag says whether a later job runs. That job is read in any case.
                    if !matches!(value.as_str(), "" | "true" | "false" | "[]") {
                        machine.pass_value(&format!("{PASSED}/{context}"), key, value);
                    }
                });
            }
            let after = std::mem::replace(&mut self.state, before);
            (self.state.passed, self.state.defaults) = (after.passed, after.defaults);
            Rc::make_mut(&mut self.state.passed).retain(|key, _| key.contains("/needs."));
            self.reading.found.truncate(found);
            self.touched.truncate(touched);
            self.is_environment_known = was_known;
        }
    }

    /// Whether any file of the repository looks like a chart, a kustomization or a workload.
    fn has_manifests(&self) -> bool {
        let is_telling = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_workload = || self.repository.read(path).is_ok_and(|it| it.text().contains("apiVersion: apps/"));
            name == "Chart.yaml" || name.starts_with("kustomization.") || (name.contains("deploy") && is_workload())
        };
        self.survey.files.iter().any(is_telling)
    }

    fn evaluated(&mut self, map: Option<Node<'_>>, contexts: &Contexts) -> Row {
        entries(map).map(|(key, value)| (key.to_lowercase(), self.with_expressions(text_of(value), contexts))).collect()
    }

    fn export_all(&mut self, map: Option<Node<'_>>, contexts: &Contexts) {
        self.is_environment_known &= map.is_none_or(|map| map.as_str().is_none());
        for (name, value) in entries(map) {
            self.line = line_of(value);
            self.apart(|machine| {
                let value = machine.with_expressions(text_of(value), contexts);
                machine.export(name, value);
            });
        }
    }

    fn inputs<'n>(
        &mut self,
        declared: impl Iterator<Item = (&'n str, Node<'n>)>,
        mut given: Row,
        outer: &Contexts,
    ) -> Contexts {
        for (name, input) in declared {
            let default = || match input.get("default") {
                None if input.is_true_at("required") => self.named(name),
                default => self.with_expressions(default.map_or("", text_of), outer),
            };
            given.entry(name.to_lowercase()).or_insert_with(default);
        }
        given.into_iter().map(|(name, value)| (format!("inputs.{name}"), value)).collect()
    }

    /// Those that somebody gives who starts the workflow.
    fn unknown_inputs<'n>(&mut self, declared: impl Iterator<Item = (&'n str, Node<'n>)>) -> Contexts {
        let mut contexts = Contexts::new();
        for (name, input) in declared {
            let options: Vec<String> = input.items_at("options").map(|it| text_of(it).into()).collect();
            let fallback = options.first().cloned().or((input.str_at("type") == "boolean").then(|| "false".into()));
            let default =
                input.get("default").map(|it| self.with_expressions(text_of(it), &Contexts::new())).or(fallback);
            let key = format!("inputs.{}", name.to_lowercase());
            self.line = line_of(input.key().unwrap_or(input));
            let value = self.unknown(&key, name, if options.is_empty() { Kind::Named } else { Kind::OneOf(options) });
            let value = lone_mark(&value).zip(default).map_or(value, |(mark, default)| self.or_default(mark, default));
            contexts.insert(key, value);
        }
        contexts
    }

    fn github_steps<'n>(
        &mut self,
        steps: impl Iterator<Item = Node<'n>>,
        contexts: &Contexts,
        defaults: &[Option<Node<'n>>],
    ) {
        let budget = self.budget;
        let Ok(_level) = budget.descend() else { return };
        for step in steps {
            if !self.goes_on() {
                return;
            }
            self.line = line_of(step);
            self.take_passed(&format!("{PASSED}/env"));
            let status = self.apart(|machine| {
                let status = machine.workflow_condition(step.get("if").map_or("", text_of), contexts);
                machine.ask_for_other_ways(false);
                status
            });
            let id = std::hash::BuildHasher::hash_one(
                &rustc_hash::FxBuildHasher,
                (self.line.source.path(), self.line.number),
            );
            self.fork(id as usize, Ways::either(status), &mut |machine, way| {
                if way == 0 {
                    machine.apart(|machine| machine.subshell(|machine| machine.github_step(step, contexts, defaults)));
                }
                Status::SUCCESS
            });
        }
    }

    fn github_step<'n>(&mut self, step: Node<'n>, contexts: &Contexts, defaults: &[Option<Node<'n>>]) -> Status {
        self.export_all(step.get("env"), contexts);
        let outputs = format!("{PASSED}/steps.{}.outputs", step.str_at("id"));
        self.export("GITHUB_OUTPUT", &outputs);
        let setting =
            |key| [Some(step)].iter().chain(defaults).flatten().find_map(|it| it.get(key)).map_or("", text_of);
        if let Some(run) = step.get("run") {
            let script = script_at(run);
            self.line = script.start.clone();
            let (folder, text) = (
                self.with_expressions(setting("working-directory"), contexts),
                self.with_expressions(text_of(run), contexts),
            );
            self.enter(&join(ROOT, &folder));
            let shell = setting("shell").split(' ').next().unwrap_or_default();
            if ["", "bash", "sh"].contains(&shell) || (!text.trim().contains('\n') && !text.contains('$')) {
                return self.run(&text, script);
            }
            self.touch(ROOT);
            if has_deploy_command(&text) {
                self.not_understood("it is not written for a POSIX shell", None);
            }
        } else if let Some(uses) = step.get("uses") {
            self.line = line_of(uses);
            let given = self.evaluated(step.get("with"), contexts);
            if !self.composite(text_of(uses), &given, contexts, &outputs) && !self.checkout(text_of(uses), &given) {
                self.action(text_of(uses), &given);
            }
        }
        Status::SUCCESS
    }

    fn checkout(&mut self, uses: &str, given: &Row) -> bool {
        let is_checkout = uses.starts_with("actions/checkout@");
        let is_other = given.get("repository").is_some_and(|it| lone_mark(it).is_none());
        let folder = join(ROOT, given.get("path").map_or("", String::as_str));
        if is_checkout && (is_other || folder != ROOT) && !has_mark(&folder) {
            self.mount(&folder, if is_other { ELSEWHERE } else { ROOT });
        }
        is_checkout
    }

    /// Whether `uses` names a composite action of this repository.
    fn composite(&mut self, uses: &str, given: &Row, outer: &Contexts, outputs: &str) -> bool {
        let Some(folder) = local_path(uses).map(|path| join(ROOT, path)) else { return false };
        let Some(action) = ["action.yml", "action.yaml"].iter().find_map(|name| self.document_at(&join(&folder, name)))
        else {
            return false;
        };
        let (action, runs) = (action.root(), action.root().get("runs"));
        let mut contexts = self.inputs(entries(action.get("inputs")), given.clone(), outer);
        contexts.insert("github.action_path".into(), folder.clone());
        self.export("GITHUB_ACTION_PATH", folder);
        self.github_steps(runs.into_iter().flat_map(|runs| runs.items_at("steps")), &contexts, &[]);
        for (name, output) in entries(action.get("outputs")) {
            let value = self.with_expressions(output.str_at("value"), &contexts);
            self.pass_value(outputs, name, value);
        }
        runs.is_some_and(|runs| runs.get("steps").is_some())
    }
}
