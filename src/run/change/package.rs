//! A chart's released package as the other side of a change.

use std::path::Path;
use std::sync::Arc;

use super::pair::Pair;
use crate::common::config::Settings;
use crate::common::model::{Fatal, Recipe, Target};
use crate::render::Renderer;

/// Each target of the chart of that name, with the same values on both sides. The renderer is for the package.
pub fn pairs(named: &Path, targets: &[Arc<Target>], renderer: &Renderer) -> Result<(Vec<Pair>, Renderer), Fatal> {
    let unreadable =
        |error: &dyn std::fmt::Display| Fatal(format!("cannot read the package {}: {error}", named.display()));
    let package = renderer.settings().files.canonical(named).map_err(|error| unreadable(&error))?;
    let earlier = renderer.for_settings(Settings { package: Some(package.clone()), ..renderer.settings().clone() });
    let name =
        earlier.charts.name(&package, &earlier.settings().files.only(&package)).map_err(|error| unreadable(&error))?;

    let mut pairs = Vec::new();
    for target in targets {
        let Recipe::Helm(release) = &target.recipe else { continue };
        if renderer.charts.name(&release.chart, &target.repository).as_ref() == Ok(&name) {
            let mut release = release.clone();
            release.chart = package.clone();
            let before = Arc::new(Target { recipe: Recipe::Helm(release), ..Target::clone(target) });
            pairs.push(Pair::new(Some(before), Some(target.clone()), true));
        }
    }
    if pairs.is_empty() {
        return Err(Fatal(format!(
            "{} holds the chart {name}, and no target is a chart of that name",
            named.display()
        )));
    }
    Ok((pairs, earlier))
}
