//! The `kustomize` settings of an Application's source.

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::application::OpenSource;
use super::helm;
use crate::common::files::normalize;
use crate::common::model::{Kustomize, OwnerEdits, Recipe};
use crate::plan::deployers::gitops::draft::{DeployedFrom, Followed, TargetDraft, lay, lay_alike};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::rules::{PATH, SPEC};
use crate::render::kustomize::kustomization_in;
use crate::text::syntax::excerpt::quoted;
use crate::text::syntax::{go_json, image};

pub fn describe(source: &OpenSource<'_>, out: &mut TargetDraft) -> Followed<()> {
    let folder = source.folder.clone();
    out.recipe = Recipe::Kustomize(Kustomize { folder: folder.clone(), ..Kustomize::default() });
    if kustomization_in(&folder, &source.tree.files).is_none() {
        out.origin = DeployedFrom::Unknown;
        let message = "the source has kustomize settings, but its folder has no kustomization";
        return Err(source.field.at("path").fault(&PATH, message).into());
    }
    let options = source.field.at("kustomize");
    let expand = |field: &Field<'_>| source.expand(field.scalar());
    let expand_map = |map: &Field<'_>| Value::from_iter(map.entries().iter().map(|(key, value)| (*key, expand(value))));
    let own = source.application.checkout.kustomization(&folder);
    let mut components = source.tree.components(&folder, &options)?;
    let listed = go_json::items(&own["components"]).iter().map(|path| normalize(&folder.join(go_json::text(path))));
    let mut seen: FxHashSet<_> = listed.collect();
    components.retain(|component| seen.insert(component.clone()));
    let mut overlay = OwnerEdits { components, ..OwnerEdits::default() };
    lay_alike(&mut overlay, &options, &["namespace", "namePrefix", "nameSuffix", "patches", "commonAnnotations"]);

    let [images, replicas, labels, annotations] =
        ["images", "replicas", "commonLabels", "commonAnnotations"].map(|key| options.at(key));
    let edited = images.items().into_iter().map(|item| image(&expand(&item), go_json::items(&own["images"])));
    lay(&mut overlay, "images", &images, edited.collect());
    let count = |item: &Field<'_>| {
        let count = item.at("count").scalar();
        json!({"name": item.at("name").text(), "count": count.parse::<i64>().map_or(json!(count), Value::from)})
    };
    lay(&mut overlay, "replicas", &replicas, replicas.items().iter().map(count).collect());
    if options.at("labelWithoutSelector").is_true() {
        let in_templates = options.at("labelIncludeTemplates").is_true();
        let is_alike = |it: &&Value| it["includeSelectors"] != true && (it["includeTemplates"] == true) == in_templates;
        let alike = go_json::items(&own["labels"]).iter().find(is_alike).unwrap_or(&Value::Null);
        refuse_clash(&labels, &alike["pairs"], &options, "forceCommonLabels")?;
        lay(&mut overlay, "labels", &labels, json!([{"pairs": expand_map(&labels), "includeTemplates": in_templates}]));
    } else {
        refuse_clash(&labels, &own["commonLabels"], &options, "forceCommonLabels")?;
        lay(&mut overlay, "commonLabels", &labels, expand_map(&labels));
    }
    refuse_clash(&annotations, &own["commonAnnotations"], &options, "forceCommonAnnotations")?;
    if options.at("commonAnnotationsEnvsubst").is_true() {
        lay(&mut overlay, "commonAnnotations", &annotations, expand_map(&annotations));
    }
    let (overlay, capabilities) = (Some(overlay), helm::capabilities(&options));
    out.recipe = Recipe::Kustomize(Kustomize { folder, overlay, capabilities, ..Kustomize::default() });
    Ok(())
}

/// `kustomize edit add` does not replace a key that the kustomization has, unless it is forced to.
fn refuse_clash(added: &Field<'_>, own: &Value, options: &Field<'_>, force: &str) -> Followed<()> {
    match added.entries().into_iter().find(|(key, _)| own.get(key).is_some()) {
        Some((key, field)) if !options.at(force).is_true() => {
            let fault = field.fault(&SPEC, format!("the folder's kustomization already sets {}", quoted(key)));
            Err(fault.help(format!("remove one of the two, or set `{force}: true`")).on_key().into())
        }
        _ => Ok(()),
    }
}

/// `[name=]image[:tag][@digest]`, as `kustomize edit set image` takes it. `*` keeps what the folder's own entry has.
fn image(argument: &str, own: &[Value]) -> Value {
    let (name, replacement) = argument.split_once('=').map_or((None, argument), |(name, rest)| (Some(name), rest));
    let [image, tag, digest] = image::split(replacement);
    let (tag, digest) = (tag.trim_start_matches(':'), digest.trim_start_matches('@'));
    let fields =
        [("name", name.unwrap_or(image)), ("newName", name.map_or("", |_| image)), ("newTag", tag), ("digest", digest)];
    let old = own.iter().find(|old| old["name"] == name.unwrap_or(image)).unwrap_or(&Value::Null);
    let fields = fields.map(|(key, value)| (key, if value == "*" { go_json::text(&old[key]) } else { value }));
    fields.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn image_arguments_become_transformers() {
        let own = [json!({"name": "web", "newName": "host/web", "newTag": "1"})];
        assert_eq!(image("web:1.2", &own), json!({"name": "web", "newTag": "1.2"}));
        assert_eq!(image("web=host:5000/web", &own), json!({"name": "web", "newName": "host:5000/web"}));
        assert_eq!(image("web=*:2", &own), json!({"name": "web", "newName": "host/web", "newTag": "2"}));
        assert_eq!(image("web=*:2@sha256:ab", &[]), json!({"name": "web", "newTag": "2", "digest": "sha256:ab"}));
    }
}
