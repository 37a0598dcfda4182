//! CircleCI: the jobs of each workflow, with their parameters, commands and orbs.

use std::collections::BTreeMap;

use super::nodes::{Row, entries, entry, line_of, rows, script_at, text_of};
use crate::plan::deployers::scripts::callers::Callers;
use crate::plan::deployers::scripts::explore::Explorer;
use crate::plan::deployers::scripts::machine::{Machine, ROOT};
use crate::plan::deployers::scripts::shell::Status;
use crate::plan::deployers::scripts::unknown::{Kind, lone_mark};
use crate::text::shell::word::Quoting;
use crate::text::yaml::Node;

/// What a job or a command is given. The second are parameters that hold steps.
#[derive(Clone, Default)]
struct Parameters<'a>(Row, BTreeMap<&'a str, Node<'a>>);

pub(super) fn read(explorer: &mut Explorer<'_>, config: Node<'_>, callers: &Callers) {
    // A job deploys through its own steps, or through the commands that it names.
    let mut deployers: Vec<&str> = Vec::new();
    for _ in 0..4 {
        for (name, node) in entries(config.get("commands")).chain(entries(config.get("jobs"))) {
            let text = node.to_json().to_string();
            let is_caller = deployers.iter().any(|name| text.contains(&format!("\"{name}\"")));
            if !deployers.contains(&name) && (is_caller || callers.may_deploy(&text)) {
                deployers.push(name);
            }
        }
    }
    for used in entries(config.get("workflows")).flat_map(|(_, workflow)| workflow.items_at("jobs")) {
        let (name, given) = call(used);
        let Some(job) = config.dig(&["jobs", name]).filter(|_| deployers.contains(&name)) else { continue };
        for row in rows(entries(given.and_then(|it| it.dig(&["matrix", "parameters"])))) {
            let shown =
                given.map(|it| it.str_at("name")).filter(|it| !it.is_empty() && !it.contains("<<")).unwrap_or(name);
            explorer.explore(&entry(used, "a CircleCI job", shown, &row), &|machine| {
                let matrix = Parameters(
                    row.iter().map(|(key, value)| (format!("matrix.{key}"), value.clone())).collect(),
                    BTreeMap::new(),
                );
                let mut parameters = machine.parameters(config, job, given, &matrix);
                parameters.0.extend(row.iter().map(|(key, value)| (format!("parameters.{key}"), value.clone())));
                machine.circleci_job(config, job, &parameters);
            });
        }
    }
}

/// The name of what a step or a workflow calls, and its arguments.
fn call(node: Node<'_>) -> (&str, Option<Node<'_>>) {
    node.entries().next().map_or((text_of(node), None), |(name, given)| (name, Some(given)))
}

