//! The shell's patterns: `*`, `?` and `[a-z]`, with a backslash before a letter that is meant as it is.

/// Matching takes the product of the two lengths, and trimming once more that of the text.
const MAX_BYTES: usize = 512;

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// A pattern that matches only this text.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for letter in text.chars() {
        if "*?[\\".contains(letter) {
            out.push('\\');
        }
        out.push(letter);
    }
    out
}

pub fn matches(pattern: &str, text: &str) -> bool {
    if pattern.len() > MAX_BYTES {
        return pattern == text;
    }
    // After a mismatch, the last star takes one more letter.
    let (mut pattern, mut text, mut star) = (pattern, text, None);
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            (pattern, star) = (rest, Some((rest, text)));
            continue;
        }
        let Some(letter) = text.chars().next() else { return pattern.is_empty() };
        if let Some(rest) = after_letter(pattern, letter) {
            (pattern, text) = (rest, &text[letter.len_utf8()..]);
            continue;
        }
        let Some((after_star, start)) = star else { return false };
        (pattern, text) = (after_star, &start[start.chars().next().map_or(0, char::len_utf8)..]);
        star = Some((pattern, text));
    }
}

/// The rest of the pattern, if its first element matches the letter.
fn after_letter(pattern: &str, letter: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let is_match = match rest.next()? {
        '?' => true,
        '\\' => rest.next()? == letter,
        '[' if rest.as_str().contains(']') => {
            let end = rest.as_str().find(":]]").map_or_else(|| rest.as_str().find(']'), |at| Some(at + 2))?;
            let (set, after) = rest.as_str().split_at(end);
            let members = set.strip_prefix(['!', '^']);
            rest = after[1..].chars();
            letters(members.unwrap_or(set)).contains(&letter) != members.is_some()
        }
        other => other == letter,
    };
    is_match.then_some(rest.as_str())
}

/// The letters of a set such as `a-z_` or `[:upper:]`, in order.
pub fn letters(set: &str) -> Vec<char> {
    const CLASSES: [(&str, &str); 6] = [
        ("[:upper:]", "A-Z"),
        ("[:lower:]", "a-z"),
        ("[:digit:]", "0-9"),
        ("[:alpha:]", "A-Za-z"),
        ("[:alnum:]", "0-9A-Za-z"),
        ("[:space:]", " \t\n\r"),
    ];
    let classes = if set.contains(':') { &CLASSES[..] } else { &[] };
    let set: Vec<_> = classes.iter().fold(set.to_owned(), |set, (name, all)| set.replace(name, all)).chars().collect();
    let (mut all, mut rest) = (Vec::new(), &set[..]);
    loop {
        rest = match rest {
            [first, '-', last, after @ ..] if last.is_ascii() => {
                all.extend(*first..=*last);
                after
            }
            [only, after @ ..] => {
                all.push(*only);
                after
            }
            [] => return all,
        };
    }
}

fn boundaries(text: &str) -> Vec<usize> {
    text.char_indices().map(|(at, _)| at).chain([text.len()]).collect()
}

/// `${text#pattern}`, and the same with `##`, `%` and `%%`. `None` past the limit.
pub fn trim<'a>(text: &'a str, operator: &str, pattern: &str) -> Option<&'a str> {
    if text.len() > MAX_BYTES {
        return None;
    }
    let mut cuts = boundaries(text);
    if matches!(operator, "##" | "%") {
        cuts.reverse();
    }
    let mut halves = cuts.into_iter().map(|at| text.split_at(at));
    let kept = if operator.starts_with('#') {
        halves.find(|(head, _)| matches(pattern, head)).map(|(_, tail)| tail)
    } else {
        halves.find(|(_, tail)| matches(pattern, tail)).map(|(head, _)| head)
    };
    Some(kept.unwrap_or(text))
}

/// `${text/pattern/new}`, or with `//` every match. `None` past the limit.
pub fn replace(text: &str, pattern: &str, new: &str, is_global: bool) -> Option<String> {
    if pattern.is_empty() {
        return Some(text.into());
    }
    if !has_wildcard(pattern) && !pattern.contains('\\') && text.matches(pattern).count() * new.len() < 1 << 20 {
        return Some(text.replacen(pattern, new, if is_global { usize::MAX } else { 1 }));
    }
    if text.len() > MAX_BYTES / 4 {
        return None;
    }
    let (cuts, mut out, mut copied) = (boundaries(text), String::new(), 0);
    for &start in &cuts {
        if start >= copied
            && (is_global || copied == 0)
            && let Some(&end) = cuts.iter().rev().find(|&&end| end > start && matches(pattern, &text[start..end]))
        {
            out.extend([&text[copied..start], new]);
            copied = end;
        }
    }
    Some(out + &text[copied..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_trim_and_replace_as_in_bash() {
        assert!(matches("*.y*ml", "a.b.yaml") && matches("[!a-c]?", "dé") && matches(r"a\*", "a*"));
        assert!(!matches("*.yml", "a.yaml") && !matches(r"a\*", "ab") && !matches("[[:digit:]]", "a"));
        let trimmed = ["#", "##", "%", "%%"].map(|it| trim("a.b.c", it, if it.contains('#') { "*." } else { ".*" }));
        assert_eq!(trimmed, [Some("b.c"), Some("c"), Some("a.b"), Some("a")]);
        assert_eq!(replace("a/b_c", "[/_]", "-", true).as_deref(), Some("a-b-c"));
        assert_eq!(replace("a/b/c", "/", "-", false).as_deref(), Some("a-b/c"));
    }
}
