//! Builds a kustomization, once all that it loads is known to be in the repository.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::cache::Key;
use super::rules::FAILED;
use super::secrets::SecretValues;
use super::stage::{self, Stage};
use super::stop::{self, Stop};
use super::tools::Rendering;
use super::{Renderer, failure, origin, values_schema};
use crate::discover::chart::ChartFiles;
use crate::discover::kustomization::{FILE_NAMES, Kustomization, Reference, Role, Unreadable};
use crate::discover::reach::{Obstacle, Reach};
use crate::model::{Bundle, Fault, Gap, Kustomize, Overlay, Place, Problem, Subject, Target};
use crate::repository::{self, normalize, relative};
use crate::source::Source;

type Fields = Map<String, Value>;

const CROSSES_FOLDERS: &str =
    "it loads files from outside their kustomization's folder, which needs --load-restrictor LoadRestrictionsNone";

pub struct Build<'a> {
    renderer: &'a Renderer<'a>,
    target: &'a Target,
    recipe: &'a Kustomize,
    /// What the owner adds to the folder's own kustomization.
    added: Option<Fields>,
    reach: Reach,
    charts: Vec<Arc<ChartFiles>>,
}

impl<'a> Build<'a> {
    pub fn new(renderer: &'a Renderer<'a>, target: &'a Target, recipe: &'a Kustomize) -> Self {
        let added = added_fields(recipe);
        let parsed =
            added.as_ref().and_then(|fields| Kustomization::parse(&Source::generated(json!(fields).to_string())).ok());
        let reach = renderer.kustomizations.reach(&recipe.folder, parsed.as_ref(), &target.repository);
        let boundary = |chart| renderer.kustomizations.downloads.boundary(chart, &target.repository);
        let charts = reach.charts.iter().map(|chart| renderer.charts.files(chart, &boundary(chart))).collect();
        Self { renderer, target, recipe, added: added.filter(|_| parsed.is_some()), reach, charts }
    }

    pub fn inputs(&self) -> Vec<PathBuf> {
        let Reach { files, probed, links, charts, .. } = &self.reach;
        let chart_links = self.charts.iter().flat_map(|chart| &chart.links);
        let searched = self.recipe.generated.as_ref().map(|_| &self.recipe.folder);
        let mut inputs: Vec<_> =
            files.iter().chain(probed).chain(charts).chain(chart_links).chain(searched).cloned().collect();
        // Of a folder that is reached through a link, only the link and the files that are read count.
        inputs.extend(links.iter().map(|link| if link.is_dir() { link.join(FILE_NAMES[0]) } else { link.clone() }));
        inputs
    }

    pub fn weight(&self) -> u64 {
        self.files().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.reach.files.iter().chain(self.charts.iter().flat_map(|chart| &chart.files))
    }

    pub fn render(&self, bundle: &mut Bundle) -> Result<(), Stop> {
        if self.fetch_bases()? {
            return Build::new(self.renderer, self.target, self.recipe).render(bundle);
        }
        bundle.declared_vars = self.reach.vars.iter().cloned().collect();
        if let Some(vars) = &self.recipe.fragment {
            bundle.is_fragment = true;
            bundle.filled_later.clone_from(vars);
        }
        self.clear_obstacles()?;
        if self.recipe.generated.as_ref().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        if self.reach.crosses_folders && self.target.owner.is_none() {
            bundle.notes.push(CROSSES_FOLDERS.into());
        }

        let (settings, tools) = (self.renderer.settings, &self.renderer.tools);
        let mut key = Key::default();
        key.program(tools.kustomize(settings)?);
        if self.has_charts() {
            key.program(tools.helm(settings)?);
            key.setting((settings.kubernetes_minor, settings.allow_network));
        }
        key.setting((self.target.repository.root(), &self.recipe.folder, &self.added));
        key.setting((&self.reach.redirects, self.reach.crosses_folders));
        key.files(self.files());
        let key = self.reach.remotes.is_empty().then_some(&key);
        let (rendering, cached) = self.renderer.cache.render(key, || self.build())?;
        bundle.cached = cached;
        if rendering.skipped_schema {
            return Err(Stop::Unchecked(vec![values_schema::gap("the chart of `helmCharts`")]));
        }
        if rendering.failed {
            let mut remotes = self.reach.remotes.iter().filter(|remote| rendering.text.contains(&remote.text));
            if let Some(remote) = remotes.find(|_| failure::is_of_network(&rendering.text)) {
                return Err(unreachable_base(remote, "kustomize cannot download it"));
            }
            return Err(failure::of_kustomize(&rendering.text, &self.secret_values()).into());
        }
        bundle.sources.push(Source::generated(rendering.text));
        Ok(())
    }

