//! The two template languages of an ApplicationSet. Of Go's, the parts that templates commonly use are known.

mod evaluate;
mod functions;
mod parse;

use serde_json::Value;

pub use functions::{is_empty, normalize, print};

use crate::gitops::deployment::Stop;
use crate::gitops::field::Field;
use crate::gitops::rules::SPEC;

/// The most text that one template, or one function in it, may give.
const MAX_TEXT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `{{name}}`. A name that is no parameter stays as it is.
    Flat,
    /// `is_strict`: reading a missing key is an error.
    Go { is_strict: bool },
}

impl Syntax {
    pub fn strict(self) -> Self {
        if self == Self::Flat { self } else { Self::Go { is_strict: true } }
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Failure {
    MissingKey(String),
    /// What the template uses that is not known here.
    Unsupported(String),
}

impl Failure {
    fn unsupported<T>(what: impl Into<String>) -> Result<T, Self> {
        Err(Self::Unsupported(what.into()))
    }
}

/// A field with the templates in all its strings and keys filled in.
pub fn fill(field: &Field<'_>, parameters: &Value, syntax: Syntax) -> Result<Value, Stop> {
    let fill_text = |text: &str| {
        render(text, parameters, syntax).map_err(|failure| match failure {
            Failure::MissingKey(key) => {
                let fault = field.fault(&SPEC, format!("the template reads .{key}, which a generator does not give"));
                fault.help("give it in every set of parameters, or read it with `dig`").into()
            }
            Failure::Unsupported(what) => Stop::gap(
                format!("an ApplicationSet's template has {what}, which is not evaluated"),
                "the folders that it deploys are checked on their own",
            ),
        })
    };
    match field.node {
        Some(node) if node.is_list() => field.items().iter().map(|item| fill(item, parameters, syntax)).collect(),
        Some(node) if node.is_map() => {
            let entry = |(key, value): &(&str, Field<'_>)| Ok((fill_text(key)?, fill(value, parameters, syntax)?));
            field.entries().iter().map(entry).collect()
        }
        Some(node) if node.as_str().is_some() => fill_text(field.text()).map(Value::String),
        _ => Ok(field.json()),
    }
}

fn render(text: &str, parameters: &Value, syntax: Syntax) -> Result<String, Failure> {
    if let (Syntax::Go { is_strict }, true) = (syntax, text.contains("{{")) {
        return evaluate::run(&parse::template(text)?, parameters, is_strict);
    }
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, (tag, after))) = rest.split_once("{{").and_then(|(a, b)| Some((a, b.split_once("}}")?))) {
        match parameters.get(tag.trim()).and_then(Value::as_str) {
            Some(value) => out.extend([before, value]),
            None => out.extend([before, "{{", tag, "}}"]),
        }
        within_limit(out.len())?;
        rest = after;
    }
    Ok(out + rest)
}

fn within_limit(bytes: usize) -> Result<(), Failure> {
    if bytes > MAX_TEXT_BYTES { Failure::unsupported("more than 1 MiB of output") } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn go(text: &str, is_strict: bool) -> Result<String, Failure> {
        let parameters = json!({
            "name": "My_App", "count": 2, "on": true, "none": "", "tags": ["a", "b"],
            "path": {"segments": ["apps", "web"]}, "labels": {"tier": "web", "team": "shop"},
        });
        render(text, &parameters, Syntax::Go { is_strict })
    }

    #[test]
    fn flat_templates_keep_what_they_do_not_know() {
        let filled = render("{{a.b}}-{{ a.b }}-{{ c }}-{{", &json!({"a.b": "x"}), Syntax::Flat);
        assert_eq!(filled.unwrap(), "x-x-{{ c }}-{{");
    }

    #[test]
    fn go_templates_give_what_go_gives() {
        for (text, expected) in [
            ("{{.name}} {{ .count }} {{ .tags }} {{ .absent.more }}", "My_App 2 [a b] <no value>"),
            (
                "{{ index .path.segments 1 }} {{ .name | normalize }} {{ .name | lower | replace \"_\" \"\" }}",
                "web my-app myapp",
            ),
            ("{{ .none | default \"x\" }} {{ default 1 .count }} {{ dig \"a\" \"b\" `}}` . }}", "x 2 }}"),
            ("a {{- /* note */ -}} b {{- if eq .count 1 2 }} c {{ else }}d{{ end -}} e", "ab c e"),
            ("{{ if not .on }}a{{ else if and .on (hasKey . \"none\") }}b{{ else }}c{{ end }}", "b"),
            ("{{ range $k, $v := .labels }}{{ $k }}={{ $v }}/{{ $.count }} {{ end }}", "team=shop/2 tier=web/2 "),
            ("{{ range .tags }}{{ . | quote }}{{ end }}{{ with .none }}a{{ else }}b{{ end }}", "\"a\"\"b\"b"),
            ("{{ $x := 1 }}{{ if .on }}{{ $x = 2 }}{{ end }}{{ $x }} {{ (.labels).tier }}", "2 web"),
            ("{{ printf \"%s-%d%%\" .name .count | trunc 8 }} {{ ternary \"a\" \"b\" .on }}", "My_App-2 a"),
            ("{{ .tags | toJson }}{{ .labels | toYaml | nindent 2 }}", "[\"a\",\"b\"]\n  team: shop\n  tier: web"),
            ("{{ splitList \"_\" .name | last | trimSuffix \"p\" }} {{ join \"+\" .tags }}", "Ap a+b"),
        ] {
            assert_eq!(go(text, false).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn only_a_missing_key_is_a_certain_failure() {
        assert_eq!(go("{{ .path.base }}", true), Err(Failure::MissingKey("base".into())));
        assert_eq!(go("{{ and .none .absent }}", true).as_deref(), Ok(""));
        let (deep, endless) = ("{{ if 1 }}".repeat(500), "{{ range $.tags }}".repeat(25) + &"{{ end }}".repeat(25));
        for text in [
            "{{ now }}",
            "{{ .name",
            "{{ if .on }}",
            "{{ end }}",
            "{{ ( }}",
            "{{ indent 99999999 .name }}",
            &deep,
            &endless,
        ] {
            assert!(matches!(go(text, false), Err(Failure::Unsupported(_))), "{text}");
        }
    }
}
