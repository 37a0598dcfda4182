//! Lays the command line over `kubevet.yaml`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::request::{Checks, Inputs};
use crate::common::config::cluster::Knowledge;
use crate::common::config::file::SettingsFile;
use crate::common::config::network::Network;
use crate::common::config::{self, ChartOptions, DEFAULT_TIMEOUT, Exclude, Settings, Workspace};
use crate::common::model::{Fatal, Values};
use crate::kubernetes::schema::builtin::{NEWEST, OLDEST};
use crate::text::path::FieldPath;

pub struct Setup {
    /// Of several Kubernetes versions, those for the newest.
    pub settings: Settings,
    pub other_versions: Vec<Settings>,
    pub workspace: Workspace,
    pub file: Option<SettingsFile>,
}

impl Setup {
    /// The baseline that a check reads.
    pub fn baseline(&self, checks: &Checks) -> Result<Option<PathBuf>, Fatal> {
        match (&checks.write_baseline, &checks.baseline, &self.file) {
            (None, Some(path), _) => self.workspace.named("--baseline", path).map(Some),
            (None, None, Some(file)) => file.baseline(),
            _ => Ok(None),
        }
    }
}

/// `base` has the files and the cache folder. A flag replaces a single value of the file, and adds to a list.
pub fn load(inputs: &Inputs, checks: &Checks, base: &Settings) -> Result<Setup, Fatal> {
    let workspace = Workspace::new(&inputs.paths, inputs.root.as_deref(), &base.files)?;
    let file = SettingsFile::find(inputs.config.as_deref(), &workspace)?;
    let mut common = Settings { kubernetes_minor: NEWEST, timeout: DEFAULT_TIMEOUT, ..base.clone() };
    common.catalogs = config::PUBLIC_CATALOGS.map(String::from).into();
    if let Some(file) = &file {
        file.lay_over(&mut common)?;
    }
    lay_inputs(inputs, &workspace, &mut common)?;
    lay_checks(checks, &workspace, &mut common)?;

    let with_version = |minor| {
        let mut settings = common.clone();
        lay_clusters(inputs, file.as_ref(), minor, &workspace, &mut settings).map(|()| settings)
    };
    let mut minors = chosen_minors(inputs, file.as_ref())?;
    let newest = minors.pop_last();
    let mut settings = with_version(newest)?;
    if newest.is_none() && settings.cluster.file().is_none() {
        settings.older =
            (OLDEST..NEWEST).rev().map(|it| Settings { kubernetes_minor: it, ..settings.clone() }).collect();
    }
    let other_versions = minors.into_iter().rev().map(Some).map(with_version).collect::<Result<_, _>>()?;
    Ok(Setup { settings, other_versions, workspace, file })
}

fn chosen_minors(inputs: &Inputs, file: Option<&SettingsFile>) -> Result<BTreeSet<u8>, Fatal> {
    let mut stated = BTreeSet::new();
    if let Some(file) = file {
        for version in file.content.kubernetes_version.iter().flat_map(|versions| versions.split(',')) {
            stated.insert(file.minor(version, &FieldPath::default(), OLDEST..=NEWEST)?);
        }
    }
    Ok(if inputs.kubernetes_version.is_empty() {
        stated
    } else {
        inputs.kubernetes_version.iter().map(|(minor, _)| *minor).collect()
    })
}

fn chart_options(inputs: &Inputs, workspace: &Workspace) -> Result<ChartOptions, Fatal> {
    let is_piped = |path: &&PathBuf| path.as_os_str() == "-";
    if inputs.values.iter().filter(is_piped).count() + usize::from(inputs.paths.iter().any(|it| is_piped(&it))) > 1 {
        return Err(Fatal("standard input can be read only once, but - is named twice".into()));
    }
    let mut values = Vec::new();
    for file in &inputs.values {
        values.push(if is_piped(&file) {
            let source = workspace
                .repository
                .files
                .read_named(None)
                .map_err(|error| Fatal(format!("cannot read --values -: {error}")))?;
            Values::Piped(source.text().into())
        } else {
            Values::File(workspace.named("--values", file)?)
        });
    }
    for (assignments, as_string) in [(&inputs.set, false), (&inputs.set_string, true)] {
        values.extend(assignments.iter().map(|(key, value)| Values::set(format!("{key}={value}"), as_string)));
    }
    Ok(ChartOptions { values, release_name: inputs.release_name.clone(), namespace: inputs.namespace.clone() })
}

