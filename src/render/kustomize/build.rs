//! Builds a kustomization, once all that it loads is known to be in the repository.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::file::{FILE_NAMES, PathEntry, Role, Unreadable};
use super::inputs::{BuildInputs, Kustomizations, Obstacle, Output};
use super::staging::{Origins, Staging};
use super::trace::ReplayedObjects;
use super::{failure, left_out, origin, secrets};
use crate::common::downloads::DownloadError;
use crate::common::files::{Files, normalize, relative};
use crate::common::model::{Doubt, Unknown};
use crate::common::model::{Fault, Gap, Kustomize, LineOf, Place, Problem, Render, Subject, Suggestion, Target};
use crate::common::show::Secrets;
use crate::common::show::text::without_credentials;
use crate::render::helm::{ChartFiles, Charts, values_schema};
use crate::render::hologit;
use crate::render::replay::{ReplayInputs, Schemas};
use crate::render::tool::rules::{FAILED, MISSING_FILE};
use crate::render::tool::stage::{self, Stage};
use crate::render::tool::{CacheKey, NotRendered, RenderJob, ToolOutput, Toolbox, stop};
use crate::text::source::Source;

const CROSSES_FOLDERS: &str =
    "it loads files from outside their kustomization's folder, which needs --load-restrictor LoadRestrictionsNone";

pub struct Build<'a> {
    toolbox: &'a Toolbox,
    kustomizations: &'a Kustomizations,
    target: &'a Target,
    recipe: &'a Kustomize,
    inputs: Arc<BuildInputs>,
    /// Those of `helmCharts`.
    charts: Vec<Arc<ChartFiles>>,
}

