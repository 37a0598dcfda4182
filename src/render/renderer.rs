//! Hands each target to its tool, and keeps the renders.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::definitions::Definitions;
use super::plain::PlainFiles;
use super::{rewrite, substitute};
use crate::common::config::Settings;
use crate::common::files::{SECTION_BYTES, SectionedText};
use crate::common::guard::guarded;
use crate::common::model::{Fatal, Gap, Owner, Recipe, Remarks, Render, Target, TargetId};
use crate::common::show::Secrets;
use crate::render::helm::{Charts, Release};
use crate::render::kustomize::{Build, Kustomizations, post_render};
use crate::render::tool::{CacheKey, NotRendered, RenderJob, Toolbox};
use crate::text::memo::{ByAddress, Memo};
use crate::text::source::Source;

/// Shared by all threads. Making one runs no program.
pub struct Renderer {
    pub toolbox: Arc<Toolbox>,
    pub kustomizations: Arc<Kustomizations>,
    pub charts: Arc<Charts>,
    /// What the tools gave. Plain files are not kept, since reading them again costs less than holding them all.
    renders: Memo<RenderKey, Result<Render, Fatal>>,
    definitions: Definitions,
    /// Of a target with owners in its output: its inputs and its lineage.
    holders: Memo<RenderKey, Option<blake3::Hash>>,
}

/// A target, and the hash of how it is rendered. So a target that planning has replaced never lends its render.
#[derive(PartialEq, Eq, Hash)]
struct RenderKey(TargetId, u64);

impl RenderKey {
    fn of(target: &Target) -> Self {
        let unknown: Vec<_> = target.doubts.iter().map(|doubt| &doubt.unknown).collect();
        Self(target.id, FxBuildHasher.hash_one((&target.recipe, &target.rewrites, target.kubernetes_minor, unknown)))
    }
}

impl Renderer {
    pub fn new(settings: Settings) -> Self {
        Self::with(Toolbox::new(settings))
    }

    /// One for another Kubernetes version or another commit.
    pub fn for_settings(&self, settings: Settings) -> Self {
        Self::with(self.toolbox.for_settings(settings))
    }

    /// One that shares all that this one has read. Its renders are freed with it.
    pub fn temporary(&self) -> Self {
        Self {
            toolbox: self.toolbox.clone(),
            kustomizations: self.kustomizations.clone(),
            charts: self.charts.clone(),
            renders: Memo::default(),
            definitions: Definitions::default(),
            holders: Memo::default(),
        }
    }

