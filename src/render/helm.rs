//! Renders a release with `helm template`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cache::Key;
use super::chart_tree::{Alter, ChartTree, Subchart, Supply};
use super::secrets::SecretValues;
use super::stage::{self, Stage};
use super::stop::{self, Stop};
use super::tools::Rendering;
use super::{Renderer, failure, post_render, values_schema};
use crate::discover::chart;
use crate::model::{Bundle, Gap, Helm, Place, Problem, Subject, Target, Values};
use crate::repository::{self, Repository};
use crate::source::Source;

pub const DEFAULT_RELEASE_NAME: &str = "release-name";
pub const DEFAULT_NAMESPACE: &str = "default";

const HOOK: &str = "helm.sh/hook";

/// As long as [`HOOK`], so that nothing moves.
const DISARMED_HOOK: &str = "helm.sh/h00k";

pub struct Release<'a> {
    renderer: &'a Renderer<'a>,
    target: &'a Target,
    recipe: &'a Helm,
    /// The repository, or the chart's own folder if it was pulled.
    boundary: Repository,
    pub tree: Arc<ChartTree>,
}

impl<'a> Release<'a> {
    pub fn new(renderer: &'a Renderer<'a>, target: &'a Target, recipe: &'a Helm) -> Self {
        let boundary = match dunce::canonicalize(&recipe.chart) {
            Ok(pulled) if !recipe.chart.starts_with(target.repository.root()) => Repository::new(&pulled),
            _ => target.repository.clone(),
        };
        let folder = boundary.resolve(&recipe.chart).unwrap_or_else(|_| recipe.chart.clone());
        Self { renderer, target, recipe, tree: renderer.charts.tree(&folder, &boundary, renderer), boundary }
    }

    fn values_files(&self) -> impl Iterator<Item = &'a PathBuf> + use<'a> {
        self.recipe.values.iter().filter_map(|values| match values {
            Values::File(file) => Some(file),
            _ => None,
        })
    }

    pub fn inputs(&self) -> Vec<PathBuf> {
        let parts = self.tree.parts();
        let charts = parts.iter().flat_map(|part| part.probed.iter().chain(&part.files.links).chain([&part.folder]));
        charts.chain(self.values_files()).chain([&self.recipe.chart]).cloned().collect()
    }

    pub fn weight(&self) -> u64 {
        self.tree.parts().iter().map(|part| part.files.bytes).sum()
    }

    pub fn render(&self, bundle: &mut Bundle) -> Result<(), Stop> {
        let (rendering, cached) = self.cached_rendering()?;
        bundle.cached = cached;
        let parts = self.tree.parts();
        let stand_ins: Vec<_> = parts.iter().flat_map(|part| part.stand_ins()).collect();
        let mut gaps: Vec<_> =
            stand_ins.iter().filter(|subchart| subchart.is_doubtful()).map(|subchart| gap(subchart)).collect();
        if rendering.failed {
            if stand_ins.iter().any(|subchart| may_be_the_cause(subchart, &rendering.text)) {
                return Err(Stop::Unchecked(gaps));
            }
            if failure::is_missing_value(&rendering.text) && self.a_variant_renders() {
                let reason = "the chart's defaults lack a required value; its values files were checked instead";
                return Err(Stop::Unchecked(vec![Gap::new(reason, "pass the value with --set or --values")]));
            }
            return Err(failure::of_helm(&rendering.text, &self.secret_values()).into());
        }
        if rendering.skipped_schema {
            gaps.push(values_schema::gap(&self.tree.chart.name));
        }
        bundle.gaps = gaps;
        let siblings =
            stand_ins.iter().filter(|subchart| matches!(subchart.supply, Supply::Sibling) && !subchart.is_doubtful());
        bundle.notes.extend(
            siblings.map(|subchart| {
                format!("the dependency {} was taken from the chart beside it", subchart.dependency.name)
            }),
        );
        bundle.sources.push(Source::generated(rendering.text));
        Ok(())
    }