    /// Whether there is a new download, which may name further bases.
    fn fetch_bases(&self) -> Result<bool, Stop> {
        let mut is_new = false;
        for remote in self.reach.remotes.iter().filter(|remote| remote.role == Role::Resource) {
            let fetched = self.renderer.fetch_base(&remote.text).transpose();
            is_new |= fetched.map_err(|why| unreachable_base(remote, &why))?.is_some();
        }
        Ok(is_new)
    }

    fn has_charts(&self) -> bool {
        !self.charts.is_empty() || self.reach.remotes.iter().any(|remote| matches!(remote.role, Role::Chart { .. }))
    }

    fn clear_obstacles(&self) -> Result<(), Stop> {
        let (mut problems, mut gaps) = (Vec::new(), Vec::new());
        let at = |reference: &Reference, fault| Problem {
            fault,
            subject: reference.place().map_or(Subject::Owner, Subject::Place),
        };
        for obstacle in &self.reach.obstacles {
            match obstacle {
                Obstacle::Missing(reference, error) => {
                    problems.push(at(reference, stop::unreadable(failure::path_name(reference), error)));
                }
                Obstacle::Outside(reference) => {
                    problems.push(at(reference, stop::outside(failure::path_name(reference))))
                }
                Obstacle::Refused(reference) => {
                    gaps.push(Gap::new(&reference.text, "render it yourself and pipe the output to `kubevet -`"));
                }
                Obstacle::Unreadable(file, read) => {
                    problems.extend(read.as_ref().as_ref().err().map(|why| unreadable(file, why)))
                }
            }
        }
        let chart_faults = self.charts.iter().flat_map(|chart| &chart.faults);
        problems.extend(chart_faults.map(|(path, error)| stop::unreadable_file(path, error)));
        if !self.renderer.settings.allow_network {
            gaps.extend(self.reach.remotes.iter().map(remote_gap));
        }
        match (problems.is_empty(), gaps.is_empty()) {
            (false, _) => Err(Stop::Failed(problems)),
            (true, false) => Err(Stop::Unchecked(gaps)),
            (true, true) => Ok(()),
        }
    }

    fn build(&self) -> Result<Rendering, Stop> {
        let (settings, tools) = (self.renderer.settings, &self.renderer.tools);
        let mut chart_files = self.charts.iter().flat_map(|chart| &chart.files);
        if chart_files.any(|file| values_schema::leads_away(file, settings.allow_network)) {
            return Ok(Rendering { skipped_schema: true, ..Rendering::default() });
        }
        let kustomize = tools.kustomize(settings)?;
        let stage = Stage::new()?;
        // Pulling a chart writes beside the kustomization.
        let is_copied = self.added.is_some() || self.reach.is_mapped || self.has_charts();
        let built = if is_copied { self.copy(&stage)? } else { self.wrap(&stage)? };

        let mut command = kustomize.command().env("TMPDIR", stage.path());
        if self.reach.crosses_folders || self.reach.is_mapped {
            command = command.arg("--load-restrictor=LoadRestrictionsNone");
        }
        if self.has_charts() {
            command = command.args(["--enable-helm", "--helm-command"]).arg(&tools.helm(settings)?.path);
            command = command.arg(format!("--helm-kube-version=1.{}.0", settings.kubernetes_minor));
        }
        let (mut rendering, _) = kustomize.run(&command.arg(&built), settings)?;

        let root = self.target.repository.root();
        let built_root = if is_copied { stage.mirror(root) } else { root.to_owned() };
        rendering.text = if rendering.failed {
            let text = rendering.text.replace(&*stage.path().join(stage::MIRROR).to_string_lossy(), "");
            text.replace(&relative(&self.recipe.folder, stage.path()), &self.recipe.folder.to_string_lossy())
        } else {
            let name = |path: &str| {
                Some(relative(normalize(&built.join(path)).strip_prefix(&built_root).ok()?, Path::new("")))
            };
            origin::to_comments(&rendering.text, name)
        };
        Ok(rendering)
    }

    /// A kustomization around the target, which asks for origins.
    fn wrap(&self, stage: &Stage) -> Result<PathBuf, Stop> {
        let own = self.fields_of(&self.recipe.folder);
        let list = if own.get("kind").is_some_and(|kind| kind == "Component") { "components" } else { "resources" };
        let mut fields = Fields::from_iter([(list.to_owned(), json!([relative(&self.recipe.folder, stage.path())]))]);
        // These count only in the outermost kustomization.
        fields.extend(own.into_iter().filter(|(key, _)| key == "sortOptions" || key == "buildMetadata"));
        write_kustomization(&stage.path().join("kustomization.yaml"), with_origins(fields))?;
        Ok(stage.path().to_owned())
    }

