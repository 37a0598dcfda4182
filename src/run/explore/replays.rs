//! Replays a chart's templates under some settings. That costs far less than helm, so it steers the search.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashSet};
use serde_json::Value as Json;

use super::setting::Setting;
use crate::render::helm::{Circumstances, ReleaseReplay};
use crate::text::source::Source;
use crate::text::template::{self, Branch, How, Mistake, Replay, Site, Use};
use crate::text::trace::{Data, Value};
use crate::text::yaml;

/// A branch that was taken, a value that was dumped, or a name that was printed. Trials are worth a render for the new ones.
pub type Mark = u64;

pub fn branch_mark(branch: Branch) -> Mark {
    FxBuildHasher.hash_one(branch)
}

pub fn use_mark(Use { site, path, .. }: &Use) -> Mark {
    FxBuildHasher.hash_one((site, path))
}

/// Why helm would not render a template.
#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    /// The chart's own `fail` or `required`, with its message.
    Refusal(Site, String),
    Mistake(Mistake),
    /// What it prints is not YAML.
    Syntax,
}

/// One template's replay.
#[derive(Default)]
pub struct Run {
    pub marks: FxHashSet<Mark>,
    pub uses: Vec<Use>,
    pub trouble: Option<Trouble>,
    /// How often it prints a map or a misfit in Go's own notation.
    pub misprints: usize,
    pub has_objects: bool,
    /// How many keys it writes a second time.
    pub repeated_keys: usize,
    pub is_random: bool,
}

/// The replays of all templates.
#[derive(Clone)]
pub struct State {
    pub settings: Vec<Setting>,
    pub runs: Vec<Rc<Run>>,
}

impl State {
    pub fn trouble(&self) -> Option<(usize, &Trouble)> {
        self.runs.iter().enumerate().find_map(|(template, run)| Some((template, run.trouble.as_ref()?)))
    }

    /// The templates that were replayed since `earlier`.
    pub fn changed<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = (usize, &'a Run)> {
        let numbered = self.runs.iter().enumerate();
        numbered.filter(|(template, run)| !Rc::ptr_eq(run, &earlier.runs[*template])).map(|(at, run)| (at, &**run))
    }
}

pub struct Replays<'a> {
    pub release: &'a ReleaseReplay<'a>,
    /// As helm names them.
    pub templates: Vec<String>,
    values: Value,
    /// What the replay takes for trouble though helm has rendered it, for each template.
    false_alarms: FxHashSet<(usize, Option<Mistake>)>,
    false_refusals: Vec<Site>,
    pub count: Cell<usize>,
}

impl<'a> Replays<'a> {
    /// `has_rendered` says that helm takes the release as it is, so that whatever refuses it here is mistaken.
    pub fn new(release: &'a ReleaseReplay<'a>, has_rendered: bool) -> Self {
        let (templates, values) = (release.templates(), release.values_with_paths());
        let mut replays = Self {
            release,
            templates,
            values,
            false_alarms: Default::default(),
            false_refusals: Default::default(),
            count: Default::default(),
        };
        for template in 0..replays.templates.len() {
            while let Some(replay) = release.observe(&replays.templates[template], &replays.circumstances(&[])) {
                if let Some((origin, _)) = replay.refusal.as_ref()
                    && has_rendered
                    && !replays.false_refusals.contains(&Site::of(origin))
                {
                    replays.false_refusals.push(Site::of(origin));
                    continue;
                }
                let mistakes = replay.observations.mistakes.iter().map(|mistake| (template, Some(*mistake)));
                replays
                    .false_alarms
                    .extend(mistakes.chain(repeated_keys(&replay).is_none().then_some((template, None))));
                break;
            }
        }
        replays
    }

    pub fn start(&self) -> State {
        let circumstances = self.circumstances(&[]);
        let runs = (0..self.templates.len()).map(|template| Rc::new(self.run(template, &circumstances).0));
        State { settings: Vec::new(), runs: runs.collect() }
    }

    /// Only the templates that read one of `more` are replayed.
    pub fn with(&self, state: &State, more: &[Setting]) -> State {
        let mut next = state.clone();
        next.settings.extend_from_slice(more);
        let circumstances = self.circumstances(&next.settings);
        for (template, run) in next.runs.iter_mut().enumerate() {
            if run.uses.iter().any(|used| more.iter().any(|setting| setting.overlaps(&used.path))) {
                *run = Rc::new(self.run(template, &circumstances).0);
            }
        }
        next
    }

    /// One template with one more setting, and what it prints.
    pub fn probe(&self, state: &State, template: usize, more: &Setting) -> (Run, String) {
        self.run(template, &self.circumstances(state.settings.iter().chain([more])))
    }

    /// As [`Self::with`], but the other templates are left as they were.
    pub fn in_one(&self, state: &State, template: usize, more: Setting) -> State {
        let mut next = state.clone();
        next.runs[template] = Rc::new(self.probe(state, template, &more).0);
        next.settings.push(more);
        next
    }

    /// One template with just these settings.
    pub fn alone(&self, template: usize, settings: &[Setting]) -> Run {
        self.run(template, &self.circumstances(settings)).0
    }