    fn cached_rendering(&self) -> Result<(Rendering, bool), Stop> {
        self.clear_obstacles()?;
        let (settings, tools) = (self.renderer.settings, &self.renderer.tools);
        let mut key = Key::default();
        key.program(tools.helm(settings)?);
        key.setting((self.arguments(), &self.recipe.values, settings.allow_network));
        key.setting(&self.recipe.release_name);
        if !self.recipe.post_renderers.is_empty() {
            key.program(tools.kustomize(settings)?);
            key.setting(&self.recipe.post_renderers);
        }
        let parts = self.tree.parts();
        for part in &parts {
            key.setting(
                part.stand_ins().map(|subchart| subchart.tree.as_ref().map(|tree| &tree.folder)).collect::<Vec<_>>(),
            );
            key.files(&part.files.files);
        }
        key.files(self.values_files());
        self.renderer.cache.render(Some(&key), || {
            let rendering = self.template_with_dropped_hooks()?;
            self.recipe
                .post_renderers
                .iter()
                .try_fold(rendering, |rendering, overlay| post_render::apply(self.renderer, rendering, overlay))
        })
    }

    fn clear_obstacles(&self) -> Result<(), Stop> {
        let mut problems = Vec::new();
        for part in self.tree.parts() {
            problems.extend(part.files.faults.iter().take(20).map(|(path, error)| stop::unreadable_file(path, error)));
            problems.extend(part.stand_ins().filter_map(|subchart| self.broken_dependency(part, subchart)));
        }
        for file in self.values_files().filter(|file| !self.renderer.settings.chart.values.contains(file)) {
            if let Err(error) = self.boundary.resolve(file).or_else(|_| self.target.repository.resolve(file)) {
                problems.push(stop::unreadable_file(file, &error));
            }
        }
        if problems.is_empty() { Ok(()) } else { Err(Stop::Failed(problems)) }
    }

    fn broken_dependency(&self, part: &ChartTree, subchart: &Subchart) -> Option<Problem> {
        let (Supply::Broken(error), Some(url)) = (&subchart.supply, &subchart.dependency.repository) else {
            return None;
        };
        let place = [chart::FILE_NAME, chart::REQUIREMENTS].iter().find_map(|name| {
            let source = self.boundary.read(&part.folder.join(name)).ok()?;
            let start = source.text().find(url)?;
            Some(Place::new(&source, crate::source::Span::new(start, start + url.len())))
        });
        let place = place.unwrap_or_else(|| Place::file(repository::display(&part.folder.join(chart::FILE_NAME))));
        Some(Problem {
            fault: stop::unreadable(&format!("the dependency {url}"), error),
            subject: Subject::Place(place),
        })
    }

    fn a_variant_renders(&self) -> bool {
        self.recipe.variants.iter().any(|variant| {
            let values = std::iter::once(Values::File(variant.clone())).chain(self.recipe.values.clone()).collect();
            let recipe = Helm { values, ..self.recipe.clone() };
            Release::new(self.renderer, self.target, &recipe)
                .cached_rendering()
                .is_ok_and(|(rendering, _)| !rendering.failed)
        })
    }

    /// helm leaves out an object whose hook it does not know. Checks must see it, to report that.
    fn template_with_dropped_hooks(&self) -> Result<Rendering, Stop> {
        let (rendering, log) = self.template(None)?;
        if rendering.failed || !log.contains("skipping unknown hook") {
            return Ok(rendering);
        }
        let disarm = |_: &Path, text: &str| text.contains(HOOK).then(|| text.replace(HOOK, DISARMED_HOOK));
        let (whole, _) = self.template(Some(&disarm))?;
        Ok(if whole.failed { rendering } else { Rendering { text: whole.text.replace(DISARMED_HOOK, HOOK), ..whole } })
    }

