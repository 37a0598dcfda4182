//! The images and the charts of some targets, with their versions and where they run.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{mask, render_all, shortfalls};
use crate::common::model::{Fatal, Object, Recipe, Target};
use crate::common::show::Mask;
use crate::kubernetes::workload::{containers, pod_of};
use crate::render::Renderer;
use crate::run::Selection;
use crate::text::syntax::image;

pub struct Contents {
    pub found: Vec<Versioned>,
    pub not_rendered: Vec<String>,
}

#[derive(Serialize)]
pub struct Versioned {
    pub name: String,
    /// Empty if none is written.
    pub version: String,
    pub targets: BTreeSet<String>,
}

fn grouped<'a>(uses: impl IntoIterator<Item = ([String; 2], &'a Target)>, mask: &Mask) -> Vec<Versioned> {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for (key, target) in uses {
        groups.entry(key.map(|text| mask.line(&text))).or_default().insert(mask.line(&target.name));
    }
    groups.into_iter().map(|([name, version], targets)| Versioned { name, version, targets }).collect()
}

pub fn images(selection: &Selection, renderer: &Renderer) -> Result<Contents, Fatal> {
    let rendered = render_all(&Vec::from_iter(selection.selected()), renderer)?;
    let mask = mask(&Vec::from_iter(selection.all()), rendered.iter(), renderer);
    let mut uses = Vec::new();
    for it in &rendered {
        for container in it.objects.iter().filter_map(pod_of).flat_map(containers) {
            let [name, tag, digest] = image::split(container.str_at("image"));
            if !name.is_empty() {
                uses.push(([name.into(), format!("{}{digest}", tag.trim_start_matches(':'))], it.target));
            }
        }
    }
    Ok(Contents { found: grouped(uses, &mask), not_rendered: shortfalls(&rendered, &mask) })
}

/// Nothing more is rendered for this.
pub fn charts(selection: &Selection, renderer: &Renderer, mask: &Mask) -> Vec<Versioned> {
    let mut uses = Vec::new();
    let mut add = |names: [&str; 2], target| uses.push((names.map(String::from), target));
    for target in selection.selected() {
        let folders = match &target.recipe {
            Recipe::Helm(release) => vec![release.chart.clone()],
            Recipe::Kustomize(build) => {
                renderer.kustomizations.inputs(target, build).charts.values().cloned().collect()
            }
            Recipe::Nothing(_) => {
                target.deployer().into_iter().flat_map(named_charts).for_each(|names| add(names, target));
                continue;
            }
            _ => continue,
        };
        for folder in folders {
            let chart = renderer.charts.get(&folder, &target.repository);
            add([chart.metadata.name(), chart.metadata.version()], target);
        }
    }
    grouped(uses, mask)
}

/// The charts that a HelmRelease or an Application names, where they are not at hand. A version may be a range.
fn named_charts(deployer: &Object) -> Vec<[&str; 2]> {
    let Some(spec) = deployer.root().get("spec") else { return Vec::new() };
    let of_flux = spec.dig(&["chart", "spec"]).map(|chart| (chart, "version"));
    let of_argo = spec.get("source").into_iter().chain(spec.items_at("sources")).map(|it| (it, "targetRevision"));
    let named = of_flux.into_iter().chain(of_argo);
    let named = named.map(|(source, key)| [source.str_at("chart"), source.get(key).map_or("", |it| it.spelling())]);
    let by_reference = spec.get("chartRef").map(|source| [source.str_at("name"), ""]);
    named.chain(by_reference).filter(|[name, _]| !name.is_empty()).collect()
}
