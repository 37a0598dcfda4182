//! What to try for a value: the other side of a switch, the strings that it is compared with, or a sample.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::replays::{Replays, Run, State, Trouble};
use super::setting::{Setting, Sort};
use super::{examples, fields};
use crate::common::model::group_of;
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::text::template::{How, Mistake, Use, is_of_root};
use crate::text::trace::{Data, Value};

/// The key of a sample map whose keys are free.
const ANY_KEY: &str = "example";

/// How many levels of a sample are learnt from the template, one a replay.
const MAX_DEPTH: usize = 6;

/// One value, as one template uses it.
pub struct Sampler<'a> {
    pub replays: &'a Replays<'a>,
    /// The chart's `values.schema.json`, or null.
    pub schema: &'a Json,
    pub state: &'a State,
    pub template: usize,
    pub path: &'a [String],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    List,
    Map,
    Scalar,
}

fn shape_of(json: &Json) -> Shape {
    match json {
        Json::Array(_) => Shape::List,
        Json::Object(_) => Shape::Map,
        _ => Shape::Scalar,
    }
}

fn hows<'a>(uses: &'a [Use], path: &'a [String]) -> impl Iterator<Item = &'a How> {
    uses.iter().filter(move |used| *used.path == *path).map(|used| &used.how)
}

