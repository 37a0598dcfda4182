//! What a release renders: its chart, its values and its patches.

use std::path::PathBuf;

use serde_json::json;

use super::functions::Templates;
use super::release::Release;
use super::secrets;
use super::state::State;
use super::values::{Layer, ValuesList, may_lack_files};
use crate::common::files::{Skip, has_extension};
use crate::common::model::{
    Applier, Capabilities, Doubt, Gap, Helm, HookRendering, Kustomize, OwnerEdits, Recipe, Unknown, Values,
};
use crate::plan::deployers::deployment::Deployment;
use crate::plan::deployers::evaluation::{Evaluated, Evaluation, assignment, flag, text_of};
use crate::render::kustomize::kustomization_in;
use crate::text::syntax::versions;
use crate::text::template::{as_json, to_yaml};
use crate::text::trace::{Origin, Text, TracedText, Value};
use crate::text::yaml;

pub fn describe(
    release: &Release,
    state: &State,
    templates: &Templates<'_>,
    out: &mut Deployment,
) -> Evaluated<Recipe> {
    let (evaluation, spec) = (templates.evaluation, &release.spec);
    let given = |text: Text| (text.len() > 0).then(|| text.as_str().to_owned());
    out.namespace = given(release.text("namespace"));
    out.applier = Applier::Helm;
    out.secrets.clone_from(&state.environment.secrets);
    let hooks = [state.spec.at("hooks").items(), spec.at("hooks").items()].concat();
    let may_lack_files = may_lack_files(&[spec, &state.spec]);
    let list = ValuesList { templates, folder: state.folder(), dot: &release.dot, may_lack_files, hooks: &hooks };
    // A fault in the values is found even if the chart is not at hand.
    let values = values(release, &list, out)?;
    let patches = patches(release, &list, out)?;
    let chart = chart(release, state, &list, out)?;
    let setting = |key: &str| {
        let all = [spec.at(key), state.spec.at(key), state.spec.dig(&["helmDefaults", key])];
        all.into_iter().find(Value::is_true).unwrap_or_default()
    };
    for key in ["postRenderer", "dependencies", "transformers"] {
        if setting(key).is_true() {
            evaluation.leave_out(&format!("setting `{key}`"), &setting(key).key, out);
        }
    }
    let repository = evaluation.repository;
    if repository.files.is_dir(&chart) && !repository.files.is_file(&chart.join("Chart.yaml")) {
        return folder_recipe(chart, patches, release, evaluation, out);
    }
    let kube_version = given(text_of(&setting("kubeVersion"))).filter(|version| !evaluation.holds_sample(version));
    let api_versions = setting("apiVersions").items().iter().map(text_of).filter_map(given).collect();
    Ok(Recipe::Helm(Helm {
        chart,
        release_name: given(release.text("name")),
        namespace: out.namespace.clone(),
        values,
        post_renderers: Vec::from_iter(patches),
        hook_rendering: HookRendering::Always,
        skip_schema_validation: flag(&setting("skipSchemaValidation")) == Some(true),
        capabilities: Capabilities { kube_version, api_versions, are_all: false },
        takes_samples: evaluation.is_guessed(),
        ..Helm::default()
    }))
}

/// helmfile makes a chart of a kustomization, or of a folder of manifests.
fn folder_recipe(
    folder: PathBuf,
    overlay: Option<OwnerEdits>,
    release: &Release,
    evaluation: &Evaluation<'_>,
    out: &mut Deployment,
) -> Evaluated<Recipe> {
    let repository = evaluation.repository;
    evaluation.depends_on(&folder.join("Chart.yaml"));
    if kustomization_in(&folder, &repository.files).is_some() {
        if release.spec.at("values").is_true() {
            let cause = "its values set the images, names or namespace of the kustomization";
            out.doubts.push(Doubt::new(Unknown::Additions, cause).at(out.step.place.clone()));
        }
        return Ok(Recipe::Kustomize(Kustomize { folder, overlay, ..Kustomize::default() }));
    }
    let mut files: Vec<_> = repository.descendants(&folder, Skip::Ignored).into_iter().map(|(file, _)| file).collect();
    if files.iter().any(|file| has_extension(file, &["gotmpl"]) || file.ends_with("templates")) {
        let reason = "helmfile makes a chart of a folder with templates";
        return Err(Gap::new(reason, "add a Chart.yaml to the folder").into());
    }
    files.retain(|file| has_extension(file, &["yaml", "yml"]));
    if overlay.is_some() {
        return Ok(Recipe::Kustomize(Kustomize { folder, generated: Some(files), overlay, ..Kustomize::default() }));
    }
    Ok(Recipe::Files(files))
}

