//! Strategic merge patches and JSON patches.

use std::sync::Arc;

use super::lost::{Edit, note_overwritten};
use super::replayer::{Built, Current, Replayer};
use super::resource::{IDENTITY, ObjectSelector, ReplayedObject, missing_identity, position_of, unmatched};
use crate::common::model::{UnusedInput, group_of};
use crate::kubernetes::schema::builtin;
use crate::text::source::Source;
use crate::text::syntax::suggest;
use crate::text::trace::{Data, Layer, Origin, Spot, Text, Value, json_patch};
use crate::text::yaml;

/// kustomize's words for a patch that it cannot read depend on the field that lists it.
const UNREADABLE: [&str; 4] =
    ["unable to parse", "missing Resource metadata", "missing metadata.name", "jsonpatch.Patch"];

impl Replayer<'_> {
    /// An entry of `patchesStrategicMerge`: a path, or the patch itself.
    pub fn strategic_merge(&mut self, entry: &Value, current: Current<'_>, built: &mut Built) {
        let key = if entry.as_str().contains(['\n', '{']) { "patch" } else { "path" };
        self.patch(&Value::map([(key, entry.clone())]), current, built);
    }

    /// An entry of `patches` or `patchesJson6902`.
    pub fn patch(&mut self, entry: &Value, current: Current<'_>, built: &mut Built) {
        if !entry.is_map() {
            return self.may_fail(entry.whole(), "cannot unmarshal");
        }
        let inline = entry.get("patch").or_else(|| entry.get("jsonOp")).filter(Value::is_true);
        let (documents, bad_syntax) = match inline.as_ref().and_then(Value::as_text) {
            Some(text) => (Value::parse(text), inline_syntax_error(text)),
            None => self
                .open(current.folder, &entry.at("path"))
                .map(|file| (self.documents(&file, Layer::Override), file_syntax_error(&file)))
                .unwrap_or_default(),
        };
        if let Some(at) = bad_syntax.or_else(|| nameless_object(&documents)) {
            UNREADABLE.iter().for_each(|clue| self.may_fail(at.clone(), clue));
        }
        let target = entry.get("target").filter(Value::is_map);
        let selected: Option<Vec<_>> = target.as_ref().map(ObjectSelector::new).map(|selector| {
            (0..built.resources.len()).filter(|&position| selector.matches(&built.resources[position])).collect()
        });
        if let Some(target) = &target
            && selected.as_ref().is_some_and(Vec::is_empty)
            && !current.is_shared
            && !built.is_partial
        {
            self.notes.unused.push(unused_target(target, built));
        }
        let mut edits = Vec::new();
        for document in documents {
            let addressed =
                || position_of(&built.resources, &ReplayedObject::new(document.clone(), current.folder.into()));
            let positions = selected.clone().unwrap_or_else(|| addressed().into_iter().collect());
            if selected.is_none() {
                self.check_addressee(&document, built, "failed to find unique target");
            }
            for &position in &positions {
                self.apply(&document, &entry.at("options"), &mut built.resources[position], &mut edits);
            }
        }
        note_overwritten(&mut built.patched, "a later patch", &mut self.notes.unused);
        // A patch that several kustomizations share may give a default, which one of them overrides.
        if !current.is_shared && !entry.at("path").as_str().starts_with("..") {
            built.patched.extend(edits);
        }
        built.resources.retain(|resource| !resource.root.is_nil());
    }

    /// Notes a patch or a generated object that addresses nothing.
    pub fn check_addressee(&mut self, document: &Value, built: &Built, clue: &str) {
        let asker = ReplayedObject::new(document.clone(), Default::default());
        let is_it = |resource: &ReplayedObject| {
            resource.is_meant_by(&asker, resource.is_namespaced())
                && resource.root.at("apiVersion") == document.at("apiVersion")
        };
        if !built.resources.iter().any(is_it) {
            self.may_fail(unmatched(&IDENTITY.map(|keys| document.dig(keys)), &built.resources), clue);
        }
    }

    fn apply(&mut self, patch: &Value, options: &Value, resource: &mut ReplayedObject, edits: &mut Vec<Edit>) {
        resource.remember();
        if patch.is_list() {
            for operation in patch.items() {
                let (op, value) = (operation.at("op"), operation.at("value"));
                if matches!(op.as_str(), "add" | "replace")
                    && let Some((parent, step)) = json_patch::resolve(&resource.root, &operation.at("path"))
                {
                    edits.extend(Edit::new(&parent, &step, &value, value.origin.clone()));
                }
                if !["add", "remove", "replace", "move", "copy", "test"].contains(&op.as_str()) {
                    self.may_fail(op.whole(), "Unexpected kind");
                } else if json_patch::operate(&resource.root, &operation).is_none() {
                    let path = operation.at("path");
                    self.may_fail(path.whole(), path.as_str());
                }
            }
            return;
        }
        let (patch, group) = (patch.deep_copy(), resource.string(&["apiVersion"]));
        let metadata = patch.at("metadata");
        patch.remove("apiVersion");
        metadata.remove("namespace");
        for (map, key, option) in [(&patch, "kind", "allowKindChange"), (&metadata, "name", "allowNameChange")] {
            if !options.at(option).is_true() {
                map.remove(key);
            }
        }
        resource.root =
            merge(&resource.root, &patch, "", builtin::is_builtin_group(group_of(&group)), edits).unwrap_or_default();
    }
}

fn inline_syntax_error(patch: &Text) -> Option<Origin> {
    let string = patch.as_str();
    if let Some(error) = yaml::documents(&Source::generated(string)).find_map(Result::err) {
        let start = (error.span.start as usize).min(string.len().saturating_sub(1));
        return Some(patch.suspect(start..start + 1));
    }
    (string.starts_with('[') && serde_json::from_str::<serde::de::IgnoredAny>(string).is_err()).then(|| patch.origin())
}

