//! One reading of a job or a script: what its commands have done so far. Nothing is ever run.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::stream::{self, Part, Stream};
use super::unknown::{self, Kind, Line, Unknowns};
use crate::common::files::Repository;
use crate::plan::deployers::{Deployment, Survey};
use crate::text::budget::Budget;
use crate::text::shell::Command;
use crate::text::yaml::Document;

/// Where the repository seems to be checked out. No path of this machine may get into a render.
pub const ROOT: &str = "/workspace";

/// Each text that was parsed. A command's address is its identity from one reading to the next.
pub type Parsed = FxHashMap<String, Result<Rc<Command>, String>>;

/// The names in a folder, each with whether a search enters it: it is a folder, no link, and not ignored.
pub type Listing = BTreeMap<String, bool>;

/// What has been asked of the disk. Loops and further readings ask the same again.
#[derive(Default)]
pub struct Disk {
    pub listings: RefCell<FxHashMap<PathBuf, Listing>>,
    /// The YAML that `yq` has been asked about.
    pub documents: RefCell<FxHashMap<blake3::Hash, Option<Document>>>,
    /// Where each path that a step has named leads.
    pub paths: RefCell<FxHashMap<String, Option<PathBuf>>>,
}

/// Where a run starts.
#[derive(Clone)]
pub struct Entry {
    pub line: Line,
    pub tool: &'static str,
    pub label: String,
    /// Somebody starts it, with arguments that are not known. What a pipeline says of the same command counts first.
    pub is_started_by_hand: bool,
    /// Its own text has a deploy command. Otherwise it only calls something that may have one.
    pub is_direct: bool,
}

pub struct Machine<'a> {
    pub survey: &'a Survey<'a>,
    pub repository: &'a Repository,
    pub entry: &'a Entry,
    pub choices: &'a Choices,
    pub unknowns: &'a mut Unknowns,
    pub parsed: &'a mut Parsed,
    pub disk: &'a Disk,
    pub budget: &'a Budget,
    pub state: State,
    pub script: Script,
    /// Of the command at hand.
    pub line: Line,
    /// The forks that the words of the command at hand depend on.
    pub consulted: Vec<Rc<Fork>>,
    /// Above zero within a pipe or a `$(...)`, where what one command consults also counts for the next.
    pub gathering: usize,
    /// The job has only the variables that its files set.
    pub is_environment_known: bool,
    /// Files and folders that a command may have changed in a way that kubevet cannot follow.
    pub touched: Vec<(String, Line)>,
    /// What `$(...)` has put into words: renders and the like by their marks, and manifests whose text is known.
    pub held: BTreeMap<char, Stream>,
    pub held_texts: Vec<stream::Text>,
    /// The commands at hand run on another machine.
    pub is_elsewhere: bool,
    pub reading: Reading,
}

/// What one reading gave.
#[derive(Default)]
pub struct Reading {
    pub found: Vec<Found>,
    pub inputs: BTreeSet<PathBuf>,
    /// Values to read it again with, since a path holds an unknown.
    pub guesses: Vec<Guess>,
    /// The paths that those are for.
    pub sought: BTreeSet<String>,
    /// Forks whose other ways may deploy something else.
    pub forks: Vec<Rc<Fork>>,
}

#[derive(Clone)]
pub struct Found {
    pub deployment: Deployment,
    /// For a step that is not understood, its entry for `targets` in kubevet.yaml.
    pub declaration: Option<String>,
    /// It is on a way that a run takes only if something is missing or fails.
    pub is_unlikely: bool,
    /// It is rendered into a file, and may be applied by something else.
    pub is_only_written: bool,
}

#[derive(Clone, PartialEq)]
pub struct Guess {
    pub values: Vec<(char, String)>,
    /// Little more than the name of a file speaks for it.
    pub is_loose: bool,
}

/// What a reading takes for given.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Choices {
    pub values: BTreeMap<char, String>,
    /// By fork, the way to take.
    pub ways: BTreeMap<usize, usize>,
    pub is_loose: bool,
}

/// A condition that could not be decided. The reading went on with what one way left.
pub struct Fork {
    pub id: usize,
    /// The other ways, each with whether it is unlikely.
    pub others: Vec<(usize, bool)>,
}

