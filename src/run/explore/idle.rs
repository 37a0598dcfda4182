//! Reports the keys of a chart's values file that change nothing in its render.

use super::setting::{self, Setting, Sort};
use crate::checks::chart::DEAD_VALUE;
use crate::common::model::{Fatal, Fault, Finding, Helm, Render, Target};
use crate::render::Renderer;
use crate::render::helm::{IdleValue, ReleaseReplay};

/// The replay names them, and helm confirms that the render is the same without them.
pub fn idle_values(
    target: &Target,
    recipe: &Helm,
    render: &Render,
    renderer: &Renderer,
) -> Result<Vec<Finding>, Fatal> {
    let ([text, ..], [_, ..]) = (&render.sources[..], &recipe.values[..]) else { return Ok(Vec::new()) };
    let mut idle: Vec<IdleValue> =
        ReleaseReplay::cached((target, recipe, render), &renderer.charts, "idle", |it| it.idle_values());
    if idle.is_empty() {
        return Ok(Vec::new());
    }
    let reset = |IdleValue { keys, default, .. }: &IdleValue| {
        Setting::new(&[&["Values".into()], &keys[..]].concat(), default.clone(), Sort::Guess)
    };
    let mut without = recipe.clone();
    setting::apply(&Vec::from_iter(idle.iter().map(reset)), &mut without);
    let other = renderer.temporary().render(&target.with_release(without))?;
    if other.sources.first().is_none_or(|other| other.text() != text.text()) {
        return Ok(Vec::new());
    }
    // The keys of one map are idle for one reason.
    idle.dedup_by(|next, first| first.keys.len() > 1 && next.keys.starts_with(&first.keys[..first.keys.len() - 1]));
    let finding = |IdleValue { keys, place, .. }: IdleValue| {
        let fault = Fault::new(&DEAD_VALUE, format!("the value {} changes nothing in this render", keys.join(".")));
        Finding::new(fault.help("the chart reads it only in a branch that these values do not switch on"), place)
    };
    Ok(idle.into_iter().map(finding).collect())
}
