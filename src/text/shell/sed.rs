//! The part of GNU `sed` that edits manifests: `s`, `d`, `p`, `a`, `i`, `c`, `n` and blocks, with addresses.

use regex::{Captures, Regex, RegexBuilder};

use super::posix::translate;
use super::word::{unescape, unescaped};

const MAX_COMMANDS: usize = 256;
const MAX_OUTPUT_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sed {
    pub script: String,
    /// `-E`
    pub is_extended: bool,
    /// `-n`
    pub is_quiet: bool,
}

struct Command {
    from: Option<Address>,
    to: Option<Address>,
    is_negated: bool,
    action: Action,
}

enum Address {
    Line(usize),
    Last,
    Matching(Regex),
}

enum Action {
    Replace {
        pattern: Regex,
        new: String,
        is_global: bool,
        prints: bool,
    },
    Delete,
    Print,
    Next,
    Append(String),
    Insert(String),
    Change(String),
    /// With the position of the first command after it.
    Block(usize),
}

impl Sed {
    pub fn is_understood(&self) -> bool {
        self.commands().is_some()
    }

    /// `None` for a script that is not understood, and for output past the limit.
    pub fn apply(&self, text: &str) -> Option<String> {
        let commands = self.commands()?;
        let (mut out, mut in_range) = (String::with_capacity(text.len()), vec![false; commands.len()]);
        let mut lines = (1..).zip(text.lines()).peekable();
        while let Some((mut number, line)) = lines.next() {
            let (mut line, mut after, mut next, mut is_kept) = (line.to_owned(), String::new(), 0, !self.is_quiet);
            while let Some(command) = commands.get(next) {
                let is_chosen = command.chooses(&line, number, lines.peek().is_none(), &mut in_range[next]);
                next += 1;
                match &command.action {
                    Action::Block(end) if !is_chosen => next = *end,
                    _ if !is_chosen => {}
                    Action::Block(_) => {}
                    Action::Replace { pattern, new, is_global, prints } => {
                        if let Some(replaced) = replace(&line, pattern, new, *is_global) {
                            line = replaced;
                            if *prints {
                                out.extend([&line, "\n"]);
                            }
                        }
                    }
                    Action::Print => out.extend([&line, "\n"]),
                    Action::Append(text) => after.extend([text, "\n"]),
                    Action::Insert(text) => out.extend([text, "\n"]),
                    Action::Change(text) if !in_range[next - 1] => {
                        out.extend([text, "\n"]);
                        (is_kept, next) = (false, commands.len());
                    }
                    Action::Delete | Action::Change(_) => (is_kept, next) = (false, commands.len()),
                    Action::Next => {
                        let Some((later, text)) = lines.next() else { break };
                        if is_kept {
                            out.extend([&line, "\n"]);
                        }
                        out += &std::mem::take(&mut after);
                        (number, line) = (later, text.into());
                    }
                }
                if out.len() + line.len() > MAX_OUTPUT_BYTES {
                    return None;
                }
            }
            if is_kept {
                out.extend([&line, "\n"]);
            }
            out += &after;
        }
        Some(out)
    }

    fn commands(&self) -> Option<Vec<Command>> {
        let mut reader = Reader { rest: &self.script, is_extended: self.is_extended, last_pattern: None };
        let (mut commands, mut blocks) = (Vec::<Command>::new(), Vec::new());
        while commands.len() < MAX_COMMANDS {
            reader.rest = reader.rest.trim_start_matches([' ', '\t', '\n', ';']);
            if reader.rest.is_empty() {
                return blocks.is_empty().then_some(commands);
            } else if reader.take('}') {
                let (start, end): (usize, _) = (blocks.pop()?, commands.len());
                commands[start].action = Action::Block(end);
            } else if reader.take('#') {
                reader.line();
            } else {
                let command = reader.command()?;
                if matches!(command.action, Action::Block(_)) {
                    blocks.push(commands.len());
                }
                commands.push(command);
            }
        }
        None
    }
}

impl Command {
    fn chooses(&self, line: &str, number: usize, is_last: bool, in_range: &mut bool) -> bool {
        let is_at = |address: &Address| match address {
            Address::Line(wanted) => number == *wanted,
            Address::Last => is_last,
            Address::Matching(pattern) => pattern.is_match(line),
        };
        let is_chosen = match (&self.from, &self.to) {
            (None, _) => true,
            (Some(from), None) => is_at(from),
            (Some(from), Some(to)) if *in_range || (number == 1 && matches!(from, Address::Line(0))) => {
                *in_range = !is_at(to);
                true
            }
            (Some(from), Some(to)) => {
                *in_range = is_at(from) && !matches!(to, Address::Line(end) if *end <= number);
                is_at(from)
            }
        };
        is_chosen != self.is_negated
    }
}

/// `None` if nothing matches. It stops soon after the limit.
fn replace(line: &str, pattern: &Regex, new: &str, is_global: bool) -> Option<String> {
    let (mut out, mut copied) = (String::new(), None);
    for found in pattern.captures_iter(line).take(if is_global { usize::MAX } else { 1 }) {
        let whole = found.get(0)?;
        out.push_str(&line[copied.unwrap_or(0)..whole.start()]);
        fill(new, &found, &mut out);
        copied = Some(whole.end());
        if out.len() > MAX_OUTPUT_BYTES {
            break;
        }
    }
    Some(out + &line[copied?..])
}

