//! Where regorus reads Rego in another way than OPA, the text is rewritten so that both agree.

use std::num::NonZeroU32;
use std::ops::Range;

use regorus::Source;
use regorus::unstable::{Lexer, Span, Token, TokenKind};

use super::builtins::READ_USER;
use super::outline::Outline;

pub type Edit = (Range<usize>, String);

/// A part of the source, with the edits that lie in it.
pub fn edited(source: &str, part: Range<usize>, edits: &[Edit]) -> String {
    let mut inside: Vec<_> = edits.iter().filter(|(it, _)| part.start <= it.start && it.end <= part.end).collect();
    inside.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    let (mut text, mut done) = (String::new(), part.start);
    for (bytes, new) in inside {
        if bytes.start >= done {
            text.extend([&source[done..bytes.start], new]);
            done = bytes.end;
        }
    }
    text + &source[done..part.end]
}

/// Up to the first one that cannot be read.
pub fn tokens(source: &str) -> Vec<Token> {
    let Ok(text) = Source::from_contents(String::new(), source.into()) else { return Vec::new() };
    let mut lexer = Lexer::new(&text);
    lexer.set_max_col(NonZeroU32::MAX);
    std::iter::from_fn(|| lexer.next_token().ok()).take_while(|token| token.0 != TokenKind::Eof).collect()
}

/// `a[x] { b } { c }` is two rules with one head, and `a [x]` is a head too. This runs before parsing, since regorus
/// refuses both.
pub fn normalize_heads(source: &str) -> String {
    let (mut edits, mut depth) = (Vec::new(), 0_usize);
    // The start of the rule, the end of its head once that is known, and the last token outside brackets.
    let (mut start, mut head_end, mut last) = (0, None, None::<Span>);
    for Token(kind, span) in tokens(source) {
        let (position, before) = (span.start as usize, last.as_ref().map_or("", Span::text));
        let awaits_value = matches!(before, "=" | ":=" | "contains" | "|" | "&" | "-" | "==" | "!=" | "in");
        let starts_line = last.as_ref().is_none_or(|last| last.line < span.line);
        match (&kind, span.text()) {
            (TokenKind::Symbol, "{") if depth == 0 && !awaits_value => match head_end {
                Some(end) if before == "}" => {
                    edits.push((position..position, format!(" {}", edited(source, start..end, &edits))))
                }
                _ => head_end = head_end.or(Some(position)),
            },
            (TokenKind::Symbol, "[" | "(")
                if depth == 0 && position > start && source[start..position].trim_end() == before =>
            {
                edits.push((start + before.len()..position, String::new()));
            }
            (TokenKind::Ident, "else" | "if" | "contains") => {}
            (TokenKind::Ident, _) if depth == 0 && !awaits_value && (starts_line || before == "}") => {
                (start, head_end) = (position, None);
            }
            _ => {}
        }
        match (&kind, span.text()) {
            (TokenKind::Symbol, "{" | "[" | "(") | (TokenKind::Ident, "set(") => depth += 1,
            (TokenKind::Symbol, "}" | "]" | ")") => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 {
            last = Some(span);
        }
    }
    edited(source, 0..source.len(), &edits)
}

/// A line that starts with a parenthesis is a new statement, and no call of the name that ends the line before.
pub fn separate_statements(source: &str, outline: &Outline) -> String {
    let ends = outline.calls.iter().map(|call| call.bytes.end).filter(|&end| !source[end..].starts_with('('));
    edited(source, 0..source.len(), &Vec::from_iter(ends.map(|end| (end..end, ";".into()))))
}

/// Calls imported functions by their paths. Before a `not`, it asks that the outer operands are defined, and before
/// a statement that reads the user, it ends the evaluation.
pub fn spell_out(source: &str, outline: &Outline) -> String {
    let mut paths = Vec::new();
    for call in &outline.calls {
        if let (path, true) = outline.resolve(&call.name) {
            paths.push((call.bytes.clone(), path));
        }
    }
    let mut edits = paths.clone();
    for statement in &outline.guarded {
        let mut guards = Vec::from_iter(statement.operands.iter().map(|bytes| edited(source, bytes.clone(), &paths)));
        guards.extend(statement.reads_user.then(|| format!("{READ_USER}()")));
        let (open, close) = if statement.is_bare { ("{ ", " }") } else { ("", "") };
        let Range { start, end } = statement.bytes;
        edits.extend([(start..start, format!("{open}is_array([{}]); ", guards.join(", "))), (end..end, close.into())]);
    }
    edited(source, 0..source.len(), &edits)
}
