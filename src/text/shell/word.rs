//! The pieces of a word: text, and what the shell expands.

/// The parser reads a nested command again at each level.
pub const MAX_NESTING: usize = 8;

/// A word may stand for this many others through its braces.
const MAX_ALTERNATIVES: usize = 256;

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Text(String),
    Parameter(Parameter<'a>),
    /// `$(...)`, or the same in backquotes.
    Command(String),
    /// `<(...)`
    Process(&'a str),
    Arithmetic(&'a str),
}

/// `$name`, or all of `${#name[index]:-operand}`.
#[derive(Debug, Default, PartialEq)]
pub struct Parameter<'a> {
    /// `#`, `!` or nothing.
    pub prefix: &'a str,
    pub name: &'a str,
    pub index: Option<&'a str>,
    pub operator: &'a str,
    pub operand: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    /// As if the text stood in double quotes. Those within it are dropped.
    Double,
    /// A here-document, in which a quote is text.
    Document,
}

/// Each piece, with whether it is quoted.
pub fn pieces(word: &str, quoting: Quoting) -> Vec<(Piece<'_>, bool)> {
    let (mut all, mut rest, mut is_quoted) = (Vec::new(), word, quoting != Quoting::None);
    while let Some(letter) = rest.chars().next() {
        let after = &rest[letter.len_utf8()..];
        let text = |text: &str| Piece::Text(text.into());
        let (piece, is_protected, length) = match letter {
            '"' if quoting != Quoting::Document => {
                is_quoted = quoting == Quoting::Double || !is_quoted;
                (text(""), true, 1)
            }
            '\'' if !is_quoted => {
                let inner = after.split('\'').next().unwrap_or_default();
                (text(inner), true, inner.len() + 2)
            }
            '\\' => match after.chars().next() {
                Some('\n') => (text(""), is_quoted, 2),
                Some(next) if !is_quoted || "$`\\".contains(next) || (next == '"' && quoting != Quoting::Document) => {
                    (Piece::Text(next.into()), true, 1 + next.len_utf8())
                }
                _ => (text("\\"), true, 1),
            },
            '`' => {
                let inner = &after[..unescaped(after, b'`')];
                let script = inner.replace("\\`", "`").replace("\\$", "$");
                (Piece::Command(script), is_quoted, inner.len() + 2)
            }
            '<' if !is_quoted && after.starts_with('(') => {
                let inner = enclosed(after);
                (Piece::Process(inner), true, inner.len() + 3)
            }
            '$' if !is_quoted && after.starts_with('\'') => {
                let inner = &after[1..1 + unescaped(&after[1..], b'\'')];
                (Piece::Text(unescape(inner)), true, inner.len() + 3)
            }
            '$' => {
                let (piece, length) = expansion(after);
                (piece, is_quoted, length + 1)
            }
            _ => {
                let length = letter.len_utf8() + after.find(['"', '\'', '\\', '`', '<', '$']).unwrap_or(after.len());
                (text(&rest[..length]), is_quoted, length)
            }
        };
        all.push((piece, is_protected));
        rest = rest.get(length..).unwrap_or_default();
    }
    all
}

/// What follows a `$`, and its length.
fn expansion(text: &str) -> (Piece<'_>, usize) {
    if text.starts_with(['(', '{']) {
        let inner = enclosed(text);
        let piece = match inner.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
            _ if text.starts_with('{') => Piece::Parameter(parameter(inner)),
            Some(expression) => Piece::Arithmetic(expression),
            None => Piece::Command(inner.into()),
        };
        return (piece, inner.len() + 2);
    }
    let length = if text.starts_with(|first: char| first.is_ascii_digit()) { 1 } else { name_length(text) };
    if length == 0 {
        return (Piece::Text("$".into()), 0);
    }
    (Piece::Parameter(Parameter { name: &text[..length], ..Parameter::default() }), length)
}

fn name_length(text: &str) -> usize {
    let length = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    if length == 0 { usize::from(text.starts_with(['@', '*', '#', '?', '$', '!'])) } else { length }
}

fn parameter(text: &str) -> Parameter<'_> {
    const OPERATORS: [&str; 19] =
        [":-", ":=", ":?", ":+", "##", "%%", "//", "^^", ",,", "-", "=", "?", "+", "#", "%", "/", "^", ",", ":"];
    let (prefix, text) = text.split_at(usize::from(text.len() > 1 && text.starts_with(['#', '!'])));
    let (name, mut rest) = text.split_at(name_length(text));
    let mut index = None;
    if let Some((inner, after)) = rest.strip_prefix('[').and_then(|it| it.split_once(']')) {
        (index, rest) = (Some(inner), after);
    }
    let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator)).unwrap_or_default();
    Parameter { prefix, name, index, operator, operand: &rest[operator.len()..] }
}