fn chart(release: &Release, state: &State, list: &ValuesList<'_>, out: &mut Deployment) -> Evaluated<PathBuf> {
    let (evaluation, folder) = (list.templates.evaluation, state.folder());
    let names = [state.spec.at("chart"), release.spec.at("chart"), release.spec.at("directory")];
    let Some(written) = names.iter().find(|name| name.is_true()).map(text_of) else {
        return Err(evaluation.refusal(
            &release.text("name").origin(),
            "the release has no chart".into(),
            "add `chart`",
        ));
    };
    let (address, version) = (written.as_str(), release.text("version"));
    if address.contains("://") || address.starts_with("git::") {
        return evaluation.chart_at(&written, version.as_str(), out);
    }
    let path = folder.join(address);
    let is_local = evaluation.repository.files.exists(&path) || address.starts_with(['.', '/']);
    let Some((alias, name)) = address.split_once('/').filter(|_| !is_local) else {
        if !evaluation.repository.files.exists(&path) && list.is_named_by_a_hook(&path) {
            return Err(Gap::new("a hook of helmfile makes a chart", "run the hook first").into());
        }
        return evaluation.local_path(folder, &written);
    };
    let repositories = state.spec.at("repositories").items();
    let Some(repository) = repositories.iter().rfind(|repository| repository.at("name").as_str() == alias) else {
        if evaluation.repository.files.is_dir(&folder.join(alias)) {
            return evaluation.local_path(folder, &written);
        }
        if let Some(url) = evaluation.added_repository(alias) {
            return evaluation.chart_in(&url, name, version.as_str(), &written, out);
        }
        let reason = "a helmfile takes a chart from a repository that it does not declare";
        return Err(Gap::new(reason, "add the repository under `repositories`").into());
    };
    let url = repository.at("url");
    let is_registry = flag(&repository.at("oci")) == Some(true) && !url.as_str().contains("://");
    let url = format!("{}{}", if is_registry { "oci://" } else { "" }, url.as_str());
    let version = locked_version(state, name, &url, version.as_str(), evaluation).unwrap_or(version.as_str().into());
    evaluation.chart_in(&url, name, &version, &written, out)
}

/// The version that `helmfile deps` has recorded for a range.
fn locked_version(state: &State, name: &str, url: &str, range: &str, evaluation: &Evaluation<'_>) -> Option<String> {
    let (own, given) = (state.file.file_name()?.to_str()?, state.spec.at("lockFilePath"));
    let stem = own.trim_end_matches(".gotmpl").trim_end_matches(".yaml").trim_end_matches(".yml");
    let file = state.folder().join(if given.is_true() { given.as_str().into() } else { format!("{stem}.lock") });
    evaluation.depends_on(&file);
    let lock = evaluation.repository.parse(&file)?;
    let is_of_chart = |entry: &yaml::Node<'_>| entry.str_at("name") == name && entry.str_at("repository") == url;
    let mut locked = lock.root().items_at("dependencies").filter(is_of_chart).map(|entry| entry.str_at("version"));
    let fits = |version: &&str| {
        range.is_empty() || versions::parse(version).and_then(|it| versions::admits(range, &it)) == Some(true)
    };
    locked.find(fits).map(String::from)
}