impl Sampler<'_> {
    pub fn settings(&self) -> Vec<Setting> {
        if self.state.settings.iter().any(|setting| setting.overlaps(self.path)) {
            return Vec::new();
        }
        match (&*self.path[0], &self.path[1..]) {
            ("Release", _) => vec![self.setting(true, Sort::Switch)],
            ("Capabilities", [api]) if api.contains('/') && !is_builtin_group(group_of(api)) => {
                vec![self.setting(true, Sort::Circumstance)]
            }
            ("Values", keys @ [_, ..]) => self.replays.default_at(keys).map_or(Vec::new(), |(it, _)| self.others(&it)),
            _ => Vec::new(),
        }
    }

    pub(super) fn setting(&self, value: impl Into<Json>, sort: Sort) -> Setting {
        let list = self.replays.list_on(&self.path[1..]);
        // Who changes an item writes the whole list anew, and may change more.
        let value = value.into();
        let surest = if value.is_boolean() { Sort::Choice } else { Sort::Word };
        let sort = if list.is_some() { sort.max(surest) } else { sort };
        Setting { list, ..Setting::new(self.path, value, sort) }
    }

    fn name(&self) -> &str {
        fields::telling_name(self.path)
    }

    fn declared(&self) -> &Json {
        self.path[1..].iter().fold(self.schema, |schema, key| &schema["properties"][key])
    }

    fn others(&self, default: &Value) -> Vec<Setting> {
        if let Data::Bool(is_on) = default.data {
            return vec![self.setting(!is_on, if is_on { Sort::Choice } else { Sort::Switch })];
        }
        let mut all = Vec::new();
        for how in hows(&self.state.runs[self.template].uses, self.path) {
            match (how, &default.data) {
                (How::Compared(text), Data::Float(_) | Data::Int(_) | Data::Nil)
                    if let Ok(number) = text.parse::<i64>() =>
                {
                    all.extend([number.saturating_add(1), number].map(|number| self.setting(number, Sort::Word)));
                }
                (How::Compared(text), Data::Nil) if let Ok(flag) = text.parse::<bool>() => {
                    all.push(self.setting(flag, Sort::Choice));
                }
                (How::Compared(text), Data::Str(_) | Data::Nil) if text != default.as_str() => {
                    // Anything else is more likely a part of a value, such as a prefix.
                    let is_word = text.ends_with(char::is_alphanumeric) && text.starts_with(char::is_alphanumeric);
                    all.push(self.setting(&**text, if is_word { Sort::Choice } else { Sort::Guess }));
                }
                (How::Compared(_), Data::Str(_)) if default.is_true() => all.push(self.setting("sample", Sort::Guess)),
                (How::Compared(text), Data::List(_)) => all.push(self.setting([&**text], Sort::Guess)),
                (How::Tested, Data::Str(_)) if default.is_true() => all.push(self.setting("", Sort::Guess)),
                (How::Tested, Data::List(_)) if default.is_true() => all.push(self.setting(json!([]), Sort::Guess)),
                (How::Tested, Data::Float(number)) if *number == 0.0 => all.push(self.setting(1, Sort::Word)),
                _ => {}
            }
        }
        if default.is_unset() {
            all.push(self.sample(default));
        }
        let mut seen = BTreeSet::new();
        all.retain(|setting| seen.insert(setting.value.to_string()));
        all
    }

    /// For a value that is empty by default.
    pub fn sample(&self, default: &Value) -> Setting {
        let declared = self.declared();
        let shape = match (&default.data, declared["type"].as_str().or(declared["type"][0].as_str())) {
            (Data::List(_), _) | (Data::Nil, Some("array")) => Some(Shape::List),
            (Data::Map(_), _) | (Data::Nil, Some("object")) => Some(Shape::Map),
            (Data::Nil, Some("boolean")) => return self.setting(true, Sort::Switch),
            (Data::Nil, None) if fields::is_switch(self.name()) => return self.setting(true, Sort::Choice),
            (Data::Nil, None | Some("null")) => None,
            _ => Some(Shape::Scalar),
        };
        if let Some(word) =
            declared["enum"].as_array().and_then(|all| all.iter().rfind(|it| !it.is_null() && *it != ""))
        {
            return self.setting(word.clone(), Sort::Choice);
        }
        // A default of `{}` often stands for a list.
        let example = self.example(default);
        let shape = example.as_ref().filter(|_| shape != Some(Shape::Scalar)).map(shape_of).or(shape);
        let is_like_example =
            |sample: &Json| example.as_ref().is_none_or(|it| shape_of(&it[0]) == shape_of(&sample[0]));
        let named = fields::named(self.name()).filter(|sample| shape.is_none_or(|shape| shape == shape_of(sample)));
        for sample in named.filter(is_like_example) {
            // Where the default does not give the type, the chart may have meant another.
            let setting = self.setting(sample, if shape.is_some() { Sort::Field } else { Sort::Guess });
            let (run, _) = self.probe(&setting);
            if self.fits(&setting, &run) && (shape.is_some() || run.trouble != Some(Trouble::Syntax)) {
                return setting;
            }
        }
        self.learnt(shape, example)
    }

    fn example(&self, default: &Value) -> Option<Json> {
        let key = default.key.written.as_ref()?;
        examples::at(key.source.text(), key.source.line_of(key.span.start) - 1, self.path.last()?)
    }

    pub(super) fn probe(&self, setting: &Setting) -> (Run, String) {
        self.replays.probe(self.state, self.template, setting)
    }

    /// Whether the template takes a sample as it is, rather than looking for other keys in it.
    fn fits(&self, setting: &Setting, run: &Run) -> bool {
        let mut inside =
            run.uses.iter().filter(|used| used.path.len() > self.path.len() && setting.overlaps(&used.path));
        let is_missed =
            |used: &Use| used.is_empty && matches!(used.how, How::Printed | How::Dumped | How::Ranged { .. });
        // No value mends a lost root, so it says nothing of the sample.
        if matches!(run.trouble, Some(Trouble::Mistake(Mistake::LostRoot(_)))) {
            return true;
        }
        !matches!(run.trouble, Some(Trouble::Mistake(_)))
            && run.misprints <= self.state.runs[self.template].misprints
            && !inside.any(is_missed)
    }

    /// Each replay shows what the template reads of the sample so far.
    fn learnt(&self, shape: Option<Shape>, example: Option<Json>) -> Setting {
        let (mut uses, mut setting, mut output) = (Vec::new(), self.setting((), Sort::Guess), String::new());
        for _ in 0..MAX_DEPTH {
            let value = build(self.path, shape, &uses);
            if value == setting.value {
                break;
            }
            setting.value = value;
            let run;
            (run, output) = self.probe(&setting);
            uses.extend(run.uses.into_iter().filter(|used| used.path.starts_with(self.path)));
        }
        let is_dumped = hows(&uses, self.path).any(|how| *how == How::Dumped);
        if shape_of(&setting.value) == Shape::Scalar {
            // A string that is indented holds YAML.
            let text =
                fields::named(self.name()).next().filter(|_| is_dumped).and_then(|it| serde_yaml::to_string(&it).ok());
            // It renames every object, which would hide what the other words do to the names.
            if self.name().to_lowercase().ends_with("nameoverride") {
                return Setting { sort: Sort::Field, ..setting };
            }
            let is_word = !is_dumped && !setting.value.is_boolean();
            return self
                .setting(text.map_or(setting.value, Json::from), if is_word { Sort::Word } else { Sort::Guess });
        }
        // The template itself has asked for each part of it, and prints these within its own lines.
        if uses.iter().all(|used| used.how != How::Dumped)
            && uses.iter().any(|used| used.how == How::Printed && used.path.len() > self.path.len())
            && !output.lines().any(|line| line.trim() == "sample")
        {
            return Setting { sort: Sort::Word, ..setting };
        }
        if !is_dumped || uses.iter().any(|used| used.path.len() > self.path.len()) {
            return setting;
        }
        let of_field = landing(&output).into_iter().flat_map(fields::landing_in);
        let generic = [setting.value.clone(), json!([{ANY_KEY: "sample"}]), json!(["sample"])];
        let all = example.into_iter().chain(of_field).chain(generic);
        let mut all =
            all.filter(|it| shape.is_none_or(|shape| shape == shape_of(it))).map(|it| self.setting(it, Sort::Guess));
        all.find(|other| self.probe(other).0.trouble.is_none()).unwrap_or(setting)
    }
}