/// The position of the first `end` that no backslash protects, or the length.
pub fn unescaped(text: &str, end: u8) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len() && bytes[at] != end {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at.min(bytes.len())
}

/// What stands between the bracket that starts the text and the one that closes it.
fn enclosed(text: &str) -> &str {
    &text[1..closing(text).0]
}

/// Where the bracket or double quote that starts the text is closed, and how deep `$(` nests on the way.
fn closing(text: &str) -> (usize, usize) {
    let bytes = text.as_bytes();
    let (mut open, mut at, mut deepest) = (vec![(bytes[0], 1)], 1, 1);
    while at < bytes.len() {
        let Some(&(inside, depth)) = open.last() else { break };
        let is_expansion = b"$<>".contains(&bytes[at - 1]);
        match (bytes[at], inside) {
            (b'\\', _) => at += 1,
            (b')', b'(') | (b'}', b'{') | (b'"', b'"') => {
                open.pop();
                if open.is_empty() {
                    return (at, deepest);
                }
            }
            (b'(', _) if is_expansion || inside == b'(' => {
                open.push((b'(', depth + usize::from(is_expansion)));
                deepest = deepest.max(depth + usize::from(is_expansion));
            }
            (b'{', _) if bytes[at - 1] == b'$' => open.push((b'{', depth)),
            (b'"', _) => open.push((b'"', depth)),
            (b'\'', b'(') => at += bytes[at + 1..].iter().position(|byte| *byte == b'\'').map_or(0, |end| end + 1),
            _ => {}
        }
        at += 1;
    }
    (bytes.len(), deepest)
}

pub fn nests_too_deep(script: &str) -> bool {
    let mut rest = script;
    while let Some(at) = rest.as_bytes().windows(2).position(|pair| b"$<>".contains(&pair[0]) && pair[1] == b'(') {
        let (end, depth) = closing(&rest[at + 1..]);
        if depth > MAX_NESTING {
            return true;
        }
        rest = &rest[at + 1 + end..];
    }
    false
}

/// The words of a list, such as the inside of an array, as they are written.
pub fn split(text: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let (bytes, mut at) = (rest.as_bytes(), 0);
        while at < bytes.len() && !bytes[at].is_ascii_whitespace() {
            at += 1 + match bytes[at] {
                b'#' if at == 0 => rest.find('\n').unwrap_or(rest.len()) - 1,
                b'\\' => 1,
                b'\'' => rest[at + 1..].find('\'').map_or(0, |end| end + 1),
                b'"' | b'(' | b'{' => closing(&rest[at..]).0,
                _ => 0,
            };
        }
        let (word, after) = rest.split_at(at.min(rest.len()));
        if !word.starts_with('#') && word != "\\\n" {
            words.push(word);
        }
        rest = after.trim_start();
    }
    words
}

/// The words that `a{b,c}` stands for.
pub fn alternatives(word: &str) -> Vec<String> {
    let (mut done, mut pending) = (Vec::new(), vec![word.to_owned()]);
    while let Some(word) = pending.pop() {
        let is_bare = |before: &str| {
            !before.ends_with(['$', '\\'])
                && ['"', '\''].iter().all(|quote| before.matches(*quote).count().is_multiple_of(2))
                && before.matches('(').count() == before.matches(')').count()
        };
        let list = word.match_indices('{').take(16).find_map(|(at, _)| {
            let (inner, after) = word[at + 1..].split_once('}')?;
            (inner.contains(',') && !inner.contains('{') && is_bare(&word[..at])).then_some((&word[..at], inner, after))
        });
        match list {
            Some((before, inner, after)) if done.len() + pending.len() < MAX_ALTERNATIVES => {
                pending.extend(inner.rsplit(',').take(MAX_ALTERNATIVES).map(|item| format!("{before}{item}{after}")));
            }
            _ => done.push(word),
        }
    }
    done
}

/// The word without its quotes, unless something in it is expanded.
pub fn literal(word: &str) -> Option<String> {
    let text = |(piece, _)| if let Piece::Text(text) = piece { Some(text) } else { None };
    pieces(word, Quoting::None).into_iter().map(text).collect()
}

/// As `printf` and `$'...'` read a backslash.
pub fn unescape(text: &str) -> String {
    let (mut out, mut letters) = (String::new(), text.chars());
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            out.push(letter);
            continue;
        }
        match letters.next() {
            Some('n') => out.push('\n'),
            Some('t') => out.push('\t'),
            Some('r') => out.push('\r'),
            Some(next @ ('\\' | '\'' | '"')) => out.push(next),
            other => out.extend(['\\'].into_iter().chain(other)),
        }
    }
    out
}
