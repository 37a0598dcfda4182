//! Lists, pipes, conditions, loops, functions and redirections.

use std::rc::Rc;

use super::condition::{Certainty, Status};
use super::fork::Ways;
use crate::plan::deployers::scripts::machine::{Flow, Machine, Script, Variables};
use crate::plan::deployers::scripts::stream;
use crate::plan::deployers::scripts::unknown::Line;
use crate::text::shell::word::Quoting;
use crate::text::shell::{self, Arm, Command, Redirect, Simple};

impl Machine<'_> {
    /// Reads text in the shell at hand.
    pub fn run(&mut self, text: &str, script: Script) -> Status {
        if !self.parsed.contains_key(text) {
            if self.budget.spend_bytes(text.len()).is_err() {
                return Status::LIKELY;
            }
            self.parsed.insert(text.into(), shell::parse(text).map(Rc::new));
        }
        match self.parsed[text].clone() {
            Ok(command) => self.within(script, &command),
            Err(cause) => {
                self.not_parsed(text, &script.start, &cause);
                Status::LIKELY
            }
        }
    }

    /// Reads text that is a part of the command at hand.
    pub fn run_here(&mut self, text: &str) -> Status {
        self.run(text, Script { start: self.line.clone(), keeps_lines: false })
    }

    pub fn within(&mut self, script: Script, command: &Command) -> Status {
        let (outer, line) = (std::mem::replace(&mut self.script, script), self.line.clone());
        let status = self.command(command);
        (self.script, self.line) = (outer, line);
        status
    }

    /// Nothing that `work` does to the shell outlasts it, and an `exit` ends only it.
    pub fn subshell(&mut self, work: impl FnOnce(&mut Self) -> Status) -> Status {
        let shell = self.state.shell.clone();
        let status = work(self);
        (self.state.shell, self.state.flow) = (shell, Flow::Next);
        status
    }

    fn line_at(&self, offset: usize) -> Line {
        let Script { start, keeps_lines } = &self.script;
        Line { source: start.source.clone(), number: start.number + if *keeps_lines { offset } else { 0 } }
    }

    fn command(&mut self, command: &Command) -> Status {
        let budget = self.budget;
        let (Ok(_level), true) = (budget.descend(), self.goes_on()) else { return Status::LIKELY };
        let id = std::ptr::from_ref(command).addr();
        match command {
            Command::Simple(simple) => self.apart(|machine| machine.simple(simple)),
            Command::List(all) => self.in_turn(all),
            Command::Pipe(all) => self.apart(|machine| machine.pipe(all)),
            Command::Chain { first, rest } => self.chain(first, rest),
            Command::Not(inner) => self.command(inner).negated(),
            Command::If { arms, otherwise } => self.conditional(id, arms, otherwise.as_deref()),
            Command::Case { line, word, arms } => {
                self.line = self.line_at(*line);
                self.case(id, word, arms)
            }
            Command::While { condition, body } => self.repeat(condition, body),
            Command::For { name, words, body } => self.apart(|machine| {
                for value in machine.expand_all(words) {
                    machine.set(name, value);
                    if !machine.pass(body) {
                        break;
                    }
                }
                Status::LIKELY
            }),
            Command::Function { name, body } => {
                Rc::make_mut(&mut self.state.shell.functions).insert(name.clone(), (body.clone(), self.script.clone()));
                Status::SUCCESS
            }
            Command::Subshell(inner) => self.subshell(|machine| machine.command(inner)),
            Command::Redirected(inner, redirects) => {
                self.apart(|machine| machine.redirected(redirects, |machine| machine.command(inner)))
            }
            Command::Test(words) => self.apart(|machine| {
                let has_pattern = words.len() == 3 && words[1] != "=~";
                let expand = |(at, word): (usize, &String)| {
                    if has_pattern && at == 2 { machine.expand_pattern(word) } else { machine.expand_text(word) }
                };
                let words: Vec<_> = words.iter().enumerate().map(expand).collect();
                machine.ask_for_other_ways(false);
                machine.test(&words, true)
            }),
            Command::Other => Status::OPEN,
        }
    }

    fn in_turn(&mut self, all: &[Command]) -> Status {
        let mut status = Status::SUCCESS;
        for command in all {
            if self.state.flow != Flow::Next {
                break;
            }
            let found = self.reading.found.len();
            status = self.command(command);
            // `! kubectl apply` tests that something is refused.
            if matches!(command, Command::Not(_)) {
                self.reading.found.truncate(found);
            }
        }
        status
    }

    fn pipe(&mut self, all: &[Command]) -> Status {
        let Some((last, earlier)) = all.split_last() else { return Status::SUCCESS };
        let found = self.reading.found.len();
        for command in earlier {
            self.state.input = self.capture(|machine| machine.subshell(|machine| machine.command(command))).0;
        }
        // A search in what kubectl says tests that something is refused.
        let is_success =
            |word: &String| ["unchanged", "configured", "created", "deployed"].iter().any(|it| word.contains(it));
        let seeks_refusal = |words: &[String]| {
            words.first().is_some_and(|it| it == "grep") && !words.iter().any(|it| is_success(it) || it == "-v")
        };
        if matches!(last, Command::Simple(simple) if seeks_refusal(&simple.words)) {
            self.reading.found.truncate(found);
        }
        let status = self.subshell(|machine| machine.command(last));
        self.state.input.clear();
        status
    }

    fn chain(&mut self, first: &Command, rest: &[(bool, Command)]) -> Status {
        let mut status = self.command(first);
        for (wanted, command) in rest {
            if self.state.flow != Flow::Next {
                break;
            }
            let mut next = None;
            let ways = Ways::either(if *wanted { status.clone() } else { status.clone().negated() });
            self.fork(std::ptr::from_ref(command).addr() + 1, ways, &mut |machine, way| {
                if way == 0 {
                    let status = machine.command(command);
                    next = (machine.state.flow == Flow::Next).then_some(status);
                }
                Status::SUCCESS
            });
            status = match next {
                Some(next) if *wanted => status.and(next),
                Some(next) => status.or(next),
                None => Status::certain(!*wanted),
            };
        }
        status
    }

    fn conditional(&mut self, id: usize, arms: &[(Command, Command)], otherwise: Option<&Command>) -> Status {
        let (mut ways, found, mut succeeds) = (Ways::default(), self.reading.found.len(), false);
        for (number, (condition, _)) in arms.iter().enumerate() {
            if !ways.is_complete() {
                let status = self.command(condition);
                succeeds |= number == 0 && status.holds;
                ways.add(number, status);
            }
        }
        if otherwise.is_some() || !ways.list_values() {
            ways.add(arms.len(), Status::SUCCESS);
        }
        let (tried, mut must_fail) = (found..self.reading.found.len(), false);
        let status = self.fork(id, ways, &mut |machine, way| {
            let body = arms.get(way).map(|(_, body)| body).or(otherwise);
            let status = body.map_or(Status::SUCCESS, |body| machine.command(body));
            must_fail |= way == 0 && succeeds && (machine.state.flow == Flow::Fail || !status.holds);
            status
        });
        // The script fails if the condition succeeds, so it tests that something is refused.
        if must_fail {
            self.reading.found.drain(tried);
        }
        status
    }

    fn case(&mut self, id: usize, word: &str, arms: &[Arm]) -> Status {
        let (mut ways, mut bodies) = (Ways::default(), Vec::new());
        self.apart(|machine| {
            let text = machine.expand_text(word);
            for arm in arms {
                for pattern in &arm.patterns {
                    let pattern = machine.expand_pattern(pattern);
                    ways.add(bodies.len(), machine.fits(&text, &pattern));
                    bodies.push(&arm.body);
                }
            }
            machine.ask_for_other_ways(false);
        });
        if !ways.list_values() {
            ways.add(bodies.len(), Status::SUCCESS);
        }
        self.fork(id, ways, &mut |machine, way| bodies.get(way).map_or(Status::SUCCESS, |body| machine.command(body)))
    }

    /// Reads the body of a loop once, and says whether the loop goes on.
    fn pass(&mut self, body: &Command) -> bool {
        self.command(body);
        let is_broken = self.state.flow == Flow::Break;
        if is_broken || self.state.flow == Flow::Continue {
            self.state.flow = Flow::Next;
        }
        !is_broken && self.goes_on()
    }

    /// A loop is followed as long as it works through known arguments or lines. Any other is read once.
    fn repeat(&mut self, condition: &Command, body: &Command) -> Status {
        let left = |machine: &mut Self| {
            (machine.state.shell.arguments.len(), stream::size(&machine.state.input), machine.value("OPTIND"))
        };
        loop {
            let (work, shell) = (left(self), self.state.shell.clone());
            let status = self.command(condition);
            if status.certainty != Certainty::Certain {
                self.pass(body);
                if matches!(self.state.flow, Flow::Exit | Flow::Fail) {
                    self.state.flow = Flow::Next;
                }
                self.forget_changes(&shell.variables);
                self.state.shell.arguments = shell.arguments;
                return Status::LIKELY;
            }
            if !status.holds || !self.pass(body) || left(self) == work {
                return Status::SUCCESS;
            }
        }
    }

    /// What a loop of unknown length sets is unknown, with its earlier value as the default. Options are read so.
    fn forget_changes(&mut self, before: &Variables) {
        for (name, variable) in self.state.shell.variables.clone().iter() {
            let earlier = before.get(name);
            if earlier.is_some_and(|earlier| Rc::ptr_eq(earlier, variable)) {
                continue;
            }
            let values = match earlier.map(|it| &it.values[..]) {
                None => vec![self.named(name)],
                Some([default]) => vec![self.named_or(name, default.clone())],
                Some(array) => array.to_vec(),
            };
            self.set_values(name, values, false);
        }
    }

    fn simple(&mut self, simple: &Simple) -> Status {
        self.line = self.line_at(simple.line);
        if let Some((first, rest)) = simple.words.split_first()
            && ["export", "local", "declare", "readonly", "typeset"].contains(&first.as_str())
        {
            return self.declare(first, rest);
        }
        let words = self.expand_all(&simple.words);
        let earlier = self.state.shell.variables.clone();
        let names: Vec<_> = simple.assignments.iter().filter_map(|it| self.assign(it, !words.is_empty())).collect();
        if words.is_empty() {
            self.redirected(&simple.redirects, |_| Status::SUCCESS);
            return Status::LIKELY;
        }
        let status = self.redirected(&simple.redirects, |machine| machine.call(&words));
        for name in names {
            self.restore(name, earlier.get(name).cloned());
        }
        status
    }

    fn redirected(&mut self, redirects: &[Redirect], work: impl FnOnce(&mut Self) -> Status) -> Status {
        let (mut input, mut output) = (None, None);
        for redirect in redirects {
            match redirect {
                Redirect::Read(word) => {
                    let word = self.expand_text(word);
                    input = Some(self.read_word(&word));
                }
                Redirect::Word(word) => {
                    let text = self.expand_text(word);
                    input = Some(self.text_as_stream(text + "\n", None));
                }
                Redirect::Document { text, expands, line } => {
                    let text = if *expands { self.expand_quoted(text, Quoting::Document) } else { text.clone() };
                    input = Some(self.text_as_stream(text, Some(self.line_at(*line))));
                }
                Redirect::Write { word, appends } => output = Some((self.expand_text(word), *appends)),
            }
        }
        let outer_input = input.map(|input| std::mem::replace(&mut self.state.input, input));
        let status = match output {
            None => work(self),
            Some((word, appends)) => {
                let (path, line) = (self.path(&word), self.line.clone());
                let (printed, status) = self.capture(work);
                self.line = line;
                self.write(&path, printed, appends);
                status
            }
        };
        if let Some(input) = outer_input {
            self.state.input = input;
        }
        status
    }
}
