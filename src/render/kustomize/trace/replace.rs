//! `replacements` and `vars`, which copy one field into others.

use super::lost::{forget_overwritten, note_overwritten};
use super::replayer::{Built, Current, Replayer};
use super::resource::{NamePattern, ObjectSelector, unmatched};
use crate::text::trace::{Data, Origin, Text, Value};

impl Replayer<'_> {
    pub fn replacements(&mut self, entries: &Value, current: Current<'_>, built: &mut Built) {
        if !entries.is_true() {
            return;
        }
        forget_overwritten(&mut built.pinned);
        for entry in entries.items() {
            let listed = entry.get("path").map(|path| self.settings(current.folder, &path)).unwrap_or(entry);
            for replacement in if listed.is_list() { listed.items() } else { vec![listed] } {
                if let Some(value) = self.source_of(&replacement, built) {
                    replacement.at("targets").items().iter().for_each(|target| self.replace(target, &value, built));
                }
            }
        }
        for edits in [&mut built.pinned, &mut built.patched] {
            note_overwritten(edits, "a replacement", &mut self.notes.unused);
        }
    }

    pub fn check_vars(&mut self, built: &Built) {
        for entry in built.vars.iter().filter(|entry| var(built, entry.at("name").as_str()).is_none()) {
            self.may_fail(unselected(&entry.at("objref"), built), "cannot be mapped to a field");
            self.may_fail(field_path(entry).whole(), "field specified in var");
        }
    }

    fn source_of(&mut self, replacement: &Value, built: &Built) -> Option<Value> {
        let Some(source) = replacement.get("source") else { return replacement.get("sourceValue") };
        let (selector, path) = (ObjectSelector::new(&source), source.at("fieldPath"));
        let Some(resource) = built.resources.iter().find(|resource| selector.matches(resource)) else {
            self.may_fail(unselected(&source, built), "nothing selected by");
            return None;
        };
        let Some(value) = lookup(&resource.root, path.as_str()) else {
            self.may_fail(path.whole(), &format!("`{}` is missing", path.as_str()));
            return None;
        };
        let Some((delimiter, index)) = delimited(&source) else { return Some(value) };
        let text = value.as_text()?;
        Some(text.part_at(text.as_str().split(&delimiter).nth(index as usize)?).into())
    }

    fn replace(&mut self, target: &Value, value: &Value, built: &mut Built) {
        let select = ObjectSelector::new(&target.at("select"));
        let rejects: Vec<_> = target.at("reject").items().iter().map(ObjectSelector::new).collect();
        let paths = target.get("fieldPaths").map_or_else(|| vec![Value::from("metadata.name")], |paths| paths.items());
        let creates = target.dig(&["options", "create"]).is_true();
        for resource in &mut built.resources {
            if !select.matches(resource) || rejects.iter().any(|reject| reject.matches(resource)) {
                continue;
            }
            resource.remember();
            for path in &paths {
                let cause = path.whole();
                let slots = slots(&resource.root, path.as_str(), creates.then_some(&cause));
                if slots.is_empty() {
                    self.may_fail(cause.clone(), &format!("\"{}\"", path.as_str()));
                }
                slots.iter().for_each(|slot| slot.set(replaced(slot.get(), value, target, &cause)));
            }
        }
    }
}

fn unselected(selector: &Value, built: &Built) -> Origin {
    let origin = unmatched(&["apiVersion", "kind", "name", "namespace"].map(|key| selector.at(key)), &built.resources);
    let odd = selector.children().into_iter().find(Value::looks_wrong).map(|part| part.whole());
    odd.or(origin.written.is_some().then_some(origin)).unwrap_or_else(|| selector.whole())
}

fn delimited(entry: &Value) -> Option<(String, i64)> {
    let delimiter = entry.dig(&["options", "delimiter"]);
    let index = entry.dig(&["options", "index"]).as_number().unwrap_or_default();
    delimiter.is_true().then(|| (delimiter.as_str().into(), index as i64))
}

fn replaced(old: Option<Value>, value: &Value, target: &Value, cause: &Origin) -> Value {
    let key = old.as_ref().map_or_else(|| cause.clone(), |old| old.key.clone());
    let origin = value.origin.clone().through(cause.written.as_ref(), "copied by this replacement");
    let Some(new) = value.spelling().map(|text| text.through(cause.written.as_ref(), "copied by this replacement"))
    else {
        return Value::new(value.deep_copy().data, origin).under(key);
    };
    let Some(((delimiter, index), old)) = delimited(target).zip(old.as_ref().and_then(Value::as_text)) else {
        return Value::new(Value::from(new).data, origin).under(key);
    };
    let mut parts: Vec<_> = old.as_str().split(&delimiter).map(|part| old.part_at(part)).collect();
    match usize::try_from(index) {
        Ok(index) if index < parts.len() => parts[index] = new,
        Ok(_) => parts.push(new),
        Err(_) => parts.insert(0, new),
    }
    Value::from(Text::joined(parts, &delimiter)).under(key)
}

