//! Makefiles: their rules, and the recipes that a goal leads to.

mod expand;
mod parse;
mod state;

use std::collections::{BTreeMap, BTreeSet};

use super::callers::{Callers, has_deploy_command, mentions_deploying};
use super::explore::Explorer;
use super::machine::{Entry, Machine, ROOT, Script};
use super::shell::Status;
use super::step_file::{MAKEFILES, StepFile};
use super::unknown::{Kind, Line};
use super::workspace::{file_name, join, parent};
use state::{Make, Rule, Variable};

/// Reads each goal that may deploy, as somebody makes it.
pub(super) fn read(explorer: &mut Explorer<'_>, file: &StepFile, callers: &Callers) {
    let text = file.source.text();
    if !MAKEFILES.contains(&file_name(&file.name))
        || !(callers.is_read(file) || (callers.has_goals() && text.contains("include ")))
    {
        return;
    }
    let path = join(ROOT, &file.name);
    let entry = |line, label, is_direct| Entry { line, tool: "a Makefile", label, is_started_by_hand: true, is_direct };
    let goals = std::cell::RefCell::new(Vec::new());
    explorer.explore(&entry(Line::first(&file.source), String::new(), has_deploy_command(text)), &|machine| {
        machine.enter(parent(&path));
        let mut make = Make::new(machine);
        make.include(&path);
        goals.replace(make.goals(callers));
        // Nothing is made yet, so no other reading is needed.
        (machine.reading.guesses, machine.reading.forks) = (Vec::new(), Vec::new());
    });
    let mut goals = goals.take();
    goals.sort_by_key(|(.., is_direct)| !is_direct);
    for (line, goal, is_direct) in goals {
        explorer.explore(&entry(line, goal.clone(), is_direct), &|machine| {
            machine.enter(parent(&path));
            let stem = machine.unknown("%", "the goal", Kind::Named);
            machine.make(&[goal.replace('%', &stem)]);
        });
    }
}

impl Machine<'_> {
    pub fn make(&mut self, words: &[String]) {
        self.subshell(|machine| {
            let (mut words, mut file, mut goals) = (words.iter(), None, Vec::new());
            let mut make = Make::new(machine);
            while let Some(word) = words.next() {
                match (word.as_str(), word.split_once('=')) {
                    ("-C", _) => make.machine.enter(words.next().map_or(".", String::as_str)),
                    ("-f", _) => file = words.next().cloned(),
                    (_, Some(("--directory", folder))) => make.machine.enter(folder),
                    _ if word.starts_with('-') => {}
                    (_, Some((name, value))) => {
                        make.machine.export(name, value);
                        make.variables.insert(
                            name.into(),
                            Variable { text: value.into(), is_fixed: true, ..Variable::default() },
                        );
                    }
                    _ => goals.push(word.clone()),
                }
            }
            let named = MAKEFILES.into_iter().find(|name| make.machine.exists(&make.machine.path(name)));
            let path = make.machine.path(file.as_deref().or(named).unwrap_or("Makefile"));
            if file.is_none() {
                make.machine.state.shell.folders = vec![parent(&path).into()];
            }
            make.define("MAKECMDGOALS", goals.join(" "));
            make.include(&path);
            if goals.is_empty() {
                let mut targets = make.rules.iter().flat_map(|rule| &rule.targets);
                goals.extend(targets.find(|target| !target.starts_with(['.', '%'])).cloned());
            }
            goals.iter().for_each(|goal| make.build(goal));
            Status::LIKELY
        });
    }
}

