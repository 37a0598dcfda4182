//! The transformers of a kustomization, in the order that kustomize runs them.

use super::failure::unmatched;
use super::fields::{ANNOTATIONS, FieldSpec, LABELS, NAMESPACES, REPLICAS, SELECTORS, TEMPLATE_LABELS};
use super::resource::Pattern;
use super::walk::{Pile, Site, Walk};
use crate::locate::rules::UNUSED_IMAGE;
use crate::model::Fault;
use crate::syntax::{image, suggest};
use crate::trace::text::Text;
use crate::trace::value::Value;

impl Walk<'_> {
    pub fn transform(&mut self, kustomization: &Value, site: Site<'_>, pile: &mut Pile) {
        let field = |key| kustomization.at(key);
        field("patchesStrategicMerge").items().iter().for_each(|entry| self.strategic_merge(entry, site, pile));
        field("patches").items().iter().for_each(|entry| self.patch(entry, site, pile));
        self.namespace(&field("namespace"), FieldSpec::all(&[NAMESPACES], pile, "namespace"), pile);
        rename(&field("namePrefix"), &field("nameSuffix"), pile);
        for entry in field("labels").items() {
            let mut specs = match (entry.at("includeSelectors").is_true(), entry.at("includeTemplates").is_true()) {
                (true, _) => FieldSpec::all(&[LABELS, TEMPLATE_LABELS, SELECTORS], pile, "commonLabels"),
                (_, true) => FieldSpec::all(&[LABELS, TEMPLATE_LABELS], pile, "templateLabels"),
                _ => FieldSpec::all(&[LABELS], pile, "labels"),
            };
            specs.extend(FieldSpec::list(&entry.at("fields")));
            add_pairs(&entry.at("pairs"), &specs, pile);
        }
        add_pairs(
            &field("commonLabels"),
            &FieldSpec::all(&[LABELS, TEMPLATE_LABELS, SELECTORS], pile, "commonLabels"),
            pile,
        );
        add_pairs(&field("commonAnnotations"), &FieldSpec::all(&[ANNOTATIONS], pile, "commonAnnotations"), pile);
        field("patchesJson6902").items().iter().for_each(|entry| self.patch(entry, site, pile));
        for entry in field("replicas").items() {
            self.replicas(&entry, &FieldSpec::all(&[REPLICAS], pile, "replicas"), pile);
        }
        self.images(&field("images").items(), &FieldSpec::all(&[], pile, "images"), site, pile);
        self.replacements(&field("replacements"), site, pile);
        for plugin in self.plugins(&field("transformers"), site) {
            self.plugin(&plugin, Site { is_shared: true, ..site }, pile);
        }
    }

    /// One of the same transformers, configured in a file of its own.
    fn plugin(&mut self, plugin: &Value, site: Site<'_>, pile: &mut Pile) {
        let specs = FieldSpec::list(&plugin.at("fieldSpecs"));
        match plugin.at("kind").as_str().trim_end_matches("Transformer") {
            "Patch" | "PatchJson6902" => self.patch(plugin, site, pile),
            "PatchStrategicMerge" => {
                let entries = plugin.at("paths").items().into_iter().chain(plugin.get("patches"));
                entries.for_each(|entry| self.strategic_merge(&entry, site, pile));
            }
            "Namespace" => self.namespace(&plugin.dig(&["metadata", "namespace"]), specs, pile),
            "Prefix" | "Suffix" | "PrefixSuffix" => rename(&plugin.at("prefix"), &plugin.at("suffix"), pile),
            "Label" => add_pairs(&plugin.at("labels"), &specs, pile),
            "Annotations" => add_pairs(&plugin.at("annotations"), &specs, pile),
            "ReplicaCount" => self.replicas(&plugin.at("replica"), &specs, pile),
            "ImageTag" => self.images(&[plugin.at("imageTag")], &specs, site, pile),
            "Replacement" => self.replacements(&plugin.at("replacements"), site, pile),
            _ => pile.is_partial = true,
        }
    }

    fn namespace(&mut self, namespace: &Value, specs: Vec<FieldSpec>, pile: &mut Pile) {
        let Some(text) = namespace.as_text().filter(|_| namespace.is_true()) else { return };
        self.notes.namespaces.push(text.clone());
        for resource in &mut pile.resources {
            resource.remember();
            if resource.is_namespaced() {
                resource.root.at("metadata").set("namespace", namespace.clone());
            }
            for (map, key) in specs.iter().flat_map(|spec| spec.slots(resource, &namespace.key)) {
                map.set(key, namespace.clone());
            }
        }
    }

    fn replicas(&mut self, entry: &Value, specs: &[FieldSpec], pile: &Pile) {
        let name = entry.at("name");
        let named = pile.resources.iter().filter(|resource| resource.names().any(|known| known == name.as_str()));
        let slots: Vec<_> =
            named.flat_map(|resource| specs.iter().flat_map(|spec| spec.slots(resource, &entry.origin))).collect();
        if slots.is_empty() {
            let asked = [Value::default(), Value::default(), name, Value::default()];
            self.snag(unmatched(&asked, &pile.resources), "does not match a config");
        }
        slots.iter().for_each(|(map, key)| map.set(key, entry.at("count")));
    }

    fn images(&mut self, entries: &[Value], specs: &[FieldSpec], site: Site<'_>, pile: &Pile) {
        if entries.is_empty() {
            return;
        }
        let mut slots = Vec::new();
        for resource in pile.resources.iter().filter(|resource| resource.kind() != "CustomResourceDefinition") {
            find_images(&resource.root, &mut slots);
            slots.extend(specs.iter().flat_map(|spec| spec.slots(resource, &resource.root.origin)));
        }
        for entry in entries {
            let name = entry.at("name");
            let pattern = Pattern::new(name.as_str());
            let is_meant = |image: &Value| pattern.matches(image::split(image.as_str())[0]) || *image == name;
            let meant: Vec<_> =
                slots.iter().map(|(map, key)| (map, key, map.at(key))).filter(|(.., image)| is_meant(image)).collect();
            for (map, key, image) in &meant {
                if let Some(text) = image.as_text() {
                    map.set(key, Value::from(edit_image(text, entry)).under(image.key.clone()));
                }
            }
            let fault = if meant.is_empty() {
                unmatched_image(name.as_str(), &slots)
            } else if !["newName", "newTag", "digest", "tagSuffix"].iter().any(|key| entry.at(key).is_true()) {
                Fault::new(&UNUSED_IMAGE, "the entry changes nothing").help("give it a newName, newTag or digest")
            } else {
                continue;
            };
            if !site.is_shared && !pile.is_partial {
                self.notes.idle.push((fault, name.origin));
            }
        }
    }
}