    fn with(toolbox: Toolbox) -> Self {
        let toolbox = Arc::new(toolbox);
        Self {
            kustomizations: Arc::new(Kustomizations::new(toolbox.clone())),
            charts: Arc::new(Charts::new(toolbox.clone())),
            toolbox,
            renders: Memo::default(),
            definitions: Definitions::default(),
            holders: Memo::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.toolbox.settings
    }

    /// `Fatal` is a renderer that is missing, or a machine that cannot run it.
    pub fn render(&self, target: &Target) -> Result<Render, Fatal> {
        let render = match target.recipe {
            Recipe::Files(_) | Recipe::Generated(_) | Recipe::Nothing(_) => self.run_tool(target),
            _ => self.renders.get(RenderKey::of(target), || self.run_tool(target)),
        }?;
        Ok(self.with_plan(render, target))
    }

    /// Plain text that is too large to hold, with a render that has all else.
    pub fn in_sections(&self, target: &Target) -> Result<Option<(Render, Arc<SectionedText>)>, Fatal> {
        let text = match &target.recipe {
            _ if target.substitution.is_some() || !target.rewrites.is_empty() || !self.settings().vars.is_empty() => {
                None
            }
            Recipe::Stream(path) => Some(self.pipe(target, path.as_deref())?),
            Recipe::Files(files) if files.len() == 1 && target.repository.files.size(&files[0]) > SECTION_BYTES => {
                self.toolbox.boundary(&files[0], &target.repository).open_in_sections(&files[0]).ok().map(Arc::new)
            }
            _ => None,
        };
        Ok(text.filter(|text| text.is_large()).map(|text| (self.with_plan(Render::default(), target), text)))
    }

    fn pipe(&self, target: &Target, path: Option<&Path>) -> Result<Arc<SectionedText>, Fatal> {
        self.settings().files.pipe(path).map_err(|error| unreadable(target, &error))
    }

    /// Adds what planning has found.
    fn with_plan(&self, mut render: Render, target: &Target) -> Render {
        let Remarks { problems, gaps, notes } = &mut render.remarks;
        problems.extend_from_slice(&target.remarks.problems);
        gaps.extend_from_slice(&target.remarks.gaps);
        gaps.sort();
        gaps.dedup();
        notes.extend_from_slice(&target.remarks.notes);
        notes.sort();
        notes.dedup();
        render.doubts.extend(target.doubts.iter().chain(self.settings().doubts.iter()).cloned());
        render.lacks_neighbours = target.lacks_neighbours;
        render
    }

    /// The render, if no program has to run for it.
    pub fn at_hand(&self, target: &Target) -> Option<Render> {
        let needs_tool = matches!(target.recipe, Recipe::Kustomize(_) | Recipe::Helm(_));
        if needs_tool && self.renders.peek(&RenderKey::of(target)).is_none() { None } else { self.render(target).ok() }
    }

    /// Every file and folder that a render reads or looks for, without rendering. A change at or
    /// below one of them, a deletion included, may change the output.
    pub fn inputs(&self, target: &Target) -> Arc<[PathBuf]> {
        let own = self.job(target).inputs();
        let Some(step) = &target.step else { return own };
        let origins = target.prepared.values().map(|prepared| &prepared.origin);
        target.repository.with_links(own.iter().chain(&step.inputs).chain(origins).cloned().collect()).into()
    }

    /// A hash of all that leads to a target: how it is deployed, and the inputs of each target above it.
    /// `None` if one of those is not cached.
    pub(super) fn lineage(&self, target: &Target) -> Option<blake3::Hash> {
        let mut key = CacheKey::default();
        key.setting((&target.name, &target.substitution, &target.rewrites));
        if let Some(Owner { target: holder, object }) = &target.owner {
            let above = self.holders.get(RenderKey::of(holder), || self.hash_of_holder(holder))?;
            key.setting((above, object.document().source().hash(), object.root().span()));
        }
        self.toolbox.hash(&key, &target.repository)
    }

    fn hash_of_holder(&self, holder: &Target) -> Option<blake3::Hash> {
        let mut key = CacheKey::default();
        key.setting(self.lineage(holder)?);
        match &holder.recipe {
            Recipe::Files(files) => key.files(files),
            Recipe::Generated(_) => key.setting(&holder.recipe),
            _ => key.setting(self.render(holder).ok()?.inputs_hash?),
        }
        self.toolbox.hash(&key, &holder.repository)
    }

    /// The APIs of the CRDs that a target deploys. It is rendered only if its `inputs` seem to define one of `groups`.
    pub fn defined_apis(&self, target: &Target, inputs: &Arc<[PathBuf]>, groups: &BTreeSet<&String>) -> Vec<String> {
        let defined = self.definitions.groups_among(inputs, |input| self.toolbox.boundary(input, &target.repository));
        if !defined.iter().any(|group| groups.contains(group)) {
            return Vec::new();
        }
        let render = self.render(target).unwrap_or_default();
        render.sources.iter().flat_map(|source| self.definitions.apis_in(source)).collect()
    }

    /// Does work that may render a target for each item, in parallel. Clusters have the same builds in the same order, so
    /// one that another worker is at is put off: else each worker would wait for the first all the way.
    pub fn map_targets<T: Send, R: Send>(
        &self,
        items: impl IntoParallelIterator<Item = T, Iter: IndexedParallelIterator>,
        target_of: impl Fn(&T) -> &Target + Sync,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let is_busy = |target: &Target| matches!(&target.recipe, Recipe::Kustomize(build) if self.kustomizations.inputs(target, build).shared.outputs.is_busy());
        let attempt = |(position, item): (usize, T)| {
            if self.toolbox.cache.is_turn_of_other(position) || is_busy(target_of(&item)) {
                Err(item)
            } else {
                Ok(work(item))
            }
        };
        let attempts: Vec<_> = items.into_par_iter().enumerate().with_max_len(4).map(attempt).collect();
        attempts.into_par_iter().map(|attempt| attempt.unwrap_or_else(&work)).collect()
    }

    /// Sorts so that the renders which seem longest start first. A target that shares its build with an earlier one
    /// comes last, since a worker would only wait for that.
    pub fn longest_first<T: Sync>(&self, items: Vec<T>, target_of: impl Fn(&T) -> &Target + Sync) -> Vec<T> {
        let weigh = |target: &Target| {
            let weight =
                if self.renders.peek(&RenderKey::of(target)).is_some() { 0 } else { self.job(target).weight() };
            let Recipe::Kustomize(build) = &target.recipe else { return (weight, None) };
            (weight, Some(self.kustomizations.inputs(target, build)))
        };
        let weighed: Vec<_> = items.par_iter().map(|item| weigh(target_of(item))).collect();
        let (mut builds, mut sorted) = (FxHashSet::default(), Vec::new());
        for (item, (weight, build)) in items.into_iter().zip(weighed) {
            let is_first = build.is_none_or(|build| builds.insert(ByAddress(build)));
            sorted.push((Reverse(if is_first { weight } else { 0 }), item));
        }
        sorted.sort_by_key(|(weight, _)| *weight);
        sorted.into_iter().map(|(_, item)| item).collect()
    }

    /// The secrets of all these targets: those in their renders, or where there is none, in their inputs.
    pub fn secrets<'a>(&self, targets: impl IntoIterator<Item = &'a Target>) -> Secrets {
        let secrets_of = |target: &Target| match self.at_hand(target) {
            Some(render) if !render.sources.is_empty() => Secrets::in_render(target, &render),
            _ => self.job(target).secrets(),
        };
        Vec::from_iter(targets).into_par_iter().map(secrets_of).reduce(Secrets::default, Secrets::join)
    }

