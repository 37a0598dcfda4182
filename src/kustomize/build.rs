//! Builds a kustomization, once all that it loads is known to be in the repository.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::file::{FILE_NAMES, PathEntry, Role, Unreadable};
use super::inputs::{BuildInputs, Kustomizations, Obstacle};
use super::overlay::{Fields, lay_over, with_origins, write_kustomization};
use super::{failure, origin, remote, secrets};
use crate::helm::{ChartFiles, Charts, values_schema};
use crate::model::{Fault, Gap, Kustomize, LineOf, Place, Problem, Render, Subject, Target};
use crate::repository::{self, normalize, relative};
use crate::show::Secrets;
use crate::source::Source;
use crate::tool::failure::without_credentials;
use crate::tool::rules::FAILED;
use crate::tool::stage::{self, Stage};
use crate::tool::{CacheKey, NotRendered, RenderJob, ToolOutput, Toolbox, stop};

const CROSSES_FOLDERS: &str =
    "it loads files from outside their kustomization's folder, which needs --load-restrictor LoadRestrictionsNone";

pub struct Build<'a> {
    toolbox: &'a Toolbox,
    kustomizations: &'a Kustomizations,
    all_charts: &'a Charts,
    target: &'a Target,
    recipe: &'a Kustomize,
    inputs: Arc<BuildInputs>,
    /// Those of `helmCharts`.
    charts: Vec<Arc<ChartFiles>>,
}

impl RenderJob for Build<'_> {
    fn inputs(&self) -> Vec<PathBuf> {
        let BuildInputs { files, probed, links, charts, .. } = &*self.inputs;
        let chart_links = self.charts.iter().flat_map(|chart| &chart.links);
        let searched = self.recipe.generated.as_ref().map(|_| &self.recipe.folder);
        let mut inputs: Vec<_> =
            files.iter().chain(probed).chain(charts).chain(chart_links).chain(searched).cloned().collect();
        // Of a folder that is reached through a link, only the link and the files that are read count.
        inputs.extend(links.iter().map(|link| if link.is_dir() { link.join(FILE_NAMES[0]) } else { link.clone() }));
        inputs
    }

    fn weight(&self) -> u64 {
        self.files().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
    }

    fn render(&self, render: &mut Render) -> Result<(), NotRendered> {
        if self.fetch_bases()? {
            let inputs = self.kustomizations.find_inputs(self.target, self.recipe);
            return Self { charts: chart_files(&inputs, self.all_charts, self.target), inputs, ..*self }.render(render);
        }
        render.declared_vars = self.inputs.vars.iter().cloned().collect();
        self.check_inputs()?;
        if self.recipe.generated.as_ref().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        if self.inputs.crosses_folders && self.target.owner.is_none() {
            render.remarks.notes.push(CROSSES_FOLDERS.into());
        }

        let mut key = CacheKey::default();
        key.program(self.toolbox.kustomize()?);
        if self.has_charts() {
            key.program(self.toolbox.helm()?);
            key.setting((self.toolbox.settings.of(self.target).kubernetes_minor, self.toolbox.settings.allow_network));
        }
        key.setting((self.target.repository.root(), &self.recipe.folder, &self.inputs.added));
        key.setting((&self.inputs.redirects, self.inputs.crosses_folders));
        key.files(self.files());
        // What kustomize fetches by itself may change unseen.
        let key = self.inputs.remotes.is_empty().then_some(&key);
        let (output, cached) = self.toolbox.cached(key, &self.target.repository, || self.build())?;
        render.cached = cached;
        if output.skipped_schema {
            return Err(NotRendered::Unchecked(vec![values_schema::gap("the chart of `helmCharts`")]));
        }
        if output.failed {
            if failure::is_of_network(&output.text)
                && let Some(remote) = self.inputs.remotes.iter().find(|remote| output.text.contains(&remote.text))
            {
                return Err(unreachable_base(remote, "kustomize cannot download it"));
            }
            return Err(failure::problem(&output.text, &self.secrets().into_failure_mask(|_| false)).into());
        }
        render.sources.push(Source::generated(output.text));
        Ok(())
    }

    fn secrets(&self) -> Secrets {
        secrets::among(&self.inputs, self.target)
    }
}

