//! Go's regular expressions, translated for the `regex` crate.
//!
//! The two dialects look alike and differ in silence: Go's `\d`, `\w`, `\s` and `\b` are ASCII, a
//! brace that is no repetition is literal, and classes have no set operations.

use std::fmt::Write;
use std::sync::{Arc, OnceLock};

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind};
use rustc_hash::FxHashSet;

use super::interner::Interner;
use crate::text::budget::{Budget, Exceeded};

/// Go's limit on a repetition count, and on the product of nested counts.
const MAX_REPEAT: u32 = 1000;
/// Room for a Unicode class repeated `MAX_REPEAT` times.
const MAX_COMPILED_BYTES: usize = 128 << 20;

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper", "word",
    "xdigit",
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Error {
    /// Go refuses the pattern.
    #[error("{0}")]
    Invalid(&'static str),
    /// Go may accept the pattern, but it cannot be run here.
    #[error("the pattern is too large or too deeply nested to run")]
    Unsupported,
}

/// A pattern that is compiled on first use.
#[derive(Debug)]
pub(crate) struct Pattern {
    source: Box<str>,
    size: OnceLock<PatternSize>,
    compiled: OnceLock<Result<Regex, Error>>,
}

/// The size of a pattern with its counted repetitions written out.
#[derive(Clone, Copy, Debug, Default)]
struct PatternSize {
    /// Characters and classes. A search may have to try each of them on each byte.
    states: usize,
    /// The ranges of characters in those, each of which is compiled.
    ranges: usize,
}

impl PatternSize {
    fn of(pattern: &Hir) -> Self {
        let (own_ranges, copies) = match pattern.kind() {
            HirKind::Literal(literal) => return Self { states: literal.0.len(), ranges: literal.0.len() },
            // In UTF-8, one range beyond ASCII becomes several.
            HirKind::Class(Class::Unicode(class)) => (class.ranges().len() + if class.is_ascii() { 0 } else { 8 }, 1),
            HirKind::Repetition(repeated) => (0, repeated.max.unwrap_or(repeated.min).max(1) as usize),
            _ => (1, 1),
        };
        let mut size = Self { states: 1, ranges: own_ranges };
        for part in pattern.kind().subs().iter().map(Self::of) {
            size = Self { states: size.states + copies * part.states, ranges: size.ranges + copies * part.ranges };
        }
        size
    }
}

impl Pattern {
    /// The process's one `Pattern` for this text.
    pub(crate) fn shared(source: &str) -> Arc<Self> {
        static PATTERNS: Interner<Pattern> = Interner::new();
        PATTERNS.get(source, || Self::new(source))
    }

    /// A pattern that is written out in an expression. It is compiled once for the whole run, so each budget pays
    /// for that once, at a fifth of the price of a computed one.
    pub(crate) fn literal(source: &str, budget: &Budget) -> Result<Arc<Self>, Exceeded> {
        let pattern = Self::shared(source);
        if budget.is_first_use(source) {
            budget.spend(reading_steps(source) / 5)?;
            budget.spend(pattern.size().ranges)?;
        }
        Ok(pattern)
    }

    /// A pattern that may be new at each call. It is not kept, and the budget pays for compiling it.
    pub(crate) fn computed(source: &str, budget: &Budget) -> Result<Self, Exceeded> {
        budget.spend(reading_steps(source))?;
        let pattern = Self::new(source);
        budget.spend(5 * pattern.size().ranges)?;
        Ok(pattern)
    }

    fn new(source: &str) -> Self {
        Self { source: source.into(), size: OnceLock::new(), compiled: OnceLock::new() }
    }

    pub(crate) fn pay_for_search(&self, text: &str, budget: &Budget) -> Result<(), Exceeded> {
        budget.spend(1 + text.len().saturating_mul(self.size().states) / 16)
    }

    fn size(&self) -> PatternSize {
        let parsed = || regex_syntax::parse(&translate(&self.source).ok()?).ok();
        *self.size.get_or_init(|| parsed().as_ref().map(PatternSize::of).unwrap_or_default())
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn regex(&self) -> Result<&Regex, &Error> {
        let compile = || {
            let mut builder = RegexBuilder::new(&translate(&self.source)?);
            builder.size_limit(MAX_COMPILED_BYTES).build().map_err(|_| Error::Unsupported)
        };
        self.compiled.get_or_init(compile).as_ref()
    }
}

/// What it costs to parse a pattern. To ignore case in a class, each of its characters is looked up, which is slow
/// for one that reaches beyond ASCII.
fn reading_steps(source: &str) -> usize {
    let unicode_classes = source.matches(r"\p").count() + source.matches(r"\P").count();
    let ignores_case =
        source.split("(?").skip(1).any(|flags| flags.trim_start_matches(['m', 's', 'U']).starts_with('i'));
    let is_wide =
        || !source.is_ascii() || [r"\x", r"\p", r"\P", r"\D", r"\S", r"\W", "[:^"].iter().any(|it| source.contains(it));
    let folded_classes = if ignores_case && is_wide() { unicode_classes + source.matches('[').count() } else { 0 };
    300 + 10 * source.len() + 500 * unicode_classes + 100_000 * folded_classes
}

/// The first `limit` matches. Each is paid for, because the search for it may read all the rest of the text.
pub(crate) fn find_all<'t>(
    regex: &Regex,
    text: &'t str,
    limit: usize,
    budget: &Budget,
) -> Result<Vec<&'t str>, Exceeded> {
    let found = regex.find_iter(text).take(limit);
    found.map(|found| budget.spend(4 + (text.len() - found.end()) / 128).map(|()| found.as_str())).collect()
}