fn lay_inputs(inputs: &Inputs, workspace: &Workspace, settings: &mut Settings) -> Result<(), Fatal> {
    settings.root = inputs.root.is_some().then(|| workspace.repository.root().into());
    settings.timeout = inputs.timeout.unwrap_or(settings.timeout);
    settings.vars.extend(inputs.var.iter().cloned());
    let exclude = |pattern: &String| Exclude::new(&workspace.here, pattern);
    settings.excludes.extend(inputs.exclude.iter().map(exclude));
    settings.chart = chart_options(inputs, workspace)?;
    settings.api_versions.extend_from_slice(&inputs.api_versions);
    settings.network = Network {
        is_allowed: inputs.allow_network || !inputs.allow_host.is_empty(),
        is_open_to_renderers: inputs.allow_network && inputs.allow_host.is_empty(),
        hosts: inputs.allow_host.clone(),
        refreshes: false,
    };
    settings.cache_renders = !inputs.no_cache;
    Ok(())
}

fn lay_checks(checks: &Checks, workspace: &Workspace, settings: &mut Settings) -> Result<(), Fatal> {
    settings.explores |= checks.explore;
    settings.images = checks.images.choice();
    settings.apply_mode = checks.apply_mode.or(settings.apply_mode);
    settings.schema_locations.extend(checks.schemas.schema_location.iter().cloned());
    let resolve = |flag, place: &String| {
        if config::is_url(place) {
            return Ok(place.clone());
        }
        workspace.named(flag, place.as_ref()).map(|path| path.display().to_string())
    };
    for place in &checks.schemas.crds {
        settings.crds.push(resolve("--crds", place)?);
    }
    if !checks.schemas.catalog.is_empty() {
        let places = checks.schemas.catalog.iter().filter(|place| *place != config::NO_CATALOG);
        settings.catalogs = places.map(|place| resolve("--catalog", place)).collect::<Result<_, _>>()?;
    }
    for path in &checks.policies {
        settings.policies.push(workspace.named("--policies", path)?);
    }
    Ok(())
}

/// The flags come first, then a cluster's own entry, then the top of the file. A stated version or
/// feature gate comes before the one that a cluster file records.
fn lay_clusters(
    inputs: &Inputs,
    file: Option<&SettingsFile>,
    chosen_minor: Option<u8>,
    workspace: &Workspace,
    settings: &mut Settings,
) -> Result<(), Fatal> {
    let flag = inputs
        .cluster
        .as_ref()
        .map(|name| Knowledge::named(name, &settings.files, || workspace.named("--cluster", name)))
        .transpose()?;
    let flag_minor = if !inputs.kubernetes_version.is_empty() { chosen_minor } else { None };
    let lay = |settings: &mut Settings, knowledge: Option<Knowledge>, minor: Option<u8>| {
        if let Some(knowledge) = knowledge {
            if let Some(recorded) = knowledge.file() {
                settings.kubernetes_minor = recorded.minor.clamp(OLDEST, NEWEST);
                settings.feature_gates = recorded.feature_gates().collect();
            }
            settings.cluster = knowledge;
        }
        settings.kubernetes_minor = flag_minor.or(minor).unwrap_or(settings.kubernetes_minor);
    };
    settings.written_versions = inputs.kubernetes_version.iter().map(|(_, text)| text.clone()).collect();
    let Some(file) = file else {
        lay(settings, flag, None);
        return Ok(());
    };
    let (content, top) = (&file.content, &FieldPath::default());
    let knowledge = if flag.is_some() { flag.clone() } else { file.knowledge(content.cluster.as_ref(), top)? };
    lay(settings, knowledge, chosen_minor);
    settings.feature_gates.extend(content.feature_gates.clone());
    let stated = content.kubernetes_version.iter().flat_map(|versions| versions.split(','));
    settings.written_versions.extend(stated.map(|version| version.trim().to_owned()));
    settings.provided = content.provided.clone();
    settings.fleet = config::file::each(&content.clusters, FieldPath::of(&["clusters"]), |entry, field| {
        let mut own = settings.clone();
        let knowledge = if flag.is_some() { None } else { file.knowledge(entry.cluster.as_ref(), &field)? };
        let minor = entry.kubernetes_version.as_ref().map(|version| file.minor(version, &field, OLDEST..=NEWEST));
        lay(&mut own, knowledge, minor.transpose()?);
        own.feature_gates.extend(content.feature_gates.clone().into_iter().chain(entry.feature_gates.clone()));
        let after_flags = inputs.kubernetes_version.len();
        own.written_versions.splice(after_flags..after_flags, entry.kubernetes_version.clone());
        own.provided.extend_from_slice(&entry.provided);
        Ok((entry.name.clone(), own))
    })?;
    Ok(())
}