fn values(release: &Release, list: &ValuesList<'_>, out: &mut Deployment) -> Evaluated<Vec<Values>> {
    let (evaluation, prefix) = (list.templates.evaluation, release.text("valuesPathPrefix"));
    let prefixed = |entry: Value| match entry.as_text() {
        Some(path) if prefix.len() > 0 => path.rewritten(format!("{}{}", prefix.as_str(), path.as_str())).into(),
        _ => entry,
    };
    let mut layers = Vec::new();
    for entry in release.spec.at("values").items() {
        layers.extend(list.layers(&prefixed(entry))?);
    }
    for entry in release.spec.at("secrets").items() {
        for layer in list.secret_layers(&prefixed(entry))? {
            out.secrets.extend(secrets::readable(&list.map_of(&layer)?.unwrap_or_default(), evaluation));
            layers.push(layer);
        }
    }
    let mut values = Vec::new();
    for layer in layers {
        match &layer {
            Layer::Unknown(named) => out.doubts.push(evaluation.unknown_values(named)),
            Layer::File(file, text) if !secrets::has_references(text) => values.push(Values::File(file.clone())),
            Layer::Printed(text) if !secrets::has_references(text) => {
                list.map_of(&layer)?;
                values.push(Values::Traced(TracedText::new(text)));
            }
            _ => {
                let map = secrets::without_references(&list.map_of(&layer)?.unwrap_or_default(), evaluation);
                values.push(Values::Traced(TracedText::new(&to_yaml(&map))));
            }
        }
    }
    let sets = release.spec.at("set").items().into_iter().map(|entry| (entry, false));
    let sets: Vec<_> =
        sets.chain(release.spec.at("setString").items().into_iter().map(|entry| (entry, true))).collect();
    evaluation.spend(sets.len() * sets.len())?;
    for (position, (entry, as_string)) in sets.iter().enumerate() {
        let is_replaced =
            |(later, _): &(Value, bool)| later.at("name") == entry.at("name") && later.at("value").is_true();
        if !sets[position + 1..].iter().any(is_replaced) {
            values.extend(setting(&secrets::without_references(entry, evaluation), *as_string, list)?);
        }
    }
    for entry in release.spec.at("env").items() {
        let value = evaluation.variable(entry.at("value").as_str(), &entry.at("value").whole());
        values.push(assignment(&text_of(&entry.at("name")), &value, false));
    }
    Ok(values)
}

/// An entry of `set`. helmfile passes over one whose value is empty.
fn setting(entry: &Value, as_string: bool, list: &ValuesList<'_>) -> Evaluated<Option<Values>> {
    let escaped = |value: &Value| {
        let text = text_of(value);
        let specials = text.as_str().match_indices(['{', '}', ',']);
        text.splice(specials.map(|(at, _)| (at..at, Text::new("\\", Origin::default()))))
    };
    let (name, file) = (escaped(&entry.at("name")), entry.at("file"));
    if entry.at("value").is_true() {
        return Ok(Some(assignment(&name, &escaped(&entry.at("value")), as_string)));
    }
    if file.is_true() {
        return list.templates.evaluation.set_from_file(&name, list.folder, &text_of(&file)).map(Some);
    }
    let items: Vec<_> = entry.at("values").items().iter().map(escaped).collect();
    let assignment = format!("{}={{{}}}", name.as_str(), Text::joined(items, ",").as_str());
    Ok(entry.at("values").is_true().then(|| Values::set(assignment, as_string)))
}

/// What helmfile has kustomize do to the output.
fn patches(release: &Release, list: &ValuesList<'_>, out: &mut Deployment) -> Evaluated<Option<OwnerEdits>> {
    let evaluation = list.templates.evaluation;
    let (mut edits, mut patches) = (OwnerEdits::default(), Vec::new());
    for key in ["strategicMergePatches", "jsonPatches"] {
        for entry in release.spec.at(key).items() {
            for layer in list.layers(&entry)? {
                let documents = match layer {
                    Layer::File(_, text) | Layer::Printed(text) => evaluation.documents(&text)?,
                    Layer::Map(map) => vec![map],
                    Layer::Unknown(named) => {
                        out.doubts.push(
                            Doubt::new(Unknown::Additions, "a patch cannot be read").at(evaluation.place(&named)),
                        );
                        Vec::new()
                    }
                };
                patches.extend(documents.iter().map(as_json).map(|patch| match patch.get("target") {
                    Some(target) => json!({"target": target, "patch": patch["patch"].to_string()}),
                    None => json!({"patch": patch.to_string()}),
                }));
            }
        }
    }
    if !patches.is_empty() {
        edits.fields.insert("patches".into(), patches.into());
    }
    if release.spec.at("forceNamespace").is_true() {
        out.namespace = out.namespace.take().or_else(|| Some(release.text("forceNamespace").as_str().into()));
    }
    Ok((!edits.fields.is_empty()).then_some(edits))
}
