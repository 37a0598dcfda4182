//! One thing that a trial sets: a value, or a circumstance of the release.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::common::model::{Helm, Values};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setting {
    /// As a template reaches it: `Values`, `Release` or `Capabilities`, and the keys below.
    pub path: Vec<String>,
    pub value: Json,
    pub sort: Sort,
    /// It fills in what another setting would leave empty, or what the chart insists on.
    pub is_companion: bool,
    /// If the path leads into a list: how many keys lead to that list, and its default. helm replaces a list whole.
    pub list: Option<(usize, Json)>,
}

/// How sure it is that a user would set the same. The surest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Sort {
    /// A switch that is turned on, or an upgrade.
    Switch,
    /// A switch that is turned off, or a string that a template compares with.
    Choice,
    /// A release name, a namespace, or an API that the cluster may serve.
    Circumstance,
    /// Made-up strings or numbers that are printed within lines.
    Word,
    /// A valid value of the Kubernetes field that it is named after.
    Field,
    /// Another legal shape of a value, such as a tag with a digest.
    Shape,
    /// Any other sample.
    Guess,
}

impl Sort {
    /// Trials share a render only within these groups, since a sample can hide the fault of a switch.
    pub fn group(self) -> &'static [Self] {
        match self {
            Self::Switch | Self::Choice | Self::Circumstance => &[Self::Switch, Self::Choice, Self::Circumstance],
            Self::Word => &[Self::Word],
            Self::Field => &[Self::Field],
            Self::Shape => &[Self::Shape],
            Self::Guess => &[Self::Guess],
        }
    }

    /// That of the least sure setting. Companions do not count, since most findings show without them.
    pub fn of(settings: &[Setting]) -> Self {
        settings
            .iter()
            .filter(|setting| !setting.is_companion)
            .map(|setting| setting.sort)
            .max()
            .unwrap_or(Self::Switch)
    }
}

impl Setting {
    pub fn new(path: &[String], value: impl Into<Json>, sort: Sort) -> Self {
        Self { path: path.into(), value: value.into(), sort, is_companion: false, list: None }
    }

    pub fn of_release(field: &str, value: &str) -> Self {
        Self::new(&["Release".into(), field.into()], value, Sort::Circumstance)
    }

    pub fn companion(self) -> Self {
        Self { is_companion: true, ..self }
    }

    /// The keys below `.Values`.
    pub fn keys(&self) -> Option<&[String]> {
        self.path.split_first().filter(|(first, _)| *first == "Values").map(|(_, keys)| keys)
    }

    /// Whether it gives a value, rather than emptying one, or putting something of the user's in the chart's place.
    pub fn fills(&self) -> bool {
        self.value != ""
            && self.sort != Sort::Shape
            && self.value != json!([])
            && !self.path.iter().any(|key| ["existing", "custom", "extra"].iter().any(|it| key.starts_with(it)))
    }

    pub fn overlaps(&self, path: &[String]) -> bool {
        self.path.iter().zip(path).all(|(own, other)| own == other)
    }
}

/// Those of `more` that `settings` lack. `None` if the two disagree on a value.
pub fn additions(settings: &[Setting], more: &[Setting]) -> Option<Vec<Setting>> {
    let mut new = Vec::new();
    for setting in more {
        match settings.iter().find(|other| other.overlaps(&setting.path)) {
            None => new.push(setting.clone()),
            Some(other) if other.path == setting.path && other.value == setting.value => {}
            Some(_) => return None,
        }
    }
    Some(new)
}

fn values(settings: &[Setting]) -> Json {
    let mut values = json!({});
    for setting in settings {
        let Some(keys) = setting.keys() else { continue };
        let mut place = &mut values;
        for (depth, key) in keys.iter().enumerate() {
            if let Some((_, list)) = setting.list.as_ref().filter(|(own, _)| *own == depth && !place.is_array()) {
                *place = list.clone();
            }
            place = match key.parse::<usize>().ok().filter(|&index| place.get(index).is_some()) {
                Some(index) => &mut place[index],
                None if place.is_object() => &mut place[key],
                None => {
                    *place = json!({});
                    &mut place[key]
                }
            };
        }
        *place = setting.value.clone();
    }
    values
}

pub fn apply(settings: &[Setting], recipe: &mut Helm) {
    // helm lets `--set` win over any file.
    let position = recipe.values.iter().position(|values| matches!(values, Values::Set { .. }));
    let inline = Values::Inline { yaml: values(settings).to_string(), written: None };
    recipe.values.insert(position.unwrap_or(recipe.values.len()), inline);
    for Setting { path, value, .. } in settings {
        match (&*path[0], &*path[1]) {
            ("Release", "Name") => recipe.release_name = value.as_str().map(String::from),
            ("Release", "Namespace") => recipe.namespace = value.as_str().map(String::from),
            ("Release", _) => recipe.is_upgrade = true,
            ("Capabilities", api) => recipe.capabilities.api_versions.push(api.into()),
            _ => {}
        }
    }
}

/// How to get the same render: `--set ingress.enabled=true`, or the values where flags would be hard to read.
pub fn describe(settings: &[Setting]) -> String {
    let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@%".contains(&byte));
    let assignment = |setting: &Setting| {
        let keys = setting.keys()?;
        let (flag, value) = match &setting.value {
            Json::String(text) if text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok() => {
                ("--set-string", text.clone())
            }
            Json::String(text) if is_plain(text) => ("--set", text.clone()),
            Json::Bool(_) | Json::Number(_) | Json::Null => ("--set", setting.value.to_string()),
            _ => return None,
        };
        keys.iter().all(|key| is_plain(key) && !key.contains('.')).then(|| format!("{flag} {}={value}", keys.join(".")))
    };
    let (mut flags, mut others, mut in_lists) = (Vec::new(), Vec::new(), Vec::new());
    for setting in settings {
        let text = setting.value.as_str().unwrap_or_default();
        match (&*setting.path[0], &*setting.path[1]) {
            ("Release", "Name") => flags.push(format!("--release-name {text}")),
            ("Release", "Namespace") => flags.push(format!("--namespace {text}")),
            ("Release", _) => {}
            ("Capabilities", api) => flags.push(format!("--api-versions {api}")),
            // The rest of the list may hold a password, and `--set` would replace it.
            _ if setting.list.is_some() => {
                in_lists.push(format!("with {}: {} in the default list", setting.path[1..].join("."), setting.value));
            }
            _ => match assignment(setting) {
                Some(flag) => flags.push(flag),
                None => others.push(setting.clone()),
            },
        }
    }
    let mut parts = Vec::from_iter((!flags.is_empty()).then(|| format!("with {}", flags.join(" "))));
    parts.extend((!others.is_empty()).then(|| format!("with the values {}", values(&others))));
    parts.append(&mut in_lists);
    parts.extend(settings.iter().any(|it| it.path == ["Release", "IsUpgrade"]).then(|| "on an upgrade".into()));
    parts.join(" and ")
}
