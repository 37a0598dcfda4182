//! Gathers the values that must stay hidden.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::keys::{is_boolean, is_password_key, is_path, is_placeholder};
use super::mask::{Extent, MAX_BYTES, MIN_BYTES, MIN_PASSWORD_BYTES, Mask, Needle};
use super::structure::each_secret;
use crate::common::model::{Object, Render, Target};
use crate::text::path::FieldPath;
use crate::text::source::Source;
use crate::text::syntax::go::decode_base64_text;
use crate::text::yaml::{self, Node};

#[derive(Clone, Default)]
pub struct Secrets {
    needles: Vec<Needle>,
    /// Values that would perhaps have ended up in a Secret, had their render not failed.
    suspects: Vec<Needle>,
}

/// Whether a text may have a Secret, or the values of a release.
pub fn may_hold_secrets(text: &str) -> bool {
    static KIND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)kind["']? *:? *["']?(?:secret(?:s|list)?|helmrelease|application(?:set)?)\b|stringdata"#)
            .expect("the pattern is valid")
    });
    KIND.is_match(text)
}

impl Secrets {
    /// What a target's owner takes from Secrets.
    pub fn of(target: &Target) -> Self {
        let mut secrets = Self::default();
        for value in &target.secrets {
            secrets.add("", value);
        }
        secrets
    }

    pub fn in_render(target: &Target, render: &Render) -> Self {
        let mut secrets = Self::of(target);
        for source in &render.sources {
            secrets.add_manifests(source);
        }
        secrets
    }

    /// Whether [`Self::add_manifests`] could find any in this object.
    pub fn may_be_in(object: &Object) -> bool {
        is_release(object) || object.is_secret(&FieldPath::default())
    }

    pub fn join(mut self, mut other: Self) -> Self {
        self.needles.append(&mut other.needles);
        self
    }

    /// `names` are those of the objects and targets that will be shown.
    pub fn into_mask<'a>(self, names: impl Iterator<Item = &'a str>) -> Mask {
        let mut mask = Mask::new(self.needles);
        if !mask.is_empty() {
            mask.allow_names(names);
        }
        mask
    }

    /// For what a renderer printed when it failed. It hides more, but not what `is_own_text` of the templates.
    pub fn into_failure_mask(mut self, is_own_text: impl Fn(&str) -> bool) -> Mask {
        self.needles.append(&mut self.suspects);
        self.needles.retain(|needle| needle.extent == Extent::Everywhere || !is_own_text(&needle.text));
        Mask::new(self.needles)
    }

    /// The value of a Secret's key.
    pub fn add(&mut self, key: &str, value: &str) {
        add_needles(key, value, &mut self.needles);
    }

    /// Lines of `KEY=VALUE`, or of anything.
    pub fn add_lines(&mut self, text: &str) {
        for line in text.lines() {
            let (key, value) = line.split_once('=').unwrap_or(("", line));
            self.add(key, value.trim_matches(['"', '\'']));
        }
    }

    /// Every value at or below a node.
    pub fn add_all(&mut self, node: Node<'_>) {
        each_scalar(node, &mut |key, value| self.add(key, value));
    }

    /// Every value at or below a node, as suspects.
    pub fn suspect_all(&mut self, node: Node<'_>) {
        each_scalar(node, &mut |key, value| add_needles(key, value, &mut self.suspects));
    }

    /// The values at or below a node that look like passwords, as suspects.
    pub fn suspect_unusual(&mut self, node: Node<'_>) {
        let mut needles = Vec::new();
        each_scalar(node, &mut |_, value| add_needles("", value, &mut needles));
        let unusual = needles.into_iter().filter(|needle| needle.extent == Extent::Everywhere);
        self.suspects.extend(unusual.map(|needle| Needle { extent: Extent::Text, ..needle }));
    }

    /// The values that are secret by where they stand, such as below the key `password`.
    pub fn add_passwords(&mut self, values: Node<'_>) {
        each_secret(values, &mut |value| self.add("password", value));
    }

    /// The Secrets among manifests, those written with a typo too, and the passwords in releases.
    pub fn add_manifests(&mut self, source: &Arc<Source>) {
        let mut follows_secret = false;
        for piece in yaml::split(source.text()) {
            let text = &source.text()[piece.span.range()];
            // A key in PEM that is not indented starts with `---`, and so ends its Secret.
            if follows_secret && !text.contains("kind") {
                self.add_lines(text);
                continue;
            }
            follows_secret = false;
            if !may_hold_secrets(text) {
                continue;
            }
            let Ok(document) = piece.parse(source) else {
                self.add_unparsed(text);
                follows_secret = true;
                continue;
            };
            for object in Object::all_in(&Arc::new(document)) {
                follows_secret |= object.is_secret(&FieldPath::default());
                self.add_object(&object);
            }
        }
    }

    fn add_object(&mut self, object: &Object) {
        let root = object.root();
        if is_release(object) {
            return root.get("spec").into_iter().for_each(|spec| self.add_passwords(spec));
        }
        // What SOPS keeps beside the data is public.
        for (key, value) in root.entries().filter(|(key, _)| *key != "sops") {
            if object.is_secret(&FieldPath::of(&[key])) {
                self.add_all(value);
                value.entries().chain([(key, value)]).for_each(|(key, value)| self.add_stray_key(key, value));
            } else {
                // Misindented, the data stands in the metadata.
                let is_data = |inner: &str| object.is_secret(&FieldPath::of(&[key, inner]));
                for (inner, value) in value.entries().filter(|(inner, _)| is_data(inner)) {
                    // A misspelt `name` or `labels` holds nothing secret.
                    if matches!(inner, "data" | "stringData") { self.add_all(value) } else { self.add_passwords(value) }
                }
            }
        }
    }

    /// `{password:swordfish}`, and the second line of a value in an env file, are read as keys without a value.
    fn add_stray_key(&mut self, key: &str, value: Node<'_>) {
        let is_valid = key.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
        let is_blank = value.is_null() || value.as_str().is_some_and(|text| text.chars().all(|it| it == '='));
        if is_blank && !is_valid {
            self.add("password", key.split_once([':', '=']).map_or(key, |(_, secret)| secret));
        }
    }

    /// Takes the value on each line that follows a `data` key.
    fn add_unparsed(&mut self, text: &str) {
        let starts_data = |line: &str| matches!(&*line.trim().to_lowercase(), "data:" | "stringdata:");
        for line in text.lines().skip_while(|line| !starts_data(line)).skip(1) {
            let (key, value) = line.split_once([':', '=']).unwrap_or(("", line));
            if !matches!(key, "apiVersion" | "kind" | "type") && !value.contains("{{") {
                self.add(key, value.trim().trim_matches(['"', '\'']));
            }
        }
    }
}

