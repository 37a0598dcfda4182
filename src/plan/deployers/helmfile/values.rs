//! The lists of values that an environment and a release have: files, templates and maps.

use std::path::{Path, PathBuf};

use super::functions::Templates;
use super::secrets;
use crate::common::files::has_extension;
use crate::plan::deployers::evaluation::{Evaluated, is_encrypted, text_of};
use crate::text::trace::{Origin, Text, Value};

/// One map of values.
pub enum Layer {
    /// A file that is used as it is stored.
    File(PathBuf, Text),
    /// What a template has printed.
    Printed(Text),
    Map(Value),
    /// Not even its keys are known. The origin is the entry that names it.
    Unknown(Origin),
}

/// Where the entries of a list are read.
pub struct ValuesList<'a> {
    pub templates: &'a Templates<'a>,
    pub folder: &'a Path,
    /// What a `.gotmpl` file is given.
    pub dot: &'a Value,
    /// `missingFileHandler` lets helmfile go on without a file.
    pub may_lack_files: bool,
    /// A hook runs first, and may write a file.
    pub hooks: &'a [Value],
}

impl ValuesList<'_> {
    pub fn layers(&self, entry: &Value) -> Evaluated<Vec<Layer>> {
        let evaluation = self.templates.evaluation;
        if entry.is_map() {
            return Ok(vec![Layer::Map(entry.clone())]);
        }
        let (written, at) = (text_of(entry), entry.whole());
        if written.as_str().contains("://") || evaluation.is_unknown_path(self.folder, written.as_str()) {
            return Ok(vec![Layer::Unknown(at)]);
        }
        let files = evaluation.matches(self.folder, written.as_str());
        if files.is_empty() {
            let file = self.folder.join(written.as_str());
            if evaluation.is_supplied_later(&file) || self.is_named_by_a_hook(&file) {
                return Ok(vec![Layer::Unknown(at)]);
            }
            return if self.may_lack_files { Ok(Vec::new()) } else { Err(evaluation.missing(&file, &at)) };
        }
        let mut layers = Vec::new();
        for file in files {
            layers.extend(self.file(file, &at)?);
        }
        Ok(layers)
    }

    /// The layers of an entry under `secrets`.
    pub fn secret_layers(&self, entry: &Value) -> Evaluated<Vec<Layer>> {
        let mut layers = self.layers(entry)?;
        for layer in &mut layers {
            if let Some(values) = self.map_of(layer)? {
                *layer = Layer::Map(secrets::without_ciphertext(&values, self.templates.evaluation));
            }
        }
        Ok(layers)
    }

    /// `None` if it is unknown.
    pub fn map_of(&self, layer: &Layer) -> Evaluated<Option<Value>> {
        let (Layer::File(_, text) | Layer::Printed(text)) = layer else {
            return Ok(if let Layer::Map(map) = layer { Some(map.clone()) } else { None });
        };
        let evaluation = self.templates.evaluation;
        match evaluation.documents(text)?.into_iter().next() {
            Some(other) if !other.is_map() => {
                Err(evaluation.refusal(&text.origin(), "the values are no map".into(), "write them as `key: value`"))
            }
            map => Ok(Some(map.unwrap_or_else(Value::empty_map))),
        }
    }

    pub fn is_named_by_a_hook(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut words = self.hooks.iter().flat_map(|hook| hook.at("args").items());
        words.any(|word| word.as_str().contains(&*name))
    }

    fn file(&self, file: PathBuf, named: &Origin) -> Evaluated<Vec<Layer>> {
        let evaluation = self.templates.evaluation;
        let text = evaluation.read(&file, named)?;
        if is_encrypted(&text) || has_extension(&file, &["hcl"]) {
            return Ok(vec![Layer::Unknown(named.clone())]);
        }
        if !has_extension(&file, &["gotmpl"]) {
            return Ok(vec![Layer::File(file, text)]);
        }
        let printed = self.templates.render(&text, self.dot, file.parent().unwrap_or(self.folder))?;
        let whole = Layer::Printed(printed.clone());
        // A sample on a line of its own may stand for a block of YAML, such as one that `exec` prints.
        match evaluation.without_sample_lines(&printed) {
            Some(rest) if self.map_of(&whole).is_err() => Ok(vec![Layer::Printed(rest), Layer::Unknown(named.clone())]),
            _ => Ok(vec![whole]),
        }
    }
}

/// Whether the first of these settings of `missingFileHandler` that is set lets a file be absent.
pub fn may_lack_files(holders: &[&Value]) -> bool {
    let mut handlers = holders.iter().map(|holder| holder.at("missingFileHandler"));
    handlers.find(Value::is_true).is_some_and(|handler| handler.as_str() != "Error")
}
