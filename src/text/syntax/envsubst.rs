//! The `${VAR}` language of Flux's `postBuild`: a subset of Bash's parameter expansion.

use std::ops::Range;

use globset::GlobBuilder;

const MAX_NESTING: usize = 32;

/// What the operands of `${name/old/new}` may escape.
const ESCAPES: [&str; 3] = ["$$", "\\/", "\\\\"];

/// A longer operand makes the result unknown: trimming is quadratic, and nested replacements multiply.
const MAX_OPERAND_BYTES: usize = 4 << 10;

/// Once substitution has added this much to a text, further values are unknown.
const MAX_GROWTH_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable<'a> {
    Set(&'a str),
    /// It may be inserted whole, where masking will find it, but not altered.
    Secret(&'a str),
    /// It is set, to a value that cannot be known.
    Unknown,
    /// It may or may not be set.
    Doubtful,
    Unset,
}

/// A reference that has no value stands in `text` as `${NAME}`, and a malformed one as it was written.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Expansion<'a> {
    pub text: String,
    /// Each variable that is unset and has no default, with its whole reference.
    pub unset: Vec<(&'a str, &'a str)>,
    /// The names that still stand in `text`.
    pub remaining: Vec<&'a str>,
    /// From `${` to where it stops making sense.
    pub malformed: Vec<Range<usize>>,
}

pub fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub fn expand<'a, 'v>(text: &'a str, lookup: &dyn Fn(&str) -> Variable<'v>) -> Expansion<'a> {
    let mut scanner = Scanner { text, at: 0, lookup, unset: Vec::new() };
    let mut out = Expansion::default();
    while let Some(offset) = scanner.rest().find('$') {
        out.text.push_str(&scanner.rest()[..offset]);
        scanner.at += offset;
        let start = scanner.at;
        if !scanner.rest().starts_with("${") {
            scanner.take(&["$$", "$"]);
            out.text.push('$');
            continue;
        }
        match scanner.reference(0) {
            Some((_, Some(value))) if out.text.len() + value.len() <= scanner.at + MAX_GROWTH_BYTES => {
                out.text.push_str(&value);
            }
            Some((name, _)) => {
                out.text.extend(["${", name, "}"]);
                out.remaining.push(name);
            }
            None => {
                out.text.push_str(&text[start..scanner.at]);
                out.malformed.push(start..scanner.at);
            }
        }
    }
    out.text.push_str(scanner.rest());
    Expansion { unset: scanner.unset, ..out }
}

/// Its methods return `None` for malformed text; the inner `None` is a value that is not known.
struct Scanner<'a, 'l, 'v> {
    text: &'a str,
    at: usize,
    lookup: &'l dyn Fn(&str) -> Variable<'v>,
    unset: Vec<(&'a str, &'a str)>,
}

