//! The functions of an ApplicationSet's templates that Argo CD adds, and those of Sprig that differ from helm's.

use std::path::Path;

use crate::common::files;
use crate::plan::deployers::gitops::templates::template_value;
use crate::text::syntax::url::{self, Url};
use crate::text::template::{self, Host};
use crate::text::trace::{Data, Value};

pub struct ArgoFunctions;

impl Host for ArgoFunctions {
    fn functions(&self) -> &[&str] {
        &["normalize", "slugify", "toYaml", "fromYaml", "fromYamlArray"]
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        let (subject, options) = arguments.split_last()?;
        let options: Vec<_> = options.iter().map(|option| &option.data).collect();
        if matches!((name, &options[..]), ("has" | "mustHas", [_])) && subject.is_nil() {
            return Some(false.into());
        }
        let text = subject.as_text()?.as_str();
        reading(name, &options, text).or_else(|| Some(rewriting(name, &options, text)?.as_str().into()))
    }
}

fn reading(name: &str, options: &[&Data], text: &str) -> Option<Value> {
    Some(match (name, options) {
        // Unlike helm's, it takes any JSON value, and gives nil for text that is none.
        ("fromJson", []) => template_value(&serde_json::from_str(text).unwrap_or_default()),
        ("mustFromJson", []) => template_value(&serde_json::from_str(text).ok()?),
        ("fromYaml", []) if matches!(text.trim(), "" | "{}") => Value::empty_map(),
        ("fromYamlArray", []) if matches!(text.trim(), "" | "[]") => Value::list([]),
        ("isAbs" | "osIsAbs", []) => text.starts_with('/').into(),
        ("urlParse", []) if !text.contains('%') => {
            let url = Url::parse(text).filter(|url| url.scheme.is_empty() || !url.host.is_empty())?;
            let scheme = url.scheme.to_lowercase();
            let parts = [
                ("scheme", &*scheme),
                ("userinfo", url.user.unwrap_or_default()),
                ("host", url.host),
                ("hostname", url.hostname()),
                ("path", url.path),
                ("query", url.query),
                ("fragment", url.fragment),
                ("opaque", ""),
            ];
            Value::map(parts.map(|(key, part)| (key, part.into())))
        }
        _ => return None,
    })
}

fn rewriting(name: &str, options: &[&Data], text: &str) -> Option<String> {
    Some(match (name, options) {
        ("normalize", []) => normalize(text),
        ("slugify", []) => template::slug(&normalize(text), 50, true)?,
        ("slugify", [Data::Int(longest @ 0..)]) => template::slug(&normalize(text), *longest as usize, true)?,
        ("slugify", [Data::Int(longest @ 0..), Data::Bool(keeps_words)]) => {
            template::slug(&normalize(text), *longest as usize, *keeps_words)?
        }
        ("clean" | "osClean", []) => cleaned(text),
        ("dir" | "osDir", []) => cleaned(&text[..text.rfind('/').map_or(0, |slash| slash + 1)]),
        ("base" | "osBase", []) => {
            let last = text.rsplit('/').find(|step| !step.is_empty());
            last.unwrap_or(if text.is_empty() { "." } else { "/" }).into()
        }
        ("urlquery", []) => url::escape(text, b"-_.~ ").replace(' ', "+"),
        ("regexQuoteMeta", []) => {
            let escape =
                |letter| if r"\.+*?()|[]{}^$".contains(letter) { format!("\\{letter}") } else { String::from(letter) };
            text.chars().map(escape).collect()
        }
        _ => return None,
    })
}

/// Go's `path.Clean`.
fn cleaned(path: &str) -> String {
    let tidy = files::normalize(Path::new(path)).to_string_lossy().replace('\\', "/");
    if tidy.is_empty() { ".".into() } else { tidy }
}

/// Argo CD's way to make text a DNS name.
pub fn normalize(text: &str) -> String {
    let name = text.to_lowercase().replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.', "-");
    name[..name.len().min(253)].trim_matches(['-', '.']).into()
}
