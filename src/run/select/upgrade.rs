//! A release that is there already is upgraded, and its chart may then render otherwise.

use std::sync::Arc;

use crate::common::model::{Complaint, Helm, Recipe, Remarks, ScopeKey, Target};
use crate::render::Renderer;

/// `None` unless the chart tells an upgrade from an install. Argo CD always says install.
pub fn of(target: &Target, renderer: &Renderer) -> Option<Arc<Target>> {
    let Recipe::Helm(release) = &target.recipe else { return None };
    if target.is_synced_by_argo() || !renderer.charts.tells_upgrades_apart(&release.chart, &target.repository) {
        return None;
    }
    let alone = target.with_release(Helm { is_upgrade: true, ..release.clone() });
    let mut upgraded = Target { id: alone.id, recipe: alone.recipe, ..Target::clone(target) };
    upgraded.extend_name(SUFFIX);
    upgraded.scope = ScopeKey::Target(upgraded.name.clone());
    (upgraded.remarks, upgraded.lacks_neighbours) = (Remarks::default(), true);
    // A chart that asks for its old passwords on an upgrade finds them in the cluster.
    let render = renderer.render(&upgraded).ok()?;
    let asks_for_values = render.remarks.problems.iter().any(|it| it.fault.complaint == Some(Complaint::Refusal));
    (!asks_for_values && (render.has_errors() || !render.sources.is_empty())).then(|| Arc::new(upgraded))
}

/// The name that [`of`] gives.
pub fn name_of(target: &Target) -> String {
    target.name.clone() + SUFFIX
}

const SUFFIX: &str = " (upgrade)";
