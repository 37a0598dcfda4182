//! A Helm release of Skaffold.

use std::path::PathBuf;

use super::fields::Fields;
use crate::common::files::normalize;
use crate::common::model::{Applier, Gap, Helm, Recipe, Values};
use crate::plan::deployers::deployment::Deployment;
use crate::plan::deployers::evaluation::{Evaluated, assignment, flag, is_encrypted, text_of};
use crate::text::template::to_yaml;
use crate::text::trace::{Text, TracedText, Value};

/// A release that helm does not install is rendered by it, and applied by kubectl.
pub fn deployment(release: &Value, is_installed: bool, fields: &Fields<'_>) -> Deployment {
    let name = release.at("name");
    let label = if name.as_str().contains("{{") { "" } else { name.as_str() };
    fields.deployment(&name.whole(), label, |out| {
        out.applier = if is_installed { Applier::Helm } else { fields.kubectl_applier() };
        out.namespace = fields.text(&release.at("namespace"))?;
        let mut values = values(release, fields, out)?;
        values.extend(values_of_flags(fields, out)?);
        Ok(Recipe::Helm(Helm {
            chart: chart(release, fields, out)?,
            release_name: fields.text(&name)?,
            namespace: out.namespace.clone(),
            values,
            skip_tests: flag(&release.at("skipTests")) == Some(true),
            // Without a profile, it may be only what the profiles start from.
            takes_samples: fields.config.has_unused_profiles,
            ..Helm::default()
        }))
    })
}

fn chart(release: &Value, fields: &Fields<'_>, out: &mut Deployment) -> Evaluated<PathBuf> {
    let evaluation = fields.evaluation;
    let remote = fields.filled(&release.get("remoteChart").unwrap_or_else(|| release.at("chartPath")))?;
    let (version, repository) = (fields.filled(&release.at("version"))?, fields.text(&release.at("repo"))?);
    if remote.as_str().contains("://") {
        return evaluation.chart_at(&remote, version.as_str(), out);
    }
    if let Some(url) = repository {
        return evaluation.chart_in(&url, remote.as_str(), version.as_str(), &remote, out);
    }
    let (start, written) = fields.path(&remote.into())?;
    let is_at_hand = evaluation.repository.files.exists(&start.join(written.as_str()));
    // Old schemas also take `stable/redis` as a `chartPath`.
    let may_be_remote = release.at("remoteChart").is_true()
        || release.at("remote").is_true()
        || release.at("version").is_true()
        || release.at("skipBuildDependencies").is_true();
    if may_be_remote && !is_at_hand {
        if let Some((alias, name)) = written.as_str().split_once('/')
            && let Some(url) = evaluation.added_repository(alias)
        {
            return evaluation.chart_in(&url, name, version.as_str(), &written, out);
        }
        let reason = "Skaffold takes a chart from a repository that it does not name";
        return Err(Gap::new(reason, "give its URL as the release's `repo`").into());
    }
    evaluation.local_path(&start, &written)
}

fn values(release: &Value, fields: &Fields<'_>, out: &mut Deployment) -> Evaluated<Vec<Values>> {
    let (evaluation, mut values) = (fields.evaluation, Vec::new());
    for entry in release.at("valuesFiles").items().into_iter().chain(release.get("valuesFilePath")) {
        values.extend(values_file(&entry, fields, out)?);
    }
    if release.at("overrides").is_true() {
        values.push(Values::Traced(TracedText::new(&to_yaml(&release.at("overrides")))));
    }
    let mut settings = flattened(&release.at("setValues"), "");
    for (name, template) in flattened(&release.at("setValueTemplates"), "") {
        settings.retain(|(earlier, _)| earlier.as_str() != name.as_str());
        settings.push((fields.filled(&name.into())?, fields.filled(&template.into())?));
    }
    values.extend(settings.iter().map(|(name, value)| assignment(name, value, false)));
    values.extend(image_values(release, fields));
    for (name, file) in release.at("setFiles").entries() {
        let (start, written) = fields.path(&file)?;
        values.push(evaluation.set_from_file(&file.key_text(name), &start, &written)?);
    }
    Ok(values)
}

