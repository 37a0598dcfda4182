//! Renders a release with `helm template`.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::chart::{Alter, Chart, Subchart, Supply};
use super::trace::ReleaseReplay;
use super::{Charts, apis, failure, lint, lock, record, secrets, templates, values_schema, varying};
use crate::common::downloads::DownloadError;
use crate::common::model::Lack;
use crate::common::model::Unknown;
use crate::common::model::{Gap, HELM_HOOK, Helm, LineOf, Place, Problem, Render, Subject, Target, Values};
use crate::common::show::text::some_of;
use crate::common::show::{Mask, Secrets};
use crate::render::replay::ReplayInputs;
use crate::render::tool::stage::{self, Stage};
use crate::render::tool::{CacheKey, Cached, NotRendered, RenderJob, ToolOutput, Toolbox, stop};
use crate::text::source::{Source, Span};
use crate::text::syntax::versions;

/// As long as [`HELM_HOOK`], so that nothing moves.
const DISARMED_HOOK: &str = "helm.sh/h00k";

/// Each round gives samples to all that a replay finds, and runs helm once more.
const MAX_ROUNDS_OF_SAMPLES: usize = 8;

#[derive(Clone)]
pub struct Release<'a> {
    toolbox: &'a Toolbox,
    target: &'a Target,
    recipe: &'a Helm,
    chart: Arc<Chart>,
}

impl RenderJob for Release<'_> {
    fn inputs(&self) -> Arc<[PathBuf]> {
        let parts = self.chart.parts();
        let charts = parts.iter().flat_map(|part| part.probed.iter().chain(&part.files.links).chain([&part.folder]));
        let paths = charts.chain(self.recipe.values_files()).chain([&self.recipe.chart]).cloned().collect();
        self.target.repository.with_links(paths).into()
    }

    fn weight(&self) -> u64 {
        self.chart.parts().iter().map(|part| part.files.bytes).sum()
    }

    fn render(&self, render: &mut Render) -> Result<(), NotRendered> {
        let (output, cached) = self.cached_output(&self.cache_key()?)?;
        (render.cached, render.inputs_hash) = (cached.is_hit, cached.hash);
        let replay_inputs = ReplayInputs::new(self.target, self.toolbox, || None);
        let replay = ReleaseReplay::of_chart(&replay_inputs, self.chart.clone(), self.recipe);
        let stand_ins = self.chart.parts().into_iter().flat_map(Chart::stand_ins);
        let (mut doubtful, trusted): (Vec<&Subchart>, _) = stand_ins.partition(|it| it.is_doubtful());
        self.keep_switched_on(&mut doubtful, cached, &replay);
        let gaps = doubtful.iter().map(|subchart| gap(subchart)).collect();
        if self.toolbox.downloads.holding(&self.chart.folder).is_none() {
            render.chart_versions = self.chart.versions();
            render.remarks.problems = lock::problems(&self.chart);
            if self.target.owner.is_none() {
                render.remarks.problems.extend(lint::problems(&self.chart.metadata));
            }
        }
        if output.failed {
            if doubtful.iter().any(|subchart| failure::may_be_the_cause(subchart, &output.text))
                || replay.may_lack_a_dependency(&output.text)
            {
                return Err(NotRendered::Unchecked(gaps));
            }
            if failure::is_refusal(&output.text)
                && let Some((recipe, note)) = self.with_tested_apis(&output.text)
            {
                render.remarks.notes.push(note);
                return Release { recipe: &recipe, ..self.clone() }.render(render);
            }
            if let Some(recipe) = self.with_samples(&output.text, &replay, render) {
                return Release { recipe: &recipe, ..self.clone() }.render(render);
            }
            let problem = failure::problem(&output.text, &self.failure_mask());
            return Err(match self.excuse(&output.text, &problem.fault.message, &replay, render) {
                Some(gap) => NotRendered::Unchecked(vec![gap]),
                None => problem.into(),
            });
        }
        render.remarks.gaps.extend(gaps);
        if output.skipped_schema {
            render.remarks.gaps.push(values_schema::gap(self.chart.metadata.name()));
        }
        for subchart in trusted.iter().filter(|subchart| matches!(subchart.supply, Supply::Sibling)) {
            let name = &subchart.dependency.name;
            render.remarks.notes.push(format!("the dependency {name} was taken from the chart beside it"));
        }
        if record::may_be_too_large(&self.chart, self.target, &output.text) {
            let measured =
                self.toolbox.cache.derived_text(cached.hash, "record", || record::measure(&self.chart, &output.text));
            render.remarks.problems.extend(record::problem(&measured, &self.chart, self.target));
        }
        render.sources.push(Source::generated(output.text));
        Ok(())
    }

    fn secrets(&self) -> Secrets {
        secrets::passwords(&self.values_texts(), self.target)
    }
}

