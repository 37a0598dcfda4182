//! Parses the modules of a template, and refuses what OPA's compiler refuses: unknown functions and recursion.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use regorus::unstable::{Token, TokenKind};
use regorus::{Engine, PolicyLengthConfig};

use super::outline::Outline;
use super::{builtins, prices, repairs, tolls};
use crate::checks::policy::engine::Flaw;

/// regorus recurses over expressions, so it only gets what a thread's stack can take.
const MAX_MODULE_BYTES: usize = 64 << 10;
/// In tokens that the parser reads.
const MAX_PARSING_WORK: usize = 1 << 20;
pub const UNREADABLE: &str = "its Rego has a form that kubevet cannot run";
const NEEDS_V1: &str = "it is Rego v1, which needs `import rego.v1`, or `version: v1` beside it";

#[derive(Clone)]
pub enum Refusal {
    /// With the position of the module.
    Flawed(usize, Flaw),
    /// Gatekeeper may run it, but kubevet cannot.
    Unsupported(String),
}

fn unsupported(reason: &str) -> Refusal {
    Refusal::Unsupported(reason.into())
}

pub struct Loaded {
    pub engine: Engine,
    /// The same modules without their tolls. It only words what is wrong with them.
    pub as_written: Engine,
    /// The path of the rule `violation` in the first module.
    pub entry: String,
}

pub fn load(sources: &[&str], is_v1: bool) -> Result<Loaded, Refusal> {
    if sources.iter().any(|source| source.len() > MAX_MODULE_BYTES) {
        return Err(unsupported("a module of its Rego is larger than 64 KiB"));
    }
    if sources.iter().any(|source| is_slow_to_parse(source)) {
        return Err(unsupported("its Rego has brackets that are nested too deeply, or a number that is too large"));
    }
    let sources = Vec::from_iter(sources.iter().map(|source| repairs::normalize_heads(source)));
    let sources = &Vec::from_iter(sources.iter().map(String::as_str));
    let mut parsed = parse(sources, is_v1).map_err(|error| {
        let (position, mut flaw) = flaw_of(&error, sources);
        if may_be_valid(&error, sources[position]) {
            return unsupported(UNREADABLE);
        }
        if !is_v1 && parse(sources, true).is_ok() {
            flaw.message = NEEDS_V1.into();
        }
        Refusal::Flawed(position, flaw)
    })?;
    parsed = parsed.repaired(repairs::separate_statements, is_v1)?;
    let entry = format!("{}.violation", parsed.packages.first().map_or("", String::as_str));
    check_names(&parsed.outlines()?, &entry)?;
    parsed = parsed.repaired(repairs::spell_out, is_v1)?;
    Ok(Loaded { as_written: parsed.engine.clone(), engine: parsed.with_tolls(is_v1)?.engine, entry })
}

/// regorus reads the first item in brackets twice, in case it starts a comprehension. So each level doubles its work.
fn is_slow_to_parse(source: &str) -> bool {
    let (mut work, mut readings, mut outer) = (0, 1, Vec::new());
    for Token(kind, span) in repairs::tokens(source) {
        match (&kind, span.text()) {
            (TokenKind::Number, number) if prices::is_huge_number(number) => return true,
            (TokenKind::Symbol, "[" | "{") => {
                outer.push(readings);
                readings *= 2;
            }
            (TokenKind::Symbol, "(") | (TokenKind::Ident, "set(") => outer.push(readings),
            (TokenKind::Symbol, ",") => readings = outer.last().copied().unwrap_or(1),
            (TokenKind::Symbol, "]" | "}" | ")") => readings = outer.pop().unwrap_or(1),
            _ => {}
        }
        work += readings;
        if work > MAX_PARSING_WORK {
            return true;
        }
    }
    false
}

/// OPA takes more than regorus does: deep nesting, numbers such as `.5`, a tab in a string, and template strings.
fn may_be_valid(error: &str, source: &str) -> bool {
    ["nesting too deep", "cannot parse number"].iter().any(|reason| error.contains(reason))
        || (error.contains("invalid character in string") && source.contains('\t'))
        || [" $\"", " $`", "($\"", "($`"].iter().any(|start| source.contains(start))
}

struct Parsed {
    engine: Engine,
    sources: Vec<String>,
    packages: Vec<String>,
}

impl Parsed {
    fn outlines(&mut self) -> Result<Vec<Outline>, Refusal> {
        let modules = self.engine.get_modules().iter().zip(&self.packages);
        modules.map(|(module, package)| Outline::of(module, package).map_err(unsupported)).collect()
    }

    fn repaired(mut self, repair: fn(&str, &Outline) -> String, is_v1: bool) -> Result<Self, Refusal> {
        let outlines = self.outlines()?;
        let sources = self.sources.iter().zip(&outlines).map(|(source, outline)| repair(source, outline)).collect();
        self.replaced(sources, is_v1)
    }