/// `None`, with a doubt, if its content cannot be known.
fn values_file(entry: &Value, fields: &Fields<'_>, out: &mut Deployment) -> Evaluated<Option<Values>> {
    let (evaluation, (start, written)) = (fields.evaluation, fields.path(entry)?);
    let file = normalize(&start.join(written.as_str()));
    let is_unreadable = |text: Text| is_encrypted(&text) || text.as_str().contains("ENC[AES256_GCM");
    if written.as_str().contains("://")
        || evaluation.is_supplied_later(&file)
        || evaluation.is_unknown_path(&start, written.as_str())
        || is_unreadable(evaluation.read(&file, &entry.whole())?)
    {
        out.doubts.push(evaluation.unknown_values(&entry.whole()));
        return Ok(None);
    }
    Ok(Some(Values::File(file)))
}

/// What the flags add that Skaffold passes to every `helm install`.
fn values_of_flags(fields: &Fields<'_>, out: &mut Deployment) -> Evaluated<Vec<Values>> {
    let mut words = Vec::new();
    for section in ["manifests", "deploy"] {
        let flags = fields.config.spec.dig(&[section, "helm", "flags"]);
        for flag in ["global", "template", "install"].iter().flat_map(|command| flags.at(command).items()) {
            let flag = text_of(&flag);
            match flag.as_str().split_once('=').filter(|(name, _)| name.starts_with('-')) {
                Some((name, value)) => words.extend([flag.part_at(name), flag.part_at(value)]),
                None => words.push(flag),
            }
        }
    }
    let mut values = Vec::new();
    for (name, value) in words.iter().zip(words.iter().skip(1)) {
        match name.as_str() {
            "-f" | "--values" => values.extend(values_file(&value.clone().into(), fields, out)?),
            "--set" | "--set-string" => {
                let assignment = fields.filled(&value.clone().into())?;
                values.push(Values::set(assignment.as_str().into(), name.as_str() != "--set"));
            }
            "--set-file" | "--set-json" | "--set-literal" => {
                out.doubts.push(fields.evaluation.unknown_values(&name.origin()));
            }
            "--post-renderer" => fields.evaluation.leave_out("post-renderer", &name.origin(), out),
            _ => {}
        }
    }
    Ok(values)
}

/// Skaffold reads `image: {tag: a}` as `image.tag: a`.
fn flattened(map: &Value, prefix: &str) -> Vec<(Text, Text)> {
    let mut settings = Vec::new();
    for (key, value) in map.entries() {
        if value.is_map() {
            settings.extend(flattened(&value, &format!("{prefix}{key}.")));
        } else if value.is_list() {
            let items = value.items().into_iter().enumerate();
            settings
                .extend(flattened(&Value::map(items.map(|(index, item)| (format!("{key}[{index}]"), item))), prefix));
        } else if value.is_nil() {
            settings.push((value.key_text(format!("{prefix}{key}")), Text::new("null", value.origin)));
        } else {
            settings.push((value.key_text(format!("{prefix}{key}")), text_of(&value)));
        }
    }
    settings
}

/// In the schemas before `v3`, a release names the values that take a built image.
fn image_values(release: &Value, fields: &Fields<'_>) -> Vec<Values> {
    let convention = release.dig(&["imageStrategy", "helm"]);
    let parts: &[&str] = if convention.at("explicitRegistry").is_true() {
        &[".registry", ".repository", ".tag"]
    } else if convention.is_map() {
        &[".repository", ".tag"]
    } else {
        &[""]
    };
    let mut values = Vec::new();
    for (name, image) in ["values", "artifactOverrides"].iter().flat_map(|key| flattened(&release.at(key), "")) {
        for part in parts {
            let sample = fields.evaluation.sample(&format!("image{part}"), &image.origin());
            values.push(assignment(&name.rewritten(format!("{}{part}", name.as_str())), &sample, true));
        }
    }
    values
}
