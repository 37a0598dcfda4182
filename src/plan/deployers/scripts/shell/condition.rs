//! Whether a command succeeds, as far as that can be told.

use crate::plan::deployers::scripts::machine::Machine;
use crate::plan::deployers::scripts::unknown::{self, has_mark, is_mark, lone_mark};
use crate::text::shell::{pattern, posix};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Real runs go both ways.
    Open,
    /// A run goes the other way only if something is missing or fails.
    Likely,
    Certain,
}

#[derive(Clone)]
pub struct Status {
    /// Unless it is certain, what to go on with.
    pub holds: bool,
    pub certainty: Certainty,
    /// An unknown has this value exactly if the status is the given one.
    pub equality: Option<(char, String, bool)>,
}

impl Status {
    pub const SUCCESS: Self = Self::new(true, Certainty::Certain);
    /// That of a program.
    pub const LIKELY: Self = Self::new(true, Certainty::Likely);
    pub const OPEN: Self = Self::new(true, Certainty::Open);

    pub const fn new(holds: bool, certainty: Certainty) -> Self {
        Self { holds, certainty, equality: None }
    }

    pub fn certain(holds: bool) -> Self {
        Self::new(holds, Certainty::Certain)
    }

    pub fn is_surely(&self, holds: bool) -> bool {
        self.certainty == Certainty::Certain && self.holds == holds
    }

    pub fn negated(self) -> Self {
        Self { holds: !self.holds, equality: self.equality.map(|(mark, value, when)| (mark, value, !when)), ..self }
    }

    pub fn and(self, other: Self) -> Self {
        let (weaker, stronger) = if self.certainty < other.certainty { (self, other) } else { (other, self) };
        if stronger.holds {
            return weaker;
        }
        Self::new(false, stronger.certainty)
    }

    pub fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }
}

impl Machine<'_> {
    /// `test`, and with `takes_patterns` one test of `[[ ]]`.
    pub fn test(&mut self, words: &[String], takes_patterns: bool) -> Status {
        let words: Vec<_> = words.iter().map(String::as_str).take(64).collect();
        self.test_words(&words, takes_patterns)
    }

    fn test_words(&mut self, words: &[&str], takes_patterns: bool) -> Status {
        for joiner in ["-o", "-a"] {
            if let Some(at) = words.iter().skip(1).position(|word| *word == joiner) {
                let (left, right) = (self.test_words(&words[..=at], false), self.test_words(&words[at + 2..], false));
                return if joiner == "-a" { left.and(right) } else { left.or(right) };
            }
        }
        match *words {
            [] => Status::certain(false),
            [text] | ["-n", text] => self.is_filled(text),
            ["-z", text] => self.is_filled(text).negated(),
            [left, operator @ ("=" | "==" | "!="), right] => {
                let status = if takes_patterns { self.fits(left, right) } else { self.equals(left, right) };
                if operator == "!=" { status.negated() } else { status }
            }
            ["!", ref rest @ ..] => self.test_words(rest, takes_patterns).negated(),
            [operator @ ("-f" | "-d" | "-e" | "-s" | "-r" | "-x"), word] => {
                let path = self.path(word);
                let is_there = if operator == "-d" { self.is_folder(&path) } else { self.exists(&path) };
                if is_there {
                    return Status::certain(operator != "-f" || !self.is_folder(&path));
                }
                // Something that kubevet does not follow may have made it.
                Status::new(has_mark(&path) || !self.is_in_repository(&path), Certainty::Likely)
            }
            [left, "=~", right] if !has_mark(left) && !has_mark(right) => {
                let pattern =
                    regex::RegexBuilder::new(&posix::translate(right, '\0', true)).size_limit(1 << 20).build();
                self.budget.spend(200).ok();
                pattern.map_or(Status::OPEN, |pattern| Status::certain(pattern.is_match(left)))
            }
            [left, operator, right] => self.compare(left, operator, right),
            _ => Status::OPEN,
        }
    }

    fn compare(&self, left: &str, operator: &str, right: &str) -> Status {
        let (Ok(left), Ok(right)) = (left.trim().parse::<i64>(), right.trim().parse::<i64>()) else {
            let is_status = lone_mark(left).and_then(|mark| self.unknowns.get(mark)).is_some_and(|it| it.name == "?");
            return if is_status {
                Status::new((operator == "-eq") == (right == "0"), Certainty::Likely)
            } else {
                Status::OPEN
            };
        };
        Status::certain(match operator {
            "-eq" => left == right,
            "-ne" => left != right,
            "-lt" | "<" => left < right,
            "-le" => left <= right,
            "-gt" | ">" => left > right,
            "-ge" => left >= right,
            _ => return Status::OPEN,
        })
    }

    pub fn is_filled(&self, text: &str) -> Status {
        if has_mark(text) && text.chars().all(is_mark) { Status::LIKELY } else { Status::certain(!text.is_empty()) }
    }

    pub fn equals(&self, left: &str, right: &str) -> Status {
        if left == right || !(has_mark(left) || has_mark(right)) {
            return Status::certain(left == right);
        }
        let (open, known) = if has_mark(left) { (left, right) } else { (right, left) };
        if known.is_empty() {
            return self.is_filled(open).negated();
        }
        let shape = unknown::fill(&pattern::escape(open), |_| Some("*".into()));
        if !has_mark(known) && !pattern::matches(&shape, known) {
            return Status::certain(false);
        }
        let equality = lone_mark(open).filter(|_| !has_mark(known)).map(|mark| (mark, known.into(), true));
        Status { holds: self.with_defaults(left) == self.with_defaults(right), certainty: Certainty::Open, equality }
    }

    pub fn fits(&self, text: &str, shape: &str) -> Status {
        if !pattern::has_wildcard(shape) {
            return self.equals(text, &shape.replace('\\', ""));
        }
        let is_match = pattern::matches(&self.with_defaults(shape), &self.with_defaults(text));
        let is_certain = shape == "*" || !(has_mark(text) || has_mark(shape));
        Status::new(is_match, if is_certain { Certainty::Certain } else { Certainty::Open })
    }
}
