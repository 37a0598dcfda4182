//! The values of variables for which the settings are evaluated again: environments, profiles, and parts of paths.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// The environment that helmfile takes if the command names none.
pub const DEFAULT: &str = "default";

#[derive(Default)]
pub struct Choices {
    /// A variable whose values the settings list.
    declared: Option<(String, Vec<String>)>,
    /// For each file that fits a path, the variable and the value that make it fit.
    guessed: BTreeMap<PathBuf, (String, String)>,
}

/// The variables that have a value in one evaluation.
#[derive(Clone, Default)]
pub struct Chosen {
    /// In the order in which they were chosen.
    pub variables: Vec<(String, String)>,
    /// Nobody may ever deploy with it: a value was taken from the name of a file, or is only the base of the others.
    pub is_guessed: bool,
}

impl Choices {
    pub fn declare(&mut self, variable: &str, values: Vec<String>) {
        self.declared = Some((variable.into(), values));
    }

    pub fn guess(&mut self, variable: &str, value: &str, file: PathBuf) {
        // `prod-secrets.yaml` fits both `$ENV.yaml` and `$ENV-secrets.yaml`, and the latter is meant.
        if self.guessed.get(&file).is_none_or(|(_, earlier)| earlier.len() > value.len()) {
            self.guessed.insert(file, (variable.into(), value.into()));
        }
    }

    /// The evaluations that replace this one, each with one more variable. `named` are the files that it names in full.
    pub fn after(mut self, chosen: &Chosen, named: &[PathBuf]) -> Vec<Chosen> {
        self.guessed.retain(|file, _| !named.contains(file));
        let first_guessed = self.guessed.values().next().map(|(variable, _)| (variable.clone(), Vec::new()));
        let declared = self.declared.filter(|(_, values)| !values.is_empty());
        let Some((variable, declared)) = declared.or(first_guessed) else { return Vec::new() };
        let guessed = self.guessed.into_values().filter(|(name, value)| *name == variable && !declared.contains(value));
        let guessed: BTreeSet<_> = guessed.map(|(_, value)| value).collect();
        let has_others = declared.len() + guessed.len() > 1;
        let next = |value: &String| Chosen {
            variables: [&chosen.variables[..], &[(variable.clone(), value.clone())]].concat(),
            is_guessed: chosen.is_guessed || guessed.contains(value) || (value == DEFAULT && has_others),
        };
        declared.iter().chain(&guessed).map(next).collect()
    }
}
