//! `kubevet list`: each cluster with what is deployed to it, the other targets, and what was skipped.
//! Or the images and the charts.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::arguments::{AnswerFormat, List};
use super::output;
use crate::common::model::{Fatal, Naming, Plan, ScopeKey, Target, TargetId, TargetKind};
use crate::interface::report;
use crate::render::Renderer;
use crate::run::questions::{self, Contents, Versioned};
use crate::run::request::Checks;
use crate::run::{Selection, Session};

struct Tree<'a> {
    plan: &'a Plan,
    renderer: &'a Renderer,
    /// The targets that are drawn under each.
    children: FxHashMap<TargetId, Vec<&'a Target>>,
}

pub fn run(List { targets, images, charts, format }: &List, session: &Session) -> Result<(), Fatal> {
    let renderer = &Renderer::new(session.settings(&targets.inputs, &Checks::default())?);
    let selection = &Selection::new(targets, renderer)?;
    let images = images.then(|| questions::images(selection, renderer)).transpose()?;
    let mask = renderer.secrets(selection.all()).into_mask(selection.all().map(|target| &*target.name));
    let charts = charts.then(|| questions::charts(selection, renderer, &mask));
    if matches!(format, AnswerFormat::Json) {
        let about = |target: &Target| {
            let cluster = if let ScopeKey::Cluster(name) = &target.scope { Some(mask.message(name)) } else { None };
            let [name, reason] = [&target.name, &target.reason].map(|text| mask.message(text));
            json!({"name": name, "kind": target.recipe.kind(), "cluster": cluster, "reason": reason})
        };
        let mut list = json!({"targets": Vec::from_iter(selection.selected().map(about))});
        if let Some(Contents { found, not_rendered }) = images {
            (list["images"], list["notRendered"]) = (json!(found), json!(not_rendered));
        }
        if let Some(charts) = charts {
            list["charts"] = json!(charts);
        }
        return output::print(|out| report::write_pretty(&list, out));
    }
    let mut sections = Vec::new();
    if let Some(Contents { found, not_rendered }) = &images {
        sections.push(versions("images", found));
        sections.push(not_rendered.iter().map(|target| format!("not fully rendered: {target}")).collect());
    }
    sections.extend(charts.map(|charts| versions("charts", &charts)));
    if sections.is_empty() {
        sections = of_targets(selection, renderer);
    }
    sections.retain(|lines| !lines.is_empty());
    output::print(|out| sections.join(&String::new()).iter().try_for_each(|line| writeln!(out, "{}", mask.line(line))))
}

fn versions(title: &str, found: &[Versioned]) -> Vec<String> {
    let mut rows = Vec::new();
    for Versioned { name, version, targets } in found {
        let mut head = format!("{name} {version}");
        rows.extend(targets.iter().map(|target| (std::mem::take(&mut head), target.clone())));
    }
    [title.to_owned()].into_iter().chain(columns(rows, "  ")).collect()
}

fn of_targets(selection: &Selection, renderer: &Renderer) -> Vec<Vec<String>> {
    let plan = &selection.plan;
    let selected: FxHashSet<_> = selection.selected().map(|target| target.id).collect();
    let deleted = selection.all().skip(plan.targets().len());

    let mut tree = Tree { plan, renderer, children: FxHashMap::default() };
    let (mut clusters, mut others) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for target in plan.in_order().into_iter().chain(deleted).filter(|target| selected.contains(&target.id)) {
        let holder = target.owner.as_ref().map(|owner| &owner.target);
        let is_below = |holder: &Target| holder.scope == target.scope || !matches!(target.scope, ScopeKey::Cluster(_));
        match (holder.filter(|holder| selected.contains(&holder.id) && is_below(holder)), &target.scope) {
            (Some(holder), _) => tree.children.entry(holder.id).or_default().push(target),
            (None, ScopeKey::Cluster(cluster)) => clusters.entry(cluster).or_default().push(target),
            (None, _) => others.push((target.name.clone(), tree.about(target))),
        }
    }

    let mut sections = Vec::new();
    for (cluster, roots) in clusters {
        let mut lines = vec![format!("cluster {cluster}")];
        tree.draw(&roots, "", &mut lines);
        sections.push(lines);
    }
    if sections.is_empty() {
        sections.push(columns(others, "").collect());
    } else if !others.is_empty() {
        sections.push(["in no cluster".to_owned()].into_iter().chain(columns(others, "  ")).collect());
    }
    if !plan.skipped().is_empty() {
        let rows = plan
            .skipped()
            .iter()
            .map(|(path, reason)| (renderer.settings().files.display(path), reason.reason().into()));
        sections.push(["skipped".to_owned()].into_iter().chain(columns(rows.collect(), "  ")).collect());
    }
    sections
}

impl Tree<'_> {
    fn draw(&self, targets: &[&Target], indent: &str, lines: &mut Vec<String>) {
        for (number, target) in (1..).zip(targets) {
            let (branch, stem) = if number == targets.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            lines.push(format!("{indent}{branch}{}  {}", name_in_cluster(target), self.about(target)));
            self.draw(self.children.get(&target.id).map_or(&[], Vec::as_slice), &format!("{indent}{stem}"), lines);
        }
    }

    /// Its tool, why it is a target, what it waits for, and what planning already knows to be in the way.
    fn about(&self, target: &Target) -> String {
        let tool = match target.recipe.kind() {
            TargetKind::Kustomize => "kustomize",
            TargetKind::Helm => "helm",
            TargetKind::Plain => "plain",
        };
        let mut about = format!("[{tool}] {}", target.reason);
        let awaited: Vec<_> = self.plan.awaited_by(target).map(name_in_cluster).collect();
        if !awaited.is_empty() {
            about += &format!("; after {}", awaited.join(", "));
        }
        if let Some(render) = self.renderer.at_hand(target).filter(|render| render.sources.is_empty()) {
            if !render.remarks.problems.is_empty() {
                about += "; cannot be built";
            } else if let Some(gap) = render.remarks.gaps.first() {
                about += &format!("; not checked: {}", gap.reason);
            }
        }
        about
    }
}

fn name_in_cluster(target: &Target) -> &str {
    let mut above = std::iter::successors(Some(target), |target| Some(&*target.owner.as_ref()?.target));
    let cluster = above.find_map(|it| if let ScopeKey::Cluster(cluster) = &it.scope { Some(cluster) } else { None });
    match &target.naming {
        Naming::AfterOwner { entry, label } if cluster == Some(entry) => label,
        _ => &target.name,
    }
}

fn columns(rows: Vec<(String, String)>, indent: &str) -> impl Iterator<Item = String> {
    const WIDEST: usize = 60;
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(WIDEST);
    rows.into_iter().map(move |(name, about)| format!("{indent}{name:width$}  {about}"))
}