/// The least value at `path` that has all that `uses` ask of it.
fn build(path: &[String], shape: Option<Shape>, uses: &[Use]) -> Json {
    let child = |key: &str| build(&[path, &[key.into()]].concat(), None, uses);
    let below = uses.iter().filter(|used| used.path.starts_with(path)).filter_map(|used| used.path.get(path.len()));
    // Such a key would turn off the part that reads the others.
    let is_opt_out = |key: &&str| key.starts_with("existing") || key.starts_with("use") && fields::is_switch(key);
    let keys: BTreeSet<_> = below.map(String::as_str).filter(|key| !is_opt_out(key) && !is_of_root(key)).collect();
    let named = path.iter().rposition(|key| key != "0" && key != ANY_KEY).unwrap_or_default();
    let name = fields::telling_name(&path[..=named]);
    let has = |wanted: How| hows(uses, path).any(|how| *how == wanted);
    let is_ranged_by_key = has(How::Ranged { has_key: true });
    let is_item = path.last().is_some_and(|key| key == "0" || key == ANY_KEY);

    match shape {
        Some(Shape::Scalar) => fields::word(name),
        Some(Shape::List) if keys.is_empty() && has(How::Dumped) => json!([{ANY_KEY: "sample"}]),
        Some(Shape::List) => json!([child("0")]),
        None if has(How::Ranged { has_key: false }) => json!([child("0")]),
        _ if is_ranged_by_key || (shape.is_some() && keys.is_empty()) => json!({ANY_KEY: child(ANY_KEY)}),
        _ if !keys.is_empty() => Json::from_iter(keys.into_iter().map(|key| (key, child(key)))),
        _ if has(How::Dumped) && !has(How::Printed) => {
            fields::named(name).next().filter(|_| !is_item).unwrap_or(json!({ANY_KEY: "sample"}))
        }
        _ => {
            let compared =
                hows(uses, path).find_map(|how| if let How::Compared(text) = how { Some(text) } else { None });
            compared
                .filter(|text| !text.is_empty() && text.parse::<f64>().is_err())
                .map_or(fields::word(name), |it| json!(it))
        }
    }
}

/// The key below which the output has a sample of free keys.
fn landing(output: &str) -> Option<&str> {
    let start = output.find(&format!("{ANY_KEY}: sample"))?;
    let mut lines = output[..start].rsplit('\n');
    let column = lines.next()?.len();
    let is_parent = |line: &&str| line.trim_end().ends_with(':') && line.len() - line.trim_start().len() < column;
    Some(lines.find(is_parent)?.trim_matches([' ', '-', ':']))
}
