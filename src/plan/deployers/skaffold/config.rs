//! The configurations that one run of Skaffold takes: a file's, and those that they require, with their profiles.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::common::files::normalize;
use crate::common::model::Gap;
use crate::plan::deployers::evaluation::{Evaluated, Evaluation, MAX_NESTING, Stop};
use crate::text::syntax::suggest;
use crate::text::trace::{Origin, Value, json_patch};

/// The sections that decide what is deployed.
const SECTIONS: [&str; 3] = ["build", "manifests", "deploy"];

pub struct Config {
    pub file: PathBuf,
    pub spec: Value,
    /// Another file requires it, so its paths start at its own folder and not where Skaffold is run.
    pub is_required: bool,
    /// It has profiles, and none of them is active.
    pub has_unused_profiles: bool,
}

pub struct Loader<'a> {
    evaluation: &'a Evaluation<'a>,
    /// The one that the command names. Skaffold hands it on to every configuration.
    profile: &'a str,
    /// By file and position.
    visited: BTreeSet<(PathBuf, usize)>,
    /// The names of all the profiles that were met, in their order.
    pub profiles: Vec<String>,
    /// Each comes after those that it requires.
    pub configs: Vec<Result<Config, (PathBuf, Stop)>>,
}

/// An entry of `requires`, or the file that the command names.
#[derive(Default)]
struct Requirement {
    /// Empty for all of the file's configurations.
    names: Vec<Value>,
    profiles: Vec<Value>,
    named: Origin,
    is_of_another_file: bool,
    depth: usize,
}

impl<'a> Loader<'a> {
    pub fn load(root: &Path, profile: &'a str, evaluation: &'a Evaluation<'a>) -> Self {
        let mut loader =
            Self { evaluation, profile, visited: BTreeSet::new(), profiles: Vec::new(), configs: Vec::new() };
        if let Err(stop) = loader.visit(root, &Requirement::default()) {
            loader.configs.push(Err((root.into(), stop)));
        }
        loader
    }

    fn visit(&mut self, file: &Path, requirement: &Requirement) -> Evaluated<()> {
        if requirement.depth > MAX_NESTING {
            return Err(self.evaluation.too_deep(&requirement.named));
        }
        let documents = self.evaluation.documents(&self.evaluation.read(file, &requirement.named)?)?;
        let name_of = |spec: &Value| spec.dig(&["metadata", "name"]);
        let names: Vec<_> = documents.iter().map(name_of).collect();
        if let Some(absent) = requirement.names.iter().find(|name| !names.contains(name)).and_then(Value::as_text) {
            let similar = suggest::nearest(absent.as_str(), names.iter().map(Value::as_str));
            return Err(self.evaluation.undefined("configuration", absent, similar));
        }
        for (position, spec) in documents.into_iter().enumerate() {
            let is_selected = requirement.names.is_empty() || requirement.names.contains(&name_of(&spec));
            if is_selected
                && spec.at("apiVersion").as_str().starts_with("skaffold/")
                && self.visited.insert((file.into(), position))
            {
                let config = self.config(file, spec, requirement);
                self.configs.push(config.map_err(|stop| (file.into(), stop)));
            }
        }
        Ok(())
    }

    fn config(&mut self, file: &Path, spec: Value, requirement: &Requirement) -> Evaluated<Config> {
        let mut active = Vec::new();
        for profile in spec.at("profiles").items() {
            let name = profile.at("name");
            if !self.profiles.iter().any(|known| known == name.as_str()) {
                self.profiles.push(name.as_str().into());
            }
            if name.as_str() == self.profile || requirement.profiles.contains(&name) {
                apply(&profile, &spec, self.evaluation)?;
                active.push(name);
            }
        }
        for entry in spec.at("requires").items() {
            if let Err(stop) = self.require(&entry, file, &active, requirement) {
                self.configs.push(Err((file.into(), stop)));
            }
        }
        let has_unused_profiles = active.is_empty() && spec.at("profiles").is_true();
        Ok(Config { file: file.into(), spec, is_required: requirement.is_of_another_file, has_unused_profiles })
    }

    fn require(&mut self, entry: &Value, from: &Path, active: &[Value], outer: &Requirement) -> Evaluated<()> {
        let written = entry.at("path");
        let mut file = from.to_owned();
        if written.is_true() {
            file = normalize(&from.with_file_name(written.as_str()));
        }
        let is_remote = ["git", "googleCloudStorage", "googleCloudBuildRepoV2"].iter().any(|it| entry.at(it).is_true());
        if is_remote || written.as_str().contains("://") || self.evaluation.is_supplied_later(&file) {
            let reason = "Skaffold requires a configuration that is not in the repository";
            return Err(Gap::new(reason, "run kubevet in the repository that holds it").into());
        }
        if self.evaluation.repository.files.is_dir(&file) {
            file.push("skaffold.yaml");
        }
        let is_activated = |profile: &Value| {
            let by = profile.at("activatedBy").items();
            by.is_empty() || by.iter().any(|name| active.contains(name))
        };
        let profiles = entry.at("activeProfiles").items().into_iter().filter(is_activated);
        let requirement = Requirement {
            names: entry.at("configs").items(),
            profiles: profiles.map(|profile| profile.at("name")).collect(),
            named: if written.is_true() { written.whole() } else { entry.whole() },
            is_of_another_file: outer.is_of_another_file || file != from,
            depth: outer.depth + 1,
        };
        self.visit(&file, &requirement)
    }
}

/// A profile replaces what it sets within each section, and then patches the result.
fn apply(profile: &Value, spec: &Value, evaluation: &Evaluation<'_>) -> Evaluated<()> {
    for section in SECTIONS {
        let base = spec.ensure(&[section], &profile.origin);
        for (key, value) in profile.at(section).entries() {
            if value.is_map() || value.is_true() {
                base.set(&key, value.deep_copy());
            }
        }
    }
    for patch in profile.at("patches").items() {
        let path = patch.at("path");
        let decides = |start: &&str| path.as_str().starts_with(*start);
        if !patch.at("op").is_true() {
            patch.set("op", "replace".into());
        }
        // A `copy` may double the size each time.
        evaluation.pay_for(spec)?;
        if json_patch::operate(spec, &patch).is_none() && ["/manifests", "/deploy"].iter().any(decides) {
            let reason = "a profile of Skaffold patches a field that is not there, unless another profile adds it";
            return Err(Gap::new(reason, "correct the patch, or pipe `skaffold render` to `kubevet -`").into());
        }
    }
    Ok(())
}
