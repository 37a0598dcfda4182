//! The services whose steps are lists of commands: Bitbucket Pipelines, Cloud Build, CodeBuild, Drone, Travis CI and
//! Woodpecker.

use super::nodes::{Row, entries, entry, line_of, one_or_more, script_at, text_of};
use crate::plan::deployers::scripts::explore::Explorer;
use crate::plan::deployers::scripts::machine::{Flow, Machine, ROOT};
use crate::plan::deployers::scripts::shell::Status;
use crate::plan::deployers::scripts::workspace::file_name;
use crate::text::shell::references;
use crate::text::yaml::Node;

/// How the names of their files start.
const SERVICES: [(&str, &str); 6] = [
    ("bitbucket-pipelines", "a Bitbucket pipeline"),
    ("cloudbuild", "a Cloud Build file"),
    ("buildspec", "a CodeBuild file"),
    (".drone", "a Drone pipeline"),
    (".travis", "a Travis CI job"),
    (".woodpecker", "a Woodpecker pipeline"),
];

const SCRIPTS: [&str; 6] = ["commands", "script", "before_script", "after_success", "before_deploy", "before_install"];

pub(super) fn service(name: &str) -> Option<&'static str> {
    SERVICES
        .iter()
        .find(|(start, _)| name.starts_with(start) || file_name(name).starts_with(start))
        .map(|(_, tool)| *tool)
}

/// The steps of a file are read in order, on one checkout.
pub(super) fn read(explorer: &mut Explorer<'_>, root: Node<'_>, tool: &'static str) {
    explorer.explore(&entry(root, tool, "", &Row::new()), &|machine| {
        for (name, value) in entries(root.get("substitutions")).chain(entries(root.dig(&["env", "variables"]))) {
            let value = machine.named_or(name, text_of(value).into());
            machine.export(name, value);
        }
        machine.listed_part(root);
    });
}

impl Machine<'_> {
    fn listed_part(&mut self, node: Node<'_>) {
        let budget = self.budget;
        let (Ok(_level), true) = (budget.descend(), self.goes_on()) else { return };
        self.line = line_of(node);
        for (name, value) in entries(node.get("environment")) {
            let value = if value.is_map() { self.named(name) } else { self.expand_text(text_of(value)) };
            self.export(name, value);
        }
        for variable in node.items_at("env").chain(node.items_at("global")).chain(node.items_at("environment")) {
            self.assign(text_of(variable), true);
        }
        if node.get("args").is_some() {
            self.subshell(|machine| machine.cloud_build_step(node));
        }
        for (key, value) in node.entries().filter(|(key, _)| *key != "definitions") {
            if !SCRIPTS.contains(&key) {
                self.listed_part(value);
                continue;
            }
            for script in one_or_more(Some(value)) {
                self.line = line_of(script);
                // Drone and Woodpecker take `$$` for the shell's `$`.
                self.run(&text_of(script).replace("$$", "$"), script_at(script));
                self.state.flow = Flow::Next;
            }
            // Only the phases of CodeBuild and Travis CI share a shell.
            if node.get("name").or(node.get("image")).is_some() {
                self.enter(ROOT);
            }
        }
        node.items().for_each(|item| self.listed_part(item));
    }

    fn cloud_build_step(&mut self, step: Node<'_>) -> Status {
        self.enter(step.str_at("dir"));
        let image = file_name(step.str_at("name")).split(':').next().unwrap_or_default();
        let mut words = vec![step.get("entrypoint").map_or(image, text_of).to_owned()];
        for argument in step.items_at("args") {
            let mut fill = |text| {
                references::replace(text, |it| {
                    Some(self.value(it.name).unwrap_or_else(|| self.named(it.name)))
                        .filter(|_| is_substitution(it.name))
                })
            };
            words.push(text_of(argument).split("$$").map(&mut fill).collect::<Vec<_>>().join("$"));
        }
        self.program(&words)
    }
}

/// Cloud Build fills these in. Any other name is left to a shell.
fn is_substitution(name: &str) -> bool {
    name.starts_with('_') || ["_ID", "_SHA", "_NAME", "LOCATION"].iter().any(|end| name.ends_with(end))
}
