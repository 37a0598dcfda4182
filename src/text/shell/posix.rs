//! The regular expressions of `sed` and `grep`.

/// A POSIX expression in the syntax of the `regex` crate. In a basic one, a backslash turns `(){}|+?` into operators.
pub fn translate(pattern: &str, delimiter: char, is_extended: bool) -> String {
    let (mut out, mut letters) = (String::new(), pattern.chars());
    while let Some(mut letter) = letters.next() {
        let is_escaped = letter == '\\';
        if is_escaped {
            letter = letters.next().unwrap_or('\\');
        }
        let rest = letters.as_str();
        let is_at_start = out.is_empty() || (out.ends_with(['(', '|', '^']) && !out[..out.len() - 1].ends_with('\\'));
        let is_operator = match letter {
            _ if is_escaped && letter == delimiter => false,
            '(' | ')' | '{' | '}' | '|' | '+' | '?' => is_escaped != is_extended,
            _ if is_escaped && (letter.is_ascii_alphanumeric() || "<>".contains(letter)) => {
                out.push('\\');
                true
            }
            _ if is_escaped => false,
            '$' => is_extended || rest.is_empty() || rest.starts_with("\\)") || rest.starts_with("\\|"),
            '^' => is_extended || is_at_start,
            '*' => !is_at_start,
            '[' => {
                let (set, after) = bracket(rest);
                out.extend(["[", &set]);
                letters = after.chars();
                continue;
            }
            _ => letter == '.',
        };
        if is_operator {
            out.push(letter);
        } else {
            out += &regex::escape(letter.encode_utf8(&mut [0; 4]));
        }
    }
    out
}

/// The rest of a set in brackets, and what follows it.
fn bracket(text: &str) -> (String, &str) {
    let (mut out, mut rest) = (String::new(), text);
    while let Some(letter) = rest.chars().next() {
        let class = rest.starts_with("[:").then(|| rest.find(":]")).flatten();
        let (taken, after) = rest.split_at(class.map_or(letter.len_utf8(), |end| end + 2));
        let is_first = matches!(&out[..], "" | "^");
        let is_literal = match letter {
            ']' if !is_first => return (out + "]", after),
            '\\' => !after.starts_with(['n', 't']),
            _ => class.is_none() && "[]&~".contains(letter),
        };
        out.extend([if is_literal { "\\" } else { "" }, taken]);
        rest = after;
    }
    (out, rest)
}