impl RenderJob for Build<'_> {
    fn inputs(&self) -> Arc<[PathBuf]> {
        let BuildInputs { files, probed, links, charts, shared, .. } = &*self.inputs;
        let find = || {
            let chart_links = self.charts.iter().flat_map(|chart| &chart.links);
            let searched = self.recipe.generated.as_ref().map(|_| &self.recipe.folder);
            let mut inputs: Vec<_> =
                files.iter().chain(probed).chain(charts.values()).chain(chart_links).chain(searched).cloned().collect();
            // Of a folder that is reached through a link, only the link and the files that are read count.
            inputs.extend(links.iter().map(|link| {
                if self.target.repository.files.is_dir(link) { link.join(FILE_NAMES[0]) } else { link.clone() }
            }));
            self.target.repository.with_links(inputs).into()
        };
        shared.paths.get_or_init(find).clone()
    }

    fn weight(&self) -> u64 {
        self.files().map(|file| self.target.repository.files.size(file)).sum()
    }

    fn render(&self, render: &mut Render) -> Result<(), NotRendered> {
        render.declared_vars = self.inputs.vars.iter().cloned().collect();
        let absent_bases = self.check_inputs()?;
        if self.recipe.generated.as_ref().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        if self.inputs.crosses_folders && self.target.owner.is_none() {
            render.remarks.notes.push(CROSSES_FOLDERS.into());
        }

        let arguments = if self.has_charts() { self.helm_arguments() } else { Vec::new() };
        let output = self.inputs.shared.outputs.get(arguments, || self.cached_output())?;
        let text = output.text.text();
        (render.cached, render.inputs_hash) = (output.cached.is_hit, output.cached.hash);
        if output.skipped_schema {
            return Err(NotRendered::Unchecked(vec![values_schema::gap("the chart of `helmCharts`")]));
        }
        if !absent_bases.is_empty() {
            render.doubts.add(Doubt::new(Unknown::Bases, "it is built without a remote base or chart"));
            for (folder, absent) in &self.inputs.left_out {
                let repository = self.toolbox.boundary(folder, &self.target.repository);
                let fields = self.kustomizations.fields_of(folder, &self.inputs, &self.target.repository);
                render.absent_charts.extend(left_out::chart_inputs(&fields, absent, folder, &repository));
            }
            if (output.failed && !failure::is_of_own_files(text)) || text.trim().len() <= "---".len() {
                return Err(NotRendered::Unchecked(absent_bases));
            }
        }
        render.remarks.gaps = absent_bases;
        if output.failed {
            if self.has_charts() && failure::is_of_tool_versions(text) {
                let reason = "this kustomize cannot render `helmCharts` with this helm";
                return Err(NotRendered::Unchecked(vec![Gap::new(reason, "install kustomize 5.8.1 or later")]));
            }
            if failure::is_of_network(text)
                && let Some(remote) = self.inputs.plugin_urls.iter().find(|remote| text.contains(&remote.text))
            {
                return Err(NotRendered::Unchecked(vec![remote_gap(
                    remote,
                    &DownloadError::Failed("kustomize cannot download it".into()),
                )]));
            }
            return Err(failure::problem(text, &self.secrets().into_failure_mask(|_| false)).into());
        }
        render.sources.push(output.text);
        Ok(())
    }

    fn secrets(&self) -> Secrets {
        let of_build = self
            .inputs
            .shared
            .secrets
            .get_or_init(|| secrets::among(&self.inputs, &self.target.repository, self.kustomizations));
        of_build.clone().join(Secrets::of(self.target))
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
        Self { toolbox, kustomizations, target, recipe, charts: chart_files(&inputs, all_charts, target), inputs }
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.files.iter().chain(self.charts.iter().flat_map(|chart| &chart.files))
    }

    fn has_charts(&self) -> bool {
        !self.charts.is_empty()
    }

    /// `None` if kustomize fetches something by itself, which may change unseen.
    fn cache_key(&self) -> Result<Option<CacheKey<'_>>, NotRendered> {
        let BuildInputs { added, redirects, crosses_folders, charts, left_out, plugin_urls, .. } = &*self.inputs;
        let mut key = CacheKey::default();
        key.program(self.toolbox.kustomize()?);
        if self.has_charts() {
            key.program(self.toolbox.helm()?);
            key.setting((self.helm_arguments(), self.toolbox.settings.network.is_open_to_renderers));
        }
        key.setting((added, crosses_folders));
        key.paths([self.target.repository.root(), &self.recipe.folder]);
        key.paths(charts.keys().chain(charts.values()));
        for (folder, references) in redirects {
            key.setting(Vec::from_iter(references.keys()));
            key.paths([folder].into_iter().chain(references.values()));
        }
        key.setting(Vec::from_iter(left_out.values()));
        key.paths(left_out.keys());
        key.files(self.files());
        Ok(plugin_urls.is_empty().then_some(key))
    }

    fn cached_output(&self) -> Result<Output, NotRendered> {
        let (ToolOutput { text, failed, skipped_schema }, cached) =
            self.toolbox.cached(self.cache_key()?.as_ref(), &self.target.repository, || self.build())?;
        Ok(Output { text: Source::generated(text), failed, skipped_schema, cached })
    }

    /// Of those who build with helm, only Argo CD tells it what the cluster serves.
    fn helm_arguments(&self) -> Vec<String> {
        let (target, capabilities) = (self.target, &self.recipe.capabilities);
        let mut arguments = vec![format!("--helm-kube-version={}", self.toolbox.kube_version(target, capabilities))];
        if target.is_synced_by_argo() {
            let served = self.toolbox.api_versions(target, capabilities);
            arguments.extend(served.iter().map(|api| format!("--helm-api-versions={api}")));
        }
        arguments
    }

    /// Stops before kustomize would read or run what it must not, or cannot. Gives a gap for each base that is left out.
    fn check_inputs(&self) -> Result<Vec<Gap>, NotRendered> {
        let (mut problems, mut gaps, mut absent_bases) = (Vec::new(), Vec::new(), Vec::new());
        let at =
            |reference: &PathEntry, fault: Fault| fault.about(reference.place().map_or(Subject::Owner, Subject::Place));
        for obstacle in &self.inputs.obstacles {
            match obstacle {
                Obstacle::Missing(reference, _) if self.is_added_by_hologit(reference) => {
                    let reason = "a file that hologit adds from another source";
                    gaps.push(Gap::new(reason, "run kubevet on the branch that hologit makes"));
                }
                Obstacle::Missing(reference, error) => {
                    let mut fault = stop::unreadable(reference.shown(), error);
                    if let Some(meant) = self.inputs.meant.get(&reference.text) {
                        fault = fault.help(Suggestion::refer_to(meant));
                    }
                    problems.push(at(reference, Fault { is_omission: self.is_ignored_by_git(reference), ..fault }));
                }
                Obstacle::Outside(reference) => problems.push(at(reference, stop::outside(reference.shown()))),
                Obstacle::Refused(reference) => {
                    gaps.push(Gap::new(&reference.text, "render it yourself and pipe the output to `kubevet -`"));
                }
                Obstacle::LeftOut(reference, DownloadError::Absent)
                | Obstacle::Remote(reference, DownloadError::Absent) => {
                    problems.push(at(reference, not_on_server(reference)));
                }
                Obstacle::LeftOut(reference, error) => absent_bases.push(remote_gap(reference, error)),
                Obstacle::Remote(reference, error) => gaps.push(remote_gap(reference, error)),
                Obstacle::NotForFlux(reference, why) => problems.push(at(reference, not_for_flux(reference, why))),
                Obstacle::Unreadable(file, read) => problems.extend(
                    read.as_ref().as_ref().err().map(|why| unreadable(file, why, &self.target.repository.files)),
                ),
            }
        }
        let chart_faults = self.charts.iter().flat_map(|chart| &chart.faults);
        problems.extend(
            chart_faults.map(|(path, error)| stop::unreadable_file(path, error, &self.target.repository.files)),
        );
        if !self.inputs.plugin_urls.is_empty() && !self.toolbox.settings.network.is_open_to_renderers {
            let remedy = "commit the file, or run `kubevet check --allow-network` without --allow-host";
            gaps.push(Gap::new("a plugin configuration names a URL", remedy));
        }
        if !problems.is_empty() {
            return Err(NotRendered::Failed(problems));
        }
        if gaps.is_empty() { Ok(absent_bases) } else { Err(NotRendered::Unchecked([gaps, absent_bases].concat())) }
    }

    /// Such a file is made by hand or by a script, unless it was forgotten.
    fn is_ignored_by_git(&self, reference: &PathEntry) -> bool {
        self.probed_for(reference).any(|path| self.target.repository.ignores(path))
    }

    fn is_added_by_hologit(&self, reference: &PathEntry) -> bool {
        self.probed_for(reference).any(|path| hologit::adds(path, &self.target.repository))
    }

    /// The paths that an entry may stand for.
    fn probed_for(&self, reference: &PathEntry) -> impl Iterator<Item = &PathBuf> {
        let tail = normalize(Path::new(&reference.text));
        let tail: PathBuf = tail.components().skip_while(|step| *step == Component::ParentDir).collect();
        self.inputs.probed.iter().filter(move |path| path.ends_with(&tail))
    }

    fn build(&self) -> Result<ToolOutput, NotRendered> {
        if self.charts.iter().any(|chart| values_schema::leads_away(chart, &self.toolbox.settings)) {
            return Ok(ToolOutput { skipped_schema: true, ..ToolOutput::default() });
        }
        // The replay reads neither charts nor the folders that stand for remote bases.
        if self.has_charts() || self.inputs.is_mapped {
            return self.run(Origins::Asked);
        }
        let output = self.run(Origins::NotAsked)?;
        if output.failed || output.text.is_empty() {
            return Ok(output);
        }
        match self.with_replayed_origins(&output.text) {
            Some(text) => Ok(ToolOutput { text, ..output }),
            None => self.run(Origins::Asked),
        }
    }

    /// `None` if the replay cannot tell the file of every object.
    fn with_replayed_origins(&self, output: &str) -> Option<String> {
        let inputs = ReplayInputs::new(self.target, self.toolbox, || None);
        let replay = ReplayedObjects::of_build(self.recipe, &inputs, self.kustomizations, Schemas::Skipped, Vec::new());
        self.inputs.shared.has_unused.get_or_init(|| replay.has_unused_inputs());
        let root = self.target.repository.root();
        origin::with_comments(output, |object| name_below(root, replay.file_of(object)?))
    }

    fn run(&self, origins: Origins) -> Result<ToolOutput, NotRendered> {
        let (kustomize, stage) = (self.toolbox.kustomize()?, Stage::new()?);
        let may_be_empty =
            (self.target.is_applied_by_flux() || self.target.doubts.may_add()) && self.inputs.files.len() == 1;
        let is_copied = !self.inputs.added.is_empty()
            || self.inputs.is_mapped
            || self.has_charts()
            || may_be_empty
            || self.inputs().iter().any(|input| self.target.repository.files.is_overlaid(input))
            || !self.inputs.left_out.is_empty();
        let staging = Staging {
            stage: &stage,
            kustomizations: self.kustomizations,
            repository: &self.target.repository,
            folder: &self.recipe.folder,
            inputs: &self.inputs,
        };
        let built = match origins {
            _ if is_copied => staging.copy(&self.charts, origins)?,
            Origins::Asked => staging.wrap()?,
            Origins::NotAsked => self.recipe.folder.clone(),
        };

        let mut command = kustomize.command().env("TMPDIR", stage.path());
        if self.inputs.crosses_folders || self.inputs.is_mapped {
            command = command.arg("--load-restrictor=LoadRestrictionsNone");
        }
        if self.has_charts() {
            command = command.args(["--enable-helm", "--helm-command"]).arg(&self.toolbox.helm()?.path);
            command = command.args(self.helm_arguments());
        }
        let (mut output, _) = kustomize.run(&command.arg(&built), &self.toolbox.settings)?;

        let root = self.target.repository.root();
        let built_root = if is_copied { stage.mirror(root) } else { root.to_owned() };
        if output.failed {
            let text = output.text.replace(&*stage.path().join(stage::MIRROR).to_string_lossy(), "");
            output.text =
                text.replace(&relative(&self.recipe.folder, stage.path()), &self.recipe.folder.to_string_lossy());
        } else if origins == Origins::Asked {
            output.text = origin::to_comments(&output.text, |path| name_below(&built_root, &built.join(path)));
        }
        Ok(output)
    }
}

