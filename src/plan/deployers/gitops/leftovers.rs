//! The targets that no cluster deploys, and what they would get if one did.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::deployer::DeployerKind;
use super::scan::{self, Scan};
use super::tree::EntryTree;
use crate::common::files::{Repository, Skip};
use crate::common::model::{Doubt, Helm, Recipe, Target, Unknown};
use crate::render::kustomize::Kustomizations;

pub const NOT_SUBSTITUTED: &str = "no cluster deploys it, so its variables are not substituted";

/// What Flux does to the folders that it deploys in this repository.
#[derive(Clone, Copy)]
pub struct FluxEdits {
    substitutes: bool,
    patches: bool,
}

impl FluxEdits {
    pub fn of(clusters: &[EntryTree], scan: &Scan) -> Self {
        let targets = || clusters.iter().flat_map(|cluster| &cluster.nodes).map(|node| &node.target);
        let is_patched = |target: &Target| match &target.recipe {
            Recipe::Kustomize(build) => build.overlay.as_ref().is_some_and(|it| it.fields.contains_key("patches")),
            _ => false,
        };
        // Something must deploy the releases, so that is a Kustomization of another repository.
        let is_deployed_from_elsewhere = scan.has_only(DeployerKind::HelmRelease);
        Self {
            substitutes: is_deployed_from_elsewhere || targets().any(|target| target.substitution.is_some()),
            patches: targets().any(|target| target.is_applied_by_flux() && is_patched(target)),
        }
    }

    /// A folder that no cluster deploys today was most likely written for the same treatment.
    pub fn mark(self, target: &mut Target, inputs: impl FnOnce(&Target) -> Arc<[PathBuf]>) {
        if target.doubts.has(&Unknown::Additions) || !(self.substitutes || self.patches) {
            return;
        }
        let inputs = inputs(target);
        let has = |test: fn(&str) -> bool| scan::any_input(&inputs, &target.repository, test);
        let is_empty = matches!(target.recipe, Recipe::Kustomize(_))
            && inputs.iter().filter(|it| target.repository.files.exists(it)).count() == 1;
        let note = if self.substitutes && has(|text| text.contains("${")) {
            NOT_SUBSTITUTED
        } else if is_empty || (self.patches && has(scan::mentions_controller)) {
            "no cluster deploys it, so it lacks what Flux would add"
        } else {
            return;
        };
        lacks_what_flux_adds(target, note);
    }
}

pub fn lacks_what_flux_adds(target: &mut Target, cause: &str) {
    target.doubts.add(Doubt::new(Unknown::Additions, cause));
    if !target.standing.is_certain() {
        target.doubts.add(Doubt::new(Unknown::Templating, cause));
    }
    target.remarks.notes.push(cause.into());
}

/// The folders and the names of the repository's charts that a cluster gives values to.
#[derive(Default)]
pub struct DeployedCharts<'a> {
    folders: BTreeSet<&'a Path>,
    names: BTreeSet<OsString>,
    /// What a template of an Application names, which other values may switch on.
    optional: BTreeSet<&'a Path>,
}

impl<'a> DeployedCharts<'a> {
    pub fn of(clusters: &'a [EntryTree], scan: &'a Scan, kustomizations: &Kustomizations) -> Self {
        let mut all = Self { optional: scan.paths_in_templates().collect(), ..Self::default() };
        for node in clusters.iter().flat_map(|cluster| &cluster.nodes).filter(|node| node.deployer.is_some()) {
            match &node.target.recipe {
                Recipe::Helm(release) if release.values.iter().any(|values| values.file().is_none()) => {
                    all.folders.extend(release.chart.parent());
                }
                Recipe::Kustomize(build) => {
                    let inputs = kustomizations.inputs(&node.target, build);
                    all.names.extend(inputs.charts.values().filter_map(|chart| Some(chart.file_name()?.into())));
                }
                _ => {}
            }
        }
        all
    }

    /// A chart beside them, or a copy of one, was most likely written to get such values too.
    pub fn mark(&self, target: &mut Target) {
        let Recipe::Helm(Helm { chart, .. }) = &target.recipe else { return };
        let is_alike = chart.parent().is_some_and(|folder| self.folders.contains(folder))
            || chart.file_name().is_some_and(|name| self.names.contains(name))
            || self.optional.contains(chart.as_path());
        if is_alike && !target.standing.is_certain() {
            target
                .doubts
                .add(Doubt::new(Unknown::Values, "no cluster deploys the chart, so its real values are not known"));
        }
    }
}

/// A value that its Flux or Argo CD objects print, and that it leaves to whoever installs it.
pub fn blank_value(release: &Helm, repository: &Repository) -> Option<String> {
    static PRINTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{\{-? *\$?(\.Values\.\w+)([\w.]*) *(\| *s?quote *)?-?\}\}").expect("the pattern is valid")
    });
    static HANDED_ON: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"toYaml +\$?\.Values[ |}]|\.Values *\| *toYaml").expect("the pattern is valid"));
    if !release.values.is_empty() {
        return None;
    }
    let defaults = repository.parse(&release.chart.join("values.yaml"));
    let templates = repository.descendants(&release.chart.join("templates"), Skip::Nothing);
    let templates = templates.iter().filter_map(|(file, _)| repository.read(file).ok());
    for template in templates.filter(|template| scan::mentions_controller(template.text())) {
        // With no defaults, a chart that hands all its values on has nothing to hand on.
        if defaults.is_none() && HANDED_ON.is_match(template.text()) {
            return Some("all its values".into());
        }
        let is_condition = |action: &&str| ["if ", "with ", "range "].iter().any(|word| action.contains(word));
        let actions = template.text().split("{{").filter_map(|rest| Some(rest.split_once("}}")?.0));
        let conditions: Vec<_> = actions.filter(is_condition).collect();
        for found in PRINTED.captures_iter(template.text()) {
            let path = format!("{}{}", found[1].trim_start_matches(".Values."), &found[2]);
            let value = defaults.as_ref().and_then(|defaults| defaults.root().dig(&Vec::from_iter(path.split('.'))));
            let is_blank = value.is_none_or(|value| value.is_null() || value.as_str() == Some(""));
            if is_blank && !conditions.iter().any(|condition| condition.contains(&found[1])) {
                return Some(path);
            }
        }
    }
    None
}
