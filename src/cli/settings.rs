//! Lays the command line over `kubevet.yaml`.

use std::path::{Path, PathBuf};

use super::arguments::{Inputs, Rules};
use crate::config::{ChartOptions, DEFAULT_TIMEOUT, Exclude, NEWEST_MINOR, Settings};
use crate::model::Fatal;

/// A flag replaces a single value of the file, and adds to a list.
pub fn load(inputs: &Inputs, rules: &Rules) -> Result<Settings, Fatal> {
    let here = existing("the working directory", Path::new("."))?;
    let mut settings = Settings { kubernetes_minor: NEWEST_MINOR, timeout: DEFAULT_TIMEOUT, ..Settings::default() };
    settings.root = inputs.root.as_deref().map(|root| existing("--root", root)).transpose()?;
    settings.kubernetes_minor = inputs.kubernetes_version.unwrap_or(settings.kubernetes_minor);
    settings.timeout = inputs.timeout.unwrap_or(settings.timeout);
    settings.apply_mode = rules.apply_mode.or(settings.apply_mode);
    settings.vars.extend(inputs.var.iter().cloned());
    let excludes = inputs.exclude.iter().map(|pattern| Exclude { folder: here.clone(), pattern: pattern.clone() });
    settings.excludes.extend(excludes);
    let located =
        |place: &String| if place.contains("://") { place.clone() } else { here.join(place).display().to_string() };
    settings.crds.extend(rules.crds.iter().map(located));
    settings.schema_locations.extend(rules.schema_location.iter().cloned());
    for policies in &rules.policies {
        settings.policies.push(existing("--policies", policies)?);
    }
    settings.chart = ChartOptions {
        values: inputs.values.iter().map(|file| existing("--values", file)).collect::<Result<_, _>>()?,
        set: inputs.set.iter().map(|(key, value)| format!("{key}={value}")).collect(),
        release_name: inputs.release_name.clone(),
        namespace: inputs.namespace.clone(),
    };
    settings.allow_network = inputs.allow_network;
    settings.cache_renders = !inputs.no_cache;
    settings.cache_folder = match std::env::var_os("KUBEVET_CACHE_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) => Some(here.join(folder)),
        None => dirs::cache_dir().map(|folder| folder.join("kubevet")),
    };
    Ok(settings)
}

fn existing(what: &str, path: &Path) -> Result<PathBuf, Fatal> {
    dunce::canonicalize(path).map_err(|error| Fatal(format!("cannot read {what} {}: {error}", path.display())))
}
