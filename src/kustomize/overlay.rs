//! The kustomizations that kubevet writes: what an owner lays over a folder, and the request for origins.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::file::Kustomization;
use crate::model::{Kustomize, OwnerEdits};
use crate::repository::relative;
use crate::source::Source;
use crate::tool::stage;

pub type Fields = Map<String, Value>;

pub fn parse(fields: &Fields) -> Option<Kustomization> {
    Kustomization::parse(&Source::generated(json!(fields).to_string())).ok()
}

pub fn added_fields(recipe: &Kustomize) -> Fields {
    let list = |paths: &[PathBuf]| paths.iter().map(|path| format!("./{}", relative(path, &recipe.folder))).collect();
    let mut fields = Fields::new();
    if let Some(resources) = &recipe.generated {
        fields.insert("resources".into(), list(resources));
    }
    if let Some(OwnerEdits { fields: laid, components, .. }) = &recipe.overlay {
        fields.extend(laid.clone());
        if !components.is_empty() {
            fields.insert("components".into(), list(components));
        }
    }
    fields
}

/// Lists grow, maps merge, and an image replaces the entry of the same name.
pub fn lay_over(fields: &mut Fields, key: &str, value: &Value) {
    match (fields.get_mut(key), value) {
        (Some(Value::Array(own)), Value::Array(more)) => {
            own.retain(|item| key != "images" || !more.iter().any(|image| image["name"] == item["name"]));
            own.extend(more.clone());
        }
        (Some(Value::Object(own)), Value::Object(more)) => own.extend(more.clone()),
        _ => drop(fields.insert(key.into(), value.clone())),
    }
}

pub fn with_origins(mut fields: Fields) -> Fields {
    lay_over(&mut fields, "buildMetadata", &json!(["originAnnotations"]));
    fields
}

pub fn write_kustomization(file: &Path, fields: Fields) -> std::io::Result<()> {
    stage::write(file, Value::Object(fields).to_string())
}
