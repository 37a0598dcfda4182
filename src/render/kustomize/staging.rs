//! The temporary folder that kustomize builds, where the repository's own folder will not do.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::file::is_key;
use super::inputs::{BuildInputs, Kustomizations};
use super::left_out;
use super::overlay::{Fields, lay_over, with_origins, write_kustomization};
use crate::common::files::{Repository, relative};
use crate::render::helm::ChartFiles;
use crate::render::tool::NotRendered;
use crate::render::tool::stage::{self, Stage};

/// Whether kustomize is asked which file each object comes from. With many patches, that doubles the time of a build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origins {
    Asked,
    NotAsked,
}

pub struct Staging<'a> {
    pub stage: &'a Stage,
    pub kustomizations: &'a Kustomizations,
    pub repository: &'a Repository,
    /// That of the target.
    pub folder: &'a Path,
    pub inputs: &'a BuildInputs,
}

impl Staging<'_> {
    /// A kustomization around the target, which asks for origins.
    pub fn wrap(&self) -> Result<PathBuf, NotRendered> {
        let own = self.kustomizations.fields_of(self.folder, self.inputs, self.repository);
        let list = if own.get("kind").is_some_and(|kind| kind == "Component") { "components" } else { "resources" };
        let mut fields = Fields::from_iter([(list.to_owned(), json!([relative(self.folder, self.stage.path())]))]);
        // These count only in the outermost kustomization.
        fields.extend(own.into_iter().filter(|(key, _)| key == "sortOptions" || key == "buildMetadata"));
        write_kustomization(&self.stage.path().join("kustomization.yaml"), with_origins(fields))?;
        Ok(self.stage.path().to_owned())
    }

    /// Flux and Argo CD edit the folder's kustomization rather than wrap it, and so does this, in a copy.
    pub fn copy(&self, charts: &[Arc<ChartFiles>], origins: Origins) -> Result<PathBuf, NotRendered> {
        for file in &self.inputs.files {
            stage::copy(file, &self.kustomizations.toolbox.boundary(file, self.repository), &self.stage.mirror(file))?;
        }
        for ((looked_for, folder), chart) in self.inputs.charts.iter().zip(charts) {
            for file in &chart.files {
                let copy = self.stage.mirror(&looked_for.join(file.strip_prefix(folder).unwrap_or(file)));
                stage::copy(file, &chart.boundary, &copy)?;
            }
        }
        let top = &self.folder.to_owned();
        let edited: BTreeSet<_> =
            self.inputs.redirects.keys().chain(self.inputs.left_out.keys()).chain([top]).collect();
        for folder in edited {
            let mut fields = self.kustomizations.fields_of(folder, self.inputs, self.repository);
            if let Some(bases) = self.inputs.left_out.get(folder) {
                left_out::remove(&mut fields, bases);
                allow_empty(&mut fields);
            }
            if folder == top {
                for (key, value) in &self.inputs.added {
                    lay_over(&mut fields, key, value);
                }
                allow_empty(&mut fields);
                if origins == Origins::Asked {
                    fields = with_origins(fields);
                }
            }
            if let Some(redirects) = self.inputs.redirects.get(folder) {
                let redirect = |text: &str| redirects.get(text).map(|real| format!("./{}", relative(real, folder)));
                fields.iter_mut().for_each(|(key, value)| rewrite_paths(key, value, &redirect));
            }
            let file = self.inputs.folders.get(folder).cloned().unwrap_or_else(|| folder.join("kustomization.yaml"));
            write_kustomization(&self.stage.mirror(&file), fields)?;
        }
        Ok(self.stage.mirror(top))
    }
}

/// kustomize refuses a kustomization that has nothing in it. Flux builds one.
fn allow_empty(fields: &mut Fields) {
    fields.entry("generatorOptions").or_insert(json!({}));
}

/// Rewrites the strings of a kustomization's field that name a file or a folder.
fn rewrite_paths(key: &str, value: &mut Value, rewrite: &impl Fn(&str) -> Option<String>) {
    const PATHS: &str = "resources bases components crds configurations path patchesStrategicMerge generators \
        transformers validators files env envs valuesFile additionalValuesFiles";
    match value {
        Value::String(text) if PATHS.split(' ').any(|name| is_key(key, name)) => {
            let start = text.find('=').filter(|_| is_key(key, "files")).map_or(0, |sign| sign + 1);
            if let Some(path) = rewrite(&text[start..]) {
                text.replace_range(start.., &path);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_paths(key, item, rewrite)),
        Value::Object(map) => map.iter_mut().for_each(|(key, value)| rewrite_paths(key, value, rewrite)),
        _ => {}
    }
}
