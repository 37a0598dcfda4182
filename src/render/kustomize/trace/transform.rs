//! The transformers of a kustomization, in the order that kustomize runs them.

use super::fields::FieldSpec;
use super::lost::{Edit, forget_overwritten, note_overwritten};
use super::replayer::{Built, Current, Replayer};
use super::resource::{NamePattern, unmatched};
use crate::common::model::UnusedInput;
use crate::text::syntax::{image, suggest};
use crate::text::trace::{Text, Value};

impl Replayer<'_> {
    pub fn transform(&mut self, kustomization: &Value, current: Current<'_>, built: &mut Built) {
        let field = |key| kustomization.at(key);
        field("patchesStrategicMerge").items().iter().for_each(|entry| self.strategic_merge(entry, current, built));
        field("patches").items().iter().for_each(|entry| self.patch(entry, current, built));
        self.namespace(&field("namespace"), FieldSpec::all("namespace", &built.specs), built);
        rename(&field("namePrefix"), &field("nameSuffix"), built);
        for entry in field("labels").items() {
            let transformer = match (entry.at("includeSelectors").is_true(), entry.at("includeTemplates").is_true()) {
                (true, _) => "commonLabels",
                (_, true) => "templateLabels",
                _ => "labels",
            };
            let specs = [FieldSpec::all(transformer, &built.specs), FieldSpec::list(&entry.at("fields"))].concat();
            add_pairs(&entry.at("pairs"), &specs, built);
        }
        for key in ["commonLabels", "commonAnnotations"] {
            add_pairs(&field(key), &FieldSpec::all(key, &built.specs), built);
        }
        // A patch may rename or label an object for the steps above to build on.
        forget_overwritten(&mut built.patched);
        field("patchesJson6902").items().iter().for_each(|entry| self.patch(entry, current, built));
        for entry in field("replicas").items() {
            self.replicas(&entry, &FieldSpec::all("replicas", &built.specs), built);
        }
        note_overwritten(&mut built.patched, "`replicas`", &mut self.notes.unused);
        self.images(&field("images").items(), &FieldSpec::all("images", &built.specs), current, built);
        note_overwritten(&mut built.patched, "`images`", &mut self.notes.unused);
        self.replacements(&field("replacements"), current, built);
        built.patched.clear();
        for plugin in self.plugins(&field("transformers"), current) {
            self.plugin(&plugin, Current { is_shared: true, ..current }, built);
        }
    }

    /// One of the same transformers, configured in a file of its own.
    fn plugin(&mut self, plugin: &Value, current: Current<'_>, built: &mut Built) {
        let specs = FieldSpec::list(&plugin.at("fieldSpecs"));
        match plugin.at("kind").as_str().trim_end_matches("Transformer") {
            "Patch" | "PatchJson6902" => self.patch(plugin, current, built),
            "PatchStrategicMerge" => {
                let entries = plugin.at("paths").items().into_iter().chain(plugin.get("patches"));
                entries.for_each(|entry| self.strategic_merge(&entry, current, built));
            }
            "Namespace" => self.namespace(&plugin.dig(&["metadata", "namespace"]), specs, built),
            "Prefix" | "Suffix" | "PrefixSuffix" => rename(&plugin.at("prefix"), &plugin.at("suffix"), built),
            "Label" => add_pairs(&plugin.at("labels"), &specs, built),
            "Annotations" => add_pairs(&plugin.at("annotations"), &specs, built),
            "ReplicaCount" => self.replicas(&plugin.at("replica"), &specs, built),
            "ImageTag" => self.images(&[plugin.at("imageTag")], &specs, current, built),
            "Replacement" => self.replacements(&plugin.at("replacements"), current, built),
            _ => built.is_partial = true,
        }
    }

    fn namespace(&mut self, namespace: &Value, specs: Vec<FieldSpec>, built: &mut Built) {
        if !namespace.is_true() {
            return;
        }
        let Some(text) = namespace.as_text() else { return };
        self.notes.namespaces.push(text.clone());
        for resource in &mut built.resources {
            resource.remember();
            if resource.is_namespaced() {
                resource.root.at("metadata").set("namespace", namespace.clone());
            }
            for (map, key) in specs.iter().flat_map(|spec| spec.slots(resource, &namespace.key)) {
                map.set(key, namespace.clone());
            }
        }
    }

    fn replicas(&mut self, entry: &Value, specs: &[FieldSpec], built: &Built) {
        let name = entry.at("name");
        let named = built.resources.iter().filter(|resource| resource.names().any(|known| known == name.as_str()));
        let slots: Vec<_> =
            named.flat_map(|resource| specs.iter().flat_map(|spec| spec.slots(resource, &entry.origin))).collect();
        if slots.is_empty() {
            let asked = [Value::default(), Value::default(), name, Value::default()];
            self.may_fail(unmatched(&asked, &built.resources), "does not match a config");
        }
        slots.iter().for_each(|(map, key)| map.set(key, entry.at("count")));
    }

    fn images(&mut self, entries: &[Value], specs: &[FieldSpec], current: Current<'_>, built: &mut Built) {
        if entries.is_empty() {
            return;
        }
        let mut slots = Vec::new();
        for resource in built.resources.iter().filter(|resource| resource.kind() != "CustomResourceDefinition") {
            find_images(&resource.root, &mut slots);
            slots.extend(specs.iter().flat_map(|spec| spec.slots(resource, &resource.root.origin)));
        }
        let (mut pinned, mut idle) = (Vec::new(), Vec::new());
        for entry in entries {
            let name = entry.at("name");
            let pattern = NamePattern::new(name.as_str());
            let is_meant = |image: &Value| pattern.matches(image::split(image.as_str())[0]) || *image == name;
            let meant: Vec<_> =
                slots.iter().map(|(map, key)| (map, key, map.at(key))).filter(|(.., image)| is_meant(image)).collect();
            for (map, key, image) in &meant {
                if let Some(text) = image.as_text() {
                    let edited = Value::from(edit_image(text, entry)).under(image.key.clone());
                    let pin = entry.get("newTag").or_else(|| entry.get("digest"));
                    pinned.extend(pin.and_then(|pin| Edit::new(map, key, &edited, pin.origin)));
                    map.set(key, edited);
                }
            }
            let unused = if meant.is_empty() {
                unmatched_image(name.as_str(), &slots)
            } else if !["newName", "newTag", "digest", "tagSuffix"].iter().any(|key| entry.at(key).is_true()) {
                UnusedInput::EmptyImage
            } else {
                continue;
            };
            if !current.is_shared && !built.is_partial {
                idle.push((unused, name.origin));
            }
        }
        // Many images that are like none here are a list of versions, which several builds get.
        let is_foreign = |it: &UnusedInput| matches!(it, UnusedInput::Image { similar_name: None, .. });
        if idle.iter().filter(|(unused, _)| is_foreign(unused)).count() > 2 {
            idle.retain(|(unused, _)| !is_foreign(unused));
        }
        self.notes.unused.append(&mut idle);
        if !current.is_shared {
            note_overwritten(&mut pinned, "a later entry of `images`", &mut self.notes.unused);
            built.pinned.extend(pinned);
        }
    }
}

