//! What a render owes to a dependency that is absent or stood in for, or to a cluster that is not there.

use std::rc::Rc;

use super::failure::failed_template;
use super::release::{Circumstances, ReleaseReplay};
use super::view::ChartView;
use crate::render::helm::chart::Subchart;
use crate::text::template::{How, Replay, Use};
use crate::text::trace::{Data, Value};

/// A dependency that is switched on, and not known to render as the real one would.
pub struct DoubtfulDependency<'a> {
    subchart: &'a Subchart,
    /// As helm names its folder: `shop/charts/db/`.
    path: String,
    /// The keys of the root chart's values below which it gives defaults: its own, and those that it is imported to.
    pub(super) scopes: Vec<Vec<String>>,
}

impl DoubtfulDependency<'_> {
    pub fn is(&self, subchart: &Subchart) -> bool {
        std::ptr::eq(self.subchart, subchart)
    }
}

impl ReleaseReplay<'_> {
    pub fn doubtful_dependencies(&self) -> Vec<DoubtfulDependency<'_>> {
        let (mut found, mut pending) = (Vec::new(), vec![&self.chart]);
        // Most charts have none, and their values need not be read.
        if !self.chart.chart.parts().iter().any(|part| part.stand_ins().any(Subchart::is_doubtful)) {
            return found;
        }
        while let Some(view) = pending.pop() {
            // `Chart.yaml` lists them in the same order.
            for (subchart, entry) in view.chart.subcharts.iter().zip(view.dependencies()) {
                if !self.is_switched_on(view, &entry) {
                    continue;
                }
                pending.extend(view.subcharts().iter().find(|inner| inner.name == subchart.key()));
                if subchart.is_doubtful() {
                    let parents =
                        entry.at("import-values").items().into_iter().map(|it| it.at("parent").as_str().to_owned());
                    let mut scopes: Vec<_> = parents.map(|parent| below(view, parent.split('.'))).collect();
                    scopes.push(below(view, [subchart.key()]));
                    let path = format!("{}/charts/{}/", view.path, subchart.key());
                    found.push(DoubtfulDependency { subchart, path, scopes });
                }
            }
        }
        found
    }

    /// The first of its conditions that is true or false decides. Else it is off if a tag is false and none is true.
    fn is_switched_on(&self, parent: &ChartView, entry: &Value) -> bool {
        let switch = |value: Value| if let Data::Bool(is_on) = value.data { Some(is_on) } else { None };
        let conditions = entry.at("condition");
        let condition = |path: &str| switch(self.values().dig(&[parent.scope(), path.split('.').collect()].concat()));
        let tags =
            entry.at("tags").items().into_iter().filter_map(|tag| switch(self.values().dig(&["tags", tag.as_str()])));
        conditions.as_str().trim().split_terminator(',').find_map(condition).or(tags.max()).unwrap_or(true)
    }

    pub(super) fn observed(&self, template: &str, has_cluster: bool) -> Rc<Replay> {
        let observe = || {
            let values = self.values_with_paths();
            let circumstances = Circumstances { values, has_cluster, ..Circumstances::default() };
            self.observe(template, &circumstances).unwrap_or_default().into()
        };
        self.observed.borrow_mut().entry((template.into(), has_cluster)).or_insert_with(observe).clone()
    }

    /// The dependency that may have a default for a value which a template uses in one of these ways, and finds absent.
    fn supplier(&self, template: &str, counts: impl Fn(&How) -> bool) -> Option<&str> {
        let mut doubtful = self.doubtful_dependencies().into_iter().peekable();
        doubtful.peek()?;
        let is_absent = |used: &Use| {
            let keys: Vec<_> = used.path.iter().skip(1).map(String::as_str).collect();
            used.path[0] == "Values" && self.values().dig(&keys).is_nil()
        };
        let replay = self.observed(template, false);
        let mut uses = Vec::from_iter(&replay.observations.uses);
        uses.retain(|used| used.is_empty && counts(&used.how) && is_absent(used));
        let supplies = |it: &DoubtfulDependency<'_>| {
            uses.iter().any(|used| it.scopes.iter().any(|scope| used.path[1..].starts_with(scope)))
        };
        doubtful.find(supplies).map(|found| found.subchart.key())
    }

    /// Why the objects of a template may not be what the cluster gets.
    pub fn doubt(&self, template: &str) -> Option<String> {
        if let Some(own) = self.doubtful_dependencies().iter().find(|it| template.starts_with(&it.path)) {
            return Some(format!(
                "another version of the dependency {} was used, so this is not certain",
                own.subchart.key()
            ));
        }
        let supplier = self.supplier(template, |how| matches!(how, How::Printed | How::Dumped | How::Ranged { .. }))?;
        Some(format!(
            "the dependency {supplier} is absent and may supply a value of this template, so this is not certain"
        ))
    }

    /// Why a line of a template's output may not be what the cluster gets: it stands in for what `lookup` finds there.
    pub fn doubt_of_lookup(&self, template: &str, line: &str) -> Option<String> {
        let has_line = |replay: &Replay| replay.output.as_str().lines().any(|own| own.trim() == line.trim());
        let offline = self.observed(template, false);
        if !offline.observations.has_looked_up || !has_line(&offline) {
            return None;
        }
        // An object that is made only where none is found is what a first install gets.
        let objects = |replay: &Replay| replay.output.as_str().lines().filter(|own| own.starts_with("kind:")).count();
        let online = self.observed(template, true);
        (!has_line(&online) && objects(&online) == objects(&offline))
            .then(|| "this is not certain: the template prints this line only if `lookup` finds nothing".into())
    }

    /// Whether helm failed in a template that reads a value which an absent dependency may supply.
    pub fn may_lack_a_dependency(&self, complaint: &str) -> bool {
        failed_template(complaint).is_some_and(|template| self.supplier(template, |_| true).is_some())
    }

    /// Whether helm failed in a template that might go through if its `lookup` found something.
    pub fn may_need_the_cluster(&self, complaint: &str) -> bool {
        let Some(template) = failed_template(complaint) else { return false };
        let Replay { refusal, observations, .. } = &*self.observed(template, true);
        let is_refused_anyway =
            refusal.as_ref().is_some_and(|(_, message)| !message.is_empty() && complaint.contains(message));
        observations.has_looked_up
            && observations.mistakes.is_empty()
            && (!is_refused_anyway || observations.has_skipped_range)
    }
}

fn below<'a>(chart: &'a ChartView, keys: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    chart.scope().into_iter().chain(keys).filter(|key| !key.is_empty()).map(String::from).collect()
}
