//! JSON Schemas for the files in ConfigMaps and Secrets.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::cluster::Pattern;
use crate::common::model::Object;
use crate::text::syntax::likeness::without_hash;
use crate::text::yaml::Document;

/// Binds a JSON Schema to the entries of ConfigMaps and Secrets that hold a YAML or JSON file.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "FileSchema")]
pub struct WrittenFileSchema {
    /// A glob for the name of the ConfigMap or Secret, without kustomize's hash; any if it is left out.
    name: Option<Pattern>,
    /// A glob for the key of the entry.
    key: Pattern,
    /// The file of the schema, in JSON or YAML.
    pub schema: PathBuf,
}

impl WrittenFileSchema {
    pub fn is_for(&self, object: &Object, key: &str) -> bool {
        let names = [Some(object.name()), without_hash(object.name())];
        self.key.matches(key)
            && self.name.as_ref().is_none_or(|glob| names.into_iter().flatten().any(|it| glob.matches(it)))
    }
}

#[derive(Clone, Debug)]
pub struct FileSchema {
    pub written: WrittenFileSchema,
    pub schema: Arc<Document>,
}