impl<'a> Release<'a> {
    pub fn new(charts: &'a Charts, target: &'a Target, recipe: &'a Helm) -> Self {
        Self { toolbox: &charts.toolbox, target, recipe, chart: charts.get(&recipe.chart, &target.repository) }
    }

    /// The chart's own templates that can give objects, from its root.
    pub fn templates(&self) -> Vec<String> {
        templates::with_objects(&self.chart)
    }

    /// Whether a second render could give something else.
    pub fn may_vary(&self) -> bool {
        varying::may_vary(&self.chart, &self.values_texts())
    }

    /// Whether a template may ask the cluster.
    pub fn may_look_up(&self) -> bool {
        varying::may_look_up(&self.chart, &self.values_texts())
    }

    /// Text that is made from the release's inputs alone, and so is cached as its render is. `None` if it has faulty ones.
    pub fn derived(&self, about: impl Hash, make: impl FnOnce() -> String) -> Option<String> {
        let hash = self.toolbox.hash(&self.cache_key().ok()?, &self.target.repository);
        Some(self.toolbox.cache.derived_text(hash, about, make))
    }

    /// Telling that takes all the values of all its charts, so the answer is cached.
    fn keep_switched_on(&self, doubtful: &mut Vec<&Subchart>, cached: Cached, replay: &ReleaseReplay<'_>) {
        if doubtful.is_empty() {
            return;
        }
        let find = || {
            let switched_on = replay.doubtful_dependencies();
            doubtful
                .iter()
                .map(|subchart| if switched_on.iter().any(|it| it.is(subchart)) { '1' } else { '0' })
                .collect()
        };
        let names: Vec<_> = doubtful.iter().map(|subchart| subchart.key()).collect();
        let switches = self.toolbox.cache.derived_text(cached.hash, ("switches", names), find);
        let mut switches = switches.chars();
        doubtful.retain(|_| switches.next() != Some('0'));
    }

    /// What a complaint about this release must not repeat.
    pub fn failure_mask(&self) -> Mask {
        let mut templates = Vec::new();
        for part in self.chart.parts() {
            let files = part.files.files.iter().filter(|file| file.iter().any(|step| step == "templates"));
            templates.extend(files.filter_map(|file| part.files.read(file)));
        }
        let secrets = secrets::with_suspects(&self.values_texts(), self.target, &templates);
        secrets.into_failure_mask(|text| templates.iter().any(|template| template.text().contains(text)))
    }

    /// The defaults of all its charts, and the user's values, as YAML.
    fn values_texts(&self) -> Vec<Arc<Source>> {
        let mut texts = Vec::new();
        for part in self.chart.parts() {
            let files = part.files.files.iter().filter(|file| file.ends_with("values.yaml"));
            texts.extend(files.filter_map(|file| part.files.read(file)));
        }
        texts.extend(self.recipe.values.iter().filter_map(|values| match values {
            Values::File(file) => self.read(file),
            Values::Inline { yaml, .. } | Values::Piped(yaml) => Some(Source::generated(yaml)),
            Values::Traced(text) => Some(Source::generated(text.as_str())),
            Values::Set { assignment, .. } => Some(Source::generated(secrets::assigned(assignment).to_string())),
        }));
        texts
    }

    fn read(&self, file: &Path) -> Option<Arc<Source>> {
        self.toolbox.boundary(file, &self.target.repository).read_input(file).ok()
    }

