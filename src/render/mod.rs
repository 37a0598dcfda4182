//! Targets to text, with the real kustomize and helm.

pub mod archive;
mod cache;
pub mod chart_tree;
mod failure;
mod fetch;
mod helm;
mod kustomize;
mod links;
mod origin;
mod post_render;
mod rules;
mod secrets;
mod stage;
mod stop;
mod substitute;
mod tools;
mod values_schema;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub use helm::{DEFAULT_NAMESPACE, DEFAULT_RELEASE_NAME};
pub use rules::RULES;
pub use substitute::RULES as SUBSTITUTION_RULES;

use crate::config::Settings;
use crate::discover::memo::Memo;
use crate::discover::reach::Kustomizations;
use crate::model::{Bundle, Fatal, Gap, Helm, Kustomize, Recipe, Target};
use crate::schema::builtin;
use crate::source::Source;
use cache::Cache;
use chart_tree::{ChartTree, Charts};
use helm::Release;
use kustomize::Build;
use stop::Stop;
use tools::Tools;

/// Shared by all threads. Making one runs no program.
pub struct Renderer<'a> {
    settings: &'a Settings,
    tools: Tools,
    cache: Cache,
    kustomizations: Kustomizations<'a>,
    charts: Charts,
    fetched: Memo<String, fetch::Fetched>,
    api_versions: OnceLock<Vec<String>>,
    stdin: OnceLock<Result<Arc<Source>, Fatal>>,
}

impl<'a> Renderer<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            tools: Tools::default(),
            cache: Cache::new(settings),
            kustomizations: Kustomizations::new(settings),
            charts: Charts::default(),
            fetched: Memo::default(),
            api_versions: OnceLock::new(),
            stdin: OnceLock::new(),
        }
    }
}

impl Renderer<'_> {
    /// Returns `target.rendered` if that is filled. The run calls this again for `Recipe::Files`
    /// rather than keep their text. `Fatal` is a renderer that is missing, or a machine that cannot run it.
    pub fn render(&self, target: &Target) -> Result<Arc<Bundle>, Fatal> {
        if let Some(bundle) = target.rendered.get() {
            return Ok(bundle.clone());
        }
        let started = Instant::now();
        let mut bundle = Bundle::default();
        match self.fill(target, &mut bundle) {
            Ok(()) => {}
            Err(Stop::Fatal(fatal)) => return Err(fatal),
            Err(Stop::Failed(_)) if lacks_values(target) => bundle.gaps.push(Gap::new(
                "the chart does not render without the values that are unknown here",
                "render it with those values and pipe the output to `kubevet -`",
            )),
            Err(Stop::Failed(problems)) => bundle.problems = problems,
            Err(Stop::Unchecked(gaps)) => bundle.gaps = gaps,
        }
        if let Some(planned) = &target.planned {
            bundle.problems.extend_from_slice(&planned.problems);
            bundle.gaps.extend_from_slice(&planned.gaps);
            bundle.notes.extend_from_slice(&planned.notes);
            bundle.filled_later.extend_from_slice(&planned.filled_later);
            bundle.is_fragment |= planned.is_fragment;
        }
        bundle.gaps.sort();
        bundle.gaps.dedup();
        bundle.notes.sort();
        bundle.notes.dedup();
        if let Some(substitution) = &target.substitution {
            substitute::apply(substitution, &mut bundle);
        }
        bundle.render_time = started.elapsed();
        Ok(Arc::new(bundle))
    }

    fn fill(&self, target: &Target, bundle: &mut Bundle) -> Result<(), Stop> {
        match &target.recipe {
            Recipe::Kustomize(recipe) => Build::new(self, target, recipe).render(bundle)?,
            Recipe::Helm(recipe) => Release::new(self, target, recipe).render(bundle)?,
            Recipe::Stdin => {
                let read =
                    || Source::read_stdin().map_err(|error| Fatal(format!("cannot read standard input: {error}")));
                bundle.sources.push(self.stdin.get_or_init(read).clone()?);
            }
            Recipe::Files(files) => {
                for file in files {
                    match target.repository.read(file) {
                        Ok(source) => bundle.sources.push(source),
                        Err(error) => bundle.problems.push(stop::unreadable_file(file, &error)),
                    }
                }
            }
        }
        Ok(())
    }

    /// Every file and folder that a render reads or looks for, without rendering. A change at or
    /// below one of them, a deletion included, may change the output.
    pub fn inputs(&self, target: &Target) -> Vec<PathBuf> {
        let named = match &target.recipe {
            // Planning found that there is nothing to render.
            Recipe::Kustomize(Kustomize { folder, .. }) | Recipe::Helm(Helm { chart: folder, .. })
                if folder.as_os_str().is_empty() =>
            {
                Vec::new()
            }
            Recipe::Kustomize(recipe) => Build::new(self, target, recipe).inputs(),
            Recipe::Helm(recipe) => Release::new(self, target, recipe).inputs(),
            Recipe::Files(files) => files.clone(),
            Recipe::Stdin => Vec::new(),
        };
        links::follow(named, target.repository.root())
    }

    /// A guess at how long a render takes, in any unit, so that the longest can start first.
    pub fn weight(&self, target: &Target) -> u64 {
        match &target.recipe {
            _ if target.rendered.get().is_some() => 0,
            Recipe::Kustomize(recipe) => Build::new(self, target, recipe).weight(),
            Recipe::Helm(recipe) => Release::new(self, target, recipe).weight(),
            Recipe::Files(_) | Recipe::Stdin => 0,
        }
    }

    /// The chart of a helm target, with the folders that its dependencies are taken from.
    pub fn chart_tree(&self, target: &Target) -> Option<Arc<ChartTree>> {
        match &target.recipe {
            Recipe::Helm(recipe) => Some(Release::new(self, target, recipe).tree),
            _ => None,
        }
    }

    pub fn settings(&self) -> &Settings {
        self.settings
    }

    /// What helm is told that the cluster serves.
    pub fn api_versions(&self) -> &[String] {
        self.api_versions.get_or_init(|| builtin::api_versions(self.settings.kubernetes_minor))
    }
}

/// A release with values that are encrypted, or come from outside the repository.
fn lacks_values(target: &Target) -> bool {
    let planned = target.planned.as_ref().filter(|_| matches!(target.recipe, Recipe::Helm(_)));
    planned.is_some_and(|planned| planned.is_provisional || !planned.filled_later.is_empty())
}
