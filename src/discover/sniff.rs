//! Tells manifests from other YAML and JSON without parsing them, so that broken ones are found too.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::IgnoredAny;

use crate::model::group_of;
use crate::repository::Repository;
use crate::schema::builtin;
use crate::syntax::suggest::nearest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    Other,
    /// It has some of an object's keys, as a tool's settings or a partial patch do.
    Doubtful,
    Manifest,
}

pub struct Sniff {
    pub look: Look,
    pub mentions_gitops: bool,
}

pub fn sniff(file: &Path, repository: &Repository) -> Sniff {
    let mentions = |text: &str, group: &str| memchr::memmem::find(text.as_bytes(), group.as_bytes()).is_some();
    let mentions_gitops = |text| mentions(text, "fluxcd.") || mentions(text, "argoproj.io/");
    match repository.read(file) {
        Ok(source) => Sniff { look: look(source.text()), mentions_gitops: mentions_gitops(source.text()) },
        // As a target, it is reported with the cause.
        Err(_) => Sniff { look: Look::Manifest, mentions_gitops: false },
    }
}

pub fn look(text: &str) -> Look {
    let mut best = Look::Other;
    let mut keys = Keys::default();
    let mut root_indent = None;
    let mut offset = 0;
    for line in text.split_inclusive(['\n', '\r']) {
        let start = offset;
        offset += line.len();
        let content = line.trim_start_matches([' ', '\t', '\u{feff}']);
        let indent = line.len() - content.len();
        if line.starts_with("---") {
            (keys, root_indent) = (Keys::default(), None);
        } else if content.starts_with('{') && !content.starts_with("{{") && root_indent.is_none() {
            root_indent = Some(indent);
            best = best.max(flow_look(&text[start..]));
        } else if !content.starts_with(['#', '{', '\n', '\r']) && indent <= *root_indent.get_or_insert(indent) {
            root_indent = Some(indent);
            if let Some((key, value)) = content.split_once(':') {
                keys.add(key.trim_end().trim_matches(['"', '\'']), value);
                best = best.max(keys.look());
            }
        }
        if best == Look::Manifest {
            break;
        }
    }
    best
}

/// A document that starts with a brace: JSON, or YAML in flow style.
fn flow_look(text: &str) -> Look {
    let mut keys = Keys::default();
    match serde_json::Deserializer::from_str(text).into_iter::<BTreeMap<String, IgnoredAny>>().next() {
        Some(Ok(object)) => object.keys().for_each(|key| keys.add(key, "")),
        _ => {
            let document = text.split("\n---").next().unwrap_or_default();
            let present = ["apiVersion", "kind", "metadata"].into_iter().filter(|key| document.contains(key));
            present.for_each(|key| keys.add(key, ""));
        }
    }
    keys.look()
}

/// The top-level keys of one document.
#[derive(Default)]
struct Keys {
    api_version: bool,
    kind: bool,
    metadata: bool,
    body: bool,
    is_foreign: bool,
    is_tool_settings: bool,
}

impl Keys {
    fn add(&mut self, key: &str, value: &str) {
        match key {
            "apiVersion" => {
                (self.api_version, self.is_foreign) = (true, value.contains('.'));
                self.is_tool_settings = names_a_tool(value.trim().trim_start_matches(['"', '\'']));
            }
            "kind" => self.kind = true,
            "metadata" | "items" => self.metadata = true,
            "spec" | "data" | "stringData" | "roleRef" => self.body = true,
            _ => {}
        }
    }

    fn look(&self) -> Look {
        match [self.api_version, self.kind, self.metadata].iter().filter(|&&has| has).count() {
            2.. if self.is_tool_settings => Look::Doubtful,
            3 => Look::Manifest,
            // One of the three keys is misspelt or forgotten.
            2 if self.body && (self.metadata || !self.is_foreign) => Look::Manifest,
            2 => Look::Doubtful,
            _ => Look::Other,
        }
    }
}

/// A cluster serves no group without a dot but its own, so `skaffold/v4` is no manifest. `app/v1` is a slip in one.
fn names_a_tool(api_version: &str) -> bool {
    const OWN: [&str; 7] = ["apps", "autoscaling", "batch", "core", "extensions", "policy", "rbac"];
    let group = group_of(api_version);
    let is_word = !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let is_short_for_own = || builtin::is_builtin_group(&format!("{group}.k8s.io"));
    is_word && !OWN.contains(&group) && nearest(group, OWN).is_none() && !is_short_for_own()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn manifests_are_told_from_other_files() {
        let cases = [
            ("apiVersion: v1\nkind: Pod\nmetadata:\n", Look::Manifest),
            ("# note\n\n  apiVersion: v1\n  'kind': List\n  items: []\n", Look::Manifest),
            ("a: 1\n---\napiVersion: v1\nkind: [\nmetadata:\n\tname: x\n", Look::Manifest),
            ("apiVersion: apps/v1\nkind: Deployment\nmetdata: {}\nspec: {}\n", Look::Manifest),
            ("apiversion: v1\nkind: Pod\nmetadata: {}\nspec: {}\n", Look::Manifest),
            ("{\n \"apiVersion\": \"v1\", \"kind\": \"Pod\",\n \"metadata\": {}}", Look::Manifest),
            ("{\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": {", Look::Manifest),
            ("---\n{apiVersion: v1, kind: Pod, metadata: {name: a}}\n", Look::Manifest),
            ("apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnodes: []\n", Look::Doubtful),
            ("apiVersion: v1\nkind: Config\nclusters: []\n", Look::Doubtful),
            ("apiVersion: v1\n---\nkind: Pod\n---\nmetadata: {}\n", Look::Other),
            ("extra:\n  apiVersion: v1\n  kind: Pod\n  metadata: {}\n", Look::Other),
            ("{\"properties\": {\"apiVersion\": {}, \"kind\": {}, \"metadata\": {}}}", Look::Other),
            ("apiVersion: skaffold/v4beta1\nkind: Config\nmetadata:\n  name: a\n", Look::Doubtful),
            ("apiVersion: app/v1\nkind: Deployment\nmetadata:\n", Look::Manifest),
            ("apiVersion: networking/v1\nkind: Ingress\nmetadata:\n", Look::Manifest),
            ("", Look::Other),
        ];
        for (text, expected) in cases {
            assert_eq!(look(text), expected, "{text}");
        }
    }
}
