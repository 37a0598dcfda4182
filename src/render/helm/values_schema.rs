//! Finds a `values.schema.json` that would make helm open a file or a URL.

use std::path::Path;

use serde_json::Value;

use super::ChartFiles;
use crate::common::config::{Settings, is_url};
use crate::common::files::has_extension;
use crate::common::model::Gap;

const FILE_NAME: &str = "values.schema.json";

const MAX_ARCHIVE_DEPTH: usize = 8;

pub fn gap(chart: &str) -> Gap {
    Gap::new(
        format!("{FILE_NAME} of {chart} refers to another file or a URL, so it is not applied"),
        "copy the definitions into it; for an https URL, `check --allow-network` without --allow-host does too",
    )
}

/// Whether a chart has such a schema, or an archive that may hold one.
pub fn leads_away(chart: &ChartFiles, settings: &Settings) -> bool {
    scan(chart, settings, 0)
}

fn scan(chart: &ChartFiles, settings: &Settings, depth: usize) -> bool {
    chart.files.iter().any(|file| {
        if is_archive(file) {
            return depth == MAX_ARCHIVE_DEPTH
                || chart.unpack(file).map_or(true, |inner| scan(&inner, settings, depth + 1));
        }
        file.ends_with(FILE_NAME)
            && chart.read(file).is_none_or(|source| match serde_json::from_str(source.text()) {
                Ok(schema) => refers_out(&schema, settings),
                // helm reports a schema that is not JSON, but may read what is only too deep or odd for serde.
                Err(_) => ["$ref", "\\u", "Ref\""].iter().any(|sign| source.text().contains(sign)),
            })
    })
}

fn is_archive(file: &Path) -> bool {
    has_extension(file, &["tgz"]) && file.parent().is_some_and(|folder| folder.ends_with("charts"))
}

fn refers_out(schema: &Value, settings: &Settings) -> bool {
    let is_harmless = |key: &str, url: &str| {
        let is_known_draft = || {
            let draft = url.trim_start_matches("https://").trim_start_matches("http://").trim_end_matches('#');
            let drafts = ["", "/draft-04", "/draft-06", "/draft-07", "/draft/2019-09", "/draft/2020-12"];
            drafts.iter().any(|name| draft == format!("json-schema.org{name}/schema"))
        };
        !matches!(key, "$ref" | "$dynamicRef" | "$recursiveRef" | "$schema")
            || url.is_empty()
            || url.starts_with('#')
            || (settings.network.is_open_to_renderers && is_url(url))
            || (key == "$schema" && is_known_draft())
    };
    match schema {
        Value::Array(items) => items.iter().any(|item| refers_out(item, settings)),
        Value::Object(entries) => entries.iter().any(|(key, value)| match value {
            Value::String(url) => !is_harmless(key, url),
            _ => refers_out(value, settings),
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
            let nested = archive("a/charts/b.tgz", &archive("b/values.schema.json", schema.as_bytes()));
            for (name, content) in [(FILE_NAME, schema.as_bytes()), ("charts/a.tgz", &nested)] {
                let folder = tempfile::tempdir().unwrap();
                crate::render::tool::stage::write(&folder.path().join(name), content).unwrap();
                let chart = ChartFiles::list(folder.path(), &Settings::default().files.only(folder.path()));
                assert_eq!(leads_away(&chart, &Settings::default()), expected, "{name} {schema}");
            }
        }
    }
}
