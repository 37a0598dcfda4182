//! Azure Pipelines: script steps, the tasks that deploy, and templates of the same repository.

use super::nodes::{Row, entries, entry, line_of, script_at, text_of};
use crate::plan::deployers::scripts::explore::Explorer;
use crate::plan::deployers::scripts::machine::{Machine, ROOT};
use crate::plan::deployers::scripts::shell::Status;
use crate::plan::deployers::scripts::workspace::{join, parent};
use crate::text::yaml::Node;

/// What stands in `$( )` for the shell, and not for the service.
const COMMANDS: [&str; 6] = ["pwd", "date", "mktemp", "hostname", "whoami", "ls"];

/// The whole pipeline is read in order. Each job starts with a fresh checkout.
pub(super) fn read(explorer: &mut Explorer<'_>, pipeline: Node<'_>) {
    let is_template =
        pipeline.get("parameters").is_some() && ["trigger", "pr", "pool"].iter().all(|it| pipeline.get(it).is_none());

    let mut entry = entry(pipeline, "an Azure pipeline", "", &Row::new());
    entry.is_started_by_hand = is_template;
    explorer.explore(&entry, &|machine| {
        for name in ["Build.SourcesDirectory", "System.DefaultWorkingDirectory", "Build.Repository.LocalPath"] {
            machine.set(name, ROOT);
        }
        let parameters = machine.azure_parameters(pipeline, None, &Row::new());
        machine.azure_part(pipeline, &parameters);
    });
}

impl Machine<'_> {
    fn with_macros(&mut self, node: Option<Node<'_>>, parameters: &Row) -> String {
        let text = self.interpolate(node.map_or("", text_of), ("${{", "}}"), &mut |machine, name| {
            let own = name.trim_start_matches("variables.").trim_start_matches("parameters.");
            Some(parameters.get(name).cloned().or_else(|| machine.value(own)).unwrap_or_else(|| machine.named(own)))
        });
        self.interpolate(&text, ("$(", ")"), &mut |machine, name| {
            let is_name =
                name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_.-".contains(&it)) && !COMMANDS.contains(&name);
            is_name.then(|| machine.value(name).unwrap_or_else(|| machine.named(name)))
        })
    }

    fn azure_parameters(&mut self, file: Node<'_>, given: Option<Node<'_>>, outer: &Row) -> Row {
        let listed = file.items_at("parameters").map(|it| (it.str_at("name"), it.get("default")));
        let mut parameters = Row::new();
        for (name, default) in listed.chain(entries(file.get("parameters")).map(|(name, value)| (name, Some(value)))) {
            let value = match (given, given.and_then(|it| it.get(name))) {
                (None, _) => self.named_or(name, default.map_or("", text_of).into()),
                (_, value) => self.with_macros(value.or(default), outer),
            };
            parameters.insert(format!("parameters.{name}"), value);
        }
        parameters
    }

    fn azure_part(&mut self, node: Node<'_>, parameters: &Row) {
        let budget = self.budget;
        let (Ok(_level), true) = (budget.descend(), self.goes_on()) else { return };
        self.line = line_of(node);
        if node.get("job").or(node.get("deployment")).is_some() {
            self.state.written = Default::default();
        }
        for variable in node.items_at("variables") {
            self.azure_part(variable, parameters);
        }
        let own = node.get("value").map(|value| (node.str_at("name"), value));
        for (name, value) in entries(node.get("variables")).chain(own) {
            let value = self.with_macros(Some(value), parameters);
            self.export(&name.to_uppercase().replace('.', "_"), value.clone());
            self.set(name, value);
        }
        if let Some(template) = node.get("template") {
            let folder = self.line.source.path().map(|it| self.seen_as(it)).unwrap_or_default();
            let word = self.with_macros(Some(template), parameters);
            let path = join(if word.starts_with('/') { ROOT } else { parent(&folder) }, word.trim_start_matches('/'));
            match self.document_at(path.trim_end_matches("@self")) {
                Some(file) => {
                    let parameters = self.azure_parameters(
                        file.root(),
                        Some(node.get("parameters").unwrap_or(template)),
                        parameters,
                    );
                    self.azure_part(file.root(), &parameters);
                }
                None => self.touch(ROOT),
            }
        } else if ["script", "bash", "task", "pwsh", "powershell"].iter().any(|key| node.get(key).is_some()) {
            self.subshell(|machine| machine.azure_step(node, parameters));
        } else {
            let inner = node.entries().filter(|(key, _)| !["variables", "parameters", "resources"].contains(key));
            for part in node.items().chain(inner.map(|(_, value)| value)).filter(|it| it.is_map() || it.is_list()) {
                self.azure_part(part, parameters);
            }
        }
    }

    fn azure_step(&mut self, step: Node<'_>, parameters: &Row) -> Status {
        for (name, value) in entries(step.get("env")) {
            let value = self.with_macros(Some(value), parameters);
            self.export(name, value);
        }
        let inputs = step.get("inputs").unwrap_or(step);
        let folder = self.with_macros(inputs.get("workingDirectory"), parameters);
        self.enter(&folder);
        let task = step.str_at("task").split('@').next().unwrap_or_default();
        if step.get("pwsh").or(step.get("powershell")).is_some()
            || task == "PowerShell"
            || inputs.str_at("scriptType").starts_with("ps")
        {
            self.touch(ROOT);
        } else if let Some(script) = ["script", "bash", "inlineScript"].iter().find_map(|key| inputs.get(key)) {
            let text = self.with_macros(Some(script), parameters);
            self.run(&text, script_at(script));
        } else {
            let given =
                inputs.entries().map(|(key, value)| (key.into(), self.with_macros(Some(value), parameters))).collect();
            self.action(task, &given);
        }
        Status::SUCCESS
    }
}
