//! Label selectors in the text form of `kubectl -l`.

use super::excerpt::shortened;
use super::{go, names};

/// Why a text is no selector.
#[derive(Debug, PartialEq, Eq)]
pub enum Malformed<'a> {
    Key(&'a str),
    Value(&'a str),
    /// What follows `<` or `>` is no whole number.
    Bound(&'a str),
    /// `found` is empty at the end of the text.
    Unexpected {
        found: &'a str,
        expected: &'static str,
    },
}

impl std::fmt::Display for Malformed<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Key(word) => write!(out, "`{}` is no label key", shortened(word, 80)),
            Self::Value(word) => write!(out, "`{}` is no label value", shortened(word, 80)),
            Self::Bound(word) => write!(out, "`<` and `>` take digits, not `{}`", shortened(word, 80)),
            Self::Unexpected { found: "", expected } => write!(out, "it ends where {expected} must follow"),
            Self::Unexpected { found, expected } => {
                write!(out, "`{}` stands where {expected} must", shortened(found, 80))
            }
        }
    }
}

/// Checks the text form, as Kubernetes up to 1.34 parses it.
pub fn check(text: &str) -> Result<(), Malformed<'_>> {
    let mut tokens = Tokens { rest: text };
    if tokens.peek().is_empty() {
        return Ok(());
    }
    loop {
        tokens.requirement()?;
        match tokens.take() {
            "" => return Ok(()),
            "," => {}
            found => return Err(Malformed::Unexpected { found, expected: "a comma" }),
        }
    }
}

const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];
const SYMBOLS: [char; 7] = ['=', '!', '(', ')', ',', '<', '>'];

#[derive(Clone, Copy)]
struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    /// The next word or symbol; empty at the end.
    fn take(&mut self) -> &'a str {
        let text = self.rest.trim_start_matches(BLANKS);
        let length = if text.starts_with("==") || text.starts_with("!=") {
            2
        } else if text.starts_with(SYMBOLS) {
            1
        } else {
            text.find(|c| BLANKS.contains(&c) || SYMBOLS.contains(&c)).unwrap_or(text.len())
        };
        self.rest = &text[length..];
        &text[..length]
    }

    fn peek(mut self) -> &'a str {
        self.take()
    }

    fn skip(&mut self, symbol: &str) -> bool {
        self.peek() == symbol && !self.take().is_empty()
    }

    fn word(&mut self, expected: &'static str) -> Result<&'a str, Malformed<'a>> {
        let found = self.take();
        if found.is_empty() || found.starts_with(SYMBOLS) {
            Err(Malformed::Unexpected { found, expected })
        } else {
            Ok(found)
        }
    }

    fn value(&mut self) -> Result<&'a str, Malformed<'a>> {
        let value = self.word("a label value")?;
        names::label_value(value).map(|()| value).map_err(|_| Malformed::Value(value))
    }

    fn is_at_break(self) -> bool {
        matches!(self.peek(), "" | ",")
    }

    fn requirement(&mut self) -> Result<(), Malformed<'a>> {
        let is_negated = self.skip("!");
        let key = self.word("a label key")?;
        names::qualified_name(key).map_err(|_| Malformed::Key(key))?;
        if is_negated || self.is_at_break() {
            return Ok(());
        }
        match self.take() {
            "=" | "==" | "!=" if self.is_at_break() => Ok(()),
            "=" | "==" | "!=" => self.value().map(drop),
            "<" | ">" => self.value().and_then(|bound| go::int(bound).map(drop).ok_or(Malformed::Bound(bound))),
            "in" | "notin" => self.set(),
            found => Err(Malformed::Unexpected { found, expected: "an operator" }),
        }
    }

    fn set(&mut self) -> Result<(), Malformed<'a>> {
        if !self.skip("(") {
            return Err(Malformed::Unexpected { found: self.peek(), expected: "`(`" });
        }
        loop {
            let mut commas = 0;
            while self.skip(",") {
                commas += 1;
            }
            // Kubernetes reads commas in pairs, and wants a value after a pair.
            if (commas == 0 || commas % 2 == 1) && self.skip(")") {
                return Ok(());
            }
            self.value()?;
            if !matches!(self.peek(), "," | ")") {
                return Err(Malformed::Unexpected { found: self.peek(), expected: "a comma or `)`" });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_form_follows_the_server() {
        let accepted = "| |! a|a!=|a=,b|a in ()|a in (,)|a in(b)|a in (b,,c)|a in (b,,,)|a>01|a=in|in|ns1,ns2|a==b\n";
        for text in accepted.split('|') {
            assert_eq!(check(text), Ok(()), "{text}");
        }
        let refused = "a=*-api|*|a,|,a|a,,b|!a=b|!!a|a===b|a=b=c|a=b c|a>=1|a>-1|a>+1|a>|a>b|a IN (b)|a in (b c)|a: b|\
            a=\"b\"|A/b|a! =b|a in (b,,)|a in (b|a in b";
        for text in refused.split('|') {
            assert!(check(text).is_err(), "{text}");
        }
    }
}