impl<'a> Scanner<'a, '_, '_> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        let choice = choices.iter().find(|choice| self.rest().starts_with(**choice))?;
        self.at += choice.len();
        Some(choice)
    }

    fn reference(&mut self, depth: usize) -> Option<(&'a str, Option<String>)> {
        let start = self.at;
        let is_length = self.take(&["${#", "${"])? == "${#";
        let name = self.rest().split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        self.at += name.len();
        if name.is_empty() || depth > MAX_NESTING {
            return None;
        }
        const OPERATORS: [&str; 18] =
            [":=", ":-", ":?", ":+", "=", ":", ",,", ",", "^^", "^", "//", "/#", "/%", "/", "##", "#", "%%", "%"];
        let operator = if is_length { "length" } else { self.take(&OPERATORS).unwrap_or_default() };
        let operands = self.operands(operator, depth)?;
        self.take(&["}"])?;

        let operands: Option<Vec<String>> = operands.into_iter().collect();
        let value = match ((self.lookup)(name), is_default(operator)) {
            (Variable::Set("") | Variable::Unset, true) => operands.map(|parts| parts.concat()),
            // An empty default mostly marks a variable that is meant to be set.
            (Variable::Doubtful, true) => operands.map(|parts| parts.concat()).filter(|value| !value.is_empty()),
            (Variable::Set(value) | Variable::Secret(value), is_default) if is_default || operator.is_empty() => {
                Some(value.into())
            }
            (Variable::Set(value), _) => operands.and_then(|operands| transform(value, operator, &operands)),
            (Variable::Unset, _) => {
                self.unset.push((name, &self.text[start..self.at]));
                None
            }
            _ => None,
        };
        Some((name, value))
    }

    fn operands(&mut self, operator: &str, depth: usize) -> Option<Vec<Option<String>>> {
        let mut operands = Vec::new();
        if is_default(operator) {
            while !self.rest().starts_with('}') {
                operands.push(self.operand(&['}'], &[], depth)?);
            }
        } else if operator == ":" {
            operands.push(self.operand(&[':', '}'], &[], depth)?);
            if self.take(&[":"]).is_some() {
                operands.push(self.operand(&['}'], &[], depth)?);
            }
        } else if operator.starts_with('/') {
            operands.push(self.operand(&['/'], &ESCAPES, depth)?);
            self.take(&["/"])?;
            while self.take(&["/"]).is_some() {}
            if !self.rest().starts_with('}') {
                operands.push(self.operand(&['}'], &ESCAPES, depth)?);
            }
        } else if operator.starts_with(['#', '%']) {
            operands.push(self.operand(&['}'], &[], depth)?);
        }
        Some(operands)
    }

    /// A nested reference, or text up to one of `ends` or a reference. Each of `escapes` stands for its last character.
    fn operand(&mut self, ends: &[char], escapes: &[&'static str], depth: usize) -> Option<Option<String>> {
        if self.rest().starts_with("${") {
            return self.reference(depth + 1).map(|(_, value)| value);
        }
        let mut text = String::new();
        while let Some(next) = self.rest().chars().next().filter(|next| !ends.contains(next)) {
            if self.rest().starts_with("${") {
                break;
            } else if let Some(escape) = self.take(escapes) {
                text.push_str(&escape[1..]);
            } else {
                text.push(next);
                self.at += next.len_utf8();
            }
        }
        (!text.is_empty()).then_some(Some(text))
    }
}

/// Flux gives `:?` and `:+` the meaning of `:-`.
fn is_default(operator: &str) -> bool {
    matches!(operator, "=" | ":=" | ":-" | ":?" | ":+")
}

fn transform(value: &str, operator: &str, operands: &[String]) -> Option<String> {
    if value.len() > MAX_OPERAND_BYTES || operands.iter().any(|operand| operand.len() > MAX_OPERAND_BYTES) {
        return None;
    }
    let [first, second] = [0, 1].map(|position| operands.get(position).map_or("", String::as_str));
    let (initial, others) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    Some(match operator {
        "length" => value.len().to_string(),
        "," => initial.to_lowercase() + others,
        "^" => initial.to_uppercase() + others,
        ",," => value.to_lowercase(),
        "^^" => value.to_uppercase(),
        ":" => substring(value, operands)?.into(),
        "/" => value.replacen(first, second, 1),
        "//" => value.replace(first, second),
        "/#" | "/%" if operands.len() < 2 => value.into(),
        "/#" => value.strip_prefix(first).map_or(value.into(), |rest| [second, rest].concat()),
        "/%" => value.strip_suffix(first).map_or(value.into(), |rest| [rest, second].concat()),
        _ => trim(value, operator, first).into(),
    })
}

/// A position that is no number leaves the value whole.
fn substring<'a>(value: &'a str, operands: &[String]) -> Option<&'a str> {
    let Ok(numbers) = operands.iter().map(|operand| operand.parse()).collect::<Result<Vec<isize>, _>>() else {
        return Some(value);
    };
    let start = usize::try_from(numbers[0]).unwrap_or(value.len().saturating_add_signed(numbers[0]));
    let end = numbers.get(1).map_or(value.len(), |&length| start.saturating_add_signed(length));
    value.get(start.min(value.len())..end.min(value.len()))
}