    fn with_tolls(mut self, is_v1: bool) -> Result<Self, Refusal> {
        let outlines = self.outlines()?;
        let functions: BTreeSet<_> = outlines.iter().flat_map(|outline| &outline.functions).collect();
        // The policy's own function would count before a toll of that name.
        if functions.iter().any(|path| [prices::MADE, prices::KEPT, prices::READ].iter().any(|it| path.ends_with(it))) {
            return Err(unsupported(UNREADABLE));
        }
        let mut sources = Vec::new();
        for ((module, outline), source) in self.engine.get_modules().iter().zip(&outlines).zip(&self.sources) {
            let is_function = |name: &str| functions.contains(&outline.resolve(name).0);
            sources.push(tolls::add_to(source, module, &is_function));
        }
        self.replaced(sources, is_v1)
    }

    fn replaced(self, sources: Vec<String>, is_v1: bool) -> Result<Self, Refusal> {
        if sources == self.sources {
            return Ok(self);
        }
        let sources: Vec<_> = sources.iter().map(String::as_str).collect();
        parse(&sources, is_v1).map_err(|_| unsupported(UNREADABLE))
    }
}

fn check_names(outlines: &[Outline], entry: &str) -> Result<(), Refusal> {
    let refuse = |position, message: String| Err(Refusal::Flawed(position, Flaw::certain(message)));
    let defined: BTreeSet<_> = outlines.iter().flat_map(|outline| &outline.rules).map(String::as_str).collect();
    let mut callees = BTreeMap::<&str, Vec<String>>::new();
    for (position, outline) in outlines.iter().enumerate() {
        // In Rego v0, regorus takes the keyword for the name of another rule.
        if outline.rules.iter().any(|path| path.ends_with(".if")) {
            return refuse(position, NEEDS_V1.into());
        }
        for call in &outline.calls {
            let (path, is_imported) = outline.resolve(&call.name);
            if defined.contains(path.as_str()) {
                callees.entry(&call.caller).or_default().push(path);
            } else {
                check_builtin(&call.name, is_imported, position)?;
            }
        }
    }
    if !defined.contains(entry) {
        return refuse(0, "it has no rule named violation".into());
    }
    match recursive_function(callees).and_then(|path| path.rsplit('.').next()) {
        Some(name) => refuse(0, format!("{name} leads to recursion, which Rego does not allow")),
        None => Ok(()),
    }
}

/// The file name of each module is its position.
fn parse(sources: &[&str], is_v1: bool) -> Result<Parsed, String> {
    let mut engine = Engine::new();
    engine.set_rego_v0(!is_v1);
    engine.set_policy_length_config(PolicyLengthConfig { max_col: NonZeroU32::MAX, ..PolicyLengthConfig::default() });
    let mut packages = Vec::new();
    for (position, source) in sources.iter().enumerate() {
        packages.push(engine.add_policy(position.to_string(), (*source).into()).map_err(|error| error.to_string())?);
    }
    Ok(Parsed { engine, packages, sources: sources.iter().map(|source| (*source).into()).collect() })
}

/// regorus gives an error only as text: `--> FILE:LINE:COLUMN`, an excerpt, and `error: REASON`.
pub fn flaw_of(error: &str, sources: &[&str]) -> (usize, Flaw) {
    let place = error.split_once("--> ").map_or("", |(_, rest)| rest);
    let mut numbers = place.split([':', '\n']).map(|number| number.parse::<usize>().ok());
    let position = numbers.next().flatten().filter(|position| *position < sources.len()).unwrap_or(0);
    let reason = error.rsplit_once("error: ").map_or(error, |(_, reason)| reason).lines().next().unwrap_or_default();
    let Some(line) = numbers.next().flatten() else { return (position, Flaw::certain(reason.into())) };
    let text = sources.get(position).and_then(|it| it.lines().nth(line.saturating_sub(1))).map(str::trim);
    let text = text.filter(|text| !text.is_empty() && sources[position].matches(text).count() == 1).map(String::from);
    (position, Flaw { text, ..Flaw::certain(format!("{reason}, in line {line} of the module")) })
}

fn check_builtin(name: &str, is_imported: bool, position: usize) -> Result<(), Refusal> {
    // No version of Gatekeeper brings a function below `data`.
    let is_certain = is_imported || name.starts_with("data.");
    if !is_certain && builtins::not_evaluated().any(|known| known == name) {
        return Err(Refusal::Unsupported(format!("its Rego calls {name}")));
    }
    if is_certain || builtins::evaluated().all(|known| known != name) {
        let flaw = Flaw::of_function(name, builtins::evaluated().chain(builtins::not_evaluated()));
        return Err(Refusal::Flawed(position, Flaw { is_certain, ..flaw }));
    }
    Ok(())
}

/// Takes away the functions that call none of the others, until only those in or above a circle are left.
fn recursive_function(mut callees: BTreeMap<&str, Vec<String>>) -> Option<&str> {
    loop {
        let is_leaf = |called: &Vec<String>| called.iter().all(|path| !callees.contains_key(path.as_str()));
        let leaves: Vec<_> = callees.iter().filter(|(_, called)| is_leaf(called)).map(|(path, _)| *path).collect();
        if leaves.is_empty() {
            return callees.keys().copied().find(|path| callees.values().flatten().any(|called| called == path));
        }
        for leaf in leaves {
            callees.remove(leaf);
        }
    }
}