impl<'a> Build<'a> {
    pub fn new(
        kustomizations: &'a Kustomizations,
        all_charts: &'a Charts,
        target: &'a Target,
        recipe: &'a Kustomize,
    ) -> Self {
        let (toolbox, inputs) = (&*kustomizations.toolbox, kustomizations.inputs(target, recipe));
        Self {
            toolbox,
            kustomizations,
            all_charts,
            target,
            recipe,
            charts: chart_files(&inputs, all_charts, target),
            inputs,
        }
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.files.iter().chain(self.charts.iter().flat_map(|chart| &chart.files))
    }

    /// Whether there is a new download, which may name further bases.
    fn fetch_bases(&self) -> Result<bool, NotRendered> {
        let mut is_new = false;
        for remote in self.inputs.remotes.iter().filter(|remote| remote.role == Role::Resource) {
            let fetched = remote::fetch(self.toolbox, &remote.text).transpose();
            is_new |= fetched.map_err(|why| unreachable_base(remote, &why))?.is_some();
        }
        Ok(is_new)
    }

    fn has_charts(&self) -> bool {
        !self.charts.is_empty() || self.inputs.remotes.iter().any(|remote| matches!(remote.role, Role::Chart { .. }))
    }

    /// Stops before kustomize would read or run what it must not, or cannot.
    fn check_inputs(&self) -> Result<(), NotRendered> {
        let (mut problems, mut gaps) = (Vec::new(), Vec::new());
        let at =
            |reference: &PathEntry, fault: Fault| fault.about(reference.place().map_or(Subject::Owner, Subject::Place));
        for obstacle in &self.inputs.obstacles {
            match obstacle {
                Obstacle::Missing(reference, error) => {
                    problems.push(at(reference, stop::unreadable(reference.shown(), error)));
                }
                Obstacle::Outside(reference) => problems.push(at(reference, stop::outside(reference.shown()))),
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
        if !self.toolbox.settings.allow_network {
            gaps.extend(self.inputs.remotes.iter().map(remote_gap));
        }
        if !problems.is_empty() {
            return Err(NotRendered::Failed(problems));
        }
        if gaps.is_empty() { Ok(()) } else { Err(NotRendered::Unchecked(gaps)) }
    }

    fn build(&self) -> Result<ToolOutput, NotRendered> {
        let settings = &self.toolbox.settings;
        if self.charts.iter().any(|chart| values_schema::leads_away(chart, settings)) {
            return Ok(ToolOutput { skipped_schema: true, ..ToolOutput::default() });
        }
        let kustomize = self.toolbox.kustomize()?;
        let stage = Stage::new()?;
        // Pulling a chart writes beside the kustomization.
        let is_copied = !self.inputs.added.is_empty() || self.inputs.is_mapped || self.has_charts();
        let built = if is_copied { self.copy(&stage)? } else { self.wrap(&stage)? };

        let mut command = kustomize.command().env("TMPDIR", stage.path());
        if self.inputs.crosses_folders || self.inputs.is_mapped {
            command = command.arg("--load-restrictor=LoadRestrictionsNone");
        }
        if self.has_charts() {
            command = command.args(["--enable-helm", "--helm-command"]).arg(&self.toolbox.helm()?.path);
            command = command.arg(format!("--helm-kube-version=1.{}.0", settings.of(self.target).kubernetes_minor));
        }
        let (mut output, _) = kustomize.run(&command.arg(&built), settings)?;

        let root = self.target.repository.root();
        let built_root = if is_copied { stage.mirror(root) } else { root.to_owned() };
        output.text = if output.failed {
            let text = output.text.replace(&*stage.path().join(stage::MIRROR).to_string_lossy(), "");
            text.replace(&relative(&self.recipe.folder, stage.path()), &self.recipe.folder.to_string_lossy())
        } else {
            let name = |path: &str| {
                Some(relative(normalize(&built.join(path)).strip_prefix(&built_root).ok()?, Path::new("")))
            };
            origin::to_comments(&output.text, name)
        };
        Ok(output)
    }

    /// A kustomization around the target, which asks for origins.
    fn wrap(&self, stage: &Stage) -> Result<PathBuf, NotRendered> {
        let own = self.fields_of(&self.recipe.folder);
        let list = if own.get("kind").is_some_and(|kind| kind == "Component") { "components" } else { "resources" };
        let mut fields = Fields::from_iter([(list.to_owned(), json!([relative(&self.recipe.folder, stage.path())]))]);
        // These count only in the outermost kustomization.
        fields.extend(own.into_iter().filter(|(key, _)| key == "sortOptions" || key == "buildMetadata"));
        write_kustomization(&stage.path().join("kustomization.yaml"), with_origins(fields))?;
        Ok(stage.path().to_owned())
    }

    /// Flux and Argo CD edit the folder's kustomization rather than wrap it, and so does this, in a copy.
    fn copy(&self, stage: &Stage) -> Result<PathBuf, NotRendered> {
        for file in self.files() {
            stage::copy(file, &self.toolbox.boundary(file, &self.target.repository), &stage.mirror(file))?;
        }
        let top = &self.recipe.folder;
        for folder in self.inputs.redirects.keys().filter(|&folder| folder != top).chain([top]) {
            let mut fields = self.fields_of(folder);
            if folder == top {
                for (key, value) in &self.inputs.added {
                    lay_over(&mut fields, key, value);
                }
                fields = with_origins(fields);
            }
            if let Some(redirects) = self.inputs.redirects.get(folder) {
                let redirect = |text: &str| redirects.get(text).map(|real| format!("./{}", relative(real, folder)));
                fields.values_mut().for_each(|value| rewrite_strings(value, &redirect));
            }
            let file = self.inputs.folders.get(folder).cloned().unwrap_or_else(|| folder.join("kustomization.yaml"));
            write_kustomization(&stage.mirror(&file), fields)?;
        }
        Ok(stage.mirror(top))
    }

    fn fields_of(&self, folder: &Path) -> Fields {
        let read = self.inputs.folders.get(folder).map(|file| self.kustomizations.get(file, &self.target.repository));
        match read.as_deref().and_then(|read| read.as_ref().ok()).map(|own| own.document.root().to_json()) {
            Some(Value::Object(fields)) => fields,
            _ => Fields::new(),
        }
    }
}

fn chart_files(inputs: &BuildInputs, charts: &Charts, target: &Target) -> Vec<Arc<ChartFiles>> {
    inputs.charts.iter().map(|chart| charts.files(chart, &target.repository)).collect()
}

fn rewrite_strings(value: &mut Value, rewrite: &impl Fn(&str) -> Option<String>) {
    match value {
        Value::String(text) => *text = rewrite(text).unwrap_or_else(|| std::mem::take(text)),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_strings(item, rewrite)),
        Value::Object(map) => {
            if let Some(path) = map.get_mut("path") {
                rewrite_strings(path, rewrite);
            }
        }
        _ => {}
    }
}

fn unreadable(file: &Path, why: &Unreadable) -> Problem {
    match why {
        Unreadable::File(error) => stop::unreadable_file(file, error),
        Unreadable::Syntax(error, source) => {
            Fault::new(&FAILED, format!("{} is not valid YAML: {error}", repository::display(file)))
                .help("mend the syntax; kustomize cannot read it either")
                .about(Subject::Place(Place::new(source, error.span).of(LineOf::FailedRender)))
        }
    }
}

fn unreachable_base(remote: &PathEntry, why: &str) -> NotRendered {
    let reason = format!("the remote base {} could not be fetched: {why}", without_credentials(&remote.text));
    NotRendered::Unchecked(vec![Gap::new(reason, "check the address, the network and your credentials")])
}

fn remote_gap(remote: &PathEntry) -> Gap {
    if let Role::Chart { .. } = remote.role {
        let reason = format!("the chart of `helmCharts` is not at {}", remote.text);
        return Gap::new(reason, "pass --allow-network, or commit the chart there");
    }
    let reason = format!("the remote base {} is not fetched", without_credentials(&remote.text));
    Gap::new(reason, "pass --allow-network, or map it to a folder under `sources` in kubevet.yaml")
}