/// Where the text that is being read stands.
#[derive(Clone)]
pub struct Script {
    pub start: Line,
    /// Its lines are those of the file. Otherwise all of it counts as its first line.
    pub keeps_lines: bool,
}

/// All that can differ between the ways of a fork.
#[derive(Clone, Default)]
pub struct State {
    pub shell: Shell,
    pub written: Rc<BTreeMap<String, Written>>,
    /// Folders that stand for others, such as a copy, the newest first.
    pub mounts: Vec<(String, String)>,
    /// What steps have handed on through `$GITHUB_ENV` and its like, by the path of that file and the name.
    pub passed: Variables,
    /// The values that unknowns have on this way.
    pub assumed: BTreeMap<char, String>,
    /// The values that unknowns have unless somebody sets them.
    pub defaults: BTreeMap<char, String>,
    pub input: Stream,
    /// `None` where nothing reads it.
    pub output: Option<Stream>,
    pub flow: Flow,
    pub is_unlikely: bool,
    /// It is on one way of a fork, which no real run may take with these values.
    pub is_in_fork: bool,
    /// The namespace of kubectl's context.
    pub namespace: Option<String>,
    /// The folder of the chart that was last packed.
    pub packaged: Option<String>,
    /// The addresses that `helm repo add` has named.
    pub chart_repositories: BTreeMap<String, String>,
}

pub type Variables = Rc<BTreeMap<Rc<str>, Rc<Variable>>>;

/// What a subshell or a script cannot change for its caller.
#[derive(Clone, Default)]
pub struct Shell {
    pub variables: Variables,
    pub functions: Rc<BTreeMap<String, (Rc<Command>, Script)>>,
    /// `$0` and the rest.
    pub arguments: Vec<String>,
    /// The working directory. Where it is not known, the folders that it may be.
    pub folders: Vec<String>,
    pub earlier_folders: Vec<Vec<String>>,
    /// What `local` has hidden.
    pub hidden: Vec<(String, Option<Rc<Variable>>)>,
    /// `set -a`
    pub exports_all: bool,
}

#[derive(Clone, Default)]
pub struct Variable {
    /// More than one for an array, and none if it is not set.
    pub values: Vec<String>,
    pub is_exported: bool,
    pub forks: Vec<Rc<Fork>>,
}

#[derive(Clone)]
pub struct Written {
    /// `None` for a file that was removed.
    pub content: Option<Rc<Stream>>,
    pub forks: Vec<Rc<Fork>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Flow {
    #[default]
    Next,
    Break,
    Continue,
    Return,
    Exit,
    Fail,
}

impl Machine<'_> {
    /// Whether the next command is reached. It pays for one step.
    pub fn goes_on(&self) -> bool {
        self.state.flow == Flow::Next && self.budget.spend(1).is_ok() && self.budget.check().is_ok()
    }

    /// A value that is known by its name, such as a secret or a variable that nothing here sets.
    pub fn named(&mut self, name: &str) -> String {
        match self.survey.renderer.settings().vars.get(name) {
            Some(value) => value.clone(),
            None => self.unknown(name, name, Kind::Named),
        }
    }

    /// The same, with the value that it has unless somebody sets it.
    pub fn named_or(&mut self, name: &str, default: String) -> String {
        let value = self.named(name);
        unknown::lone_mark(&value).map_or(value, |mark| self.or_default(mark, default))
    }

    /// What the command at hand prints or works out.
    pub fn output_of(&mut self, command: &str) -> String {
        let name = command.split(|it: char| !it.is_ascii_alphanumeric()).find(|word| !word.is_empty());
        self.unknown(&format!("$({command})"), name.unwrap_or("output"), Kind::Output)
    }

    pub fn unknown(&mut self, key: &str, name: &str, kind: Kind) -> String {
        let mark = self.unknowns.mark(key, name, kind, &self.line);
        self.with_assumed(&String::from(mark))
    }

    /// Notes that an unknown has this value unless somebody sets it, and gives what to go on with. Only a plain word
    /// leaves the unknown in place: it may be the name of an environment, of which there are more.
    pub fn or_default(&mut self, mark: char, default: String) -> String {
        if !default.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            || default.starts_with(['-', '.'])
        {
            return default;
        }
        if !default.is_empty() || !self.state.defaults.contains_key(&mark) {
            self.state.defaults.insert(mark, default);
        }
        mark.into()
    }