    fn arguments(&self) -> Vec<String> {
        let minor = self.renderer.settings.kubernetes_minor;
        let mut arguments = vec![
            format!("--kube-version=1.{minor}.0"),
            format!("--namespace={}", self.recipe.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE)),
            format!("--include-crds={}", !self.recipe.skip_crds),
        ];
        let served = [self.renderer.api_versions(), &self.recipe.api_versions];
        arguments.extend(
            served.iter().filter(|list| !list.is_empty()).map(|list| format!("--api-versions={}", list.join(","))),
        );
        arguments.extend(self.recipe.skip_schema_validation.then(|| "--skip-schema-validation".into()));
        arguments
    }

    fn template(&self, alter: Option<Alter<'_>>) -> Result<(Rendering, String), Stop> {
        let settings = self.renderer.settings;
        let helm = self.renderer.tools.helm(settings)?;
        let stage = Stage::new()?;
        let mut chart = self.tree.folder.clone();
        if alter.is_some() || self.tree.files.is_filtered || self.tree.stand_ins().next().is_some() {
            chart = stage.path().join("chart");
            self.tree.copy(&chart, alter)?;
        }
        let leads_away = |part: &&ChartTree| {
            part.files.files.iter().any(|file| values_schema::leads_away(file, settings.allow_network))
        };
        let skipped_schema = !self.recipe.skip_schema_validation && self.tree.parts().iter().any(leads_away);

        let mut command = helm.command().arg("template").args(self.arguments());
        command = command.args(skipped_schema.then_some("--skip-schema-validation"));
        for (number, values) in self.recipe.values.iter().enumerate() {
            command = command.arg(values_argument(values, &stage.path().join(format!("values-{number}.yaml")), alter)?);
        }
        let name = self.recipe.release_name.as_deref().unwrap_or(DEFAULT_RELEASE_NAME);
        let (mut rendering, log) = helm.run(&command.args(["--", name]).arg(&chart), settings)?;
        if rendering.failed {
            rendering.text = rendering.text.replace(&*chart.to_string_lossy(), &self.tree.folder.to_string_lossy());
            rendering.text = rendering.text.replace(&*stage.path().to_string_lossy(), "inline");
        }
        Ok((Rendering { skipped_schema, ..rendering }, log))
    }

    /// Any value may end up in a Secret.
    fn secret_values(&self) -> SecretValues {
        let mut secrets = SecretValues::new(&self.target.secrets);
        let parts = self.tree.parts();
        let files = || parts.iter().flat_map(|part| &part.files.files);
        let defaults = files().filter(|file| file.ends_with("values.yaml"));
        defaults
            .chain(self.values_files())
            .flat_map(|file| Source::read(file))
            .for_each(|source| secrets.add_values(&source));
        for values in &self.recipe.values {
            match values {
                Values::Inline { yaml, .. } => secrets.add_values(&Source::generated(yaml)),
                Values::Set { assignment, .. } => secrets.add_lines(&assignment.replace(',', "\n")),
                Values::File(_) => {}
            }
        }
        let templates = files().filter(|file| file.iter().any(|step| step == "templates"));
        templates.flat_map(|file| Source::read(file)).for_each(|template| secrets.remove_words_of(template.text()));
        secrets
    }
}

fn values_argument(values: &Values, spare: &Path, alter: Option<Alter<'_>>) -> Result<String, Stop> {
    let file = match values {
        Values::Set { assignment, as_string: true, .. } => return Ok(format!("--set-string={assignment}")),
        Values::Set { assignment, .. } => return Ok(format!("--set={assignment}")),
        Values::Inline { yaml, .. } => stage::write(spare, yaml).map(|()| spare)?,
        Values::File(file) => match alter.and_then(|alter| alter(file, Source::read(file).ok()?.text())) {
            Some(text) => stage::write(spare, text).map(|()| spare)?,
            None => file,
        },
    };
    // helm reads this flag as CSV, in which a bare comma would start another path or a URL.
    Ok(format!("--values=\"{}\"", file.to_string_lossy().replace('"', "\"\"")))
}

fn gap(subchart: &Subchart) -> Gap {
    let name = &subchart.dependency.name;
    let reason = match (&subchart.supply, &subchart.dependency.version) {
        (Supply::Sibling, Some(wanted)) => {
            format!(
                "the dependency {name} {wanted} is absent, and version {} beside the chart stood in",
                subchart.version()
            )
        }
        _ => format!("the dependency {name} is absent, so its objects were not rendered"),
    };
    match &subchart.pull_failure {
        Some(failure) => {
            Gap::new(format!("{reason}; it could not be pulled: {failure}"), "check its repository and version")
        }
        None => Gap::new(reason, "pass --allow-network, or run `helm dependency build` first"),
    }
}

/// Whether the real dependency might not fail as its stand-in did.
fn may_be_the_cause(subchart: &Subchart, complaint: &str) -> bool {
    let key = subchart.key();
    let signs = ["no template \"", ".Subcharts", &format!("/charts/{key}/"), &format!("\n{key}:\n")].map(String::from);
    // The dependency's defaults are missing, its own and the global ones.
    let lacks_defaults = complaint.contains("nil pointer") && (complaint.contains(key) || complaint.contains("global"));
    subchart.is_doubtful() && (lacks_defaults || signs.iter().any(|sign| complaint.contains(sign)))
}
