//! Values that kubevet cannot know: which ones a chart insists on, and whether a fault depends on one.

use serde_json::{Value as Json, json};

use super::failure::{failed_template, refused_path};
use super::release::{Circumstances, ReleaseReplay};
use crate::common::model::{Doubt, SAMPLE_PREFIX, Unknown, Values, has_mark, sample_word};
use crate::render::helm::failure;
use crate::render::replay::{Dependence, Query};
use crate::text::source::Source;
use crate::text::template::{self, How, Mistake, Replay, Site, Use};
use crate::text::trace::{Data, Layer, Origin, Spot, Value};

/// The most values of one chart that take a sample in one round.
const MAX_SAMPLES: usize = 64;

/// A condition that guards a `fail` seldom reads more values than this.
const USES_OF_A_CONDITION: usize = 6;

/// The length of a long action.
const ACTION_BYTES: u32 = 160;

/// The keys below `.Values`.
fn keys_of(used: &Use) -> Option<Vec<&str>> {
    let (root, keys) = used.path.split_first()?;
    (root == "Values" && !keys.is_empty()).then(|| keys.iter().map(String::as_str).collect())
}

fn is_on_line_of(used: &Use, spot: &Spot, lines_below: usize) -> bool {
    let line = spot.source.line_of(spot.span.start);
    used.site.is_in(&spot.source) && (line..=line + lines_below).contains(&spot.source.line_of(used.site.offset))
}

fn spots_of(origin: &Origin) -> Vec<Spot> {
    origin.written.iter().cloned().chain(origin.hops().into_iter().map(|(spot, _)| spot)).collect()
}

fn holds_mark(value: &Value, marks: &[String]) -> bool {
    let text = value.spelling().unwrap_or_default();
    marks.iter().any(|mark| has_mark(text.as_str(), mark))
        || value.items().iter().any(|item| holds_mark(item, marks))
        || value.entries().iter().any(|(_, value)| holds_mark(value, marks))
}