/// Whether Go's `regexp.Compile` accepts the pattern. Nothing is compiled.
pub(crate) fn check(pattern: &str) -> Result<(), Error> {
    translate(pattern).map(drop)
}

fn translate(pattern: &str) -> Result<String, Error> {
    let mut translator = Translator { rest: pattern, repeats: 1, ..Translator::default() };
    while let Some(next) = translator.take() {
        translator.term(next)?;
    }
    if translator.outer_repeats.is_empty() { Ok(translator.out) } else { Err(Error::Invalid("a ( is never closed")) }
}

/// What a repetition operator would apply to.
#[derive(Clone, Copy, Default)]
enum Last {
    #[default]
    Nothing,
    /// An operand, with the product of the repetition counts inside it.
    Operand(u32),
    Repetition,
}

#[derive(Default)]
struct Translator<'a> {
    rest: &'a str,
    out: String,
    last: Last,
    /// The largest product of nested repetition counts in the current group.
    repeats: u32,
    /// The same for each group around it.
    outer_repeats: Vec<u32>,
    group_names: FxHashSet<&'a str>,
}

impl Translator<'_> {
    fn take(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn operand(&mut self, text: &str) {
        self.out.push_str(text);
        self.last = Last::Operand(1);
    }

    fn literal(&mut self, character: char) {
        if character.is_ascii_alphanumeric() {
            self.out.push(character);
        } else {
            let _ = write!(self.out, r"\x{{{:x}}}", u32::from(character));
        }
        self.last = Last::Operand(1);
    }

    fn term(&mut self, first: char) -> Result<(), Error> {
        match first {
            '(' => self.open_group()?,
            ')' => {
                let outer = self.outer_repeats.pop().ok_or(Error::Invalid("a ) has no ("))?;
                self.out.push(')');
                self.last = Last::Operand(self.repeats);
                self.repeats = self.repeats.max(outer);
            }
            '|' => {
                self.out.push('|');
                self.last = Last::Nothing;
            }
            '^' | '$' | '.' => self.operand(first.encode_utf8(&mut [0; 4])),
            '*' | '+' | '?' => self.repeat(first.encode_utf8(&mut [0; 4]), 1)?,
            '{' => self.brace()?,
            '[' => self.class()?,
            '\\' => self.escape()?,
            _ => self.literal(first),
        }
        Ok(())
    }

    fn open_group(&mut self) -> Result<(), Error> {
        const UNKNOWN: Error = Error::Invalid("Go has no look-around or other such (? group");
        let mut opening = String::from("(");
        if self.eat("?P<") || self.eat("?<") {
            let (name, rest) = self.rest.split_once('>').ok_or(UNKNOWN)?;
            if name.is_empty() || !name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') {
                return Err(UNKNOWN);
            }
            self.rest = rest;
            // Only Go lets a name repeat, or start with a digit.
            if !name.starts_with(|first: char| first.is_ascii_digit()) && self.group_names.insert(name) {
                opening = format!("(?P<{name}>");
            }
        } else if self.eat("?") {
            let (written, rest) = self.rest.split_at(self.rest.find([':', ')']).ok_or(UNKNOWN)?);
            let flags = distinct_flags(written).ok_or(UNKNOWN)?;
            self.rest = &rest[1..];
            if rest.starts_with(')') {
                if !flags.is_empty() {
                    let _ = write!(self.out, "(?{flags})");
                }
                return Ok(());
            }
            opening = format!("(?{flags}:");
        }
        self.out.push_str(&opening);
        self.outer_repeats.push(std::mem::replace(&mut self.repeats, 1));
        self.last = Last::Nothing;
        Ok(())
    }

    fn repeat(&mut self, operator: &str, count: u32) -> Result<(), Error> {
        let product = match self.last {
            Last::Nothing => return Err(Error::Invalid("a repetition has nothing to repeat")),
            Last::Repetition => return Err(Error::Invalid("one repetition follows another")),
            Last::Operand(inner) => inner.saturating_mul(count),
        };
        if product > MAX_REPEAT {
            return Err(Error::Invalid("Go repeats at most 1000 times"));
        }
        self.repeats = self.repeats.max(product);
        self.out.push_str(operator);
        if self.eat("?") {
            self.out.push('?');
        }
        self.last = Last::Repetition;
        Ok(())
    }

    fn brace(&mut self) -> Result<(), Error> {
        let end = self.rest.find(|c: char| !c.is_ascii_digit() && c != ',').unwrap_or(0);
        let (counts, rest) = self.rest.split_at(end);
        let (Some((min, max)), Some(rest)) = (repetition_counts(counts), rest.strip_prefix('}')) else {
            self.literal('{');
            return Ok(());
        };
        if max < min {
            return Err(Error::Invalid("a repetition's maximum is below its minimum"));
        }
        self.rest = rest;
        self.repeat(&format!("{{{counts}}}"), max)
    }

    fn escape(&mut self) -> Result<(), Error> {
        const ANCHORS: [(&str, &str); 4] = [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")];
        if let Some((_, anchor)) = ANCHORS.iter().find(|(letter, _)| self.eat(letter)) {
            self.operand(anchor);
        } else if self.eat("Q") {
            let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            self.rest = rest;
            for character in quoted.chars() {
                self.literal(character);
            }
        } else if !self.escaped_class()? {
            let character = self.escaped_character()?;
            self.literal(character);
        }
        Ok(())
    }

    /// Translates `\d`, `\pL` and their kin, if one follows the backslash.
    fn escaped_class(&mut self) -> Result<bool, Error> {
        const PERL: [(&str, &str); 6] = [
            ("d", "[0-9]"),
            ("D", "[^0-9]"),
            ("w", "[0-9A-Za-z_]"),
            ("W", "[^0-9A-Za-z_]"),
            ("s", r"[\t\n\f\r ]"),
            ("S", r"[^\t\n\f\r ]"),
        ];
        const UNKNOWN: Error = Error::Invalid(r"a \p names no Unicode class");
        if let Some((_, class)) = PERL.iter().find(|(letter, _)| self.eat(letter)) {
            self.operand(class);
            return Ok(true);
        }
        let negated = self.eat("P");
        if !negated && !self.eat("p") {
            return Ok(false);
        }
        let name;
        (name, self.rest) =
            if self.eat("{") { self.rest.split_once('}') } else { self.rest.split_at_checked(1) }.ok_or(UNKNOWN)?;
        let letter = if negated == name.starts_with('^') { 'p' } else { 'P' };
        let class = format!(r"\{letter}{{{}}}", name.trim_start_matches('^'));
        if name.contains(['=', ':']) || regex_syntax::parse(&class).is_err() {
            return Err(UNKNOWN);
        }
        self.operand(&class);
        Ok(true)
    }

    fn escaped_character(&mut self) -> Result<char, Error> {
        const UNKNOWN: Error = Error::Invalid("Go does not know one of the backslash escapes");
        let octal = self.rest.bytes().take(3).take_while(|b| matches!(b, b'0'..=b'7')).count();
        // One digit other than 0 would be a back-reference.
        let (digits, radix) = if octal > 1 || self.rest.starts_with('0') {
            (self.rest.split_at_checked(octal), 8)
        } else if self.eat("x{") {
            (self.rest.split_once('}'), 16)
        } else if self.eat("x") {
            (self.rest.split_at_checked(2), 16)
        } else {
            return match self.take().ok_or(Error::Invalid("the pattern ends in a backslash"))? {
                'a' => Ok('\x07'),
                'f' => Ok('\x0c'),
                'n' => Ok('\n'),
                'r' => Ok('\r'),
                't' => Ok('\t'),
                'v' => Ok('\x0b'),
                other if other.is_ascii() && !other.is_ascii_alphanumeric() => Ok(other),
                _ => Err(UNKNOWN),
            };
        };
        let (digits, rest) = digits.filter(|(digits, _)| !digits.starts_with('+')).ok_or(UNKNOWN)?;
        self.rest = rest;
        let code = u32::from_str_radix(digits, radix).ok().filter(|&code| code <= u32::from(char::MAX));
        // No text holds a surrogate, so the character below stands in for it.
        Ok(char::from_u32(code.ok_or(UNKNOWN)?).unwrap_or('\u{d7ff}'))
    }

    fn class(&mut self) -> Result<(), Error> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        // A `]` in first place is a member.
        self.class_member()?;
        while !self.eat("]") {
            self.class_member()?;
        }
        self.operand("]");
        Ok(())
    }

    fn class_member(&mut self) -> Result<(), Error> {
        const UNCLOSED: Error = Error::Invalid("a [ is never closed");
        if let Some((name, rest)) = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
            if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
                return Err(Error::Invalid("a [:name:] class is unknown"));
            }
            let _ = write!(self.out, "[:{name}:]");
            self.rest = rest;
            return Ok(());
        }
        let low = match self.take().ok_or(UNCLOSED)? {
            '\\' if self.escaped_class()? => return Ok(()),
            '\\' => self.escaped_character()?,
            other => other,
        };
        self.literal(low);
        if !self.rest.starts_with("-]") && self.eat("-") {
            let high = match self.take().ok_or(UNCLOSED)? {
                '\\' => self.escaped_character()?,
                other => other,
            };
            if high < low {
                return Err(Error::Invalid("a range in a class runs backwards"));
            }
            self.out.push('-');
            self.literal(high);
        }
        Ok(())
    }
}

