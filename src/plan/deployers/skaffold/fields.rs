//! The fields of one configuration: their templates, their paths, and the images that Skaffold builds.

use std::path::PathBuf;

use super::config::Config;
use crate::common::model::{Applier, Doubt, Recipe, Unknown};
use crate::plan::deployers::deployment::Deployment;
use crate::plan::deployers::evaluation::{Evaluated, Evaluation, text_of};
use crate::text::template::{Defines, Host};
use crate::text::trace::{Origin, Text, Value};

pub struct Fields<'a> {
    pub evaluation: &'a Evaluation<'a>,
    pub config: &'a Config,
    /// The names of those that any configuration of this run builds.
    pub images: &'a [Text],
}

/// A template reads the variables of the process, and those that describe the built images, as its keys.
impl Host for Fields<'_> {
    fn functions(&self) -> &[&str] {
        &["cmd", "env"]
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        let at = arguments.first().map(Value::whole).unwrap_or_default();
        match (name, arguments) {
            ("cmd", _) => Some(self.evaluation.sample(name, &at).into()),
            ("env", [variable]) => Some(self.evaluation.optional_variable(variable.as_str(), &at).into()),
            _ => self.evaluation.call_on_samples(name, arguments, &at),
        }
    }

    fn absent_key(&self, _parent: &Value, key: &str, at: &Origin) -> Option<Value> {
        if key.starts_with("IMAGE_DIGEST") && self.evaluation.known(key).is_none() {
            // The text around a digest is checked too, so it must have the form of one.
            return Some(Text::new(format!("sha256:{}", "0".repeat(64)), at.derived()).into());
        }
        Some(self.evaluation.optional_variable(key, at).into())
    }
}

impl Fields<'_> {
    pub fn filled(&self, field: &Value) -> Evaluated<Text> {
        let text = text_of(field);
        if !text.as_str().contains("{{") {
            return Ok(text);
        }
        self.evaluation.run(&text, &Value::empty_map(), &Defines::default(), self)
    }

    /// `None` if it is empty.
    pub fn text(&self, field: &Value) -> Evaluated<Option<String>> {
        let text = self.filled(field)?;
        Ok((text.len() > 0).then(|| text.as_str().into()))
    }

    /// A path, and the folder that it starts at. For the file that the command names, that is the working directory.
    pub fn path(&self, field: &Value) -> Evaluated<(PathBuf, Text)> {
        let (written, repository) = (self.filled(field)?, self.evaluation.repository);
        let own = self.config.file.parent().unwrap_or(&self.config.file);
        if !self.config.is_required {
            for folder in own.ancestors().take_while(|folder| folder.starts_with(repository.root())) {
                if !self.evaluation.matches(folder, written.as_str()).is_empty() {
                    return Ok((folder.into(), written));
                }
            }
        }
        Ok((own.into(), written))
    }

    pub fn kubectl_applier(&self) -> Applier {
        let flags = ["kubectl", "kustomize"].map(|it| self.config.spec.dig(&["deploy", it, "flags", "apply"]).items());
        let is_server_side = |flag: &Value| matches!(flag.as_str(), "--server-side" | "--server-side=true");
        if flags.iter().flatten().any(is_server_side) { Applier::ServerSide } else { Applier::ClientSide }
    }

    pub fn deployment(
        &self,
        at: &Origin,
        name: &str,
        describe: impl FnOnce(&mut Deployment) -> Evaluated<Recipe>,
    ) -> Deployment {
        let mut out = self.evaluation.deployment(at, |out| {
            self.evaluation.spend(100 * self.images.len())?;
            for image in self.images {
                let doubt = Doubt::new(Unknown::Image(image.as_str().into()), "Skaffold builds the image");
                out.doubts.push(doubt.at(self.evaluation.place(&image.origin())));
            }
            describe(out)
        });
        out.label = self.evaluation.label(name);
        out
    }
}
