//! A build without the remote bases and charts that are not downloaded.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::Path;

use rustc_hash::FxBuildHasher;
use serde_json::{Value, json};

use super::file::is_key;
use super::overlay::Fields;
use crate::common::files::Repository;

const CHART_FIELDS: &str = "name version repo releaseName namespace additionalValuesFiles valuesFile valuesInline \
    valuesMerge includeCRDs skipHooks apiVersions kubeVersion nameTemplate skipTests debug devel";

/// Takes the `absent` entries out of a kustomization.
pub fn remove(fields: &mut Fields, absent: &BTreeSet<String>) {
    for (key, list) in fields.iter_mut() {
        match list {
            Value::Array(charts) if is_key(key, "helmCharts") => {
                // kustomize still gets the fields that are not known here, so that it refuses a wrong one.
                for chart in charts.iter_mut().filter(|chart| is_absent(chart, absent)).filter_map(Value::as_object_mut)
                {
                    chart.retain(|key, _| !CHART_FIELDS.split(' ').any(|known| is_key(key, known)));
                }
                charts.retain(|chart| *chart != json!({}));
            }
            _ if !is_key(key, "resources") && !is_key(key, "bases") => {}
            Value::Array(entries) => entries.retain(|entry| entry.as_str().is_none_or(|it| !absent.contains(it))),
            _ => *list = json!([]),
        }
    }
}

/// A hash of the settings and the values files of each absent chart. No rendered object shows an edit to these.
pub fn chart_inputs(fields: &Fields, absent: &BTreeSet<String>, folder: &Path, repository: &Repository) -> Vec<u64> {
    let charts = fields.iter().filter(|(key, _)| is_key(key, "helmCharts")).filter_map(|(_, list)| list.as_array());
    let hash = |chart: &Value| {
        let files = chart["additionalValuesFiles"].as_array().into_iter().flatten().chain([&chart["valuesFile"]]);
        let read = |file: &Value| Some(repository.read(&folder.join(file.as_str()?)).ok()?.text().to_owned());
        FxBuildHasher.hash_one((chart.to_string(), files.map(read).collect::<Vec<_>>()))
    };
    charts.flatten().filter(|chart| is_absent(chart, absent)).map(hash).collect()
}

/// A chart is listed under the folder that kustomize would pull it to, which ends in its name.
fn is_absent(chart: &Value, absent: &BTreeSet<String>) -> bool {
    let mut names = chart.as_object().into_iter().flatten().filter(|(key, _)| is_key(key, "name"));
    names.any(|(_, name)| absent.iter().any(|folder| folder.rsplit('/').next() == name.as_str()))
}