    fn cache_key(&self) -> Result<CacheKey<'_>, NotRendered> {
        self.check_inputs()?;
        let mut key = CacheKey::default();
        key.program(self.toolbox.helm()?);
        key.setting((self.arguments(), &self.recipe.release_name, &self.recipe.version_metadata));
        // The files come last, in their order.
        key.setting(Vec::from_iter(self.recipe.values.iter().map(|values| values.file().is_none().then_some(values))));
        key.setting(self.toolbox.settings.network.is_open_to_renderers);
        for part in self.chart.parts() {
            key.paths(part.stand_ins().map(|it| it.chart.as_ref().map_or(Path::new(""), |chart| &chart.folder)));
            key.files(part.files.stored());
        }
        key.files(self.recipe.values_files());
        Ok(key)
    }

    fn cached_output(&self, key: &CacheKey<'_>) -> Result<(ToolOutput, Cached), NotRendered> {
        self.toolbox.cached(Some(key), &self.target.repository, || self.template_with_dropped_hooks())
    }

    /// Stops before helm would read what it must not, or cannot.
    fn check_inputs(&self) -> Result<(), NotRendered> {
        let (mut problems, files) = (Vec::new(), &self.target.repository.files);
        for part in self.chart.parts() {
            problems.extend(
                part.files.faults.iter().take(20).map(|(path, error)| stop::unreadable_file(path, error, files)),
            );
            problems.extend(part.stand_ins().filter_map(|subchart| broken_dependency(part, subchart)));
            let vendored = part.subcharts.iter().filter_map(|subchart| subchart.chart.as_deref());
            problems.extend(vendored.chain([part]).find_map(|chart| chart.metadata.past_limit.clone()));
        }
        for file in self.recipe.values_files() {
            if let Err(error) = self.toolbox.boundary(file, &self.target.repository).resolve(file) {
                problems.push(stop::unreadable_file(file, &error, files));
            }
        }
        if problems.is_empty() { Ok(()) } else { Err(NotRendered::Failed(problems)) }
    }

    /// The release to try next, if helm has failed for want of a value that its user or its deployment gives.
    fn with_samples(&self, complaint: &str, replay: &ReleaseReplay<'_>, render: &mut Render) -> Option<Helm> {
        let lacks_values = self.target.doubts.has(&Unknown::Values);
        let may_sample = lacks_values || self.recipe.takes_samples;
        if failure::is_of_schema(complaint) && !self.recipe.skip_schema_validation {
            let lacks_a_value = may_sample && failure::asks_for_a_value(complaint);
            if !lacks_a_value && !replay.is_schema_against_unknown(complaint, &self.marks(render)) {
                return None;
            }
            let reason = "the chart's values schema, since some values are not known";
            render.remarks.gaps.push(Gap::new(reason, "give those values with --set or --values"));
            return Some(Helm { skip_schema_validation: true, ..self.recipe.clone() });
        }
        if !may_sample || render.samples.len() >= MAX_ROUNDS_OF_SAMPLES {
            return None;
        }
        let (values, doubts) = replay.samples_for(complaint, lacks_values)?;
        if !lacks_values {
            let reason = "required values of a chart, which were rendered with sample values";
            render.remarks.gaps.push(Gap::new(reason, "give them in a ci/*.yaml file, or with --set or --values"));
        }
        render.doubts.extend(doubts);
        render.samples.push(values.clone());
        let mut recipe = self.recipe.clone();
        recipe.values.push(values);
        Some(recipe)
    }

    /// The texts that stand for unknown values.
    fn marks(&self, render: &Render) -> Vec<String> {
        let doubts = self.target.doubts.iter().chain(render.doubts.iter()).chain(self.toolbox.settings.doubts.iter());
        doubts.filter_map(|doubt| doubt.unknown.mark()).collect()
    }

    /// Why helm may have failed only on what kubevet had to guess. `shown` is the complaint as a report may have it.
    fn excuse(&self, complaint: &str, shown: &str, replay: &ReleaseReplay<'_>, render: &Render) -> Option<Gap> {
        let has_chosen_version = self.toolbox.settings.of(self.target).older.is_empty();
        let lacks_values = self.target.doubts.has(&Unknown::Values);
        let (reason, remedy) = if failure::may_lack_a_value(complaint) && replay.may_need_the_cluster(complaint) {
            let reason = format!("a template asks the cluster with `lookup`, which finds nothing offline; {shown}");
            (reason, "pipe `helm template --dry-run=server` to `kubevet -`")
        } else if replay.fails_on_unknown(complaint, &self.marks(render), lacks_values) {
            let reason = format!("the chart does not render without a value that is not known here; {shown}");
            (reason, "give the value with --set or --values, or under `targets` in kubevet.yaml")
        } else if self.recipe.takes_samples && failure::is_refusal(complaint) {
            let reason = format!("the chart's defaults lack a value that it asks for; {shown}");
            (reason, "give the value in a ci/*.yaml file, or with --set or --values")
        } else if complaint.contains("requires kubeVersion")
            && !has_chosen_version
            && self.recipe.capabilities.kube_version.is_none()
        {
            let range = self.chart.metadata.text("kubeVersion");
            versions::admits(range, &semver::Version::new(1, 0, 0))?;
            (
                format!("no Kubernetes version that kubevet knows is within the chart's kubeVersion {range}"),
                "check that range",
            )
        } else {
            return None;
        };
        Some(Gap::new(reason, remedy))
    }

    /// A chart that insists on an operator's API is right to, and unless a cluster file says no, the cluster may have it.
    fn with_tested_apis(&self, complaint: &str) -> Option<(Helm, String)> {
        let served = self.toolbox.api_versions(self.target, &self.recipe.capabilities);
        let assumed: Vec<_> = apis::tested(&self.chart).into_iter().filter(|api| !served.contains(api)).collect();
        let is_known =
            self.recipe.capabilities.are_all || self.toolbox.settings.of(self.target).cluster.file().is_some();
        if assumed.is_empty() || is_known {
            return None;
        }
        let mut recipe = self.recipe.clone();
        recipe.capabilities.api_versions.extend_from_slice(&assumed);
        let note = format!("it is rendered as if the cluster served {}", some_of(assumed.iter().map(String::as_str)));
        // If it then fails on something else, that is what to tell.
        (self.output_of(&recipe)?.text != complaint).then_some((recipe, note))
    }

    fn output_of(&self, recipe: &Helm) -> Option<ToolOutput> {
        let other = Release { recipe, ..self.clone() };
        Some(other.cached_output(&other.cache_key().ok()?).ok()?.0)
    }

    /// helm leaves out an object whose hook it does not know. Checks must see it, to report that.
    fn template_with_dropped_hooks(&self) -> Result<ToolOutput, NotRendered> {
        let (output, log) = self.template(None)?;
        if output.failed || !log.contains("skipping unknown hook") {
            return Ok(output);
        }
        let disarm = |text: &str| text.contains(HELM_HOOK).then(|| text.replace(HELM_HOOK, DISARMED_HOOK));
        let (whole, _) = self.template(Some(&disarm))?;
        Ok(if whole.failed {
            output
        } else {
            ToolOutput { text: whole.text.replace(DISARMED_HOOK, HELM_HOOK), ..whole }
        })
    }

    fn arguments(&self) -> Vec<String> {
        let Helm { capabilities, skip_crds, skip_tests, .. } = self.recipe;
        let mut arguments = vec![
            format!("--kube-version={}", self.toolbox.kube_version(self.target, capabilities)),
            format!("--namespace={}", self.recipe.namespace()),
            format!("--include-crds={}", !skip_crds),
            format!("--api-versions={}", self.toolbox.api_versions(self.target, capabilities).join(",")),
        ];
        arguments.extend(self.recipe.is_upgrade.then(|| "--is-upgrade".into()));
        arguments.extend(skip_tests.then(|| "--skip-tests".into()));
        arguments.extend(self.recipe.skip_schema_validation.then(|| "--skip-schema-validation".into()));
        arguments
    }

    fn template(&self, alter: Option<Alter<'_>>) -> Result<(ToolOutput, String), NotRendered> {
        let settings = &self.toolbox.settings;
        let helm = self.toolbox.helm()?;
        let stage = Stage::new()?;
        let mut chart = self.chart.folder.clone();
        let is_altered = alter.is_some() || self.recipe.version_metadata.is_some();
        let shared;
        if is_altered {
            chart = stage.path().join("chart");
            self.chart.copy(&chart, alter, self.recipe.version_metadata.as_deref())?;
        } else if self.chart.files.is_filtered || self.chart.stand_ins().next().is_some() || self.is_chart_overlaid() {
            shared = self.chart.shared_copy()?;
            chart = shared.path().into();
        }
        let skipped_schema = !self.recipe.skip_schema_validation
            && self.chart.parts().iter().any(|part| values_schema::leads_away(&part.files, settings));

        let mut command = helm.command().arg("template").args(self.arguments());
        command = command.args(skipped_schema.then_some("--skip-schema-validation"));
        for (number, values) in self.recipe.values.iter().enumerate() {
            command = command.arg(self.values_argument(values, number, &stage, alter)?);
        }
        let name = self.recipe.release_name();
        let (mut output, log) = helm.run(&command.args(["--", name]).arg(&chart), settings)?;
        if output.failed {
            output.text = output.text.replace(&*chart.to_string_lossy(), &self.chart.folder.to_string_lossy());
            output.text = output.text.replace(&*stage.path().join(stage::MIRROR).to_string_lossy(), "");
            output.text = output.text.replace(&*stage.path().to_string_lossy(), "inline");
        }
        Ok((ToolOutput { skipped_schema, ..output }, log))
    }

    /// Whether helm would find other files in the chart's folder than the run sees there.
    fn is_chart_overlaid(&self) -> bool {
        let paths = [&self.chart.folder].into_iter().chain(&self.chart.files.links).cloned().collect();
        self.target.repository.with_links(paths).iter().any(|path| self.target.repository.files.is_overlaid(path))
    }

    fn values_argument(
        &self,
        values: &Values,
        number: usize,
        stage: &Stage,
        alter: Option<Alter<'_>>,
    ) -> Result<String, NotRendered> {
        let repository = &self.target.repository;
        let is_overlaid = |file: &PathBuf| {
            repository.with_links(vec![file.clone()]).iter().any(|path| repository.files.is_overlaid(path))
        };
        let mut spare = stage.path().join(format!("values-{number}.yaml"));
        let file = match values {
            Values::Set { assignment, as_string: true, .. } => return Ok(format!("--set-string={assignment}")),
            Values::Set { assignment, .. } => return Ok(format!("--set={assignment}")),
            Values::Inline { yaml, .. } | Values::Piped(yaml) => stage::write(&spare, yaml).map(|()| &spare)?,
            Values::Traced(text) => stage::write(&spare, text.as_str()).map(|()| &spare)?,
            Values::File(file) => match alter.and_then(|alter| alter(self.read(file)?.text())) {
                Some(text) => stage::write(&spare, text).map(|()| &spare)?,
                None if is_overlaid(file) => {
                    spare = stage.mirror(file);
                    stage::copy(file, &self.toolbox.boundary(file, repository), &spare).map(|()| &spare)?
                }
                None => file,
            },
        };
        // helm reads this flag as CSV, in which a bare comma would start another path or a URL.
        Ok(format!("--values=\"{}\"", file.to_string_lossy().replace('"', "\"\"")))
    }
}

