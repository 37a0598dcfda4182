//! Which of a release's values are secret, as far as that shows without a render.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::{Value, json};

use crate::common::model::Target;
use crate::common::show::{Secrets, may_hold_secrets};
use crate::render::tool::failure::pattern;
use crate::text::source::Source;
use crate::text::yaml::{self, Node};

/// A value below a key with one of these words may be secret, whatever the templates do with it.
const TELLING: [&str; 6] = ["pass", "secret", "token", "key", "credential", "auth"];

pub fn passwords(values: &[Arc<Source>], target: &Target) -> Secrets {
    let mut secrets = Secrets::of(target);
    for document in values.iter().flat_map(yaml::documents).flatten() {
        secrets.add_passwords(document.root());
    }
    secrets
}

/// The passwords among `values`, and as suspects the values that look like one or that `templates` put into Secrets.
pub fn with_suspects(values: &[Arc<Source>], target: &Target, templates: &[Arc<Source>]) -> Secrets {
    let mut secrets = Secrets::of(target);
    let paths = read_by_secrets(templates);
    for document in values.iter().flat_map(yaml::documents).flatten() {
        secrets.add_passwords(document.root());
        secrets.suspect_unusual(document.root());
        suspect(document.root(), "", &paths, &mut secrets);
    }
    secrets
}

/// `a.b=1,c=2` as a list of maps. Escapes and lists are not undone, since only the text of the values matters.
pub fn assigned(assignments: &str) -> Value {
    let nested = |assignment: &str| {
        let (path, value) = assignment.split_once('=').unwrap_or(("secret", assignment));
        path.rsplit('.').fold(json!(value), |inner, key| json!({key: inner}))
    };
    assignments.split(',').map(nested).collect()
}

/// A subchart's paths start below the root, so only their ends are compared.
fn suspect(node: Node<'_>, path: &str, secret_paths: &BTreeSet<&str>, secrets: &mut Secrets) {
    let key = node.key().map_or("", Node::spelling).to_lowercase();
    if TELLING.iter().any(|word| key.contains(word)) || secret_paths.iter().any(|secret| path.ends_with(secret)) {
        return secrets.suspect_all(node);
    }
    for item in node.items() {
        suspect(item, path, secret_paths, secrets);
    }
    for (key, value) in node.entries() {
        suspect(value, &format!("{path}.{key}"), secret_paths, secrets);
    }
}

/// The paths below `.Values`, such as `.db.url`, in the templates of Secrets and in the `define`s that they include.
fn read_by_secrets(templates: &[Arc<Source>]) -> BTreeSet<&str> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.Values((?:\.\w+)*)"));
    let mut defines = Vec::new();
    for body in templates.iter().flat_map(|template| template.text().split("define \"").skip(1)) {
        defines.extend(body.split_once('"'));
    }
    let mut pending: Vec<_> = templates.iter().map(|it| it.text()).filter(|text| may_hold_secrets(text)).collect();
    let mut paths = BTreeSet::new();
    while let Some(text) = pending.pop() {
        paths.extend(PATH.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())));
        pending.extend(defines.extract_if(.., |(name, _)| text.contains(&format!("\"{name}\""))).map(|(_, body)| body));
    }
    paths
}
