//! Finds placeholders in one line of text. Whether one is a fault depends on the field.

/// `$(NAME)`, `${NAME}`, or `${NAME:-default}` and its like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variable<'a> {
    pub written: &'a str,
    pub name: &'a str,
    pub is_braced: bool,
}

/// Whether text, as it stands in a file, can hold a placeholder. An escape could hide any.
pub fn may_hold_any(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_marker =
        |at: usize| bytes[at..].starts_with(b"{{") || bytes[at..].starts_with(b"%!") || bytes[..=at].ends_with(b"map[");
    memchr::memchr3(b'$', b'<', b'\\', bytes).is_some() || memchr::memchr3_iter(b'{', b'%', b'[', bytes).any(is_marker)
}

/// A doubled `$` escapes.
pub fn variables(line: &str) -> impl Iterator<Item = Variable<'_>> {
    let mut rest = line;
    std::iter::from_fn(move || {
        loop {
            let text = &rest[rest.find('$')?..];
            let found = variable_at(text);
            rest = &text[found.map_or(if text.starts_with("$$") { 2 } else { 1 }, |found| found.written.len())..];
            if found.is_some() {
                return found;
            }
        }
    })
}

fn variable_at(text: &str) -> Option<Variable<'_>> {
    let is_braced = text.starts_with("${");
    let inner = text.strip_prefix(if is_braced { "${" } else { "$(" })?;
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || (!is_braced && b".-".contains(byte));
    let (name, after) = inner.split_at(inner.bytes().take_while(is_in_name).count());
    // With one number, `${PORT:80}` is Spring's default.
    let is_substring = || {
        after
            .split('}')
            .next()
            .is_some_and(|it| it.matches(':').count() == 2 && it.bytes().all(|it| it == b':' || it.is_ascii_digit()))
    };
    let operators = [":-", ":=", ":?", ":+", "=", "^", ",", "/", "#", "%"];
    let has_operator = is_braced && (operators.iter().any(|operator| after.starts_with(operator)) || is_substring());
    let default = if has_operator { after.find(['}', '$'])? } else { 0 };
    let is_closed = after[default..].starts_with(if is_braced { '}' } else { ')' });
    let is_sound = is_closed && name.starts_with(|c: char| c == '_' || c.is_ascii_alphabetic());
    is_sound.then(|| Variable { written: &text[..name.len() + default + 3], name, is_braced })
}

/// What Go prints for a value that is missing or of the wrong type: `%!s(<nil>)`, `<nil>`, `<no value>`.
pub fn go_marker(line: &str) -> Option<&str> {
    let bad_verb = line.match_indices("%!").find_map(|(start, _)| {
        let inner = line[start + 2..].strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(&line[start + 2..]);
        let inner = inner.strip_prefix('(')?;
        let end = inner.find(')').map_or(line.len(), |end| line.len() - inner.len() + end + 1);
        Some(&line[start..end])
    });
    // A script or a template may test for these two, or have a comment on them.
    let is_tested =
        || ["==", "!=", "=~", "eq ", " ne ", "grep", "sed ", "[ ", "replace"].iter().any(|test| line.contains(test));
    let is_meant = || is_tested() || line.trim_start().starts_with("# ");
    bad_verb
        .or_else(|| ["<nil>", "<no value>"].into_iter().find(|marker| line.contains(marker)).filter(|_| !is_meant()))
}

/// A map as Go prints it, `map[key:value]`, but not the type `map[string]string` or `configmap[0]`.
pub fn go_map(line: &str) -> Option<&str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (start, _) =
        line.match_indices("map[").find(|(start, _)| !line[..*start].ends_with(|c| is_word(c) || c == '.'))?;
    let (inner, after) = line[start + 4..].split_once(']')?;
    let is_printed = (inner.is_empty() || inner.contains(':')) && !after.starts_with(is_word);
    is_printed.then(|| &line[start..line.len() - after.len()])
}

/// The first `{{ ... }}`.
pub fn template(line: &str) -> Option<&str> {
    let text = &line[line.find("{{")?..];
    Some(&text[..text.find("}}")? + 2])
}

/// Whether the whole value is a blank to fill in, such as `<your-image>`.
pub fn is_blank(value: &str) -> bool {
    let inner = value.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    inner.is_some_and(|inner| {
        !inner.is_empty() && inner.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-. ".contains(&byte))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_need_a_name_and_a_single_dollar() {
        let line = "$(a.b-c) $$(ESCAPED) $$$(B) ${C} ${D:-x} ${1} $(seq 3) ${env:E} ${f.g} $é $(OPEN ${H:-${I}} ${J:0:9} ${K:80} ${L^^}";
        let found: Vec<_> = variables(line).map(|variable| variable.written).collect();
        assert_eq!(found, ["$(a.b-c)", "$(B)", "${C}", "${D:-x}", "${I}", "${J:0:9}", "${L^^}"]);
    }

    #[test]
    fn go_markers_are_told_from_tests_for_them() {
        let lines = [
            ("%!s(<nil>):5432", Some("%!s(<nil>)")),
            ("a%!(EXTRA string=b)", Some("%!(EXTRA string=b)")),
            ("host: \"<no value>\"", Some("<no value>")),
            ("if [ \"$x\" = \"<no value>\" ]", None),
            ("  # The host may be <no value> at first.", None),
            ("100%! sure", None),
        ];
        for (line, marker) in lines {
            assert_eq!(go_marker(line), marker, "{line}");
        }
    }

    #[test]
    fn printed_maps_are_told_from_types() {
        assert_eq!(go_map("port=map[http:80]"), Some("map[http:80]"));
        assert_eq!(go_map("map[]"), Some("map[]"));
        for line in ["map[string]string", "configmap[a:b]", "x.map[1:2]", "map[key]"] {
            assert_eq!(go_map(line), None, "{line}");
        }
    }
}
