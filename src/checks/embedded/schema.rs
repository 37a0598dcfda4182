//! A file of a team's own program, against the JSON Schema that `kubevet.yaml` binds to it.

use super::file;
use super::rules::FILE_SCHEMA;
use super::shape::is_unfilled;
use crate::checks::{Cursor, custom};
use crate::common::model::{Fault, Gap};
use crate::text::yaml;

pub fn check(field: Cursor<'_>, key: &str, text: &str) {
    let bindings = field.context().settings.file_schemas.iter();
    for binding in bindings.filter(|binding| binding.written.is_for(field.object(), key)) {
        if text.starts_with("ENC[") {
            return field.unchecked(Gap::new("a file with a schema is encrypted", "check it before it is encrypted"));
        }
        if let Err(error) = yaml::parse_str(text) {
            let fault = Fault::new(
                &FILE_SCHEMA,
                format!("the file has a schema, but is neither YAML nor JSON: {}", error.message),
            );
            return field.report(fault.help("correct its syntax"));
        }
        file::check(field, text, |root| {
            let verdict = custom::against_json_schema(root, &binding.schema, &FILE_SCHEMA);
            verdict.gaps.into_iter().for_each(|gap| field.unchecked(gap));
            for fault in verdict.faults {
                if !is_unfilled(root.object().root().nearest(fault.field.steps()).0) {
                    root.report(fault);
                }
            }
        });
    }
}