fn unmatched_image(name: &str, slots: &[(Value, &str)]) -> UnusedInput {
    let images: Vec<_> = slots.iter().map(|(map, key)| map.at(key)).collect();
    let names = || images.iter().map(|image| image::split(image.as_str())[0]);
    let last_step = |name: &str| name.rsplit('/').next().map(str::to_owned);
    let near = suggest::nearest(name, names()).or_else(|| names().find(|known| last_step(known) == last_step(name)));
    UnusedInput::Image { name: name.into(), similar_name: near.map(String::from) }
}

fn rename(prefix: &Value, suffix: &Value, built: &mut Built) {
    if !prefix.is_true() && !suffix.is_true() {
        return;
    }
    let keeps_name = |kind: String| matches!(kind.as_str(), "CustomResourceDefinition" | "APIService" | "Namespace");
    for resource in built.resources.iter_mut().filter(|it| !keeps_name(it.kind()) && !it.is_from_output) {
        resource.remember();
        let metadata = resource.root.at("metadata");
        let name = metadata.at("name");
        let text = Text::joined([prefix, &name, suffix].into_iter().filter_map(Value::spelling), "");
        metadata.set("name", Value { data: Value::from(text).data, ..name });
    }
}

fn add_pairs(pairs: &Value, specs: &[FieldSpec], built: &Built) {
    let entries = pairs.entries();
    for resource in built.resources.iter().filter(|_| !entries.is_empty()) {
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