fn fill(new: &str, found: &Captures<'_>, out: &mut String) {
    let group = |number: usize| found.get(number).map_or("", |it| it.as_str());
    let mut letters = new.chars();
    while let Some(letter) = letters.next()
        && out.len() <= MAX_OUTPUT_BYTES
    {
        match letter {
            '&' => out.push_str(group(0)),
            '\\' => match letters.next() {
                Some(digit @ '0'..='9') => out.push_str(group(digit as usize - '0' as usize)),
                Some('n') => out.push('\n'),
                Some('t') => out.push('\t'),
                other => out.extend(other),
            },
            _ => out.push(letter),
        }
    }
}

struct Reader<'a> {
    rest: &'a str,
    is_extended: bool,
    /// An empty pattern repeats it.
    last_pattern: Option<Regex>,
}

impl<'a> Reader<'a> {
    fn take(&mut self, letter: char) -> bool {
        let rest = self.rest.trim_start_matches(' ').strip_prefix(letter);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take_while(&mut self, is_wanted: fn(&u8) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.bytes().take_while(is_wanted).count());
        self.rest = rest;
        taken
    }

    fn letter(&mut self) -> Option<u8> {
        let letter = self.rest.bytes().next().filter(u8::is_ascii)?;
        self.rest = &self.rest[1..];
        Some(letter)
    }

    fn until(&mut self, end: u8) -> Option<&'a str> {
        let (text, rest) = self.rest.split_at(unescaped(self.rest, end));
        self.rest = rest.get(1..)?;
        Some(text)
    }

    fn line(&mut self) -> &'a str {
        self.until(b'\n').unwrap_or_else(|| std::mem::take(&mut self.rest))
    }

    fn command(&mut self) -> Option<Command> {
        let from = self.address();
        let to = if self.take(',') { Some(self.address()?) } else { None };
        let is_negated = self.take('!');
        self.rest = self.rest.trim_start();
        let action = match self.letter()? {
            b's' => self.replacement()?,
            b'd' => Action::Delete,
            b'p' => Action::Print,
            b'n' => Action::Next,
            b'{' => Action::Block(0),
            b'a' => Action::Append(self.text()),
            b'i' => Action::Insert(self.text()),
            b'c' => Action::Change(self.text()),
            _ => return None,
        };
        Some(Command { from, to, is_negated, action })
    }

    /// Text that is no address is left for `command` to refuse.
    fn address(&mut self) -> Option<Address> {
        let start = self.rest;
        let address = if self.take('$') {
            Some(Address::Last)
        } else if self.take('/') {
            self.until(b'/').and_then(|text| self.pattern(text, b'/', false)).map(Address::Matching)
        } else {
            self.take_while(u8::is_ascii_digit).parse().ok().map(Address::Line)
        };
        if address.is_none() {
            self.rest = start;
        }
        address
    }

    fn text(&mut self) -> String {
        let text = self.line().trim_start_matches(' ');
        let text = text.strip_prefix("\\\n").or(text.strip_prefix('\\')).unwrap_or(text);
        unescape(&text.replace("\\\n", "\n").replace("\\ ", " "))
    }

    fn replacement(&mut self) -> Option<Action> {
        let delimiter = self.letter()?;
        let (pattern, new) = (self.until(delimiter)?, self.until(delimiter)?);
        let flags = self.take_while(u8::is_ascii_alphanumeric);
        let changes_case = ["\\U", "\\L", "\\u", "\\l"].iter().any(|escape| new.contains(escape));
        if changes_case || flags.contains(|flag| !"gpiI1".contains(flag)) {
            return None;
        }
        let pattern = self.pattern(pattern, delimiter, flags.contains(['i', 'I']))?;
        Some(Action::Replace { pattern, new: new.into(), is_global: flags.contains('g'), prints: flags.contains('p') })
    }

    fn pattern(&mut self, text: &str, delimiter: u8, ignores_case: bool) -> Option<Regex> {
        if !text.is_empty() {
            let translated = translate(text, delimiter.into(), self.is_extended);
            let compiled = RegexBuilder::new(&translated).case_insensitive(ignores_case).size_limit(1 << 20).build();
            self.last_pattern = compiled.ok();
        }
        self.last_pattern.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::Sed;

    /// The results are those of GNU sed 4.9.
    #[test]
    fn scripts_edit_as_sed_does() {
        let text = "a: ${TAG}\nb: {{x}}\nc: 1+1\n";
        for (script, is_extended, expected) in [
            ("s/${TAG}/v1/", false, Some("a: v1\nb: {{x}}\nc: 1+1\n")),
            (r"s|{{x}}|<&>|g; s#\(c\): 1+#\1: #", false, Some("a: ${TAG}\nb: <{{x}}>\nc: 1\n")),
            (r"s/^([ab]): .+$/\1: 0/", true, Some("a: 0\nb: 0\nc: 1+1\n")),
            ("/^a/,/^b/d", false, Some("c: 1+1\n")),
            ("/^a/{n;s/:.*/: 2/}", false, Some("a: ${TAG}\nb: 2\nc: 1+1\n")),
            ("0,/:/s//=/;$a\\  d: 4", false, Some("a= ${TAG}\nb: {{x}}\nc: 1+1\n  d: 4\n")),
            ("/b/r other", false, None),
            ("s/a/b/c/", false, None),
        ] {
            let sed = Sed { script: script.into(), is_extended, is_quiet: false };
            assert_eq!(sed.apply(text).as_deref(), expected, "{script}");
        }
    }
}