fn is_release(object: &Object) -> bool {
    matches!(object.kind(), "HelmRelease" | "Application" | "ApplicationSet")
}

/// Visits each string and number with the key that it stands under. In a list of parameters, that is their name.
fn each_scalar(node: Node<'_>, visit: &mut dyn FnMut(&str, &str)) {
    for child in node.items().chain(node.entries().map(|(_, value)| value)) {
        each_scalar(child, visit);
    }
    if !node.is_map() && !node.is_list() && !node.is_null() && node.as_bool().is_none() {
        let key = node.key().map_or("", Node::spelling);
        let name = node.parent().map_or("", |parameter| parameter.str_at("name"));
        visit(if key == "value" { name } else { key }, node.spelling());
    }
}

fn add_needles(key: &str, value: &str, needles: &mut Vec<Needle>) {
    let decoded = decode_base64_text(value);
    for text in [value].into_iter().chain(decoded.as_deref()) {
        let is_file = text.trim_end().contains('\n');
        for line in text.lines().map(str::trim) {
            add_line(line, if is_file { "" } else { key }, needles);
            // A password in a file of settings also stands elsewhere by itself.
            if let Some((key, value)) = line.split_once([':', '=']).filter(|(key, _)| is_password_key(key)) {
                add_line(value.trim().trim_matches(['"', '\'', ',']), key, needles);
            }
        }
    }
}

fn add_line(line: &str, key: &str, needles: &mut Vec<Needle>) {
    // Words as in `admin`, `LogLevel`, `INFO`, `v1beta1` and `8080`, with the marks of names and paths between them.
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        let word = r"(?:[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{2,15})*|[A-Z]{1,8}|v[0-9](?:(?:alpha|beta)[0-9])?|[0-9]{1,5})";
        Regex::new(&format!(r"^[-/ ]*{word}(?:[-_./: ]+{word})*[:/]?$")).expect("it is valid")
    });
    let is_password = is_password_key(key);
    if line.len() < if is_password { MIN_PASSWORD_BYTES } else { MIN_BYTES } {
        return;
    }
    if is_placeholder(line) || is_boolean(line) || is_path(line) {
        return;
    }
    let extent = match (line.len() < MIN_BYTES || PLAIN.is_match(line), line.chars().all(char::is_alphanumeric)) {
        (true, true) => Extent::Value,
        (true, false) => Extent::Words,
        // No valid name of an object has other characters.
        _ if is_password || line.contains(|it: char| !matches!(it, 'a'..='z' | '0'..='9' | '-' | '.' | '/')) => {
            Extent::Everywhere
        }
        _ => Extent::Text,
    };
    // As it stands within the double quotes of Rust, Go and JSON, and within YAML's single quotes.
    let (escaped, doubled) = (format!("{line:?}"), line.replace('\'', "''"));
    let others = [&escaped[1..escaped.len() - 1], &doubled].into_iter().filter(|form| *form != line);
    for form in others.chain([line]) {
        if form.len() <= MAX_BYTES {
            needles.push(Needle { text: form.into(), extent });
            continue;
        }
        // The pieces overlap, so that any longer part of the value holds one.
        for start in (0..form.len()).step_by(MAX_BYTES / 4) {
            let end = form.len().min(start + MAX_BYTES / 2);
            let piece = &form[form.floor_char_boundary(end - MAX_BYTES / 2)..form.floor_char_boundary(end)];
            needles.push(Needle { text: piece.into(), extent: extent.min(Extent::Text) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask_of(key: &str, value: &str, name: &str) -> Mask {
        let mut secrets = Secrets::default();
        secrets.add(key, value);
        secrets.into_mask([name].into_iter())
    }

    #[test]
    fn a_password_is_hidden_whole_cut_short_and_encoded() {
        let mask = mask_of("password", "hunter2!", "hunter2!");
        assert_eq!(mask.message("a=xhunter2!x"), "a=x***x");
        assert_eq!(mask.message("`hunte...` is too long"), "`***...` is too long");
        assert_eq!(mask.message("Basic YWRtaW46aHVudGVyMiE="), "Basic ***");
    }

    #[test]
    fn an_ordinary_word_is_hidden_only_where_it_is_quoted_and_names_nothing() {
        let message = "the default is `default`, not `defaults` or `a-default`";
        assert_eq!(
            mask_of("user", "default", "").message(message),
            "the default is `***`, not `defaults` or `a-default`"
        );
        assert_eq!(mask_of("user", "default", "default").message(message), message);
    }
}