impl<'m, 'a> Make<'m, 'a> {
    fn new(machine: &'m mut Machine<'a>) -> Self {
        let (variables, exported, made) = (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
        Self {
            machine,
            variables,
            exported,
            exports_all: false,
            rules: Vec::new(),
            assignments: Vec::new(),
            made,
            is_one_shell: false,
        }
    }

    fn define(&mut self, name: &str, text: String) {
        self.variables.insert(name.into(), Variable { text, ..Variable::default() });
    }

    /// The targets that deploy, and those that set variables or prepare files for such a target. Each says
    /// whether its own recipe has a deploy command.
    fn goals(&self, callers: &Callers) -> Vec<(Line, String, bool)> {
        let direct = self.rules.iter().filter(|rule| rule.recipe.iter().any(|(_, text)| callers.is_recipe(text)));
        let names: BTreeSet<_> = direct.flat_map(|rule| &rule.targets).map(String::as_str).collect();
        let mut goals = Vec::new();
        for rule in &self.rules {
            for target in rule.targets.iter().filter(|target| !target.starts_with('.')) {
                let needed = || rule.prerequisites.split_whitespace();
                let sets = self.assignments.iter().any(|(other, _)| other == target);
                let leads = needed().any(|it| names.contains(it)) && (sets || needed().count() > 1);
                if (names.contains(target.as_str()) || leads) && goals.iter().all(|(_, known, _)| known != target) {
                    let is_direct = rule.recipe.iter().any(|(_, text)| has_deploy_command(text));
                    goals.push((rule.line.clone(), target.clone(), is_direct));
                }
            }
        }
        goals
    }

    fn build(&mut self, target: &str) {
        let budget = self.machine.budget;
        let (Ok(_level), true) = (budget.descend(), self.made.insert(target.into())) else { return };
        if budget.spend(1 + (self.rules.len() + self.variables.len()) / 8).is_err() {
            return;
        }
        let stem_in = |shape: &str| expand::stem(target, shape).filter(|stem| !stem.is_empty() && shape != "%");
        let mut rules: Vec<_> = self
            .rules
            .iter()
            .filter(|it| it.targets.iter().any(|it| it == target))
            .map(|it| (it.clone(), ""))
            .collect();
        if rules.iter().all(|(rule, _)| rule.recipe.is_empty()) {
            rules.extend(
                self.rules
                    .iter()
                    .find_map(|rule| Some((rule.clone(), rule.targets.iter().find_map(|it| stem_in(it))?))),
            );
        }
        let own = self.assignments.iter().filter(|(shape, _)| shape == target || stem_in(shape).is_some());
        let own: Vec<_> = own.map(|(_, assignment)| assignment.clone()).collect();
        let outer = (!own.is_empty()).then(|| self.variables.clone());
        for assignment in &own {
            self.assign(assignment);
        }
        let needed: Vec<_> = rules.iter().map(|(rule, stem)| self.prerequisites(rule).replace('%', stem)).collect();
        let needed: Vec<_> = needed.iter().flat_map(|it| it.split_whitespace()).filter(|it| *it != "|").collect();
        needed.iter().for_each(|prerequisite| self.build(prerequisite));
        if let Some((rule, stem)) = rules.iter().rfind(|(rule, _)| !rule.recipe.is_empty())
            && rule.recipe.iter().any(|(_, text)| self.may_matter(text, 2))
        {
            let first = needed.first().map_or_else(String::new, |it| it.to_string());
            for (name, text) in [("@", target.into()), ("*", stem.to_string()), ("<", first), ("^", needed.join(" "))] {
                self.define(name, text);
            }
            self.follow(&rule.recipe);
        }
        if let Some(variables) = outer {
            self.variables = variables;
        }
    }

    /// Without the lists of source files, which take a search of the repository.
    fn prerequisites(&mut self, rule: &Rule) -> String {
        let is_search = |word: &str| {
            let text = self.variables.get(word.trim_matches(['$', '(', ')', '{', '}'])).map_or(word, |it| &it.text);
            ["wildcard", "$(shell "].iter().any(|it| text.contains(it))
        };
        if rule.prerequisites.split_whitespace().any(is_search) {
            let plain = rule.prerequisites.split_whitespace().filter(|word| !word.contains(['$', ')']));
            return plain.collect::<Vec<_>>().join(" ");
        }
        self.expand(&rule.prerequisites)
    }

    /// Whether a line of a recipe, or a variable in it, may deploy or prepare a manifest.
    fn may_matter(&self, text: &str, depth: usize) -> bool {
        const WORDS: [&str; 11] =
            ["yaml", "yml", "envsubst", "sed ", "SED", "cp ", ".sh", "./", "make ", "MAKE)", "eval "];
        let mut names = text.split(|it: char| !it.is_ascii_alphanumeric() && !"_-".contains(it));
        let is_telling = |name: &str| self.variables.get(name).is_some_and(|it| self.may_matter(&it.text, depth - 1));
        self.machine.budget.spend(1 + text.len() / 256).is_ok()
            && (mentions_deploying(text)
                || WORDS.iter().any(|word| text.contains(word))
                || (depth > 0 && names.any(is_telling)))
    }

    fn follow(&mut self, recipe: &[(Line, String)]) {
        let outer = (self.machine.state.shell.clone(), self.machine.line.clone());
        let mut scripts = Vec::<(Line, String)>::new();
        for (line, text) in recipe {
            self.machine.line = line.clone();
            let (text, mut is_continued) = (self.expand(text), false);
            for part in text.split_inclusive('\n') {
                let bare = if is_continued { part } else { part.trim_start_matches(['@', '-', '+', ' ', '\t']) };
                match scripts.last_mut() {
                    Some((_, script)) if is_continued => *script += bare,
                    Some((_, script)) if self.is_one_shell => script.extend(["\n", bare]),
                    _ => scripts.push((line.clone(), bare.into())),
                }
                is_continued = part.ends_with("\\\n");
            }
        }
        // Only a script or `envsubst` would read them.
        let is_read = scripts
            .iter()
            .any(|(_, script)| ["$", "envsubst", "sh", "make", "./"].iter().any(|it| script.contains(it)));
        let is_list = |text: &str| ["$(wildcard ", "$(foreach "].iter().any(|it| text.contains(it));
        let is_exported = |(name, variable): &(&String, &Variable)| {
            is_read
                && !is_list(&variable.text)
                && (self.exported.contains(*name) || (self.exports_all && name.len() > 1))
        };
        for name in self.variables.iter().filter(is_exported).map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            let value = self.value(&name);
            self.machine.export(&name, value);
        }
        for (start, script) in scripts {
            self.machine.subshell(|machine| machine.run(&script, Script { start, keeps_lines: true }));
        }
        (self.machine.state.shell, self.machine.line) = outer;
    }
}