fn name_below(root: &Path, file: &Path) -> Option<String> {
    Some(relative(normalize(file).strip_prefix(root).ok()?, Path::new("")))
}

fn chart_files(inputs: &BuildInputs, charts: &Charts, target: &Target) -> Vec<Arc<ChartFiles>> {
    inputs.charts.values().map(|chart| charts.files(chart, &target.repository)).collect()
}

fn unreadable(file: &Path, why: &Unreadable, files: &Files) -> Problem {
    match why {
        Unreadable::File(error) => stop::unreadable_file(file, error, files),
        Unreadable::Syntax(error, source) => {
            Fault::new(&FAILED, format!("{} is not valid YAML: {error}", files.display(file)))
                .help("fix the syntax; kustomize cannot read it either")
                .about(Subject::Place(Place::new(source, error.span).of(LineOf::FailedRender)))
        }
    }
}

fn not_for_flux(reference: &PathEntry, why: &str) -> Fault {
    match reference.role {
        Role::Chart(_) => Fault::new(&FAILED, format!("`helmCharts` stops the build: {why}")).help("use a HelmRelease"),
        Role::Program => Fault::new(&FAILED, format!("this stops the build: {why}")).help("commit what it makes"),
        _ => Fault::new(&MISSING_FILE, format!("Flux does not get {}: {why}", reference.shown()))
            .help("commit it as a plain file, and include it in .sourceignore or in the source's `ignore`"),
    }
}

fn not_on_server(remote: &PathEntry) -> Fault {
    let what = match &remote.role {
        Role::Chart(Some(chart)) => format!("the chart {}", chart.shown()),
        _ => without_credentials(&remote.text).into(),
    };
    Fault::new(&MISSING_FILE, format!("{what} does not exist"))
        .help("check its name and its version against its server")
}

fn remote_gap(remote: &PathEntry, error: &DownloadError) -> Gap {
    match &remote.role {
        Role::Chart(Some(_)) if *error == DownloadError::NotCached => error.gap("a remote chart of `helmCharts`"),
        Role::Chart(Some(chart)) => error.gap(&format!("the chart {} of `helmCharts`", chart.shown())),
        _ => error.gap(&format!("the remote base {}", without_credentials(&remote.text))),
    }
}