fn broken_dependency(chart: &Chart, subchart: &Subchart) -> Option<Problem> {
    let Supply::Broken(error) = &subchart.supply else { return None };
    let written = chart.metadata.entry(&subchart.dependency)?.get("repository")?;
    let url = written.spelling();
    let start = written.span().start as usize + written.written().find(url).unwrap_or_default();
    let place = Place::new(written.document().source(), Span::new(start, start + url.len())).of(LineOf::FileList);
    Some(stop::unreadable(&format!("the dependency {url}"), error).about(Subject::Place(place)))
}

fn gap(subchart: &Subchart) -> Gap {
    let name = &subchart.dependency.name;
    let reason = match (&subchart.supply, &subchart.dependency.version) {
        (Supply::Sibling, Some(wanted)) => {
            format!(
                "the dependency {name} {wanted} is not downloaded, so version {} from the folder beside the chart was used",
                subchart.version()
            )
        }
        _ => format!("the dependency {name} is not downloaded, so its objects were not rendered"),
    };
    match &subchart.pull_failure {
        Some(error @ DownloadError::NotCached) => Gap::new(reason, error.remedy()).of(Lack::Download),
        Some(error) => Gap::new(format!("{reason}; it could not be fetched: {error}"), error.remedy()).of(error.lack()),
        None => Gap::new(reason, "run `helm dependency build` first"),
    }
}
