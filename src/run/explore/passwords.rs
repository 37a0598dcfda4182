//! Finds the keys of Secrets that get a new random value on each upgrade.

use serde::{Deserialize, Serialize};

use super::replays::Replays;
use super::setting::{self, Setting, Sort};
use crate::checks::chart::REGENERATED;
use crate::common::model::{Fault, Finding, HELM_HOOK, LineOf, Place};
use crate::text::trace::Value;

#[derive(Serialize, Deserialize)]
pub struct Password {
    key: String,
    place: Place,
    settings: Vec<Setting>,
}

/// `candidates` are the templates that make something random, each with settings under which it does.
pub fn regenerated(candidates: &[(usize, Vec<Setting>)], replays: &Replays<'_>) -> Vec<Password> {
    let mut found = Vec::<Password>::new();
    let upgrade = Setting::new(&["Release".into(), "IsUpgrade".into()], true, Sort::Switch);
    for (template, settings) in candidates {
        let Some(replay) = replays.observe(*template, settings.iter().chain([&upgrade])) else { continue };
        if replay.observations.has_looked_up || !replay.observations.is_random || replay.refusal.is_some() {
            continue;
        }
        for secret in Value::parse(&replay.output).iter().filter(|object| object.at("kind").as_str() == "Secret") {
            let hook = secret.dig(&["metadata", "annotations", HELM_HOOK]);
            if !hook.is_nil() && !hook.as_str().contains("upgrade") {
                continue;
            }
            for (key, value) in [secret.at("data"), secret.at("stringData")].iter().flat_map(Value::entries) {
                // A certificate is made anew together with those who trust it.
                let is_random = value.as_text().is_some_and(|text| !text.is_known())
                    && ![".crt", ".key", ".pem"].iter().any(|ending| key.ends_with(ending));
                let (Some(spot), true) = (value.key.spot(), is_random) else { continue };
                let place = Place::new(&spot.source, spot.span).of(LineOf::SecretData);
                if found.iter().all(|other| other.place != place) {
                    found.push(Password { key, place, settings: settings.clone() });
                }
            }
        }
    }
    found
}

impl Password {
    pub fn finding(&self) -> Finding {
        let message = format!("each upgrade gives the key {:.120} of this Secret a new random value", self.key);
        let fault = Fault::new(&REGENERATED, message).help("keep the value of the existing Secret, read with `lookup`");
        let settings = (!self.settings.is_empty()).then(|| setting::describe(&self.settings));
        Finding { settings, ..Finding::new(fault, self.place.clone()) }
    }
}
