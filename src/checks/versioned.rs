//! A chart's version in a field that no update may change.

use super::Cursor;
use super::update::is_never_updated;
use crate::common::model::{Fault, Rule, Severity};

pub static RULES: &[&Rule] = &[&VERSIONED];

macro_rules! chart {
    ($label:literal) => {
        concat!(
            "# file: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\n# file: templates/web.yaml\n",
            "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  selector:\n    matchLabels:\n      chart: ",
            $label,
            "\n  template:\n    metadata:\n      labels:\n        chart: ",
            $label,
            "\n    spec:\n      containers:\n        - {name: web, image: example.com/web:1.0}\n"
        )
    };
}

static VERSIONED: Rule = Rule {
    id: "update/versioned-field",
    severity: Severity::Warning,
    summary: "A selector or a claim template holds the version of the chart or of its app.",
    explanation: "The first install works. But a workload's selector and a StatefulSet's claim templates cannot be \
        changed, so the upgrade to the next version is refused. Use only labels that stay the same there. To take \
        the label out is such a change too: those who have the chart installed must delete the object once.",
    failing: chart!("{{ .Chart.Name }}-{{ .Chart.Version }}"),
    passing: chart!("{{ .Chart.Name }}"),
};

pub fn check(root: Cursor<'_>) {
    let (object, versions) = (root.object(), &root.context().render.chart_versions);
    if versions.is_empty() || object.group() != "apps" || is_never_updated(object, root.context().target) {
        return;
    }
    // `v1` or `latest` may be there by chance. A label has `_` for a version's `+`.
    let versions = versions.iter().filter(|version| version.contains('.')).map(|version| version.replace('+', "_"));
    // An object that is named after the version is a new one each time.
    let versions: Vec<_> =
        versions.filter(|it| !object.name().replace('-', ".").contains(&it.replace('-', "."))).collect();
    let holds = |value: &str| {
        let is_end =
            |version: &String| value.strip_suffix(version).is_some_and(|it| it.is_empty() || it.ends_with(['-', 'v']));
        versions.iter().any(is_end)
    };
    let mut maps = vec![("the selector", root.at("spec").at("selector").at("matchLabels"))];
    for claim in root.at("spec").at("volumeClaimTemplates").items() {
        maps.extend(["labels", "annotations"].map(|key| ("the claim template", claim.at("metadata").at(key))));
    }
    for (holder, map) in maps {
        if let Some((_, value)) = map.entries().find(|(_, value)| holds(value.text())) {
            let message = format!("{holder} holds the version {}, so the next upgrade will be refused", value.shown());
            let help = "this field cannot be changed; use only labels here that are the same in every version";
            value.report(Fault::new(&VERSIONED, message).help(help).on_key());
        }
    }
}
