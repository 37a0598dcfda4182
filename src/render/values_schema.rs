//! Finds a `values.schema.json` that would make helm open a file or a URL.

use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;

use super::archive::{self, MAX_UNPACKED_BYTES};
use crate::config::is_url;
use crate::model::Gap;
use crate::repository::has_extension;

const FILE_NAME: &str = "values.schema.json";

const MAX_ARCHIVE_DEPTH: usize = 8;

pub fn gap(chart: &str) -> Gap {
    Gap::new(
        format!("{FILE_NAME} of {chart} refers to another file or a URL, so it is not applied"),
        "copy the definitions into it; for an https URL, --allow-network does too",
    )
}

/// Whether a file of a chart is such a schema, or an archive that may hold one.
pub fn leads_away(file: &Path, allow_network: bool) -> bool {
    is_candidate(file)
        && std::fs::File::open(file).and_then(|mut content| scan(file, &mut content, allow_network, 0)).unwrap_or(true)
}

fn is_candidate(file: &Path) -> bool {
    file.ends_with(FILE_NAME) || is_archive(file)
}

fn is_archive(file: &Path) -> bool {
    has_extension(file, &["tgz"]) && file.parent().is_some_and(|folder| folder.ends_with("charts"))
}

fn scan(file: &Path, content: &mut dyn Read, allow_network: bool, depth: usize) -> io::Result<bool> {
    if !is_archive(file) {
        let mut bytes = Vec::new();
        content.take(MAX_UNPACKED_BYTES).read_to_end(&mut bytes)?;
        let text = crate::source::decode(bytes);
        // helm reports a schema that is not JSON, but may read what is only too deep or odd for serde.
        let unreadable = || text.contains("$ref") || text.contains("\\u") || text.contains("Ref\"");
        return Ok(
            serde_json::from_str(&text).map_or_else(|_| unreadable(), |schema| refers_out(&schema, allow_network))
        );
    }
    if depth == MAX_ARCHIVE_DEPTH {
        return Ok(true);
    }
    for entry in archive::open(content).entries()? {
        let mut entry = entry?;
        // helm takes a backslash for a separator.
        let name = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let name = crate::repository::normalize(Path::new(&name));
        if is_candidate(&name) && scan(&name, &mut entry, allow_network, depth + 1)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn refers_out(schema: &Value, allow_network: bool) -> bool {
    let is_harmless = |key: &str, url: &str| {
        let is_known_draft = || {
            let draft = url.trim_start_matches("https://").trim_start_matches("http://").trim_end_matches('#');
            let drafts = ["", "/draft-04", "/draft-06", "/draft-07", "/draft/2019-09", "/draft/2020-12"];
            drafts.iter().any(|name| draft == format!("json-schema.org{name}/schema"))
        };
        !matches!(key, "$ref" | "$dynamicRef" | "$recursiveRef" | "$schema")
            || url.is_empty()
            || url.starts_with('#')
            || (allow_network && is_url(url))
            || (key == "$schema" && is_known_draft())
    };
    match schema {
        Value::Array(items) => items.iter().any(|item| refers_out(item, allow_network)),
        Value::Object(entries) => entries.iter().any(|(key, value)| match value {
            Value::String(url) => !is_harmless(key, url),
            _ => refers_out(value, allow_network),
        }),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive(name: &str, content: &[u8]) -> Vec<u8> {
        let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, name, content).unwrap();
        builder.into_inner().unwrap().finish().unwrap()
    }

    #[test]
    fn references_are_found_in_files_and_nested_archives() {
        let cases = [
            (r##"{"$schema": "http://json-schema.org/draft-07/schema#", "items": {"$ref": "#/a"}}"##, false),
            (r#"{"properties": {"$ref": {"type": "string"}}}"#, false),
            (r#"{"allOf": [{"$ref": "file:///private.json"}]}"#, true),
            (r#"{"\u0024ref": "../private.json"}"#, true),
            (r#"{"$schema": "https://example.com/schema"}"#, true),
        ];
        for (schema, expected) in cases {
            assert_eq!(scan(Path::new(FILE_NAME), &mut schema.as_bytes(), false, 0).unwrap(), expected, "{schema}");
            let nested = archive("a/charts/b.tgz", &archive("b/values.schema.json", schema.as_bytes()));
            assert_eq!(scan(Path::new("charts/a.tgz"), &mut &nested[..], false, 0).unwrap(), expected, "{schema}");
        }
    }
}