/// The value of one of `vars`.
pub fn var(built: &Built, name: &str) -> Option<Text> {
    let var = built.vars.iter().find(|var| var.at("name").as_str() == name)?;
    let selector = ObjectSelector::new(&var.at("objref"));
    let resource = built.resources.iter().find(|resource| selector.matches(resource))?;
    lookup(&resource.root, &field_path(var).as_str().replace('[', ".[").replace("..", "."))?.spelling()
}

/// The keys of a var are read whatever their case.
fn field_path(var: &Value) -> Value {
    let reference = var.get("fieldref").or_else(|| var.get("fieldRef")).unwrap_or_default();
    reference.get("fieldpath").or_else(|| reference.get("fieldPath")).unwrap_or_default()
}

fn lookup(root: &Value, path: &str) -> Option<Value> {
    slots(root, if path.is_empty() { "metadata.name" } else { path }, None).first()?.get()
}

enum FieldSlot {
    Entry(Value, String),
    Item(Value, usize),
}

impl FieldSlot {
    fn get(&self) -> Option<Value> {
        match self {
            Self::Entry(map, key) => map.get(key),
            Self::Item(list, index) => list.item(*index),
        }
    }

    fn set(&self, value: Value) {
        match self {
            Self::Entry(map, key) => map.set(key, value),
            Self::Item(Value { data: Data::List(items), .. }, index) => {
                let mut items = items.borrow_mut();
                match items.get_mut(*index) {
                    Some(item) => *item = value,
                    None => items.push(value),
                }
            }
            Self::Item(..) => {}
        }
    }
}

/// The fields at a path such as `spec.containers.[name=web].args.0`. With a `cause`, missing ones are made.
fn slots(root: &Value, path: &str, cause: Option<&Origin>) -> Vec<FieldSlot> {
    let steps = steps(path);
    let (mut parents, mut slots) = (vec![root.clone()], Vec::new());
    for (position, step) in steps.iter().enumerate() {
        slots = parents.iter().flat_map(|parent| slots_in(parent, step, cause)).collect();
        let Some(next) = steps.get(position + 1) else { break };
        for (slot, cause) in slots.iter().filter(|slot| slot.get().is_none()).zip(cause.into_iter().cycle()) {
            let is_list = next.contains('=') || next.parse::<usize>().is_ok();
            let empty = if is_list { Value::list([]) } else { Value::empty_map() };
            slot.set(Value::new(empty.data, cause.clone()).under(cause.clone()));
        }
        parents = slots.iter().filter_map(FieldSlot::get).collect();
    }
    slots.retain(|slot| cause.is_some() || slot.get().is_some());
    slots
}

fn slots_in(parent: &Value, step: &str, cause: Option<&Origin>) -> Vec<FieldSlot> {
    if !parent.is_list() {
        return vec![FieldSlot::Entry(parent.clone(), step.into())];
    }
    let Some((key, wanted)) = step.split_once('=') else {
        let indexes = if step == "*" { (0..parent.len()).collect() } else { Vec::from_iter(step.parse().ok()) };
        return indexes.into_iter().map(|index| FieldSlot::Item(parent.clone(), index)).collect();
    };
    let pattern = NamePattern::new(wanted);
    let is_wanted = |item: &Value| {
        let field = if key.is_empty() { item.clone() } else { item.at(key) };
        field.spelling().is_some_and(|text| pattern.matches(text.as_str()))
    };
    let found = parent.items().into_iter().enumerate().filter(|(_, item)| is_wanted(item));
    let mut slots: Vec<_> = found.map(|(index, _)| FieldSlot::Item(parent.clone(), index)).collect();
    if let Some(cause) = cause
        && slots.is_empty()
    {
        slots.push(FieldSlot::Item(parent.clone(), parent.len()));
        slots[0].set(Value::new(Value::map([(key, Text::new(wanted, cause.clone()).into())]).data, cause.clone()));
    }
    slots
}

/// A dot within brackets or after a backslash does not end a step.
fn steps(path: &str) -> Vec<String> {
    let (mut in_brackets, mut previous) = (false, ' ');
    let steps = path.trim_start_matches('.').split(|letter| {
        in_brackets = (in_brackets || letter == '[') && letter != ']';
        std::mem::replace(&mut previous, letter) != '\\' && letter == '.' && !in_brackets
    });
    steps.map(|step| step.trim_matches(['[', ']']).replace("\\.", ".")).collect()
}
