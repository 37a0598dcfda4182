//! `kubevet crds pull`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::kubectl::Kubectl;
use crate::common::model::Fatal;
use crate::text::syntax::names;

pub const PATH: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Save the cluster's CRDs in a folder that you can commit
    Pull(Pull),
}

#[derive(Debug, clap::Args)]
pub struct Pull {
    /// The folder to write one file for each CRD into
    #[arg(default_value = ".kubevet/crds")]
    folder: PathBuf,
    #[command(flatten)]
    kubectl: Kubectl,
    /// Only the CRDs of this API group and of the groups under it
    #[arg(long, value_name = "GROUP")]
    group: Vec<String>,
}

pub fn run(Command::Pull(pull): &Command) -> Result<(), Fatal> {
    let cannot_write = |error| Fatal(format!("cannot write to {}: {error}", pull.folder.display()));
    let mut definitions = pull.kubectl.list(PATH, essentials)?;
    definitions.retain(|definition| pull.wants(definition));
    if definitions.is_empty() {
        return Err(Fatal(format!(
            "the cluster has no CRDs{}",
            if pull.group.is_empty() { "" } else { " in these groups" }
        )));
    }
    std::fs::create_dir_all(&pull.folder).map_err(cannot_write)?;
    for definition in &definitions {
        let name = definition["metadata"]["name"].as_str().filter(|name| names::dns_subdomain(name).is_ok());
        let name = name.ok_or_else(|| Fatal("kubectl gave a CRD without a valid name".into()))?;
        // JSON, because YAML writers disagree with kubectl on which words, such as `on`, need quotes.
        let text = format!("{definition:#}\n");
        std::fs::write(pull.folder.join(format!("{name}.json")), text).map_err(cannot_write)?;
    }
    let folder = pull.folder.display();
    anstream::println!("saved {} CRDs; use them with --crds {folder}", definitions.len());
    Ok(())
}

impl Pull {
    fn wants(&self, definition: &Value) -> bool {
        let group = format!(".{}", definition["spec"]["group"].as_str().unwrap_or_default());
        self.group.is_empty() || self.group.iter().any(|wanted| group.ends_with(&format!(".{wanted}")))
    }
}

/// What checking needs, and nothing that differs between clusters.
pub fn essentials(definition: &Value) -> Value {
    const APPROVAL: &str = "api-approved.kubernetes.io";
    let mut spec = definition["spec"].clone();
    remove(&mut spec, "conversion");
    for version in spec.get_mut("versions").and_then(Value::as_array_mut).into_iter().flatten() {
        remove(version, "additionalPrinterColumns");
        version.pointer_mut("/schema/openAPIV3Schema").into_iter().for_each(remove_descriptions);
    }
    let mut metadata = json!({"name": definition["metadata"]["name"]});
    if let Some(approval) = definition["metadata"]["annotations"].get(APPROVAL) {
        metadata["annotations"] = json!({APPROVAL: approval});
    }
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
}

fn remove(map: &mut Value, key: &str) {
    map.as_object_mut().map(|map| map.remove(key));
}

/// A property or a default may be called `description` too, so this follows the schema's structure.
fn remove_descriptions(schema: &mut Value) {
    remove(schema, "description");
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(remove_descriptions),
            ("items" | "additionalProperties", inner) => remove_descriptions(inner),
            _ => {}
        }
    }
}