fn unmatched_image(name: &str, slots: &[(Value, &str)]) -> Fault {
    let images: Vec<_> = slots.iter().map(|(map, key)| map.at(key)).collect();
    let names = || images.iter().map(|image| image::split(image.as_str())[0]);
    let last_step = |name: &str| name.rsplit('/').next().map(str::to_owned);
    let near = suggest::nearest(name, names()).or_else(|| names().find(|known| last_step(known) == last_step(name)));
    let help = near.map_or_else(
        || "name the image as the bases leave it, or remove the entry".into(),
        |near| format!("did you mean {near}?"),
    );
    Fault::new(&UNUSED_IMAGE, format!("no container has the image {name}, so the entry changes nothing")).help(help)
}

fn rename(prefix: &Value, suffix: &Value, pile: &mut Pile) {
    if !prefix.is_true() && !suffix.is_true() {
        return;
    }
    let keeps_name = |kind: String| matches!(kind.as_str(), "CustomResourceDefinition" | "APIService" | "Namespace");
    for resource in pile.resources.iter_mut().filter(|resource| !keeps_name(resource.kind()) && !resource.is_stranger) {
        resource.remember();
        let (metadata, mut text) = (resource.root.at("metadata"), Text::default());
        let name = metadata.at("name");
        [prefix, &name, suffix].into_iter().filter_map(Value::spelling).for_each(|part| text.append(&part));
        metadata.set("name", Value { data: Value::from(text).data, ..name });
    }
}

fn add_pairs(pairs: &Value, specs: &[FieldSpec], pile: &Pile) {
    let entries = pairs.entries();
    for resource in pile.resources.iter().filter(|_| !entries.is_empty()) {
        for (parent, key) in specs.iter().flat_map(|spec| spec.slots(resource, &pairs.origin)) {
            let map = parent.ensure(&[key], &pairs.origin);
            entries.iter().for_each(|(name, value)| map.set(name, value.clone()));
        }
    }
}

/// kustomize takes any list called `containers` or `initContainers`, in any kind.
fn find_images(value: &Value, slots: &mut Vec<(Value, &str)>) {
    for list in ["containers", "initContainers"] {
        slots.extend(value.at(list).items().into_iter().map(|container| (container, "image")));
    }
    slots.extend(value.at("volumes").items().iter().filter_map(|volume| Some((volume.get("image")?, "reference"))));
    value.children().iter().for_each(|child| find_images(child, slots));
}

fn edit_image(image: &Text, entry: &Value) -> Text {
    let [name, tag, digest] = image::split(image.as_str()).map(|part| image.part_at(part));
    let new = |key| entry.at(key).as_text().filter(|text| text.len() > 0).cloned();
    let mut edited = new("newName").unwrap_or(name);
    if new("newTag").is_none() && new("digest").is_none() {
        edited.append(&tag);
        edited.append(&new("tagSuffix").unwrap_or(digest));
    }
    for (separator, key) in [(":", "newTag"), ("@", "digest")] {
        if let Some(part) = new(key) {
            edited.push_filler(separator);
            edited.append(&part);
        }
    }
    edited
}
