//! The commands that the shell itself has, its functions, and the scripts that it starts.

use std::rc::Rc;

use super::condition::{Certainty, Status};
use crate::plan::deployers::scripts::machine::{Flow, Machine, ROOT, Script, Shell};
use crate::plan::deployers::scripts::step_file::is_makefile;
use crate::plan::deployers::scripts::stream::{self, Part};
use crate::plan::deployers::scripts::unknown::{Line, has_mark};
use crate::text::shell::word;
use crate::text::syntax::envsubst::is_name;

impl Machine<'_> {
    pub fn call(&mut self, words: &[String]) -> Status {
        let budget = self.budget;
        let (Some((name, rest)), Ok(_level)) = (words.split_first(), budget.descend()) else { return Status::SUCCESS };
        if let Some((body, script)) = self.state.shell.functions.get(name).cloned() {
            let own = self.state.shell.arguments.iter().take(1).chain(rest).cloned().collect();
            let arguments = std::mem::replace(&mut self.state.shell.arguments, own);
            let outer = std::mem::take(&mut self.state.shell.hidden);
            let status = self.within(script, &body);
            for (name, variable) in std::mem::replace(&mut self.state.shell.hidden, outer).into_iter().rev() {
                self.restore(&name, variable);
            }
            self.state.shell.arguments = arguments;
            return self.returned(status);
        }
        let first = rest.first().map_or("", String::as_str);
        let operands = || rest.iter().filter(|word| !word.starts_with('-'));
        match name.as_str() {
            ":" | "true" | "trap" | "shopt" | "wait" | "umask" => {}
            "false" => return Status::certain(false),
            "test" | "[" => {
                self.ask_for_other_ways(false);
                return self.test(&rest[..rest.len().saturating_sub(usize::from(name == "["))], false);
            }
            "exit" | "return" => {
                let succeeds = matches!(first, "" | "0") || has_mark(first);
                self.state.flow = match name.as_str() {
                    "return" => Flow::Return,
                    _ if succeeds => Flow::Exit,
                    _ => Flow::Fail,
                };
                return Status::certain(succeeds);
            }
            "break" => self.state.flow = Flow::Break,
            "continue" => self.state.flow = Flow::Continue,
            "cd" | "pushd" => self.enter(operands().next().map_or(first, String::as_str)),
            "popd" => self.enter("-"),
            "shift" => {
                let arguments = &mut self.state.shell.arguments;
                let end = arguments.len().min(first.parse().unwrap_or(1usize).saturating_add(1));
                arguments.drain(end.min(1)..end);
            }
            "set" => self.set_options(rest),
            "unset" => operands().for_each(|name| self.restore(name, None)),
            "eval" => return self.run_here(&rest.join(" ")),
            "source" | "." => return self.source(first),
            "read" => return self.read_line(rest),
            "mapfile" | "readarray" => {
                let lines = match stream::exact(&self.take_input()) {
                    Some(text) => text.split_terminator(['\n', '\0']).map(String::from).collect(),
                    None => vec![self.output_of(&words.join(" "))],
                };
                self.set_values(rest.last().map_or("MAPFILE", String::as_str), lines, false);
            }
            "getopts" => return self.next_option(first, rest.get(1).map_or("", String::as_str)),
            _ => return self.program(words),
        }
        Status::SUCCESS
    }

    fn returned(&mut self, status: Status) -> Status {
        if self.state.flow == Flow::Return {
            self.state.flow = Flow::Next;
        }
        status
    }

    /// `export`, `local` and their like, with the words as they are written.
    pub fn declare(&mut self, command: &str, words: &[String]) -> Status {
        let exports = command == "export" || words.iter().any(|word| word.starts_with('-') && word.contains('x'));
        for word in words.iter().filter(|word| !word.starts_with('-')) {
            let name = word.split(['=', '+']).next().unwrap_or_default();
            if name.is_empty() || !is_name(name) {
                // As in `export $(cat .env)`.
                for word in self.expand_all(&[word]) {
                    match word.split_once('=') {
                        Some((name, value)) => self.set_values(name, vec![value.into()], exports),
                        None if has_mark(&word) => self.is_environment_known = false,
                        None => self.keep(&word, exports),
                    }
                }
                continue;
            }
            if command == "local" {
                let shell = &mut self.state.shell;
                shell.hidden.push((name.into(), shell.variables.get(name).cloned()));
            }
            if self.assign(word, exports).is_none() {
                if command == "local" { self.set(name, "") } else { self.keep(name, exports) }
            }
        }
        Status::SUCCESS
    }

    fn keep(&mut self, name: &str, exports: bool) {
        let values = self.values(name);
        self.set_values(name, values, exports);
    }

    fn set_options(&mut self, words: &[String]) {
        for (at, word) in words.iter().enumerate() {
            if word == "--" {
                self.state.shell.arguments.truncate(1);
                return self.state.shell.arguments.extend_from_slice(&words[at + 1..]);
            } else if word == "allexport" || (word.starts_with(['-', '+']) && word.contains('a')) {
                let flag = if word == "allexport" { &words[at.saturating_sub(1)] } else { word };
                self.state.shell.exports_all = flag.starts_with('-');
            }
        }
    }

    /// `cd`
    pub fn enter(&mut self, word: &str) {
        self.ask_for_other_ways(false);
        if word == "-" {
            let shell = &mut self.state.shell;
            shell.folders = shell.earlier_folders.pop().unwrap_or_else(|| shell.folders.clone());
            return;
        }
        let mut folders = vec![self.path(word)];
        // A folder of a server may be a checkout of this repository.
        if word.starts_with(['/', '~']) && !self.is_in_repository(&folders[0]) && !folders[0].starts_with("/tmp") {
            folders.push(ROOT.into());
        }
        let shell = &mut self.state.shell;
        shell.earlier_folders.push(std::mem::replace(&mut shell.folders, folders));
        if shell.earlier_folders.len() > 16 {
            shell.earlier_folders.remove(0);
        }
    }

    pub fn source(&mut self, word: &str) -> Status {
        let Some(text) = stream::joined(&self.read_word(word)) else {
            self.is_environment_known = false;
            return Status::LIKELY;
        };
        let keeps_lines = text.from.is_some();
        let status =
            self.run(&text.text, Script { start: text.from.unwrap_or_else(|| self.line.clone()), keeps_lines });
        self.returned(status)
    }

    /// Reads a script in a new shell, which has only what is exported. `arguments` starts with `$0`.
    pub fn start(&mut self, text: &str, start: Option<Line>, arguments: Vec<String>) -> Status {
        let status = self.subshell(|machine| {
            let Shell { mut variables, folders, .. } = std::mem::take(&mut machine.state.shell);
            Rc::make_mut(&mut variables).retain(|_, variable| variable.is_exported);
            machine.state.shell = Shell { variables, folders, arguments, ..Shell::default() };
            match start {
                Some(start) => machine.run(text, Script { start, keeps_lines: true }),
                None => machine.run_here(text),
            }
        });
        // What made it fail here may be there in a real run.
        Status::new(true, status.certainty.min(Certainty::Likely))
    }

    fn read_line(&mut self, words: &[String]) -> Status {
        let (mut names, mut is_array, mut words) = (Vec::new(), false, words.iter());
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                names.push(word.as_str());
            } else if word.ends_with(['p', 'd', 'n', 't', 'u']) {
                words.next();
            }
            is_array |= word.starts_with('-') && word.ends_with('a');
        }
        let input = self.take_input();
        let Some(text) = stream::exact(&input).filter(|_| !input.is_empty()) else {
            for name in names {
                let value = self.named(name);
                self.set(name, value);
            }
            return Status::OPEN;
        };
        let (line, rest) = text.split_once(['\n', '\0']).unwrap_or((&text, ""));
        self.budget.spend(rest.len() / 256).ok();
        self.state.input = vec![Part::text(rest)];
        let separators = self.value("IFS").unwrap_or_else(|| " \t".into());
        let count = if is_array { usize::MAX } else { names.len() };
        let mut fields = line.trim().splitn(count, |it| separators.contains(it)).map(String::from);
        for name in names {
            let values = if is_array { fields.by_ref().collect() } else { vec![fields.next().unwrap_or_default()] };
            self.set_values(name, values, false);
        }
        Status::certain(!text.is_empty())
    }

    /// `getopts`
    fn next_option(&mut self, letters: &str, name: &str) -> Status {
        let position = self.value("OPTIND").and_then(|it| it.parse().ok()).unwrap_or(1usize).min(1 << 16);
        let argument = |at: usize| self.state.shell.arguments.get(at).cloned().unwrap_or_default();
        let (option, value) = (argument(position), argument(position + 1));
        if has_mark(&option) {
            self.restore(name, None);
            return Status::OPEN;
        }
        let Some(letter) = option.strip_prefix('-').and_then(|it| it.get(..1)) else { return Status::certain(false) };
        let takes_next = option.len() == 2 && letters.contains(&format!("{letter}:"));
        self.set(name, letter);
        self.set("OPTARG", if takes_next { &value } else { &option[2..] });
        self.set("OPTIND", (position + 1 + usize::from(takes_next)).to_string());
        Status::SUCCESS
    }

    /// `echo` and `printf`.
    pub fn echo(&mut self, program: &str, words: &[String]) {
        let text = if program == "printf" {
            let words = words.strip_prefix(&["--".to_owned()]).unwrap_or(words);
            let Some((format, values)) = words.split_first() else { return };
            formatted(&word::unescape(format), values)
        } else {
            let count = words.iter().take_while(|word| ["-n", "-e", "-ne", "-en"].contains(&word.as_str())).count();
            let (flags, text) = (words[..count].concat(), words[count..].join(" "));
            // The `echo` of /bin/sh, which make starts, needs no flag for that.
            let source = &self.line.source;
            let name = source.path().and_then(|path| path.file_name()).unwrap_or_default().to_string_lossy();
            let is_sh = source.text().starts_with("#!/bin/sh")
                || (is_makefile(&name) && !source.text().lines().any(|line| line.starts_with("SHELL")));
            (if flags.contains('e') || is_sh { word::unescape(&text) } else { text })
                + if flags.contains('n') { "" } else { "\n" }
        };
        self.print(self.text_as_stream(text, None));
    }
}

/// Every verb prints its value as it is.
fn formatted(format: &str, values: &[String]) -> String {
    let (mut out, mut values) = (String::new(), values.iter());
    loop {
        let (mut rest, left) = (format, values.len());
        while let Some((before, after)) = rest.split_once('%') {
            let after = after.trim_start_matches(|it: char| it.is_ascii_digit() || "-.".contains(it));
            let value = if after.starts_with('%') { "%" } else { values.next().map_or("", String::as_str) };
            out.extend([before, value]);
            rest = after.get(1..).unwrap_or_default();
        }
        out += rest;
        if values.len() == 0 || values.len() == left || out.len() > 1 << 20 {
            return out;
        }
    }
}