/// The flags of `(?flags)` with none repeated, which Go allows and `regex` does not.
fn distinct_flags(written: &str) -> Option<String> {
    const FLAGS: &str = "imsU";
    let (set, cleared) = written.split_once('-').unwrap_or((written, ""));
    if written.ends_with('-') || !set.chars().chain(cleared.chars()).all(|flag| FLAGS.contains(flag)) {
        return None;
    }
    let mut flags: String = FLAGS.chars().filter(|&flag| set.contains(flag) && !cleared.contains(flag)).collect();
    if !cleared.is_empty() {
        flags.push('-');
        flags.extend(FLAGS.chars().filter(|&flag| cleared.contains(flag)));
    }
    Some(flags)
}

/// The bounds in `n`, `n,` or `n,m`; an open end counts as `n`.
fn repetition_counts(counts: &str) -> Option<(u32, u32)> {
    let count = |digits: &str| {
        let is_number = matches!(digits.as_bytes(), [b'0'] | [b'1'..=b'9', ..]) && !digits.contains(',');
        is_number.then(|| digits.parse().unwrap_or(u32::MAX))
    };
    let (min, max) = counts.split_once(',').unwrap_or((counts, ""));
    Some((count(min)?, count(if max.is_empty() { min } else { max })?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_go_does() {
        let cases = [
            (r"^\d+$", "\u{661}\u{662}", false),
            (r"^\w+$", "é", false),
            (r"^\s$", "\u{a0}", false),
            (r"^\s$", "\u{b}", false),
            (r"^\S+$", "a\u{a0}b", true),
            (r"a\b", "aé", true),
            (r"^\Qa.b\E$", "a.b", true),
            (r"^\Qa.b\E$", "axb", false),
            (r"^\101$", "A", true),
            (r"^[^\0]$", "a", true),
            (r"^\<a\>$", "<a>", true),
            (r"^\/\-\_\:\@$", "/-_:@", true),
            (r"^[[]$", "[", true),
            (r"^[^[\]]+$", "a", true),
            (r"^[[a-z]]$", "a", false),
            (r"^[a&&b]$", "&", true),
            (r"^[a~~b]$", "~", true),
            (r"^[+--]$", ",", true),
            (r"^[\w-.]+$", "a-.", true),
            (r"^[a-z0-9-_]+$", "a-_", true),
            (r"^\${[a-z]+}$", "${a}", true),
            (r"^{{.*}}$", "{{a}}", true),
            (r"^a{,3}$", "a{,3}", true),
            (r"^a{1, 3}$", "aa", false),
            (r"^a{2,}?$", "aaa", true),
            (r"^(?P<n>a)(?P<n>b)$", "ab", true),
            (r"^(?ii)a(?-i:b)$", "Ab", true),
            (r"^\p{^L}$", "1", true),
            (r"^[[:alpha:]]$", "é", false),
            (r"^a$", "a\n", false),
            (r"^[\w.-]{1,253}$", "a", true),
            (r"^[\pL\pN]{1,1000}$", "a", true),
            (r"^[]a]$", "]", true),
            (r"^\x41\x{e9}\z", "Aé", true),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(Pattern::shared(pattern).regex().map(|regex| regex.is_match(text)), Ok(expected), "{pattern}");
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        let patterns = [
            "a{1001}",
            "(a{100}){11}",
            "a{2,1}",
            "a**",
            "a++",
            "*a",
            "(|*)",
            r"\e",
            r"(a)\1",
            r"\Z",
            "(?x)a",
            "^(?!a)",
            "(?<=a)b",
            "(a",
            "a)",
            "[a",
            "[z-a]",
            r"[a-\d]",
            "[[:nope:]]",
            r"\p{Nope}",
            "a\\",
        ];
        for pattern in patterns {
            assert!(matches!(check(pattern), Err(Error::Invalid(_))), "{pattern}");
        }
    }
}