impl ReleaseReplay<'_> {
    /// Whether the values have the key, or a key above it, and leave it empty. A key that is absent may be a typo.
    fn is_left_blank(&self, keys: &[&str]) -> bool {
        let mut value = self.values().clone();
        for (depth, key) in keys.iter().enumerate() {
            match value.get(key) {
                Some(child) => value = child,
                None => return depth > 0 && value.is_unset(),
            }
        }
        value.is_unset()
    }

    /// Whether `values.schema.json` requires the key, or a key above it that is absent too.
    fn is_required_by_schema(&self, keys: &[&str]) -> bool {
        let Some(file) = self.chart.read("values.schema.json") else { return false };
        let root: Json = serde_json::from_str(file.text()).unwrap_or_default();
        let (mut schema, mut value) = (&root, self.values().clone());
        for key in keys {
            let Some(child) = value.get(key) else {
                return schema["required"].as_array().is_some_and(|required| required.contains(&json!(key)));
            };
            (schema, value) = (&schema["properties"][key], child);
        }
        false
    }

    /// Google Cloud Marketplace gives `chart/NAME` each property of the `schema.yaml` beside `chart`.
    fn is_given_by_marketplace(&self, keys: &[&str]) -> bool {
        let Some(folder) = self.recipe.chart.parent().filter(|folder| folder.ends_with("chart")) else { return false };
        let Some(schema) = self.inputs.target.repository.parse(&folder.with_file_name("schema.yaml")) else {
            return false;
        };
        let Some(listing) = schema.root().get("x-google-marketplace") else { return false };
        let images = listing.get("images").into_iter().flat_map(|images| images.entries().map(|(_, image)| image));
        images.chain([schema.root()]).any(|holder| holder.dig(&["properties", keys.join(".").as_str()]).is_some())
    }

    /// Samples for the empty values that stop the templates. `any_may_be_given` allows those that no default declares.
    pub fn samples_for(&self, complaint: &str, any_may_be_given: bool) -> Option<(Values, Vec<Doubt>)> {
        let failed = failed_template(complaint).filter(|_| failure::may_lack_a_value(complaint))?;
        let (values, mut samples, mut doubts) = (self.values().deep_copy(), json!({}), Vec::new());
        let named_file = self.source(failed);
        let others = self.templates().into_iter().filter(|template| template != failed);
        for template in [failed.to_owned()].into_iter().chain(others) {
            while doubts.len() < MAX_SAMPLES {
                let values_with_paths = values.deep_copy().with_paths(&["Values".into()]);
                let circumstances = Circumstances { values: values_with_paths, ..Circumstances::default() };
                let Some(replay) = self.observe(&template, &circumstances) else { break };
                // A replay may see a mistake where helm sees none, so only helm's word makes one count.
                // After the action `template`, helm names only the helper's file, and not the one that called it.
                let is_named = |site: &Site| template == failed || named_file.as_ref().is_some_and(|it| site.is_in(it));
                let mistakes = if failure::is_refusal(complaint) { &[] } else { &replay.observations.mistakes[..] };
                let crashes = mistakes.iter().filter_map(crash_site).filter(is_named);
                let mut crashes = crashes.filter_map(|site| empty_value_at(site, &replay)).filter(|keys| {
                    any_may_be_given
                        || self.is_left_blank(keys)
                        || self.is_required_by_schema(keys)
                        || self.is_given_by_marketplace(keys)
                });
                let passed = || self.blank_argument(complaint, &replay);
                let Some(keys) = crashes.next().or_else(|| refused_value(&replay)).or_else(passed) else { break };
                let (name, word) = (keys.join("."), sample_word(&keys.join(".")));
                let sample = match values.dig(&keys).data {
                    Data::List(_) => json!([word]),
                    Data::Map(_) => json!({"example": word}),
                    _ => json!(word),
                };
                if !set(&mut samples, &keys, sample.clone()) {
                    break;
                }
                let (last, way) = keys.split_last()?;
                values
                    .ensure(way, &Origin::given())
                    .set(last, Value::load(&Source::generated(sample.to_string()), Layer::Override));
                doubts.push(Doubt::of_value(Unknown::Sample(word), &name));
            }
        }
        (!doubts.is_empty()).then(|| (Values::Inline { yaml: samples.to_string(), written: None }, doubts))
    }

    /// The blank default that a function got on the line where helm stopped, which may be in a helper.
    fn blank_argument<'r>(&self, complaint: &str, replay: &'r Replay) -> Option<Vec<&'r str>> {
        if !complaint.contains("invalid value; expected") {
            return None;
        }
        let spots = spots_of(&self.failure(complaint));
        let is_there = |used: &&Use| used.is_empty && spots.iter().any(|spot| is_on_line_of(used, spot, 0));
        replay.observations.uses.iter().filter(is_there).filter_map(keys_of).find(|keys| self.is_left_blank(keys))
    }

    /// Whether every value that the chart's schema refuses holds one of these marks.
    pub fn is_schema_against_unknown(&self, complaint: &str, marks: &[String]) -> bool {
        let mut faults = complaint.lines().filter_map(|line| line.trim().strip_prefix("- ")).peekable();
        let is_of_unknown = |fault: &str| {
            let path = refused_path(fault).unwrap_or_default();
            let keys: Vec<_> = path.iter().map(String::as_str).collect();
            let mut scopes = self.chart.family().into_iter().map(|chart| self.values().dig(&chart.scope()));
            marks.iter().any(|mark| has_mark(fault, mark))
                || (!keys.is_empty() && scopes.any(|values| holds_mark(&values.dig(&keys), marks)))
        };
        faults.peek().is_some() && faults.all(is_of_unknown)
    }

    /// Whether helm may have failed only because a value holds one of these marks, or is not given at all.
    pub fn fails_on_unknown(&self, complaint: &str, marks: &[String], lacks_values: bool) -> bool {
        let is_of_values = failure::may_lack_a_value(complaint) || complaint.contains("YAML parse error");
        let Some(template) = failed_template(complaint) else { return false };
        if !is_of_values || (marks.is_empty() && !lacks_values) || failure::lacks_a_helper(complaint) {
            return false;
        }
        let is_unknown = |used: &&Use| {
            keys_of(used)
                .is_some_and(|keys| (lacks_values && used.is_empty) || holds_mark(&self.values().dig(&keys), marks))
        };
        let (replay, spots) = (self.observed(template, false), spots_of(&self.failure(complaint)));
        let mut unknown = replay.observations.uses.iter().filter(is_unknown);
        if failure::is_refusal(complaint) {
            return lacks_values || unknown.next().is_some();
        }
        // What a function makes of a sample may crash a later line.
        let is_crash_of_sample = failure::may_lack_a_value(complaint) && !complaint.contains("nil pointer");
        unknown
            .any(|used| (is_crash_of_sample && !used.is_empty) || spots.iter().any(|spot| is_on_line_of(used, spot, 0)))
    }

    /// Whether the field's line, or a condition in its block, reads a sample or a variable that was set from one.
    fn computes_with_sample(&self, replay: &Replay, query: &Query<'_>, spots: &[Spot]) -> bool {
        let marks = [SAMPLE_PREFIX.to_owned()];
        let is_sample = |used: &&Use| {
            keys_of(used).map(|keys| self.values().dig(&keys)).is_some_and(|it| !it.is_map() && holds_mark(&it, &marks))
        };
        spots.iter().any(|Spot { source, span }| {
            let uses = replay.observations.uses.iter().filter(|used| used.site.is_in(source)).filter(is_sample);
            let reading: Vec<_> = uses.map(|used| source.line_of(used.site.offset)).collect();
            let text = |line: usize| &source.text()[source.line_span(line).range()];
            let variables: Vec<_> =
                reading.iter().filter_map(|&line| variables_in(text(line).split_once(":=")?.0).last()).collect();
            let first = source.line_of(span.start);
            let lines = if query.node.is_map() { conditions_of_block(source, first) } else { vec![first] };
            let has_variable = |line| variables_in(text(line)).any(|name| variables.contains(&name));
            lines.into_iter().any(|line| reading.contains(&line) || has_variable(line))
        })
    }

    /// Whether the object's template would print an absent key, but for a condition on a default that is left blank.
    fn is_held_back(&self, key: &str, replay: &Replay, Spot { source, span }: &Spot) -> bool {
        let is_entry = |line: &str| line.split_once(':').is_some_and(|it| it.0.trim_matches([' ', '"', '\'']) == key);
        let document_at = |offset: usize| source.text().get(..offset).map(|before| before.matches("\n---").count());
        let mut branches = template::branches(source);
        branches.retain(|written| {
            !written.branch.is_else
                && !replay.observations.branches.contains(&written.branch)
                && source.text()[written.range.clone()].lines().any(is_entry)
                && document_at(written.range.start) == document_at(span.start as usize)
        });
        branches.iter().any(|written| {
            let line = source.line_of(written.branch.condition.offset);
            let is_tested = |used: &&Use| used.site.is_in(source) && source.line_of(used.site.offset) == line;
            let tested: Vec<_> = replay.observations.uses.iter().filter(is_tested).filter_map(keys_of).collect();
            // A switch that is off is the chart's own choice.
            tested.iter().any(|keys| self.is_left_blank(keys))
                && !tested.iter().any(|keys| matches!(self.values().dig(keys).data, Data::Bool(false)))
        })
    }

    /// `origin` is that of the field which `query` asks about, in the objects of `template`.
    pub fn dependence(&self, template: &str, query: &Query<'_>, origin: &Origin) -> Dependence {
        let (replay, spots) = (self.observed(template, false), spots_of(origin));
        // An empty block is printed on the lines after its key.
        let lines_below = if query.node.is_null() && !query.is_absent { 2 } else { 0 };
        let is_printed_here = |used: &&Use| {
            matches!(used.how, How::Printed | How::Dumped | How::Ranged { .. })
                && spots.iter().any(|spot| is_on_line_of(used, spot, lines_below))
        };
        let printed: Vec<_> = replay.observations.uses.iter().filter(is_printed_here).collect();
        let is_blank = |used: &&Use| used.is_empty && keys_of(used).is_some_and(|keys| self.is_left_blank(&keys));
        let is_in_text = query.on_key && origin.layer == Layer::Base;
        let is_held_back = |key| query.is_absent && spots.iter().any(|spot| self.is_held_back(key, &replay, spot));
        if query.needle.is_some_and(is_held_back) {
            Dependence::BlankDefault
        } else if is_in_text {
            Dependence::NoValue
        } else if !query.on_key && printed.iter().any(is_blank) {
            Dependence::BlankDefault
        } else if !query.on_key && !query.is_absent && self.computes_with_sample(&replay, query, &spots) {
            Dependence::Sample
        } else if origin.layer == Layer::Override && !printed.iter().any(|used| used.is_empty) {
            Dependence::NoValue
        } else if origin.layer == Layer::Default || origin.is_approximate() || !printed.is_empty() {
            Dependence::Default
        } else {
            Dependence::NoValue
        }
    }
}

