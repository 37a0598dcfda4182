//! A Flux HelmRelease: its chart, its values and its post-renderers.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::object::{FluxObject, lay_common_metadata};
use super::source::{self, Artifact};
use crate::common::files::Repository;
use crate::common::model::{Applier, Helm, OwnerEdits, Recipe, Values};
use crate::plan::deployers::gitops::charts::RemoteChart;
use crate::plan::deployers::gitops::checkout::{Tree, without_variables};
use crate::plan::deployers::gitops::draft::{
    ANY_COMMIT, DeployedFrom, Followed, NotFollowed, TargetDraft, inline_values, lay_alike, literal,
};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::inventory::Reference;
use crate::plan::deployers::gitops::rules::{PATH, SPEC};
use crate::text::path::Step;
use crate::text::syntax::digest;
use crate::text::syntax::excerpt::quoted;
use crate::text::yaml::{self, Node};

/// The longest name that helm takes.
const MAX_NAME_BYTES: usize = 53;

pub fn describe(flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<()> {
    let spec = &flux.spec;
    // The checks must know where a release goes even if its chart is not at hand.
    let target_namespace = spec.at("targetNamespace").given();
    let namespace = without_variables(target_namespace.unwrap_or(flux.namespace));
    out.namespace = namespace.clone().ok().filter(|namespace| !namespace.is_empty()).map(String::from);
    let mut release = chart(flux, out)?;
    let values = &mut release.values;
    for source in spec.at("valuesFrom").items() {
        values.extend(referenced_values(&source, flux, out)?);
    }
    if spec.at("values").is_set() {
        let yaml = spec.at("values").json().to_string();
        if yaml.contains("ENC[AES256_GCM,") {
            out.lacks_values("are encrypted");
        }
        values.push(inline_values(yaml, &spec.at("values")));
    }
    drop_overridden(values);

    let mut post_renderers = Vec::new();
    for renderer in spec.at("postRenderers").items() {
        let keys = ["patches", "patchesStrategicMerge", "images"];
        lay_alike(post_renderers.push_mut(OwnerEdits::default()), &renderer.at("kustomize"), &keys);
    }
    lay_common_metadata(post_renderers.push_mut(OwnerEdits::default()), spec, false);
    post_renderers.retain(|overlay| !overlay.fields.is_empty());

    let composed = target_namespace.map_or(flux.name.into(), |namespace| format!("{namespace}-{}", flux.name));
    let name = spec.at("releaseName").given().map_or_else(|| shortened(composed), String::from);
    namespace?;
    let install = spec.at("install");
    let upgrade_mode = spec.at("upgrade").at("serverSideApply").text();
    out.applier = match (install.at("serverSideApply").scalar(), upgrade_mode) {
        ("false", "" | "auto" | "disabled") => Applier::Create,
        ("" | "true", "enabled") => Applier::ServerSide,
        // A release keeps the way in which it was first installed.
        _ => Applier::Helm,
    };
    out.recipe = Recipe::Helm(Helm {
        release_name: Some(without_variables(&name)?.into()),
        namespace: out.namespace.clone(),
        post_renderers,
        hook_rendering: flux.installation.hook_rendering(spec.at("postRenderStrategy").text()),
        skip_crds: install.at("crds").text() == "Skip",
        skip_schema_validation: install.at("disableSchemaValidation").is_true(),
        ..release
    });
    Ok(())
}

/// helm puts every `--set` last. In Flux a later document overrides a `targetPath`, unless that is within a list.
fn drop_overridden(values: &mut Vec<Values>) {
    let mut later = Vec::<yaml::Document>::new();
    for position in (0..values.len()).rev() {
        match &values[position] {
            Values::Inline { yaml, .. } => later.extend(yaml::parse_str(yaml)),
            Values::Set { assignment, .. } => {
                let path = assignment.split('=').next().unwrap_or_default().replace("\\.", "\0");
                let keys: Vec<_> = path.split('.').map(|key| key.replace('\0', ".")).collect();
                let overrides = |document: &yaml::Document| {
                    let (node, depth) = document.root().nearest(&Vec::from_iter(keys.iter().cloned().map(Step::Key)));
                    depth == keys.len() || (depth > 0 && !node.is_map())
                };
                if later.iter().any(overrides) {
                    values.remove(position);
                }
            }
            Values::File(_) | Values::Piped(_) | Values::Traced(_) => {}
        }
    }
}

/// Flux ends a name that is too long with a hash.
fn shortened(name: String) -> String {
    match name.get(..40) {
        Some(start) if name.len() > MAX_NAME_BYTES => {
            format!("{start}-{}", &digest::sha256(name.as_bytes())[..12])
        }
        _ => name,
    }
}

/// The chart's folder and version, and the values that stand in for its defaults.
fn chart(flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<Helm> {
    let named = flux.spec.at("chartRef");
    if !named.is_set() {
        return chart_from_spec(&flux.spec.at("chart").at("spec"), flux.namespace, None, flux, out);
    }
    let reference = Reference::new(&named, flux.namespace);
    let item = flux.inventory.get(&reference).ok_or_else(|| unseen(&reference))?;
    let spec = item.spec();
    let folder = match &*reference.kind {
        "HelmChart" => return chart_from_spec(&spec, &item.namespace, Some(&named), flux, out),
        "OCIRepository" => {
            let (version, lookup) = source::oci_version(&spec);
            let chart = RemoteChart::at(spec.at("url").text(), version).by(lookup).open(flux.checkout, &named, out)?;
            // Flux adds the start of the artifact's digest to the version.
            let version_metadata = flux.installation.tracks_chart_digests().then(|| ANY_COMMIT[..12].into());
            return Ok(Helm { chart, version_metadata, ..Helm::default() });
        }
        _ => flux.checkout.enter(&Artifact::find(&reference, "", &named, flux)?.tree, named.text(), &named, out)?,
    };
    Ok(Helm { chart: folder, ..Helm::default() })
}

/// `spec` is that of a HelmChart: the release's own template, or the one that its field `via` names.
fn chart_from_spec(
    spec: &Field<'_>,
    namespace: &str,
    via: Option<&Field<'_>>,
    flux: &FluxObject<'_>,
    out: &mut TargetDraft,
) -> Followed<Helm> {
    let blamed = |field: Field<'_>| via.map_or(field.path, |via| via.path.clone());
    let name = Field { path: blamed(spec.at("chart")), ..spec.at("chart") };
    let reference = Reference::new(&spec.at("sourceRef"), namespace);
    let (folder, tree) = if reference.kind == "HelmRepository" {
        let repository = flux.inventory.get(&reference).ok_or_else(|| unseen(&reference))?.spec();
        let chart = RemoteChart::new(repository.at("url").text(), name.text(), spec.at("version").scalar());
        let folder = chart.open(flux.checkout, &name, out)?;
        (folder.clone(), Tree::chart(&folder, &flux.checkout.repository.files))
    } else if name.text().ends_with(".tgz") {
        return Err(NotFollowed::gap("the chart is a packaged file", "keep the chart as a folder"));
    } else {
        let source = Field { path: blamed(spec.at("sourceRef")), ..spec.at("sourceRef") };
        let artifact = Artifact::find(&reference, name.text(), &source, flux)?;
        let folder = artifact.enter(&name, flux, out)?;
        artifact.require(&name, &folder, Some("Chart.yaml"))?;
        (folder, artifact.tree)
    };
    if !tree.files.is_file(&folder.join("Chart.yaml")) {
        out.origin = DeployedFrom::Unknown;
        return Err(name.fault(&PATH, format!("{} has no Chart.yaml", quoted(name.text()))).into());
    }

    let mut files = Vec::new();
    for file in spec.at("valuesFiles").items() {
        let file = Field { path: blamed(file.clone()), ..file };
        let is_optional = spec.at("ignoreMissingValuesFiles").is_true();
        files.extend(tree.lookup(&tree.root, file.text(), &file, is_optional)?);
    }
    // Flux adds the commit to the version, and the generation of its HelmChart if that has values files.
    let has_revision = spec.at("reconcileStrategy").text() == "Revision" && reference.kind != "HelmRepository";
    let added = [has_revision.then_some(&ANY_COMMIT[..12]), (!files.is_empty()).then_some("1")];
    let version_metadata =
        added.into_iter().flatten().map(String::from).reduce(|first, second| format!("{first}.{second}"));
    let defaults = without_defaults(&folder, &files, &tree.boundary());
    let values = defaults.into_iter().chain(files.into_iter().map(Values::File)).collect();
    Ok(Helm { chart: folder, values, version_metadata, ..Helm::default() })
}

fn unseen(source: &Reference) -> NotFollowed {
    let reason = format!("the {} of a release is not among the objects of its cluster", source.kind);
    NotFollowed::gap(reason, "deploy it from this repository")
}

/// `valuesFiles` replace the chart's `values.yaml`. Helm always starts from that, but drops what is set to null.
fn without_defaults(chart: &Path, files: &[PathBuf], source: &Repository) -> Option<Values> {
    fn unset(defaults: Node<'_>, others: &[Node<'_>]) -> Value {
        let entries = defaults.entries().filter_map(|(key, default)| {
            let others: Vec<_> = others.iter().filter_map(|other| other.get(key)).collect();
            let value =
                if others.is_empty() { Value::Null } else { default.is_map().then(|| unset(default, &others))? };
            Some((key.to_owned(), value))
        });
        Value::Object(entries.collect())
    }
    let defaults = chart.join("values.yaml");
    if files.is_empty() || files.contains(&defaults) {
        return None;
    }
    let read = |file: &PathBuf| source.parse(file);
    let others: Vec<_> = files.iter().filter_map(read).collect();
    let others: Vec<_> = others.iter().map(yaml::Document::root).collect();
    Some(Values::Inline { yaml: unset(read(&defaults)?.root(), &others).to_string(), written: None })
}

fn referenced_values(source: &Field<'_>, flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<Option<Values>> {
    let reference = Reference::new(source, flux.namespace);
    let key = source.at("valuesKey").given().unwrap_or("values.yaml");
    let Some(item) = flux.inventory.get(&reference) else {
        out.lacks_values("come from a ConfigMap or Secret that is not in the repository");
        return Ok(None);
    };
    let text = match item.data().remove(key) {
        Some(Some(text)) => text,
        Some(None) => {
            out.lacks_values("are encrypted, or hold a variable of unknown value");
            return Ok(None);
        }
        None if source.at("optional").is_true() => return Ok(None),
        None => {
            let message = format!("the {} {} has no key {}", reference.kind, reference.name, quoted(key));
            let fault = source.at("valuesKey").fault(&SPEC, message);
            return Err(fault.help("set valuesKey to one of its keys, or make the reference optional").into());
        }
    };
    let secrets = &mut out.secrets;
    let Some(path) = source.at("targetPath").given() else {
        let document = yaml::parse_str(&text).ok().filter(|values| values.root().is_map() || values.root().is_null());
        let fault = || source.fault(&SPEC, format!("the key {} does not hold a map of values", quoted(key)));
        let document = document.ok_or_else(|| fault().help("give a single value a targetPath"))?;
        if reference.is_secret() {
            leaves(document.root(), secrets);
        }
        return Ok(Some(inline_values(text, source)));
    };
    let is_quoted = ['"', '\''].iter().any(|&quote| text.starts_with(quote) && text.ends_with(quote));
    let (value, as_string) = match source.at("literal").is_true() {
        true => (literal(&text), true),
        false if is_quoted => (text.trim_matches(['"', '\'']).into(), true),
        false => (text.clone(), false),
    };
    if reference.is_secret() {
        secrets.extend(value.split(',').chain([&*text]).map(String::from));
    }
    Ok(Some(Values::Set { assignment: format!("{path}={value}"), as_string, written: Some(source.path.clone()) }))
}

fn leaves(node: Node<'_>, found: &mut Vec<String>) {
    if !node.is_map() && !node.is_list() {
        found.push(node.spelling().into());
    }
    node.items().chain(node.entries().map(|(_, value)| value)).for_each(|child| leaves(child, found));
}
