//! The `kustomize` settings of an Application's source.

use serde_json::{Value, json};

use super::application::OpenSource;
use crate::gitops::draft::{DeployedFrom, Followed, TargetDraft, lay, lay_alike};
use crate::gitops::field::Field;
use crate::gitops::rules::PATH;
use crate::kustomize::kustomization_in;
use crate::model::{Kustomize, OwnerEdits, Recipe};
use crate::syntax::image;

pub fn describe(source: &OpenSource<'_>, out: &mut TargetDraft) -> Followed<()> {
    let folder = source.folder.clone();
    out.recipe = Recipe::Kustomize(Kustomize { folder: folder.clone(), ..Kustomize::default() });
    if kustomization_in(&folder).is_none() {
        out.origin = DeployedFrom::Unknown;
        let message = "the source has kustomize settings, but its folder has no kustomization";
        return Err(source.field.at("path").fault(&PATH, message).into());
    }
    let options = source.field.at("kustomize");
    let expand = |field: &Field<'_>| source.expand(field.scalar());
    let expand_map = |map: &Field<'_>| Value::from_iter(map.entries().iter().map(|(key, value)| (*key, expand(value))));
    let mut overlay = OwnerEdits { components: source.tree.components(&folder, &options)?, ..OwnerEdits::default() };
    lay_alike(&mut overlay, &options, &["namespace", "namePrefix", "nameSuffix", "patches", "commonAnnotations"]);

    let [images, replicas, labels, annotations] =
        ["images", "replicas", "commonLabels", "commonAnnotations"].map(|key| options.at(key));
    lay(&mut overlay, "images", &images, images.items().iter().map(|item| image(&expand(item))).collect());
    let count = |item: &Field<'_>| {
        let count = item.at("count").scalar();
        json!({"name": item.at("name").text(), "count": count.parse::<i64>().map_or(json!(count), Value::from)})
    };
    lay(&mut overlay, "replicas", &replicas, replicas.items().iter().map(count).collect());
    let label = json!({
        "pairs": expand_map(&labels),
        "includeSelectors": !options.at("labelWithoutSelector").is_true(),
        "includeTemplates": options.at("labelIncludeTemplates").is_true(),
    });
    lay(&mut overlay, "labels", &labels, json!([label]));
    if options.at("commonAnnotationsEnvsubst").is_true() {
        lay(&mut overlay, "commonAnnotations", &annotations, expand_map(&annotations));
    }
    out.recipe = Recipe::Kustomize(Kustomize { folder, overlay: Some(overlay), ..Kustomize::default() });
    Ok(())
}

/// `[name=]image[:tag][@digest]`, as `kustomize edit set image` takes it.
fn image(argument: &str) -> Value {
    let (name, replacement) = argument.split_once('=').map_or((None, argument), |(name, rest)| (Some(name), rest));
    let [image, tag, digest] = image::split(replacement);
    let (tag, digest) = (tag.trim_start_matches(':'), digest.trim_start_matches('@'));
    let fields =
        [("name", name.unwrap_or(image)), ("newName", name.map_or("", |_| image)), ("newTag", tag), ("digest", digest)];
    fields.into_iter().filter(|(_, value)| !matches!(*value, "" | "*")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn image_arguments_become_transformers() {
        assert_eq!(image("web:1.2"), json!({"name": "web", "newTag": "1.2"}));
        assert_eq!(image("web=host:5000/web"), json!({"name": "web", "newName": "host:5000/web"}));
        assert_eq!(image("web=*:2@sha256:ab"), json!({"name": "web", "newTag": "2", "digest": "sha256:ab"}));
    }
}