fn variables_in(line: &str) -> impl Iterator<Item = &str> {
    let names =
        line.split('$').skip(1).filter_map(|rest| rest.split(|it: char| !it.is_alphanumeric() && it != '_').next());
    names.filter(|name| !name.is_empty())
}

/// The lines with an `if` in the block of a template that starts at this line.
fn conditions_of_block(source: &Source, first: usize) -> Vec<usize> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_action = |line: &str| line.trim_start().starts_with("{{");
    let mut lines = (first..).zip(source.text().lines().skip(first - 1));
    let Some((_, start)) = lines.next() else { return Vec::new() };
    // The block's first entry stands in for it, or else its key.
    let least = indent(start) + usize::from(indent(start) == 0);
    let inside = lines.take_while(|(_, line)| is_action(line) || indent(line) >= least);
    inside.filter(|(_, line)| is_action(line) && line.contains("if ")).map(|(number, _)| number).collect()
}

/// The empty value that the `required` or the `fail` of a replay is about.
fn refused_value(replay: &Replay) -> Option<Vec<&str>> {
    replay.refusal.as_ref()?;
    let last = replay.observations.uses.iter().rev().take(USES_OF_A_CONDITION);
    last.filter(|used| used.is_empty).find_map(keys_of)
}

/// The place of a mistake that an empty value can cause.
fn crash_site(mistake: &Mistake) -> Option<Site> {
    let (Mistake::NilPointer(site) | Mistake::WrongType(site)) = mistake else { return None };
    Some(*site)
}

/// The empty value that is read nearest to a site.
fn empty_value_at(site: Site, replay: &Replay) -> Option<Vec<&str>> {
    let distance = |used: &Use| Site::distance(used.site, site).filter(|distance| *distance <= ACTION_BYTES);
    let near = replay.observations.uses.iter().filter(|used| used.is_empty && distance(used).is_some());
    keys_of(near.min_by_key(|used| (distance(used), std::cmp::Reverse(used.path.len())))?)
}

/// False if a sample is in the way, or the path leads through a list.
fn set(samples: &mut Json, keys: &[&str], sample: Json) -> bool {
    let mut slot = samples;
    for key in keys {
        if key.parse::<usize>().is_ok() || !(slot.is_object() || slot.is_null()) {
            return false;
        }
        slot = &mut slot[key];
    }
    let is_free = slot.is_null();
    if is_free {
        *slot = sample;
    }
    is_free
}