fn file_syntax_error(file: &Arc<Source>) -> Option<Origin> {
    let error = yaml::documents(file).find_map(Result::err)?;
    Some(Origin::at(Spot { source: file.clone(), span: error.span }, Layer::Override))
}

/// What is not a list of operations needs a kind and a name, even where `target` selects the objects.
fn nameless_object(documents: &[Value]) -> Option<Origin> {
    let patches = documents.iter().filter(|document| !document.is_nil() && !document.is_list());
    patches.cloned().flat_map(Value::objects).find_map(|object| missing_identity(&object)).map(|(at, _)| at)
}

fn unused_target(target: &Value, built: &Built) -> (UnusedInput, Origin) {
    let without = |key: &str| {
        let selector = ObjectSelector::new(&Value::map(target.entries().into_iter().filter(|(other, _)| other != key)));
        built.resources.iter().filter(move |resource| selector.matches(resource))
    };
    let mut names: Vec<_> = without("name").map(|resource| resource.id().0).collect();
    names.dedup();
    let near = suggest::nearest(target.at("name").as_str(), names.iter().map(String::as_str));
    let near = near.or(if let [only] = &names[..] { Some(only) } else { None });
    // The one field without which it would match is the one to edit.
    let keys = ["group", "version", "namespace", "labelSelector", "annotationSelector", "name", "kind"].into_iter();
    let wrong_key = keys.filter(|key| target.get(key).is_some()).find(|key| without(key).next().is_some());
    // A patch for what a release renders is a common mistake, and so is one for a misspelt kind.
    let may_be_meant = |kind: String| {
        let wanted = target.at("kind");
        matches!(&*kind, "HelmRelease" | "Application" | "Kustomization")
            || kind == wanted.as_str()
            || suggest::nearest(wanted.as_str(), [&*kind]).is_some()
    };
    let is_of_absent_kind = target.get("kind").is_some() && !built.resources.iter().any(|it| may_be_meant(it.kind()));
    if is_of_absent_kind && wrong_key.is_none() {
        return (UnusedInput::PatchOfAbsentKind, target.origin.clone());
    }
    let origin = wrong_key.map_or_else(|| target.origin.clone(), |key| target.at(key).origin);
    (UnusedInput::Patch { wrong_key: wrong_key.map(String::from), similar_name: near.map(String::from) }, origin)
}

/// The key by which the items of a list in a built-in kind are merged. Other lists are replaced.
fn merge_key(list: &str, item: &Value) -> Option<&'static str> {
    Some(match list {
        "containers"
        | "initContainers"
        | "ephemeralContainers"
        | "env"
        | "volumes"
        | "imagePullSecrets"
        | "secrets"
        | "webhooks"
        | "matchConditions"
        | "schedulingGates"
        | "resourceClaims" => "name",
        "volumeMounts" => "mountPath",
        "volumeDevices" => "devicePath",
        "hostAliases" => "ip",
        "topologySpreadConstraints" => "topologyKey",
        "ports" if item.get("containerPort").is_some() => "containerPort",
        "ports" if item.get("port").is_some() => "port",
        _ => return None,
    })
}

/// What stands under `key` after the patch, if anything does.
fn merge(old: &Value, patch: &Value, key: &str, is_builtin: bool, edits: &mut Vec<Edit>) -> Option<Value> {
    match (patch.remove("$patch").unwrap_or_default().as_str(), &patch.data) {
        ("delete", _) | (_, Data::Nil) => None,
        ("replace", _) => Some(patch.clone()),
        (_, Data::Map(_)) if old.is_map() => {
            let size = old.len();
            for (key, new) in patch.entries() {
                edits.extend(Edit::new(old, &key, &new, new.origin.clone()));
                match merge(&old.at(&key), &new, &key, is_builtin, edits) {
                    Some(merged) => old.set(&key, merged),
                    None => drop(old.remove(&key)),
                }
            }
            // Two files have now written its entries, and a fault of the whole may be either's.
            let shared = || patch.origin.clone().through(old.origin.written.as_ref(), "merged into this").approximate();
            let origin = if old.len() == size || key.is_empty() { old.origin.clone() } else { shared() };
            Some(Value { origin, ..old.clone() })
        }
        (_, Data::List(_)) => Some(merge_list(old, patch, key, is_builtin, edits)),
        _ => Some(patch.clone()),
    }
}

/// kustomize puts the items of the patch first.
fn merge_list(old: &Value, patch: &Value, key: &str, is_builtin: bool, edits: &mut Vec<Edit>) -> Value {
    let is_directive = |item: &Value| item.len() == 1 && item.get("$patch").is_some();
    let (directives, new): (Vec<_>, Vec<_>) = patch.items().into_iter().partition(is_directive);
    let merge_key =
        if is_builtin && directives.is_empty() { new.first().and_then(|item| merge_key(key, item)) } else { None };
    let Some(merge_key) = merge_key.filter(|_| old.is_list()) else {
        return Value { data: Value::list(new).data, ..patch.clone() };
    };
    let (mut rest, mut items) = (old.items(), Vec::new());
    for item in new {
        let same =
            rest.iter().position(|old| old.at(merge_key) == item.at(merge_key)).map(|position| rest.remove(position));
        if same.is_some() {
            item.remove(merge_key);
        }
        items.extend(merge(&same.unwrap_or_default(), &item, key, is_builtin, edits));
    }
    items.extend(rest);
    Value { data: Value::list(items).data, ..old.clone() }
}
