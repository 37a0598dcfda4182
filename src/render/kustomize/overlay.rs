//! The kustomizations that kubevet writes: what an owner lays over a folder, and the request for origins.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::file::Kustomization;
use crate::common::files::relative;
use crate::common::model::{Kustomize, OwnerEdits};
use crate::render::tool::stage;
use crate::text::source::Source;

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
    if let Some(overlay) = &recipe.overlay {
        fields.extend(fields_of(overlay));
        if !overlay.components.is_empty() {
            fields.insert("components".into(), list(&overlay.components));
        }
    }
    fields
}

pub fn fields_of(overlay: &OwnerEdits) -> Fields {
    let mut fields = overlay.fields.clone();
    if overlay.spares_pod_templates
        && let Some(annotations) = fields.remove("commonAnnotations")
    {
        let transformer = json!({
            "apiVersion": "builtin",
            "kind": "AnnotationsTransformer",
            "metadata": {"name": "common-metadata"},
            "annotations": annotations,
            "fieldSpecs": [{"path": "metadata/annotations", "create": true}],
        });
        fields.insert("transformers".into(), json!([format!("{transformer}\n")]));
    }
    fields
}

/// Lists grow, maps merge, and an image or a count of replicas replaces the entry of the same name.
pub fn lay_over(fields: &mut Fields, key: &str, value: &Value) {
    match (fields.get_mut(key), value) {
        (Some(Value::Array(own)), Value::Array(more)) => {
            own.retain(|item| {
                !matches!(key, "images" | "replicas") || !more.iter().any(|image| image["name"] == item["name"])
            });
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