    pub fn observe<'s>(&self, template: usize, settings: impl IntoIterator<Item = &'s Setting>) -> Option<Replay> {
        self.release.observe(&self.templates[template], &self.circumstances(settings))
    }

    /// The default at a path, and whether the values have its key. `None` where no setting can reach. Of a list, only
    /// the keys of the first item are set.
    pub fn default_at(&self, keys: &[String]) -> Option<(Value, bool)> {
        let mut value = self.values.clone();
        for (depth, key) in keys.iter().enumerate() {
            let first_item = || value.item(0).filter(|item| key == "0" && item.is_map() && depth + 1 < keys.len());
            match value.get(key).or_else(first_item) {
                Some(child) => value = child,
                None if value.is_map() || value.is_nil() => return Some((Value::default(), false)),
                None => return None,
            }
        }
        Some((value, true))
    }

    /// The first list that a path leads into, with the number of keys that lead to it.
    pub fn list_on(&self, keys: &[String]) -> Option<(usize, Json)> {
        let mut value = self.values.clone();
        for (depth, key) in keys.iter().enumerate() {
            if value.is_list() {
                return Some((depth, template::as_json(&value)));
            }
            value = value.get(key)?;
        }
        None
    }

    fn circumstances<'s>(&self, settings: impl IntoIterator<Item = &'s Setting>) -> Circumstances {
        let mut circumstances = Circumstances {
            values: self.values.deep_copy(),
            overlooked: self.false_refusals.clone(),
            ..Circumstances::default()
        };
        for setting in settings {
            match (setting.keys().and_then(<[_]>::split_last), &*setting.path[0]) {
                (Some((last, way)), _) => {
                    let step = |map: Value, key: &String| {
                        map.child(key)
                            .filter(|it| it.is_map() || it.is_list())
                            .unwrap_or_else(|| map.ensure(&[key], &Default::default()))
                    };
                    let parent = way.iter().fold(circumstances.values.clone(), step);
                    if setting.value.is_null() {
                        parent.remove(last);
                    } else {
                        parent.set(last, of_json(&setting.value).with_paths(&setting.path));
                    }
                }
                (_, "Capabilities") => circumstances.api_versions.push(setting.path[1].clone()),
                _ => circumstances.is_upgrade |= setting.path[1] == "IsUpgrade",
            }
        }
        circumstances
    }

    fn run(&self, template: usize, circumstances: &Circumstances) -> (Run, String) {
        self.count.set(self.count.get() + 1);
        let name = &self.templates[template];
        let Some(replay) = self.release.observe(name, circumstances) else { return Default::default() };
        let is_real = |mistake| !self.false_alarms.contains(&(template, mistake));
        let mistake = replay.observations.mistakes.iter().find(|mistake| is_real(Some(**mistake)));
        let repeated_keys = if name.ends_with("NOTES.txt") { Some(0) } else { repeated_keys(&replay) };
        let trouble = match (&replay.refusal, mistake) {
            (Some((origin, message)), _) => Some(Trouble::Refusal(Site::of(origin), message.clone())),
            (_, Some(mistake)) => Some(Trouble::Mistake(*mistake)),
            _ => (repeated_keys.is_none() && is_real(None)).then_some(Trouble::Syntax),
        };
        let Replay { output, observations, .. } = replay;
        // `default` prints a name without a branch, and other objects must follow that name.
        let is_name = |used: &Use| {
            let keys: Vec<_> = used.path[1..].iter().map(String::as_str).collect();
            used.how == How::Printed
                && keys.last().is_some_and(|key| *key == "name" || key.ends_with("Name"))
                && circumstances.values.dig(&keys).is_true()
        };
        let dumped =
            observations.uses.iter().filter(|used| (used.how == How::Dumped || is_name(used)) && !used.is_empty);
        let marks = observations.branches.into_iter().map(branch_mark).chain(dumped.map(use_mark)).collect();
        let misprints = ["map[", "%!"].iter().map(|sign| output.as_str().matches(sign).count()).sum();
        let has_objects = output.as_str().contains("kind:");
        let (repeated_keys, is_random) = (repeated_keys.unwrap_or_default(), observations.is_random);
        (
            Run { marks, uses: observations.uses, trouble, misprints, has_objects, repeated_keys, is_random },
            output.as_str().into(),
        )
    }
}

/// `None` if the output is not YAML. What the replay cannot compute may be what breaks it, and is then no sign.
fn repeated_keys(Replay { output, .. }: &Replay) -> Option<usize> {
    let source = Source::generated(output.as_str());
    let error =
        match yaml::documents(&source).map(|it| it.map(|it| it.repeated_keys().count())).sum::<Result<usize, _>>() {
            Ok(count) => return Some(count),
            Err(error) => error,
        };
    let at = error.span.start as usize;
    let near =
        output.as_str().floor_char_boundary(at.saturating_sub(200))..output.as_str().floor_char_boundary(at + 40);
    (!output.part(near).is_known()).then_some(0)
}

fn of_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::default(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => Data::Float(number.as_f64().unwrap_or_default()).into(),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::list(items.iter().map(of_json)),
        Json::Object(entries) => Value::map(entries.iter().map(|(key, value)| (key, of_json(value)))),
    }
}
