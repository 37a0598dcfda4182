//! `kubevet list`: each cluster with what is deployed to it, the other targets, and what was skipped.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use crate::model::{ScopeKey, Target, TargetKind};
use crate::repository;
use crate::run::Plan;

/// Targets by the name of the one that they are drawn under.
type Children<'a> = BTreeMap<&'a str, Vec<&'a Target>>;

pub fn write(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let scopes: BTreeSet<_> = plan.targets.iter().map(|target| (&target.name, &target.scope)).collect();
    let (mut clusters, mut children, mut others) = (Children::new(), Children::new(), Vec::new());
    for target in &plan.targets {
        let holder = target.owner.as_ref().map(|owner| &owner.target.name);
        let holder = holder.filter(|&holder| *holder != target.name && scopes.contains(&(holder, &target.scope)));
        match (holder, &target.scope) {
            (Some(holder), _) => children.entry(holder).or_default().push(target),
            (None, ScopeKey::Cluster(cluster)) => clusters.entry(cluster).or_default().push(target),
            (None, _) => others.push(target),
        }
    }

    let mut sections = Vec::new();
    for (cluster, roots) in clusters {
        let mut lines = vec![format!("cluster {cluster}")];
        draw(&roots, "", &children, &mut lines);
        sections.push(lines);
    }
    let heading = (!sections.is_empty() && !others.is_empty()).then(|| "in no cluster".to_owned());
    let indent = if heading.is_some() { "  " } else { "" };
    let rows = others.iter().map(|target| (target.name.clone(), about(target)));
    sections.push(heading.into_iter().chain(columns(rows.collect(), indent)).collect());
    if !plan.skipped.is_empty() {
        let rows = plan.skipped.iter().map(|(path, reason)| (repository::display(path), reason.clone()));
        sections.push(["skipped".to_owned()].into_iter().chain(columns(rows.collect(), "  ")).collect());
    }

    for (number, lines) in sections.iter().filter(|lines| !lines.is_empty()).enumerate() {
        write!(out, "{}", if number == 0 { "" } else { "\n" })?;
        // Names come from the repository, and must not steer the terminal.
        lines.iter().try_for_each(|line| writeln!(out, "{}", line.replace(char::is_control, "\u{fffd}")))?;
    }
    Ok(())
}

fn draw(targets: &[&Target], indent: &str, children: &Children<'_>, lines: &mut Vec<String>) {
    for (number, target) in (1..).zip(targets) {
        let (branch, stem) = if number == targets.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let prefix =
            if let ScopeKey::Cluster(cluster) = &target.scope { format!("{cluster}: ") } else { String::new() };
        let name = target.name.strip_prefix(&prefix).unwrap_or(&target.name);
        lines.push(format!("{indent}{branch}{name}  {}", about(target)));
        let below = children.get(target.name.as_str()).map_or(&[][..], Vec::as_slice);
        draw(below, &format!("{indent}{stem}"), children, lines);
    }
}

/// Its tool, why it is a target, and what planning already knows to be in the way.
fn about(target: &Target) -> String {
    let tool = match target.recipe.kind() {
        TargetKind::Kustomize => "kustomize",
        TargetKind::Helm => "helm",
        TargetKind::Plain => "plain",
    };
    let empty = target.rendered.get().filter(|bundle| bundle.sources.is_empty());
    let obstacle = empty.and_then(|bundle| match (bundle.problems.first(), bundle.gaps.first()) {
        (Some(_), _) => Some("; cannot be built".to_owned()),
        (None, gap) => gap.map(|gap| format!("; not checked: {}", gap.reason)),
    });
    format!("[{tool}] {}{}", target.reason, obstacle.unwrap_or_default())
}

fn columns(rows: Vec<(String, String)>, indent: &str) -> impl Iterator<Item = String> {
    const WIDEST: usize = 60;
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(WIDEST);
    rows.into_iter().map(move |(name, about)| format!("{indent}{name:width$}  {about}"))
}