    pub fn with_assumed(&self, text: &str) -> String {
        unknown::fill(text, |mark| self.state.assumed.get(&mark).cloned())
    }

    pub fn with_defaults(&self, text: &str) -> String {
        unknown::fill(&self.with_assumed(text), |mark| {
            self.state.defaults.get(&mark).filter(|it| !it.is_empty()).cloned()
        })
    }

    /// Whether a word is an unknown that is absent unless somebody gives it.
    pub fn is_optional(&self, word: &str) -> bool {
        unknown::lone_mark(word).is_some_and(|mark| match self.state.defaults.get(&mark) {
            Some(default) => default.is_empty(),
            None => self.unknowns.get(mark).is_some_and(|it| it.kind == Kind::Argument),
        })
    }

    /// Empty if it is not set.
    pub fn values(&mut self, name: &str) -> Vec<String> {
        let Some(variable) = self.state.shell.variables.get(name).cloned() else { return Vec::new() };
        self.consult(&variable.forks);
        variable.values.iter().map(|value| self.with_assumed(value)).collect()
    }

    pub fn value(&mut self, name: &str) -> Option<String> {
        self.values(name).into_iter().next()
    }

    pub fn set_values(&mut self, name: &str, values: Vec<String>, exports: bool) {
        if self.budget.spend_bytes(values.iter().map(|value| value.len() + 16).sum()).is_err() {
            return;
        }
        if let [value] = &values[..] {
            self.unknowns.name_output(value, name);
        }
        let shell = &mut self.state.shell;
        let is_exported = exports || shell.exports_all || shell.variables.get(name).is_some_and(|it| it.is_exported);
        let variable = Variable { values, is_exported, forks: self.consulted.clone() };
        Rc::make_mut(&mut shell.variables).insert(name.into(), variable.into());
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.set_values(name, vec![value.into()], false);
    }

    pub fn export(&mut self, name: &str, value: impl Into<String>) {
        self.set_values(name, vec![value.into()], true);
    }

    pub fn restore(&mut self, name: &str, variable: Option<Rc<Variable>>) {
        let variables = Rc::make_mut(&mut self.state.shell.variables);
        match variable {
            Some(variable) => variables.insert(name.into(), variable),
            None => variables.remove(name),
        };
    }

    pub fn consult(&mut self, forks: &[Rc<Fork>]) {
        const MAX_CONSULTED: usize = 32;
        for fork in forks {
            if self.consulted.len() < MAX_CONSULTED && self.consulted.iter().all(|known| known.id != fork.id) {
                self.consulted.push(fork.clone());
            }
        }
    }

    /// What `work` consults is forgotten after it.
    pub fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.consulted.len();
        let result = work(self);
        if self.gathering == 0 {
            self.consulted.truncate(before);
        }
        result
    }

    /// Asks for a reading of the other ways of all that the command at hand depends on.
    pub fn ask_for_other_ways(&mut self, takes_unlikely: bool) {
        for fork in &self.consulted {
            let others = fork.others.iter().filter(|(_, is_unlikely)| takes_unlikely || !is_unlikely);
            self.reading.forks.push(Fork { id: fork.id, others: others.copied().collect() }.into());
        }
    }

    pub fn print(&mut self, mut stream: Stream) {
        if let Some(output) = &mut self.state.output
            && self.budget.spend(1 + stream::size(&stream) / 1024).is_ok()
        {
            output.append(&mut stream);
        }
    }

    pub fn print_line(&mut self, line: &str) {
        self.print(vec![Part::text(format!("{line}\n"))]);
    }

    /// What `work` prints.
    pub fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (Stream, T) {
        let outer = self.state.output.replace(Vec::new());
        self.gathering += 1;
        let result = work(self);
        self.gathering -= 1;
        (std::mem::replace(&mut self.state.output, outer).unwrap_or_default(), result)
    }

    pub fn take_input(&mut self) -> Stream {
        std::mem::take(&mut self.state.input)
    }
}