/// `#` cuts the shortest start that matches a pattern and `%` the shortest end; doubled, the longest.
fn trim<'a>(value: &'a str, operator: &str, pattern: &str) -> &'a str {
    let glob = GlobBuilder::new(&pattern.replace("**", "*")).backslash_escape(true).build();
    let Ok(matcher) = glob.and_then(|glob| globset::GlobSet::builder().add(glob).build()) else { return value };
    let cuts = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let parts = cuts.map(|(start, end)| if operator.starts_with('#') { (start, end) } else { (end, start) });
    let kept = parts.filter(|(cut, _)| !cut.is_empty() && matcher.is_match(cut)).map(|(_, kept)| kept);
    if operator.len() == 1 { kept.max_by_key(|kept| kept.len()) } else { kept.min_by_key(|kept| kept.len()) }
        .unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> Expansion<'_> {
        expand(text, &|name| match name {
            "HOST" => Variable::Set("shop.example.com"),
            "PATH" => Variable::Set("a/b/c"),
            "EMPTY" => Variable::Set(""),
            "TOKEN" => Variable::Secret("hunter2"),
            "SEALED" => Variable::Unknown,
            "MAYBE" => Variable::Doubtful,
            _ => Variable::Unset,
        })
    }

    #[test]
    fn references_expand_as_in_flux() {
        for (text, expected) in [
            ("a ${HOST} $HOST $(HOST) $", "a shop.example.com $HOST $(HOST) $"),
            ("$${HOST} $$ $$${EMPTY}", "${HOST} $ $"),
            ("${NONE:=a} ${EMPTY:-b} ${NONE=c} ${NONE:=} ${HOST:+d}", "a b c  shop.example.com"),
            ("${NONE:=www.${HOST}:80}", "www.shop.example.com:80"),
            ("${#HOST} ${HOST^} ${HOST^^}", "16 Shop.example.com SHOP.EXAMPLE.COM"),
            ("${HOST:5} ${HOST:0:4} ${HOST:99} ${HOST:x}", "example.com shop  shop.example.com"),
            ("${HOST/./-} ${HOST//./\\/} ${HOST/shop./}", "shop-example.com shop/example/com example.com"),
            ("${HOST/#shop/a} ${HOST/%com/org}", "a.example.com shop.example.org"),
            ("${HOST#*.} ${HOST##*.} ${HOST%.*} ${HOST%%.*}", "example.com com shop.example shop"),
            ("${PATH##*/} ${PATH%%/*} ${PATH#*/}", "c a b/c"),
            ("${TOKEN} ${TOKEN:0:3} ${SEALED:=a} ${MAYBE:=a} ${MAYBE:=}", "hunter2 ${TOKEN} ${SEALED} a ${MAYBE}"),
        ] {
            let expansion = expanded(text);
            assert_eq!(expansion.text, expected);
            assert!(expansion.unset.is_empty() && expansion.malformed.is_empty(), "{text}");
        }
    }

    #[test]
    fn unset_variables_are_named_and_stay() {
        let expansion = expanded("${A}-${B^^}-${HOST:=${C}}");
        assert_eq!(expansion.text, "${A}-${B}-shop.example.com");
        assert_eq!(expansion.unset, [("A", "${A}"), ("B", "${B^^}"), ("C", "${C}")]);
        assert_eq!(expansion.remaining, ["A", "B"]);
    }

    #[test]
    fn malformed_references_are_left_as_written() {
        let deep = "${A:=".repeat(10_000);
        for text in ["${}", "${a.b}", "${HOST-a}", "${list[@]}", "${{ x }}", "${HOST", "${HOST:=", "${HOST/a}", &deep] {
            let expansion = expanded(text);
            assert_eq!(expansion.text, text);
            assert!(!expansion.malformed.is_empty(), "{text}");
        }
    }
}