    /// What a chart's values hold under keys such as `password`. A template may print that under any key.
    pub fn passwords_in_values(&self, target: &Target) -> Secrets {
        if matches!(target.recipe, Recipe::Helm(_)) { self.job(target).secrets() } else { Secrets::default() }
    }

    fn job<'a>(&'a self, target: &'a Target) -> Box<dyn RenderJob + 'a> {
        match &target.recipe {
            Recipe::Kustomize(recipe) => Box::new(Build::new(&self.kustomizations, &self.charts, target, recipe)),
            Recipe::Helm(recipe) => Box::new(Release::new(&self.charts, target, recipe)),
            Recipe::Files(files) => Box::new(PlainFiles { toolbox: &self.toolbox, target, files }),
            _ => Box::new(PlainFiles { toolbox: &self.toolbox, target, files: &[] }),
        }
    }

    fn run_tool(&self, target: &Target) -> Result<Render, Fatal> {
        let started = Instant::now();
        let mut render = Render::default();
        match guarded(|| self.fill(target, &mut render)).unwrap_or_else(|crash| Err((*crash).into())) {
            Ok(()) => {}
            Err(NotRendered::Fatal(fatal)) => return Err(fatal),
            Err(NotRendered::Failed(problems)) => {
                match self.inputs(target).iter().find_map(|input| target.repository.absent_submodule(input)) {
                    Some(folder) => {
                        render.remarks.gaps.push(Gap::of_submodule(&target.repository.files.display(&folder)))
                    }
                    None => render.remarks.problems.extend(problems),
                }
            }
            Err(NotRendered::Unchecked(gaps)) => render.remarks.gaps = gaps,
        }
        render.time = started.elapsed();
        if render.cached {
            log::debug!("{}: taken from the cache", target.name);
        }
        Ok(render)
    }

    /// The tool's own work, and then the steps that Flux takes after it.
    fn fill(&self, target: &Target, render: &mut Render) -> Result<(), NotRendered> {
        self.job(target).render(render)?;
        match &target.recipe {
            Recipe::Stream(path) => {
                render.sources.push(self.pipe(target, path.as_deref())?.whole().map_err(|it| unreadable(target, &it))?);
            }
            Recipe::Generated(all) => render.sources.extend(all.iter().map(|it| Source::generated(&it.yaml))),
            Recipe::Helm(recipe) => {
                for overlay in &recipe.post_renderers {
                    let mask = || Release::new(&self.charts, target, recipe).failure_mask();
                    for source in std::mem::take(&mut render.sources) {
                        let text = post_render::apply(
                            &self.toolbox,
                            &target.repository,
                            source.text(),
                            overlay,
                            recipe.hook_rendering,
                            mask,
                        )?;
                        render.sources.push(Source::generated(text));
                    }
                }
            }
            _ => {}
        }
        rewrite::apply(&target.rewrites, render);
        if let Some(substitution) = &target.substitution {
            substitute::apply(substitution, render);
        }
        if !self.settings().vars.is_empty() {
            rewrite::fill_vars(&self.settings().vars, render);
        }
        Ok(())
    }
}

pub fn unreadable(target: &Target, error: &io::Error) -> Fatal {
    let name = if target.recipe == Recipe::Stream(None) { "standard input" } else { &target.name };
    Fatal(format!("cannot read {name}: {error}"))
}