    /// Flux and Argo CD edit the folder's kustomization rather than wrap it, and so does this, in a copy.
    fn copy(&self, stage: &Stage) -> Result<PathBuf, Stop> {
        self.files().try_for_each(|file| stage::copy(file, &stage.mirror(file)))?;
        let top = &self.recipe.folder;
        for folder in self.reach.redirects.keys().filter(|&folder| folder != top).chain([top]) {
            let mut fields = self.fields_of(folder);
            if folder == top {
                self.added.iter().flatten().for_each(|(key, value)| lay_over(&mut fields, key, value));
                fields = with_origins(fields);
            }
            if let Some(redirects) = self.reach.redirects.get(folder) {
                let redirect = |text: &str| redirects.get(text).map(|real| format!("./{}", relative(real, folder)));
                fields.values_mut().for_each(|value| rewrite_strings(value, &redirect));
            }
            let file = self.reach.folders.get(folder).cloned().unwrap_or_else(|| folder.join("kustomization.yaml"));
            write_kustomization(&stage.mirror(&file), fields)?;
        }
        Ok(stage.mirror(top))
    }

    fn fields_of(&self, folder: &Path) -> Fields {
        let read =
            self.reach.folders.get(folder).map(|file| self.renderer.kustomizations.get(file, &self.target.repository));
        match read.as_deref().and_then(|read| read.as_ref().ok()).map(|own| own.document.root().to_json()) {
            Some(Value::Object(fields)) => fields,
            _ => Fields::new(),
        }
    }

    fn secret_values(&self) -> SecretValues {
        let mut values = SecretValues::new(&self.target.secrets);
        let read = |file: &PathBuf| self.target.repository.read(file).ok();
        self.reach.secret_files.iter().filter_map(read).for_each(|source| values.add_lines(source.text()));
        self.reach.files.iter().filter_map(read).for_each(|source| values.add_manifests(&source));
        self.added.iter().for_each(|fields| values.add_manifests(&Source::generated(json!(fields).to_string())));
        values
    }
}

fn added_fields(recipe: &Kustomize) -> Option<Fields> {
    let list = |paths: &[PathBuf]| paths.iter().map(|path| format!("./{}", relative(path, &recipe.folder))).collect();
    let mut fields = Fields::new();
    if let Some(resources) = &recipe.generated {
        fields.insert("resources".into(), list(resources));
    }
    if let Some(Overlay { fields: laid, components, .. }) = &recipe.overlay {
        fields.extend(laid.clone());
        if !components.is_empty() {
            fields.insert("components".into(), list(components));
        }
    }
    (!fields.is_empty()).then_some(fields)
}

/// Lists grow, maps merge, and an image replaces the entry of the same name.
fn lay_over(fields: &mut Fields, key: &str, value: &Value) {
    match (fields.get_mut(key), value) {
        (Some(Value::Array(own)), Value::Array(more)) => {
            own.retain(|item| key != "images" || !more.iter().any(|image| image["name"] == item["name"]));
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

fn rewrite_strings(value: &mut Value, rewrite: &impl Fn(&str) -> Option<String>) {
    match value {
        Value::String(text) => *text = rewrite(text).unwrap_or_else(|| std::mem::take(text)),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_strings(item, rewrite)),
        Value::Object(map) => map.get_mut("path").into_iter().for_each(|path| rewrite_strings(path, rewrite)),
        _ => {}
    }
}

fn unreadable(file: &Path, why: &Unreadable) -> Problem {
    match why {
        Unreadable::File(error) => stop::unreadable_file(file, error),
        Unreadable::Syntax(message, place) => Problem {
            fault: Fault::new(&FAILED, format!("{} is not valid YAML: {message}", repository::display(file)))
                .help("mend the syntax; kustomize cannot read it either"),
            // The line may be a literal of a Secret generator.
            subject: Subject::Place(Place { snippet: None, ..Place::clone(place) }),
        },
    }
}

fn unreachable_base(remote: &Reference, why: &str) -> Stop {
    let reason = format!("the remote base {} could not be fetched: {why}", failure::without_credentials(&remote.text));
    Stop::Unchecked(vec![Gap::new(reason, "check the address, the network and your credentials")])
}

fn remote_gap(remote: &Reference) -> Gap {
    match remote.role {
        Role::Chart { .. } => Gap::new(
            format!("the chart of `helmCharts` is not at {}", remote.text),
            "pass --allow-network, or commit the chart there",
        ),
        _ => Gap::new(
            format!("the remote base {} is not fetched", failure::without_credentials(&remote.text)),
            "pass --allow-network, or map it to a folder under `sources` in kubevet.yaml",
        ),
    }
}