impl Machine<'_> {
    fn with_parameters(&mut self, config: Node<'_>, node: Option<Node<'_>>, parameters: &Parameters<'_>) -> String {
        let text = node.map_or("", text_of).replace("\\<<", "\u{0}");
        let filled = self.interpolate(&text, ("<<", ">>"), &mut |machine, name| {
            if name.starts_with(['#', '^', '/']) {
                return Some(String::new());
            } else if name.contains(char::is_whitespace) || !name.contains('.') {
                return None;
            }
            Some(parameters.0.get(name).cloned().unwrap_or_else(|| {
                let declared =
                    name.strip_prefix("pipeline.parameters.").and_then(|it| config.dig(&["parameters", it, "default"]));
                let value = machine.unknown(name, name.trim_start_matches("pipeline.parameters."), Kind::Named);
                lone_mark(&value)
                    .zip(declared)
                    .map_or(value, |(mark, default)| machine.or_default(mark, text_of(default).into()))
            }))
        });
        filled.replace('\u{0}', "<<")
    }

    fn parameters<'n>(
        &mut self,
        config: Node<'n>,
        called: Node<'n>,
        given: Option<Node<'n>>,
        outer: &Parameters<'n>,
    ) -> Parameters<'n> {
        let mut parameters = Parameters::default();
        for (name, declared) in entries(called.get("parameters")) {
            match given.and_then(|it| it.get(name)).or(declared.get("default")) {
                Some(steps) if steps.is_list() => drop(parameters.1.insert(name, steps)),
                value => {
                    drop(parameters.0.insert(format!("parameters.{name}"), self.with_parameters(config, value, outer)))
                }
            }
        }
        parameters
    }

    fn circleci_environment(&mut self, config: Node<'_>, holder: Node<'_>, parameters: &Parameters<'_>) {
        let listed = holder.items_at("environment").flat_map(Node::entries);
        for (name, value) in entries(holder.get("environment")).chain(listed) {
            let value = self.with_parameters(config, Some(value), parameters);
            self.export(name, value);
        }
    }

    fn circleci_job<'n>(&mut self, config: Node<'n>, job: Node<'n>, parameters: &Parameters<'n>) {
        let executor = job.get("executor").map(|it| it.get("name").unwrap_or(it));
        let executor = executor.and_then(|name| config.dig(&["executors", text_of(name)]));
        self.mount("/~/project", ROOT);
        self.export("BASH_ENV", "/tmp/bash-env");
        self.export("CI", "true");
        for holder in executor.into_iter().chain([job]) {
            holder.items_at("docker").take(1).for_each(|image| self.circleci_environment(config, image, parameters));
            self.circleci_environment(config, holder, parameters);
            let folder = self.with_parameters(config, holder.get("working_directory"), parameters);
            if folder.starts_with(['/', '~']) && !self.is_in_repository(&self.path(&folder)) {
                self.mount(&self.path(&folder), ROOT);
            } else if !folder.is_empty() && self.is_folder(&self.path(&folder)) {
                self.enter(&folder);
            }
        }
        self.circleci_steps(config, job.get("steps"), parameters);
    }

    fn circleci_steps<'n>(&mut self, config: Node<'n>, steps: Option<Node<'n>>, parameters: &Parameters<'n>) {
        let budget = self.budget;
        let Ok(_level) = budget.descend() else { return };
        let named = steps
            .and_then(Node::as_str)
            .map(|text| text.trim_matches(['<', '>', ' ']).trim_start_matches("parameters."));
        let steps = named.map_or(steps, |name| parameters.1.get(name).copied());
        for step in steps.into_iter().flat_map(Node::items) {
            if !self.goes_on() {
                return;
            }
            self.line = line_of(step);
            match call(step) {
                ("run" | "deploy", Some(run)) => {
                    drop(self.subshell(|machine| machine.circleci_run(config, run, parameters)))
                }
                ("steps", inner) => self.circleci_steps(config, inner, parameters),
                (word @ ("when" | "unless"), Some(inner)) => {
                    if self
                        .circleci_condition(config, inner.get("condition"), parameters)
                        .is_none_or(|it| it == (word == "when"))
                    {
                        self.circleci_steps(config, inner.get("steps"), parameters);
                    }
                }
                ("attach_workspace", Some(given)) if self.persists_manifests(config) => {
                    self.touch(&self.path(given.str_at("at")))
                }
                (name, given) => self.circleci_call(config, name, given, parameters),
            }
        }
    }

    /// Whether a job may hand manifests on that it has edited.
    fn persists_manifests(&self, config: Node<'_>) -> bool {
        let edits = |text: &str| {
            text.contains("persist_to_workspace")
                && ["sed ", "envsubst", "yq ", "kustomize"].iter().any(|it| text.contains(it))
        };
        entries(config.get("jobs")).any(|(_, job)| edits(job.written()))
    }

    fn circleci_call<'n>(&mut self, config: Node<'n>, name: &str, given: Option<Node<'n>>, outer: &Parameters<'n>) {
        if let Some(command) = config.dig(&["commands", name]) {
            let parameters = self.parameters(config, command, given, outer);
            return self.circleci_steps(config, command.get("steps"), &parameters);
        }
        let Some((orb, command)) =
            name.split_once('/').and_then(|(orb, command)| Some((config.dig(&["orbs", orb])?, command)))
        else {
            return;
        };
        let mut inputs = Row::new();
        self.subshell(|machine| {
            machine.source("/tmp/bash-env");
            for (key, value) in entries(given) {
                let text = machine.with_parameters(config, Some(value), outer);
                inputs.insert(key.into(), machine.expand_quoted(&text, Quoting::Document));
            }
            machine.action(&format!("{}/{command}", text_of(orb).split('@').next().unwrap_or_default()), &inputs);
            Status::SUCCESS
        });
    }

    fn circleci_run(&mut self, config: Node<'_>, run: Node<'_>, parameters: &Parameters<'_>) -> Status {
        let command = run.get("command").unwrap_or(run);
        self.circleci_environment(config, run, parameters);
        self.source("/tmp/bash-env");
        let folder = self.with_parameters(config, run.get("working_directory"), parameters);
        self.enter(&folder);
        let text = self.with_parameters(config, Some(command), parameters);
        self.run(&text, script_at(command))
    }

    /// `None` if it is not known.
    fn circleci_condition(
        &mut self,
        config: Node<'_>,
        node: Option<Node<'_>>,
        parameters: &Parameters<'_>,
    ) -> Option<bool> {
        let status = match node?.entries().next() {
            Some(("not", inner)) => {
                return self.circleci_condition(config, Some(inner), parameters).map(|holds| !holds);
            }
            Some(("equal", both)) => {
                let [left, right] = [0, 1].map(|at| self.with_parameters(config, both.item(at), parameters));
                self.equals(&left, &right)
            }
            Some(_) => return None,
            None => {
                let text = self.with_parameters(config, node, parameters);
                self.is_filled(&text).and(self.equals(&text, "false").negated())
            }
        };
        status.is_surely(status.holds).then_some(status.holds)
    }
}
