//! The lines of a Makefile.

use std::hash::BuildHasher;
use std::rc::Rc;

use super::expand::{arguments, outside};
use super::state::{Make, Rule, Variable};
use crate::plan::deployers::scripts::callers::has_deploy_command;
use crate::plan::deployers::scripts::shell::Status;
use crate::plan::deployers::scripts::stream;
use crate::plan::deployers::scripts::unknown::{Line, has_mark};

impl Make<'_, '_> {
    pub(super) fn include(&mut self, word: &str) {
        let Some(text) = stream::joined(&self.machine.read_word(word)) else { return };
        let list = self.variables.get("MAKEFILE_LIST").map_or("", |it| &it.text);
        self.define("MAKEFILE_LIST", format!("{list} {word}"));
        self.parse(&text.text, &text.from.unwrap_or_else(|| self.machine.line.clone()));
    }

    pub(super) fn parse(&mut self, text: &str, start: &Line) {
        let budget = self.machine.budget;
        let Ok(_level) = budget.descend() else { return };
        // For each open condition, whether its branch at hand is taken, and whether one was.
        let (mut conditions, mut rule) = (Vec::<(bool, bool)>::new(), None::<Rule>);
        let mut lines = (start.number..).zip(text.lines());
        while let Some((number, first)) = lines.next()
            && budget.spend(1).is_ok()
        {
            let mut text = first.to_owned();
            while text.ends_with('\\')
                && let Some((_, next)) = lines.next()
            {
                text.extend(["\n", next.strip_prefix('\t').unwrap_or(next)]);
            }
            let (line, is_taken) = (Line { source: start.source.clone(), number }, conditions.iter().all(|it| it.0));
            if let (Some(command), Some(rule)) = (text.strip_prefix('\t'), &mut rule) {
                rule.recipe.extend(is_taken.then(|| (line, command.into())));
                continue;
            }
            self.machine.line = line.clone();
            let joined = text.split("\\\n").map(str::trim).collect::<Vec<_>>().join(" ");
            let text = joined[..outside(&joined, "#").unwrap_or(joined.len())].trim();
            let (word, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
            match word {
                "" => {}
                "endif" => drop(conditions.pop()),
                "else" => {
                    let was_taken = conditions.pop().is_none_or(|it| it.1);
                    let holds = !was_taken && (rest.is_empty() || self.holds(rest.trim()));
                    conditions.push((holds, was_taken || holds));
                }
                _ if ["ifeq", "ifneq", "ifdef", "ifndef"].contains(&word.split('(').next().unwrap_or(word)) => {
                    let holds = is_taken && self.holds(text);
                    conditions.push((holds, holds || !is_taken));
                }
                "define" => {
                    let body: Vec<_> = lines.by_ref().map(|it| it.1).take_while(|it| it.trim() != "endef").collect();
                    let variable = Variable { text: body.join("\n"), is_recursive: true, ..Variable::default() };
                    self.variables.extend(is_taken.then(|| (rest.trim_end_matches([' ', ':', '=']).into(), variable)));
                }
                _ if !is_taken => {}
                _ => {
                    self.rules.extend(rule.take().map(Rc::new));
                    rule = self.statement(text, line);
                }
            }
        }
        self.rules.extend(rule.map(Rc::new));
    }

    /// Returns the rule that it starts.
    fn statement(&mut self, text: &str, line: Line) -> Option<Rule> {
        let (word, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        if ["include", "-include", "sinclude"].contains(&word) {
            for word in self.expand(rest).split_whitespace() {
                let words = if word.contains('*') { self.machine.glob(word) } else { vec![word.into()] };
                words.iter().for_each(|word| self.include(word));
            }
            return None;
        } else if self.assign(text) {
            return None;
        } else if word == "export" {
            self.exports_all |= rest.is_empty();
            let names = self.expand(rest);
            self.exports_all |= has_mark(&names);
            self.exported.extend(names.split_whitespace().map(String::from));
            return None;
        }
        let Some(colon) = outside(text, ":") else {
            // It may make rules, or set variables.
            let is_telling = |word: &str| self.variables.get(word).is_some_and(|it| has_deploy_command(&it.text));
            if text.starts_with("$(eval export") || text.split(|it: char| " ,()".contains(it)).any(is_telling) {
                self.expand(text);
            }
            return None;
        };
        let targets: Vec<String> = self.expand(&text[..colon]).split_whitespace().map(String::from).collect();
        self.is_one_shell |= targets == [".ONESHELL"];
        self.exports_all |= targets == [".EXPORT_ALL_VARIABLES"];
        let rest = text[colon..].trim_start_matches(':');
        let (needed, command) = rest.split_at(outside(rest, ";").unwrap_or(rest.len()));
        if outside(needed, "=").is_some() {
            self.assignments.extend(targets.into_iter().map(|target| (target, rest.trim().into())));
            return None;
        }
        let prerequisites = needed.into();
        let recipe = command.get(1..).map(|command| (line.clone(), command.into())).into_iter().collect();
        Some(Rule { line, targets, prerequisites, recipe })
    }

    /// Whether the text is an assignment.
    pub(super) fn assign(&mut self, text: &str) -> bool {
        let Some(at) = outside(text, "=") else { return false };
        let head = text[..at].trim_end_matches([':', '?', '+', '!']);
        if outside(head, ":").is_some() {
            return false;
        }
        let (operator, value) = (&text[head.len()..at], text[at + 1..].trim_start());
        let head = self.expand(head);
        let name = head.split_whitespace().last().unwrap_or_default();
        if head.starts_with("export ") {
            self.exported.insert(name.into());
        }
        let earlier = self.variables.get(name).cloned();
        if earlier.as_ref().is_some_and(|it| (it.is_fixed && !head.contains("override ")) || operator == "?") {
            return true;
        }
        let is_fresh = earlier.is_none() && !value.contains(name) && !value.contains("MAKEFILE_LIST");
        let is_deferred = (operator.starts_with(':') && is_fresh)
            || (operator == "+" && earlier.as_ref().is_some_and(|it| it.is_deferred));
        let (text, is_recursive) = match (operator, earlier) {
            ("?", _) => match self.machine.value(name) {
                Some(value) => (value, false),
                None if value.contains('$') || (self.machine.is_environment_known && !value.is_empty()) => {
                    (value.into(), true)
                }
                None => (self.machine.named_or(name, value.into()), false),
            },
            (_, None) if is_deferred => (value.into(), true),
            ("+", Some(earlier)) if earlier.is_recursive => (format!("{} {value}", earlier.text), true),
            ("+", Some(earlier)) => (format!("{} {}", earlier.text, self.expand(value)), false),
            ("" | "+", _) => (value.into(), true),
            ("!", _) => (self.expand(&format!("$(shell {value})")), false),
            _ => (self.expand(value), false),
        };
        if self.machine.budget.spend_bytes(text.len()).is_ok() {
            self.variables.insert(name.into(), Variable { text, is_recursive, is_deferred, is_fixed: false });
        }
        true
    }

    fn holds(&mut self, condition: &str) -> bool {
        let (word, rest) = condition.split_at(condition.find([' ', '\t', '(']).unwrap_or(condition.len()));
        let rest = rest.trim();
        let status =
            match rest.strip_prefix('(').and_then(|it| it.strip_suffix(')')).map(|it| arguments(it, 2)).as_deref() {
                Some([left, right]) => {
                    let (left, right) = (self.expand(left), self.expand(right));
                    self.machine.equals(left.trim(), right.trim())
                }
                _ if word.ends_with("def") => {
                    let name = self.expand(rest);
                    let value = self.value(&name);
                    self.machine.is_filled(value.trim())
                }
                _ => Status::certain(false),
            };
        // Only a variable that is compared with a word, such as the name of an environment, is worth another reading.
        let is_chosen = status.equality.as_ref().is_some_and(|(mark, ..)| self.machine.unknowns.is_given(*mark));
        let id = rustc_hash::FxBuildHasher.hash_one(rest) as usize;
        let holds = if is_chosen { self.machine.decide(id, &status) } else { status.holds };
        holds != word.starts_with("ifn")
    }
}
